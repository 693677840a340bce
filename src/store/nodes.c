#include "store/nodes.h"

#include <stdlib.h>

#include "store/reviews.h"
#include "store/roster.h"

enum { REMEMBER_MS = 7 * DAY_MS };

void nodes_join(struct commit *commit, const struct enrolment *enrolment, int64_t now_ms)
{
    struct db *db = commit->db;
    struct db_value name = db_text(enrolment->node), token = db_integer(enrolment->token);

    if (enrolment->lease_ms == 0) {
        DB_RUN(db, NULL, "DELETE FROM offers WHERE node <> $1", name);
        DB_RUN(db, NULL, "DELETE FROM nodes WHERE name <> $1", name);
    }
    DB_RUN(db, NULL,
           "DELETE FROM nodes WHERE is_alive = 0 AND seen_ms < $1"
           " AND NOT EXISTS (SELECT 1 FROM offers WHERE node = nodes.name)",
           db_integer(now_ms - REMEMBER_MS));
    DB_RUN(db, NULL,
           "UPDATE slots SET holder = NULL WHERE holder = $1"
           " AND NOT EXISTS (SELECT 1 FROM nodes WHERE name = $1 AND token = $2 AND is_alive = 1)",
           name, token);
    DB_RUN(db, NULL,
           "INSERT INTO nodes VALUES ($1, $2, $3, 1, 0, 0, $4, $5, $6, $7, $7)"
           " ON CONFLICT (name) DO UPDATE SET token = $2, generation = $3, is_alive = 1,"
           " is_leaving = 0, beats = nodes.beats + 1, lease_ms = $4, version = $5, settings = $6,"
           " enrolled_ms = $7, seen_ms = $7",
           name, token, db_integer(enrolment->generation), db_integer(enrolment->lease_ms),
           db_text(KVIT_VERSION), db_text(enrolment->settings), db_integer(now_ms));
    roster_offer(commit, enrolment);
}

/* Beats */

/* True if any was still where it had been seen. */
static bool bury(struct commit *commit, const struct beat_job *job)
{
    int64_t count = 0;

    for (size_t i = 0; i < job->silent_count; i++) {
        struct db_result result;

        DB_ASK(commit->db, &result,
               "UPDATE nodes SET is_alive = 0 WHERE token = $1 AND beats = $2 AND is_alive = 1",
               db_integer(job->silent[i].token), db_integer(job->silent[i].beats));
        count += db_synced(&result)->changes;
    }
    return count > 0;
}

/* True if the node's standing has changed. */
static bool renew(struct commit *commit, struct beat_job *job)
{
    const struct enrolment *enrolment = job->enrolment;
    struct db_result result;
    bool is_current = false, was_leaving = false;

    job->result = BEAT_REJOINED;
    DB_ASK(commit->db, &result,
           "SELECT token, generation, is_leaving FROM nodes WHERE name = $1 AND is_alive = 1",
           db_text(enrolment->node));
    if (db_rows(&result) == 1) {
        struct db_row row = db_row(&result, 0);

        job->result = db_take_integer(&row) == enrolment->token ? BEAT_RENEWED : BEAT_DISPLACED;
        is_current = db_take_integer(&row) == enrolment->generation;
        was_leaving = db_take_integer(&row) != 0;
    }
    if (job->result == BEAT_DISPLACED)
        return false;
    if (!is_current)
        enrol_again(commit, enrolment, job->job.now_ms);
    DB_RUN(commit->db, NULL,
           "UPDATE nodes SET beats = beats + 1, seen_ms = $2, is_leaving = $3, is_alive = $4"
           " WHERE name = $1",
           db_text(enrolment->node), db_integer(job->job.now_ms),
           db_integer(job->presence != PRESENCE_STAYS), db_integer(job->presence != PRESENCE_GONE));
    return !is_current || job->presence == PRESENCE_GONE ||
           was_leaving != (job->presence == PRESENCE_LEAVES);
}

