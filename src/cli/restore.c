/* kvit restore and kvit move: each makes the store of a SQLite file. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/calendar.h"
#include "cli/commands.h"
#include "cli/offline.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "store/restore.h"

static int restore(struct restoration *restoration)
{
    const struct backup_facts *facts = &restoration->facts;
    struct error error;
    bool is_done = restore_backup(restoration, &error);

    progress_clear();
    if (!is_done)
        return print_failure("cannot restore %s: %s", restoration->path, error.text);
    print_line("Restored %" PRId64 " receipt%s to %s.", facts->receipts,
               text_plural(facts->receipts), copy_describe(restoration->location).text);
    if (facts->made_ms != 0)
        print_line(
            "The backup was made at %s. Shops must send again whatever they sent after that.",
            calendar_format_utc(facts->made_ms).text);
    else
        print_line("The file had no seal, so only its structure could be checked.");
    if (restoration->set_aside.size > 0)
        print_line("The store that it replaced is now %s.", buffer_text(&restoration->set_aside));
    print_line("Start the server. It holds each pool until its drives have been read and an "
               "operator releases it; see `kvit review`.");
    return EXIT_SUCCESS;
}

static int move(struct restoration *restoration)
{
    struct error error;

    if (!db_is_url(restoration->location))
        return print_failure("the store is the file %s; first set store = \"postgresql://…\" in "
                             "the configuration, or give --store",
                             restoration->location);

    bool is_done = restore_move(restoration, &error);
    progress_clear();
    if (!is_done)
        return print_failure("cannot move %s: %s", restoration->path, error.text);
    print_line("Moved %" PRId64 " receipt%s to %s, and verified all %" PRId64 " rows.",
               restoration->facts.receipts, text_plural(restoration->facts.receipts),
               copy_describe(restoration->location).text, restoration->facts.rows);
    print_line("%s can no longer be served. Start the server.", restoration->path);
    return EXIT_SUCCESS;
}

static int run(struct usage usage, int (*act)(struct restoration *), int argc, char **argv)
{
    struct restoration restoration = {.now_ms = offline_now_ms(), .watcher = {progress_tell_rows}};
    struct offline offline;

    offline_init(&offline);
    usage.flags = offline.flags;
    usage.operand = &restoration.path;
    usage_parse(&usage, argc, argv);
    if (restoration.path == NULL || db_is_url(restoration.path))
        usage_fail(argv[0], "give the SQLite file to %s", argv[0]);
    restoration.location = offline_store(&offline, argv[0]);

    progress_begin();
    int status = restoration.location != NULL ? act(&restoration) : EXIT_FAILURE;
    buffer_clear(&restoration.set_aside);
    offline_clear(&offline);
    return status;
}

int restore_main(int argc, char **argv)
{
    return run(
        (struct usage){"restore FILE [OPTIONS]",
                       "Verifies a backup and makes the store of it. Stop the server first.\n"
                       "A SQLite store is set aside, not deleted. A PostgreSQL database "
                       "must be empty.",
                       "kvit restore /backups/kvit-2027-01-02.db --config kvit.conf"},
        restore, argc, argv);
}

int move_main(int argc, char **argv)
{
    return run((struct usage){"move FILE [OPTIONS]",
                              "Moves a SQLite store whole into an empty PostgreSQL database. Stop "
                              "the server first, and\nname the database as the configuration's "
                              "store. Afterwards the file refuses to be served.",
                              "kvit move /var/lib/kvit/kvit.db --config kvit.conf"},
               move, argc, argv);
}
