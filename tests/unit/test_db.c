/* What store/db.h promises, of whichever back end the place has. */
#include <stdlib.h>

#include "base/memory.h"
#include "place.h"
#include "store/db_shared.h"
#include "unit.h"

struct bench {
    struct place place;
    struct arena arena;
    struct db *db;
    struct error error;
};

static const char tables[] =
    "CREATE TABLE things (id INTEGER PRIMARY KEY, name TEXT UNIQUE, size INTEGER, data BLOB);"
    "CREATE TABLE notes (id INTEGER PRIMARY KEY, size INTEGER NOT NULL)";

static int set_up(void **state)
{
    struct bench *b = *state = memory_new(1, sizeof *b);

    place_make(&b->place);
    b->db = db_open(b->place.location, true, &b->error);
    assert_non_null(b->db);
    db_begin(b->db, &b->arena);
    db_script(b->db, tables);
    assert_int_equal(db_commit(b->db, &b->error), DB_FINE);
    db_begin(b->db, &b->arena);
    return 0;
}

static int tear_down(void **state)
{
    struct bench *b = *state;

    if (db_commit(b->db, &b->error) != DB_FINE)
        fail_msg("%s", b->error.text);
    db_close(b->db);
    place_remove(&b->place);
    arena_clear(&b->arena);
    free(b);
    return 0;
}

static enum db_fault commit_and_begin(struct bench *b)
{
    enum db_fault fault = db_commit(b->db, &b->error);

    db_begin(b->db, &b->arena);
    return fault;
}

static void add(struct bench *b, struct db_result *result, const char *name, int64_t size)
{
    DB_RUN(b->db, result, "INSERT INTO things (name, size) VALUES ($1, $2)", db_text(name),
           db_key(size));
}

static int64_t ask(struct bench *b, const char *sql)
{
    struct db_result result;

    db_ask(b->db, &result, sql);
    return db_first_integer(&result);
}

static void values_come_back_as_they_went(void **state)
{
    struct bench *b = *state;
    const struct db_value rows[][3] = {
        {db_text("чай 'и' \"$1\" \\ {,}"), db_integer(INT64_MIN), db_blob("\0\xFF", 2)},
        {db_text(NULL), db_integer(INT64_MAX), db_blob(NULL, 0)},
        {db_text("NULL"), db_key(0), db_key(0)}};
    struct db_result result;

    /* Once in one round, and once a row at a time. */
    for (size_t i = 0; i < 2 * COUNT_OF(rows); i++) {
        db_run(b->db, NULL, "INSERT INTO things (name, size, data) VALUES ($1, $2, $3)",
               rows[i % 3], 3);
        if (i < 2)
            continue;
        db_ask(b->db, &result, "SELECT name, size, data FROM things ORDER BY id");
        db_run(b->db, NULL, "DELETE FROM things", NULL, 0);
        assert_int_equal(db_rows(&result), i == 2 ? 3 : 1);
        for (size_t k = 0; k < 3 * db_rows(&result); k++) {
            const struct db_value *given = &rows[i == 2 ? k / 3 : i % 3][k % 3];

            assert_int_equal(result.values[k].type, given->type);
            assert_int_equal(result.values[k].integer, given->integer);
            assert_true(bytes_equal(result.values[k].bytes, given->bytes));
        }
    }
}

static void sums_are_whole_numbers(void **state)
{
    struct bench *b = *state;
    const int64_t sums[] = {1, 9999, 10000, 100000000, -100020003, INT64_MAX, INT64_MIN};

    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        add(b, NULL, NULL, sums[i]);
        assert_int_equal(ask(b, "SELECT sum(size) FROM things"), sums[i]);
        assert_int_equal(ask(b, "SELECT sum(size - size) FROM things"), 0);
        db_script(b->db, "DELETE FROM things");
    }
}

/* A register's error text can be anything, and its entry must still be stored. */
static void text_that_is_not_utf8_is_stored_and_found(void **state)
{
    struct bench *b = *state;
    struct db_result result;

    add(b, NULL, "a\xFF\xC0\x80\xED\xA0\x80z\xD0", 7);
    DB_ASK(b->db, &result, "SELECT size FROM things WHERE name = $1",
           db_text("a\xFF\xC0\x80\xED\xA0\x80z\xD0"));
    assert_int_equal(db_first_integer(&result), 7);
}

