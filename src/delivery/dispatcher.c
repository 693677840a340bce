#include "delivery/dispatcher.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "core/backoff.h"
#include "wire/event.h"

/* In events. Callbacks have more, so that a few slow hosts leave room for the others. */
enum { CAPACITY_MIN = 1024, CAPACITY_OF_MANY = 4096, CAPACITY_MAX = 16384 };

struct flight {
    struct shipment shipment;
    struct dispatcher *dispatcher;
    LIST_ENTRY(flight) link;
    const struct packed_event *messages[];
};

static struct sink *open_sink(struct loop *loop, const struct subscription *subscription)
{
    switch (subscription->kind) {
    case SINK_WEBHOOK:
        return webhook_sink_new(loop, subscription);
    case SINK_CALLBACKS:
        return callback_sink_new(loop, subscription);
    case SINK_AMQP:
    case SINK_KAFKA:
        return broker_sink_new(loop, subscription);
    }
    UNREACHABLE();
}

void dispatcher_init(struct dispatcher *dispatcher)
{
    const struct relay_policy *policy = &dispatcher->subscription->policy;

    dispatcher->sink = open_sink(dispatcher->loop, dispatcher->subscription);
    dispatcher->capacity =
        dispatcher->sink->paces_itself
            ? CAPACITY_OF_MANY
            : (size_t)lesser(greater(4 * policy->batch * policy->concurrency, CAPACITY_MIN),
                             CAPACITY_MAX);
    window_init(&dispatcher->window);
}

void dispatcher_close(struct dispatcher *dispatcher)
{
    dispatcher->sink->free(dispatcher->sink);
    for (struct flight *flight = LIST_FIRST(&dispatcher->flights), *next; flight != NULL;
         flight = next) {
        next = LIST_NEXT(flight, link);
        free(flight);
    }
    window_clear(&dispatcher->window);
    buffer_clear(&dispatcher->body);
    buffer_clear(&dispatcher->key);
}

void dispatcher_restart(struct dispatcher *dispatcher, const struct sink_report *report)
{
    const struct relay_policy *policy = &dispatcher->subscription->policy;

    CHECK(dispatcher->flight_count == 0);
    window_clear(&dispatcher->window);
    dispatcher->delivered = 0;
    dispatcher->report = *report;
    dispatcher->has_new_report = false;
    dispatcher->pace = pace_new(dispatcher->sink->paces_itself ? INT64_MAX : policy->concurrency,
                                policy->retry_max_ms);
    if (report->down_ms != 0)
        pace_assume_down(&dispatcher->pace);
}

static const char *correlation_of(const struct event_record *event)
{
    const char *id = event->receipt != NULL ? event->receipt->correlation_id : NULL;

    if (event->rejection != NULL)
        id = event->rejection->correlation_id;
    return id == NULL ? "" : id;
}

void dispatcher_add(struct dispatcher *dispatcher, const struct event_record *event, struct uuid id,
                    const struct retry *retry, bool is_behind)
{
    struct thread_text thread = event_thread(event);
    struct delivery_note note = {.event = event->sequence, .thread = thread.text};
    struct subject_text subject = event_subject(event, id);
    char text[sizeof(struct event_type_text) + sizeof subject + 4];
    struct caption caption = {text, event->receipt == NULL ? "" : subject.text,
                              correlation_of(event)};

    if (retry != NULL) {
        note.is_aside = true;
        note.attempts = retry->attempts;
    }
    note.first_ms = retry != NULL ? retry->first_ms : loop_wall_ms(dispatcher->loop);
    TEXT_FORMAT(text, "%s of %s", event_type(event->kind, event->state).text, subject.text);
    dispatcher->body.size = dispatcher->key.size = 0;
    dispatcher->sink->pack(dispatcher->sink, event, id, &dispatcher->body, &dispatcher->key);

    struct packed_event message = {id, buffer_text(&dispatcher->key),
                                   buffer_bytes(&dispatcher->body)};
    struct parcel *parcel = parcel_new(&message, &note, &caption);
    parcel->fetched_ms = loop_now_ms(dispatcher->loop);

    /* It was set aside under another filter, and the receiver may now be another account's. */
    if (retry != NULL && !event_record_passes(&dispatcher->subscription->filter, event))
        window_drop(&dispatcher->window, parcel);
    else
        window_add(&dispatcher->window, parcel, is_behind);
}

