#include "store/totals.h"

#include "base/map.h"
#include "core/event.h"
#include "store/commit.h"

enum { SHELF_DRIVES = 128 };

/* As a literal too, since a scan takes no parameters. */
enum { FOLD_EVENTS_MAX = 16384 };
#define WITHIN_ONE_FOLD " AND e.sequence <= (SELECT folded_through + 16384 FROM installation)"

/* A receipt enters `done` once, by whatever way, and each change of state has its event. */
#define SELECT_UNFOLDED                                                                            \
    "SELECT r.pool, r.drive, r.is_correction, length(r.repairs),"                                  \
    " coalesce(nullif(r.document_time_s, 0), e.at_ms / 1000),"                                     \
    " coalesce(nullif(r.document_operation, 0), r.operation),"                                     \
    " coalesce(nullif(r.document_total_kopecks, -1), r.total_kopecks),"                            \
    " (SELECT tags FROM bodies WHERE receipt = e.receipt)"                                         \
    " FROM events e LEFT JOIN receipts r ON r.sequence = e.receipt"                                \
    " WHERE e.kind = 0 AND e.state = 3 AND e.sequence > (SELECT folded_through FROM installation)"
enum { UNFOLDED_COLUMNS = 8 };
_Static_assert(EVENT_RECEIPT == 0 && STATE_DONE == 3, "the statement has their numbers");

/* Events into lines */

struct visit {
    totals_visitor *visit;
    void *context;
};

static bool take_receipt(void *context, const struct db_value *values)
{
    const struct visit *visit = context;
    struct db_row row = {values, values + UNFOLDED_COLUMNS};
    const char *pool = db_take_text(&row);
    struct heading heading = {.drive = (uint32_t)db_take_integer(&row)};

    heading.is_correction = db_take_integer(&row) != 0;
    heading.is_reversal = db_take_integer(&row) != 0;
    heading.day = (int32_t)lesser(greater(db_take_integer(&row) / DAY_S, 0), TOTALS_LAST_DAY);
    heading.operation = (uint8_t)db_take_integer(&row);

    /* Where the document is not what was asked for, its content is not known. */
    int64_t total_kopecks = db_take_integer(&row);
    struct bytes tags = db_take(&row)->bytes;
    bool is_as_asked = receipt_total_kopecks(tags) == total_kopecks &&
                       receipt_operation(tags) == heading.operation;
    struct takings takings = takings_of(is_as_asked ? tags : (struct bytes){0}, total_kopecks);

    for (; pool != NULL && heading.share < SHARE_END; heading.share++)
        if (takings.shares[heading.share].receipts != 0)
            visit->visit(visit->context, pool,
                         &(struct abacus_line){heading, takings.shares[heading.share]});
    return true;
}

void totals_visit_unfolded(struct commit *commit, totals_visitor *visit, void *context)
{
    db_scan(commit->db, SELECT_UNFOLDED, take_receipt, &(struct visit){visit, context});
}

/* Lines into rows */

struct batch {
    struct commit *commit;
    struct fold_job *fold;
    struct abacus abacus;
    struct buffer pools; /* their names */
    struct map indexes;  /* into those, by name */
};

struct totals_row {
    const char *pool;
    int64_t grain, day, shelf;
    struct bytes packed;
};

#define ROW_KEY(row)                                                                               \
    db_text((row)->pool), db_integer((row)->grain), db_integer((row)->day), db_integer((row)->shelf)

/* A row, with what it had and what it gets. */
struct addition {
    struct totals_row row;
    struct db_result stored;
    const struct abacus_line *lines;
    size_t count;
};

static void add_to_batch(void *context, const char *pool, const struct abacus_line *line)
{
    struct batch *batch = context;
    uint32_t *index = map_get(&batch->indexes, pool);
    struct abacus_line own = *line;

    if (index == NULL) {
        pool = arena_copy_text(&batch->fold->arena, pool);
        index = arena_new(&batch->fold->arena, 1, sizeof *index);
        *index = (uint32_t)BUFFER_COUNT(&batch->pools, const char *);
        buffer_add(&batch->pools, &pool, sizeof pool);
        map_put(&batch->indexes, pool, index);
    }
    own.heading.pool = *index;
    abacus_add(&batch->abacus, &own);
}

static struct abacus coarsen(const struct abacus *fine, int grain)
{
    int daily = grain & ~GRAIN_MONTHLY;
    struct abacus coarse = {0};

    for (size_t i = 0; i < abacus_count(fine); i++) {
        struct abacus_line line = abacus_lines(fine)[i];

        if (daily == GRAIN_POOL)
            line.heading.drive = 0;
        else if (daily != totals_drive_grain(takings_split_of(line.heading.share)))
            continue;
        if (grain != daily)
            line.heading.day = calendar_month_of(line.heading.day);
        abacus_add(&coarse, &line);
    }
    abacus_sort(&coarse);
    return coarse;
}

