/*
 * A node's standing among the others: it enrols, beats, gives slots back, and learns which it
 * holds. See store/nodes.h. A node that has the store to itself beats only when it has cause to,
 * and its lease never ends.
 */
#pragma once

#include "net/loop.h"
#include "store/nodes.h"

struct lease_hooks {
    /* All that the node now holds. With `is_anew`, nothing that it held before is still its own. */
    void (*on_grants)(void *context, const struct grant *grants, size_t count, bool is_anew);

    /* The lease lasts until then, by loop_now_ms. */
    void (*on_renewed)(void *context, int64_t until_ms);
    void *context;
};

/* `lease_ms` is 0 for a node that is alone. */
struct lease *lease_new(struct loop *loop, struct store *store, int64_t lease_ms,
                        struct lease_hooks hooks);

/* It must have been ended, and the store drained since. */
void lease_free(struct lease *lease);

/* As store_enrol, which it fills in. It copies the enrolment, and the grants follow later. */
MUST_USE bool lease_enrol(struct lease *lease, const struct enrolment *enrolment,
                          struct error *error);

/* Nothing of this node may still be working the slot. */
void lease_release(struct lease *lease, const struct grant *grant);

/* The roster of that stamp is in force, or with 0 some other than the one seen. */
void lease_refresh(struct lease *lease, int64_t stamp);

/* From now on the node is given no slots, and those that it releases go to others. */
void lease_leave(struct lease *lease);

/* Gives back whatever it still holds. No hook is called afterwards. */
void lease_end(struct lease *lease);
