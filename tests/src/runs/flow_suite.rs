//! What every executor must do alike with a step's `if`, its variables and shared steps.

use super::secret_suite::EVERYWHERE;
use super::{Backend, Rig};

#[macro_export]
macro_rules! flow_suite {
    ($backend:expr) => {
        $crate::executor_suite!($backend; flow_suite:
            later_steps_run_by_their_if_and_the_first_failure_decides,
            a_step_sets_variables_for_later_ones_and_they_stay_text,
            a_secret_cannot_be_handed_to_a_later_step,
            steps_that_always_run_do_so_after_a_cancel
        );
    };
}

pub fn later_steps_run_by_their_if_and_the_first_failure_decides(rig: &Rig<impl Backend>) {
    let yaml = r#"
steps:
  - {name: a, run: exit 3, continue_on_error: true}
  - {name: b, run: sleep 600, timeout: 1s, continue_on_error: true}
  - {name: c, run: cat here >../trail, working_directory: "web app"}
  - {name: d, run: echo d >>trail, if: failure()}
  - {name: e, run: exit 4}
  - {name: f, run: echo f >>trail}
  - {name: g, run: echo g >>trail; exit 5, if: failure() && event == 'push'}
  - {name: h, run: echo "trail:" $(cat trail), if: "${{ always() }}"}
"#;
    rig.repo.workflow("ci", yaml).write("web app/here", "c\n").commit();
    let run = rig.run(&[]).exits(1).says("trail: c g\n").says("step 4/8: d (skipped by `if`)");
    let end = run.stdout.lines().find(|line| line.starts_with("==> failure after"));
    assert!(end.is_some_and(|it| it.ends_with(r#"step "e" failed with exit code 4"#)), "{run:?}");
}

pub fn a_step_sets_variables_for_later_ones_and_they_stay_text(rig: &Rig<impl Backend>) {
    let shared = r#"
inputs: {WHAT: {}, HOW: {default: "$(id)"}}
steps:
  - run: |
      echo "PATH=$PWD/bin:$PATH" >>"$NODEWELL_RUN_ENV"
      printf 'ODD<<END\n%s\n  %s\\n\nEND\nLAST=no end' "$WHAT" "$HOW" >>"$NODEWELL_RUN_ENV"
"#;
    let yaml = r#"
env: {LAST: first}
stop: echo "stop has $LAST"
steps:
  - uses: ./.nodewell/steps/setup.yml
    with: {WHAT: "${{ branch }}"}
  - run: printf '<%s>' "$ODD" "$COPY" "${WHAT-unset}" "${PATH%%:*}" | sed "s|$PWD||"
    if: env.LAST == 'no end'
    env: {COPY: "${{ env.LAST }}"}
"#;
    let branch = "x'$(id)`id`;é\"${{sha}}";
    rig.repo.git(&["checkout", "--quiet", "-b", branch]);
    rig.repo.workflow("ci", yaml).write(".nodewell/steps/setup.yml", shared).commit();
    let run = rig.run(&[]).exits(0).says("stop has no end");
    run.says(&format!("<{branch}\n  $(id)\\n><no end><unset></bin>"));
}

pub fn a_secret_cannot_be_handed_to_a_later_step(rig: &Rig<impl Backend>) {
    let yaml = r#"
steps:
  - {name: a, run: 'echo "URL=https://u:$TOKEN@x" >>$NODEWELL_RUN_ENV', secrets: [TOKEN], continue_on_error: true}
  - {name: b, run: 'echo "CODE=$(printf %s $TOKEN | base64)" >>$NODEWELL_RUN_EXPORTS', secrets: [TOKEN]}
  - {run: 'echo "[$URL$(cat $NODEWELL_RUN_ENV $NODEWELL_RUN_EXPORTS)]"', if: always()}
"#;
    rig.repo.workflow("ci", yaml).commit();
    let run =
        rig.run(&[&rig.grant(&[("TOKEN", "made-up-value")], EVERYWHERE)]).exits(1).says("\n[]\n");
    let run = run.says("$NODEWELL_RUN_ENV is refused: URL holds a secret");
    run.says(r#"what step "b" wrote to $NODEWELL_RUN_EXPORTS is refused: CODE holds a secret"#);
}

pub fn steps_that_always_run_do_so_after_a_cancel(rig: &Rig<impl Backend>) {
    let yaml = r#"
steps:
  - {run: echo started; sleep 600, continue_on_error: true}
  - {run: echo plain >>trail}
  - {run: echo failed >>trail, if: failure()}
  - {run: echo cancelled >>trail, if: cancelled()}
  - {run: echo deployed >>trail, if: always(), finish: true}
  - {run: echo "trail:" $(cat trail), if: always()}
"#;
    rig.repo.workflow("ci", yaml).commit();
    let server = rig.serve(&[]);
    let id = server.run_id("ci", "");
    server.wait_for_output(&id, "started");
    server.cli(&["cancel", &id]).exits(0);
    server.ends_as(&id, "cancelled");
    server.wait_for_output(&id, "trail: cancelled");
}
