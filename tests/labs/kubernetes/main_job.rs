//! The product's main job, from end to end.

use nix::sys::signal::Signal;
use nodewell_tests::fleet::Host;
use nodewell_tests::runs::{IMAGE, Repo, Rig};
use nodewell_tests::{Daemon, Server, agent, wait_for};

use crate::{GATED, Namespace};

#[test]
fn a_push_runs_as_a_job_while_an_agent_reports_its_checks() {
    let namespace = Namespace::new();
    let dir = namespace.dir.path();
    let repo = Repo::new(dir, "app");
    let mut serve = Server::command(&dir.join("state"));
    serve
        .arg(&repo.path)
        .args(["--poll=200ms", "--no-agent"])
        .env("KUBECONFIG", namespace.kubeconfig());
    let mut server = Server::start(&mut serve);

    let (host, token) = (Host::new("node1"), dir.join("token"));
    std::fs::write(&token, server.cli(&["token", "create"]).exits(0).stdout).unwrap();
    let mut run_agent = agent();
    run_agent.args(["run", "--server", &server.daemon.wait_for_line("agents connect to ")]);
    run_agent
        .arg("--token-file")
        .arg(token)
        .arg("--root")
        .arg(host.root())
        .arg("--state-dir")
        .arg(&host.state_dir);
    let _agent = Daemon::start(&mut run_agent);

    let sha = repo.workflow("ci", &format!("image: {IMAGE}\nsteps: [{{run: hostname}}]")).commit();
    let id = server.run_id("ci", &sha);
    assert_eq!(server.ends_as(&id, "success")["node"], "node1");
    assert!(server.log(&id).contains("\nnodewell-"), "the step ran outside a pod");
    assert_eq!(namespace.kubectl(&["get", "jobs,pods", "--output=name"]), "");

    let render = wait_for("the node's checks", || {
        let node: serde_json::Value = server.request("/api/v1/nodes/node1").json().unwrap();
        node["checks"].as_array()?.iter().find(|check| check["id"] == "gpu.render").cloned()
    });
    assert_eq!(render["grade"], "pass");
}

#[test]
fn two_aggregators_share_a_namespace_and_sigterm_lets_a_job_finish() {
    let rig = Rig::with_workflow(Namespace::without_quota(), GATED);
    let mut server = rig.serve(&[]);
    let id = server.run_id("ci", "");
    server.wait_for_output(&id, "started");

    let other = Repo::new(&rig.path(""), "other");
    for name in ["a", "b", "c"] {
        other.workflow(name, "steps: [{run: exit}]");
    }
    other.commit();
    let mut serve = Server::command(&rig.path("other-state"));
    serve.arg(&other.path).args(["--no-agent", "--default-image", IMAGE]);
    let second = Server::start(serve.env("KUBECONFIG", rig.backend.kubeconfig()));
    for name in ["a", "b", "c"] {
        assert_eq!(second.ends_as(&second.run_id(name, ""), "success")["attempts"], 1);
    }

    server.daemon.signal(Signal::SIGTERM);
    server.daemon.wait_for_line("waiting for 1 to finish");
    rig.backend.open_gate();
    assert!(server.daemon.wait_for_exit().success());
    assert_eq!(rig.leftovers(), [""; 0]);
    assert_eq!(rig.serve(&[]).ends_as(&id, "success")["attempts"], 1);
}
