#include "emulator/shtrih/inquiry.h"

#include <time.h>

#include "base/little.h"

enum { FLAGS_WITH_PAPER = 0x0292, FLAGS_WITHOUT_PAPER = 0x0210, MODE_INTERNET = 0x20 };

static const uint8_t document_types[] = {[SHEET_REGISTRATION] = 1,
                                         [SHEET_OPEN_SHIFT] = 2,
                                         [SHEET_RECEIPT] = 3,
                                         [SHEET_CLOSE_SHIFT] = 5,
                                         [SHEET_CORRECTION] = 31};

/* `parts` names a byte each, by the letters of strftime: y, m, d, H, M and S. */
static void put_time(struct buffer *out, int64_t seconds, const char *parts)
{
    static const char letters[] = "ymdHMS";
    struct tm time;

    CHECK(gmtime_r(&(time_t){seconds}, &time) != NULL);

    const int values[] = {time.tm_year - 100, time.tm_mon + 1, time.tm_mday,
                          time.tm_hour,       time.tm_min,     time.tm_sec};
    for (; *parts != '\0'; parts++)
        little_put(out, seconds == 0 ? 0 : values[strchr(letters, *parts) - letters], 1);
}

static void put_zeros(struct buffer *out, size_t count)
{
    while (count-- > 0)
        buffer_add_byte(out, 0);
}

static void put_state(const struct machine_call *call)
{
    static const uint8_t modes[] = {[SHIFT_OPEN] = 2, [SHIFT_EXPIRED] = 3, [SHIFT_CLOSED] = 4};
    const struct machine *machine = call->machine;
    uint8_t submode = machine_submode(machine);

    little_put(call->reply, submode == 1 || submode == 2 ? FLAGS_WITHOUT_PAPER : FLAGS_WITH_PAPER,
               2);
    little_put(call->reply,
               machine->work == WORK_RECEIPT ? (machine->type & 3) << 4 | 8
                                             : modes[till_shift_state(call->till)],
               1);
    little_put(call->reply, submode, 1);
}

uint8_t inquiry_model(struct machine_call *call)
{
    /* A register; protocol 1.14; a model that no vendor has used; Russian. */
    buffer_add(call->reply, (uint8_t[]){0, 0, 1, 14, 250, 0}, 6);
    buffer_add_text(call->reply, "KVIT EMULATOR");
    return ERROR_NONE;
}

uint8_t inquiry_short_status(struct machine_call *call)
{
    int64_t items = call->machine->work == WORK_RECEIPT ? call->machine->items : 0;

    little_put(call->reply, call->clerk, 1);
    put_state(call);
    little_put(call->reply, items, 1);
    put_zeros(call->reply, 4); /* voltages, and the errors of devices that are no longer fitted */
    little_put(call->reply, items >> 8, 1);
    put_zeros(call->reply, 3);
    return ERROR_NONE;
}

uint8_t inquiry_long_status(struct machine_call *call)
{
    const struct till *till = call->till;
    struct buffer *out = call->reply;
    int64_t inn = 0;

    little_put(out, call->clerk, 1);
    buffer_add(out, (uint8_t[]){'C', '1', 1, 0, 1, 1, 26, 1}, 8); /* the firmware; till 1 */
    little_put(out, till_archive_last(&till->archive) * INT64_C(7) % 10000,
               2); /* not the drive's number */
    put_state(call);
    little_put(out, 128, 1); /* the host is on TCP */
    buffer_add(out, (uint8_t[]){'N', 'A', 0, 0, 1, 1, 16},
               7); /* the old fiscal memory's firmware */
    put_time(out, till_clock(till).seconds, "dmyHMS");
    put_zeros(out, 1);
    little_put(out, till->slot, 4);
    little_put(out, till->shift - till->shift_is_open, 2);
    put_zeros(out, 4);
    CHECK(text_to_integer(till->shared->seller.inn, 0, INT64_MAX, &inn));
    little_put(out, inn, 6);
    return ERROR_NONE;
}

uint8_t inquiry_drive(struct machine_call *call)
{
    static const uint8_t documents[] = {[WORK_RECEIPT] = 0x04,
                                        [WORK_ORPHAN] = 0x04,
                                        [WORK_SHIFT_OPENING] = 0x02,
                                        [WORK_SHIFT_CLOSING] = 0x08,
                                        [WORK_BARE_CORRECTION] = 0x14};
    const struct till *till = call->till;
    unsigned warnings = till_warnings(till);
    uint32_t last = till_archive_last(&till->archive);

    little_put(call->reply, 3, 1); /* the fiscal phase */
    little_put(call->reply, documents[call->machine->work], 1);
    little_put(call->reply, call->machine->work != WORK_NONE && call->machine->tags.size > 0, 1);
    little_put(call->reply, till->shift_is_open, 1);
    little_put(
        call->reply,
        (warnings & WARNING_REPLACE_NOW ? 0x01 : 0) | (warnings & WARNING_REPLACE_SOON ? 0x02 : 0) |
            (warnings & WARNING_MEMORY ? 0x04 : 0) | (warnings & WARNING_OFD_OVERDUE ? 0x08 : 0) |
            (warnings & WARNING_CRITICAL ? 0x80 : 0),
        1);
    put_time(call->reply, till_archive_read(&till->archive, last).time_s, "ymdHM");
    buffer_add_text(call->reply, till->serial);
    little_put(call->reply, last, 4);
    return ERROR_NONE;
}

uint8_t inquiry_expiry(struct machine_call *call)
{
    put_time(call->reply,
             till_clock(call->till).seconds + call->till->settings.days_left * TILL_DAY_S, "ymd");
    return ERROR_NONE;
}

