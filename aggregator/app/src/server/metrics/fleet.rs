//! The fleet's part of `/metrics`. A passing check has no series, so a healthy node costs four.

use std::fmt;

use nodewell_fleet::{Fleet, NodeSummary, State};
use nodewell_proto::Grade;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeLabelSet, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;

pub struct Metrics(pub Fleet);

impl fmt::Debug for Metrics {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Metrics")
    }
}

impl Collector for Metrics {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        let (nodes, silences, alarms) = (self.0.nodes(), self.0.silences(), self.0.alarms().list());
        let flag = |is: bool| if is { "true" } else { "false" };

        let in_state = |state: State| {
            (
                [("state", state.name())],
                nodes.iter().filter(|node| node.state == state).count() as i64,
            )
        };
        gauge(&mut out, "nodewell_nodes", "Nodes in each state", State::ALL.map(in_state))?;
        let states = nodes.iter().map(|node| {
            let own = [
                ("node", &*node.name),
                ("state", node.state.name()),
                ("silenced", flag(node.silenced)),
            ];
            (with_group(node, &own), 1)
        });
        gauge(&mut out, "nodewell_node_state", "1 for the node's state", states)?;
        let grades =
            nodes.iter().map(|node| ([("node", &*node.name), ("grade", node.grade.name())], 1));
        gauge(
            &mut out,
            "nodewell_node_grade",
            "1 for the node's grade, unknown unless online",
            grades,
        )?;
        let unknown = nodes.iter().map(|node| ([("node", &*node.name)], node.unknown.into()));
        gauge(&mut out, "nodewell_node_unknown_checks", "Checks that could not be read", unknown)?;
        let seen = nodes.iter().map(|node| ([("node", &*node.name)], node.last_seen.as_second()));
        gauge(
            &mut out,
            "nodewell_node_last_seen_timestamp_seconds",
            "When it last reported",
            seen,
        )?;

        let online = nodes.iter().filter(|node| node.grade != Grade::Unknown);
        let problems = online.flat_map(|node| node.problems.iter().map(move |check| (node, check)));
        let problems = problems.map(|(node, check)| {
            let is_silenced =
                silences.iter().any(|silence| silence.covers(&node.name, Some(check)));
            let labels = [
                ("node", &*node.name),
                ("check", &check.id),
                ("subject", &check.subject),
                ("identity", &check.identity),
                ("grade", check.grade().name()),
                ("silenced", flag(is_silenced)),
            ];
            (with_group(node, &labels), 1)
        });
        gauge(
            &mut out,
            "nodewell_check_problem",
            "1 for each check that warns or fails",
            problems,
        )?;
        let names: Vec<_> = alarms.iter().map(|alarm| alarm.id.to_string()).collect();
        let alarms = names.iter().map(|name| ([("name", name.as_str())], 1));
        gauge(&mut out, "nodewell_alarm", "1 for each fault of the aggregator itself", alarms)?;

        let counters = self.0.counters();
        for (name, help, count) in [
            ("nodewell_agent_messages", "Messages from agents", counters.messages),
            ("nodewell_agent_message_bytes", "Their size, without framing", counters.message_bytes),
            (
                "nodewell_agent_refusals",
                "Connections, calls and messages refused",
                counters.refusals,
            ),
            (
                "nodewell_webhook_failures",
                "Posts to a webhook that failed",
                counters.webhook_failures,
            ),
        ] {
            ConstCounter::new(count).encode(out.encode_descriptor(
                name,
                help,
                None,
                MetricType::Counter,
            )?)?;
        }
        Ok(())
    }
}

/// Alert rules pass these labels on, so that an alert can be routed by them.
pub fn with_group<'a>(
    node: &'a NodeSummary,
    own: &[(&'a str, &'a str)],
) -> Vec<(&'a str, &'a str)> {
    let group = node.groups.first().map(|group| ("group", group.as_str()));
    let labels = node.labels.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    own.iter().copied().chain(group).chain(labels).collect()
}

fn gauge(
    out: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    samples: impl IntoIterator<Item = (impl EncodeLabelSet, i64)>,
) -> fmt::Result {
    let mut family = out.encode_descriptor(name, help, None, MetricType::Gauge)?;
    samples
        .into_iter()
        .try_for_each(|(labels, value)| family.encode_family(&labels)?.encode_gauge(&value))
}
