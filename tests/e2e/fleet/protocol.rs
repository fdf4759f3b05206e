//! Messages that our own agent would not send: an older or newer one's, and wrong ones.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, thread};

use flate2::Compression;
use flate2::read::GzEncoder;
use nodewell_agent::daemon::{Dial, DialError, Incoming, Remote, StateDir};
use nodewell_proto::fleet::SERVER_NAME;
use nodewell_proto::reporting_client::ReportingClient;
use nodewell_proto::{
    AgentMessage, Check, Grade, GradeChange, Hello, Patch, Snapshot, SpooledEvent,
};
use nodewell_tests::fleet::{Aggregator, RUNTIME, Simulated, sensor};
use nodewell_tests::wait_until;
use prost::Message;
use tempfile::TempDir;
use tokio::sync::mpsc::Sender;
use tokio_stream::StreamExt;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};
use tonic::{Code, Status};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

/// The least that any agent says.
fn hello(node: &str) -> Hello {
    Hello { node: node.into(), interval_ms: 60_000, ..Hello::default() }
}

type Dialled = Result<(Sender<AgentMessage>, Incoming), String>;

fn dial(aggregator: &Aggregator, dir: &Path, hello: &Hello) -> Dialled {
    dial_at(&aggregator.address, aggregator, dir, hello)
}

fn dial_at(address: &str, aggregator: &Aggregator, dir: &Path, hello: &Hello) -> Dialled {
    let (address, token) = (address.to_owned(), Some(aggregator.token_file.clone()));
    let mut remote = Remote::new(address, token, StateDir::claim(dir.into()).unwrap()).unwrap();
    let dialled = RUNTIME.block_on(remote.dial(hello));
    dialled.map_err(|(DialError::Transient(error) | DialError::Fatal(error))| format!("{error:#}"))
}

fn snapshot(bytes: Vec<u8>) -> AgentMessage {
    AgentMessage { snapshot: Some(bytes), ..AgentMessage::default() }
}

/// A stock gRPC client, with the certificate in an agent's state directory or with none.
fn stock_client(aggregator: &Aggregator, agent_dir: Option<&Path>) -> Channel {
    let ca = Certificate::from_pem(fs::read(aggregator.state_dir.join("keys/ca.pem")).unwrap());
    let mut tls = ClientTlsConfig::new().ca_certificate(ca).domain_name(SERVER_NAME);
    if let Some(dir) = agent_dir {
        let [chain, key] = ["node.crt", "node.key"].map(|name| fs::read(dir.join(name)).unwrap());
        tls = tls.identity(Identity::from_pem(chain, key));
    }
    let endpoint = Endpoint::from_shared(format!("https://{}", aggregator.address)).unwrap();
    RUNTIME.block_on(endpoint.tls_config(tls).unwrap().connect()).unwrap()
}

#[test]
fn the_health_service_answers_with_and_without_tls() {
    let aggregator = Aggregator::start();
    let plain = Endpoint::from_shared(format!("http://{}", aggregator.address)).unwrap();
    let plain = RUNTIME.block_on(plain.connect()).unwrap();
    for channel in [plain.clone(), stock_client(&aggregator, None)] {
        let answer =
            RUNTIME.block_on(HealthClient::new(channel).check(HealthCheckRequest::default()));
        assert_eq!(answer.unwrap().into_inner().status(), ServingStatus::Serving);
    }
    assert_eq!(refusal_of_hello(plain, "node").code(), Code::Unimplemented);
}

fn refusal_of_hello(channel: Channel, node: &str) -> Status {
    let first = AgentMessage { hello: Some(hello(node)), ..AgentMessage::default() };
    RUNTIME.block_on(ReportingClient::new(channel).report(tokio_stream::once(first))).unwrap_err()
}

