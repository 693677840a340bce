/*
 * The one interface to every kind of register.
 *
 * A link reaches one slot and runs one command at a time. Each command ends with exactly one call
 * of the link's callback, never from inside the call that started it, and within a time that the
 * device's timeout and quiet period bound. A command that changes anything is sent at most once.
 */
#pragma once

#include "base/text.h"
#include "fiscal/drive.h"
#include "net/loop.h"

struct device_settings {
    const char *name;
    const struct driver *driver;
    const char *url;
    const char *user, *password, *ca_file; /* each may be NULL */
    int64_t timeout_ms;
    const char *trace_file; /* or NULL */

    /* For a protocol that has them. */
    int64_t link_layer;
    int64_t quiet_ms;      /* the longest that a command can be on its way */
    const char *vat_codes; /* NULL, or as in "vat22=90,vat122=A0" */
};

/* It may start the next command, or close the link. */
typedef void link_callback(void *context, const struct reply *reply);

struct link_options {
    const struct device_settings *device;
    const char *unit;    /* which of the device's slots; NULL for a device named alone */
    const char *cashier; /* for shift reports; may be NULL */
    link_callback *callback;
    void *context;

    /* By loop_now_ms; may be NULL. A command of many writes makes none from then on, and fails. */
    const int64_t *lease_until_ms;
    int64_t lease_ms; /* so long may the slot's former holder go on writing; 0 if there is none */
};

struct link;

struct driver {
    const char *name, *scheme;
    const char *keys[4]; /* of the settings that not every driver has */
    bool has_one_slot;   /* so a device is only ever named alone */

    /* Checks the URL and writes it to `endpoint` without secrets. */
    bool (*check_url)(const char *url, struct buffer *endpoint, struct error *error);

    /* Checks the others. NULL if any value will do. */
    bool (*check_settings)(const struct device_settings *device, struct error *error);

    /* Copies the options and sends nothing. NULL on failure. */
    struct link *(*open)(struct loop *loop, const struct link_options *options,
                         struct error *error);

    /* A command in flight is dropped without its callback. */
    void (*close)(struct link *link);

    /* Changes nothing, and runs behind every command that the device accepted earlier. */
    void (*status)(struct link *link);

    /*
     * After a status: appends lines for a person, on the link and on the register's settings that
     * matter. False if one of those keeps it from forming any receipt.
     */
    bool (*describe)(const struct link *link, struct buffer *out);

    void (*open_shift)(struct link *link);
    void (*close_shift)(struct link *link);

    /* `attempt` is never used twice. The receipt is copied; `format` is the drive's. */
    void (*form)(struct link *link, struct uuid attempt, struct bytes receipt, enum format format);

    /*
     * Done means that the attempt has ended or can no longer start, wherever its command may be.
     * Safe to repeat, from a new process too, and for an attempt that the device never saw.
     */
    void (*fence)(struct link *link, struct uuid attempt);

    /* Done only with that very document, whole or as its short record. */
    void (*read)(struct link *link, uint32_t number);
};

/* NULL if there is none of that name. */
const struct driver *driver_find(const char *name);
