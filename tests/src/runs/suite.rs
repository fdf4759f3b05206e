//! What every executor must do alike. [`executor_suite!`](crate::executor_suite) makes the tests.

use nix::sys::signal::Signal;

use super::{Backend, Rig};
use crate::wait_until;

/// One test for each case of the suite, each on a new backend.
#[macro_export]
macro_rules! executor_suite {
    ($backend:expr) => {
        $crate::executor_suite!($backend; suite:
            steps_share_files_and_not_variables,
            values_arrive_as_text,
            a_failed_step_ends_the_run_and_stop_still_runs,
            a_timeout_kills_that_steps_processes_alone,
            the_runs_own_timeout_counts,
            a_background_process_outlives_its_step,
            a_step_that_kills_its_shell_never_passes,
            logs_keep_any_bytes,
            a_cancelled_run_stops_and_can_be_retried,
            a_killed_aggregator_cleans_up_and_retries
        );
        $crate::step_suite!($backend);
        $crate::flow_suite!($backend);
        $crate::artifact_suite!($backend);
        $crate::secret_suite!($backend);
        $crate::cache_suite!($backend);
    };
    ($backend:expr; $suite:ident: $($case:ident),+) => {
        $(#[test]
        fn $case() {
            $crate::runs::$suite::$case(&$crate::runs::Rig::new($backend));
        })+
    };
}

pub fn steps_share_files_and_not_variables(rig: &Rig<impl Backend>) {
    rig.repo.write("src/a file", "committed\n").workflow(
        "ci",
        r#"
env: {WHO: workflow}
steps:
  - run: export LEAK=1; cat "src/a file" >made; cat; test -d .git; cd /
  - run: echo "$(cat made) leak=${LEAK:-none} $WHO $CI $NODEWELL_RUN_EVENT $NODEWELL_RUN_REPO $NODEWELL_RUN_REF $NODEWELL_RUN_SHA [$NODEWELL_RUN_PULL]"
    env: {WHO: step}
  - run: echo "tag""ged"
    on: {refs: ["refs/tags/*"]}
"#,
    );
    let sha = rig.repo.commit();
    let run = rig.run(&[]).exits(0);
    assert!(!run.stdout.contains("tagged"));
    run.says(&format!("committed leak=none step true push acme/app refs/heads/main {sha} []"));
}

pub fn values_arrive_as_text(rig: &Rig<impl Backend>) {
    let branch = "x'$(id)`id`;é&\"";
    let yaml = r#"
env: {ODD: "a'b\"c $(HOME) $$ `id`\n\\n", VERSION: 3.10, PATH: /nowhere}
steps: [{run: 'printf "<%s>" "$ODD" "$VERSION" "$NODEWELL_RUN_REF"'}]
"#;
    rig.repo.git(&["checkout", "--quiet", "-b", branch]);
    rig.repo.workflow("it's $(a) name", yaml).commit();
    rig.run(&[])
        .exits(0)
        .says(&format!("<a'b\"c $(HOME) $$ `id`\n\\n><3.10><refs/heads/{branch}>"));
}

