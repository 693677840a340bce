#include "core/abacus.h"

#include <stdlib.h>

#include "base/memory.h"

enum { PLACES_MIN = 64, CORRECTION_BIT = 8, REVERSAL_BIT = 16, PACKED_COUNT = 6 };

_Static_assert(sizeof(struct heading) == 2 * sizeof(uint64_t), "it is hashed as two words");

static uint32_t *place_of(const struct abacus *abacus, const struct heading *heading)
{
    const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t words[2];

    memcpy(words, heading, sizeof words);

    uint64_t hash = words[0] * odd + words[1];
    for (size_t at = (hash ^ hash >> 32) * odd >> 32;; at++) {
        uint32_t *place = &abacus->places[at & (abacus->place_count - 1)];

        if (*place == 0 ||
            memcmp(&abacus_lines(abacus)[*place - 1].heading, heading, sizeof *heading) == 0)
            return place;
    }
}

static void grow(struct abacus *abacus)
{
    free(abacus->places);
    abacus->place_count = abacus->place_count == 0 ? PLACES_MIN : 2 * abacus->place_count;
    abacus->places = memory_new(abacus->place_count, sizeof *abacus->places);
    for (size_t i = 0; i < abacus_count(abacus); i++)
        *place_of(abacus, &abacus_lines(abacus)[i].heading) = (uint32_t)i + 1;
}

static void add_to(int64_t *sum, int64_t more)
{
    if (__builtin_add_overflow(*sum, more, sum))
        *sum = more < 0 ? -INT64_MAX : INT64_MAX;
}

void abacus_add(struct abacus *abacus, const struct abacus_line *line)
{
    if (2 * abacus_count(abacus) >= abacus->place_count)
        grow(abacus);

    uint32_t *place = place_of(abacus, &line->heading);
    if (*place == 0) {
        buffer_add(&abacus->lines, line, sizeof *line);
        *place = (uint32_t)abacus_count(abacus);
        return;
    }

    struct figures *sums = &abacus_lines(abacus)[*place - 1].figures;
    add_to(&sums->receipts, line->figures.receipts);
    add_to(&sums->kopecks, line->figures.kopecks);
    add_to(&sums->vat_kopecks, line->figures.vat_kopecks);
}

void abacus_clear(struct abacus *abacus)
{
    buffer_clear(&abacus->lines);
    free(abacus->places);
    *abacus = (struct abacus){0};
}

static int compare_headings(const void *first, const void *second)
{
    const struct heading *a = first, *b = second;

    if (a->day != b->day)
        return a->day < b->day ? -1 : 1;
    if (a->pool != b->pool)
        return a->pool < b->pool ? -1 : 1;
    if (a->drive != b->drive)
        return a->drive < b->drive ? -1 : 1;
    return memcmp(&a->operation, &b->operation, sizeof *a - offsetof(struct heading, operation));
}

void abacus_sort(struct abacus *abacus)
{
    if (abacus_count(abacus) > 0)
        qsort(abacus->lines.data, abacus_count(abacus), sizeof(struct abacus_line),
              compare_headings);
}

/* Each number goes seven bits to a byte, the low ones first. A set top bit says that more follow.
 */
void abacus_pack(struct buffer *out, const struct abacus_line *line)
{
    const struct heading *heading = &line->heading;
    const int64_t numbers[PACKED_COUNT] = {
        heading->drive,
        heading->operation | heading->is_correction * CORRECTION_BIT |
            heading->is_reversal * REVERSAL_BIT,
        heading->share,
        line->figures.receipts,
        line->figures.kopecks,
        line->figures.vat_kopecks,
    };

    for (size_t i = 0; i < PACKED_COUNT; i++) {
        uint64_t rest = (uint64_t)numbers[i];

        for (; rest > 0x7F; rest >>= 7)
            buffer_add_byte(out, (uint8_t)(rest | 0x80));
        buffer_add_byte(out, (uint8_t)rest);
    }
}

bool abacus_unpack(struct bytes *packed, struct abacus_line *line)
{
    uint64_t numbers[PACKED_COUNT] = {0};
    size_t size = 0;

    for (size_t i = 0; i < PACKED_COUNT; i++) {
        for (unsigned shift = 0, byte = 0x80; byte > 0x7F; shift += 7) {
            if (size == packed->size || shift >= 64)
                return false;
            byte = packed->data[size++];
            numbers[i] |= (uint64_t)(byte & 0x7F) << shift;
        }
    }
    if (numbers[1] % CORRECTION_BIT > OPERATION_BUY_REFUND || numbers[2] >= SHARE_END)
        return false;
    *line = (struct abacus_line){{.drive = (uint32_t)numbers[0],
                                  .operation = (uint8_t)(numbers[1] % CORRECTION_BIT),
                                  .is_correction = (numbers[1] & CORRECTION_BIT) != 0,
                                  .is_reversal = (numbers[1] & REVERSAL_BIT) != 0,
                                  .share = (uint8_t)numbers[2]},
                                 {(int64_t)numbers[3], (int64_t)numbers[4], (int64_t)numbers[5]}};
    *packed = bytes_of(packed->data + size, packed->size - size);
    return true;
}
