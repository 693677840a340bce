#include "technician.h"

#include "base/json_write.h"
#include "clock.h"
#include "hazard.h"
#include "network.h"
#include "racks.h"
#include "tally.h"
#include "world.h"

static struct {
    struct loop loop;
    struct http_client *client;
    struct timer *timer;
    const char *order; /* that is under way, or NULL */
    struct buffer body;
} technician;

static void take_status(int64_t status)
{
    REQUIRE(status == 0 || status == 200 || status == 404 || status == 409 || status == 503,
            PROMISE_API, "%s gets %lld", technician.order, (long long)status);
    if (status == 200 || status == 409)
        tally("order", status == 200 ? technician.order : "refused");
}

static void on_answer(void *context, const struct http_result *result)
{
    struct json *root = NULL;

    (void)context;
    CHECK(result->status != 200 || json_parse(result->body, &root, &(struct error){0}));

    const struct json *items = json_get(root, "items");
    for (size_t i = 0; i < json_count(items); i++)
        take_status(book_integer_at(json_at(items, i), "status"));
    if (items == NULL)
        take_status(result->status);
    json_free(root);
    technician.order = NULL;
}

static void post(const char *order, const char *target)
{
    technician.order = order;
    json_put_text(&technician.body, "comment", "it is time");
    json_close_object(&technician.body);
    http_client_call(
        technician.client,
        &(struct http_call){"POST", target, buffer_bytes(&technician.body), plan->timeout_ms},
        on_answer, NULL);
}

static bool open_body(void)
{
    if (technician.order != NULL)
        return false;
    technician.body.size = 0;
    json_open_object(&technician.body, NULL);
    return true;
}

/* To retire a slot whose drive a restored store has not seen is to say that it has none. */
static void give_order(const char *order, int first, int last)
{
    if ((book.is_held && text_equal(order, "retire")) || !open_body())
        return;
    json_put_text(&technician.body, "action", order);
    json_open_array(&technician.body, "slots");
    for (int slot = first; slot <= last; slot++)
        json_put_text(&technician.body, NULL, plan->slots[slot].name);
    json_close_array(&technician.body);
    post(order, "/v1/slots/orders");
}

static void write_off_drive(const struct drive *drive)
{
    char target[64];

    TEXT_FORMAT(target, "/v1/drives/%s/write_off", drive->serial);
    if (open_body())
        post("write_off", target);
}

static void write_off(int slot)
{
    const struct drive *drive = book.slots[slot].drive;

    while (!drive->is_in_service && drive->earlier != NULL)
        drive = drive->earlier;
    write_off_drive(drive);
}

void technician_give_any_order(void)
{
    static const char *const orders[] = {"pause", "resume", "retire", "retire", "adopt"};
    int first = (int)world_below(plan->slot_count);

    give_order(WORLD_PICK(orders), first, first + (int)world_span(plan->slot_count - first) - 1);
}

void technician_write_off_any(void)
{
    write_off((int)world_below(plan->slot_count));
}

void technician_lose(int slot)
{
    book.slots[slot].is_lost = true;
    racks_control(slot, "set", "{\"disconnected\":true}");
}

static void mend(int slot)
{
    book.slots[slot].is_lost = false;
    racks_control(slot, "set", "{\"disconnected\":false}");
}

/* An outage of the drive's own making ends only for the drive that is then in the register. */
static void put_back(int slot)
{
    tally("drive", "put_back");
    racks_control(slot, "swap_back", "");
    racks_control(slot, "set", "{\"broken\":false,\"days_left\":400,\"capacity\":250000}");
}

static void fill(int slot)
{
    const struct drive *drive = book.slots[slot].drive;
    bool is_unfit = drive->was_wound_back || drive->last_number > plan->drive_documents / 2;

    if (is_unfit || (!hazard_is_calm() && world_one_in(2))) {
        tally("drive", "replaced");
        racks_control(slot, "swap", "");
    } else if (!hazard_is_calm() && world_one_in(4)) {
        put_back(slot);
    }
    give_order("adopt", slot, slot);
}

/* kvit assumes that no drive is put in, forms the open attempt and is taken out again, unseen. */
static bool may_put_back(int slot)
{
    const struct book_slot *seen = &book.slots[slot];

    for (const struct paper *paper = seen->attempt == NULL ? NULL : seen->attempt->papers;
         paper != NULL; paper = paper->next)
        if (paper->drive == seen->drive)
            return false;
    return seen->drive->earlier != NULL && seen->drive->earlier->is_in_service;
}

static void attend(int slot)
{
    const struct book_slot *seen = &book.slots[slot];

    racks_look(slot);
    if (seen->is_lost && (seen->mode == MODE_VACANT || world_one_in(8)))
        mend(slot);
    else if (seen->is_lost)
        write_off(slot);
    else if (seen->mode == MODE_VACANT)
        fill(slot);
    else if (seen->mode == MODE_PAUSED)
        give_order("resume", slot, slot);
    else if (seen->mode == MODE_WORKING && seen->trouble == REASON_SPENT)
        give_order("retire", slot, slot);
    else if (seen->trouble == REASON_OTHER_DRIVE && !hazard_is_calm() && may_put_back(slot))
        put_back(slot);
}

static void go_round(void *context)
{
    int first = (int)world_below(plan->slot_count);

    (void)context;
    timer_start(technician.timer, world_between(1, 3 * plan->timeout_ms));
    if (book.awaited != NULL && world_one_in(4))
        write_off_drive(book.awaited);
    for (int i = 0; i < plan->slot_count && technician.order == NULL; i++)
        attend((first + i) % plan->slot_count);
}

bool technician_is_idle(void)
{
    for (int slot = 0; slot < plan->slot_count; slot++)
        if (book.slots[slot].is_lost)
            return false;
    return technician.order == NULL && network_busy_ms(true) <= plan->latency_ms;
}

void technician_begin(void)
{
    struct http_client_options options = {.url = PLAN_NODE_URL, .bearer = PLAN_OPERATOR_TOKEN};

    technician.client = http_client_new(&technician.loop, &options, &(struct error){0});
    technician.timer = timer_new(&technician.loop, go_round, NULL);
    timer_start(technician.timer, plan->timeout_ms);
}
