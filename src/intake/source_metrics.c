#include "intake/source_metrics.h"

#include "brokers/courier.h"

static bool is_connected(const struct source_report *report)
{
    return report->status.state == BROKER_UP || report->status.state == BROKER_STANDBY;
}

/* A table that cannot be read may have had a row ever since it last was, so its age grows on. */
static int64_t outbox_age_ms(const struct source_report *report)
{
    return report->status.lag == 0 ? 0 : courier_now_ms() - report->status.waiting_since_ms;
}

void source_metrics_write(struct exposition *out, const struct source_report *reports, size_t count)
{
    const struct source_report *end = reports + count;

    exposition_gauge(out, "kvit_source_up", "Node: 1 while it is connected to its broker.");
    for (const struct source_report *report = reports; report < end; report++)
        exposition_put(out, is_connected(report), LABELS("source", report->settings->name));

    exposition_gauge(out, "kvit_source_held",
                     "Node: 1 while it holds commands back, for a limit or for the store.");
    for (const struct source_report *report = reports; report < end; report++)
        exposition_put(out, report->delay != NULL, LABELS("source", report->settings->name));

    exposition_gauge(out, "kvit_source_lag_commands",
                     "Node: commands that wait at the broker, if that is known.");
    for (const struct source_report *report = reports; report < end; report++)
        if (report->status.lag >= 0)
            exposition_put(out, report->status.lag, LABELS("source", report->settings->name));

    exposition_gauge(out, "kvit_oldest_uncollected_outbox_row_age_seconds",
                     "Node: of the table's first uncollected row. While the table cannot be read, "
                     "the most that it may be.");
    for (const struct source_report *report = reports; report < end; report++)
        if (report->settings->broker.kind == BROKER_OUTBOX)
            exposition_put(out, outbox_age_ms(report), LABELS("source", report->settings->name));

    exposition_counter(out, "kvit_source_commands_total", "Node: commands taken from the broker.");
    for (const struct source_report *report = reports; report < end; report++) {
        const char *name = report->settings->name;

        exposition_put(out, report->accepted, LABELS("source", name, "outcome", "accepted"));
        exposition_put(out, report->repeats, LABELS("source", name, "outcome", "repeat"));
        exposition_put(out, report->rejected, LABELS("source", name, "outcome", "rejected"));
    }
}
