groups:
  - name: oversight
    rules:
      - alert: ServiceDown
        expr: up == 0
        for: 2m
        annotations:
          summary: "{{ $labels.job }} is not answering. See `docker compose logs {{ $labels.job }}`."

      - alert: RunnerStuck
        expr: time() - oversight_runner_heartbeat_timestamp_seconds > 120
        for: 1m
        annotations:
          summary: The runner's loop has stopped. Restarting it loses nothing.

      - alert: SubmissionsHeldUp
        expr: oversight_submissions_stalled > 0
        for: 5m
        annotations:
          summary: A fault of the host's is holding work up. See `docker compose logs runner`.

      - alert: QueueSlow
        expr: time() - (oversight_queue_oldest_timestamp_seconds > 0) > 6 * 3600
        annotations:
          summary: Some work has been in the queue for over six hours.

      - alert: DiskLow
        expr: oversight_disk_free_bytes < 10e9
        for: 5m
        annotations:
          summary: Under 10 GB is free. `oversight host prune` deletes old uploads.
