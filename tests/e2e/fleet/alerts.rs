//! Webhooks and silences.

use std::time::Duration;

use nix::sys::signal::Signal::SIGTERM;
use nodewell_proto::Grade::{Fail, Pass, Unknown, Warn};
use nodewell_tests::fleet::{Aggregator, Receiver, Simulated, sample_of, sensor};
use nodewell_tests::{wait_for, wait_until};
use serde_json::{Value, json};

#[test]
fn faults_and_lost_nodes_are_posted_in_each_format() {
    let [plain, slack, manager] = [(); 3].map(|()| Receiver::start());
    let config =
        [plain.config("json"), slack.config("slack"), manager.config("alertmanager")].concat();
    let aggregator = Aggregator::with_config(&format!("[fleet]\nleft_grace = '1s'\n{config}"));
    let node = Simulated::join(&aggregator, "node");
    node.grade(Unknown, "not worth an alert");
    node.grade(Fail, "too hot");
    aggregator.wait_for_node("node", "grade", "fail");
    node.say_goodbye();

    assert_eq!(plain.wait_for_summaries(2), ["too hot", "it left and has not come back"]);
    let event = &plain.bodies()[0]["events"][0];
    assert_eq!(
        ["kind", "node", "check", "subject", "from", "to", "advice"].map(|field| &event[field]),
        ["grade", "node", "thermal.sensor", "cpu", "unknown", "fail", "Check the fans."]
    );
    let text = wait_for("Slack", || Some(slack.bodies().first()?["text"].as_str()?.to_owned()));
    assert!(
        text.starts_with("*node* thermal.sensor cpu: unknown → fail (too hot) Check the fans.")
    );
    wait_until("both to fire at once", || {
        let names = |body: &Value| -> Value {
            body.as_array()
                .unwrap()
                .iter()
                .map(|alert| alert["labels"]["alertname"].clone())
                .collect()
        };
        manager.bodies().last().map(names)
            == Some(json!(["NodewellCheckFailing", "NodewellNodeLost"]))
    });
    assert_eq!(manager.bodies()[0][0]["startsAt"], event["at"]);
}

#[test]
fn an_alert_is_tried_until_it_is_taken_even_over_a_restart() {
    let receiver = Receiver::start();
    receiver.answer_with(503);
    let mut aggregator = Aggregator::with_config(&receiver.config("json"));
    let node = Simulated::join(&aggregator, "node");
    node.grade(Fail, "first");
    wait_until("a second try", || receiver.refused() >= 2);
    node.grade(Pass, "second");
    aggregator.wait_for_events("node", "grade", 2, "id");
    assert!(!aggregator.daemon.output().contains("secret-path"));

    aggregator.stop(SIGTERM);
    receiver.answer_with(200);
    aggregator.start_again();
    assert_eq!(receiver.wait_for_summaries(2), ["first", "second"]);
    node.grade(Warn, "third");
    assert_eq!(receiver.wait_for_summaries(3), ["first", "second", "third"]);
}

#[test]
fn an_alert_outlasts_a_receiver_that_rejects_everything() {
    let receiver = Receiver::start();
    receiver.answer_with(400);
    let aggregator = Aggregator::with_config(&receiver.config("json"));
    let node = Simulated::join(&aggregator, "node");
    node.grade(Fail, "first");
    wait_until("four rejections", || receiver.refused() >= 4);
    receiver.answer_with(200);
    assert_eq!(receiver.wait_for_summaries(1)[0], "first");
}

#[test]
fn an_alert_that_a_working_receiver_rejects_makes_way_for_the_next() {
    let receiver = Receiver::start();
    receiver.reject("first");
    let mut aggregator = Aggregator::with_config(&receiver.config("json"));
    let node = Simulated::join(&aggregator, "node");
    node.grade(Fail, "first");
    node.grade(Pass, "second");
    aggregator.server.daemon.wait_for_line("gave up event");
    node.grade(Warn, "third");
    assert_eq!(receiver.wait_for_summaries(2), ["second", "third"]);
}

#[test]
fn a_webhook_that_takes_nothing_raises_an_alarm_and_its_corrected_url_gets_the_alerts() {
    let [wrong, right] = [(); 2].map(|()| Receiver::start());
    wrong.answer_with(404);
    let aggregator = Aggregator::with_config(&wrong.config("json"));
    let node = Simulated::join(&aggregator, "node");
    node.grade(Fail, "too hot");
    let alarms = || aggregator.text("/api/v1/alarms");
    wait_until("the alarm", || alarms().contains("fleet.webhook:127.0.0.1"));
    assert!(alarms().contains("404") && !alarms().contains("secret-path"));

    aggregator.reconfigure(&right.config("json"));
    assert_eq!(right.wait_for_summaries(1), ["too hot"]);
    wait_until("its end", || !alarms().contains("fleet.webhook"));
}

