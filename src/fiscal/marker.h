/*
 * The marker: the first 16 hex digits of a receipt's id, written into the receipt so that it can
 * be recognised in a drive's archive.
 *
 * It goes in tag 1084 under the name "kvit". If the shop uses 1084, it goes in 1192, provided
 * that the shop left that free and the receipt is an ordinary sale or payout. Otherwise, and in
 * a correction without items, there is none.
 */
#pragma once

#include "base/buffer.h"
#include "base/uuid.h"

struct marker {
    char text[17]; /* empty for none */
};

struct marker marker_of(struct uuid id);

/* Appends `receipt` with the marker in its place. False if it has no place for one. */
bool marker_apply(struct buffer *out, struct bytes receipt, struct uuid id);

/* The marker that a document's tags carry, whichever receipt it names. */
struct marker marker_find(struct bytes tags);

/* False if that marker is none, or lies where a shop's own text could pass for one. */
bool marker_is_sure(struct bytes tags);

/* How many bytes marker_apply adds to `receipt`; 0 if it has no place for a marker. */
size_t marker_size(struct bytes receipt);
