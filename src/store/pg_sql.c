#include "store/pg_sql.h"

#include <ctype.h>
#include <stdlib.h>

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Where `words` end, if `text` starts with them whole. Else NULL, as when `text` is NULL. */
static const char *after(const char *text, const char *words)
{
    size_t size = strlen(words);

    if (text == NULL || strncmp(text, words, size) != 0)
        return NULL;
    return is_in_word(words[size - 1]) && is_in_word(text[size]) ? NULL : text + size;
}

/* The end of the word, the quoted text or the single character at `text`. */
static const char *token_end(const char *text)
{
    const char *end = text + 1;

    if (*text == '\'') {
        end = strchr(end, '\'');
        CHECK(end != NULL);
        return end + 1;
    }
    while ((is_in_word(*text) || *text == '$') && is_in_word(*end))
        end++;
    return end;
}

static const char *find(const char *text, const char *words)
{
    for (; *text != '\0'; text = token_end(text))
        if (after(text, words) != NULL)
            return text;
    return NULL;
}

bool pg_sql_mentions(const char *sql, const char *word)
{
    return find(sql, word) != NULL;
}

/* Copies the name at `text`, and returns its end. NULL if there is none, as when `text` is NULL. */
static const char *take_name(const char *text, char name[PG_NAME_SIZE])
{
    if (text == NULL || !is_in_word(*text))
        return NULL;

    const char *end = token_end(text);
    text_format(name, PG_NAME_SIZE, "%.*s", (int)(end - text), text);
    return end;
}

static const char *closing_bracket(const char *opening)
{
    const char *at = opening + 1;

    for (int depth = 1; (depth += (*at == '(') - (*at == ')')) > 0; at = token_end(at))
        CHECK(*at != '\0');
    return at;
}

/* `rest` follows the table's name. */
static enum pg_merging judge_insert(const char *rest, struct pg_shape *shape)
{
    const char *values = find(rest, "VALUES (");
    char target[PG_NAME_SIZE];

    /* A subquery of the table itself would not see what the runs before it wrote. */
    if (values == NULL || find(values, shape->table) != NULL ||
        (find(rest, "SELECT") != NULL && find(rest, "SELECT") < values))
        return PG_MERGE_NEVER;

    const char *tail = closing_bracket(strchr(values, '(')) + 1;
    if (*tail == '\0')
        return PG_MERGE_ALWAYS;
    if (after(tail, " ON CONFLICT") == NULL || find(tail, "DO NOTHING") == NULL)
        return PG_MERGE_NEVER;

    bool is_keyed = take_name(after(rest, " ("), shape->key) != NULL &&
                    after(values, "VALUES ($1,") != NULL &&
                    after(take_name(after(tail, " ON CONFLICT ("), target), ") DO") != NULL &&
                    text_equal(shape->key, target);
    return is_keyed ? PG_MERGE_BY_KEY : PG_MERGE_BLIND;
}

static enum pg_merging judge_change(const char *rest, struct pg_shape *shape)
{
    const char *where = find(rest, "WHERE ");

    if (where == NULL || find(rest, "FROM") != NULL || find(rest, "SELECT") != NULL ||
        after(rest, shape->verb == PG_UPDATE ? " SET" : " WHERE") == NULL)
        return PG_MERGE_NEVER;

    const char *tail = after(take_name(after(where, "WHERE "), shape->key), " = $1");
    bool is_keyed = tail != NULL && (*tail == '\0' || after(tail, " AND") != NULL) &&
                    find(tail, "OR") == NULL && find(rest, shape->key) > where;
    if (is_keyed)
        return PG_MERGE_BY_KEY;
    return shape->verb == PG_DELETE ? PG_MERGE_BLIND : PG_MERGE_NEVER;
}

struct pg_shape pg_sql_shape(const char *sql)
{
    static const char *const openings[] = {
        [PG_INSERT] = "INSERT INTO ", [PG_UPDATE] = "UPDATE ", [PG_DELETE] = "DELETE FROM "};
    struct pg_shape shape = {0};

    if (after(sql, "SELECT") != NULL)
        return (struct pg_shape){PG_SELECT, find(sql, "OFFSET") ? PG_MERGE_NEVER : PG_MERGE_ALWAYS};
    for (enum pg_verb verb = PG_INSERT; verb <= PG_DELETE; verb++) {
        const char *rest = take_name(after(sql, openings[verb]), shape.table);

        if (rest == NULL)
            continue;
        shape.verb = verb;
        shape.returns = find(rest, "RETURNING") != NULL;
        if (!shape.returns)
            shape.merging =
                verb == PG_INSERT ? judge_insert(rest, &shape) : judge_change(rest, &shape);
    }
    return shape;
}

