#include "fiscal/goods.h"

#include <inttypes.h>

#include "fiscal/cp866.h"
#include "fiscal/measure.h"
#include "fiscal/receipt.h"

enum { OBJECT_COMMODITY = 1, MARKS_MAX = 128 };

static struct part *number_or_default(struct draft *draft, struct part *item, uint16_t tag,
                                      int64_t number)
{
    struct part *part = draft_find(item, tag);

    return part != NULL ? part : draft_add_number(draft, item, tag, number);
}

static void add_unit(struct draft *draft, struct part *item, const struct part *measure)
{
    struct part *unit = draft_add(draft, item, TAG_UNIT, &measure->place);
    struct buffer name = {0};

    cp866_encode(&name, measure_name(measure->number));
    unit->type = PART_BYTES;
    unit->bytes = arena_copy(draft->arena, buffer_bytes(&name));
    unit->is_derived = true;
    buffer_clear(&name);
}

/* Gives the item its unit in the terms of both formats. */
static void settle_unit(struct draft *draft, struct part *item)
{
    struct part *unit = draft_find(item, TAG_UNIT);
    int64_t named = draft_is_sound(unit) ? measure_find(unit->bytes) : MEASURE_PIECE;
    struct part *measure = number_or_default(draft, item, TAG_MEASURE, named);
    int64_t code = measure->number;

    if (measure->is_faulty || (unit != NULL && unit->is_faulty))
        return;
    if (code != MEASURE_OTHER && measure_name(code) == NULL) {
        draft_refuse(draft, measure,
                     "%" PRId64 " is not a unit; give 0, 10-12, 20-22, 30-32, 40-42, 50, 51, "
                     "70-73, 80-83 or 255",
                     code);
    } else if (unit == NULL) {
        if (code != MEASURE_PIECE && code != MEASURE_OTHER)
            add_unit(draft, item, measure);
    } else if (named != MEASURE_OTHER) {
        unit->is_derived = true;
        if (named != code)
            draft_refuse(draft, unit,
                         "this is unit %" PRId64 ", but the measure is %" PRId64
                         "; give one of the two",
                         named, code);
    }
}

static void check_fraction(struct draft *draft, const struct part *item, struct part *fraction)
{
    int64_t numerator = draft_number(fraction, TAG_MARK_NUMERATOR);
    int64_t denominator = draft_number(fraction, TAG_MARK_DENOMINATOR);

    if (denominator > 0 && numerator >= denominator)
        draft_refuse(draft, fraction,
                     "%" PRId64 "/%" PRId64 " is not a part of a pack; make the numerator smaller",
                     numerator, denominator);
    else if (draft_number(item, TAG_MEASURE) > MEASURE_PIECE)
        draft_refuse(draft, fraction, "a part of a pack is counted in pieces; give measure 0");
}

/* What a sale or its refund does to a marked item. A payout has no status of its own. */
static int64_t usual_status(const struct part *item, int64_t operation)
{
    bool whole = draft_number(item, TAG_MEASURE) == MEASURE_PIECE &&
                 draft_find(item, TAG_MARK_FRACTION) == NULL;

    if (operation == OPERATION_SELL)
        return whole ? MARK_PIECE_SOLD : MARK_PART_ON_SALE;
    if (operation == OPERATION_SELL_REFUND)
        return whole ? MARK_PIECE_RETURNED : MARK_PART_RETURNED;
    return MARK_UNCHANGED;
}

static void warn_of_no_mark(struct draft *draft, const struct part *part)
{
    if (draft_is_sound(part))
        draft_warn(draft, &part->place, "left out, since the item has no scanned marking code");
}

/* True if the item has a scanned code. */
static bool settle_mark(struct draft *draft, struct part *item, int64_t operation)
{
    struct part *mark = draft_find(item, TAG_MARK), *fraction = draft_find(item, TAG_MARK_FRACTION);
    const struct part *status = draft_find(item, DRAFT_MARK_STATUS);

    if (draft_is_sound(fraction))
        check_fraction(draft, item, fraction);
    if (mark == NULL) {
        warn_of_no_mark(draft, status);
        warn_of_no_mark(draft, draft_find(item, DRAFT_MARK_MODE));
    }
    if (!draft_is_sound(mark) || operation < 0)
        return false;

    int64_t planned = status != NULL ? status->number : usual_status(item, operation);
    if (status == NULL && planned == MARK_UNCHANGED)
        draft_warn(draft, &(struct place){&item->place, "planned_status"},
                   "is not given for marked goods in a payout; 255 (unchanged) is formed");
    draft_add_number(draft, item, TAG_MARK_STATUS, planned);
    draft_add_number(draft, item, TAG_MARK_MODE, 0)->is_derived = true;
    return true;
}

void goods_settle(struct draft *draft, int64_t method)
{
    struct part *receipt = &draft->receipt, *first = draft_find(receipt, TAG_ITEM);
    int64_t operation = draft_number(receipt, TAG_OPERATION);
    int marks = 0;

    for (struct part *item = first; item != NULL; item = draft_next(item)) {
        if (item->is_faulty)
            continue;
        const struct part *own = number_or_default(draft, item, TAG_PAYMENT_METHOD, method);
        if (own->number == METHOD_CREDIT_PAYMENT && draft_next(first) != NULL)
            draft_warn(draft, &own->place,
                       "a register may refuse a credit payment that is not the only item");
        number_or_default(draft, item, TAG_PAYMENT_OBJECT, OBJECT_COMMODITY);
        settle_unit(draft, item);
        marks += settle_mark(draft, item, operation);
    }
    if (marks > MARKS_MAX)
        draft_refuse_at(draft, first->place.parent,
                        "%d items have marking codes, and a drive takes %d; split the receipt",
                        marks, MARKS_MAX);
    if (marks > 0 && draft_find(receipt, DRAFT_MARK_CHECK_OPTIONAL) != NULL)
        draft_add_number(draft, receipt, TAG_MARK_CHECK_OPTIONAL, 1)->is_derived = true;
}
