//! Each node's latest checks, for whoever exports them all.

use std::sync::Arc;

use nodewell_proto::Check;

use super::views::NodeSummary;
use crate::model::presence::State;
use crate::model::report::Report;
use crate::state::handle::Fleet;

/// Holds the checks compressed, since a whole fleet's would not fit in memory when decoded.
pub struct Readings {
    pub node: NodeSummary,
    report: Option<Arc<Report>>,
    own: Vec<Check>,
}

impl Readings {
    /// Decodes the checks, which is slow. There are none unless the node is online.
    pub fn checks(&self) -> Vec<Check> {
        let Some(report) = &self.report else { return Vec::new() };
        let mut checks = report.decode().checks;
        checks.extend(self.own.iter().cloned());
        checks
    }
}

impl Fleet {
    /// By name.
    pub fn readings(&self) -> Vec<Readings> {
        let registry = self.registry();
        let listed = registry.nodes.iter().filter(|(_, node)| node.is_listed());
        let readings = listed.map(|(name, node)| Readings {
            node: node.summary(name, &registry.ledger.silences),
            report: node.report.clone().filter(|_| node.presence.state == State::Online),
            own: node.fleet_checks().cloned().collect(),
        });
        readings.collect()
    }
}