static void make_row(struct fold_job *fold, struct addition *addition)
{
    const struct db_result *stored = &addition->stored;
    struct bytes before = db_rows(stored) == 0 ? (struct bytes){0} : stored->values[0].bytes;
    struct abacus sum = {0};
    struct buffer packed = {0};

    for (struct abacus_line line; abacus_unpack(&before, &line);)
        abacus_add(&sum, &line);
    fold->is_damaged |= before.size > 0;
    for (size_t i = 0; i < addition->count; i++) {
        struct abacus_line line = addition->lines[i];

        line.heading.day = 0;
        line.heading.pool = 0;
        abacus_add(&sum, &line);
    }
    for (size_t i = 0; i < abacus_count(&sum); i++)
        abacus_pack(&packed, &abacus_lines(&sum)[i]);
    addition->row.packed = arena_copy(&fold->arena, buffer_bytes(&packed));
    buffer_add(&fold->rows, &addition->row, sizeof addition->row);
    buffer_clear(&packed);
    abacus_clear(&sum);
}

static void make_rows(struct batch *batch, int grain)
{
    struct abacus abacus = coarsen(&batch->abacus, grain);
    struct buffer additions = {0};
    struct addition *last = NULL;

    for (size_t i = 0; i < abacus_count(&abacus); i++) {
        const struct abacus_line *line = &abacus_lines(&abacus)[i];
        struct totals_row row = {BUFFER_ITEMS(&batch->pools, const char *)[line->heading.pool],
                                 grain, line->heading.day, line->heading.drive / SHELF_DRIVES};

        if (last == NULL || last->row.pool != row.pool || last->row.day != row.day ||
            last->row.shelf != row.shelf) {
            last = arena_new(&batch->commit->arena, 1, sizeof *last);
            *last = (struct addition){row, .lines = line};
            buffer_add(&additions, &last, sizeof(struct addition *));
            DB_RUN(batch->commit->db, &last->stored,
                   "SELECT lines FROM totals"
                   " WHERE pool = $1 AND grain = $2 AND day = $3 AND shelf = $4",
                   ROW_KEY(&row));
        }
        last->count++;
    }
    db_sync(batch->commit->db);
    for (size_t i = 0; i < BUFFER_COUNT(&additions, struct addition *); i++)
        make_row(batch->fold, BUFFER_ITEMS(&additions, struct addition *)[i]);
    buffer_clear(&additions);
    abacus_clear(&abacus);
}

static void prepare(struct commit *commit, struct job *base)
{
    struct fold_job *fold = CONTAINER_OF(base, struct fold_job, job);
    struct batch batch = {commit, fold};
    struct db_result marks;

    fold_job_clear(fold);
    db_ask(commit->db, &marks,
           "SELECT folded_through, incarnation, (SELECT max(sequence) FROM events)"
           " FROM installation");
    if (db_rows(&marks) == 0)
        return;

    struct db_row row = db_row(&marks, 0);
    fold->from = db_take_integer(&row);
    fold->incarnation = db_take_integer(&row);

    int64_t last = greater(db_take_integer(&row), fold->from);
    fold->through = lesser(last, fold->from + FOLD_EVENTS_MAX);
    fold->is_behind = fold->through < last;
    db_scan(commit->db, SELECT_UNFOLDED WITHIN_ONE_FOLD, take_receipt,
            &(struct visit){add_to_batch, &batch});
    for (int grain = 0; grain < GRAIN_END; grain++)
        make_rows(&batch, grain);
    map_clear(&batch.indexes, NULL);
    buffer_clear(&batch.pools);
    abacus_clear(&batch.abacus);
}

void store_prepare_fold(struct store *store, struct fold_job *fold)
{
    static const struct job_kind kind = {.is_query = true, .run = prepare};

    store_submit(store, &fold->job, &kind);
}

static void store_rows(struct commit *commit, struct job *base)
{
    const struct fold_job *fold = CONTAINER_OF(base, struct fold_job, job);
    struct db_result moved;

    /* In another incarnation the same numbers may be those of other events. */
    DB_ASK(commit->db, &moved,
           "UPDATE installation SET folded_through = $1"
           " WHERE folded_through = $2 AND incarnation = $3",
           db_integer(fold->through), db_integer(fold->from), db_integer(fold->incarnation));
    if (db_synced(&moved)->changes == 0)
        return;
    for (size_t i = 0; i < BUFFER_COUNT(&fold->rows, struct totals_row); i++) {
        const struct totals_row *row = &BUFFER_ITEMS(&fold->rows, struct totals_row)[i];

        DB_RUN(commit->db, NULL,
               "INSERT INTO totals VALUES ($1, $2, $3, $4, $5)"
               " ON CONFLICT (pool, grain, day, shelf) DO UPDATE SET lines = $5",
               ROW_KEY(row), db_blob(row->packed.data, row->packed.size));
    }
}

void store_fold(struct store *store, struct fold_job *fold)
{
    static const struct job_kind kind = {.run = store_rows};

    CHECK(!fold->is_damaged);
    store_submit(store, &fold->job, &kind);
}

void fold_job_clear(struct fold_job *fold)
{
    buffer_clear(&fold->rows);
    arena_clear(&fold->arena);
    *fold = (struct fold_job){fold->job};
}
