#include "emulator/shtrih/ticket.h"

#include <iconv.h>
#include <stdlib.h>

#include "base/little.h"

enum {
    MONEY = 5, /* bytes */
    NAME_BYTES_MAX = 128,
    TAG_BYTES_MAX = 250,
    TICKET_BYTES_MAX = UINT16_MAX - 1024, /* so that any item in it can still grow by a tag */
    BLOCK_BYTES = 64,
    MARKS_MAX = 128,
    NO_ANSWER = 0xFF,
    IS_CORRECTION = 0x80,
    MILLION = 1000000,
};

static const int64_t no_sum = (INT64_C(1) << 40) - 1;

static const enum operation operations[] = {OPERATION_SELL, OPERATION_BUY, OPERATION_SELL_REFUND,
                                            OPERATION_BUY_REFUND};

static uint8_t allow(const struct machine_call *call, enum sheet_kind kind)
{
    struct refusal refusal;

    if (call->machine->work == WORK_ORPHAN)
        return ERROR_OPERATION;
    if (call->machine->work != WORK_NONE)
        return call->machine->work == WORK_RECEIPT ? ERROR_RECEIPT_IS_OPEN : ERROR_DRIVE_STATE;
    return till_allows(call->till, kind, &refusal) ? ERROR_NONE : machine_error_of(&refusal);
}

static uint8_t begin(struct machine_call *call, enum machine_work work, enum sheet_kind kind)
{
    struct machine *machine = call->machine;
    uint8_t error = allow(call, kind);

    if (error != ERROR_NONE)
        return error;
    machine->work = work;
    machine->clerk = call->clerk;
    machine->tags.size = machine->item = 0;
    machine->items = machine->items_kopecks = 0;
    return ERROR_NONE;
}

/* Shifts */

static uint8_t sign_report(struct machine_call *call, enum machine_work work, enum sheet_kind kind)
{
    struct machine *machine = call->machine;
    uint8_t error = machine->work == work ? ERROR_NONE : begin(call, work, kind);
    struct refusal refusal;

    if (error != ERROR_NONE)
        return error;
    if (!till_prepare(call->till, &(struct till_draft){kind, .tags = buffer_bytes(&machine->tags)},
                      &machine->sheet, &refusal))
        return machine_error_of(&refusal);
    (void)till_sign(call->till, &machine->sheet, call->took_ms);
    machine->work = WORK_NONE;
    buffer_add_byte(call->reply, call->clerk);
    return ERROR_NONE;
}

uint8_t ticket_begin_opening(struct machine_call *call)
{
    return begin(call, WORK_SHIFT_OPENING, SHEET_OPEN_SHIFT);
}

uint8_t ticket_begin_closing(struct machine_call *call)
{
    return begin(call, WORK_SHIFT_CLOSING, SHEET_CLOSE_SHIFT);
}

uint8_t ticket_open_shift(struct machine_call *call)
{
    return sign_report(call, WORK_SHIFT_OPENING, SHEET_OPEN_SHIFT);
}

uint8_t ticket_close_shift(struct machine_call *call)
{
    return sign_report(call, WORK_SHIFT_CLOSING, SHEET_CLOSE_SHIFT);
}

/* Opening and cancelling */

/* The shift opens by itself, and the link drops before the receipt has. */
static void open_only_shift(struct machine_call *call)
{
    if (call->till->shift_is_open)
        (void)ticket_close_shift(call);
    if (allow(call, SHEET_OPEN_SHIFT) == ERROR_NONE)
        till_begin_receipt(call->till);
    call->aftermath = AFTERMATH_HANG_UP;
}

static uint8_t begin_receipt(struct machine_call *call, enum machine_work work)
{
    struct faults *faults = &call->till->faults;

    if (allow(call, SHEET_RECEIPT) == ERROR_NONE) {
        till_tempt_fate(call->till);
        if (faults_strike(faults, FAULT_DOCUMENT_STUCK, true)) {
            call->machine->work = WORK_ORPHAN;
        } else if (faults_strike(faults, FAULT_SHIFT_ONLY, true)) {
            open_only_shift(call);
            return ERROR_MODE;
        }
    }

    uint8_t error = begin(call, work, SHEET_RECEIPT);
    if (error == ERROR_NONE)
        till_begin_receipt(call->till);
    return error;
}

