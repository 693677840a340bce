/* Threads beside the loop's. */
#pragma once

#include <pthread.h>

/*
 * It takes no signals: they are the loop's. That includes SIGXFSZ, so a file size limit is a failed
 * write. `name` has at most 15 characters.
 */
pthread_t thread_start(const char *name, void *(*work)(void *context), void *context);
