# promtool test rules alerts_test.yml
#
# Each test lists all that fires at a moment, so its healthy series show what must stay quiet too.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: nothing is scraped
    interval: 1m
    input_series:
      - {series: 'up{job="node"}', values: 0x10}
    promql_expr_test:
      - &quiet
        expr: count without (alertstate, job, severity) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - <<: *quiet
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="KvitNotScraped"}', value: 1}

  - name: a node that is down, and one that restarts
    interval: 1m
    input_series:
      - {series: 'up{job="kvit", instance="a"}', values: 1 1 1 0x5}
      - {series: 'up{job="kvit", instance="b"}', values: 1 1 1 0 1x4}
    promql_expr_test:
      - *quiet
    alert_rule_test:
      - alertname: KvitDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: kvit, instance: a, severity: critical}
            exp_annotations:
              summary: kvit at a does not answer.
              runbook_url: docs/reference/runbook.md#kvitdown

  - name: stores that are away, full, hung and slow, beside one that is busy and one that failed once
    interval: 1m
    input_series:
      - &up {series: 'up{job="kvit"}', values: 1x60}
      - {series: 'kvit_store_up{instance="away"}', values: 0x20}
      - {series: 'kvit_store_up{instance="once"}', values: 1x18 0 1}
      - {series: 'kvit_commit_failures_total{instance="full"}', values: 0+30x20}
      - {series: 'kvit_commit_failures_total{instance="once"}', values: 0x17 4x2}
      - {series: 'kvit_waiting_writes{instance="hung"}', values: 3x20}
      - {series: 'kvit_commit_latency_seconds_count{instance="hung"}', values: 70x20}
      - {series: 'kvit_waiting_writes{instance="busy"}', values: 90x20}
      - {series: 'kvit_commit_latency_seconds_count{instance="busy"}', values: 0+600x20}
      - {series: 'kvit_commit_latency_seconds_bucket{instance="busy", le="0.5"}', values: 0+590x20}
      - {series: 'kvit_commit_latency_seconds_bucket{instance="busy", le="+Inf"}', values: 0+600x20}
      - {series: 'kvit_commit_latency_seconds_bucket{instance="slow", le="0.5"}', values: 0+10x20}
      - {series: 'kvit_commit_latency_seconds_bucket{instance="slow", le="2"}', values: 0+60x20}
      - {series: 'kvit_commit_latency_seconds_bucket{instance="slow", le="+Inf"}', values: 0+60x20}
    promql_expr_test:
      - <<: *quiet
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KvitStoreDown", instance="away"}', value: 1}
          - {labels: '{alertname="KvitStoreNotWriting", instance="full"}', value: 1}
          - {labels: '{alertname="KvitStoreNotWriting", instance="hung"}', value: 1}
          - {labels: '{alertname="KvitStoreSlow", instance="slow"}', value: 1}

  - name: a pool without a working slot matters only if it has receipts to form
    interval: 1m
    input_series:
      - *up
      - {series: 'kvit_pending_receipts{pool="dark", state="queued"}', values: 9x5}
      - {series: 'kvit_slots{pool="dark", state="ready"}', values: 0x5}
      - {series: 'kvit_slots{pool="dark", state="paused"}', values: 2x5}
      - {series: 'kvit_pending_receipts{pool="busy", state="queued"}', values: 9x5}
      - {series: 'kvit_slots{pool="busy", state="ready"}', values: 0x5}
      - {series: 'kvit_slots{pool="busy", state="busy"}', values: 2x5}
      - {series: 'kvit_pending_receipts{pool="shut", state="queued"}', values: 0x5}
      - {series: 'kvit_pending_receipts{pool="shut", state="review"}', values: 1x5}
      - {series: 'kvit_pool_held{pool="busy"}', values: 0x5}
      - {series: 'kvit_pool_held{pool="restored"}', values: 1x5}
    promql_expr_test:
      - <<: *quiet
        exp_samples:
          - {labels: '{alertname="KvitPoolStopped", pool="dark"}', value: 1}
          - {labels: '{alertname="KvitPoolHeld", pool="restored"}', value: 1}

  - name: two nodes tell of one waiting receipt, and a hold is no wait
    interval: 1m
    input_series:
      - *up
      - {series: 'kvit_pending_age_seconds{instance="a", pool="main", state="queued"}', values: 0+60x20}
      - {series: 'kvit_pending_age_seconds{instance="b", pool="main", state="queued"}', values: 0+60x20}
      - {series: 'kvit_pool_hold_seconds{instance="a", pool="main"}', values: 0x20}
      - {series: 'kvit_pool_hold_seconds{instance="b", pool="main"}', values: 0x20}
      - {series: 'kvit_pending_age_seconds{instance="a", pool="held", state="queued"}', values: 0+60x20}
      - {series: 'kvit_pool_hold_seconds{instance="a", pool="held"}', values: 1800x20}
    promql_expr_test:
      - {<<: *quiet, eval_time: 11m}
    alert_rule_test:
      - alertname: KvitReceiptsWaiting
        eval_time: 12m
        exp_alerts:
          - exp_labels: {pool: main, severity: critical}
            exp_annotations:
              summary: A receipt of pool main has waited 12m 0s.
              runbook_url: docs/reference/runbook.md#kvitreceiptswaiting

  - name: a doubt that lasts, and a failure that is forgotten after a quarter of an hour
    interval: 1m
    input_series:
      - *up
      - {series: 'kvit_oldest_doubt_age_seconds', values: 0+60x10 0.7x20}
      - {series: 'kvit_receipts_finished_total{pool="main", state="failed"}', values: 7x5 8x25}
      - {series: 'kvit_receipts_finished_total{pool="fine", state="done"}', values: 0+900x30}
    promql_expr_test:
      - *quiet
      - <<: *quiet
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="KvitReceiptInDoubt"}', value: 1}
          - {labels: '{alertname="KvitReceiptsFailing", pool="main"}', value: 1}
      - {<<: *quiet, eval_time: 25m}

  - name: a restore takes the count of failures back, and that is no failure
    interval: 1m
    input_series:
      - *up
      - {series: 'kvit_receipts_finished_total{pool="main", state="failed"}', values: 9x5 7x25}
    promql_expr_test:
      - {<<: *quiet, eval_time: 8m}

  - name: a review with an alert of its own is told again only when it is overdue
    interval: 1m
    input_series:
      - *up
      - {series: 'kvit_open_reviews{kind="poison"}', values: 2x10}
      - {series: 'kvit_overdue_reviews{kind="poison"}', values: 0x10}
      - {series: 'kvit_open_reviews{kind="outage"}', values: 1x10}
      - {series: 'kvit_overdue_reviews{kind="outage"}', values: 0x5 1x4}
      - {series: 'kvit_open_reviews{kind="foreign_document"}', values: 1x10}
      - {series: 'kvit_open_reviews{kind="drive_ending"}', values: 1x10}
    promql_expr_test:
      - *quiet
      - <<: *quiet
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="KvitReviewOpen", kind="poison"}', value: 1}
          - {labels: '{alertname="KvitReviewOverdue", kind="outage"}', value: 1}
          - {labels: '{alertname="KvitDriveEnding"}', value: 1}

  - name: slots that are out of work, but not those that an operator has paused
    interval: 1m
    input_series:
      - *up
      - {series: 'kvit_device_slots{device="dark", state="offline"}', values: 112x10}
      - {series: 'kvit_device_slots{device="blinks", state="offline"}', values: 0x4 3 3 0x3}
      - {series: 'kvit_device_slots{device="odd", state="blocked"}', values: 1x10}
      - {series: 'kvit_device_slots{device="full", state="spent"}', values: 1x10}
      - {series: 'kvit_device_slots{device="resting", state="paused"}', values: 112x10}
    promql_expr_test:
      - <<: *quiet
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="KvitDeviceOffline", device="dark"}', value: 1}
          - {labels: '{alertname="KvitSlotBlocked", device="odd"}', value: 1}
          - {labels: '{alertname="KvitDriveSpent", device="full"}', value: 1}

  - name: drives on either side of each limit
    interval: 1m
    input_series:
      - *up
      - {series: 'kvit_drive_life_seconds{device="bad"}', values: 172800x20}
      - {series: 'kvit_drive_life_seconds{device="good"}', values: 259200x20}
      - {series: 'kvit_drive_ofd_backlog_age_seconds{device="bad"}', values: 86401x20}
      - {series: 'kvit_drive_ofd_backlog_age_seconds{device="good"}', values: 86400x20}
      - {series: 'kvit_drive_clock_drift_seconds{device="bad"}', values: 301x20}
      - {series: 'kvit_drive_clock_drift_seconds{device="good"}', values: 300x20}
    promql_expr_test:
      - <<: *quiet
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KvitDriveSpent", device="bad"}', value: 1}
          - {labels: '{alertname="KvitOfdBehind", device="bad"}', value: 1}
          - {labels: '{alertname="KvitClockDrift", device="bad"}', value: 1}

  - name: devices that answer badly, beside a busy one with rare doubts and a quiet one with few
    interval: 1m
    input_series:
      - *up
      - {series: 'kvit_doubts_total{device="flaky"}', values: 0+10x30}
      - {series: 'kvit_device_latency_seconds_count{device="flaky"}', values: 0+100x30}
      - {series: 'kvit_doubts_total{device="busy"}', values: 0+10x30}
      - {series: 'kvit_device_latency_seconds_count{device="busy"}', values: 0+9000x30}
      - {series: 'kvit_doubts_total{device="quiet"}', values: 0x9 1x9 2x10}
      - {series: 'kvit_device_latency_seconds_count{device="quiet"}', values: 0+1x30}
      - {series: 'kvit_device_latency_seconds_bucket{device="busy", le="1"}', values: 0+8990x30}
      - {series: 'kvit_device_latency_seconds_bucket{device="busy", le="+Inf"}', values: 0+9000x30}
      - {series: 'kvit_device_latency_seconds_bucket{device="slow", le="5"}', values: 0+5x30}
      - {series: 'kvit_device_latency_seconds_bucket{device="slow", le="15"}', values: 0+10x30}
      - {series: 'kvit_device_latency_seconds_bucket{device="slow", le="+Inf"}', values: 0+10x30}
    promql_expr_test:
      - <<: *quiet
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KvitDeviceUnreliable", device="flaky"}', value: 1}
          - {labels: '{alertname="KvitDeviceSlow", device="slow"}', value: 1}

  - name: a paused subscription is not down, and its events still age
    interval: 1m
    input_series:
      - *up
      - {series: 'kvit_subscription_up{subscription="erp"}', values: 0x20}
      - {series: 'kvit_subscription_paused{subscription="erp"}', values: 0x20}
      - {series: 'kvit_subscription_up{subscription="bus"}', values: 0x20}
      - {series: 'kvit_subscription_paused{subscription="bus"}', values: 1x20}
      - {series: 'kvit_oldest_undelivered_event_age_seconds{subscription="bus"}', values: 0+60x20}
    promql_expr_test:
      - <<: *quiet
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="KvitDeliveryDown", subscription="erp"}', value: 1}
      - <<: *quiet
        eval_time: 17m
        exp_samples:
          - {labels: '{alertname="KvitDeliveryDown", subscription="erp"}', value: 1}
          - {labels: '{alertname="KvitEventsUndelivered", subscription="bus"}', value: 1}

  - name: an outbox is in trouble once the last node has lost it
    interval: 1m
    input_series:
      - *up
      - {series: 'kvit_source_up{instance="a", source="db"}', values: 0x20}
      - {series: 'kvit_source_up{instance="b", source="db"}', values: 1x10 0x9}
      - series: 'kvit_oldest_uncollected_outbox_row_age_seconds{instance="a", source="db"}'
        values: 0+60x20
      - series: 'kvit_oldest_uncollected_outbox_row_age_seconds{instance="b", source="db"}'
        values: 0x10 60+60x9
    promql_expr_test:
      - {<<: *quiet, eval_time: 12m}
      - <<: *quiet
        eval_time: 17m
        exp_samples:
          - {labels: '{alertname="KvitSourceDown", source="db"}', value: 1}
          - {labels: '{alertname="KvitOutboxUncollected", source="db"}', value: 1}

  - name: a source with a long queue is stuck only if it is held or takes nothing
    interval: 1m
    input_series:
      - *up
      - {series: 'kvit_source_held{source="held"}', values: 1x20}
      - {series: 'kvit_source_lag_commands{source="deaf"}', values: 40x20}
      - {series: 'kvit_source_commands_total{source="deaf"}', values: 7x20}
      - {series: 'kvit_source_lag_commands{source="busy"}', values: 90000x20}
      - {series: 'kvit_source_commands_total{source="busy"}', values: 0+5000x20}
      - {series: 'kvit_source_lag_commands{source="idle"}', values: 0x20}
      - {series: 'kvit_source_commands_total{source="idle"}', values: 7x20}
    promql_expr_test:
      - <<: *quiet
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="KvitSourceStuck", source="held"}', value: 1}
          - {labels: '{alertname="KvitSourceStuck", source="deaf"}', value: 1}

  - name: retention that is held up, and one that takes a minute over an event that was the newest
    interval: 1m
    input_series:
      - *up
      - {series: 'kvit_retention_lag_seconds{job="kvit"}', values: 0 900000 0x20 86400+60x20}
    promql_expr_test:
      - {<<: *quiet, eval_time: 20m}
      - <<: *quiet
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="KvitRetentionBehind"}', value: 1}

  - name: reconciliation that is late, that takes its time, and that is turned off
    interval: 1m
    input_series:
      - *up
      - {series: 'kvit_oldest_reconciliation_age_seconds{job="kvit"}', values: 172801x60}
      - {series: 'kvit_reconciliation_period_seconds{job="kvit"}', values: 86400x60}
      - {series: 'kvit_oldest_reconciliation_age_seconds{job="kvit-busy"}', values: 130000x60}
      - {series: 'kvit_reconciliation_period_seconds{job="kvit-busy"}', values: 86400x60}
      - {series: 'kvit_oldest_reconciliation_age_seconds{job="kvit-off"}', values: 900000x60}
      - {series: 'kvit_open_reviews{kind="archive_differs"}', values: 1x60}
    promql_expr_test:
      - <<: *quiet
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="KvitReconciliationLate"}', value: 1}
          - {labels: '{alertname="KvitArchiveDiffers"}', value: 1}
