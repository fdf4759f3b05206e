use std::time::Duration;

use nodewell_git::Sha;
use nodewell_runner::{Fault, Sign};
use serde_json::json;

use super::*;
use crate::decide::placement::Request;
use crate::decide::placement::tests::{Fleet, problem};
use crate::model::fitness::Severity;
use crate::model::node_record::{self as record, NodeRecord};
use crate::model::run::Run;
use crate::model::run::tests::queued;
use crate::model::state::{Cause, Status};

const RETRIES: u32 = 2;
const MINUTE: Duration = Duration::from_mins(1);

/// A run on a commit of its own, with its prior attempts.
pub struct TestRun {
    pub run: Run,
    pub request: Request,
    priors: Vec<PriorAttempt>,
}

impl TestRun {
    pub fn new() -> Self {
        let mut run = queued("acme/app", "ci");
        run.revision.sha = Sha::try_from(format!("{:040x}", fastrand::u128(..))).unwrap();
        Self { run, request: Request::default(), priors: Vec::new() }
    }

    pub fn begin(&mut self, fleet: &mut Fleet) {
        self.run.begin_attempt(fleet.now);
        let probation = fleet.classifier().offer_probation(&self.run, RETRIES);
        self.request = Request { probation, ..Request::after(&self.priors) };
    }

    pub fn end(
        &mut self,
        fleet: &mut Fleet,
        node: &str,
        result: Result<(), Fault>,
        signs: &Signs,
    ) -> Classification {
        let Self { run, request, priors } = self;
        let (node, result) = (Some(node), &result);
        let ended =
            EndedAttempt { run, result, node, request, signs, earlier: priors, retries: RETRIES };
        let found = fleet.classifier().classify(&ended);
        run.end_attempt(found.verdict(None, Default::default()), RETRIES, fleet.now);
        priors.extend(found.prior.clone());
        found
    }

    fn attempt(
        &mut self,
        fleet: &mut Fleet,
        node: &str,
        result: Result<(), Fault>,
        signs: &Signs,
    ) -> Classification {
        self.begin(fleet);
        fleet.now += MINUTE;
        self.end(fleet, node, result, signs)
    }

    fn status_and_cause(&self) -> (Status, Option<Cause>) {
        (self.run.status(), self.run.cause())
    }
}

pub fn failed() -> Result<(), Fault> {
    Err(Fault::step_failed("step 1 failed"))
}

pub fn quiet() -> Signs {
    Signs { has_agent: true, step: Some(1), ..Signs::default() }
}

fn breaking(check: &str) -> Signs {
    Signs { began_to_fail: vec![problem(check, Severity::Fail)], ..quiet() }
}

fn first_cause(result: Result<(), Fault>, signs: &Signs) -> Cause {
    TestRun::new().attempt(&mut Fleet::of(3), "a", result, signs).cause.unwrap()
}

impl Fleet {
    fn pass(&mut self, node: &str, times: usize) {
        (0..times).for_each(|_| drop(TestRun::new().attempt(self, node, Ok(()), &quiet())));
    }

    /// Fails a run on the node, and passes it on `other` if it is tried again.
    fn fail_only_on(&mut self, node: &str, other: &str) -> Status {
        let mut case = TestRun::new();
        case.attempt(self, node, failed(), &quiet());
        if case.run.status() == Status::Queued {
            case.attempt(self, other, Ok(()), &quiet());
        }
        case.run.status()
    }

    fn quarantined(&self) -> String {
        let held = self.records.iter().filter(|(_, it)| it.quarantine_at(self.now).is_some());
        held.map(|(name, _)| name.as_str()).collect()
    }
}

#[test]
fn the_node_is_blamed_only_for_a_fault_that_bears_on_the_run() {
    use Cause::{Code, Infrastructure, Node};

    let out_of_memory = || Err(Fault::step_failed("oom").with(Sign::OutOfMemory));
    let killed = |how| Signs { memory_kill: Some(how), ..breaking("pressure.memory") };
    let by_host = Signs { memory_kill: Some(MemoryKill::ByHost), ..quiet() };
    let lost = Signs { was_lost: true, ..quiet() };
    let broke = || Err(Fault::infrastructure("the stream broke"));
    assert_eq!(first_cause(failed(), &quiet()), Code);
    assert_eq!(first_cause(failed(), &breaking("disk.space")), Node);
    assert_eq!(first_cause(failed(), &breaking("gpu.driver")), Code);
    assert_eq!(first_cause(failed(), &Signs { unwritable: Some("full".into()), ..quiet() }), Node);
    assert_eq!(first_cause(out_of_memory(), &killed(MemoryKill::OwnLimit)), Code);
    assert_eq!(first_cause(out_of_memory(), &quiet()), Code);
    assert_eq!(first_cause(out_of_memory(), &by_host), Node);
    assert_eq!(first_cause(failed(), &lost), Code);
    assert_eq!(first_cause(broke(), &lost), Node);
    assert_eq!(first_cause(broke(), &quiet()), Infrastructure);
    assert_eq!(first_cause(Err(Fault::code("no image")), &breaking("disk.space")), Code);
}

