#include "shops.h"

#include "base/json_write.h"
#include "checker.h"
#include "clock.h"
#include "hazard.h"
#include "network.h"
#include "tally.h"
#include "world.h"

enum { CLERKS_MAX = 6, BATCH_MAX = 40 };

enum errand { ERRAND_SEND, ERRAND_CONTRADICT, ERRAND_LOOK_UP };

/* One connection. */
struct clerk {
    struct http_client *client;
    struct timer *timer;
    enum errand errand;
    struct order *orders[BATCH_MAX];
    size_t count; /* 0 while it rests */
    bool is_batch;
    int64_t failures; /* in a row */
};

static struct {
    struct loop loop;
    struct clerk clerks[CLERKS_MAX];
    int64_t clerk_count, batch_max;
    int64_t made;       /* of the plan's orders */
    struct buffer todo; /* of struct order *, from `next` on */
    size_t next;
    struct buffer body;
} shops;

void shops_follow(struct order *order)
{
    buffer_add(&shops.todo, &order, sizeof(struct order *));
}

static bool has_todo(void)
{
    return shops.next < BUFFER_COUNT(&shops.todo, struct order *);
}

/* Orders */

/* There are few sums, so that a sum never tells one receipt from another. */
static void make_order(void)
{
    static const char *const operations[] = {"sell", "sell", "sell", "buy", "sell_refund"};
    static const char *const places[] = {"marker_1084", "marker_1192", "marker_nowhere"};
    static const int64_t sums[] = {10000, 10000, 25050, 77777};
    struct order order = {.pool = (int)world_below(plan->pool_count)};

    order.operation = WORLD_PICK(operations);
    order.kopecks = WORLD_PICK(sums);
    order.marker_place = world_one_in(2) ? MARKER_IN_1084 : (enum marker_place)world_between(1, 2);
    if (plan->pools[order.pool].has_new_format && world_one_in(12)) {
        order.operation = "sell_correction";
        order.needs_new_format = true;
        tally("traffic", "correction");
    }
    if (order.marker_place == MARKER_IN_1192 && strchr(order.operation, '_') != NULL)
        order.marker_place = MARKER_NOWHERE;
    tally("traffic", places[order.marker_place]);
    shops_follow(book_add_order(&order));
}

static void write_receipt(struct buffer *out, const struct order *order, const char *name,
                          int64_t kopecks)
{
    json_open_object(out, "receipt");
    json_put_raw(out, "client", bytes_of_text("{\"email\":\"buyer@example.com\"}"));
    json_open_array(out, "items");
    json_open_object(out, NULL);
    json_put_text(out, "name", name);
    json_put_decimal(out, "price", kopecks, 2);
    json_put_integer(out, "quantity", 1);
    json_put_raw(out, "vat", bytes_of_text("{\"type\":\"vat22\"}"));
    json_close_object(out);
    json_close_array(out);
    json_open_array(out, "payments");
    json_open_object(out, NULL);
    json_put_integer(out, "type", 1);
    json_put_decimal(out, "sum", kopecks, 2);
    json_close_object(out);
    json_close_array(out);
    if (order->marker_place != MARKER_IN_1084)
        json_put_raw(out, "additional_user_props",
                     bytes_of_text("{\"name\":\"shop\",\"value\":\"own\"}"));

    /* The shop's own text has the look of a marker. */
    if (order->marker_place == MARKER_NOWHERE && strchr(order->operation, '_') == NULL)
        json_put_text(out, "additional_check_props", "0123456789abcdef");
    if (order->needs_new_format)
        json_put_raw(out, "correction_info",
                     bytes_of_text("{\"type\":\"self\",\"base_date\":\"01.12.2026\"}"));
    json_close_object(out);
}

static void write_command(struct buffer *out, const struct order *order, enum errand errand)
{
    char name[32];

    TEXT_FORMAT(name, BOOK_PREFIX "%lld", (long long)order->number);
    json_open_object(out, NULL);
    json_put_text(out, "pool", plan->pools[order->pool].name);
    json_put_text(out, "external_id", name);
    json_put_text(out, "operation", order->operation);
    write_receipt(out, order, name, order->kopecks + (errand == ERRAND_CONTRADICT));
    json_close_object(out);
}

/* Answers */

static void take_receipt(struct order *order, int64_t status, const struct json *receipt)
{
    REQUIRE(status == 200 || !order->was_created, PROMISE_ONE_RECEIPT,
            BOOK_PREFIX "%lld is created twice", (long long)order->number);
    order->was_created |= status == 202;
    checker_note_receipt(order, receipt);
    if (text_equal(json_text(json_get(receipt, "state")), "failed") && !order->is_replaced) {
        order->is_replaced = true;
        tally("traffic", "resent_as_new");
        shops_follow(book_add_order(order));
    }
}

/* A pool refuses what none of the drives that it has yet seen can form. */
static bool may_be_put_off(const struct order *order, int64_t status)
{
    return status == 0 || status == 429 || status == 503 ||
           (status == 422 && order->needs_new_format && order->id[0] == '\0');
}

