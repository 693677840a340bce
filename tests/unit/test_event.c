#include "unit.h"

#include "core/event.h"

static const char *const ours[] = {"main", "spare"}, *const shop[] = {"shop"};

static bool passes_rejection(const struct event_filter *filter, const char *account,
                             const char *pool)
{
    return event_passes(filter, &(struct event_label){EVENT_REJECTED, 0, pool, account});
}

static void an_account_gets_its_own_rejections_whatever_pool_they_name(void **state)
{
    struct event_filter filter = {event_types_final(), {ours, 2}, "shop"};

    assert_true(passes_rejection(&filter, "shop", NULL));
    assert_true(passes_rejection(&filter, "shop", "theirs"));
    assert_false(passes_rejection(&filter, "other", "main"));
}

static void pools_get_the_rejections_of_their_own_senders(void **state)
{
    struct event_filter filter = {event_types_final(), {ours, 2}, .senders = {shop, 1}};

    assert_true(passes_rejection(&filter, "shop", "spare"));
    assert_true(passes_rejection(&filter, "shop", NULL));
    assert_false(passes_rejection(&filter, "shop", "third"));
    assert_false(passes_rejection(&filter, "other", "main"));
    assert_true(passes_rejection(&(struct event_filter){event_types_final()}, "other", NULL));
}

static void no_pattern_shows_a_shop_more_or_anyone_what_is_only_on_record(void **state)
{
    const struct event_filter for_shop = {event_types_all(false)}, all = {event_types_all(true)};

    for (int kind = 0; kind < EVENT_KINDS_MAX; kind++) {
        struct event_label label = {(enum event_kind)kind};

        assert_int_equal(event_passes(&for_shop, &label),
                         kind == EVENT_RECEIPT || kind == EVENT_REJECTED);
        assert_int_equal(event_passes(&all, &label), event_topic(label.kind) != TOPIC_NONE);
    }
    assert_false(event_passes(&all, &(struct event_label){EVENT_IGNORED, LIFE_FORMED}));
}

static void a_star_stands_only_at_the_end(void **state)
{
    struct event_types types = {0};

    assert_false(event_types_add(&types, "kvit.*.done", true));
    assert_false(event_types_add(&types, "kvit.receipt", true));
    assert_true(event_types_add(&types, "kvit.receipt.done*", false));
    assert_int_equal(types.states[EVENT_RECEIPT], 1U << STATE_DONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_account_gets_its_own_rejections_whatever_pool_they_name),
        cmocka_unit_test(pools_get_the_rejections_of_their_own_senders),
        cmocka_unit_test(no_pattern_shows_a_shop_more_or_anyone_what_is_only_on_record),
        cmocka_unit_test(a_star_stands_only_at_the_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
