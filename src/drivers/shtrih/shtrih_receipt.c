#include "drivers/shtrih/shtrih_receipt.h"

#include "base/little.h"
#include "base/uuid.h"
#include "fiscal/cp866.h"
#include "fiscal/marker.h"

enum {
    MONEY_SIZE = 5,
    QUANTITY_SIZE = 6,
    NAME_MAX_SIZE = 128,
    CASHIER_MAX_SIZE = 64,
    BLOCK_SIZE = 64,
    BLOCKS_MAX = 128,
    BLOCK_OF_TAG = 1,
    AS_CORRECTION = 0x80,
    UNUSED_PAYMENTS = 11, /* the third to the thirteenth, which count as cashless too */
};

static const int64_t not_given = INT64_C(0xFFFFFFFFFF);

static const struct {
    const char *name;
    uint8_t code;
} rates[VAT_RATE_END] = {
    [VAT_20] = {"vat20", 0x01},   [VAT_10] = {"vat10", 0x02},   [VAT_0] = {"vat0", 0x04},
    [VAT_NONE] = {"none", 0x08},  [VAT_120] = {"vat120", 0x10}, [VAT_110] = {"vat110", 0x20},
    [VAT_5] = {"vat5", 0x81},     [VAT_7] = {"vat7", 0x82},     [VAT_105] = {"vat105", 0x84},
    [VAT_107] = {"vat107", 0x88}, [VAT_22] = {"vat22", 0xCB},   [VAT_122] = {"vat122", 0xCC},
};

/* In the order of their fields in a closing command. */
static const uint16_t vat_totals[] = {TAG_VAT_20,          TAG_VAT_10,  TAG_TURNOVER_0,
                                      TAG_TURNOVER_NO_VAT, TAG_VAT_120, TAG_VAT_110};

static const uint8_t receipt_types[] = {[OPERATION_SELL] = 0,
                                        [OPERATION_BUY] = 1,
                                        [OPERATION_SELL_REFUND] = 2,
                                        [OPERATION_BUY_REFUND] = 3};

static bool override_rate(struct shtrih_vat *vat, const char *pair, size_t size)
{
    for (enum vat_rate rate = VAT_20; rate <= VAT_122; rate++) {
        size_t length = strlen(rates[rate].name);

        if (size == length + 3 && strncmp(pair, rates[rate].name, length) == 0 &&
            pair[length] == '=')
            return hex_parse(pair + length + 1, &vat->codes[rate], 1);
    }
    return false;
}

bool shtrih_receipt_vat(const char *override, struct shtrih_vat *vat, struct error *error)
{
    *vat = (struct shtrih_vat){0};
    for (enum vat_rate rate = VAT_20; rate <= VAT_122; rate++)
        vat->codes[rate] = rates[rate].code;
    for (const char *pair = override; pair != NULL;) {
        size_t size = strcspn(pair, ",");

        if (!override_rate(vat, pair, size))
            return FAIL(error, "write each of vat_codes as a VAT type and two hex digits, such as "
                               "\"vat22=90\"");
        pair = pair[size] == ',' ? pair + size + 1 : NULL;
    }
    for (enum vat_rate rate = VAT_20; rate <= VAT_122; rate++)
        for (enum vat_rate other = VAT_20; other < rate; other++)
            if (vat->codes[other] == vat->codes[rate])
                return FAIL(error, "vat_codes leaves %s and %s with the same code",
                            rates[other].name, rates[rate].name);
    return true;
}

struct writer {
    struct buffer *script;
    const struct shtrih_register *target;
    struct bytes receipt;
    struct buffer tag; /* for one at a time */
    int refused_tag;   /* or 0 */
};

static void put_command(struct buffer *script, enum shtrih_command command)
{
    tlv_put(script, (uint16_t)command, bytes_of("", 0));
}

/* `tag` takes the blame if the arguments do not fit a frame. */
static void close_command(struct writer *writer, size_t opened, uint16_t tag)
{
    if (!tlv_close(writer->script, opened) || writer->script->size - opened > SHTRIH_ARGUMENTS_MAX)
        writer->refused_tag = tag;
}

static void put_number(struct writer *writer, uint16_t tag, int64_t number, size_t size)
{
    if (number < 0 || number >> 8 * size != 0 || (size == MONEY_SIZE && number == not_given))
        writer->refused_tag = tag;
    little_put(writer->script, number, size);
}

