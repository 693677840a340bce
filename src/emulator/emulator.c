#include "emulator/emulator.h"

#include <stdlib.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "emulator/atol/service.h"
#include "emulator/control.h"
#include "emulator/journal.h"
#include "emulator/rack.h"
#include "emulator/shtrih/counter.h"

struct emulator {
    struct rack rack;
    char url[320];
};

static const struct face *const faces[] = {&service_face, &counter_face};

struct emulator_options emulator_defaults(void)
{
    return (struct emulator_options){
        .driver = "atol",
        .listen = "127.0.0.1:16732",
        .inn = "1234567894",
        .format = "1.2",
        .tax_systems = "osn,usn_income,usn_income_outcome,envd,esn,patent",
        .slots = 1,
        .delay_ms = 700,
        .jitter_percent = 10,
        .late_ms = 2000,
        .shift_ms = INT64_C(24) * HOUR_MS,
        .capacity = 250000,
        .seed = -1,
    };
}

static bool check_options(const struct emulator_options *options, struct error *error)
{
    const struct {
        const char *name;
        int64_t value, least, most;
    } numbers[] = {
        {"slots", options->slots, 1, EMULATOR_SLOTS_MAX},
        {"delay-ms", options->delay_ms, 0, TILL_WAIT_MS_MAX},
        {"jitter", options->jitter_percent, 0, 100},
        {"late-ms", options->late_ms, 0, TILL_WAIT_MS_MAX},
        {"shift-ms", options->shift_ms, 1, TILL_WAIT_MS_MAX},
        {"capacity", options->capacity, 1, TILL_CAPACITY_MAX},
    };

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].value < numbers[i].least || numbers[i].value > numbers[i].most)
            return FAIL(error, "%s must be from %lld to %lld", numbers[i].name,
                        (long long)numbers[i].least, (long long)numbers[i].most);
    if ((options->user == NULL) != (options->password == NULL))
        return FAIL(error, "give both a user and a password, or neither");
    return true;
}

static bool start(struct rack *rack, const struct emulator_options *options, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(faces); i++)
        if (text_equal(options->driver, faces[i]->driver))
            rack->face = faces[i];
    if (rack->face == NULL)
        return FAIL(error, "there is no emulator for the driver \"%s\"; use atol or shtrih",
                    options->driver);
    if (!check_options(options, error) || !registrant_init(&rack->shared.seller, options, error))
        return false;
    if (options->control != NULL && rack->face == &service_face)
        return FAIL(error, "the atol emulator has its control API on its own port");
    if (options->journal != NULL) {
        rack->journal = journal_open(options->journal, error);
        if (rack->journal == NULL)
            return false;
        rack->shared.witness = journal_record;
        rack->shared.context = rack->journal;
    }
    return rack->face->start(rack, options, error);
}

struct emulator *emulator_new(struct loop *loop, const struct emulator_options *options,
                              struct error *error)
{
    struct emulator *emulator = memory_new(1, sizeof *emulator);
    struct rack *rack = &emulator->rack;

    rack->shared = (struct till_shared){
        .loop = loop, .jitter_percent = options->jitter_percent, .shift_ms = options->shift_ms};
    if (!start(rack, options, error)) {
        emulator_free(emulator);
        return NULL;
    }
    TEXT_FORMAT(emulator->url, "%s://%s", rack->face->scheme, rack->address);
    return emulator;
}

void emulator_free(struct emulator *emulator)
{
    if (emulator == NULL)
        return;
    if (emulator->rack.front != NULL)
        emulator->rack.face->stop(emulator->rack.front);
    rack_power_down(&emulator->rack);
    journal_close(emulator->rack.journal);
    free(emulator);
}

const char *emulator_url(const struct emulator *emulator)
{
    return emulator->url;
}

const char *emulator_control_url(const struct emulator *emulator)
{
    return emulator->rack.control_url[0] != '\0' ? emulator->rack.control_url : NULL;
}

struct emulator_counters emulator_counters(const struct emulator *emulator)
{
    return rack_count(emulator->rack.tills, emulator->rack.count);
}

bool emulator_read(const struct emulator *emulator, int slot, uint32_t number, struct bytes *tags)
{
    CHECK(slot >= 1 && slot <= emulator->rack.count && number >= 1);
    const struct till_archive *archive = &emulator->rack.tills[slot - 1].archive;

    if (number > till_archive_last(archive))
        return false;
    *tags = till_archive_read(archive, number).tags;
    return true;
}

bool emulator_set_fault(struct emulator *emulator, const char *setting, struct error *error)
{
    const char *equals = strchr(setting, '=');
    char name[64];
    enum fault_kind kind;
    int64_t probability;

    if (equals == NULL || decimal_parse(equals + 1, FAULT_SCALE, &probability) != DECIMAL_EXACT ||
        probability < 0 || probability > FAULT_CERTAIN)
        return FAIL(error, "\"%s\" is not NAME=P, with P from 0 to 1 in at most 6 decimals",
                    setting);
    TEXT_FORMAT(name, "%.*s", (int)(equals - setting), setting);
    if (!faults_find(name, &kind, error))
        return false;
    for (int i = 0; i < emulator->rack.count; i++)
        emulator->rack.tills[i].faults.of[kind].probability = probability;
    return true;
}

bool emulator_control(struct emulator *emulator, int slot, const char *action, const char *body,
                      struct error *error)
{
    return control_act(&emulator->rack, slot, action, body, error);
}

const char *emulator_fault_name(size_t index)
{
    return index < FAULT_NONE ? faults_name((enum fault_kind)index) : NULL;
}
