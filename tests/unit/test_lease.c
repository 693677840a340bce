#include "unit.h"

#include "gateway/lease.h"
#include "place.h"

static void ignore_notice(void *context, const struct notice *notice)
{
}

static void ignore_renewal(void *context, int64_t until_ms)
{
}

static void list_grants(void *names, const struct grant *grants, size_t count, bool is_anew)
{
    for (size_t i = 0; i < count; i++)
        buffer_add_text(names, grants[i].slot);
}

static void stop(void *loop)
{
    loop_stop(loop);
}

/* The beat that is due goes to the store, whose answer waits for a drain. */
static void begin_beat(struct loop *loop)
{
    struct timer *timer = timer_new(loop, stop, loop);

    timer_start(timer, 20);
    loop_run(loop);
    timer_free(timer);
}

static void a_slot_given_back_during_a_beat_is_not_granted_by_that_beat(void **state)
{
    static const struct enrolled_slot slots[] = {{"a", "main", "rack", "url/a"},
                                                 {"b", "main", "rack", "url/b"},
                                                 {"c", "main", "rack", "url/c"}};
    struct buffer granted = {0};
    struct place place;
    struct error error;

    place_make(&place);
    struct loop *loop = loop_new();
    struct store *store =
        store_open(&(struct store_options){place.location, STORE_LEASE_DEFAULT_MS}, ignore_notice,
                   NULL, &error);
    struct lease *lease = lease_new(loop, store, HOUR_MS,
                                    (struct lease_hooks){list_grants, ignore_renewal, &granted});
    assert_true(lease_enrol(lease,
                            &(struct enrolment){&(struct enrolled_pool){"main", "1234567894"}, 1,
                                                slots, COUNT_OF(slots), .node = "node"},
                            &error));
    int64_t epoch = place_ask(&place, "SELECT max(epoch) FROM slots");

    begin_beat(loop);
    lease_release(lease, &(struct grant){"a", epoch, .is_unreachable = true});
    lease_release(lease, &(struct grant){"b", epoch - 1}); /* an earlier grant of it */
    store_drain(store);
    assert_string_equal(buffer_text(&granted), "bc");

    lease_end(lease);
    store_close(store);
    lease_free(lease);
    loop_free(loop);
    buffer_clear(&granted);
    place_remove(&place);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slot_given_back_during_a_beat_is_not_granted_by_that_beat),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
