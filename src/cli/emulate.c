#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "emulator/emulator.h"

enum { HELP_COLUMNS = 80, FIRST_FLAG = 256 /* past what getopt_long returns by itself */ };

static const char help[] =
    "usage: kvit emulate [OPTION]...\n"
    "\n"
    "Runs emulated cash registers behind a real protocol, and prints their URL.\n"
    "\n"
    "  --driver NAME       the protocol: atol (ATOL Web Requests), the default\n"
    "  --listen HOST:PORT  127.0.0.1:16732 by default; port 0 takes a free one\n"
    "  --slots N           how many registers, numbered from 1 (1)\n"
    "  --delay-ms MS       the time to form a document (700)\n"
    "  --jitter PERCENT    how far that time varies each way (10)\n"
    "  --inn INN           the seller's INN (1234567894)\n"
    "  --format VERSION    the fiscal data format: 1.2, the default, or 1.05\n"
    "  --tax-systems LIST  those registered, the default first (all of osn,\n"
    "                      usn_income, usn_income_outcome, envd, esn, patent)\n"
    "  --shift-ms MS       the life of a shift (24 hours)\n"
    "  --capacity N        the documents that a drive holds (250000)\n"
    "  --user NAME         with --password, require Basic authentication\n"
    "  --password TEXT\n"
    "  --journal FILE      append a JSON line for each document formed\n"
    "  --fault NAME=P      let a fault happen with probability P; may be repeated\n"
    "  --late-ms MS        how long a late request, a stall or a block lasts (2000)\n"
    "  --seed N            make faults, jitter and signs repeatable\n"
    "\n"
    "Example:\n"
    "  kvit emulate --slots 112 --journal documents.jsonl --fault reply_lost=0.01\n"
    "\n"
    "Faults can be changed while it runs; see docs/emulator.md. They are:\n";

/* What the arguments ask for. */
struct wishes {
    struct emulator_options options;
    const char **faults; /* up to a NULL */
    bool wants_help;
};

static void print_help(void)
{
    int column = 0;

    (void)fputs(help, stdout);
    for (size_t i = 0; emulator_fault_name(i) != NULL; i++) {
        if (column + 2 + (int)strlen(emulator_fault_name(i)) > HELP_COLUMNS) {
            (void)putchar('\n');
            column = 0;
        }
        column += printf("  %s", emulator_fault_name(i));
    }
    (void)putchar('\n');
}

static bool read_arguments(int argc, char **argv, struct wishes *wishes, struct error *error)
{
    struct emulator_options *options = &wishes->options;
    const char *fault = NULL;
    const struct {
        const char *name;
        const char **text;
        int64_t *number;
    } flags[] = {
        {"driver", &options->driver},
        {"listen", &options->listen},
        {"inn", &options->inn},
        {"format", &options->format},
        {"tax-systems", &options->tax_systems},
        {"user", &options->user},
        {"password", &options->password},
        {"journal", &options->journal},
        {"fault", &fault},
        {"slots", .number = &options->slots},
        {"delay-ms", .number = &options->delay_ms},
        {"jitter", .number = &options->jitter_percent},
        {"shift-ms", .number = &options->shift_ms},
        {"capacity", .number = &options->capacity},
        {"late-ms", .number = &options->late_ms},
        {"seed", .number = &options->seed},
    };
    struct option known[COUNT_OF(flags) + 2] = {
        [COUNT_OF(flags)] = {"help", no_argument, NULL, 'h'}};
    size_t fault_count = 0;

    for (size_t i = 0; i < COUNT_OF(flags); i++)
        known[i] = (struct option){flags[i].name, required_argument, NULL, FIRST_FLAG + (int)i};
    opterr = 0;
    for (int found; (found = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        if (found == '?' || found == ':')
            return FAIL(error, "%s %s", argv[optind - 1],
                        found == ':' ? "needs a value" : "is not an option");
        if (found == 'h')
            return wishes->wants_help = true;
        found -= FIRST_FLAG;
        if (flags[found].text == &fault)
            wishes->faults[fault_count++] = optarg;
        else if (flags[found].text != NULL)
            *flags[found].text = optarg;
        else if (!text_to_integer(optarg, 0, INT64_MAX, flags[found].number))
            return FAIL(error, "--%s takes a whole number, not \"%s\"", flags[found].name, optarg);
    }
    return optind == argc || FAIL(error, "%s is not an option", argv[optind]);
}

static void stop(void *loop)
{
    loop_stop(loop);
}

static bool run(const struct wishes *wishes, struct error *error)
{
    struct loop *loop = loop_new();
    struct watch *terminate = watch_signal(loop, SIGTERM, stop, loop);
    struct watch *interrupt = watch_signal(loop, SIGINT, stop, loop);
    struct emulator *emulator = emulator_new(loop, &wishes->options, error);
    bool is_ready = emulator != NULL;

    for (const char **fault = wishes->faults; is_ready && *fault != NULL; fault++)
        is_ready = emulator_set_fault(emulator, *fault, error);
    if (is_ready) {
        (void)printf("%s\n", emulator_url(emulator));
        (void)fflush(stdout);
        loop_run(loop);
    }
    emulator_free(emulator);
    watch_free(interrupt);
    watch_free(terminate);
    loop_free(loop);
    return is_ready;
}

int emulate_main(int argc, char **argv)
{
    struct wishes wishes = {emulator_defaults(), memory_new((size_t)argc, sizeof(const char *))};
    struct error error;
    int status = EXIT_SUCCESS;

    if (!read_arguments(argc, argv, &wishes, &error)) {
        (void)fprintf(stderr, "kvit emulate: %s; see `kvit emulate --help`\n", error.text);
        status = EXIT_USAGE;
    } else if (wishes.wants_help) {
        print_help();
    } else if (!run(&wishes, &error)) {
        (void)fprintf(stderr, "kvit emulate: %s\n", error.text);
        status = EXIT_FAILURE;
    }
    free(wishes.faults);
    return status;
}
