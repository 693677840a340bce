#include "console/paper.h"

#include <qrencode.h>

#include "base/json_write.h"
#include "fiscal/cp866.h"
#include "fiscal/receipt.h"
#include "fiscal/vat.h"

/* Tables of these end with a zeroed one. */
struct line {
    uint16_t tag;
    enum { AS_TEXT, AS_NUMBER, AS_MONEY, AS_QUANTITY, AS_FLAG } form;
    const char *key;
};

static const struct line receipt_lines[] = {
    {TAG_TOTAL, AS_MONEY, "total"},
    {TAG_TAX_SYSTEM, AS_NUMBER, "tax_system"},
    {TAG_CONTACT, AS_TEXT, "contact"},
    {TAG_SENDER_EMAIL, AS_TEXT, "sender"},
    {TAG_PLACE, AS_TEXT, "place"},
    {TAG_ADDRESS, AS_TEXT, "address"},
    {TAG_CASHIER, AS_TEXT, "cashier"},
    {TAG_EXTRA, AS_TEXT, "extra"},
    {TAG_CORRECTION_TYPE, AS_NUMBER, "correction"},
    {0},
};

static const struct line buyer_lines[] = {
    {TAG_BUYER_NAME, AS_TEXT, "buyer"},
    {TAG_BUYER_INN, AS_TEXT, "buyer_inn"},
    {0},
};

static const struct line payment_lines[] = {
    {TAG_CASH, AS_MONEY, "cash"},       {TAG_CASHLESS, AS_MONEY, "cashless"},
    {TAG_PREPAID, AS_MONEY, "prepaid"}, {TAG_CREDIT, AS_MONEY, "credit"},
    {TAG_BARTER, AS_MONEY, "barter"},   {0},
};

static const struct line item_lines[] = {
    {TAG_NAME, AS_TEXT, "name"},
    {TAG_PRICE, AS_MONEY, "price"},
    {TAG_QUANTITY, AS_QUANTITY, "quantity"},
    {TAG_UNIT, AS_TEXT, "unit"},
    {TAG_SUM, AS_MONEY, "sum"},
    {TAG_VAT_RATE, AS_NUMBER, "vat"},
    {TAG_PAYMENT_METHOD, AS_NUMBER, "method"},
    {TAG_SUPPLIER_INN, AS_TEXT, "supplier_inn"},
    {TAG_MARK, AS_FLAG, "marked"},
    {0},
};

static void put_lines(struct buffer *out, const struct line *lines, struct bytes tags)
{
    struct buffer text = {0};

    for (const struct line *line = lines; line->key != NULL; line++) {
        struct tlv element = tlv_find(tags, line->tag);

        if (element.tag == 0)
            continue;
        switch (line->form) {
        case AS_TEXT:
            text.size = 0;
            cp866_decode(&text, element.value);
            json_put_string(out, line->key, buffer_bytes(&text));
            break;
        case AS_NUMBER:
            json_put_integer(out, line->key, tlv_number(element));
            break;
        case AS_MONEY:
            json_put_decimal(out, line->key, tlv_number(element), 2);
            break;
        case AS_QUANTITY:
            json_put_decimal(out, line->key, tlv_quantity(element), TLV_QUANTITY_SCALE);
            break;
        case AS_FLAG:
            json_put_boolean(out, line->key, true);
            break;
        }
    }
    buffer_clear(&text);
}

static void put_vats(struct buffer *out, struct bytes tags)
{
    json_open_array(out, "vats");
    for (int rate = VAT_20; rate < VAT_RATE_END; rate++) {
        int64_t kopecks = vat_total(tags, (enum vat_rate)rate);

        if (kopecks < 0)
            continue;
        json_open_object(out, NULL);
        json_put_integer(out, "vat", rate);
        json_put_boolean(out, "turnover", !vat_is_charged((enum vat_rate)rate));
        json_put_decimal(out, "sum", kopecks, 2);
        json_close_object(out);
    }
    json_close_array(out);
}

void paper_write(struct buffer *out, const char *key, struct bytes tags)
{
    struct tlv buyer = tlv_find(tags, TAG_BUYER), element;

    json_open_object(out, key);
    put_lines(out, receipt_lines, tags);
    put_lines(out, buyer_lines, buyer.tag != 0 ? buyer.value : tags);
    json_open_array(out, "items");
    for (struct bytes rest = tags; tlv_next(&rest, &element);) {
        if (element.tag != TAG_ITEM)
            continue;
        json_open_object(out, NULL);
        put_lines(out, item_lines, element.value);
        json_close_object(out);
    }
    json_close_array(out);
    json_open_object(out, "payments");
    put_lines(out, payment_lines, tags);
    json_close_object(out);
    put_vats(out, tags);
    json_close_object(out);
}

void paper_write_qr(struct buffer *out, const char *key, const char *text)
{
    QRcode *code = QRcode_encodeString8bit(text, 0, QR_ECLEVEL_M);
    struct buffer row = {0};

    /* It fails only without memory, or for a text far longer than a receipt's. */
    CHECK(code != NULL);
    json_open_array(out, key);
    for (int y = 0; y < code->width; y++) {
        row.size = 0;
        for (int x = 0; x < code->width; x++)
            buffer_add_byte(&row, (code->data[y * code->width + x] & 1) != 0 ? '1' : '0');
        json_put_string(out, NULL, buffer_bytes(&row));
    }
    json_close_array(out);
    buffer_clear(&row);
    QRcode_free(code);
}
