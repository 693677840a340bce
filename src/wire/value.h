/* Reads one value of a command into its part, or refuses the part and says what would do. */
#pragma once

#include "wire/reader.h"

void value_read(struct reader *reader, const struct field *field, const struct json *value,
                struct part *part);

/* For a field that is a string, or a choice by name. */
void value_read_text(struct reader *reader, const struct field *field, const char *text,
                     struct part *part);
