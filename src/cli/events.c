/* kvit events: the feed, from the start or as it grows. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/print.h"

enum { WAIT_S = 20, PAUSE_S = 2 };

struct reading {
    const char *after, *pool, *follow;
    const char **types;
    bool as_json;
};

static const char *text_at(const struct json *object, const char *key)
{
    const char *text = json_text(json_get(object, key));

    return text != NULL ? text : "-";
}

/* Not a table: rows must line up with those that have yet to come. */
static void print_event(const struct json *event)
{
    const struct json *data = json_get(event, "data");
    const char *keys[] = {"external_id", "reason", "kind"}, *about = NULL;
    int64_t version;

    for (size_t i = 0; i < COUNT_OF(keys) && about == NULL; i++)
        about = json_text(json_get(data, keys[i]));
    if (!json_integer(json_get(event, "entityversion"), 0, INT64_MAX, &version))
        version = 0;
    print_line("%s  %-22s  %-36s  v%-3lld %s", text_at(event, "time"), text_at(event, "type"),
               text_at(event, "subject"), (long long)version, about != NULL ? about : "-");
}

static bool ask(struct client *client, const struct reading *reading, const char *after,
                struct client_answer *answer)
{
    struct buffer target = {0};

    buffer_format(&target, "/v1/events?limit=1000&wait=%d", reading->follow != NULL ? WAIT_S : 0);
    client_add_parameter(&target, "after", after);
    client_add_parameter(&target, "pool", reading->pool);
    for (const char **type = reading->types; *type != NULL; type++)
        client_add_parameter(&target, "type", *type);

    bool is_answered = client_ask(client, "GET", buffer_text(&target), NULL, answer);
    buffer_clear(&target);
    return is_answered;
}

/* One who follows has a place to go on from, and so outlasts a restart of the server. */
static bool read_feed(struct client *client, const struct reading *reading)
{
    char *after = memory_copy_text(reading->after);
    bool has_begun = false, is_sound = true, goes_on = true;

    while (goes_on) {
        struct client_answer answer;
        bool is_answered = ask(client, reading, after, &answer);
        const struct json *items = json_get(answer.json, "items");
        const char *next = json_text(json_get(answer.json, "next"));

        is_sound = answer.status == 200 && next != NULL;
        if (is_sound) {
            for (size_t i = 0; i < json_count(items); i++)
                (reading->as_json ? print_json : print_event)(json_at(items, i));
            free(after);
            after = memory_copy_text(next);
            has_begun = true;
            goes_on = fflush(stdout) == 0 &&
                      (reading->follow != NULL || json_is_true(json_get(answer.json, "has_more")));
        } else {
            if (is_answered)
                client_complain(client, &answer);
            goes_on =
                reading->follow != NULL && has_begun && (!is_answered || answer.status >= 500);
            if (goes_on)
                sleep(PAUSE_S);
        }
        json_free(answer.json);
    }
    if (has_begun && !reading->as_json)
        print_line("go on with --after %s", after);
    free(after);
    return is_sound;
}

int events_main(int argc, char **argv)
{
    struct reading reading = {.types = memory_new((size_t)argc + 1, sizeof *reading.types)};
    const struct flag own[] = {
        {"follow", NULL, &reading.follow, "go on waiting for new events"},
        {"after", "CURSOR", &reading.after, "start there, or at `end` (default: at the first)"},
        {"type", "TYPE", reading.types, "only this type, or those like kvit.slot.*; may repeat",
         .repeats = true},
        {"pool", "NAME", &reading.pool, "only this pool's receipts and slots"},
        {0}};
    struct client_options options = {0};
    struct client_flags flags = client_flags(&options);

    usage_parse(
        &(struct usage){"events [OPTIONS]",
                        "Prints the log of events, one a line; with --json, as CloudEvents.",
                        "kvit events --follow --after end --type kvit.receipt.failed", own,
                        flags.table},
        argc, argv);
    reading.as_json = options.json != NULL;

    struct client *client = client_new(&options, ROLE_ANYONE, reading.pool);
    bool is_done = client != NULL && read_feed(client, &reading);
    client_free(client);
    free(reading.types);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
