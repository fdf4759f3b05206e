//! `nodewell doctor`, but for a cluster's answers, which the Kubernetes lab has.

use std::fs;
use std::net::TcpListener;

use base64::Engine;
use nodewell_tests::runs::{Rig, ShellBackend};
use nodewell_tests::{Finished, finish, nodewell, wait_until};
use serde_json::{Value, json};

fn doctor(rig: &Rig<ShellBackend>, args: &[&str]) -> Finished {
    let mut command = nodewell();
    command.args(["doctor", "--state-dir"]).arg(rig.path("state")).args(args);
    finish(command.env("NODEWELL_DISK_FLOOR", "1MiB").current_dir(rig.path("")))
}

#[test]
fn each_fault_of_the_host_and_the_repositories_comes_with_its_remedy() {
    let rig = Rig::with_workflow(ShellBackend, "on: {}\nsteps: [{run: 'true'}]");
    let shell = ["acme/app", "--executor=shell"];
    doctor(&rig, &shell).exits(0).says("acme/app answers").says("none is running");
    assert!(!rig.path("state").exists());
    doctor(&rig, &["acme/app"]).exits(2).says("nodewell kubeconfig create");
    doctor(&rig, &["acme/none"]).exits(2).says("there is no repository at");
    doctor(&rig, &["--disk-floor=900TiB"]).exits(1).says("under the floor").says("cache clear");
    doctor(&rig, &["--secrets=none.toml"]).exits(2).says("none.toml");
    doctor(&rig, &["acme/app", "--executor=shell", "--pulls"]).exits(2).says("--trust-pulls");
    doctor(&rig, &["--tls-cert=none.pem"]).exits(2).says("none.pem");
    let proof =
        "[[group]]\nname = 'a'\nnodes = ['*']\nproof = { repo = 'acme/ap', workflow = 'ci' }";
    fs::write(rig.path("proof.toml"), proof).unwrap();
    doctor(&rig, &["acme/app", "--executor=shell", "--config=proof.toml"])
        .exits(2)
        .says("acme/ap\"");

    let server = rig.serve(&[]);
    doctor(&rig, &shell).exits(0).says("it is running");
    fs::remove_dir_all(rig.repo.path.join(".git")).unwrap();
    wait_until("an alarm", || server.text("/api/v1/alarms").contains("cannot fetch"));
    doctor(&rig, &shell).exits(2).says("git ls-remote").says("runs.repo:acme/app");
}

#[test]
fn a_token_near_its_end_and_a_server_that_is_away_are_named_and_the_token_is_not() {
    let rig = Rig::new(ShellBackend);
    // It hangs up on every caller.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    for (seconds_left, grade) in [(86_400, "pass"), (600, "warn"), (-600, "fail")] {
        let claims = json!({ "exp": jiff::Timestamp::now().as_second() + seconds_left });
        let claims = base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(claims.to_string());
        let kubeconfig = json!({
            "clusters": [{ "name": "a", "cluster": { "server": server } }],
            "users": [{ "name": "a", "user": { "token": format!("head.{claims}.signature") } }],
            "contexts": [{ "name": "a", "context": { "cluster": "a", "user": "a" } }],
            "current-context": "a",
        });
        fs::write(rig.path("kubeconfig"), kubeconfig.to_string()).unwrap();
        let printed = doctor(&rig, &["--kubeconfig=kubeconfig", "--format=json"]).exits(2);
        let printed = printed.says("the API server cannot be reached").stdout;
        assert!(!printed.contains(&claims));
        let answer: Value = serde_json::from_str(&printed).unwrap();
        let token = answer["findings"].as_array().unwrap().iter().find(|it| it["topic"] == "token");
        assert_eq!(token.unwrap()["grade"], grade);
        assert_eq!(printed.contains("kubeconfig refresh"), grade != "pass");
    }
}
