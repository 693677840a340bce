#include "racks.h"

#include "base/memory.h"
#include "checker.h"
#include "clock.h"
#include "emulator/atol/service.h"
#include "emulator/control.h"
#include "emulator/shtrih/counter.h"
#include "fiscal/tlv.h"
#include "hazard.h"
#include "network.h"
#include "tally.h"
#include "world.h"

static struct {
    struct rack racks[PLAN_RACKS_MAX];
    int64_t repeats_seen[PLAN_SLOTS_MAX];
    struct paper *original; /* whose echo comes next */
    struct order *forged;   /* during a forgery */
} fleet;

static struct till *till_of(int slot)
{
    return &fleet.racks[plan->slots[slot].rack].tills[plan->slots[slot].unit - 1];
}

static void erase_after(struct drive *drive, uint32_t last_number)
{
    if (last_number >= drive->last_number)
        return;
    TRACE("drive %s is wound back to %u", drive->serial, last_number);
    drive->was_wound_back = true;
    drive->last_number = last_number;
    for (struct paper *paper = drive->papers; paper != NULL; paper = paper->earlier) {
        if (paper->number > last_number && !paper->is_erased) {
            paper->is_erased = true;
            tally("assumption", "document_erased");
        }
    }
}

/* Takes the drive out of the slot's list, if the slot has held it before. */
static struct drive *recall(int slot, const char *serial)
{
    struct drive **link = &book.slots[slot].drive;

    while (*link != NULL && !text_equal((*link)->serial, serial))
        link = &(*link)->earlier;

    struct drive *drive = *link;
    if (drive != NULL)
        *link = drive->earlier;
    return drive;
}

static struct drive *drive_in(int slot)
{
    struct drive *drive = book.slots[slot].drive;

    if (drive != NULL && text_equal(drive->serial, till_of(slot)->serial))
        return drive;
    if (drive != NULL && !drive->was_in_service)
        book_excuse_forgotten(drive);
    drive = recall(slot, till_of(slot)->serial);
    if (drive == NULL) {
        drive = memory_new(1, sizeof *drive);
        *drive = (struct drive){.slot = slot, .last_number = 1, .highest_number = 1};
        TEXT_COPY(drive->serial, till_of(slot)->serial);
    }
    drive->earlier = book.slots[slot].drive;
    TRACE("slot %s holds drive %s", plan->slots[slot].name, drive->serial);
    return book.slots[slot].drive = drive;
}

void racks_look(int slot)
{
    erase_after(drive_in(slot), till_archive_last(&till_of(slot)->archive));
}

/* A reversal has the items of what it reverses, and that document's sign in tag 1192. */
static struct order *order_in(struct bytes tags)
{
    struct bytes extra = tlv_find(tags, FFD_EXTRA_ATTRIBUTE).value;

    for (size_t i = 0; i < BUFFER_COUNT(&book.reversals, struct order *); i++) {
        struct order *reversal = BUFFER_ITEMS(&book.reversals, struct order *)[i];

        if (bytes_equal(extra, bytes_of_text(decimal_format(reversal->reverses->sign, 0).text)))
            return reversal;
    }
    return book_find_order(tlv_find(tlv_find(tags, FFD_ITEM).value, FFD_NAME).value);
}

static void find_origin(int slot, struct paper *paper, struct bytes tags)
{
    int64_t repeats = till_of(slot)->faults.of[FAULT_RUN_TWICE].fired;

    paper->order = order_in(tags);
    if (paper->order == NULL) {
        paper->order = fleet.forged;
        paper->origin = fleet.forged != NULL ? ORIGIN_FORGER : ORIGIN_STRANGER;
        paper->is_owed_notice = paper->drive->is_worked;
    } else if (fleet.original != NULL) {
        paper->origin = ORIGIN_ECHO;
        fleet.original = NULL;
    } else if (repeats > fleet.repeats_seen[slot]) {
        fleet.repeats_seen[slot] = repeats;
        fleet.original = paper;
        paper->has_echo = true;
    }
}