/* Copies up to `end`, or with NULL all, and rewrites the parameters. */
static void copy(struct buffer *out, const char *text, const char *end, const struct pg_form *form)
{
    for (const char *next; text != end && *text != '\0'; text = next) {
        next = token_end(text);
        if (*text != '$') {
            buffer_add(out, text, (size_t)(next - text));
            continue;
        }

        size_t index = strtoul(text + 1, NULL, 10) - 1, number = 0;
        CHECK(index < PG_PARAMETERS_MAX);
        for (size_t i = 0; i <= index; i++)
            number += form->types[i] != DB_NULL;
        if (form->types[index] == DB_NULL)
            buffer_add_text(out, "NULL");
        else
            buffer_format(out, "%c%zu", form->is_merged ? '_' : '$', number);
    }
}

/*
 * A table with a row for each run: its number _run, and its parameters _1, _2… In a select list the
 * arrays are read in step, whereas in a FROM each would first be copied to a store of its own.
 */
static void write_runs(struct buffer *out, const struct pg_form *form)
{
    size_t count = 0;

    buffer_add_text(out, " (SELECT generate_series(1, cardinality($1))::bigint _run");
    for (size_t i = 0; i < PG_PARAMETERS_MAX; i++)
        if (form->types[i] != DB_NULL && ++count > 0)
            buffer_format(out, ", unnest($%zu) _%zu", count, count);
    buffer_add_text(out, ") _runs");
}

/* OFFSET 0 keeps the planner from rearranging it, so each run has the plan that it has alone. */
static void write_for_each_run(struct buffer *out, const char *start, const char *query,
                               const struct pg_form *form)
{
    write_runs(out, form);
    buffer_format(out, ", LATERAL (%s", start);
    copy(out, query, NULL, form);
    buffer_add_text(out, " OFFSET 0) _found");
}

static void write_merged_insert(struct buffer *out, const char *sql, const struct pg_form *form)
{
    const char *values = find(sql, "VALUES ("), *opening = strchr(values, '(');
    const char *closing = closing_bracket(opening);

    copy(out, sql, values, form);
    buffer_add_text(out, "SELECT ");
    copy(out, opening + 1, closing, form);
    buffer_add_text(out, " FROM");
    write_runs(out, form);
    copy(out, closing + 1, NULL, form);
}

/* By the rows' addresses: given a join, the planner would scan a table that it last saw empty. */
static void write_merged_change(struct buffer *out, const char *sql, const struct pg_shape *shape,
                                const struct pg_form *form)
{
    const char *where = find(sql, "WHERE ");
    char start[2 * PG_NAME_SIZE];

    copy(out, sql, where, form);
    buffer_add_text(out, shape->verb == PG_UPDATE ? "FROM" : "USING");
    TEXT_FORMAT(start, "SELECT ctid AS _address FROM %s ", shape->table);
    write_for_each_run(out, start, where, form);
    buffer_format(out, " WHERE %s.ctid = _address%s", shape->table,
                  form->has_results ? " RETURNING _run" : "");
}

void pg_sql_write(struct buffer *out, const char *sql, const struct pg_shape *shape,
                  const struct pg_form *form, const char *generated)
{
    if (!form->is_merged) {
        copy(out, sql, NULL, form);
    } else if (shape->verb == PG_SELECT) {
        buffer_add_text(out, "SELECT _run, _found.* FROM");
        write_for_each_run(out, "", sql, form);
    } else if (shape->verb == PG_INSERT) {
        write_merged_insert(out, sql, form);
    } else {
        write_merged_change(out, sql, shape, form);
    }
    if (shape->verb == PG_INSERT && form->has_results && !shape->returns)
        buffer_format(out, " RETURNING %s, %s", generated != NULL ? generated : "0",
                      shape->merging == PG_MERGE_BY_KEY ? shape->key : "0");
}

void pg_sql_write_script(struct buffer *out, const char *sql)
{
    static const struct {
        const char *sqlite, *postgres;
    } phrases[] = {
        {"INTEGER PRIMARY KEY", "bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY"},
        {"AUTOINCREMENT", ""},
        {"INTEGER", "bigint"},
        {"BLOB", "bytea"},
        {"TEXT", "text COLLATE \"C\""},

        /* An update leaves the indexes alone only if the row's new version fits on its page. */
        {"/* ROOM FOR UPDATES */", "WITH (fillfactor = 50)"},

        /*
         * These are the tables that rows pass through. They are vacuumed by their count of dead
         * rows, however many live ones wait, and never truncated, which would lock writers out.
         */
        {"WITHOUT ROWID", "WITH (autovacuum_vacuum_scale_factor = 0, vacuum_truncate = off,"
                          " autovacuum_vacuum_threshold = 1000, vacuum_index_cleanup = on)"},
    };

    for (const char *end; *sql != '\0'; sql = end) {
        size_t i = 0;

        while (i < COUNT_OF(phrases) && (end = after(sql, phrases[i].sqlite)) == NULL)
            i++;
        if (i < COUNT_OF(phrases)) {
            buffer_add_text(out, phrases[i].postgres);
        } else {
            end = token_end(sql);
            buffer_add(out, sql, (size_t)(end - sql));
        }
    }
}
