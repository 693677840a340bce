#include "delivery/feed.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "api/exchange.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "delivery/cursor.h"
#include "store/journal.h"
#include "wire/event.h"

enum {
    WAIT_MAX_S = 300,

    /* Between looks that find nothing, so that idle callers cost little however busy others are. */
    LOOK_GAP_MS = 20,
    POLL_MS = 5000, /* in case a notice from another node is lost */
};

struct poll {
    struct journal_query query;
    struct feed *feed;
    struct http_request *request;
    struct event_filter filter;
    const char **pools;
    size_t limit;

    enum { FROM_CURSOR, FROM_START, FROM_END } from; /* the first, once the bounds are known */
    struct cursor cursor;
    bool has_more;
    int64_t wait_until_ms, looked_ms;
    bool is_looking, has_news;
    struct timer *timer;
    LIST_ENTRY(poll) link;
};

struct feed {
    struct loop *loop;
    struct store *store;
    LIST_HEAD(, poll) polls;
    bool is_closed;
};

static void poll_free(struct poll *poll)
{
    LIST_REMOVE(poll, link);
    timer_free(poll->timer);
    free(poll->pools);
    free(poll);
}

static void answer(struct poll *poll, const struct event_record *events, size_t count)
{
    struct store *store = poll->feed->store;
    struct buffer body = {0};

    exchange_open_list(&body);
    for (size_t i = 0; i < count; i++)
        event_write(&body, &events[i], store_event_id(store, &events[i]));
    json_close_array(&body);
    json_put_text(&body, "next", cursor_seal(store, poll->cursor).text);
    json_put_boolean(&body, "has_more", poll->has_more);
    json_close_object(&body);
    exchange_reply(poll->request, 200, &body);
    poll_free(poll);
}

static void on_looked(struct job *job);

static void look(void *context)
{
    struct poll *poll = context;

    /* Without a cursor, the first look is only for the bounds. */
    poll->query = (struct journal_query){
        {.done = on_looked, .account = poll->filter.account},
        {&poll->filter, poll->cursor.place, poll->from == FROM_CURSOR ? poll->limit : 0}};
    poll->is_looking = true;
    poll->has_news = false;
    poll->looked_ms = loop_now_ms(poll->feed->loop);
    store_read_journal(poll->feed->store, &poll->query);
}

static void look_later(struct poll *poll)
{
    int64_t at_ms = poll->looked_ms + (poll->has_news ? LOOK_GAP_MS : POLL_MS);

    timer_start(poll->timer, lesser(at_ms, poll->wait_until_ms) - loop_now_ms(poll->feed->loop));
}

static void go_on(struct poll *poll)
{
    const struct journal_page *page = &poll->query.page;

    poll->cursor.place = page->next;
    poll->has_more = page->next < poll->query.bounds.head;
    if (page->count > 0 || loop_now_ms(poll->feed->loop) >= poll->wait_until_ms)
        answer(poll, page->events, page->count);
    else if (poll->has_more)
        look(poll);
    else
        look_later(poll);
}

static void on_looked(struct job *job)
{
    struct poll *poll = CONTAINER_OF(job, struct poll, query.job);
    const struct journal_bounds *bounds = &poll->query.bounds;

    poll->is_looking = false;
    if (!job->succeeded) {
        problem_store_failed(poll->request);
        poll_free(poll);
    } else if (poll->from != FROM_CURSOR) {
        poll->cursor = (struct cursor){bounds->incarnation,
                                       poll->from == FROM_END ? bounds->head : bounds->pruned};
        poll->from = FROM_CURSOR;
        look(poll);
    } else if (!journal_has_place(bounds, poll->cursor.incarnation, poll->cursor.place)) {
        problem_say(poll->request, PROBLEM_CURSOR_GONE,
                    CURSOR_GONE_DETAIL " Read again without it.");
        poll_free(poll);
    } else {
        go_on(poll);
    }
}

static void end_wait(void *context)
{
    struct poll *poll = context;

    poll->wait_until_ms = 0;
    if (!poll->is_looking)
        answer(poll, NULL, 0);
}

/* The request. Each reader answers it if it refuses it. */

