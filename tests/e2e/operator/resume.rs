//! `nodewell resume` at a terminal.

use std::io::Write;

use nix::sys::signal::Signal::SIGTERM;
use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::{Daemon, nodewell, on_terminal, wait_until};

#[test]
fn it_shows_what_is_held_and_goes_on_only_after_a_yes() {
    let rig = Rig::with_workflow(ShellBackend, "steps: [{run: 'true'}]");
    rig.serve(&[]).daemon.stop(SIGTERM);
    let server = rig.serve(&["--restored"]);
    for (keys, code) in [("\n", 3), ("no\n", 3), ("\x04", 3), ("Y\n", 0)] {
        let (input, mut keyboard) = std::io::pipe().unwrap();
        let mut resume =
            on_terminal(nodewell().args(["resume", "--state-dir"]).arg(&server.state_dir));
        let mut terminal = Daemon::start(resume.stdin(input));
        wait_until("the question", || terminal.output().contains("[y/N]"));
        assert!(terminal.output().contains("runs that may deploy"));
        keyboard.write_all(keys.as_bytes()).unwrap();
        assert_eq!(terminal.wait_for_exit().code(), Some(code), "{keys:?}");
        assert_eq!(server.json("/api/v1/hold")["hold"].is_null(), code == 0, "{keys:?}");
    }
}
