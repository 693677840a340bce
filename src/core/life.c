#include "core/life.h"

#include <string.h>

static const char *const names[STATE_COUNT] = {
    [STATE_QUEUED] = "queued", [STATE_SENT] = "sent",     [STATE_REVIEW] = "review",
    [STATE_DONE] = "done",     [STATE_FAILED] = "failed", [STATE_CANCELLED] = "cancelled",
};

static bool move(struct life *life, enum state state, enum reason reason)
{
    CHECK(!state_is_final(life->state));
    life->state = state;
    life->reason = reason;
    life->version++;
    return true;
}

static bool requeue(struct life *life, enum reason reason, int64_t attempts_max)
{
    if (++life->attempts >= attempts_max)
        return move(life, STATE_REVIEW, REASON_POISON);
    return move(life, STATE_QUEUED, reason);
}

static bool refuse(struct life *life, int64_t drive, bool is_alone, int64_t attempts_max)
{
    bool is_second_opinion = life->refused_by != 0 && life->refused_by != drive;

    life->refused_by = drive;
    if (!is_second_opinion && !is_alone)
        return requeue(life, REASON_REFUSED, attempts_max);
    life->attempts++;
    return move(life, STATE_FAILED, REASON_REFUSED);
}

static bool retry(struct life *life)
{
    life->attempts = 0;
    life->refused_by = 0;
    return move(life, STATE_QUEUED, REASON_OPERATOR);
}

bool life_apply(struct life *life, enum life_input input, int64_t drive, int64_t attempts_max)
{
    bool in_doubt = life_in_doubt(life);
    bool is_for_operator = life->state == STATE_REVIEW && !in_doubt;
    bool is_queued = life->state == STATE_QUEUED;
    bool is_at_rest = is_queued || is_for_operator;
    bool is_late = life->state == STATE_REVIEW && life->reason == REASON_PREDECESSOR_LATE;

    switch (input) {
    case LIFE_NONE:
        return false;
    case LIFE_CLAIMED:
        return is_queued && move(life, STATE_SENT, REASON_NONE);
    case LIFE_CANCEL:
        return is_at_rest && life_can_cancel(life) && move(life, STATE_CANCELLED, REASON_NONE);
    case LIFE_WRONG_FORMAT:
        return is_queued && move(life, STATE_REVIEW, REASON_WRONG_FORMAT);
    case LIFE_PREDECESSOR_DONE:
        return is_late && move(life, STATE_QUEUED, REASON_NONE);
    case LIFE_PREDECESSOR_FAILED:
        return (is_queued || is_late) && move(life, STATE_REVIEW, REASON_PREDECESSOR_FAILED);
    case LIFE_PREDECESSOR_LATE:
        return is_queued && move(life, STATE_REVIEW, REASON_PREDECESSOR_LATE);
    case LIFE_FORMED:
        return in_doubt && move(life, STATE_DONE, REASON_NONE);
    case LIFE_NOT_SENT:
        return life->state == STATE_SENT && move(life, STATE_QUEUED, REASON_NOT_SENT);
    case LIFE_NOT_FORMED:
        return in_doubt && requeue(life, REASON_NOT_FORMED, attempts_max);
    case LIFE_TURNED_AWAY:
        return in_doubt && move(life, STATE_QUEUED, REASON_NOT_FORMED);
    case LIFE_REFUSED:
    case LIFE_REFUSED_ALONE:
        return in_doubt && refuse(life, drive, input == LIFE_REFUSED_ALONE, attempts_max);
    case LIFE_UNSETTLED:
        return life->state == STATE_SENT && move(life, STATE_REVIEW, REASON_DOUBT);
    case LIFE_RECALLED:
        return in_doubt && move(life, STATE_QUEUED, REASON_RESTORED);
    case LIFE_FOUND:
        return is_at_rest && move(life, STATE_DONE, REASON_FOUND);
    case LIFE_MAYBE_FORMED:
        return is_queued && move(life, STATE_REVIEW, REASON_MAYBE_FORMED);
    case LIFE_WRITTEN_OFF:
        return in_doubt && move(life, STATE_REVIEW, REASON_WRITTEN_OFF);
    case LIFE_RETRY:
        return is_for_operator && retry(life);
    case LIFE_REJECT:
        return is_for_operator && move(life, STATE_FAILED, REASON_OPERATOR);
    }
    UNREACHABLE();
}

bool life_in_doubt(const struct life *life)
{
    return life->state == STATE_SENT ||
           (life->state == STATE_REVIEW && life->reason == REASON_DOUBT);
}

bool life_can_cancel(const struct life *life)
{
    if (life->state == STATE_REVIEW)
        return life->reason != REASON_DOUBT && life->reason != REASON_MAYBE_FORMED &&
               life->reason != REASON_WRITTEN_OFF;
    return life->state == STATE_QUEUED || life->state == STATE_CANCELLED;
}

bool state_is_final(enum state state)
{
    return state == STATE_DONE || state == STATE_FAILED || state == STATE_CANCELLED;
}

const char *state_name(enum state state)
{
    CHECK((size_t)state < COUNT_OF(names));
    return names[state];
}

bool state_find(const char *name, enum state *state)
{
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            *state = (enum state)i;
            return true;
        }
    }
    return false;
}
