/* The part of tcp.h that reads an address. It is apart so that a simulated tcp.c can use it. */
#include "net/tcp.h"

#include <strings.h>

#include "net/url.h"

bool tcp_parse_url(const char *url, uint16_t usual_port, struct tcp_address *address,
                   struct error *error)
{
    static const char scheme[] = "tcp://";
    struct arena arena = {0};
    struct url parts;

    /* An authority is written alike under every scheme. */
    bool is_valid =
        strncasecmp(url, scheme, strlen(scheme)) == 0 &&
        url_parse(&arena, arena_format(&arena, "http://%s", url + strlen(scheme)), &parts, error) &&
        parts.user == NULL && (*parts.path == '\0' || text_equal(parts.path, "/"));
    if (is_valid) {
        const char *colon = strrchr(parts.authority, ':');

        TEXT_COPY(address->host, parts.host);
        address->port = colon != NULL && strchr(colon, ']') == NULL ? parts.port : usual_port;
    }
    arena_clear(&arena);
    return is_valid || FAIL(error, "the URL must look like tcp://HOST[:PORT]");
}
