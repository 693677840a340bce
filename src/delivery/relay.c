/*
 * A relay has one job in the store at a time. So a fetch sees everything that has been saved, and
 * whatever has not is still in the window.
 *
 * Jobs are given only from the timer, never from another job's end, so that a drain of the store
 * does not last as long as the backlog.
 */
#include "delivery/relay.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "delivery/dispatcher.h"

enum {
    FETCH_MIN = 64, /* events: less room than this is not worth a query */
    FETCH_MAX = 512,

    /* Between fetches at the log's end: it doubles while the log grows only by others' events. */
    BUSY_GAP_MS = 5,
    QUIET_GAP_MS = 320,
    POLL_MS = 5000, /* in case a notice from another node is lost */

    /* How far the stored place may trail: behind deliveries, and behind events passed over. */
    SAVE_GAP_MS = 50,
    SKIP_GAP_MS = 1000,

    STORE_REST_MS = 1000,
    STANDBY_MS = 30000, /* between tries at one that another node has, should no notice come */
};

struct relay {
    struct arena arena;
    struct subscription subscription;
    struct loop *loop;
    struct store *store;
    struct dispatcher dispatcher;
    struct timer *timer;
    int64_t now_ms, wake_ms; /* of one turn; these and the times below are by loop_now_ms */

    bool is_stopped;
    bool has_tenure;
    struct tenure tenure;
    bool is_paused;
    bool must_look;      /* an operator may have acted: nothing is sent before the next fetch */
    bool has_news;       /* the log may go on beyond `read` */
    int64_t read, saved; /* places in the log */
    int64_t due_wall_ms; /* of the first retry */
    int64_t rest_until_ms, fetch_after_ms, fetched_ms, saved_ms;
    int64_t fetch_gap_ms;

    bool is_asking;
    union {
        struct take_job take;
        struct fetch_query fetch;
        struct save_job save;
    };
    struct buffer list; /* that the job points to */
    bool is_current;    /* no notice of this subscription has come since the job began */
};

static void wake(void *context)
{
    timer_start(((struct relay *)context)->timer, 0);
}

/* If it is not yet, the timer will be set for it. */
static bool is_time(struct relay *relay, int64_t at_ms)
{
    if (at_ms > relay->now_ms)
        relay->wake_ms = lesser(relay->wake_ms, at_ms);
    return at_ms <= relay->now_ms;
}

static struct job begin_job(struct relay *relay, void (*done)(struct job *job))
{
    CHECK(!relay->is_asking);
    relay->is_asking = relay->is_current = true;
    relay->list.size = 0;
    return (struct job){.now_ms = loop_wall_ms(relay->loop), .done = done};
}

/* False if the job failed, or found that the tenure is over. */
static bool end_job(struct relay *relay, const struct job *job, enum tenure_state state)
{
    relay->is_asking = false;
    wake(relay);
    if (job->succeeded && state == TENURE_HOLDS)
        return true;
    if (job->succeeded && state == TENURE_LOST && relay->has_tenure)
        log_write(LEVEL_INFO, ABOUT(.subscription = relay->subscription.name),
                  "subscription %s has been taken by another node", relay->subscription.name);
    relay->has_tenure = false;
    relay->rest_until_ms = loop_now_ms(relay->loop);
    if (!job->succeeded)
        relay->rest_until_ms += STORE_REST_MS;
    else if (state == TENURE_LOST && relay->is_current)
        relay->rest_until_ms += STANDBY_MS;
    return false;
}

/* Taking */

static void on_taken(struct job *job)
{
    struct relay *relay = CONTAINER_OF(job, struct relay, take.job);

    if (!end_job(relay, job, relay->take.state))
        return;
    dispatcher_restart(&relay->dispatcher, &relay->take.sink);
    relay->has_tenure = relay->must_look = true;
    relay->tenure = relay->take.tenure;
    relay->read = relay->saved = relay->take.place;
}

static void take(struct relay *relay)
{
    relay->take = (struct take_job){begin_job(relay, on_taken), relay->subscription.node,
                                    subscription_subscriber(&relay->subscription)};
    store_take_subscription(relay->store, &relay->take);
}

/* Fetching */

/* Each would be one more event to fail, and so on without end. */
static bool tells_of_undelivered(const struct event_record *event)
{
    return event->review != NULL && event->review->kind == REASON_UNDELIVERED;
}

