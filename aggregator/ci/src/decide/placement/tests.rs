use std::time::Duration;

use jiff::Timestamp;
use nodewell_runner::spec::Placement;
use nodewell_workflow::{Arch, DiskKind, GpuNeed, Needs};
use serde_json::{Value, json};

use super::*;
use crate::decide::blame::Classifier;
use crate::model::fitness::{
    Disk, Fitness, Gpu, NodeFitness, Presence, Problem, ProofOrder, Severity,
};
use crate::model::node_record::{Quarantine, QuarantinedBy, Records};

/// Nodes named `a`, `b` and so on, each with an agent.
pub struct Fleet {
    pub fitness: Fitness,
    pub records: Records,
    pub policy: Policy,
    pub host: Option<&'static str>,
    pub now: Timestamp,
}

pub fn problem(check: &str, grade: Severity) -> Problem {
    let (check, subject, summary) = (check.into(), "x".into(), "bad".into());
    Problem { check, subject, grade, summary, is_of_gpu: false }
}

impl Fleet {
    pub fn of(count: u8) -> Self {
        let name = |number| char::from(b'a' + number).to_string();
        let nodes = (0..count).map(|number| (name(number), NodeFitness::default())).collect();
        Self {
            fitness: Fitness { nodes, own_host: None },
            records: Records::new(),
            policy: Policy::default(),
            host: None,
            now: Timestamp::UNIX_EPOCH,
        }
    }

    pub fn with_policy(self, policy: Value) -> Self {
        Self { policy: serde_json::from_value(policy).unwrap(), ..self }
    }

    pub fn classifier(&mut self) -> Classifier<'_> {
        let Self { fitness, records, policy, host, now } = self;
        Classifier { fitness, records, policy, host: *host, now: *now }
    }

    pub fn node(&mut self, name: &str) -> &mut NodeFitness {
        self.fitness.nodes.get_mut(name).unwrap()
    }

    pub fn fail(&mut self, nodes: &str, check: &str) {
        for name in nodes.chars() {
            self.node(&name.to_string()).problems.push(problem(check, Severity::Fail));
        }
    }

    fn add_gpu(&mut self, node: &str, driver: &str, mebibytes: Option<u64>) {
        let memory_bytes = mebibytes.map(|it| it << 20);
        self.node(node).gpus.push(Gpu { driver: driver.into(), memory_bytes });
    }

    fn quarantine(&mut self, node: &str, until: Option<Timestamp>) {
        let (by, reason, since) = (QuarantinedBy::Operator, "fans".into(), self.now);
        let quarantine = Quarantine { by, reason, since, until, next_probation: None };
        self.records.entry(node.into()).or_default().put_in_quarantine(quarantine);
    }

    fn place(&mut self, request: &Request) -> Placement {
        place(&self.classifier().world(), request).placement
    }

    /// The barred nodes, and after a slash those that are used last.
    pub fn steering(&mut self, request: &Request) -> String {
        let placement = self.place(request);
        format!("{}/{}", placement.excluded.concat(), placement.low_priority.concat())
    }

    fn plain(&mut self) -> String {
        self.steering(&Request::default())
    }

    pub fn placement_summary(&mut self) -> PlacementSummary {
        self.classifier().world().placement_summary()
    }
}

fn needing(gpu: Option<GpuNeed>, disk: Option<DiskKind>) -> Request {
    Request { needs: Needs { gpu, disk, ..Needs::default() }, ..Request::default() }
}

#[test]
fn failing_lost_and_quarantined_nodes_are_barred_and_warning_ones_used_last() {
    let mut fleet = Fleet::of(8);
    fleet.fail("a", "disk.smart");
    fleet.node("b").state = Presence::Lost;
    fleet.quarantine("c", Some(fleet.now + Duration::from_hours(1)));
    fleet.node("d").problems.push(problem("thermal.sensor", Severity::Warn));
    fleet.node("e").state = Presence::Left;
    fleet.node("f").problems.push(problem("workload.cpu", Severity::Warn));
    fleet.fail("g", "newer.check");
    assert_eq!(fleet.plain(), "abcg/de");
    fleet.now += Duration::from_hours(1);
    assert_eq!(fleet.plain(), "abg/de");
}