static void put_field(struct writer *writer, struct bytes list, uint16_t tag, size_t size)
{
    put_number(writer, tag, tlv_number(tlv_find(list, tag)), size);
}

/* Tags */

static size_t padded_size(uint16_t tag)
{
    bool is_inn = tag == TAG_CASHIER_INN || tag == TAG_BUYER_INN || tag == TAG_OPERATOR_INN ||
                  tag == TAG_SUPPLIER_INN;

    return is_inn ? 12 : tag == TAG_COUNTRY ? 3 : 0;
}

/* As a drive holds it, since the register passes it on unchanged. */
/* NOLINTNEXTLINE(misc-no-recursion): only into the outermost list */
static void encode_tag(struct buffer *out, struct tlv element, bool is_outermost)
{
    size_t opened = tlv_open(out, element.tag);

    if (is_outermost && (element.tag == TAG_BUYER || element.tag == TAG_AGENT)) {
        for (struct tlv part; tlv_next(&element.value, &part);)
            encode_tag(out, part, false);
    } else {
        buffer_add(out, element.value.data, element.value.size);
        for (size_t size = element.value.size; size < padded_size(element.tag); size++)
            buffer_add_byte(out, ' ');
    }
    (void)tlv_close(out, opened); /* one so long is refused by its size */
}

/* A tag too long for a frame is loaded into the register's buffer, and sent from there. */
static void load_tag(struct writer *writer, struct bytes tag)
{
    for (size_t block = 0; block * BLOCK_SIZE < tag.size; block++) {
        size_t opened = tlv_open(writer->script, SHTRIH_LOAD_BLOCK);

        little_put(writer->script, BLOCK_OF_TAG, 1);
        little_put(writer->script, (int64_t)block, 1);
        for (size_t i = 0; i < BLOCK_SIZE; i++)
            little_put(writer->script, little_at(tag, block * BLOCK_SIZE + i, 1), 1);
        CHECK(tlv_close(writer->script, opened));
    }
    put_command(writer->script, SHTRIH_LOADED_TAG);
}

static void put_tag(struct writer *writer, enum shtrih_command command, struct tlv element)
{
    struct buffer *tag = &writer->tag;

    tag->size = 0;
    encode_tag(tag, element, true);
    if (tag->size <= SHTRIH_ARGUMENTS_MAX)
        tlv_put(writer->script, (uint16_t)command, buffer_bytes(tag));
    else if (command == SHTRIH_DOCUMENT_TAG && tag->size <= (size_t)BLOCKS_MAX * BLOCK_SIZE)
        load_tag(writer, buffer_bytes(tag));
    else
        writer->refused_tag = element.tag;
}

static bool is_among(uint16_t tag, const uint16_t *tags, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (tags[i] == tag)
            return true;
    return false;
}

/* Items */

/* CP866 has a few signs that CP1251 lacks: mostly the pieces of frames. */
static uint8_t to_cp1251(uint8_t byte)
{
    static const uint8_t last_row[] = {0xA8, 0xB8, 0xAA, 0xBA, 0xAF, 0xBF, 0xA1, 0xA2,
                                       0xB0, '?',  0xB7, '?',  0xB9, 0xA4, '?',  0xA0};

    if (byte < 0x80)
        return byte;
    if (byte < 0xB0)
        return byte + 0x40;
    if (byte < 0xE0)
        return '?';
    return byte < 0xF0 ? byte + 0x10 : last_row[byte - 0xF0];
}

void shtrih_receipt_narrow_names(struct buffer *receipt)
{
    struct bytes rest = buffer_bytes(receipt);

    for (struct tlv item; tlv_next(&rest, &item);) {
        struct bytes name =
            item.tag == TAG_ITEM ? tlv_find(item.value, TAG_NAME).value : (struct bytes){0};

        for (size_t i = 0; i < name.size; i++)
            if (to_cp1251(name.data[i]) == '?')
                receipt->data[&name.data[i] - receipt->data] = '?';
    }
}

static void put_name(struct writer *writer, struct bytes name)
{
    size_t start = writer->script->size;

    /* The register takes these two as an order not to print, and not as a part of the name. */
    if (name.size >= 2 && memcmp(name.data, "//", 2) == 0)
        buffer_add_text(writer->script, "//");
    for (size_t i = 0; i < name.size; i++)
        buffer_add_byte(writer->script, to_cp1251(name.data[i]));
    if (writer->script->size - start > NAME_MAX_SIZE)
        writer->refused_tag = TAG_NAME;
}

