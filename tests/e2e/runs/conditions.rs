//! A run's own `if`.

use super::pipelines::{ends_as, push_app};
use super::{PASSES, gated_step, open_gate, rig};

const TEST: &str = "steps: [{run: 'grep -q good src/app'}]";

#[test]
fn status_functions_look_at_after_and_no_pass_hides_a_red_run() {
    let rig = rig();
    rig.repo.workflow("test", TEST);
    for (name, keys) in [
        ("alarm", "after: [test]\nif: failure()"),
        ("report", "after: [test]\nif: always()"),
        ("release", "after: [test]\nif: tag != ''"),
        ("deploy", "after: [report, release]"),
    ] {
        rig.repo.workflow(name, &format!("{keys}\n{PASSES}"));
    }
    let (green, server) = (push_app(&rig, "good"), rig.serve(&[]));
    server.pipeline_ends_as(&server.run_id("test", &green), "success");
    ends_as(&server, "deploy", &green, "success");
    let alarm = ends_as(&server, "alarm", &green, "skipped");
    assert_eq!(alarm["reason"], "its `if` is false: failure()");
    assert_eq!(alarm["passed"], true);

    let red = push_app(&rig, "broken");
    ends_as(&server, "alarm", &red, "success");
    ends_as(&server, "report", &red, "success");
    for blocked in ["release", "deploy"] {
        assert_eq!(ends_as(&server, blocked, &red, "skipped")["passed"], false);
    }
    server.pipeline_ends_as(&server.run_id("test", &red), "failure");
}

#[test]
fn always_waits_for_all_of_after_and_a_workflow_that_does_not_run_is_no_failure() {
    let rig = rig();
    rig.repo.workflow("red", "steps: [{run: 'false'}]");
    rig.repo.workflow("slow", &format!("steps: [{}]", gated_step(&rig, "")));
    rig.repo.workflow("manual", &format!("on: asked\n{PASSES}"));
    rig.repo.workflow("alarm", &format!("after: [manual]\nif: failure()\n{PASSES}"));
    let report = "after: [red, slow]\nif: always()\nenv: {RED: '${{ after.red.status }}'}";
    let sha =
        rig.repo.workflow("report", &format!("{report}\nsteps: [{{run: echo $RED}}]")).commit();
    let server = rig.serve(&["--jobs=2"]);
    ends_as(&server, "red", &sha, "failure");
    assert_eq!(ends_as(&server, "alarm", &sha, "skipped")["passed"], false);
    let report = server.run_id("report", &sha);
    assert_eq!(server.run(&report)["reason"], "it waits for slow");
    open_gate(&rig);
    server.wait_for_output(&report, "failure");
}

#[test]
fn an_export_can_decide_whether_a_run_runs() {
    let rig = rig();
    rig.repo
        .workflow("probe", "steps: [{run: 'echo WANT=$(cat src/app) >>$NODEWELL_RUN_EXPORTS'}]");
    let test = "after: [probe]\nif: after.probe.exports.WANT == 'yes'\nsteps: [{run: 'false'}]";
    rig.repo.workflow("test", test);
    push_app(&rig, "no");
    rig.run(&[]).exits(0).says("its `if` is false");
    push_app(&rig, "yes");
    rig.run(&[]).exits(1);
}
