#include "store/report.h"

#include <stdlib.h>

#include "store/commit.h"
#include "store/totals.h"

/* A page has about so many periods times pools, or times drives; and always one period. */
enum { PAGE_GROUPS = 2048 };

struct reading {
    struct commit *commit;
    struct report_query *query;
    const char **pools; /* sorted */
    size_t pool_count;
    int64_t drive_count;
    int32_t last_day; /* of this page */
    struct abacus abacus;
};

static bool is_asked_for(const struct report_query *query, const char *pool)
{
    for (size_t i = 0; i < query->pool_count; i++)
        if (text_equal(query->pools[i], pool))
            return true;
    return query->pools == NULL;
}

static void find_pools(struct reading *reading)
{
    struct db_result result;

    db_ask(reading->commit->db, &result,
           "SELECT name, (SELECT count(*) FROM drives) FROM pools ORDER BY name");
    reading->pools = arena_new(&reading->commit->arena, db_rows(&result), sizeof(const char *));
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        const char *name = db_take_text(&row);

        if (is_asked_for(reading->query, name))
            reading->pools[reading->pool_count++] = name;
        reading->drive_count = db_take_integer(&row);
    }
}

/* Only periods that have receipts count, so that years without any cost no pages. */
static void end_page(struct reading *reading)
{
    struct report_query *query = reading->query;
    struct db_result *ends = arena_new(&reading->commit->arena, reading->pool_count, sizeof *ends);
    bool is_monthly = query->grouping.period == PERIOD_MONTH;
    int64_t breadth =
        (int64_t)reading->pool_count + query->grouping.by_drive * reading->drive_count;

    for (size_t i = 0; i < reading->pool_count; i++)
        DB_RUN(reading->commit->db, &ends[i],
               "SELECT day FROM totals WHERE pool = $1 AND grain = $2 AND day > $3"
               " ORDER BY day LIMIT 1 OFFSET $4",
               db_text(reading->pools[i]), db_integer(is_monthly ? GRAIN_MONTHLY : 0),
               db_integer(query->first_day), db_integer(PAGE_GROUPS / breadth));
    db_sync(reading->commit->db);
    for (size_t i = 0; i < reading->pool_count; i++) {
        if (db_rows(&ends[i]) > 0 && db_first_integer(&ends[i]) <= reading->last_day) {
            query->next_day = (int32_t)db_first_integer(&ends[i]);
            reading->last_day = query->next_day - 1;
        }
    }
}

static int32_t period_of(const struct grouping *grouping, int32_t day)
{
    if (grouping->period == PERIOD_MONTH)
        return calendar_month_of(day);
    return grouping->period == PERIOD_DAY ? day : 0;
}

static void add_line(struct reading *reading, struct abacus_line *line, size_t pool, int32_t period)
{
    const struct grouping *grouping = &reading->query->grouping;

    if (takings_split_of(line->heading.share) != grouping->split)
        return;
    line->heading.day = period;
    line->heading.pool = grouping->by_pool ? (uint32_t)pool : 0;
    line->heading.drive = grouping->by_drive ? line->heading.drive : 0;
    abacus_add(&reading->abacus, line);
}

static void add_unfolded(void *context, const char *pool, const struct abacus_line *line)
{
    struct reading *reading = context;
    const char **found =
        bsearch(&pool, reading->pools, reading->pool_count, sizeof pool, text_order);
    struct abacus_line own = *line;
    int32_t day = line->heading.day;

    if (found != NULL && day >= reading->query->first_day && day <= reading->last_day)
        add_line(reading, &own, (size_t)(found - reading->pools),
                 period_of(&reading->query->grouping, day));
}

/* `span` is GRAIN_MONTHLY, or 0 for days. */
static void add_folded(struct reading *reading, int span, int32_t first_day, int32_t last_day)
{
    const struct grouping *grouping = &reading->query->grouping;
    int grain = span + (grouping->by_drive ? totals_drive_grain(grouping->split) : GRAIN_POOL);
    struct db_result *results =
        arena_new(&reading->commit->arena, reading->pool_count, sizeof *results);

    if (first_day > last_day)
        return;
    for (size_t pool = 0; pool < reading->pool_count; pool++)
        DB_RUN(reading->commit->db, &results[pool],
               "SELECT day, lines FROM totals"
               " WHERE pool = $1 AND grain = $2 AND day >= $3 AND day <= $4",
               db_text(reading->pools[pool]), db_integer(grain), db_integer(first_day),
               db_integer(last_day));
    db_sync(reading->commit->db);
    for (size_t pool = 0; pool < reading->pool_count; pool++) {
        for (size_t i = 0; i < db_rows(&results[pool]); i++) {
            struct db_row row = db_row(&results[pool], i);
            int32_t period = period_of(grouping, (int32_t)db_take_integer(&row));
            struct bytes packed = db_take(&row)->bytes;

            for (struct abacus_line line; abacus_unpack(&packed, &line);)
                add_line(reading, &line, pool, period);
            reading->query->is_damaged |= packed.size > 0;
        }
    }
}

/* Whole months where it can, and days at the two ends. */
static void add_all_folded(struct reading *reading)
{
    int32_t first = reading->query->first_day, last = reading->last_day;
    int32_t months_begin = calendar_next_month(first - 1);
    int32_t months_end = calendar_month_of(last + 1);

    if (reading->query->grouping.period == PERIOD_DAY || months_begin >= months_end) {
        add_folded(reading, 0, first, last);
        return;
    }
    add_folded(reading, 0, first, months_begin - 1);
    add_folded(reading, GRAIN_MONTHLY, months_begin, months_end - 1);
    add_folded(reading, 0, months_end, last);
}

static int compare_drive(const void *id, const void *row)
{
    int64_t wanted = *(const uint32_t *)id, found = ((const struct db_value *)row)->integer;

    return (wanted > found) - (wanted < found);
}

static void name_drives(struct commit *commit, struct report_row *rows, size_t count)
{
    struct db_result drives;

    db_ask(commit->db, &drives, "SELECT id, serial FROM drives ORDER BY id");
    for (size_t i = 0; i < count && db_rows(&drives) > 0; i++) {
        const struct db_value *drive =
            bsearch(&rows[i].line.heading.drive, drives.values, drives.rows,
                    drives.columns * sizeof *drive, compare_drive);

        rows[i].serial = drive == NULL ? NULL : (const char *)drive[1].bytes.data;
    }
}

static void read_report(struct commit *commit, struct job *base)
{
    struct report_query *query = CONTAINER_OF(base, struct report_query, job);
    struct reading reading = {commit, query, .last_day = query->last_day};

    query->next_day = 0;
    query->is_damaged = false;
    find_pools(&reading);
    if (query->grouping.period != PERIOD_WHOLE)
        end_page(&reading);
    add_all_folded(&reading);
    totals_visit_unfolded(commit, add_unfolded, &reading);
    abacus_sort(&reading.abacus);

    query->count = abacus_count(&reading.abacus);
    struct report_row *rows = arena_new(&commit->arena, query->count, sizeof *rows);
    for (size_t i = 0; i < query->count; i++) {
        rows[i].line = abacus_lines(&reading.abacus)[i];
        rows[i].pool = query->grouping.by_pool ? reading.pools[rows[i].line.heading.pool] : NULL;
    }
    if (query->grouping.by_drive)
        name_drives(commit, rows, query->count);
    query->rows = rows;
    abacus_clear(&reading.abacus);
}

void store_read_report(struct store *store, struct report_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = read_report};

    store_submit(store, &query->job, &kind);
}