/* Fates */

static struct log_fields fields_of(const struct dispatcher *dispatcher, const struct parcel *parcel)
{
    return (struct log_fields){.receipt = parcel->caption.receipt,
                               .correlation_id = parcel->caption.correlation_id,
                               .subscription = dispatcher->subscription->name};
}

static void give_up(struct dispatcher *dispatcher, struct parcel *parcel, const char *reason)
{
    struct delivery_note *note = &parcel->note;
    struct log_fields fields = fields_of(dispatcher, parcel);
    struct error detail;

    TEXT_FORMAT(detail.text,
                "Event %s, %s: %s. Attempts: %" PRId64 ", the first at %s and the "
                "last at %s.",
                uuid_format(parcel->message.id).text, parcel->caption.text, reason, note->attempts,
                calendar_format_utc(note->first_ms).text, calendar_format_utc(note->last_ms).text);
    note->detail = memory_copy_text(detail.text);
    log_write(LEVEL_WARNING, &fields, "subscription %s gives up. %s", fields.subscription,
              note->detail);
    window_settle(&dispatcher->window, parcel, FATE_REVIEW);
}

static void put_off(struct dispatcher *dispatcher, struct parcel *parcel, int64_t wait_ms,
                    int64_t at_least_ms)
{
    const struct relay_policy *policy = &dispatcher->subscription->policy;

    wait_ms = backoff_jitter_ms(lesser(greater(wait_ms, policy->retry_ms), policy->retry_max_ms),
                                loop_random_below(dispatcher->loop, UINT32_MAX));
    parcel->note.due_ms = loop_wall_ms(dispatcher->loop) + greater(wait_ms, at_least_ms);
    window_settle(&dispatcher->window, parcel, FATE_RETRY);
}

/* A refusal of several at once does not say which of them is at fault. */
static void count_failure(struct dispatcher *dispatcher, struct parcel *parcel,
                          const struct landing *landing, bool was_alone)
{
    const struct relay_policy *policy = &dispatcher->subscription->policy;
    struct delivery_note *note = &parcel->note;

    note->last_ms = loop_wall_ms(dispatcher->loop);
    if (note->attempts++ == 0)
        note->first_ms = note->last_ms;
    if (was_alone &&
        (landing->reception != RECEPTION_FAILED || note->attempts >= policy->attempts_max))
        give_up(dispatcher, parcel, landing->reason);
    else
        put_off(dispatcher, parcel, policy->retry_ms << lesser(note->attempts - 1, 30),
                landing->retry_after_ms);
}

static void decide(struct dispatcher *dispatcher, struct parcel *parcel,
                   const struct landing *landing, bool is_sinks_fault, bool was_alone)
{
    struct log_fields fields = fields_of(dispatcher, parcel);

    log_write(LEVEL_DEBUG, &fields, "event %s %s", parcel->caption.text,
              landing->reception == RECEPTION_DELIVERED ? "is delivered" : "is not delivered yet");
    if (landing->reception == RECEPTION_DELIVERED) {
        dispatcher->delivered++;
        window_settle(&dispatcher->window, parcel, FATE_DELIVERED);
    } else if (landing->reception == RECEPTION_DEFERRED) {
        /* As long again as it has waited so far. */
        put_off(dispatcher, parcel, loop_wall_ms(dispatcher->loop) - parcel->note.first_ms,
                landing->retry_after_ms);
    } else if (is_sinks_fault) {
        parcel->probes++;
        window_put_back(&dispatcher->window, parcel);
    } else {
        count_failure(dispatcher, parcel, landing, was_alone);
    }
}

static void report_sink(struct dispatcher *dispatcher, const struct landing *landing)
{
    const char *name = dispatcher->subscription->name;
    struct sink_report *report = &dispatcher->report;

    if (!pace_is_down(&dispatcher->pace)) {
        if (report->down_ms == 0)
            return;
        log_write(LEVEL_INFO, ABOUT(.subscription = name), "subscription %s delivers again", name);
        *report = (struct sink_report){0};
    } else if (report->down_ms == 0) {
        log_write(LEVEL_WARNING, ABOUT(.subscription = name),
                  "subscription %s waits for its receiver: %s", name, landing->reason);
        report->down_ms = loop_wall_ms(dispatcher->loop);
        TEXT_COPY(report->failure.text, landing->reason);
    } else if (!text_equal(report->failure.text, landing->reason)) {
        TEXT_COPY(report->failure.text, landing->reason);
    } else {
        return;
    }
    dispatcher->has_new_report = true;
}

