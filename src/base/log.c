#include "base/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#include "base/calendar.h"
#include "base/text.h"

#define BARE_CHARACTERS "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_./:"

static _Atomic enum log_level lowest_level = LEVEL_INFO;
static atomic_bool writes_json;

struct line {
    struct buffer out;
    bool is_json;
    size_t field_count;
};

void log_configure(struct log_settings settings)
{
    atomic_store(&lowest_level, settings.level);
    atomic_store(&writes_json, settings.is_json);
}

bool log_wants(enum log_level level)
{
    return level >= atomic_load(&lowest_level);
}

/* Controls, Unicode's own line breaks, and the marks that turn text around on a screen. */
static bool is_unsafe(int32_t character)
{
    return character < ' ' || (character >= 0x7F && character < 0xA0) ||
           (character >= 0x2028 && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069);
}

/* If it is quoted, it is a JSON string. */
static void add_escaped(struct buffer *out, const char *text, bool is_quoted)
{
    buffer_add_text(out, is_quoted ? "\"" : "");
    for (struct bytes rest = bytes_of_text(text); rest.size > 0;) {
        const uint8_t *start = rest.data;
        int32_t character = text_take_character(&rest);

        if (is_quoted && (character == '"' || character == '\\'))
            buffer_add_byte(out, '\\');
        if (is_unsafe(character))
            buffer_format(out, "\\u%04x", character < 0 ? 0xFFFDU : (unsigned)character);
        else
            buffer_add(out, start, (size_t)(rest.data - start));
    }
    buffer_add_text(out, is_quoted ? "\"" : "");
}

/* In text the fields follow a tab, which no message can have. */
static void add_key(struct line *line, const char *key)
{
    if (line->is_json)
        buffer_format(&line->out, ",\"%s\":", key);
    else
        buffer_format(&line->out, "%c%s=", line->field_count++ == 0 ? '\t' : ' ', key);
}

static void add_text(struct line *line, const char *key, const char *value)
{
    if (value == NULL || value[0] == '\0')
        return;
    add_key(line, key);
    add_escaped(&line->out, value, line->is_json || value[strspn(value, BARE_CHARACTERS)] != '\0');
}

static void add_number(struct line *line, const char *key, int64_t value)
{
    if (value == 0)
        return;
    add_key(line, key);
    buffer_format(&line->out, "%lld", (long long)value);
}

static void add_fields(struct line *line, const struct log_fields *fields)
{
    add_text(line, "receipt", fields->receipt);
    add_text(line, "correlation_id", fields->correlation_id);
    add_text(line, "external_id", fields->external_id);
    add_text(line, "pool", fields->pool);
    add_text(line, "slot", fields->slot);
    add_text(line, "state", fields->state);
    add_text(line, "reason", fields->reason);
    add_text(line, "source", fields->source);
    add_text(line, "subscription", fields->subscription);
    add_text(line, "operator", fields->operator_name);
    add_number(line, "review", fields->review);
    add_number(line, "device_code", fields->device_code);
}

void log_write(enum log_level level, const struct log_fields *fields, const char *format, ...)
{
    if (!log_wants(level))
        return;

    struct line line = {.is_json = atomic_load(&writes_json)};
    struct arena arena = {0};
    struct timespec now;
    va_list list;

    CHECK(timespec_get(&now, TIME_UTC) != 0);
    buffer_format(&line.out,
                  line.is_json ? "{\"time\":\"%s\",\"level\":\"%s\",\"message\":" : "%s %s ",
                  calendar_format_utc(now.tv_sec * SECOND_MS + now.tv_nsec / 1000000).text,
                  log_level_name(level));
    va_start(list, format);
    add_escaped(&line.out, arena_vformat(&arena, format, list), line.is_json);
    va_end(list);
    add_fields(&line, fields);
    buffer_add_text(&line.out, line.is_json ? "}\n" : "\n");
    (void)fwrite(line.out.data, 1, line.out.size, stderr);
    buffer_clear(&line.out);
    arena_clear(&arena);
}
