#include "gateway/reconciler.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "core/backoff.h"
#include "gateway/runner.h"
#include "store/reconciliations.h"

enum { RETRY_MS = 1000, WAIT_MAX_MS = HOUR_MS /* for the clock may be set meanwhile */ };

struct reconciler {
    struct site *site;
    const struct slot *slot;
    const char *name;
    errand_callback *callback;
    void *context;
    struct timer *timer; /* NULL once it has been freed but for its job */

    union {
        struct span_query query;
        struct span_job save;
    };
    bool is_in_store, is_roused;
    int64_t near, pace_ms; /* for the next query */

    /* The span being read. */
    struct span_work *work; /* or NULL */
    size_t next;
    struct inquiry inquiry;
    int64_t readings;          /* of that check */
    struct buffer differences; /* struct difference */
    uint32_t last_number;      /* of the ledger, at the read before */
    int64_t failing_ms;        /* since when every read has failed, or INT64_MAX */
    int64_t free_ms;           /* before which the drive is not read again */
};

static void drop_work(struct reconciler *reconciler)
{
    free(reconciler->work);
    reconciler->work = NULL;
    reconciler->next = 0;
    reconciler->inquiry = (struct inquiry){0};
    reconciler->readings = 0;
    buffer_clear(&reconciler->differences);
}

static void go_on(struct reconciler *reconciler)
{
    timer_start(reconciler->timer,
                greater(reconciler->free_ms - loop_now_ms(reconciler->site->loop), 0));
}

/* False if its owner has gone. */
static bool leave_store(struct reconciler *reconciler)
{
    reconciler->is_in_store = false;
    if (reconciler->timer != NULL)
        return true;
    reconciler_free(reconciler);
    return false;
}

static void on_planned(struct job *job)
{
    struct reconciler *reconciler = CONTAINER_OF(job, struct reconciler, query.job);
    const struct span_query *query = &reconciler->query;

    if (!leave_store(reconciler))
        return;
    if (job->succeeded && query->work != NULL) {
        reconciler->work = memory_new(1, sizeof *reconciler->work);
        *reconciler->work = *query->work;
        reconciler->failing_ms = INT64_MAX;
        go_on(reconciler);
    } else if (reconciler->is_roused || !job->succeeded || query->due_ms <= job->now_ms) {
        timer_start(reconciler->timer, reconciler->is_roused ? 0 : RETRY_MS);
    } else if (query->due_ms != INT64_MAX) {
        timer_start(reconciler->timer, lesser(query->due_ms - job->now_ms, WAIT_MAX_MS));
    }
}

static void plan(struct reconciler *reconciler)
{
    struct site *site = reconciler->site;

    reconciler->is_roused = false;
    reconciler->is_in_store = true;
    reconciler->query =
        (struct span_query){.job = {.now_ms = loop_wall_ms(site->loop), .done = on_planned},
                            .drive = reconciler->slot->ledger.drive,
                            .period_ms = site->policy.reconcile_ms,
                            .pace_ms = reconciler->pace_ms,
                            .near = reconciler->near};
    store_plan_span(site->store, &reconciler->query);
}

/* One that fails is offered again: if it did happen, the second changes nothing. */
static void on_saved(struct job *job)
{
    struct reconciler *reconciler = CONTAINER_OF(job, struct reconciler, save.job);

    if (!leave_store(reconciler))
        return;
    if (job->succeeded && reconciler->save.news > 0)
        log_write(LEVEL_WARNING, ABOUT(.slot = reconciler->name),
                  "the archive in slot %s differs from the store; see kvit review",
                  reconciler->name);
    if (job->succeeded)
        drop_work(reconciler);
    timer_start(reconciler->timer, job->succeeded ? 0 : RETRY_MS);
}

