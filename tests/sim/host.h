/*
 * The machines that run kvit, one for each node, and the supervisors that start it again.
 *
 * A killed process is not shut down. Its step is abandoned where it stands, even inside SQLite,
 * its timers never fire, and its memory is left as it lies.
 */
#pragma once

#include "net/loop.h"

void host_begin(void);

/* Of the node's latest process. */
struct loop *host_loop(int node);
bool host_is_up(int node);

/* Likewise, of the machine whose step this is. */
struct loop *host_running(void);

/* The node that the loop belongs to, or -1 if it is not kvit's. */
int host_of(const struct loop *loop);

/* Each trouble strikes any node. These three do so a few writes, sends or answers from now. */
void host_kill(void);
void host_cut_power(void);
void host_pause(void);

/*
 * One of the points at which they can. `effect` is what to count for a death, or NULL. A pause
 * begins when the step ends.
 */
void host_may_die(const struct loop *loop, const char *effect);

/* Kills the loop's process at the very next of those points. */
void host_kill_next(const struct loop *loop);

/* The moments after a failed flush are the ones in which a death tells most. */
void host_note_failed_flush(void);

void host_terminate(void);
void host_reload(void);
void host_freeze(void);
void host_set_clock(void);

/* Partitions, which last a while. */
void host_cut_from_store(void);
void host_cut_from_rack(void);
bool host_reaches_store(const struct loop *loop);
bool host_reaches_slot(const struct loop *loop, int slot);

/* Puts the whole fleet in force, ends the partitions, and calls off any death. */
void host_calm(void);

/* Cuts the power at once, and starts again. Not from inside a step. */
void host_reboot(void);

/* Kills every node, and keeps it down until it is started with the whole fleet. Not from its step.
 */
void host_shut_down(void);
void host_start(void);