static void land(struct shipment *shipment, const struct landing *landing)
{
    struct flight *flight = CONTAINER_OF(shipment, struct flight, shipment);
    struct dispatcher *dispatcher = flight->dispatcher;
    bool was_down = pace_is_down(&dispatcher->pace);

    if (!dispatcher->sink->paces_itself)
        pace_note(&dispatcher->pace, landing, shipment->is_retry, loop_now_ms(dispatcher->loop),
                  loop_random_below(dispatcher->loop, UINT32_MAX));
    report_sink(dispatcher, landing);

    bool is_sinks_fault =
        landing->reception == RECEPTION_UNREACHED || (was_down && pace_is_down(&dispatcher->pace));
    for (size_t i = 0; i < shipment->count; i++)
        decide(dispatcher, CONTAINER_OF(shipment->messages[i], struct parcel, message), landing,
               is_sinks_fault, shipment->count == 1);
    LIST_REMOVE(flight, link);
    dispatcher->flight_count--;
    free(flight);
    dispatcher->on_landed(dispatcher->context);
}

/* Shipping */

/* An event that has failed goes alone, so that it cannot take others down with it again. */
static void send_from(struct dispatcher *dispatcher, struct parcel *first, size_t most)
{
    struct flight *flight = memory_new(1, sizeof *flight + most * sizeof(struct packed_event *));
    struct shipment *shipment = &flight->shipment;

    *shipment = (struct shipment){flight->messages, 0, first->note.attempts > 0, land};
    if (shipment->is_retry)
        most = 1;
    for (struct parcel *parcel = first, *next; parcel != NULL && shipment->count < most;
         parcel = next) {
        next = TAILQ_NEXT(parcel, in_line);
        if (parcel != first && parcel->note.attempts > 0)
            continue;
        window_take(&dispatcher->window, parcel);
        flight->messages[shipment->count++] = &parcel->message;
    }
    flight->dispatcher = dispatcher;
    LIST_INSERT_HEAD(&dispatcher->flights, flight, link);
    dispatcher->flight_count++;
    dispatcher->sink->send(dispatcher->sink, shipment);
}

/* Returns when the sink's outage will need a review. */
static int64_t watch_outage(struct dispatcher *dispatcher, int64_t now_ms)
{
    struct sink_report *report = &dispatcher->report;
    int64_t outage_ms = dispatcher->subscription->policy.outage_ms;

    if (report->down_ms == 0 || report->needs_review)
        return INT64_MAX;

    int64_t left_ms = report->down_ms + outage_ms - loop_wall_ms(dispatcher->loop);
    if (left_ms > 0 && left_ms <= outage_ms)
        return now_ms + left_ms;
    report->needs_review = dispatcher->has_new_report = true;
    return INT64_MAX;
}

int64_t dispatcher_ship(struct dispatcher *dispatcher)
{
    const struct relay_policy *policy = &dispatcher->subscription->policy;
    struct window *window = &dispatcher->window;
    int64_t now_ms = loop_now_ms(dispatcher->loop), review_ms = watch_outage(dispatcher, now_ms);

    while (window->ready_count > 0 && dispatcher->flight_count < dispatcher->pace.width) {
        struct parcel *first = TAILQ_FIRST(&window->ready);
        bool is_probe = pace_is_down(&dispatcher->pace);
        bool lingers =
            !is_probe && first->note.attempts == 0 && window->ready_count < (size_t)policy->batch;
        int64_t leave_ms = greater(dispatcher->pace.rest_until_ms,
                                   lingers ? first->fetched_ms + policy->linger_ms : 0);

        if (leave_ms > now_ms)
            return lesser(leave_ms, review_ms);
        if (is_probe)
            send_from(dispatcher, window_choose_probe(window), 1);
        else
            send_from(dispatcher, first, (size_t)policy->batch);
    }
    return review_ms;
}
