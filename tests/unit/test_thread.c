#include "unit.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/check.h"
#include "base/thread.h"

enum { AS_ASKED = 3, BY_A_HANDLER = 4 };

static void *end_at_once(void *context)
{
    return context;
}

static void *stay_stuck(void *context)
{
    pause(); /* for ever, since it takes no signals */
    return context;
}

/* Stands for the handler of any library, such as OpenSSL's or Kerberos's. */
static void handle_exit(void)
{
    _exit(BY_A_HANDLER);
}

/* The status of a process that ends after it has waited so long for a thread. */
static int status_after(void *(*work)(void *context), int64_t most_ms)
{
    int status;

    CHECK(fflush(NULL) == 0);
    pid_t child = fork();
    if (child == 0) {
        CHECK(atexit(handle_exit) == 0);
        thread_join_within(thread_start("test", work, NULL), most_ms);
        thread_end_process(AS_ASKED);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void libraries_stay_whole_under_a_thread_that_was_left_behind(void **state)
{
    assert_int_equal(status_after(stay_stuck, 0), AS_ASKED);
}

static void exit_handlers_run_when_every_thread_has_ended(void **state)
{
    assert_int_equal(status_after(end_at_once, 60000), BY_A_HANDLER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libraries_stay_whole_under_a_thread_that_was_left_behind),
        cmocka_unit_test(exit_handlers_run_when_every_thread_has_ended),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
