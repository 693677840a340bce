/* The settings that stand outside any section. */
#pragma once

#include "cli/config.h"
#include "cli/config_file.h"

#define TOP_KEYS                                                                                   \
    "listen", "store", "node", "log_level", "log_format", "tls_certificate", "tls_key",            \
        "max_body_bytes", "max_head_bytes", "max_connections", "request_timeout_ms",               \
        "idle_timeout_ms", "audit_ms", "backoff_max_ms", "doubt_ms", "shift_margin_ms",            \
        "attempts_max", "health_ms", "outage_ms", "stall_ms", "overdue_ms", "lease_ms",            \
        "allow_callbacks_to", "synchronous_replication", "retention", "reconcile_ms",              \
        "drive_documents", "drive_warning_days"

/* All but allow_callbacks_to, which is read with the subscriptions. */
void config_read_top(const struct section *top, struct config *config);
