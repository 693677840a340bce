/* What operators read: each list is a page of one query, with a writer for its items. */
#include <stdlib.h>

#include "admin/admin.h"
#include "api/exchange.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "store/drives.h"
#include "store/finds.h"
#include "store/nodes.h"
#include "store/reviews.h"
#include "store/slots.h"
#include "store/trail.h"
#include "wire/operations.h"

struct listing {
    union {
        struct { /* how every query begins */
            struct job job;
            struct page page;
        };
        struct slots_query slots;
        struct drives_query drives;
        struct nodes_query nodes;
        struct finds_query finds;
        struct trail_query trail;
        struct reviews_query reviews;
    };
    const size_t *count; /* the query's */
    void (*write)(struct buffer *out, const struct listing *listing, size_t index);
    const char *absence; /* for one item and not a list: what to say if there is none */

    struct http_request *request;
    const struct policy *policy;
};

static void write_items(struct buffer *out, const struct listing *listing)
{
    for (size_t i = 0; i < *listing->count; i++) {
        json_open_object(out, NULL);
        listing->write(out, listing, i);
        json_close_object(out);
    }
}

static void on_listed(struct job *job)
{
    struct listing *listing = CONTAINER_OF(job, struct listing, job);
    struct buffer body = {0};

    if (!job->succeeded) {
        problem_store_failed(listing->request);
    } else if (listing->absence == NULL) {
        exchange_open_list(&body);
        write_items(&body, listing);
        exchange_reply_page(listing->request, &body, listing->page.next);
    } else if (*listing->count == 0) {
        problem_say(listing->request, PROBLEM_NOT_FOUND, "%s", listing->absence);
    } else {
        write_items(&body, listing);
        exchange_reply(listing->request, 200, &body);
    }
    free(listing);
}

/* Copies `wanted`, whose page has the default limit. NULL if it has refused the request. */
static struct listing *begin(const struct call *call, struct listing wanted)
{
    if (!exchange_page(call->request, &wanted.page.after, &wanted.page.limit) ||
        !exchange_either(call->request, "order", "oldest", "newest", &wanted.page.is_newest_first))
        return NULL;

    struct listing *listing = memory_new(1, sizeof *listing);
    *listing = wanted;
    listing->job = (struct job){.now_ms = loop_wall_ms(call->services->loop), .done = on_listed};
    listing->request = call->request;
    listing->policy = call->services->policy;
    return listing;
}

static void write_slot(struct buffer *out, const struct listing *listing, size_t index)
{
    operations_write_slot(out, &listing->slots.slots[index], listing->policy, listing->job.now_ms);
}

void admin_slots(const struct call *call)
{
    /* A rack is seen whole by default. */
    struct listing *listing =
        begin(call, (struct listing){.slots.page.limit = PAGE_MAX, .write = write_slot});

    if (listing == NULL)
        return;
    listing->count = &listing->slots.count;
    store_list_slots(call->services->store, &listing->slots);
}

static void write_drive(struct buffer *out, const struct listing *listing, size_t index)
{
    operations_write_drive(out, &listing->drives.drives[index], listing->policy,
                           listing->job.now_ms);
}

void admin_drives(const struct call *call)
{
    struct listing *listing =
        begin(call, (struct listing){.drives.page.limit = PAGE_MAX, .write = write_drive});

    if (listing == NULL)
        return;
    listing->count = &listing->drives.count;
    store_list_drives(call->services->store, &listing->drives);
}

static void write_node(struct buffer *out, const struct listing *listing, size_t index)
{
    operations_write_node(out, &listing->nodes.nodes[index]);
}

void admin_nodes(const struct call *call)
{
    struct listing *listing =
        begin(call, (struct listing){.nodes.page.limit = PAGE_DEFAULT, .write = write_node});

    if (listing == NULL)
        return;
    listing->count = &listing->nodes.count;
    store_list_nodes(call->services->store, &listing->nodes);
}

static void write_find(struct buffer *out, const struct listing *listing, size_t index)
{
    operations_write_stray(out, &listing->finds.strays[index]);
}

void admin_unclaimed(const struct call *call)
{
    struct finds_query query = {.page.limit = PAGE_DEFAULT,
                                .inn = exchange_text(call->request, "inn")};
    struct listing *listing = begin(call, (struct listing){.finds = query, .write = write_find});

    if (listing == NULL)
        return;
    listing->count = &listing->finds.count;
    store_list_finds(call->services->store, &listing->finds);
}

static void write_record(struct buffer *out, const struct listing *listing, size_t index)
{
    operations_write_trail(out, &listing->trail.records[index]);
}

void admin_audit(const struct call *call)
{
    struct trail_query query = {.page.limit = PAGE_DEFAULT};

    if (!exchange_integer(call->request, "review", 1, INT64_MAX, &query.review))
        return;

    struct listing *listing = begin(call, (struct listing){.trail = query, .write = write_record});
    if (listing == NULL)
        return;
    listing->count = &listing->trail.count;
    store_list_trail(call->services->store, &listing->trail);
}

static void write_review(struct buffer *out, const struct listing *listing, size_t index)
{
    operations_write_review(out, &listing->reviews.reviews[index], listing->job.now_ms);
}

static void list_reviews(const struct call *call, struct reviews_query query, const char *absence)
{
    query.page.limit = PAGE_DEFAULT;

    struct listing *listing =
        begin(call, (struct listing){.reviews = query, .write = write_review, .absence = absence});
    if (listing == NULL)
        return;
    listing->count = &listing->reviews.count;
    store_list_reviews(call->services->store, &listing->reviews);
}

void admin_reviews(const struct call *call)
{
    struct http_request *request = call->request;
    const char *kind = exchange_text(request, "kind");
    struct reviews_query query = {.owner = exchange_text(request, "owner"),
                                  .slot = exchange_text(request, "slot"),
                                  .subject = exchange_text(request, "subject")};

    if (kind != NULL && !reason_find(kind, &query.kind))
        problem_at(request, PROBLEM_BAD_PARAMETER, "kind", "is not a kind of review");
    else if (exchange_either(request, "state", "open", "closed", &query.wants_closed) &&
             exchange_either(request, "overdue", "false", "true", &query.only_overdue))
        list_reviews(call, query, NULL);
}

void admin_review(const struct call *call)
{
    static const char absence[] = "There is no review with this id.";
    struct reviews_query query = {0};

    if (text_to_integer(call->arguments[0], 1, INT64_MAX, &query.id))
        list_reviews(call, query, absence);
    else
        problem_say(call->request, PROBLEM_NOT_FOUND, "%s", absence);
}
