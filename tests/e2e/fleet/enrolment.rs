//! Who may join, and under which name.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use nix::sys::signal::Signal::SIGTERM;
use nodewell_tests::fleet::{Aggregator, Host};
use nodewell_tests::{Daemon, Server, finish, wait_until};
use tempfile::TempDir;

fn token_id(file: &Path) -> String {
    fs::read_to_string(file).unwrap().split('-').nth(1).unwrap().to_owned()
}

#[test]
fn one_token_joins_many_nodes_under_any_name_of_the_server() {
    let aggregator = Aggregator::start_in(TempDir::new().unwrap(), "127.0.0.1:0", "");
    let made = aggregator.cli(&["token", "create"]).exits(0).says("loopback only");
    assert!(made.stderr.contains(&format!("run --server {} --token-file", aggregator.address)));
    let [token] = made.stdout.lines().collect::<Vec<_>>()[..] else { panic!("{made:?}") };
    fs::write(&aggregator.token_file, format!("\u{feff}{token}\r\n")).unwrap();

    let hosts = ["one", "two"].map(Host::new);
    let by_name = aggregator.address.replace("127.0.0.1", "localhost");
    let agents = [
        hosts[0].start_agent(&aggregator),
        Daemon::start(hosts[1].agent(&aggregator).args(["--server", &by_name])),
    ];
    for name in ["one", "two"] {
        aggregator.wait_for_node(name, "state", "online");
    }
    assert_eq!(aggregator.json("/api/v1/tokens")["tokens"][1]["nodes"], 2);
    let key = fs::metadata(hosts[0].state_dir.join("node.key")).unwrap();
    assert_eq!(key.permissions().mode() & 0o777, 0o600);

    let secret = token.split('-').nth(2).unwrap();
    let listed = aggregator.cli(&["token", "list", "--format", "json"]).exits(0).stdout;
    for shown in [listed, aggregator.daemon.output(), agents[0].output()] {
        assert!(!shown.contains(secret));
    }
}

#[test]
fn an_agent_with_a_bad_token_exits_with_the_reason() {
    let (aggregator, another) = (Aggregator::start(), Aggregator::start());
    let refused = |file: &Path, reason: &str| {
        finish(Host::new("node").agent(&aggregator).arg("--token-file").arg(file))
            .exits(3)
            .says(reason);
    };
    refused(&another.token_file, "its CA differs");
    refused(&aggregator.new_token(&["--expires-in", "1ms"]), "the token expired at");
    refused(
        Path::new("/nonexistent/token"),
        "cannot read the token: cannot read /nonexistent/token",
    );

    let file = aggregator.new_token(&[]);
    aggregator.cli(&["token", "revoke", &token_id(&file)]).exits(0);
    refused(&file, "the token was revoked");
    aggregator.cli(&["token", "list"]).says("revoked").says("expired");

    let good = fs::read_to_string(&aggregator.token_file).unwrap();
    fs::write(&file, good.replace(good.split('-').nth(2).unwrap(), "00")).unwrap();
    refused(&file, "not one of this aggregator's");
    fs::write(&file, &good[..60]).unwrap();
    refused(&file, "does not hold a join token");
    assert_eq!(aggregator.json("/api/v1/nodes")["nodes"], serde_json::json!([]));
}

#[test]
fn a_new_key_for_a_known_name_waits_for_approval() {
    let aggregator = Aggregator::start();
    let (old, new) = (Host::new("rack3-07"), Host::new("rack3-07"));
    let mut old_agent = old.start_agent(&aggregator);
    aggregator.wait_for_node("rack3-07", "state", "online");

    let mut new_agent = new.start_agent(&aggregator);
    new_agent.wait_for_line("another key is online as rack3-07");
    aggregator.cli(&["nodes", "approve", "rack3-07"]).exits(3).says("is online with its old key");

    old_agent.stop(SIGTERM);
    let key = new_agent.wait_for_line("nodewell nodes approve rack3-07 --key ").replace('`', "");
    aggregator.cli(&["nodes", "waiting"]).exits(0).says(&key);
    assert_eq!(aggregator.node("rack3-07")["state"], "left");
    aggregator.cli(&["nodes", "approve", "rack3-07", "--key", "zz"]).exits(3).says("no such key");
    aggregator.cli(&["nodes", "approve", "rack3-07", "--key", &key]).exits(0);
    aggregator.wait_for_node("rack3-07", "state", "online");

    old.start_agent(&aggregator).wait_for_line("another key is online as rack3-07");
}

