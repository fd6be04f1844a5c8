global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: switchpoint
    authorization: {credentials_file: /keys/api-key}
    static_configs:
      - targets: ["switchpoint:8000"]
  # Add your own targets here. Each of their series becomes a stream.

remote_write:
  - url: http://switchpoint:8000/api/v1/write
    authorization: {credentials_file: /keys/api-key}
    write_relabel_configs:
      - {source_labels: [job], regex: switchpoint, action: drop}
