/* What the files of net/ share through the loop. Nothing above net/ includes this. */
#pragma once

#include <event2/event.h>

#include "net/loop.h"

struct loop {
    struct event_base *events;
    struct resolver *resolver;
    struct tls_trust *trusts; /* one for each file of authorities in use */
    uint8_t random[4096];
    size_t random_left;
};

/* Like timer_start, but fires in this turn of the loop, before any socket is polled again. */
void timer_fire(struct timer *timer);

/* A new watch is on. */
void watch_switch(struct watch *watch, bool on);
