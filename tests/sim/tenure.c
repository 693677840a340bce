#include "tenure.h"

#include "clock.h"
#include "database.h"
#include "host.h"
#include "plan.h"
#include "store/ledgers.h"
#include "tally.h"
#include "world.h"

enum { NOBODY = -1 };

static struct {
    struct member {
        int64_t token, beats;
        bool is_alive, is_leaving;
        int64_t until_ms; /* the latest that its lease can end */
    } members[PLAN_NODES_MAX];
    struct post {
        bool is_listed;
        int holder;
        int64_t failures;
    } posts[PLAN_SLOTS_MAX];
    int64_t roster;
} tenure;

static void note_member(struct db_row row, int writer, int64_t began_ms)
{
    int node = plan_find_node(db_take_text(&row));
    struct member *was = &tenure.members[node], now = {.until_ms = was->until_ms};

    now.token = db_take_integer(&row);
    now.beats = db_take_integer(&row);
    now.is_alive = db_take_integer(&row) != 0;
    now.is_leaving = db_take_integer(&row) != 0;

    bool is_same_process = now.token == was->token;
    if (node == writer && (!is_same_process || now.beats != was->beats))
        now.until_ms = began_ms + plan->lease_ms;
    if (node == writer && is_same_process && now.is_alive && !was->is_alive)
        tally("cluster", "rejoin");
    if (node != writer && is_same_process && now.beats == was->beats && was->is_alive &&
        !now.is_alive) {
        TRACE("store: node %d is declared dead", node);
        REQUIRE(clock_now_ms() >= was->until_ms, PROMISE_LEASE,
                "node %d is declared dead with %lld ms of its lease left", node,
                (long long)(was->until_ms - clock_now_ms()));
    }
    *was = now;
}

static const char *name_move(const struct post *was, const struct post *now)
{
    if (now->holder == NOBODY)
        return "no_node";
    if (!was->is_listed || was->holder == NOBODY)
        return "grant";
    if (!tenure.members[was->holder].is_alive && !tenure.members[was->holder].is_leaving)
        return "takeover";
    return now->failures > was->failures ? "give_up" : "handover";
}

static void note_posts(const struct db_result *rows)
{
    struct post posts[PLAN_SLOTS_MAX] = {0};

    for (size_t i = 0; i < db_rows(rows); i++) {
        struct db_row row = db_row(rows, i);
        int slot = plan_find_slot(db_take_text(&row));
        struct post *now = &posts[slot], *was = &tenure.posts[slot];

        now->is_listed = true;
        now->holder = plan_find_node(db_take_text(&row));
        now->failures = db_take_integer(&row);
        if (was->is_listed && was->holder == now->holder)
            continue;
        TRACE("store: %s goes to node %d: %s", plan->slots[slot].name, now->holder,
              name_move(was, now));
        tally("cluster", name_move(was, now));
    }
    memcpy(tenure.posts, posts, sizeof posts);
}

/* Beats run before these in a commit. A slot that is on no roster finishes its receipt. */
static void check_job(int node, struct job *base)
{
    if (!base->succeeded || (base->kind->rank != RANK_TURN && base->kind->rank != RANK_ATTACH))
        return;

    const struct ledger_job *job = CONTAINER_OF(base, struct ledger_job, job);
    const struct post *post = &tenure.posts[plan_find_slot(job->slot)];
    if (!post->is_listed || post->holder == node)
        return;
    REQUIRE(job->is_stale, PROMISE_HOLDER,
            "node %d writes in the ledger of %s, which node %d holds", node, job->slot,
            post->holder);
    tally("cluster", "former_holder_refused");
}

bool tenure_follow(int node, int64_t began_ms, const struct commit *commits)
{
    if (!plan_is_cluster())
        return false;

    struct db *db = database_connection();
    struct arena arena = {0};
    struct db_result roster, members, posts;

    db_begin_to(db, DB_READ, &arena);
    db_run(db, &roster, "SELECT roster FROM installation", NULL, 0);
    db_ask(db, &members, "SELECT name, token, beats, is_alive, is_leaving FROM nodes");
    for (size_t i = 0; i < db_rows(&members); i++)
        note_member(db_row(&members, i), node, began_ms);

    bool has_changed = db_first_integer(&roster) != tenure.roster;
    if (has_changed) {
        tenure.roster = db_first_integer(&roster);
        db_ask(db, &posts,
               "SELECT name, holder, (SELECT max(failures) FROM offers WHERE slot = slots.name)"
               " FROM slots");
        note_posts(&posts);
    }
    CHECK(db_commit(db, &(struct error){0}) == DB_FINE);
    arena_clear(&arena);
    for (; commits != NULL; commits = commits->next)
        for (size_t i = 0; i < BUFFER_COUNT(&commits->jobs, struct job *); i++)
            check_job(node, BUFFER_ITEMS(&commits->jobs, struct job *)[i]);
    return has_changed;
}

void tenure_note_send(int node, int slot)
{
    REQUIRE(!plan_is_cluster() || clock_now_ms() < tenure.members[node].until_ms, PROMISE_LEASE,
            "node %d writes to %s, %lld ms after its lease has run out", node,
            plan->slots[slot].name, (long long)(clock_now_ms() - tenure.members[node].until_ms));
}

bool tenure_is_settled(struct error *why_not)
{
    if (!plan_is_cluster())
        return true;
    for (int node = 0; node < plan->node_count; node++) {
        const struct member *member = &tenure.members[node];

        if (!host_is_up(node) || !member->is_alive || member->is_leaving ||
            clock_now_ms() >= member->until_ms)
            return FAIL(why_not, "node %d is not live", node);
    }
    for (int slot = 0; slot < plan->slot_count; slot++) {
        const struct post *post = &tenure.posts[slot];

        if (!post->is_listed || post->holder == NOBODY ||
            !plan->nodes[post->holder].has_rack[plan->slots[slot].rack])
            return FAIL(why_not, "no node that has %s holds it", plan->slots[slot].name);
    }
    return true;
}
