#include "plan.h"

#include "hazard.h"

enum { CALM_AUDIT_MS = 10000 }; /* so that a slot's long rest is cheap to wait out */

enum { SEEDS_PER_RETENTION = 7, SEEDS_PER_CLUSTER = 4 };

static struct plan drawn;
static bool left_out[PLAN_SLOTS_MAX], has_disagreed;
const struct plan *const plan = &drawn;

static void draw_fleet(void)
{
    drawn.rack_count = (int)world_between(1, PLAN_RACKS_MAX);
    for (int i = 0; i < drawn.rack_count; i++) {
        struct plan_rack *rack = &drawn.racks[i];

        rack->first_slot = drawn.slot_count;
        rack->slot_count = (int)world_between(1, PLAN_SLOTS_MAX / PLAN_RACKS_MAX);
        rack->is_new_format = !world_one_in(3);
        rack->link = world_one_in(2) ? 0 : (int)world_between(1, 2);
        rack->port = PLAN_FIRST_PORT + (rack->link == 0 ? i : 100 * (i + 1));
        for (int unit = 1; unit <= rack->slot_count; unit++)
            drawn.slots[drawn.slot_count++] = (struct plan_slot){.rack = i, .unit = unit};
    }
    drawn.pool_count = (int)world_span(lesser(PLAN_POOLS_MAX, drawn.slot_count));
    for (int i = 0; i < drawn.pool_count; i++)
        TEXT_FORMAT(drawn.pools[i].name, "pool%d", i);
    for (int i = 0; i < drawn.slot_count; i++) {
        struct plan_slot *slot = &drawn.slots[i];

        TEXT_FORMAT(slot->name, drawn.racks[slot->rack].link == 0 ? "rack%d/%d" : "till%d-%d",
                    slot->rack, slot->unit);
        slot->pool = i < drawn.pool_count ? i : (int)world_below(drawn.pool_count);
        drawn.pools[slot->pool].has_new_format |= drawn.racks[slot->rack].is_new_format;
    }
}

static int64_t draw_rarity(void)
{
    return world_one_in(2) ? 0 : 2 * world_span(30);
}

static void draw_dispatch(void)
{
    drawn.priority_rarity = draw_rarity();
    drawn.pin_rarity = draw_rarity();
    drawn.after_rarity = draw_rarity();
    drawn.cancel_rarity = draw_rarity();
    for (int i = 0; i < drawn.pool_count; i++) {
        drawn.pools[i].hold_ms = world_one_in(4) ? plan_trouble_ms() : 0;
        drawn.pools[i].after_ms = 10 + plan_trouble_ms();
    }
}

/* Short waits open more reviews, and keep the store busier. */
static void draw_watch(void)
{
    int64_t unit_ms = drawn.timeout_ms * (world_one_in(3) ? 1 : 20);

    drawn.outage_ms = unit_ms * world_between(4, 12);
    drawn.stall_ms = unit_ms * world_between(4, 30);
    drawn.overdue_ms = unit_ms * world_between(4, 30);
    drawn.health_ms = drawn.timeout_ms * world_between(5, 100);
    drawn.drive_documents = world_one_in(5) ? world_between(100, 400) : 250000;
}

/* In some clusters each node has only some of the racks, and one with none is a front end. */
static void draw_nodes(void)
{
    bool has_sites = plan_is_cluster() && world_one_in(3);

    for (int i = 0; i < drawn.node_count; i++)
        TEXT_FORMAT(drawn.nodes[i].name, "node%d", i);
    for (int rack = 0; rack < drawn.rack_count; rack++) {
        int nearest = plan_any_node();

        for (int i = 0; i < drawn.node_count; i++)
            drawn.nodes[i].has_rack[rack] = !has_sites || i == nearest || world_one_in(2);
    }
    for (int i = 1; i < drawn.node_count; i++) {
        drawn.nodes[i].uptime_ms = world_span(500 * HOUR_MS);
        drawn.nodes[i].is_odd = world_one_in(5);
    }

    /* It is within Shtrih-M's quiet_ms, as docs/cluster.md asks. */
    drawn.lease_ms =
        greater(SECOND_MS, drawn.timeout_ms * (plan_is_cluster() ? world_between(2, 6) : 1));
    TRACE("plan: %d nodes, with a lease of %lld ms", drawn.node_count, (long long)drawn.lease_ms);
}

