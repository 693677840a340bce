/*
 * What a truthful operator may do about a review.
 *
 * Where kvit takes a person's word, the word here is read from the book, as a person would read it
 * from the OFD's records. Every other action that a review offers is as good as any.
 */
#pragma once

#include "book.h"
#include "core/review.h"

struct judgement {
    bool allows[ACTION_COUNT];
    struct paper *paper; /* to confirm, or to reverse */
};

struct judgement judgement_of(const struct json *review);

/* Whether kvit takes that action, on a review of any kind, without trusting anyone. */
bool judgement_is_needless(enum review_action action);
