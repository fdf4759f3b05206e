//! Stopping, crashing and starting again.

use nix::sys::signal::Signal;
use nodewell_tests::{Daemon, wait_until};

use super::{PASSES, gated_step, open_gate, rig};

#[test]
fn sigterm_finishes_started_runs_and_the_restart_takes_up_the_rest() {
    let rig = rig();
    rig.repo.workflow("a", &format!("steps: [{}]", gated_step(&rig, "")));
    let first = rig.repo.workflow("b", &format!("superseded: finish\n{PASSES}")).commit();
    let mut server = rig.serve(&["--jobs", "1"]);
    let (started, waiting) = (server.run_id("a", &first), server.run_id("b", &first));
    server.wait_for_output(&started, "started");
    server.daemon.signal(Signal::SIGTERM);
    server.daemon.wait_for_line("waiting for 1 to finish");
    assert_eq!(server.run(&started)["status"], "running");
    open_gate(&rig);
    assert!(server.daemon.wait_for_exit().success());
    assert!(
        server.daemon.output().contains("handed over")
            && !server.daemon.output().contains(&waiting)
    );

    let while_down = rig.repo.commit();
    let server = rig.serve(&[]);
    for id in [server.run_id("a", &while_down), server.run_id("b", &while_down), waiting, started] {
        assert_eq!(server.ends_as(&id, "success")["attempts"], 1);
    }
}

#[test]
fn the_drain_timeout_ends_what_is_left_for_the_restart_to_retry() {
    let rig = rig();
    rig.repo.workflow("ci", &format!("steps: [{}]", gated_step(&rig, ""))).commit();
    let mut server = rig.serve(&["--drain-timeout", "1s"]);
    let id = server.run_id("ci", "");
    server.wait_for_output(&id, "started");
    assert!(server.daemon.stop(Signal::SIGTERM).success());
    assert_eq!(rig.leftovers(), [""; 0]);
    open_gate(&rig);
    assert_eq!(rig.serve(&[]).ends_as(&id, "success")["attempts"], 2);
}

#[test]
fn a_run_that_may_have_deployed_is_not_retried_after_a_crash() {
    let rig = rig();
    rig.repo.workflow("finish", &format!("steps: [{}]", gated_step(&rig, "finish: true")));
    rig.repo
        .workflow("secret", &format!("steps: [{}]", gated_step(&rig, "secrets: [KEY]")))
        .commit();
    let mut server = rig.serve(&[&rig.grant(&[("KEY", "hunter22")], "repo = '*'")]);
    let ids = ["finish", "secret"].map(|name| server.run_id(name, ""));
    ids.iter().for_each(|id| server.wait_for_output(id, "started"));
    server.daemon.stop(Signal::SIGKILL);
    wait_until("the steps to end by themselves", || {
        rig.leftovers().iter().all(|left| !left.starts_with("/proc"))
    });
    let server = rig.serve(&[]);
    for id in ids {
        assert!(
            server.ends_as(&id, "error")["reason"].as_str().unwrap().contains("may have deployed")
        );
    }
}

#[test]
fn a_remote_that_is_away_is_a_banner_until_it_is_back() {
    let rig = rig();
    rig.repo
        .workflow("ci", &format!("superseded: finish\nsteps: [{}]", gated_step(&rig, "")))
        .commit();
    let server = rig.serve(&[]);
    let id = server.run_id("ci", "");
    std::fs::rename(&rig.repo.path, rig.path("away")).unwrap();
    wait_until("a banner", || server.text("/").contains("cannot fetch"));
    open_gate(&rig);
    server.ends_as(&id, "success");
    std::fs::rename(rig.path("away"), &rig.repo.path).unwrap();
    server.ends_as(&server.run_id("ci", &rig.repo.commit()), "success");
    wait_until("no banner", || !server.text("/").contains("cannot fetch"));
}

#[test]
fn an_interrupted_foreground_run_stops_and_cleans_up() {
    let rig = rig();
    rig.repo
        .workflow("ci", &format!("stop: echo stopped\nsteps: [{}]", gated_step(&rig, "")))
        .commit();
    let mut run = Daemon::start(&mut rig.run_command(&[]));
    run.wait_for_line("\nstarted");
    assert_eq!(run.stop(Signal::SIGINT).code(), Some(2));
    assert!(run.output().contains("\nstopped\n"));
    assert_eq!(rig.leftovers(), [""; 0]);
}

#[test]
fn old_runs_go_with_their_logs() {
    let rig = rig();
    rig.repo.workflow("ci", PASSES).commit();
    let server = rig.serve(&[]);
    server.ends_as(&server.run_id("ci", ""), "success");
    drop(server);
    let server = rig.serve(&["--keep-runs", "1ms"]);
    wait_until("the run to go", || server.runs().is_empty());
    assert_eq!(rig.path("state/logs").read_dir().unwrap().count(), 0);
}