static void witness(void *context, const struct imprint *imprint)
{
    int slot = plan->racks[(struct rack *)context - fleet.racks].first_slot + imprint->slot - 1;
    const struct attributes *attributes = imprint->attributes;
    struct drive *drive = drive_in(slot);
    bool has_used_number = attributes->number <= drive->highest_number;
    bool is_buried =
        attributes->number < drive->highest_number || attributes->number <= drive->first_number;

    erase_after(drive, attributes->number - 1);
    drive->last_number = attributes->number;
    drive->highest_number = (uint32_t)greater(drive->highest_number, attributes->number);
    if (!sheet_has_money(imprint->kind)) {
        TRACE("drive %s signs report %u", drive->serial, attributes->number);
        return;
    }

    struct paper *paper = memory_new(1, sizeof *paper);
    *paper = (struct paper){drive,
                            attributes->number,
                            attributes->sign,
                            attributes->total_kopecks,
                            attributes->operation,
                            .is_buried = is_buried,
                            .blocks_before = book.slots[slot].blocks,
                            .has_used_number = has_used_number};
    find_origin(slot, paper, imprint->tags);
    paper->earlier = drive->papers;
    drive->papers = paper;
    checker_note_paper(paper);
}

/* Each of these may cost a drive. */
static bool is_grave(enum fault_kind kind)
{
    return kind == FAULT_DRIVE_SWAPPED || kind == FAULT_DRIVE_WOUND_BACK;
}

static bool is_of_any_request(enum fault_kind kind)
{
    return kind <= FAULT_STALLED || (kind >= FAULT_REPLY_DAMAGED && kind <= FAULT_CUT);
}

static void draw_faults(struct rack *rack)
{
    for (enum fault_kind kind = 0; kind < FAULT_NONE; kind++) {
        int64_t requests = rack->face == &service_face ? 40 : 200;
        int64_t occasions = is_grave(kind) ? 30 : is_of_any_request(kind) ? requests : 5;

        if (!world_one_in(is_grave(kind) || kind == FAULT_SHORT_RECORD ? 10 : 4))
            continue;
        occasions *= world_span(50);
        TRACE("plan: %s at %d, one in %lld", faults_name(kind), rack->port, (long long)occasions);
        for (int i = 0; i < rack->count; i++)
            rack->tills[i].faults.of[kind].probability = FAULT_CERTAIN / occasions;
    }
}

/*
 * An orphaned close must outlast a restart. But a register refuses reads for just as long, and a
 * reconciliation would rightly call its documents unreadable.
 */
static int64_t draw_late_ms(const struct plan_rack *rack)
{
    int64_t most_ms = PLAN_STREAM_TIMEOUTS_MAX * plan->timeout_ms;

    if (rack->link == 0)
        return plan_trouble_ms();
    if (hazard_looms(HAZARD_CLOSE_ORPHANED) && plan->reconcile_ms == 0)
        return most_ms;
    return lesser(plan_trouble_ms(), most_ms);
}

void racks_begin(void)
{
    static const int64_t shifts_ms[] = {24 * HOUR_MS, 24 * HOUR_MS, 2 * HOUR_MS, 2 * MINUTE_MS};

    for (int i = 0; i < plan->rack_count; i++) {
        struct rack *rack = &fleet.racks[i];
        struct emulator_options options = emulator_defaults();
        struct error error;
        char address[32];

        TEXT_FORMAT(address, "127.0.0.1:%d", plan->racks[i].port);
        options.listen = address;
        options.slots = plan->racks[i].slot_count;
        options.format = plan->racks[i].is_new_format ? "1.2" : "1.05";
        options.delay_ms = world_one_in(3) ? 0 : plan->document_ms;
        options.late_ms = draw_late_ms(&plan->racks[i]);
        rack->face = plan->racks[i].link == 0 ? &service_face : &counter_face;
        rack->shared =
            (struct till_shared){.loop = loop_new(), .witness = witness, .context = rack};
        rack->shared.jitter_percent = world_below(50);
        rack->shared.shift_ms = WORLD_PICK(shifts_ms);
        CHECK(registrant_init(&rack->shared.seller, &options, &error));
        CHECK(rack->face->start(rack, &options, &error));
        draw_faults(rack);
    }
    for (int slot = 0; slot < plan->slot_count; slot++)
        racks_look(slot);
}

