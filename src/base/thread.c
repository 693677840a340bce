#include "base/thread.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/check.h"

static atomic_bool is_any_left_behind;

pthread_t thread_start(const char *name, void *(*work)(void *context), void *context)
{
    sigset_t all, before;
    pthread_t thread;

    sigfillset(&all);
    sigdelset(&all, SIGSEGV); /* or a sanitizer could not say where the thread has crashed */
    pthread_sigmask(SIG_BLOCK, &all, &before);
    CHECK(pthread_create(&thread, NULL, work, context) == 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_setname_np(thread, name);
    return thread;
}

/* By the wall clock, since ThreadSanitizer does not see the join that takes another. */
bool thread_join_within(pthread_t thread, int64_t most_ms)
{
    struct timespec now;

    CHECK(clock_gettime(CLOCK_REALTIME, &now) == 0);
    int64_t end_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000 + most_ms;
    if (pthread_timedjoin_np(thread, NULL,
                             &(struct timespec){end_ms / 1000, end_ms % 1000 * 1000000}) == 0)
        return true;
    pthread_detach(thread);
    atomic_store(&is_any_left_behind, true);
    return false;
}

void thread_end_process(int status)
{
    if (atomic_load(&is_any_left_behind))
        _exit(status);
    exit(status);
}
