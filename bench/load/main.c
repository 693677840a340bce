#include "load.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/json_read.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "net/http_client.h"
#include "net/url.h"

enum { COUNT_MAX = 1000000000, SECONDS_UNSTATED = 600 };

#define FIELD(name) offsetof(struct load_options, name)

/* A flag has no value, and a text has no range. */
static const struct setting {
    const char *name, *value;
    size_t field;
    int64_t least, most;
    const char *help;
} settings[] = {
    {"url", "URL", FIELD(url), 0, 0, "the server, on loopback (http://127.0.0.1:8054)"},
    {"token", "TOKEN", FIELD(token), 0, 0, "the account's token; required"},
    {"pool", "NAME", FIELD(pool), 0, 0, "the pool (main)"},
    {"count", "N", FIELD(count), 1, COUNT_MAX, "stop after N distinct receipts"},
    {"seconds", "N", FIELD(seconds), 1, 86400, "stop after N seconds (600); this or --count"},
    {"connections", "N", FIELD(connections), 1, 20000, "each carries one request at a time (64)"},
    {"repeat", "N", FIELD(repeat), 1, 100, "post each receipt N times (1)"},
    {"rate", "R", FIELD(rate), 1, 10000000, "requests a second, timed from when each was due"},
    {"batch", "N", FIELD(batch), 1, 1000, "post N receipts at a time to /v1/receipts/batch"},
    {"items", "N", FIELD(items), 1, 1000, "items in a receipt (1 to 7, about 1 KB)"},
    {"atol", "v4|v5", FIELD(atol), 0, 0, "use the ATOL Online API; the token is the password"},
    {"login", "NAME", FIELD(login), 0, 0, "the account's name, for --atol"},
    {"callback", "URL", FIELD(callback), 0, 0, "ask for callbacks there, with --atol"},
    {"inn", "INN", FIELD(inn), 0, 0, "name the company (with --atol: 1234567894)"},
    {"seed", "N", FIELD(seed), 0, INT64_MAX, "the same seed posts the same receipts (random)"},
    {"retry", NULL, FIELD(retry), 0, 0, "post again after a broken connection, 429 or 503"},
    {"accepted", "FILE", FIELD(accepted_file), 0, 0, "write the accepted external ids there"},
    {"print", NULL, FIELD(print), 0, 0, "print --count commands, one a line, and post nothing"},
};

static void print_usage(void)
{
    (void)fputs("usage: kvit-load OPTIONS\n", stderr);
    for (const struct setting *s = settings; s < settings + COUNT_OF(settings); s++)
        (void)fprintf(stderr, "  --%-12s%-7s%s\n", s->name, s->value != NULL ? s->value : "",
                      s->help);
}

static bool set_option(struct load_options *options, const struct setting *setting,
                       const char *value, struct error *error)
{
    void *field = (char *)options + setting->field;

    if (setting->value == NULL)
        *(bool *)field = true;
    else if (setting->most == 0)
        *(const char **)field = value;
    else if (!text_to_integer(value, setting->least, setting->most, field))
        return FAIL(error, "--%s must be from %jd to %jd", setting->name, (intmax_t)setting->least,
                    (intmax_t)setting->most);
    return true;
}

static bool read_options(int count, char **words, struct load_options *options, struct error *error)
{
    struct option known[COUNT_OF(settings) + 1] = {{0}};
    int found, index;

    for (size_t i = 0; i < COUNT_OF(settings); i++)
        known[i] = (struct option){settings[i].name, settings[i].value != NULL};
    while ((found = getopt_long(count, words, "", known, &index)) == 0) {
        if (!set_option(options, &settings[index], optarg, error))
            return false;
    }
    if (found != -1 || optind < count)
        return FAIL(error, "only the options below are known");
    if (options->print)
        return options->count > 0 || FAIL(error, "--print needs --count");
    if (options->token == NULL || !url_is_one_word(options->token))
        return FAIL(error, "give --token, without spaces");
    if (options->count == 0 && options->seconds == 0)
        return FAIL(error, "give --count, --seconds or both");
    options->count = options->count > 0 ? options->count : COUNT_MAX;
    options->seconds = options->seconds > 0 ? options->seconds : SECONDS_UNSTATED;
    if (options->atol == NULL)
        return true;
    if (!text_equal(options->atol, "v4") && !text_equal(options->atol, "v5"))
        return FAIL(error, "--atol must be v4 or v5");
    if (options->login == NULL || options->batch > 0)
        return FAIL(error, "--atol needs --login, and has no --batch");
    options->inn = options->inn != NULL ? options->inn : "1234567894";
    return true;
}

