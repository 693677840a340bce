#include "emulator/till_archive.h"

#include <stdlib.h>

#include "base/memory.h"

enum { TYPICAL_BYTES = 400 }; /* of a small receipt */

struct record {
    uint32_t time_s, sign;
    uint64_t total_kind_operation; /* 48, 8 and 8 bits */
};

void till_archive_init(struct till_archive *archive, size_t budget_bytes)
{
    size_t ring_size = TILL_ARCHIVE_FULL_MIN + budget_bytes / TYPICAL_BYTES;

    *archive = (struct till_archive){
        .ring = memory_new(ring_size, sizeof *archive->ring),
        .ring_size = ring_size,
        .budget_bytes = budget_bytes,
        .shelf = shelf_make(budget_bytes),
    };
}

void till_archive_clear(struct till_archive *archive)
{
    till_archive_truncate(archive, 0);
    buffer_clear(&archive->records);
    shelf_clear(&archive->shelf);
    free(archive->ring);
}

uint32_t till_archive_last(const struct till_archive *archive)
{
    return (uint32_t)(archive->records.size / sizeof(struct record));
}

static void drop_tags(struct till_archive *archive, uint32_t number)
{
    struct bytes *tags = &archive->ring[number % archive->ring_size];

    archive->bytes -= tags->size;
    shelf_give_back(tags->data);
    *tags = (struct bytes){0};
}

static struct record record_of(const struct archived_document *entry)
{
    return (struct record){
        entry->time_s,
        entry->sign,
        (uint64_t)entry->total_kopecks << 16 | (uint64_t)entry->kind << 8 | entry->operation,
    };
}

void till_archive_append(struct till_archive *archive, const struct archived_document *entry)
{
    struct record record = record_of(entry);
    uint32_t number = till_archive_last(archive) + 1;
    size_t size = entry->tags.size;

    while (number - archive->decayed > archive->ring_size ||
           (number - archive->decayed > TILL_ARCHIVE_FULL_MIN &&
            archive->bytes + size > archive->budget_bytes))
        drop_tags(archive, ++archive->decayed);
    buffer_add(&archive->records, &record, sizeof record);
    archive->ring[number % archive->ring_size] =
        bytes_of(memcpy(shelf_take(&archive->shelf, size), entry->tags.data, size), size);
    archive->bytes += size;
}

struct archived_document till_archive_read(const struct till_archive *archive, uint32_t number)
{
    struct record record;

    CHECK(number >= 1 && number <= till_archive_last(archive));
    memcpy(&record, archive->records.data + (number - 1) * sizeof record, sizeof record);
    return (struct archived_document){
        .kind = (enum sheet_kind)(record.total_kind_operation >> 8 & 0xFF),
        .operation = (enum operation)(record.total_kind_operation & 0xFF),
        .time_s = record.time_s,
        .sign = record.sign,
        .total_kopecks = (int64_t)(record.total_kind_operation >> 16),
        .tags = number > archive->decayed ? archive->ring[number % archive->ring_size]
                                          : (struct bytes){0},
    };
}

void till_archive_shorten(struct till_archive *archive, uint32_t first)
{
    for (uint32_t number = till_archive_last(archive); number >= first && number > archive->decayed;
         number--)
        drop_tags(archive, number);
}

void till_archive_replace(struct till_archive *archive, uint32_t number,
                          const struct archived_document *entry)
{
    struct record record = record_of(entry);

    CHECK(number >= 1 && number <= till_archive_last(archive));
    memcpy(archive->records.data + (number - 1) * sizeof record, &record, sizeof record);
    if (number > archive->decayed)
        drop_tags(archive, number);
}

void till_archive_truncate(struct till_archive *archive, uint32_t last)
{
    CHECK(last <= till_archive_last(archive));
    till_archive_shorten(archive, last + 1);
    archive->records.size = last * sizeof(struct record);
    archive->decayed = (uint32_t)lesser(archive->decayed, last);
}
