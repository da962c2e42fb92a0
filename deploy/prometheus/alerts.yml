# Each alert has an entry of its name in docs/monitoring.md.
# Every worker reports the ledger's gauges, so they are taken by max, and never added up.
groups:
  - name: datacall
    rules:
      - alert: DatacallNoWorker
        expr: max by (job) (up{job=~"datacall.*"}) == 0 or absent(up{job=~"datacall.*"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker answers.
          runbook: docs/monitoring.md#datacallnoworker

      - alert: DatacallWorkerNotReady
        expr: datacall_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the broker or the database."
          runbook: docs/monitoring.md#datacallworkernotready

      - alert: DatacallDeadlineNear
        expr: min by (job) (datacall_next_deadline_timestamp_seconds) - time() < 48 * 3600
        labels: {severity: warning}
        annotations:
          summary: A call that has not been sent is due in {{ $value | humanizeDuration }}.
          runbook: docs/monitoring.md#datacalldeadlinenear

      # Keep the second bound above limits.time.
      - alert: DatacallCallStuck
        expr: |
          max by (job, state) (datacall_call_oldest_seconds{state="approved"}) > 30 * 60
          or max by (job, state) (datacall_call_oldest_seconds{state="running"}) > 90 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A call has been {{ $labels.state }} for {{ $value | humanizeDuration }}.
          runbook: docs/monitoring.md#datacallcallstuck

      - alert: DatacallOutboxNotDraining
        expr: max by (job) (datacall_outbox_age_seconds) > 10 * 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A message has waited {{ $value | humanizeDuration }} for the broker.
          runbook: docs/monitoring.md#datacalloutboxnotdraining

      - alert: DatacallMessageSetAside
        expr: max by (job) (datacall_unpublishable_messages) > 0
        labels: {severity: critical}
        annotations:
          summary: The broker refused a message for its size, so the node lacks part of a result.
          runbook: docs/monitoring.md#datacallmessagesetaside

      - alert: DatacallLedgerRecovered
        expr: time() - max by (job) (datacall_last_recovery_timestamp_seconds > 0) < 24 * 3600
        labels: {severity: warning}
        annotations:
          summary: The ledger was out of step with the node, as after a restore or a failover.
          runbook: docs/monitoring.md#datacallledgerrecovered

      - alert: DatacallPublishingPaused
        expr: max by (job) (datacall_paused_results + datacall_policy_paused) > 0
        labels: {severity: critical}
        annotations:
          summary: After a restore, results wait until a person lets them leave.
          runbook: docs/monitoring.md#datacallpublishingpaused

      - alert: DatacallWorkersDiffer
        expr: max by (job) (datacall_worker_policies) > 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Workers have different policies or signing keys.
          runbook: docs/monitoring.md#datacallworkersdiffer

      - alert: DatacallFeedLate
        expr: max by (job, feed) (datacall_feed_late) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The feed {{ $labels.feed }} is late.
          runbook: docs/monitoring.md#datacallfeedlate

      - alert: DatacallFeedHeld
        expr: max by (job, feed) (datacall_feed_held_runs) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A run of the feed {{ $labels.feed }} waits to be accepted or rejected.
          runbook: docs/monitoring.md#datacallfeedheld
