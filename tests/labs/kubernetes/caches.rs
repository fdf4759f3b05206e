//! Jobs that use one cache at the same time.

use nodewell_tests::Daemon;
use nodewell_tests::runs::Rig;

use nodewell_tests::cluster::{Namespace, admin_kubeconfig};

/// A commit with the file `gated` waits at the gate, and then runs that file.
const WORKFLOW: &str = r#"
cache: [out]
secrets: [KEY]
steps:
  - run: |
      mkdir -p out; echo ${NODEWELL_RUN_REF#refs/*/} >>out/trail; echo started
      if test -e gated; then until test -e /tmp/gate; do sleep 0.2; done; fi
      echo holds: $(cat out/trail)
      if test -e gated; then sh gated; fi
"#;

#[test]
fn four_jobs_at_once_on_one_base_each_have_their_own_copy() {
    let rig = Rig::with_workflow(Namespace::without_quota(), WORKFLOW);
    let secrets = rig.grant(&[("KEY", "hunter22")], "repo = '*'\nrefs = ['refs/heads/deploy']");
    let server = rig.serve(&[&secrets]);
    server.ends_as(&server.run_id("ci", ""), "success");

    let branches = [
        ("passes", "true", "success", "warm from refs/heads/main", "holds: main passes"),
        ("fails", "false", "failure", "warm from refs/heads/main", "holds: main fails"),
        ("deploy", ":", "success", "cache: cold", "holds: deploy"),
    ];
    let commits = branches.map(|(name, end, ..)| {
        rig.repo.git(&["switch", "--quiet", "--detach"]);
        let commit = rig.repo.write("gated", end).commit();
        rig.repo.git(&["switch", "--quiet", "main"]);
        rig.repo.git(&["branch", name, &commit]);
        commit
    });
    rig.repo.pull("1", &[("gated", "exit 0")]);
    let mut pull = Daemon::start(&mut rig.run_command(&[&secrets, "--pull=1"]));
    let ids = commits.map(|commit| server.run_id("ci", &commit));
    ids.iter().for_each(|id| server.wait_for_output(id, "started"));
    pull.wait_for_line("\nstarted");

    let pods = rig.backend.kubectl(&[
        "get",
        "pods",
        nodewell_tests::cluster::OF_RUNS,
        "--field-selector=status.phase=Running",
        "--output=name",
    ]);
    assert_eq!(pods.lines().count(), 4, "{pods}");
    for pod in pods.lines() {
        rig.backend.kubectl_as(&admin_kubeconfig(), &["exec", pod, "--", "touch", "/tmp/gate"]);
    }
    for (id, (_, _, status, start, trail)) in ids.iter().zip(branches) {
        server.ends_as(id, status);
        server.wait_for_output(id, trail);
        assert!(server.log(id).contains(start), "{}", server.log(id));
    }
    assert!(pull.wait_for_exit().success());
    assert!(pull.output().contains("\nholds: main 1/head\n"), "{}", pull.output());

    let caches = server.json("/api/v1/caches");
    let caches = caches["caches"].as_array().unwrap().iter();
    let caches: Vec<_> = caches.map(|it| format!("{} {}", it["ref"], it["with_secrets"])).collect();
    let expected = [
        r#""refs/heads/deploy" true"#,
        r#""refs/heads/main" false"#,
        r#""refs/heads/passes" false"#,
    ];
    assert_eq!(caches, expected);
    server.wait_for_output(&server.run_id("ci", &rig.repo.commit()), "holds: main main");
}