pub fn a_failed_step_ends_the_run_and_stop_still_runs(rig: &Rig<impl Backend>) {
    let yaml = "stop: echo clean''ed; false\nsteps:\n- {name: first, run: '(exit 7); echo go\"\"es on'}\n- run: echo la''ter";
    rig.repo.workflow("ci", yaml).commit();
    let run = rig.run(&[]).exits(1).says(r#"step "first" failed with exit code 7"#).says("cleaned");
    assert!(!run.stdout.contains("later") && !run.stdout.contains("goes on"), "{run:?}");
}

pub fn a_timeout_kills_that_steps_processes_alone(rig: &Rig<impl Backend>) {
    let yaml = r#"
steps:
  - run: sleep 600 & echo $! >earlier
  - name: slow
    timeout: 3s
    run: |
      trap '' TERM
      echo $$ >itself
      (setsid sleep 600 & echo $! >detached)
      (env -i "$(command -v sleep)" 600 & echo $! >bare)
      sleep 600
stop: |
  for name in earlier itself detached bare; do
    if grep -qs '(sleeping)\|(running)\|(stopped)' "/proc/$(cat $name)/status"; then state=lives; else state=dead; fi
    printf '%s ' "$name=$state"
  done
"#;
    rig.repo.workflow("ci", yaml).commit();
    let run = rig.run(&[]).exits(1).says(r#"step "slow" timed out after 3s"#);
    run.says("earlier=lives itself=dead detached=dead bare=dead");
}

pub fn the_runs_own_timeout_counts(rig: &Rig<impl Backend>) {
    // Exiting 0 on SIGTERM does not make a timeout a pass.
    rig.repo
        .workflow(
            "ci",
            "timeout: 2s\nsteps: [{name: slow, run: 'trap \"exit 0\" TERM; sleep 600 & wait'}]",
        )
        .commit();
    rig.run(&[]).exits(1).says(r#"the run timed out after 2s, in step "slow""#);
}

pub fn a_background_process_outlives_its_step(rig: &Rig<impl Backend>) {
    let yaml = r#"
steps:
  - run: trap '' TERM; kill 0
  - run: mkfifo ask told; setsid sh -c 'read word <ask; echo "heard $word"; echo >told; sleep 600' &
  - run: echo hello >ask; read _ <told
    timeout: 1
"#;
    rig.repo.workflow("ci", yaml).commit();
    rig.run(&[]).exits(0).says("heard hello");
}

pub fn a_step_that_kills_its_shell_never_passes(rig: &Rig<impl Backend>) {
    rig.repo.workflow("ci", "steps:\n- run: kill -9 $PPID\n- run: echo la''ter").commit();
    assert!(!rig.run(&[]).exits(2).says("shell").stdout.contains("later"));
}

pub fn logs_keep_any_bytes(rig: &Rig<impl Backend>) {
    let yaml = r#"
steps:
  - run: |
      head -c 3000000 /dev/zero | tr '\0' x; printf '\377\0\036end'
  - run: echo to stderr >&2
"#;
    rig.repo.workflow("ci", yaml).commit();
    let server = rig.serve(&[]);
    let id = server.run_id("ci", "");
    server.ends_as(&id, "success");
    let log = server.request(&format!("/api/v1/runs/{id}/log")).bytes().unwrap();
    let lines: Vec<_> = log.split(|&byte| byte == b'\n').collect();
    assert!(lines.contains(&&[&vec![b'x'; 3_000_000][..], b"\xff\0\x1eend"].concat()[..]));
    assert!(lines.contains(&&b"to stderr"[..]));
}

pub fn a_cancelled_run_stops_and_can_be_retried(rig: &Rig<impl Backend>) {
    rig.repo
        .workflow("ci", "stop: echo stopped\nsteps: [{run: 'echo started; sleep 600'}]")
        .commit();
    let server = rig.serve(&[]);
    let id = server.run_id("ci", "");
    server.wait_for_output(&id, "started");
    server.cli(&["retry", &id]).exits(3).says("is still running");
    server.cli(&["cancel", &id]).exits(0);
    assert_eq!(server.ends_as(&id, "cancelled")["reason"], "the operator cancelled it");
    server.wait_for_output(&id, "stopped");
    assert_eq!(rig.leftovers(), [""; 0]);

    // This time it is cancelled while its sandbox is still being made.
    server.cli(&["retry", &id]).exits(0);
    wait_until("a second attempt", || server.run(&id)["attempts"] == 2);
    server.cli(&["cancel", &id]).exits(0);
    server.ends_as(&id, "cancelled");
    wait_until("nothing to be left", || rig.leftovers().is_empty());
}

pub fn a_killed_aggregator_cleans_up_and_retries(rig: &Rig<impl Backend>) {
    rig.repo.workflow("ci", "steps: [{run: 'echo started; sleep 600'}]").commit();
    let mut server = rig.serve(&[]);
    let id = server.run_id("ci", "");
    server.wait_for_output(&id, "started");
    let orphans = rig.leftovers();
    assert_ne!(orphans, [""; 0]);
    server.daemon.stop(Signal::SIGKILL);

    let server = rig.serve(&[]);
    wait_until("the step to start again", || server.log(&id).matches("\nstarted\n").count() == 2);
    wait_until("the orphans to go", || rig.leftovers().iter().all(|left| !orphans.contains(left)));
    let first = &server.run(&id)["attempt_history"][0];
    assert_eq!((&first["status"], &first["cause"]), (&"error".into(), &"infrastructure".into()));
    assert_eq!(first["reason"], "the aggregator was killed during the run");
    assert!(server.log(&id).contains("==> error: the aggregator was killed during the run"));
    server.cli(&["cancel", &id]).exits(0);
    server.ends_as(&id, "cancelled");
    assert_eq!(rig.leftovers(), [""; 0]);
}
