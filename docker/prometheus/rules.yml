groups:
  - name: switchpoint-health
    rules:
      - alert: SwitchpointDown
        expr: up{job="switchpoint"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} is not answering."}
      - alert: SwitchpointStoreDown
        expr: switchpoint_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot reach Redis."}
      - alert: SwitchpointFailingRequests
        expr: |
          sum by (job) (rate(switchpoint_requests_total{status=~"5.."}[5m]))
            / sum by (job) (rate(switchpoint_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 5% of requests fail: the service is overloaded, or Redis is full."}
      - alert: SwitchpointSkippingSamples
        expr: sum by (job, reason) (rate(switchpoint_samples_skipped_total{reason=~"late|refused|out_of_range|bad_labels"}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Samples keep being skipped as {{ $labels.reason }}."}
      - alert: SwitchpointDestinationDown
        expr: min by (job, destination) (switchpoint_destination_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Alerts cannot be sent to {{ $labels.destination }}."}
      - alert: SwitchpointAlertsLost
        expr: sum by (job, destination) (increase(switchpoint_notifications_total{result=~"dropped|missed"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Some alerts never reached {{ $labels.destination }}."}
      - alert: SwitchpointQueryOverdue
        expr: max by (job, query) (switchpoint_query_overdue_seconds) > 300
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The query {{ $labels.query }} is not being polled."}
