/*
 * The framing of both link layers, with no I/O.
 *
 *     link 1:  02, length, payload, XOR          and the lone bytes ENQ, ACK and NAK
 *     link 2:  8F, length, number, payload, CRC  with 8F and 9F escaped
 */
#pragma once

#include "base/buffer.h"

enum { SHTRIH_ENQ = 0x05, SHTRIH_ACK = 0x06, SHTRIH_NAK = 0x15 };
enum { SHTRIH_PAYLOAD_MAX = 255 }; /* that we send, on either link */
enum { SHTRIH_PING = -1 };         /* the number of a link 2 packet that has none */

/* `number` counts only on link 2. */
void shtrih_frame_put(struct buffer *out, int layer, int32_t number, struct bytes payload);

enum shtrih_token {
    SHTRIH_TOKEN_NONE, /* a filler, or the middle of a frame */
    SHTRIH_TOKEN_ACK,
    SHTRIH_TOKEN_NAK,
    SHTRIH_TOKEN_FRAME,
    SHTRIH_TOKEN_DAMAGED, /* a whole frame with a wrong checksum */
    SHTRIH_TOKEN_NOISE,   /* a byte that has no place here */
};

/* Zero all but `layer`. It holds at most one frame, which is under 66 KB. */
struct shtrih_reader {
    int layer;
    bool is_inside, is_escaped;
    struct buffer frame;

    /* After SHTRIH_TOKEN_FRAME, and until the next frame begins. */
    int32_t number;
    struct bytes payload;
};

enum shtrih_token shtrih_frame_read(struct shtrih_reader *reader, uint8_t byte);