static void answer(void *rack, struct http_request *request)
{
    control_answer(rack, request);
}

void racks_control(int slot, const char *action, const char *body)
{
    char target[64];

    TRACE("control: %s of %s %s", action, plan->slots[slot].name, body);
    TEXT_FORMAT(target, "/emulator/%s?slot=%d", action, plan->slots[slot].unit);

    int status = network_hand_over(answer, &fleet.racks[plan->slots[slot].rack], target, body);
    CHECK(status == 200 ||
          (status == 400 && (text_equal(action, "foreign") || text_equal(action, "swap_back"))));
    racks_look(slot);
}

void racks_darken(int rack, const char *mode, int64_t for_ms)
{
    char body[64];

    TEXT_FORMAT(body, "{\"mode\":\"%s\",\"for_ms\":%lld}", mode, (long long)for_ms);
    TRACE("control: dark of rack%d %s", rack, body);
    CHECK(network_hand_over(answer, &fleet.racks[rack], "/emulator/dark", body) == 200);
}

void racks_set_clock(int rack)
{
    book.has_rack_clock_jumped = true;
    fleet.racks[rack].shared.loop->wall_offset_ms = world_span(48 * HOUR_MS) * world_between(-1, 1);
}

void racks_arm(int slot)
{
    enum fault_kind kind = (enum fault_kind)world_below(FAULT_NONE);
    char body[64];

    if (is_grave(kind) && !world_one_in(5))
        return;
    TEXT_FORMAT(body, "{\"%s\":%lld}", faults_name(kind), (long long)world_span(4));
    racks_control(slot, "arm", body);
}

void racks_forge(int slot, struct order *order)
{
    char body[128];

    TEXT_FORMAT(body,
                "{\"total\":%lld,\"user_attribute_name\":\"kvit\","
                "\"user_attribute\":\"%.8s%.4s%.4s\"}",
                (long long)order->kopecks + 1, order->id, order->id + 9, order->id + 14);
    fleet.forged = order;
    racks_control(slot, "foreign", body);
    fleet.forged = NULL;
}

bool racks_awaits_close(int slot)
{
    return till_of(slot)->late_closes > 0;
}

int64_t racks_refusals(int slot)
{
    return till_of(slot)->faults.of[FAULT_CONTENT_REFUSAL].fired;
}

bool racks_hides(const struct paper *paper)
{
    int slot = paper->drive->slot;

    racks_look(slot);
    return paper->is_erased || paper->drive != book.slots[slot].drive ||
           till_archive_read(&till_of(slot)->archive, paper->number).tags.size == 0;
}

bool racks_is_at_rest(int slot)
{
    return !till_of(slot)->shift_is_open && till_backlog(till_of(slot)).count == 0;
}

int64_t racks_late_ms(int slot)
{
    const struct till *till = till_of(slot);
    bool is_shtrih = plan->racks[plan->slots[slot].rack].link != 0;
    bool may_be_late = hazard_looms(HAZARD_ARM) ||
                       (is_shtrih && hazard_looms(HAZARD_CLOSE_ORPHANED)) ||
                       till->faults.of[FAULT_REQUEST_LATE].probability > 0 ||
                       till->faults.of[FAULT_REQUEST_LATE_SILENT].probability > 0;

    return may_be_late ? till->settings.late_ms : 0;
}

void racks_calm(void)
{
    for (int rack = 0; rack < plan->rack_count; rack++)
        fleet.racks[rack].shared.loop->wall_offset_ms = 0;
    for (int slot = 0; slot < plan->slot_count; slot++) {
        racks_control(slot, "calm", "");
        for (enum fault_kind kind = 0; kind < FAULT_NONE; kind++)
            tally_add("emulator", faults_name(kind), till_of(slot)->faults.of[kind].fired);
    }
}
