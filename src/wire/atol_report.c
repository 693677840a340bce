#include "wire/atol_report.h"

#include "base/json_read.h"
#include "base/json_write.h"
#include "wire/callback.h"

enum {
    MOSCOW_S = 3 * 60 * 60,
    CODE_RESEND = 1,
    CODE_UNKNOWN_FAULT = 15,
    CODE_NOT_READY = 34,
    CODE_BAD_REQUEST = 40,
    CODE_CANCELLED = 249,
};

static int64_t moscow_s(int64_t unix_ms)
{
    return unix_ms / SECOND_MS + MOSCOW_S;
}

static void put_time(struct buffer *out, const char *key, int64_t local_s)
{
    json_put_text(out, key, calendar_format(local_s, "%d.%m.%Y %H:%M:%S").text);
}

void atol_report_put_timestamp(struct buffer *out, int64_t unix_ms)
{
    put_time(out, "timestamp", moscow_s(unix_ms));
}

static void put_null(struct buffer *out, const char *key)
{
    json_put_text(out, key, NULL);
}

/* Typed clients refuse a null where they expect a string. */
static void put_string(struct buffer *out, const char *key, const char *text)
{
    json_put_text(out, key, text != NULL ? text : "");
}

void atol_report_put_error(struct buffer *out, const struct atol_error *error)
{
    if (error == NULL) {
        put_null(out, "error");
        return;
    }
    json_open_object(out, "error");
    json_put_integer(out, "code", error->code);
    json_put_text(out, "error_id", uuid_format(error->id).text);
    json_put_text(out, "text", error->text);
    json_put_text(out, "type", error->type);
    json_close_object(out);
}

/* Notes */

static void add_note(struct buffer *text, const char *pointer, const char *detail)
{
    const char *separator = "";

    buffer_add_text(text, "#/");
    for (size_t size; *pointer++ == '/'; pointer += size, separator = ".") {
        size = strcspn(pointer, "/");
        if (size > 0 && strspn(pointer, "0123456789") == size)
            buffer_format(text, "[%.*s]", (int)size, pointer);
        else
            buffer_format(text, "%s%.*s", separator, (int)size, pointer);
    }
    buffer_format(text, ": %s", detail);
}

void atol_report_add_notes(struct buffer *text, const struct notes *notes)
{
    for (const struct note *note = notes->first; note != NULL; note = note->next) {
        if (note != notes->first)
            buffer_add_text(text, "; ");
        add_note(text, note->pointer, note->detail);
    }
    if (notes->count > NOTES_MAX)
        buffer_format(text, "; and %zu more", notes->count - NOTES_MAX);
}

/* Warnings */

static void read_warnings(struct notes *warnings, const char *stored)
{
    struct json *list;
    struct error error;

    if (stored == NULL || !json_parse(bytes_of_text(stored), &list, &error))
        return;
    for (size_t i = 0; i < json_count(list); i++) {
        const char *pointer = json_text(json_get(json_at(list, i), "pointer"));
        const char *detail = json_text(json_get(json_at(list, i), "detail"));

        if (pointer != NULL && detail != NULL)
            notes_add(warnings, pointer, "%s", detail);
    }
    json_free(list);
}

/* What is no web address at all was not stored, and left a warning instead. */
static bool is_callback_odd(const char *url, const struct notes *warnings)
{
    static const char pointer[] = "/service/callback";
    struct callback callback;

    for (const struct note *note = warnings->first; note != NULL; note = note->next)
        if (strncmp(note->pointer, pointer, strlen(pointer)) == 0)
            return true;
    return url != NULL && !(callback_parse(warnings->arena, url, &callback) && callback.fits_mask);
}

