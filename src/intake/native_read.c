/* The native API: reading one receipt, or a list of them. */
#include <stdlib.h>

#include "api/exchange.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "intake/native.h"
#include "store/queries.h"
#include "wire/records.h"

enum { KEYS_MAX = 10000 }; /* external ids times pools, in one request */

/* One receipt */

struct getting {
    struct receipt_query query;
    struct http_request *request;
    const struct caller *caller;
};

static void say_no_such_receipt(struct http_request *request)
{
    problem_say(request, PROBLEM_NOT_FOUND, "The account has no receipt with this id.");
}

static void write_reversals(struct buffer *out, const struct receipt_query *query)
{
    if (query->reversal_count == 0)
        return;
    json_open_array(out, "reversals");
    for (size_t i = 0; i < query->reversal_count; i++)
        json_put_text(out, NULL, uuid_format(query->reversals[i]).text);
    json_close_array(out);
}

static void on_got(struct job *job)
{
    struct getting *getting = CONTAINER_OF(job, struct getting, query.job);
    const struct receipt_query *query = &getting->query;
    struct buffer body = {0};

    if (!job->succeeded) {
        problem_store_failed(getting->request);
    } else if (!query->is_found || caller_pool(getting->caller, query->record.pool) == NULL) {
        say_no_such_receipt(getting->request);
    } else {
        json_open_object(&body, NULL);
        records_write_receipt(&body, &query->record);
        records_write_waiting(&body, &query->record, &query->waiting);
        write_reversals(&body, query);
        records_write_history(&body, query->history, query->history_count);
        if (query->request.size > 0)
            json_put_raw(&body, "request", query->request);
        else
            json_put_boolean(&body, "pruned", true);
        json_close_object(&body);
        exchange_reply(getting->request, 200, &body);
    }
    free(getting);
}

void native_get(const struct call *call)
{
    struct uuid id;

    if (!uuid_parse(call->arguments[0], &id)) {
        say_no_such_receipt(call->request);
        return;
    }
    struct getting *getting = memory_new(1, sizeof *getting);
    *getting = (struct getting){
        {.job.done = on_got, .id = id, .wants_details = true}, call->request, call->caller};
    store_get_receipt(call->services->store, &getting->query);
}

/* Lists. Each reader answers the request if it refuses it. */

struct listing {
    struct list_query query;
    struct http_request *request;
    const char *pool;
    struct buffer ids;
};

static void listing_free(struct listing *listing)
{
    buffer_clear(&listing->ids);
    free(listing);
}

static void on_listed(struct job *job)
{
    struct listing *listing = CONTAINER_OF(job, struct listing, query.job);
    const struct list_query *query = &listing->query;
    struct buffer body = {0};

    if (!job->succeeded) {
        problem_store_failed(listing->request);
        listing_free(listing);
        return;
    }
    exchange_open_list(&body);
    for (size_t i = 0; i < query->count; i++) {
        json_open_object(&body, NULL);
        records_write_receipt(&body, &query->records[i]);
        json_close_object(&body);
    }
    struct uuid_text next = uuid_format(query->next);
    exchange_reply_list(listing->request, &body, query->has_more ? next.text : NULL);
    listing_free(listing);
}

static bool read_pools(const struct call *call, struct listing *listing)
{
    listing->pool = exchange_text(call->request, "pool");
    listing->query.pools = listing->pool != NULL ? &listing->pool : call->caller->pool_names;
    listing->query.pool_count = listing->pool != NULL ? 1 : call->caller->pool_count;
    if (listing->pool == NULL || caller_pool(call->caller, listing->pool) != NULL)
        return true;
    problem_at(call->request, PROBLEM_UNKNOWN_POOL, "pool", "the account has no such pool");
    return false;
}

static bool read_states(struct http_request *request, unsigned *states)
{
    for (const struct http_parameter *given = http_query(request); given->key != NULL; given++) {
        enum state state;

        if (!text_equal(given->key, "state") || given->value[0] == '\0')
            continue;
        if (!state_find(given->value, &state)) {
            problem_at(request, PROBLEM_BAD_PARAMETER, "state",
                       "must be queued, sent, review, done, failed or cancelled");
            return false;
        }
        *states |= 1U << state;
    }
    if (*states == 0)
        *states = ~0U;
    return true;
}

static bool read_keys(const struct call *call, struct listing *listing)
{
    struct list_query *query = &listing->query;

    for (const struct http_parameter *given = http_query(call->request); given->key != NULL;
         given++) {
        if (!text_equal(given->key, "external_id") || given->value[0] == '\0')
            continue;
        if (query->id_count + query->pool_count > KEYS_MAX) {
            problem_at(call->request, PROBLEM_BAD_PARAMETER, "external_id",
                       "too many to look up in every pool; name the pool");
            return false;
        }
        for (size_t i = 0; i < query->pool_count; i++, query->id_count++) {
            struct uuid id = store_receipt_id(call->services->store, query->pools[i], given->value);

            buffer_add(&listing->ids, &id, sizeof id);
        }
    }
    query->ids = BUFFER_ITEMS(&listing->ids, struct uuid);
    return true;
}

static bool read_document(struct http_request *request, struct list_query *query)
{
    int64_t number = 0;

    if (!exchange_integer(request, "fiscal_document_number", 1, UINT32_MAX, &number))
        return false;
    query->number = (uint32_t)number;
    query->serial = exchange_text(request, "fn_number");
    if ((query->serial == NULL) == (number == 0))
        return true;
    problem_at(request, PROBLEM_BAD_PARAMETER, number == 0 ? "fiscal_document_number" : "fn_number",
               "a document is named by fn_number and fiscal_document_number together");
    return false;
}

static bool read_total(const struct call *call, struct list_query *query)
{
    const char *text = exchange_text(call->request, "total");

    query->has_total = text != NULL;
    if (text == NULL)
        return true;

    /* Its index spans all pools, so a page may end on a receipt that a shop must not know of. */
    if (decimal_parse(text, 2, &query->total_kopecks) != DECIMAL_EXACT || query->total_kopecks < 0)
        problem_at(call->request, PROBLEM_BAD_PARAMETER, "total", "must be roubles, like 150.50");
    else if (!call->caller->account->is_operator)
        problem_say(call->request, PROBLEM_FORBIDDEN, "Only operators can search by total.");
    else
        return true;
    return false;
}

static bool read_cursor(struct http_request *request, struct uuid *cursor)
{
    const char *text = exchange_text(request, "after");

    if (text == NULL || uuid_parse(text, cursor))
        return true;
    problem_at(request, PROBLEM_BAD_PARAMETER, "after", "must be the `next` of an earlier page");
    return false;
}

void native_list(const struct call *call)
{
    struct http_request *request = call->request;
    struct listing *listing = memory_new(1, sizeof *listing);
    struct list_query *query = &listing->query;

    listing->request = request;
    query->job.done = on_listed;
    query->to_ms = INT64_MAX;
    query->limit = PAGE_DEFAULT;
    query->slot = exchange_text(request, "slot");
    if (read_pools(call, listing) && read_states(request, &query->states) &&
        read_keys(call, listing) && read_document(request, query) && read_total(call, query) &&
        exchange_either(request, "order", "oldest", "newest", &query->is_newest_first) &&
        exchange_time(request, "from", &query->from_ms) &&
        exchange_time(request, "to", &query->to_ms) && read_cursor(request, &query->after) &&
        exchange_limit(request, &query->limit))
        store_list_receipts(call->services->store, query);
    else
        listing_free(listing);
}