#[test]
fn a_dead_gpu_bars_only_the_runs_that_need_one() {
    let mut fleet = Fleet::of(4);
    for (node, driver) in [("a", "amdgpu"), ("a", "amdgpu"), ("b", "amdgpu"), ("c", "nvidia")] {
        fleet.add_gpu(node, driver, None);
    }
    fleet.fail("a", "gpu.errors");
    let amd = needing(Some(GpuNeed::Driver("amdgpu".into())), None);
    assert_eq!(fleet.plain(), "/");
    assert_eq!(fleet.steering(&amd), "acd/");
    assert_eq!(fleet.steering(&needing(Some(GpuNeed::Any), None)), "ad/");

    let fan = Problem { is_of_gpu: true, ..problem("thermal.fan", Severity::Fail) };
    fleet.node("b").problems.push(fan);
    assert_eq!(fleet.plain(), "/");
    let obstacle = fleet.place(&amd).obstacle.unwrap();
    assert!(obstacle.is_need && obstacle.reason.contains("a, since gpu.errors x fails"));
    assert_eq!(fleet.placement_summary().nodes[0].takes, AcceptedRuns::NoGpu);
}

#[test]
fn every_card_that_a_run_may_get_has_the_memory_and_there_are_enough() {
    let mut fleet = Fleet::of(5);
    let (h100, t4) = (Some(81_559), Some(15_360));
    for (node, driver, memory) in [
        ("a", "nvidia", h100),
        ("a", "nvidia", h100),
        ("a", "i915", None),
        ("b", "nvidia", h100),
        ("c", "nvidia", h100),
        ("c", "nvidia", t4),
        ("d", "amdgpu", Some(196_608)),
        ("d", "nvidia", t4),
        ("e", "nvidia", None),
    ] {
        fleet.add_gpu(node, driver, memory);
    }
    let wish = |gpus, gibibytes: Option<u64>| {
        let gpu_memory_bytes = gibibytes.map(|it| it << 30);
        let needs = Needs { gpu: Some(GpuNeed::Any), gpus, gpu_memory_bytes, ..Needs::default() };
        Request { needs, ..Request::default() }
    };
    assert_eq!(fleet.steering(&wish(Some(2), None)), "bde/");
    assert_eq!(fleet.steering(&wish(None, Some(16))), "e/");
    assert_eq!(fleet.steering(&wish(None, Some(80))), "cde/");
    assert_eq!(fleet.steering(&wish(Some(2), Some(80))), "bcde/");
    assert_eq!(fleet.place(&wish(None, Some(100))).gpu_drivers, ["amdgpu"]);
    let obstacle = fleet.place(&wish(None, Some(500))).obstacle.unwrap();
    assert!(obstacle.is_need && obstacle.reason.contains("a's GPU is not known"), "{obstacle:?}");
}

#[test]
fn only_a_node_that_is_known_to_be_of_another_architecture_is_barred() {
    let mut fleet = Fleet::of(3);
    (fleet.node("a").arch, fleet.node("b").arch) = (Some(Arch::Amd64), Some(Arch::Arm64));
    let needs = Needs { arch: Some(Arch::Arm64), ..Needs::default() };
    assert_eq!(fleet.steering(&Request { needs, ..Request::default() }), "a/");
    assert_eq!(fleet.plain(), "/");
}

#[test]
fn a_need_holds_even_on_the_only_node() {
    let mut fleet = Fleet { host: Some("a"), ..Fleet::of(3) };
    let ssd = needing(None, Some(DiskKind::Ssd));
    assert!(fleet.place(&ssd).obstacle.unwrap().reason.starts_with("it needs an SSD"));
    fleet.node("a").disks.push(Disk { kind: DiskKind::Nvme, is_failing: false });
    assert_eq!(fleet.place(&ssd).obstacle, None);
    fleet.node("a").disks[0].is_failing = true;
    fleet.fail("a", "disk.smart");
    assert!(fleet.place(&ssd).obstacle.is_some());
    assert_eq!(fleet.place(&Request::default()).obstacle, None);
    fleet.host = Some("no-agent");
    assert_eq!(fleet.place(&ssd).obstacle, None);
}