/* ATOL Online has one warning, about the callback. Ours go beside it, as one text. */
static void put_warnings(struct buffer *out, const struct receipt_record *receipt)
{
    struct arena arena = {0};
    struct notes warnings = {.arena = &arena};
    struct buffer text = {0};

    read_warnings(&warnings, receipt->warnings);
    atol_report_add_notes(&text, &warnings);

    bool is_odd = is_callback_odd(receipt->callback_url, &warnings);
    if (is_odd || text.size > 0) {
        json_open_object(out, "warnings");
        if (is_odd)
            json_put_text(out, "callback_url", "callback_url не соответствует маске");
        json_put_optional(out, "text", buffer_text(&text));
        json_close_object(out);
    } else {
        put_null(out, "warnings");
    }
    buffer_clear(&text);
    arena_clear(&arena);
}

/* The outcome */

static void put_payload(struct buffer *out, const struct receipt_record *receipt)
{
    const struct attributes *document = &receipt->attributes;

    json_open_object(out, "payload");
    json_put_decimal(
        out, "total",
        document->total_kopecks >= 0 ? document->total_kopecks : receipt->total_kopecks, 2);
    json_put_text(out, "fn_number", document->serial);
    put_string(out, "ecr_registration_number", receipt->registration);
    json_put_integer(out, "shift_number", document->shift);
    json_put_integer(out, "fiscal_receipt_number", document->number_in_shift);
    json_put_integer(out, "fiscal_document_number", document->number);
    json_put_integer(out, "fiscal_document_attribute", document->sign);
    put_time(out, "receipt_datetime",
             document->time.seconds != 0 ? document->time.seconds : moscow_s(receipt->changed_ms));
    put_string(out, "fns_site", receipt->fns_site);
    json_put_optional(out, "ofd_inn", receipt->ofd_inn);
    json_close_object(out);
}

/*
 * Clients read a code without its type. They take 0 for success, 1 and the old driver's negative
 * codes for "send it again under a new id", and 34 and 40 for "ask again".
 */
static int failure_code(const struct receipt_record *receipt)
{
    int code = receipt->error_code;

    if (receipt->life.reason != REASON_REFUSED)
        return CODE_CANCELLED;
    return code <= CODE_RESEND || code == CODE_NOT_READY || code == CODE_BAD_REQUEST
               ? CODE_UNKNOWN_FAULT
               : code;
}

static const char *failure_text(const struct receipt_record *receipt)
{
    const char *meaning = reason_words(receipt->life.reason).meaning;

    if (receipt->error_text != NULL)
        return receipt->error_text;
    return meaning != NULL ? meaning : "The receipt was cancelled.";
}

static void put_outcome(struct buffer *out, const struct receipt_record *receipt, struct uuid id)
{
    switch (receipt->life.state) {
    case STATE_QUEUED:
    case STATE_SENT:
    case STATE_REVIEW:
        json_put_text(out, "status", "wait");
        atol_report_put_error(out, &(struct atol_error){"system", CODE_NOT_READY,
                                                        "Состояние чека не найдено. "
                                                        "Попробуйте позднее",
                                                        id});
        put_null(out, "payload");
        return;
    case STATE_DONE:
        json_put_text(out, "status", "done");
        atol_report_put_error(out, NULL);
        put_payload(out, receipt);
        return;
    case STATE_FAILED:
    case STATE_CANCELLED:
        json_put_text(out, "status", "fail");
        atol_report_put_error(
            out, &(struct atol_error){"driver", failure_code(receipt), failure_text(receipt), id});
        put_null(out, "payload");
        return;
    }
    UNREACHABLE();
}

void atol_report_write(struct buffer *out, const struct receipt_record *receipt, const char *node,
                       struct uuid error_id)
{
    json_open_object(out, NULL);
    json_put_text(out, "uuid", uuid_format(receipt->id).text);
    put_outcome(out, receipt, error_id);
    put_warnings(out, receipt);
    atol_report_put_timestamp(out, receipt->changed_ms);
    json_put_text(out, "group_code", receipt->pool);
    json_put_text(out, "daemon_code", node);
    put_string(out, "device_code", receipt->life.state == STATE_QUEUED ? NULL : receipt->slot);
    json_put_text(out, "external_id", receipt->external_id);
    put_string(out, "callback_url", receipt->callback_url);
    json_close_object(out);
}