static void put_line(struct writer *writer, struct bytes item)
{
    int64_t rate = tlv_number(tlv_find(item, TAG_VAT_RATE));
    bool is_known = rate >= VAT_20 && rate <= VAT_122;
    size_t opened = tlv_open(writer->script, SHTRIH_ITEM);

    put_field(writer, writer->receipt, TAG_OPERATION, 1);
    put_number(writer, TAG_QUANTITY, tlv_quantity(tlv_find(item, TAG_QUANTITY)), QUANTITY_SIZE);
    put_field(writer, item, TAG_PRICE, MONEY_SIZE);
    put_field(writer, item, TAG_SUM, MONEY_SIZE);
    little_put(writer->script, not_given, MONEY_SIZE); /* the register computes the VAT */
    put_number(writer, TAG_VAT_RATE, is_known ? writer->target->vat.codes[rate] : -1, 1);
    little_put(writer->script, writer->target->department, 1);
    put_field(writer, item, TAG_PAYMENT_METHOD, 1);
    put_field(writer, item, TAG_PAYMENT_OBJECT, 1);
    put_name(writer, tlv_find(item, TAG_NAME).value);
    close_command(writer, opened, TAG_NAME);
}

static void put_item(struct writer *writer, struct bytes item)
{
    static const uint16_t in_commands[] = {
        TAG_QUANTITY,       TAG_PRICE, TAG_SUM,  TAG_VAT_SUM,     TAG_VAT_RATE, TAG_PAYMENT_METHOD,
        TAG_PAYMENT_OBJECT, TAG_NAME,  TAG_MARK, TAG_MARK_STATUS, TAG_MARK_MODE};
    enum tag other_unit = writer->target->format == FORMAT_12 ? TAG_UNIT : TAG_MEASURE;
    struct tlv mark = tlv_find(item, TAG_MARK);

    put_line(writer, item);
    for (struct tlv element; tlv_next(&item, &element);)
        if (element.tag != other_unit && !is_among(element.tag, in_commands, COUNT_OF(in_commands)))
            put_tag(writer, SHTRIH_ITEM_TAG, element);
    if (mark.tag != 0) {
        size_t opened = tlv_open(writer->script, SHTRIH_BIND_MARK);

        put_number(writer, TAG_MARK, (int64_t)mark.value.size, 1);
        buffer_add(writer->script, mark.value.data, mark.value.size);
        close_command(writer, opened, TAG_MARK);
    }
}

/* Marking codes */

static void settle_marks(struct writer *writer, uint8_t decision)
{
    tlv_put(writer->script, SHTRIH_SETTLE_MARK, bytes_of(&decision, 1));
}

static void put_mark_check(struct writer *writer, struct bytes item)
{
    static const uint16_t of_part[] = {TAG_MEASURE, TAG_QUANTITY, TAG_MARK_FRACTION};
    struct bytes code = tlv_find(item, TAG_MARK).value, rest = item;
    bool is_part = tlv_number(tlv_find(item, TAG_MARK_STATUS)) % 2 == 0;
    struct buffer *tags = &writer->tag;
    size_t opened = tlv_open(writer->script, SHTRIH_CHECK_MARK);

    tags->size = 0;
    for (struct tlv element; is_part && tlv_next(&rest, &element);)
        if (is_among(element.tag, of_part, COUNT_OF(of_part)))
            tlv_put(tags, element.tag, element.value);
    put_field(writer, item, TAG_MARK_STATUS, 1);
    put_field(writer, item, TAG_MARK_MODE, 1);
    put_number(writer, TAG_MARK, (int64_t)code.size, 1);
    put_number(writer, TAG_MARK, (int64_t)tags->size, 1);
    buffer_add(writer->script, code.data, code.size);
    buffer_add(writer->script, tags->data, tags->size);
    close_command(writer, opened, TAG_MARK);
    settle_marks(writer, SHTRIH_MARK_ACCEPT);
}