uint8_t ticket_open(struct machine_call *call)
{
    uint8_t type = call->arguments.data[0];
    bool takes_corrections = call->till->shared->seller.format == FORMAT_12;

    if ((type & ~(takes_corrections ? IS_CORRECTION : 0)) >= (int)COUNT_OF(operations))
        return ERROR_ARGUMENTS;

    uint8_t error = begin_receipt(call, WORK_RECEIPT);
    if (error == ERROR_NONE)
        call->machine->type = type;
    buffer_add_byte(call->reply, call->clerk);
    return error;
}

uint8_t ticket_open_correction(struct machine_call *call)
{
    if (call->till->shared->seller.format != FORMAT_105)
        return ERROR_UNKNOWN_COMMAND;
    return begin_receipt(call, WORK_BARE_CORRECTION);
}

static uint8_t check_receipt(const struct machine_call *call)
{
    if (call->machine->work != WORK_RECEIPT)
        return ERROR_NO_RECEIPT;
    return call->machine->tags.size > TICKET_BYTES_MAX ? ERROR_TOO_LARGE : ERROR_NONE;
}

uint8_t ticket_cancel(struct machine_call *call)
{
    if (call->machine->work != WORK_RECEIPT)
        return ERROR_NO_RECEIPT;
    if (call->clerk != call->machine->clerk)
        return ERROR_OTHER_OPERATOR;
    call->machine->work = WORK_NONE;
    buffer_add_byte(call->reply, call->clerk);
    return ERROR_NONE;
}

uint8_t ticket_cancel_in_drive(struct machine_call *call)
{
    if (call->machine->work == WORK_NONE || call->machine->work == WORK_RECEIPT)
        return call->machine->work == WORK_NONE ? ERROR_DRIVE_STATE : ERROR_MODE;
    call->machine->work = WORK_NONE;
    return ERROR_NONE;
}

/* Items */

/* The value of tag 1199, or 0. */
static int64_t rate_of(const struct till_settings *settings, uint8_t code)
{
    enum { RATE_20 = 1, RATE_120 = 3, RATE_22 = 11, RATE_122 = 12 };
    uint8_t codes[] = {0, 0x01, 0x02, 0x10, 0x20, 0x04, 0x08, 0x81, 0x82, 0x84, 0x88, 0xCB, 0xCC};
    int64_t rate = COUNT_OF(codes) - 1;

    if (settings->is_nano) {
        codes[RATE_22] = 0x90;
        codes[RATE_122] = 0xA0;
    }
    while (rate > 0 && codes[rate] != code)
        rate--;
    if (settings->turns_vat_20 && (rate == RATE_20 || rate == RATE_120))
        return rate == RATE_20 ? RATE_22 : RATE_122;
    return rate;
}

/* From CP1251, up to a NUL, and less the order not to print it. */
static void put_name(struct buffer *tags, struct bytes name)
{
    static iconv_t converter; /* the emulator has one thread */
    char text[NAME_BYTES_MAX], *to = text, *from = (char *)name.data;
    size_t left = strnlen(from, name.size), room = sizeof text;

    if (converter == NULL)
        converter = iconv_open("CP866", "CP1251");
    CHECK((intptr_t)converter != -1);
    if (left >= 2 && memcmp(from, "//", 2) == 0) {
        from += 2;
        left -= 2;
    }
    for (; iconv(converter, &from, &left, &to, &room) == (size_t)-1; from++, left--, room--)
        *to++ = '?';
    tlv_put(tags, FFD_NAME, bytes_of(text, sizeof text - room));
}

/* -1 if it is out of range. */
static int64_t cost_of(int64_t price, int64_t quantity)
{
    int64_t product;

    if (__builtin_mul_overflow(price, quantity, &product) || product / MILLION >= no_sum)
        return -1;
    return (product + MILLION / 2) / MILLION;
}