/* No name is ever looked up. */
static bool find_loopback(const struct url *url, struct addrinfo **found, struct error *error)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
    const char *host = text_equal(url->host, "localhost") ? "127.0.0.1" : url->host;

    if (url->secure || !(text_equal(host, "::1") || strncmp(host, "127.", 4) == 0) ||
        getaddrinfo(host, decimal_format(url->port, 0).text, &hints, found) != 0)
        return FAIL(error, "--url must be http:// on localhost, 127.x.x.x or [::1]");
    return true;
}

/* Of the native API if `atol` is NULL. */
static void start_head(struct buffer *head, const struct url *url, const char *atol,
                       const char *group, const char *route)
{
    buffer_format(head, "POST %s", url->path);
    head->size -= head->data[head->size - 1] == '/';
    if (atol != NULL)
        buffer_format(head, "/possystem/%s", atol);
    if (group != NULL) {
        buffer_add_byte(head, '/');
        http_add_encoded(head, group);
    }
    buffer_format(head, "%s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\n", route,
                  url->authority);
}

static bool exchange(const struct load_options *options, struct bytes request, struct buffer *input,
                     struct reply *reply, struct error *error)
{
    int link = load_connect(options->address);

    if (link < 0)
        return FAIL(error, "cannot connect to %s: %s", options->url, strerror(errno));

    ssize_t size = send(link, request.data, request.size, MSG_NOSIGNAL);
    while (size > 0 && !load_read_reply(input, reply)) {
        size = recv(link, buffer_reserve(input, 4096), 4096, 0);
        input->size += (size_t)greater(size, 0);
    }
    close(link);
    return size > 0 || FAIL(error, "no answer from %s", options->url);
}

static bool add_atol_token(struct buffer *head, const struct load_options *options,
                           const struct url *url, struct error *error)
{
    struct buffer start = {0}, body = {0}, request = {0}, input = {0};
    struct json *root = NULL;
    struct reply reply = {0};

    start_head(&start, url, options->atol, NULL, "/getToken");
    json_open_object(&body, NULL);
    json_put_text(&body, "login", options->login);
    json_put_text(&body, "pass", options->token);
    json_close_object(&body);
    load_add_request(&request, buffer_bytes(&start), buffer_bytes(&body));

    bool got = exchange(options, buffer_bytes(&request), &input, &reply, error) &&
               ((json_parse(reply.body, &root, error) && json_text(json_get(root, "token"))) ||
                FAIL(error, "getToken answered %d with no token", reply.status));
    if (got)
        buffer_format(head, "Token: %s\r\n", json_text(json_get(root, "token")));
    json_free(root);
    buffer_clear(&input);
    buffer_clear(&request);
    buffer_clear(&body);
    buffer_clear(&start);
    return got;
}

static bool make_head(struct buffer *head, const struct load_options *options,
                      const struct url *url, struct error *error)
{
    if (options->atol != NULL) {
        start_head(head, url, options->atol, options->pool, "/sell");
        return add_atol_token(head, options, url, error);
    }
    start_head(head, url, NULL, NULL, options->batch > 0 ? "/v1/receipts/batch" : "/v1/receipts");
    buffer_format(head, "Authorization: Bearer %s\r\n", options->token);
    return true;
}

static bool write_accepted(const struct load_options *options, const struct receipts *receipts,
                           const struct tally *tally, struct error *error)
{
    FILE *file = fopen(options->accepted_file, "w");
    bool written = file != NULL;

    for (int64_t i = 0, left = tally->accepted; written && left > 0; i++) {
        if (tally_has(tally, i)) {
            written = fprintf(file, "%s\n", receipts_id(receipts, i).text) > 0;
            left--;
        }
    }
    return (file != NULL && fclose(file) == 0 && written) ||
           FAIL(error, "cannot write %s: %s", options->accepted_file, strerror(errno));
}