static void put_mark_checks(struct writer *writer)
{
    struct bytes rest = writer->receipt;
    size_t count = 0;

    for (struct tlv item; tlv_next(&rest, &item);) {
        if (item.tag != TAG_ITEM || !tlv_has(item.value, TAG_MARK))
            continue;
        /* The drive has room for 128 codes, and may still hold those of a cancelled receipt. */
        if (count++ == 0)
            settle_marks(writer, SHTRIH_MARK_FORGET_ALL);
        put_mark_check(writer, item.value);
    }
}

bool shtrih_receipt_mark_passed(struct bytes check, struct fault *fault)
{
    enum { CODE_CHECKED = 1, CODE_GOOD = 2, STATUS_CHECKED = 4, STATUS_GOOD = 8 };
    bool is_online = little_at(check, 3, 1) > 0;
    bool has_answer = is_online && check.size >= 6 && little_at(check, 4, 1) == 0;
    int64_t result = has_answer ? little_at(check, 5, 1) : little_at(check, 0, 1);

    if ((result & (CODE_CHECKED | CODE_GOOD)) == CODE_CHECKED ||
        (has_answer && (result & (STATUS_CHECKED | STATUS_GOOD)) == STATUS_CHECKED)) {
        *fault = (struct fault){BLAME_CONTENT, 0, "a marking code failed its check"};
        return false;
    }
    if (is_online && !has_answer) {
        *fault = (struct fault){BLAME_DEVICE, 0, "the marking system did not answer the register"};
        return false;
    }
    return true;
}

/* The document */

static bool is_sent_as_tag(uint16_t tag, bool has_items)
{
    static const uint16_t in_commands[] = {TAG_OPERATION, TAG_TAX_SYSTEM, TAG_ITEM,
                                           TAG_TOTAL,     TAG_CASH,       TAG_CASHLESS,
                                           TAG_PREPAID,   TAG_CREDIT,     TAG_BARTER};

    if (tag == TAG_VAT_TOTALS)
        return !has_items; /* the closing commands have no fields for the newer rates */
    if (tag == TAG_CORRECTION_TYPE)
        return has_items;
    return tag < TAG_PRIVATE && !is_among(tag, in_commands, COUNT_OF(in_commands)) &&
           !is_among(tag, vat_totals, COUNT_OF(vat_totals));
}

static void put_document_tag(struct writer *writer, struct tlv element)
{
    bool is_bare = element.tag == TAG_AGENT || element.tag == TAG_SUPPLIER ||
                   (element.tag == TAG_BUYER && writer->target->format == FORMAT_105);

    if (!is_bare)
        put_tag(writer, SHTRIH_DOCUMENT_TAG, element);
    for (struct tlv part; is_bare && tlv_next(&element.value, &part);)
        put_tag(writer, SHTRIH_DOCUMENT_TAG, part);
}

static void put_document_tags(struct writer *writer, bool has_items, bool of_marker)
{
    struct bytes rest = writer->receipt, whole = rest;

    for (struct tlv element; tlv_next(&rest, &element); whole = rest) {
        whole.size -= rest.size;
        if (is_sent_as_tag(element.tag, has_items) &&
            (marker_find(whole).text[0] != '\0') == of_marker)
            put_document_tag(writer, element);
    }
}

/* With several registered and none named, the choice is left to the register. */
static void put_tax_system(struct writer *writer)
{
    unsigned own = writer->target->tax_systems;

    if (tlv_has(writer->receipt, TAG_TAX_SYSTEM))
        put_field(writer, writer->receipt, TAG_TAX_SYSTEM, 1);
    else
        little_put(writer->script, (own & (own - 1)) == 0 ? own : 0, 1);
}

static void put_payments(struct writer *writer, size_t unused_count)
{
    put_field(writer, writer->receipt, TAG_CASH, MONEY_SIZE);
    put_field(writer, writer->receipt, TAG_CASHLESS, MONEY_SIZE);
    for (size_t i = 0; i < unused_count; i++)
        little_put(writer->script, 0, MONEY_SIZE);
    put_field(writer, writer->receipt, TAG_PREPAID, MONEY_SIZE);
    put_field(writer, writer->receipt, TAG_CREDIT, MONEY_SIZE);
    put_field(writer, writer->receipt, TAG_BARTER, MONEY_SIZE);
}

