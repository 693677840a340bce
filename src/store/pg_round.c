#include "store/pg_round.h"

#include "store/pg_value.h"

enum { RUNS_PER_BATCH_MAX = 512, BATCH_BYTES_MAX = 16 << 20 };

struct prepared {
    struct pg_form form;
    char name[16];
    const char *text;
    uint64_t session; /* of the link, in which the server has it */
    struct prepared *next;
};

struct statement {
    const char *sql;
    struct pg_shape shape;
    uint64_t writes, mentions; /* sets of tables */
    size_t tables_seen;        /* in `mentions` */
    struct prepared *forms;
};

struct run {
    struct db_result *result;
    struct run *next;
    struct db_value values[];
};

/* Runs that the server is given as one. */
struct batch {
    struct statement *statement;
    struct pg_form form;
    struct run *first, *last;
    size_t runs, parameters, bytes;
    struct prepared *prepared;
    bool prepares;
};

/* Statements */

struct pg_table *pg_round_table(struct pg_round *round, const char *name)
{
    for (size_t i = 0; i < round->table_count; i++)
        if (text_equal(round->tables[i].name, name))
            return &round->tables[i];
    return NULL;
}

static uint64_t bit_of_table(struct pg_round *round, const char *name)
{
    struct pg_table *table = pg_round_table(round, name);

    if (table == NULL) {
        CHECK(round->table_count < PG_TABLES_MAX);
        table = &round->tables[round->table_count++];
        table->name = name;
    }
    return (uint64_t)1 << (table - round->tables);
}

static struct statement *statement_of(struct pg_round *round, const char *sql)
{
    void **known = db_prepared(round->db, sql);

    if (*known != NULL)
        return *known;

    struct statement *statement = *known = arena_new(&round->lasting, 1, sizeof *statement);
    statement->sql = sql;
    statement->shape = pg_sql_shape(sql);
    if (statement->shape.verb == PG_OTHER)
        statement->writes = statement->mentions = UINT64_MAX;
    else if (statement->shape.verb != PG_SELECT)
        statement->writes = bit_of_table(round, statement->shape.table);
    return statement;
}

static uint64_t mentions_of(const struct pg_round *round, struct statement *statement)
{
    for (; statement->tables_seen < round->table_count; statement->tables_seen++)
        if (pg_sql_mentions(statement->sql, round->tables[statement->tables_seen].name))
            statement->mentions |= (uint64_t)1 << statement->tables_seen;
    return statement->mentions;
}

/* Queueing */

static bool has_key(const struct batch *batch, const struct db_value *key)
{
    for (const struct run *run = batch->first; run != NULL; run = run->next)
        if (pg_value_equal(&run->values[0], key))
            return true;
    return false;
}

static bool may_join(const struct batch *batch, const struct run *run)
{
    const struct pg_shape *shape = &batch->statement->shape;
    bool has_results = batch->form.has_results || run->result != NULL, has_array = false;

    if (batch->runs == RUNS_PER_BATCH_MAX || batch->bytes > BATCH_BYTES_MAX)
        return false;
    for (size_t i = 0; i < batch->parameters; i++) {
        enum db_type type = run->values[i].type, usual = batch->form.types[i];

        if (type != DB_NULL && usual != DB_NULL && type != usual)
            return false;
        has_array |= type != DB_NULL;
    }
    switch (has_array ? shape->merging : PG_MERGE_NEVER) {
    case PG_MERGE_NEVER:
        return false;
    case PG_MERGE_ALWAYS:
        return true;
    case PG_MERGE_BLIND:
        return !has_results;
    case PG_MERGE_BY_KEY:
        /* To delete a row twice, or to insert it unless it is there, is to do it once. */
        return (shape->verb != PG_UPDATE && !has_results) || !has_key(batch, &run->values[0]);
    }
    UNREACHABLE();
}

static struct batch *find_batch(struct pg_round *round, struct statement *statement,
                                const struct run *run)
{
    enum { LOOK_BACK_MAX = 32 };
    struct batch *batches = BUFFER_ITEMS(&round->batches, struct batch);
    size_t count = BUFFER_COUNT(&round->batches, struct batch);

    for (size_t i = count; i-- > 0 && count - i <= LOOK_BACK_MAX;) {
        struct statement *other = batches[i].statement;

        if (other == statement)
            return may_join(&batches[i], run) ? &batches[i] : NULL;
        if (other->shape.verb == PG_OTHER || (other->writes & mentions_of(round, statement)) != 0 ||
            (statement->writes & mentions_of(round, other)) != 0)
            break;
    }
    return NULL;
}

