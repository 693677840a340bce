#include "emulator/atol/readout.h"

#include "base/json_write.h"
#include "emulator/atol/grammar.h"
#include "fiscal/cp866.h"
#include "fiscal/tlv.h"

static const char *const shift_states[] = {
    [SHIFT_CLOSED] = "closed", [SHIFT_OPEN] = "opened", [SHIFT_EXPIRED] = "expired"};

static const char *const document_types[] = {
    [SHEET_REGISTRATION] = "registration",    [SHEET_OPEN_SHIFT] = "openShift",
    [SHEET_CLOSE_SHIFT] = "closeShift",       [SHEET_RECEIPT] = "receipt",
    [SHEET_CORRECTION] = "receiptCorrection",
};

static const struct word warnings[] = {
    {"needReplacement", WARNING_REPLACE_NOW}, {"resourceExhausted", WARNING_REPLACE_SOON},
    {"memoryOverflow", WARNING_MEMORY},       {"ofdTimeout", WARNING_OFD_OVERDUE},
    {"criticalError", WARNING_CRITICAL},
};

static void put_time(struct buffer *out, const char *key, int64_t seconds)
{
    json_put_text(out, key,
                  calendar_format_local((struct local_time){seconds, TILL_ZONE_S, true}).text);
}

static void put_warnings(struct buffer *out, const struct till *till)
{
    unsigned bits = till_warnings(till);

    json_open_object(out, "warnings");
    for (size_t i = 0; i < COUNT_OF(warnings); i++)
        json_put_boolean(out, warnings[i].name, (bits & (unsigned)warnings[i].value) != 0);
    json_close_object(out);
}

static void put_formats(struct buffer *out, const struct till *till)
{
    json_put_text(out, "ffdVersion", registrant_format_name(&till->shared->seller));
    json_put_text(out, "fnFfdVersion", registrant_format_name(&till->shared->seller));
}

static void put_words(struct buffer *out, const char *key, const struct word *words, unsigned bits)
{
    json_open_array(out, key);
    for (; words->name != NULL; words++)
        if ((bits & (unsigned)words->value) != 0)
            json_put_text(out, NULL, words->name);
    json_close_array(out);
}

void readout_fn_status(struct buffer *out, const struct till *till)
{
    json_open_object(out, "fnStatus");
    json_put_integer(out, "fiscalDocumentNumber", till_archive_last(&till->archive));
    json_put_integer(out, "fiscalReceiptNumber", till->shift_receipts);
    put_warnings(out, till);
    json_close_object(out);
}

void readout_fn_info(struct buffer *out, const struct till *till)
{
    int64_t today = till_clock(till).seconds / TILL_DAY_S;

    json_open_object(out, "fnInfo");
    json_put_text(out, "serial", till->serial);
    put_time(out, "validityDate", (today + till->settings.days_left) * TILL_DAY_S);
    json_put_text(out, "livePhase", "fiscalMode");
    json_put_integer(out, "numberOfRegistrations", 1);
    put_formats(out, till);
    put_warnings(out, till);
    json_close_object(out);
}

void readout_shift_status(struct buffer *out, const struct till *till)
{
    int64_t ends_s = till_clock_at(till, till->shift_ends_ms).seconds;

    json_open_object(out, "shiftStatus");
    json_put_text(out, "state", shift_states[till_shift_state(till)]);
    json_put_integer(out, "number", till->shift);
    put_time(out, "expiredTime", till->shift == 0 ? TILL_ZONE_S : ends_s);
    json_put_integer(out, "documentsCount", till->shift_receipts);
    json_close_object(out);
}

void readout_device_status(struct buffer *out, const struct till *till)
{
    json_open_object(out, "deviceStatus");
    put_time(out, "currentDateTime", till_clock(till).seconds);
    json_put_text(out, "shift", shift_states[till_shift_state(till)]);
    json_put_boolean(out, "blocked", till->settings.broken);
    json_put_boolean(out, "paperPresent", true);
    json_put_boolean(out, "coverOpened", false);
    json_put_boolean(out, "fiscal", true);
    json_put_boolean(out, "fnFiscal", true);
    json_put_boolean(out, "fnPresent", true);
    json_close_object(out);
}

void readout_device_info(struct buffer *out, const struct till *till)
{
    json_open_object(out, "deviceInfo");
    json_put_integer(out, "model", 0);
    json_put_text(out, "modelName", "kvit emulator");
    json_put_text(out, "serial", till->registration + 2); /* a register's own has 14 digits */
    json_put_text(out, "firmwareVersion", KVIT_VERSION);
    put_formats(out, till);
    json_close_object(out);
}

void readout_ofd_status(struct buffer *out, const struct till *till)
{
    static const char *const sources[] = {"network", "ofd", "fn"};
    bool is_silent = till->settings.ofd_silent_days > 0;
    struct till_backlog backlog = till_backlog(till);

    json_open_object(out, "status");
    json_put_integer(out, "notSentCount", backlog.count);
    json_put_integer(out, "notSentFirstDocNumber", backlog.first_number);
    put_time(out, "notSentFirstDocDateTime",
             backlog.count == 0 ? TILL_ZONE_S : backlog.first_time_s);
    json_close_object(out);
    json_open_object(out, "errors");
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        bool has_failed = is_silent && i == 0;

        json_open_object(out, sources[i]);
        json_put_integer(out, "code", has_failed);
        json_put_text(out, "description", has_failed ? "Нет связи с ОФД" : "Ошибок нет");
        json_close_object(out);
    }
    json_close_object(out);
}