static void take_in(struct relay *relay, const struct fetch_query *query)
{
    for (size_t i = 0; i < query->retry_count; i++) {
        const struct retry *retry = &query->retries[i];

        dispatcher_add(&relay->dispatcher, retry->event, store_event_id(relay->store, retry->event),
                       retry, false);
    }
    for (size_t i = 0; i < query->page.count; i++) {
        const struct event_record *event = &query->page.events[i];

        if (query->placings[i] != PLACING_ASIDE && !tells_of_undelivered(event))
            dispatcher_add(&relay->dispatcher, event, store_event_id(relay->store, event), NULL,
                           query->placings[i] == PLACING_BEHIND);
    }
}

static void space_fetches(struct relay *relay, bool has_found)
{
    bool was_idle = relay->fetched_ms > relay->fetch_after_ms + QUIET_GAP_MS;

    relay->fetch_gap_ms =
        has_found || was_idle ? BUSY_GAP_MS : lesser(2 * relay->fetch_gap_ms, QUIET_GAP_MS);
    relay->fetch_after_ms = relay->fetched_ms + relay->fetch_gap_ms;
}

static void on_fetched(struct job *job)
{
    struct relay *relay = CONTAINER_OF(job, struct relay, fetch.job);
    const struct fetch_query *query = &relay->fetch;

    if (!end_job(relay, job, query->state))
        return;
    relay->must_look &= !relay->is_current;
    relay->is_paused = query->is_paused;
    if (query->is_paused)
        return;
    take_in(relay, query);
    relay->read = query->page.next;
    if (query->retry_limit > 0)
        relay->due_wall_ms = query->due_ms;
    if (relay->read < query->head)
        relay->has_news = true;
    else
        space_fetches(relay, query->page.count > 0);
}

/* Retries get half of the window at most, and new events the rest. */
static void fetch(struct relay *relay, size_t room, bool is_retry_due)
{
    const struct dispatcher *dispatcher = &relay->dispatcher;
    size_t limit = (size_t)lesser((int64_t)room, FETCH_MAX), retry_limit = 0;

    if (is_retry_due)
        retry_limit =
            (size_t)lesser((int64_t)limit / 2, (int64_t)(dispatcher->capacity / 2 -
                                                         dispatcher->window.from_disk_count));
    relay->fetch =
        (struct fetch_query){begin_job(relay, on_fetched),
                             relay->tenure,
                             {&relay->subscription.filter, relay->read, limit - retry_limit},
                             retry_limit,
                             greater(relay->subscription.policy.retry_max_ms, RETRY_AFTER_MAX_MS)};
    if (retry_limit > 0)
        window_list_held(&dispatcher->window, &relay->list);
    relay->fetch.held = BUFFER_ITEMS(&relay->list, int64_t);
    relay->fetch.held_count = BUFFER_COUNT(&relay->list, int64_t);
    relay->has_news = false;
    relay->fetched_ms = relay->now_ms;
    store_fetch_deliveries(relay->store, &relay->fetch);
}

static void fetch_if_due(struct relay *relay)
{
    const struct dispatcher *dispatcher = &relay->dispatcher;
    size_t room = dispatcher->capacity - dispatcher->window.count;
    bool can_take = !relay->is_paused && room >= FETCH_MIN;
    bool must_look = relay->must_look || is_time(relay, relay->fetched_ms + POLL_MS);

    if (must_look)
        relay->due_wall_ms = 0;

    int64_t retry_in_ms = lesser(relay->due_wall_ms - loop_wall_ms(relay->loop), POLL_MS);
    bool is_retry_due = can_take && dispatcher->window.from_disk_count < dispatcher->capacity / 2 &&
                        is_time(relay, relay->now_ms + retry_in_ms);
    if (must_look || is_retry_due ||
        (can_take && relay->has_news && is_time(relay, relay->fetch_after_ms)))
        fetch(relay, room, is_retry_due);
}

/* Saving */

static void on_saved(struct job *job)
{
    struct relay *relay = CONTAINER_OF(job, struct relay, save.job);
    const struct save_job *save = &relay->save;

    if (!end_job(relay, job, save->state))
        return;
    relay->saved = save->place;
    for (size_t i = 0; i < save->note_count; i++)
        relay->due_wall_ms = lesser(relay->due_wall_ms,
                                    save->notes[i].fate == FATE_RETRY ? save->notes[i].due_ms : 0);
    window_saved(&relay->dispatcher.window);
}

