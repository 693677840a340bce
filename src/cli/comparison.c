#include "cli/comparison.h"

#include <inttypes.h>
#include <time.h>

#include "cli/listing.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "fiscal/document.h"
#include "net/http_client.h"

enum {
    FAULTS_MAX = 20,         /* that are shown of one file */
    TARGET_BYTES_MAX = 5000, /* with one id more, it is still within a proxy's usual 8 KiB */
    PROBE_KEYS_MAX = 10000,  /* ids times pools: the server's limit for one request */
    PROGRESS_STEP = 10000,
};

PRINTF_LIKE(1) static bool refuse(const char *format, ...)
{
    struct arena arena = {0};
    va_list list;

    progress_clear();
    va_start(list, format);
    (void)print_failure("%s", arena_vformat(&arena, format, list));
    va_end(list);
    arena_clear(&arena);
    return false;
}

/* Days */

struct local_time comparison_midnight(int32_t day)
{
    struct tm parts = {.tm_year = 70, .tm_mday = 1 + day, .tm_isdst = -1};
    int64_t seconds = mktime(&parts) + parts.tm_gmtoff;

    return (struct local_time){seconds, (int32_t)parts.tm_gmtoff, true};
}

static int32_t day_here(int64_t unix_s)
{
    struct tm parts = {0};

    localtime_r(&(time_t){unix_s}, &parts);
    return (int32_t)((unix_s + parts.tm_gmtoff) / DAY_S);
}

/* What the user has left open of the period. */
static void complete_period(struct comparison *comparison, int32_t first_day, int32_t last_day)
{
    if (comparison->first_day == 0)
        comparison->first_day = first_day;
    if (comparison->last_day == 0)
        comparison->last_day = last_day;
}

static bool has_period(const struct comparison *comparison)
{
    return comparison->first_day != 0 && comparison->last_day != 0;
}

/* The file */

static bool read_pools(struct comparison *comparison)
{
    struct json *status = client_get(comparison->client, "/v1/status", "pools");
    const struct json *pools = json_get(status, "pools");

    if (status == NULL)
        return false;
    comparison->pool_count = 1 + json_count(pools);
    comparison->pools =
        arena_new(&comparison->arena, comparison->pool_count, sizeof *comparison->pools);
    for (size_t i = 1; i < comparison->pool_count; i++) {
        const char *name = json_text(json_get(json_at(pools, i - 1), "name"));

        comparison->pools[i].name = arena_copy_text(&comparison->arena, name != NULL ? name : "");
        map_add(&comparison->pools_by_name, comparison->pools[i].name, &comparison->pools[i]);
    }
    json_free(status);
    comparison->pools->name = comparison->pool;
    if (comparison->pool == NULL && comparison->pool_count == 2)
        comparison->pools->name = comparison->pools[1].name;
    return comparison->pool == NULL ||
           map_get(&comparison->pools_by_name, comparison->pool) != NULL ||
           refuse("the account has no pool \"%s\"", comparison->pool);
}

static bool add_order(struct comparison *comparison, const struct listed_order *order,
                      struct error *error)
{
    struct compared_pool *pool = comparison->pools;

    if (order->pool != NULL && comparison->pool == NULL)
        pool = map_get(&comparison->pools_by_name, order->pool);
    if (pool == NULL)
        return FAIL(error, "line %" PRId64 ": the account has no pool \"%s\"", order->line,
                    order->pool);
    pool->has_orders = true;
    collation_add_order(comparison->collation,
                        &(struct collated_order){pool - comparison->pools, order->id, order->line,
                                                 order->kopecks, order->operation});
    if (++comparison->orders % PROGRESS_STEP == 0)
        progress_show("reading the file: %" PRId64 " orders", comparison->orders);
    return true;
}