static bool read_after(struct poll *poll)
{
    const char *text = exchange_text(poll->request, "after");

    poll->from = text == NULL ? FROM_START : text_equal(text, "end") ? FROM_END : FROM_CURSOR;
    if (poll->from != FROM_CURSOR || cursor_open(poll->feed->store, text, &poll->cursor))
        return true;
    problem_at(poll->request, PROBLEM_BAD_PARAMETER, "after",
               "must be the `next` of an earlier page, or end");
    return false;
}

static bool read_types(struct poll *poll, bool for_operator)
{
    bool is_narrowed = false;

    for (const struct http_parameter *given = http_query(poll->request); given->key != NULL;
         given++) {
        if (!text_equal(given->key, "type") || given->value[0] == '\0')
            continue;
        if (!event_types_add(&poll->filter.types, given->value, for_operator)) {
            problem_at(poll->request, PROBLEM_BAD_PARAMETER, "type",
                       "must be a type that this token may see, like kvit.receipt.done, or the "
                       "start of some and a *");
            return false;
        }
        is_narrowed = true;
    }
    if (!is_narrowed)
        poll->filter.types = event_types_all(for_operator);
    return true;
}

static bool read_pools(struct poll *poll, const struct caller *caller)
{
    const char *pool = exchange_text(poll->request, "pool");
    size_t count = pool != NULL ? 1 : caller->pool_count;

    if (pool != NULL && caller_pool(caller, pool) == NULL) {
        problem_at(poll->request, PROBLEM_UNKNOWN_POOL, "pool", "the account has no such pool");
        return false;
    }
    if (!caller->account->is_operator)
        poll->filter.account = caller->account->name;
    else if (pool == NULL)
        return true;
    poll->pools = memory_new(count, sizeof *poll->pools);
    memcpy(poll->pools, pool != NULL ? &pool : caller->pool_names, count * sizeof *poll->pools);
    qsort(poll->pools, count, sizeof *poll->pools, text_order);
    poll->filter.pools = (struct names){poll->pools, count};
    return true;
}

void feed_serve(const struct call *call)
{
    struct feed *feed = call->services->feed;
    struct poll *poll = memory_new(1, sizeof *poll);
    int64_t wait_s = 0;

    *poll = (struct poll){.feed = feed,
                          .request = call->request,
                          .limit = PAGE_DEFAULT,
                          .timer = timer_new(feed->loop, look, poll)};
    LIST_INSERT_HEAD(&feed->polls, poll, link);
    if (!read_after(poll) || !exchange_limit(call->request, &poll->limit) ||
        !exchange_integer(call->request, "wait", 0, WAIT_MAX_S, &wait_s) ||
        !read_types(poll, call->caller->account->is_operator) || !read_pools(poll, call->caller)) {
        poll_free(poll);
        return;
    }
    if (!feed->is_closed)
        poll->wait_until_ms = loop_now_ms(feed->loop) + wait_s * SECOND_MS;
    if (wait_s > 0)
        http_on_leave(call->request, end_wait, poll);
    look(poll);
}

void feed_notice(struct feed *feed, const struct notice *notice)
{
    if (notice->kind != NOTICE_EVENTS)
        return;
    for (struct poll *poll = LIST_FIRST(&feed->polls); poll != NULL; poll = LIST_NEXT(poll, link)) {
        bool is_asleep = !poll->is_looking && !poll->has_news;

        poll->has_news = true;
        if (is_asleep)
            look_later(poll);
    }
}

void feed_release(struct feed *feed)
{
    for (struct poll *poll = LIST_FIRST(&feed->polls), *next; poll != NULL; poll = next) {
        next = LIST_NEXT(poll, link);
        end_wait(poll);
    }
}

void feed_close(struct feed *feed)
{
    feed->is_closed = true;
    feed_release(feed);
}

struct feed *feed_new(struct loop *loop, struct store *store)
{
    struct feed *feed = memory_new(1, sizeof *feed);

    *feed = (struct feed){loop, store};
    return feed;
}

void feed_free(struct feed *feed)
{
    CHECK(feed == NULL || LIST_EMPTY(&feed->polls));
    free(feed);
}
