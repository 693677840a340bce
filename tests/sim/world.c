#include "world.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "clock.h"
#include "emulator/faults.h"

static const char *const promise_names[PROMISE_COUNT] = {
    [PROMISE_FLUSHED] = "flushed",
    [PROMISE_STORED] = "stored",
    [PROMISE_ATTEMPT] = "attempt",
    [PROMISE_FENCED] = "fenced",
    [PROMISE_ONE_DOCUMENT] = "one_document",
    [PROMISE_ONE_RECEIPT] = "one_receipt",
    [PROMISE_DONE] = "done",
    [PROMISE_NONE] = "none",
    [PROMISE_FINAL] = "final",
    [PROMISE_EVENTS] = "events",
    [PROMISE_COUNTS] = "counts",
    [PROMISE_REASON] = "reason",
    [PROMISE_NOTICED] = "noticed",
    [PROMISE_REPAIR] = "repair",
    [PROMISE_SLOT] = "slot",
    [PROMISE_ORDER] = "order",
    [PROMISE_HOLDER] = "holder",
    [PROMISE_LEASE] = "lease",
    [PROMISE_PROGRESS] = "progress",
    [PROMISE_API] = "api",
};

static struct {
    struct world_options options;
    uint64_t dice, hash;
} world;

void world_begin(const struct world_options *options)
{
    world.options = *options;
    world.dice = faults_mix(options->seed);
}

const char *world_promise_name(enum promise promise)
{
    return promise_names[promise];
}

__attribute__((format(printf, 2, 0))) static void say(const char *lead, const char *format,
                                                      va_list list)
{
    int64_t now_ms = clock_now_ms();

    printf("%4" PRId64 ".%03" PRId64 " %s", now_ms / 1000, now_ms % 1000, lead);
    vprintf(format, list);
    putchar('\n');
}

void world_break(enum promise promise, const char *format, ...)
{
    char lead[80];
    va_list list;

    if (world.options.ignores[promise])
        return;
    TEXT_FORMAT(lead, "seed %" PRIu64 " breaks [%s]: ", world.options.seed, promise_names[promise]);
    va_start(list, format);
    say(lead, format, list);
    va_end(list);
    (void)fflush(stdout);
    _Exit(WORLD_BROKEN);
}

bool world_is_traced(void)
{
    return world.options.is_traced;
}

void world_trace(const char *format, ...)
{
    va_list list;

    va_start(list, format);
    if (world.options.is_traced)
        say("", format, list);
    va_end(list);
}

/* The same with a trace and without, so that a trace changes nothing in a run. */
bool log_wants(enum log_level level)
{
    return level >= LEVEL_INFO;
}

void log_write(enum log_level level, const struct log_fields *fields, const char *format, ...)
{
    char lead[64];
    va_list list;

    if (!world.options.is_traced || !log_wants(level))
        return;
    TEXT_FORMAT(lead, "log %s: %s%s", log_level_name(level),
                fields->receipt == NULL ? "" : fields->receipt, fields->receipt == NULL ? "" : " ");
    va_start(list, format);
    say(lead, format, list);
    va_end(list);
}

void world_absorb(struct bytes bytes)
{
    uint64_t word, hash = world.hash + bytes.size;
    size_t at = 0;

    for (; at + sizeof word <= bytes.size; at += sizeof word) {
        memcpy(&word, bytes.data + at, sizeof word);
        hash = (hash << 7 | hash >> 57) * 31 + word;
    }
    for (; at < bytes.size; at++)
        hash = hash * 31 + bytes.data[at];
    world.hash = faults_mix(hash);
}

uint64_t world_hash(void)
{
    return world.hash ^ world.dice;
}

int64_t world_below(int64_t bound)
{
    CHECK(bound > 0);
    return (int64_t)(faults_mix(world.dice++) % (uint64_t)bound);
}

int64_t world_between(int64_t least, int64_t most)
{
    return least + world_below(most - least + 1);
}

bool world_one_in(int64_t count)
{
    return world_below(count) == 0;
}

void world_fill(void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = faults_mix(world.dice++);

        memcpy((uint8_t *)bytes + at, &word, size - at < sizeof word ? size - at : sizeof word);
    }
}

int64_t world_span(int64_t most)
{
    int64_t top = most >> world_below(64 - __builtin_clzll((uint64_t)most));

    return world_between((top + 1) / 2, top);
}
