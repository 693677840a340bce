/* Lists of receipts, page by page. */
#include "store_bench.h"

#include "store/queries.h"

struct listed {
    struct list_query query;
    struct buffer sequences;
};

static void note_page(struct job *job)
{
    struct listed *listed = CONTAINER_OF(job, struct listed, query.job);

    assert_true(job->succeeded);
    for (size_t i = 0; i < listed->query.count; i++)
        buffer_format(&listed->sequences, "%d ", (int)listed->query.records[i].sequence);
}

/* Follows the cursor to the end. */
static const char *list(struct bench *b, struct list_query query)
{
    static const char *const both[] = {"main", "other"};
    struct listed listed = {query};

    listed.query.job.done = note_page;
    listed.query.pools = both;
    listed.query.pool_count = query.pool_count > 0 ? query.pool_count : 2;
    listed.query.states = query.states > 0 ? query.states : ~0U;
    listed.query.to_ms = query.to_ms > 0 ? query.to_ms : INT64_MAX;
    listed.query.limit = 2;
    do {
        store_list_receipts(b->store, &listed.query);
        store_drain(b->store);
        listed.query.after = listed.query.next;
    } while (listed.query.has_more);

    const char *text = arena_copy_text(&b->arena, buffer_text(&listed.sequences));
    buffer_clear(&listed.sequences);
    return text;
}

static void pages_cover_each_receipt_once_across_pools_and_states(void **state)
{
    struct bench *b = *state;

    for (int i = 1; i <= 9; i++) {
        b->now_ms = 1000 + i / 4;
        submit(b, i % 3 == 0 ? "other" : "main", arena_format(&b->arena, "%d", i), tea);
    }
    store_drain(b->store);
    claim(b, 0, LIFE_NONE);
    claim(b, 1, LIFE_NONE);
    claim(b, 0, LIFE_FORMED);

    assert_string_equal(list(b, (struct list_query){0}), "1 2 3 4 5 6 7 8 9 ");
    assert_string_equal(list(b, (struct list_query){.pool_count = 1}), "1 2 4 5 7 8 ");
    assert_string_equal(list(b, (struct list_query){.states = 1U << STATE_SENT}), "2 4 ");
    assert_string_equal(list(b, (struct list_query){.from_ms = 1001, .to_ms = 1002}), "4 5 6 7 ");
    assert_string_equal(list(b, (struct list_query){.slot = "a"}), "1 4 ");
    assert_string_equal(list(b, (struct list_query){.serial = "9999078900000000", .number = 11}),
                        "1 ");
    assert_string_equal(list(b, (struct list_query){.serial = "9999078900000001", .number = 11}),
                        "");

    struct uuid ids[] = {
        store_receipt_id(b->store, "main", "8"), store_receipt_id(b->store, "other", "3"),
        store_receipt_id(b->store, "main", "8"), store_receipt_id(b->store, "main", "1")};
    assert_string_equal(list(b, (struct list_query){.ids = ids, .id_count = 4}), "1 3 8 ");
    assert_string_equal(list(b, (struct list_query){.pool_count = 1, .ids = ids, .id_count = 4}),
                        "1 8 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(pages_cover_each_receipt_once_across_pools_and_states),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
