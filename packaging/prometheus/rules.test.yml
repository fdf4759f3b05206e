# promtool test rules rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a failure fires at once, a warning when it lasts, and neither when silenced
    interval: 1m
    input_series:
      - {series: 'nodewell_check_problem{node="a",check="disk.smart",subject="nvme0",grade="fail",silenced="false"}', values: 1x3 stale}
      - {series: 'nodewell_check_problem{node="b",check="disk.smart",subject="nvme0",grade="fail",silenced="true"}', values: 1x20}
      - {series: 'nodewell_check_problem{node="c",check="disk.space",subject="/",grade="warn",silenced="false"}', values: 1x20}
      - {series: 'nodewell_check_problem{node="d",check="disk.space",subject="/",grade="warn",silenced="true"}', values: 1x20}
    alert_rule_test:
      - eval_time: 0m
        alertname: NodewellCheckFailing
        exp_alerts:
          - exp_labels: {severity: critical, node: a, check: disk.smart, subject: nvme0, grade: fail, silenced: "false"}
            exp_annotations: {summary: disk.smart nvme0 fails on a}
      - {eval_time: 5m, alertname: NodewellCheckFailing, exp_alerts: []}
      - {eval_time: 14m, alertname: NodewellCheckWarning, exp_alerts: []}
      - eval_time: 15m
        alertname: NodewellCheckWarning
        exp_alerts:
          - exp_labels: {severity: warning, node: c, check: disk.space, subject: /, grade: warn, silenced: "false"}
            exp_annotations: {summary: disk.space / warns on c}

  - name: a lost node fires, and one that left or is silenced does not
    interval: 1m
    input_series:
      - {series: 'nodewell_node_state{node="a",state="lost",silenced="false"}', values: 1x5}
      - {series: 'nodewell_node_state{node="b",state="lost",silenced="true"}', values: 1x5}
      - {series: 'nodewell_node_state{node="c",state="left",silenced="false"}', values: 1x5}
    alert_rule_test:
      - eval_time: 1m
        alertname: NodewellNodeLost
        exp_alerts:
          - exp_labels: {severity: critical, node: a, state: lost, silenced: "false"}
            exp_annotations: {summary: a does not report}

  - name: many lost nodes are at least three, and over a quarter
    interval: 1m
    input_series:
      - {series: 'nodewell_nodes{state="lost"}', values: 2 3 6}
      - {series: 'nodewell_nodes{state="online"}', values: 2 17 14}
    alert_rule_test:
      - {eval_time: 0m, alertname: NodewellManyNodesLost, exp_alerts: []}
      - {eval_time: 1m, alertname: NodewellManyNodesLost, exp_alerts: []}
      - eval_time: 2m
        alertname: NodewellManyNodesLost
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "6 nodes are lost, over a quarter of the fleet"}

  - name: the aggregator's own faults fire, but one failed post or scrape does not
    interval: 1m
    input_series:
      - {series: 'nodewell_alarm{name="fleet.database"}', values: 1x2}
      - {series: 'nodewell_webhook_failures_total', values: 0 1x19 2+1x20}
      - {series: 'up{job="nodewell"}', values: 1 0 1x18 0x20}
    alert_rule_test:
      - eval_time: 1m
        alertname: NodewellAlarm
        exp_alerts:
          - exp_labels: {severity: critical, name: fleet.database}
            exp_annotations: {summary: The aggregator raised fleet.database}
      - {eval_time: 12m, alertname: NodewellWebhookFailing, exp_alerts: []}
      - eval_time: 35m
        alertname: NodewellWebhookFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A webhook does not take the aggregator's alerts}
      - {eval_time: 6m, alertname: NodewellDown, exp_alerts: []}
      - eval_time: 30m
        alertname: NodewellDown
        exp_alerts:
          - exp_labels: {severity: critical, job: nodewell}
            exp_annotations: {summary: "The aggregator cannot be scraped, so no hardware is watched"}
