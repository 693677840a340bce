/* What a seed has drawn: the fleet, the policy and the traffic. It never changes afterwards. */
#pragma once

#include "base/buffer.h"
#include "base/calendar.h"
#include "world.h"

#define PLAN_SHOP_TOKEN "token-of-the-shop"
#define PLAN_OPERATOR_TOKEN "token-of-the-operator"
#define PLAN_STORE "/simulated/kvit.db"
#define PLAN_NODE_URL "http://127.0.0.1:8054" /* each call to it goes to any node */

enum {
    PLAN_NODES_MAX = 3,
    PLAN_RACKS_MAX = 3,
    PLAN_POOLS_MAX = 3,
    PLAN_SLOTS_MAX = 12,
    PLAN_NODE_PORT = 8054,        /* of node 0 */
    PLAN_FIRST_PORT = 17000,      /* of rack 0 */
    PLAN_TIMEOUTS_MAX = 20,       /* no delay and no outage lasts more timeouts than this */
    PLAN_STREAM_TIMEOUTS_MAX = 3, /* likewise, for bytes in a TCP stream */
};

struct plan {
    struct plan_rack {
        int first_slot, slot_count;
        bool is_new_format; /* 1.2 */
        int port;
        int link; /* 0 for ATOL; else Shtrih-M's link layer, with a port and a device for each slot
                   */
    } racks[PLAN_RACKS_MAX];
    struct plan_slot {
        char name[16];
        int rack, unit, pool;
    } slots[PLAN_SLOTS_MAX];
    struct plan_pool {
        char name[16];
        bool has_new_format;
        int64_t hold_ms, after_ms;
    } pools[PLAN_POOLS_MAX];
    struct plan_node {
        char name[16];
        bool has_rack[PLAN_RACKS_MAX];
        bool is_odd;       /* its file disagrees with the others until the faults stop */
        int64_t uptime_ms; /* of its machine, as the world begins */
    } nodes[PLAN_NODES_MAX];
    int rack_count, slot_count, pool_count, node_count;

    int64_t document_ms, latency_ms, commit_ms, timeout_ms, lease_ms;
    int64_t reconcile_ms; /* while the storm lasts; 0 for none */
    bool prunes;          /* with a retention of seconds */
    int64_t audit_ms, backoff_max_ms, doubt_ms, attempts_max;
    int64_t outage_ms, stall_ms, overdue_ms, health_ms, drive_documents;

    int64_t order_count, storm_ms;

    /* One order in this many has each; 0 for none. */
    int64_t priority_rarity, pin_rarity, after_rarity, cancel_rarity;
};

extern const struct plan *const plan;

void plan_draw(const struct world_options *options);

static inline bool plan_is_cluster(void)
{
    return plan->node_count > 1;
}

int plan_any_node(void);

/* The index of the node, or -1. */
int plan_find_node(const char *name);

/* The index of the slot, or -1. */
int plan_find_slot(const char *name);

/* The index of the slot that a Shtrih-M port leads to. */
int plan_slot_on(int port);

/* Likewise, an ATOL port and a unit. */
int plan_slot_at(int port, const char *unit);

bool plan_is_of_device(int slot, const char *device);

/* How long a delay or an outage lasts. */
int64_t plan_trouble_ms(void);

/* A configuration file. A `varied` one may leave slots out, and has other timeouts. */
void plan_write_config(struct buffer *out, int node, bool is_varied);

/* The node has failed to start, so the store may not know of its slots. */
void plan_note_absence(int node);

/* Whether any two files so far have differed in what nodes must agree on. */
bool plan_has_disagreed(void);

/* Whether the store may ever have been without the slot. */
bool plan_has_left_out(int slot);
