# A whole configuration for Prometheus. One job is one installation, with a target for each node.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: kvit
    authorization:
      credentials_file: kvit.token  # of an operator with role = "read_only"
    static_configs:
      - targets: ["127.0.0.1:8054"]
