//! Raises the alarms that need polling, and forgets the nodes that are long gone.

use std::sync::Arc;
use std::time::Duration;

use nodewell_base::alarm::{AlarmKind, Alarms};

use super::supervisor::{self, Task};
use crate::decide::blame::Classifier;
use crate::decide::placement::{PlacementSummary, Schedulability};
use crate::handles::NodeRegistry;
use crate::model::node_record::QuarantinedBy;
use crate::settings::Settings;

const INTERVAL: Duration = Duration::from_secs(2);

pub struct NodeMaintenance {
    pub nodes: NodeRegistry,
    pub alarms: Alarms,
}

impl Task for NodeMaintenance {
    async fn run(&self, settings: &Arc<Settings>) {
        loop {
            // The operator hears of a mistake in the file before a run needs it.
            self.alarms.set(AlarmKind::Secrets, settings.runs.secrets.of_operator().err());
            self.raise_node_alarms(settings);
            self.forget_nodes(settings).await;
            tokio::time::sleep(INTERVAL).await;
        }
    }

    fn forget(&self, settings: Option<&Settings>) {
        let kinds = [AlarmKind::Secrets, AlarmKind::Placement, AlarmKind::Quarantine];
        supervisor::clear_without(&self.alarms, &kinds, settings);
    }
}

impl NodeMaintenance {
    fn raise_node_alarms(&self, settings: &Settings) {
        let PlacementSummary { observe_only, nodes, overruled, .. } =
            self.nodes.placement_summary();
        // With Docker or the shell there is only one node, which has its own alerts and no
        // alternative.
        let is_news = settings.runs.executor.is_cluster() && !overruled.is_empty();
        self.alarms.set(AlarmKind::Placement, is_news.then(|| overruled.join("; ")));

        let (mut raised, verb) = (Vec::new(), if observe_only { "would be" } else { "is" });
        let fitness = self.nodes.fleet.fitness();
        let is_drained = |name| fitness.nodes.get(name).is_some_and(|node| node.drain.is_some());
        for Schedulability { node, quarantine, .. } in
            nodes.iter().filter(|it| !is_drained(&it.node))
        {
            if let Some(quarantine) =
                quarantine.as_ref().filter(|it| it.by == QuarantinedBy::Outcomes)
            {
                let message = format!(
                    "node {node} {verb} in quarantine: {}; once it is mended, \
                     run `nodewell nodes release {node}`",
                    quarantine.reason
                );
                self.alarms.raise(AlarmKind::Quarantine.of(node), message);
                raised.push(AlarmKind::Quarantine.of(node));
            }
        }
        self.alarms.clear_if(|it| it.id.kind == AlarmKind::Quarantine && !raised.contains(&it.id));
    }

    async fn forget_nodes(&self, settings: &Settings) {
        let forgotten: Vec<_> =
            self.nodes.decide(Some(settings), |Classifier { records, fitness, now, .. }| {
                let gone = records.extract_if(.., |name, record| {
                    record.is_forgettable(fitness.nodes.contains_key(name), *now)
                });
                gone.map(|(name, _)| name).collect()
            });
        if !forgotten.is_empty() {
            // The writer raises the alarm, and the next start forgets them again.
            let _ = self.nodes.save_now(forgotten).await;
        }
    }
}
