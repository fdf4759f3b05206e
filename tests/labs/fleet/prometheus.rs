//! `/metrics`, the shipped rules and dashboard, and the Alertmanager format, judged by the real tools.

use std::fs::{self, File};
use std::process::Command;

use nodewell_proto::Grade::{Fail, Pass, Warn};
use nodewell_tests::fleet::{Aggregator, Host, Simulated, sample_of, sensor};
use nodewell_tests::{Daemon, finish, wait_for, wait_until};
use serde_json::Value;
use tempfile::TempDir;

use crate::small_disk::SmallDisk;

const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../packaging/prometheus");
const DASHBOARD: &str = include_str!("../../../packaging/grafana/nodewell.json");

#[test]
fn promtool_proves_the_rules() {
    let promtool = |args: [&str; 3]| finish(Command::new("promtool").args(args).current_dir(RULES));
    promtool(["check", "rules", "rules.yml"]).exits(0);
    promtool(["test", "rules", "rules.test.yml"]).exits(0).says("SUCCESS");
}

#[test]
fn promtool_accepts_the_metrics_and_they_are_what_the_rules_ask_for() {
    let aggregator = Aggregator::start();
    let node = Simulated::join(&aggregator, "node");
    node.feed(sample_of([sensor("a \"quoted\\\" \n name", Fail, 99.0)]));
    aggregator.wait_for_node("node", "grade", "fail");
    let (metrics, file) = (aggregator.text("/metrics"), aggregator.dir.path().join("metrics"));
    fs::write(&file, &metrics).unwrap();
    finish(Command::new("promtool").args(["check", "metrics"]).stdin(File::open(file).unwrap()))
        .exits(0);

    let file = aggregator.dir.path().join("checks");
    fs::write(&file, aggregator.text("/metrics/checks")).unwrap();
    finish(Command::new("promtool").args(["check", "metrics"]).stdin(File::open(file).unwrap()))
        .exits(0);

    let rules = fs::read_to_string(format!("{RULES}/rules.yml")).unwrap();
    let words = rules.split(|c: char| !c.is_ascii_lowercase() && c != '_');
    let asked_for: Vec<_> = words.filter(|word| word.starts_with("nodewell_")).collect();
    assert!(asked_for.len() > 4);
    for name in asked_for {
        assert!(metrics.contains(&format!("# TYPE {name} ")), "there is no {name}");
    }
}

#[test]
fn alertmanager_fires_and_resolves_with_the_fleet() {
    // The lab has a network of its own, so the port is free.
    const ADDRESS: &str = "127.0.0.1:9093";
    let dir = TempDir::new().unwrap();
    fs::write(
        dir.path().join("config.yml"),
        "{route: {receiver: none}, receivers: [{name: none}]}",
    )
    .unwrap();
    let mut alertmanager = Command::new("prometheus-alertmanager");
    alertmanager.args([
        "--config.file=config.yml",
        "--storage.path=.",
        "--cluster.listen-address=",
    ]);
    let _alertmanager =
        Daemon::start(alertmanager.args(["--web.listen-address", ADDRESS]).current_dir(&dir));

    let config = format!("[[alerts.webhook]]\nurl = 'http://{ADDRESS}'\nformat = 'alertmanager'");
    let aggregator = Aggregator::with_config(&format!("[fleet]\nleft_grace = '1s'\n{config}"));
    let fires = |expected: &[&str]| {
        wait_until(&format!("{expected:?} to fire"), || {
            let answer = aggregator.http.get(format!("http://{ADDRESS}/api/v2/alerts")).send();
            answer.and_then(|answer| answer.json::<Vec<Value>>()).is_ok_and(|alerts| {
                alerts.iter().map(|alert| &alert["labels"]["alertname"]).eq(expected)
            })
        });
    };
    let node = Simulated::join(&aggregator, "node");
    node.grade(Warn, "warm");
    fires(&["NodewellCheckWarning"]);
    node.grade(Fail, "hot");
    fires(&["NodewellCheckFailing"]);
    node.grade(Pass, "cool");
    fires(&[]);
    node.say_goodbye();
    fires(&["NodewellNodeLost"]);
}