/* Format 1.2 counts in pieces unless it is told otherwise. */
static void end_item(struct machine *machine)
{
    struct buffer *tags = &machine->tags;

    if (machine->item != 0 && machine->till->shared->seller.format == FORMAT_12 &&
        !tlv_has(little_after(buffer_bytes(tags), machine->item), FFD_UNIT)) {
        tlv_put_number(tags, FFD_UNIT, 0);
        CHECK(tlv_close(tags, machine->item));
    }
    machine->item = 0;
}

uint8_t ticket_add_item(struct machine_call *call)
{
    struct machine *machine = call->machine;
    struct buffer *tags = &machine->tags;
    struct bytes in = call->arguments, name = little_after(in, 26);
    int64_t quantity = little_at(in, 1, 6), price = little_at(in, 7, MONEY);
    int64_t cost = cost_of(price, quantity), given = little_at(in, 12, MONEY);
    int64_t sum = given == no_sum ? cost : given, vat = little_at(in, 17, MONEY);
    int64_t rate = rate_of(&call->till->settings, in.data[22]);

    if (check_receipt(call) != ERROR_NONE)
        return check_receipt(call);
    if (in.data[0] != operations[machine->type & 3])
        return ERROR_OPERATION;
    if (quantity == 0 || cost < 0 || llabs(sum - cost) > 1 || rate == 0 ||
        name.size > NAME_BYTES_MAX)
        return ERROR_ARGUMENTS;

    end_item(machine);
    machine->item = tlv_open(tags, FFD_ITEM);
    put_name(tags, name);
    tlv_put_number(tags, FFD_PRICE, price);
    tlv_put_quantity(tags, FFD_QUANTITY, quantity);
    tlv_put_number(tags, FFD_ITEM_SUM, sum);
    tlv_put_number(tags, FFD_VAT_RATE, rate);
    if (call->till->settings.vat_by_host && vat != no_sum)
        tlv_put_number(tags, FFD_ITEM_VAT, vat);
    tlv_put_number(tags, FFD_METHOD, in.data[24]);
    tlv_put_number(tags, FFD_ITEM_KIND, in.data[25]);
    CHECK(tlv_close(tags, machine->item));
    machine->items++;
    machine->items_kopecks += sum;
    return ERROR_NONE;
}

uint8_t ticket_subtotal(struct machine_call *call)
{
    buffer_add_byte(call->reply, call->clerk);
    little_put(call->reply, call->machine->items_kopecks, MONEY);
    return check_receipt(call);
}

/* Tags */

/* Whether `given` is one known tag that `list` may take. */
static bool is_new_tag(struct bytes given, struct bytes list, struct tlv *element)
{
    if (!tlv_next(&given, element) || given.size > 0)
        return false;

    const struct lexicon_entry *entry = lexicon_entry(element->tag);
    return entry != NULL && element->tag != FFD_ITEM &&
           (entry->repeats || !tlv_has(list, element->tag));
}

static uint8_t add_to_item(struct machine_call *call, struct bytes tags)
{
    struct machine *machine = call->machine;
    struct bytes item = little_after(buffer_bytes(&machine->tags), machine->item);
    struct tlv first;

    if (check_receipt(call) != ERROR_NONE || machine->item == 0)
        return machine->item == 0 ? ERROR_MODE : check_receipt(call);
    if (!is_new_tag(bytes_of(tags.data, (size_t)lesser((int64_t)tags.size,
                                                       TLV_HEADER_SIZE + little_at(tags, 2, 2))),
                    item, &first))
        return ERROR_ARGUMENTS;
    buffer_add(&machine->tags, tags.data, tags.size);
    CHECK(tlv_close(&machine->tags, machine->item));
    return ERROR_NONE;
}

uint8_t ticket_add_item_tag(struct machine_call *call)
{
    struct bytes tag = call->arguments;

    if (tag.size > TAG_BYTES_MAX || tag.size != TLV_HEADER_SIZE + (size_t)little_at(tag, 2, 2) ||
        little_at(tag, 0, 2) == FFD_USER_ATTRIBUTE)
        return ERROR_ARGUMENTS;
    return add_to_item(call, tag);
}

