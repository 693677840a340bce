#include "core/event.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

/* A kind without a type of its own has one for each state. */
static const struct {
    enum event_topic topic;
    const char *type;
} kinds[EVENT_KINDS_MAX] = {
    [EVENT_RECEIPT] = {TOPIC_RECEIPT},
    [EVENT_SLOT] = {TOPIC_SLOT},
    [EVENT_REVIEW_OPENED] = {TOPIC_REVIEW, "kvit.review.opened"},
    [EVENT_REVIEW_CLOSED] = {TOPIC_REVIEW, "kvit.review.closed"},
    [EVENT_REVIEW_OVERDUE] = {TOPIC_REVIEW, "kvit.review.overdue"},
    [EVENT_REJECTED] = {TOPIC_COMMAND, "kvit.command.rejected"},
};

enum event_topic event_topic(enum event_kind kind)
{
    CHECK((size_t)kind < COUNT_OF(kinds));
    return kinds[kind].topic;
}

struct thread_text event_thread(const struct event_record *event)
{
    struct thread_text thread;

    if (event->receipt != NULL)
        TEXT_FORMAT(thread.text, "%" PRId64, event->receipt->sequence);
    else if (event->slot != NULL)
        TEXT_FORMAT(thread.text, "slot %s", event->slot->name);
    else if (event->review != NULL)
        TEXT_FORMAT(thread.text, "review %" PRId64, event->review->id);
    else
        TEXT_FORMAT(thread.text, "event %" PRId64, event->sequence);
    return thread;
}

static int type_count(enum event_kind kind)
{
    if (kind == EVENT_RECEIPT)
        return STATE_COUNT;
    return kind == EVENT_SLOT ? HEALTH_COUNT : kinds[kind].type != NULL;
}

struct event_type_text event_type(enum event_kind kind, int64_t state)
{
    struct event_type_text type;

    if (kind == EVENT_RECEIPT)
        TEXT_FORMAT(type.text, "kvit.receipt.%s", state_name((enum state)state));
    else if (kind == EVENT_SLOT)
        TEXT_FORMAT(type.text, "kvit.slot.%s", health_name((enum health)state));
    else
        TEXT_COPY(type.text, kinds[kind].type);
    return type;
}

static bool matches(const char *pattern, const char *type)
{
    size_t length = strcspn(pattern, "*");

    return text_equal(pattern + length, "*") ? strncmp(pattern, type, length) == 0
                                             : text_equal(pattern, type);
}

bool event_types_add(struct event_types *types, const char *pattern, bool for_operator)
{
    bool names_any = false;

    for (int number = 0; number < EVENT_KINDS_MAX; number++) {
        enum event_kind kind = (enum event_kind)number;

        if (!for_operator && (kinds[kind].topic == TOPIC_SLOT || kinds[kind].topic == TOPIC_REVIEW))
            continue;
        for (int state = 0; state < type_count(kind); state++) {
            if (matches(pattern, event_type(kind, state).text)) {
                types->states[kind] |= 1U << state;
                names_any = true;
            }
        }
    }
    return names_any;
}

struct event_types event_types_all(bool for_operator)
{
    struct event_types types = {0};

    CHECK(event_types_add(&types, "*", for_operator));
    return types;
}

struct event_types event_types_final(void)
{
    return (struct event_types){{
        [EVENT_RECEIPT] = 1U << STATE_DONE | 1U << STATE_FAILED | 1U << STATE_CANCELLED,
        [EVENT_REJECTED] = 1,
    }};
}

bool names_have(struct names names, const char *name)
{
    return name != NULL && names.count > 0 &&
           bsearch(&name, names.items, names.count, sizeof name, text_order) != NULL;
}

bool event_passes(const struct event_filter *filter, const struct event_label *label)
{
    enum event_topic topic = event_topic(label->kind);
    int64_t bit = type_count(label->kind) > 1 ? label->state : 0;

    if ((filter->types.states[label->kind] >> bit & 1) == 0)
        return false;
    if (topic == TOPIC_COMMAND && filter->account != NULL)
        return text_equal(filter->account, label->account);
    if (filter->pools.count == 0 || topic == TOPIC_REVIEW)
        return true;
    if (topic == TOPIC_COMMAND)
        return names_have(filter->senders, label->account) &&
               (label->pool == NULL || names_have(filter->pools, label->pool));
    return names_have(filter->pools, label->pool);
}

bool event_record_passes(const struct event_filter *filter, const struct event_record *event)
{
    struct event_label label = {event->kind, event->state};

    if (event->receipt != NULL) {
        label.pool = event->receipt->pool;
    } else if (event->slot != NULL) {
        label.pool = event->slot->pool;
    } else if (event->rejection != NULL) {
        label.pool = event->rejection->pool;
        label.account = event->rejection->account;
    }
    return event_passes(filter, &label);
}
