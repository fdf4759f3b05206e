//! Exec, sidecars, clean-up, quotas and a lost node, on the oldest Kubernetes that is supported.

use nodewell_tests::cluster::{Namespace, cluster_script};
use nodewell_tests::finish;
use nodewell_tests::runs::Rig;

nodewell_tests::executor_suite!(Namespace::new(); suite: a_killed_aggregator_cleans_up_and_retries);
nodewell_tests::executor_suite!(Namespace::new(); cache_suite: modes_links_and_times_survive_and_the_commits_own_files_win);
nodewell_tests::executor_suite!(Namespace::new(); container_suite: a_service_answers_on_localhost);

#[test]
fn runs_take_turns_under_a_quota() {
    let rig = Rig::new(Namespace::new());
    assert!(rig.backend.kubectl(&["get", "--raw=/version"]).contains("v1.30."));
    rig.backend.set_quota("pods=1");
    let yaml = "steps: [{run: exit}]";
    rig.repo.workflow("a", yaml).workflow("b", yaml).commit();
    let server = rig.serve(&["--retries=0"]);
    let logs = ["a", "b"].map(|name| {
        let id = server.run_id(name, "");
        server.ends_as(&id, "success");
        server.log(&id)
    });
    assert!(logs.concat().contains("waiting: the namespace's quota is full"), "{logs:?}");
}

#[test]
fn a_lost_node_is_blamed() {
    finish(cluster_script().args(["add-node", "node2", "lab=lost"])).exits(0);
    let rig = Rig::with_workflow(Namespace::new(), "steps: [{run: echo started; sleep 600}]");
    rig.set_config("[pod]\nnode_selector = {lab = 'lost'}\ntolerations = [{operator = 'Exists'}]");
    let server = rig.serve(&["--retries=0"]);
    let id = server.run_id("ci", "");
    server.wait_for_output(&id, "started");
    finish(cluster_script().args(["kill-node", "node2"]).env("KEEP_LINK", "1")).exits(0);
    assert_eq!(server.ends_as(&id, "error")["cause"], "node");
    assert_eq!(rig.leftovers(), [""; 0]);
}
