#include "store/repairs.h"

#include "base/decimal.h"
#include "base/json_write.h"
#include "fiscal/reversal.h"
#include "store/accept.h"
#include "store/finds.h"
#include "store/recovery.h"
#include "store/reviews.h"

struct preparation {
    struct reversal reversal;
    struct bytes tags; /* without a marker */
    const char *account, *slot;
    struct error error;
};

static bool prepare(struct commit *commit, const struct review *review,
                    struct preparation *preparation)
{
    struct db_result result;
    struct buffer tags = {0};

    DB_ASK(commit->db, &result,
           "SELECT d.last_slot, d.format, b.account, b.tags FROM drives d"
           " LEFT JOIN bodies b ON b.receipt = $2 WHERE d.id = $1",
           db_integer(review->drive), db_integer(review->receipt));
    if (db_rows(&result) == 0)
        return FAIL(&preparation->error, "the store cannot be read");

    struct db_row row = db_row(&result, 0);
    preparation->slot = db_take_text(&row);
    enum format format = (enum format)db_take_integer(&row);
    preparation->account = db_take_text(&row);

    bool is_built = reversal_build(&tags, db_take(&row)->bytes, &review->strays->attributes, format,
                                   &preparation->reversal, &preparation->error);
    preparation->tags = arena_copy(&commit->arena, buffer_bytes(&tags));
    buffer_clear(&tags);
    return is_built;
}

static const char *describe(struct commit *commit, const char *stage,
                            const struct preparation *preparation, uint32_t sign)
{
    const struct reversal *reversal = &preparation->reversal;

    return arena_format(&commit->arena,
                        "%s: a %s of %s with the same items and payments, naming fiscal sign %u",
                        stage, receipt_operation_name(reversal->operation, reversal->is_correction),
                        decimal_format(receipt_total_kopecks(preparation->tags), 2).text, sign);
}

void repairs_open(struct commit *commit, int64_t receipt, int64_t drive,
                  const struct stray *surplus, int64_t now_ms)
{
    struct stray stray = *surplus;
    struct preparation preparation = {0};
    struct review review = {.kind = REASON_REPAIR,
                            .drive = drive,
                            .receipt = receipt,
                            .opened_ms = now_ms,
                            .strays = &stray,
                            .stray_count = 1};

    stray.reason = REASON_DUPLICATE;
    stray.is_candidate = false;
    review.is_ready = prepare(commit, &review, &preparation);
    review.slot = preparation.slot;
    review.detail = review.is_ready
                        ? describe(commit, "prepared", &preparation, stray.attributes.sign)
                        : arena_format(&commit->arena, "no reversal can be prepared: %s",
                                       preparation.error.text);
    reviews_open(commit, &review);
}

static struct bytes keep(struct commit *commit, struct buffer *buffer)
{
    struct bytes kept = arena_copy(&commit->arena, buffer_bytes(buffer));

    buffer_clear(buffer);
    return kept;
}

static const char *name_of(struct commit *commit, const char *serial, uint32_t number)
{
    return arena_format(&commit->arena, "repair:%s:%u", serial, number);
}

static struct bytes fingerprint_of(struct commit *commit, const struct review *review,
                                   const char *name)
{
    struct buffer scratch = {0};

    buffer_add(&scratch, &review->about.id, sizeof review->about.id);
    buffer_add_text(&scratch, name);
    return keep(commit, &scratch);
}

/* It is no HMAC of a key, so no shop can name it in a command of its own. */
static struct uuid id_of(struct bytes fingerprint)
{
    return uuid_from_random(crypto_sha256(fingerprint).bytes);
}

