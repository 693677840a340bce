#include "store/queue.h"

#include <stdlib.h>

/* The other lanes are numbered by their set of formats. */
enum { LANE_REFUSED = 0, LANE_COUNT = FORMAT_ANY + 1 };

enum {
    SHUN_MS = 10000,
    REFUSED_WINDOW = 64, /* how far a drive looks past the receipts that it has refused */
};

struct ticket {
    int64_t receipt; /* 0 once taken */
    int64_t rank, lane, shunned_drive, shunned_until_ms;
    unsigned formats;
};

/* The claims of one pool, and the heads of its lanes. */
struct pool_claims {
    struct queue_claim **claims;
    size_t count;
    struct db_result lanes[LANE_COUNT];
    struct db_result pool; /* the formats of its drives; no row while it is held */
};

static int64_t lane_of(const struct standing *standing)
{
    return standing->life.refused_by != 0 ? LANE_REFUSED : standing->formats;
}

/* The lowest goes first. */
static int64_t rank_of(int64_t priority)
{
    return PRIORITY_MAX - priority;
}

static void add_pin(struct commit *commit, const struct standing *standing, bool is_ready)
{
    DB_RUN(commit->db, NULL,
           "INSERT INTO pins VALUES ($1, $2, $3, $4)"
           " ON CONFLICT (pool, slot, receipt) DO UPDATE SET is_ready = $4",
           db_text(standing->pool), db_text(standing->pinned_slot), db_integer(standing->sequence),
           db_integer(is_ready));
}

static void remove_pin(struct commit *commit, const char *pool, const char *slot, int64_t receipt)
{
    DB_RUN(commit->db, NULL, "DELETE FROM pins WHERE pool = $1 AND slot = $2 AND receipt = $3",
           db_text(pool), db_text(slot), db_integer(receipt));
}

static void remove_ticket(struct commit *commit, const char *pool, const struct ticket *ticket)
{
    DB_RUN(commit->db, NULL,
           "DELETE FROM queue WHERE pool = $1 AND lane = $2 AND rank = $3 AND receipt = $4",
           db_text(pool), db_integer(ticket->lane), db_integer(ticket->rank),
           db_integer(ticket->receipt));
}

static void wake_pinned(struct commit *commit, const struct standing *standing)
{
    commit_notify(commit, (struct notice){.kind = NOTICE_PINNED, .slot = standing->pinned_slot});
}

void queue_add(struct commit *commit, const struct standing *standing, int64_t now_ms)
{
    int64_t shunned_drive = standing->life.refused_by;

    if (standing->pinned_slot != NULL) {
        add_pin(commit, standing, true);
        wake_pinned(commit, standing);
        return;
    }
    DB_RUN(commit->db, NULL, "INSERT INTO queue VALUES ($1, $2, $3, $4, $5, $6, $7)",
           db_text(standing->pool), db_integer(lane_of(standing)),
           db_integer(rank_of(standing->priority)), db_integer(standing->sequence),
           db_integer(standing->formats), db_key(shunned_drive),
           db_key(shunned_drive != 0 ? now_ms + SHUN_MS : 0));
    commit_notify(commit, (struct notice){.kind = NOTICE_QUEUED,
                                          .pool = standing->pool,
                                          .formats = standing->formats,
                                          .shunned_drive = shunned_drive});
}

void queue_reserve(struct commit *commit, const struct standing *standing)
{
    if (standing->pinned_slot != NULL)
        add_pin(commit, standing, false);
}

void queue_remove(struct commit *commit, const struct standing *standing)
{
    if (standing->pinned_slot == NULL) {
        remove_ticket(
            commit, standing->pool,
            &(struct ticket){standing->sequence, rank_of(standing->priority), lane_of(standing)});
        return;
    }
    remove_pin(commit, standing->pool, standing->pinned_slot, standing->sequence);
    wake_pinned(commit, standing);
}

void queue_ask_stalled(struct commit *commit, struct db_result *pools, int64_t since_ms)
{
    /* `lines` steps through each pool's pinned slots, and ends with a NULL for its own queue. */
    DB_ASK(commit->db, pools,
           "WITH RECURSIVE lines (pool, slot) AS ("
           "SELECT name, (SELECT min(slot) FROM pins WHERE pool = name) FROM pools"
           " WHERE is_held = 0 AND queued > 0 UNION ALL"
           " SELECT l.pool, (SELECT min(slot) FROM pins WHERE pool = l.pool AND slot > l.slot)"
           " FROM lines l WHERE l.slot IS NOT NULL),"
           " lanes (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM lanes WHERE n + 1 < $2),"
           " ranks (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM ranks WHERE n < $3),"
           " heads (pool, receipt) AS ("
           "SELECT l.pool, (SELECT min(receipt) FROM pins WHERE pool = l.pool AND slot = l.slot)"
           " FROM lines l UNION ALL SELECT l.pool, (SELECT min(receipt) FROM queue"
           " WHERE pool = l.pool AND lane = lanes.n AND rank = ranks.n)"
           " FROM lines l, lanes, ranks WHERE l.slot IS NULL)"
           " SELECT DISTINCT h.pool FROM heads h WHERE (SELECT 1 FROM receipts r"
           " WHERE r.sequence = h.receipt AND r.accepted_ms <= $1 AND r.not_before_ms <= $1) = 1"
           " ORDER BY h.pool",
           db_integer(since_ms), db_integer(LANE_COUNT), db_integer(PRIORITY_MAX));
}

static int compare_claims(const void *a, const void *b)
{
    return strcmp((*(struct queue_claim *const *)a)->pool, (*(struct queue_claim *const *)b)->pool);
}

