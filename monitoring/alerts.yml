# Alerts for kvit. docs/reference/monitoring.md describes the metrics, and alerts_test.yml tests
# the rules.
#
# A job is one installation, and its name starts with "kvit". Every node tells the installation's
# series, so rules take their max or min by job and never their sum.
groups:
  - name: kvit-server
    rules:
      - alert: KvitDown
        expr: up{job=~"kvit.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "kvit at {{ $labels.instance }} does not answer."
          runbook_url: docs/reference/runbook.md#kvitdown

      - alert: KvitNotScraped
        expr: absent(up{job=~"kvit.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus has no kvit to watch, so no other alert can fire."
          runbook_url: docs/reference/runbook.md#kvitnotscraped

      - alert: KvitStoreDown
        expr: kvit_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "kvit at {{ $labels.instance }} cannot read its store."
          runbook_url: docs/reference/runbook.md#kvitstoredown

      - alert: KvitStoreNotWriting
        expr: |
          increase(kvit_commit_failures_total[2m]) > 0
          or (min_over_time(kvit_waiting_writes[2m]) > 0
              and increase(kvit_commit_latency_seconds_count[2m]) == 0)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "kvit at {{ $labels.instance }} cannot write to its store."
          runbook_url: docs/reference/runbook.md#kvitstorenotwriting

      - alert: KvitStoreSlow
        expr: histogram_quantile(0.9, rate(kvit_commit_latency_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            Writes to the store take {{ $value | humanizeDuration }} at {{ $labels.instance }}.
          runbook_url: docs/reference/runbook.md#kvitstoreslow

  - name: kvit-receipts
    rules:
      - alert: KvitPoolStopped
        expr: |
          max by (job, pool) (kvit_pending_receipts{state!="review"}) > 0
          unless max by (job, pool) (kvit_slots{state=~"ready|busy"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Pool {{ $labels.pool }} has receipts to form and no working slot."
          runbook_url: docs/reference/runbook.md#kvitpoolstopped

      - alert: KvitPoolHeld
        expr: max by (job, pool) (kvit_pool_held) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Pool {{ $labels.pool }} forms nothing until it is released after a restore."
          runbook_url: docs/reference/runbook.md#kvitpoolheld

      - alert: KvitReceiptsWaiting
        expr: |
          max by (job, pool) (kvit_pending_age_seconds{state="queued"})
          - max by (job, pool) (kvit_pool_hold_seconds) > 10 * 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            A receipt of pool {{ $labels.pool }} has waited {{ $value | humanizeDuration }}.
          runbook_url: docs/reference/runbook.md#kvitreceiptswaiting

      - alert: KvitReceiptInDoubt
        expr: max by (job) (kvit_oldest_doubt_age_seconds) > 5 * 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            For {{ $value | humanizeDuration }} it has been unknown whether a receipt was formed.
          runbook_url: docs/reference/runbook.md#kvitreceiptindoubt

      # Not increase(), to which a count that a restore has taken back is all new.
      - alert: KvitReceiptsFailing
        expr: max by (job, pool) (delta(kvit_receipts_finished_total{state="failed"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Receipts of pool {{ $labels.pool }} have failed, and have no document."
          runbook_url: docs/reference/runbook.md#kvitreceiptsfailing

  - name: kvit-reviews
    rules:
      # The kinds that are left out have alerts of their own.
      - alert: KvitReviewOpen
        expr: |
          max by (job, kind) (kvit_open_reviews{
            kind!~"outage|stalled|doubt|pool_held|sink_down|source_down",
            kind!~"drive_ending|ofd_backlog|clock_drift|archive_differs",
            kind!~"foreign_document|mismatch|lookalike|duplicate",
            kind!~"number_went_back|other_drive|refuses_all"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Reviews of the kind {{ $labels.kind }} wait for a decision."
          runbook_url: docs/reference/runbook.md#kvitreviewopen

      - alert: KvitReviewOverdue
        expr: max by (job, kind) (kvit_overdue_reviews) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Reviews of the kind {{ $labels.kind }} are overdue."
          runbook_url: docs/reference/runbook.md#kvitreviewoverdue

  - name: kvit-devices
    rules:
      - alert: KvitDeviceOffline
        expr: max by (job, device) (kvit_device_slots{state="offline"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Device {{ $labels.device }} has offline slots: {{ $value }}."
          runbook_url: docs/reference/runbook.md#kvitdeviceoffline

      - alert: KvitSlotBlocked
        expr: max by (job, device) (kvit_device_slots{state="blocked"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Device {{ $labels.device }} has slots that wait for a person: {{ $value }}."
          runbook_url: docs/reference/runbook.md#kvitslotblocked

      - alert: KvitDeviceUnreliable
        expr: |
          sum by (job, device) (increase(kvit_doubts_total[10m])) > 5
          and sum by (job, device) (rate(kvit_doubts_total[10m]))
            / sum by (job, device) (rate(kvit_device_latency_seconds_count[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            Device {{ $labels.device }} meets over 5% of receipts with silence or an error.
          runbook_url: docs/reference/runbook.md#kvitdeviceunreliable

      - alert: KvitDeviceSlow
        expr: |
          histogram_quantile(0.9,
            sum by (job, device, le) (rate(kvit_device_latency_seconds_bucket[10m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            Device {{ $labels.device }} takes {{ $value | humanizeDuration }} over a receipt.
          runbook_url: docs/reference/runbook.md#kvitdeviceslow

      # By the review, so that it follows drive_warning_days and the drives' own warnings.
      - alert: KvitDriveEnding
        expr: max by (job) (kvit_open_reviews{kind="drive_ending"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Drives must be replaced soon."
          runbook_url: docs/reference/runbook.md#kvitdriveending

      - alert: KvitDriveSpent
        expr: |
          min by (job, device) (kvit_drive_life_seconds) < 3 * 24 * 3600
          or max by (job, device) (kvit_device_slots{state="spent"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A drive of device {{ $labels.device }} has stopped, or will within three days."
          runbook_url: docs/reference/runbook.md#kvitdrivespent

      - alert: KvitOfdBehind
        expr: max by (job, device) (kvit_drive_ofd_backlog_age_seconds) > 24 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            Documents of device {{ $labels.device }} have not reached the OFD for
            {{ $value | humanizeDuration }}.
          runbook_url: docs/reference/runbook.md#kvitofdbehind

      - alert: KvitClockDrift
        expr: max by (job, device) (kvit_drive_clock_drift_seconds) > 5 * 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            A clock of device {{ $labels.device }} is off by {{ $value | humanizeDuration }}.
          runbook_url: docs/reference/runbook.md#kvitclockdrift

  - name: kvit-exchange
    rules:
      - alert: KvitDeliveryDown
        expr: |
          min by (job, subscription) (kvit_subscription_up) == 0
          unless max by (job, subscription) (kvit_subscription_paused) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The receiver of subscription {{ $labels.subscription }} takes nothing."
          runbook_url: docs/reference/runbook.md#kvitdeliverydown

      - alert: KvitEventsUndelivered
        expr: max by (job, subscription) (kvit_oldest_undelivered_event_age_seconds) > 15 * 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            An event of subscription {{ $labels.subscription }} has waited
            {{ $value | humanizeDuration }}.
          runbook_url: docs/reference/runbook.md#kviteventsundelivered

      # Sources are the nodes' own, and one node that reads is enough.
      - alert: KvitSourceDown
        expr: max by (job, source) (kvit_source_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No node can read source {{ $labels.source }}."
          runbook_url: docs/reference/runbook.md#kvitsourcedown

      - alert: KvitSourceStuck
        expr: |
          max by (job, source) (kvit_source_held) == 1
          or (max by (job, source) (kvit_source_lag_commands) > 0
              and sum by (job, source) (increase(kvit_source_commands_total[5m])) == 0)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Commands wait at source {{ $labels.source }}, which is connected."
          runbook_url: docs/reference/runbook.md#kvitsourcestuck

      - alert: KvitOutboxUncollected
        expr: min by (job, source) (kvit_oldest_uncollected_outbox_row_age_seconds) > 5 * 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            A row of outbox {{ $labels.source }} may have waited {{ $value | humanizeDuration }}.
          runbook_url: docs/reference/runbook.md#kvitoutboxuncollected

  - name: kvit-chores
    rules:
      - alert: KvitArchiveDiffers
        expr: max by (job) (kvit_open_reviews{kind="archive_differs"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Drives whose archives differ from the store: {{ $value }}."
          runbook_url: docs/reference/runbook.md#kvitarchivediffers

      - alert: KvitReconciliationLate
        expr: |
          max by (job) (kvit_oldest_reconciliation_age_seconds)
          > 2 * max by (job) (kvit_reconciliation_period_seconds)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A drive has not been reconciled for {{ $value | humanizeDuration }}."
          runbook_url: docs/reference/runbook.md#kvitreconciliationlate

      - alert: KvitRetentionBehind
        expr: max by (job) (kvit_retention_lag_seconds) > 24 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            Old receipts have been kept {{ $value | humanizeDuration }} past their retention.
          runbook_url: docs/reference/runbook.md#kvitretentionbehind
