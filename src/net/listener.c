#include "net/listener.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "net/loop_private.h"

enum { BACKLOG = 65535 }; /* the kernel lowers it to net.core.somaxconn */

static bool resolve(const char *address, struct addrinfo **found, struct error *error)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const char *colon = strrchr(address, ':');
    char host[256];
    int64_t port;

    if (colon == NULL || colon == address || !text_to_integer(colon + 1, 0, UINT16_MAX, &port))
        return FAIL(error, "cannot listen on %s: write it as HOST:PORT or [ADDRESS]:PORT", address);

    int bracket = *address == '[' && colon[-1] == ']';
    TEXT_FORMAT(host, "%.*s", (int)(colon - address) - 2 * bracket, address + bracket);

    int result = getaddrinfo(host, colon + 1, &hints, found);
    return result == 0 || FAIL(error, "cannot listen on %s: %s", address, gai_strerror(result));
}

struct evconnlistener *listener_new(struct loop *loop, const char *address, struct error *error)
{
    const unsigned flags = LEV_OPT_REUSEABLE | LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC;
    struct addrinfo *found;

    if (!resolve(address, &found, error))
        return NULL;

    struct evconnlistener *listener = evconnlistener_new_bind(
        loop->events, NULL, NULL, flags, BACKLOG, found->ai_addr, (int)found->ai_addrlen);
    if (listener == NULL)
        TEXT_FORMAT(error->text, "cannot listen on %s: %s", address, strerror(errno));
    else /* Accepted sockets inherit it. */
        setsockopt(evconnlistener_get_fd(listener), IPPROTO_TCP, TCP_NODELAY, &(int){1},
                   sizeof(int));
    freeaddrinfo(found);
    return listener;
}

int listener_port(struct evconnlistener *listener)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound = {.v6 = {0}};
    socklen_t size = sizeof bound;

    CHECK(getsockname(evconnlistener_get_fd(listener), &bound.any, &size) == 0);
    return ntohs(bound.any.sa_family == AF_INET ? bound.v4.sin_port : bound.v6.sin6_port);
}
