/* A map from text to pointers, with look-ups in logarithmic time. A zeroed one is empty. */
#pragma once

struct map {
    void *root;
};

/* NULL if there is no such key. */
void *map_get(const struct map *map, const char *key);

/* The key must be new. It is borrowed until it is removed. */
void map_put(struct map *map, const char *key, void *value);
void map_remove(struct map *map, const char *key);

/* Puts the value, and returns NULL, unless the key is there already: then returns its value. */
const void *map_add(struct map *map, const char *key, const void *value);

/* Empties the map, passing each value to `release` unless that is NULL. */
void map_clear(struct map *map, void (*release)(void *value));
