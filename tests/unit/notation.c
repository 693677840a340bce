#include "notation.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "base/uuid.h"
#include "fiscal/cp866.h"
#include "fiscal/tlv.h"

static const char *take(struct arena *arena, const char **text, const char *ends)
{
    size_t length = strcspn(*text, ends);
    const char *word = (const char *)arena_copy(arena, bytes_of(*text, length)).data;

    *text += length;
    return word;
}

static void put_value(struct arena *arena, struct buffer *out, uint16_t tag, const char **text)
{
    char mark = isdigit((unsigned char)**text) ? '=' : *(*text)++;
    const char *word = take(arena, text, mark == '\'' ? "'" : " }");
    int64_t number = 0;

    if (mark == '\'' || mark == 'x') {
        size_t opened = tlv_open(out, tag), size = strlen(word) / 2;

        CHECK(mark == 'x' ? hex_parse(word, buffer_reserve(out, size), size)
                          : cp866_encode(out, word));
        out->size += mark == 'x' ? size : 0;
        *text += mark == '\'';
        tlv_close(out, opened);
        return;
    }
    CHECK(decimal_parse(word, mark == '~' ? TLV_QUANTITY_SCALE : 0, &number) == DECIMAL_EXACT);
    if (mark == '~')
        tlv_put_quantity(out, tag, number);
    else if (mark == '@')
        tlv_put_u32(out, tag, (uint32_t)number);
    else
        tlv_put_number(out, tag, number);
}

struct bytes notation_read(struct arena *arena, const char *text)
{
    struct buffer out = {0};
    size_t opened[4], depth = 0;

    for (text += strspn(text, " "); *text != '\0'; text += strspn(text, " ")) {
        if (*text == '}') {
            CHECK(depth > 0);
            tlv_close(&out, opened[--depth]);
            text++;
            continue;
        }

        uint16_t tag = (uint16_t)strtol(take(arena, &text, "={"), NULL, 10);
        CHECK(depth < COUNT_OF(opened));
        if (*text++ == '{')
            opened[depth++] = tlv_open(&out, tag);
        else
            put_value(arena, &out, tag, &text);
    }
    CHECK(depth == 0);
    struct bytes tags = arena_copy(arena, buffer_bytes(&out));
    buffer_clear(&out);
    return tags;
}
