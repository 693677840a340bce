#include "base/json_write.h"
#include "textbook.h"

static void copy_number(struct buffer *out, const char *key, const struct json *number, int scale)
{
    int64_t scaled;

    if (json_decimal(number, scale, &scaled) == DECIMAL_EXACT)
        json_put_decimal(out, key, scaled, scale);
}

static void put_item(struct buffer *out, const struct json *item)
{
    json_open_object(out, NULL);
    json_put_text(out, "type", "position");
    json_put_text(out, "name", json_text(json_get(item, "name")));
    copy_number(out, "price", json_get(item, "price"), 2);
    copy_number(out, "quantity", json_get(item, "quantity"), 0);
    copy_number(out, "amount", json_get(item, "sum"), 2);
    json_put_text(out, "measurementUnit", "piece");
    json_put_text(out, "paymentMethod", "fullPayment");
    json_put_text(out, "paymentObject", "commodity");
    json_open_object(out, "tax");
    json_put_text(out, "type", json_text(json_get(json_get(item, "vat"), "type")));
    json_close_object(out);
    json_close_object(out);
}

void job_write(struct buffer *out, const struct json *command)
{
    const struct json *receipt = json_get(command, "receipt"), *items = json_get(receipt, "items");

    json_open_object(out, NULL);
    json_put_text(out, "uuid", json_text(json_get(command, "external_id")));
    json_open_array(out, "request");
    json_open_object(out, NULL);
    json_put_text(out, "type", "sell");
    json_put_boolean(out, "electronically", true);
    json_open_object(out, "clientInfo");
    json_put_text(out, "emailOrPhone", json_text(json_get(json_get(receipt, "client"), "email")));
    json_close_object(out);
    json_open_array(out, "items");
    for (size_t i = 0; i < json_count(items); i++)
        put_item(out, json_at(items, i));
    json_close_array(out);
    json_open_array(out, "payments");
    json_open_object(out, NULL);
    json_put_text(out, "type", "electronically");
    copy_number(out, "sum", json_get(receipt, "total"), 2);
    json_close_object(out);
    json_close_array(out);
    json_close_object(out);
    json_close_array(out);
    json_close_object(out);
}
