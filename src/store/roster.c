#include "store/roster.h"

#include "base/map.h"
#include "core/placement.h"
#include "store/pools.h"
#include "store/slots.h"

struct node {
    const char *name;
    size_t index;
    bool is_alive, is_leaving;
};

struct offer {
    const struct node *node;
    struct enrolled_slot slot;
    int64_t failures;
    struct offer *next;
};

/* A slot that is offered. */
struct post {
    struct offer *offers;
    size_t offer_count;
    const struct offer *chosen; /* whose pool and endpoint are the slot's */

    /* Its row, if it has one. */
    bool is_recalled, is_deserted;
    int64_t position;
    const char *pool, *endpoint, *holder, *attempt_endpoint;
};

struct roster {
    struct commit *commit;
    int64_t stamp, now_ms;
    struct node *nodes;
    size_t node_count;
    struct post *posts; /* by node and then as configured */
    size_t post_count;
    struct buffer desertions; /* reports of the slots that are left with no node */
    struct map nodes_by_name, posts_by_name, changed_pools;
};

void roster_offer(struct commit *commit, const struct enrolment *enrolment)
{
    DB_RUN(commit->db, NULL, "DELETE FROM offers WHERE node = $1", db_text(enrolment->node));
    for (size_t i = 0; i < enrolment->slot_count; i++) {
        const struct enrolled_slot *slot = &enrolment->slots[i];

        DB_RUN(commit->db, NULL, "INSERT INTO offers VALUES ($1, $2, $3, $4, $5, $6, 0)",
               db_text(slot->name), db_text(enrolment->node), db_integer((int64_t)i),
               db_text(slot->pool), db_text(slot->device), db_text(slot->endpoint));
    }
}

void roster_release(struct commit *commit, const struct grant *grants, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (grants[i].is_unreachable)
            DB_RUN(commit->db, NULL,
                   "UPDATE offers SET failures = 1 + (SELECT max(failures) FROM offers"
                   " WHERE slot = $1) WHERE slot = $1"
                   " AND node = (SELECT holder FROM slots WHERE name = $1 AND epoch = $2)",
                   db_text(grants[i].slot), db_integer(grants[i].epoch));
    for (size_t i = 0; i < count; i++)
        DB_RUN(commit->db, NULL, "UPDATE slots SET holder = NULL WHERE name = $1 AND epoch = $2",
               db_text(grants[i].slot), db_integer(grants[i].epoch));
}

void roster_forgive(struct commit *commit, const char *slot)
{
    DB_RUN(commit->db, NULL,
           "UPDATE offers SET failures = 0 WHERE slot = $1 AND EXISTS (SELECT 1 FROM offers o"
           " JOIN slots s ON s.name = o.slot AND s.holder = o.node"
           " WHERE o.slot = $1 AND o.failures > 0)",
           db_text(slot));
}

/* Reading */

static void take_nodes(struct roster *roster, const struct db_result *result)
{
    roster->node_count = db_rows(result);
    roster->nodes = arena_new(&roster->commit->arena, roster->node_count, sizeof(struct node));
    for (size_t i = 0; i < roster->node_count; i++) {
        struct db_row row = db_row(result, i);
        struct node *node = &roster->nodes[i];

        node->index = i;
        node->name = db_take_text(&row);
        node->is_alive = db_take_integer(&row) != 0;
        node->is_leaving = db_take_integer(&row) != 0;
        map_put(&roster->nodes_by_name, node->name, node);
    }
}

static void take_offers(struct roster *roster, const struct db_result *result)
{
    struct arena *arena = &roster->commit->arena;
    struct offer *offers = arena_new(arena, db_rows(result), sizeof *offers);

    roster->posts = arena_new(arena, db_rows(result), sizeof(struct post));
    for (size_t i = 0; i < db_rows(result); i++) {
        struct db_row row = db_row(result, i);
        struct offer *offer = &offers[i];

        offer->node = map_get(&roster->nodes_by_name, db_take_text(&row));
        offer->slot.name = db_take_text(&row);
        offer->slot.pool = db_take_text(&row);
        offer->slot.device = db_take_text(&row);
        offer->slot.endpoint = db_take_text(&row);
        offer->failures = db_take_integer(&row);

        struct post *post = map_get(&roster->posts_by_name, offer->slot.name);
        if (post == NULL) {
            post = &roster->posts[roster->post_count++];
            map_put(&roster->posts_by_name, offer->slot.name, post);
        }
        offer->next = post->offers;
        post->offers = offer;
        post->offer_count++;
    }
}

