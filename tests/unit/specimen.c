#include "specimen.h"

#include "base/text.h"
#include "fiscal/tags.h"
#include "fiscal/tlv.h"

struct uuid specimen_id(uint8_t fill)
{
    struct uuid id;

    memset(id.bytes, fill, sizeof id.bytes);
    return id;
}

struct bytes specimen_tags(struct arena *arena, struct specimen specimen)
{
    struct buffer plain = {0}, marked = {0};

    tlv_put_number(&plain, TAG_OPERATION, OPERATION_SELL);
    size_t item = tlv_open(&plain, TAG_ITEM);
    tlv_put(&plain, TAG_NAME, bytes_of_text(specimen.name != NULL ? specimen.name : "tea"));
    if (specimen.needs_format_12)
        tlv_put(&plain, TAG_MARK, bytes_of_text("code"));
    tlv_close(&plain, item);
    tlv_put_number(&plain, TAG_TOTAL, specimen.total_kopecks != 0 ? specimen.total_kopecks : 30000);
    if (specimen.has_no_place) {
        size_t attribute = tlv_open(&plain, TAG_USER_ATTRIBUTE);

        tlv_put(&plain, TAG_USER_NAME, bytes_of_text("order"));
        tlv_put(&plain, TAG_USER_VALUE, bytes_of_text("17"));
        tlv_close(&plain, attribute);
        tlv_put(&plain, TAG_EXTRA, bytes_of_text("till-3"));
    }
    if (specimen.extra != NULL)
        tlv_put(&plain, TAG_EXTRA, bytes_of_text(specimen.extra));
    if (specimen.marked_as != 0)
        (void)marker_apply(&marked, buffer_bytes(&plain), specimen_id(specimen.marked_as));

    struct bytes tags = arena_copy(arena, buffer_bytes(marked.size > 0 ? &marked : &plain));
    buffer_clear(&marked);
    buffer_clear(&plain);
    return tags;
}

struct document specimen_document(struct arena *arena, uint32_t number, struct specimen specimen)
{
    struct document document = {.kind = DOCUMENT_RECEIPT, .tags = specimen_tags(arena, specimen)};

    document.attributes =
        (struct attributes){.serial = SPECIMEN_SERIAL,
                            .number = number,
                            .sign = 4000000000U + number,
                            .operation = OPERATION_SELL,
                            .total_kopecks = receipt_total_kopecks(document.tags)};
    return document;
}
