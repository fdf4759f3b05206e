//! What an operator installs, where it really runs. The commands are those of docs/deployment.md.

mod chart;
mod cluster;
mod daemonset;
mod host;
mod in_cluster;
mod packages;
mod provisioning;
mod sandbox;
mod scripts;
mod service;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

const PACKAGING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../packaging");
const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/labs/deployment");

fn lab_variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("no {name}; run `tests/lab.sh deployment`"))
}

/// Of `bin/`, `debs/` and `released/`, which lab.sh fills.
fn built(path: &str) -> PathBuf {
    PathBuf::from(lab_variable("LAB_FILES")).join(path)
}

/// What two agents on one host must agree on: each check, its grade, and what it could measure.
fn verdicts(report: &Value) -> BTreeSet<String> {
    let verdict = |check: &Value| {
        let [id, subject, grade] = ["id", "subject", "grade"].map(|key| check[key].as_str());
        let (id, grade) = (id.unwrap(), grade.unwrap());
        // These follow the load of the moment.
        let moves = id.starts_with("pressure.") || id.starts_with("memory.");
        let grade = if moves && !["unknown", "skip"].contains(&grade) { "measured" } else { grade };
        let evidence = check["evidence"].as_object().into_iter().flatten();
        let keys: Vec<_> = evidence.map(|(key, _)| key.as_str()).filter(|_| !moves).collect();
        let line = format!("{id} {} {grade} {keys:?}", subject.unwrap_or_default());
        (!id.starts_with("workload.")).then_some(line)
    };
    report["checks"].as_array().unwrap().iter().filter_map(verdict).collect()
}
