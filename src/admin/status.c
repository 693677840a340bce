/* GET /v1/status: the receipts and the slots of each pool, counted. */
#include <stdlib.h>

#include "admin/admin.h"
#include "api/exchange.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "store/slots.h"

struct census {
    struct census_query query;
    struct http_request *request;
    const struct services *services;
};

static void write_pool(struct buffer *out, const struct pool_record *pool, const int64_t *slots,
                       bool is_held)
{
    json_open_object(out, NULL);
    json_put_text(out, "name", pool->name);
    json_put_boolean(out, "held", is_held);
    json_open_object(out, "receipts");
    for (int state = 0; state < STATE_COUNT; state++)
        json_put_integer(out, state_name((enum state)state), pool->receipts[state]);
    json_close_object(out);
    json_open_object(out, "slots");
    for (int health = 0; health < HEALTH_COUNT; health++)
        json_put_integer(out, health_name((enum health)health), slots[health]);
    json_close_object(out);
    json_close_object(out);
}

static void on_counted(struct job *job)
{
    struct census *census = CONTAINER_OF(job, struct census, query.job);
    const struct census_query *query = &census->query;
    struct buffer body = {0};

    if (job->succeeded) {
        json_open_object(&body, NULL);
        json_put_text(&body, "version", KVIT_VERSION);
        json_put_text(&body, "node", census->services->node);
        json_open_array(&body, "pools");
        for (size_t i = 0; i < query->count; i++)
            write_pool(&body, store_pool(census->services->store, query->pools[i]),
                       &query->slots[i * HEALTH_COUNT], query->are_held[i]);
        json_close_array(&body);
        json_close_object(&body);
        exchange_reply(census->request, 200, &body);
    } else {
        problem_store_failed(census->request);
    }
    free(census);
}

void admin_status(const struct call *call)
{
    struct census *census = memory_new(1, sizeof *census);

    *census = (struct census){{.job.done = on_counted,
                               .pools = call->caller->pool_names,
                               .count = call->caller->pool_count},
                              call->request,
                              call->services};
    store_count_slots(call->services->store, &census->query);
}
