# For a cluster with web: listen: ":8080". List every server host: only the one in charge answers.
scrape_configs:
  - job_name: torsion
    static_configs:
      - targets: ["head.example.org:8080"]
rule_files:
  - alerts.yml