/// It has one of each thing that the dashboard shows, and a drive that fails.
fn whole_host() -> (SmallDisk, Host) {
    let host = Host::new("gpu-1").with_nvme();
    let tree = &host.tree;
    host.set_nvme_read_only(true);
    tree.set_memory(32, 0, 0);
    tree.add_nic("eth0", "0000:05:00.0", "ice");
    tree.add_chip(
        "hwmon0",
        "sys/devices/platform/chip.0",
        &[("name", "chip"), ("temp1_input", "41000"), ("fan1_input", "1200")],
    );
    let stalls =
        ["some", "full"].map(|it| format!("{it} avg10=0.10 avg60=0.10 avg300=0.10 total=9"));
    let stalls = stalls.join("\n");
    tree.fill("proc/pressure", &["cpu", "memory", "io"].map(|name| (name, stalls.as_str())));
    let disk = SmallDisk::mount(&tree.path("tmp"), 64);
    let mounts = fs::read_to_string("/proc/self/mountinfo").unwrap();
    let root = tree.root().to_str().unwrap();
    tree.write(
        "proc/1/mountinfo",
        mounts.lines().find(|it| it.contains(root)).unwrap().replace(root, ""),
    );
    (disk, host)
}

#[test]
fn prometheus_scrapes_the_readings_and_answers_each_query_of_the_dashboard() {
    const ADDRESS: &str = "127.0.0.1:9090";
    let aggregator = Aggregator::with_config("[[group]]\nname = 'gpu'\nnodes = ['gpu-*']");
    let (_disk, host) = &whole_host();
    let _agent = host.start_agent(&aggregator);
    aggregator.wait_for_node("gpu-1", "grade", "fail");

    let job = serde_json::json!({
        "job_name": "nodewell-checks", "metrics_path": "/metrics/checks", "scrape_interval": "1s",
        "authorization": { "credentials_file": "state/keys/read.token" },
        "static_configs": [{ "targets": [aggregator.url.trim_start_matches("http://")] }],
    });
    fs::write(aggregator.dir.path().join("prometheus.yml"), format!("scrape_configs: [{job}]"))
        .unwrap();
    let mut prometheus = Command::new("prometheus");
    prometheus.args([
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=series",
        "--web.listen-address",
        ADDRESS,
    ]);
    let _prometheus = Daemon::start(prometheus.current_dir(&aggregator.dir));
    let ask = |query: &str| {
        let request = aggregator
            .http
            .get(format!("http://{ADDRESS}/api/v1/query"))
            .query(&[("query", query)]);
        Some(request.send().ok()?.json::<Value>().ok()?["data"]["result"].get(0)?.clone())
    };
    let wear = wait_for("a scrape", || {
        ask(r#"nodewell_host_check_value{identity="S1", key="percentage_used"}"#)
    });
    assert!(wear["metric"]["node"] == "gpu-1" && wear["value"][1] == "3", "{wear}");

    // As Grafana does, each variable is filled in from those before it.
    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let mut variables = Vec::<(String, String)>::new();
    let filled = |query: &Value, variables: &[(String, String)]| {
        variables.iter().fold(query.as_str().unwrap().to_owned(), |text, (name, value)| {
            text.replace(name, value)
        })
    };
    for variable in &dashboard["templating"]["list"].as_array().unwrap()[1..] {
        let query = filled(&variable["query"], &variables);
        let (selector, label) =
            query["label_values(".len()..query.len() - 1].rsplit_once(", ").unwrap();
        let value = ask(selector).unwrap()["metric"][label].as_str().unwrap().to_owned();
        variables.push((format!("${}", variable["name"].as_str().unwrap()), value));
    }
    let panels = dashboard["panels"].as_array().unwrap().iter();
    let queries: Vec<_> = panels
        .flat_map(|it| it["targets"].as_array().unwrap())
        .map(|it| filled(&it["expr"], &variables))
        .collect();
    let empty: Vec<_> = queries.iter().filter(|query| ask(query).is_none()).collect();
    assert!(queries.len() > 10 && empty.is_empty(), "{empty:#?}");
}
