apiVersion: 1
providers:
  - name: Switchpoint
    type: file
    options: {path: /etc/grafana/dashboards}
