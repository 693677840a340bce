/* URLs and percent-encoding. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

struct url {
    bool secure;
    const char *user, *password; /* decoded; NULL if the URL names no user */
    const char *host;            /* without brackets */
    uint16_t port;
    const char *authority; /* HOST[:PORT], as it was written */
    const char *path;      /* encoded; it may be empty */
};

/* Reads http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH]. An error never quotes the text. */
MUST_USE bool url_parse(struct arena *arena, const char *text, struct url *url,
                        struct error *error);

/* Decodes in place, and is false for %00. A % that starts no escape stands for itself. */
MUST_USE bool url_decode(char *text, bool plus_is_space);

/* Whether `text` can stand in a request line: it has no space and no control character. */
bool url_is_one_word(const char *text);
