/* What the page reads beyond the native API: each view is one query, with a writer. */
#include <stdlib.h>

#include "api/exchange.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "console/paper.h"
#include "console/private.h"
#include "delivery/delivery.h"
#include "store/documents.h"
#include "store/dossier.h"
#include "store/holdups.h"
#include "store/samples.h"
#include "store/slots.h"
#include "wire/operations.h"
#include "wire/records.h"

enum { ARCHIVE_PAGE = 50 };

struct view {
    union {
        struct job job; /* how every query begins */
        struct holdups_query holdups;
        struct samples_query samples;
        struct slots_query slots;
        struct slot_query slot;
        struct documents_query documents;
        struct dossier_query dossier;
    };

    /* Writes the answer's members. False if there is no such thing. */
    bool (*write)(struct buffer *out, const struct view *view);
    struct call call;
};

static void on_read(struct job *job)
{
    struct view *view = CONTAINER_OF(job, struct view, job);
    struct buffer body = {0};

    json_open_object(&body, NULL);
    if (!job->succeeded) {
        problem_store_failed(view->call.request);
    } else if (!view->write(&body, view)) {
        problem_say(view->call.request, PROBLEM_NOT_FOUND, "The store has no such thing.");
    } else {
        json_close_object(&body);
        exchange_reply(view->call.request, 200, &body);
    }
    buffer_clear(&body);
    free(view);
}

static struct view *begin(const struct call *call, struct view wanted)
{
    struct view *view = memory_new(1, sizeof *view);

    *view = wanted;
    view->job = (struct job){loop_wall_ms(call->services->loop), on_read};
    view->call = *call;
    return view;
}

/* What needs a person */

static void put_senders(struct buffer *out, const struct gate *gate, const char *pool)
{
    const struct caller *callers;
    size_t count = gate_callers(gate, &callers);

    json_open_array(out, "accounts");
    for (size_t i = 0; i < count; i++)
        if (!callers[i].account->is_operator && caller_pool(&callers[i], pool) != NULL)
            json_put_text(out, NULL, callers[i].account->name);
    json_close_array(out);
}

static void put_holdup(struct buffer *out, const struct view *view, const struct holdup *holdup)
{
    const struct services *services = view->call.services;
    const char *cause = records_why_waiting(holdup->state, holdup->reason, &holdup->waiting).code;
    int64_t age_ms = greater(view->job.now_ms - holdup->oldest_ms, 0);

    /* A turn in the queue, an attempt and a predecessor take a while, and a hold is wanted. */
    bool is_usual =
        text_equal(cause, "in_queue") || text_equal(cause, "on_slot") || text_equal(cause, "after");
    bool is_stuck = is_usual ? age_ms >= services->policy->outage_ms : !text_equal(cause, "held");

    json_open_object(out, NULL);
    json_put_text(out, "pool", holdup->pool);
    json_put_text(out, "inn", holdup->inn);
    put_senders(out, services->gate, holdup->pool);
    json_put_text(out, "state", state_name(holdup->state));
    json_put_optional(out, "cause", cause);
    json_put_boolean(out, "stuck", is_stuck);
    json_put_integer(out, "count", holdup->count);
    json_put_decimal(out, "total", holdup->kopecks, 2);
    json_put_integer(out, "age_ms", age_ms);
    json_close_object(out);
}

static bool write_attention(struct buffer *out, const struct view *view)
{
    const struct holdups_query *query = &view->holdups;

    json_open_array(out, "reviews");
    for (size_t i = 0; i < query->tally_count; i++) {
        const struct review_tally *tally = &query->tallies[i];

        json_open_object(out, NULL);
        json_put_text(out, "kind", reason_words(tally->kind).code);
        json_put_integer(out, "count", tally->count);
        json_put_integer(out, "overdue", tally->overdue);
        json_put_integer(out, "first", tally->first_id);
        json_put_integer(out, "age_ms", greater(view->job.now_ms - tally->oldest_ms, 0));
        json_close_object(out);
    }
    json_close_array(out);
    json_open_array(out, "receipts");
    for (size_t i = 0; i < query->holdup_count; i++)
        put_holdup(out, view, &query->holdups[i]);
    json_close_array(out);
    return true;
}

void view_attention(const struct call *call)
{
    struct holdups_query query = {.wants_receipts =
                                      text_equal(exchange_text(call->request, "receipts"), "true"),
                                  .patience_ms = call->services->policy->outage_ms};

    store_find_holdups(call->services->store,
                       &begin(call, (struct view){.holdups = query, write_attention})->holdups);
}

/* The charts */

static bool write_series(struct buffer *out, const struct view *view)
{
    const struct samples_query *query = &view->samples;

    json_put_integer(out, "first_s", query->first_s);
    json_put_integer(out, "step_s", query->span->step_s);
    json_put_integer(out, "now_s", view->job.now_ms / SECOND_MS);
    json_open_array(out, "steps");
    for (size_t i = 0; i < query->span->step_count; i++) {
        const struct sample *sample = &query->samples[i];

        json_open_object(out, NULL);
        json_put_integer(out, "accepted", sample->accepted);
        json_put_integer(out, "formed", sample->formed);
        json_put_integer(out, "backlog", sample->backlog);
        if (sample->mean_ms >= 0) {
            json_put_integer(out, "mean_ms", sample->mean_ms);
            json_put_integer(out, "slowest_ms", sample->slowest_ms);
        }
        json_close_object(out);
    }
    json_close_array(out);
    return true;
}

