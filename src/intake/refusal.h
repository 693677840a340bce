/* What a route that has nobody to answer makes of the intake's answers. */
#pragma once

#include "core/event.h"
#include "intake/intake.h"

#define REFUSAL_STORE_DELAY "the store is failing or overloaded"

/* A command's text, as far as it can be read. */
struct reading {
    struct json *json; /* NULL if it is too large to parse, or malformed */
    bool is_malformed;
    struct error error;
};

/* The caller frees `json`. */
struct reading refusal_read(struct bytes text);

/* Why the same command must be offered again later, or NULL if this answer is the last word. */
const char *refusal_delay(const struct answer *answer);

/* For a last word: whether the command is refused. NULL stands for a text that is not JSON. */
static inline bool refusal_is_due(const struct answer *answer)
{
    return answer == NULL ||
           (answer->admission != ADMISSION_CREATED && answer->admission != ADMISSION_REPEAT &&
            answer->admission != ADMISSION_CANCELLED && answer->admission != ADMISSION_VALID);
}

/* All but the account, the source and the review. It quotes nothing from the receipt. */
struct rejection refusal_describe(struct arena *arena, const struct answer *answer,
                                  struct bytes text);