void readout_registration(struct buffer *out, const struct till *till)
{
    const struct registrant *seller = &till->shared->seller;

    json_open_object(out, "organization");
    json_put_text(out, "name", REGISTRANT_NAME);
    json_put_text(out, "vatin", seller->inn);
    json_put_text(out, "email", REGISTRANT_EMAIL);
    json_put_text(out, "address", REGISTRANT_ADDRESS);
    put_words(out, "taxationTypes", grammar_tax_systems, seller->tax_systems);
    put_words(out, "agents", grammar_agents, ~0U);
    json_close_object(out);
    json_open_object(out, "device");
    json_put_text(out, "registrationNumber", till->registration);
    json_put_text(out, "ffdVersion", registrant_format_name(seller));
    json_put_text(out, "paymentsAddress", REGISTRANT_PLACE);
    json_put_text(out, "fnsUrl", REGISTRANT_TAX_SITE);
    json_put_boolean(out, "internet", true);
    json_put_boolean(out, "autoMode", true);
    json_close_object(out);
    json_open_object(out, "ofd");
    json_put_text(out, "name", REGISTRANT_OFD_NAME);
    json_put_text(out, "vatin", REGISTRANT_OFD_INN);
    json_close_object(out);
}

void readout_mark_checks(struct buffer *out, int64_t count, int result)
{
    json_open_array(out, NULL);
    for (int64_t i = 0; i < count; i++) {
        json_open_object(out, NULL);
        json_open_object(out, "itemInfoCheckResult");
        for (const struct word *flag = grammar_mark_checks; flag->name != NULL; flag++)
            json_put_boolean(out, flag->name, (result & flag->value) != 0);
        json_close_object(out);
        json_close_object(out);
    }
    json_close_array(out);
}

/* NOLINTBEGIN(misc-no-recursion): a signed document has passed the limit on nesting */

static void put_tags(struct buffer *out, struct bytes list, struct buffer *text);

static void put_value(struct buffer *out, const char *key, struct tlv element, struct buffer *text)
{
    text->size = 0;
    switch (lexicon_entry(element.tag)->type) {
    case LEXICON_NUMBER:
        json_put_integer(out, key, tlv_number(element));
        break;
    case LEXICON_MONEY:
        json_put_decimal(out, key, tlv_number(element), 2);
        break;
    case LEXICON_QUANTITY:
        json_put_raw(
            out, key,
            bytes_of_text(decimal_format_short(tlv_quantity(element), TLV_QUANTITY_SCALE).text));
        break;
    case LEXICON_TIME:
        put_time(out, key, tlv_number(element));
        break;
    case LEXICON_TEXT:
    case LEXICON_INN:
        cp866_decode(text, element.value);
        json_put_text(out, key, buffer_text(text));
        break;
    case LEXICON_BYTES:
        hex_format((char *)buffer_reserve(text, 2 * element.value.size + 1), element.value);
        json_put_text(out, key, (const char *)text->data);
        break;
    case LEXICON_STRUCTURE:
        json_open_object(out, key);
        put_tags(out, element.value, text);
        json_close_object(out);
        break;
    }
}

/* A tag that may repeat is an array, written where its first element stands. */
static void put_tags(struct buffer *out, struct bytes list, struct buffer *text)
{
    struct tlv element, other;

    for (struct bytes rest = list; tlv_next(&rest, &element);) {
        struct decimal_text key = decimal_format(element.tag, 0);

        if (!lexicon_entry(element.tag)->repeats) {
            put_value(out, key.text, element, text);
        } else if (tlv_find(list, element.tag).value.data == element.value.data) {
            json_open_array(out, key.text);
            for (struct bytes all = list; tlv_next(&all, &other);)
                if (other.tag == element.tag)
                    put_value(out, NULL, other, text);
            json_close_array(out);
        }
    }
}

/* NOLINTEND(misc-no-recursion) */

void readout_document(struct buffer *out, const struct archived_document *entry,
                      const struct attributes *attributes)
{
    struct buffer text = {0}, short_tags = {0};

    if (entry->tags.size == 0)
        till_add_short_tags(attributes, &short_tags);
    json_open_object(out, "documentTLV");
    json_put_text(out, "fiscalDocumentType", document_types[entry->kind]);
    json_put_boolean(out, "short", entry->tags.size == 0);
    put_tags(out, entry->tags.size == 0 ? buffer_bytes(&short_tags) : entry->tags, &text);
    if (sheet_has_money(entry->kind))
        json_put_text(out, "qr", document_qr(attributes).text);
    json_close_object(out);
    buffer_clear(&short_tags);
    buffer_clear(&text);
}

void readout_fiscal_params(struct buffer *out, const struct till *till,
                           const struct attributes *attributes, bool is_partial)
{
    json_open_object(out, "fiscalParams");
    json_put_integer(out, "fiscalDocumentNumber", attributes->number);
    json_put_text(out, "fiscalDocumentSign", decimal_format(attributes->sign, 0).text);
    put_time(out, "fiscalDocumentDateTime", attributes->time.seconds);
    if (!is_partial) {
        json_put_integer(out, "shiftNumber", attributes->shift);
        json_put_text(out, "fnNumber", attributes->serial);
        json_put_text(out, "registrationNumber", till->registration);
        json_put_text(out, "fnsUrl", REGISTRANT_TAX_SITE);
    }
    if (!is_partial && attributes->operation != OPERATION_UNKNOWN) {
        json_put_integer(out, "fiscalReceiptNumber", attributes->number_in_shift);
        json_put_decimal(out, "total", attributes->total_kopecks, 2);
    }
    json_close_object(out);
}