static int compare_tickets(const void *a, const void *b)
{
    const struct ticket *first = a, *second = b;

    if (first->rank != second->rank)
        return first->rank < second->rank ? -1 : 1;
    return (first->receipt > second->receipt) - (first->receipt < second->receipt);
}

static void read_lanes(struct commit *commit, struct pool_claims *group)
{
    DB_RUN(commit->db, &group->pool,
           "SELECT CASE WHEN unseen_slots = 0 THEN formats ELSE 0 END FROM pools"
           " WHERE name = $1 AND is_held = 0",
           db_text(group->claims[0]->pool));
    for (size_t i = 0; i < group->count; i++)
        DB_RUN(commit->db, &group->claims[i]->pin,
               "SELECT receipt, is_ready FROM pins WHERE pool = $1 AND slot = $2"
               " ORDER BY receipt LIMIT 1",
               db_text(group->claims[i]->pool), db_text(group->claims[i]->slot));
    for (int64_t lane = 0; lane < LANE_COUNT; lane++)
        DB_RUN(commit->db, &group->lanes[lane],
               "SELECT rank, receipt, formats, shunned_drive, shunned_until_ms FROM queue"
               " WHERE pool = $1 AND lane = $2 ORDER BY rank, receipt LIMIT $3",
               db_text(group->claims[0]->pool), db_integer(lane),
               db_integer((int64_t)group->count + (lane == LANE_REFUSED ? REFUSED_WINDOW : 0)));
}

/* In the order that they are to be taken. */
static size_t gather_tickets(struct commit *commit, const struct pool_claims *group,
                             struct ticket **tickets)
{
    int64_t pool_formats = db_first_integer(&group->pool);
    size_t count = 0;

    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        count += db_rows(&group->lanes[lane]);
    struct ticket *ticket = *tickets = arena_new(&commit->arena, count, sizeof **tickets);
    for (size_t lane = 0; lane < LANE_COUNT; lane++) {
        for (size_t i = 0; i < db_rows(&group->lanes[lane]); i++, ticket++) {
            struct db_row row = db_row(&group->lanes[lane], i);

            ticket->lane = (int64_t)lane;
            ticket->rank = db_take_integer(&row);
            ticket->receipt = db_take_integer(&row);
            ticket->formats = (unsigned)db_take_integer(&row);
            if (pool_formats != 0 && (ticket->formats & pool_formats) == 0)
                ticket->formats = FORMAT_ANY; /* so that it is taken, and sent to review */
            ticket->shunned_drive = db_take_integer(&row);
            ticket->shunned_until_ms = db_take_integer(&row);
        }
    }
    qsort(*tickets, count, sizeof **tickets, compare_tickets);
    return count;
}

static bool suits(const struct ticket *ticket, const struct queue_claim *claim)
{
    /* A wait longer than SHUN_MS means that the clock has been set back. */
    int64_t wait_ms = ticket->shunned_until_ms - claim->now_ms;
    bool is_shunned = ticket->shunned_drive == claim->drive && wait_ms > 0 && wait_ms <= SHUN_MS;

    return ticket->receipt != 0 && (ticket->formats & claim->format) != 0 && !is_shunned;
}

/* Takes the head of the slot's own line, if that is ready and ahead of `rival`, or there is none.
 */
static bool take_pin(struct commit *commit, struct queue_claim *claim, const struct ticket *rival)
{
    if (db_rows(&claim->pin) == 0)
        return false;

    struct db_row row = db_row(&claim->pin, 0);
    struct ticket pin = {db_take_integer(&row), rank_of(0)};
    if (db_take_integer(&row) == 0 || (rival != NULL && compare_tickets(rival, &pin) < 0))
        return false;
    claim->receipt = pin.receipt;
    remove_pin(commit, claim->pool, claim->slot, pin.receipt);

    /* The slot may have been the one that was woken for the rival. */
    if (rival != NULL)
        commit_notify(commit, (struct notice){.kind = NOTICE_QUEUED,
                                              .pool = claim->pool,
                                              .formats = rival->formats,
                                              .shunned_drive = rival->shunned_drive});
    return true;
}

static void serve_pool(struct commit *commit, const struct pool_claims *group)
{
    struct ticket *tickets;
    size_t count = gather_tickets(commit, group, &tickets), first = 0;

    for (size_t i = 0; i < group->count; i++) {
        struct queue_claim *claim = group->claims[i];

        while (first < count && tickets[first].receipt == 0)
            first++;
        size_t next = first;
        while (next < count && !suits(&tickets[next], claim))
            next++;
        if (take_pin(commit, claim, next < count ? &tickets[next] : NULL) || next == count)
            continue;
        claim->receipt = tickets[next].receipt;
        remove_ticket(commit, claim->pool, &tickets[next]);
        tickets[next].receipt = 0;
    }
}

void queue_serve(struct commit *commit, struct queue_claim **claims, size_t count)
{
    size_t group_count = 0;

    qsort(claims, count, sizeof(struct queue_claim *), compare_claims);
    for (size_t i = 0; i < count; i++)
        group_count += i == 0 || compare_claims(&claims[i - 1], &claims[i]) != 0;

    struct pool_claims *groups = arena_new(&commit->arena, group_count, sizeof *groups);
    for (size_t i = 0, next = 0; i < group_count; i++) {
        groups[i].claims = claims + next;
        for (; next < count && compare_claims(groups[i].claims, &claims[next]) == 0; next++)
            groups[i].count++;
        read_lanes(commit, &groups[i]);
    }
    db_sync(commit->db);
    for (size_t i = 0; i < group_count; i++)
        if (db_rows(&groups[i].pool) == 1)
            serve_pool(commit, &groups[i]);
}
