/* The steps by which old receipts are pruned. */
#include "store_bench.h"

#include "store/retention.h"

static struct prune_job prune(struct bench *b, struct prune_place from, int64_t scale)
{
    struct prune_job job = {.job.now_ms = b->now_ms,
                            .node = "node",
                            .policy.retention_ms = 100,
                            .elapsed_ms = 1000,
                            .scale = scale,
                            .from = from};

    store_prune(b->store, &job);
    store_drain(b->store);
    assert_true(job.job.succeeded);
    return job;
}

static void a_pass_of_pruning_goes_by_scaled_steps_and_does_not_chase_the_clock(void **state)
{
    struct bench *b = *state;

    for (int i = 0; i < 3100; i++)
        submit(b, "main", arena_format(&b->arena, "%d", i), tea);
    b->now_ms += 200;
    assert_int_equal(offer(b, "young", tea), OFFER_CREATED);

    struct prune_job step = prune(b, (struct prune_place){0}, 1);
    assert_int_equal(step.spared, 1024);
    b->now_ms += 200;
    step = prune(b, step.to, 2);
    assert_int_equal(step.spared, 2048);
    step = prune(b, step.to, 1);
    assert_int_equal(step.spared, 3100 - 3 * 1024);
    assert_false(step.has_more);
    assert_int_equal(prune(b, (struct prune_place){0}, 4).spared, 3101);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_pass_of_pruning_goes_by_scaled_steps_and_does_not_chase_the_clock),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
