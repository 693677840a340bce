/* Opening a store, and its commits. */
#include "store_bench.h"

#include <sys/stat.h>
#include <unistd.h>

#include "store/db.h"

static void the_store_is_private_and_has_one_writer_under_any_name(void **state)
{
    struct bench *b = *state;
    const char *alias = arena_format(&b->arena, "%s/alias", b->place.folder);
    struct stat file;

    if (!b->place.is_file)
        return;
    assert_int_equal(stat(arena_format(&b->arena, "%s-wal", b->place.location), &file), 0);
    assert_int_equal(file.st_mode & 0777, 0600);
    assert_int_equal(symlink(b->place.location, alias), 0);
    assert_null(open_at(b, alias));
    assert_non_null(strstr(b->error.text, "another kvit"));
    assert_int_equal(unlink(alias), 0);
}

static void every_commit_is_flushed(void **state)
{
    struct bench *b = *state;
    struct db_result synchronous;

    store_close(b->store);
    b->store = NULL;
    if (!b->place.is_file)
        ask(b, "ALTER ROLE CURRENT_USER SET synchronous_commit = off");
    struct db *db = db_open(b->place.location, true, &b->error);
    db_begin(db, &b->arena);
    db_ask(db, &synchronous,
           b->place.is_file ? "SELECT synchronous = 2 FROM pragma_synchronous"
                            : "SELECT current_setting('synchronous_commit') = 'on'");
    assert_int_equal(db_first_integer(&synchronous), 1);
    assert_int_equal(db_commit(db, &b->error), DB_FINE);
    db_close(db);
}

static void a_newer_store_is_refused_untouched(void **state)
{
    struct bench *b = *state;

    store_close(b->store);
    b->store = NULL;
    ask(b, "INSERT INTO migrations VALUES (1000)");
    assert_null(open_at(b, b->place.location));
    assert_non_null(strstr(b->error.text, "format 1000"));
    assert_int_equal(ask(b, "SELECT starts FROM installation"), 1);
}

static int64_t count_commits(const struct bench *b)
{
    const struct histogram *latency = &store_report_writer(b->store)->latency;
    int64_t count = 0;

    for (size_t i = 0; i < COUNT_OF(latency->counts); i++)
        count += latency->counts[i];
    return count;
}

static void the_jobs_of_one_turn_share_a_commit(void **state)
{
    struct bench *b = *state;
    int64_t before = count_commits(b);

    for (int i = 0; i < 20; i++) {
        submit(b, "main", arena_format(&b->arena, "order %d", i), tea);
        usleep(1000); /* time enough for a writer that did not wait */
    }
    store_drain(b->store);
    assert_int_equal(ask(b, "SELECT count(*) FROM receipts"), 20);
    assert_int_equal(count_commits(b), before + 1);
}

static void a_bad_row_fails_alone(void **state)
{
    struct bench *b = *state;
    struct accept_job *jobs[200];
    enum { OFFENDER = 150 };

    /* An empty text is stored as NULL, which the column refuses. */
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        jobs[i] = submit(b, "main", i == OFFENDER ? "" : arena_format(&b->arena, "%zu", i), tea);
    store_drain(b->store);
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        assert_int_equal(jobs[i]->job.succeeded, i != OFFENDER);
    assert_int_equal(ask(b, "SELECT count(*) FROM receipts"), COUNT_OF(jobs) - 1);
    assert_int_equal(store_pool(b->store, "main")->receipts[STATE_QUEUED], COUNT_OF(jobs) - 1);
    assert_int_equal(b->notices[NOTICE_QUEUED], COUNT_OF(jobs) - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_store_is_private_and_has_one_writer_under_any_name),
        TEST(every_commit_is_flushed),
        TEST(a_newer_store_is_refused_untouched),
        TEST(the_jobs_of_one_turn_share_a_commit),
        TEST(a_bad_row_fails_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
