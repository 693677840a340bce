/*
 * The run: one request at a time on each connection, at two system calls a request.
 *
 * Requests are numbered. The repeats of a receipt have consecutive numbers, so they race each other
 * on different connections. With a rate, each number has a planned time and its latency counts from
 * then, so that a server that stalls cannot hide it by holding the generator back.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#include "base/json_read.h"
#include "base/memory.h"
#include "load.h"

enum {
    SECOND_US = 1000000,
    GRACE_US = 5 * SECOND_US, /* for the last answers, once time is up */
    REVIVE_US = 50000,        /* between attempts to reconnect and resend */
    READ_BYTES = 16384,
    ATOL_REPEAT_CODE = 33,
    EXACT_US = 1024, /* above it, each doubling of latency has half as many buckets */
};

struct link {
    int socket; /* -1 while down */
    bool busy;  /* it has a request, which survives the socket if it is to be retried */
    bool wants_room;
    int64_t number, started_us;
    struct buffer out, in;
    size_t written;
};

struct run {
    const struct load_options *options;
    const struct receipts *receipts;
    struct bytes head;
    struct tally *tally;
    int epoll;
    struct link *links, **idle;
    size_t idle_count;
    int64_t busy_count, down_count;
    int64_t next, total; /* request numbers */
    int64_t start_us, revive_us;
    struct buffer body;
    bool complained;
};

static int64_t now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

static void count_latency(struct tally *tally, int64_t latency_us)
{
    int64_t shift = 0;

    while (latency_us >> shift >= EXACT_US)
        shift++;
    tally->latencies[shift * EXACT_US / 2 + (latency_us >> shift)]++;
    tally->latency_max_us = greater(tally->latency_max_us, latency_us);
}

int64_t tally_latency_us(const struct tally *tally, int percent)
{
    int64_t rank = ((tally->sent - tally->unanswered) * percent + 99) / 100, bucket = 0;

    while ((rank -= tally->latencies[bucket]) > 0)
        bucket++;

    int64_t shift = greater(bucket / (EXACT_US / 2) - 1, 0);
    return (bucket - shift * EXACT_US / 2) << shift;
}

bool tally_has(const struct tally *tally, int64_t index)
{
    return (tally->accepted_bits[index / 8] >> index % 8 & 1) != 0;
}

static void count_accepted(struct tally *tally, int64_t index)
{
    tally->accepted += !tally_has(tally, index);
    tally->accepted_bits[index / 8] |= (uint8_t)(1 << index % 8);
}

/* The receipts of a request are [first, end). */
struct span {
    int64_t first, end;
};

static struct span span_of(const struct load_options *options, int64_t number)
{
    int64_t size = greater(options->batch, 1), first = number / options->repeat * size;

    return (struct span){first, lesser(first + size, options->count)};
}

static bool is_success(int64_t status)
{
    return status == 200 || status == 202;
}

/* Returns whether all of the request's receipts were accepted. */
static bool count_receipts(struct run *run, struct span span, const struct reply *reply)
{
    bool batch = run->options->batch > 0 && reply->status == 200;
    bool accepted = !batch && is_success(reply->status), all = true;
    struct json *root = NULL;
    struct error error;
    int64_t number;

    if ((batch || reply->status == 400) && !json_parse(reply->body, &root, &error))
        return false;
    if (run->options->atol != NULL && !accepted)
        accepted = json_integer(json_get(json_get(root, "error"), "code"), ATOL_REPEAT_CODE,
                                ATOL_REPEAT_CODE, &number);
    for (int64_t i = span.first; i < span.end; i++) {
        if (batch) {
            const struct json *item = json_at(json_get(root, "items"), (size_t)(i - span.first));

            if (!json_integer(json_get(item, "status"), 0, STATUS_LIMIT - 1, &number))
                number = 0;
            run->tally->item_statuses[number]++;
            accepted = is_success(number);
        }
        if (accepted)
            count_accepted(run->tally, i);
        all &= accepted;
    }
    json_free(root);
    return all;
}

