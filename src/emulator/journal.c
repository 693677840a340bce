#include "emulator/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/decimal.h"
#include "base/json_write.h"
#include "base/log.h"
#include "base/memory.h"
#include "fiscal/cp866.h"
#include "fiscal/tlv.h"

struct journal {
    int descriptor;
    bool is_failing; /* so that a full disk is logged once */
    struct buffer line, text;
};

static const char *const type_names[] = {
    [SHEET_REGISTRATION] = "registration", [SHEET_OPEN_SHIFT] = "open_shift",
    [SHEET_CLOSE_SHIFT] = "close_shift",   [SHEET_RECEIPT] = "receipt",
    [SHEET_CORRECTION] = "correction",
};

static const char *const operation_names[] = {
    [OPERATION_SELL] = "sell",
    [OPERATION_SELL_REFUND] = "sell_refund",
    [OPERATION_BUY] = "buy",
    [OPERATION_BUY_REFUND] = "buy_refund",
};

static const char *const tender_names[TENDER_COUNT] = {"cash", "cashless", "prepaid", "credit",
                                                       "other"};

struct journal *journal_open(const char *path, struct error *error)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

    if (descriptor < 0) {
        (void)FAIL(error, "cannot open the journal %s: %s", path, strerror(errno));
        return NULL;
    }

    struct journal *journal = memory_new(1, sizeof *journal);
    journal->descriptor = descriptor;
    return journal;
}

void journal_close(struct journal *journal)
{
    if (journal == NULL)
        return;
    (void)close(journal->descriptor);
    buffer_clear(&journal->line);
    buffer_clear(&journal->text);
    free(journal);
}

/* Writes nothing if the list lacks the tag. */
static void put_text(struct journal *journal, const char *key, struct bytes list, uint16_t tag)
{
    struct tlv element = tlv_find(list, tag);

    if (element.tag == 0)
        return;
    journal->text.size = 0;
    cp866_decode(&journal->text, element.value);
    json_put_string(&journal->line, key, buffer_bytes(&journal->text));
}

static void put_item(struct journal *journal, struct bytes item)
{
    struct buffer *line = &journal->line;
    int64_t quantity = tlv_quantity(tlv_find(item, FFD_QUANTITY));

    json_open_object(line, NULL);
    put_text(journal, "name", item, FFD_NAME);
    json_put_integer(line, "price", tlv_number(tlv_find(item, FFD_PRICE)));
    json_put_raw(line, "quantity",
                 bytes_of_text(decimal_format_short(quantity, TLV_QUANTITY_SCALE).text));
    json_put_integer(line, "sum", tlv_number(tlv_find(item, FFD_ITEM_SUM)));
    json_put_integer(line, "vat", tlv_number(tlv_find(item, FFD_VAT_RATE)));
    json_close_object(line);
}

static void put_receipt(struct journal *journal, const struct imprint *imprint)
{
    struct buffer *line = &journal->line;
    struct bytes tags = imprint->tags, attribute = tlv_find(tags, FFD_USER_ATTRIBUTE).value;
    struct tlv element;

    json_put_integer(line, "number_in_shift", imprint->attributes->number_in_shift);
    json_put_text(line, "operation", operation_names[imprint->attributes->operation]);
    json_put_integer(line, "total", imprint->attributes->total_kopecks);
    json_open_array(line, "items");
    for (struct bytes rest = tags; tlv_next(&rest, &element);)
        if (element.tag == FFD_ITEM)
            put_item(journal, element.value);
    json_close_array(line);
    json_open_object(line, "payments");
    for (int tender = 0; tender < TENDER_COUNT; tender++)
        json_put_integer(line, tender_names[tender],
                         tlv_number(tlv_find(tags, lexicon_tender_tag((enum tender)tender))));
    json_close_object(line);
    put_text(journal, "contact", tags, FFD_CONTACT);
    put_text(journal, "user_attribute_name", attribute, FFD_USER_NAME);
    put_text(journal, "user_attribute", attribute, FFD_USER_VALUE);
    put_text(journal, "additional_attribute", tags, FFD_EXTRA_ATTRIBUTE);
}

void journal_record(void *context, const struct imprint *imprint)
{
    struct journal *journal = context;
    struct buffer *line = &journal->line;

    line->size = 0;
    json_open_object(line, NULL);
    json_put_integer(line, "slot", imprint->slot);
    json_put_integer(line, "number", imprint->attributes->number);
    json_put_text(line, "type", type_names[imprint->kind]);
    json_put_text(line, "serial", imprint->attributes->serial);
    json_put_integer(line, "sign", imprint->attributes->sign);
    json_put_integer(line, "shift", imprint->attributes->shift);
    if (sheet_has_money(imprint->kind)) {
        put_receipt(journal, imprint);
    } else {
        json_put_integer(line, "total", 0);
        json_put_raw(line, "items", bytes_of_text("[]"));
    }
    json_put_integer(line, "start_ms", imprint->start_ms);
    json_put_integer(line, "end_ms", imprint->end_ms);
    json_close_object(line);
    buffer_add_byte(line, '\n');

    ssize_t written = write(journal->descriptor, line->data, line->size);
    bool has_failed = written != (ssize_t)line->size;
    if (has_failed && !journal->is_failing)
        log_error("the journal is missing documents: %s",
                  written < 0 ? strerror(errno) : "a write was cut short");
    journal->is_failing = has_failed;
}