static bool read_orders(struct comparison *comparison)
{
    int32_t first_day = INT32_MAX, last_day = 0;
    enum order_result result = ORDER_READ;
    struct listed_order order;
    struct error error;
    int faults = 0;

    while (result != ORDER_BROKEN && faults < FAULTS_MAX &&
           (result = order_list_next(&comparison->list, &order, &error)) != ORDER_END) {
        if (result == ORDER_READ && order.pool != NULL && comparison->pool != NULL &&
            !text_equal(order.pool, comparison->pool)) {
            comparison->orders_elsewhere++;
        } else if (result != ORDER_READ || !add_order(comparison, &order, &error)) {
            faults += !refuse("%s: %s", comparison->path, error.text);
        } else if (order.day != 0) {
            first_day = (int32_t)lesser(first_day, order.day);
            last_day = (int32_t)greater(last_day, order.day);
        }
    }
    if (faults > 0)
        return refuse("nothing has been compared");
    if (last_day != 0)
        complete_period(comparison, first_day, last_day);
    if (comparison->orders == 0 && !has_period(comparison))
        return refuse("%s has no orders; to see all the receipts of some days as extra, give "
                      "--from and --to",
                      comparison->path);
    comparison->pools->has_orders |= comparison->orders == 0;
    collation_end_orders(comparison->collation);
    return true;
}

/* The server */

/* Requests about one pool. */
struct retrieval {
    struct comparison *comparison;
    int64_t pool;
    struct buffer target;
    size_t ids, ids_max;
    bool has_failed;
};

/* Once a receipt is done, its document says what was formed. */
static void take_receipt(void *context, const struct json *item)
{
    struct retrieval *retrieval = context;
    struct comparison *comparison = retrieval->comparison;
    const char *state = json_text(json_get(item, "state"));
    const char *accepted = json_text(json_get(item, "accepted_at"));
    struct collated_receipt receipt = {retrieval->pool, json_text(json_get(item, "external_id")),
                                       json_text(json_get(item, "id")), .kopecks = -1};
    struct attributes document = {0};
    struct local_time time = {0};

    if (receipt.external_id == NULL || receipt.id == NULL || state == NULL || accepted == NULL ||
        !state_find(state, &receipt.state) || !calendar_parse_local(accepted, &time)) {
        retrieval->has_failed = retrieval->has_failed || !refuse("the server's list is not kvit's");
        return;
    }
    receipt.accepted_s = time.seconds;
    receipt.operation =
        receipt_operation_named(json_text(json_get(item, "operation")), &receipt.is_correction);
    (void)!json_decimal(json_get(item, "total"), 2, &receipt.kopecks);
    if (document_read_qr(json_text(json_get(json_get(item, "document"), "qr")), &document)) {
        receipt.operation = document.operation;
        receipt.kopecks = document.total_kopecks;
    }
    receipt.needs_order = json_get(item, "repairs") == NULL;
    collation_add_receipt(comparison->collation, &receipt);
    if (++comparison->receipts % PROGRESS_STEP == 0)
        progress_show("asking the server: %" PRId64 " receipts, for %" PRId64 " orders",
                      comparison->receipts, comparison->orders);
}

static void begin_target(struct retrieval *retrieval)
{
    const char *pool = retrieval->comparison->pools[retrieval->pool].name;

    retrieval->ids = retrieval->target.size = 0;
    buffer_add_text(&retrieval->target, "/v1/receipts?pool=");
    http_add_encoded(&retrieval->target, pool != NULL ? pool : "");
}

static void ask(struct retrieval *retrieval, void (*take)(void *context, const struct json *item))
{
    if (!listing_visit(retrieval->comparison->client, buffer_text(&retrieval->target), take,
                       retrieval))
        retrieval->has_failed = true;
    begin_target(retrieval);
}

/* False once the request is full. */
static bool add_id(void *context, const char *external_id)
{
    struct retrieval *retrieval = context;

    buffer_add_text(&retrieval->target, "&external_id=");
    http_add_encoded(&retrieval->target, external_id);
    return ++retrieval->ids < retrieval->ids_max && retrieval->target.size < TARGET_BYTES_MAX;
}

static bool add_id_or_ask(void *context, const char *external_id)
{
    struct retrieval *retrieval = context;

    if (!add_id(retrieval, external_id))
        ask(retrieval, take_receipt);
    return !retrieval->has_failed;
}

