//! Finding parts by their serial, their node or a few words.

use std::collections::HashMap;
use std::fmt;

use jiff::Timestamp;
use nodewell_proto::Snapshot;

use crate::error::Result;
use crate::model::part::{Part, PartKind, PartState, Stay};
use crate::model::part_observation::PartObservation;
use crate::model::presence::State;
use crate::state::handle::Fleet;
use crate::store::Store;

const SERIALS_AT_A_TIME: u32 = 200;

/// Picks parts. With nothing set it picks all.
#[derive(Clone, Default)]
pub struct PartFilter {
    /// Words that its serial, model, firmware, slot or nodes must hold.
    pub search: Option<String>,
    /// Its serial or that of its board, in any case.
    pub serial: Option<String>,
    /// A node that it is or was in.
    pub node: Option<String>,
    pub kind: Option<PartKind>,
    pub state: Option<PartState>,
    /// The part has or had a fault.
    pub faulty: bool,
}

/// A part's position in the list: its serial, and how many parts with that serial come before it.
#[derive(Clone, PartialEq, PartialOrd)]
pub struct PartCursor {
    serial: String,
    index: usize,
}

impl PartCursor {
    pub fn parse(text: &str) -> Option<Self> {
        let (index, serial) = text.split_once(':')?;
        Some(Self { serial: serial.to_owned(), index: index.parse().ok()? })
    }
}

impl fmt::Display for PartCursor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.index, self.serial)
    }
}

impl Fleet {
    /// By serial, from just after `after`.
    pub async fn parts(
        &self,
        filter: PartFilter,
        after: Option<PartCursor>,
        limit: usize,
    ) -> Result<Vec<(PartCursor, Part)>> {
        let fleet = self.clone();
        self.with_store(move |store| fleet.find_parts(store, &filter, after.as_ref(), limit)).await
    }

    fn find_parts(
        &self,
        store: &Store,
        filter: &PartFilter,
        after: Option<&PartCursor>,
        limit: usize,
    ) -> Result<Vec<(PartCursor, Part)>> {
        let is_online = |name: &str| {
            self.registry().nodes.get(name).is_some_and(|it| it.presence.state == State::Online)
        };
        let (word, mut found) = (filter.rarest_word(), Vec::new());
        let mut from = after.map(|cursor| cursor.serial.clone()).unwrap_or_default();
        while found.len() < limit {
            let mut stays = store.stays(&from, &word, SERIALS_AT_A_TIME)?;
            let Some(last) = stays.last() else { break };
            from = format!("{}\0", last.description.serial);
            self.bring_up_to_date(&mut stays);
            for stays in stays.chunk_by(|a, b| a.description.serial == b.description.serial) {
                for (index, part) in Part::all_of(stays.to_vec(), is_online).into_iter().enumerate()
                {
                    let cursor = PartCursor { serial: part.description.serial.clone(), index };
                    if after.is_none_or(|after| cursor > *after) && filter.picks(&part) {
                        found.push((cursor, part));
                    }
                }
            }
        }
        found.truncate(limit);
        Ok(found)
    }

    /// A stay is stored only now and then, and its node's last snapshot is newer.
    fn bring_up_to_date(&self, stays: &mut [Stay]) {
        let mut snapshots = HashMap::<String, Option<(Timestamp, Snapshot)>>::new();
        for stay in stays.iter_mut().filter(|stay| stay.removed.is_none()) {
            let latest = snapshots.entry(stay.node.clone()).or_insert_with(|| {
                let held = self
                    .registry()
                    .nodes
                    .get(&stay.node)
                    .map(|it| (it.record.last_seen, it.report.clone()));
                held.and_then(|(at, report)| Some((at, report?.decode())))
            });
            let Some((at, snapshot)) = latest else { continue };
            let is_it = |seen: &PartObservation| {
                (seen.serial, seen.identity) == (&stay.description.serial, &stay.identity)
            };
            if let Some(seen) = PartObservation::all(snapshot).into_iter().find(is_it) {
                stay.see(&seen, *at);
            }
        }
    }
}

impl PartFilter {
    /// A word that every picked part has in some stay, by which the query is narrowed.
    fn rarest_word(&self) -> String {
        let words = self.search.iter().flat_map(|search| search.split_whitespace());
        let word =
            self.serial.as_deref().or(self.node.as_deref()).or(words.max_by_key(|word| word.len()));
        word.unwrap_or_default().to_lowercase()
    }

    fn picks(&self, part: &Part) -> bool {
        let any_stay = |is_it: &dyn Fn(&Stay) -> bool| part.stays.iter().any(is_it);
        let has_serial = |wanted: &String| {
            any_stay(&|stay| {
                let names = [&stay.description.serial, &stay.description.board_serial];
                names.iter().any(|name| !name.is_empty() && name.eq_ignore_ascii_case(wanted))
            })
        };
        let mut words = self.search.iter().flat_map(|search| search.split_whitespace());
        self.kind.is_none_or(|kind| kind == part.description.kind)
            && self.state.is_none_or(|state| state == part.state)
            && self.serial.as_ref().is_none_or(has_serial)
            && self.node.as_ref().is_none_or(|node| any_stay(&|stay| stay.node == *node))
            && (!self.faulty || any_stay(&|stay| !stay.faults.is_empty()))
            && words.all(|word| any_stay(&|stay| stay.words().contains(&word.to_lowercase())))
    }
}
