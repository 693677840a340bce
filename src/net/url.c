#include "net/url.h"

#include <event2/http.h>
#include <stdlib.h>
#include <strings.h>

#include "base/uuid.h"
#include "net/http_client.h"
#include "net/resolver.h"

enum { HOST_LENGTH_MAX = 253 };

static bool read_user(struct arena *arena, const char *text, struct url *url)
{
    if (text == NULL)
        return true;

    char *password = (char *)arena_copy_text(arena, text);
    char *user = strsep(&password, ":");
    url->user = user;
    url->password = password != NULL ? password : "";
    return url_decode(user, false) && (password == NULL || url_decode(password, false));
}

static bool read_parts(struct arena *arena, const struct evhttp_uri *uri, struct url *url,
                       struct error *error)
{
    const char *scheme = evhttp_uri_get_scheme(uri), *host = evhttp_uri_get_host(uri);
    int port = evhttp_uri_get_port(uri);

    if (scheme == NULL || (strcasecmp(scheme, "http") != 0 && strcasecmp(scheme, "https") != 0))
        return FAIL(error, "the URL must start with http:// or https://");
    if (host == NULL || *host == '\0' || strlen(host) > HOST_LENGTH_MAX)
        return FAIL(error, "the URL must have a host, of at most %d characters", HOST_LENGTH_MAX);
    if (port == 0)
        return FAIL(error, "the URL's port must be from 1 to 65535");
    if (evhttp_uri_get_query(uri) != NULL || evhttp_uri_get_fragment(uri) != NULL)
        return FAIL(error, "the URL must not have a query or a fragment");

    bool secure = strcasecmp(scheme, "https") == 0;
    size_t bracket = *host == '[';
    struct bytes bare = bytes_of(host + bracket, strlen(host) - 2 * bracket);
    *url = (struct url){
        .secure = secure,
        .host = (const char *)arena_copy(arena, bare).data,
        .port = (uint16_t)(port > 0 ? port : (secure ? 443 : 80)),
        .authority =
            port > 0 ? arena_format(arena, "%s:%d", host, port) : arena_copy_text(arena, host),
        .path = arena_copy_text(arena, evhttp_uri_get_path(uri)),
    };
    if (bracket && !resolver_is_numeric(url->host))
        return FAIL(error, "the URL's host is not an IPv6 address");
    return read_user(arena, evhttp_uri_get_userinfo(uri), url) ||
           FAIL(error, "the URL's user or password contains %%00");
}

bool url_parse(struct arena *arena, const char *text, struct url *url, struct error *error)
{
    struct evhttp_uri *uri = evhttp_uri_parse(text);

    if (uri == NULL)
        return FAIL(error, "the URL must look like http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH], "
                           "with special characters percent-encoded");

    bool valid = read_parts(arena, uri, url, error);
    evhttp_uri_free(uri);
    return valid;
}

bool url_decode(char *text, bool plus_is_space)
{
    char *out = text;

    for (; *text != '\0'; text++) {
        uint8_t byte = (uint8_t)(*text == '+' && plus_is_space ? ' ' : *text);

        if (*text == '%' && hex_parse(text + 1, &byte, 1))
            text += 2;
        if (byte == 0)
            return false;
        *out++ = (char)byte;
    }
    *out = '\0';
    return true;
}

bool url_is_one_word(const char *text)
{
    while ((uint8_t)*text > ' ' && *text != 0x7F)
        text++;
    return *text == '\0';
}

bool http_check_url(const char *text, struct buffer *plain, struct error *error)
{
    struct arena arena = {0};
    struct url url;
    bool valid = url_parse(&arena, text, &url, error);

    if (valid)
        buffer_format(plain, "%s://%s%s", url.secure ? "https" : "http", url.authority, url.path);
    arena_clear(&arena);
    return valid;
}

void http_add_encoded(struct buffer *out, const char *text)
{
    char *encoded = evhttp_encode_uri(text);

    CHECK(encoded != NULL);
    buffer_add_text(out, encoded);
    free(encoded);
}
