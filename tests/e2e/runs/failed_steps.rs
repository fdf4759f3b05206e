//! What a failed step shows: its command, its lines' times, and a shell.

use std::io::{Seek, Write};

use nodewell_tests::finish;
use nodewell_tests::runs::secret_suite::EVERYWHERE;
use serde_json::json;

use super::rig;

#[test]
fn the_command_that_failed_is_named_only_when_it_is_known() {
    let rig = rig();
    let scripts = [
        ("plain", "true\nfalse || true\ntest a = \\\n  b\necho never", json!("test a = \\\n  b")),
        ("piped", "true\nfalse | cat\ntrue", json!("false | cat")),
        ("nested", "f() { false; true; }\nif true; then\n  (exit 3)\nfi", json!("(exit 3)")),
        ("forgiven", "set +e\nfalse\nexit 1", json!(null)),
        ("sourced", "printf 'true\\nfalse\\n' >s\ntrue\n. ./s", json!(null)),
        ("own-env", "test \"$GREETING $BASH_ENV\" = 'hello ./rc'\nfalse", json!("false")),
        ("unseen", "env | grep -q BASH_ENV && exit 9\nfalse", json!("false")),
    ];
    for (name, script, _) in &scripts {
        let env = if *name == "own-env" { json!({ "BASH_ENV": "./rc" }) } else { json!({}) };
        rig.repo.workflow(name, &json!({ "env": env, "steps": [{ "run": script }] }).to_string());
    }
    let (sha, server) = (rig.repo.write("rc", "GREETING=hello").commit(), rig.serve(&[]));
    for (name, script, command) in scripts {
        let run = server.ends_as(&server.run_id(name, &sha), "failure");
        let step = &run["attempt_history"][0]["steps"][0];
        assert_eq!(json!([step["script"], step["failed_command"]]), json!([script, command]));
    }
}

#[test]
fn a_lines_time_is_shown_on_request_and_is_not_in_the_log() {
    let rig = rig();
    let script = "date -u +%T; s=$(date +%s); while [ $(date +%s) -lt $((s + 2)) ]; do sleep 0.1; done; echo later";
    let sha = rig.repo.workflow("ci", &format!("steps: [{{name: s, run: '{script}'}}]")).commit();
    let server = rig.serve(&[]);
    let id = server.run_id("ci", &sha);
    server.ends_as(&id, "success");
    let lines =
        |query| server.json(&format!("/runs/{id}/lines?section=1{query}"))["lines"].to_string();
    assert!(!lines("").contains("<time>") && server.log(&id).contains("\nlater\n"));
    let timed = lines("&times=true");
    let time = |text: &str| text[..8].parse::<jiff::civil::Time>().unwrap();
    let [_, first, last] = timed.split("<time>").skip(1).collect::<Vec<_>>()[..] else {
        panic!("{timed}")
    };
    let printed = time(first.split_once("<span>").unwrap().1);
    let since = |line| time(line).duration_since(printed).as_secs().rem_euclid(86_400);
    assert!(since(first) < since(last) && (2..60).contains(&since(last)), "{timed}");
}

#[test]
fn debug_opens_a_shell_at_the_failed_step_with_its_variables_and_no_secret() {
    let rig = rig();
    let steps = "[{run: 'mkdir web; echo left >web/file'}, {run: 'test -z \"$TOKEN\"', secrets: [TOKEN], \
                 env: {MINE: mine}, working_directory: web}, {run: 'echo afterwards', if: always()}]";
    rig.repo.workflow("ci", &format!("steps: {steps}")).commit();
    let secrets = rig.grant(&[("TOKEN", "hunter22")], EVERYWHERE);
    let mut typed = tempfile::tempfile().unwrap();
    let lines = "echo \"$(cat file) $MINE [$TOKEN]\"\nif then\ncat\nsleep 600 &\nsh $STEP; echo again $?\nexit\necho unread\n";
    typed.write_all(lines.as_bytes()).and_then(|()| typed.rewind()).unwrap();
    let run = finish(rig.run_command(&["--debug", &secrets]).stdin(typed)).exits(1);
    let run = run.says("debug$ left mine []").says("again 0").says("afterwards");
    assert!(!run.stdout.contains("unread"), "{}", run.stdout);
    assert_eq!(rig.leftovers(), [""; 0]);
    assert!(!rig.run(&[&secrets]).exits(1).stdout.contains("debug$"));
}
