//! What the chart renders, and what it refuses.

use nodewell_tests::Finished;
use serde_json::{Value, json};

use crate::PACKAGING;
use crate::cluster::{kubectl, shell};

fn template(flags: &str) -> Finished {
    shell(&format!("helm template {PACKAGING}/helm/nodewell {flags}"))
}

#[test]
fn the_defaults_give_one_unprivileged_daemonset() {
    shell(&format!("helm lint --strict {PACKAGING}/helm/nodewell")).exits(0);
    let rendered = shell(&format!(
        "helm template {PACKAGING}/helm/nodewell | kubectl create --dry-run=server -o json -f -"
    ));
    let objects = rendered.exits(0).stdout;
    let objects = serde_json::Deserializer::from_str(&objects).into_iter().map(Result::unwrap);
    let [quota, daemonset]: [Value; 2] = objects.collect::<Vec<_>>().try_into().unwrap();
    let pod = &daemonset["spec"]["template"]["spec"];
    assert_eq!(pod["priorityClassName"], "system-node-critical");
    let admitted = &quota["spec"]["scopeSelector"]["matchExpressions"][0]["values"];
    assert_eq!(admitted[0], pod["priorityClassName"]);
    let agent = &pod["containers"][0];
    assert_eq!(pod["securityContext"]["runAsNonRoot"], true);
    assert_eq!(
        agent["securityContext"],
        json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "readOnlyRootFilesystem": true})
    );
    assert!(["hostNetwork", "hostPID", "hostIPC"].iter().all(|key| pod[key].is_null()));

    let mut host_paths = Vec::new();
    for volume in pod["volumes"].as_array().unwrap() {
        let Some(path) = volume["hostPath"]["path"].as_str() else { continue };
        let mut mounts = agent["volumeMounts"].as_array().unwrap().iter();
        assert_eq!(mounts.find(|mount| mount["name"] == volume["name"]).unwrap()["readOnly"], true);
        host_paths.push(path);
    }
    assert_eq!(host_paths, ["/proc", "/sys", "/dev", "/run/nodewell"]);
}

#[test]
fn it_refuses_what_would_be_unsafe_or_is_mistyped() {
    for path in ["/", "/run/", "/var/run", "/data/.."] {
        template(&format!("--set 'agent.dataPaths={{{path}}}'")).exits(1).says("holds sockets");
    }
    template("--set aggregator.enabled=true --namespace nodewell-runs")
        .exits(1)
        .says("must not be this release's namespace");
    template("--set agent.sever=ci:7701").exits(1).says("sever");
    template("--set agent.server=https://ci:7701").exits(1).says("server");
}

/// The dump's pods never start here, since they would send commands to this machine's disks.
#[test]
fn the_plain_manifests_are_the_charts_and_the_api_server_takes_them() {
    shell(&format!("{PACKAGING}/helm/render.sh --check")).exits(0);
    kubectl("create namespace nodewell-system");
    kubectl("create namespace nodewell-runs");
    for name in
        ["agent", "smart-dump", "kernel-log-dump", "platform-dump", "nvml-dump", "aggregator"]
    {
        let edit =
            r#"-e 's|image: "|&registry.example.com/ci/|; s|Policy: Never|Policy: IfNotPresent|'"#;
        let apply = "kubectl apply --dry-run=server --output=yaml -f -";
        let applied = shell(&format!("sed {edit} {PACKAGING}/kubernetes/{name}.yaml | {apply}"));
        applied.exits(0).says("image: registry.example.com/ci/nodewell").says("IfNotPresent");
    }
}
