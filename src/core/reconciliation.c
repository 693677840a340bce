#include "core/reconciliation.h"

#include "base/text.h"

enum {
    STRIDE_MAX = 64,
    REFUSALS_MAX = 5, /* of one document, before it counts as unreadable */

    /* Reads take one part in so many of a drive's time, and a node makes 500 a second at most. */
    BUSY_PARTS = 20,
    IDLE_PARTS = 2,
    REST_PER_SLOT_MS = 2,
};

const char *discord_name(enum discord discord)
{
    static const char *const names[] = {[DISCORD_UNRECORDED] = "unrecorded",
                                        [DISCORD_MISSING] = "missing",
                                        [DISCORD_ALTERED] = "altered",
                                        [DISCORD_UNREADABLE] = "unreadable"};

    return names[discord];
}

/* A time in the future is from a clock that was wrong, and must not put the next pass off. */
int64_t reconciliation_due_ms(const struct reconciliation *state, int64_t attached_ms,
                              int64_t period_ms, int64_t now_ms)
{
    int64_t since_ms = state->finished_ms != 0 ? state->finished_ms : attached_ms;

    if (state->stage != PASS_NONE)
        return now_ms;
    if (period_ms == 0)
        return INT64_MAX;
    return since_ms > now_ms + period_ms ? now_ms : since_ms + period_ms;
}

/* Spans */

/* The last one reconciled is new again: a drive that has gone back past it has changed it. */
static uint32_t last_old(const struct reconciliation *state, const struct pass_limits *limits)
{
    return (uint32_t)greater((int64_t)state->through - 1, limits->first_number);
}

static void begin(struct reconciliation *state, const struct pass_limits *limits)
{
    uint32_t first = limits->first_number;

    state->is_whole = state->stage == PASS_ASKED;
    state->reached = state->is_whole ? first : last_old(state, limits);
    state->goal = (uint32_t)greater(limits->last_number, state->reached);
    state->stage = state->reached > first ? PASS_OLD : PASS_NEW;
    state->skipping = 0;
    if (state->is_whole || state->skipped == 0)
        state->compared = state->reached;
}

static uint32_t stride_of(const struct reconciliation *state, const struct pass_limits *limits)
{
    int64_t count = state->goal - last_old(state, limits), budget_ms = limits->period_ms / 2;

    if (state->is_whole || count <= CHECKS_MAX || budget_ms == 0)
        return 1;
    return (uint32_t)lesser(count * limits->pace_ms / budget_ms + 1, STRIDE_MAX);
}

static struct number_span span_from(uint32_t after, uint32_t end, uint32_t stride)
{
    return (struct number_span){after, (uint32_t)lesser(end, after + (int64_t)CHECKS_MAX * stride),
                                stride};
}

struct number_span reconciliation_plan(struct reconciliation *state,
                                       const struct pass_limits *limits)
{
    if (state->stage == PASS_NONE || state->stage == PASS_ASKED)
        begin(state, limits);
    if (state->stage == PASS_OLD) {
        bool goes_on = state->revisited > limits->first_number && state->revisited < state->reached;

        return span_from(goes_on ? state->revisited : limits->first_number, state->reached, 1);
    }
    if (state->stage == PASS_NEW && state->reached < state->goal)
        return span_from(state->reached, state->goal, stride_of(state, limits));
    state->stage = PASS_BEYOND;
    return (struct number_span){(uint32_t)greater(state->reached, limits->last_number), UINT32_MAX};
}

struct number_span reconciliation_catch_up(const struct reconciliation *state)
{
    return span_from(state->compared, state->through, 1);
}

/* A number that two receipts claim is never skipped, for one of them must be wrong. */
static bool is_sampled(const struct number_span *span, uint32_t number, size_t claims)
{
    return claims != 1 || span->stride == 0 || (number - span->after - 1) % span->stride == 0 ||
           number == span->through;
}

size_t reconciliation_choose(struct number_span *span, const struct check *receipts, size_t count,
                             struct check checks[CHECKS_MAX])
{
    size_t chosen = 0, next = 0;

