# For docker-compose.yml. Elsewhere too, scrape each worker and not their shared address,
# and give each carrier a job whose name starts with datacall: the alerts group by it.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: datacall
    static_configs:
      - targets: ["worker-1:8470", "worker-2:8470"]
