/* What a device may answer: as a job's results, as an error's body, and as a QR string. */
#include "fuzz.h"

#include "drivers/atol/atol_document.h"
#include "drivers/atol/atol_fault.h"
#include "drivers/atol/atol_status.h"

enum { NUMBER = 7 }; /* of the document that was asked for */

static void check_fault(const struct fault *fault)
{
    CHECK(fault->text[0] != '\0' && fault->code >= 0);
    CHECK(fuzz_is_utf8(bytes_of_text(fault->text)) && strchr(fault->text, '@') == NULL);
}

static void check_status(const struct json *results)
{
    struct drive_status status;
    struct fault fault;

    if (!atol_status_read(results, &status, &fault)) {
        check_fault(&fault);
        return;
    }
    size_t digits = strspn(status.inn, "0123456789");
    CHECK((digits == 10 || digits == 12) && status.inn[digits] == '\0');
    CHECK(status.serial[0] != '\0' && fuzz_is_utf8(bytes_of_text(status.serial)));
    CHECK(status.format == FORMAT_105 || status.format == FORMAT_12);
    CHECK(status.shift_left_ms >= -1 && status.expires_s >= 0);
}

static void check_success(const struct json *result)
{
    struct attributes attributes;
    struct fault fault;

    if (!atol_document_read_success(result, &attributes, &fault)) {
        check_fault(&fault);
        return;
    }
    CHECK(attributes.serial[0] != '\0' && attributes.total_kopecks >= 0);
    CHECK(strstr(document_qr(&attributes).text, "&n=") != NULL); /* it was not cut short */
}

static void check_document(const struct json *result)
{
    struct buffer tags = {0};
    struct document document;
    struct fault fault;

    if (atol_document_read(result, NUMBER, &document, &tags, &fault)) {
        bool has_money = document.kind == DOCUMENT_RECEIPT || document.kind == DOCUMENT_CORRECTION;

        CHECK(document.attributes.number == NUMBER && fuzz_is_list(document.tags));
        if (has_money && !document.is_short)
            CHECK(document.attributes.total_kopecks >= 0 &&
                  document.attributes.operation != OPERATION_UNKNOWN);
        else
            CHECK(document.tags.size == 0);
    } else {
        check_fault(&fault);
    }
    buffer_clear(&tags);
}

/* What was read is written, and read again as the same, to the minute. */
static void check_qr(const char *text)
{
    struct attributes first = {0}, second = {0};

    if (!document_read_qr(text, &first)) {
        CHECK(first.number == 0 && first.serial[0] == '\0' && first.time.seconds == 0);
        return;
    }
    CHECK(document_read_qr(document_qr(&first).text, &second));
    CHECK(text_equal(document_qr(&first).text, document_qr(&second).text));
    CHECK(first.total_kopecks == second.total_kopecks && first.sign == second.sign);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fault fault = atol_fault_of_http(400, bytes_of(data, size));
    struct buffer text = {0};
    struct json *results;
    struct error error;

    check_fault(&fault);
    CHECK(fault.blame != BLAME_CONTENT);
    buffer_add(&text, data, size);
    check_qr(buffer_text(&text));
    buffer_clear(&text);
    if (!json_parse(bytes_of(data, size), &results, &error))
        return 0;

    fault = atol_fault_of_job(results);
    if (fault.text[0] != '\0')
        check_fault(&fault);
    check_status(results);
    check_success(json_get(json_at(results, 0), "result"));
    check_document(json_get(json_at(results, 0), "result"));
    json_free(results);
    return 0;
}
