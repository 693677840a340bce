/* Values in PostgreSQL's binary format. */
#pragma once

#include <libpq-fe.h>

#include "store/db.h"

Oid pg_value_oid(enum db_type type, bool is_array);

/* A copy that PostgreSQL will take: in text, each byte that is not UTF-8 becomes U+FFFD. */
struct db_value pg_value_keep(struct arena *arena, struct db_value value);

bool pg_value_equal(const struct db_value *a, const struct db_value *b);

/* The value must not be NULL. */
void pg_value_write(struct buffer *out, const struct db_value *value);

/* An array is its head and then its elements, which may be NULL. */
void pg_value_write_array_head(struct buffer *out, enum db_type type, size_t count);
void pg_value_write_element(struct buffer *out, const struct db_value *value);

/* False for what is not a 64-bit integer, a truth value, a text or bytes. */
MUST_USE bool pg_value_read(struct arena *arena, const PGresult *result, int row, int column,
                            struct db_value *value);
