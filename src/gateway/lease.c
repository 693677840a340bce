#include "gateway/lease.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/log.h"
#include "base/map.h"
#include "base/memory.h"

enum {
    BEATS_PER_LEASE = 10,
    RETRY_MS = 200,

    /* A beat that moves slots reads them all, so the next waits this many times as long. */
    REST_FACTOR = 2,
};

/* Another node's pulse, and since when it has been seen so. */
struct sighting {
    struct pulse pulse;
    int64_t since_ms;
};

/* Slots given back, with their names. */
struct bundle {
    struct buffer grants;
    struct arena arena;
};

struct lease {
    struct loop *loop;
    struct store *store;
    struct lease_hooks hooks;
    struct timer *timer;
    int64_t lease_ms, token;

    struct enrolment enrolment; /* in `arena` */
    struct arena arena;
    enum presence presence;
    int64_t roster;
    bool is_displaced;

    struct beat_job job, farewell;
    int64_t began_ms, renewed_ms; /* the beat under way; the last that came back */
    int64_t due_ms, rested_ms;    /* the next beat; how soon it may be, if it is wanted */
    bool is_beating, is_wanted;
    struct bundle releasing, to_release;
    struct buffer sightings, silent;
};

static int64_t new_stamp(struct loop *loop)
{
    return nodes_stamp(loop_random_uuid(loop));
}

static void bundle_clear(struct bundle *bundle)
{
    buffer_clear(&bundle->grants);
    arena_clear(&bundle->arena);
}

static void schedule(struct lease *lease)
{
    int64_t at_ms = lease->is_wanted ? lesser(lease->rested_ms, lease->due_ms) : lease->due_ms;

    if (!lease->is_beating && lease->presence != PRESENCE_GONE && at_ms != INT64_MAX)
        timer_start(lease->timer, greater(at_ms - loop_now_ms(lease->loop), 0));
}

static void want_beat(struct lease *lease)
{
    lease->is_wanted = true;
    schedule(lease);
}

/* Watching the others */

/* While this node could not beat, the others may not have been able to, so they are given anew. */
static void note_pulses(struct lease *lease, const struct beat_job *job, int64_t now_ms)
{
    const struct sighting *old = BUFFER_ITEMS(&lease->sightings, struct sighting);
    size_t old_count = BUFFER_COUNT(&lease->sightings, struct sighting);
    struct buffer sightings = {0};

    if (now_ms - lease->renewed_ms > lease->lease_ms / 2)
        old_count = 0;
    for (size_t i = 0; i < job->pulse_count; i++) {
        struct sighting sighting = {job->pulses[i], now_ms};

        for (size_t k = 0; k < old_count; k++)
            if (memcmp(&old[k].pulse, &sighting.pulse, sizeof sighting.pulse) == 0)
                sighting.since_ms = old[k].since_ms;
        buffer_add(&sightings, &sighting, sizeof sighting);
    }
    buffer_clear(&lease->sightings);
    lease->sightings = sightings;
}

/* Lists those whose leases have run out, and returns when the next one's would. */
static int64_t list_silent(struct lease *lease, int64_t now_ms)
{
    const struct sighting *sightings = BUFFER_ITEMS(&lease->sightings, struct sighting);
    int64_t next_ms = INT64_MAX;

    lease->silent.size = 0;
    if (now_ms - lease->renewed_ms > lease->lease_ms / 2)
        return next_ms;
    for (size_t i = 0; i < BUFFER_COUNT(&lease->sightings, struct sighting); i++) {
        int64_t end_ms = sightings[i].since_ms + sightings[i].pulse.lease_ms;

        if (end_ms <= now_ms)
            buffer_add(&lease->silent, &sightings[i].pulse, sizeof(struct pulse));
        next_ms = lesser(next_ms, end_ms);
    }
    return next_ms;
}

/* Beating */

static void log_standing(struct lease *lease, enum beat_result result)
{
    if (result == BEAT_DISPLACED && !lease->is_displaced)
        log_error("another process runs as node %s, and has taken its slots; give each a name of "
                  "its own",
                  lease->enrolment.node);
    if (result == BEAT_REJOINED)
        log_warning("the other nodes had given this one up; it has joined them again");
    lease->is_displaced = result == BEAT_DISPLACED;
}

