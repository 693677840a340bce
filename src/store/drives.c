#include "store/drives.h"

#include "store/pools.h"
#include "store/receipts.h"
#include "store/reviews.h"
#include "store/slots.h"

void drives_take(struct db_row *row, struct drive_record *drive)
{
    struct wear *wear = &drive->wear;

    drive->id = db_take_integer(row);
    drive->serial = db_take_text(row);
    drive->inn = db_take_text(row);
    drive->slot = db_take_text(row);
    drive->is_in_slot = db_take_integer(row) != 0;
    drive->is_unread = db_take_integer(row) != 0;
    drive->shift_number = (uint32_t)db_take_integer(row);
    drive->format = (enum format)db_take_integer(row);
    drive->attached_ms = db_take_integer(row);
    drive->retired_ms = db_take_integer(row);
    drive->written_off_ms = db_take_integer(row);
    wear->checked_ms = db_take_integer(row);
    wear->last_number = (uint32_t)db_take_integer(row);
    wear->warnings = (unsigned)db_take_integer(row);
    wear->expires_s = db_take_integer(row);
    wear->clock_s = db_take_integer(row);
    wear->ofd_oldest_s = db_take_integer(row);
    wear->ofd_backlog = db_take_integer(row);
    wear->pace_number = db_take_integer(row);
    wear->pace_ms = db_take_integer(row);
    drive->reconciled_ms = db_take_integer(row);
    drive->reconciled_number = db_take_integer(row);

    int64_t skipped = db_take_integer(row), first_number = db_take_integer(row);
    drive->unreconciled =
        skipped + greater(wear->last_number - greater(drive->reconciled_number, first_number), 0);
    drive->is_being_reconciled = db_take_integer(row) != 0 && drive->is_in_slot;
}

bool drives_read(struct commit *commit, const char *serial, struct drive_record *drive)
{
    struct db_result result;

    DB_ASK(commit->db, &result, "SELECT " DRIVE_COLUMNS " FROM drives d WHERE d.serial = $1",
           db_text(serial));
    if (db_rows(&result) == 0)
        return false;

    struct db_row row = db_row(&result, 0);
    drives_take(&row, drive);
    return true;
}

static void list(struct commit *commit, struct job *base)
{
    struct drives_query *query = CONTAINER_OF(base, struct drives_query, job);
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT " DRIVE_COLUMNS " FROM drives d WHERE d.id > $1 ORDER BY d.id LIMIT $2",
           db_integer(query->page.after), db_integer((int64_t)query->page.limit + 1));
    query->count = page_close(&query->page, &result);

    struct drive_record *drives = arena_new(&commit->arena, query->count, sizeof *drives);
    for (size_t i = 0; i < query->count; i++) {
        struct db_row row = db_row(&result, i);

        drives_take(&row, &drives[i]);
    }
    query->drives = drives;
}

void store_list_drives(struct store *store, struct drives_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = list};

    store_submit(store, &query->job, &kind);
}

/* Once the pace has been measured over its whole window, the window's older half is dropped. */
void drives_note_status(struct commit *commit, const char *slot, const struct drive_status *status,
                        int64_t checked_ms)
{
    DB_RUN(commit->db, NULL,
           "UPDATE drives SET format = $3, registration = $4, ofd_inn = $5, fns_site = $6,"
           " shift_number = $7, warnings = $8, expires_s = $9, checked_ms = $10, clock_s = $11,"
           " ofd_backlog = $12, ofd_oldest_s = $13,"
           " pace_number = CASE WHEN pace_ms < $14 THEN (pace_number + last_number) / 2"
           " ELSE pace_number END,"
           " pace_ms = CASE WHEN pace_ms < $14 THEN (pace_ms + $10) / 2 ELSE pace_ms END"
           " WHERE slot = $1 AND serial = $2",
           db_text(slot), db_text(status->serial), db_integer(status->format),
           db_text(status->registration), db_text(status->ofd_inn), db_text(status->fns_site),
           db_integer(status->shift_number), db_integer(status->warnings),
           db_integer(status->expires_s), db_integer(checked_ms), db_integer(status->clock_s),
           db_integer(status->ofd_backlog), db_integer(status->ofd_oldest_s),
           db_integer(checked_ms - PACE_WINDOW_MS));
}

/* Where a drive is, and what is open on it. The slot may be gone from the configuration. */
struct seat {
    const char *slot, *pool;
    enum mode mode;
    enum health health;
    enum reason block;
    int64_t receipt;
    uint32_t last_number;
    bool is_retired; /* if not, and it has no slot, a held pool awaits it */
};

