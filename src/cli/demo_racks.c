#include "cli/demo_racks.h"

#include <stdlib.h>

#include "base/json_write.h"
#include "base/memory.h"
#include "emulator/emulator.h"

enum mishap { MISHAP_LOSE_REPLIES, MISHAP_DARKEN_RACK, MISHAP_FOREIGN_RECEIPT, MISHAP_COUNT };

static const char *const mishaps[MISHAP_COUNT] = {"lose_replies", "darken_rack", "foreign_receipt"};

struct demo_racks {
    struct demo_rack racks[DEMO_RACK_COUNT];
    struct playground playground;
    const struct store *store;
    bool is_on[MISHAP_COUNT];
    int foreign_count;

    /* What the drives' archives hold, as far as they have been read. */
    uint32_t read[DEMO_RACK_COUNT][DEMO_MAIN_SLOTS];
    struct arena arena;
    struct map markers;
    int64_t formed, doubled;
};

static void read_archive(struct demo_racks *racks, size_t rack, int slot)
{
    uint32_t *number = &racks->read[rack][slot - 1];
    struct bytes tags;

    for (; emulator_read(racks->racks[rack].emulator, slot, *number + 1, &tags); ++*number) {
        struct marker marker = marker_find(tags);

        if (marker.text[0] == '\0')
            continue;
        if (map_add(&racks->markers, arena_copy_text(&racks->arena, marker.text), racks) == NULL)
            racks->formed++;
        else
            racks->doubled++;
    }
}

void demo_racks_count(struct demo_racks *racks)
{
    for (size_t i = 0; i < DEMO_RACK_COUNT; i++)
        for (int slot = 1; slot <= racks->racks[i].slot_count; slot++)
            read_archive(racks, i, slot);
}

static void write_state(void *context, struct buffer *out)
{
    struct demo_racks *racks = context;
    int64_t accepted = 0;

    demo_racks_count(racks);
    for (size_t i = 0; i < DEMO_RACK_COUNT; i++)
        for (size_t state = 0; state < STATE_COUNT; state++)
            accepted += store_pool(racks->store, racks->racks[i].pool)->receipts[state];
    json_put_integer(out, "accepted", accepted);
    json_put_integer(out, "formed", racks->formed);
    json_put_integer(out, "doubled", racks->doubled);
    json_open_object(out, "mishaps");
    for (size_t i = 0; i < MISHAP_COUNT; i++)
        json_put_boolean(out, mishaps[i], racks->is_on[i]);
    json_close_object(out);
}

/* A drive may refuse a foreign sale as it may any other, and then nothing comes of the mishap. */
static bool control(const struct demo_rack *rack, int slot, const char *action, const char *body)
{
    struct error ignored;

    return emulator_control(rack->emulator, slot, action, body, &ignored);
}

static bool play(void *context, const char *name)
{
    struct demo_racks *racks = context;
    enum mishap mishap = 0;

    while (mishap < MISHAP_COUNT && !text_equal(name, mishaps[mishap]))
        mishap++;
    if (mishap == MISHAP_COUNT)
        return false;
    if (mishap == MISHAP_FOREIGN_RECEIPT) {
        (void)control(racks->racks, 1 + racks->foreign_count++ % DEMO_MAIN_SLOTS, "foreign",
                      "{\"total\": 77700}");
        return true;
    }

    bool is_on = racks->is_on[mishap] = !racks->is_on[mishap];
    if (mishap == MISHAP_DARKEN_RACK)
        CHECK(control(&racks->racks[1], 0, "dark",
                      is_on ? "{\"mode\": \"closing\"}" : "{\"mode\": \"off\"}"));
    for (size_t i = 0; i < DEMO_RACK_COUNT && mishap == MISHAP_LOSE_REPLIES; i++)
        CHECK(control(&racks->racks[i], 0, "faults",
                      is_on ? "{\"reply_lost\": 0.2}" : "{\"reply_lost\": 0}"));
    return true;
}

struct demo_racks *demo_racks_new(struct loop *loop, struct error *error)
{
    struct demo_racks *racks = memory_new(1, sizeof *racks);

    racks->racks[0] = (struct demo_rack){"main", "1234567894", DEMO_MAIN_SLOTS};
    racks->racks[1] = (struct demo_rack){"market", "1234567887", DEMO_MARKET_SLOTS};
    racks->playground = (struct playground){write_state, play, racks};
    for (struct demo_rack *rack = racks->racks; rack < racks->racks + DEMO_RACK_COUNT; rack++) {
        struct emulator_options options = emulator_defaults();

        options.listen = "127.0.0.1:0";
        options.slots = rack->slot_count;
        options.inn = rack->inn;
        rack->emulator = emulator_new(loop, &options, error);
        if (rack->emulator == NULL) {
            demo_racks_free(racks);
            return NULL;
        }
    }
    return racks;
}

void demo_racks_free(struct demo_racks *racks)
{
    if (racks == NULL)
        return;
    for (size_t i = 0; i < DEMO_RACK_COUNT; i++)
        emulator_free(racks->racks[i].emulator);
    map_clear(&racks->markers, NULL);
    arena_clear(&racks->arena);
    free(racks);
}

const struct demo_rack *demo_rack(const struct demo_racks *racks, size_t index)
{
    return &racks->racks[index];
}

void demo_racks_offer(struct demo_racks *racks, const struct services *services)
{
    racks->store = services->store;
    console_set_playground(services->console, &racks->playground);
}
