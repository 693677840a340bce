#include "drivers/atol/atol_receipt.h"

#include "base/crypto.h"
#include "base/decimal.h"
#include "base/json_write.h"
#include "base/text.h"
#include "drivers/atol/atol_fields.h"
#include "fiscal/cp866.h"
#include "fiscal/vat.h"

enum {
    LIST_TAGS_MAX = 64, /* more than any one table names */
    MARK_CHECK_MS = 10 * SECOND_MS,
};

static const char *const task_types[][2] = {
    [OPERATION_SELL] = {"sell", "sellCorrection"},
    [OPERATION_SELL_REFUND] = {"sellReturn", "sellReturnCorrection"},
    [OPERATION_BUY] = {"buy", "buyCorrection"},
    [OPERATION_BUY_REFUND] = {"buyReturn", "buyReturnCorrection"},
};

struct writer {
    struct buffer *out;
    struct buffer text; /* for one value at a time */
    enum format format;
    int refused_tag; /* or 0 */
};

/* A list of tags, and which of them a table has not yet asked for. */
struct source {
    struct bytes list;
    uint16_t tags[LIST_TAGS_MAX]; /* each once; 0 when it has been asked for */
    size_t tag_count;
};

static size_t place_of(const struct source *source, enum tag tag)
{
    size_t place = 0;

    while (place < source->tag_count && source->tags[place] != tag)
        place++;
    return place;
}

static void open_source(struct writer *writer, struct source *source, struct bytes list)
{
    source->list = list;
    source->tag_count = 0;
    for (struct tlv element; tlv_next(&list, &element);) {
        if (place_of(source, element.tag) < source->tag_count)
            continue;
        if (source->tag_count == LIST_TAGS_MAX)
            writer->refused_tag = element.tag;
        else
            source->tags[source->tag_count++] = element.tag;
    }
}

/* False if the list has no such tag. */
static bool take(struct source *source, enum tag tag)
{
    size_t place = place_of(source, tag);

    if (place == source->tag_count)
        return false;
    source->tags[place] = 0;
    return true;
}

static bool put_name(struct buffer *out, const struct atol_field *field, int64_t value)
{
    const char *name = atol_fields_name(field->names, value);

    json_put_text(out, field->key, name);
    return name != NULL;
}

static bool put_bit_names(struct buffer *out, const struct atol_field *field, int64_t bits)
{
    for (; bits != 0; bits &= bits - 1)
        if (!put_name(out, field, bits & -bits))
            return false;
    return true;
}

static bool spell_date(struct buffer *text, struct bytes date)
{
    const char *digits = (const char *)date.data;

    if (date.size != strlen("DD.MM.YYYY"))
        return false;
    buffer_format(text, "%.4s.%.2s.%.2s", digits + 6, digits + 3, digits);
    return true;
}

static void spell_fraction(struct buffer *text, struct bytes list)
{
    buffer_add_text(text, decimal_format(tlv_number(tlv_find(list, TAG_MARK_NUMERATOR)), 0).text);
    buffer_add_byte(text, '/');
    buffer_add_text(text, decimal_format(tlv_number(tlv_find(list, TAG_MARK_DENOMINATOR)), 0).text);
}

static void put_list(struct writer *writer, const struct atol_field *fields, struct bytes list);

/* False if the value has no spelling. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the tables */
static bool put_element(struct writer *writer, const struct atol_field *field, struct tlv element)
{
    struct buffer *out = writer->out, *text = &writer->text;

    text->size = 0;
    switch (field->kind) {
    case FIELD_TEXT:
        cp866_decode(text, element.value);
        break;
    case FIELD_ASCII:
        buffer_add(text, element.value.data, element.value.size);
        break;
    case FIELD_BASE64:
        crypto_to_base64(text, element.value);
        break;
    case FIELD_DATE:
        buffer_add_text(text, calendar_format(tlv_number(element), "%Y.%m.%d").text);
        break;
    case FIELD_TIME:
        buffer_add_text(text, calendar_format(tlv_number(element), "%Y.%m.%d %H:%M:%S").text);
        break;
    case FIELD_DATE_TEXT:
        if (!spell_date(text, element.value))
            return false;
        break;
    case FIELD_FRACTION:
        spell_fraction(text, element.value);
        break;
    case FIELD_MONEY:
        json_put_decimal(out, field->key, tlv_number(element), 2);
        return true;
    case FIELD_QUANTITY:
        buffer_add_text(text, decimal_format_short(tlv_quantity(element), TLV_QUANTITY_SCALE).text);
        json_put_raw(out, field->key, buffer_bytes(text));
        return tlv_quantity(element) >= 0;
    case FIELD_NUMBER:
        json_put_integer(out, field->key, tlv_number(element));
        return true;
    case FIELD_FLAG:
        json_put_boolean(out, field->key, tlv_number(element) != 0);
        return true;
    case FIELD_NAME:
        return put_name(out, field, tlv_number(element));
    case FIELD_BIT_NAMES:
        return put_bit_names(out, field, tlv_number(element));
    case FIELD_OBJECT:
        json_open_object(out, field->key);
        put_list(writer, field->fields, element.value);
        json_close_object(out);
        return true;
    case FIELD_INSIDE:
        put_list(writer, field->fields, element.value);
        return true;
    case FIELD_UNSENT:
        return true;
    case FIELD_GROUP:
    case FIELD_ARRAY:
    case FIELD_CONSTANT:
    case FIELD_END:
        UNREACHABLE();
    }
    json_put_string(out, field->key, buffer_bytes(text));
    return true;
}