    span->skipped = 0;
    for (uint32_t number = span->after; number < span->through;) {
        if (span->stride == 0 && next == count)
            break;
        number = span->stride == 0 ? receipts[next].number : number + 1;

        size_t first = next;
        while (next < count && receipts[next].number == number)
            next++;
        if (!is_sampled(span, number, next - first)) {
            span->skipped++;
            continue;
        }
        if (chosen > 0 && chosen + (size_t)greater((int64_t)(next - first), 1) > CHECKS_MAX) {
            span->through = number - 1;
            break;
        }
        if (first == next)
            checks[chosen++] = (struct check){.number = number};
        while (first < next && chosen < CHECKS_MAX)
            checks[chosen++] = receipts[first++];
    }
    return chosen;
}

static void finish(struct reconciliation *state, int64_t now_ms)
{
    *state =
        (struct reconciliation){.version = state->version,
                                .finished_ms = now_ms,
                                .through = state->goal,
                                .skipped = state->is_whole ? 0 : state->skipped + state->skipping,
                                .compared = state->compared,
                                .revisited = state->revisited};
}

void reconciliation_advance(struct reconciliation *state, const struct number_span *span,
                            bool has_news, int64_t now_ms)
{
    if (has_news && !state->is_whole) {
        state->stage = PASS_ASKED;
    } else if (state->stage == PASS_NONE) {
        state->compared = span->through;
        state->skipped = lesser(state->skipped, state->through - state->compared);
    } else if (state->stage == PASS_OLD) {
        state->revisited = span->through;
        state->stage = PASS_NEW;
    } else if (state->stage == PASS_NEW || span->through < UINT32_MAX) {
        state->reached = span->through;
        state->skipping += span->skipped;
    } else {
        finish(state, now_ms);
    }
}

/* Documents */

static bool agrees(const struct check *check, const struct attributes *found)
{
    return found->sign == check->sign &&
           (found->total_kopecks < 0 || found->total_kopecks == check->total_kopecks) &&
           (found->operation == OPERATION_UNKNOWN || found->operation == check->operation);
}

static struct difference compare(const struct check *check, const struct document *document)
{
    struct difference difference = {.recorded = *check};

    if (document->kind != DOCUMENT_RECEIPT && document->kind != DOCUMENT_CORRECTION) {
        difference.discord = check->receipt == 0 ? DISCORD_NONE : DISCORD_MISSING;
        return difference;
    }
    difference.found = (struct stray){.is_short = document->is_short,
                                      .marker = marker_find(document->tags),
                                      .attributes = document->attributes};
    difference.found.attributes.number = check->number;
    if (check->receipt == 0)
        difference.discord = DISCORD_UNRECORDED;
    else if (!agrees(check, &document->attributes))
        difference.discord = DISCORD_ALTERED;
    return difference;
}

/* Silence tells nothing of a document, however long it lasts. */
static bool add_failure(struct inquiry *inquiry, const struct check *check,
                        const struct reply *reply, const struct ledger *ledger, bool is_stuck)
{
    if (reply->outcome == OUTCOME_NOT_SENT || reply->fault.blame == BLAME_LINK ||
        ++inquiry->failures < REFUSALS_MAX)
        return false;

    bool is_beyond = check->number > ledger->last_number;
    inquiry->difference =
        (struct difference){is_beyond ? DISCORD_MISSING : DISCORD_UNREADABLE, *check};
    return is_beyond || is_stuck;
}

bool inquiry_add(struct inquiry *inquiry, const struct check *check, const struct reply *reply,
                 const struct ledger *ledger, bool is_stuck)
{
    const struct difference before = inquiry->difference, *now = &inquiry->difference;

    if (reply->outcome != OUTCOME_DONE)
        return add_failure(inquiry, check, reply, ledger, is_stuck);

    const char *serial = reply->document->attributes.serial;
    if (serial[0] != '\0' && !text_equal(serial, ledger->serial))
        return false;
    inquiry->difference = compare(check, reply->document);
    return now->discord == DISCORD_NONE ||
           (now->discord == before.discord &&
            now->found.attributes.sign == before.found.attributes.sign);
}

int64_t reconciliation_rest_ms(int64_t took_ms, bool is_busy, size_t slot_count)
{
    return greater(greater(took_ms, 1) * ((is_busy ? BUSY_PARTS : IDLE_PARTS) - 1),
                   (int64_t)slot_count * REST_PER_SLOT_MS);
}
