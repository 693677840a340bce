#include "store/copy.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/crypto.h"
#include "base/memory.h"
#include "store/db_shared.h"
#include "store/schema.h"

enum {
    ROUND_BYTES = 256 << 10, /* of rows between two syncs, and two words to the watcher */
    ROUNDS_PER_COMMIT = 64,  /* to a file, whose log would otherwise grow as large as itself */
    VALUE_BYTES = 16,        /* what a value is taken to cost beyond its content */
};

struct table {
    const char *name, *select, *insert;
    size_t column_count;
    struct checksum checksum;
};

struct copy {
    struct db *source, *target;
    struct arena source_results, target_results;
    struct copy_watcher watcher;

    /* A connection knows a statement by its address, so these must outlast both. */
    struct arena names;
    struct buffer tables;

    const char *step;
    int64_t step_rows;
    size_t round_bytes, rounds;
    struct buffer row; /* in the form that is hashed */
};

/* One reading of one table. */
struct pass {
    struct copy *copy;
    const struct table *table;
    bool inserts;
    struct checksum checksum;
    struct error *error;
    bool is_stopped;
};

struct location_text copy_describe(const char *location)
{
    struct buffer name = {0};
    struct location_text result;

    db_describe(&name, location);
    TEXT_COPY(result.text, buffer_text(&name));
    buffer_clear(&name);
    return result;
}

struct copy *copy_open(const char *from, bool is_taken, const char *to, struct copy_watcher watcher,
                       struct error *error)
{
    struct db *source = db_open(from, is_taken, error);
    struct error cause;

    if (source == NULL)
        return NULL;

    struct db *target = to == NULL ? NULL : db_open(to, true, &cause);
    if (to != NULL && target == NULL) {
        TEXT_FORMAT(error->text, "cannot open %s: %s", copy_describe(to).text, cause.text);
        db_close(source);
        return NULL;
    }

    struct copy *copy = memory_new(1, sizeof *copy);
    *copy = (struct copy){source, target, .watcher = watcher};
    db_begin(source, &copy->source_results);
    if (target != NULL)
        db_begin_to(target, DB_WRITE_LONG, &copy->target_results);
    return copy;
}

struct db *copy_source(const struct copy *copy)
{
    return copy->source;
}

struct db *copy_target(const struct copy *copy)
{
    return copy->target;
}

void copy_free(struct copy *copy)
{
    if (copy == NULL)
        return;
    db_close(copy->target);
    db_close(copy->source);
    buffer_clear(&copy->row);
    buffer_clear(&copy->tables);
    arena_clear(&copy->names);
    arena_clear(&copy->target_results);
    arena_clear(&copy->source_results);
    free(copy);
}

static bool is_sound(const struct copy *copy, struct error *error)
{
    if (db_failure(copy->source) != NULL)
        return FAIL(error, "it cannot be read: %s", db_failure(copy->source));
    if (copy->target != NULL && db_failure(copy->target) != NULL)
        return FAIL(error, "the copy cannot be written: %s", db_failure(copy->target));
    return true;
}

/* The catalogue */

static bool is_plain(const char *name)
{
    return name != NULL && name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] == '\0';
}

static bool add_table(struct copy *copy, struct db *file, const char *name, struct error *error)
{
    const char *columns = "", *places = "";
    struct db_result result;

    DB_ASK(file, &result, "SELECT name FROM pragma_table_info($1) ORDER BY cid", db_text(name));
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        const char *column = db_take_text(&row), *comma = i > 0 ? ", " : "";

        if (!is_plain(name) || !is_plain(column))
            return FAIL(error, "its table \"%s\" is not one of kvit's", name);
        columns = arena_format(&copy->names, "%s%s%s", columns, comma, column);
        places = arena_format(&copy->names, "%s%s$%zu", places, comma, i + 1);
    }

    struct table table = {
        .name = arena_copy_text(&copy->names, name),
        .select = arena_format(&copy->names, "SELECT %s FROM %s", columns, name),
        .insert =
            arena_format(&copy->names, "INSERT INTO %s (%s) VALUES (%s)", name, columns, places),
        .column_count = db_rows(&result),
    };
    buffer_add(&copy->tables, &table, sizeof table);
    return true;
}

/* Tables that have just been made are a better witness than those of a file of unknown past. */
static bool list_tables(struct copy *copy, struct error *error)
{
    struct db *file =
        copy->target != NULL && !db_is_shared(copy->target) ? copy->target : copy->source;
    struct db_result result;

    CHECK(!db_is_shared(file));
    db_ask(file, &result,
           "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
           " AND name NOT IN ('migrations', '" COPY_SEAL_TABLE "') ORDER BY name");
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);

        if (!add_table(copy, file, db_take_text(&row), error))
            return false;
    }
    return is_sound(copy, error);
}

/* The target gets the source's own format. A server that starts on it migrates it. */
static bool make_tables(struct copy *copy, struct error *error)
{
    int64_t version = schema_version(copy->source);

    if (db_failure(copy->source) != NULL || version == 0)
        return FAIL(error, "it is not a store of kvit, or it is damaged: %s",
                    db_failure(copy->source) != NULL ? db_failure(copy->source) : "it is empty");
    if (!schema_is_known(version, error))
        return false;
    if (copy->target != NULL && schema_migrate(copy->target, version) != 0)
        return FAIL(error, "the database holds a store already; give an empty one");
    return is_sound(copy, error);
}

/* Rows */

static void add_word(struct buffer *out, uint64_t word)
{
    uint8_t *bytes = buffer_reserve(out, sizeof word);

    for (size_t i = 0; i < sizeof word; i++, word >>= 8)
        bytes[i] = (uint8_t)word;
    out->size += sizeof word;
}