static uint8_t add_to_document(struct machine *machine, struct bytes given)
{
    struct tlv element;

    if (machine->work == WORK_NONE || machine->work == WORK_ORPHAN)
        return ERROR_DRIVE_STATE;
    if (!is_new_tag(given, buffer_bytes(&machine->tags), &element))
        return ERROR_ARGUMENTS;
    if (machine->tags.size + given.size > TICKET_BYTES_MAX)
        return ERROR_TOO_LARGE;
    end_item(machine);
    if (element.tag == FFD_VAT_TOTALS)
        given = element.value; /* a draft has its totals bare */
    buffer_add(&machine->tags, given.data, given.size);
    return ERROR_NONE;
}

uint8_t ticket_add_tag(struct machine_call *call)
{
    if (call->arguments.size > TAG_BYTES_MAX)
        return ERROR_ARGUMENTS;
    return add_to_document(call->machine, call->arguments);
}

uint8_t ticket_load_block(struct machine_call *call)
{
    struct buffer *loaded = &call->machine->loaded;
    size_t start = (size_t)call->arguments.data[1] * BLOCK_BYTES;

    if (call->arguments.data[0] != 1 || call->arguments.data[1] > 127 || start > loaded->size)
        return ERROR_ARGUMENTS;
    loaded->size = start;
    buffer_add(loaded, call->arguments.data + 2, BLOCK_BYTES);
    buffer_add_byte(call->reply, call->clerk);
    return ERROR_NONE;
}

uint8_t ticket_add_loaded_tag(struct machine_call *call)
{
    struct bytes tag = buffer_bytes(&call->machine->loaded);

    tag.size = (size_t)lesser((int64_t)tag.size, TLV_HEADER_SIZE + little_at(tag, 2, 2));
    return add_to_document(call->machine, tag);
}

/* Marking codes */

/* Appends the result to the reply, and puts the code on trial as the tags that its item will get.
 */
static void try_mark(struct machine_call *call, struct bytes code, int64_t status)
{
    int64_t setting = call->till->settings.mark_result;
    int64_t result = setting == 0 ? FFD_MARK_PASSED : setting == NO_ANSWER ? 0 : setting;
    struct buffer *trial = &call->machine->mark_on_trial;

    trial->size = 0;
    tlv_put(trial, FFD_MARK, code);
    tlv_put_number(trial, FFD_MARK_STATUS, status);
    tlv_put_number(trial, FFD_MARK_CHECK, result);
    buffer_add(call->reply, (uint8_t[]){(uint8_t)(result & 3), 0, 3}, 3);
    if (setting == NO_ANSWER)
        buffer_add(call->reply, (uint8_t[]){1, NO_ANSWER}, 2);
    else
        buffer_add(call->reply, (uint8_t[]){2, 0, (uint8_t)result}, 3);
}

uint8_t ticket_check_mark(struct machine_call *call)
{
    struct bytes in = call->arguments;
    size_t code_size = in.data[2];
    struct bytes tags = little_after(in, 4 + code_size);
    bool is_part = in.data[0] == 2 || in.data[0] == 4;

    if (call->till->shared->seller.format != FORMAT_12)
        return ERROR_UNKNOWN_COMMAND;
    if (in.data[1] != 0 || code_size == 0 || in.size != 4 + code_size + in.data[3] ||
        (is_part && !(tlv_has(tags, FFD_UNIT) && tlv_has(tags, FFD_QUANTITY))))
        return ERROR_ARGUMENTS;
    try_mark(call, bytes_of(in.data + 4, code_size), in.data[0]);
    return ERROR_NONE;
}

/* The tags of an accepted code, or none. Counts the codes that it passes. */
static struct bytes find_mark(const struct machine *machine, struct bytes code, size_t *count)
{
    struct bytes rest = buffer_bytes(&machine->accepted_marks);

    for (struct tlv mark; tlv_next(&rest, &mark); ++*count)
        if (bytes_equal(tlv_find(mark.value, FFD_MARK).value, code))
            return mark.value;
    return (struct bytes){0};
}