#[test]
fn the_policy_says_which_checks_bar_which_runs() {
    let checks = json!({"disk.*": "none", "disk.space": "all", "gpu.driver": "all"});
    let mut fleet = Fleet::of(6).with_policy(json!({"checks": checks, "monitor_only": ["[de]"]}));
    fleet.fail("a", "disk.smart");
    fleet.fail("bde", "disk.space");
    fleet.fail("c", "gpu.driver");
    assert_eq!(fleet.plain(), "bc/");
    for wrong in [json!({"checks": {"disk": "all"}}), json!({"most_barred_percent": 101})] {
        assert!(serde_json::from_value::<Policy>(wrong).is_err());
    }
}

#[test]
fn a_rule_that_would_bar_most_of_the_fleet_is_not_believed_and_the_others_are() {
    let mut fleet = Fleet::of(4);
    fleet.fail("ab", "expect.host");
    assert_eq!(fleet.plain(), "ab/");
    fleet.fail("c", "expect.host");
    fleet.fail("a", "disk.smart");
    assert_eq!(fleet.plain(), "a/bc");
    assert!(fleet.placement_summary().overruled[0].contains("expect.host would bar 3 of 4 nodes"));
    assert_eq!(fleet.with_policy(json!({"most_barred_percent": 100})).plain(), "abc/");
}

#[test]
fn rules_together_never_bar_every_node_but_the_operator_may() {
    let mut fleet = Fleet::of(4);
    fleet.fail("ab", "disk.space");
    fleet.fail("c", "disk.smart");
    fleet.fail("d", "memory.ecc");
    assert_eq!(fleet.plain(), "cd/ab");
    fleet.quarantine("a", None);
    fleet.quarantine("b", None);
    fleet.quarantine("c", None);
    fleet.quarantine("d", None);
    assert_eq!(fleet.plain(), "abcd/");
    assert!(fleet.place(&Request::default()).obstacle.unwrap().reason.contains("(fans)"));
}

#[test]
fn machines_that_take_no_runs_do_not_make_the_fleet_look_larger() {
    let mut fleet = Fleet::of(4);
    fleet.fitness.own_host = Some("d".into());
    fleet.node("b").state = Presence::Lost;
    fleet.fail("ac", "disk.space");
    assert_eq!(fleet.plain(), "b/ac");
    let now = fleet.now;
    fleet.records.entry("d".into()).or_default().note_run(now);
    fleet.records.entry("z".into()).or_default().note_run(now);
    assert_eq!(fleet.plain(), "abc/");
    assert_eq!(fleet.placement_summary().without_agent, ["z"]);
}

#[test]
fn losing_most_agents_at_once_stops_no_run() {
    let mut fleet = Fleet::of(3);
    fleet.fitness.nodes.values_mut().for_each(|node| node.state = Presence::Lost);
    assert_eq!(fleet.plain(), "/abc");
    assert!(fleet.placement_summary().overruled[0].starts_with("being lost would bar 3 of 3"));
}

#[test]
fn a_retry_is_kept_off_its_node_if_there_is_another() {
    let retry = Request { soft_excluded: vec!["a".into()], ..Request::default() };
    assert_eq!(Fleet::of(2).steering(&retry), "a/a");
    assert_eq!(Fleet::of(1).steering(&retry), "/a");
}

#[test]
fn observing_bars_nothing_by_health_and_says_what_it_would() {
    let mut fleet = Fleet::of(4).with_policy(json!({"observe_only": true}));
    fleet.fail("a", "disk.smart");
    fleet.quarantine("b", None);
    assert_eq!(fleet.plain(), "b/");
    let withheld = place(&fleet.classifier().world(), &Request::default()).withheld.unwrap();
    assert!(withheld.ends_with("would have barred a, since disk.smart x fails (bad)"));
    assert_eq!(fleet.placement_summary().nodes[0].takes, AcceptedRuns::None);
}

