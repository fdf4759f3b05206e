//! What every executor must do alike for a step's result to be true.

use std::os::unix::fs::symlink;

use super::{Backend, Rig};
use crate::finish;

#[macro_export]
macro_rules! step_suite {
    ($backend:expr) => {
        $crate::executor_suite!($backend; step_suite:
            a_failure_before_a_pipe_fails_the_step_unless_the_shell_is_sh,
            each_step_has_its_own_flags_on_its_output,
            links_arrive_byte_for_byte,
            debug_opens_a_shell_where_the_step_failed,
            a_size_that_the_operator_never_named_ends_the_run
        );
    };
}

pub fn a_failure_before_a_pipe_fails_the_step_unless_the_shell_is_sh(rig: &Rig<impl Backend>) {
    let plain = "{shell: sh, run: 'false | cat'}";
    rig.repo.workflow("piped", &format!("steps: [{plain}, {{name: s, run: '(exit 7) | cat'}}]"));
    rig.repo.workflow("cut", "steps: [{name: s, run: 'yes | head -n 1'}]").commit();
    let run = rig.run(&[]).exits(1).says(r#"step "s" failed with exit code 7"#);
    run.says("141 (SIGPIPE): a command wrote to a pipe whose reader");
}

pub fn each_step_has_its_own_flags_on_its_output(rig: &Rig<impl Backend>) {
    // Flags belong to an opening of the pipe. The shell that reports exit codes does not append.
    let yaml = r#"
steps:
  - run: |
      flags() { grep flags "/proc/$1/fdinfo/$2"; }
      test "$(flags $$ 1)" = "$(flags $$ 2)"; test "$(flags $$ 1)" != "$(flags $PPID 1)"
"#;
    rig.repo.workflow("ci", yaml).commit();
    rig.run(&[]).exits(0);
}

pub fn links_arrive_byte_for_byte(rig: &Rig<impl Backend>) {
    let long = "./a//b/".repeat(30);
    symlink("./a//b/", rig.repo.path.join("short")).unwrap();
    symlink(&long, rig.repo.path.join("long")).unwrap();
    rig.repo.workflow("ci", "steps: [{run: 'readlink short; readlink long'}]").commit();
    rig.run(&[]).exits(0).says(&format!("\n./a//b/\n{long}\n"));
}

pub fn a_size_that_the_operator_never_named_ends_the_run(rig: &Rig<impl Backend>) {
    let yaml = "executor: large\nsteps: [{run: 'true'}]";
    rig.repo.workflow("ci", yaml).write(".knotless/workflows/old.yml", yaml).commit();
    let server = rig.serve(&[]);
    let run = server.ends_as(&server.run_id("ci", ""), "error");
    assert!(run["reason"].as_str().unwrap().contains("add [sizes.large]"), "{run:#}");
    server.ends_as(&server.run_id("old", ""), "success");
}

pub fn debug_opens_a_shell_where_the_step_failed(rig: &Rig<impl Backend>) {
    rig.repo.workflow("ci", "steps: [{run: 'echo left >file; false'}]").commit();
    std::fs::write(rig.path("typed"), "read -r word <file\necho \"was $word\"\n").unwrap();
    let typed = std::fs::File::open(rig.path("typed")).unwrap();
    finish(rig.run_command(&["--debug"]).stdin(typed)).exits(1).says("debug$ was left");
    assert_eq!(rig.leftovers(), [""; 0]);
}
