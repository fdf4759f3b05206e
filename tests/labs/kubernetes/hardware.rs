//! `needs` and a size's own nodes, as the scheduler takes them. The GPUs are a resource set by hand.

use nodewell_tests::finish;
use nodewell_tests::runs::Rig;
use serde_json::json;

use crate::Namespace;
use nodewell_tests::cluster::{cluster_script, lab_variable};

#[test]
fn a_run_gets_its_gpus_its_architecture_and_its_sizes_nodes_or_says_what_is_missing() {
    finish(cluster_script().args(["add-node", "node4", "lab=other"])).exits(0);
    let rig = Rig::new(Namespace::without_quota());
    let kubectl = |args: &[&str]| rig.backend.kubectl(args);
    let offer = json!({"status": {"capacity": {"lab.test/gpu": "2"}, "allocatable": {"lab.test/gpu": "2"}}});
    kubectl(&[
        "patch",
        "node",
        "node4",
        "--subresource=status",
        "--type=merge",
        "--patch",
        &offer.to_string(),
    ]);
    let class = &rig.backend.name;
    rig.backend.create(&json!({
        "apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": class}, "handler": "runc",
    }));
    rig.set_config(&format!(
        "[pod]\ngpu_resources = {{any = 'lab.test/gpu'}}\n\
         [sizes.other]\nruntime_class = '{class}'\nnode_selector = {{lab = 'other'}}\n\
         tolerations = [{{key = 'lab', operator = 'Exists'}}]"
    ));
    let own = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    let workflows = [
        ("two", "executor: other\nneeds: {gpus: 2}".to_owned()),
        ("three", "executor: other\nneeds: {gpus: 3}".to_owned()),
        ("own", format!("needs: {{arch: {own}}}")),
        ("foreign", "needs: {arch: s390x}".to_owned()),
    ];
    for (name, keys) in &workflows {
        rig.repo.workflow(name, &format!("{keys}\nsteps: [{{run: exit}}]"));
    }
    rig.repo.commit();
    let server = rig.serve(&[]);
    let [two, three, own, foreign] = workflows.map(|(name, _)| server.run_id(name, ""));
    assert_eq!(server.ends_as(&two, "success")["node"], "node4");
    assert_eq!(server.ends_as(&own, "success")["node"], "node1");
    server.wait_for_reason(&three, "it needs 3 GPUs, and no node has 3 free lab.test/gpu");
    server.wait_for_reason(&foreign, "it needs the architecture s390x, and no such node can take");
    let classes = ["get", "pods", "--output=jsonpath={.items[*].spec.runtimeClassName}"];
    assert_eq!(kubectl(&classes), *class);
    assert_eq!(server.run(&foreign)["status"], "queued");

    let profiles = format!("{}/state/node4/lib/kubelet/seccomp", lab_variable("LAB_DIR"));
    std::fs::remove_dir_all(profiles).unwrap();
    let builder = Rig::with_workflow(Namespace::new(), "steps: [{run: exit}]");
    builder.set_config(
        "[sizes.default]\nimage_builds = true\nnode_selector = {lab = 'other'}\n\
         tolerations = [{key = 'lab', operator = 'Exists'}]",
    );
    builder.run(&[]).exits(2).says("the node lacks the seccomp profile for image builds");
    finish(cluster_script().args(["kill-node", "node4"])).exits(0);
}

#[test]
fn a_stranger_cannot_leave_the_usual_runtime_by_choosing_a_size() {
    let rig = Rig::with_workflow(Namespace::new(), "executor: large\nsteps: [{run: exit}]");
    rig.set_config("[sizes.default]\nruntime_class = 'gvisor'\n[sizes.large]\ncpu = 0.1");
    rig.repo.pull("1", &[("new", "")]);
    rig.run(&["--pull=1"]).exits(2).says("the size \"large\" leaves the usual runtime class");
    rig.run(&[]).exits(0);
}
