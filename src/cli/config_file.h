/*
 * A configuration file as written: sections of settings, each with its line. libconfuse stays
 * behind this header.
 *
 * The first fault is kept and later ones are dropped, so a reader can go on without checking each
 * step. No message from here quotes a value, since any value may be a misplaced secret.
 */
#pragma once

#include "base/arena.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define ALPHANUMERICS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { SECTION_KEYS_MAX = 32, SECRET_LENGTH_MAX = 1024 };

struct section_kind {
    const char *name;
    const char *keys[SECTION_KEYS_MAX + 1]; /* up to a NULL */
};

struct grammar {
    const struct section_kind *kinds; /* the first is the top level, and has no name */
    size_t kind_count;
};

/* One value. A list is several settings with the same key, in order. */
struct setting {
    const struct section *section;
    const char *key;
    const char *text; /* not empty, and without control characters */
    int line;
    struct setting *next; /* of the same key */
};

struct section {
    struct config_file *file;
    const struct section_kind *kind;
    const char *name; /* NULL at the top level */
    int line;
    struct setting *first[SECTION_KEYS_MAX], *last[SECTION_KEYS_MAX];
    bool is_emptied[SECTION_KEYS_MAX]; /* it says KEY = {}; never set at the top level */
    struct section *next;
};

struct config_file {
    struct arena *arena; /* owns the sections and the settings */
    const char *path;
    struct error *error;
    bool failed;
    struct section top; /* the others follow it in the file's order */
};

/* `file` has its arena, path and error set, and is otherwise zeroed. */
MUST_USE bool config_file_read(struct config_file *file, const struct grammar *grammar);

/* The first of the key's values, or NULL. The key must be one of the section's kind. */
const struct setting *section_list(const struct section *section, const char *key);

/* Likewise, but more than one value is a fault. */
const struct setting *section_get(const struct section *section, const char *key);

const char *section_text(const struct section *section, const char *key, const char *fallback);
int64_t section_number(const struct section *section, const char *key, int64_t least, int64_t most,
                       int64_t fallback);
bool section_flag(const struct section *section, const char *key, bool fallback);

/* For a setting that is one of two words, and by default the first: whether it is the other. */
bool section_either(const struct section *section, const char *key, const char *usual,
                    const char *other);

/* Moves an array that has grown into the file's arena, and returns it. */
void *config_file_keep(const struct config_file *file, struct buffer *array);

/* A relative path counts from the folder of the configuration file. */
const char *config_file_path(const struct config_file *file, const char *path);

/* Likewise, for a file that must be readable. NULL if the key is absent. */
const char *section_path(const struct section *section, const char *key);

/* The one line of the file that the setting names, or NULL. */
const char *setting_secret(const struct setting *setting);

/* From password or password_file; NULL if there is neither. */
const char *section_password(const struct section *section);

/* From user, and password or password_file: both, or both NULL. */
void section_credentials(const struct section *section, const char **user, const char **password);

PRINTF_LIKE(2) void section_fail(const struct section *section, const char *format, ...);
PRINTF_LIKE(2) void setting_fail(const struct setting *setting, const char *format, ...);
