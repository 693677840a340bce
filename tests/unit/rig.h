/* One driver's link to one emulated register, on loopback. Each command is run to its end. */
#pragma once

#include "unit.h"

#include "base/arena.h"
#include "drivers/driver.h"
#include "emulator/emulator.h"

enum { RIG_LATE_MS = 60, RIG_QUIET_MS = 150, RIG_PATIENCE_MS = 20000 };

#define RIG_INN "1234567894"

/* A way to reach a register. */
struct rig_kind {
    const char *name, *driver, *unit;
    int link_layer;
};

struct rig {
    const struct rig_kind *kind;
    struct arena arena;
    struct loop *loop;
    struct emulator *emulator;
    struct device_settings device;
    const char *cashier;
    int64_t lease_until_ms;
    const struct driver *driver;
    struct link *link;

    int replies;
    struct reply reply; /* the last; what it points to lasts until the next */
    struct drive_status status;
    struct document document;
};

extern struct rig rig;

/* cmocka's fixtures. The state must be a rig_kind. The drive is of format 1.2, its shift closed. */
int rig_set_up(void **state);
int rig_tear_down(void **state);

/* Another register in place of the first, with its shift open. */
void rig_refit(const char *format);

/* As a new process would, with `rig.device` and `rig.cashier` as they now are. */
void rig_reopen(void);

/* An action of the emulator's control API, with JSON written with '. */
void rig_tell(const char *action, const char *body);

/* Waits for the reply to the command that has just been started. */
const struct reply *rig_await(void);

/* Runs the loop with no command in flight. */
void rig_pause(int64_t for_ms);

/* These must succeed. */
struct drive_status rig_status(void);
void rig_open_shift(void);
const struct document *rig_read(uint32_t number);

/* Repeats the fence until it is done, as the core does. */
void rig_fence(struct uuid attempt);

/* A sale of 300.00, in notation, with `item` added to its item and `more` to itself. */
struct bytes rig_sale(const char *item, const char *more);

/* With the marker of that id. */
struct bytes rig_marked(struct bytes receipt, struct uuid id);

/* Under a new attempt. */
const struct reply *rig_form(struct bytes receipt);

int64_t rig_receipts(void);
