//! `/metrics/checks`.

use nodewell_proto::Check;
use nodewell_proto::Grade::{Fail, Pass};
use nodewell_tests::fleet::{Aggregator, Host, Simulated, sample_of, sensor};
use nodewell_tests::{agent, finish};

#[test]
fn a_node_has_the_series_of_its_own_report() {
    let (aggregator, host) = (Aggregator::start(), Host::new("n").with_nvme());
    let _agent = host.start_agent(&aggregator);
    aggregator.wait_for_node("n", "grade", "pass");
    let report = finish(agent().args(["report", "--format=prometheus", "--root"]).arg(host.root()));
    let served =
        aggregator.text("/metrics/checks").replace("node=\"n\",", "").replace("{node=\"n\"}", "");
    let wanted = report.says(r#"identity="S1",key="percentage_used"} 3"#).stdout;
    for line in
        wanted.lines().filter(|it| !it.contains("timestamp_seconds ") && !it.contains("workload."))
    {
        assert!(served.lines().any(|it| it == line), "{line} is not in {served}");
    }
}

#[test]
fn a_node_has_a_bounded_number_of_series_and_its_faults_are_among_them() {
    let aggregator = Aggregator::start();
    let [node, other] = ["n", "other"].map(|name| Simulated::join(&aggregator, name));
    let grade = |number| if number == 1_499 { Fail } else { Pass };
    let mut checks: Vec<_> =
        (0..1_500).map(|it| sensor(&it.to_string(), grade(it), 40.0)).collect();
    checks.push(Check { id: "workload.cpu".into(), ..sensor("job", Pass, 1.0) });
    node.feed(sample_of(checks));
    aggregator.wait_for_node("n", "grade", "fail");

    let text = aggregator.text("/metrics/checks?node=n");
    assert_eq!(text.lines().filter(|line| line.starts_with("nodewell_host_check_")).count(), 2_000);
    assert!(text.contains("nodewell_host_series_dropped{node=\"n\"} 1000\n"));
    assert!(text.contains(r#"identity="chip/1499",key="temperature_celsius"} 40"#));
    assert!(!text.contains("workload") && !text.contains("other"));
    assert_eq!(aggregator.request("/metrics/checks?group=none").status(), 404);

    // A reading from before must not pass for a current one.
    other.say_goodbye();
    aggregator.wait_for_node("other", "state", "left");
    let text = aggregator.text("/metrics/checks?node=oth*");
    assert!(
        text.contains(r#"grade{node="other",grade="unknown"} 1"#) && !text.contains("celsius"),
        "{text}"
    );
}