#[test]
fn a_rejoin_token_takes_a_name_only_once_it_is_free() {
    let mut aggregator = Aggregator::start();
    aggregator.token_file = aggregator.new_token(&["--rejoin"]);
    let (old, new) = (Host::new("node"), Host::new("node"));
    let mut old_agent = old.start_agent(&aggregator);
    aggregator.wait_for_node("node", "state", "online");
    let mut new_agent = new.start_agent(&aggregator);
    new_agent.wait_for_line("another key is online as node");

    old_agent.stop(SIGTERM);
    new_agent.wait_for_line("connected as node");
    let notes = aggregator.wait_for_events("node", "note", 2, "summary");
    assert!(notes[1].as_str().unwrap().starts_with("rejoined: key "));
}

#[test]
fn a_removed_node_is_locked_out_until_it_is_allowed() {
    let mut aggregator = Aggregator::start();
    aggregator.token_file = aggregator.new_token(&["--rejoin"]);
    let (host, twin) = (Host::new("node"), Host::new("node"));
    let mut agent = host.start_agent(&aggregator);
    aggregator.wait_for_node("node", "state", "online");

    aggregator.cli(&["nodes", "remove", "node"]).exits(0);
    assert!(aggregator.node("node").is_null());
    agent.wait_for_line("the stream ended: node was removed");
    aggregator.stop(SIGTERM);
    aggregator.start_again();
    twin.start_agent(&aggregator).wait_for_line("node was removed");
    aggregator.cli(&["nodes", "waiting"]).says("removed");

    aggregator.cli(&["nodes", "allow", "node"]).exits(0);
    aggregator.wait_for_node("node", "state", "online");

    agent.stop(SIGTERM);
    aggregator.cli(&["nodes", "forget", "node"]).exits(0);
    assert!(aggregator.node("node").is_null() && aggregator.events("node", "note").is_empty());
}

#[test]
fn a_certificate_renews_itself_and_a_lapsed_one_is_replaced() {
    let aggregator = Aggregator::with_config("[fleet]\ncertificate_lifetime = '4s'");
    let host = Host::new("node");
    let mut agent = host.start_agent(&aggregator);
    agent.wait_for_line("connected as node");
    let certificate = || fs::read(host.state_dir.join("node.crt")).unwrap();
    let first = certificate();
    let first_is_expired = jiff::Timestamp::now() + std::time::Duration::from_secs(5);
    aggregator.reconfigure("");
    wait_until("a renewal", || certificate() != first);
    wait_until("the first to expire", || jiff::Timestamp::now() > first_is_expired);
    agent.stop(SIGTERM);

    let without_token =
        || Daemon::start(host.agent(&aggregator).env_remove("NODEWELL_AGENT_TOKEN_FILE"));
    let mut agent = without_token();
    agent.wait_for_line("connected as node");
    agent.stop(SIGTERM);

    fs::write(host.state_dir.join("node.crt"), &first).unwrap();
    without_token().wait_for_line("the certificate has expired");
    host.start_agent(&aggregator).wait_for_line("connected as node");
}

#[test]
fn the_aggregator_grades_its_own_host_until_an_agent_there_takes_over() {
    let (dir, host) = (TempDir::new().unwrap(), Host::new("own"));
    let mut server =
        Server::start(Server::command(dir.path()).arg("--agent-root").arg(host.root()));
    wait_until("its own host", || server.json("/api/v1/nodes")["nodes"][0]["grade"] == "pass");
    server.cli(&["nodes", "show", "own"]).exits(0).says("gpu.driver");
    assert!(server.text("/").contains(">own</a>"));

    let token = dir.path().join("token");
    fs::write(&token, server.cli(&["token", "create"]).stdout).unwrap();
    let mut agent = nodewell_tests::agent();
    agent.args(["run", "--server", &server.daemon.wait_for_line("agents connect to ")]);
    agent.arg("--root").arg(host.root()).arg("--state-dir").arg(&host.state_dir);
    let mut agent = Daemon::start(agent.arg("--token-file").arg(token));
    agent.wait_for_line("connected as own");
    server.daemon.wait_for_line("the embedded agent stops: another agent now reports own");
}
