//! The chart's aggregator.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::process::Command;

use nodewell_tests::runs::{IMAGE, Repo};
use nodewell_tests::{Daemon, finish, nodewell, wait_for, wait_until};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::cluster::{CONTROL, NODES, Release, kubectl, object};
use crate::lab_variable;

#[test]
fn it_runs_a_push_with_its_own_role_and_keeps_its_data_on_the_volume() {
    let (release, dir) = (Release::prepare("aggregator"), TempDir::new_in("/var/tmp").unwrap());
    let folder = dir.path().display();
    let repo = Repo::new(dir.path(), "app");
    repo.workflow("ci", &format!("image: {IMAGE}\nsteps: [{{run: hostname}}]")).commit();
    let port = TcpListener::bind((CONTROL, 0)).unwrap().local_addr().unwrap().port();
    let programs = repo.git(&["--exec-path"]);
    let _git = Daemon::start(Command::new(format!("{programs}/git-daemon")).args([
        "--export-all".to_owned(),
        format!("--listen={CONTROL}"),
        format!("--port={port}"),
        format!("--base-path={folder}"),
    ]));

    std::fs::create_dir(dir.path().join("volume")).unwrap();
    let on_the_first =
        json!({"key": "kubernetes.io/hostname", "operator": "In", "values": [NODES[0]]});
    let volume = json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "state"}, "spec": {
        "capacity": {"storage": "100Gi"},
        "accessModes": ["ReadWriteOnce"],
        "local": {"path": dir.path().join("volume")},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_the_first]}]}},
    }});
    let config =
        format!("[[repo]]\nurl = \"git://{CONTROL}:{port}/acme/app\"\n[fleet.kubernetes]\n");
    let aggregator =
        json!({"enabled": true, "runsNamespace": "its-runs", "nodeHealth": true, "config": config});
    let values = json!({"agent": {"enabled": false}, "aggregator": aggregator});
    std::fs::write(dir.path().join("volume.json"), volume.to_string()).unwrap();
    std::fs::write(dir.path().join("values.json"), values.to_string()).unwrap();
    kubectl(&format!("apply -f {folder}/volume.json"));
    release.install(&format!("--values {folder}/values.json"));

    let ask = |words: &str| release.kubectl(&format!("exec nodewell-0 -- nodewell {words}"));
    let runs = || serde_json::from_str::<Value>(&ask("runs --format json")).unwrap()["runs"].take();
    let run =
        wait_for("the run", || Some(runs()[0].take()).filter(|run| !run["finished_at"].is_null()));
    assert_eq!(run["status"], "success", "{run:#}");

    // The lab has no DNS and no kube-proxy, so the agents get the address behind the Service.
    let address = || {
        let slices = object("endpointslices -n aggregator -l kubernetes.io/service-name=nodewell");
        slices["items"][0]["endpoints"][0]["addresses"][0].as_str().unwrap().to_owned()
    };
    std::fs::write(dir.path().join("token"), ask("token create --rejoin --expires-in 1y")).unwrap();
    release.kubectl(&format!(
        "create secret generic nodewell-join-token --from-file=token={folder}/token"
    ));
    release.install(&format!("--set agent.enabled=true --set agent.server={}:7701", address()));
    wait_until("a label from the agent's facts", || {
        object("node node1")["metadata"]["labels"]["nodewell.io/cpu.threads"].is_string()
    });

    // A new pod has the old one's data, less what a restore takes back.
    ask("backup /var/lib/nodewell/before.tar");
    ask("token create --note after-the-backup");
    for words in [
        "debug nodewell-0 --profile baseline --same-node --copy-to restore --container aggregator -- sleep 1h",
        "scale statefulset nodewell --replicas 0",
        "wait --for=delete pod/nodewell-0 --timeout 3m",
        "wait --for=condition=Ready pod/restore --timeout 3m",
        "exec restore -- sh -c 'cd /var/lib/nodewell && rm -rf *.sqlite* agent && tar -xmf before.tar --no-overwrite-dir'",
        "delete pod restore --now",
        "scale statefulset nodewell --replicas 1",
        "rollout status statefulset/nodewell --timeout 3m",
    ] {
        release.kubectl(words);
    }
    assert_eq!(runs()[0]["id"], run["id"]);
    assert!(!ask("token list").contains("after-the-backup"));

    let mut create = nodewell();
    create
        .args(["kubeconfig", "create", "--namespace=reference", "--out"])
        .arg(dir.path().join("out"));
    finish(create.env("KUBECONFIG", lab_variable("KUBECONFIG"))).exits(0);
    let rules = |role: &str| -> BTreeSet<_> {
        object(role)["rules"].as_array().unwrap().iter().map(Value::to_string).collect()
    };
    assert_eq!(rules("role/nodewell -n its-runs"), rules("role/nodewell-runner -n reference"));

    release.helm("uninstall nodewell --wait");
    assert_eq!(release.kubectl("get pvc -o name"), "persistentvolumeclaim/state-nodewell-0\n");
}
