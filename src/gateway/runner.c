#include "gateway/runner.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"

static void step(struct runner *runner, struct slot_event event);

/* Reports */

static void log_change(const struct runner *runner)
{
    const struct condition *now = &runner->slot.condition, *before = &runner->report.condition;
    const char *name = runner->settings.name;
    struct reason_words reason = reason_words(now->reason);
    enum health shown =
        now->health == HEALTH_READY ? health_in_mode(runner->slot.ledger.mode) : now->health;
    struct log_fields fields = {.pool = runner->settings.pool,
                                .slot = name,
                                .state = health_name(shown),
                                .reason = reason.code,
                                .device_code = now->fault.code};

    /* A refusal of a receipt's content may quote it. */
    const char *detail = now->fault.blame == BLAME_CONTENT ? "" : now->fault.text;
    if (now->health == before->health && now->reason == before->reason)
        return;
    if (now->health == HEALTH_RECOVERING)
        log_write(LEVEL_INFO, &fields, "slot %s reads what the store does not know of its drive",
                  name);
    else if (now->health != HEALTH_READY)
        log_write(LEVEL_WARNING, &fields, "slot %s is %s: %s %s", name, fields.state,
                  reason.meaning, detail);
    else if (before->health != HEALTH_STARTING)
        log_write(LEVEL_INFO, &fields, "slot %s is %s", name, fields.state);
}

static void report(struct runner *runner);

static void on_reported(struct job *job)
{
    struct runner *runner = CONTAINER_OF(job, struct runner, report.job);

    runner->is_reporting = false;
    if (runner->site->is_halted)
        return;
    if (runner->slot.action == SLOT_STOPPED)
        runner->site->on_stopped(runner->site, runner);
    else if (job->succeeded)
        report(runner);
}

/* One report is under way at a time. One that fails is made again after the slot's next step. */
static void report(struct runner *runner)
{
    const struct slot *slot = &runner->slot;
    struct report_job *last = &runner->report;

    if (runner->is_reporting ||
        (last->job.succeeded && last->checked_ms == slot->checked_ms &&
         last->condition.health == slot->condition.health &&
         last->condition.reason == slot->condition.reason &&
         text_equal(last->condition.fault.text, slot->condition.fault.text)))
        return;
    log_change(runner);
    *last = (struct report_job){
        .job = {.now_ms = loop_wall_ms(runner->site->loop), .done = on_reported},
        .slot = runner->settings.name,
        .pool = runner->settings.pool,
        .epoch = runner->epoch,
        .condition = slot->condition,
        .status = slot->status,
        .checked_ms = slot->checked_ms};
    runner->is_reporting = true;
    store_report_slot(runner->site->store, last);
}

/* Events */

/* The store's results last only for the callback, and the attempt is needed until it is settled. */
static void keep_attempt(struct runner *runner, struct attempt *attempt)
{
    struct buffer *kept = &runner->attempt_bytes;

    if (attempt->receipt == 0 || attempt->tags.data == kept->data)
        return;
    kept->size = 0;
    buffer_add(kept, attempt->tags.data, attempt->tags.size);
    buffer_add_text(kept, attempt->endpoint);
    attempt->endpoint = buffer_text(kept) + attempt->tags.size;
    attempt->tags.data = kept->data;
}

static void on_stored(struct job *base)
{
    struct runner *runner = CONTAINER_OF(base, struct runner, job.job);
    struct ledger_job *job = &runner->job;

    if (base->succeeded && job->is_lost) {
        runner->is_lost = true;
        runner_stop(runner, LEAVE_AT_ONCE);
        step(runner, (struct slot_event){.kind = SLOT_NOT_STORED});
        return;
    }
    if (!base->succeeded || job->is_stale) {
        step(runner, (struct slot_event){.kind = base->succeeded ? SLOT_STALE : SLOT_NOT_STORED});
        return;
    }
    keep_attempt(runner, &job->ledger.attempt);
    if (job->ledger.drive != job->seen->drive || job->ledger.is_unread != job->seen->is_unread)
        reconciler_rouse(runner->reconciler);
    step(runner, (struct slot_event){.kind = SLOT_STORED, .ledger = &job->ledger});
}

