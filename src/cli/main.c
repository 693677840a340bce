/* The table of subcommands, and the choice among them. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/thread.h"
#include "cli/commands.h"
#include "cli/print.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"demo", demo_main, "run a server with emulated registers and sample receipts"},
    {"init", init_main, "write a configuration with fresh tokens"},
    {"check", check_main, "validate a configuration, and ask its registers"},
    {"serve", serve_main, "run the server"},
    {"emulate", emulate_main, "run emulated registers"},
    {"send", send_main, "send receipts from a file"},
    {"status", status_main, "show the pools, or one receipt"},
    {"slots", slots_main, "show the slots; pause them, or replace their drives"},
    {"drives", drives_main, "show every drive, or write one off"},
    {"nodes", nodes_main, "show the nodes of a cluster, or forget one that is gone"},
    {"sources", sources_main, "show the queues, topics and outboxes that are read"},
    {"rejected", rejected_main, "show or correct a command that a source brought in vain"},
    {"schema", schema_main, "print the JSON Schema of commands or of events"},
    {"outbox-schema", outbox_schema_main, "print the SQL for a shop's outbox table"},
    {"events", events_main, "print the log of events, or follow it"},
    {"subscription", subscription_main, "show the subscriptions, and pause or rewind one"},
    {"review", review_main, "show what needs a person, and decide it"},
    {"report", report_main, "count and add up the receipts that are done"},
    {"reconcile", reconcile_main, "compare a shop's list of orders with the receipts"},
    {"backup", backup_main, "write a backup of a running server's store"},
    {"restore", restore_main, "make the store of a backup, while no server runs"},
    {"move", move_main, "move a SQLite store into PostgreSQL, likewise"},
    {"pool", pool_main, "rename or retire a pool that has receipts, likewise"},
};

static void show_help(FILE *stream)
{
    (void)fputs("Usage: kvit COMMAND [OPTIONS]\n\n"
                "A fiscalization server: forms each receipt exactly once on a fleet of fiscal "
                "drives.\n\nCommands:\n",
                stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        (void)fprintf(stream, "  %-14s %s\n", commands[i].name, commands[i].summary);
    (void)fputs("\n`kvit COMMAND --help` gives a command's options and an example; `kvit "
                "--version`, the version.\n",
                stream);
}

static int run(int argc, char **argv)
{
    if (text_equal(argv[0], "--help") || text_equal(argv[0], "-h") || text_equal(argv[0], "help")) {
        show_help(stdout);
        return EXIT_SUCCESS;
    }
    if (text_equal(argv[0], "--help=words")) {
        for (size_t i = 0; i < COUNT_OF(commands); i++)
            (void)printf("%s\t%s\n", commands[i].name, commands[i].summary);
        return EXIT_SUCCESS;
    }
    if (text_equal(argv[0], "--version")) {
        print_line("kvit " KVIT_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (text_equal(commands[i].name, argv[0]))
            return commands[i].run(argc, argv);
    (void)print_failure("there is no command \"%s\"; see `kvit --help`", argv[0]);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        show_help(stderr);
        return EXIT_USAGE;
    }

    /* By default the heap is given back after each large receipt, and faulted in for the next. */
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    mallopt(M_MMAP_THRESHOLD, 1 << 20);

    int status = run(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        status = print_failure("the output could not be written whole");
    thread_end_process(status);
}
