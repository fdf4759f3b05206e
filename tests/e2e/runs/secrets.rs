//! Who is granted which secret, and the commands about secrets.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use nodewell_tests::runs::secret_suite::EVERYWHERE;
use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::{Daemon, binary, finish, nodewell, wait_until};
use serde_json::json;

use super::rig;

/// Prints the length of the value, which masking leaves alone.
const MEASURES: &str = r#"
on: {push: {refs: ["*"]}, pull: {}, asked: {}}
steps: [{secrets: [KEY], run: 'echo length=${#KEY}'}]
"#;

fn state_flag(rig: &Rig<ShellBackend>) -> String {
    format!("--state-dir={}", rig.path("state").display())
}

#[test]
fn a_grant_goes_by_repository_and_ref() {
    let rig = Rig::with_workflow(ShellBackend, MEASURES);
    rig.repo.git(&["branch", "topic"]);
    rig.repo.git(&["tag", "--annotate", "--message=release", "v1"]);
    for (grant, revision, expected) in [
        ("repo = '*'", "main", "length=8"),
        ("repo = '*'", "topic", "==> KEY is not granted\nlength=0"),
        ("repo = 'other/*'", "main", "length=0"),
        ("repo = '*'\nrefs = ['refs/tags/v*']", "v1", "length=8"),
        ("repo = '*'\nrefs = ['refs/tags/v*']", "main", "length=0"),
    ] {
        let secrets = rig.grant(&[("KEY", "hunter22")], grant);
        rig.run(&[&secrets, "--rev", revision]).exits(0).says(expected);
    }
}

#[test]
fn a_pull_gets_none_not_even_when_its_commit_is_run_by_id() {
    let rig = Rig::with_workflow(ShellBackend, MEASURES);
    let head = rig.repo.pull("1", &[("change", "")]);
    let secrets = rig.grant(&[("KEY", "hunter22")], EVERYWHERE);
    rig.run(&[&secrets, "--pull", "1"]).exits(0).says("a pull gets no secrets").says("length=0");
    rig.run(&[&secrets, "--rev", &head]).exits(0).says("lacks this commit").says("length=0");
}

#[test]
fn the_operators_file_is_read_again_and_a_bad_one_runs_no_step() {
    let rig = Rig::with_workflow(ShellBackend, MEASURES);
    let (flag, file) = (rig.grant(&[("KEY", "hunter22")], "repo = '*'"), rig.path("secrets.toml"));
    let server = rig.serve(&[&flag, "--retries=0"]);
    server.wait_for_output(&server.run_id("ci", ""), "length=8");

    fs::set_permissions(&file, Permissions::from_mode(0o644)).unwrap();
    let id = server.run_id("ci", &rig.repo.commit());
    assert!(server.ends_as(&id, "error")["reason"].as_str().unwrap().contains("chmod 600"));
    assert!(!server.log(&id).contains("length="));
    wait_until("the alarm", || server.text("/api/v1/alarms").contains("runs.secrets"));
    rig.run(&[&flag]).exits(3).says("any user can read or write");

    let from_windows =
        "\u{feff}[[secret]]\r\nname = 'KEY'\r\nvalue = '''\r\nlonger\r\nvalue'''\r\nrepo = '*'\r\n";
    fs::write(&file, from_windows).unwrap();
    fs::set_permissions(&file, Permissions::from_mode(0o440)).unwrap();
    server.cli(&["start", "acme/app", "ci"]).exits(0);
    server.wait_for_output(&server.run_id("ci", ""), "length=12");
}

#[test]
fn config_check_reads_the_operators_file() {
    let rig = rig();
    rig.set_config("secrets = 'secrets.toml'");
    let check = || finish(nodewell().args(["config", "check"]).arg(rig.path("nodewell.toml")));
    check().exits(1).says("cannot read");
    rig.grant(&[("KEY", "hunter22")], "repo = ''");
    assert!(!check().exits(1).says("`repo` is empty").stderr.contains("hunter22"));
    rig.grant(&[("KEY", "hunter22")], "repo = '*'");
    check().exits(0);
}

