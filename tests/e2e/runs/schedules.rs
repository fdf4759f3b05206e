//! Ticks of `on.schedule`.

use nix::sys::signal::Signal;
use nodewell_tests::{Server, wait_for};
use serde_json::json;

use super::pipelines::{ShellRig, deploy_step, deployed, ends_as, push_app};
use super::{PASSES, gated_step, open_gate, rig};

const YEARLY: &str = "schedule: {cron: '0 0 1 7 *'}";

/// Stops the aggregator, and starts it as if it had been down for years.
fn sleep_through_ticks(
    rig: &ShellRig,
    mut server: Server,
    signal: Signal,
    flags: &[&str],
) -> Server {
    server.daemon.stop(signal);
    let clock = json!({ "since": "2020-01-01T00:00:00Z", "next": "2020-07-01T00:00:00Z" });
    let db = rusqlite::Connection::open(rig.path("state/ci.sqlite")).unwrap();
    db.execute("UPDATE repos SET clocks = ?", [json!({ "nightly": clock }).to_string()]).unwrap();
    rig.serve(flags)
}

fn first_tick(server: &Server) -> String {
    wait_for("a tick", || {
        Some(server.runs_of_event("schedule").first()?["id"].as_str()?.to_owned())
    })
}

#[test]
fn a_tick_comes_on_time_between_two_polls() {
    let rig = rig();
    rig.repo
        .workflow("often", &format!("on: {{schedule: {{cron: '* * * * *'}}}}\n{PASSES}"))
        .commit();
    let server = rig.serve(&["--poll=1h"]);
    let run = server.ends_as(&first_tick(&server), "success");
    assert_eq!(run["ref"], "refs/heads/main");
}

#[test]
fn missed_ticks_make_one_run_with_the_default_branchs_secrets_after_what_it_waits_for() {
    let rig = rig();
    let steps = "[{secrets: [KEY], run: 'echo $NODEWELL_RUN_EVENT ${#KEY}'}]";
    rig.repo.workflow("nightly", &format!("on: {{{YEARLY}}}\nafter: [build]\nsteps: {steps}"));
    let sha = rig.repo.workflow("build", PASSES).workflow("other", PASSES).commit();
    let secrets = rig.grant(&[("KEY", "hunter22")], "repo = '*'");
    let server = rig.serve(&[&secrets]);
    server.pipeline_ends_as(&server.run_id("build", &sha), "success");
    let server = sleep_through_ticks(&rig, server, Signal::SIGTERM, &[&secrets]);
    server.wait_for_output(&first_tick(&server), "schedule 8");
    ends_as(&server, "build", &rig.repo.commit(), "success");
    let ticks: Vec<_> =
        server.runs_of_event("schedule").iter().map(|it| it["workflow"].clone()).collect();
    assert_eq!(ticks, ["nightly", "build"]);
    rig.run(&["--workflow=nightly"]).exits(0).says("schedule 0");
}

#[test]
fn a_tick_is_left_out_while_the_last_still_runs() {
    let rig = rig();
    rig.repo.workflow("nightly", &format!("on: {{{YEARLY}}}\nsteps: [{}]", gated_step(&rig, "")));
    let (sha, server) = (rig.repo.workflow("ci", PASSES).commit(), rig.serve(&[]));
    ends_as(&server, "ci", &sha, "success");
    let server = sleep_through_ticks(&rig, server, Signal::SIGTERM, &[]);
    let first = first_tick(&server);
    server.wait_for_output(&first, "started");
    let mut server = sleep_through_ticks(&rig, server, Signal::SIGKILL, &[]);
    server.daemon.wait_for_line("since the last one still runs");
    open_gate(&rig);
    server.ends_as(&first, "success");
    assert_eq!(server.runs_of_event("schedule").len(), 1);
}

#[test]
fn a_tick_that_left_the_deploy_out_justifies_no_skip() {
    let rig = rig();
    let step = deploy_step(&rig).replace("finish: true", "finish: true, if: event == 'push'");
    rig.repo
        .workflow("nightly", &format!("on: {{push: {{paths: [src]}}, {YEARLY}}}\nsteps: [{step}]"));
    let (first, server) = (push_app(&rig, "one,"), rig.serve(&[]));
    ends_as(&server, "nightly", &first, "success");
    rig.repo.write("src/app", "two,").git(&["commit", "--all", "--message=[skip ci]"]);
    let server = sleep_through_ticks(&rig, server, Signal::SIGTERM, &[]);
    server.ends_as(&first_tick(&server), "success");
    ends_as(&server, "nightly", &rig.repo.write("README", "").commit(), "success");
    assert_eq!(deployed(&rig), "one,two,");
}

#[test]
fn webhooks_hear_of_a_schedule_that_goes_red() {
    let (rig, receiver) = (rig(), nodewell_tests::fleet::Receiver::start());
    rig.set_config(&(receiver.config("json") + "checks = ['workflow.red']"));
    rig.repo.workflow("nightly", &format!("on: {{{YEARLY}}}\nsteps: [{{run: 'false'}}]"));
    let (sha, server) = (rig.repo.workflow("ci", PASSES).commit(), rig.serve(&[]));
    server.ends_as(&server.run_id("ci", &sha), "success");
    let _server = sleep_through_ticks(&rig, server, Signal::SIGTERM, &[]);
    assert!(receiver.wait_for_summaries(1)[0].starts_with("on its schedule, at "));
}
