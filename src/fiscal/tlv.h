/*
 * The fiscal data format's encoding. An element is a 16-bit tag, a 16-bit length and a value;
 * a list is elements one after another; and a structure is an element whose value is a list.
 */
#pragma once

#include "base/buffer.h"

enum { TLV_HEADER_SIZE = 4, TLV_QUANTITY_SCALE = 6 };

struct tlv {
    uint16_t tag;
    struct bytes value;
};

/* Takes the first element off `*list`. False at the end, or if what is left is cut short. */
bool tlv_next(struct bytes *list, struct tlv *element);

/* The first element with that tag; its `tag` is 0 and its value empty if there is none. */
struct tlv tlv_find(struct bytes list, uint16_t tag);
bool tlv_has(struct bytes list, uint16_t tag);

/* A little-endian number of any width. Empty reads as 0, and one past INT64_MAX as that. */
int64_t tlv_number(struct tlv element);

/* A quantity in millionths; -1 if it is malformed or cannot be held so. */
int64_t tlv_quantity(struct tlv element);

void tlv_put(struct buffer *out, uint16_t tag, struct bytes value);

/* In as few bytes as hold it, and at least one. */
void tlv_put_number(struct buffer *out, uint16_t tag, int64_t number);

/* In four bytes: times and counters. */
void tlv_put_u32(struct buffer *out, uint16_t tag, uint32_t number);

/* With as few decimals as hold it. */
void tlv_put_quantity(struct buffer *out, uint16_t tag, int64_t millionths);

/* What is written between the two becomes the value. False if that is too long for an element. */
size_t tlv_open(struct buffer *out, uint16_t tag);
bool tlv_close(struct buffer *out, size_t opened);

/* As tlv_close, but an element left empty is taken back. */
bool tlv_close_or_drop(struct buffer *out, size_t opened);
