//! `nodewell secret set` at a terminal.

use std::io::Write;
use std::process::Command;

use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::{Daemon, binary, on_terminal, wait_until};

/// Gives all that the terminal showed. A `read` stands for the shell that gets what is left over.
fn type_in(rig: &Rig<ShellBackend>, keys: &str) -> String {
    let (program, state) = (binary("nodewell"), rig.path("state"));
    let line = format!(
        "(while stty -a </dev/tty | grep -q \" echo \"; do :; done; echo hidden) & \
         {program:?} secret set KEY --state-dir {state:?}; echo next; read left; echo \"left=$left.\""
    );
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &line])
        .env("PATH", std::env::var("PATH").unwrap())
        .current_dir(&rig.repo.path);
    let (input, mut keyboard) = std::io::pipe().unwrap();
    let mut terminal = Daemon::start(on_terminal(&shell).stdin(input));
    for (shown, keys) in [("hidden", keys), ("next", "\n")] {
        wait_until(shown, || terminal.output().contains(shown));
        keyboard.write_all(keys.as_bytes()).unwrap();
    }
    terminal.wait_for_exit();
    terminal.output()
}

#[test]
fn a_line_is_sealed_unseen_and_a_paste_of_several_is_refused_and_reaches_no_shell() {
    let rig = Rig::with_workflow(ShellBackend, "steps: [{run: 'true'}]");
    rig.run(&[]).exits(0);
    let sealed = rig.repo.path.join(".nodewell/secrets/KEY.age");
    let shown = type_in(&rig, "hunter1\nhunter2\nhunter3");
    assert!(shown.contains("more than one line") && shown.contains("left=."), "{shown}");
    assert!(!shown.contains("hunter") && !sealed.exists(), "{shown}");
    let shown = type_in(&rig, "hunter1\n");
    assert!(!shown.contains("hunter") && sealed.exists(), "{shown}");
}