static int count_nodes(const struct world_options *options)
{
    if (options->nodes != 0)
        return (int)options->nodes;
    return options->seed % SEEDS_PER_CLUSTER == 0 ? (int)world_between(2, PLAN_NODES_MAX) : 1;
}

void plan_draw(const struct world_options *options)
{
    static const int64_t document_times_ms[] = {30, 150, 700}, attempts[] = {1, 2, 3, 10};

    drawn.node_count = count_nodes(options);
    draw_fleet();
    drawn.document_ms = WORLD_PICK(document_times_ms);
    if (plan_is_cluster()) /* a lease is a second at least, and a storm must last many */
        drawn.document_ms = greater(drawn.document_ms, 150);
    drawn.latency_ms = world_span(drawn.document_ms / 5);
    drawn.commit_ms = world_span(drawn.document_ms / 3);
    drawn.timeout_ms = drawn.document_ms * world_between(3, 12);
    drawn.audit_ms = drawn.timeout_ms * world_between(2, 20);
    drawn.backoff_max_ms = drawn.timeout_ms * world_between(1, 4) / 2;
    drawn.doubt_ms = drawn.timeout_ms * world_span(10);
    drawn.attempts_max = WORLD_PICK(attempts);
    drawn.order_count =
        !plan_is_cluster() && world_one_in(8) ? world_between(300, 1500) : world_between(60, 300);
    if (options->orders != 0)
        drawn.order_count = options->orders;

    /* From a backlog that grows to a fleet that is mostly idle. */
    drawn.storm_ms = drawn.order_count * drawn.document_ms * world_between(1, 6) / drawn.slot_count;
    TRACE("plan: %lld orders in %lld ms", (long long)drawn.order_count, (long long)drawn.storm_ms);
    drawn.reconcile_ms = world_one_in(3) ? drawn.storm_ms / world_between(2, 10) : 0;
    drawn.prunes = options->seed % SEEDS_PER_RETENTION == 0;
    draw_dispatch();
    draw_watch();
    draw_nodes();
    hazard_draw_odds();
}

int plan_any_node(void)
{
    return plan_is_cluster() ? (int)world_below(drawn.node_count) : 0;
}

int plan_find_node(const char *name)
{
    for (int i = 0; i < drawn.node_count; i++)
        if (text_equal(name, drawn.nodes[i].name))
            return i;
    return -1;
}

int plan_find_slot(const char *name)
{
    for (int i = 0; i < drawn.slot_count; i++)
        if (text_equal(name, drawn.slots[i].name))
            return i;
    return -1;
}

int plan_slot_on(int port)
{
    int slot = 0;

    while (drawn.racks[drawn.slots[slot].rack].port + drawn.slots[slot].unit - 1 != port)
        CHECK(++slot < drawn.slot_count);
    return slot;
}

int plan_slot_at(int port, const char *unit)
{
    const struct plan_rack *rack = &drawn.racks[port - PLAN_FIRST_PORT];
    int64_t number;

    CHECK(text_to_integer(unit, 1, rack->slot_count, &number));
    return rack->first_slot + (int)number - 1;
}

bool plan_is_of_device(int slot, const char *device)
{
    const char *name = drawn.slots[slot].name;
    size_t size = strcspn(name, "/");

    return strlen(device) == size && strncmp(name, device, size) == 0;
}

void plan_note_absence(int node)
{
    for (int i = 0; i < drawn.slot_count; i++)
        left_out[i] |= drawn.nodes[node].has_rack[drawn.slots[i].rack];
}

bool plan_has_disagreed(void)
{
    return has_disagreed;
}

bool plan_has_left_out(int slot)
{
    return left_out[slot];
}

int64_t plan_trouble_ms(void)
{
    return world_between(1, drawn.timeout_ms * world_span(2 * PLAN_TIMEOUTS_MAX) / 2);
}

