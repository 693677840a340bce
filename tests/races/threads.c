/*
 * librdkafka uses the threads of C11, which glibc serves without passing through ThreadSanitizer:
 * such a thread crashes at its first allocation. These take their place, over POSIX threads, whose
 * objects glibc lays out alike.
 */
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <threads.h>

#include "base/memory.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */

struct start {
    thrd_start_t work;
    void *context;
};

static int outcome(int code)
{
    if (code == ETIMEDOUT)
        return thrd_timedout;
    return code == 0 ? thrd_success : thrd_error;
}

static void *begin(void *context)
{
    struct start start = *(struct start *)context;

    free(context);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is how glibc's thrd_exit hands a status over */
    return (void *)(intptr_t)start.work(start.context);
}

int thrd_create(thrd_t *thread, thrd_start_t work, void *context)
{
    struct start *start = memory_new(1, sizeof *start);

    *start = (struct start){work, context};
    return outcome(pthread_create(thread, NULL, begin, start));
}

int thrd_join(thrd_t thread, int *status)
{
    void *result = NULL;
    int code = pthread_join(thread, &result);

    if (status != NULL)
        *status = (int)(intptr_t)result;
    return outcome(code);
}

int thrd_detach(thrd_t thread)
{
    return outcome(pthread_detach(thread));
}

void call_once(once_flag *flag, void (*work)(void))
{
    pthread_once((pthread_once_t *)flag, work);
}

int mtx_init(mtx_t *mutex, int type)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    if ((type & mtx_recursive) != 0)
        pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    return outcome(pthread_mutex_init((pthread_mutex_t *)mutex, &attributes));
}

void mtx_destroy(mtx_t *mutex)
{
    pthread_mutex_destroy((pthread_mutex_t *)mutex);
}

int mtx_lock(mtx_t *mutex)
{
    return outcome(pthread_mutex_lock((pthread_mutex_t *)mutex));
}

int mtx_unlock(mtx_t *mutex)
{
    return outcome(pthread_mutex_unlock((pthread_mutex_t *)mutex));
}

int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    return outcome(pthread_cond_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex));
}

int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline)
{
    return outcome(
        pthread_cond_timedwait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, deadline));
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
