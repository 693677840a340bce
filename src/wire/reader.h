/*
 * Reads JSON into a draft by the tables of fields.h. Whatever is wrong with one value becomes a
 * fault at its place and a faulty part; the reading always goes on. Null and an empty string are
 * the same as a missing key.
 */
#pragma once

#include "wire/command.h"
#include "wire/fields.h"

/* The caller clears `scratch` when it has done. */
struct reader {
    struct draft *draft;
    enum dialect dialect;
    struct buffer scratch;
};

/* Reads the members of `object` into `list`. `place` must last as long as the draft. */
void reader_read(struct reader *reader, const struct field *fields, const struct json *object,
                 struct part *list, const struct place *place);
