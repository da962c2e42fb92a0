# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: one worker down is no alert, and both are
    interval: 1m
    input_series:
      - {series: 'up{job="datacall", instance="a"}', values: 0x30}
      - {series: 'up{job="datacall", instance="b"}', values: 1x9 0x20}
    alert_rule_test:
      - {eval_time: 11m, alertname: DatacallNoWorker}
      - eval_time: 12m
        alertname: DatacallNoWorker
        exp_alerts:
          - exp_labels: {job: datacall, severity: critical}
            exp_annotations: {summary: "No worker answers.", runbook: "docs/monitoring.md#datacallnoworker"}

  - name: no target at all is no worker
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: DatacallNoWorker
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No worker answers.", runbook: "docs/monitoring.md#datacallnoworker"}

  - name: a short outage is no alert, and a long one is
    interval: 1m
    input_series:
      - {series: 'datacall_ready{job="datacall", instance="a"}', values: 1 0 0 1 0x20}
      - {series: 'datacall_ready{job="datacall", instance="b"}', values: 1x24}
    alert_rule_test:
      - {eval_time: 8m, alertname: DatacallWorkerNotReady}
      - eval_time: 9m
        alertname: DatacallWorkerNotReady
        exp_alerts:
          - exp_labels: {job: datacall, instance: a, severity: warning}
            exp_annotations: {summary: "a cannot reach the broker or the database.", runbook: "docs/monitoring.md#datacallworkernotready"}

  - name: a deadline 49 hours off alerts once, from 48, until it is met
    interval: 1m
    input_series:
      - {series: 'datacall_next_deadline_timestamp_seconds{job="datacall", instance="a"}', values: 176400x120 stale}
      - {series: 'datacall_next_deadline_timestamp_seconds{job="datacall", instance="b"}', values: 176400x120 stale}
    alert_rule_test:
      - {eval_time: 1h, alertname: DatacallDeadlineNear}
      - eval_time: 2h
        alertname: DatacallDeadlineNear
        exp_alerts:
          - exp_labels: {job: datacall, severity: warning}
            exp_annotations: {summary: "A call that has not been sent is due in 1d 23h 0m 0s.", runbook: "docs/monitoring.md#datacalldeadlinenear"}
      - {eval_time: 122m, alertname: DatacallDeadlineNear}

  - name: a call in the queue is stuck, and one that waits for a person is not
    interval: 1m
    input_series:
      - {series: 'datacall_call_oldest_seconds{job="datacall", instance="a", state="approved"}', values: 0+60x60}
      - {series: 'datacall_call_oldest_seconds{job="datacall", instance="a", state="running"}', values: 0+60x60}
      - {series: 'datacall_call_oldest_seconds{job="datacall", instance="a", state="held"}', values: 864000x60}
    alert_rule_test:
      - {eval_time: 35m, alertname: DatacallCallStuck}
      - eval_time: 40m
        alertname: DatacallCallStuck
        exp_alerts:
          - exp_labels: {job: datacall, state: approved, severity: warning}
            exp_annotations: {summary: "A call has been approved for 40m 0s.", runbook: "docs/monitoring.md#datacallcallstuck"}

  - name: a run past its time limit is stuck
    interval: 1m
    input_series:
      - {series: 'datacall_call_oldest_seconds{job="datacall", instance="a", state="running"}', values: 0+60x100}
    alert_rule_test:
      - {eval_time: 95m, alertname: DatacallCallStuck}
      - eval_time: 100m
        alertname: DatacallCallStuck
        exp_alerts:
          - exp_labels: {job: datacall, state: running, severity: warning}
            exp_annotations: {summary: "A call has been running for 1h 40m 0s.", runbook: "docs/monitoring.md#datacallcallstuck"}

  - name: the age of the outbox is not added up across workers
    interval: 1m
    input_series:
      - {series: 'datacall_outbox_age_seconds{job="datacall", instance="a"}', values: 0+60x20 0}
      - {series: 'datacall_outbox_age_seconds{job="datacall", instance="b"}', values: 0+60x20 0}
    alert_rule_test:
      - {eval_time: 15m, alertname: DatacallOutboxNotDraining}
      - eval_time: 20m
        alertname: DatacallOutboxNotDraining
        exp_alerts:
          - exp_labels: {job: datacall, severity: critical}
            exp_annotations: {summary: "A message has waited 20m 0s for the broker.", runbook: "docs/monitoring.md#datacalloutboxnotdraining"}
      - {eval_time: 21m, alertname: DatacallOutboxNotDraining}

  - name: a message set aside alerts at once
    interval: 1m
    input_series:
      - {series: 'datacall_unpublishable_messages{job="datacall", instance="a"}', values: 0 0 1}
    alert_rule_test:
      - {eval_time: 1m, alertname: DatacallMessageSetAside}
      - eval_time: 2m
        alertname: DatacallMessageSetAside
        exp_alerts:
          - exp_labels: {job: datacall, severity: critical}
            exp_annotations: {summary: "The broker refused a message for its size, so the node lacks part of a result.", runbook: "docs/monitoring.md#datacallmessagesetaside"}

  - name: only the late feed is named
    interval: 1m
    input_series:
      - {series: 'datacall_feed_late{job="datacall", instance="a", feed="claims"}', values: 0 1x10}
      - {series: 'datacall_feed_late{job="datacall", instance="b", feed="claims"}', values: 0 1x10}
      - {series: 'datacall_feed_late{job="datacall", instance="a", feed="agents"}', values: 0x11}
    alert_rule_test:
      - {eval_time: 5m, alertname: DatacallFeedLate}
      - eval_time: 6m
        alertname: DatacallFeedLate
        exp_alerts:
          - exp_labels: {job: datacall, feed: claims, severity: warning}
            exp_annotations: {summary: "The feed claims is late.", runbook: "docs/monitoring.md#datacallfeedlate"}

  - name: a held run has an hour to be decided
    interval: 1m
    input_series:
      - {series: 'datacall_feed_held_runs{job="datacall", instance="a", feed="claims"}', values: 1x70}
      - {series: 'datacall_feed_held_runs{job="datacall", instance="a", feed="agents"}', values: 1x30 0x40}
    alert_rule_test:
      - {eval_time: 59m, alertname: DatacallFeedHeld}
      - eval_time: 61m
        alertname: DatacallFeedHeld
        exp_alerts:
          - exp_labels: {job: datacall, feed: claims, severity: warning}
            exp_annotations: {summary: "A run of the feed claims waits to be accepted or rejected.", runbook: "docs/monitoring.md#datacallfeedheld"}

  - name: a recovery alerts for a day
    interval: 1m
    input_series:
      - {series: 'datacall_last_recovery_timestamp_seconds{job="datacall", instance="a"}', values: 0 0 120x1500}
    alert_rule_test:
      - {eval_time: 1m, alertname: DatacallLedgerRecovered}
      - {eval_time: 1443m, alertname: DatacallLedgerRecovered}
      - eval_time: 2m
        alertname: DatacallLedgerRecovered
        exp_alerts:
          - exp_labels: {job: datacall, severity: warning}
            exp_annotations: {summary: "The ledger was out of step with the node, as after a restore or a failover.", runbook: "docs/monitoring.md#datacallledgerrecovered"}

  - name: either a paused result or a paused policy alerts
    interval: 1m
    input_series:
      - {series: 'datacall_paused_results{job="datacall", instance="a"}', values: 0 2 0 0}
      - {series: 'datacall_policy_paused{job="datacall", instance="a"}', values: 0 0 1 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: DatacallPublishingPaused}
      - {eval_time: 3m, alertname: DatacallPublishingPaused}
      - eval_time: 1m
        alertname: DatacallPublishingPaused
        exp_alerts:
          - exp_labels: {job: datacall, severity: critical}
            exp_annotations: {summary: "After a restore, results wait until a person lets them leave.", runbook: "docs/monitoring.md#datacallpublishingpaused"}
      - eval_time: 2m
        alertname: DatacallPublishingPaused
        exp_alerts:
          - exp_labels: {job: datacall, severity: critical}
            exp_annotations: {summary: "After a restore, results wait until a person lets them leave.", runbook: "docs/monitoring.md#datacallpublishingpaused"}

  - name: a rolling change of policy is no alert, and a lasting difference is
    interval: 1m
    input_series:
      - {series: 'datacall_worker_policies{job="datacall", instance="a"}', values: 2x9 1 2x40}
    alert_rule_test:
      - {eval_time: 40m, alertname: DatacallWorkersDiffer}
      - eval_time: 41m
        alertname: DatacallWorkersDiffer
        exp_alerts:
          - exp_labels: {job: datacall, severity: warning}
            exp_annotations: {summary: "Workers have different policies or signing keys.", runbook: "docs/monitoring.md#datacallworkersdiffer"}
