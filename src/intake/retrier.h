/* Offers the rejected commands that operators want tried again, one by one and oldest first. */
#pragma once

#include "api/router.h"

/* The account that the source has now, or NULL if this node has no such source. */
typedef const char *retrier_account_finder(void *context, const char *source);

struct retrier *retrier_new(const struct services *services, retrier_account_finder *find_account,
                            void *context);

/* It must have been stopped, and the store drained since. */
void retrier_free(struct retrier *retrier);

/* Some command may be due. */
void retrier_rouse(struct retrier *retrier);

/* It starts nothing more. */
void retrier_stop(struct retrier *retrier);
