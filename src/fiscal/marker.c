#include "fiscal/marker.h"

#include "fiscal/receipt.h"
#include "fiscal/tags.h"
#include "fiscal/tlv.h"

enum { MARKER_LENGTH = sizeof(struct marker) - 1 };

static const char marker_name[] = "kvit";

/* The tag that takes the marker, or 0. */
static uint16_t place_in(struct bytes receipt)
{
    enum operation operation = receipt_operation(receipt);

    if (!tlv_has(receipt, TAG_ITEM))
        return 0;
    if (!tlv_has(receipt, TAG_USER_ATTRIBUTE))
        return TAG_USER_ATTRIBUTE;

    /* In a refund or a correction, the tax service reads 1192 as the sign of the faulty receipt. */
    bool is_ordinary = (operation == OPERATION_SELL || operation == OPERATION_BUY) &&
                       !receipt_is_correction(receipt);
    return is_ordinary && !tlv_has(receipt, TAG_EXTRA) ? TAG_EXTRA : 0;
}

static struct marker read_marker(struct bytes value)
{
    struct marker marker = {0};

    if (value.size != MARKER_LENGTH)
        return marker;
    memcpy(marker.text, value.data, value.size);
    return strspn(marker.text, "0123456789abcdef") == MARKER_LENGTH ? marker : (struct marker){0};
}

struct marker marker_of(struct uuid id)
{
    struct marker marker;

    hex_format(marker.text, bytes_of(id.bytes, MARKER_LENGTH / 2));
    return marker;
}

bool marker_apply(struct buffer *out, struct bytes receipt, struct uuid id)
{
    struct marker marker = marker_of(id);
    uint16_t place = place_in(receipt);

    buffer_add(out, receipt.data, receipt.size);
    if (place == TAG_USER_ATTRIBUTE) {
        size_t attribute = tlv_open(out, TAG_USER_ATTRIBUTE);

        tlv_put(out, TAG_USER_NAME, bytes_of_text(marker_name));
        tlv_put(out, TAG_USER_VALUE, bytes_of_text(marker.text));
        tlv_close(out, attribute);
    } else if (place == TAG_EXTRA) {
        tlv_put(out, TAG_EXTRA, bytes_of_text(marker.text));
    }
    return place != 0;
}

static struct marker find_named(struct bytes tags)
{
    struct bytes rest = tags;

    /* A receipt has one 1084, but a register may tell of several. */
    for (struct tlv element; tlv_next(&rest, &element);) {
        if (element.tag != TAG_USER_ATTRIBUTE)
            continue;
        struct marker marker = read_marker(tlv_find(element.value, TAG_USER_VALUE).value);
        if (marker.text[0] != '\0' &&
            bytes_equal(tlv_find(element.value, TAG_USER_NAME).value, bytes_of_text(marker_name)))
            return marker;
    }
    return (struct marker){0};
}

struct marker marker_find(struct bytes tags)
{
    struct marker marker = find_named(tags);

    return marker.text[0] != '\0' ? marker : read_marker(tlv_find(tags, TAG_EXTRA).value);
}

bool marker_is_sure(struct bytes tags)
{
    return find_named(tags).text[0] != '\0';
}

size_t marker_size(struct bytes receipt)
{
    uint16_t place = place_in(receipt);

    if (place == TAG_USER_ATTRIBUTE)
        return 3 * (size_t)TLV_HEADER_SIZE + strlen(marker_name) + MARKER_LENGTH;
    return place == TAG_EXTRA ? TLV_HEADER_SIZE + MARKER_LENGTH : 0;
}
