#include "cli/print.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"

__attribute__((format(printf, 3, 0))) static void print_to(FILE *stream, const char *prefix,
                                                           const char *format, va_list list)
{
    struct arena arena = {0};
    struct buffer line = {0};

    text_add_printable(&line, arena_vformat(&arena, format, list));
    (void)fprintf(stream, "%s%s\n", prefix, buffer_text(&line));
    buffer_clear(&line);
    arena_clear(&arena);
}

void print_line(const char *format, ...)
{
    va_list list;

    va_start(list, format);
    print_to(stdout, "", format, list);
    va_end(list);
}

int print_failure(const char *format, ...)
{
    va_list list;

    (void)fflush(stdout); /* keeps the order when both go to one place */
    va_start(list, format);
    print_to(stderr, "kvit: ", format, list);
    va_end(list);
    return EXIT_FAILURE;
}

void print_raw(struct bytes json)
{
    (void)fwrite(json.data, 1, json.size, stdout);
    (void)putchar('\n');
}

void print_json(const struct json *value)
{
    struct buffer out = {0};

    json_print(&out, value);
    print_raw(buffer_bytes(&out));
    buffer_clear(&out);
}

void print_gather(struct buffer *items, const struct json *item)
{
    if (items->size > 0)
        buffer_add_byte(items, ',');
    json_print(items, item);
}

void print_items(const struct buffer *items)
{
    (void)fputs("{\"items\":[", stdout);
    if (items->size > 0)
        (void)fwrite(items->data, 1, items->size, stdout);
    (void)puts("]}");
}
