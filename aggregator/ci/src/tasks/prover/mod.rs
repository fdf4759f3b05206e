//! Runs the proof workflow on each node that is due and idle.
//!
//! A proof is not a run. It is in no pipeline and posts no status, since it tests a node and not a
//! commit.

mod plan;
mod proof_attempt;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use nodewell_base::alarm::{AlarmKind, Alarms};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::plan::Planned;
use self::proof_attempt::ProofAttempt;
use super::attempt::Attempts;
use super::supervisor::{self, Task};
use crate::handles::LiveAttempts;
use crate::model::fitness::ProofOrder;
use crate::settings::Settings;

const INTERVAL: Duration = Duration::from_secs(1);
const ROUNDS_BETWEEN_SWEEPS: u32 = 3_600;

pub struct Prover {
    pub attempts: Attempts,
    pub live: LiveAttempts,
    pub alarms: Alarms,
    pub work: TaskTracker,
    pub draining: CancellationToken,
    pub under_way: Arc<AtomicUsize>,
}

/// When each `REPO:WORKFLOW` last failed to load.
type Unreadable = BTreeMap<String, tokio::time::Instant>;

impl Task for Prover {
    async fn run(&self, settings: &Arc<Settings>) {
        let mut unreadable = Unreadable::new();
        for round in (0..ROUNDS_BETWEEN_SWEEPS).cycle() {
            if round == 0 {
                self.remove_old_logs();
            }
            unreadable.retain(|_, at| at.elapsed() < settings.poll);
            self.review_alarms(settings, &mut unreadable).await;
            self.start_due(settings, &mut unreadable).await;
            tokio::time::sleep(INTERVAL).await;
        }
    }

    fn forget(&self, settings: Option<&Settings>) {
        supervisor::clear_without(&self.alarms, &[AlarmKind::Proof], settings);
    }
}

impl Prover {
    async fn start_due(&self, settings: &Arc<Settings>, unreadable: &mut Unreadable) {
        let nodes = &self.attempts.nodes;
        let room = settings.jobs.saturating_sub(self.under_way.load(Ordering::SeqCst));
        // Read this before the due list. Otherwise a proof that ends between the two reads would be
        // repeated.
        let busy = self.live.nodes();
        let is_idle = |node: &str| {
            !busy.contains(node) && (settings.runs.executor.is_cluster() || self.live.count() == 0)
        };
        let chosen: Vec<_> = nodes.decide(Some(settings), |it| {
            let due = it.world().due_proofs().into_iter();
            let ready = due
                .filter(|(node, order)| is_idle(node) && !unreadable.contains_key(&name_of(order)));
            ready.take(room).map(|(node, order)| (node.to_owned(), order.clone())).collect()
        });
        for (node, order) in chosen {
            let began = Timestamp::now();
            let Some(planned) = self.plan(settings, &order, unreadable).await else { continue };
            let live = self.live.add(&planned.run);
            live.need_no_slot();
            live.set_node(&node);
            let (attempts, settings, draining) =
                (self.attempts.clone(), settings.clone(), self.draining.clone());
            let attempt = ProofAttempt {
                attempts,
                settings,
                all: self.live.clone(),
                live,
                draining,
                node,
                began,
                seen: Default::default(),
            };
            let under_way = self.under_way.clone();
            under_way.fetch_add(1, Ordering::SeqCst);
            self.work.spawn(async move {
                attempt.drive(planned).await;
                under_way.fetch_sub(1, Ordering::SeqCst);
            });
        }
    }

    /// This also raises or clears the workflow's alarm.
    async fn plan(
        &self,
        settings: &Settings,
        order: &ProofOrder,
        unreadable: &mut Unreadable,
    ) -> Option<Planned> {
        let name = name_of(order);
        if unreadable.contains_key(&name) {
            return None;
        }
        let planned = plan::plan(settings, (&self.attempts.db, &self.attempts.files), order).await;
        let trouble = planned
            .as_ref()
            .err()
            .map(|why| format!("nodes cannot run their proof, {name}: {why}"));
        self.alarms.set(AlarmKind::Proof.of(&name), trouble);
        let planned = planned.ok().flatten();
        if planned.is_none() {
            unreadable.insert(name, tokio::time::Instant::now());
        }
        planned
    }

    /// Clears an alarm once its workflow is fixed or no node uses it, even if no proof is due.
    async fn review_alarms(&self, settings: &Settings, unreadable: &mut Unreadable) {
        for alarm in self.alarms.list().into_iter().filter(|it| it.id.kind == AlarmKind::Proof) {
            let fitness = self.attempts.nodes.fleet.fitness();
            let mut orders = fitness.nodes.values().filter_map(|node| node.proof.as_ref());
            match orders.find(|order| Some(name_of(order)) == alarm.id.subject) {
                Some(order) => drop(self.plan(settings, order, unreadable).await),
                None => self.alarms.clear(alarm.id),
            }
        }
    }

    fn remove_old_logs(&self) {
        let logs = self.attempts.files.proofs().read_dir().into_iter().flatten().flatten();
        for path in logs.map(|entry| entry.path()) {
            let node = path.file_stem().unwrap_or_default().to_string_lossy();
            if self.attempts.nodes.proof_log(&node).is_none() {
                let _ = std::fs::remove_file(&path);
            }
        }
    }
}

fn name_of(order: &ProofOrder) -> String {
    format!("{}:{}", order.repo, order.workflow)
}
