#include "unit.h"

#include <stdlib.h>

#include "core/placement.h"

enum { NODES_MAX = 6, SLOTS_MAX = 60, SEEDS = 2000, ROUNDS_MAX = 60 };

struct fleet {
    size_t node_count, count;
    struct bidder bidders[SLOTS_MAX][NODES_MAX];
    struct placement places[SLOTS_MAX];
    unsigned short seed[3];
};

static size_t below(struct fleet *fleet, size_t bound)
{
    return (size_t)nrand48(fleet->seed) % bound;
}

static void bid(struct fleet *fleet, size_t slot, size_t node, int64_t failures)
{
    struct placement *place = &fleet->places[slot];

    place->bidders = fleet->bidders[slot];
    fleet->bidders[slot][place->bidder_count++] = (struct bidder){node, failures};
}

/* Of a node that does not bid, -1. */
static int64_t failures_of(const struct placement *place, int64_t node)
{
    for (size_t i = 0; i < place->bidder_count; i++)
        if ((int64_t)place->bidders[i].node == node)
            return place->bidders[i].failures;
    return -1;
}

static size_t load_of(const struct fleet *fleet, int64_t node)
{
    size_t load = 0;

    for (size_t i = 0; i < fleet->count; i++)
        load += fleet->places[i].holder == node;
    return load;
}

static bool has_sound_rival(const struct placement *place)
{
    for (size_t i = 0; i < place->bidder_count; i++)
        if ((int64_t)place->bidders[i].node != place->holder && place->bidders[i].failures == 0)
            return true;
    return false;
}

static void check_step(const struct placement *before, const struct placement *after)
{
    if (before->holder != NO_NODE) {
        assert_int_equal(after->holder, before->holder);
        assert_true(after->is_recalled || !before->is_recalled);
        if (failures_of(before, before->holder) < 0)
            assert_true(after->is_recalled);
        else if (after->is_recalled && !before->is_recalled)
            assert_true(has_sound_rival(before));
        return;
    }
    assert_false(after->is_recalled);
    assert_int_equal(after->holder == NO_NODE, before->bidder_count == 0);
    for (size_t i = 0; i < before->bidder_count; i++)
        assert_in_range(failures_of(before, after->holder), 0, before->bidders[i].failures);
}

/* Places, while holders let go in their own time, until nothing is recalled. Returns the moves. */
static size_t settle(struct fleet *fleet)
{
    size_t moves = 0;

    for (int round = 0; round < ROUNDS_MAX; round++) {
        struct fleet before = *fleet;
        bool is_settled = true;

        placement_make(fleet->places, fleet->count, fleet->node_count);
        for (size_t i = 0; i < fleet->count; i++) {
            struct placement *place = &fleet->places[i];

            check_step(&before.places[i], place);
            is_settled &= !place->is_recalled;
            if (place->is_recalled && below(fleet, 2) == 0) {
                *place = (struct placement){place->bidders, place->bidder_count, NO_NODE};
                moves++;
            }
        }
        if (is_settled)
            return moves;
    }
    fail_msg("slots still move after %d rounds", ROUNDS_MAX);
    return moves;
}

static void begin(struct fleet *fleet, int seed)
{
    *fleet = (struct fleet){.seed = {(unsigned short)seed, 2, 3}};
    fleet->node_count = 2 + below(fleet, NODES_MAX - 1);
    fleet->count = below(fleet, SLOTS_MAX + 1);
    for (size_t i = 0; i < fleet->count; i++)
        fleet->places[i].holder = NO_NODE;
}

static void any_fleet_comes_to_rest_where_no_move_would_even_it(void **state)
{
    for (int seed = 0; seed < SEEDS; seed++) {
        struct fleet fleet;

        begin(&fleet, seed);
        for (size_t i = 0; i < fleet.count; i++) {
            for (size_t node = 0; node < fleet.node_count; node++)
                if (below(&fleet, 3) > 0)
                    bid(&fleet, i, node, below(&fleet, 4) > 0 ? 0 : 1 + (int64_t)below(&fleet, 3));
            fleet.places[i].holder = (int64_t)below(&fleet, fleet.node_count + 1) - 1;
        }
        settle(&fleet);

        assert_int_equal(settle(&fleet), 0);
        for (const struct placement *place = fleet.places; place < fleet.places + fleet.count;
             place++)
            for (size_t i = 0; i < place->bidder_count; i++)
                if (place->bidders[i].failures == 0)
                    assert_true(load_of(&fleet, place->holder) <=
                                load_of(&fleet, (int64_t)place->bidders[i].node) + 1);
    }
}

static void each_node_that_joins_gets_its_share_and_nothing_else_moves(void **state)
{
    for (int seed = 0; seed < SEEDS; seed++) {
        struct fleet fleet;

        begin(&fleet, seed);
        for (size_t joiner = 0; joiner < fleet.node_count; joiner++) {
            size_t share = fleet.count / (joiner + 1);

            for (size_t i = 0; i < fleet.count; i++)
                bid(&fleet, i, joiner, 0);

            size_t moves = settle(&fleet);
            assert_int_equal(moves, joiner == 0 ? 0 : load_of(&fleet, (int64_t)joiner));
            for (size_t node = 0; node <= joiner; node++)
                assert_in_range(load_of(&fleet, (int64_t)node), share, share + 1);
        }
    }
}

static void a_slot_that_nobody_reaches_is_tried_by_each_in_turn(void **state)
{
    struct fleet fleet = {.node_count = 3, .count = 1};

    for (size_t node = 0; node < fleet.node_count; node++)
        bid(&fleet, 0, node, 0);
    for (int64_t turn = 0; turn < 7; turn++) {
        fleet.places[0].holder = NO_NODE;
        settle(&fleet);
        assert_int_equal(fleet.places[0].holder, turn % 3);
        fleet.bidders[0][turn % 3].failures = turn + 1;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_fleet_comes_to_rest_where_no_move_would_even_it),
        cmocka_unit_test(each_node_that_joins_gets_its_share_and_nothing_else_moves),
        cmocka_unit_test(a_slot_that_nobody_reaches_is_tried_by_each_in_turn),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
