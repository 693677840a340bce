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
    int64_t lane, shunned_drive, shunned_until_ms;
    unsigned formats;
};

/* The claims of one pool, and the heads of its lanes. */
struct hand {
    struct queue_claim **claims;
    size_t count;
    struct db_result lanes[LANE_COUNT];
};

void queue_add(struct commit *commit, const struct queue_place *place)
{
    bool is_refused = place->shunned_drive != 0;

    DB_RUN(commit->db, NULL, "INSERT INTO queue VALUES ($1, $2, $3, $4, $5, $6)",
           db_text(place->pool), db_integer(is_refused ? LANE_REFUSED : place->formats),
           db_integer(place->receipt), db_integer(place->formats), db_key(place->shunned_drive),
           db_key(is_refused ? place->now_ms + SHUN_MS : 0));
    commit_notify(commit, (struct notice){.kind = NOTICE_QUEUED,
                                          .receipt = place->receipt,
                                          .pool = place->pool,
                                          .formats = place->formats,
                                          .shunned_drive = place->shunned_drive});
}

static int compare_claims(const void *a, const void *b)
{
    return strcmp((*(struct queue_claim *const *)a)->pool, (*(struct queue_claim *const *)b)->pool);
}

static int compare_tickets(const void *a, const void *b)
{
    int64_t first = ((const struct ticket *)a)->receipt;
    int64_t second = ((const struct ticket *)b)->receipt;

    return (first > second) - (first < second);
}

static void read_lanes(struct commit *commit, struct hand *hand)
{
    for (int64_t lane = 0; lane < LANE_COUNT; lane++)
        DB_RUN(commit->db, &hand->lanes[lane],
               "SELECT receipt, formats, shunned_drive, shunned_until_ms FROM queue"
               " WHERE pool = $1 AND lane = $2 ORDER BY receipt LIMIT $3",
               db_text(hand->claims[0]->pool), db_integer(lane),
               db_integer((int64_t)hand->count + (lane == LANE_REFUSED ? REFUSED_WINDOW : 0)));
}

/* Oldest first. */
static size_t gather_tickets(struct commit *commit, const struct hand *hand,
                             struct ticket **tickets)
{
    size_t count = 0;

    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        count += db_rows(&hand->lanes[lane]);
    struct ticket *ticket = *tickets = arena_new(&commit->arena, count, sizeof **tickets);
    for (size_t lane = 0; lane < LANE_COUNT; lane++) {
        for (size_t i = 0; i < db_rows(&hand->lanes[lane]); i++, ticket++) {
            struct db_row row = db_row(&hand->lanes[lane], i);

            ticket->lane = (int64_t)lane;
            ticket->receipt = db_take_integer(&row);
            ticket->formats = (unsigned)db_take_integer(&row);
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

static void deal_hand(struct commit *commit, const struct hand *hand)
{
    struct ticket *tickets;
    size_t count = gather_tickets(commit, hand, &tickets), first = 0;

    for (size_t i = 0; i < hand->count; i++) {
        struct queue_claim *claim = hand->claims[i];

        while (first < count && tickets[first].receipt == 0)
            first++;
        size_t next = first;
        while (next < count && !suits(&tickets[next], claim))
            next++;
        claim->receipt = next < count ? tickets[next].receipt : 0;
        if (claim->receipt == 0)
            continue;
        DB_RUN(commit->db, NULL, "DELETE FROM queue WHERE pool = $1 AND lane = $2 AND receipt = $3",
               db_text(claim->pool), db_integer(tickets[next].lane), db_integer(claim->receipt));
        tickets[next].receipt = 0;
    }
}

void queue_deal(struct commit *commit, struct queue_claim **claims, size_t count)
{
    size_t hand_count = 0;

    qsort(claims, count, sizeof(struct queue_claim *), compare_claims);
    for (size_t i = 0; i < count; i++)
        hand_count += i == 0 || compare_claims(&claims[i - 1], &claims[i]) != 0;

    struct hand *hands = arena_new(&commit->arena, hand_count, sizeof *hands);
    for (size_t i = 0, next = 0; i < hand_count; i++) {
        hands[i].claims = claims + next;
        for (; next < count && compare_claims(hands[i].claims, &claims[next]) == 0; next++)
            hands[i].count++;
        read_lanes(commit, &hands[i]);
    }
    db_sync(commit->db);
    for (size_t i = 0; i < hand_count; i++)
        deal_hand(commit, &hands[i]);
}
