/* Listening TCP sockets. */
#pragma once

#include <event2/listener.h>

#include "base/text.h"
#include "net/loop.h"

/*
 * `address` is HOST:PORT or [ADDRESS]:PORT. It accepts nothing until it is given a callback, and
 * its connections have TCP_NODELAY. NULL on failure.
 */
struct evconnlistener *listener_new(struct loop *loop, const char *address, struct error *error);

int listener_port(struct evconnlistener *listener);
