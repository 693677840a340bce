#include "store/watch.h"

#include <stdlib.h>

#include "base/map.h"
#include "store/finds.h"
#include "store/nodes.h"
#include "store/queue.h"
#include "store/receipts.h"
#include "store/recovery.h"
#include "store/repairs.h"
#include "store/reviews.h"
#include "store/slots.h"

enum { NAMED_MAX = 8 }; /* slots in one review; the rest are only counted */

struct round {
    struct commit *commit;
    const struct policy *policy;
    int64_t now_ms;
    const struct slot_record *slots;
    size_t slot_count;
};

/* The slots of one device that share one trouble. */
struct group {
    struct review review;
    size_t count;
    const char *names;
};

/* A slot that an operator has stopped is no outage, and one that retires is given longer. */
static bool is_out(const struct round *round, const struct slot_record *slot)
{
    int64_t for_ms = llabs(round->now_ms - slot->troubled_ms);

    if (slot->troubled_ms == 0 || reason_is_block(slot->reason))
        return false;
    if (slot->mode == MODE_RETIRING)
        return for_ms >= round->policy->stall_ms;
    return slot->mode == MODE_WORKING && for_ms >= round->policy->outage_ms;
}

static bool calls_for(const struct round *round, const struct slot_record *slot, enum reason kind)
{
    if (kind == REASON_OUTAGE)
        return is_out(round, slot);
    return slot->drive.id != 0 && wear_calls_for(&slot->drive.wear, round->policy, kind);
}

static void join(struct arena *arena, struct group *group, const struct slot_record *slot)
{
    if (group->count++ == 0)
        group->names = slot->name;
    else if (group->count <= NAMED_MAX)
        group->names = arena_format(arena, "%s, %s", group->names, slot->name);
}

/* One review for each device and cause, however many slots it has. */
static void watch_devices(const struct round *round, enum reason kind)
{
    struct arena *arena = &round->commit->arena;
    struct buffer groups = {0}, wanted = {0};
    struct map by_key = {0};

    for (const struct slot_record *slot = round->slots; slot < round->slots + round->slot_count;
         slot++) {
        if (!calls_for(round, slot, kind))
            continue;
        struct review review = {.subject = slot->device,
                                .cause = kind == REASON_OUTAGE ? slot->reason : REASON_NONE};
        const char *key = reviews_key(round->commit, &review);
        struct group *group = map_get(&by_key, key);

        if (group == NULL) {
            group = arena_new(arena, 1, sizeof *group);
            group->review = review;
            map_put(&by_key, key, group);
            buffer_add(&groups, &group, sizeof(struct group *));
        }
        join(arena, group, slot);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&groups, struct group *); i++) {
        struct group *group = BUFFER_ITEMS(&groups, struct group *)[i];

        group->review.detail =
            group->count <= NAMED_MAX
                ? group->names
                : arena_format(arena, "%s and %zu more", group->names, group->count - NAMED_MAX);
        buffer_add(&wanted, &group->review, sizeof group->review);
    }
    reviews_uphold(round->commit, kind, &wanted, round->now_ms);
    map_clear(&by_key, NULL);
    buffer_clear(&wanted);
    buffer_clear(&groups);
}

/* If each of its slots stands under a review, that is cause enough. */
static bool is_explained(const struct round *round, const char *pool)
{
    bool has_slots = false;

    for (size_t i = 0; i < round->slot_count; i++) {
        const struct slot_record *slot = &round->slots[i];

        if (!text_equal(slot->pool, pool))
            continue;
        if (!is_out(round, slot) && !reason_is_block(slot->reason))
            return false;
        has_slots = true;
    }
    return has_slots;
}

/* Receipts that wait out a hold or for a predecessor have timers of their own. */
static void watch_queues(const struct round *round)
{
    struct db_result result;
    struct buffer wanted = {0};

    queue_ask_stalled(round->commit, &result, round->now_ms - round->policy->stall_ms);
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        struct review review = {.subject = db_take_text(&row)};

        if (!is_explained(round, review.subject))
            buffer_add(&wanted, &review, sizeof review);
    }
    reviews_uphold(round->commit, REASON_STALLED, &wanted, round->now_ms);
    buffer_clear(&wanted);
}

/* A slot opens the review of its own doubt, so one that no node holds needs it opened here. */
static void watch_attempts(const struct round *round)
{
    struct commit *commit = round->commit;
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT d.id, d.slot, d.last_number, r.sequence" FROM_SENT
           " AND abs($1 - d.attempt_ms) >= $2 AND NOT EXISTS"
           " (SELECT 1 FROM slots WHERE name = d.slot AND holder IS NOT NULL) ORDER BY d.id",
           db_integer(round->now_ms), db_integer(round->policy->doubt_ms));
    for (size_t i = 0; i < db_rows(&result); i++) {
        struct db_row row = db_row(&result, i);
        struct review review = {.kind = REASON_DOUBT, .in_doubt = true, .opened_ms = round->now_ms};

        review.drive = db_take_integer(&row);
        review.slot = db_take_text(&row);
        review.recorded_number = (uint32_t)db_take_integer(&row);
        review.receipt = db_take_integer(&row);
        review.detail = reason_words(REASON_NO_NODE).meaning;
        DB_RUN(commit->db, NULL, "UPDATE drives SET version = version + 1 WHERE id = $1",
               db_integer(review.drive));
        receipts_apply(commit, review.receipt,
                       &(struct change){.input = LIFE_UNSETTLED,
                                        .now_ms = round->now_ms,
                                        .slot = review.slot,
                                        .drive = review.drive});
        reviews_open(commit, &review);
    }
}

static void run(struct commit *commit, struct job *base)
{
    struct watch_job *job = CONTAINER_OF(base, struct watch_job, job);
    struct round round = {commit, &job->policy, base->now_ms};

    round.slot_count = slots_read_all(commit, &round.slots);
    watch_devices(&round, REASON_OUTAGE);
    watch_devices(&round, REASON_DRIVE_ENDING);
    watch_devices(&round, REASON_OFD_BACKLOG);
    watch_devices(&round, REASON_CLOCK_DRIFT);
    watch_queues(&round);
    watch_attempts(&round);
    nodes_watch(commit, job->policy.outage_ms, base->now_ms);
    recovery_watch(commit, base->now_ms);
    finds_watch(commit, base->now_ms);
    job->newly_overdue = reviews_mark_overdue(commit, job->policy.overdue_ms, base->now_ms);
    job->is_eager = repairs_watch(commit, base->now_ms) || job->newly_overdue > 0;
}

void store_watch(struct store *store, struct watch_job *job)
{
    static const struct job_kind kind = {.run = run};

    store_submit(store, &job->job, &kind);
}
