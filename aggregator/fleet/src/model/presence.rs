//! Whether a node is there: a state, and the time by which something must happen.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::settings::Settings;

const RECONNECT_GRACE: Duration = Duration::from_secs(15);
/// Time for every node to reconnect to an aggregator that was away. Agents retry at least every 10
/// s.
const RESTART_GRACE: Duration = Duration::from_secs(60);
const SILENT_INTERVALS: u32 = 3;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    #[default]
    Online,
    Lost,
    Left,
}

impl State {
    pub const ALL: [Self; 3] = [Self::Online, Self::Lost, Self::Left];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Presence {
    pub state: State,
    deadline: Instant,
    /// The node has yet to report since it enrolled, or since the aggregator was away.
    pub is_awaited: bool,
}

#[derive(Debug, PartialEq)]
pub enum Overdue {
    Lost,
    /// An ephemeral node that vanished is taken to have left.
    Left,
    Expired,
}

impl Presence {
    /// A new node may be one of thousands that join at once, as after a restart.
    pub fn enrolled(now: Instant) -> Self {
        Self { state: State::Online, deadline: now + RESTART_GRACE, is_awaited: true }
    }

    pub fn heard(interval: Duration, now: Instant) -> Self {
        Self {
            state: State::Online,
            deadline: now + SILENT_INTERVALS * interval,
            is_awaited: false,
        }
    }

    pub fn left(ephemeral: bool, settings: &Settings, now: Instant) -> Self {
        let grace = if ephemeral { settings.ephemeral_expiry } else { settings.left_grace };
        Self { state: State::Left, deadline: now + grace, is_awaited: false }
    }

    pub fn lost(now: Instant) -> Self {
        Self { state: State::Lost, deadline: now, is_awaited: false }
    }

    /// A node as an aggregator finds it at its start, last seen `absent` ago.
    pub fn restored(
        state: State,
        absent: Duration,
        ephemeral: bool,
        settings: &Settings,
        now: Instant,
    ) -> Self {
        let grace_left = match state {
            State::Left => Self::left(ephemeral, settings, now).deadline - now,
            State::Online | State::Lost => Duration::ZERO,
        };
        Self {
            state,
            deadline: now + grace_left.saturating_sub(absent).max(RESTART_GRACE),
            is_awaited: true,
        }
    }

    pub fn stream_broke(&mut self, now: Instant) {
        if self.state == State::Online {
            (self.deadline, self.is_awaited) = (now + RECONNECT_GRACE, false);
        }
    }

    /// Gives the node more time, since the aggregator itself was not listening.
    pub fn extend_grace(&mut self, now: Instant) {
        self.deadline = self.deadline.max(now + RESTART_GRACE);
        self.is_awaited = true;
    }

    /// Others are still coming back from the same absence, so this node may be in the queue.
    pub fn wait_for_the_rest(&mut self, now: Instant) {
        if self.is_awaited {
            self.deadline = self.deadline.max(now + RECONNECT_GRACE);
        }
    }

    pub fn overdue(&self, ephemeral: bool, now: Instant) -> Option<Overdue> {
        match (self.state, ephemeral) {
            _ if now < self.deadline => None,
            (State::Lost, false) => None,
            (State::Online | State::Left, false) => Some(Overdue::Lost),
            (State::Online, true) => Some(Overdue::Left),
            (State::Left | State::Lost, true) => Some(Overdue::Expired),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INTERVAL: Duration = Duration::from_secs(10);

    /// After how many seconds something is overdue, and what.
    fn overdue(presence: Presence, ephemeral: bool, now: Instant) -> Option<(u64, Overdue)> {
        (0..10_000).find_map(|seconds| {
            Some((seconds, presence.overdue(ephemeral, now + Duration::from_secs(seconds))?))
        })
    }

    #[test]
    fn each_way_of_going_has_its_grace() {
        let (now, settings) = (Instant::now(), Settings::default());
        let mut presence = Presence::heard(INTERVAL, now);
        assert_eq!(overdue(presence, false, now), Some((30, Overdue::Lost)));
        presence.stream_broke(now);
        assert_eq!(overdue(presence, false, now), Some((15, Overdue::Lost)));

        let mut presence = Presence::left(false, &settings, now);
        presence.stream_broke(now);
        assert_eq!(overdue(presence, false, now), Some((900, Overdue::Lost)));
        assert_eq!(overdue(Presence::lost(now), false, now), None);
    }

    #[test]
    fn an_ephemeral_node_is_never_lost() {
        let (now, settings) = (Instant::now(), Settings::default());
        assert_eq!(overdue(Presence::heard(INTERVAL, now), true, now), Some((30, Overdue::Left)));
        let left = Presence::left(true, &settings, now);
        assert_eq!(overdue(left, true, now), Some((600, Overdue::Expired)));
    }

    #[test]
    fn the_aggregators_own_absence_is_not_held_against_a_node() {
        let (now, settings) = (Instant::now(), Settings::default());
        let restored = |state, seconds| {
            let absent = Duration::from_secs(seconds);
            overdue(Presence::restored(state, absent, false, &settings, now), false, now)
        };
        assert_eq!(restored(State::Online, 86_400), Some((60, Overdue::Lost)));
        assert_eq!(restored(State::Left, 86_400), Some((60, Overdue::Lost)));
        assert_eq!(restored(State::Left, 100), Some((800, Overdue::Lost)));
        assert_eq!(restored(State::Lost, 100), None);
    }

    #[test]
    fn a_node_is_waited_for_while_others_still_return() {
        let (now, settings) = (Instant::now(), Settings::default());
        let awaited = Presence::restored(State::Online, Duration::ZERO, false, &settings, now);
        let results = [awaited, Presence::heard(INTERVAL, now)].map(|mut presence| {
            presence.wait_for_the_rest(now + Duration::from_secs(59));
            overdue(presence, false, now)
        });
        assert_eq!(results, [Some((74, Overdue::Lost)), Some((30, Overdue::Lost))]);
    }
}