/* What was given back while the beat was under way is still on its roster, and must not restart. */
static void hand_over_grants(const struct lease *lease, const struct beat_job *job)
{
    const struct grant *released = BUFFER_ITEMS(&lease->to_release.grants, struct grant);
    struct grant *kept = memory_new(job->grant_count, sizeof *kept);
    struct map by_slot = {0};
    size_t count = 0;

    for (size_t i = BUFFER_COUNT(&lease->to_release.grants, struct grant); i-- > 0;)
        (void)map_add(&by_slot, released[i].slot, &released[i]);
    for (size_t i = 0; i < job->grant_count; i++) {
        const struct grant *same = map_get(&by_slot, job->grants[i].slot);

        if (same == NULL || same->epoch != job->grants[i].epoch)
            kept[count++] = job->grants[i];
    }
    map_clear(&by_slot, NULL);
    lease->hooks.on_grants(lease->hooks.context, kept, count, job->result != BEAT_RENEWED);
    free(kept);
}

static void take_result(struct lease *lease, const struct beat_job *job, int64_t now_ms)
{
    const struct lease_hooks *hooks = &lease->hooks;
    bool is_new_roster = job->roster != job->seen_roster;

    log_standing(lease, job->result);
    note_pulses(lease, job, now_ms);
    bundle_clear(&lease->releasing);
    lease->renewed_ms = now_ms;
    lease->roster = job->roster;
    if (is_new_roster || job->result != BEAT_RENEWED)
        hand_over_grants(lease, job);
    if (job->result != BEAT_DISPLACED)
        hooks->on_renewed(hooks->context,
                          lease->lease_ms == 0 ? INT64_MAX : lease->began_ms + lease->lease_ms);
}

static void on_beaten(struct job *job)
{
    struct lease *lease = CONTAINER_OF(job, struct lease, job.job);
    int64_t now_ms = loop_now_ms(lease->loop), pause_ms = lease->lease_ms / BEATS_PER_LEASE;

    if (job->succeeded && lease->presence != PRESENCE_GONE)
        take_result(lease, &lease->job, now_ms);
    lease->is_beating = false;
    if (!job->succeeded) {
        lease->due_ms = lease->rested_ms = now_ms + RETRY_MS;
    } else if (lease->lease_ms == 0) {
        lease->due_ms = INT64_MAX;
    } else {
        lease->due_ms = lesser(lease->began_ms + pause_ms, list_silent(lease, now_ms));
        lease->rested_ms = now_ms + REST_FACTOR * (now_ms - lease->began_ms);
    }
    schedule(lease);
}

static struct beat_job new_beat(struct lease *lease)
{
    return (struct beat_job){.job.now_ms = loop_wall_ms(lease->loop),
                             .enrolment = &lease->enrolment,
                             .stamp = new_stamp(lease->loop),
                             .seen_roster = lease->roster,
                             .presence = lease->presence};
}

/* What a failed beat was to release is offered again, and what has come since waits its turn. */
static void beat(void *context)
{
    struct lease *lease = context;
    struct beat_job *job = &lease->job;

    if (lease->releasing.grants.size == 0) {
        lease->releasing = lease->to_release;
        lease->to_release = (struct bundle){0};
    }
    lease->is_beating = true;
    lease->is_wanted = lease->to_release.grants.size > 0;
    lease->began_ms = loop_now_ms(lease->loop);
    list_silent(lease, lease->began_ms);
    *job = new_beat(lease);
    job->job.done = on_beaten;
    job->released = BUFFER_ITEMS(&lease->releasing.grants, struct grant);
    job->released_count = BUFFER_COUNT(&lease->releasing.grants, struct grant);
    job->silent = BUFFER_ITEMS(&lease->silent, struct pulse);
    job->silent_count = BUFFER_COUNT(&lease->silent, struct pulse);
    store_beat(lease->store, job);
}