uint8_t ticket_settle_mark(struct machine_call *call)
{
    enum { REJECT, ACCEPT, FORGET_ALL };
    struct machine *machine = call->machine;
    struct bytes trial = buffer_bytes(&machine->mark_on_trial);
    uint8_t decision = call->arguments.data[0];
    size_t count = 0;

    if (decision > FORGET_ALL)
        return ERROR_ARGUMENTS;
    if (decision != FORGET_ALL && trial.size == 0)
        return ERROR_MARK_ORDER;
    (void)find_mark(machine, bytes_of("", 0), &count);
    if (decision == ACCEPT && count == MARKS_MAX)
        return ERROR_MARKS_FULL;
    if (decision == ACCEPT)
        tlv_put(&machine->accepted_marks, FFD_ITEM, trial);
    if (decision == FORGET_ALL)
        machine->accepted_marks.size = 0;
    little_put(call->reply, tlv_number(tlv_find(trial, FFD_MARK_CHECK)), 1);
    machine->mark_on_trial.size = 0;
    return ERROR_NONE;
}

uint8_t ticket_bind_mark(struct machine_call *call)
{
    struct machine *machine = call->machine;
    struct bytes code = little_after(call->arguments, 1);
    struct bytes tags = find_mark(machine, code, &(size_t){0});

    if (call->till->shared->seller.format != FORMAT_12)
        return ERROR_UNKNOWN_COMMAND;
    if (code.size != call->arguments.data[0])
        return ERROR_ARGUMENTS;
    buffer_add(call->reply, (uint8_t[]){0x44, 0x4D, 1}, 3);
    if (tags.size > 0)
        return add_to_item(call, tags);

    /* A code that has not been checked is checked and accepted now, as a piece sold or returned. */
    try_mark(call, code, operations[machine->type & 3] == OPERATION_SELL ? 1 : 3);
    uint8_t error = add_to_item(call, buffer_bytes(&machine->mark_on_trial));
    machine->mark_on_trial.size = 0;
    return error;
}

/* Closing */

/* Cash goes last, since only it may be more than is due. Returns the sum. */
static int64_t read_payments(struct till_draft *draft, struct bytes sums, size_t count)
{
    int64_t paid[TENDER_COUNT] = {0}, total = 0;

    for (size_t i = 0; i < count; i++) {
        size_t from_end = count - i;
        size_t tender = i == 0          ? TENDER_CASH
                        : from_end <= 3 ? TENDER_COUNT - from_end
                                        : TENDER_CASHLESS;

        paid[tender] += little_at(sums, i * MONEY, MONEY);
    }
    for (int tender = TENDER_COUNT - 1; tender >= 0; tender--) {
        draft->payments[draft->payment_count++] =
            (struct draft_payment){(enum tender)tender, paid[tender]};
        total += paid[tender];
    }
    return total;
}

static void put_vat_totals(struct buffer *tags, struct bytes sums)
{
    static const int64_t rates[] = {1, 2, 5, 6, 3, 4};

    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        size_t opened = tlv_open(tags, FFD_VAT_TOTAL);

        if (little_at(sums, i * MONEY, MONEY) != 0) {
            tlv_put_number(tags, FFD_VAT_RATE, rates[i]);
            tlv_put_number(tags, FFD_VAT_SUM, little_at(sums, i * MONEY, MONEY));
        }
        CHECK(tlv_close_or_drop(tags, opened));
    }
}

static void put_signature(struct machine_call *call, const struct attributes *signed_one)
{
    if (call->machine->work == WORK_BARE_CORRECTION)
        little_put(call->reply, signed_one->number_in_shift, 2);
    little_put(call->reply, signed_one->number, 4);
    little_put(call->reply, signed_one->sign, 4);
}

