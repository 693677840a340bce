#include "emulator/ledger.h"

#include <stdlib.h>

#include "base/memory.h"

enum { TYPICAL_BYTES = 400 }; /* of a small receipt */

struct record {
    uint32_t time_s, sign;
    uint64_t total_kind_operation; /* 48, 8 and 8 bits */
};

void ledger_init(struct ledger *ledger, size_t budget_bytes)
{
    size_t ring_size = LEDGER_FULL_MIN + budget_bytes / TYPICAL_BYTES;

    *ledger = (struct ledger){
        .ring = memory_new(ring_size, sizeof *ledger->ring),
        .ring_size = ring_size,
        .budget_bytes = budget_bytes,
        .shelf = shelf_make(budget_bytes),
    };
}

void ledger_clear(struct ledger *ledger)
{
    ledger_truncate(ledger, 0);
    buffer_clear(&ledger->records);
    shelf_clear(&ledger->shelf);
    free(ledger->ring);
}

uint32_t ledger_last(const struct ledger *ledger)
{
    return (uint32_t)(ledger->records.size / sizeof(struct record));
}

static void drop_tags(struct ledger *ledger, uint32_t number)
{
    struct bytes *tags = &ledger->ring[number % ledger->ring_size];

    ledger->bytes -= tags->size;
    shelf_give_back(tags->data);
    *tags = (struct bytes){0};
}

static struct record record_of(const struct ledger_entry *entry)
{
    return (struct record){
        entry->time_s,
        entry->sign,
        (uint64_t)entry->total_kopecks << 16 | (uint64_t)entry->kind << 8 | entry->operation,
    };
}

void ledger_append(struct ledger *ledger, const struct ledger_entry *entry)
{
    struct record record = record_of(entry);
    uint32_t number = ledger_last(ledger) + 1;
    size_t size = entry->tags.size;

    while (
        number - ledger->decayed > ledger->ring_size ||
        (number - ledger->decayed > LEDGER_FULL_MIN && ledger->bytes + size > ledger->budget_bytes))
        drop_tags(ledger, ++ledger->decayed);
    buffer_add(&ledger->records, &record, sizeof record);
    ledger->ring[number % ledger->ring_size] =
        bytes_of(memcpy(shelf_take(&ledger->shelf, size), entry->tags.data, size), size);
    ledger->bytes += size;
}

struct ledger_entry ledger_read(const struct ledger *ledger, uint32_t number)
{
    struct record record;

    CHECK(number >= 1 && number <= ledger_last(ledger));
    memcpy(&record, ledger->records.data + (number - 1) * sizeof record, sizeof record);
    return (struct ledger_entry){
        .kind = (enum sheet_kind)(record.total_kind_operation >> 8 & 0xFF),
        .operation = (enum operation)(record.total_kind_operation & 0xFF),
        .time_s = record.time_s,
        .sign = record.sign,
        .total_kopecks = (int64_t)(record.total_kind_operation >> 16),
        .tags =
            number > ledger->decayed ? ledger->ring[number % ledger->ring_size] : (struct bytes){0},
    };
}

void ledger_shorten(struct ledger *ledger, uint32_t first)
{
    for (uint32_t number = ledger_last(ledger); number >= first && number > ledger->decayed;
         number--)
        drop_tags(ledger, number);
}

void ledger_replace(struct ledger *ledger, uint32_t number, const struct ledger_entry *entry)
{
    struct record record = record_of(entry);

    CHECK(number >= 1 && number <= ledger_last(ledger));
    memcpy(ledger->records.data + (number - 1) * sizeof record, &record, sizeof record);
    if (number > ledger->decayed)
        drop_tags(ledger, number);
}

void ledger_truncate(struct ledger *ledger, uint32_t last)
{
    CHECK(last <= ledger_last(ledger));
    ledger_shorten(ledger, last + 1);
    ledger->records.size = last * sizeof(struct record);
    ledger->decayed = (uint32_t)lesser(ledger->decayed, last);
}
