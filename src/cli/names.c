#include "cli/names.h"

#include <search.h>

struct entry {
    const char *name;
    const void *value;
};

static int compare(const void *a, const void *b)
{
    return strcmp(((const struct entry *)a)->name, ((const struct entry *)b)->name);
}

const void *names_add(struct names *names, const char *name, const void *value)
{
    struct entry *entry = arena_new(&names->arena, 1, sizeof *entry);

    *entry = (struct entry){arena_copy_text(&names->arena, name), value};
    struct entry **found = tsearch(entry, &names->tree, compare);
    CHECK(found != NULL);
    return *found == entry ? NULL : (*found)->value;
}

const void *names_find(const struct names *names, const char *name)
{
    struct entry **found = tfind(&(struct entry){name}, &names->tree, compare);

    return found == NULL ? NULL : (*found)->value;
}

static void leave_to_the_arena(void *entry)
{
    (void)entry;
}

void names_clear(struct names *names)
{
    tdestroy(names->tree, leave_to_the_arena);
    names->tree = NULL;
    arena_clear(&names->arena);
}
