#include "shops.h"

#include "base/json_write.h"
#include "checker.h"
#include "clock.h"
#include "hazard.h"
#include "network.h"
#include "tally.h"
#include "world.h"

enum { CLERKS_MAX = 6, BATCH_MAX = 40 };

enum errand { ERRAND_SEND, ERRAND_CONTRADICT, ERRAND_LOOK_UP, ERRAND_CANCEL };

struct task {
    enum errand errand;
    struct order *order;
};

/* One connection. */
struct clerk {
    struct http_client *client;
    struct timer *timer;
    struct task tasks[BATCH_MAX];
    size_t count; /* 0 while it rests */

    int64_t failures; /* in a row */
};

static struct {
    struct loop loop;
    struct clerk clerks[CLERKS_MAX];
    int64_t clerk_count, batch_max;
    int64_t made;       /* of the plan's orders */
    struct buffer owed; /* of struct task, from `next` on */
    size_t next;
    struct order *withheld; /* a predecessor that comes after the next is made, if ever */
    struct buffer body;
    struct buffer replay; /* of struct task, in no order */
    struct timer *replay_timer;
} shops;

static void put_off(struct task task)
{
    buffer_add(&shops.owed, &task, sizeof task);
}

void shops_follow(struct order *order)
{
    put_off((struct task){ERRAND_SEND, order});
}

/* Some of it comes while the pools are held, and some long after. */
static void replay_some(void *context)
{
    struct task *tasks = BUFFER_ITEMS(&shops.replay, struct task);
    int64_t count = (int64_t)BUFFER_COUNT(&shops.replay, struct task);

    (void)context;
    for (int64_t left = count == 0 ? 0 : world_between(1, count); left > 0; left--) {
        struct task *task = &tasks[world_below(count)];

        put_off(*task);
        *task = tasks[--count];
        tally("traffic", "replayed");
    }
    shops.replay.size = (size_t)count * sizeof *tasks;
    if (count > 0)
        timer_start(shops.replay_timer, plan_trouble_ms());
}

void shops_replay(struct order *order)
{
    buffer_add(&shops.replay, &(struct task){ERRAND_SEND, order}, sizeof(struct task));
    if (order->is_withdrawn)
        buffer_add(&shops.replay, &(struct task){ERRAND_CANCEL, order}, sizeof(struct task));
    timer_start(shops.replay_timer, plan_trouble_ms());
}

static bool has_todo(void)
{
    return shops.next < BUFFER_COUNT(&shops.owed, struct task);
}

/* Orders */

static bool is_drawn(int64_t rarity, const char *name)
{
    bool is_so = rarity != 0 && world_one_in(rarity);

    if (is_so && name != NULL)
        tally("traffic", name);
    return is_so;
}

static struct order *recent_order(void)
{
    return (struct order *)book_root(
        book_order(book_order_count() + 1 - world_span(book_order_count())));
}

/* There are few sums, so that a sum never tells one receipt from another. */
static struct order *new_order(int pool)
{
    static const char *const operations[] = {"sell", "sell", "sell", "buy", "sell_refund"};
    static const char *const places[] = {"marker_1084", "marker_1192", "marker_nowhere"};
    static const int64_t sums[] = {10000, 10000, 25050, 77777};
    struct order order = {.pool = pool};
    const struct plan_slot *slot = &plan->slots[world_below(plan->slot_count)];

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
    if (is_drawn(plan->priority_rarity, "priority"))
        order.priority = world_between(1, 9);
    if (slot->pool == pool && is_drawn(plan->pin_rarity, "pinned"))
        order.pin = slot;
    return book_add_order(order);
}

static void give_predecessor(struct order *order)
{
    const struct order *recent = recent_order();

    if (recent->pool == order->pool && recent != order && !world_one_in(4)) {
        order->after = recent;
        return;
    }
    if (shops.withheld != NULL)
        shops_follow(shops.withheld);
    order->after = shops.withheld = new_order(order->pool);
    if (is_drawn(10, "circle"))
        shops.withheld->after = order;
}

