//! When a step is ended, and when it is not.

use std::path::Path;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use nodewell_tests::runs::secret_suite::EVERYWHERE;
use nodewell_tests::wait_until;

use super::{gated_step, open_gate, rig};

#[test]
fn a_step_that_ended_in_time_is_not_timed_out_because_the_aggregator_stood_still() {
    let rig = rig();
    let (gate, limit) = (rig.path("gate"), Duration::from_secs(5));
    // It prints more than a pipe holds, so it can end only once the aggregator reads again.
    let script = format!("echo started; until test -e {gate:?}; do sleep 0.1; done; seq 100000");
    rig.repo.workflow("ci", &format!("steps: [{{timeout: 5s, run: '{script}'}}]")).commit();
    let server = rig.serve(&[]);
    let id = server.run_id("ci", "");
    server.wait_for_output(&id, "started");
    server.daemon.signal(Signal::SIGSTOP);
    let stopped = Instant::now();
    open_gate(&rig);
    wait_until("the deadline to pass", || stopped.elapsed() > limit);
    server.daemon.signal(Signal::SIGCONT);
    server.ends_as(&id, "success");
}

#[test]
fn a_newer_push_lets_a_step_with_a_secret_end_and_starts_no_further_one() {
    let rig = rig();
    let deploy = gated_step(&rig, "secrets: [KEY]").replace("done'", "done; echo deployed'");
    rig.repo.workflow("ci", &format!("steps: [{deploy}, {{run: echo la''ter}}]"));
    rig.repo.workflow("plain", &format!("steps: [{}]", gated_step(&rig, ""))).commit();
    let server = rig.serve(&[&rig.grant(&[("KEY", "hunter22")], EVERYWHERE)]);
    let [old, plain] = ["ci", "plain"].map(|name| server.run_id(name, ""));
    server.wait_for_output(&old, "started");
    rig.repo.commit();
    server.ends_as(&plain, "cancelled");
    open_gate(&rig);
    server.ends_as(&old, "cancelled");
    let log = server.log(&old);
    assert!(log.contains("\ndeployed\n") && !log.contains("\nlater\n"), "{log}");
}

#[test]
fn bash_runs_the_steps_where_there_is_one_and_the_log_repeats_what_lint_warns_of() {
    assert!(Path::new("/bin/bash").exists());
    let rig = rig();
    let yaml = "env: {TOOLS: $HOME/bin}\nsteps: [{run: 'if [[ a = a ]]; then exit 9; fi'}]";
    rig.repo.workflow("ci", yaml).commit();
    rig.run(&[]).exits(1).says("exit code 9").says("`TOOLS`: $HOME stays text in `env`");
}

#[test]
fn a_file_that_a_background_process_is_writing_to_is_kept() {
    let rig = rig();
    let server = "seq 3000000 >log; while :; do echo >>log; done &";
    rig.repo.workflow("ci", &format!("artifacts: [log]\nsteps: [{{run: '{server}'}}]")).commit();
    rig.run(&[]).exits(0).says("artifacts kept: 1 ");
}