#[test]
fn a_nodes_fault_is_retried_elsewhere_a_bounded_number_of_times() {
    let (fleet, mut case) = (&mut Fleet::of(4), TestRun::new());
    case.attempt(fleet, "a", failed(), &breaking("disk.space"));
    assert_eq!(case.status_and_cause(), (Status::Queued, None));
    case.attempt(fleet, "b", failed(), &breaking("memory.ecc"));
    assert_eq!(fleet.steering(&case.request), "a/a");
    case.attempt(fleet, "c", failed(), &breaking("pci.aer"));
    assert_eq!(case.status_and_cause(), (Status::Failure, Some(Cause::Node)));
}

#[test]
fn a_run_that_fills_disks_is_stopped_at_the_second_and_quarantines_nothing() {
    let fleet = &mut Fleet::of(4);
    fleet.pass("c", 30);
    for _ in 0..30 {
        let mut case = TestRun::new();
        case.attempt(fleet, "a", failed(), &breaking("disk.space"));
        let full = Signs { unwritable: Some("No space left".into()), ..quiet() };
        let found = case.attempt(fleet, "b", failed(), &full);
        assert_eq!(case.status_and_cause(), (Status::Failure, Some(Cause::Code)));
        let revised = &found.effects.amendments[0];
        assert_eq!((revised.attempt, revised.cause), (1, Some(Cause::Code)));
    }
    assert_eq!(fleet.quarantined(), "");
}

#[test]
fn two_lost_nodes_are_the_codes_only_at_the_same_point_of_the_run() {
    let cause = |second: u64| {
        let (fleet, mut case) = (&mut Fleet::of(3), TestRun::new());
        let lost = || Err(Fault::node("lost").with(Sign::NodeLost));
        let after = |seconds| Signs { elapsed: Duration::from_secs(seconds), ..quiet() };
        case.attempt(fleet, "a", lost(), &after(100));
        case.attempt(fleet, "b", lost(), &after(second)).cause.unwrap()
    };
    assert_eq!([cause(110), cause(600)], [Cause::Code, Cause::Node]);
}

#[test]
fn an_old_fault_explains_no_failure_once_a_run_has_passed_with_it_or_failed_elsewhere() {
    let worn =
        &Signs { failing_from_the_start: vec![problem("disk.smart", Severity::Fail)], ..quiet() };
    let (fleet, mut case) = (&mut Fleet::of(3), TestRun::new());
    assert_eq!(case.attempt(fleet, "a", failed(), worn).cause, Some(Cause::Node));
    assert_eq!(case.attempt(fleet, "b", failed(), worn).cause, Some(Cause::Code));
    TestRun::new().attempt(fleet, "c", Ok(()), worn);
    assert_eq!(TestRun::new().attempt(fleet, "c", failed(), worn).cause, Some(Cause::Code));
}

#[test]
fn a_node_that_fails_what_passes_elsewhere_is_quarantined_and_later_tried_again() {
    let fleet = &mut Fleet::of(3);
    fleet.pass("b", 20);
    let statuses = [(); 6].map(|()| fleet.fail_only_on("a", "c"));
    assert_eq!(statuses[0], Status::Failure);
    assert_eq!(statuses[1..], [Status::Success; 5]);
    assert_eq!(fleet.quarantined(), "a");
    assert_eq!(fleet.steering(&Request::default()), "a/");

    fleet.now += 10 * MINUTE;
    let mut case = TestRun::new();
    case.run.rules.has_irreversible_step = true;
    case.run.attempts = 1;
    assert_eq!(fleet.classifier().offer_probation(&case.run, RETRIES), None);
    assert_eq!(fleet.fail_only_on("a", "c"), Status::Success);

    // The wait has doubled.
    for (minutes, steering) in [(10, "a/"), (10, "/")] {
        fleet.now += minutes * MINUTE;
        case = TestRun::new();
        case.begin(fleet);
        assert_eq!(fleet.steering(&case.request), steering);
    }
    assert_eq!(fleet.steering(&Request::default()), "a/");
    case.end(fleet, "a", Ok(()), &quiet());
    assert_eq!(fleet.quarantined(), "");
}