static uint8_t sign_receipt(struct machine_call *call)
{
    struct machine *machine = call->machine;
    struct till *till = call->till;
    enum fault_kind fault =
        faults_strike_one(&till->faults, FAULT_CONTENT_REFUSAL, FAULT_NOT_PRINTED, true);
    uint32_t last = till_archive_last(&till->archive);
    struct attributes document = {.number = last,
                                  .sign = till_archive_read(&till->archive, last).sign};

    if (fault == FAULT_BLOCKED_WITHOUT_DOCUMENT || fault == FAULT_BLOCKED_WITH_DOCUMENT)
        call->aftermath = AFTERMATH_RESTART;
    if (fault == FAULT_CONTENT_REFUSAL)
        return machine_pick_error(till, "\x09\x33\x45\x4D");
    if (fault != FAULT_ERROR_WITHOUT_DOCUMENT && fault != FAULT_BLOCKED_WITHOUT_DOCUMENT &&
        fault != FAULT_READY_NO_RECEIPT)
        document = till_sign(till, &machine->sheet, call->took_ms);
    if (fault != FAULT_READY_NO_RESULT)
        put_signature(call, &document);
    if (fault == FAULT_NOT_PRINTED)
        machine->paper_back_ms = machine_now_ms(machine) + till->settings.late_ms + 1;
    if (fault != FAULT_ERROR_WITHOUT_DOCUMENT) {
        machine->work = WORK_NONE;
        machine->accepted_marks.size = 0;
    }

    /* The same codes come with a document and without one, so that a code proves nothing. */
    if (fault == FAULT_ERROR_WITHOUT_DOCUMENT || fault == FAULT_ERROR_WITH_DOCUMENT)
        return machine_pick_error(till, "\x02\x2F\x30\x39\x6B\x71");
    return ERROR_NONE;
}

/* The tags from `kept_size` on are the closing command's, and go with it if it is refused. */
static uint8_t finish(struct machine_call *call, struct till_draft *draft, size_t kept_size,
                      uint8_t tax_system)
{
    struct buffer *tags = &call->machine->tags;
    struct refusal refusal;

    if (tax_system != 0)
        tlv_put_number(tags, FFD_TAX_SYSTEM, tax_system);
    draft->tags = buffer_bytes(tags);

    bool is_valid = till_prepare(call->till, draft, &call->machine->sheet, &refusal);
    tags->size = kept_size;
    return is_valid ? sign_receipt(call) : machine_error_of(&refusal);
}

uint8_t ticket_close(struct machine_call *call)
{
    struct machine *machine = call->machine;
    struct bytes in = call->arguments;
    struct till_draft draft = {machine->type & IS_CORRECTION ? SHEET_CORRECTION : SHEET_RECEIPT,
                               operations[machine->type & 3]};
    int64_t paid = read_payments(&draft, in, 16), total = machine->items_kopecks - in.data[80];

    if (check_receipt(call) != ERROR_NONE)
        return check_receipt(call);
    if (total < 0)
        return ERROR_ARGUMENTS;
    end_item(machine);

    size_t kept_size = machine->tags.size;
    tlv_put_number(&machine->tags, FFD_TOTAL, total);
    if (call->till->settings.vat_by_host)
        put_vat_totals(&machine->tags, little_after(in, 81));
    little_put(call->reply, paid - total, MONEY);
    return finish(call, &draft, kept_size, in.data[111]);
}

uint8_t ticket_close_correction(struct machine_call *call)
{
    struct buffer *tags = &call->machine->tags;
    struct bytes in = call->arguments;
    struct till_draft draft = {SHEET_CORRECTION, in.data[1] == 3 ? OPERATION_BUY : OPERATION_SELL};
    size_t kept_size = tags->size;

    if (call->machine->work != WORK_BARE_CORRECTION)
        return ERROR_DRIVE_STATE;
    if (in.data[1] != 1 && in.data[1] != 3)
        return ERROR_OPERATION;
    (void)read_payments(&draft, little_after(in, 7), 5);
    tlv_put_number(tags, FFD_CORRECTION_TYPE, in.data[0]);
    tlv_put_number(tags, FFD_TOTAL, little_at(in, 2, MONEY));
    put_vat_totals(tags, little_after(in, 32));
    return finish(call, &draft, kept_size, in.data[62]);
}
