#include "store/pg_value.h"

#include <endian.h>

/* These numbers are fixed in pg_type. */
enum {
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_NAME = 19,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_BYTEA_ARRAY = 1001,
    OID_TEXT_ARRAY = 1009,
    OID_INT8_ARRAY = 1016,
    OID_NUMERIC = 1700,
    OID_VOID = 2278,
};

enum { NUMERIC_HEAD_SIZE = 8, NUMERIC_BASE = 10000, NUMERIC_NEGATIVE = 0x4000 };

Oid pg_value_oid(enum db_type type, bool is_array)
{
    static const Oid oids[][2] = {[DB_INTEGER] = {OID_INT8, OID_INT8_ARRAY},
                                  [DB_TEXT] = {OID_TEXT, OID_TEXT_ARRAY},
                                  [DB_BLOB] = {OID_BYTEA, OID_BYTEA_ARRAY}};

    return oids[type][is_array];
}

struct db_value pg_value_keep(struct arena *arena, struct db_value value)
{
    if (value.type == DB_TEXT)
        value.bytes = arena_copy(arena, text_mend(arena, value.bytes));
    if (value.type == DB_BLOB)
        value.bytes = arena_copy(arena, value.bytes);
    return value;
}

bool pg_value_equal(const struct db_value *a, const struct db_value *b)
{
    return a->type == b->type && a->integer == b->integer && bytes_equal(a->bytes, b->bytes);
}

static void write_32(struct buffer *out, uint32_t number)
{
    number = htobe32(number);
    buffer_add(out, &number, sizeof number);
}

void pg_value_write(struct buffer *out, const struct db_value *value)
{
    uint64_t number = htobe64((uint64_t)value->integer);

    if (value->type == DB_INTEGER)
        buffer_add(out, &number, sizeof number);
    else
        buffer_add(out, value->bytes.data, value->bytes.size);
}

void pg_value_write_array_head(struct buffer *out, enum db_type type, size_t count)
{
    enum { DIMENSIONS = 1, MAY_HAVE_NULLS = 1, FIRST_INDEX = 1 };
    const uint32_t head[] = {DIMENSIONS, MAY_HAVE_NULLS, pg_value_oid(type, false), (uint32_t)count,
                             FIRST_INDEX};

    for (size_t i = 0; i < COUNT_OF(head); i++)
        write_32(out, head[i]);
}

void pg_value_write_element(struct buffer *out, const struct db_value *value)
{
    if (value->type == DB_NULL) {
        write_32(out, UINT32_MAX);
        return;
    }
    write_32(out, (uint32_t)(value->type == DB_INTEGER ? sizeof(int64_t) : value->bytes.size));
    pg_value_write(out, value);
}

static int64_t read_signed(const uint8_t *data, size_t size)
{
    uint64_t number = data[0] & 0x80 ? UINT64_MAX : 0;

    for (size_t i = 0; i < size; i++)
        number = number << 8 | data[i];
    return (int64_t)number;
}

/* A sum has this type: a count of digits, the power of the first, a sign, a scale, the digits. */
static bool read_numeric(const uint8_t *data, int64_t *number)
{
    int64_t count = read_signed(data, 2), power = read_signed(data + 2, 2);
    int64_t sign = read_signed(data + 4, 2);

    *number = 0;
    for (int64_t i = 0; i <= power; i++) {
        int64_t digit = i < count ? read_signed(data + NUMERIC_HEAD_SIZE + 2 * i, 2) : 0;

        if (__builtin_mul_overflow(*number, NUMERIC_BASE, number) ||
            __builtin_add_overflow(*number, sign == NUMERIC_NEGATIVE ? -digit : digit, number))
            return false;
    }
    return count <= power + 1 && (sign == 0 || sign == NUMERIC_NEGATIVE);
}

bool pg_value_read(struct arena *arena, const PGresult *result, int row, int column,
                   struct db_value *value)
{
    struct bytes bytes =
        bytes_of(PQgetvalue(result, row, column), (size_t)PQgetlength(result, row, column));
    Oid type = PQftype(result, column);

    *value = (struct db_value){0};
    if (type == OID_VOID || PQgetisnull(result, row, column))
        return true;
    switch (type) {
    case OID_BOOL:
    case OID_INT2:
    case OID_INT4:
    case OID_INT8:
        *value = db_integer(read_signed(bytes.data, bytes.size));
        return true;
    case OID_NUMERIC:
        value->type = DB_INTEGER;
        return read_numeric(bytes.data, &value->integer);
    case OID_BYTEA:
    case OID_NAME:
    case OID_TEXT:
        *value =
            (struct db_value){type == OID_BYTEA ? DB_BLOB : DB_TEXT, 0, arena_copy(arena, bytes)};
        return true;
    default:
        return false;
    }
}
