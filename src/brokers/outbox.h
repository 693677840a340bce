/* The table in a shop's database that an outbox source reads. */
#pragma once

#include "base/buffer.h"

#define OUTBOX_TABLE_DEFAULT "kvit_outbox"
#define OUTBOX_TABLE_ADVICE "write NAME or SCHEMA.NAME, in lower-case Latin letters, digits and _"

bool outbox_is_table_name(const char *text);

/* The SQL that creates it. */
void outbox_write_schema(struct buffer *out, const char *table);
