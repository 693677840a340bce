/*
 * kvit-sink HOST:PORT: a receiver of webhooks and callbacks that costs little. It takes every POST,
 * and answers a GET with the number of events that it has had. It runs until it is killed.
 */
#include <stdio.h>

#include "base/decimal.h"
#include "base/json_read.h"
#include "net/http_server.h"

static void handle(void *context, struct http_request *request)
{
    int64_t *events = context;
    struct bytes first;
    size_t count;

    if (text_equal(http_method(request), "POST"))
        *events += json_split(http_body(request), &first, 1, &count) ? (int64_t)count : 1;
    http_reply(request, 200, "application/json", bytes_of_text(decimal_format(*events, 0).text));
}

int main(int count, char **words)
{
    if (count != 2) {
        (void)fputs("usage: kvit-sink HOST:PORT\n", stderr);
        return 2;
    }

    int64_t events = 0;
    const struct http_server_options options = {
        .listen = words[1],
        .limits = {8 << 20, 16 << 10, 1000, 30000, 600000},
        .handle = handle,
        .context = &events,
    };
    struct loop *loop = loop_new();
    struct error error;

    if (http_server_new(loop, &options, &error) == NULL) {
        (void)fprintf(stderr, "kvit-sink: %s\n", error.text);
        return 1;
    }
    loop_run(loop);
    return 0;
}
