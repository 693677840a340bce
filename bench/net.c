/*
 * What net/ costs by itself, on loopback. Each mode prints its own CPU time per request.
 *
 *   kvit-net serve PORT SECONDS                answers every request with 202 in a later turn
 *   kvit-net call PORT SECONDS CONNECTIONS     posts 1 KB bodies in a closed loop
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/memory.h"
#include "net/http_client.h"
#include "net/http_server.h"

enum { HELD_MAX = 20000 };

struct run {
    struct loop *loop;
    struct timer *release;
    struct http_request *held[HELD_MAX];
    size_t held_count;
    long done, failed;
};

struct caller {
    struct run *run;
    struct http_client *client;
};

static void stop(void *loop)
{
    loop_stop(loop);
}

static void release(void *context)
{
    struct run *run = context;

    for (size_t i = 0; i < run->held_count; i++, run->done++)
        http_reply(run->held[i], 202, "application/json", bytes_of_text("{\"state\":\"queued\"}"));
    run->held_count = 0;
}

static void hold(void *context, struct http_request *request)
{
    struct run *run = context;

    if (run->held_count == 0)
        timer_start(run->release, 0);
    run->held[run->held_count++] = request;
}

static bool serve(struct run *run, int64_t port, struct error *error)
{
    char listen[32];
    const struct http_server_options options = {
        .listen = listen,
        .limits = {8 << 20, 16 << 10, HELD_MAX, 30000, 60000},
        .handle = hold,
        .context = run,
    };

    TEXT_FORMAT(listen, "127.0.0.1:%d", (int)port);

    struct http_server *server = http_server_new(run->loop, &options, error);
    if (server == NULL)
        return false;
    run->release = timer_new(run->loop, release, run);
    loop_run(run->loop);
    release(run);
    timer_free(run->release);
    http_server_free(server);
    return true;
}

static void call_again(void *context, const struct http_result *result)
{
    static const uint8_t body[1000];
    struct caller *caller = context;
    const struct http_call call = {"POST", "/v1/receipts", {body, sizeof body}, 30000};

    if (result != NULL && result->outcome == HTTP_ANSWERED)
        caller->run->done++;
    else if (result != NULL)
        caller->run->failed++;
    http_client_call(caller->client, &call, call_again, caller);
}

static void call(struct run *run, int64_t port, size_t count)
{
    char url[32];
    const struct http_client_options options = {.url = url, .reply_bytes = 1 << 20};
    struct caller *callers = memory_new(count, sizeof *callers);
    struct error error;

    TEXT_FORMAT(url, "http://127.0.0.1:%d", (int)port);
    for (size_t i = 0; i < count; i++) {
        callers[i] = (struct caller){run, http_client_new(run->loop, &options, &error)};
        CHECK(callers[i].client != NULL);
        call_again(&callers[i], NULL);
    }
    loop_run(run->loop);
    for (size_t i = 0; i < count; i++)
        http_client_free(callers[i].client);
    free(callers);
}

int main(int count, char **words)
{
    bool serving = count == 4 && text_equal(words[1], "serve");
    bool calling = count == 5 && text_equal(words[1], "call");
    int64_t port, seconds, connections = 0;

    if (!(serving || calling) || !text_to_integer(words[2], 1, 65535, &port) ||
        !text_to_integer(words[3], 1, 3600, &seconds) ||
        (calling && !text_to_integer(words[4], 1, HELD_MAX, &connections))) {
        (void)fputs("usage: kvit-net serve PORT SECONDS | call PORT SECONDS CONNECTIONS\n", stderr);
        return 2;
    }

    struct run run = {.loop = loop_new()};
    struct timer *end = timer_new(run.loop, stop, run.loop);
    struct error error = {""};
    timer_start(end, seconds * 1000);
    if (calling)
        call(&run, port, (size_t)connections);
    if (serving && !serve(&run, port, &error))
        (void)fprintf(stderr, "kvit-net: %s\n", error.text);
    else
        printf("{\"requests\":%ld,\"failed\":%ld,\"cpu_us_per_request\":%.1f}\n", run.done,
               run.failed, (double)clock() * 1e6 / CLOCKS_PER_SEC / (double)greater(run.done, 1));
    timer_free(end);
    loop_free(run.loop);
    return error.text[0] != '\0';
}
