/* An index from text to anything. A zeroed one is empty and ready. */
#pragma once

#include "base/arena.h"

struct names {
    void *tree;
    struct arena arena;
};

/* Returns what the name already stood for, and then changes nothing; else NULL. Copies `name`. */
const void *names_add(struct names *names, const char *name, const void *value);

/* NULL if it is not there. */
const void *names_find(const struct names *names, const char *name);

void names_clear(struct names *names);
