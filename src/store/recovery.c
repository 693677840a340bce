#include "store/recovery.h"

#include "store/drives.h"
#include "store/reviews.h"
#include "store/trail.h"

enum { NAMED_MAX = 8 }; /* obstacles; the rest are only counted */

void recovery_tell_slots(struct commit *commit, const char *pool)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT name FROM slots WHERE pool = coalesce($1, pool) ORDER BY position",
           db_text(pool));
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);

        commit_notify(commit, (struct notice){.kind = NOTICE_SLOT, .slot = db_take_text(&row)});
    }
    commit_notify(commit, (struct notice){.kind = NOTICE_WATCH});
}

/* The other drive may have worked since. A slot that blocks on it anew has its pool await it. */
static void recheck_other_drives(struct commit *commit, int64_t now_ms)
{
    struct db_result blocked;

    DB_ASK(commit->db, &blocked, "SELECT id FROM drives WHERE block = $1 ORDER BY id",
           db_integer(REASON_OTHER_DRIVE));
    for (size_t i = 0; i < db_rows(&blocked); i++)
        drives_unblock(commit, db_row(&blocked, i).next->integer, (struct ruling){0}, now_ms);
}

void recovery_declare(struct commit *commit, int64_t now_ms)
{
    /* One backup may be restored twice, so the clock tells incarnations apart. */
    DB_RUN(commit->db, NULL,
           "UPDATE installation SET went_back = 0,"
           " incarnation = CASE WHEN incarnation < $1 THEN $1 ELSE incarnation + 1 END",
           db_integer(now_ms));
    recheck_other_drives(commit, now_ms);

    /* A drive that was out of service is read if it comes back, and no pool waits for that. */
    DB_RUN(commit->db, NULL,
           "UPDATE drives SET slot = NULL, retired_ms = $1 WHERE slot IS NOT NULL"
           " AND is_unread = 0 AND attempt_receipt IS NULL"
           " AND NOT EXISTS (SELECT 1 FROM slots WHERE name = drives.slot)",
           db_integer(now_ms));
    db_run(commit->db, NULL,
           "UPDATE drives SET is_unread = 1, ruling_seen_number = 0, ruling_document = 0,"
           " version = version + (SELECT incarnation FROM installation)",
           NULL, 0);

    /* A relay that has outlived the lost events must not skip those that get their numbers. */
    db_run(commit->db, NULL,
           "UPDATE subscriptions SET rewinds = rewinds + (SELECT incarnation FROM installation)",
           NULL, 0);

    /* A vacant slot may have been given a drive since. */
    DB_RUN(commit->db, NULL, "UPDATE slots SET mode = $1 WHERE mode = $2", db_integer(MODE_PAUSED),
           db_integer(MODE_VACANT));
    db_run(commit->db, NULL, "UPDATE pools SET is_held = 1", NULL, 0);
    trail_add(commit, &(struct trail_record){.at_ms = now_ms, .action = "restore"});
    recovery_tell_slots(commit, NULL);
}

bool recovery_declare_if_copy(struct commit *commit, int64_t now_ms)
{
    struct db_result copy, held;

    db_run(commit->db, &copy, "SELECT went_back FROM installation", NULL, 0);
    db_ask(commit->db, &held, "SELECT 1 FROM pools WHERE is_held = 1");
    if (db_first_integer(&copy) == 0)
        return db_rows(&held) > 0;
    recovery_declare(commit, now_ms);
    return true;
}

void recovery_await_drive(struct commit *commit, const char *pool, const char *slot,
                          const struct drive_status *status, int64_t now_ms)
{
    struct db_result held;

    DB_ASK(commit->db, &held, "SELECT is_held FROM pools WHERE name = $1 AND inn = $2",
           db_text(pool), db_text(status->inn));
    if (db_first_integer(&held) == 0)
        return;
    DB_RUN(commit->db, NULL,
           "INSERT INTO drives (serial, inn, last_slot, first_number, last_number, is_unread,"
           " pace_number, pace_ms, checked_ms, format) VALUES ($1, $2, $3, 0, 0, 1, $4, $5, $5, $6)"
           " ON CONFLICT (serial) DO UPDATE SET retired_ms = NULL"
           " WHERE drives.is_unread = 1 AND drives.written_off_ms IS NULL",
           db_text(status->serial), db_text(status->inn), db_text(slot),
           db_integer(status->last_number), db_integer(now_ms), db_integer(status->format));
    commit_notify(commit, (struct notice){.kind = NOTICE_WATCH});
}

/* A drive may move between the pools of one INN, so they all wait for each other's. */
const char *recovery_obstacles(struct commit *commit, const char *pool)
{
    struct db_result result;
    struct buffer text = {0};

    DB_ASK(commit->db, &result,
           "SELECT coalesce(d.slot, 'seen in ' || d.last_slot), d.serial FROM drives d"
           " WHERE d.is_unread = 1 AND d.retired_ms IS NULL"
           " AND d.inn = (SELECT inn FROM pools WHERE name = $1)"
           " UNION ALL SELECT s.name, NULL FROM slots s JOIN pools p ON p.name = s.pool"
           " WHERE s.mode <> $2 AND p.inn = (SELECT inn FROM pools WHERE name = $1)"
           " AND NOT EXISTS (SELECT 1 FROM drives WHERE slot = s.name) ORDER BY 1",
           db_text(pool), db_integer(MODE_VACANT));
    if (db_rows(&result) == 0)
        return NULL;
    buffer_format(&text, "%zu yet to be read", db_rows(&result));
    for (size_t i = 0; i < db_rows(&result) && i < NAMED_MAX; i++) {
        struct db_row row = db_row(&result, i);
        const char *slot = db_take_text(&row), *serial = db_take_text(&row);

        buffer_format(&text, "%s %s (%s)", i == 0 ? ":" : ",", slot,
                      serial != NULL ? serial : "no drive seen");
    }

    const char *obstacles = arena_copy_text(&commit->arena, buffer_text(&text));
    buffer_clear(&text);
    return obstacles;
}

const char *recovery_release(struct commit *commit, const char *pool)
{
    const char *obstacles = recovery_obstacles(commit, pool);

    if (obstacles != NULL)
        return arena_format(&commit->arena, "The pool cannot be released with %s.", obstacles);
    DB_RUN(commit->db, NULL, "UPDATE pools SET is_held = 0 WHERE name = $1", db_text(pool));
    recovery_tell_slots(commit, pool);
    return NULL;
}

void recovery_watch(struct commit *commit, int64_t now_ms)
{
    struct db_result result;
    struct buffer wanted = {0};

    db_ask(commit->db, &result, "SELECT name FROM pools WHERE is_held = 1 ORDER BY name");
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        struct review review = {.subject = db_take_text(&row)};

        review.detail = recovery_obstacles(commit, review.subject);
        review.is_ready = review.detail == NULL;
        if (review.is_ready)
            review.detail = "every drive has been read or written off";
        buffer_add(&wanted, &review, sizeof review);
    }
    reviews_uphold(commit, REASON_POOL_HELD, &wanted, now_ms);
    buffer_clear(&wanted);
}