#[test]
fn a_stream_needs_this_aggregators_certificate_for_that_very_node() {
    let (aggregator, another) = (Aggregator::start(), Aggregator::start());
    let _victim = Simulated::join(&aggregator, "victim");
    let (ours, theirs) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let _stream = dial(&aggregator, ours.path(), &hello("other")).unwrap();
    dial(&another, theirs.path(), &hello("victim")).map(drop).unwrap();

    for (dir, reason) in [
        (None, "no client certificate"),
        (Some(theirs.path()), "not one that this aggregator gave"),
        (Some(ours.path()), "speaks only for other"),
    ] {
        let refusal = refusal_of_hello(stock_client(&aggregator, dir), "victim");
        assert_eq!(refusal.code(), Code::Unauthenticated);
        assert!(refusal.message().contains(reason), "{refusal}");
    }
    assert_eq!(aggregator.node("victim")["connected"], true);

    let copy = dial(&aggregator, ours.path(), &Hello { instance: 2, ..hello("other") });
    assert!(copy.err().unwrap().contains("was its state directory copied?"));
}

/// Relays one connection. Once `lost_power` is set it answers the aggregator's next write by
/// closing, as a host does that has booted since.
fn relay(aggregator: &Aggregator, lost_power: Arc<AtomicBool>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let mut far = TcpStream::connect(&aggregator.address).unwrap();
    thread::spawn(move || {
        let mut near = listener.accept().unwrap().0;
        let (mut from, mut to) = (near.try_clone().unwrap(), far.try_clone().unwrap());
        let has_lost_power = lost_power.clone();
        thread::spawn(move || pass_on(&mut from, &mut to, &has_lost_power));
        pass_on(&mut far, &mut near, &lost_power);
        let _ = far.shutdown(Shutdown::Both);
    });
    address
}

fn pass_on(from: &mut TcpStream, to: &mut TcpStream, lost_power: &AtomicBool) {
    let mut buffer = [0; 4096];
    while let Ok(count @ 1..) = from.read(&mut buffer)
        && !lost_power.load(Ordering::SeqCst)
        && to.write_all(&buffer[..count]).is_ok()
    {}
}

#[test]
fn an_agent_whose_host_lost_power_is_not_taken_for_a_copy_for_long() {
    let (aggregator, dir) = (Aggregator::start(), TempDir::new().unwrap());
    let hourly = |instance| Hello { instance, interval_ms: 3_600_000, ..hello("node") };
    drop(dial(&aggregator, dir.path(), &hourly(1)).unwrap());
    let lost_power = Arc::new(AtomicBool::new(false));
    let address = relay(&aggregator, lost_power.clone());
    let (_outgoing, mut incoming) = dial_at(&address, &aggregator, dir.path(), &hourly(1)).unwrap();
    RUNTIME.block_on(incoming.next()).unwrap().expect("the welcome");

    lost_power.store(true, Ordering::SeqCst);
    wait_until("the new agent is let in", || dial(&aggregator, dir.path(), &hourly(2)).is_ok());
}

#[test]
fn a_message_past_a_limit_ends_its_own_stream_with_the_reason() {
    let aggregator = Aggregator::start();
    let neighbour = Simulated::join(&aggregator, "neighbour");
    let dir = TempDir::new().unwrap();
    let many_checks = Snapshot { checks: vec![Check::default(); 5_001], ..Snapshot::default() };
    let many_events =
        AgentMessage { events: vec![SpooledEvent::default(); 101], ..AgentMessage::default() };
    let mut zipped_zeros = Vec::new();
    GzEncoder::new(io::repeat(0).take(3 << 20), Compression::fast())
        .read_to_end(&mut zipped_zeros)
        .unwrap();
    let stray_patch = AgentMessage { patch: Some(Patch::default()), ..AgentMessage::default() };
    for (messages, reason) in [
        (vec![snapshot(vec![0; 3 << 20])], "too large: at most 2 MiB"),
        (vec![snapshot(many_checks.encode_to_vec())], "at most 5000 checks"),
        (
            vec![AgentMessage { gzipped: true, ..snapshot(zipped_zeros) }],
            "too large: at most 2 MiB",
        ),
        (vec![AgentMessage { gzipped: true, ..snapshot(vec![1; 20]) }], "cannot unzip"),
        (vec![many_events], "100 events a message"),
        (vec![snapshot(vec![0xff; 9])], "cannot read the snapshot"),
        (vec![stray_patch], "the patch does not fit"),
        (vec![AgentMessage::default(); 20_000], "too many messages"),
    ] {
        let (outgoing, mut incoming) = dial(&aggregator, dir.path(), &hello("rude")).unwrap();
        let refusal = RUNTIME.block_on(async {
            for message in messages {
                let _ = outgoing.send(message).await;
            }
            incoming.next().await.unwrap().expect("the welcome");
            incoming.next().await.unwrap().unwrap_err()
        });
        assert!(refusal.message().contains(reason), "{refusal}");
    }
    neighbour.grade(Grade::Warn, "warm");
    aggregator.wait_for_node("neighbour", "grade", "warn");
    assert!(aggregator.events("neighbour", "state").is_empty());
}

