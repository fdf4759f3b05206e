//! The scoped credential: what it may do, and its token's expiry.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nodewell_tests::fleet::Receiver;
use nodewell_tests::runs::Rig;
use nodewell_tests::{finish, nodewell, wait_until};
use serde_json::{Value, json};

use crate::matrix::assert_quick;
use crate::{GATED, Namespace};
use nodewell_tests::cluster::{admin_kubeconfig, lab_variable};

fn claims(namespace: &Namespace) -> (String, Value) {
    let kubeconfig = namespace.read_kubeconfig();
    let parts: Vec<_> =
        kubeconfig["users"][0]["user"]["token"].as_str().unwrap().split('.').collect();
    (
        parts[0].to_owned(),
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(parts[1]).unwrap()).unwrap(),
    )
}

/// Signs the token again with the cluster's own key, since the server grants no short one.
fn set_seconds_left(namespace: &Namespace, seconds: i64) {
    let (header, mut claims) = claims(namespace);
    let now = jiff::Timestamp::now().as_second();
    (claims["iat"], claims["nbf"], claims["exp"]) =
        (json!(now - 900), json!(now - 900), json!(now + seconds));
    let signed = format!("{header}.{}", URL_SAFE_NO_PAD.encode(claims.to_string()));
    let file = namespace.dir.path().join("signed");
    std::fs::write(&file, &signed).unwrap();
    let key = format!("{}/state/pki/sa.key", lab_variable("LAB_DIR"));
    let signature = Command::new("openssl")
        .args(["dgst", "-sha256", "-sign", &key])
        .arg(file)
        .output()
        .unwrap();
    let token = format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature.stdout));
    namespace.edit_kubeconfig(|kubeconfig| kubeconfig["users"][0]["user"]["token"] = token.into());
}

#[test]
fn it_can_create_jobs_and_cannot_get_nodes_or_secrets() {
    let namespace = Namespace::new();
    let as_runner = |args: &[&str]| namespace.kubectl_as(&namespace.kubeconfig(), args);
    as_runner(&["auth", "can-i", "create", "jobs"]).exits(0);
    for forbidden in
        [&["get", "nodes"][..], &["get", "secrets"], &["get", "jobs", "--namespace=default"]]
    {
        as_runner(forbidden).exits(1).says("Forbidden");
    }
    assert!(
        namespace
            .kubectl(&["get", "namespace", &namespace.name, "--show-labels"])
            .contains("enforce=baseline")
    );
    let (_, first) = claims(&namespace);
    assert_eq!(first["exp"].as_i64().unwrap() - first["iat"].as_i64().unwrap(), 24 * 3600);

    std::os::unix::fs::chown(namespace.kubeconfig(), Some(65534), None).unwrap();
    let refreshed = namespace.kubeconfig_command(&["refresh", "--lifetime=20m"]).exits(0);
    refreshed.says(
        &jiff::Timestamp::from_second(claims(&namespace).1["exp"].as_i64().unwrap())
            .unwrap()
            .to_string(),
    );
    let file = namespace.kubeconfig().metadata().unwrap();
    assert_eq!((file.mode() & 0o777, file.uid()), (0o600, 65534));
    as_runner(&["get", "jobs"]).exits(0);
}

#[test]
fn an_admins_exec_plugin_works_and_what_is_not_ours_is_left_alone() {
    let namespace = Namespace::new();
    let dir = namespace.dir.path();
    let pem = |name| {
        std::fs::read_to_string(format!("{}/state/pki/admin.{name}", lab_variable("LAB_DIR")))
            .unwrap()
    };
    let version = "client.authentication.k8s.io/v1";
    let status = json!({"clientCertificateData": pem("crt"), "clientKeyData": pem("key")});
    let (answer, admin) = (dir.join("answer"), dir.join("admin"));
    std::fs::write(
        &answer,
        json!({"apiVersion": version, "kind": "ExecCredential", "status": status}).to_string(),
    )
    .unwrap();
    let mut kubeconfig = namespace.read_kubeconfig();
    let exec = json!({"apiVersion": version, "command": "cat", "args": [answer], "interactiveMode": "Never"});
    kubeconfig["users"][0] = json!({"name": "admin", "user": {"exec": exec}});
    kubeconfig["contexts"][0]["context"]["user"] = "admin".into();
    std::fs::write(&admin, kubeconfig.to_string()).unwrap();
    let create = |name: &str, out| {
        finish(
            nodewell()
                .args(["kubeconfig", "create", "--namespace", name, "--out"])
                .arg(out)
                .env("KUBECONFIG", &admin),
        )
    };

    let adopted = format!("{}-adopted", namespace.name);
    let kubectl = |args: &[&str]| namespace.kubectl_as(&admin_kubeconfig(), args).exits(0);
    kubectl(&["create", "namespace", &adopted]);
    kubectl(&["create", "secret", "generic", "theirs", "--namespace", &adopted]);
    create(&adopted, dir.join("new")).exits(3).says("holds the Secret theirs");
    kubectl(&["delete", "secret", "theirs", "--namespace", &adopted]);
    create(&adopted, dir.join("new")).exits(0);
    assert_eq!(dir.join("new").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    create(&adopted, admin.clone()).exits(3).says("would replace another file");
}

#[test]
fn an_expired_token_gives_one_error_and_runs_resume_after_a_refresh() {
    let rig = Rig::new(Namespace::new());
    rig.repo.workflow("a", "steps: [{run: exit}]").workflow("b", "steps: [{run: exit}]").commit();
    set_seconds_left(&rig.backend, -120);
    let (started, server) = (Instant::now(), rig.serve(&["--jobs", "1"]));
    let (first, second) = (server.run_id("a", ""), server.run_id("b", ""));
    let run = server.ends_as(&first, "error");
    assert_quick("the token has expired", started, 15);
    assert!(run["reason"].as_str().unwrap().starts_with("the cluster token expired at"), "{run}");
    assert!(server.log(&first).contains("the cluster token expired at"));
    wait_until("the other run to say why it waits", || {
        server.run(&second)["reason"].to_string().contains("expired")
    });

    rig.backend.kubeconfig_command(&["refresh"]).exits(0);
    assert_eq!(server.ends_as(&second, "success")["attempts"], 1);
    assert_eq!(server.ends_as(&first, "success")["attempts"], 2);
    assert_eq!(rig.leftovers(), [""; 0]);
}

#[test]
fn expiry_is_announced_and_a_new_token_cleans_up_after_the_old_one() {
    let rig = Rig::with_workflow(Namespace::new(), GATED);
    let webhook = Receiver::start();
    rig.set_config(&webhook.config("json"));
    set_seconds_left(&rig.backend, 1800);
    let mut server = rig.serve(&[]);
    let warning = "the cluster token expires at";
    server.daemon.wait_for_line(warning);
    assert!(webhook.wait_for_summaries(1)[0].contains(warning));
    assert!(server.text("/").contains(warning));
    assert!(
        server.text("/metrics").contains("\nnodewell_cluster_token_expiry_timestamp_seconds 1")
    );

    let id = server.run_id("ci", "");
    server.wait_for_output(&id, "started");
    set_seconds_left(&rig.backend, -120);
    rig.backend.open_gate();
    server.ends_as(&id, "success");
    assert!(server.log(&id).contains("is not removed yet: the cluster token expired"));
    rig.backend.kubeconfig_command(&["refresh"]).exits(0);
    server.daemon.wait_for_line("removed the orphan");
    assert_eq!(rig.leftovers(), [""; 0]);
    wait_until("the banner to go", || !server.text("/").contains("the cluster token"));
}