static void text_is_ordered_by_its_bytes(void **state)
{
    struct bench *b = *state;

    add(b, NULL, "a", 1);
    add(b, NULL, "B", 2);
    add(b, NULL, "ё", 3);
    add(b, NULL, "я", 4);
    assert_int_equal(ask(b, "SELECT size FROM things ORDER BY name LIMIT 1"), 2);
    assert_int_equal(ask(b, "SELECT size FROM things ORDER BY name DESC LIMIT 1"), 3);
}

static void a_bad_row_undoes_all_and_the_next_transaction_works(void **state)
{
    struct bench *b = *state;
    struct db_result after;

    for (int round = 0; round < 2; round++) {
        add(b, NULL, "twin", 1);
        if (round == 1)
            db_sync(b->db);
        add(b, NULL, "twin", 2);
        db_ask(b->db, &after, "SELECT 1");
        assert_int_equal(db_rows(&after), 0);
        assert_int_equal(commit_and_begin(b), DB_BAD_ROW);
    }
    db_run(b->db, NULL, "SELECT * FROM nowhere", NULL, 0);
    assert_int_equal(commit_and_begin(b), DB_FAILED);
    assert_int_equal(ask(b, "SELECT 1"), 1);
    assert_int_equal(ask(b, "SELECT count(*) FROM things"), 0);
}

static void a_reader_keeps_its_snapshot(void **state)
{
    struct bench *b = *state;
    struct db *reader = db_open(b->place.location, false, &b->error);
    struct db_result before, after;

    db_begin(reader, &b->arena);
    db_ask(reader, &before, "SELECT count(*) FROM things");
    add(b, NULL, "new", 1);
    assert_int_equal(commit_and_begin(b), DB_FINE);
    db_ask(reader, &after, "SELECT count(*) FROM things");
    assert_int_equal(db_rows(&after), 1);
    assert_int_equal(db_first_integer(&after), db_first_integer(&before));
    db_run(reader, NULL, "DELETE FROM things", NULL, 0);
    assert_int_equal(db_commit(reader, &b->error), DB_FAILED);
    db_close(reader);
}

static void a_round_larger_than_any_buffer_goes_both_ways(void **state)
{
    enum { COUNT = 600, SIZE = 50000 };
    struct bench *b = *state;
    struct db_result *results = arena_new(&b->arena, COUNT, sizeof *results);
    const void *data = arena_new(&b->arena, SIZE, 1);

    for (int64_t i = 0; i < COUNT; i++) {
        DB_RUN(b->db, NULL, "INSERT INTO things (id, data) VALUES ($1, $2)", db_integer(i + 1),
               db_blob(data, SIZE));
        DB_RUN(b->db, &results[i], "SELECT data FROM things WHERE id = $1", db_integer(i + 1));
    }
    if (db_is_shared(b->db))
        db_resume_keys(b->db);
    db_sync(b->db);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(db_row(&results[i], 0).next->bytes.size, SIZE);
    add(b, &results[0], "next", 1);
    db_sync(b->db);
    assert_int_equal(results[0].key, COUNT + 1);
}

/* Of each shape that can be merged, and of each that is like one and cannot. */
/* SQLite then writes pages to its log before the commit, reads them back and writes over them. */
static void a_transaction_larger_than_the_cache_is_kept_or_undone_whole(void **state)
{
    enum { ROWS = 4000, ROW_BYTES = 5000 };
    static const uint8_t data[ROW_BYTES];
    struct bench *b = *state;

    for (int64_t kept = 0; kept <= 1; kept++) {
        for (int64_t i = 1; i <= ROWS; i++)
            DB_RUN(b->db, NULL, "INSERT INTO things (size, data) VALUES ($1, $2)", db_integer(i),
                   db_blob(data, sizeof data));
        db_script(b->db, "UPDATE things SET size = size * 2");
        DB_RUN(b->db, NULL, "INSERT INTO notes (size) VALUES ($1)", db_key(kept));
        assert_int_equal(commit_and_begin(b), kept ? DB_FINE : DB_BAD_ROW);

        struct db *reader = db_open(b->place.location, false, &b->error);
        struct db_result sum;
        assert_non_null(reader);
        db_begin(reader, &b->arena);
        db_ask(reader, &sum, "SELECT sum(size + length(data)) FROM things");
        assert_int_equal(db_first_integer(&sum), kept * ROWS * (ROWS + 1 + ROW_BYTES));
        assert_int_equal(db_commit(reader, &b->error), DB_FINE);
        db_close(reader);
    }
}

