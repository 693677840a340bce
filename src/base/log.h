/*
 * The log: one line an entry on standard error, from any thread, as text or as JSON. Whatever could
 * end a line or a field is escaped, so that text from outside can forge neither. Tokens and buyers'
 * contacts never go here.
 */
#pragma once

#include "base/check.h"

enum log_level { LEVEL_DEBUG, LEVEL_INFO, LEVEL_WARNING, LEVEL_ERROR };

enum { LEVEL_COUNT = LEVEL_ERROR + 1 };

static inline const char *log_level_name(enum log_level level)
{
    static const char *const names[LEVEL_COUNT] = {"debug", "info", "warning", "error"};

    return names[level];
}

struct log_settings {
    enum log_level level; /* the lowest that is written */
    bool is_json;
};

/* For the whole process. Until then the log is text, from LEVEL_INFO up. */
void log_configure(struct log_settings settings);

/* For a caller that has work to do before it can write. */
bool log_wants(enum log_level level);

/* What an entry is about. Those that are NULL or 0 are left out. */
struct log_fields {
    const char *receipt, *correlation_id, *external_id;
    const char *pool, *slot, *state, *reason;
    const char *source, *subscription, *operator_name;
    int64_t review, device_code;
};

PRINTF_LIKE(3)
void log_write(enum log_level level, const struct log_fields *fields, const char *format, ...);

/* log_write(LEVEL_INFO, ABOUT(.slot = name), "slot %s is ready", name) */
#define ABOUT(...) (&(const struct log_fields){__VA_ARGS__})

#define log_info(...) log_write(LEVEL_INFO, ABOUT(0), __VA_ARGS__)
#define log_warning(...) log_write(LEVEL_WARNING, ABOUT(0), __VA_ARGS__)
#define log_error(...) log_write(LEVEL_ERROR, ABOUT(0), __VA_ARGS__)
