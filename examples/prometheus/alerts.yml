groups:
  - name: torsion
    rules:
      - alert: TorsionDown
        expr: max by (job) (up{job="torsion"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No server answers. Running jobs carry on, but none starts.
      - alert: TorsionCannotStore
        expr: torsion_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The server cannot store changes. Check its disk, or etcd.
      - alert: TorsionBackupsFail
        expr: torsion_backup_failed == 1 or torsion_backup_copy_failed == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Backups are not being taken, or not copied away. torsion status says why.
      - alert: TorsionNodesDown
        expr: torsion_nodes{state="down"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes are down. pbsnodes -ln lists them."
      - alert: TorsionEditRefused
        expr: torsion_config_refused == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The last edit of the configuration is not in force. torsion status says why.
      - alert: TorsionSchedulerPaused
        expr: torsion_scheduler_paused == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Scheduling has been paused for an hour.
      - alert: TorsionJobsCannotRun
        expr: torsion_waiting_jobs{reason="impossible"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} jobs cannot run as the cluster is now configured. showq -b -v lists them."
      - alert: TorsionLongWait
        expr: torsion_longest_wait_seconds > 2 * 24 * 3600
        labels: {severity: info}
        annotations:
          summary: "A job in {{ $labels.queue }} has waited {{ $value | humanizeDuration }}."
