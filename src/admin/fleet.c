/* Operators' decisions about slots, drives and nodes. */
#include "admin/admin.h"
#include "admin/docket.h"
#include "store/reconciliations.h"
#include "wire/operations.h"

/* Answers the request if it refuses it. */
static bool read_orders(struct docket *docket)
{
    enum slot_order order = 0;

    docket->action = json_text(json_get(docket->body, "action"));
    while (order < ORDER_COUNT && !text_equal(docket->action, slot_order_name(order)))
        order++;
    if (order == ORDER_COUNT)
        return docket_refuse(docket, "", "action", "must be pause, resume, retire or adopt");
    for (size_t i = 0; i < docket->count; i++) {
        struct order_job *job = &docket->motions[i].order;

        job->order = order;
        job->name = json_text(json_at(docket->list, i));
        if (job->name == NULL)
            return docket_refuse(docket, "slots", decimal_format((int64_t)i, 0).text,
                                 "must be a slot's name");
    }
    return true;
}

static void write_slot(struct buffer *out, const struct motion *motion)
{
    operations_write_slot(out, motion->order.slot, motion->docket->services->policy,
                          motion->decision.job.now_ms);
}

void admin_order_slots(const struct call *call)
{
    static const char *const keys[] = {"action", "comment", "slots", NULL};
    static const struct docket_kind kind = {"slot", keys, .write = write_slot};
    struct docket *docket = docket_open(call, &kind, "slots");

    if (docket == NULL)
        return;
    if (!read_orders(docket)) {
        docket_drop(docket);
        return;
    }
    for (size_t i = 0; i < docket->count; i++)
        store_order_slot(call->services->store, &docket->motions[i].order);
}

static void write_drive(struct buffer *out, const struct motion *motion)
{
    operations_write_drive(out, &motion->drive.drive, motion->docket->services->policy,
                           motion->decision.job.now_ms);
}

void admin_write_off(const struct call *call)
{
    static const char *const keys[] = {"comment", NULL};
    static const struct docket_kind kind = {"drive", keys, .write = write_drive};
    struct docket *docket = docket_open(call, &kind, NULL);

    if (docket == NULL)
        return;
    docket->action = review_action_name(ACTION_WRITE_OFF);
    docket->motions->drive.serial = docket->argument;
    store_write_off_drive(call->services->store, &docket->motions->drive);
}

void admin_reconcile(const struct call *call)
{
    static const char *const keys[] = {"comment", NULL};
    static const struct docket_kind kind = {"drive", keys, .needs_no_comment = true,
                                            .write = write_drive};
    struct docket *docket = docket_open(call, &kind, NULL);

    if (docket == NULL)
        return;
    docket->action = "reconcile";
    docket->motions->drive.serial = docket->argument;
    store_ask_reconciliation(call->services->store, &docket->motions->drive);
}

static void write_node(struct buffer *out, const struct motion *motion)
{
    operations_write_node(out, &motion->forget.node);
}

void admin_forget_node(const struct call *call)
{
    static const char *const keys[] = {"comment", NULL};
    static const struct docket_kind kind = {"node", keys, .write = write_node};
    struct docket *docket = docket_open(call, &kind, NULL);

    if (docket == NULL)
        return;
    docket->action = "forget";
    docket->motions->forget.name = docket->argument;
    docket->motions->forget.stamp = nodes_stamp(loop_random_uuid(call->services->loop));
    store_forget_node(call->services->store, &docket->motions->forget);
}
