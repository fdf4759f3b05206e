//! Tests of pulls and matrix cells. The simulation covers pushes.

use jiff::Timestamp;
use nodewell_git::Sha;
use nodewell_workflow::{Env, Event};

use super::*;
use crate::model::attempt::{Retry, Verdict};
use crate::model::repository::Repository;
use crate::model::revision::{Merge, RefKey, Revision};
use crate::model::run::tests::passed;
use crate::model::run::{Rules, Run};
use crate::model::state::{Cancellation, Cause, End, Pass, Phase, Status};

#[derive(Default)]
struct Pull(Repository);

fn key() -> RefKey {
    RefKey::of_merges("refs/pull/1/head".into())
}

fn sha(digit: &str) -> Sha {
    Sha::try_from(digit.repeat(40)).unwrap()
}

fn planned(id: &str, workflow: &str, after: &[&str]) -> PlannedRun {
    let rules = Rules { after: after.iter().map(|&it| it.into()).collect(), ..Rules::default() };
    let (workflow, cell) = (workflow.into(), id.into());
    PlannedRun {
        id: id.into(),
        workflow,
        cell,
        rules,
        job: None,
        initial_state: InitialState::Queued,
    }
}

impl Pull {
    fn apply(&mut self, input: Input) -> Result<Vec<Action>, Refusal> {
        handle(&mut self.0, &key(), input, Timestamp::UNIX_EPOCH)
    }

    fn moves_to(&mut self, digit: &str, runs: Vec<PlannedRun>) {
        let merge = Merge {
            pull: Some("1".into()),
            head: sha(digit),
            base_ref: "main".into(),
            base: sha("0"),
        };
        let revision = Revision::of_commit("a".into(), Event::Pull, key().full_ref, sha(digit));
        let revision = Revision { merge: Some(merge), ..revision };
        self.apply(Input::Planned(Plan {
            id: digit.into(),
            revision,
            summary: Default::default(),
            lacks_approval: false,
            runs,
        }))
        .unwrap();
    }

    fn start(&mut self, id: &str) {
        self.apply(Input::Start { run: id.into(), sandbox: id.into() }).unwrap();
    }

    fn end(&mut self, id: &str, end: End) {
        let verdict = Verdict { end, retry: Retry::Never, archive: None };
        let ending = Ending { verdict, node: None, is_sandbox_gone: true, retries: 0 };
        self.apply(Input::AttemptEnded { run: id.into(), ending }).unwrap();
    }

    fn cancel(&mut self, ids: &[&str], why: Cancellation) {
        self.apply(Input::Cancel { runs: ids.iter().map(|&id| id.into()).collect(), why }).unwrap();
    }

    fn run(&self, id: &str) -> &Run {
        self.0.refs[&key()]
            .pipelines
            .iter()
            .flat_map(|it| &it.runs)
            .find(|it| &*it.id == id)
            .unwrap()
    }
}

#[test]
fn a_run_waits_for_every_cell_of_a_workflow() {
    let mut pull = Pull::default();
    pull.moves_to(
        "a",
        vec![
            planned("1", "test", &[]),
            planned("2", "test", &[]),
            planned("then", "then", &["test"]),
        ],
    );
    pull.start("1");
    pull.end("1", passed());
    assert_eq!(pull.run("then").reason().unwrap(), "it waits for test");
    pull.start("2");
    pull.end("2", End::Failed { cause: Cause::Code, reason: String::new() });
    assert!(pull.run("then").is_blocked());
}

#[test]
fn a_skipped_workflow_runs_if_a_later_one_needs_its_artifacts() {
    let skipped = |name, after: &[&str], makes_artifacts| {
        let mut run = PlannedRun {
            initial_state: InitialState::Ended(End::Skipped { by: None }),
            ..planned(name, name, after)
        };
        run.rules.makes_artifacts = makes_artifacts;
        run
    };
    let mut pull = Pull::default();
    let runs = vec![
        skipped("tools", &[], true),
        skipped("build", &["tools"], true),
        skipped("lint", &[], false),
        skipped("unused", &[], true),
        planned("e2e", "e2e", &["build", "lint"]),
    ];
    pull.moves_to("a", runs);
    let are_queued = ["tools", "build", "lint", "unused"].map(|id| pull.run(id).is_pending());
    assert_eq!(are_queued, [true, true, false, false]);
}

#[test]
fn a_pull_that_is_reopened_revives_only_what_its_closing_cancelled() {
    let mut pull = Pull::default();
    let ids = ["queued", "running", "by hand", "deployed"];
    pull.moves_to("a", ids.map(|id| planned(id, id, &[])).into());
    ids[1..].iter().for_each(|id| pull.start(id));
    pull.apply(Input::Irreversible { run: "deployed".into(), step: "x".into() }).unwrap();
    pull.cancel(&["by hand"], Cancellation::ByOperator);
    pull.cancel(&ids, Cancellation::PullClosed);
    pull.moves_to("a", vec![planned("again", "queued", &[])]);
    ids[1..].iter().for_each(|id| pull.end(id, End::Cancelled(Cancellation::PullClosed)));
    assert_eq!(ids.map(|id| pull.run(id).is_pending()), [true, true, false, false]);
    assert_eq!(pull.0.counters.next_number, 2);
}

