//! Recording the outcome of a node's proof.

use jiff::Timestamp;

use crate::model::event::Event;
use crate::model::input::now;
use crate::model::proof::ProofOutcome;
use crate::state::handle::Fleet;

impl Fleet {
    /// A try that began before the node's repair is ignored.
    pub fn record_proof(&self, name: &str, began: Timestamp, outcome: ProofOutcome) {
        let mut registry = self.registry();
        let Some(node) = registry.nodes.get(name).filter(|it| it.membership.proof.is_some()) else {
            return;
        };
        if node
            .record
            .proof
            .owed
            .is_some_and(|pending| began < pending.since && pending.since <= now())
        {
            return;
        }
        let news = match &outcome {
            ProofOutcome::Passed { seconds: Some(seconds), .. } => {
                Some(format!("passed its proof in {seconds:.0} s"))
            }
            ProofOutcome::Passed { .. } => Some("passed its proof".to_owned()),
            ProofOutcome::NotRun(reason) => node
                .record
                .proof
                .failed_tries
                .is_none()
                .then(|| format!("its proof could not be run: {reason}")),
            ProofOutcome::Failed(_) => None,
        };
        if let Some(news) = news {
            registry.record(Event::note(name, &news));
        }
        registry.edit_proof(name, "it passed its proof", |proof| proof.take(name, outcome, now()));
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::{StreamExt, stream};
    use nodewell_proto::{AgentMessage, Cpu, Facts, Hello, Host, Snapshot};
    use prost::Message;

    use super::*;
    use crate::settings::Settings;

    #[tokio::test]
    async fn the_node_whose_proof_takes_longer_than_its_twins_warns() {
        let dir = tempfile::TempDir::new().unwrap();
        let proof = serde_json::json!({ "repo": "a", "workflow": "b" });
        let group = serde_json::json!({ "name": "all", "nodes": ["*"], "proof": proof });
        let groups = vec![serde_json::from_value(group).unwrap()];
        let settings = Settings { groups, outlier_delay: Duration::ZERO, ..Settings::default() };
        let (alerts, alarms, liveness) = Default::default();
        let fleet = Fleet::open(dir.path(), &settings, &alerts, alarms, &liveness).unwrap();
        let cpu = Some(Cpu { threads: Some(8), ..Cpu::default() });
        let facts = Some(Facts { host: Some(Host::default()), cpu, ..Facts::default() });
        let snapshot = Some(Snapshot { facts, ..Snapshot::default() }.encode_to_vec());
        for (name, seconds) in
            ["a", "b", "c", "d", "e"].into_iter().zip([90.0, 60.0, 60.0, 61.0, 59.0])
        {
            let hello = Hello { node: name.into(), interval_ms: 60_000, ..Hello::default() };
            let sent = stream::iter([AgentMessage {
                snapshot: snapshot.clone(),
                ..AgentMessage::default()
            }]);
            fleet.connect_local(&hello, sent).unwrap().count().await;
            let passed = ProofOutcome::Passed { workflow: "b".into(), seconds: Some(seconds) };
            fleet.record_proof(name, now(), passed);
        }
        let mut news = fleet.subscribe();
        let problems =
            || fleet.nodes().into_iter().flat_map(|node| node.problems).collect::<Vec<_>>();
        let found = tokio::time::timeout(
            Duration::from_mins(1),
            news.wait_for(|()| !problems().is_empty()),
        );
        drop(found.await.unwrap());
        assert_eq!(fleet.node("a").unwrap().summary.problems, problems());
        assert_eq!(problems()[0].summary, "its proof took 90 s, where like nodes take 60 s");
        fleet.shut_down().await;
    }
}