/* Whether the list has any tag that the table would take. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the tables */
static bool has_any(const struct source *source, const struct atol_field *field)
{
    for (; field->kind != FIELD_END; field++) {
        bool is_nest = field->kind == FIELD_GROUP || field->kind == FIELD_ARRAY;

        if (is_nest ? has_any(source, field->fields)
                    : field->tag != 0 && place_of(source, field->tag) < source->tag_count)
            return true;
    }
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the tables */
static void put_fields(struct writer *writer, const struct atol_field *field, struct source *source)
{
    struct buffer *out = writer->out;

    for (; field->kind != FIELD_END; field++) {
        if (field->kind == FIELD_CONSTANT) {
            json_put_raw(out, field->key, bytes_of_text(field->json));
        } else if (field->kind == FIELD_GROUP || field->kind == FIELD_ARRAY) {
            if (!has_any(source, field->fields))
                continue;
            (field->kind == FIELD_GROUP ? json_open_object : json_open_array)(out, field->key);
            put_fields(writer, field->fields, source);
            (field->kind == FIELD_GROUP ? json_close_object : json_close_array)(out);
        } else if (take(source, field->tag) && (!field->only || field->only == writer->format)) {
            struct bytes rest = source->list;

            for (struct tlv element; tlv_next(&rest, &element);)
                if (element.tag == field->tag && !put_element(writer, field, element))
                    writer->refused_tag = element.tag;
        }
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the tables */
static void put_list(struct writer *writer, const struct atol_field *fields, struct bytes list)
{
    struct source source;

    open_source(writer, &source, list);
    put_fields(writer, fields, &source);
    for (size_t i = 0; i < source.tag_count; i++)
        if (source.tags[i] != 0)
            writer->refused_tag = source.tags[i];
}

/* Takes the next item that has a scanned code off `*rest`. */
static bool next_marked(struct bytes *rest, struct tlv *item)
{
    while (tlv_next(rest, item))
        if (item->tag == TAG_ITEM && tlv_has(item->value, TAG_MARK))
            return true;
    return false;
}

/*
 * A check inside the receipt's task fails it unless every code passes. One ahead of it that waits
 * for the marking system is no better: it takes no code into the register without a good answer.
 */
static void put_mark_check(struct writer *writer, struct bytes receipt)
{
    struct buffer *out = writer->out;

    json_open_object(out, NULL);
    json_put_text(out, "type", "validateMarks");
    json_put_integer(out, "timeout", MARK_CHECK_MS);
    json_put_boolean(out, "waitForResult", false);
    json_open_array(out, "params");
    for (struct tlv item; next_marked(&receipt, &item);) {
        int64_t status = tlv_number(tlv_find(item.value, TAG_MARK_STATUS));
        bool is_measured = status % 2 == 0;
        struct source source;

        open_source(writer, &source, item.value);
        json_open_object(out, NULL);
        put_fields(writer, is_measured ? atol_fields_of_measured_check : atol_fields_of_piece_check,
                   &source);
        json_close_object(out);
    }
    json_close_array(out);
    json_close_object(out);
}

static void put_taxes(struct buffer *out, struct bytes receipt)
{
    json_open_array(out, "taxes");
    for (const struct atol_name *rate = atol_fields_vat_rates; rate->name != NULL; rate++) {
        int64_t kopecks = vat_total(receipt, (enum vat_rate)rate->value);

        if (kopecks < 0)
            continue;
        json_open_object(out, NULL);
        json_put_text(out, "type", rate->name);
        json_put_decimal(out, "sum", kopecks, 2);
        json_close_object(out);
    }
    json_close_array(out);
}

static void put_task(struct writer *writer, struct bytes receipt, enum operation operation)
{
    struct buffer *out = writer->out;
    bool has_marks = next_marked(&(struct bytes){receipt.data, receipt.size}, &(struct tlv){0});
    bool is_check_optional = tlv_has(receipt, TAG_MARK_CHECK_OPTIONAL);

    if (has_marks && is_check_optional)
        put_mark_check(writer, receipt);
    json_open_object(out, NULL);
    json_put_text(out, "type", task_types[operation][receipt_is_correction(receipt)]);

    /* A register refuses to go without paper when there is no one to send the receipt to. */
    json_put_boolean(out, "electronically", tlv_has(receipt, TAG_CONTACT));
    if (has_marks && !is_check_optional)
        json_put_boolean(out, "validateMarkingCodes", true);
    put_list(writer, atol_fields_of_receipt, receipt);
    if (receipt_total_kopecks(receipt) == 0)
        json_put_raw(out, "payments",
                     bytes_of_text("[{\"type\":\"electronically\",\"sum\":0.00}]"));
    if (!tlv_has(receipt, TAG_ITEM))
        put_taxes(out, receipt);
    json_close_object(out);
}

bool atol_receipt_put(struct buffer *out, struct bytes receipt, enum format format,
                      struct fault *fault)
{
    struct writer writer = {out, .format = format};
    enum operation operation = receipt_operation(receipt);

    /* The service would leave out what the format lacks, and form the rest. */
    if ((receipt_formats(receipt) & format) == 0) {
        *fault = (struct fault){BLAME_DEVICE, 0, "the drive's format cannot hold this receipt"};
        return false;
    }
    if (operation == OPERATION_UNKNOWN)
        writer.refused_tag = TAG_OPERATION;
    else
        put_task(&writer, receipt, operation);
    buffer_clear(&writer.text);
    if (writer.refused_tag == 0)
        return true;
    *fault = (struct fault){BLAME_CONTENT};
    TEXT_FORMAT(fault->text, "tag %d cannot be sent to an ATOL register", writer.refused_tag);
    return false;
}