#[test]
fn a_run_that_was_told_to_end_begins_no_irreversible_step() {
    let mut pull = Pull::default();
    pull.moves_to("a", vec![planned("old", "deploy", &[])]);
    pull.start("old");
    pull.moves_to("b", vec![planned("new", "deploy", &[])]);
    let step = pull.apply(Input::Irreversible { run: "old".into(), step: "x".into() });
    assert_eq!(step.unwrap_err(), Refusal::Cancelled(Cancellation::NewerCommit));
}

#[test]
fn a_parked_run_is_queued_and_cannot_be_started_or_retried() {
    let mut pull = Pull::default();
    pull.moves_to("a", vec![planned("gpu", "gpu", &[])]);
    pull.start("gpu");
    let phase = Phase::Parked { why: "no GPU".into() };
    let actions = pull.apply(Input::Progress { run: "gpu".into(), phase, node: None }).unwrap();
    assert!(matches!(actions[..], [Action::SaveRun(_), Action::Report(_)]));
    assert_eq!(pull.run("gpu").status(), Status::Queued);
    assert!(pull.apply(Input::Start { run: "gpu".into(), sandbox: "2".into() }).is_err());
    assert!(pull.apply(Input::Retry { run: "gpu".into(), force: true }).is_err());
}

#[test]
fn a_cancel_stops_a_second_irreversible_step_and_a_newer_commit_does_not() {
    for (why, goes_on) in [(Cancellation::ByOperator, false), (Cancellation::NewerCommit, true)] {
        let mut pull = Pull::default();
        pull.moves_to("a", vec![planned("run", "deploy", &[])]);
        pull.start("run");
        let step = Input::Irreversible { run: "run".into(), step: "x".into() };
        pull.apply(step.clone()).unwrap();
        pull.cancel(&["run"], why);
        assert_eq!(pull.apply(step).is_ok(), goes_on);
    }
}

#[test]
fn a_run_that_learns_its_real_rules_is_admitted_again_with_no_attempt_spent() {
    let mut pull = Pull::default();
    pull.moves_to("a", vec![planned("old", "gpu", &[])]);
    pull.start("old");
    let rules = Rules { makes_artifacts: true, ..Rules::default() };
    pull.apply(Input::Resolved { run: "old".into(), rules: rules.clone().into() }).unwrap();
    let run = pull.run("old");
    assert_eq!((run.status(), run.attempts, &run.rules), (Status::Queued, 0, &rules));
}

#[test]
fn lost_artifacts_are_built_again_unless_that_would_deploy_again() {
    for deploys in [false, true] {
        let by = Pass { run: "earlier".into(), attempt: 1, archive: None, exports: Env::new() };
        let initial_state = InitialState::Ended(End::Skipped { by: Some(by) });
        let mut release = PlannedRun { initial_state, ..planned("release", "release", &[]) };
        release.rules.has_irreversible_step = deploys;
        let mut pull = Pull::default();
        pull.moves_to("a", vec![release, planned("smoke", "smoke", &["release"])]);
        let workflows = vec!["release".into()];
        pull.apply(Input::InputsGone { run: "smoke".into(), workflows }).unwrap();
        assert_eq!(["release", "smoke"].map(|id| pull.run(id).is_pending()), [!deploys; 2]);
    }
}

#[test]
fn a_skipped_workflow_runs_if_an_expression_reads_its_exports() {
    let initial_state = InitialState::Ended(End::Skipped { by: None });
    let mut reader = planned("reader", "reader", &["probe"]);
    reader.rules.reads_exports = true;
    let mut pull = Pull::default();
    pull.moves_to(
        "a",
        vec![PlannedRun { initial_state, ..planned("probe", "probe", &[]) }, reader],
    );
    assert!(pull.run("probe").is_pending());
}

#[test]
fn a_strangers_run_keeps_no_place_in_a_line_but_has_it_alone_once_it_starts() {
    let in_line = |id, is_from_stranger| {
        let mut run = planned(id, id, &[]);
        (run.rules.concurrency, run.rules.is_from_stranger) =
            (Some("rig".into()), is_from_stranger);
        run
    };
    let mut pull = Pull::default();
    pull.moves_to(
        "a",
        vec![in_line("stranger", true), in_line("first", false), in_line("second", false)],
    );
    let are_ready =
        |pull: &Pull| ["stranger", "first", "second"].map(|id| pull.run(id).obstacle().is_some());
    assert_eq!(are_ready(&pull), [true, true, false]);
    pull.start("stranger");
    assert_eq!(are_ready(&pull), [false, false, false]);
}

#[test]
fn a_large_matrix_costs_a_forge_three_statuses() {
    let ids: Vec<_> = (0..20).map(|it| it.to_string()).collect();
    let mut pull = Pull::default();
    pull.moves_to("a", ids.iter().map(|id| planned(id, "test", &[])).collect());
    let mut later_reports = 0;
    for id in &ids {
        let verdict = Verdict { end: passed(), retry: Retry::Never, archive: None };
        let ending = Ending { verdict, node: None, is_sandbox_gone: true, retries: 0 };
        let start = Input::Start { run: id.into(), sandbox: id.clone() };
        for input in [start, Input::AttemptEnded { run: id.into(), ending }] {
            let actions = pull.apply(input).unwrap();
            later_reports += actions.iter().filter(|it| matches!(it, Action::Report(_))).count();
        }
    }
    assert_eq!(later_reports, 2);
}