#[test]
fn commits_that_fail_everywhere_quarantine_nothing() {
    let fleet = &mut Fleet::of(3);
    fleet.pass("b", 40);
    for _ in 0..40 {
        let mut case = TestRun::new();
        case.attempt(fleet, "a", failed(), &quiet());
        if case.run.status() == Status::Queued {
            case.attempt(fleet, "b", failed(), &quiet());
        }
        assert_eq!(case.status_and_cause(), (Status::Failure, Some(Cause::Code)));
    }
    assert_eq!(fleet.quarantined(), "");
}

#[test]
fn one_passing_outage_under_many_runs_at_once_quarantines_nothing() {
    let fleet = &mut Fleet::of(3);
    fleet.pass("b", 40);
    let mut cases = [(); 16].map(|()| TestRun::new());
    cases.iter_mut().for_each(|case| case.begin(fleet));
    fleet.now += MINUTE;
    cases.iter_mut().for_each(|case| drop(case.end(fleet, "a", failed(), &quiet())));
    for case in cases.iter_mut().filter(|case| case.run.status() == Status::Queued) {
        case.attempt(fleet, "b", Ok(()), &quiet());
    }
    assert_eq!(fleet.quarantined(), "");
}

#[test]
fn quarantine_stops_at_the_share_of_the_fleet() {
    let fleet = &mut Fleet::of(3);
    fleet.pass("c", 50);
    for node in ["a", "b"] {
        (0..20).for_each(|_| _ = fleet.fail_only_on(node, "c"));
    }
    assert_eq!(fleet.quarantined(), "a");
}

#[test]
fn with_no_other_node_or_when_observing_a_failure_stands() {
    let observing = Fleet::of(3).with_policy(json!({"observe_only": true}));
    for mut fleet in [Fleet::of(1), Fleet { host: Some("a"), ..Fleet::of(3) }, observing] {
        assert_eq!([(); 9].map(|()| fleet.fail_only_on("a", "b")), [Status::Failure; 9]);
    }
}

#[test]
fn a_node_where_no_container_starts_is_quarantined() {
    let fleet = &mut Fleet::of(3);
    fleet.pass("b", 20);
    for _ in 0..5 {
        let (mut case, before_any_step) = (TestRun::new(), Signs::default());
        case.attempt(fleet, "a", Err(Fault::infrastructure("no network")), &before_any_step);
        case.attempt(fleet, "b", Ok(()), &quiet());
    }
    assert_eq!(fleet.quarantined(), "a");
}

#[test]
fn records_of_format_1_are_read_whole() {
    let at = "2026-01-01T00:00:00Z";
    let outcome = json!({"run": "r", "attempt": 1, "work": record::hash(&["a/b", "ci"]),
        "commit": 2,
        "began": at, "ended": at, "result": "passed_elsewhere"});
    let quarantine =
        json!({"by": "outcomes", "reason": "r", "since": at, "until": null, "next_probation": at});
    let record = json!({"outcomes": [outcome], "harmless": ["disk.smart sda"], "last_run": at,
        "quarantine": quarantine, "failed_probations": 1});
    assert_eq!(json!(serde_json::from_value::<NodeRecord>(record.clone()).unwrap()), record);
    let symptoms = json!([{"of": "disk"}, "evicted", {"lost": {"step": 1, "seconds": 2}}]);
    let prior = json!({"attempt": 1, "node": "a", "kind": "nodes_fault", "symptoms": symptoms});
    assert_eq!(json!(serde_json::from_value::<PriorAttempt>(prior.clone()).unwrap()), prior);
}

#[test]
fn a_programs_xid_is_evidence_and_blames_no_node() {
    let mut signs = quiet();
    let end = |signs: &Signs| TestRun::new().attempt(&mut Fleet::of(2), "a", failed(), signs);
    signs.xids.nearby.insert(13);
    assert_eq!(end(&signs).evidence, end(&quiet()).evidence, "the run needs no GPU");
    signs.xids.own.extend([43, 31]);
    let found = end(&signs);
    assert_eq!(found.cause, Some(Cause::Code));
    assert!(found.evidence.last().unwrap().summary.contains("program raised Xid 31, 43"));
}
