#include "cli/config_top.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/calendar.h"
#include "store/db_shared.h"
#include "store/store.h"

enum { NODE_BYTES_MAX = 128, RETENTION_DAYS_MAX = 36500 };

/* Returns the port of HOST:PORT or [ADDRESS]:PORT, or NULL. */
static const char *port_of(const char *listen)
{
    const char *colon = strrchr(listen, ':');
    int64_t port;

    if (colon == NULL || colon == listen || !text_to_integer(colon + 1, 0, UINT16_MAX, &port))
        return NULL;

    bool is_bracketed = listen[0] == '[' && colon[-1] == ']';
    return is_bracketed || listen + strspn(listen, ALPHANUMERICS "._-") == colon ? colon + 1 : NULL;
}

static void read_address(const struct section *top, struct config *config)
{
    char host[HOST_NAME_MAX + 1];

    config->listen = section_text(top, "listen", CONFIG_LISTEN_DEFAULT);
    const char *port = port_of(config->listen);
    if (port == NULL) {
        setting_fail(section_get(top, "listen"), "write it as HOST:PORT, such as \"%s\"",
                     CONFIG_LISTEN_DEFAULT);
        return;
    }
    CHECK(gethostname(host, sizeof host) == 0);
    config->node = section_text(top, "node", arena_format(&config->arena, "%s:%s", host, port));

    config->tls_certificate = section_path(top, "tls_certificate");
    config->tls_key = section_path(top, "tls_key");
    if ((config->tls_certificate == NULL) != (config->tls_key == NULL))
        setting_fail(section_get(top, config->tls_key == NULL ? "tls_certificate" : "tls_key"),
                     "TLS needs both tls_certificate and tls_key");
}

static void read_store(const struct section *top, struct config *config)
{
    const char *location = section_text(top, "store", "kvit.db");
    struct error error;

    if (db_is_url(location) && !db_check_url(location, &error))
        setting_fail(section_get(top, "store"), "%s", error.text);
    if (!db_is_url(location) && (strstr(location, "://") != NULL || strchr(location, '=') != NULL))
        setting_fail(section_get(top, "store"),
                     "give the path of a SQLite file, or a URL that starts with postgresql://");
    config->store = db_is_url(location) ? location : config_file_path(top->file, location);
    if (db_is_url(location) && config->node != NULL &&
        (strchr(config->node, '/') != NULL || strlen(config->node) > NODE_BYTES_MAX))
        setting_fail(section_get(top, "node"), "a node's name has no / and at most %d bytes",
                     NODE_BYTES_MAX);
    config->lease_ms = section_number(top, "lease_ms", SECOND_MS, HOUR_MS, STORE_LEASE_DEFAULT_MS);
    config->has_synchronous_replication = section_flag(top, "synchronous_replication", false);
}

static struct log_settings read_log(const struct section *top)
{
    const char *level = section_text(top, "log_level", log_level_name(LEVEL_INFO));
    struct log_settings log = {LEVEL_DEBUG};

    while (log.level < LEVEL_ERROR && !text_equal(level, log_level_name(log.level)))
        log.level++;
    if (!text_equal(level, log_level_name(log.level)))
        setting_fail(section_get(top, "log_level"), "give debug, info, warning or error");
    log.is_json = section_either(top, "log_format", "text", "json");
    return log;
}

/* It takes a unit, since a number that was meant in another would destroy data. */
static int64_t read_retention_ms(const struct section *top)
{
    static const char units[] = "smhd";
    static const int64_t units_ms[] = {SECOND_MS, MINUTE_MS, HOUR_MS, DAY_MS};
    const char *text = section_text(top, "retention", "forever");
    size_t length = strspn(text, DIGITS);
    const char *unit = strlen(text) == length + 1 ? strchr(units, text[length]) : NULL;
    int64_t count = strtoll(text, NULL, 10);

    if (unit != NULL && count > 0 &&
        count <= RETENTION_DAYS_MAX * (int64_t)DAY_MS / units_ms[unit - units])
        return count * units_ms[unit - units];
    if (!text_equal(text, "forever"))
        setting_fail(section_get(top, "retention"),
                     "give a whole number with s, m, h or d, such as 90d and up to %dd, or forever",
                     RETENTION_DAYS_MAX);
    return 0;
}

void config_read_top(const struct section *top, struct config *config)
{
    struct http_limits *limits = &config->limits;
    struct policy *policy = &config->fleet.policy, usual = POLICY_DEFAULT;

    read_address(top, config);
    read_store(top, config);
    config->log = read_log(top);

    limits->body_bytes = (size_t)section_number(top, "max_body_bytes", 1024, 1 << 30, 8 << 20);
    limits->head_bytes = (size_t)section_number(top, "max_head_bytes", 1024, 1 << 20, 16 << 10);
    limits->connections = (size_t)section_number(top, "max_connections", 1, 1000000, 4096);
    limits->request_ms = section_number(top, "request_timeout_ms", 10, HOUR_MS, 30000);
    limits->idle_ms = section_number(top, "idle_timeout_ms", 10, DAY_MS, 120000);

    policy->audit_ms = section_number(top, "audit_ms", 10, DAY_MS, usual.audit_ms);
    policy->backoff_max_ms =
        section_number(top, "backoff_max_ms", 10, HOUR_MS, usual.backoff_max_ms);
    policy->doubt_ms = section_number(top, "doubt_ms", 10, DAY_MS, usual.doubt_ms);
    policy->shift_margin_ms =
        section_number(top, "shift_margin_ms", 0, DAY_MS / 2, usual.shift_margin_ms);
    policy->attempts_max = section_number(top, "attempts_max", 1, 1000, usual.attempts_max);
    policy->health_ms = section_number(top, "health_ms", 10, DAY_MS, usual.health_ms);
    policy->outage_ms = section_number(top, "outage_ms", 10, DAY_MS, usual.outage_ms);
    policy->stall_ms = section_number(top, "stall_ms", 10, DAY_MS, usual.stall_ms);
    policy->overdue_ms = section_number(top, "overdue_ms", 10, 7 * DAY_MS, usual.overdue_ms);
    policy->drive_documents =
        section_number(top, "drive_documents", 100, UINT32_MAX, usual.drive_documents);
    policy->drive_warning_days =
        section_number(top, "drive_warning_days", 0, 365, usual.drive_warning_days);
    policy->reconcile_ms =
        section_number(top, "reconcile_ms", 0, 30 * (int64_t)DAY_MS, usual.reconcile_ms);
    policy->retention_ms = read_retention_ms(top);
}
