/* kvit slots: what the server last knew of each slot, and operators' orders to them. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/calendar.h"
#include "base/json_write.h"
#include "base/map.h"
#include "base/memory.h"
#include "cli/bulk.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/print.h"

enum { POLL_MIN_MS = 25, POLL_MAX_MS = 1000, WAIT_MAX_S = 30 * 24 * 3600 };

/* Choosing */

/* NAME, DEVICE for all its slots, or DEVICE/FIRST-LAST. */
static bool matches(const char *pattern, const char *name)
{
    size_t device = strcspn(name, "/");
    int64_t first, last, unit;
    char bound[32];

    if (strncmp(pattern, name, device) != 0)
        return false;
    if (pattern[device] == '\0' || text_equal(pattern, name))
        return true;

    const char *dash = strchr(pattern + device, '-');
    if (pattern[device] != '/' || name[device] != '/' || dash == NULL)
        return false;
    TEXT_FORMAT(bound, "%.*s", (int)(dash - pattern - (ptrdiff_t)device - 1), pattern + device + 1);
    return text_to_integer(bound, 0, INT32_MAX, &first) &&
           text_to_integer(dash + 1, 0, INT32_MAX, &last) &&
           text_to_integer(name + device + 1, first, last, &unit);
}

struct selection {
    const char *const *patterns; /* ending with NULL */
    bool *has_matched;           /* for each */
};

static const char *name_of(const struct json *slot)
{
    const char *name = json_text(json_get(slot, "name"));

    return name != NULL ? name : "";
}

static bool is_selected(void *context, const struct json *slot)
{
    struct selection *selection = context;
    bool is_wanted = selection->patterns[0] == NULL;

    for (size_t i = 0; selection->patterns[i] != NULL; i++)
        if (matches(selection->patterns[i], name_of(slot)))
            is_wanted = selection->has_matched[i] = true;
    return is_wanted;
}

static bool check_matched(const struct selection *selection)
{
    for (size_t i = 0; selection->patterns[i] != NULL; i++) {
        if (!selection->has_matched[i]) {
            (void)print_failure("there is no slot \"%s\"", selection->patterns[i]);
            return false;
        }
    }
    return true;
}

/* Listing */

static void add_head(struct table *table)
{
    table_head(table, "SLOT", "POOL", "STATE", "DRIVE", "FORMAT", "LAST", "DOCS-LEFT", "DAYS-LEFT",
               "UNSENT", "DRIFT-S", "AGE", "NODE", "NOTES", NULL);
}

static void add_note(struct buffer *notes, const char *separator, const char *text)
{
    if (text != NULL)
        buffer_format(notes, "%s%s", notes->size > 0 ? separator : "", text);
}

static void write_notes(struct buffer *notes, const struct json *slot)
{
    const struct json *warnings = json_get(slot, "warnings");
    const char *mode = json_text(json_get(slot, "mode"));

    if (!text_equal(mode, "working") && !text_equal(mode, json_text(json_get(slot, "state"))))
        add_note(notes, "", mode);
    for (size_t i = 0; i < json_count(warnings); i++)
        add_note(notes, ", ", json_text(json_at(warnings, i)));
    add_note(notes, ", ", json_text(json_get(slot, "reason")));
    add_note(notes, ": ", json_text(json_get(slot, "detail")));
}

static void add_row(struct table *table, const struct json *slot)
{
    struct buffer notes = {0};

    table_add_members(table, slot, "name", "pool", "state", "fn_number", "format",
                      "last_document_number", "documents_left", "days_left", "ofd_backlog",
                      "clock_drift_s", NULL);
    table_add_span(table, json_get(slot, "age_ms"));
    table_add_members(table, slot, "node", NULL);
    write_notes(&notes, slot);
    table_add(table, buffer_text(&notes));
    table_end_row(table);
    buffer_clear(&notes);
}

/* Orders */

static const struct order {
    const char *name;
    const char *mode, *outcome; /* that it ends in */
} orders[] = {
    {"pause", "paused", "it has no open attempt"},
    {"resume", "working", "it is at work"},
    {"retire", "vacant", "its drive may be taken out"},
    {"adopt", "working", "it is at work"},
};

struct follower {
    const char *said; /* the last line about it */
    bool has_obeyed;
};

struct watch {
    const struct order *order;
    struct selection *selection;
    struct bulk bulk;
    bool is_quiet;

    struct map followers; /* by name, in the bulk's arena */
    size_t waiting, stuck;
};

static bool has_obeyed(const struct order *order, const struct json *slot)
{
    const char *state = json_text(json_get(slot, "state"));

    if (!text_equal(order->mode, "working"))
        return text_equal(state, order->mode);
    return (text_equal(state, "ready") || text_equal(state, "busy")) &&
           json_get(slot, "fn_number") != NULL && !json_is_true(json_get(slot, "unread"));
}

/* It needs a person, or somebody has given it another order. */
static bool is_stuck(const struct order *order, const struct json *slot)
{
    const char *state = json_text(json_get(slot, "state"));
    const char *mode = json_text(json_get(slot, "mode"));

    return text_equal(state, "blocked") || text_equal(state, "spent") ||
           !(text_equal(mode, order->mode) ||
             (text_equal(mode, "retiring") && text_equal(order->mode, "vacant")));
}

static const char *describe(struct arena *arena, const struct json *slot, const char *outcome)
{
    const char *state = json_text(json_get(slot, "state"));
    struct buffer notes = {0};

    add_note(&notes, "", outcome);
    if (outcome == NULL)
        write_notes(&notes, slot);

    const char *line = arena_format(arena, "%s is %s%s%s", name_of(slot), state ? state : "?",
                                    notes.size > 0 ? ": " : "", buffer_text(&notes));
    buffer_clear(&notes);
    return line;
}

