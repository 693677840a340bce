#include "delivery/poster.h"

#include <stdlib.h>

#include "base/calendar.h"
#include "base/memory.h"

enum { REPLY_BYTES = 64 * 1024 };

struct line {
    struct poster *poster;
    struct http_client *client; /* NULL if it could not be made */
    struct timer *timer;        /* which then reports that */
    struct shipment *shipment;  /* NULL while it is idle */
    SLIST_ENTRY(line) in_all, in_idle;
};

struct poster {
    struct loop *loop;
    struct http_client_options options;
    poster_callback *callback;
    void *context;
    struct error failure;
    SLIST_HEAD(, line) all, idle; /* the one used last is used first: it is still open */
};

/* A number of seconds, or a date. */
static int64_t read_retry_after_ms(const char *text, int64_t unix_ms)
{
    int64_t seconds;

    if (text == NULL)
        return 0;
    if (!text_to_integer(text, 0, INT64_MAX, &seconds)) {
        if (!calendar_parse(text, "%a, %d %b %Y %H:%M:%S GMT", &seconds))
            return 0;
        seconds -= unix_ms / SECOND_MS;
    }
    return lesser(greater(seconds, 0), RETRY_AFTER_MAX_MS / SECOND_MS) * SECOND_MS;
}

static enum reception judge_status(int status)
{
    if (status < 300)
        return RECEPTION_DELIVERED;
    if (status >= 500 || status == 408 || status == 425 || status == 429)
        return RECEPTION_FAILED;

    /* What a wrong address or secret would get, whatever the event. */
    if (status < 400 || status == 401 || status == 403 || status == 404 || status == 405 ||
        status == 410)
        return RECEPTION_DENIED;
    return RECEPTION_REFUSED;
}

struct landing poster_judge(const struct http_result *result, int64_t unix_ms, struct error *reason)
{
    struct landing landing = {.reason = reason->text};

    TEXT_COPY(reason->text, result->failure);
    switch (result->outcome) {
    case HTTP_NOT_SENT:
        landing.reception = result->is_barred ? RECEPTION_REFUSED : RECEPTION_UNREACHED;
        if (result->is_barred)
            TEXT_FORMAT(reason->text, "%s, and is not in allow_callbacks_to", result->failure);
        break;
    case HTTP_UNKNOWN:
        landing.reception = RECEPTION_FAILED;
        break;
    case HTTP_ANSWERED:
        landing.reception = judge_status(result->status);
        if (landing.reception == RECEPTION_DELIVERED)
            break;
        TEXT_FORMAT(reason->text, "the receiver answered %d%s", result->status,
                    result->status < 400 ? ", and redirects are not followed" : "");
        if (landing.reception == RECEPTION_FAILED)
            landing.retry_after_ms = read_retry_after_ms(result->retry_after, unix_ms);
        landing.is_overloaded =
            result->status == 429 || (result->status == 503 && landing.retry_after_ms > 0);
        break;
    }
    return landing;
}

static void on_result(void *context, const struct http_result *result)
{
    struct line *line = context;
    struct poster *poster = line->poster;
    struct shipment *shipment = line->shipment;
    struct error reason;
    struct landing landing = poster_judge(result, loop_wall_ms(poster->loop), &reason);

    line->shipment = NULL;
    SLIST_INSERT_HEAD(&poster->idle, line, in_idle);
    poster->callback(poster->context, shipment, &landing);
}

static void on_no_client(void *context)
{
    struct line *line = context;

    on_result(line, &(struct http_result){HTTP_NOT_SENT, .failure = line->poster->failure.text});
}

static struct line *take_line(struct poster *poster)
{
    struct line *line = SLIST_FIRST(&poster->idle);

    if (line != NULL) {
        SLIST_REMOVE_HEAD(&poster->idle, in_idle);
        return line;
    }
    line = memory_new(1, sizeof *line);
    line->poster = poster;
    line->timer = timer_new(poster->loop, on_no_client, line);
    SLIST_INSERT_HEAD(&poster->all, line, in_all);
    return line;
}

void poster_post(struct poster *poster, const struct http_call *call, struct shipment *shipment)
{
    struct line *line = take_line(poster);

    line->shipment = shipment;
    if (line->client == NULL)
        line->client = http_client_new(poster->loop, &poster->options, &poster->failure);
    if (line->client != NULL)
        http_client_call(line->client, call, on_result, line);
    else
        timer_start(line->timer, 0);
}

struct poster *poster_new(struct loop *loop, const struct http_client_options *options,
                          poster_callback *callback, void *context)
{
    struct poster *poster = memory_new(1, sizeof *poster);

    *poster = (struct poster){loop, *options, callback, context};
    poster->options.url = memory_copy_text(options->url);
    poster->options.reply_bytes = REPLY_BYTES;
    poster->options.drops_body = true;
    return poster;
}

void poster_free(struct poster *poster)
{
    if (poster == NULL)
        return;
    for (struct line *line = SLIST_FIRST(&poster->all), *next; line != NULL; line = next) {
        next = SLIST_NEXT(line, in_all);
        http_client_free(line->client);
        timer_free(line->timer);
        free(line);
    }
    free((char *)poster->options.url);
    free(poster);
}
