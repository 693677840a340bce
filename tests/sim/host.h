/*
 * The machine that runs kvit, and the supervisor that starts it again.
 *
 * A killed process is not shut down. Its step is abandoned where it stands, even inside SQLite,
 * its timers never fire, and its memory is left as it lies.
 */
#pragma once

#include "net/loop.h"

void host_begin(void);

/* Of the latest process. */
struct loop *host_loop(void);

/* Each happens a few writes, sends or answers from now. */
void host_kill(void);
void host_cut_power(void);

/* One of the points at which it can. `effect` is what to count if it does, or NULL. */
void host_may_die(const char *effect);

/* The moments after a failed flush are the ones in which a death tells most. */
void host_note_failed_flush(void);

void host_terminate(void);
void host_reload(void);
void host_freeze(void);
void host_set_clock(void);

/* Puts the whole fleet in force, and calls off any death. */
void host_calm(void);

/* Cuts the power at once, and starts again. Not from inside a step. */
void host_reboot(void);

/* Kills kvit, and keeps it down until it is started with the whole fleet. Not from its own step. */
void host_shut_down(void);
void host_start(void);
bool host_is_up(void);
