#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/calendar.h"
#include "base/text.h"

__attribute__((format(printf, 2, 0))) static void write_entry(const char *level, const char *format,
                                                              va_list list)
{
    struct arena arena = {0};
    struct buffer line = {0};
    struct timespec now;

    CHECK(timespec_get(&now, TIME_UTC) != 0);
    buffer_format(&line, "%s %s ",
                  calendar_format_utc(now.tv_sec * SECOND_MS + now.tv_nsec / 1000000).text, level);
    text_add_printable(&line, arena_vformat(&arena, format, list));
    buffer_add_byte(&line, '\n');
    (void)fwrite(line.data, 1, line.size, stderr);
    buffer_clear(&line);
    arena_clear(&arena);
}

#define DEFINE_LEVEL(level)                                                                        \
    void log_##level(const char *format, ...)                                                      \
    {                                                                                              \
        va_list list;                                                                              \
                                                                                                   \
        va_start(list, format);                                                                    \
        write_entry(#level, format, list);                                                         \
        va_end(list);                                                                              \
    }

DEFINE_LEVEL(info)
DEFINE_LEVEL(warning)
DEFINE_LEVEL(error)
