/* The registers of one emulator, and what a protocol must provide to stand in front of them. */
#pragma once

#include "emulator/till.h"

enum { RACK_ARCHIVE_BYTES = 128 << 20 }; /* for the tags of documents, shared evenly by the slots */

/* How a whole endpoint may be out of reach. */
enum darkness {
    DARKNESS_OFF,
    DARKNESS_SILENT,   /* requests are taken, and neither done nor answered */
    DARKNESS_CLOSING,  /* requests are taken, and their connections closed */
    DARKNESS_REFUSING, /* nothing listens */
};

struct rack {
    struct till_shared shared;
    struct till *tills; /* slot N is at N - 1 */
    int count, port;
    char address[300];     /* HOST:PORT, with the port that was taken */
    char control_url[320]; /* empty unless the control API has a port of its own */
    int64_t started_ms;
    struct journal *journal;
    const struct face *face;
    void *front; /* the face's own state */
};

/* A wire protocol. */
struct face {
    const char *driver, *scheme;

    /* Sets `front`, listens and calls rack_power_up. `stop` follows even a failure. */
    bool (*start)(struct rack *rack, const struct emulator_options *options, struct error *error);
    void (*stop)(void *front);

    /* The slot's settings have changed, so work that waited may go on. */
    void (*resume)(void *front, struct till *till);

    /* For that long; 0 means until told otherwise, which DARKNESS_REFUSING cannot be. */
    void (*darken)(void *front, enum darkness darkness, int64_t for_ms);
};

/* Fits the registers. Their serials depend on the port, so it comes after listening. */
void rack_power_up(struct rack *rack, const struct emulator_options *options, int port);
void rack_power_down(struct rack *rack);

/* By its number as text; NULL if there is no such slot. */
struct till *rack_find(const struct rack *rack, const char *slot);

/* Summed over `count` slots from `first`. */
struct emulator_counters rack_count(const struct till *first, int count);
