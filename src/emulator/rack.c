#include "emulator/rack.h"

#include <stdlib.h>

#include "base/memory.h"

enum { DRIVE_LIFE_DAYS = 470 };

void rack_power_up(struct rack *rack, const struct emulator_options *options, int port)
{
    uint64_t seed = options->seed >= 0 ? (uint64_t)options->seed
                                       : loop_random_below(rack->shared.loop, UINT32_MAX);

    rack->count = (int)options->slots;
    rack->port = port;
    TEXT_FORMAT(rack->address, "%.*s:%d", (int)(strrchr(options->listen, ':') - options->listen),
                options->listen, port);
    rack->started_ms = loop_now_ms(rack->shared.loop);
    rack->tills = memory_new((size_t)rack->count, sizeof *rack->tills);
    for (int i = 0; i < rack->count; i++) {
        rack->tills[i] = (struct till){
            .shared = &rack->shared,
            .slot = i + 1,
            .port = port,
            .settings = {options->delay_ms, options->late_ms, options->capacity, DRIVE_LIFE_DAYS},
            .faults = {.seed = faults_mix(faults_mix(seed) + (uint64_t)i)},
        };
        till_init(&rack->tills[i], RACK_ARCHIVE_BYTES / (size_t)rack->count);
    }
}

void rack_power_down(struct rack *rack)
{
    for (int i = 0; i < rack->count; i++)
        till_clear(&rack->tills[i]);
    free(rack->tills);
    buffer_clear(&rack->shared.report.tags);
}

struct till *rack_find(const struct rack *rack, const char *slot)
{
    int64_t number;

    return text_to_integer(slot, 1, rack->count, &number) ? &rack->tills[number - 1] : NULL;
}

struct emulator_counters rack_count(const struct till *first, int count)
{
    struct emulator_counters sum = {0};

    for (const struct till *till = first; till < first + count; till++) {
        sum.requests += till->counters.requests;
        sum.polls += till->counters.polls;
        sum.documents += till->counters.documents;
        sum.receipts += till->counters.receipts;
        sum.busy_ms += till->counters.busy_ms;
        for (enum fault_kind kind = 0; kind < FAULT_NONE; kind++)
            sum.faults += till->faults.of[kind].fired;
    }
    return sum;
}
