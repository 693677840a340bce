#include "drivers/shtrih/shtrih_frame.h"

#include "base/little.h"

enum { STX = 0x02, FILLER = 0xFF };
enum { START = 0x8F, ESCAPE = 0x9F, ESCAPED_START = 0x81, ESCAPED_ESCAPE = 0x83 };

static uint8_t xor_of(struct bytes data)
{
    uint8_t sum = 0;

    for (size_t i = 0; i < data.size; i++)
        sum ^= data.data[i];
    return sum;
}

/* CRC-16/CCITT, a byte at a time. */
static uint16_t crc_of(struct bytes data)
{
    uint16_t crc = 0xFFFF;

    for (size_t i = 0; i < data.size; i++) {
        unsigned top = (crc >> 8) ^ data.data[i];

        top ^= top >> 4;
        crc = (uint16_t)((unsigned)crc << 8 ^ top << 12 ^ top << 5 ^ top);
    }
    return crc;
}

static void put_packet(struct buffer *out, int32_t number, struct bytes payload)
{
    struct buffer plain = {0};

    little_put(&plain, number == SHTRIH_PING ? 0 : 2 + (int64_t)payload.size, 2);
    little_put(&plain, number, number == SHTRIH_PING ? 0 : 2);
    buffer_add(&plain, payload.data, payload.size);
    little_put(&plain, crc_of(buffer_bytes(&plain)), 2);

    buffer_add_byte(out, START);
    for (const uint8_t *byte = plain.data; byte < plain.data + plain.size; byte++) {
        if (*byte == START || *byte == ESCAPE) {
            buffer_add_byte(out, ESCAPE);
            buffer_add_byte(out, *byte == START ? ESCAPED_START : ESCAPED_ESCAPE);
        } else {
            buffer_add_byte(out, *byte);
        }
    }
    buffer_clear(&plain);
}

void shtrih_frame_put(struct buffer *out, int layer, int32_t number, struct bytes payload)
{
    CHECK(payload.size <= SHTRIH_PAYLOAD_MAX);
    if (layer == 2) {
        put_packet(out, number, payload);
        return;
    }
    buffer_add_byte(out, STX);
    buffer_add_byte(out, (uint8_t)payload.size);
    buffer_add(out, payload.data, payload.size);
    buffer_add_byte(out, (uint8_t)(payload.size ^ xor_of(payload)));
}

static enum shtrih_token begin(struct shtrih_reader *reader)
{
    reader->is_inside = true;
    reader->is_escaped = false;
    reader->frame.size = 0;
    return SHTRIH_TOKEN_NONE;
}

static enum shtrih_token read_between(struct shtrih_reader *reader, uint8_t byte)
{
    if (byte == (reader->layer == 2 ? START : STX))
        return begin(reader);
    if (byte == FILLER)
        return SHTRIH_TOKEN_NONE;
    if (reader->layer == 1 && (byte == SHTRIH_ACK || byte == SHTRIH_NAK))
        return byte == SHTRIH_ACK ? SHTRIH_TOKEN_ACK : SHTRIH_TOKEN_NAK;
    return SHTRIH_TOKEN_NOISE;
}

static enum shtrih_token read_frame(struct shtrih_reader *reader, uint8_t byte)
{
    struct buffer *frame = &reader->frame;

    buffer_add_byte(frame, byte);
    if (frame->size < frame->data[0] + 2U)
        return SHTRIH_TOKEN_NONE;
    reader->is_inside = false;
    reader->payload = bytes_of(frame->data + 1, frame->data[0]);
    return xor_of(buffer_bytes(frame)) == 0 ? SHTRIH_TOKEN_FRAME : SHTRIH_TOKEN_DAMAGED;
}

static enum shtrih_token read_packet(struct shtrih_reader *reader, uint8_t byte)
{
    if (byte == START || (reader->is_escaped && byte != ESCAPED_START && byte != ESCAPED_ESCAPE)) {
        reader->is_inside = false;
        return SHTRIH_TOKEN_NOISE;
    }
    if (reader->is_escaped) {
        byte = byte == ESCAPED_START ? START : ESCAPE;
        reader->is_escaped = false;
    } else if (byte == ESCAPE) {
        reader->is_escaped = true;
        return SHTRIH_TOKEN_NONE;
    }
    buffer_add_byte(&reader->frame, byte);

    struct bytes packet = buffer_bytes(&reader->frame);
    size_t length = (size_t)little_at(packet, 0, 2);
    if (packet.size < length + 4)
        return SHTRIH_TOKEN_NONE;
    reader->is_inside = false;

    struct bytes summed = bytes_of(packet.data, length + 2);
    if (length == 1 || crc_of(summed) != little_at(packet, summed.size, 2))
        return SHTRIH_TOKEN_DAMAGED;
    reader->number = length == 0 ? SHTRIH_PING : (int32_t)little_at(packet, 2, 2);
    reader->payload = little_after(summed, 4);
    return SHTRIH_TOKEN_FRAME;
}

enum shtrih_token shtrih_frame_read(struct shtrih_reader *reader, uint8_t byte)
{
    if (!reader->is_inside)
        return read_between(reader, byte);
    return reader->layer == 2 ? read_packet(reader, byte) : read_frame(reader, byte);
}