static void complain(struct run *run, const struct reply *reply)
{
    struct buffer text = {0}, printable = {0};

    run->complained = true;
    buffer_add(&text, reply->body.data, (size_t)lesser((int64_t)reply->body.size, 1000));
    text_add_printable(&printable, buffer_text(&text));
    (void)fprintf(stderr, "kvit-load: the first refusal: %d %s\n", reply->status,
                  buffer_text(&printable));
    buffer_clear(&printable);
    buffer_clear(&text);
}

static void watch(struct run *run, struct link *link, int operation, bool wants_room)
{
    struct epoll_event event = {EPOLLIN | (wants_room ? EPOLLOUT : 0), {.ptr = link}};

    link->wants_room = wants_room;
    CHECK(epoll_ctl(run->epoll, operation, link->socket, &event) == 0);
}

static void release(struct run *run, struct link *link)
{
    link->busy = false;
    run->busy_count--;
}

static void close_link(struct run *run, struct link *link)
{
    close(link->socket);
    link->socket = -1;
    link->in.size = 0;
    run->down_count++;
}

static void break_link(struct run *run, struct link *link)
{
    close_link(run, link);
    if (link->busy) {
        run->tally->unanswered++;
        if (!run->options->retry)
            release(run, link);
        return;
    }

    size_t at = 0;
    while (run->idle[at] != link)
        at++;
    run->idle[at] = run->idle[--run->idle_count];
}

static void write_more(struct run *run, struct link *link)
{
    ssize_t size = send(link->socket, link->out.data + link->written,
                        link->out.size - link->written, MSG_DONTWAIT | MSG_NOSIGNAL);

    if (size < 0 && errno != EAGAIN) {
        break_link(run, link);
        return;
    }
    link->written += (size_t)greater(size, 0);
    if (link->wants_room != (link->written < link->out.size))
        watch(run, link, EPOLL_CTL_MOD, !link->wants_room);
}

static void send_request(struct run *run, struct link *link)
{
    link->written = 0;
    run->tally->sent++;
    write_more(run, link);
}

static void start_request(struct run *run, struct link *link, int64_t started_us)
{
    struct span span = span_of(run->options, run->next);
    bool batch = run->options->batch > 0;

    run->body.size = 0;
    for (int64_t i = span.first; i < span.end; i++) {
        if (batch)
            buffer_add_byte(&run->body, i == span.first ? '[' : ',');
        receipts_add(run->receipts, i, &run->body);
    }
    if (batch)
        buffer_add_byte(&run->body, ']');
    run->tally->body_bytes += (int64_t)run->body.size;
    link->out.size = 0;
    load_add_request(&link->out, run->head, buffer_bytes(&run->body));
    link->number = run->next++;
    link->started_us = started_us;
    link->busy = true;
    run->busy_count++;
    send_request(run, link);
}

static void take_reply(struct run *run, struct link *link, const struct reply *reply)
{
    bool again = run->options->retry && (reply->status == 429 || reply->status == 503);

    count_latency(run->tally, now_us() - link->started_us);
    run->tally->statuses[reply->status > 0 && reply->status < STATUS_LIMIT ? reply->status : 0]++;
    if (!count_receipts(run, span_of(run->options, link->number), reply) && !run->complained)
        complain(run, reply);
    link->in.size = 0;
    if (!again)
        release(run, link);
    if (again || reply->closing || link->wants_room)
        close_link(run, link);
    else
        run->idle[run->idle_count++] = link;
}

static void read_more(struct run *run, struct link *link)
{
    ssize_t size =
        recv(link->socket, buffer_reserve(&link->in, READ_BYTES), READ_BYTES, MSG_DONTWAIT);
    struct reply reply;

    if (size < 0 && errno == EAGAIN)
        return;
    if (size <= 0 || !link->busy) {
        break_link(run, link);
        return;
    }
    link->in.size += (size_t)size;
    if (load_read_reply(&link->in, &reply))
        take_reply(run, link, &reply);
}