#[test]
fn a_slow_receiver_gets_an_event_once() {
    let receiver = Receiver::start();
    // Longer than a connection may take to open.
    receiver.delay_next_answer(Duration::from_secs(12));
    let aggregator = Aggregator::with_config(&receiver.config("json"));
    let node = Simulated::join(&aggregator, "node");
    node.grade(Fail, "first");
    receiver.wait_for_summaries(1);
    node.grade(Pass, "second");
    assert_eq!(receiver.wait_for_summaries(2), ["first", "second"]);
}

#[test]
fn a_webhook_is_added_by_a_reload_and_outlives_a_bad_one() {
    let (receiver, aggregator) = (Receiver::start(), Aggregator::start());
    let node = Simulated::join(&aggregator, "node");
    node.grade(Fail, "before");
    aggregator.wait_for_node("node", "grade", "fail");

    let [url, token] = ["url", "bearer"].map(|name| aggregator.dir.path().join(name));
    std::fs::write(&url, format!("\u{feff}{}\r\n", receiver.url)).unwrap();
    std::fs::write(&token, "sesame\n").unwrap();
    // One path is relative to the config file, which is not where the server was started.
    aggregator
        .reconfigure(&format!("[[alerts.webhook]]\nurl_file = 'url'\ntoken_file = {token:?}"));
    aggregator.reconfigure("[[alerts.webhook]]\nurl = 'hooks.example/secret-path'");
    let log = aggregator.daemon.output();
    assert!(log.contains("must start with http") && !log.contains("secret-path"));

    node.grade(Pass, "after");
    let alarm = "the config file was not applied; the aggregator's log says why";
    assert_eq!(receiver.wait_for_summaries(2), [alarm, "after"]);
    assert_eq!(receiver.authorization().unwrap(), "Bearer sesame");
}

#[test]
fn a_silence_holds_back_its_own_alerts_and_ends_with_a_reminder() {
    let receiver = Receiver::start();
    let aggregator = Aggregator::with_config(&receiver.config("json"));
    let node = Simulated::join(&aggregator, "node");
    let silence = |flags: &[&str]| {
        aggregator.cli(&[&["silence", "add", "--reason", "fan on order"], flags].concat())
    };
    silence(&["node", "--for", "1h", "--subject", "cpu"]).exits(0);
    node.feed(sample_of([sensor("cpu", Fail, 99.0), sensor("gpu", Warn, 88.0)]));
    assert_eq!(receiver.wait_for_summaries(1), ["88 °C"]);
    assert_eq!(aggregator.wait_for_events("node", "grade", 2, "silenced"), [true, false]);
    aggregator.wait_for_node("node", "grade", "fail");
    assert!(aggregator.text("/metrics").contains(r#"grade="fail",silenced="true"} 1"#));
    aggregator.cli(&["silence", "list"]).says("node cpu").says("fan on order");

    silence(&["node", "--for", "1s"]).exits(0);
    assert_eq!(receiver.wait_for_summaries(2)[1..], ["thermal.sensor gpu is still warn: 88 °C"]);
    let id = aggregator.json("/api/v1/silences")["silences"][0]["id"].take();
    aggregator.cli(&["silence", "remove", id.as_str().unwrap()]).exits(0);
    assert_eq!(receiver.wait_for_summaries(3)[2..], ["thermal.sensor cpu is still fail: 99 °C"]);

    silence(&["nod", "--for", "1h"]).exits(3).says("there is no node");
    silence(&["--check", "thermal.senso", "--for", "1h"]).exits(3).says("no check matches");
    silence(&["--check", "fleet.kernal", "--for", "1h"]).exits(3).says("no check matches");
    silence(&["--check", "fleet.kernel", "--for", "1h"]).exits(0);
    silence(&["node", "--for", "999999y"]).exits(3).says("at most 10y");
}

#[test]
fn a_fault_is_told_when_its_silence_ends_while_the_node_is_lost() {
    let receiver = Receiver::start();
    let config = format!("[fleet]\nleft_grace = '1s'\n{}", receiver.config("json"));
    let aggregator = Aggregator::with_config(&config);
    let node = Simulated::join(&aggregator, "node");
    aggregator.cli(&["silence", "add", "node", "--for", "1h", "--reason", "a new fan"]).exits(0);
    node.grade(Fail, "too hot");
    aggregator.wait_for_node("node", "grade", "fail");
    node.say_goodbye();
    aggregator.wait_for_node("node", "state", "lost");

    let id = aggregator.json("/api/v1/silences")["silences"][0]["id"].take();
    aggregator.cli(&["silence", "remove", id.as_str().unwrap()]).exits(0);
    assert_eq!(
        receiver.wait_for_summaries(2),
        ["still lost", "thermal.sensor cpu is still fail: too hot"]
    );
}

#[test]
fn the_fleets_kubeconfig_is_looked_for_beside_the_config_file() {
    let aggregator = Aggregator::start();
    aggregator.reconfigure("[fleet.kubernetes]\nkubeconfig = 'missing.kubeconfig'");
    let path = aggregator.dir.path().join("missing.kubeconfig");
    assert!(aggregator.daemon.output().contains(path.to_str().unwrap()));
}
