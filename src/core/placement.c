#include "core/placement.h"

#include <stdlib.h>

#include "base/memory.h"

/* The one that failed longest ago, so that a slot which nobody reaches is tried by all in turn. */
static const struct bidder *best_bidder(const struct placement *place, const size_t *loads)
{
    const struct bidder *best = NULL;

    for (size_t i = 0; i < place->bidder_count; i++) {
        const struct bidder *bidder = &place->bidders[i];

        if (best == NULL || bidder->failures < best->failures ||
            (bidder->failures == best->failures && loads[bidder->node] < loads[best->node]))
            best = bidder;
    }
    return best;
}

static bool holder_bids(const struct placement *place)
{
    for (size_t i = 0; i < place->bidder_count; i++)
        if ((int64_t)place->bidders[i].node == place->holder)
            return true;
    return false;
}

/* Where each slot is bound for, and how many that makes for each node. */
struct plan {
    const struct placement *places;
    size_t count, node_count;
    int64_t *targets;
    size_t *loads;
};

static bool is_at_work(const struct placement *place)
{
    return place->holder != NO_NODE && !place->is_recalled;
}

static void assign(struct plan *plan, size_t index, size_t node)
{
    if (plan->targets[index] != NO_NODE)
        plan->loads[plan->targets[index]]--;
    plan->targets[index] = (int64_t)node;
    plan->loads[node]++;
}

/* No slot is moved to a node that has failed to reach it. */
static bool move_if_better(struct plan *plan, size_t index)
{
    const struct bidder *best = best_bidder(&plan->places[index], plan->loads);

    if (best->failures != 0 || plan->loads[plan->targets[index]] <= plan->loads[best->node] + 1)
        return false;
    assign(plan, index, best->node);
    return true;
}

/* The node with the most gives first, so that none gives away what it would have to get back. */
static bool level(struct plan *plan, bool moves_work)
{
    size_t *next = memory_new(plan->node_count, sizeof *next); /* slot, for each node to look at */
    bool has_moved = false;

    for (;;) {
        int64_t giver = NO_NODE;

        for (size_t node = 0; node < plan->node_count; node++)
            if (next[node] < plan->count &&
                (giver == NO_NODE || plan->loads[node] > plan->loads[giver]))
                giver = (int64_t)node;
        if (giver == NO_NODE)
            break;

        bool has_given = false;
        for (size_t *i = &next[giver]; *i < plan->count && !has_given; ++*i)
            has_given = plan->targets[*i] == giver &&
                        (moves_work || !is_at_work(&plan->places[*i])) && move_if_better(plan, *i);
        has_moved |= has_given;
    }
    free(next);
    return has_moved;
}

void placement_make(struct placement *places, size_t count, size_t node_count)
{
    struct plan plan = {places, count, node_count, memory_new(count, sizeof *plan.targets),
                        memory_new(node_count, sizeof *plan.loads)};

    for (size_t i = 0; i < count; i++) {
        places[i].is_recalled =
            places[i].holder != NO_NODE && (places[i].is_recalled || !holder_bids(&places[i]));
        plan.targets[i] = NO_NODE;
        if (is_at_work(&places[i]))
            assign(&plan, i, (size_t)places[i].holder);
    }
    for (size_t i = 0; i < count; i++)
        if (!is_at_work(&places[i]) && places[i].bidder_count > 0)
            assign(&plan, i, best_bidder(&places[i], plan.loads)->node);

    /* It costs nothing to move a slot that is not at work, so those go first. */
    while (level(&plan, false) || level(&plan, true))
        continue;
    for (size_t i = 0; i < count; i++) {
        if (places[i].holder == NO_NODE)
            places[i].holder = plan.targets[i];
        else
            places[i].is_recalled |= plan.targets[i] != places[i].holder;
    }
    free(plan.loads);
    free(plan.targets);
}