/* Stops at the first connection that cannot be made. */
static bool revive_links(struct run *run)
{
    for (struct link *link = run->links; link < run->links + run->options->connections; link++) {
        if (link->socket >= 0)
            continue;
        link->socket = load_connect(run->options->address);
        if (link->socket < 0)
            return false;
        run->down_count--;
        watch(run, link, EPOLL_CTL_ADD, false);
        if (link->busy)
            send_request(run, link);
        else
            run->idle[run->idle_count++] = link;
    }
    return true;
}

/* Sends what is due, and returns when more will be. */
static int64_t send_due(struct run *run, int64_t now)
{
    int64_t rate = run->options->rate;

    while (run->next < run->total && run->idle_count > 0) {
        int64_t planned_us = rate > 0 ? run->start_us + run->next * SECOND_US / rate : now_us();

        if (rate > 0 && planned_us > now)
            return planned_us;
        start_request(run, run->idle[--run->idle_count], planned_us);
    }
    return INT64_MAX;
}

static void serve_sockets(struct run *run, int64_t wait_us)
{
    const struct timespec wait = {wait_us / SECOND_US, wait_us % SECOND_US * 1000};
    struct epoll_event events[256];
    int count = epoll_pwait2(run->epoll, events, COUNT_OF(events), &wait, NULL);

    CHECK(count >= 0 || errno == EINTR);
    for (int i = 0; i < count; i++) {
        if (events[i].events == EPOLLOUT)
            write_more(run, events[i].data.ptr);
        else
            read_more(run, events[i].data.ptr);
    }
}

static void drive(struct run *run)
{
    int64_t now = run->start_us = now_us();
    int64_t end_us = run->start_us + run->options->seconds * SECOND_US;

    for (; now < end_us + GRACE_US; now = now_us()) {
        int64_t wake_us = now < end_us ? end_us : end_us + GRACE_US;

        if (now >= end_us)
            run->total = run->next;
        if (run->down_count > 0 && now >= run->revive_us) {
            revive_links(run);
            run->revive_us = now + REVIVE_US;
        }
        wake_us = lesser(wake_us, send_due(run, now));
        if (run->next == run->total && run->busy_count == 0)
            break;
        if (run->down_count > 0)
            wake_us = lesser(wake_us, run->revive_us);
        serve_sockets(run, greater(wake_us - now_us(), 0));
    }
    run->tally->elapsed_us = now - run->start_us;
}

bool load_run(const struct load_options *options, const struct receipts *receipts,
              struct bytes head, struct tally *tally, struct error *error)
{
    size_t count = (size_t)options->connections;
    int64_t size = greater(options->batch, 1);
    struct run run = {
        .options = options,
        .receipts = receipts,
        .head = head,
        .tally = tally,
        .epoll = epoll_create1(0),
        .links = memory_new(count, sizeof(struct link)),
        .idle = memory_new(count, sizeof(struct link *)),
        .down_count = options->connections,
        .total = (options->count + size - 1) / size * options->repeat,
    };

    tally->accepted_bits = memory_new((size_t)options->count / 8 + 1, 1);
    for (size_t i = 0; i < count; i++)
        run.links[i].socket = -1;

    bool started = revive_links(&run) || options->retry ||
                   FAIL(error, "cannot connect to %s: %s", options->url, strerror(errno));
    if (started)
        drive(&run);
    for (struct link *link = run.links; link < run.links + count; link++) {
        if (link->socket >= 0) {
            tally->unanswered += link->busy;
            close(link->socket);
        }
        buffer_clear(&link->out);
        buffer_clear(&link->in);
    }
    buffer_clear(&run.body);
    free(run.idle);
    free(run.links);
    close(run.epoll);
    return started;
}