static const char *const statements[] = {
    "INSERT INTO things (name, size) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING",
    "INSERT INTO things (size, name) VALUES ($2, $1) ON CONFLICT (name) DO NOTHING",
    "INSERT INTO things (name, size) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET size = $2",
    "INSERT INTO notes (size) VALUES (coalesce($2, 0) + length(coalesce($1, '')))",
    "INSERT INTO notes (size) VALUES ((SELECT count(*) FROM notes WHERE size <> $2 OR $1 = 'a'))",
    "INSERT INTO notes (size) VALUES ((SELECT count(*) FROM things WHERE size <> $2 OR name = $1))",
    "UPDATE things SET size = size + coalesce($2, 1) WHERE name = $1",
    "UPDATE things SET size = size + 1 WHERE name = $1 AND size > 9 OR size = $2",
    "UPDATE things SET size = size + 1 WHERE size = $2 AND name <> $1",
    "DELETE FROM things WHERE name = $1 AND size <> $2",
    "DELETE FROM things WHERE size = $2 AND name <> $1",
    "SELECT name, size FROM things WHERE name >= $1 ORDER BY name LIMIT coalesce($2, 2)",
    "SELECT count(*), sum(size) FROM notes WHERE $1 IS NULL OR size < $2",
};

/* Runs a seeded series of statements, and appends all that they gave and left. */
static void play(struct bench *b, unsigned seed, bool syncs, struct buffer *trace)
{
    enum { RUNS = 150 };
    struct db_result *results = arena_new(&b->arena, RUNS + 2, sizeof *results);
    size_t chosen[RUNS] = {0}, pair[2] = {0};

    db_script(b->db, "DROP TABLE things; DROP TABLE notes");
    db_script(b->db, tables);
    for (size_t i = 0; i < RUNS; i++) {
        char name[] = {(char)('a' + rand_r(&seed) % 12), '\0'};

        if (rand_r(&seed) % 5 == 0)
            pair[rand_r(&seed) % 2] = (size_t)rand_r(&seed) % COUNT_OF(statements);
        chosen[i] = pair[rand_r(&seed) % 4 == 0];

        bool is_wanted = rand_r(&seed) % 2 == 0, is_null = chosen[i] > 2 && rand_r(&seed) % 9 == 0;
        DB_RUN(b->db, is_wanted ? &results[i] : NULL, statements[chosen[i]],
               db_text(is_null ? NULL : name), db_key(rand_r(&seed) % 5));
        if (syncs)
            db_sync(b->db);
    }
    db_run(b->db, &results[RUNS], "SELECT * FROM things ORDER BY id", NULL, 0);
    db_ask(b->db, &results[RUNS + 1], "SELECT * FROM notes ORDER BY id");
    for (size_t i = 0; i < RUNS + 2; i++) {
        const struct db_result *result = &results[i];

        if (i < RUNS && statements[chosen[i]][0] != 'S')
            buffer_format(trace, "\n%zu changes %lld", chosen[i], (long long)result->changes);
        if (i < RUNS && statements[chosen[i]][0] == 'I' && chosen[i] != 2 && result->changes == 1)
            buffer_format(trace, " key %lld", (long long)result->key);
        for (size_t k = 0; k < result->rows * result->columns; k++)
            buffer_format(trace, " %lld:%.*s", (long long)result->values[k].integer,
                          (int)result->values[k].bytes.size,
                          result->values[k].type == DB_TEXT
                              ? (const char *)result->values[k].bytes.data
                              : "");
    }
    if (commit_and_begin(b) != DB_FINE)
        fail_msg("%s", b->error.text);
}

static void a_round_does_what_its_statements_would_do_one_by_one(void **state)
{
    struct buffer together = {0}, apart = {0};

    for (unsigned seed = 1; seed <= 20; seed++) {
        together.size = apart.size = 0;
        play(*state, seed, false, &together);
        play(*state, seed, true, &apart);
        assert_string_equal(buffer_text(&together), buffer_text(&apart));
    }
    buffer_clear(&together);
    buffer_clear(&apart);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(values_come_back_as_they_went),
        TEST(sums_are_whole_numbers),
        TEST(text_that_is_not_utf8_is_stored_and_found),
        TEST(text_is_ordered_by_its_bytes),
        TEST(a_bad_row_undoes_all_and_the_next_transaction_works),
        TEST(a_reader_keeps_its_snapshot),
        TEST(a_round_larger_than_any_buffer_goes_both_ways),
        TEST(a_transaction_larger_than_the_cache_is_kept_or_undone_whole),
        TEST(a_round_does_what_its_statements_would_do_one_by_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