static void on_reply(void *context, const struct reply *reply)
{
    struct runner *runner = context;

    if (reply->outcome == OUTCOME_DONE || reply->fault.blame != BLAME_LINK) {
        runner->unreachable_ms = 0;
        runner->grant.is_unreachable = false;
    } else if (runner->unreachable_ms == 0) {
        runner->unreachable_ms = runner->asked_ms;
    }
    if (runner->slot.action == SLOT_LOOK)
        reconciler_hear(runner->reconciler, reply,
                        loop_now_ms(runner->site->loop) - runner->asked_ms);
    step(runner, (struct slot_event){.kind = SLOT_REPLIED, .reply = reply});
}

static void on_errand(void *runner, struct errand errand)
{
    step(runner, (struct slot_event){.kind = SLOT_ERRAND, .errand = errand});
}

static void on_timer(void *runner)
{
    step(runner, (struct slot_event){.kind = SLOT_TIMER});
}

/* Actions */

static struct ledger_job *new_job(struct runner *runner, int64_t wall_ms)
{
    const struct slot *slot = &runner->slot;

    runner->job = (struct ledger_job){.job = {.now_ms = wall_ms, .done = on_stored},
                                      .slot = runner->settings.name,
                                      .pool = runner->settings.pool,
                                      .endpoint = runner->settings.endpoint,
                                      .epoch = runner->epoch,
                                      .status = &slot->status,
                                      .seen = &slot->ledger,
                                      .entry = &slot->entry,
                                      .attempt_key = loop_random_uuid(runner->site->loop),
                                      .attempts_max = runner->site->policy.attempts_max};
    return &runner->job;
}

static void perform(struct runner *runner, enum slot_action action, int64_t wall_ms)
{
    const struct driver *driver = runner->settings.device->driver;
    const struct slot *slot = &runner->slot;
    const struct attempt *attempt = &slot->ledger.attempt;
    struct store *store = runner->site->store;

    switch (action) {
    case SLOT_LOAD:
        store_load_ledger(store, new_job(runner, wall_ms));
        break;
    case SLOT_ATTACH:
        store_attach_drive(store, new_job(runner, wall_ms));
        break;
    case SLOT_RECORD:
        store_record_entry(store, new_job(runner, wall_ms));
        break;
    case SLOT_STATUS:
        driver->status(runner->link);
        break;
    case SLOT_OPEN_SHIFT:
        driver->open_shift(runner->link);
        break;
    case SLOT_CLOSE_SHIFT:
        driver->close_shift(runner->link);
        break;
    case SLOT_FORM:
        driver->form(runner->link, attempt->key, attempt->tags, slot->status.format);
        break;
    case SLOT_FENCE:
        driver->fence(runner->link, attempt->receipt != 0 || slot->ledger.has_abandoned
                                        ? attempt->key
                                        : loop_random_uuid(runner->site->loop));
        break;
    case SLOT_LOOK:
        driver->read(runner->link, slot->errand.number);
        break;
    case SLOT_READ:
        driver->read(runner->link, slot->reading);
        break;
    case SLOT_IDLE:
    case SLOT_PARKED:
    case SLOT_REST:
        timer_start(runner->timer, slot->wait_ms);
        break;
    case SLOT_STOPPED:
        driver->close(runner->link);
        runner->link = NULL;
        break;
    case SLOT_CARRY_ON:
        break;
    }
}

/* Once the lease has run out the slot may be another node's, so no command starts. */
static void perform_in_lease(struct runner *runner, enum slot_action action, int64_t now_ms,
                             int64_t wall_ms)
{
    if (action == SLOT_CARRY_ON)
        return;
    runner->asked_ms = now_ms;
    runner->awaits_lease = slot_is_for_device(action) && now_ms >= runner->site->lease_until_ms;
    if (!runner->awaits_lease)
        perform(runner, action, wall_ms);
}

void runner_go_on(struct runner *runner)
{
    struct loop *loop = runner->site->loop;

    if (runner->awaits_lease && !runner->site->is_halted)
        perform_in_lease(runner, runner->slot.action, loop_now_ms(loop), loop_wall_ms(loop));
}

/*
 * Another node gets its turn at a slot that this one has not reached for half a lease. After one
 * round the fault is likely the device's, and each handover would only reset the slot's backoff.
 */
