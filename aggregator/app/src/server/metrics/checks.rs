//! `/metrics/checks`: each node's grades and readings, named as `report --format prometheus` has
//! them.

use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};
use nodewell_agent::prometheus::{
    CHECK_GRADE, CHECK_VALUE, Family, GRADE, TIMESTAMP, UNKNOWN_CHECKS, Writer,
};
use nodewell_fleet::{Fleet, Pattern, Readings};
use nodewell_proto::{Check, Verdict};
use serde::Deserialize;
use tokio::task::{JoinError, spawn_blocking};

use crate::api::{ApiError, ApiResult};

/// In a large fleet a node gets only its share of `MAX_SERIES`, if that is less.
const MAX_SERIES_OF_A_NODE: usize = 2_000;
const MAX_SERIES: usize = 1_000_000;
/// The answer can be large, so it is made a few nodes at a time, as the scraper reads it.
const NODES_AT_A_TIME: usize = 20;

const INFO: Family = Family {
    name: "info",
    help: "1 for each node, with its group's labels and its agent's version.",
};
const DROPPED: Family =
    Family { name: "series_dropped", help: "Series of this node that are past the limit." };
const FAMILIES: [Family; 7] =
    [INFO, GRADE, UNKNOWN_CHECKS, TIMESTAMP, CHECK_GRADE, CHECK_VALUE, DROPPED];

/// A scrape can ask for a subset, and the limits then apply to that subset alone.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Choice {
    group: Option<String>,
    node: Option<Pattern>,
    /// A check's id, or the part before its dot.
    check: Option<Pattern>,
}

struct Scrape {
    nodes: Vec<Readings>,
    check: Option<Pattern>,
    limit: usize,
}

pub fn encode(
    fleet: &Fleet,
    choice: Choice,
) -> ApiResult<impl Stream<Item = Result<String, JoinError>> + use<>> {
    let Choice { group, node, check } = choice;
    if let Some(name) =
        group.as_ref().filter(|name| fleet.groups().iter().all(|it| it.name != **name))
    {
        return Err(ApiError::not_found(format!("there is no group {name:?}")));
    }
    let mut nodes = fleet.readings();
    nodes.retain(|it| {
        group.as_ref().is_none_or(|group| it.node.groups.contains(group))
            && node.as_ref().is_none_or(|pattern| pattern.matches(&it.node.name))
    });
    let limit = MAX_SERIES_OF_A_NODE.min(MAX_SERIES / nodes.len().max(1));
    let starts = (0..nodes.len().max(1)).step_by(NODES_AT_A_TIME);
    let pieces = FAMILIES
        .into_iter()
        .flat_map(move |family| starts.clone().map(move |start| (family, start)));
    let scrape = Arc::new(Scrape { nodes, check, limit });
    Ok(stream::iter(pieces).then(move |(family, start)| {
        let scrape = scrape.clone();
        spawn_blocking(move || scrape.piece(family, start))
    }))
}

impl Scrape {
    fn piece(&self, family: Family, start: usize) -> String {
        let mut text = if start == 0 { family.header() } else { String::new() };
        for readings in self.nodes.iter().skip(start).take(NODES_AT_A_TIME) {
            self.write(
                family,
                readings,
                Writer { text: &mut text, node: Some(&readings.node.name) },
            );
        }
        text
    }

    fn write(&self, family: Family, readings: &Readings, mut out: Writer) {
        let node = &readings.node;
        match family {
            INFO => {
                let own =
                    [("agent_version", &*node.agent_version), ("policy", node.policy.state.into())];
                out.series(INFO, &super::fleet::with_group(node, &own), 1.0);
            }
            GRADE => out.grade(Verdict { grade: node.grade, unknown: node.unknown }),
            UNKNOWN_CHECKS => out.series(family, &[], node.unknown.into()),
            TIMESTAMP => out.series(family, &[], node.last_seen.as_second() as f64),
            CHECK_GRADE => self
                .checks(readings)
                .iter()
                .take(self.limit)
                .for_each(|check| out.check_grade(check)),
            CHECK_VALUE => {
                let checks = self.checks(readings);
                let room = self.limit.saturating_sub(checks.len());
                numbers(&checks).take(room).for_each(|(check, key)| out.check_value(check, key));
            }
            _ => {
                let checks = self.checks(readings);
                let dropped = (checks.len() + numbers(&checks).count()).saturating_sub(self.limit);
                out.series(DROPPED, &[], dropped as f64);
            }
        }
    }

    /// Checks that alarm come first. Runs come and go by the thousand, so their checks are left
    /// out.
    fn checks(&self, readings: &Readings) -> Vec<Check> {
        let mut checks = readings.checks();
        checks.retain(|check| {
            check.family() != Some(nodewell_proto::Family::Workload)
                && self.check.as_ref().is_none_or(|pattern| pattern.matches_check(&check.id))
        });
        checks.sort_by_key(|check| !check.grade().is_alarm());
        checks
    }
}

/// The numbers in the checks' evidence, gauges first.
fn numbers(checks: &[Check]) -> impl Iterator<Item = (&Check, &String)> {
    let all = checks.iter().flat_map(|check| check.evidence.keys().map(move |key| (check, key)));
    let numbers = all.filter(|(check, key)| check.number(key).is_some());
    let is_gauge = |(check, key): &(&Check, &String)| check.gauges.iter().any(|it| it.key == **key);
    numbers.clone().filter(is_gauge).chain(numbers.filter(move |it| !is_gauge(it)))
}
