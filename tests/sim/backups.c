#include "backups.h"

#include "clock.h"
#include "disk.h"
#include "hazard.h"
#include "history.h"
#include "host.h"
#include "network.h"
#include "oversight.h"
#include "racks.h"
#include "shops.h"
#include "store/backup.h"
#include "tally.h"
#include "world.h"

enum { RANDOM_RESTORES_MAX = 3, RESTORES_MAX = 5 }; /* the rest are kept for telling moments */

static struct {
    struct loop loop;
    struct timer *take_timer, *stop_timer, *start_timer;
    bool exists, was_restored, is_restoring;

    /* The book as it was. */
    struct book book;
    struct buffer orders; /* of struct order */
    struct buffer drives; /* of struct drive */
    int64_t place;
} backup;

static bool go_on(void *context, const char *step, int64_t rows, struct error *error)
{
    (void)context, (void)step, (void)rows, (void)error;
    return true;
}

static void take(void *context)
{
    struct error error;

    (void)context;
    if (!host_is_up(0) || hazard_is_calm())
        return;
    TRACE("a backup is taken");
    tally("backup", "taken");
    disk_begin_backup();
    REQUIRE(backup_write(PLAN_STORE, DISK_BACKUP, loop_wall_ms(host_loop(0)),
                         (struct copy_watcher){go_on}, &error),
            PROMISE_STORED, "no backup can be taken: %s", error.text);
    disk_end_backup();
    backup.exists = true;
    backup.was_restored = false;
    backup.book = book;
    backup.place = history_place();
    backup.orders.size = backup.drives.size = 0;
    for (int64_t number = 1; number <= book_order_count(); number++)
        buffer_add(&backup.orders, book_order(number), sizeof(struct order));
    for (int slot = 0; slot < plan->slot_count; slot++)
        for (struct drive *drive = book.slots[slot].drive; drive != NULL; drive = drive->earlier)
            buffer_add(&backup.drives, drive, sizeof *drive);
}

static void take_order_back(struct order *order, const struct order *then)
{
    bool has_changed = order->version != then->version;

    order->version = then->version;
    order->sequence = then->sequence;
    order->state = then->state;
    order->reason = then->reason;
    order->slot = then->slot;
    order->attempts = then->attempts;
    order->document = then->document;
    order->was_created = then->was_created;
    order->was_sent = true;
    for (struct paper *paper = order->papers; paper != NULL; paper = paper->next)
        paper->is_forgotten |= order->state != STATE_DONE;
    if (order->reverses == NULL && (has_changed || (order->version > 0 && world_one_in(20))))
        shops_replay(order);
}

/* A drive that came and went in the lost time is one that the store cannot know to miss. */
static void take_drive_back(struct drive *drive)
{
    const struct drive *then = &(struct drive){0};

    for (size_t i = 0; i < BUFFER_COUNT(&backup.drives, struct drive); i++)
        if (text_equal(BUFFER_ITEMS(&backup.drives, struct drive)[i].serial, drive->serial))
            then = &BUFFER_ITEMS(&backup.drives, struct drive)[i];
    drive->is_in_service = drive->was_in_service = then->is_in_service;
    drive->is_written_off = then->is_written_off;
    oversight_lose_sight(drive);
    if (drive != book.slots[drive->slot].drive &&
        (!drive->is_in_service || plan_has_left_out(drive->slot)))
        book_excuse_forgotten(drive);
    for (struct paper *paper = drive->papers; paper != NULL; paper = paper->earlier) {
        paper->is_approved = false;
        if (paper->repair_event > backup.place)
            paper->repair_event = 0;
    }
}

static void take_slot_back(int index)
{
    struct book_slot *slot = &book.slots[index];

    racks_look(index);
    if (slot->attempt != NULL)
        buffer_add(&slot->loose, &slot->attempt, sizeof(struct order *));
    slot->attempt = backup.book.slots[index].attempt;
    slot->mode = backup.book.slots[index].mode;
    slot->trouble = backup.book.slots[index].trouble;
    slot->refusals_blamed = backup.book.slots[index].refusals_blamed;
    for (struct drive *drive = slot->drive; drive != NULL; drive = drive->earlier)
        take_drive_back(drive);
}

static void start(void *context)
{
    const struct order *orders = BUFFER_ITEMS(&backup.orders, struct order);
    int64_t count = (int64_t)BUFFER_COUNT(&backup.orders, struct order);

    (void)context;
    TRACE("the backup is restored");
    tally("backup", backup.was_restored ? "restored_again" : "restored");
    backup.was_restored = true;
    backup.is_restoring = false;
    disk_restore();
    history_go_back(backup.place);
    for (int64_t number = 1; number <= book_order_count(); number++)
        take_order_back(book_order(number),
                        number <= count ? &orders[number - 1] : &(struct order){0});
    for (int slot = 0; slot < plan->slot_count; slot++)
        take_slot_back(slot);
    book.accepted = backup.book.accepted;
    book.finished = 0;
    book.restores++;
    book.is_held = true;
    for (int slot = 0; slot < plan->slot_count; slot++)
        network_release_stranded(slot,
                                 world_below(greater(plan->timeout_ms - racks_late_ms(slot), 1)));
    host_start();
}

/*
 * A restore takes long enough for every call to kvit to end. A command may still be on its way to
 * a register, for less than the device's timeout.
 */
static void stop(void *context)
{
    int64_t late_ms = 0;

    (void)context;
    if (!backup.exists || backup.is_restoring || hazard_is_calm() || book.restores == RESTORES_MAX)
        return;
    TRACE("the store is lost");
    backup.is_restoring = true;
    host_shut_down();
    for (int slot = 0; slot < plan->slot_count; slot++) {
        late_ms = greater(late_ms, racks_late_ms(slot));
        if (racks_late_ms(slot) >= plan->timeout_ms)
            network_release_stranded(slot, 0);
    }
    timer_start(backup.start_timer,
                greater(greater(network_busy_ms(true), plan->timeout_ms) + 1,
                        network_busy_ms(false) + late_ms - plan->timeout_ms + 1));
}

void backups_take_or_restore(void)
{
    if (!backup.exists || world_one_in(3))
        timer_start(backup.take_timer, 0);
    else if (book.restores < RANDOM_RESTORES_MAX)
        timer_start(backup.stop_timer, 0);
}

static bool is_telling(void)
{
    return (hazard_looms(HAZARD_RESTORE) || book.has_repairs) && !world_one_in(4);
}

void backups_may_take(void)
{
    if (is_telling())
        timer_start(backup.take_timer, 0);
}

void backups_may_restore(void)
{
    if (is_telling())
        timer_start(backup.stop_timer, 0);
}

void backups_begin(void)
{
    backup.take_timer = timer_new(&backup.loop, take, NULL);
    backup.stop_timer = timer_new(&backup.loop, stop, NULL);
    backup.start_timer = timer_new(&backup.loop, start, NULL);
}
