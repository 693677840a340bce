#include "store/differences.h"

#include "base/decimal.h"
#include "store/receipts.h"
#include "store/reconciliations.h"
#include "store/reviews.h"

#define CHECK_COLUMNS "number, recorded_sign, receipt, recorded_kopecks, recorded_operation"

struct check differences_take_check(struct db_row *row)
{
    struct check check;

    check.number = (uint32_t)db_take_integer(row);
    check.sign = (uint32_t)db_take_integer(row);
    check.receipt = db_take_integer(row);
    check.total_kopecks = db_take_integer(row);
    check.operation = (enum operation)db_take_integer(row);
    return check;
}

/*
 * A document that is no receipt's is explained if the slot protocol has shown it to an operator. A
 * block that had too many to list stands for all between its two numbers.
 */
static void ask_if_known(struct commit *commit, struct db_result *result, int64_t drive,
                         const struct difference *difference)
{
    DB_RUN(commit->db, result,
           "SELECT 1 FROM drives d WHERE d.id = $1 AND (EXISTS (SELECT 1 FROM differences"
           " WHERE drive = $1 AND number = $2 AND document_sign = $3 AND discord = $4"
           " AND receipt = $5 AND is_void = 0) OR ($4 = $6 AND (EXISTS (SELECT 1 FROM finds"
           " WHERE document_number = $2 AND drive = $1 AND document_sign = $3)"
           " OR EXISTS (SELECT 1 FROM strays s JOIN reviews v ON v.id = s.review"
           " WHERE s.serial = d.serial AND ((s.document_number = $2 AND s.document_sign = $3)"
           " OR (v.stray_count = $7 AND v.recorded_number < $2 AND v.found_number >= $2))))))",
           db_integer(drive), db_integer(difference->recorded.number),
           db_integer(difference->found.attributes.sign), db_integer(difference->discord),
           db_integer(difference->recorded.receipt), db_integer(DISCORD_UNRECORDED),
           db_integer(STRAYS_MAX));
}

/* Its review is set once that is known. */
static void insert(struct commit *commit, int64_t drive, const struct difference *difference)
{
    const struct check *check = &difference->recorded;

    DB_RUN(commit->db, NULL,
           "INSERT INTO differences (review, drive, discord, " CHECK_COLUMNS
           ", is_short, marker, " ATTRIBUTE_COLUMNS ") VALUES (0, $1, $2, $3, $4, $5, $6, $7, $8,"
           " $9, $10, $11, $12, $13, $14, $15, $16, $17)",
           db_integer(drive), db_integer(difference->discord), db_integer(check->number),
           db_integer(check->sign), db_integer(check->receipt), db_integer(check->total_kopecks),
           db_integer(check->operation), db_integer(difference->found.is_short),
           db_text(difference->found.marker.text), ATTRIBUTE_VALUES(&difference->found.attributes));
}

/* All else agrees, so these are by how much the counts and sums of the two sides are apart. */
static const char *sum_up(struct commit *commit, int64_t review)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT count(*), count(*) FILTER (WHERE receipt <> 0), sum(recorded_kopecks),"
           " count(DISTINCT number) FILTER (WHERE document_number <> 0),"
           " sum(document_total_kopecks) FILTER (WHERE document_total_kopecks > 0)"
           " FROM differences WHERE review IN (0, $1)",
           db_integer(review));
    if (db_rows(&result) == 0)
        return NULL;

    const struct db_value *sums = result.values;
    return arena_format(&commit->arena,
                        "differences: %lld; receipts among them in the store: %lld, for %s; in the "
                        "archive: %lld, for %s",
                        (long long)sums[0].integer, (long long)sums[1].integer,
                        decimal_format(sums[2].integer, 2).text, (long long)sums[3].integer,
                        decimal_format(sums[4].integer, 2).text);
}

static void put_under_review(struct commit *commit, int64_t drive, int64_t now_ms)
{
    struct review review = {.kind = REASON_ARCHIVE_DIFFERS, .drive = drive, .opened_ms = now_ms};
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT (SELECT min(id) FROM reviews WHERE closed_ms IS NULL AND kind = $2"
           " AND drive = $1), last_slot FROM drives WHERE id = $1",
           db_integer(drive), db_integer(review.kind));
    if (db_rows(&result) == 0)
        return;

    struct db_row row = db_row(&result, 0);
    review.id = db_take_integer(&row);
    review.slot = db_take_text(&row);
    review.detail = sum_up(commit, review.id);
    if (review.id == 0)
        review.id = reviews_open(commit, &review);
    else
        reviews_revise(commit, &review);
    DB_RUN(commit->db, NULL, "UPDATE differences SET review = $1 WHERE review = 0",
           db_integer(review.id));
}

size_t differences_add(struct commit *commit, int64_t drive, const struct difference *differences,
                       size_t count, int64_t now_ms)
{
    struct db_result *known = arena_new(&commit->arena, count, sizeof *known);
    size_t added = 0;

    if (count == 0)
        return 0;
    for (size_t i = 0; i < count; i++)
        ask_if_known(commit, &known[i], drive, &differences[i]);
    db_sync(commit->db);
    for (size_t i = 0; i < count; i++) {
        if (db_rows(&known[i]) == 0) {
            insert(commit, drive, &differences[i]);
            added++;
        }
    }
    if (added > 0)
        put_under_review(commit, drive, now_ms);
    return added;
}

void differences_read(struct commit *commit, struct review *review)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT x.*, (SELECT id FROM receipts WHERE sequence = x.receipt),"
           " (SELECT external_id FROM receipts WHERE sequence = x.receipt)"
           " FROM (SELECT discord, " CHECK_COLUMNS ", is_short, marker, " ATTRIBUTE_COLUMNS
           " FROM differences WHERE review = $1 ORDER BY number, receipt LIMIT $2) x"
           " ORDER BY number, receipt",
           db_integer(review->id), db_integer(STRAYS_MAX));

    struct difference *differences =
        arena_new(&commit->arena, db_rows(&result), sizeof *differences);
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct difference *difference = &differences[i];
        struct db_row row = db_row(&result, i);

        difference->discord = (enum discord)db_take_integer(&row);
        difference->recorded = differences_take_check(&row);
        difference->found.is_short = db_take_integer(&row) != 0;
        TEXT_COPY(difference->found.marker.text, db_take_text(&row));
        receipts_take_attributes(&row, &difference->found.attributes);
        TEXT_COPY(difference->found.attributes.serial, review->serial);
        db_take_fixed(&row, &difference->receipt_id, sizeof difference->receipt_id);
        difference->external_id = db_take_text(&row);
    }
    review->differences = differences;
    review->difference_count = db_rows(&result);
}

/* They count as unreconciled meanwhile, so that their receipts keep their bodies. */
const char *differences_recheck(struct commit *commit, const struct review *review)
{
    const char *refusal = reconciliations_ask(commit, review->drive);

    if (refusal != NULL || review->difference_count == 0)
        return refusal;
    DB_RUN(commit->db, NULL, "UPDATE differences SET is_void = 1 WHERE review = $1",
           db_integer(review->id));
    DB_RUN(commit->db, NULL,
           "UPDATE drives SET reconciled_number = $2 WHERE id = $1 AND reconciled_number > $2",
           db_integer(review->drive), db_integer(review->differences->recorded.number - 1));
    return NULL;
}
