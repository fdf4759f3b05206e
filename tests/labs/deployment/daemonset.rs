//! The agent on every node of the cluster.

use std::collections::BTreeSet;

use nodewell_tests::fleet::Aggregator;
use nodewell_tests::{wait_for, wait_until};
use serde_json::Value;
use tempfile::TempDir;

use crate::cluster::{CONTROL, NODES, Release, kubectl, on_node, shell};
use crate::{built, verdicts};

/// A pod is given no tmpfs of the host's, and cannot open its log.
fn but_for_tmpfs(report: &Value) -> BTreeSet<String> {
    let mut lines = verdicts(report);
    lines.retain(|line| !line.starts_with("kernel.log"));
    for it in
        report["facts"]["filesystems"].as_array().unwrap().iter().filter(|it| it["type"] == "tmpfs")
    {
        let start = format!("disk.space {} ", it["mount_point"].as_str().unwrap());
        lines.retain(|line| !line.starts_with(&start));
    }
    lines
}

#[test]
fn it_enrols_every_node_reports_the_host_and_survives_its_pods() {
    let aggregator = Aggregator::start_in(TempDir::new().unwrap(), &format!("{CONTROL}:0"), "");
    let release = Release::prepare("agents");
    kubectl("taint node node2 team=gpu:NoExecute");
    let token = aggregator.new_token(&["--rejoin"]);
    release.kubectl(&format!(
        "create secret generic nodewell-join-token --from-file=token={}",
        token.display()
    ));
    let data = TempDir::new_in("/var/tmp").unwrap();
    release.install(&format!(
        "--set agent.server={} --set 'agent.dataPaths={{{}}}'",
        aggregator.address,
        data.path().display()
    ));

    let online = |name: &str| {
        wait_for(name, || Some(aggregator.node(name)).filter(|node| node["stale"] == false))
    };
    for name in NODES {
        let user = "setpriv --reuid 65532 --regid 65532 --clear-groups";
        let agent = built("bin/nodewell-agent");
        let report =
            shell(&format!("{} {user} {} report --format json", on_node(name), agent.display()));
        let (host, pod): (Value, _) = (serde_json::from_str(&report.stdout).unwrap(), online(name));
        assert_eq!(but_for_tmpfs(&pod), but_for_tmpfs(&host));
        for fact in [
            "/cpu",
            "/ram/total_bytes",
            "/filesystems/0/source",
            "/filesystems/0/space/total_bytes",
        ] {
            assert!(host["facts"].pointer(fact).is_some(), "no {fact} in {host:#}");
            assert_eq!(pod["facts"].pointer(fact), host["facts"].pointer(fact), "{fact}");
        }
        assert!(!pod["facts"].to_string().contains("nodewell-agent-"), "it names its pod: {pod:#}");
    }

    // Each new pod has a new key, and takes its node's name back with no approval.
    let rejoins = |name: &str| {
        aggregator.text(&format!("/api/v1/events?node={name}")).matches("rejoined").count()
    };
    for (round, flags) in [(1, ""), (2, "--force --grace-period=0")] {
        release.kubectl(&format!("delete pods --all {flags}"));
        for name in NODES {
            wait_until("the new pod", || rejoins(name) == round);
            online(name);
        }
    }
    assert_eq!(aggregator.json("/api/v1/nodes")["nodes"].as_array().unwrap().len(), NODES.len());

    let falls_short = |name: &str| online(name)["problems"].to_string().contains("expect.cpu");
    release.install("--set-literal 'agent.expect=cpu = { min_threads = 9999 }'");
    wait_until("the new settings", || NODES.into_iter().all(falls_short));
    release.helm("rollback nodewell --wait");
    wait_until("the old settings", || !NODES.into_iter().any(falls_short));
    for pod in release.pods() {
        assert_eq!(pod["status"]["containerStatuses"][0]["restartCount"], 0, "{pod:#}");
    }

    release.helm("uninstall nodewell --wait");
    wait_until("the goodbyes", || {
        NODES.iter().all(|name| aggregator.node(name)["state"] == "left")
    });
}
