/* A shop's list of orders: whatever is taken from it is sound, and reads the same in UTF-16. */
#include "fuzz.h"

#include <inttypes.h>

#include "cli/order_list.h"
#include "fiscal/sums.h"

static void check_order(const struct listed_order *order, int64_t line_before, bool has_sums)
{
    CHECK(order->line > line_before);
    CHECK(order->id[0] != '\0' && fuzz_is_utf8(bytes_of_text(order->id)));
    CHECK(text_length(order->id) <= ORDER_ID_LENGTH_MAX);
    CHECK((order->kopecks >= 0) == has_sums && order->kopecks <= MONEY_MAX_KOPECKS);
    CHECK((order->operation != OPERATION_UNKNOWN) == has_sums && order->day >= 0);
}

/* Appends all that a user would be told. */
static void read_all(struct buffer *content, bool has_header, struct buffer *told)
{
    struct order_list list = {0};
    FILE *file = fmemopen(content->data, content->size, "r");
    struct listed_order order = {0};
    struct error error = {""};
    int64_t line = 0;

    if (!has_header) {
        list.options.columns[ORDER_ID] = "1";
        list.options.columns[ORDER_SUM] = "2";
    }
    enum order_result result = order_list_open(&list, file, &error) ? ORDER_READ : ORDER_BROKEN;
    while (result != ORDER_END && result != ORDER_BROKEN) {
        result = order_list_next(&list, &order, &error);
        if (result == ORDER_READ) {
            check_order(&order, line, list.columns.of[ORDER_SUM].number != 0);
            line = order.line;
            buffer_format(told, "%" PRId64 " %s %" PRId64 " %d\n", line, order.id, order.kopecks,
                          (int)order.day);
        }
        CHECK(result != ORDER_FAULTY || strstr(error.text, "line ") == error.text);
    }
    CHECK(result == ORDER_END || error.text[0] != '\0');
    buffer_add_text(told, error.text);
    order_list_clear(&list);
    CHECK(fclose(file) == 0);
}

/* False unless it is all text of the basic plane. */
static bool to_utf16(struct bytes text, struct buffer *out)
{
    buffer_add_text(out, "\xFF\xFE");
    while (text.size > 0) {
        int32_t character = text_take_character(&text);

        if (character < '\t' || character > 0xFFFF || character == 0xFEFF)
            return false;
        buffer_add_byte(out, (uint8_t)character);
        buffer_add_byte(out, (uint8_t)(character >> 8));
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer content = {0}, wide = {0}, told = {0}, told_again = {0};
    bool has_header = size % 4 != 0;

    if (size == 0)
        return 0;
    buffer_add(&content, data, size);
    read_all(&content, has_header, &told);
    if (to_utf16(bytes_of(data, size), &wide)) {
        read_all(&wide, has_header, &told_again);
        CHECK(bytes_equal(buffer_bytes(&told), buffer_bytes(&told_again)));
    }
    buffer_clear(&told_again);
    buffer_clear(&told);
    buffer_clear(&wide);
    buffer_clear(&content);
    return 0;
}
