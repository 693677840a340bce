#include "drivers/atol/atol_document.h"

#include "base/uuid.h"
#include "drivers/atol/atol_fault.h"
#include "drivers/atol/atol_value.h"
#include "fiscal/cp866.h"

enum { LIST_DEPTH_MAX = 3, SIGN_BYTES = 4 };

static const struct {
    const char *name;
    enum document_kind kind;
} kinds[] = {
    {"receipt", DOCUMENT_RECEIPT},
    {"bso", DOCUMENT_RECEIPT},
    {"receiptCorrection", DOCUMENT_CORRECTION},
    {"bsoCorrection", DOCUMENT_CORRECTION},
    {"openShift", DOCUMENT_REPORT},
    {"closeShift", DOCUMENT_REPORT},
    {"ofdExchangeStatus", DOCUMENT_REPORT},
    {"registration", DOCUMENT_OTHER},
    {"changeRegistrationParameters", DOCUMENT_OTHER},
    {"closeArchive", DOCUMENT_OTHER},
};

/* How a tag's value is spelt in `documentTLV`. */
enum spelling {
    SPELT_UNKNOWN,
    SPELT_TEXT,
    SPELT_ASCII,
    SPELT_HEX,
    SPELT_MONEY,
    SPELT_QUANTITY,
    SPELT_NUMBER, /* or a boolean */
    SPELT_TIME,
    SPELT_LIST,
};

/* Every tag of a receipt that a drive holds. Those that the drive adds are attributes instead. */
/* clang-format off */
static const uint16_t *const spelt[] = {
    [SPELT_TEXT] = (const uint16_t[]){
        TAG_CONTACT, TAG_SENDER_EMAIL, TAG_PLACE, TAG_ADDRESS, TAG_CASHIER, TAG_CASHIER_INN,
        TAG_MACHINE_NUMBER, TAG_EXTRA, TAG_USER_NAME, TAG_USER_VALUE, TAG_TRANSFER_ID,
        TAG_TRANSFER_DETAILS, TAG_BUYER_NAME, TAG_BUYER_INN, TAG_BUYER_BIRTH_DATE,
        TAG_BUYER_CITIZENSHIP, TAG_BUYER_DOCUMENT_CODE, TAG_BUYER_DOCUMENT, TAG_BUYER_ADDRESS,
        TAG_CORRECTION_NUMBER, TAG_NAME, TAG_UNIT, TAG_ITEM_EXTRA, TAG_COUNTRY, TAG_DECLARATION,
        TAG_AGENT_OPERATION, TAG_AGENT_PHONE, TAG_RECEIVER_PHONE, TAG_OPERATOR_PHONE,
        TAG_OPERATOR_NAME, TAG_OPERATOR_ADDRESS, TAG_OPERATOR_INN, TAG_SUPPLIER_PHONE,
        TAG_SUPPLIER_NAME, TAG_SUPPLIER_INN, TAG_SECTOR_AUTHORITY, TAG_SECTOR_DATE,
        TAG_SECTOR_NUMBER, TAG_SECTOR_VALUE, TAG_OPERATING_VALUE, 0},
    [SPELT_ASCII] = (const uint16_t[]){
        TAG_CODE_UNKNOWN, TAG_CODE_EAN8, TAG_CODE_EAN13, TAG_CODE_ITF14, TAG_CODE_GS10,
        TAG_CODE_FUR, TAG_CODE_EGAIS20, TAG_CODE_EGAIS30, 0},
    [SPELT_HEX] = (const uint16_t[]){TAG_PRODUCT_CODE, 0},
    [SPELT_MONEY] = (const uint16_t[]){
        TAG_TOTAL, TAG_CASH, TAG_CASHLESS, TAG_PREPAID, TAG_CREDIT, TAG_BARTER, TAG_TRANSFER_SUM,
        TAG_VAT_20, TAG_VAT_10, TAG_TURNOVER_0, TAG_TURNOVER_NO_VAT, TAG_VAT_120, TAG_VAT_110,
        TAG_VAT_TOTAL_SUM, TAG_PRICE, TAG_SUM, TAG_VAT_SUM, TAG_EXCISE, 0},
    [SPELT_QUANTITY] = (const uint16_t[]){TAG_QUANTITY, 0},
    [SPELT_NUMBER] = (const uint16_t[]){
        TAG_OPERATION, TAG_TAX_SYSTEM, TAG_INTERNET, TAG_TIME_ZONE, TAG_TRANSFER_METHOD,
        TAG_CORRECTION_TYPE, TAG_VAT_RATE, TAG_PAYMENT_METHOD, TAG_PAYMENT_OBJECT, TAG_MEASURE,
        TAG_AGENT_ROLE, TAG_RECEIPT_AGENT_ROLE, TAG_MARK_MODE, TAG_MARK_NUMERATOR,
        TAG_MARK_DENOMINATOR, TAG_OPERATING_ID, 0},
    [SPELT_TIME] = (const uint16_t[]){TAG_CORRECTION_DATE, TAG_OPERATING_TIME, 0},
    [SPELT_LIST] = (const uint16_t[]){
        TAG_ITEM, TAG_USER_ATTRIBUTE, TAG_TRANSFERS, TAG_TRANSFER, TAG_VAT_TOTALS, TAG_VAT_TOTAL,
        TAG_BUYER, TAG_CORRECTION_BASIS, TAG_AGENT, TAG_SUPPLIER, TAG_MARK_FRACTION, TAG_CODE,
        TAG_ITEM_SECTOR, TAG_RECEIPT_SECTOR, TAG_OPERATING, 0},
};
/* clang-format on */