static void save(struct relay *relay)
{
    struct dispatcher *dispatcher = &relay->dispatcher;

    relay->save = (struct save_job){begin_job(relay, on_saved), relay->tenure,
                                    window_place(&dispatcher->window, relay->read),
                                    dispatcher->delivered, .sink = dispatcher->report};
    window_begin_save(&dispatcher->window, &relay->list);
    relay->save.notes = BUFFER_ITEMS(&relay->list, struct delivery_note);
    relay->save.note_count = BUFFER_COUNT(&relay->list, struct delivery_note);
    dispatcher->delivered = 0;
    dispatcher->has_new_report = false;
    relay->saved_ms = relay->now_ms;
    store_save_deliveries(relay->store, &relay->save);
}

/* How long after the last save the next is due, or -1 if there is nothing to save. */
static int64_t save_gap_ms(const struct relay *relay)
{
    const struct dispatcher *dispatcher = &relay->dispatcher;

    if (!TAILQ_EMPTY(&dispatcher->window.noted) || dispatcher->has_new_report)
        return BUSY_GAP_MS;
    if (dispatcher->delivered > 0)
        return SAVE_GAP_MS;
    return window_place(&dispatcher->window, relay->read) != relay->saved ? SKIP_GAP_MS : -1;
}

/* The turn */

static void ask_store(struct relay *relay)
{
    int64_t gap_ms = save_gap_ms(relay);

    /* They take turns, so that neither can starve the other. */
    if (!relay->is_stopped && relay->saved_ms > relay->fetched_ms)
        fetch_if_due(relay);
    if (!relay->is_asking && gap_ms >= 0 && is_time(relay, relay->saved_ms + gap_ms))
        save(relay);
    if (!relay->is_asking && !relay->is_stopped)
        fetch_if_due(relay);
}

static void on_timer(void *context)
{
    struct relay *relay = context;

    relay->now_ms = loop_now_ms(relay->loop);
    relay->wake_ms = INT64_MAX;
    if (relay->has_tenure) {
        if (!relay->is_stopped && !relay->is_paused && !relay->must_look)
            relay->wake_ms = dispatcher_ship(&relay->dispatcher);
        if (!relay->is_asking)
            ask_store(relay);
    } else if (!relay->is_stopped && !relay->is_asking && relay->dispatcher.flight_count == 0 &&
               is_time(relay, relay->rest_until_ms)) {
        take(relay);
    }
    if (relay->wake_ms != INT64_MAX)
        timer_start(relay->timer, relay->wake_ms - relay->now_ms);
}

struct relay *relay_new(struct loop *loop, struct store *store,
                        const struct subscription *subscription)
{
    struct relay *relay = memory_new(1, sizeof *relay);

    relay->subscription = subscription_copy(&relay->arena, subscription);
    relay->loop = loop;
    relay->store = store;
    relay->fetch_gap_ms = BUSY_GAP_MS;
    relay->timer = timer_new(loop, on_timer, relay);
    relay->dispatcher = (struct dispatcher){loop, &relay->subscription, wake, relay};
    dispatcher_init(&relay->dispatcher);
    wake(relay);
    return relay;
}

void relay_free(struct relay *relay)
{
    if (relay == NULL)
        return;
    CHECK(!relay->is_asking);
    dispatcher_close(&relay->dispatcher);
    timer_free(relay->timer);
    buffer_clear(&relay->list);
    arena_clear(&relay->arena);
    free(relay);
}

const struct subscription *relay_subscription(const struct relay *relay)
{
    return &relay->subscription;
}

void relay_stop(struct relay *relay)
{
    relay->is_stopped = true;
}

void relay_flush(struct relay *relay)
{
    if (relay->has_tenure && save_gap_ms(relay) >= 0)
        save(relay);
}

void relay_notice(struct relay *relay, const struct notice *notice)
{
    bool is_steered = notice->kind == NOTICE_SUBSCRIPTION &&
                      (notice->subscription == NULL ||
                       text_equal(notice->subscription, relay->subscription.name));

    if (notice->kind == NOTICE_EVENTS && !relay->has_news) {
        relay->has_news = true;
    } else if (is_steered || (notice->kind == NOTICE_ROSTER && !relay->has_tenure)) {
        relay->must_look = true;
        relay->is_current = false;
        relay->rest_until_ms = 0;
        if (pace_is_down(&relay->dispatcher.pace))
            pace_assume_down(&relay->dispatcher.pace);
    } else {
        return;
    }
    wake(relay);
}