static void write_devices(struct buffer *out, int index, bool is_varied)
{
    const struct plan_rack *rack = &drawn.racks[index];
    long long timeout_ms = drawn.timeout_ms + (is_varied && world_one_in(2));

    /* A command may be held up in its stream, and then again by the register. */
    long long quiet_ms = (2 * PLAN_STREAM_TIMEOUTS_MAX + 1) * drawn.timeout_ms;

    if (rack->link == 0)
        buffer_format(out,
                      "device \"rack%d\" {\n driver = \"atol\"\n url = \"http://127.0.0.1:%d\"\n"
                      " timeout_ms = %lld\n}\n",
                      index, rack->port, timeout_ms);
    for (int i = 0; rack->link != 0 && i < rack->slot_count; i++)
        buffer_format(out,
                      "device \"%s\" {\n driver = \"shtrih\"\n url = \"tcp://127.0.0.1:%d\"\n"
                      " link = %d\n timeout_ms = %lld\n quiet_ms = %lld\n}\n",
                      drawn.slots[rack->first_slot + i].name, rack->port + i, rack->link,
                      timeout_ms, quiet_ms);
}

static void write_pool(struct buffer *out, const struct plan_node *node, int pool, bool is_varied)
{
    buffer_format(out, "pool \"%s\" {\n inn = \"1234567894\"\n sno = \"osn\"\n",
                  drawn.pools[pool].name);
    buffer_format(out, " hold_ms = %lld\n after_ms = %lld\n", (long long)drawn.pools[pool].hold_ms,
                  (long long)drawn.pools[pool].after_ms);
    for (int i = 0; i < drawn.slot_count; i++) {
        if (drawn.slots[i].pool != pool || !node->has_rack[drawn.slots[i].rack])
            continue;
        if (is_varied && world_one_in(6))
            left_out[i] = true;
        else
            buffer_format(out, " slots += {\"%s\"}\n", drawn.slots[i].name);
    }
    buffer_add_text(out, "}\n");
}

void plan_write_config(struct buffer *out, int node, bool is_varied)
{
    int64_t audit_ms = hazard_is_calm() ? greater(drawn.audit_ms, CALM_AUDIT_MS) : drawn.audit_ms;

    audit_ms += (drawn.nodes[node].is_odd && !hazard_is_calm()) ||
                (is_varied && plan_is_cluster() && world_one_in(2));
    has_disagreed |= audit_ms != drawn.audit_ms || (hazard_is_calm() && drawn.reconcile_ms != 0);
    buffer_format(out,
                  "store = \"%s\"\nnode = \"%s\"\nlisten = \"127.0.0.1:%d\"\nlease_ms = %lld\n",
                  plan_is_cluster() ? "postgresql:///simulated" : PLAN_STORE,
                  drawn.nodes[node].name, PLAN_NODE_PORT + node, (long long)drawn.lease_ms);
    if (drawn.prunes)
        buffer_add_text(out, "retention = \"2s\"\n");
    buffer_format(out, "reconcile_ms = %lld\n",
                  hazard_is_calm() ? 0 : (long long)drawn.reconcile_ms);
    buffer_format(out,
                  "outage_ms = %lld\nstall_ms = %lld\noverdue_ms = %lld\n"
                  "health_ms = %lld\ndrive_documents = %lld\ndrive_warning_days = 0\n",
                  (long long)drawn.outage_ms, (long long)drawn.stall_ms,
                  (long long)drawn.overdue_ms, (long long)drawn.health_ms,
                  (long long)drawn.drive_documents);
    buffer_format(out,
                  "audit_ms = %lld\nbackoff_max_ms = %lld\ndoubt_ms = %lld\n"
                  "attempts_max = %lld\noperator \"duty\" { token = \"" PLAN_OPERATOR_TOKEN "\" }\n"
                  "account \"shop\" {\n token = \"" PLAN_SHOP_TOKEN "\"\n",
                  (long long)audit_ms, (long long)drawn.backoff_max_ms, (long long)drawn.doubt_ms,
                  (long long)drawn.attempts_max);
    for (int i = 0; i < drawn.pool_count; i++)
        buffer_format(out, " pools += {\"%s\"}\n", drawn.pools[i].name);
    if (is_varied && world_one_in(4))
        buffer_format(out, " backlog_max = %lld\n", (long long)world_span(100));
    buffer_add_text(out, "}\n");
    for (int i = 0; i < drawn.rack_count; i++)
        if (drawn.nodes[node].has_rack[i])
            write_devices(out, i, is_varied);
    for (int i = 0; i < drawn.pool_count; i++)
        write_pool(out, &drawn.nodes[node], i, is_varied);
}