static void make_order(void)
{
    struct order *order = new_order((int)world_below(plan->pool_count));

    if (is_drawn(plan->after_rarity, "after"))
        give_predecessor(order);
    if (is_drawn(plan->cancel_rarity, NULL))
        put_off((struct task){ERRAND_CANCEL, recent_order()});
    shops_follow(order);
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

static void write_schedule(struct buffer *out, const struct order *order)
{
    char name[32];

    if (order->priority != 0)
        json_put_integer(out, "priority", order->priority);
    if (order->pin != NULL)
        json_put_text(out, "slot", order->pin->name);
    if (order->after != NULL) {
        TEXT_FORMAT(name, ORDER, NUMBER(order->after));
        json_put_text(out, "after", name);
    }
}

static void write_command(struct buffer *out, struct task task)
{
    struct order *order = task.order;
    char name[32];

    TEXT_FORMAT(name, ORDER, NUMBER(order));
    json_open_object(out, NULL);
    json_put_text(out, "pool", plan->pools[order->pool].name);
    json_put_text(out, "external_id", name);
    if (task.errand == ERRAND_CANCEL) {
        json_put_text(out, "operation", "cancel");
        order->is_withdrawn = true;
    } else {
        json_put_text(out, "operation", order->operation);
        write_schedule(out, order);
        write_receipt(out, order, name, order->kopecks + (task.errand == ERRAND_CONTRADICT));
    }
    json_close_object(out);
}

/* Answers */

static void take_receipt(struct order *order, int64_t status, const struct json *receipt)
{
    REQUIRE(status == 200 || !order->was_created, PROMISE_ONE_RECEIPT, ORDER " is created twice",
            NUMBER(order));
    order->was_created |= status == 202;
    checker_note_receipt(order, receipt);
    if (text_equal(json_text(json_get(receipt, "state")), "failed") && !order->is_replaced) {
        order->is_replaced = true;
        tally("traffic", "resent_as_new");
        shops_follow(book_add_order((struct order){.pool = order->pool,
                                                   .operation = order->operation,
                                                   .kopecks = order->kopecks,
                                                   .marker_place = order->marker_place,
                                                   .needs_new_format = order->needs_new_format}));
    }
}

/* A pool refuses what none of its present slots can form. */
static bool may_be_refused(struct task task)
{
    const struct order *order = task.order;

    return task.errand == ERRAND_SEND && !order->was_created &&
           (order->needs_new_format ||
            (order->pin != NULL && plan_has_left_out((int)(order->pin - plan->slots))));
}

static void take_cancel(struct order *order, int64_t status, const struct json *receipt)
{
    if (status == 409) {
        REQUIRE(order->was_claimed || order->papers != NULL || order->state == STATE_FAILED ||
                    order->was_suspected,
                PROMISE_REASON, "a cancel is too late for " ORDER ", which was never sent",
                NUMBER(order));
        tally("traffic", "cancel_too_late");
        return;
    }
    REQUIRE(status == 200 && text_equal(json_text(json_get(receipt, "state")), "cancelled"),
            PROMISE_API, "a cancel of " ORDER " gets %lld", NUMBER(order), (long long)status);
    checker_note_receipt(order, receipt);
}

/* A status of 0 is no answer. Returns whether the task is done. */
static bool take_answer(struct task task, int64_t status, const struct json *receipt)
{
    struct order *order = task.order;
    bool is_refused = status == 422 && may_be_refused(task);

    if (status == 503)
        tally("traffic", "unavailable");
    if (status == 0 || status == 429 || status == 503 || is_refused) {
        if (task.errand != ERRAND_LOOK_UP &&
            !(is_refused && order->papers == NULL && world_one_in(4)))
            put_off(task);
        return false;
    }
    if (task.errand == ERRAND_CANCEL) {
        take_cancel(order, status, receipt);
    } else if (task.errand == ERRAND_CONTRADICT) {
        REQUIRE(status == 409, PROMISE_ONE_RECEIPT, "other content for " ORDER " gets %lld",
                NUMBER(order), (long long)status);
        tally("traffic", "conflict");
    } else {
        REQUIRE(status == 200 || status == 202, status == 404 ? PROMISE_STORED : PROMISE_API,
                ORDER " gets %lld", NUMBER(order), (long long)status);
        if (status == 200)
            tally("traffic", task.errand == ERRAND_SEND ? "repeat" : "look_up");
        take_receipt(order, status, receipt);
    }
    return true;
}

static void note_node(struct task task, int64_t status, int node)
{
    if (status == 202)
        task.order->creator = node;
    else if (status == 200 && task.errand == ERRAND_SEND && task.order->was_created)
        tally_add("cluster", "repeat_elsewhere", node != task.order->creator);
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

        if (clerk->count > 1 && status == 200) {
            CHECK(json_integer(json_get(item, "status"), 200, 599, &status));
            receipt = json_get(item, "receipt");
        }
        note_node(clerk->tasks[i], status, network_callee(clerk->client));
        is_done &= take_answer(clerk->tasks[i], status, receipt);
    }
    json_free(root);
    clerk->failures = is_done ? 0 : clerk->failures + 1;
    rest(clerk);
}