static void save(struct reconciler *reconciler)
{
    reconciler->is_in_store = true;
    reconciler->save = (struct span_job){
        .job = {.now_ms = loop_wall_ms(reconciler->site->loop), .done = on_saved},
        .work = reconciler->work,
        .differences = BUFFER_ITEMS(&reconciler->differences, struct difference),
        .difference_count = BUFFER_COUNT(&reconciler->differences, struct difference)};
    store_save_span(reconciler->site->store, &reconciler->save);
}

static void on_timer(void *context)
{
    struct reconciler *reconciler = context;
    const struct slot *slot = reconciler->slot;

    if (reconciler->site->is_halted || slot->action == SLOT_STOPPED)
        return;
    if (reconciler->work != NULL &&
        (reconciler->work->drive != slot->ledger.drive || slot->ledger.is_unread))
        drop_work(reconciler);
    if (reconciler->work == NULL) {
        if (slot->ledger.drive != 0 && !slot->ledger.is_unread)
            plan(reconciler);
    } else if (reconciler->next == reconciler->work->count) {
        save(reconciler);
    } else if (slot->errand.number == 0) {
        reconciler->callback(reconciler->context,
                             (struct errand){reconciler->work->checks[reconciler->next].number,
                                             .needs_status = reconciler->readings > 0});
    }
}

static void settle(struct reconciler *reconciler, const struct check *check)
{
    const struct difference *difference = &reconciler->inquiry.difference;

    if (difference->discord != DISCORD_NONE)
        buffer_add(&reconciler->differences, difference, sizeof *difference);
    if (check->receipt != 0)
        reconciler->near = check->receipt;
    reconciler->inquiry = (struct inquiry){0};
    reconciler->readings = 0;
    reconciler->next++;
}

void reconciler_hear(struct reconciler *reconciler, const struct reply *reply, int64_t took_ms)
{
    struct site *site = reconciler->site;
    const struct check *check = &reconciler->work->checks[reconciler->next];
    bool is_busy = reconciler->slot->ledger.last_number != reconciler->last_number;
    int64_t rest_ms = reconciliation_rest_ms(took_ms, is_busy, site->slot_count);
    int64_t now_ms = loop_now_ms(site->loop);

    reconciler->failing_ms =
        reply->outcome == OUTCOME_DONE ? INT64_MAX : lesser(reconciler->failing_ms, now_ms);
    reconciler->last_number = reconciler->slot->ledger.last_number;
    reconciler->readings++;
    if (inquiry_add(&reconciler->inquiry, check, reply, &reconciler->slot->ledger,
                    reconciler->failing_ms <= now_ms - site->policy.doubt_ms)) {
        reconciler->pace_ms = (7 * reconciler->pace_ms + took_ms + rest_ms) / 8;
        settle(reconciler, check);
    } else {
        rest_ms += backoff_ms(reconciler->readings, site->policy.backoff_max_ms,
                              loop_random_below(site->loop, UINT32_MAX));
    }
    reconciler->free_ms = now_ms + rest_ms;
    go_on(reconciler);
}

/* A node's slots are often roused together, and then they come to the store one after another. */
void reconciler_rouse(struct reconciler *reconciler)
{
    struct site *site = reconciler->site;

    reconciler->is_roused = true;
    if (reconciler->is_in_store)
        return;
    if (reconciler->work != NULL)
        go_on(reconciler);
    else
        timer_start(reconciler->timer,
                    loop_random_below(site->loop, (uint32_t)site->slot_count + 1));
}

struct reconciler *reconciler_new(struct site *site, const struct slot *slot, const char *name,
                                  errand_callback *callback, void *context)
{
    struct reconciler *reconciler = memory_new(1, sizeof *reconciler);

    *reconciler = (struct reconciler){
        site, slot, name, callback, context, timer_new(site->loop, on_timer, reconciler)};
    return reconciler;
}

void reconciler_free(struct reconciler *reconciler)
{
    timer_free(reconciler->timer);
    reconciler->timer = NULL;
    if (reconciler->is_in_store)
        return;
    drop_work(reconciler);
    free(reconciler);
}
