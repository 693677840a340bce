#include "dispatch.h"

#include "clock.h"
#include "tally.h"
#include "world.h"

static bool is_released(const struct order *order)
{
    return order->after == NULL || order->after->state == STATE_DONE;
}

static int64_t priority_of(const struct order *order)
{
    return order->pin != NULL ? 0 : order->priority;
}

/* When a hold ends, and when a refused receipt is next tried, is kvit's to say. */
static bool goes_first(const struct order *rival, const struct order *order, int slot)
{
    if (rival->version == 0 || rival->state != STATE_QUEUED || !is_released(rival))
        return false;
    if (rival->pin != NULL)
        return rival->pin == order->pin && rival->sequence < order->sequence;
    if (!book_can_form(slot, rival) || rival->was_refused || plan->pools[rival->pool].hold_ms > 0)
        return false;
    if (rival->priority != priority_of(order))
        return rival->priority > priority_of(order);
    return rival->sequence < order->sequence;
}

void dispatch_check_claim(const struct order *order, int slot)
{
    REQUIRE(is_released(order), PROMISE_ORDER, ORDER " is sent before " ORDER " is done",
            NUMBER(order), NUMBER(order->after));
    REQUIRE(book.has_clock_jumped || order->reverses != NULL ||
                clock_now_ms() >= order->made_ms + plan->pools[order->pool].hold_ms,
            PROMISE_ORDER, ORDER " is sent within its hold", NUMBER(order));

    /* The walk is of what is unfinished, which is mostly a short tail. */
    while (state_is_final(book_order(book.finished + 1)->state))
        book.finished++;
    for (int64_t number = book.finished + 1; number <= book_order_count(); number++)
        REQUIRE(!goes_first(book_order(number), order, slot), PROMISE_ORDER,
                ORDER " overtakes " ORDER " on %s", NUMBER(order), (long long)number,
                plan->slots[slot].name);
}

static bool may_lack_format(const struct order *order)
{
    for (int slot = 0; slot < plan->slot_count; slot++)
        if (book_can_form(slot, order) && (order->pin != NULL || !plan_has_left_out(slot)))
            return false;
    return order->needs_new_format || order->reverses != NULL;
}

static bool is_true_review(const struct order *order, enum reason reason)
{
    const struct order *after = order->after;

    if (reason == REASON_MAYBE_FORMED)
        return true; /* evidence.c checks its documents */
    if (reason == REASON_WRONG_FORMAT)
        return may_lack_format(order);
    if (reason == REASON_PREDECESSOR_FAILED)
        return after != NULL && (after->state == STATE_FAILED || after->state == STATE_CANCELLED);
    if (reason != REASON_PREDECESSOR_LATE || after == NULL)
        return false;

    /* A circle here is of two, and may be further up the chain. */
    for (const struct order *link = order; link->after != NULL; link = link->after)
        if (link->after->after == link)
            return true;
    return after->version == 0;
}

void dispatch_check_change(const struct order *order, enum state state, enum reason reason)
{
    bool is_true = false;

    if (state == STATE_CANCELLED) {
        is_true = order->is_withdrawn;
        tally("traffic", order->version == 0 ? "cancel_first" : "cancel_in_time");
    } else if (state == STATE_REVIEW) {
        is_true = is_true_review(order, reason);
    } else if (state == STATE_QUEUED && order->version > 0) {
        is_true = order->reason == REASON_PREDECESSOR_LATE && is_released(order);
        tally("traffic", "predecessor_came");
    } else if (state == STATE_QUEUED) {
        is_true = true;
        tally_add("traffic", "overtaking", order->after != NULL && order->after->version == 0);
    }
    REQUIRE(is_true, PROMISE_REASON, ORDER " becomes %s for no true reason", NUMBER(order),
            state_name(state));
}