void pg_round_add(struct pg_round *round, struct db_result *result, const char *sql,
                  const struct db_value *values, size_t count)
{
    struct statement *statement = statement_of(round, sql);
    struct run *run = arena_new(&round->passing, 1, sizeof *run + count * sizeof *values);

    CHECK(count <= PG_PARAMETERS_MAX);
    run->result = result;
    for (size_t i = 0; i < count; i++)
        run->values[i] = pg_value_keep(&round->passing, values[i]);

    struct batch *batch = find_batch(round, statement, run);
    if (batch == NULL) {
        batch = (struct batch *)(void *)buffer_reserve(&round->batches, sizeof *batch);
        round->batches.size += sizeof *batch;
        *batch = (struct batch){.statement = statement, .first = run, .parameters = count};
    } else {
        batch->last->next = run;
        batch->form.is_merged = true;
    }
    batch->last = run;
    batch->runs++;
    batch->form.has_results |= result != NULL;
    for (size_t i = 0; i < count; i++) {
        if (values[i].type != DB_NULL)
            batch->form.types[i] = (uint8_t)values[i].type;
        batch->bytes += values[i].bytes.size;
    }
}

/* Faults */

bool pg_round_check(struct pg_round *round, const PGresult *result)
{
    if (result == NULL) {
        db_fail(round->db, DB_FAILED, round->link->error.text);
        return false;
    }

    const char *complaint = pg_link_complaint(result);
    if (complaint == NULL)
        return PQresultStatus(result) != PGRES_PIPELINE_ABORTED;

    /* The classes are of bad data, broken constraints and sizes beyond a limit. */
    const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    bool is_bad_row = code != NULL && (strncmp(code, "22", 2) == 0 || strncmp(code, "23", 2) == 0 ||
                                       strncmp(code, "54", 2) == 0);
    db_fail(round->db, is_bad_row ? DB_BAD_ROW : DB_FAILED, complaint);
    round->has_missed_lock |= pg_link_has_missed_lock(result);
    return false;
}

/* Sending */

/* Of the table's generated key, or NULL. It is asked while nothing is in the pipeline. */
static const char *generated_column(struct pg_round *round, const char *table)
{
    PGresult *result = pg_link_ask(
        round->link, arena_format(&round->passing,
                                  "SELECT attname FROM pg_attribute"
                                  " WHERE attrelid = '%s'::regclass AND attidentity <> ''",
                                  table));
    const char *name = pg_round_check(round, result) && PQntuples(result) == 1
                           ? arena_copy_text(&round->passing, PQgetvalue(result, 0, 0))
                           : NULL;

    PQclear(result);
    return name;
}

static struct prepared *prepared_for(struct pg_round *round, const struct batch *batch)
{
    struct statement *statement = batch->statement;
    const struct pg_shape *shape = &statement->shape;

    for (struct prepared *each = statement->forms; each != NULL; each = each->next)
        if (memcmp(&each->form, &batch->form, sizeof batch->form) == 0)
            return each;

    const char *generated = shape->verb == PG_INSERT && batch->form.has_results
                                ? generated_column(round, shape->table)
                                : NULL;
    if (round->db->fault != DB_FINE)
        return NULL;

    struct prepared *prepared = arena_new(&round->lasting, 1, sizeof *prepared);
    round->scratch.size = 0;
    pg_sql_write(&round->scratch, statement->sql, shape, &batch->form, generated);
    *prepared =
        (struct prepared){.form = batch->form,
                          .text = arena_copy_text(&round->lasting, buffer_text(&round->scratch)),
                          .next = statement->forms};
    TEXT_FORMAT(prepared->name, "s%u", ++round->form_count);
    return statement->forms = prepared;
}

static void write_parameter(struct buffer *out, const struct batch *batch, size_t index)
{
    if (!batch->form.is_merged) {
        pg_value_write(out, &batch->first->values[index]);
        return;
    }
    pg_value_write_array_head(out, batch->form.types[index], batch->runs);
    for (const struct run *run = batch->first; run != NULL; run = run->next)
        pg_value_write_element(out, &run->values[index]);
}

static bool send_batch(struct pg_round *round, struct batch *batch)
{
    enum { BINARY = 1 };
    struct pg_link *link = round->link;
    struct prepared *prepared = batch->prepared;
    const char *values[PG_PARAMETERS_MAX];
    int sizes[PG_PARAMETERS_MAX], formats[PG_PARAMETERS_MAX], count = 0;
    Oid types[PG_PARAMETERS_MAX];

    round->scratch.size = 0;
    for (size_t i = 0; i < batch->parameters; i++) {
        size_t start = round->scratch.size;

        if (batch->form.types[i] == DB_NULL)
            continue;
        write_parameter(&round->scratch, batch, i);
        types[count] = pg_value_oid(batch->form.types[i], batch->form.is_merged);
        formats[count] = BINARY;
        sizes[count++] = (int)(round->scratch.size - start);
    }

    /* Never a null pointer, which would make an empty blob NULL. */
    const char *next = buffer_text(&round->scratch);
    for (int i = 0; i < count; next += sizes[i++])
        values[i] = next;

    batch->prepares = prepared->session != link->session;
    prepared->session = link->session;
    return (!batch->prepares || pg_link_check(link, PQsendPrepare(link->connection, prepared->name,
                                                                  prepared->text, count, types))) &&
           pg_link_check(link, PQsendQueryPrepared(link->connection, prepared->name, count, values,
                                                   sizes, formats, BINARY));
}

/* Receiving */

