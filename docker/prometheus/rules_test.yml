# promtool test rules rules_test.yml
rule_files: [rules.yml]

tests:
  - name: an outage alerts, and a blip does not
    interval: 1m
    input_series:
      - {series: 'up{job="switchpoint", instance="a"}', values: "1 0 1 1 0x5"}
      - {series: 'switchpoint_store_up{instance="a"}', values: "1 0 1 1 0x5"}
    alert_rule_test:
      - {eval_time: 3m, alertname: SwitchpointDown}
      - {eval_time: 3m, alertname: SwitchpointStoreDown}
      - eval_time: 7m
        alertname: SwitchpointDown
        exp_alerts:
          - exp_labels: {job: switchpoint, instance: a, severity: critical}
            exp_annotations: {summary: a is not answering.}
      - eval_time: 7m
        alertname: SwitchpointStoreDown
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: a cannot reach Redis.}

  - name: only lasting failures and skips alert
    interval: 1m
    input_series:
      - {series: 'switchpoint_requests_total{job="s", status="200"}', values: "0+100x60"}
      - {series: 'switchpoint_requests_total{job="s", status="503"}', values: "0+1x20 40+20x40"}
      - {series: 'switchpoint_samples_skipped_total{job="s", reason="own"}', values: "0+500x60"}
      - {series: 'switchpoint_samples_skipped_total{job="s", reason="late"}', values: "0+5x60"}
    alert_rule_test:
      - {eval_time: 20m, alertname: SwitchpointFailingRequests}
      - {eval_time: 20m, alertname: SwitchpointSkippingSamples}
      - eval_time: 40m
        alertname: SwitchpointFailingRequests
        exp_alerts:
          - exp_labels: {job: s, severity: warning}
            exp_annotations: {summary: "Over 5% of requests fail: the service is overloaded, or Redis is full."}
      - eval_time: 40m
        alertname: SwitchpointSkippingSamples
        exp_alerts:
          - exp_labels: {job: s, reason: late, severity: warning}
            exp_annotations: {summary: Samples keep being skipped as late.}

  - name: a dead destination, a lost alert and a stuck query
    interval: 1m
    input_series:
      - {series: 'switchpoint_destination_up{job="s", destination="chat"}', values: "1x5 0x25"}
      - {series: 'switchpoint_notifications_total{job="s", destination="chat", result="dropped"}', values: "0x20 1x9"}
      - {series: 'switchpoint_query_overdue_seconds{job="s", query="p99"}', values: "0+60x30"}
    alert_rule_test:
      - {eval_time: 8m, alertname: SwitchpointDestinationDown}
      - {eval_time: 8m, alertname: SwitchpointAlertsLost}
      - {eval_time: 8m, alertname: SwitchpointQueryOverdue}
      - eval_time: 25m
        alertname: SwitchpointDestinationDown
        exp_alerts:
          - exp_labels: {job: s, destination: chat, severity: critical}
            exp_annotations: {summary: Alerts cannot be sent to chat.}
      - eval_time: 25m
        alertname: SwitchpointAlertsLost
        exp_alerts:
          - exp_labels: {job: s, destination: chat, severity: warning}
            exp_annotations: {summary: Some alerts never reached chat.}
      - eval_time: 25m
        alertname: SwitchpointQueryOverdue
        exp_alerts:
          - exp_labels: {job: s, query: p99, severity: warning}
            exp_annotations: {summary: The query p99 is not being polled.}
