#include "fiscal/fitness.h"

#include "base/calendar.h"
#include "fiscal/goods.h"
#include "fiscal/marker.h"
#include "fiscal/measure.h"
#include "fiscal/receipt.h"

/* A drive takes 32768 bytes, and the register adds tags of its own. */
enum { RECEIPT_SIZE_MAX = 30000, ITEM_SIZE_MAX = 1024, AGENT_SIZE_MAX = 512 };

enum { INN_WIDTH = 12, COUNTRY_WIDTH = 3, FRACTION_TEXT_MAX = 21 };
enum { HOUR_S = 3600, LAST_TIME_ZONE = 11 };
enum { VAT_22_SINCE_S = 1767214800 }; /* 2026-01-01 in Moscow */

static const char *format_name(unsigned format)
{
    return format == FORMAT_105 ? "1.05" : "1.2";
}

/* What can be spared */

static bool has_agent_in_every_item(const struct part *receipt)
{
    const struct part *first = draft_find(receipt, TAG_ITEM);

    for (const struct part *item = first; item != NULL; item = draft_next(item))
        if (draft_find(item, TAG_AGENT_ROLE) == NULL)
            return false;
    return first != NULL;
}

void fitness_trim(struct draft *draft, unsigned formats)
{
    static const uint16_t of_agent[] = {TAG_RECEIPT_AGENT_ROLE, TAG_AGENT, TAG_SUPPLIER};
    const struct part *receipt = &draft->receipt;

    if (draft_find(receipt, TAG_CASHIER) == NULL)
        draft_leave_out(draft, draft_find(receipt, TAG_CASHIER_INN),
                        "neither the receipt nor the pool names a cashier");
    if (draft_find(receipt, TAG_RECEIPT_AGENT_ROLE) == NULL)
        draft_leave_out(draft, draft_find(receipt, TAG_SUPPLIER),
                        "a supplier of the whole receipt goes only with its agent_info");
    else if (formats == FORMAT_12 && has_agent_in_every_item(receipt))
        for (size_t i = 0; i < COUNT_OF(of_agent); i++)
            draft_leave_out(draft, draft_find(receipt, of_agent[i]),
                            "format 1.2 has agents only in items, and each item has its own");
}

/* Formats */

/* NOLINTNEXTLINE(misc-no-recursion): lists nest three deep */
static void refuse_foreign_parts(struct draft *draft, struct part *list, unsigned format,
                                 const char *reason)
{
    for (struct part *part = list->first; part != NULL; part = part->next) {
        /* These two were added to a scanned code, which is refused itself. */
        if (!draft_is_kept(part) || part->tag == TAG_MARK_STATUS || part->tag == TAG_MARK_MODE)
            continue;
        if ((receipt_tag_formats(part->tag, part->number) & format) == 0)
            draft_refuse(draft, part, "needs fiscal data format %s, but %s %s",
                         format_name(FORMAT_ANY & ~format), reason, format_name(format));
        else if (part->type == PART_LIST)
            refuse_foreign_parts(draft, part, format, reason);
    }
}

/* Returns the format that a correction's shape needs, having refused it if no drive has that. */
static unsigned check_correction(struct draft *draft, unsigned formats)
{
    const struct part *item = draft_find(&draft->receipt, TAG_ITEM);
    unsigned needed = item != NULL ? FORMAT_12 : FORMAT_105;

    if ((formats & needed) != 0)
        return needed;
    if (item == NULL)
        draft_refuse_at(draft, &draft->receipt.place,
                        "the pool's drives have format 1.2, where a correction needs its items");
    else if (!item->is_faulty)
        draft_refuse_at(draft, item->place.parent,
                        "the pool's drives have format 1.05, where a correction has no items; "
                        "give its VAT totals instead");
    return formats;
}

static void warn_of_units(struct draft *draft, unsigned formats)
{
    for (const struct part *item = draft_find(&draft->receipt, TAG_ITEM); item != NULL;
         item = draft_next(item)) {
        const struct part *unit = draft_find(item, TAG_UNIT);
        const struct part *measure = draft_find(item, TAG_MEASURE);

        if (!draft_is_sound(measure))
            continue;
        if ((formats & FORMAT_12) != 0 && draft_is_sound(unit) && !unit->is_derived)
            draft_warn(draft, &unit->place,
                       "format 1.2 has no code for this unit, and forms it as measure %d",
                       (int)measure->number);
        if ((formats & FORMAT_105) != 0 && unit == NULL && measure->number == MEASURE_OTHER)
            draft_warn(draft, &measure->place,
                       "format 1.05 has no name for this unit, and forms the item without one");
    }
}

void fitness_check_formats(struct draft *draft, struct bytes receipt, unsigned formats)
{
    const char *reason =
        formats == FORMAT_ANY ? "the rest of the receipt needs" : "the pool's drives have";

    if (receipt_is_correction(receipt))
        formats = check_correction(draft, formats);

    unsigned usable = formats & receipt_formats(receipt);
    if (usable != 0)
        warn_of_units(draft, usable);
    else
        refuse_foreign_parts(draft, &draft->receipt, formats == FORMAT_ANY ? FORMAT_12 : formats,
                             reason);
}