/* Errands */

static void look_up(struct clerk *clerk, struct order *order)
{
    char target[64];

    clerk->tasks[clerk->count++] = (struct task){ERRAND_LOOK_UP, order};
    TEXT_FORMAT(target, "/v1/receipts/%s", order->id);
    http_client_call(clerk->client, &(struct http_call){"GET", target, {0}, plan->timeout_ms},
                     on_answer, clerk);
}

static void post(struct clerk *clerk)
{
    struct buffer *body = &shops.body;
    int64_t wait_ms = is_drawn(10, "wait") ? world_span(2 * plan->timeout_ms) : 0;
    bool is_batch = clerk->count > 1;
    char target[64];

    body->size = 0;
    TEXT_FORMAT(target, "/v1/receipts%s?wait=%s", is_batch ? "/batch" : "",
                decimal_format_short(wait_ms, 3).text);
    if (is_batch) {
        tally("traffic", "batch");
        json_open_array(body, NULL);
    }
    for (size_t i = 0; i < clerk->count; i++) {
        /* A restore may have taken away what it was to contradict. */
        if (clerk->tasks[i].errand == ERRAND_CONTRADICT && clerk->tasks[i].order->version == 0)
            clerk->tasks[i].errand = ERRAND_SEND;
        write_command(body, clerk->tasks[i]);
    }
    if (is_batch)
        json_close_array(body);
    http_client_call(clerk->client,
                     &(struct http_call){"POST", target, buffer_bytes(body), plan->timeout_ms},
                     on_answer, clerk);
}

/* Goes back to an order that may be on its way at this very moment. True if that takes the clerk.
 */
static bool revisit(struct clerk *clerk)
{
    struct order *order = recent_order();
    enum errand errand = (enum errand)world_between(ERRAND_SEND, ERRAND_LOOK_UP);

    /* An early cancel leaves a key with no content to contradict. */
    if (order->id[0] == '\0' || order->version == 0 ||
        (errand == ERRAND_CONTRADICT && order->is_withdrawn))
        errand = ERRAND_SEND;
    if (errand == ERRAND_LOOK_UP)
        look_up(clerk, order);
    else
        clerk->tasks[clerk->count++] = (struct task){errand, order};
    return errand == ERRAND_LOOK_UP;
}

static void work(void *context)
{
    struct clerk *clerk = context;
    int64_t due = lesser(plan->order_count * clock_now_ms() / plan->storm_ms, plan->order_count);
    size_t most = (size_t)world_between(1, shops.batch_max);

    for (; shops.made < due; shops.made++)
        make_order();
    if (shops.made > 0 && !hazard_is_calm() && world_one_in(4 * shops.clerk_count) &&
        revisit(clerk))
        return;
    while (clerk->count < most && has_todo())
        clerk->tasks[clerk->count++] = BUFFER_ITEMS(&shops.owed, struct task)[shops.next++];
    if (clerk->count > 0)
        post(clerk);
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
    return shops.made == plan->order_count && !has_todo() && shops.replay.size == 0;
}

void shops_begin(void)
{
    struct http_client_options options = {.url = PLAN_NODE_URL, .bearer = PLAN_SHOP_TOKEN};

    shops.replay_timer = timer_new(&shops.loop, replay_some, NULL);
    shops.clerk_count = world_between(2, CLERKS_MAX);
    shops.batch_max = world_span(BATCH_MAX);
    for (int64_t i = 0; i < shops.clerk_count; i++) {
        struct clerk *clerk = &shops.clerks[i];

        clerk->client = http_client_new(&shops.loop, &options, &(struct error){0});
        clerk->timer = timer_new(&shops.loop, work, clerk);
        rest(clerk);
    }
}
