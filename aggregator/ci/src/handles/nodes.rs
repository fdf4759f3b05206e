//! The nodes' records while the aggregator runs, and quarantine by hand.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use jiff::Timestamp;

use super::live::LiveAttempts;
use super::repos::Repos;
use crate::decide::blame::Classifier;
use crate::decide::placement::{PlacementSummary, Policy, Schedulability};
use crate::error::{Error, Result};
use crate::model::ids::RunId;
use crate::model::node_record::{Quarantine, QuarantinedBy, Records};
use crate::model::observation::Nodes;
use crate::settings::Settings;
use crate::store::{Database, Store};

const MAX_REASON_CHARS: usize = 500;
const MAX_QUARANTINE: Duration = Duration::from_hours(24 * 3_660);

#[derive(Clone)]
pub struct NodeRegistry {
    pub(crate) fleet: Arc<dyn Nodes>,
    db: Database,
    repos: Repos,
    live: LiveAttempts,
    /// This lock is never held during disk I/O.
    records: Arc<Mutex<Records>>,
}

impl NodeRegistry {
    pub(crate) fn load(
        fleet: Arc<dyn Nodes>,
        db: Database,
        repos: Repos,
        live: LiveAttempts,
    ) -> Result<Self> {
        let records = Arc::new(Mutex::new(db.read(Store::node_records)?));
        Ok(Self { fleet, db, repos, live, records })
    }

    pub fn placement_summary(&self) -> PlacementSummary {
        self.decide(self.repos.settings().as_deref(), |it| it.world().placement_summary())
    }

    /// `None` for a name that no agent has and no run has landed on.
    pub fn schedulability(&self, node: &str) -> Option<Schedulability> {
        self.decide(self.repos.settings().as_deref(), |it| it.world().schedulability(node))
    }

    /// The runs that have an attempt there, even one whose container has yet to start.
    pub fn runs_on(&self, node: &str) -> Vec<RunId> {
        let settings = self.repos.settings().filter(|it| !it.runs.executor.is_cluster());
        let mut runs = self.live.on(node, settings.is_some_and(|it| self.host(&it) == node));
        runs.sort();
        runs
    }

    /// `None` unless the node exists and has a proof. The file exists once a proof has begun.
    pub fn proof_log(&self, node: &str) -> Option<std::path::PathBuf> {
        self.fleet.fitness().nodes.get(node)?.proof.as_ref()?;
        Some(self.repos.files.proof_log(node))
    }

    /// Keeps new runs off the node. Those that are there go on.
    pub async fn quarantine(
        &self,
        node: &str,
        reason: &str,
        duration: Option<Duration>,
    ) -> Result<Schedulability> {
        if duration.is_some_and(|time| time.is_zero() || time > MAX_QUARANTINE) {
            return Err(Error::Refused("the time must be above zero and at most 10y".into()));
        }
        let (since, reason) = (Timestamp::now(), reason.trim().replace(char::is_control, " "));
        let reason: String = reason.chars().take(MAX_REASON_CHARS).collect();
        let news = format!("quarantined by the operator: {reason}");
        let quarantine = Quarantine {
            by: QuarantinedBy::Operator,
            reason,
            since,
            until: duration.map(|duration| since + duration),
            next_probation: None,
        };
        self.change_quarantine(node, Some(quarantine), news.trim_end_matches([':', ' '])).await
    }

    pub async fn release(&self, node: &str) -> Result<Schedulability> {
        if self.schedulability(node).is_some_and(|it| it.quarantine.is_none()) {
            return Err(Error::Refused(format!("node {node} is not in quarantine")));
        }
        self.change_quarantine(node, None, "released from quarantine by the operator").await
    }

    async fn change_quarantine(
        &self,
        node: &str,
        quarantine: Option<Quarantine>,
        news: &str,
    ) -> Result<Schedulability> {
        let unknown = || {
            Error::NotFound(format!(
                "there is no node {node:?}: no agent has that name, and no run has landed there"
            ))
        };
        self.schedulability(node).ok_or_else(unknown)?;
        let old = {
            let mut records = self.records();
            let record = records.entry(node.to_owned()).or_default();
            let old = record.clone();
            match quarantine {
                Some(quarantine) => record.put_in_quarantine(quarantine),
                None => record.release(),
            }
            old
        };
        if let Err(error) = self.save_now(vec![node.to_owned()]).await {
            self.records().insert(node.to_owned(), old);
            return Err(error);
        }
        self.announce(node, news);
        self.repos.wakeups.dispatcher.notify_one();
        self.schedulability(node).ok_or_else(unknown)
    }

    /// With no settings there are no runs, and the default policy shows what would happen.
    pub(crate) fn decide<T>(
        &self,
        settings: Option<&Settings>,
        decide: impl FnOnce(&mut Classifier<'_>) -> T,
    ) -> T {
        let (fitness, default) = (self.fleet.fitness(), Policy::default());
        let host = settings.filter(|it| !it.runs.executor.is_cluster()).map(|it| self.host(it));
        decide(&mut Classifier {
            fitness: &fitness,
            records: &mut self.records(),
            policy: settings.map_or(&default, |settings| &settings.placement),
            host: host.as_deref(),
            now: Timestamp::now(),
        })
    }

    /// The name of the aggregator's host as a node.
    pub(crate) fn host(&self, settings: &Settings) -> String {
        self.fleet.fitness().own_host.clone().unwrap_or_else(|| settings.runs.host.clone())
    }

    pub(crate) fn announce(&self, node: &str, news: &str) {
        tracing::info!("node {node}: {news}");
        self.fleet.note(node, news);
    }

    /// Only the writer thread calls this, so that the newest record is always saved last.
    pub(crate) fn save(&self, store: &Store, nodes: &[String]) -> Result<()> {
        nodes.iter().try_for_each(|node| {
            let record = self.records().get(node).cloned();
            store.save_node_record(node, record.as_ref())
        })
    }

    pub(crate) async fn save_now(&self, nodes: Vec<String>) -> Result<()> {
        let registry = self.clone();
        self.db.write(move |write| registry.save(write, &nodes)).await
    }

    fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }
}