#[test]
fn a_gpu_run_in_a_large_fleet_names_only_the_nodes_with_the_wrong_gpu() {
    let mut fleet = Fleet::of(2);
    fleet.add_gpu("a", "xe", None);
    fleet.add_gpu("b", "nvidia", None);
    fleet.fitness.nodes.extend((0..5000).map(|it| (format!("n{it}"), NodeFitness::default())));
    assert_eq!(fleet.steering(&needing(Some(GpuNeed::Driver("xe".into())), None)), "b/");
}

#[test]
fn with_too_many_barred_nodes_to_name_the_fit_ones_are_given() {
    let mut fleet = Fleet::of(3);
    let request = Request { soft_excluded: vec!["b".into()], ..Request::default() };
    assert_eq!(fleet.place(&request).fit, [""; 0]);
    let drained = || NodeFitness { drain: Some("moving".into()), ..NodeFitness::default() };
    fleet.fitness.nodes.extend((0..Placement::MAX_NAMED).map(|it| (format!("n{it}"), drained())));
    assert_eq!(fleet.place(&request).fit, ["a", "c"]);
}

#[test]
fn a_drain_always_holds_and_a_repair_overrules_no_rule() {
    let mut fleet = Fleet::of(4);
    fleet.fail("abc", "disk.smart");
    for name in ["a", "b"] {
        fleet.node(name).drain = Some("new drives".into());
    }
    assert_eq!(fleet.plain(), "abc/");
    fleet.policy.observe_only = true;
    assert_eq!(fleet.plain(), "ab/");
}

fn due_proofs(fleet: &mut Fleet) -> String {
    fleet.classifier().world().due_proofs().into_iter().map(|(node, _)| node).collect()
}

#[test]
fn a_proof_that_is_owed_bars_its_node_and_goes_first() {
    let mut fleet = Fleet::of(7);
    let (now, hour) = (fleet.now, Duration::from_hours(1));
    for node in fleet.fitness.nodes.values_mut() {
        node.proof = Some(ProofOrder { is_owed: true, ..ProofOrder::default() });
    }
    assert_eq!(fleet.plain(), "abcdefg/", "however much of the fleet that is");
    fleet.node("a").proof = Some(ProofOrder::default());
    fleet.node("b").proof =
        Some(ProofOrder { passed_at: Some(now), due_at: now + hour, ..ProofOrder::default() });
    fleet.node("c").proof.as_mut().unwrap().last_failure_at = Some(now);
    fleet.node("d").drain = Some("fans".into());
    fleet.node("e").state = Presence::Lost;
    fleet.quarantine("f", None);
    assert_eq!((fleet.plain(), due_proofs(&mut fleet)), ("cdefg/".into(), "ga".into()));
    fleet.now += hour;
    assert_eq!(due_proofs(&mut fleet), "gabc");
}

#[test]
fn a_node_on_probation_gets_a_run_only_after_its_proof() {
    let mut fleet = Fleet::of(3);
    let (since, turn) = (fleet.now, fleet.now + Duration::from_mins(10));
    let (by, reason) = (QuarantinedBy::Outcomes, String::new());
    let quarantine = Quarantine { by, reason, since, until: None, next_probation: Some(turn) };
    fleet.records.entry("a".into()).or_default().put_in_quarantine(quarantine);
    let passed = |at| {
        Some(ProofOrder { passed_at: Some(at), due_at: Timestamp::MAX, ..ProofOrder::default() })
    };
    fleet.node("a").proof = passed(since);
    let mut run = crate::model::run::tests::queued("acme/app", "ci");
    run.attempts = 1;
    let mut next = |now| {
        fleet.now = now;
        (due_proofs(&mut fleet), fleet.classifier().offer_probation(&run, 1))
    };
    assert_eq!([next(since), next(turn)], [("".into(), None), ("a".into(), None)]);
    fleet.node("a").proof = passed(turn);
    assert_eq!(fleet.classifier().offer_probation(&run, 1), Some("a".into()));
}
