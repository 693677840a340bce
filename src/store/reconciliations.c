#include "store/reconciliations.h"

#include "store/commit.h"
#include "store/differences.h"
#include "store/drives.h"
#include "store/stretches.h"

enum { RADIUS_MIN = 4, RADIUS_GROWTH = 8 }; /* in stretches */

#define STATE_COLUMNS                                                                              \
    "pass_version, reconciled_ms, reconciled_number, reconciled_skipped, compared_number,"         \
    " revisited_number, pass_stage, pass_is_whole, pass_reached, pass_goal, pass_skipped"

static struct reconciliation take_state(struct db_row *row)
{
    struct reconciliation state;

    state.version = db_take_integer(row);
    state.finished_ms = db_take_integer(row);
    state.through = (uint32_t)db_take_integer(row);
    state.skipped = db_take_integer(row);
    state.compared = (uint32_t)db_take_integer(row);
    state.revisited = (uint32_t)db_take_integer(row);
    state.stage = (enum pass_stage)db_take_integer(row);
    state.is_whole = db_take_integer(row) != 0;
    state.reached = (uint32_t)db_take_integer(row);
    state.goal = (uint32_t)db_take_integer(row);
    state.skipping = db_take_integer(row);
    return state;
}

/* Planning */

static bool fills(const struct db_result *receipts, const struct number_span *span)
{
    int64_t numbers = 0;

    for (size_t i = 0; i < db_rows(receipts); i++)
        numbers +=
            i == 0 || db_row(receipts, i).next->integer != db_row(receipts, i - 1).next->integer;
    return numbers == span->through - span->after;
}

/*
 * The index has a part for each stretch of the sequence, and a drive's documents mostly follow the
 * sequence. So only a span in which some number is no receipt's has to try every stretch.
 */
static void find_receipts(struct commit *commit, const struct span_query *query,
                          const struct number_span *span, int64_t newest, struct db_result *result)
{
    static const char sql[] = WITH_GIVEN_STRETCHES
        " SELECT r.document_number, r.document_sign, r.sequence, r.document_total_kopecks,"
        " r.document_operation" FROM_FORMED " AND r.drive = $3 AND r.document_number > $4"
        " AND r.document_number <= $5 ORDER BY r.document_number + 0, r.sequence";
    int64_t last = newest / DOCUMENT_STRETCH;
    int64_t middle = query->near != 0 ? query->near / DOCUMENT_STRETCH : last;

    for (int64_t radius = RADIUS_MIN;; radius *= RADIUS_GROWTH) {
        int64_t from = greater(middle - radius, 0), to = lesser(middle + radius, last);

        DB_ASK(commit->db, result, sql, db_integer(from), db_integer(to), db_integer(query->drive),
               db_integer(span->after), db_integer(span->through));
        if ((from == 0 && to == last) || fills(result, span))
            return;
    }
}

static void choose(struct commit *commit, const struct span_query *query, int64_t newest,
                   struct span_work *work)
{
    struct db_result result;

    find_receipts(commit, query, &work->span, newest, &result);

    struct check *receipts = arena_new(&commit->arena, db_rows(&result), sizeof *receipts);
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);

        receipts[i] = differences_take_check(&row);
    }
    work->count = reconciliation_choose(&work->span, receipts, db_rows(&result), work->checks);
}

static void plan(struct commit *commit, struct job *base)
{
    struct span_query *query = CONTAINER_OF(base, struct span_query, job);
    struct pass_limits limits = {.period_ms = query->period_ms, .pace_ms = query->pace_ms};
    struct db_result result;

    query->work = NULL;
    query->due_ms = base->now_ms;
    DB_ASK(commit->db, &result,
           "SELECT " STATE_COLUMNS ", attached_ms, first_number, last_number,"
           " (SELECT max(sequence) FROM receipts) FROM drives WHERE id = $1 AND is_unread = 0",
           db_integer(query->drive));
    if (db_rows(&result) == 0)
        return;

    struct db_row row = db_row(&result, 0);
    struct reconciliation state = take_state(&row);
    query->due_ms =
        reconciliation_due_ms(&state, db_take_integer(&row), query->period_ms, base->now_ms);

    bool is_due = query->due_ms <= base->now_ms;
    if (!is_due && (state.skipped == 0 || query->period_ms == 0))
        return;
    limits.first_number = (uint32_t)db_take_integer(&row);
    limits.last_number = (uint32_t)db_take_integer(&row);

    struct span_work *work = arena_new(&commit->arena, 1, sizeof *work);
    work->drive = query->drive;
    work->span = is_due ? reconciliation_plan(&state, &limits) : reconciliation_catch_up(&state);
    work->state = state;
    choose(commit, query, db_take_integer(&row), work);
    query->work = work;
}

void store_plan_span(struct store *store, struct span_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = plan};

    store_submit(store, &query->job, &kind);
}

/* Saving */

static void save(struct commit *commit, struct job *base)
{
    struct span_job *job = CONTAINER_OF(base, struct span_job, job);
    const struct span_work *work = job->work;
    struct reconciliation state = work->state;
    struct db_result current;

    job->news = 0;
    DB_ASK(commit->db, &current,
           "SELECT 1 FROM drives WHERE id = $1 AND pass_version = $2 AND is_unread = 0",
           db_integer(work->drive), db_integer(state.version));
    if (db_rows(&current) == 0)
        return;
    job->news =
        differences_add(commit, work->drive, job->differences, job->difference_count, base->now_ms);
    reconciliation_advance(&state, &work->span, job->news > 0, base->now_ms);
    DB_RUN(commit->db, NULL,
           "UPDATE drives SET (" STATE_COLUMNS ")"
           " = ($2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) WHERE id = $1",
           db_integer(work->drive), db_integer(state.version + 1), db_key(state.finished_ms),
           db_integer(state.through), db_integer(state.skipped), db_integer(state.compared),
           db_integer(state.revisited), db_integer(state.stage), db_integer(state.is_whole),
           db_integer(state.reached), db_integer(state.goal), db_integer(state.skipping));
}

void store_save_span(struct store *store, struct span_job *job)
{
    static const struct job_kind kind = {.run = save};

    store_submit(store, &job->job, &kind);
}

/* Operators */

const char *reconciliations_ask(struct commit *commit, int64_t drive)
{
    struct db_result seat;

    DB_ASK(commit->db, &seat,
           "SELECT s.name FROM drives d JOIN slots s ON s.name = d.slot WHERE d.id = $1",
           db_integer(drive));
    if (db_rows(&seat) == 0)
        return "The drive is in no slot, so its archive cannot be read.";

    struct db_row row = db_row(&seat, 0);
    DB_RUN(commit->db, NULL,
           "UPDATE drives SET pass_stage = $2, pass_version = pass_version + 1 WHERE id = $1",
           db_integer(drive), db_integer(PASS_ASKED));
    commit_notify(commit, (struct notice){.kind = NOTICE_SLOT, .slot = db_take_text(&row)});
    return NULL;
}

static void ask(struct commit *commit, struct job *base)
{
    struct drive_job *job = CONTAINER_OF(decision_begin(base), struct drive_job, decision);

    if (!drives_read(commit, job->serial, &job->drive))
        return;
    decision_conclude(commit, &job->decision, reconciliations_ask(commit, job->drive.id),
                      (struct trail_record){.action = "reconcile",
                                            .subject = job->drive.slot,
                                            .detail = job->serial});
    drives_read(commit, job->serial, &job->drive);
}

void store_ask_reconciliation(struct store *store, struct drive_job *job)
{
    static const struct job_kind kind = {.run = ask};

    store_submit(store, &job->decision.job, &kind);
}
