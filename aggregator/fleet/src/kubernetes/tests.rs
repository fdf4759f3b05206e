use nodewell_proto::Grade::{self, Fail, Pass};
use serde_json::Value;

use super::plan::plan;
use super::*;
use crate::model::presence::State;
use crate::model::report::Hardware;
use crate::nodes::views::NodeSummary;

const LABEL: &str = "nodewell.io/cpu.model";

/// Nodes as JSON, changed by merge patches as an API server would.
struct World {
    fleet: Vec<NodeSummary>,
    nodes: Vec<Value>,
}

fn merge(into: &mut Value, patch: &Value) {
    match patch {
        Value::Object(fields) => {
            for (key, value) in fields {
                merge(&mut into[key], value);
            }
            if let Value::Object(fields) = into {
                fields.retain(|_, value| !value.is_null());
            }
        }
        _ => *into = patch.clone(),
    }
}

impl World {
    fn new(grades: &[Grade]) -> Self {
        let summary = |(number, &grade): (usize, &Grade)| NodeSummary {
            name: format!("Node{number}"),
            grade,
            last_grade: grade,
            hardware: Hardware {
                cpu_model: "Intel(R) Xeon(R) @ 2.20GHz".into(),
                ..Hardware::default()
            },
            ..NodeSummary::default()
        };
        let node = |number| json!({ "metadata": { "name": format!("node{number}") } });
        Self {
            fleet: grades.iter().enumerate().map(summary).collect(),
            nodes: (0..grades.len()).map(node).collect(),
        }
    }

    fn grade(&mut self, number: usize, grade: Grade) {
        (self.fleet[number].grade, self.fleet[number].last_grade) = (grade, grade);
    }

    /// Applies plans until one is empty, and returns how many failing nodes that one spares.
    fn settle(&mut self, taint_percent: Option<usize>) -> usize {
        for _ in 0..3 {
            let mut cluster = BTreeMap::new();
            for node in &self.nodes {
                remember(&mut cluster, serde_json::from_value(node.clone()).unwrap());
            }
            let plan = plan(&self.fleet, &cluster, taint_percent);
            let mut is_settled = true;
            for (name, change) in plan.changes {
                if let Change::LabelsAndTaints(patch) = change {
                    merge(&mut self.nodes[name[4..].parse::<usize>().unwrap()], &patch);
                    is_settled = false;
                }
            }
            if is_settled {
                return plan.spared;
            }
        }
        panic!("it never settles");
    }

    fn taints(&self) -> Vec<usize> {
        self.nodes
            .iter()
            .map(|node| node["spec"]["taints"].as_array().map_or(0, Vec::len))
            .collect()
    }
}

#[test]
fn never_taints_more_than_its_share() {
    let mut world = World::new(&[Fail, Fail, Fail, Pass]);
    assert_eq!((world.settle(None), world.taints()), (0, vec![0, 0, 0, 0]));
    assert_eq!((world.settle(Some(50)), world.taints()), (1, vec![1, 1, 0, 0]));
    world.grade(0, Pass);
    assert_eq!((world.settle(Some(50)), world.taints()), (0, vec![0, 1, 1, 0]));
    assert_eq!((world.settle(Some(49)), world.taints()), (1, vec![0, 1, 0, 0]));
    assert_eq!((world.settle(None), world.taints()), (0, vec![0, 0, 0, 0]));
}

#[test]
fn a_failing_node_keeps_its_taint_while_it_is_lost() {
    let mut world = World::new(&[Fail]);
    world.settle(Some(100));
    (world.fleet[0].state, world.fleet[0].grade) = (State::Lost, Grade::Unknown);
    world.settle(Some(100));
    assert_eq!(world.taints(), [1]);
}

#[test]
fn a_persons_taints_stand() {
    let mut world = World::new(&[Fail, Fail]);
    world.nodes[1]["spec"] =
        json!({"taints": [{"key": "nodewell.io/failing", "effect": "NoSchedule"}]});
    world.settle(Some(100));
    world.nodes[0]["spec"]["taints"] = json!([]);
    world.grade(1, Pass);
    world.settle(Some(100));
    assert_eq!(world.taints(), [0, 1]);

    for grade in [Pass, Fail] {
        world.grade(0, grade);
        world.settle(Some(100));
    }
    assert_eq!(world.taints(), [1, 1], "a new fault is tainted again");
}

#[test]
fn labels_follow_the_hardware_unless_a_person_set_changed_or_removed_them() {
    let mut world = World::new(&[Pass; 4]);
    world.nodes[1]["metadata"]["labels"] = json!({ LABEL: "set" });
    world.settle(None);
    assert_eq!(world.nodes[0]["metadata"]["labels"][LABEL], "Intel-Xeon-2.20GHz");
    world.nodes[2]["metadata"]["labels"] = json!({ LABEL: "changed" });
    world.nodes[3]["metadata"]["labels"] = json!({});

    let labels = |world: &World| -> Value {
        world.nodes.iter().map(|node| node["metadata"]["labels"][LABEL].clone()).collect()
    };
    world
        .fleet
        .iter_mut()
        .for_each(|node| node.hardware.cpu_model = "é".repeat(9) + &"x".repeat(99));
    world.settle(None);
    assert_eq!(labels(&world), json!(["x".repeat(63), "set", "changed", null]));
    world.fleet.clear();
    world.settle(None);
    assert_eq!(labels(&world), json!([null, "set", "changed", null]));
}