void view_series(const struct call *call)
{
    struct samples_query query = {.span = span_find(exchange_text(call->request, "span"))};

    if (query.span == NULL)
        problem_at(call->request, PROBLEM_BAD_PARAMETER, "span", "must be 15m, 3h, 24h or 30d");
    else
        store_read_samples(call->services->store,
                           &begin(call, (struct view){.samples = query, write_series})->samples);
}

/* Slots and drives */

/* Each slot is [name, state], with its reason if it has one: there may be thousands. */
static bool write_map(struct buffer *out, const struct view *view)
{
    json_open_array(out, "slots");
    for (size_t i = 0; i < view->slots.count; i++) {
        const struct slot_record *slot = &view->slots.slots[i];

        json_open_array(out, NULL);
        json_put_text(out, NULL, slot->name);
        json_put_text(out, NULL, health_name(slot->health));
        json_put_optional(out, NULL, reason_words(slot->reason).code);
        json_close_array(out);
    }
    json_close_array(out);
    return true;
}

void view_map(const struct call *call)
{
    struct slots_query query = {.page.limit = INT32_MAX};

    store_list_slots(call->services->store,
                     &begin(call, (struct view){.slots = query, write_map})->slots);
}

static bool write_slot(struct buffer *out, const struct view *view)
{
    if (view->slot.record != NULL)
        operations_write_slot(out, view->slot.record, view->call.services->policy,
                              view->job.now_ms);
    return view->slot.record != NULL;
}

void view_slot(const struct call *call)
{
    struct slot_query query = {.name = exchange_text(call->request, "name")};

    if (query.name == NULL)
        problem_at(call->request, PROBLEM_BAD_PARAMETER, "name", "must be a slot's name");
    else
        store_get_slot(call->services->store,
                       &begin(call, (struct view){.slot = query, write_slot})->slot);
}

static void put_document(struct buffer *out, const struct known_document *document)
{
    json_open_object(out, NULL);
    records_put_attributes(out, &document->attributes);
    if (document->attributes.operation != OPERATION_UNKNOWN)
        json_put_text(out, "operation",
                      receipt_operation_name(document->attributes.operation, false));
    if (document->external_id != NULL) {
        json_put_text(out, "receipt", uuid_format(document->receipt).text);
        json_put_text(out, "external_id", document->external_id);
    }
    json_put_optional(out, "finding", reason_words(document->finding).code);
    records_put_if_told(out, "review", document->review);
    json_close_object(out);
}

static bool write_drive(struct buffer *out, const struct view *view)
{
    const struct documents_query *query = &view->documents;

    if (!query->is_found)
        return false;
    operations_write_drive(out, &query->drive, view->call.services->policy, view->job.now_ms);
    json_open_object(out, "archive");
    json_put_integer(out, "first_contact", query->first_number);
    json_put_integer(out, "from", query->from);
    json_put_integer(out, "to", query->to);
    json_open_array(out, "documents");
    for (size_t i = 0; i < query->count; i++)
        put_document(out, &query->documents[i]);
    json_close_array(out);
    json_close_object(out);
    return true;
}

void view_drive(const struct call *call)
{
    struct documents_query query = {.count_max = ARCHIVE_PAGE};

    if (!exchange_integer(call->request, "highest", 1, UINT32_MAX, &query.highest))
        return;

    struct view *view = begin(call, (struct view){.documents = query, write_drive});
    view->documents.serial = view->call.arguments[0];
    store_read_documents(call->services->store, &view->documents);
}

/* A receipt */

static void put_posting(struct buffer *out, const struct view *view, const struct posting *posting)
{
    static const char *const fates[] = {[POSTING_WAITS] = "waits",
                                        [POSTING_RETRIES] = "retries",
                                        [POSTING_IN_REVIEW] = "in_review",
                                        [POSTING_DISCARDED] = "discarded",
                                        [POSTING_PASSED] = "passed"};
    const struct receipt_record *receipt = &view->dossier.record;
    const struct event_filter *filter =
        delivery_filter(view->call.services->delivery, posting->subscription);
    struct event_label label = {EVENT_RECEIPT, posting->state, receipt->pool};

    if (filter == NULL || !event_passes(filter, &label) ||
        (filter->needs_callback && receipt->callback_url == NULL))
        return;
    json_open_object(out, NULL);
    json_put_text(out, "subscription", posting->subscription);
    json_put_integer(out, "version", posting->version);
    json_put_text(out, "fate", fates[posting->fate]);
    json_put_integer(out, "attempts", posting->attempts);
    records_put_time(out, "due_at", posting->due_ms);
    records_put_if_told(out, "review", posting->review);
    json_close_object(out);
}

static bool write_receipt(struct buffer *out, const struct view *view)
{
    const struct dossier_query *query = &view->dossier;

    if (!query->is_found)
        return false;
    json_put_optional(out, "inn", query->inn);
    json_put_optional(out, "fns_site", query->record.fns_site);
    if (query->tags.size > 0)
        paper_write(out, "paper", query->tags);
    if (query->record.life.state == STATE_DONE)
        paper_write_qr(out, "qr", document_qr(&query->record.attributes).text);
    json_open_array(out, "reviews");
    for (size_t i = 0; i < query->review_count; i++)
        json_put_integer(out, NULL, query->reviews[i]);
    json_close_array(out);
    json_open_array(out, "deliveries");
    for (size_t i = 0; i < query->posting_count; i++)
        put_posting(out, view, &query->postings[i]);
    json_close_array(out);
    return true;
}

void view_receipt(const struct call *call)
{
    struct dossier_query query = {0};

    if (uuid_parse(call->arguments[0], &query.id))
        store_read_dossier(call->services->store,
                           &begin(call, (struct view){.dossier = query, write_receipt})->dossier);
    else
        problem_say(call->request, PROBLEM_NOT_FOUND, "That is not a receipt's id.");
}