const struct db_value *pg_round_values(struct pg_round *round, struct arena *arena,
                                       const PGresult *result)
{
    int rows = PQntuples(result), columns = PQnfields(result);
    struct db_value *values = arena_new(arena, (size_t)rows * (size_t)columns, sizeof *values);
    struct db_value *value = values;

    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < columns; column++) {
            if (!pg_value_read(arena, result, row, column, value++)) {
                db_fail(round->db, DB_FAILED, "a result is not a 64-bit integer, a text or a blob");
                return NULL;
            }
        }
    }
    return values;
}

/* Hands out the rows, which pg_sql_write has marked, to the runs that they came from. */
static void share_out(const struct batch *batch, const struct db_value *row, size_t rows,
                      size_t columns)
{
    const struct pg_shape *shape = &batch->statement->shape;
    const struct db_value *end = row + rows * columns;
    int64_t number = 1;

    for (const struct run *run = batch->first; run != NULL; run = run->next, number++) {
        struct db_result unwanted = {0}, *result = run->result != NULL ? run->result : &unwanted;

        if (shape->verb == PG_INSERT) {
            result->changes = row < end && (shape->merging != PG_MERGE_BY_KEY ||
                                            pg_value_equal(&row[1], &run->values[0]));
            result->key = result->changes == 1 ? row[0].integer : 0;
            row += (size_t)result->changes * columns;
            continue;
        }

        /* Each row's values move up over the marks, so that a run's rows lie end to end. */
        struct db_value *packed = (struct db_value *)row;
        size_t count = 0;
        for (; row < end && row[0].integer == number; row += columns)
            memmove(packed + count++ * (columns - 1), row + 1, (columns - 1) * sizeof *row);
        result->values = packed;
        result->columns = columns - 1;
        result->rows = shape->verb == PG_SELECT ? count : 0;
        result->changes = shape->verb == PG_SELECT ? 0 : (int64_t)count;
    }
    CHECK(row == end);
}

static void take_answer(struct pg_round *round, const struct batch *batch, PGresult *answer)
{
    const struct pg_shape *shape = &batch->statement->shape;
    size_t rows = (size_t)PQntuples(answer), columns = (size_t)PQnfields(answer);
    int64_t changes = 0;

    if (shape->verb >= PG_INSERT)
        CHECK(text_to_integer(PQcmdTuples(answer), 0, INT64_MAX, &changes));
    if (shape->verb == PG_DELETE)
        pg_round_table(round, shape->table)->deleted += changes;

    const struct db_value *values =
        batch->form.has_results ? pg_round_values(round, round->db->arena, answer) : NULL;
    if (values == NULL)
        return;
    if (batch->form.is_merged) {
        share_out(batch, values, rows, columns);
        return;
    }

    struct db_result *result = batch->first->result;
    result->changes = changes;
    if (shape->verb == PG_INSERT && !shape->returns) {
        result->key = rows > 0 ? values[(rows - 1) * columns].integer : 0;
    } else {
        result->values = values;
        result->rows = rows;
        result->columns = columns;
    }
}

/* In a pipeline each command's result is followed by a NULL. */
static PGresult *next_answer(struct pg_link *link)
{
    PGresult *answer = pg_link_result(link), *extra = answer == NULL ? NULL : pg_link_result(link);

    if (answer == NULL || extra != NULL)
        pg_link_check(link, 0);
    PQclear(extra);
    return answer;
}

static void receive_batch(struct pg_round *round, const struct batch *batch)
{
    PGresult *answer;

    if (batch->prepares) {
        if (!pg_round_check(round, answer = next_answer(round->link)))
            batch->prepared->session = 0;
        PQclear(answer);
    }
    if (pg_round_check(round, answer = next_answer(round->link)) && round->db->fault == DB_FINE)
        take_answer(round, batch, answer);
    PQclear(answer);
}

static void exchange(struct pg_round *round, struct batch *batches, size_t count)
{
    struct pg_link *link = round->link;
    bool is_sent = link->connection != NULL;

    for (size_t i = 0; i < count && is_sent; i++)
        is_sent = send_batch(round, &batches[i]);
    if (is_sent && pg_link_check(link, PQpipelineSync(link->connection)))
        for (size_t i = 0; i < count; i++)
            receive_batch(round, &batches[i]);

    PGresult *end = pg_link_result(link);
    if (!pg_link_check(link, PQresultStatus(end) == PGRES_PIPELINE_SYNC))
        db_fail(round->db, DB_FAILED, link->error.text);
    PQclear(end);
}

void pg_round_finish(struct pg_round *round)
{
    struct batch *batches = BUFFER_ITEMS(&round->batches, struct batch);
    size_t count = BUFFER_COUNT(&round->batches, struct batch);

    for (size_t i = 0; i < count && round->db->fault == DB_FINE; i++)
        batches[i].prepared = prepared_for(round, &batches[i]);
    if (count > 0 && round->db->fault == DB_FINE)
        exchange(round, batches, count);
    round->batches.size = 0;
    arena_clear(&round->passing);
}

void pg_round_clear(struct pg_round *round)
{
    buffer_clear(&round->scratch);
    buffer_clear(&round->batches);
    arena_clear(&round->passing);
    arena_clear(&round->lasting);
}