static struct offer offer_of(struct commit *commit, const struct review *review,
                             const struct preparation *preparation)
{
    const struct attributes *surplus = &review->strays->attributes;
    const char *name = name_of(commit, surplus->serial, surplus->number);
    struct offer offer = {.account = preparation->account,
                          .fingerprint = fingerprint_of(commit, review, name)};
    struct buffer scratch = {0};

    offer.given = (struct receipt_record){.id = id_of(offer.fingerprint),
                                          .pool = review->about.pool,
                                          .external_id = name,
                                          .operation = preparation->reversal.operation,
                                          .is_correction = preparation->reversal.is_correction,
                                          .total_kopecks = receipt_total_kopecks(preparation->tags),
                                          .formats = preparation->reversal.formats,
                                          .repairs = &review->about.id};
    (void)marker_apply(&scratch, preparation->tags, offer.given.id);
    offer.tags = keep(commit, &scratch);

    json_open_object(&scratch, NULL);
    json_put_text(&scratch, "fn_number", surplus->serial);
    json_put_integer(&scratch, "fiscal_document_number", surplus->number);
    json_put_integer(&scratch, "fiscal_document_attribute", surplus->sign);
    json_close_object(&scratch);
    offer.request = keep(commit, &scratch);
    return offer;
}

/*
 * Of two documents, a restored store may keep the one that was reversed in the time it has lost.
 * To reverse the other as well would leave the sale with none.
 */
static const char *check_kept(struct commit *commit, const struct review *review, int64_t now_ms)
{
    struct db_result kept;

    DB_ASK(commit->db, &kept,
           "SELECT d.serial, r.document_number, p.is_held FROM receipts r"
           " JOIN drives d ON d.id = r.drive JOIN pools p ON p.name = r.pool"
           " WHERE r.sequence = $1 AND r.state = $2",
           db_integer(review->receipt), db_integer(STATE_DONE));
    if (db_rows(&kept) == 0)
        return NULL;

    struct db_row row = db_row(&kept, 0);
    const char *serial = db_take_text(&row);
    const char *name = name_of(commit, serial, (uint32_t)db_take_integer(&row));
    if (db_take_integer(&row) != 0 && recovery_obstacles(commit, review->about.pool) != NULL)
        return "A reversal may have been formed in a time that the store has forgotten. Approve "
               "this one once every drive has been read.";
    if (finds_look(commit, review->about.pool, id_of(fingerprint_of(commit, review, name)),
                   now_ms) == FINDS_FORMED)
        return "The receipt's other document was reversed in a time that the store has forgotten, "
               "so this one must stand. Dismiss the repair.";
    return NULL;
}

const char *repairs_approve(struct commit *commit, const struct review *review, int64_t now_ms)
{
    struct preparation preparation = {0};
    struct review approved = *review;
    const char *refusal = check_kept(commit, review, now_ms);

    if (refusal != NULL)
        return refusal;
    if (review->stray_count != 1 || !prepare(commit, review, &preparation))
        return arena_format(&commit->arena, "No reversal can be prepared: %s.",
                            preparation.error.text);

    struct offer offer = offer_of(commit, review, &preparation);
    accept_offer(commit, &offer, now_ms);
    approved.is_ready = false;
    approved.reference = offer.record.sequence;
    approved.detail = describe(
        commit,
        arena_format(&commit->arena, "approved as receipt %s", uuid_format(offer.given.id).text),
        &preparation, review->strays->attributes.sign);
    reviews_revise(commit, &approved);
    commit_notify(commit, (struct notice){.kind = NOTICE_WATCH});
    return NULL;
}

bool repairs_watch(struct commit *commit, int64_t now_ms)
{
    struct db_result result;
    bool is_under_way = false;

    DB_ASK(commit->db, &result,
           "SELECT v.id, r.state, r.id FROM reviews v JOIN receipts r ON r.sequence = v.reference"
           " WHERE v.closed_ms IS NULL AND v.kind = $1 ORDER BY v.id",
           db_integer(REASON_REPAIR));
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        int64_t id = db_take_integer(&row);
        enum state state = (enum state)db_take_integer(&row);
        struct uuid reversal = {0};
        struct review review;

        db_take_fixed(&row, &reversal, sizeof reversal);
        is_under_way |= !state_is_final(state);
        if (state == STATE_DONE) {
            reviews_close(commit, id, now_ms);
        } else if (state_is_final(state) && reviews_read(commit, id, &review)) {
            review.reference = 0;
            review.detail = arena_format(&commit->arena, "its reversal, receipt %s, has failed",
                                         uuid_format(reversal).text);
            reviews_revise(commit, &review);
        }
    }
    return is_under_way;
}
