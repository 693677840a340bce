/* Threads beside the loop's. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * It takes no signals: they are the loop's. That includes SIGXFSZ, so a file size limit is a failed
 * write. `name` has at most 15 characters.
 */
pthread_t thread_start(const char *name, void *(*work)(void *context), void *context);

/* False if it has not ended in time. It is then left to itself, with all that it uses. */
bool thread_join_within(pthread_t thread, int64_t most_ms);

/*
 * Ends the process. If a thread was left to itself, no exit handler runs and no stream is flushed:
 * the thread could wake inside a library that its handler had taken apart.
 */
_Noreturn void thread_end_process(int status);
