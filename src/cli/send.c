/*
 * kvit send: posts a file's commands in batches. A repeat returns the first receipt, so waiting
 * for the results, and going on after a 429, are both done by posting the same commands again.
 */
#include <stdlib.h>
#include <unistd.h>

#include "base/calendar.h"
#include "base/json_write.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "cli/send_file.h"
#include "cli/send_view.h"

enum {
    BATCH_COUNT_MAX = 1000,
    BATCH_BYTES_MAX = 1 << 20,
    WAIT_DEFAULT_S = 60,
    WAIT_STEP_S = 50,    /* of one request: below the minute that proxies allow */
    PATIENCE_MS = 10000, /* with a server that takes nothing more */
};

struct sending {
    struct client *client;
    struct send_file file;
    bool is_dry_run;
    size_t batch_count_max, batch_bytes_max;
    size_t taken;    /* commands that the server has accepted or refused for good */
    size_t finished; /* commands whose receipts are in a final state */
    bool is_put_off; /* in this pass, which therefore ends */
    bool is_paced;   /* by the account's rate, so that waiting is sure to help */
};

struct batch {
    struct send_entry *entries[BATCH_COUNT_MAX];
    size_t count;
    struct buffer body;
};

static bool is_put_off(int status)
{
    return status == 429 || status == 503;
}

static bool is_untaken(const struct send_entry *entry)
{
    return entry->status == 0 || is_put_off(entry->status);
}

static bool is_unfinished(const struct send_entry *entry)
{
    return send_is_success(entry->status) && !entry->is_final;
}

/* The first success stays: it tells a new receipt from a repeat. */
static void record(struct sending *sending, struct send_entry *entry, int status,
                   const struct json *body)
{
    const char *state = json_text(json_get(body, "state"));
    struct buffer text = {0};

    sending->is_put_off |= is_put_off(status);
    sending->is_paced |= text_equal(json_text(json_get(body, "code")), "rate_limited");
    if (send_is_success(entry->status) && !send_is_success(status))
        return;
    if (is_untaken(entry)) {
        entry->status = status;
        sending->taken += !is_put_off(status);
    }
    json_print(&text, body);
    entry->body = arena_copy(&sending->file.arena, buffer_bytes(&text));
    sending->finished -= entry->is_final;
    entry->is_done = text_equal(state, "done");
    entry->is_final =
        entry->is_done || text_equal(state, "failed") || text_equal(state, "cancelled");
    sending->finished += entry->is_final;
    buffer_clear(&text);
}

static bool record_items(struct sending *sending, const struct batch *batch,
                         const struct json *items)
{
    int64_t status;

    if (json_count(items) != batch->count)
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        const struct json *item = json_at(items, i);

        if (!json_integer(json_get(item, "status"), 200, 599, &status))
            return false;
        record(sending, batch->entries[i], (int)status,
               json_get(item, send_is_success((int)status) ? "receipt" : "error"));
    }
    return true;
}

/* False if there is no use in going on. */
static bool record_answer(struct sending *sending, const struct batch *batch,
                          const struct client_answer *answer)
{
    if (answer->status == 200 && record_items(sending, batch, json_get(answer->json, "items")))
        return true;
    if (answer->status != 413 && !is_put_off(answer->status)) {
        client_complain(sending->client, answer);
        return false;
    }
    for (size_t i = 0; i < batch->count; i++)
        record(sending, batch->entries[i], answer->status, answer->json);
    return true;
}

/* Fills the batch with the wanted commands from `next` on. Returns where the next one starts. */
static size_t gather(const struct sending *sending, struct batch *batch, size_t next,
                     bool (*is_wanted)(const struct send_entry *))
{
    batch->count = batch->body.size = 0;
    json_open_array(&batch->body, NULL);
    for (; next < sending->file.count && batch->count < sending->batch_count_max; next++) {
        struct send_entry *entry = &sending->file.items[next];

        if (!is_wanted(entry))
            continue;
        if (batch->count > 0 &&
            batch->body.size + entry->command.size + 2 > sending->batch_bytes_max)
            break;
        batch->entries[batch->count++] = entry;
        json_put_raw(&batch->body, NULL, entry->command);
    }
    json_close_array(&batch->body);
    return next;
}

static bool post(const struct sending *sending, const struct batch *batch, int64_t deadline_ms,
                 struct client_answer *answer)
{
    int64_t left_ms = greater(deadline_ms - client_now_ms(sending->client), 0);
    int64_t wait_s = lesser((left_ms + SECOND_MS - 1) / SECOND_MS, WAIT_STEP_S);
    char target[64] = "/v1/receipts/batch";

    if (sending->is_dry_run)
        TEXT_COPY(target, "/v1/receipts/batch?dry_run=true");
    else if (wait_s > 0)
        TEXT_FORMAT(target, "/v1/receipts/batch?wait=%d", (int)wait_s);
    progress_show("sent: %zu of %zu, finished: %zu", sending->taken, sending->file.count,
                  sending->finished);
    return client_post(sending->client, target, buffer_bytes(&batch->body), wait_s, answer);
}