/* The date */

/* 20% stays right for refunds, corrections and payments of old credit. */
static void warn_of_old_rate(struct draft *draft)
{
    const struct part *receipt = &draft->receipt;
    int64_t operation = draft_number(receipt, TAG_OPERATION);

    if ((operation != OPERATION_SELL && operation != OPERATION_BUY) ||
        draft_find(receipt, TAG_CORRECTION_TYPE) != NULL)
        return;
    for (const struct part *item = draft_find(receipt, TAG_ITEM); item != NULL;
         item = draft_next(item)) {
        int64_t rate = draft_number(item, TAG_VAT_RATE);

        if ((rate == VAT_20 || rate == VAT_120) &&
            draft_number(item, TAG_PAYMENT_METHOD) != METHOD_CREDIT_PAYMENT) {
            draft_warn(draft, &draft_find(item, TAG_VAT_RATE)->place,
                       "the standard rate has been 22%% since 2026; 20%% is formed as given");
            return;
        }
    }
}

void fitness_check_date(struct draft *draft, int64_t unix_s)
{
    const struct part *receipt = &draft->receipt;
    struct part *date = draft_find(draft_find(receipt, TAG_CORRECTION_BASIS), TAG_CORRECTION_DATE);
    int64_t zone = draft_number(receipt, TAG_TIME_ZONE);

    /* With no zone given, a day has begun once it has anywhere in the country. */
    int64_t local_s = unix_s + ((zone < 0 ? LAST_TIME_ZONE : zone) + 1) * HOUR_S;
    if (draft_is_sound(date) && date->number > local_s)
        draft_refuse(draft, date, "%s is in the future; give the day of the settlement",
                     calendar_format(date->number, "%d.%m.%Y").text);
    if (unix_s >= VAT_22_SINCE_S)
        warn_of_old_rate(draft);
}

/* Size */

/* At most how many bytes a register adds to a list of tags: padding, and tags that it derives. */
/* NOLINTNEXTLINE(misc-no-recursion): lists nest three deep */
static size_t growth_of(struct bytes list)
{
    size_t growth = 0;

    for (struct tlv element; tlv_next(&list, &element);) {
        if (element.tag == TAG_AGENT)
            growth += growth_of(element.value);
        else if (element.tag == TAG_SUPPLIER_INN || element.tag == TAG_OPERATOR_INN)
            growth += INN_WIDTH - element.value.size;
        else if (element.tag == TAG_COUNTRY)
            growth += COUNTRY_WIDTH - element.value.size;
        else if (element.tag == TAG_MARK) /* it goes into 1163, and 2106 takes the place of 2003 */
            growth += TLV_HEADER_SIZE;
        else if (element.tag == TAG_MARK_FRACTION) /* it is also written out, as 1292 */
            growth += TLV_HEADER_SIZE + FRACTION_TEXT_MAX;
    }
    return growth;
}

static size_t size_on_drive(struct bytes list)
{
    return list.size + growth_of(list);
}

static void check_agent_size(struct draft *draft, const struct part *owner, struct bytes tags)
{
    static const uint16_t lists[] = {TAG_AGENT, TAG_SUPPLIER};

    for (size_t i = 0; i < COUNT_OF(lists) && tags.size > AGENT_SIZE_MAX; i++) {
        size_t size = size_on_drive(tlv_find(tags, lists[i]).value);

        if (size > AGENT_SIZE_MAX)
            draft_refuse(draft, draft_find(owner, lists[i]),
                         "takes %zu bytes, and a drive has %d for it; shorten it", size,
                         AGENT_SIZE_MAX);
    }
}

void fitness_check_size(struct draft *draft, struct bytes receipt)
{
    struct part *first = draft_find(&draft->receipt, TAG_ITEM), *item = first;
    size_t size = receipt.size + marker_size(receipt);
    struct bytes rest = receipt;

    check_agent_size(draft, &draft->receipt, receipt);
    for (struct tlv element; tlv_next(&rest, &element);) {
        if (element.tag != TAG_ITEM)
            continue;
        while (!draft_is_kept(item))
            item = item->next;
        check_agent_size(draft, item, element.value);

        size_t item_size = size_on_drive(element.value);
        size += item_size - element.value.size;
        if (item_size > ITEM_SIZE_MAX)
            draft_refuse_at(draft, &item->place,
                            "takes %zu bytes, and a drive has %d for an item; shorten its texts",
                            item_size, ITEM_SIZE_MAX);
        item = item->next;
    }
    if (size > RECEIPT_SIZE_MAX)
        draft_refuse_at(draft, first != NULL ? first->place.parent : &draft->receipt.place,
                        "the receipt takes %zu bytes, and the limit is %d; split it, or shorten "
                        "the names",
                        size, RECEIPT_SIZE_MAX);
}