static void note_changed(struct roster *roster, const char *pool)
{
    if (pool != NULL)
        (void)map_add(&roster->changed_pools, pool, pool);
}

static void take_rows(struct roster *roster, const struct db_result *result)
{
    for (size_t i = 0; i < db_rows(result); i++) {
        struct db_row row = db_row(result, i);
        const char *name = db_take_text(&row), *pool = db_take_text(&row);
        struct post *post = map_get(&roster->posts_by_name, name);

        if (post == NULL) {
            DB_RUN(roster->commit->db, NULL, "DELETE FROM slots WHERE name = $1", db_text(name));
            note_changed(roster, pool);
            continue;
        }
        post->pool = pool;
        post->position = db_take_integer(&row);
        post->endpoint = db_take_text(&row);
        post->holder = db_take_text(&row);
        post->is_recalled = db_take_integer(&row) != 0;
        post->is_deserted = db_take_integer(&row) == REASON_NO_NODE;
        post->attempt_endpoint = db_take_text(&row);
    }
}

/* Deciding */

/* Where nodes disagree, a live one wins; then one that can fence the open attempt; then the old. */
static int merit_of(const struct post *post, const struct offer *offer)
{
    const struct enrolled_slot *slot = &offer->slot;

    return 4 * offer->node->is_alive + 2 * text_equal(slot->endpoint, post->attempt_endpoint) +
           (text_equal(slot->endpoint, post->endpoint) && text_equal(slot->pool, post->pool));
}

static struct placement place_of(const struct roster *roster, struct post *post)
{
    struct bidder *bidders = arena_new(&roster->commit->arena, post->offer_count, sizeof *bidders);
    struct placement place = {.bidders = bidders, .holder = NO_NODE};
    const struct node *holder =
        post->holder == NULL ? NULL : map_get(&roster->nodes_by_name, post->holder);

    post->chosen = post->offers;
    for (const struct offer *offer = post->offers; offer != NULL; offer = offer->next)
        if (merit_of(post, offer) >= merit_of(post, post->chosen))
            post->chosen = offer;
    for (const struct offer *offer = post->offers; offer != NULL; offer = offer->next)
        if (offer->node->is_alive && !offer->node->is_leaving &&
            text_equal(offer->slot.endpoint, post->chosen->slot.endpoint) &&
            text_equal(offer->slot.pool, post->chosen->slot.pool))
            bidders[place.bidder_count++] = (struct bidder){offer->node->index, offer->failures};
    if (holder != NULL && holder->is_alive) {
        place.holder = (int64_t)holder->index;
        place.is_recalled = post->is_recalled;
    }
    return place;
}

/* Writing */

static void write_row(struct roster *roster, struct post *post, int64_t position)
{
    const struct enrolled_slot *slot = &post->chosen->slot;
    struct db *db = roster->commit->db;

    if (text_equal(slot->pool, post->pool) && text_equal(slot->endpoint, post->endpoint)) {
        if (position != post->position)
            DB_RUN(db, NULL, "UPDATE slots SET position = $2 WHERE name = $1", db_text(slot->name),
                   db_integer(position));
        return;
    }
    DB_RUN(db, NULL,
           "INSERT INTO slots (name, position, pool, device, endpoint) VALUES ($1, $2, $3, $4, $5)"
           " ON CONFLICT (name) DO UPDATE SET position = $2, pool = $3, endpoint = $5, health = 0,"
           " reason = 0, troubled_ms = NULL, detail = NULL",
           db_text(slot->name), db_integer(position), db_text(slot->pool), db_text(slot->device),
           db_text(slot->endpoint));
    post->is_deserted = false;
    note_changed(roster, post->pool);
    note_changed(roster, slot->pool);
}

/* Trouble stays on record until the new holder says otherwise, so that an outage keeps its age. */
static void grant(const struct roster *roster, const char *slot, const char *node)
{
    DB_RUN(roster->commit->db, NULL,
           "UPDATE slots SET holder = $2, epoch = $3, is_recalled = 0,"
           " health = CASE WHEN reason IN (0, $4) THEN $5 ELSE health END,"
           " reason = CASE WHEN reason = $4 THEN 0 ELSE reason END,"
           " troubled_ms = CASE WHEN reason <> $4 THEN troubled_ms END WHERE name = $1",
           db_text(slot), db_text(node), db_integer(roster->stamp), db_integer(REASON_NO_NODE),
           db_integer(HEALTH_STARTING));
}

