//! The pod and its NetworkPolicy, as the API server holds them.

use nodewell_tests::runs::Rig;
use serde_json::{Value, json};

use crate::{GATED, Namespace};

#[test]
fn the_default_pod_is_confined_and_its_policy_comes_first() {
    let rig =
        Rig::with_workflow(Namespace::new(), &format!("env: {{MARK: only-over-exec}}\n{GATED}"));
    rig.set_config("[egress]\nallow = ['10.9.0.0/16']");
    let server = rig.serve(&[]);
    let id = server.run_id("ci", "");
    server.wait_for_output(&id, "started");

    let (pod, policy) = (rig.backend.only("pods"), rig.backend.only("networkpolicies"));
    let (spec, steps) = (&pod["spec"], &pod["spec"]["containers"][0]);
    assert_eq!(spec["automountServiceAccountToken"], false);
    assert_eq!(spec["securityContext"]["seccompProfile"]["type"], "RuntimeDefault");
    assert_eq!(steps["securityContext"]["allowPrivilegeEscalation"], false);
    assert!(
        spec["volumes"].as_array().unwrap().iter().all(|volume| volume["emptyDir"].is_object())
    );
    assert_eq!(steps["resources"]["limits"], json!({"memory": "8Gi", "ephemeral-storage": "30Gi"}));
    assert_eq!(
        steps["resources"]["requests"],
        json!({"cpu": "250m", "memory": "512Mi", "ephemeral-storage": "512Mi"})
    );
    assert_eq!(
        pod["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"],
        "false"
    );
    assert_eq!(pod["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"], "true");
    assert!(!pod.to_string().contains("only-over-exec"));

    let sandbox = &pod["metadata"]["labels"]["nodewell/sandbox"];
    assert_eq!(
        policy["spec"]["podSelector"],
        json!({"matchLabels": {"nodewell/sandbox": sandbox}})
    );
    assert_eq!(policy["spec"]["policyTypes"], json!(["Ingress", "Egress"]));
    assert!(policy["spec"]["ingress"].is_null());
    let closed =
        ["10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16"];
    let open = json!([
        {"ipBlock": {"cidr": "0.0.0.0/0", "except": closed}},
        {"ipBlock": {"cidr": "::/0", "except": ["fc00::/7", "fe80::/10"]}},
        {"ipBlock": {"cidr": "10.9.0.0/16"}},
    ]);
    assert_eq!(policy["spec"]["egress"][1]["to"], open);
    let node_local = &policy["spec"]["egress"][2];
    assert_eq!(node_local["to"][1]["ipBlock"]["cidr"], "169.254.25.10/32");
    assert_eq!(
        node_local["ports"],
        json!([{"protocol": "UDP", "port": 53}, {"protocol": "TCP", "port": 53}])
    );
    assert_eq!(policy["spec"]["egress"][3]["ports"][0]["port"], 5353);
    let created =
        |object: &Value| object["metadata"]["creationTimestamp"].as_str().unwrap().to_owned();
    assert!(created(&policy) <= created(&pod));
    assert!(server.log(&id).contains("no ingress; egress to DNS and the internet and 10.9.0.0/16"));
    rig.backend.open_gate();
    server.ends_as(&id, "success");
}

#[test]
fn the_overlay_and_a_size_apply_and_fit_restricted() {
    let rig = Rig::with_workflow(
        Namespace::new(),
        &format!("executor: small\nresources: {{cpu: 0.2}}\n{GATED}"),
    );
    let namespace = &rig.backend;
    namespace.kubectl(&[
        "label",
        "--overwrite",
        "namespace",
        &namespace.name,
        "pod-security.kubernetes.io/enforce=restricted",
    ]);
    rig.set_config(
        "[pod]\nrestricted = true\ngroups = [105]\npull_secrets = ['registry']\n\
         node_selector = {'kubernetes.io/os' = 'linux'}\ntolerations = [{key = 'pool', operator = 'Exists'}]\n\
         [sizes.small]\ncpu = 1\nmemory = '100MiB'",
    );
    let server = rig.serve(&[]);
    let id = server.run_id("ci", "");
    server.wait_for_output(&id, "started");
    let spec = namespace.only("pods")["spec"].take();
    assert_eq!(
        spec["containers"][0]["resources"]["limits"],
        json!({"cpu": "200m", "memory": "100Mi", "ephemeral-storage": "30Gi"})
    );
    assert_eq!(spec["securityContext"]["supplementalGroups"], json!([105]));
    assert_eq!(spec["imagePullSecrets"], json!([{"name": "registry"}]));
    assert_eq!(spec["nodeSelector"], json!({"kubernetes.io/os": "linux"}));
    assert_eq!(spec["tolerations"][0], json!({"key": "pool", "operator": "Exists"}));
    namespace.open_gate();
    server.ends_as(&id, "success");
}

#[test]
fn a_service_that_keeps_exiting_is_named() {
    let services = "services: {db: {image: '127.0.0.1:5000/lab/nobody:1'}}";
    let rig =
        Rig::with_workflow(Namespace::new(), &format!("{services}\nsteps: [{{run: sleep 600}}]"));
    rig.run(&[]).exits(2).says("the service db keeps exiting");
}