static bool lacks(struct fault *fault, const char *what)
{
    *fault = atol_fault_of_gap(what);
    return false;
}

bool atol_document_read_success(const struct json *result, struct attributes *attributes,
                                struct fault *fault)
{
    const struct json *told = json_get(result, "fiscalParams");

    *attributes = (struct attributes){0};
    if (json_is_true(json_get(json_get(result, "warnings"), "nonFiscal"))) {
        *fault = (struct fault){BLAME_DEVICE, 0, "the register is not in fiscal mode"};
        return false;
    }
    if (!atol_value_u32(json_get(told, "fiscalDocumentNumber"), &attributes->number) ||
        !atol_value_u32(json_get(told, "fiscalDocumentSign"), &attributes->sign) ||
        !atol_value_time(json_get(told, "fiscalDocumentDateTime"), &attributes->time) ||
        !atol_value_u32(json_get(told, "shiftNumber"), &attributes->shift) ||
        !atol_value_u32(json_get(told, "fiscalReceiptNumber"), &attributes->number_in_shift) ||
        !atol_value_text(json_get(told, "fnNumber"), attributes->serial, SERIAL_SIZE) ||
        !atol_value_decimal(json_get(told, "total"), 2, &attributes->total_kopecks))
        return lacks(fault, "all of the receipt's fiscal attributes");
    return true;
}

/* Tags. */

static enum spelling spelling_of(int64_t tag)
{
    for (size_t spelling = SPELT_TEXT; spelling < COUNT_OF(spelt); spelling++)
        for (const uint16_t *member = spelt[spelling]; *member != 0; member++)
            if (*member == tag)
                return (enum spelling)spelling;
    return SPELT_UNKNOWN;
}

static bool add_hex(struct buffer *out, const char *text)
{
    size_t size = strlen(text) / 2;

    if (text[2 * size] != '\0' || !hex_parse(text, buffer_reserve(out, size), size))
        return false;
    out->size += size;
    return true;
}

static bool put_text(struct buffer *out, uint16_t tag, enum spelling spelling,
                     const struct json *value)
{
    char digits[24];
    const char *text = json_text(value);

    if (text == NULL && atol_value_text(value, digits, sizeof digits))
        text = digits;
    if (text == NULL)
        return false;

    size_t opened = tlv_open(out, tag);
    if (spelling == SPELT_TEXT)
        cp866_encode(out, text);
    else if (spelling == SPELT_ASCII)
        buffer_add_text(out, text);
    else if (!add_hex(out, text))
        return false;
    return tlv_close(out, opened);
}