/* One pass over the file. A batch that is too large for the server is halved. */
static bool post_all(struct sending *sending, bool (*is_wanted)(const struct send_entry *),
                     int64_t deadline_ms)
{
    struct batch batch = {0};
    bool fine = true;

    sending->is_put_off = sending->is_paced = false;
    for (size_t next = 0; fine && !sending->is_put_off && next < sending->file.count;) {
        size_t end = gather(sending, &batch, next, is_wanted);
        struct client_answer answer = {0};

        fine = batch.count == 0 || post(sending, &batch, deadline_ms, &answer);
        if (answer.status == 413 && batch.count > 1) {
            sending->batch_count_max = batch.count / 2;
        } else {
            fine = fine && (batch.count == 0 || record_answer(sending, &batch, &answer));
            next = end;
        }
        json_free(answer.json);
    }
    buffer_clear(&batch.body);
    return fine;
}

static bool submit(struct sending *sending)
{
    for (int64_t progress_ms = client_now_ms(sending->client);; (void)sleep(1)) {
        size_t before = sending->taken;

        if (!post_all(sending, is_untaken, 0))
            return false;

        int64_t now_ms = client_now_ms(sending->client);
        if (sending->taken > before || sending->is_paced)
            progress_ms = now_ms;
        if (sending->taken == sending->file.count || now_ms - progress_ms >= PATIENCE_MS)
            return true;
    }
}

static bool any_unfinished(const struct send_file *file)
{
    for (size_t i = 0; i < file->count; i++)
        if (is_unfinished(&file->items[i]))
            return true;
    return false;
}

static bool await_results(struct sending *sending, int64_t wait_s)
{
    int64_t deadline_ms = client_now_ms(sending->client) + wait_s * SECOND_MS;

    for (;; (void)sleep(1)) {
        if (!post_all(sending, is_unfinished, deadline_ms))
            return false;
        if (!any_unfinished(&sending->file) || client_now_ms(sending->client) >= deadline_ms)
            return true;
    }
}

static int conclude(const struct send_file *file, bool has_waited)
{
    size_t untaken = 0, refused = 0, not_done = 0;

    for (size_t i = 0; i < file->count; i++) {
        const struct send_entry *entry = &file->items[i];

        untaken += is_untaken(entry);
        refused += !send_is_success(entry->status);
        not_done += has_waited && send_is_success(entry->status) && !entry->is_done;
    }
    if (untaken > 0)
        return print_failure("%zu of %zu are not known to be accepted; run the same command again, "
                             "which forms nothing twice",
                             untaken, file->count);
    if (not_done > 0)
        return print_failure("%zu of %zu were accepted but are not done; see `kvit status ID`",
                             not_done, file->count);
    return refused > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int send_all(struct sending *sending, const struct client_options *options, int64_t wait_s)
{
    sending->client = client_new(options, ROLE_SHOP, sending->file.items[0].pool);
    if (sending->client == NULL)
        return EXIT_FAILURE;

    size_t body_bytes = client_body_bytes(sending->client);
    sending->batch_bytes_max = body_bytes < BATCH_BYTES_MAX ? body_bytes : BATCH_BYTES_MAX;
    sending->batch_count_max = BATCH_COUNT_MAX;
    bool fine = submit(sending) && (wait_s == 0 || await_results(sending, wait_s));
    progress_clear();
    client_free(sending->client);
    if (options->json != NULL)
        send_view_print_json(&sending->file);
    else if (fine || sending->taken > 0)
        send_view_print(&sending->file, sending->is_dry_run);
    return conclude(&sending->file, wait_s > 0);
}

int send_main(int argc, char **argv)
{
    struct client_options options = {0};
    struct client_flags shared = client_flags(&options);
    const char *path = NULL, *wait = NULL, *dry_run = NULL;
    const struct flag flags[] = {
        {"wait", "[SECONDS]", &wait, "wait until the receipts are formed (default: 60 s at most)"},
        {"dry-run", NULL, &dry_run, "only validate; store nothing"},
        {0},
    };

    usage_parse(&(struct usage){"send FILE [OPTIONS]",
                                "Sends one command, a JSON array of them, or one a line. FILE may "
                                "be - for standard input.\nIt is safe to run again: a repeat "
                                "returns the first receipt.\nExits with 1 if any command is "
                                "refused or, with --wait, is not done.",
                                "kvit send receipt.json --wait", flags, shared.table, &path},
                argc, argv);
    if (path == NULL)
        usage_fail(argv[0], "name a file of commands, or - for standard input");
    if (wait != NULL && dry_run != NULL)
        usage_fail(argv[0], "a dry run has nothing to wait for");

    int64_t wait_s = usage_number(argv[0], "wait", wait, 0, 86400, wait ? WAIT_DEFAULT_S : 0);
    struct sending sending = {.is_dry_run = dry_run != NULL};
    bool is_stdin = text_equal(path, "-");
    struct error error;
    int status = send_file_read(&sending.file, is_stdin ? NULL : path, &error)
                     ? send_all(&sending, &options, wait_s)
                     : print_failure("%s: %s; nothing was sent", is_stdin ? "standard input" : path,
                                     error.text);
    send_file_clear(&sending.file);
    return status;
}
