/* The table in a shop's database that an outbox source reads. */
#pragma once

#include "base/buffer.h"

#define OUTBOX_TABLE_DEFAULT "kvit_outbox"

/* NAME or SCHEMA.NAME, each of lower-case Latin letters, digits and underscores. */
bool outbox_is_table_name(const char *text);

/* The SQL that creates it. */
void outbox_write_schema(struct buffer *out, const char *table);