/* A status of 0 is no answer. Returns whether the errand is done. */
static bool take_answer(const struct clerk *clerk, struct order *order, int64_t status,
                        const struct json *receipt)
{
    if (status == 503)
        tally("traffic", "unavailable");
    if (may_be_put_off(order, status)) {
        if (clerk->errand == ERRAND_SEND && !(status == 422 && hazard_is_calm()))
            shops_follow(order);
        return false;
    }
    if (clerk->errand == ERRAND_CONTRADICT) {
        REQUIRE(status == 409, PROMISE_ONE_RECEIPT,
                "other content for " BOOK_PREFIX "%lld gets %lld", (long long)order->number,
                (long long)status);
        tally("traffic", "conflict");
        return true;
    }
    REQUIRE(status == 200 || status == 202, status == 404 ? PROMISE_STORED : PROMISE_API,
            BOOK_PREFIX "%lld gets %lld", (long long)order->number, (long long)status);
    if (status == 200)
        tally("traffic", clerk->errand == ERRAND_SEND ? "repeat" : "look_up");
    take_receipt(order, status, receipt);
    return true;
}

static void rest(struct clerk *clerk)
{
    int64_t pace_ms = plan->storm_ms * shops.clerk_count * shops.batch_max / plan->order_count;

    clerk->count = 0;
    timer_start(clerk->timer, world_span(pace_ms + 1) + lesser(clerk->failures, 10) * pace_ms / 4 +
                                  (clerk->failures > 0 ? plan->latency_ms : 0));
}

static void on_answer(void *context, const struct http_result *result)
{
    struct clerk *clerk = context;
    struct json *root = NULL;
    struct error error;
    bool is_done = true;

    CHECK(result->outcome != HTTP_ANSWERED || json_parse(result->body, &root, &error));
    for (size_t i = 0; i < clerk->count; i++) {
        const struct json *receipt = root, *item = json_at(json_get(root, "items"), i);
        int64_t status = result->status;

        if (clerk->is_batch && status == 200) {
            CHECK(json_integer(json_get(item, "status"), 200, 599, &status));
            receipt = json_get(item, "receipt");
        }
        is_done &= take_answer(clerk, clerk->orders[i], status, receipt);
    }
    json_free(root);
    clerk->failures = is_done ? 0 : clerk->failures + 1;
    rest(clerk);
}

/* Errands */

static void ask(struct clerk *clerk)
{
    struct buffer *body = &shops.body;
    int64_t wait_ms = world_one_in(10) ? world_span(2 * plan->timeout_ms) : 0;
    char target[96];

    body->size = 0;
    clerk->is_batch = clerk->count > 1;
    TEXT_FORMAT(target, "/v1/receipts%s?wait=%s", clerk->is_batch ? "/batch" : "",
                decimal_format_short(wait_ms, 3).text);
    if (clerk->is_batch) {
        tally("traffic", "batch");
        json_open_array(body, NULL);
    }
    if (clerk->errand == ERRAND_LOOK_UP)
        TEXT_FORMAT(target, "/v1/receipts/%s", clerk->orders[0]->id);
    else if (wait_ms > 0)
        tally("traffic", "wait");
    for (size_t i = 0; i < clerk->count && clerk->errand != ERRAND_LOOK_UP; i++)
        write_command(body, clerk->orders[i], clerk->errand);
    if (clerk->is_batch)
        json_close_array(body);
    http_client_call(clerk->client,
                     &(struct http_call){body->size > 0 ? "POST" : "GET", target,
                                         buffer_bytes(body), plan->timeout_ms},
                     on_answer, clerk);
}

/* It goes back to a recent order, which may be on its way at this very moment. */
static void revisit(struct clerk *clerk)
{
    struct order *order = book_order(book_order_count() + 1 - world_span(book_order_count()));

    clerk->orders[clerk->count++] = order;
    if (order->id[0] != '\0')
        clerk->errand = (enum errand)world_between(ERRAND_SEND, ERRAND_LOOK_UP);
}

static void work(void *context)
{
    struct clerk *clerk = context;
    int64_t due = lesser(plan->order_count * clock_now_ms() / plan->storm_ms, plan->order_count);
    size_t most = (size_t)world_between(1, shops.batch_max);

    for (; shops.made < due; shops.made++)
        make_order();
    clerk->errand = ERRAND_SEND;
    if (book_order_count() > 0 && !hazard_is_calm() && world_one_in(4 * shops.clerk_count))
        revisit(clerk);
    while (clerk->errand == ERRAND_SEND && clerk->count < most && has_todo())
        clerk->orders[clerk->count++] = BUFFER_ITEMS(&shops.todo, struct order *)[shops.next++];
    if (clerk->count > 0)
        ask(clerk);
    else if (hazard_is_calm())
        timer_start(clerk->timer, plan->audit_ms);
    else
        rest(clerk);
}

bool shops_are_idle(void)
{
    for (int64_t i = 0; i < shops.clerk_count; i++)
        if (shops.clerks[i].count > 0)
            return false;
    return shops.made == plan->order_count && !has_todo();
}

void shops_begin(void)
{
    struct http_client_options options = {.url = PLAN_NODE_URL, .bearer = PLAN_SHOP_TOKEN};

    shops.clerk_count = world_between(2, CLERKS_MAX);
    shops.batch_max = world_span(BATCH_MAX);
    for (int64_t i = 0; i < shops.clerk_count; i++) {
        struct clerk *clerk = &shops.clerks[i];

        clerk->client = http_client_new(&shops.loop, &options, &(struct error){0});
        clerk->timer = timer_new(&shops.loop, work, clerk);
        rest(clerk);
    }
}