#[test]
fn a_sealed_file_counts_only_on_the_tip_of_the_default_branch() {
    let rig = Rig::with_workflow(ShellBackend, MEASURES);
    rig.seal(&["KEY", &state_flag(&rig)], "hunter22").exits(3).says("an aggregator that has run");
    rig.run(&[]).exits(0).says("KEY is not granted");
    let key_file = rig.path("state/keys/secrets.key");
    assert_eq!(key_file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    rig.repo.git(&["checkout", "--quiet", "-b", "topic"]);
    rig.seal(&["KEY", "--ref", "refs/heads/*", &state_flag(&rig)], "hunter22").exits(0);
    rig.repo.commit();
    rig.repo.git(&["checkout", "--quiet", "main"]);
    rig.run(&["--rev", "topic"]).exits(0).says("length=0");
    rig.repo.git(&["merge", "--quiet", "topic"]);
    rig.run(&["--rev", "topic"]).exits(0).says("length=8");
    rig.repo.git(&["rm", "--quiet", ".nodewell/secrets/KEY.age"]);
    rig.repo.commit();
    rig.run(&["--rev", "topic"]).exits(0).says("length=0");
}

#[test]
fn the_list_and_the_log_say_why_a_sealed_file_is_refused() {
    let rig = rig();
    let server = rig.serve(&[&rig.grant(&[("DEMO", "hunter22")], "repo = 'acme/*'")]);
    let stranger = |path: &str| {
        let request = server.http.get(format!("{}/api/v1/{path}", server.url));
        request.header("x-forwarded-for", "192.0.2.1").send().unwrap()
    };
    assert_eq!(stranger("secrets").status(), 401);
    let key = server.cli(&["secret", "key"]).exits(0).stdout;
    assert_eq!(stranger("secrets/key").json::<serde_json::Value>().unwrap()["key"], key.trim());

    rig.seal(&["KEY", "--key", &key, "--repo", "acme/other"], "hunter22").exits(0);
    rig.seal(&["TAGS", "--key", &key, "--ref", "refs/tags/*"], "hunter22").exits(0);
    let id = server.run_id("ci", &rig.repo.workflow("ci", MEASURES).commit());
    let why = r#"it is sealed for the repository "acme/other", not "acme/app""#;
    let refusal = format!(".nodewell/secrets/KEY.age is refused: {why}");
    assert!(server.ends_as(&id, "error")["reason"].as_str().unwrap().starts_with(&refusal));
    assert!(!server.log(&id).contains("length="));
    // A developer does not have the aggregator's key.
    rig.run(&[]).exits(0).says(&refusal).says("length=0");
    let expected = json!([
        {"name": "DEMO", "source": "operator", "repo": "acme/*", "refs": [], "pulls": false, "refused": null},
        {"name": "KEY", "source": "sealed", "repo": "acme/app", "refs": [], "pulls": false, "refused": why},
        {"name": "TAGS", "source": "sealed", "repo": "acme/app", "refs": ["refs/tags/*"], "pulls": false, "refused": null},
    ]);
    assert_eq!(server.json("/api/v1/secrets")["secrets"], expected);
    assert_eq!(server.json("/api/v1/secrets?limit=1&cursor=1")["next_cursor"], "2");
    let list = server.cli(&["secret", "list", "acme/app"]).exits(0).says("the default branch");
    assert!(!list.says(why).stdout.contains("hunter22"));
}

#[test]
fn what_cannot_be_sealed_is_refused_and_not_printed() {
    let rig = Rig::with_workflow(ShellBackend, MEASURES);
    rig.run(&[]).exits(0);
    let (state, long) = (state_flag(&rig), "hunter22".repeat(20_000));
    for (args, value, expected) in [
        (&["KEY", "hunter22", &state][..], "", "goes to stdin"),
        (&["KEY=hunter22", &state], "", "goes to stdin"),
        (&["../KEY", &state], "hunter22", "not a variable's name"),
        (&["KEY", "--ref", "main", &state], "hunter22", "refs/heads/main"),
        (&["KEY", "--key", "AGE-SECRET-KEY-hunter22"], "hunter22", "not a public key"),
        (&["KEY", &state], "\n", "is empty"),
        (&["KEY", &state], "hunter22\0", "base64"),
        (&["KEY", &state], &long, "over 100 KiB"),
    ] {
        assert!(!rig.seal(args, value).exits(3).says(expected).stderr.contains("hunter22"));
    }
    assert!(!rig.repo.path.join(".nodewell/secrets").exists());
    let mut elsewhere = nodewell();
    elsewhere.args(["secret", "set", "KEY", &state]).current_dir(rig.path("state"));
    finish(elsewhere.env("GIT_CEILING_DIRECTORIES", rig.path("")))
        .exits(3)
        .says("not a git checkout");
}

#[test]
fn ctrl_c_at_the_prompt_seals_nothing_and_leaves_echo_on() {
    let rig = Rig::with_workflow(ShellBackend, MEASURES);
    rig.run(&[]).exits(0);
    let (program, state) = (binary("nodewell"), state_flag(&rig));
    let typed = format!("trap : INT; stty echo; {program:?} secret set KEY {state}; stty -a");
    let (keys, mut keyboard) = std::io::pipe().unwrap();
    // It gives the commands a terminal.
    let mut script = Command::new("script");
    script.args(["--quiet", "--command", &typed, "/dev/null"]).current_dir(&rig.repo.path);
    script.env_clear().env("HOME", "/nonexistent").env("PATH", std::env::var("PATH").unwrap());
    let mut terminal = Daemon::start(script.stdin(keys));
    wait_until("the prompt", || terminal.output().contains("on one line"));
    keyboard.write_all(b"hunter22\x03").unwrap();
    terminal.wait_for_exit();
    let shown = terminal.output();
    assert!(shown.contains(" echo ") && !shown.contains("hunter22"), "{shown}");
    assert!(!rig.repo.path.join(".nodewell/secrets").exists());
}