static void desert(struct roster *roster, const char *slot)
{
    struct report_job *report = arena_new(&roster->commit->arena, 1, sizeof *report);
    struct job *job = &report->job;

    DB_RUN(roster->commit->db, NULL, "UPDATE slots SET holder = NULL, epoch = $2 WHERE name = $1",
           db_text(slot), db_integer(roster->stamp));
    *report = (struct report_job){.job.now_ms = roster->now_ms,
                                  .slot = slot,
                                  .epoch = roster->stamp,
                                  .condition = {HEALTH_OFFLINE, REASON_NO_NODE}};
    buffer_add(&roster->desertions, &job, sizeof(struct job *));
}

static void write_holder(struct roster *roster, const struct post *post,
                         const struct placement *place)
{
    const char *slot = post->chosen->slot.name;
    const char *node = place->holder == NO_NODE ? NULL : roster->nodes[place->holder].name;

    if (node == NULL && (!post->is_deserted || post->holder != NULL)) {
        desert(roster, slot);
    } else if (node != NULL && !text_equal(node, post->holder)) {
        grant(roster, slot, node);
    } else if (place->is_recalled && !post->is_recalled) {
        DB_RUN(roster->commit->db, NULL, "UPDATE slots SET is_recalled = 1 WHERE name = $1",
               db_text(slot));
    }
}

static void read_roster(struct roster *roster)
{
    struct db *db = roster->commit->db;
    struct db_result nodes, offers, rows;

    /* A dead node's offer only keeps a slot in sight that no live node has. */
    db_run(db, NULL,
           "DELETE FROM offers WHERE node IN (SELECT name FROM nodes WHERE is_alive = 0)"
           " AND EXISTS (SELECT 1 FROM offers o JOIN nodes n ON n.name = o.node"
           " WHERE o.slot = offers.slot AND n.is_alive = 1)",
           NULL, 0);
    db_run(db, &nodes, "SELECT name, is_alive, is_leaving FROM nodes ORDER BY name", NULL, 0);
    db_run(db, &offers,
           "SELECT o.node, o.slot, o.pool, o.device, o.endpoint, o.failures FROM offers o"
           " JOIN nodes n ON n.name = o.node ORDER BY o.node, o.position",
           NULL, 0);
    db_ask(db, &rows,
           "SELECT s.name, s.pool, s.position, s.endpoint, s.holder, s.is_recalled, s.reason,"
           " d.attempt_endpoint FROM slots s LEFT JOIN drives d ON d.slot = s.name"
           " ORDER BY s.position");
    take_nodes(roster, &nodes);
    take_offers(roster, &offers);
    take_rows(roster, &rows);
}

static void learn_formats(const struct roster *roster)
{
    struct db_result pools;

    db_ask(roster->commit->db, &pools, "SELECT name FROM pools ORDER BY name");
    for (size_t i = 0; i < db_rows(&pools); i++) {
        struct db_row row = db_row(&pools, i);
        const char *pool = db_take_text(&row);

        if (map_get(&roster->changed_pools, pool) != NULL)
            pools_learn_formats(roster->commit, pool);
    }
}

void roster_arrange(struct commit *commit, int64_t stamp, int64_t now_ms)
{
    struct roster roster = {commit, stamp, now_ms};

    read_roster(&roster);

    struct placement *places = arena_new(&commit->arena, roster.post_count, sizeof *places);
    for (size_t i = 0; i < roster.post_count; i++)
        places[i] = place_of(&roster, &roster.posts[i]);
    placement_make(places, roster.post_count, roster.node_count);
    for (size_t i = 0; i < roster.post_count; i++)
        write_row(&roster, &roster.posts[i], (int64_t)i + 1);
    for (size_t i = 0; i < roster.post_count; i++)
        write_holder(&roster, &roster.posts[i], &places[i]);
    slots_report(commit, BUFFER_ITEMS(&roster.desertions, struct job *),
                 BUFFER_COUNT(&roster.desertions, struct job *));
    learn_formats(&roster);
    DB_RUN(commit->db, NULL, "UPDATE installation SET roster = $1", db_integer(stamp));
    commit_notify(commit, (struct notice){.kind = NOTICE_ROSTER, .stamp = stamp});
    buffer_clear(&roster.desertions);
    map_clear(&roster.changed_pools, NULL);
    map_clear(&roster.posts_by_name, NULL);
    map_clear(&roster.nodes_by_name, NULL);
}