#[test]
fn a_newer_agents_checks_are_shown_and_its_state_comes_back_whole() {
    let (aggregator, dir) = (Aggregator::start(), TempDir::new().unwrap());
    let new_kind = Check { id: "npu.health".into(), ..sensor("npu0", Grade::Warn, 1.0) };
    let new_grade = Check { grade: 99, ..sensor("cpu", Grade::Pass, 1.0) };
    let mut bytes = Snapshot { checks: vec![new_kind.clone(), new_grade], ..Snapshot::default() }
        .encode_to_vec();
    // Field 100, which this release does not have.
    bytes.extend([0xa0, 0x06, 0x07]);

    let change = GradeChange { check: Some(new_kind), ..GradeChange::default() };
    let events = vec![
        SpooledEvent { id: 1, change: Some(change), age_ms: u64::MAX, ..SpooledEvent::default() },
        SpooledEvent { id: 2, ..SpooledEvent::default() },
    ];
    let started = jiff::Timestamp::now() - std::time::Duration::from_secs(1);
    let (outgoing, mut incoming) = dial(&aggregator, dir.path(), &hello("node")).unwrap();
    outgoing.blocking_send(AgentMessage { events, ..snapshot(bytes.clone()) }).unwrap();
    RUNTIME.block_on(incoming.next());
    assert_eq!(RUNTIME.block_on(incoming.next()).unwrap().unwrap().stored_through, Some(2));

    let node = aggregator.wait_for_node("node", "grade", "warn");
    assert_eq!([&node["checks"][0]["id"], &node["checks"][1]["grade"]], ["npu.health", "unknown"]);
    let [event] = &aggregator.events("node", "grade")[..] else { panic!() };
    assert!(event["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap() > started);

    let asking = Hello { wants_state: true, ..hello("node") };
    let (_outgoing, mut incoming) = dial(&aggregator, dir.path(), &asking).unwrap();
    let welcome = RUNTIME.block_on(incoming.next()).unwrap().unwrap().welcome.unwrap();
    assert_eq!(welcome.last_snapshot, bytes);
}

#[test]
fn an_agent_that_takes_no_policy_is_named_and_left_as_it_is() {
    let (aggregator, dir) = (Aggregator::start(), TempDir::new().unwrap());
    let old = Hello { agent_version: "0.1.0 (721b8b7)".into(), ..hello("old") };
    let (outgoing, _incoming) = dial(&aggregator, dir.path(), &old).unwrap();
    let snapshot =
        Snapshot { checks: vec![sensor("cpu", Grade::Pass, 40.0)], ..Snapshot::default() };
    outgoing
        .blocking_send(AgentMessage {
            snapshot: Some(snapshot.encode_to_vec()),
            ..AgentMessage::default()
        })
        .unwrap();
    aggregator.wait_for_node("old", "grade", "pass");
    let _new = Simulated::join(&aggregator, "new");

    fs::write(aggregator.dir.path().join("all.toml"), "").unwrap();
    aggregator.reconfigure("[[group]]\nname = 'all'\nnodes = ['*']\npolicy = 'all.toml'");
    let why = "its agent, 0.1.0 (721b8b7), is too old to take a group's files";
    assert!(
        aggregator.daemon.output().contains(&format!("node old keeps the default policy: {why}"))
    );
    aggregator.cli(&["groups"]).exits(0).says(why);
    let node = aggregator.node("old");
    assert!(node["policy"]["state"] == "unsupported" && node["connected"] == true, "{node}");
    for flag in ["--agent-version=0.1.0 (721b8b7)", "--search=721b8b7"] {
        assert!(!aggregator.cli(&["nodes", flag]).says(why).stdout.contains("new"));
    }
}