static bool should_give_up(const struct runner *runner, int64_t now_ms)
{
    int64_t lease_ms = runner->site->lease_ms;

    return runner->grant.has_rival && runner->slot.action == SLOT_REST &&
           runner->slot.unstored == SLOT_CARRY_ON && runner->unreachable_ms != 0 &&
           now_ms - runner->unreachable_ms >=
               (runner->grant.is_unreachable ? 3 * lease_ms : lease_ms / 2);
}

/* Keeps the crew's list and count true to the slot's state. */
static void update_crew(struct runner *runner)
{
    struct crew *crew = runner->crew;
    bool is_idle = runner->slot.action == SLOT_IDLE, is_working = slot_is_working(&runner->slot);

    if (is_idle && !runner->is_idle)
        TAILQ_INSERT_TAIL(&crew->idle, runner, in_idle);
    if (!is_idle && runner->is_idle)
        TAILQ_REMOVE(&crew->idle, runner, in_idle);
    crew->working = crew->working + is_working - runner->is_working;
    runner->is_idle = is_idle;
    runner->is_working = is_working;
}

static void step(struct runner *runner, struct slot_event event)
{
    struct site *site = runner->site;

    if (site->is_halted || runner->slot.action == SLOT_STOPPED)
        return;
    event.now_ms = loop_now_ms(site->loop);
    event.wall_ms = loop_wall_ms(site->loop);
    event.chance = loop_random_below(site->loop, UINT32_MAX);
    event.has_working_peer = runner->crew->working > runner->is_working;
    meter_note(runner->meter, &runner->slot, &event, runner->asked_ms);

    enum slot_action action = slot_step(&runner->slot, &event);
    if (should_give_up(runner, event.now_ms)) {
        runner->gives_up = true;
        report(runner); /* or a slot that goes from node to node would never show as offline */
        action = slot_step(&runner->slot,
                           &(struct slot_event){.kind = SLOT_STOP, .leave = LEAVE_AT_ONCE});
    }
    if (action != SLOT_CARRY_ON)
        timer_stop(runner->timer);
    update_crew(runner);
    perform_in_lease(runner, action, event.now_ms, event.wall_ms);
    if (action != SLOT_STOPPED)
        report(runner);
    else if (!runner->is_reporting)
        site->on_stopped(site, runner);
}

void runner_start(struct runner *runner, struct crew *crew, int64_t epoch)
{
    runner->crew = crew;
    runner->epoch = epoch;
    on_timer(runner);
}

void runner_tell(struct runner *runner, enum slot_event_kind wake_or_news)
{
    if (wake_or_news == SLOT_NEWS)
        reconciler_rouse(runner->reconciler);
    step(runner, (struct slot_event){.kind = wake_or_news});
}

void runner_stop(struct runner *runner, enum slot_leave leave)
{
    step(runner, (struct slot_event){.kind = SLOT_STOP, .leave = leave});
}

struct runner *runner_new(struct site *site, const struct slot_settings *settings,
                          struct error *error)
{
    struct runner *runner = memory_new(1, sizeof *runner);

    runner->site = site;
    runner->settings = fleet_copy_slot(&runner->arena, settings);

    const struct device_settings *device = runner->settings.device;
    slot_init(&runner->slot, runner->settings.inn, runner->settings.endpoint, device->timeout_ms,
              &site->policy);
    runner->report.job.succeeded = true;
    runner->meter = meters_find(&site->meters, device->name);
    runner->timer = timer_new(site->loop, on_timer, runner);
    runner->reconciler =
        reconciler_new(site, &runner->slot, runner->settings.name, on_errand, runner);
    runner->link =
        device->driver->open(site->loop,
                             &(struct link_options){.device = device,
                                                    .unit = runner->settings.unit,
                                                    .cashier = runner->settings.cashier,
                                                    .lease_until_ms = &site->lease_until_ms,
                                                    .lease_ms = site->lease_ms,
                                                    .callback = on_reply,
                                                    .context = runner},
                             error);
    if (runner->link != NULL)
        return runner;
    runner_free(runner);
    return NULL;
}

void runner_free(struct runner *runner)
{
    if (runner == NULL)
        return;
    if (runner->link != NULL)
        runner->settings.device->driver->close(runner->link);
    reconciler_free(runner->reconciler);
    timer_free(runner->timer);
    buffer_clear(&runner->attempt_bytes);
    arena_clear(&runner->arena);
    free(runner);
}