static struct seat seat_of(struct commit *commit, int64_t drive)
{
    struct db_result result;
    struct seat seat = {0};

    DB_ASK(commit->db, &result,
           "SELECT d.slot, s.pool, s.mode, s.health, d.block, d.attempt_receipt, d.last_number,"
           " d.retired_ms FROM drives d LEFT JOIN slots s ON s.name = d.slot WHERE d.id = $1",
           db_integer(drive));
    if (db_rows(&result) == 0)
        return seat;

    struct db_row row = db_row(&result, 0);
    seat.slot = db_take_text(&row);
    seat.pool = db_take_text(&row);
    seat.mode = (enum mode)db_take_integer(&row);
    seat.health = (enum health)db_take_integer(&row);
    seat.block = (enum reason)db_take_integer(&row);
    seat.receipt = db_take_integer(&row);
    seat.last_number = (uint32_t)db_take_integer(&row);
    seat.is_retired = db_take_integer(&row) != 0;
    return seat;
}

void drives_unblock(struct commit *commit, int64_t drive, struct ruling ruling, int64_t now_ms)
{
    reviews_close_block(commit, drive, now_ms);
    DB_RUN(commit->db, NULL,
           "UPDATE drives SET block = 0, version = version + 1, ruling_seen_number = $2,"
           " ruling_document = $3 WHERE id = $1",
           db_integer(drive), db_integer(ruling.seen_number), db_integer(ruling.document));
    commit_notify(commit,
                  (struct notice){.kind = NOTICE_SLOT, .slot = seat_of(commit, drive).slot});
}

void drives_let_go(struct commit *commit, int64_t drive, bool vacates, int64_t now_ms)
{
    struct seat seat = seat_of(commit, drive);

    DB_RUN(commit->db, NULL,
           "UPDATE drives SET slot = NULL, version = version + 1, retired_ms = $2 WHERE id = $1",
           db_integer(drive), db_integer(now_ms));
    commit_notify(commit, (struct notice){.kind = NOTICE_WATCH});
    if (seat.pool == NULL)
        return;
    pools_learn_formats(commit, seat.pool);
    if (vacates || seat.mode == MODE_RETIRING)
        slots_set_mode(commit, seat.slot, vacates ? MODE_VACANT : MODE_WORKING, now_ms);
}

static void abandon(struct commit *commit, int64_t drive, const struct seat *seat, int64_t now_ms)
{
    DB_RUN(commit->db, NULL,
           "INSERT INTO abandoned SELECT attempt_endpoint, attempt_key FROM drives WHERE id = $1"
           " ON CONFLICT (endpoint) DO UPDATE SET attempt_key = excluded.attempt_key",
           db_integer(drive));
    reviews_close_for(commit, seat->receipt, now_ms);
    receipts_apply(
        commit, seat->receipt,
        &(struct change){
            .input = LIFE_WRITTEN_OFF, .now_ms = now_ms, .slot = seat->slot, .drive = drive});
    reviews_open(commit, &(struct review){.kind = REASON_WRITTEN_OFF,
                                          .cause = seat->block,
                                          .slot = seat->slot,
                                          .drive = drive,
                                          .receipt = seat->receipt,
                                          .opened_ms = now_ms,
                                          .recorded_number = seat->last_number});
}

const char *drives_write_off(struct commit *commit, int64_t drive, int64_t now_ms)
{
    struct seat seat = seat_of(commit, drive);

    if (seat.is_retired)
        return "The drive is already out of service.";
    if (seat.pool != NULL && seat.block == REASON_NONE && seat.health != HEALTH_OFFLINE &&
        seat.health != HEALTH_BLOCKED)
        return "The drive answers, so it is not gone. To replace it, retire its slot.";
    if (seat.receipt != 0)
        abandon(commit, drive, &seat, now_ms);
    if (seat.slot != NULL)
        drives_unblock(commit, drive, (struct ruling){0}, now_ms);
    DB_RUN(commit->db, NULL,
           "UPDATE drives SET written_off_ms = $2, is_unread = 1, attempt_receipt = NULL,"
           " attempt_key = NULL, attempt_endpoint = NULL, attempt_ms = NULL,"
           " attempt_other_serial = NULL WHERE id = $1",
           db_integer(drive), db_integer(now_ms));
    drives_let_go(commit, drive, seat.block != REASON_OTHER_DRIVE, now_ms);
    return NULL;
}
