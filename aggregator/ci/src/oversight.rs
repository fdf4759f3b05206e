//! The nodes' records while the aggregator runs: quarantine by hand, alarms, and forgetting.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;

use crate::blame::{Quarantine, QuarantinedBy, Records, Referee};
use crate::fitness::Nodes;
use crate::placement::{Policy, Standing, Standings};
use crate::requests::RequestError;
use crate::run::{AttemptRecord, Run};
use crate::service::Ci;
use crate::settings::Settings;
use crate::store::{self, Store};
use crate::usage::{self, Hint};

const TICK: Duration = Duration::from_secs(2);
const LONGEST_REASON: usize = 500;
const LONGEST_QUARANTINE: Duration = Duration::from_hours(24 * 3_660);
const PLACEMENT_ALARM: &str = "runs.placement";
const QUARANTINE_ALARM: &str = "runs.quarantine:";

pub(crate) struct Oversight {
    pub nodes: Arc<dyn Nodes>,
    /// Whoever needs the state's lock too takes that first.
    records: Mutex<Records>,
}

impl Oversight {
    pub fn new(nodes: Arc<dyn Nodes>, store: &Store) -> store::Result<Self> {
        Ok(Self { nodes, records: Mutex::new(store.node_records()?) })
    }

    /// With no settings there are no runs, and the default policy tells what would be.
    pub fn decide<T>(
        &self,
        settings: Option<&Settings>,
        decide: impl FnOnce(&mut Referee<'_>) -> T,
    ) -> T {
        let (fitness, default) = (self.nodes.fitness(), Policy::default());
        let host = settings.filter(|it| !it.runs.executor.is_cluster()).map(|it| self.host(it));
        decide(&mut Referee {
            fitness: &fitness,
            records: &mut self.records(),
            policy: settings.map_or(&default, |settings| &settings.placement),
            host: host.as_deref(),
            now: Timestamp::now(),
        })
    }

    /// The name of the aggregator's host as a node.
    pub fn host(&self, settings: &Settings) -> String {
        self.nodes.fitness().own_host.clone().unwrap_or_else(|| settings.runs.host.clone())
    }

    pub fn announce(&self, news: &[(String, String)]) {
        for (node, text) in news {
            tracing::info!("node {node}: {text}");
            self.nodes.note(node, text);
        }
    }

    pub fn save(&self, store: &Store, nodes: &[String]) -> store::Result<()> {
        let records = self.records();
        nodes.iter().try_for_each(|node| store.save_node_record(node, records.get(node)))
    }

    fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ci {
    pub fn standings(&self) -> Standings {
        self.decide(|referee| referee.world().standings())
    }

    /// `None` for a name that no agent has and no run has landed on.
    pub fn standing(&self, node: &str) -> Option<Standing> {
        self.decide(|referee| referee.world().standing(node))
    }

    /// Keeps new runs off the node. Those that are there go on.
    pub fn quarantine(
        &self,
        node: &str,
        reason: &str,
        duration: Option<Duration>,
    ) -> Result<Standing, RequestError> {
        if duration.is_some_and(|time| time.is_zero() || time > LONGEST_QUARANTINE) {
            return Err(RequestError::Refused(
                "the time must be above zero and at most 10y".into(),
            ));
        }
        let (since, reason) = (Timestamp::now(), reason.trim().replace(char::is_control, " "));
        let reason: String = reason.chars().take(LONGEST_REASON).collect();
        let news = format!("quarantined by the operator: {reason}");
        let quarantine = Quarantine {
            by: QuarantinedBy::Operator,
            reason,
            since,
            until: duration.map(|duration| since + duration),
            next_probation: None,
        };
        self.change_quarantine(node, Some(quarantine), news.trim_end_matches([':', ' ']))
    }

    pub fn release(&self, node: &str) -> Result<Standing, RequestError> {
        if self.standing(node).is_some_and(|standing| standing.quarantine.is_none()) {
            return Err(RequestError::Refused(format!("node {node} is not in quarantine")));
        }
        self.change_quarantine(node, None, "released from quarantine by the operator")
    }

    fn change_quarantine(
        &self,
        node: &str,
        quarantine: Option<Quarantine>,
        news: &str,
    ) -> Result<Standing, RequestError> {
        let unknown = || {
            RequestError::NotFound(format!(
                "there is no node {node:?}: no agent has that name, and no run has landed there"
            ))
        };
        self.standing(node).ok_or_else(unknown)?;
        {
            let (state, mut records) = (self.state(), self.oversight.records());
            let mut record = records.get(node).cloned().unwrap_or_default();
            match quarantine {
                Some(quarantine) => record.put_in(quarantine),
                None => record.release(),
            }
            state.store.save_node_record(node, Some(&record))?;
            records.insert(node.to_owned(), record);
        }
        self.oversight.announce(&[(node.to_owned(), news.to_owned())]);
        self.standing(node).ok_or_else(unknown)
    }

    /// Newest first, and without their reports.
    pub fn attempts_on(
        &self,
        node: &str,
        limit: usize,
    ) -> store::Result<Vec<(Run, AttemptRecord)>> {
        self.view().store.attempts_on(node, limit)
    }

    /// For the size that the run asked for, from the last passing runs of its workflow.
    pub fn hints(&self, run: &Run) -> store::Result<Vec<Hint>> {
        let size = self.attempts_of(run)?.iter().rev().find_map(|attempt| attempt.report.size);
        let Some(size) = size else { return Ok(Vec::new()) };
        Ok(usage::hints(size, &self.view().store.measured(run, usage::RUNS_CONSIDERED)?))
    }

    pub(crate) async fn oversee(&self) {
        loop {
            self.raise_node_alarms();
            let forgotten: Vec<_> = self.decide(|Referee { records, fitness, now, .. }| {
                let gone = records.extract_if(.., |name, record| {
                    record.is_forgettable(fitness.nodes.contains_key(name), *now)
                });
                gone.map(|(name, _)| name).collect()
            });
            if let Err(error) = self.oversight.save(&self.state().store, &forgotten) {
                tracing::error!("{error}");
            }
            tokio::time::sleep(TICK).await;
        }
    }

    fn raise_node_alarms(&self) {
        let Standings { observe_only, nodes, overruled, .. } = self.standings();
        // The one node of Docker and the shell has its own alerts, and no other to spare it.
        let is_cluster =
            self.settings.borrow().as_ref().is_some_and(|it| it.runs.executor.is_cluster());
        let overruled = Some(overruled.join("; ")).filter(|text| is_cluster && !text.is_empty());
        self.set_problem(PLACEMENT_ALARM, overruled);

        let mut over = self.problems.borrow().clone();
        over.retain(|name, _| name.starts_with(QUARANTINE_ALARM));
        for Standing { node, quarantine, .. } in nodes {
            let Some(quarantine) = quarantine.filter(|it| it.by == QuarantinedBy::Outcomes) else {
                continue;
            };
            let (name, verb) =
                (format!("{QUARANTINE_ALARM}{node}"), if observe_only { "would be" } else { "is" });
            over.remove(&name);
            let summary = format!(
                "node {node} {verb} in quarantine: {}; once it is mended, run `nodewell nodes release {node}`",
                quarantine.reason
            );
            self.set_problem(&name, Some(summary));
        }
        over.keys().for_each(|name| self.set_problem(name, None));
    }

    fn decide<T>(&self, decide: impl FnOnce(&mut Referee<'_>) -> T) -> T {
        let settings = self.settings.borrow().clone();
        self.oversight.decide(settings.as_deref(), decide)
    }
}
