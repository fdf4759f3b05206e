//! The command line. As an integration test, it also has cargo build the binary for the other tests.

use std::process::Command;

#[test]
fn a_wrong_flag_is_named_and_exits_3() {
    let output = Command::new(env!("CARGO_BIN_EXE_nodewell"))
        .args(["serve", "--poll", "15"])
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stderr).contains("--poll"));
}