static void put_with_items(struct writer *writer, enum operation operation)
{
    uint8_t type = receipt_types[operation];
    struct bytes rest = writer->receipt;
    int64_t rounding_kopecks = -receipt_total_kopecks(rest);

    if (receipt_is_correction(rest))
        type |= AS_CORRECTION;
    put_mark_checks(writer);
    tlv_put(writer->script, SHTRIH_OPEN_RECEIPT, bytes_of(&type, 1));
    for (struct tlv item; tlv_next(&rest, &item);) {
        if (item.tag != TAG_ITEM)
            continue;
        put_item(writer, item.value);
        rounding_kopecks += lesser(tlv_number(tlv_find(item.value, TAG_SUM)), not_given);
    }
    put_document_tags(writer, true, false);
    put_document_tags(writer, true, true);

    size_t opened = tlv_open(writer->script, SHTRIH_CLOSE_RECEIPT);
    put_payments(writer, UNUSED_PAYMENTS);
    put_number(writer, TAG_TOTAL, rounding_kopecks, 1);
    for (size_t i = 0; i < COUNT_OF(vat_totals); i++)
        little_put(writer->script, 0, MONEY_SIZE);
    put_tax_system(writer);
    close_command(writer, opened, TAG_TOTAL);
}

static void put_without_items(struct writer *writer)
{
    put_command(writer->script, SHTRIH_BEGIN_CORRECTION);
    put_document_tags(writer, false, false);
    put_document_tags(writer, false, true);

    size_t opened = tlv_open(writer->script, SHTRIH_CLOSE_CORRECTION);
    put_field(writer, writer->receipt, TAG_CORRECTION_TYPE, 1);
    put_field(writer, writer->receipt, TAG_OPERATION, 1);
    put_field(writer, writer->receipt, TAG_TOTAL, MONEY_SIZE);
    put_payments(writer, 0);
    for (size_t i = 0; i < COUNT_OF(vat_totals); i++)
        put_field(writer, writer->receipt, vat_totals[i], MONEY_SIZE);
    put_tax_system(writer);
    close_command(writer, opened, TAG_TOTAL);
}

bool shtrih_receipt_put(struct buffer *script, struct bytes receipt,
                        const struct shtrih_register *target, struct fault *fault)
{
    struct writer writer = {script, target, receipt};
    enum operation operation = receipt_operation(receipt);

    if ((receipt_formats(receipt) & target->format) == 0) {
        *fault = (struct fault){BLAME_DEVICE, 0, "the drive's format cannot hold this receipt"};
        return false;
    }
    if (operation == OPERATION_UNKNOWN)
        writer.refused_tag = TAG_OPERATION;
    else if (tlv_has(receipt, TAG_ITEM))
        put_with_items(&writer, operation);
    else if (receipt_is_correction(receipt))
        put_without_items(&writer);
    else
        writer.refused_tag = TAG_ITEM;
    buffer_clear(&writer.tag);
    *fault = (struct fault){BLAME_CONTENT};
    TEXT_FORMAT(fault->text, "tag %d does not fit a Shtrih-M command", writer.refused_tag);
    return writer.refused_tag == 0;
}

void shtrih_receipt_put_shift(struct buffer *script, bool opens, const char *cashier)
{
    if (cashier != NULL && cashier[0] != '\0') {
        put_command(script, opens ? SHTRIH_BEGIN_SHIFT_OPENING : SHTRIH_BEGIN_SHIFT_CLOSING);

        size_t command = tlv_open(script, SHTRIH_DOCUMENT_TAG), tag = tlv_open(script, TAG_CASHIER);
        (void)cp866_encode_within(script, cashier, CASHIER_MAX_SIZE);
        script->size = (size_t)lesser((int64_t)script->size, (int64_t)tag + CASHIER_MAX_SIZE);
        CHECK(tlv_close(script, tag) && tlv_close(script, command));
    }
    put_command(script, opens ? SHTRIH_OPEN_SHIFT : SHTRIH_CLOSE_SHIFT);
}

bool shtrih_receipt_has_vat_20(struct bytes receipt)
{
    bool has_it = vat_total(receipt, VAT_20) > 0 || vat_total(receipt, VAT_120) > 0;

    for (struct tlv item; tlv_next(&receipt, &item);) {
        int64_t rate = item.tag == TAG_ITEM ? tlv_number(tlv_find(item.value, TAG_VAT_RATE)) : 0;

        has_it |= rate == VAT_20 || rate == VAT_120;
    }
    return has_it;
}