static void put_tags(struct buffer *out, const struct json *object, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than LIST_DEPTH_MAX */
static bool put_value(struct buffer *out, uint16_t tag, const struct json *value, int depth)
{
    enum spelling spelling = spelling_of(tag);
    int64_t number = json_is_true(value);
    struct local_time time;

    switch (spelling) {
    case SPELT_TEXT:
    case SPELT_ASCII:
    case SPELT_HEX:
        return put_text(out, tag, spelling, value);
    case SPELT_MONEY:
        if (!atol_value_decimal(value, 2, &number))
            return false;
        tlv_put_number(out, tag, number);
        return true;
    case SPELT_NUMBER:
        if (json_kind(value) != JSON_BOOLEAN && !atol_value_integer(value, INT64_MAX, &number))
            return false;
        tlv_put_number(out, tag, number);
        return true;
    case SPELT_QUANTITY:
        if (!atol_value_decimal(value, TLV_QUANTITY_SCALE, &number))
            return false;
        tlv_put_quantity(out, tag, number);
        return true;
    case SPELT_TIME:
        if (!atol_value_time(value, &time) || time.seconds < 0 || time.seconds > UINT32_MAX)
            return false;
        tlv_put_u32(out, tag, (uint32_t)time.seconds);
        return true;
    case SPELT_LIST:
        if (json_kind(value) != JSON_OBJECT || depth == LIST_DEPTH_MAX)
            return false;
        size_t opened = tlv_open(out, tag);
        put_tags(out, value, depth + 1);
        return tlv_close(out, opened);
    case SPELT_UNKNOWN:
        break;
    }
    return false;
}

/* A value that cannot be read is left out, so that the document matches no receipt that has it. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than LIST_DEPTH_MAX */
static void put_tags(struct buffer *out, const struct json *object, int depth)
{
    for (struct json_member m = json_first(object); m.key != NULL; m = json_next(m)) {
        bool is_array = json_kind(m.value) == JSON_ARRAY;
        int64_t tag;

        if (!text_to_integer(m.key, 1, UINT16_MAX, &tag))
            continue;
        for (size_t i = 0; i < (is_array ? json_count(m.value) : 1); i++) {
            size_t size = out->size;

            if (!put_value(out, (uint16_t)tag, is_array ? json_at(m.value, i) : m.value, depth))
                out->size = size;
        }
    }
}

/* Attributes. */

/* Tag 1077 ends with the sign, big-endian. Returns the tag's size in bytes, or 0. */
static size_t read_sign_tag(const struct json *value, uint32_t *sign)
{
    const char *text = json_text(value);
    size_t size = text == NULL ? 0 : strlen(text);
    uint8_t bytes[6];

    if ((size != 2 * sizeof bytes && size != 2 * SIGN_BYTES) || !hex_parse(text, bytes, size / 2))
        return 0;
    for (size_t i = size / 2 - SIGN_BYTES; i < size / 2; i++)
        *sign = *sign << 8 | bytes[i];
    return size / 2;
}

/* Returns whether the sign was told. */
static bool read_attributes(const struct json *tlv, struct attributes *attributes)
{
    uint32_t sign = 0;
    size_t sign_size = read_sign_tag(json_get(tlv, "1077"), &sign);
    bool has_qr = document_read_qr(json_text(json_get(tlv, "qr")), attributes);
    int64_t operation;

    atol_value_text(json_get(tlv, "1041"), attributes->serial, SERIAL_SIZE);
    atol_value_u32(json_get(tlv, "1038"), &attributes->shift);
    atol_value_u32(json_get(tlv, "1042"), &attributes->number_in_shift);
    atol_value_time(json_get(tlv, "1012"), &attributes->time);
    atol_value_decimal(json_get(tlv, "1020"), 2, &attributes->total_kopecks);
    if (atol_value_integer(json_get(tlv, "1054"), OPERATION_BUY_REFUND, &operation))
        attributes->operation = (enum operation)operation;

    /*
     * For a short record, ATOL's own task puts only the low half of the sign in the QR string. It
     * also reads that record's total as an integer, in units that are not known.
     */
    if (has_qr && sign_size == SIGN_BYTES && sign > UINT16_MAX &&
        attributes->sign == (sign & UINT16_MAX)) {
        attributes->sign = sign;
        attributes->total_kopecks = -1;
    }
    if (!has_qr && sign_size > SIGN_BYTES)
        attributes->sign = sign;
    return has_qr || sign_size > SIGN_BYTES;
}

static bool read_kind(const struct json *value, enum document_kind *kind)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (text_equal(json_text(value), kinds[i].name)) {
            *kind = kinds[i].kind;
            return true;
        }
    }
    return false;
}

/* A marker that cannot be read must not pass for none. */
static bool is_marker_legible(const struct json *tlv, struct bytes tags)
{
    const struct json *attribute = json_get(tlv, "1084");
    bool is_empty = json_kind(attribute) != JSON_STRING && json_count(attribute) == 0 &&
                    json_first(attribute).key == NULL;

    return (is_empty || tlv_find(tags, TAG_USER_ATTRIBUTE).value.size > 0) &&
           (json_get(tlv, "1192") == NULL || tlv_has(tags, TAG_EXTRA));
}

bool atol_document_read(const struct json *result, uint32_t number, struct document *document,
                        struct buffer *tags, struct fault *fault)
{
    const struct json *tlv = json_get(result, "documentTLV"), *number_tag = json_get(tlv, "1040");
    struct attributes *attributes = &document->attributes;
    uint32_t told = number;

    *document = (struct document){.attributes = {.number = number, .total_kopecks = -1},
                                  .is_short = json_is_true(json_get(tlv, "short"))};
    if (!read_kind(json_get(tlv, "fiscalDocumentType"), &document->kind))
        return lacks(fault, "a known type of document");

    bool has_sign = read_attributes(tlv, attributes);
    if ((number_tag != NULL && !atol_value_u32(number_tag, &told)) || told != number ||
        attributes->number != number)
        return lacks(fault, "the document that was asked for");
    if (document->is_short ||
        (document->kind != DOCUMENT_RECEIPT && document->kind != DOCUMENT_CORRECTION))
        return true;

    tags->size = 0;
    put_tags(tags, tlv, 0);
    document->tags = buffer_bytes(tags);
    if (!has_sign || attributes->time.seconds == 0 || attributes->total_kopecks < 0 ||
        attributes->operation == OPERATION_UNKNOWN)
        return lacks(fault, "the receipt's sign, time, operation and total");
    return is_marker_legible(tlv, document->tags) || lacks(fault, "a legible tag 1084 or 1192");
}
