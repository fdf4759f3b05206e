# Alert rules for a Prometheus that scrapes nodewell as the job `nodewell`.
# The grades have already had their delays and hysteresis, so most rules need no `for`.
groups:
  - name: nodewell
    rules:
      - alert: NodewellCheckFailing
        expr: nodewell_check_problem{grade="fail", silenced="false"}
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.check }} {{ $labels.subject }} fails on {{ $labels.node }}"

      - alert: NodewellCheckWarning
        expr: nodewell_check_problem{grade="warn", silenced="false"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.check }} {{ $labels.subject }} warns on {{ $labels.node }}"

      - alert: NodewellNodeLost
        expr: nodewell_node_state{state="lost", silenced="false"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} does not report"

      # One alert that can inhibit the many above: the cause is likely the network.
      - alert: NodewellManyNodesLost
        expr: |
          sum without (state) (nodewell_nodes{state="lost"}) >= 3
          and sum without (state) (nodewell_nodes{state="lost"}) > sum without (state) (nodewell_nodes) / 4
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} nodes are lost, over a quarter of the fleet"

      - alert: NodewellAlarm
        expr: nodewell_alarm
        labels: {severity: critical}
        annotations:
          summary: "The aggregator raised {{ $labels.name }}"

      - alert: NodewellWebhookFailing
        expr: increase(nodewell_webhook_failures_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A webhook does not take the aggregator's alerts

      - alert: NodewellDown
        expr: up{job="nodewell"} == 0 or absent(up{job="nodewell"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The aggregator cannot be scraped, so no hardware is watched