/* Text is hashed as a server would keep it. Seals hold these sums, so the form must not change. */
static void add_value(struct buffer *row, const struct db_value *value)
{
    struct arena arena = {0};
    struct bytes bytes = value->type == DB_TEXT ? text_mend(&arena, value->bytes) : value->bytes;

    buffer_add_byte(row, (uint8_t) "nitb"[value->type]);
    if (value->type != DB_NULL)
        add_word(row, value->type == DB_INTEGER ? (uint64_t)value->integer : bytes.size);
    buffer_add(row, bytes.data, bytes.size);
    arena_clear(&arena);
}

static void count_row(struct pass *pass, const struct db_value *values)
{
    struct buffer *row = &pass->copy->row;

    row->size = 0;
    buffer_add(row, pass->table->name, strlen(pass->table->name) + 1);
    for (size_t i = 0; i < pass->table->column_count; i++)
        add_value(row, &values[i]);

    struct digest digest = crypto_sha256(buffer_bytes(row));
    for (size_t i = 0; i < sizeof pass->checksum.sums; i++)
        pass->checksum.sums[i / 8] += (uint64_t)digest.bytes[i] << i % 8 * 8;
    pass->checksum.rows++;
}

static bool flush_target(struct copy *copy, struct error *error)
{
    struct error cause;

    db_sync(copy->target);
    if (!is_sound(copy, error))
        return false;
    arena_clear(&copy->target_results);
    if (db_is_shared(copy->target) || ++copy->rounds % ROUNDS_PER_COMMIT != 0)
        return true;
    if (db_commit(copy->target, &cause) != DB_FINE)
        return FAIL(error, "the copy cannot be written: %s", cause.text);
    db_begin_to(copy->target, DB_WRITE_LONG, &copy->target_results);
    return true;
}

static bool end_round(const struct pass *pass)
{
    struct copy *copy = pass->copy;

    copy->round_bytes = 0;
    return (!pass->inserts || flush_target(copy, pass->error)) &&
           copy->watcher.tell(copy->watcher.context, copy->step, copy->step_rows, pass->error);
}

static bool take_row(void *context, const struct db_value *values)
{
    struct pass *pass = context;
    struct copy *copy = pass->copy;
    size_t count = pass->table->column_count;

    count_row(pass, values);
    if (pass->inserts)
        db_run(copy->target, NULL, pass->table->insert, values, count);
    copy->step_rows++;
    copy->round_bytes += copy->row.size + count * VALUE_BYTES;
    pass->is_stopped = copy->round_bytes >= ROUND_BYTES && !end_round(pass);
    return !pass->is_stopped;
}

static bool read_table(struct copy *copy, struct db *db, const struct table *table,
                       struct checksum *checksum, struct error *error)
{
    struct pass pass = {copy, table, db == copy->source && copy->target != NULL, .error = error};

    db_scan(db, table->select, take_row, &pass);
    *checksum = pass.checksum;
    return !pass.is_stopped && end_round(&pass) && is_sound(copy, error);
}

/* Steps */

static struct table *first_table(const struct copy *copy)
{
    return BUFFER_ITEMS(&copy->tables, struct table);
}

static struct table *end_of_tables(const struct copy *copy)
{
    return first_table(copy) + BUFFER_COUNT(&copy->tables, struct table);
}

bool copy_run(struct copy *copy, struct error *error)
{
    copy->step = copy->target != NULL ? "copying" : "checking";
    if (!make_tables(copy, error) || !list_tables(copy, error))
        return false;
    for (struct table *table = first_table(copy); table < end_of_tables(copy); table++)
        if (!read_table(copy, copy->source, table, &table->checksum, error))
            return false;
    return true;
}

bool copy_verify(struct copy *copy, struct error *error)
{
    copy->step = "checking the copy";
    copy->step_rows = 0;
    for (const struct table *table = first_table(copy); table < end_of_tables(copy); table++) {
        struct checksum found;

        if (!read_table(copy, copy->target, table, &found, error))
            return false;
        if (memcmp(&found, &table->checksum, sizeof found) != 0)
            return FAIL(error,
                        "the copy of table \"%s\" differs from it: %" PRId64
                        " rows were written, and %" PRId64 " read back with another checksum",
                        table->name, table->checksum.rows, found.rows);
    }
    return true;
}

bool copy_detach(struct copy *copy, bool went_back, struct error *error)
{
    db_script(copy->target, "UPDATE installation SET moved_to = NULL; DELETE FROM lineage");
    if (db_is_shared(copy->target))
        db_resume_keys(copy->target);
    if (went_back)
        db_script(copy->target, "UPDATE installation SET went_back = 1");
    for (struct table *table = first_table(copy); table < end_of_tables(copy); table++)
        if ((text_equal(table->name, "installation") || text_equal(table->name, "lineage")) &&
            !read_table(copy, copy->target, table, &table->checksum, error))
            return false;
    return is_sound(copy, error);
}

struct checksum copy_checksum(const struct copy *copy)
{
    struct checksum total = {0};

    for (const struct table *table = first_table(copy); table < end_of_tables(copy); table++) {
        total.rows += table->checksum.rows;
        for (size_t i = 0; i < COUNT_OF(total.sums); i++)
            total.sums[i] += table->checksum.sums[i];
    }
    return total;
}

bool copy_commit(struct copy *copy, struct error *error)
{
    struct error cause;

    if (db_commit(copy->target, &cause) != DB_FINE)
        return FAIL(error, "the copy cannot be written: %s", cause.text);

    /* Closing would empty the log too, but would not tell if that failed. */
    if (!db_is_shared(copy->target))
        db_script(copy->target, "PRAGMA journal_mode = DELETE");
    return is_sound(copy, error);
}