static void tell(const struct json *slot, const char *action)
{
    print_line("%s: %s is ordered", name_of(slot), action);
}

static void look_at(void *context, const struct json *slot)
{
    struct watch *watch = context;
    struct follower *follower = map_get(&watch->followers, name_of(slot));
    struct arena scratch = {0};

    if (follower == NULL || follower->has_obeyed)
        return;
    follower->has_obeyed = has_obeyed(watch->order, slot);
    if (!follower->has_obeyed)
        ++*(is_stuck(watch->order, slot) ? &watch->stuck : &watch->waiting);

    const char *line =
        describe(&scratch, slot, follower->has_obeyed ? watch->order->outcome : NULL);
    if (!watch->is_quiet && !text_equal(line, follower->said)) {
        print_line("%s", line);
        follower->said = arena_copy_text(&watch->bulk.arena, line);
    }
    arena_clear(&scratch);
}

static bool follow(struct watch *watch, struct client *client, int64_t wait_s)
{
    int64_t deadline_ms = client_now_ms(client) + wait_s * SECOND_MS;

    for (int64_t pause_ms = POLL_MIN_MS;; pause_ms = lesser(pause_ms * 3 / 2, POLL_MAX_MS)) {
        watch->waiting = watch->stuck = 0;
        if (!listing_visit(client, "/v1/slots", look_at, watch))
            return false;
        (void)fflush(stdout);
        if (watch->waiting == 0 || client_now_ms(client) >= deadline_ms)
            break;
        usleep((useconds_t)pause_ms * 1000);
    }
    if (watch->waiting + watch->stuck == 0)
        return true;
    (void)print_failure("%zu of the slots have not done so%s; the order stands",
                        watch->waiting + watch->stuck,
                        watch->stuck > 0 ? ", see `kvit review`" : " yet");
    return false;
}

static void enlist(void *context, const struct json *slot)
{
    struct watch *watch = context;
    struct buffer json = {0};

    if (!is_selected(watch->selection, slot) || map_get(&watch->followers, name_of(slot)) != NULL)
        return;
    map_put(&watch->followers, arena_copy_text(&watch->bulk.arena, name_of(slot)),
            arena_new(&watch->bulk.arena, 1, sizeof(struct follower)));
    json_put_text(&json, NULL, name_of(slot));
    bulk_add(&watch->bulk, name_of(slot), &json);
}

/* No order is given unless every pattern names some slot. `wait_s` is -1 not to wait. */
static int give(struct watch *watch, const struct client_options *options, int64_t wait_s)
{
    struct client *client = client_new(options, ROLE_OPERATOR, NULL);
    bool is_done = client != NULL && listing_visit(client, "/v1/slots", enlist, watch) &&
                   check_matched(watch->selection) &&
                   bulk_send(&watch->bulk, client, watch->is_quiet) &&
                   (wait_s < 0 || follow(watch, client, wait_s));

    map_clear(&watch->followers, NULL);
    bulk_clear(&watch->bulk);
    client_free(client);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(const char *command, struct selection *selection, const char *comment,
               const char *wait, const struct client_options *options)
{
    for (const struct order *order = orders; order < orders + COUNT_OF(orders); order++) {
        if (!text_equal(selection->patterns[0], order->name))
            continue;
        if (*++selection->patterns == NULL || comment == NULL)
            usage_fail(command, "an order needs its slots and --comment");

        struct watch watch = {order,
                              selection,
                              {"/v1/slots/orders", "slots", "slot", order->name, comment, tell},
                              options->json != NULL};
        return give(&watch, options,
                    wait == NULL ? -1
                                 : usage_number(command, "wait", wait, 0, WAIT_MAX_S, WAIT_MAX_S));
    }
    if (comment != NULL || wait != NULL)
        usage_fail(command, "--comment and --wait go with pause, resume, retire or adopt");

    int status = listing_show(
        &(struct listing){"/v1/slots", add_head, add_row, is_selected, selection}, options);
    return status == EXIT_SUCCESS && check_matched(selection) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int slots_main(int argc, char **argv)
{
    const char **words = memory_new((size_t)argc + 1, sizeof *words), *comment = NULL, *wait = NULL;
    struct selection selection = {words, memory_new((size_t)argc, sizeof(bool))};
    const struct flag own[] = {
        {"comment", "TEXT", &comment, "why the order is given; it goes on record"},
        {"wait", "[SECONDS]", &wait, "follow the slots until they have obeyed, or for that long"},
        {0}};
    struct client_options options = {0};
    struct client_flags flags = client_flags(&options);

    usage_parse(
        &(struct usage){
            "slots [pause|resume|retire|adopt] [SLOTS...] [OPTIONS]",
            "Lists the slots with what was last known of their drives, or gives them an order:\n"
            "  pause   finish the open attempt, and take no more receipts\n"
            "  resume  take receipts again\n"
            "  retire  close the shift, wait until the OFD has everything, let go of the drive\n"
            "  adopt   take the drive that has been put in a vacant slot\n"
            "Name slots as rack1/7, rack1/1-112 or rack1. It needs an operator's token.",
            "kvit slots retire rack1/1-8 --comment 'the drives expire in May' --wait", own,
            flags.table, words, (size_t)argc},
        argc, argv);

    int status = run(argv[0], &selection, comment, wait, &options);
    free(selection.has_matched);
    free(words);
    return status;
}
