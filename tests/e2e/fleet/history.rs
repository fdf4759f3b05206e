//! Events, series, outliers and backups.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use nix::sys::signal::Signal::SIGKILL;
use nodewell_agent::monitor::Sample;
use nodewell_proto::Grade::{Fail, Pass, Warn};
use nodewell_proto::{Cpu, Facts, Host};
use nodewell_tests::fleet::{Aggregator, Simulated, sample_of, sensor};
use nodewell_tests::{Server, finish, nodewell, wait_for};
use serde_json::{Value, json};
use tempfile::TempDir;

#[test]
fn series_and_events_are_read_through_the_api_and_the_cli() {
    let aggregator = Aggregator::start();
    let node =
        Simulated::start(&aggregator, "node", TempDir::new().unwrap(), Duration::from_mins(1));
    node.feed(sample_of([sensor("cpu", Warn, 91.3), sensor("nvme0", Pass, 35.0)]));
    let series = wait_for("a series", || {
        let answer =
            aggregator.request("/api/v1/nodes/node/series?check=thermal.sensor&subject=cpu");
        Some(answer.json::<Value>().unwrap()["series"].take())
            .filter(|series| series[0].is_object())
    });
    assert_eq!(
        [&series[0]["key"], &series[0]["points"][0]["max"], &series[1]],
        [&json!("temperature_celsius"), &json!(91.3), &Value::Null]
    );
    aggregator.cli(&["series", "node", "thermal"]).exits(0).says("91.3").says("nvme0");
    aggregator.cli(&["series", "node", "--since", "soon"]).exits(3).says("since: expected a time");
    aggregator.cli(&["series", "nobody"]).exits(3).says("there is no node");
    aggregator.cli(&["events", "node"]).exits(0).says("thermal.sensor cpu: new → warn");
}

#[test]
fn lists_come_in_pages() {
    let aggregator = Aggregator::start();
    let _nodes = ["c", "a", "b"].map(|name| Simulated::join(&aggregator, name));
    let pages = |list: &str, field: &str| {
        let (mut pages, mut query) = (Vec::new(), String::new());
        loop {
            let page = aggregator.json(&format!("/api/v1/{list}?limit=2{query}"));
            pages.push(
                page[list]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|item| item[field].clone())
                    .collect::<Value>(),
            );
            let Some(cursor) = page["next_cursor"].as_str() else { return Value::from(pages) };
            query = format!("&cursor={cursor}");
        }
    };
    assert_eq!(pages("nodes", "name"), json!([["a", "b"], ["c"]]));
    assert_eq!(pages("events", "node"), json!([["b", "a"], ["c"]]));
    for wrong in ["nodes?limit=0", "nodes?limit=x", "events?cursor=x", "tokens?cursor=x"] {
        assert_eq!(aggregator.request(&format!("/api/v1/{wrong}")).status(), 400, "{wrong}");
    }
}

#[test]
fn a_devices_words_stay_text() {
    let aggregator = Aggregator::start();
    let node = Simulated::join(&aggregator, "node");
    node.feed(sample_of([sensor("<script>\"\n\u{1b}[2J", Fail, 99.0)]));
    aggregator.wait_for_node("node", "grade", "fail");
    assert!(aggregator.text("/").contains("&lt;script&gt;"));
    assert!(aggregator.text("/metrics").contains(r#"subject="<script>\"\n"#));
    for command in [&["nodes"][..], &["nodes", "show", "node"], &["events"]] {
        assert!(aggregator.cli(command).exits(0).stdout.contains("<script>\"[2J"));
    }
}

#[test]
fn the_node_with_another_kernel_stands_out_until_that_is_acknowledged() {
    let mut aggregator = Aggregator::with_config("[fleet]\noutlier_delay = '1s'");
    let with_kernel = |kernel: &str| Sample {
        facts: Facts {
            host: Some(Host { kernel: kernel.into(), ..Host::default() }),
            cpu: Some(Cpu { threads: Some(8), ..Cpu::default() }),
            ..Facts::default()
        },
        ..sample_of([sensor("cpu", Pass, 40.0)])
    };
    let nodes = ["odd", "b", "c", "d", "e"].map(|name| Simulated::join(&aggregator, name));
    nodes[1..].iter().for_each(|node| node.feed(with_kernel("6.12")));
    nodes[0].feed(with_kernel("5.10"));
    let odd = aggregator.wait_for_node("odd", "grade", "warn");
    assert_eq!(odd["checks"][0]["summary"], "has 5.10, where 4 of 5 like nodes have 6.12");
    assert_eq!(aggregator.node("b")["grade"], "pass");

    aggregator
        .cli(&["nodes", "acknowledge", "odd", "fleet.kernel", "--reason", "a test rig"])
        .exits(0);
    aggregator.wait_for_events("odd", "grade", 2, "to");
    aggregator.stop(SIGKILL);
    aggregator.start_again();
    aggregator.cli(&["nodes", "show", "odd"]).says("acknowledged fleet.kernel: a test rig");
    nodes[0].feed(with_kernel("4.19"));
    assert_eq!(
        aggregator.wait_for_events("odd", "grade", 3, "to"),
        [json!("warn"), Value::Null, json!("warn")]
    );
}

#[test]
fn a_backup_of_a_live_aggregator_is_restored_elsewhere() {
    let mut aggregator = Aggregator::start();
    let node = Simulated::join(&aggregator, "node");
    node.grade(Fail, "before the backup");
    aggregator.wait_for_events("node", "grade", 1, "id");
    aggregator
        .cli(&[
            "token",
            "revoke",
            aggregator.json("/api/v1/tokens")["tokens"][0]["id"].as_str().unwrap(),
        ])
        .exits(0);

    let elsewhere = TempDir::new().unwrap();
    let file = elsewhere.path().join("backup.tar");
    aggregator.cli(&["backup", file.to_str().unwrap()]).exits(0).says("fleet.sqlite");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    aggregator.stop(SIGKILL);

    tar::Archive::new(File::open(&file).unwrap()).unpack(elsewhere.path().join("state")).unwrap();
    let restored = Aggregator::start_in(elsewhere, &aggregator.address, "");
    node.grade(Pass, "after the move");
    assert_eq!(
        restored.wait_for_events("node", "grade", 2, "summary"),
        ["before the backup", "after the move"]
    );

    let own_database = restored.state_dir.join("fleet.sqlite");
    restored.cli(&["backup", own_database.to_str().unwrap()]).exits(3).says("will not replace");
    let empty = TempDir::new().unwrap();
    finish(nodewell().arg("backup").arg(&file).arg("--state-dir").arg(empty.path()))
        .exits(3)
        .says("holds no");
}

#[test]
fn a_damaged_database_is_named_and_left_alone() {
    let dir = TempDir::new().unwrap();
    let (path, junk) = (dir.path().join("fleet.sqlite"), "junk".repeat(999));
    fs::write(&path, &junk).unwrap();
    finish(&mut Server::command(dir.path())).exits(3).says("fleet.sqlite: file is not a database");
    assert_eq!(fs::read_to_string(path).unwrap(), junk);
}
