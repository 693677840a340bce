/* kvit emulate: emulated registers, until a signal ends them. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/usage.h"
#include "emulator/emulator.h"

enum { FAULTS_PER_LINE = 4 };

static void describe(struct buffer *out)
{
    buffer_add_text(out,
                    "Runs emulated cash registers behind a real protocol, and prints their "
                    "URL. Faults can be\nchanged while it runs; see docs/reference/emulator.md. "
                    "They are:");
    for (size_t i = 0; emulator_fault_name(i) != NULL; i++)
        buffer_format(out, "%s  %s", i % FAULTS_PER_LINE == 0 ? "\n" : "", emulator_fault_name(i));
}

static void read_arguments(int argc, char **argv, struct emulator_options *o, const char **faults)
{
    const struct flag flags[] = {
        {"driver", "NAME", &o->driver, "the protocol: atol or shtrih (atol)"},
        {"listen", "HOST:PORT", &o->listen, "port 0 takes a free one (127.0.0.1:16732)"},
        {"control", "HOST:PORT", &o->control, "shtrih: where the control API listens (nowhere)"},
        {"slots", "N", NULL, "how many registers; shtrih gives each the next port (1)", &o->slots},
        {"delay-ms", "MS", NULL, "the time to form a document (700)", &o->delay_ms},
        {"jitter", "PERCENT", NULL, "how far that varies each way (10)", &o->jitter_percent},
        {"inn", "INN", &o->inn, "the seller's INN (1234567894)"},
        {"format", "VERSION", &o->format, "the fiscal data format: 1.05 or 1.2 (1.2)"},
        {"tax-systems", "LIST", &o->tax_systems, "those registered, the default first (all)"},
        {"shift-ms", "MS", NULL, "the life of a shift (24 hours)", &o->shift_ms},
        {"capacity", "N", NULL, "the documents that a drive holds (250000)", &o->capacity},
        {"user", "NAME", &o->user, "with --password, require Basic authentication"},
        {"password", "TEXT", &o->password, "the user's password"},
        {"journal", "FILE", &o->journal, "append a JSON line for each document formed"},
        {"fault", "NAME=P", faults, "a fault and its probability; may repeat", .repeats = true},
        {"late-ms", "MS", NULL, "how long a delay, a stall or a block lasts (2000)", &o->late_ms},
        {"seed", "N", NULL, "make faults, jitter and signs repeatable", &o->seed},
        {0}};
    struct buffer summary = {0};

    describe(&summary);
    usage_parse(&(struct usage){.synopsis = "emulate [OPTIONS]",
                                .summary = buffer_text(&summary),
                                .example = "kvit emulate --slots 112 --journal documents.jsonl "
                                           "--fault reply_lost=0.01",
                                .flags = flags},
                argc, argv);
    buffer_clear(&summary);
}

static void stop(void *loop)
{
    loop_stop(loop);
}

static bool run(const struct emulator_options *options, const char **faults, struct error *error)
{
    struct loop *loop = loop_new();
    struct watch *terminate = watch_signal(loop, SIGTERM, stop, loop);
    struct watch *interrupt = watch_signal(loop, SIGINT, stop, loop);
    struct emulator *emulator = emulator_new(loop, options, error);
    bool is_ready = emulator != NULL;

    for (const char **fault = faults; is_ready && *fault != NULL; fault++)
        is_ready = emulator_set_fault(emulator, *fault, error);
    if (is_ready) {
        (void)printf("%s\n", emulator_url(emulator));
        if (emulator_control_url(emulator) != NULL)
            (void)printf("%s\n", emulator_control_url(emulator));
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
    struct emulator_options options = emulator_defaults();
    const char **faults = memory_new((size_t)argc, sizeof *faults);
    struct error error;

    read_arguments(argc, argv, &options, faults);
    bool has_run = run(&options, faults, &error);
    free(faults);
    return has_run ? EXIT_SUCCESS : print_failure("%s", error.text);
}
