#include "gateway/fleet.h"

enum { SETTING_COUNT = 13 };

_Static_assert(sizeof(struct slot_settings) + sizeof(struct device_settings) ==
                   (SETTING_COUNT + 2) * sizeof(char *) + 3 * sizeof(int64_t),
               "a new setting must be copied and compared below");

/* The places of every text in a slot's settings and its device's. */
static void list_texts(struct slot_settings *slot, struct device_settings *device,
                       const char **texts[SETTING_COUNT])
{
    const char **all[SETTING_COUNT] = {
        &slot->name,      &slot->pool,         &slot->inn,        &slot->cashier, &slot->unit,
        &slot->endpoint,  &device->name,       &device->url,      &device->user,  &device->password,
        &device->ca_file, &device->trace_file, &device->vat_codes};

    memcpy(texts, all, sizeof all);
}

struct slot_settings fleet_copy_slot(struct arena *arena, const struct slot_settings *settings)
{
    struct slot_settings slot = *settings;
    struct device_settings *device = arena_new(arena, 1, sizeof *device);
    const char **texts[SETTING_COUNT];

    *device = *settings->device;
    slot.device = device;
    list_texts(&slot, device, texts);
    for (size_t i = 0; i < SETTING_COUNT; i++)
        *texts[i] = arena_copy_text(arena, *texts[i]);
    return slot;
}

bool fleet_slots_equal(const struct slot_settings *a, const struct slot_settings *b)
{
    struct slot_settings slots[] = {*a, *b};
    struct device_settings devices[] = {*a->device, *b->device};
    const char **first[SETTING_COUNT], **second[SETTING_COUNT];

    list_texts(&slots[0], &devices[0], first);
    list_texts(&slots[1], &devices[1], second);
    for (size_t i = 0; i < SETTING_COUNT; i++)
        if (!text_equal(*first[i], *second[i]))
            return false;
    return devices[0].timeout_ms == devices[1].timeout_ms &&
           devices[0].link_layer == devices[1].link_layer &&
           devices[0].quiet_ms == devices[1].quiet_ms;
}
