/* Reading a document: its short record, and then its tags if the drive still has them. */
#include "base/little.h"
#include "drivers/shtrih/shtrih_session.h"

enum { TRIES_MAX = 3, RETRY_MS = 50 };
enum { TAG_SHIFT = 1038, TAG_NUMBER = 1040, TAG_SERIAL = 1041, TAG_NUMBER_IN_SHIFT = 1042 };

static bool has_money(const struct document *document)
{
    return document->kind == DOCUMENT_RECEIPT || document->kind == DOCUMENT_CORRECTION;
}

static enum document_kind kind_of(int64_t type)
{
    switch (type) {
    case 3:
    case 4:
        return DOCUMENT_RECEIPT;
    case 31:
    case 41:
        return DOCUMENT_CORRECTION;
    case 2:
    case 5:
    case 21:
        return DOCUMENT_REPORT;
    default:
        return DOCUMENT_OTHER;
    }
}

bool shtrih_record_read(struct bytes data, struct document *document)
{
    enum { SIZE_WITH_MONEY = 21 };
    struct attributes *attributes = &document->attributes;
    int64_t operation = little_at(data, 15, 1);

    *document = (struct document){kind_of(little_at(data, 0, 1)),
                                  {.number = (uint32_t)little_at(data, 7, 4),
                                   .sign = (uint32_t)little_at(data, 11, 4),
                                   .time = {shtrih_command_time(data, 2)},
                                   .total_kopecks = -1}};
    if (!has_money(document))
        return true;
    document->is_short = true;
    if (data.size >= SIZE_WITH_MONEY && operation <= OPERATION_BUY_REFUND) {
        attributes->operation = (enum operation)operation;
        attributes->total_kopecks = little_at(data, 16, 5);
    }
    return attributes->time.seconds != 0;
}

static void fail_read(struct link *link, const char *what)
{
    struct fault fault = {BLAME_DEVICE};

    TEXT_FORMAT(fault.text, "document %u cannot be read: %s", link->document.attributes.number,
                what);
    shtrih_fail(link, fault);
}

/* Old firmware ends a document early without an error, which must not pass for "no marker". */
static void take_tags(struct link *link)
{
    struct bytes tags = buffer_bytes(&link->tags), rest = tags;
    struct attributes *attributes = &link->document.attributes;
    struct tlv element;

    while (tlv_next(&rest, &element))
        continue;
    if (tags.size == 0 || tags.size != link->tags_size || rest.size > 0) {
        fail_read(link, "its tags are not as long as the register said");
        return;
    }
    element = tlv_find(tags, TAG_NUMBER);
    if (element.tag != 0 && tlv_number(element) != attributes->number) {
        fail_read(link, "the register sent another's tags");
        return;
    }
    link->document.is_short = false;
    link->document.tags = tags;
    attributes->shift = (uint32_t)tlv_number(tlv_find(tags, TAG_SHIFT));
    attributes->number_in_shift = (uint32_t)tlv_number(tlv_find(tags, TAG_NUMBER_IN_SHIFT));
    shtrih_command_text(tlv_find(tags, TAG_SERIAL).value, 0, SERIAL_SIZE - 1, attributes->serial,
                        sizeof attributes->serial);
    if (attributes->total_kopecks < 0 && tlv_has(tags, TAG_TOTAL)) {
        attributes->operation = receipt_operation(tags);
        attributes->total_kopecks = receipt_total_kopecks(tags);
    }
    link->after_part(link);
}

static void begin_reading(struct link *link);

static void clear_printer(struct link *link)
{
    shtrih_await_printer(link, begin_reading);
}

/* A document whose printing was interrupted may be refused until the printer is put right. */
static void on_refusal(struct link *link)
{
    uint8_t error = link->answer.error;

    if ((error == SHTRIH_ERROR_WRONG_MODE || error == SHTRIH_ERROR_WRONG_SUBMODE) &&
        ++link->tries < TRIES_MAX)
        shtrih_pause(link, RETRY_MS, clear_printer);
    else
        shtrih_fail_as_answered(link);
}

static void ask_tags(struct link *link);

static void on_tags(struct link *link)
{
    const struct shtrih_answer *answer = &link->answer;

    if (answer->error != 0 && answer->error != SHTRIH_ERROR_NO_DATA) {
        on_refusal(link);
    } else if (answer->error != 0 || answer->data.size == 0 || link->tags.size > link->tags_size) {
        take_tags(link);
    } else {
        buffer_add(&link->tags, answer->data.data, answer->data.size);
        ask_tags(link);
    }
}

static void ask_tags(struct link *link)
{
    (void)shtrih_request(link, SHTRIH_READ_TAGS);
    shtrih_try(link, on_tags);
}

static void on_reading_begun(struct link *link)
{
    if (link->answer.error == SHTRIH_ERROR_NO_DATA) {
        link->after_part(link); /* only the short record is left */
    } else if (link->answer.error != 0) {
        on_refusal(link);
    } else {
        link->tags.size = 0;
        link->tags_size = (size_t)little_at(link->answer.data, 2, 2);
        ask_tags(link);
    }
}

static void begin_reading(struct link *link)
{
    little_put(shtrih_request(link, SHTRIH_BEGIN_READING), link->document.attributes.number, 4);
    shtrih_try(link, on_reading_begun);
}

/* False if that has ended the command. */
static bool take_record(struct link *link)
{
    struct document record;

    if (!shtrih_record_read(link->answer.data, &record) ||
        record.attributes.number != link->document.attributes.number) {
        fail_read(link, "the register sent another's record, or one without a time");
        return false;
    }
    link->document = record;
    return true;
}

static void on_record(struct link *link)
{
    if (take_record(link))
        link->after_part(link);
}

static void on_record_before_tags(struct link *link)
{
    if (take_record(link))
        (has_money(&link->document) ? begin_reading : link->after_part)(link);
}

void shtrih_read_document(struct link *link, uint32_t number, bool wants_tags, shtrih_step *then)
{
    link->after_part = then;
    link->tries = 0;
    link->document = (struct document){.attributes = {.number = number}};
    little_put(shtrih_request(link, SHTRIH_FIND_DOCUMENT), number, 4);
    shtrih_ask(link, wants_tags ? on_record_before_tags : on_record);
}
