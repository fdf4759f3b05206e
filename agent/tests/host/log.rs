use std::process::Command;

#[test]
fn the_log_leaves_the_time_to_journald() {
    let has_time = |variables: &[(&str, &str)]| {
        let mut agent = Command::new(env!("CARGO_BIN_EXE_nodewell-agent"));
        agent.env_clear().envs(variables.iter().copied());
        // It logs its version, and then refuses this name.
        let output = agent.args(["run", "--server", "127.0.0.1:1", "--node", "a/b"]).output();
        let log = String::from_utf8(output.unwrap().stderr).unwrap();
        log.split_once("INFO").unwrap().0.contains('Z')
    };
    assert!(has_time(&[]));
    assert!(!has_time(&[("JOURNAL_STREAM", "8:1234")]));
}