static void read_pulses(struct commit *commit, struct beat_job *job)
{
    struct db_result roster, result;

    db_run(commit->db, &roster, "SELECT roster FROM installation", NULL, 0);
    DB_ASK(commit->db, &result,
           "SELECT token, beats, lease_ms FROM nodes WHERE is_alive = 1 AND token <> $1"
           " ORDER BY name",
           db_integer(job->enrolment->token));
    job->roster = db_first_integer(&roster);
    job->pulse_count = db_rows(&result);

    struct pulse *pulses = arena_new(&commit->arena, job->pulse_count, sizeof *pulses);
    for (size_t i = 0; i < job->pulse_count; i++) {
        struct db_row row = db_row(&result, i);

        pulses[i].token = db_take_integer(&row);
        pulses[i].beats = db_take_integer(&row);
        pulses[i].lease_ms = db_take_integer(&row);
    }
    job->pulses = pulses;
}

static void read_grants(struct commit *commit, struct beat_job *job)
{
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT s.name, s.epoch, s.is_recalled, (SELECT count(*) FROM offers o"
           " JOIN nodes n ON n.name = o.node WHERE o.slot = s.name AND o.node <> $1"
           " AND o.endpoint = s.endpoint AND o.pool = s.pool AND n.is_alive = 1),"
           " (SELECT failures FROM offers WHERE slot = s.name AND node = $1)"
           " FROM slots s WHERE s.holder = $1 ORDER BY s.position",
           db_text(job->enrolment->node));
    job->grant_count = db_rows(&result);

    struct grant *grants = arena_new(&commit->arena, job->grant_count, sizeof *grants);
    for (size_t i = 0; i < job->grant_count; i++) {
        struct db_row row = db_row(&result, i);

        grants[i].slot = db_take_text(&row);
        grants[i].epoch = db_take_integer(&row);
        grants[i].is_recalled = db_take_integer(&row) != 0;
        grants[i].has_rival = db_take_integer(&row) != 0;
        grants[i].is_unreachable = db_take_integer(&row) != 0;
    }
    job->grants = grants;
}

static void beat(struct commit *commit, struct job *base)
{
    struct beat_job *job = CONTAINER_OF(base, struct beat_job, job);
    bool has_changed = bury(commit, job);

    has_changed |= renew(commit, job);
    roster_release(commit, job->released, job->released_count);
    if (has_changed || job->released_count > 0)
        roster_arrange(commit, job->stamp, base->now_ms);
    read_pulses(commit, job);
    job->grant_count = 0;
    if (job->result != BEAT_DISPLACED && job->roster != job->seen_roster)
        read_grants(commit, job);
}

void store_beat(struct store *store, struct beat_job *job)
{
    static const struct job_kind kind = {.run = beat};

    store_submit(store, &job->job, &kind);
}

/* For people */

#define NODE_COLUMNS                                                                               \
    "name, is_alive, is_leaving, version, enrolled_ms, seen_ms,"                                   \
    " (SELECT count(*) FROM offers WHERE node = nodes.name),"                                      \
    " (SELECT count(*) FROM slots WHERE holder = nodes.name)"

static void take_node(struct db_row row, struct node_record *node)
{
    node->name = db_take_text(&row);
    node->is_alive = db_take_integer(&row) != 0;
    node->is_leaving = db_take_integer(&row) != 0;
    node->version = db_take_text(&row);
    node->enrolled_ms = db_take_integer(&row);
    node->seen_ms = db_take_integer(&row);
    node->offered = db_take_integer(&row);
    node->held = db_take_integer(&row);
}

static void list(struct commit *commit, struct job *base)
{
    struct nodes_query *query = CONTAINER_OF(base, struct nodes_query, job);
    struct db_result result;

    DB_ASK(commit->db, &result,
           "SELECT row_number() OVER (ORDER BY name), " NODE_COLUMNS
           " FROM nodes ORDER BY name LIMIT $1 OFFSET $2",
           db_integer((int64_t)query->page.limit + 1), db_integer(query->page.after));
    query->count = page_close(&query->page, &result);

    struct node_record *nodes = arena_new(&commit->arena, query->count, sizeof *nodes);
    for (size_t i = 0; i < query->count; i++) {
        struct db_row row = db_row(&result, i);

        db_take(&row);
        take_node(row, &nodes[i]);
    }
    query->nodes = nodes;
}

void store_list_nodes(struct store *store, struct nodes_query *query)
{
    static const struct job_kind kind = {.is_query = true, .run = list};

    store_submit(store, &query->job, &kind);
}

