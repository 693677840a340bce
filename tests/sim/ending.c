#include "ending.h"

#include "checker.h"
#include "clock.h"
#include "evidence.h"
#include "host.h"
#include "network.h"
#include "racks.h"
#include "shops.h"
#include "tally.h"
#include "technician.h"
#include "tenure.h"
#include "world.h"

enum { PATIENCE_MS = 4 * HOUR_MS }; /* a slot that had trouble with shifts may rest for an hour */

static struct {
    struct loop loop;
    struct http_client *client;
    bool is_answered;
    struct json *answer;
    struct error unfinished; /* what was last found to be */
} ending;

static void on_answer(void *context, const struct http_result *result)
{
    ending.is_answered = true;
    CHECK(result->status != 200 || json_parse_trusted(result->body, &ending.answer, context));
}

static bool is_answered(void)
{
    return ending.is_answered;
}

/* Valid until the next call. NULL unless the answer is a success. */
static const struct json *get(const char *target)
{
    json_free(ending.answer);
    ending.answer = NULL;
    ending.is_answered = false;
    http_client_call(ending.client, &(struct http_call){"GET", target, {0}, MINUTE_MS}, on_answer,
                     &(struct error){0});
    CHECK(clock_run(is_answered, INT64_MAX));
    return ending.answer;
}

static bool reviews_are_closed(void)
{
    const struct json *reviews = json_get(get("/v1/reviews?limit=1"), "items");

    if (json_count(reviews) > 0)
        return FAIL(&ending.unfinished, "review %lld, of %s, stays open",
                    (long long)book_integer_at(json_at(reviews, 0), "id"),
                    json_text(json_get(json_at(reviews, 0), "kind")));
    return reviews != NULL || FAIL(&ending.unfinished, "kvit does not answer");
}

static bool slots_are_level(void)
{
    const struct json *slots = json_get(get("/v1/slots"), "items");

    if (json_count(slots) != (size_t)plan->slot_count)
        return FAIL(&ending.unfinished, "kvit has %zu slots", json_count(slots));
    for (size_t i = 0; i < json_count(slots); i++) {
        const struct json *shown = json_at(slots, i);
        const char *name = json_text(json_get(shown, "name"));
        const char *state = json_text(json_get(shown, "state"));
        int slot = plan_find_slot(name);
        int64_t last;

        racks_look(slot);

        const struct drive *drive = book.slots[slot].drive;
        if (!text_equal(state, "ready"))
            return FAIL(&ending.unfinished, "%s stays %s", name, state);
        if (!(text_equal(json_text(json_get(shown, "fn_number")), drive->serial) &&
              json_integer(json_get(shown, "last_document_number"), drive->last_number,
                           drive->last_number, &last)))
            return FAIL(&ending.unfinished, "%s is not level with its drive", name);
    }
    return true;
}

static bool orders_are_over(void)
{
    for (int64_t number = 1; number <= book_order_count(); number++) {
        const struct order *order = book_order(number);

        if (order->version > 0 && !state_is_final(order->state))
            return FAIL(&ending.unfinished, ORDER " stays %s", (long long)number,
                        state_name(order->state));
    }
    return shops_are_idle() || FAIL(&ending.unfinished, "a shop is still not answered");
}

static void await_rest(void)
{
    int64_t deadline_ms = clock_now_ms() + PATIENCE_MS;

    /* By then every outage is over, and every late message has arrived. */
    clock_run(NULL, clock_now_ms() + 2 * PLAN_TIMEOUTS_MAX * plan->timeout_ms);
    for (int64_t pause_ms = plan->timeout_ms;
         !(orders_are_over() && technician_is_idle() && reviews_are_closed() && slots_are_level() &&
           orders_are_over() && !book.is_held && tenure_is_settled(&ending.unfinished));
         pause_ms += pause_ms / 4) {
        if (clock_now_ms() > deadline_ms) {
            world_break(PROMISE_PROGRESS, "%s", ending.unfinished.text);
            return;
        }
        clock_run(NULL, clock_now_ms() + pause_ms);
    }
    for (int slot = 0; slot < plan->slot_count; slot++)
        evidence_note_level(slot);
}

static void check_list(void)
{
    char target[96] = "/v1/receipts?limit=1000";
    int64_t unlisted = 0;

    for (int64_t number = 1; number <= book_order_count(); number++)
        unlisted += book_order(number)->version > 0;
    for (bool has_more = true; has_more;) {
        const struct json *page = get(target), *receipts = json_get(page, "items");
        const char *next = json_text(json_get(page, "next"));

        for (size_t i = 0; i < json_count(receipts); i++, unlisted--) {
            const struct json *receipt = json_at(receipts, i);
            const char *external_id = json_text(json_get(receipt, "external_id"));

            checker_note_receipt(book_find_receipt(json_text(json_get(receipt, "id")), external_id),
                                 receipt);
        }
        has_more = next != NULL;
        if (has_more)
            TEXT_FORMAT(target, "/v1/receipts?limit=1000&after=%s", next);
    }
    REQUIRE(unlisted == 0, PROMISE_STORED, "%lld receipts are not listed", (long long)unlisted);
}

static void count_up(void)
{
    int64_t counts[STATE_COUNT] = {0}, papers = 0;

    for (int64_t number = 1; number <= book_order_count(); number++) {
        const struct order *order = book_order(number);

        counts[order->state] += order->version > 0;
        for (const struct paper *paper = order->papers; paper != NULL; paper = paper->next)
            papers++;
    }
    tally("total", "seeds");
    tally_add("total", "receipts",
              counts[STATE_DONE] + counts[STATE_FAILED] + counts[STATE_CANCELLED]);
    tally_add("total", "documents", papers);
}

void ending_run(void)
{
    struct http_client_options options = {.url = PLAN_NODE_URL, .bearer = PLAN_OPERATOR_TOKEN};

    TEXT_COPY(ending.unfinished.text, "the technician is never done");
    ending.client = http_client_new(&ending.loop, &options, &(struct error){0});
    await_rest();
    TRACE("the work is over");
    host_reboot();
    check_list();
    count_up();
}
