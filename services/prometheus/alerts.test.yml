# promtool test rules alerts.test.yml. Each alert is quiet before its trouble, and fires after it.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a restart is no alarm, and a service that stays down is
    interval: 1m
    input_series:
      - { series: 'up{job="archive"}', values: 1 0 1 1 0x5 }
    alert_rule_test:
      - { alertname: ServiceDown, eval_time: 3m }
      - alertname: ServiceDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: { job: archive }
            exp_annotations: { summary: archive is not answering. See `docker compose logs archive`. }

  - name: the heartbeat stops
    interval: 1m
    input_series:
      - { series: oversight_runner_heartbeat_timestamp_seconds, values: 0+60x10 600x10 }
    alert_rule_test:
      - { alertname: RunnerStuck, eval_time: 10m }
      - alertname: RunnerStuck
        eval_time: 15m
        exp_alerts: [exp_annotations: { summary: The runner's loop has stopped. Restarting it loses nothing. }]

  - name: retries keep failing
    interval: 1m
    input_series:
      - { series: oversight_submissions_stalled, values: 0 1 1 0 2x10 }
    alert_rule_test:
      - { alertname: SubmissionsHeldUp, eval_time: 6m }
      - alertname: SubmissionsHeldUp
        eval_time: 10m
        exp_alerts:
          - exp_annotations: { summary: A fault of the host's is holding work up. See `docker compose logs runner`. }

  - name: an empty queue is never old
    interval: 1m
    input_series:
      - { series: oversight_queue_oldest_timestamp_seconds, values: 0x479 28800x480 }
    alert_rule_test:
      - { alertname: QueueSlow, eval_time: 7h }
      - { alertname: QueueSlow, eval_time: 13h }
      - alertname: QueueSlow
        eval_time: 15h
        exp_alerts: [exp_annotations: { summary: Some work has been in the queue for over six hours. }]

  - name: the disk fills
    interval: 1m
    input_series:
      - { series: oversight_disk_free_bytes, values: 50000000000x10 9000000000x10 }
    alert_rule_test:
      - { alertname: DiskLow, eval_time: 10m }
      - alertname: DiskLow
        eval_time: 17m
        exp_alerts: [exp_annotations: { summary: Under 10 GB is free. `oversight host prune` deletes old uploads. }]
