//! A repository with no forge: its result command, and its token for git.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use base64::Engine;
use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::{finish, nodewell, wait_for, wait_until};
use serde_json::Value;

use super::{PASSES, has_outbox_alarm};

#[test]
fn the_result_command_is_given_each_result_until_it_succeeds() {
    let rig = Rig::with_workflow(ShellBackend, PASSES);
    let (results, up) = (rig.path("results"), rig.path("up"));
    let script = r#"test -e "$1" || { echo it is down >&2; exit 1; }; cat >>"$0""#;
    let url = &rig.repo.path;
    rig.set_config(&format!(
        "[[repo]]\nurl = {url:?}\nresult_command = ['sh', '-c', {script:?}, {results:?}, {up:?}]"
    ));
    let server = rig.serve(&["--public-url", "https://ci.test"]);
    wait_until("the alarm", || has_outbox_alarm(&server));
    assert!(server.daemon.output().contains("it is down"));
    std::fs::write(up, "").unwrap();
    let result = wait_for("the result", || {
        let last: Value = std::fs::read_to_string(&results).ok()?.lines().last()?.parse().ok()?;
        Some(last).filter(|last| last["status"]["state"] == "success")
    });
    let run = &server.runs()[0];
    assert_eq!((&result["schema"], &result["kind"]), (&1.into(), &"run".into()));
    assert_eq!((&result["repo"], &result["commit"]), (&run["repo"], &run["sha"]));
    assert_eq!(result["run"]["id"], run["id"]);
    assert_eq!(result["status"]["context"], "nodewell/push/ci");
    assert!(result["status"]["url"].as_str().unwrap().starts_with("https://ci.test/runs/"));
}

/// Answers every request alike, and keeps the credentials that it was given.
struct Host {
    url: String,
    credentials: Arc<Mutex<Vec<String>>>,
    /// The arguments of every process, at each request.
    command_lines: Arc<Mutex<String>>,
}

impl Host {
    fn start(status_and_headers: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/acme/app.git", listener.local_addr().unwrap());
        let host = Self { url, credentials: Arc::default(), command_lines: Arc::default() };
        let (credentials, command_lines) = (host.credentials.clone(), host.command_lines.clone());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                for line in lines.take_while(|line| !line.is_empty()) {
                    if let Some(encoded) = line.strip_prefix("Authorization: Basic ") {
                        let pair = base64::prelude::BASE64_STANDARD.decode(encoded).unwrap();
                        credentials.lock().unwrap().push(String::from_utf8(pair).unwrap());
                    }
                }
                for process in std::fs::read_dir("/proc").unwrap().flatten() {
                    let line = std::fs::read_to_string(process.path().join("cmdline"));
                    let line = line.ok().filter(|line| line.contains("git"));
                    command_lines.lock().unwrap().extend(line);
                }
                let end = "Content-Length: 0\r\nConnection: close\r\n\r\n";
                let _ = write!(stream, "HTTP/1.1 {status_and_headers}\r\n{end}");
            }
        });
        host
    }
}

#[test]
fn git_gives_the_token_to_its_own_host_alone_and_in_no_argument() {
    let own = Host::start("401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"git\"".into());
    let moved = format!("302 Found\r\nLocation: {}/info/refs?service=git-upload-pack", own.url);
    let redirecting = Host::start(moved);
    let token = format!("token-{}", fastrand::u64(..));
    let rig = Rig::new(ShellBackend);
    let fetch = |url: &str| {
        rig.set_config(&format!("[[repo]]\nurl = '{url}'\ntoken_env = 'GIT_TOKEN'"));
        let mut run = nodewell();
        run.args(["run", url, "--executor=shell", "--config"]).arg(rig.path("nodewell.toml"));
        let finished =
            finish(run.arg("--state-dir").arg(rig.path("state")).env("GIT_TOKEN", &token));
        assert!(!finished.exits(3).says("cannot fetch").stderr.contains(&token));
    };

    fetch(&redirecting.url);
    assert!(!own.command_lines.lock().unwrap().is_empty(), "git did not follow the redirect");
    assert_eq!(*own.credentials.lock().unwrap(), [""; 0]);
    fetch(&own.url);
    assert_eq!(own.credentials.lock().unwrap()[0], format!("x-access-token:{token}"));
    let command_lines = own.command_lines.lock().unwrap();
    assert!(command_lines.contains(&own.url) && !command_lines.contains(&token));
}
