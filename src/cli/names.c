#include "cli/names.h"

#include <search.h>

struct binding {
    const char *name;
    const void *value;
};

static int compare(const void *a, const void *b)
{
    return strcmp(((const struct binding *)a)->name, ((const struct binding *)b)->name);
}

const void *names_add(struct names *names, const char *name, const void *value)
{
    struct binding *binding = arena_new(&names->arena, 1, sizeof *binding);

    *binding = (struct binding){arena_copy_text(&names->arena, name), value};
    struct binding **found = tsearch(binding, &names->tree, compare);
    CHECK(found != NULL);
    return *found == binding ? NULL : (*found)->value;
}

const void *names_find(const struct names *names, const char *name)
{
    struct binding **found = tfind(&(struct binding){name}, &names->tree, compare);

    return found == NULL ? NULL : (*found)->value;
}

static void leave_to_the_arena(void *binding)
{
    (void)binding;
}

void names_clear(struct names *names)
{
    tdestroy(names->tree, leave_to_the_arena);
    names->tree = NULL;
    arena_clear(&names->arena);
}