static void ask_by_id(struct retrieval *retrieval)
{
    collation_visit_unmatched(retrieval->comparison->collation, retrieval->pool, add_id_or_ask,
                              retrieval);
    if (retrieval->ids > 0)
        ask(retrieval, take_receipt);
}

static void add_midnight(struct buffer *target, const char *key, int32_t day)
{
    struct local_time midnight = comparison_midnight(day);

    buffer_format(target, "&%s=%s", key,
                  calendar_format_utc((midnight.seconds - midnight.offset_s) * SECOND_MS).text);
}

/* One that has failed or is cancelled will never have a document, and so is not extra. */
static void ask_by_period(struct retrieval *retrieval)
{
    buffer_add_text(&retrieval->target, "&state=queued&state=sent&state=review&state=done");
    add_midnight(&retrieval->target, "from", retrieval->comparison->first_day);
    add_midnight(&retrieval->target, "to", retrieval->comparison->last_day + 1);
    ask(retrieval, take_receipt);
}

static bool ask_each_pool(struct comparison *comparison, void (*how)(struct retrieval *retrieval))
{
    struct retrieval retrieval = {comparison, .ids_max = SIZE_MAX};

    for (; retrieval.pool < (int64_t)comparison->pool_count && !retrieval.has_failed;
         retrieval.pool++) {
        begin_target(&retrieval);
        if (comparison->pools[retrieval.pool].has_orders)
            how(&retrieval);
    }
    buffer_clear(&retrieval.target);
    return !retrieval.has_failed;
}

static void take_pool(void *context, const struct json *item)
{
    struct retrieval *retrieval = context;
    struct compared_pool *usual = retrieval->comparison->pools;
    const char *name = json_text(json_get(item, "pool"));

    if (usual->name == NULL)
        usual->name = arena_copy_text(&retrieval->comparison->arena, name);
    else if (!text_equal(usual->name, name) && !retrieval->has_failed)
        retrieval->has_failed =
            !refuse("the file's ids are found in pool \"%s\" and in pool \"%s\"; "
                    "give --pool, or --pool-column",
                    usual->name, name != NULL ? name : "");
}

/* Where nothing names it, it is the one pool that knows the first ids. */
static bool find_pool(struct comparison *comparison)
{
    struct retrieval retrieval = {comparison, .ids_max = PROBE_KEYS_MAX / comparison->pool_count};

    if (!comparison->pools->has_orders || comparison->pools->name != NULL)
        return true;
    begin_target(&retrieval);
    collation_visit_unmatched(comparison->collation, 0, add_id, &retrieval);
    if (retrieval.ids > 0)
        ask(&retrieval, take_pool);
    buffer_clear(&retrieval.target);
    return !retrieval.has_failed && (comparison->pools->name != NULL ||
                                     refuse("the file does not tell its pool; give --pool"));
}

/* A period brings most of the receipts at a stroke. Without one, the receipts give it. */
static bool read_receipts(struct comparison *comparison)
{
    int64_t first_s = 0, last_s = 0;
    bool had_period = has_period(comparison);

    if (!had_period && !ask_each_pool(comparison, ask_by_id))
        return false;
    if (!had_period && collation_span(comparison->collation, &first_s, &last_s))
        complete_period(comparison, day_here(first_s), day_here(last_s));
    if (!has_period(comparison)) {
        comparison->first_day = comparison->last_day = 0;
        return true;
    }
    if (comparison->first_day > comparison->last_day)
        return refuse("the period would end before it begins; give both --from and --to");
    return ask_each_pool(comparison, ask_by_period) &&
           (!had_period || ask_each_pool(comparison, ask_by_id));
}

bool comparison_make(struct comparison *comparison)
{
    comparison->collation = collation_new();
    return read_pools(comparison) && read_orders(comparison) &&
           (collation_failure(comparison->collation) != NULL ||
            (find_pool(comparison) && read_receipts(comparison)));
}

void comparison_clear(struct comparison *comparison)
{
    map_clear(&comparison->pools_by_name, NULL);
    arena_clear(&comparison->arena);
    collation_free(comparison->collation);
    client_free(comparison->client);
    order_list_clear(&comparison->list);
}
