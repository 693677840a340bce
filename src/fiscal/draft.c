#include "fiscal/draft.h"

#include "fiscal/tlv.h"

enum { ORIGINAL_TEXT = 0x4000 }; /* in the content, marks the tag of text that is UTF-8 */

struct part *draft_add(struct draft *draft, struct part *list, uint16_t tag,
                       const struct place *place)
{
    struct part *part = arena_new(draft->arena, 1, sizeof *part);

    /* Starting from the newest part keeps a run of items linear. */
    bool follows = list->newest != NULL && list->newest->tag <= tag;
    struct part **link = follows ? &list->newest->next : &list->first;
    while (*link != NULL && (*link)->tag <= tag)
        link = &(*link)->next;
    part->tag = tag;
    part->place = *place;
    part->next = *link;
    *link = list->newest = part;
    return part;
}

struct part *draft_add_number(struct draft *draft, struct part *list, uint16_t tag, int64_t number)
{
    struct part *part = draft_add(draft, list, tag, &list->place);

    part->type = PART_NUMBER;
    part->number = number;
    return part;
}

/* NOLINTNEXTLINE(misc-no-recursion): lists nest three deep */
bool draft_is_kept(const struct part *part)
{
    if (!draft_is_sound(part) || part->tag >= DRAFT_FIRST)
        return false;
    if (part->type != PART_LIST)
        return true;
    for (const struct part *member = part->first; member != NULL; member = member->next)
        if (draft_is_kept(member))
            return true;
    return false;
}

bool draft_refuse(struct draft *draft, struct part *part, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    draft->remark(draft->context, REMARK_FAULT, &part->place, format, list);
    va_end(list);
    part->is_faulty = true;
    return false;
}

void draft_refuse_at(struct draft *draft, const struct place *place, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    draft->remark(draft->context, REMARK_FAULT, place, format, list);
    va_end(list);
}

void draft_warn(struct draft *draft, const struct place *place, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    draft->remark(draft->context, REMARK_WARNING, place, format, list);
    va_end(list);
}

void draft_leave_out(struct draft *draft, struct part *part, const char *reason)
{
    if (!draft_is_kept(part))
        return;
    draft_warn(draft, &part->place, "left out, since %s", reason);
    part->is_faulty = true;
}

/* NOLINTNEXTLINE(misc-no-recursion): lists nest three deep */
static void encode_list(struct buffer *out, const struct part *list, bool content)
{
    for (const struct part *part = list->first; part != NULL && part->tag < DRAFT_FIRST;
         part = part->next) {
        if (part->is_faulty || (content && part->is_derived))
            continue;
        switch ((enum part_type)part->type) {
        case PART_LIST: {
            size_t opened = tlv_open(out, part->tag);

            encode_list(out, part, content);
            CHECK(tlv_close_or_drop(out, opened));
            break;
        }
        case PART_NUMBER:
            tlv_put_number(out, part->tag, part->number);
            break;
        case PART_QUANTITY:
            tlv_put_quantity(out, part->tag, part->number);
            break;
        case PART_TIME:
            tlv_put_u32(out, part->tag, (uint32_t)part->number);
            break;
        case PART_BYTES:
            if (content && part->original != NULL)
                tlv_put(out, part->tag | ORIGINAL_TEXT, bytes_of_text(part->original));
            else
                tlv_put(out, part->tag, part->bytes);
            break;
        }
    }
}

void draft_encode(struct buffer *out, const struct draft *draft)
{
    encode_list(out, &draft->receipt, false);
}

void draft_encode_content(struct buffer *out, const struct draft *draft)
{
    encode_list(out, &draft->receipt, true);
}
