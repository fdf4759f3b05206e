//! `/metrics`, the shipped rules and the Alertmanager format, judged by the real tools.

use std::fs::{self, File};
use std::process::Command;

use nodewell_proto::Grade::{Fail, Pass, Warn};
use nodewell_tests::fleet::{Aggregator, Simulated, sample_of, sensor};
use nodewell_tests::{Daemon, finish, wait_until};
use serde_json::Value;
use tempfile::TempDir;

const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../packaging/prometheus");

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
