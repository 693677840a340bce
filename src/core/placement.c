#include "core/placement.h"

#include <stdlib.h>

#include "base/memory.h"

/* The one that failed longest ago, so that a slot which nobody reaches is tried by all in turn. */
static const struct bidder *best_bidder(const struct place *place, const size_t *loads)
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

static bool holder_bids(const struct place *place)
{
    for (size_t i = 0; i < place->bidder_count; i++)
        if ((int64_t)place->bidders[i].node == place->holder)
            return true;
    return false;
}

static bool stays(const struct place *place)
{
    return place->holder != NO_NODE && !place->is_recalled;
}

/* A recalled slot counts for the node that is likely to get it. */
static void give(struct place *place, size_t *loads)
{
    const struct bidder *best = best_bidder(place, loads);

    if (best == NULL)
        return;
    loads[best->node]++;
    if (place->holder == NO_NODE)
        place->holder = (int64_t)best->node;
}

/* A slot at work is never moved to a node that has failed to reach it. */
static void level(struct place *place, size_t *loads)
{
    const struct bidder *best = best_bidder(place, loads);

    if (best->failures != 0 || loads[place->holder] <= loads[best->node] + 1)
        return;
    place->is_recalled = true;
    loads[place->holder]--;
    loads[best->node]++;
}

void placement_make(struct place *places, size_t count, size_t node_count)
{
    size_t *loads = memory_new(node_count, sizeof *loads);
    bool *stayed = memory_new(count, sizeof *stayed);

    for (size_t i = 0; i < count; i++) {
        places[i].is_recalled =
            places[i].holder != NO_NODE && (places[i].is_recalled || !holder_bids(&places[i]));
        stayed[i] = stays(&places[i]);
        if (stayed[i])
            loads[places[i].holder]++;
    }

    /* Those that have no choice go first, so that the others can even the loads out. */
    for (size_t i = 0; i < count; i++)
        if (!stayed[i] && places[i].bidder_count == 1)
            give(&places[i], loads);
    for (size_t i = 0; i < count; i++)
        if (!stayed[i] && places[i].bidder_count > 1)
            give(&places[i], loads);
    for (size_t i = 0; i < count; i++)
        if (stayed[i])
            level(&places[i], loads);
    free(stayed);
    free(loads);
}