static void put_owner(struct buffer *out, const struct till *till)
{
    buffer_format(out, "%-12s%-20s", till->shared->seller.inn, till->registration);
    little_put(out, till->shared->seller.tax_systems, 1);
    little_put(out, MODE_INTERNET, 1);
}

uint8_t inquiry_registration(struct machine_call *call)
{
    struct archived_document first = till_archive_read(&call->till->archive, 1);

    put_time(call->reply, first.time_s, "ymdHM");
    put_owner(call->reply, call->till);
    if (call->till->shared->seller.format == FORMAT_12) {
        put_zeros(call->reply, 1);
        buffer_format(call->reply, "%-12s", REGISTRANT_OFD_INN);
        put_zeros(call->reply, 4);
    }
    little_put(call->reply, 1, 4);
    little_put(call->reply, first.sign, 4);
    return ERROR_NONE;
}

uint8_t inquiry_backlog(struct machine_call *call)
{
    struct till_backlog backlog = till_backlog(call->till);

    little_put(call->reply, backlog.count > 0 ? 0x02 : 0, 1);
    put_zeros(call->reply, 1);
    little_put(call->reply, lesser(backlog.count, UINT16_MAX), 2);
    little_put(call->reply, backlog.first_number, 4);
    put_time(call->reply, backlog.first_time_s, "ymdHM");
    return ERROR_NONE;
}

uint8_t inquiry_shift(struct machine_call *call)
{
    little_put(call->reply, call->till->shift_is_open, 1);
    little_put(call->reply, call->till->shift, 2);
    little_put(call->reply, call->till->shift_receipts, 2);
    return ERROR_NONE;
}

/* The archive */

static bool find(const struct machine_call *call, struct archived_document *entry, uint32_t *number)
{
    struct attributes attributes;
    struct refusal refusal;

    *number = (uint32_t)little_at(call->arguments, 0, 4);
    return till_read(call->till, *number, entry, &attributes, &refusal);
}

uint8_t inquiry_record(struct machine_call *call)
{
    struct till_backlog backlog = till_backlog(call->till);
    struct buffer *out = call->reply;
    struct archived_document entry;
    uint32_t number;

    if (!find(call, &entry, &number))
        return ERROR_NO_DATA;
    little_put(out, document_types[entry.kind], 1);
    little_put(out, backlog.count == 0 || number < backlog.first_number, 1);
    put_time(out, entry.time_s, "ymdHM");
    little_put(out, number, 4);
    little_put(out, entry.sign, 4);
    if (sheet_has_money(entry.kind)) {
        little_put(out, entry.operation, 1);
        little_put(out, entry.total_kopecks, 5);
    } else if (entry.kind == SHEET_REGISTRATION) {
        put_owner(out, call->till);
    } else {
        little_put(out, tlv_number(tlv_find(entry.tags, FFD_SHIFT)), 2);
    }
    return ERROR_NONE;
}

/* A drive may write a sum of zero with no bytes at all. */
static void copy_tags(struct buffer *out, struct bytes tags, bool empties_zeros)
{
    for (struct tlv element; tlv_next(&tags, &element);) {
        const struct lexicon_entry *entry = lexicon_entry(element.tag);

        if (empties_zeros && entry != NULL && entry->type == LEXICON_MONEY &&
            tlv_number(element) == 0)
            element.value.size = 0;
        tlv_put(out, element.tag, element.value);
    }
}

/* Old firmware stops after a few tags, and reports no error. */
static void cut_tags(struct buffer *tags, int64_t count)
{
    struct bytes rest = buffer_bytes(tags);

    for (struct tlv element; count > 0 && tlv_next(&rest, &element);)
        count--;
    tags->size -= rest.size;
}

uint8_t inquiry_begin_reading(struct machine_call *call)
{
    struct machine *machine = call->machine;
    struct faults *faults = &call->till->faults;
    struct archived_document entry;
    uint32_t number;

    machine->reading.size = machine->read_size = machine->element_end = 0;
    if (faults_strike(faults, FAULT_READ_REFUSED, true))
        machine->unreadable_until_ms = machine_now_ms(machine) + call->till->settings.late_ms;
    if (machine_now_ms(machine) < machine->unreadable_until_ms)
        return ERROR_MODE;
    if (faults_strike(faults, FAULT_READ_ERROR, true))
        return machine_pick_error(call->till, "\x02\x39\x72");
    if (!find(call, &entry, &number) || entry.tags.size == 0)
        return ERROR_NO_DATA;

    copy_tags(&machine->reading, entry.tags, faults_strike(faults, FAULT_EMPTY_NUMBERS, true));
    little_put(call->reply, document_types[entry.kind], 2);
    little_put(call->reply, (int64_t)machine->reading.size, 2);
    if (faults_strike(faults, FAULT_TAGS_CUT, true))
        cut_tags(&machine->reading, 1 + faults_roll(faults, 7));
    return ERROR_NONE;
}

/* One tag a reply, and a long one in pieces. */
uint8_t inquiry_read_on(struct machine_call *call)
{
    struct machine *machine = call->machine;
    struct bytes rest = little_after(buffer_bytes(&machine->reading), machine->read_size);

    if (machine_now_ms(machine) < machine->unreadable_until_ms)
        return ERROR_MODE;
    if (rest.size == 0)
        return ERROR_NO_DATA;
    if (machine->read_size == machine->element_end)
        machine->element_end += TLV_HEADER_SIZE + (size_t)little_at(rest, 2, 2);

    size_t size =
        (size_t)lesser((int64_t)(machine->element_end - machine->read_size), MACHINE_PIECE_MAX);
    buffer_add(call->reply, rest.data, size);
    machine->read_size += size;
    return ERROR_NONE;
}
