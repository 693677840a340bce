#include "fiscal/tlv.h"

static uint16_t read_u16(const uint8_t *data)
{
    return (uint16_t)(data[0] | data[1] << 8);
}

static void write_u16(uint8_t *data, size_t number)
{
    data[0] = (uint8_t)number;
    data[1] = (uint8_t)(number >> 8);
}

static void write_little_endian(uint8_t *data, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++, number >>= 8)
        data[i] = (uint8_t)number;
}

static size_t size_of_number(int64_t number)
{
    size_t size = 1;

    CHECK(number >= 0);
    while ((number >>= 8) != 0)
        size++;
    return size;
}

/* Appends an element, and returns where its value goes. */
static uint8_t *add_element(struct buffer *out, uint16_t tag, size_t size)
{
    uint8_t *header = buffer_reserve(out, TLV_HEADER_SIZE + size);

    CHECK(size <= UINT16_MAX);
    write_u16(header, tag);
    write_u16(header + 2, size);
    out->size += TLV_HEADER_SIZE + size;
    return header + TLV_HEADER_SIZE;
}

bool tlv_next(struct bytes *list, struct tlv *element)
{
    if (list->size < TLV_HEADER_SIZE)
        return false;

    const uint8_t *value = list->data + TLV_HEADER_SIZE;
    size_t size = read_u16(list->data + 2), left = list->size - TLV_HEADER_SIZE;
    if (size > left)
        return false;
    *element = (struct tlv){read_u16(list->data), bytes_of(value, size)};
    *list = bytes_of(value + size, left - size);
    return true;
}

struct tlv tlv_find(struct bytes list, uint16_t tag)
{
    for (struct tlv element; tlv_next(&list, &element);)
        if (element.tag == tag)
            return element;
    return (struct tlv){0};
}

bool tlv_has(struct bytes list, uint16_t tag)
{
    return tlv_find(list, tag).tag != 0;
}

int64_t tlv_number(struct tlv element)
{
    int64_t number = 0;

    for (size_t i = element.value.size; i-- > 0;) {
        if (number > INT64_MAX >> 8)
            return INT64_MAX;
        number = number << 8 | element.value.data[i];
    }
    return number;
}

int64_t tlv_quantity(struct tlv element)
{
    struct bytes value = element.value;

    if (value.size == 0)
        return -1;

    int decimals = value.data[0];
    int64_t number = tlv_number((struct tlv){.value = bytes_of(value.data + 1, value.size - 1)});
    if (number == INT64_MAX)
        return -1;
    for (; decimals > TLV_QUANTITY_SCALE; decimals--, number /= 10)
        if (number % 10 != 0)
            return -1;
    for (; decimals < TLV_QUANTITY_SCALE; decimals++)
        if (__builtin_mul_overflow(number, 10, &number))
            return -1;
    return number;
}

void tlv_put(struct buffer *out, uint16_t tag, struct bytes value)
{
    uint8_t *place = add_element(out, tag, value.size);

    if (value.size > 0)
        memcpy(place, value.data, value.size);
}

void tlv_put_number(struct buffer *out, uint16_t tag, int64_t number)
{
    size_t size = size_of_number(number);

    write_little_endian(add_element(out, tag, size), (uint64_t)number, size);
}

void tlv_put_u32(struct buffer *out, uint16_t tag, uint32_t number)
{
    write_little_endian(add_element(out, tag, sizeof number), number, sizeof number);
}

void tlv_put_quantity(struct buffer *out, uint16_t tag, int64_t millionths)
{
    uint8_t decimals = TLV_QUANTITY_SCALE;
    int64_t digits = millionths;

    for (; decimals > 0 && digits % 10 == 0; decimals--)
        digits /= 10;

    size_t size = size_of_number(digits);
    uint8_t *place = add_element(out, tag, 1 + size);
    place[0] = decimals;
    write_little_endian(place + 1, (uint64_t)digits, size);
}

size_t tlv_open(struct buffer *out, uint16_t tag)
{
    add_element(out, tag, 0);
    return out->size;
}

bool tlv_close(struct buffer *out, size_t opened)
{
    size_t size = out->size - opened;

    write_u16(out->data + opened - 2, size);
    return size <= UINT16_MAX;
}

bool tlv_close_or_drop(struct buffer *out, size_t opened)
{
    if (out->size > opened)
        return tlv_close(out, opened);
    out->size -= TLV_HEADER_SIZE;
    return true;
}