static const char *drop(struct commit *commit, const struct forget_job *job)
{
    struct error error;

    if (job->node.is_alive)
        return "The node is live. Stop it first.";
    if (!enrol_keeps_work(commit, &(struct enrolment){.node = job->name, .lease_ms = 1}, &error))
        return arena_format(&commit->arena, "That would orphan open work: %s.", error.text);
    DB_RUN(commit->db, NULL, "DELETE FROM offers WHERE node = $1", db_text(job->name));
    DB_RUN(commit->db, NULL, "DELETE FROM nodes WHERE name = $1", db_text(job->name));
    roster_arrange(commit, job->stamp, job->decision.job.now_ms);
    return NULL;
}

static void forget(struct commit *commit, struct job *base)
{
    struct forget_job *job = CONTAINER_OF(decision_begin(base), struct forget_job, decision);
    struct db_result result;

    DB_ASK(commit->db, &result, "SELECT " NODE_COLUMNS " FROM nodes WHERE name = $1",
           db_text(job->name));
    if (db_rows(&result) == 0)
        return;
    take_node(db_row(&result, 0), &job->node);
    decision_conclude(commit, &job->decision, drop(commit, job),
                      (struct trail_record){.action = "forget", .subject = job->name});
}

void store_forget_node(struct store *store, struct forget_job *job)
{
    static const struct job_kind kind = {.run = forget};

    store_submit(store, &job->decision.job, &kind);
}

/* Disagreement */

/* The name of the first part of `settings` that is not the same in `other`, or NULL. */
static const char *first_difference(struct arena *arena, const char *settings, const char *other)
{
    for (const char *line = settings; line != NULL && line[0] != '\0' && line[1] != '\0';) {
        size_t size = strcspn(line + 1, "\n") + 1;

        if (other == NULL || memmem(other, strlen(other), line, size) == NULL)
            return arena_format(arena, "%.*s", (int)strcspn(line + 1, "="), line + 1);
        line += size;
    }
    return NULL;
}

static const char *describe_difference(struct commit *commit, struct db_row first,
                                       struct db_row node)
{
    const char *first_name = db_take_text(&first), *first_settings = db_take_text(&first);
    const char *name = db_take_text(&node), *settings = db_take_text(&node);
    const char *part = first_difference(&commit->arena, settings, first_settings);
    struct db_result slot;

    if (part == NULL)
        part = first_difference(&commit->arena, first_settings, settings);
    if (part != NULL)
        return arena_format(&commit->arena, "%s is not as on node %s", part, first_name);
    DB_ASK(commit->db, &slot,
           "SELECT o.slot, o.pool, o.endpoint, s.pool, s.endpoint FROM offers o"
           " JOIN slots s ON s.name = o.slot WHERE o.node = $1"
           " AND (o.pool <> s.pool OR o.endpoint <> s.endpoint) ORDER BY o.position LIMIT 1",
           db_text(name));
    if (db_rows(&slot) == 0)
        return NULL;
    return arena_format(&commit->arena,
                        "its slot %s of pool %s at %s is not worked: elsewhere that is of pool %s "
                        "at %s",
                        slot.values[0].bytes.data, slot.values[1].bytes.data,
                        slot.values[2].bytes.data, slot.values[3].bytes.data,
                        slot.values[4].bytes.data);
}

/* Each is held against the node whose configuration is the newest. */
void nodes_watch(struct commit *commit, int64_t patience_ms, int64_t now_ms)
{
    struct db_result nodes, open;
    struct buffer wanted = {0};

    DB_RUN(commit->db, &open, "SELECT 1 FROM reviews WHERE closed_ms IS NULL AND kind = $1",
           db_integer(REASON_NODES_DISAGREE));
    db_ask(commit->db, &nodes,
           "SELECT name, settings, enrolled_ms FROM nodes WHERE is_alive = 1"
           " ORDER BY enrolled_ms DESC, name");

    /* A change is given time to reach them all. */
    bool is_due = db_rows(&nodes) > 1 &&
                  (db_rows(&open) > 0 || llabs(now_ms - nodes.values[2].integer) >= patience_ms);
    for (size_t i = 0; is_due && i < db_rows(&nodes); i++) {
        struct db_row row = db_row(&nodes, i);
        struct review review = {.detail = describe_difference(commit, db_row(&nodes, 0), row)};

        review.subject = db_take_text(&row);
        if (review.detail != NULL)
            buffer_add(&wanted, &review, sizeof review);
    }
    reviews_uphold(commit, REASON_NODES_DISAGREE, &wanted, now_ms);
    buffer_clear(&wanted);
}
