#include "base/map.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/check.h"
#include "base/memory.h"

struct pair {
    const char *key;
    void *value;
};

static int compare(const void *a, const void *b)
{
    return strcmp(((const struct pair *)a)->key, ((const struct pair *)b)->key);
}

static struct pair *find(const struct map *map, const char *key)
{
    struct pair **node = tfind(&(struct pair){key, NULL}, &map->root, compare);

    return node == NULL ? NULL : *node;
}

void *map_get(const struct map *map, const char *key)
{
    struct pair *pair = find(map, key);

    return pair == NULL ? NULL : pair->value;
}

void map_put(struct map *map, const char *key, void *value)
{
    struct pair *pair = memory_new(1, sizeof *pair);

    *pair = (struct pair){key, value};
    struct pair **node = tsearch(pair, &map->root, compare);
    CHECK(node != NULL && *node == pair);
}

const void *map_add(struct map *map, const char *key, const void *value)
{
    const struct pair *earlier = find(map, key);

    if (earlier != NULL)
        return earlier->value;
    map_put(map, key, (void *)value);
    return NULL;
}

void map_remove(struct map *map, const char *key)
{
    struct pair *pair = find(map, key);

    CHECK(pair != NULL);
    tdelete(pair, &map->root, compare);
    free(pair);
}

void map_clear(struct map *map, void (*release)(void *value))
{
    while (map->root != NULL) {
        struct pair first = **(struct pair **)map->root;

        map_remove(map, first.key);
        if (release != NULL)
            release(first.value);
    }
}
