/* How often each thing that a run ought to reach was reached, over all its seeds' processes. */
#pragma once

#include "base/check.h"

/* Before the first fork. */
void tally_begin(void);

/* A name that tally.c does not list is not counted. */
void tally_add(const char *group, const char *name, int64_t count);

static inline void tally(const char *group, const char *name)
{
    tally_add(group, name, 1);
}

int64_t tally_count(const char *group, const char *name);

/* Returns how many of the counts are zero. */
int tally_print(void);
