//! Mirrors and remotes: damage, the default branch, logins, and how often git is started.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use nodewell_tests::runs::{GitTrace, Rig, ShellBackend};
use nodewell_tests::{Daemon, Server, finish, nodewell, wait_until};

use super::{PASSES, rig};

#[test]
fn a_damaged_mirror_heals_whichever_object_is_damaged() {
    for object in ["HEAD", "HEAD:.nodewell/workflows/ci.yml", "HEAD:file"] {
        let rig = rig();
        rig.repo.workflow("ci", PASSES).write("file", "content").commit();
        rig.run(&[]).exits(0);
        let id = rig.repo.git(&["rev-parse", object]);
        let mirror = rig.path("state/mirrors").read_dir().unwrap().next().unwrap().unwrap().path();
        let file = mirror.join("objects").join(&id[..2]).join(&id[2..]);
        fs::remove_file(&file).unwrap();
        fs::write(file, "").unwrap();
        rig.run(&[]).exits(0).says("is damaged, and is fetched again");
    }
}

#[test]
fn nothing_is_granted_to_a_branch_that_is_only_guessed_to_be_the_default() {
    let yaml = "steps: [{secrets: [KEY], run: 'echo length=${#KEY}'}]";
    let rig = Rig::with_workflow(ShellBackend, yaml);
    let secrets = rig.grant(&[("KEY", "hunter22")], "repo = '*'");
    rig.run(&[&secrets]).exits(0).says("length=8");
    rig.repo.git(&["symbolic-ref", "HEAD", "refs/heads/master"]);
    rig.run(&[&secrets, "--rev=main"]).exits(0).says("HEAD names no branch").says("length=0");
}

#[test]
fn a_token_as_the_urls_user_reaches_the_host_and_is_in_no_argument() {
    let (rig, host) = (rig(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = host.local_addr().unwrap().to_string();
    let (heard, logins) = mpsc::channel();
    std::thread::spawn(move || {
        for mut git in host.incoming().flatten().take(10) {
            let head =
                BufReader::new(&git).lines().map_while(Result::ok).take_while(|it| !it.is_empty());
            let head: Vec<_> = head.collect();
            match head.iter().find_map(|line| line.strip_prefix("Authorization: Basic ")) {
                // The connection stays open, and so git stays to be looked at.
                Some(login) => heard.send((login.to_owned(), git)).unwrap(),
                None => {
                    let headers =
                        "WWW-Authenticate: Basic\r\nContent-Length: 0\r\nConnection: close";
                    write!(git, "HTTP/1.1 401 Unauthorized\r\n{headers}\r\n\r\n").unwrap();
                }
            }
        }
    });
    rig.set_config(&format!("[[repo]]\nurl = 'http://token-as-user@{address}/acme/far.git'"));
    let mut run = nodewell();
    run.args(["run", "acme/far", "--executor=shell", "--config"]).arg(rig.path("nodewell.toml"));
    let _run = Daemon::start(run.arg("--state-dir").arg(rig.path("state")));
    let (login, _connection) = logins.recv_timeout(nodewell_tests::WAIT_TIMEOUT).unwrap();
    assert_eq!(BASE64_STANDARD.decode(login).unwrap(), b"token-as-user:");
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let arguments = processes.filter_map(|it| fs::read_to_string(it.path().join("cmdline")).ok());
    let ours: String = arguments.filter(|it| it.contains(&address)).collect();
    assert!(ours.contains("git-remote-http") && !ours.contains("token-as-user"), "{ours}");
}

#[test]
fn a_poll_that_finds_nothing_new_is_sent_no_ref_of_a_pull() {
    let rig = Rig::with_workflow(ShellBackend, PASSES);
    rig.repo.git(&["update-ref", "refs/pull/1/head", "HEAD"]);
    let packets_of = |name: &str| {
        let mut run = nodewell();
        run.args(["run", &format!("file://{}", rig.repo.path.display()), "--executor=shell"]);
        run.arg("--state-dir").arg(rig.path("state")).env("GIT_TRACE_PACKET", rig.path(name));
        finish(&mut run).exits(0);
        fs::read_to_string(rig.path(name)).unwrap()
    };
    assert!(packets_of("first").contains("refs/pull/1/head"));
    let second = packets_of("second");
    assert!(
        second.contains("ref-prefix refs/heads/") && !second.contains("refs/pull/"),
        "{second}"
    );
}

#[test]
fn twelve_workflows_share_one_checkout_and_leave_none() {
    let rig = rig();
    for number in 0..12 {
        rig.repo.workflow(&format!("w{number}"), "steps: [{run: 'test ! -e made; touch made'}]");
    }
    rig.repo.commit();
    let mut serve = rig.serve_command(&["--poll=1h"]);
    let trace = GitTrace::of(&mut serve);
    let server = Server::start(&mut serve);
    for number in 0..12 {
        server.ends_as(&server.run_id(&format!("w{number}"), ""), "success");
    }
    assert!((1..=15).contains(&trace.processes()), "{}", trace.processes());
    let mut find = Command::new("find");
    find.arg(rig.path("state")).args(["-name", ".git"]);
    wait_until("the checkout to go", || finish(&mut find).stdout.is_empty());
}
