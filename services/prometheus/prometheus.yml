global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - { job_name: agent, static_configs: [targets: ["agent:9451"]] }
  - { job_name: overseer, static_configs: [targets: ["overseer:9452"]] }
  - { job_name: archive, static_configs: [targets: ["archive:9453"]] }
  - { job_name: runner, static_configs: [targets: ["runner:9454"]] }
  - { job_name: web, static_configs: [targets: ["web:9455"]] }
