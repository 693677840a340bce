/* Any bytes as a list of tags, as CP866 and as UTF-8. */
#include "fuzz.h"

#include "base/json_write.h"
#include "drivers/atol/atol_receipt.h"
#include "fiscal/cp866.h"
#include "fiscal/marker.h"
#include "fiscal/vat.h"

static void check_numbers(struct tlv element)
{
    struct buffer out = {0};
    int64_t number = tlv_number(element), quantity = tlv_quantity(element);

    CHECK(number >= 0 && quantity >= -1);
    tlv_put_number(&out, TAG_SUM, number);
    CHECK(tlv_number(tlv_find(buffer_bytes(&out), TAG_SUM)) == number);
    if (quantity >= 0) {
        tlv_put_quantity(&out, TAG_QUANTITY, quantity);
        CHECK(tlv_quantity(tlv_find(buffer_bytes(&out), TAG_QUANTITY)) == quantity);
    }
    buffer_clear(&out);
}

/* Returns its whole elements, which written again are the same bytes. */
static struct bytes check_elements(struct bytes input)
{
    struct buffer out = {0};
    struct bytes rest = input;

    for (struct tlv element; tlv_next(&rest, &element);) {
        tlv_put(&out, element.tag, element.value);
        check_numbers(element);
    }

    struct bytes whole = bytes_of(input.data, input.size - rest.size);
    CHECK(bytes_equal(buffer_bytes(&out), whole));
    buffer_clear(&out);
    return whole;
}

static void check_marker(struct bytes receipt)
{
    const struct uuid id = {{0xAB, 0xCD, 1, 2, 3, 4, 5, 6}};
    struct buffer out = {0};
    struct marker own = marker_find(receipt);
    bool has_place = marker_apply(&out, receipt, id);
    struct bytes marked = buffer_bytes(&out);

    CHECK(has_place == (marker_size(receipt) > 0));
    CHECK(marked.size == receipt.size + marker_size(receipt) && fuzz_is_list(marked));
    CHECK(bytes_equal(bytes_of(marked.data, receipt.size), receipt));
    if (has_place && own.text[0] == '\0')
        CHECK(text_equal(marker_find(marked).text, marker_of(id).text));
    if (has_place)
        CHECK(!receipt_matches(marked, receipt));
    buffer_clear(&out);
}

/* What no intake would store is refused with a reason, or at least leaves as UTF-8. */
static void check_encoding(struct bytes receipt, enum format format)
{
    struct buffer job = {0};
    struct fault fault;

    json_open_array(&job, NULL);
    if (atol_receipt_put(&job, receipt, format, &fault)) {
        json_close_array(&job);
        CHECK((receipt_formats(receipt) & format) != 0 && fuzz_is_utf8(buffer_bytes(&job)));
    } else {
        CHECK(fault.text[0] != '\0');
    }
    buffer_clear(&job);
}

static void check_cp866(struct bytes input)
{
    struct buffer text = {0}, encoded = {0}, printable = {0};

    for (size_t i = 0; i < input.size; i++)
        if (input.data[i] >= ' ' && input.data[i] != 0x7F)
            buffer_add_byte(&printable, input.data[i]);
    cp866_decode(&text, buffer_bytes(&printable));
    CHECK(fuzz_is_utf8(buffer_bytes(&text)) && cp866_encode(&encoded, buffer_text(&text)));
    CHECK(bytes_equal(buffer_bytes(&encoded), buffer_bytes(&printable)));

    /* Substitutes never take text past a limit that it was within, and hold no control byte. */
    text.size = encoded.size = 0;
    buffer_add(&text, input.data, input.size);
    size_t limit = text_length(buffer_text(&text));
    cp866_encode_within(&encoded, buffer_text(&text), limit);
    CHECK(encoded.size <= limit || !fuzz_is_utf8(input));
    for (size_t i = 0; i < encoded.size; i++)
        CHECK(encoded.data[i] >= ' ' && encoded.data[i] != 0x7F);
    buffer_clear(&printable);
    buffer_clear(&encoded);
    buffer_clear(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = bytes_of(data, size), receipt = check_elements(input), rest = input;
    struct tlv first;

    check_marker(receipt);
    check_encoding(receipt, FORMAT_105);
    check_encoding(receipt, FORMAT_12);
    check_cp866(input);
    CHECK(receipt_operation(input) <= OPERATION_BUY_REFUND && receipt_total_kopecks(input) >= 0);
    for (enum vat_rate rate = VAT_20; rate <= VAT_122; rate++)
        CHECK(vat_total(input, rate) >= -1);

    /* The first element's value stands for a receipt, and the rest for an archive. */
    if (tlv_next(&rest, &first) && receipt_matches(first.value, rest) &&
        tlv_has(first.value, TAG_TOTAL))
        CHECK(receipt_total_kopecks(first.value) == receipt_total_kopecks(rest));
    return 0;
}