static void put_statuses(struct buffer *out, const char *key, const int64_t *counts)
{
    json_open_object(out, key);
    for (int status = 0; status < STATUS_LIMIT; status++) {
        if (counts[status] > 0)
            json_put_integer(out, decimal_format(status, 0).text, counts[status]);
    }
    json_close_object(out);
}

static void print_report(const struct load_options *options, const struct tally *tally)
{
    int64_t cpu_us = clock() / (CLOCKS_PER_SEC / 1000000), requests = greater(tally->sent, 1);
    struct buffer out = {0};

    json_open_object(&out, NULL);
    json_put_integer(&out, "sent", tally->sent);
    put_statuses(&out, "statuses", tally->statuses);
    if (options->batch > 0)
        put_statuses(&out, "item_statuses", tally->item_statuses);
    json_put_integer(&out, "unanswered", tally->unanswered);
    json_put_integer(&out, "accepted", tally->accepted);
    json_put_decimal(&out, "elapsed_s", tally->elapsed_us / 1000, 3);
    json_put_decimal(&out, "rate", tally->accepted * 10000000 / greater(tally->elapsed_us, 1), 1);
    json_put_decimal(&out, "p50_ms", tally_latency_us(tally, 50), 3);
    json_put_decimal(&out, "p99_ms", tally_latency_us(tally, 99), 3);
    json_put_decimal(&out, "max_ms", tally->latency_max_us, 3);
    json_put_integer(&out, "bytes_per_request", tally->body_bytes / requests);
    json_put_decimal(&out, "cpu_s", cpu_us / 1000, 3);
    json_put_decimal(&out, "cpu_us_per_request", cpu_us * 10 / requests, 1);
    json_put_integer(&out, "seed", options->seed);
    json_close_object(&out);
    puts(buffer_text(&out));
    buffer_clear(&out);
}

static bool print_commands(const struct load_options *options, struct error *error)
{
    struct receipts *receipts = receipts_new(options);
    struct buffer line = {0};
    bool printed = true;

    for (int64_t i = 0; printed && i < options->count; i++) {
        line.size = 0;
        receipts_add(receipts, i, &line);
        printed = puts(buffer_text(&line)) >= 0;
    }
    buffer_clear(&line);
    receipts_free(receipts);
    return (printed && fflush(stdout) == 0) || FAIL(error, "cannot print: %s", strerror(errno));
}

static bool run(const struct load_options *options, const struct url *url, struct error *error)
{
    struct receipts *receipts = receipts_new(options);
    struct tally *tally = memory_new(1, sizeof *tally);
    struct buffer head = {0};
    bool ran = make_head(&head, options, url, error) &&
               load_run(options, receipts, buffer_bytes(&head), tally, error);

    if (ran)
        print_report(options, tally);
    if (ran && options->accepted_file != NULL)
        ran = write_accepted(options, receipts, tally, error);
    buffer_clear(&head);
    free(tally->accepted_bits);
    free(tally);
    receipts_free(receipts);
    return ran;
}

int main(int count, char **words)
{
    struct load_options options = {
        .url = "http://127.0.0.1:8054", .pool = "main", .connections = 64, .repeat = 1};
    struct addrinfo *address = NULL;
    struct arena arena = {0};
    struct rlimit files;
    struct error error;
    struct url url;
    int status = 2;

    CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    /* Six bytes, so that any JSON reader can hand the seed back. */
    crypto_random(&options.seed, 6);
    if (read_options(count, words, &options, &error) &&
        url_parse(&arena, options.url, &url, &error) && find_loopback(&url, &address, &error)) {
        options.address = address;
        status = (options.print ? print_commands(&options, &error) : run(&options, &url, &error))
                     ? 0
                     : 1;
        freeaddrinfo(address);
    }
    if (status != 0)
        (void)fprintf(stderr, "kvit-load: %s\n", error.text);
    if (status == 2)
        print_usage();
    arena_clear(&arena);
    return status;
}