void lease_release(struct lease *lease, const struct grant *grant)
{
    struct grant copy = *grant;

    if (lease->lease_ms == 0)
        return;
    copy.slot = arena_copy_text(&lease->to_release.arena, grant->slot);
    buffer_add(&lease->to_release.grants, &copy, sizeof copy);

    /* A rack that no node reaches goes round and round, so its slots wait for the usual beat. */
    if (!grant->is_unreachable)
        want_beat(lease);
}

void lease_refresh(struct lease *lease, int64_t stamp)
{
    if (stamp == 0)
        lease->roster = 0;
    if ((stamp == 0 || stamp != lease->roster) && lease->enrolment.generation > 0)
        want_beat(lease);
}

void lease_leave(struct lease *lease)
{
    if (lease->lease_ms == 0 || lease->presence != PRESENCE_STAYS)
        return;
    lease->presence = PRESENCE_LEAVES;
    want_beat(lease);
}

void lease_end(struct lease *lease)
{
    bool has_peers = lease->lease_ms != 0 && lease->enrolment.generation > 0;

    if (lease->presence == PRESENCE_GONE)
        return;
    lease->presence = PRESENCE_GONE;
    timer_stop(lease->timer);
    if (has_peers) {
        lease->farewell = new_beat(lease);
        store_beat(lease->store, &lease->farewell);
    }
}

/* Enrolling */

static struct enrolment copy_enrolment(struct arena *arena, struct enrolment enrolment)
{
    struct enrolled_pool *pools = arena_new(arena, enrolment.pool_count, sizeof *pools);
    struct enrolled_slot *slots = arena_new(arena, enrolment.slot_count, sizeof *slots);

    for (size_t i = 0; i < enrolment.pool_count; i++)
        pools[i] = (struct enrolled_pool){arena_copy_text(arena, enrolment.pools[i].name),
                                          arena_copy_text(arena, enrolment.pools[i].inn)};
    for (size_t i = 0; i < enrolment.slot_count; i++)
        slots[i] = (struct enrolled_slot){arena_copy_text(arena, enrolment.slots[i].name),
                                          arena_copy_text(arena, enrolment.slots[i].pool),
                                          arena_copy_text(arena, enrolment.slots[i].device),
                                          arena_copy_text(arena, enrolment.slots[i].endpoint)};
    enrolment.pools = pools;
    enrolment.slots = slots;
    enrolment.node = arena_copy_text(arena, enrolment.node);
    enrolment.settings = arena_copy_text(arena, enrolment.settings);
    return enrolment;
}

bool lease_enrol(struct lease *lease, const struct enrolment *enrolment, struct error *error)
{
    struct arena arena = {0};
    struct enrolment copy = copy_enrolment(&arena, *enrolment);

    copy.token = lease->token;
    copy.generation = lease->enrolment.generation + 1;
    copy.lease_ms = lease->lease_ms;
    copy.stamp = new_stamp(lease->loop);
    copy.is_start = copy.generation == 1;
    if (!store_enrol(lease->store, &copy, loop_wall_ms(lease->loop), error)) {
        /* A commit that has failed may yet have happened, and then a beat undoes it. */
        lease_refresh(lease, 0);
        arena_clear(&arena);
        return false;
    }
    arena_clear(&lease->arena);
    lease->arena = arena;
    lease->enrolment = copy;
    lease_refresh(lease, 0);
    return true;
}

struct lease *lease_new(struct loop *loop, struct store *store, int64_t lease_ms,
                        struct lease_hooks hooks)
{
    struct lease *lease = memory_new(1, sizeof *lease);

    *lease =
        (struct lease){loop, store, hooks, timer_new(loop, beat, lease), lease_ms, new_stamp(loop)};
    return lease;
}

void lease_free(struct lease *lease)
{
    if (lease == NULL)
        return;
    timer_free(lease->timer);
    bundle_clear(&lease->releasing);
    bundle_clear(&lease->to_release);
    buffer_clear(&lease->sightings);
    buffer_clear(&lease->silent);
    arena_clear(&lease->arena);
    free(lease);
}
