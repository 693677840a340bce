#include "wire/callback.h"

#include <idn2.h>
#include <strings.h>

#include "base/text.h"

#define ALPHANUMERICS "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Whether it is all letters, Latin or Russian, digits and `marks`. */
static bool is_word(const char *text, const char *marks)
{
    struct bytes rest = bytes_of_text(text);

    while (rest.size > 0) {
        uint32_t c = (uint32_t)text_take_character(&rest);
        bool is_russian = (c >= U'А' && c <= U'я') || c == U'Ё' || c == U'ё';

        if (!is_russian && !(c < 0x80 && (strchr(ALPHANUMERICS, (int)c) || strchr(marks, (int)c))))
            return false;
    }
    return true;
}

static const char *cut(struct arena *arena, const char *text, size_t length)
{
    return (const char *)arena_copy(arena, bytes_of(text, length)).data;
}

/* Percent-encodes what may not stand in a URL, and leaves what is encoded already. */
static const char *encode(struct arena *arena, const char *text, size_t length, const char *marks)
{
    struct buffer out = {0};

    for (size_t i = 0; i < length; i++) {
        if (strchr(ALPHANUMERICS "-._~%!$&'()*+,;=:", text[i]) || strchr(marks, text[i]))
            buffer_add_byte(&out, (uint8_t)text[i]);
        else
            buffer_format(&out, "%%%02X", (uint8_t)text[i]);
    }
    const char *encoded = arena_copy_text(arena, buffer_text(&out));
    buffer_clear(&out);
    return encoded;
}

/* As DNS knows it: пример.рф is xn--e1afmkfd.xn--p1ai. NULL if it is no host. */
static const char *ascii_host(struct arena *arena, const char *host)
{
    size_t length = strlen(host);
    char *ascii;

    if (host[0] == '[')
        return length > 2 && strspn(host + 1, "0123456789abcdefABCDEF:.") == length - 2 &&
                       host[length - 1] == ']'
                   ? host
                   : NULL;
    if (idn2_to_ascii_8z(host, &ascii, IDN2_NONTRANSITIONAL) != IDN2_OK)
        return NULL;
    host = arena_copy_text(arena, ascii);
    idn2_free(ascii);
    return host[0] != '\0' && host[strspn(host, ALPHANUMERICS "-._")] == '\0' ? host : NULL;
}

static bool is_one_word(const char *url)
{
    while ((uint8_t)*url > ' ' && *url != 0x7F)
        url++;
    return *url == '\0';
}

bool callback_parse(struct arena *arena, const char *url, struct callback *callback)
{
    const char *scheme = strncasecmp(url, "https://", 8) == 0 ? "https://" : "http://";

    if (strncasecmp(url, scheme, strlen(scheme)) != 0 || !is_one_word(url) ||
        text_length(url) > CALLBACK_LENGTH_MAX)
        return false;

    const char *authority = url + strlen(scheme), *rest = authority + strcspn(authority, "/?#\\");
    const char *at = memrchr(authority, '@', (size_t)(rest - authority));
    const char *place = at != NULL ? at + 1 : authority;

    place = cut(arena, place, (size_t)(rest - place));
    const char *port = place + (place[0] == '[' ? strcspn(place, "]") : 0);
    port += strcspn(port, ":");

    const char *host = cut(arena, place, (size_t)(port - place)), *ascii = ascii_host(arena, host);
    int64_t number;
    if (ascii == NULL || (*port != '\0' && !text_to_integer(port + 1, 1, UINT16_MAX, &number)))
        return false;

    const char *user = at != NULL ? encode(arena, authority, (size_t)(at - authority), "") : "";
    callback->origin =
        arena_format(arena, "%s%s%s%s%s", scheme, user, at != NULL ? "@" : "", ascii, port);
    callback->target = arena_format(arena, "%s%s", *rest == '/' ? "" : "/",
                                    encode(arena, rest, strcspn(rest, "#"), "/?@[]"));
    callback->fits_mask = strncmp(url, scheme, strlen(scheme)) == 0 && at == NULL &&
                          is_word(host, "-._") && is_word(rest, "-.?,'/\\+&=%$#_");
    return true;
}
