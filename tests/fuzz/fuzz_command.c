/*
 * A command, in every dialect. What is accepted has a fingerprint that the order of keys does not
 * change; and in each of its formats it is marked, encoded by the driver, formed by the emulator,
 * and recognised in the archive, by its marker and by its content.
 */
#include "fuzz.h"

#include "base/json_write.h"
#include "core/archive.h"
#include "drivers/atol/atol_document.h"
#include "drivers/atol/atol_receipt.h"
#include "register.h"
#include "wire/command.h"

static const struct seller seller = {REGISTER_INN, .email = "shop@example.com"};

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than JSON_DEPTH_MAX */
static void print_reversed(struct buffer *out, const struct json *value)
{
    struct buffer members = {0};
    bool is_object = json_kind(value) == JSON_OBJECT;

    if (!is_object && json_kind(value) != JSON_ARRAY) {
        json_print(out, value);
        return;
    }
    for (struct json_member m = json_first(value); m.key != NULL; m = json_next(m))
        buffer_add(&members, &m, sizeof m);
    buffer_add_byte(out, is_object ? '{' : '[');
    for (size_t i = BUFFER_COUNT(&members, struct json_member); i-- > 0;) {
        json_put_text(out, NULL, BUFFER_ITEMS(&members, struct json_member)[i].key);
        buffer_add_byte(out, ':');
        print_reversed(out, BUFFER_ITEMS(&members, struct json_member)[i].value);
    }
    for (size_t i = 0; i < json_count(value); i++) {
        buffer_add_text(out, i > 0 ? "," : "");
        print_reversed(out, json_at(value, i));
    }
    buffer_add_byte(out, is_object ? '}' : ']');
    buffer_clear(&members);
}

static void check_repeat(const struct command *first, const struct command_route *route,
                         const struct json *json)
{
    struct buffer text = {0};
    struct command repeat;

    print_reversed(&text, json);
    struct json *reversed = fuzz_parse(buffer_bytes(&text));
    CHECK(command_read(&repeat, first->arena, route, reversed));
    CHECK(memcmp(&repeat.fingerprint, &first->fingerprint, sizeof repeat.fingerprint) == 0);
    json_free(reversed);
    buffer_clear(&text);
}

static void check_archive(const struct attempt *attempt, struct bytes reply)
{
    const struct ledger ledger = {.last_number = REGISTER_NUMBER - 1, .attempt = *attempt};
    struct json *result = fuzz_parse(reply);
    struct buffer tags = {0};
    struct document document;
    struct archive archive;
    struct fault fault;

    CHECK(atol_document_read(result, REGISTER_NUMBER, &document, &tags, &fault));
    CHECK(receipt_matches(attempt->tags, document.tags));
    archive_begin(&archive, &ledger, 0);
    archive_add(&archive, REGISTER_NUMBER, &document);
    CHECK(archive_verdict(&archive).finding == FINDING_FORMED);
    CHECK(archive_verdict(&archive).block == REASON_NONE);
    buffer_clear(&tags);
    json_free(result);
}

static void check_forming(struct bytes receipt, enum format format)
{
    struct attempt attempt = {1, {{0xAB, 0xCD, 1, 2, 3, 4, 5, 6}}};
    struct buffer marked = {0}, job = {0}, reply = {0};
    struct fault fault;

    CHECK(marker_apply(&marked, receipt, attempt.receipt_id) == (marker_size(receipt) > 0));
    CHECK(marked.size == receipt.size + marker_size(receipt));
    attempt.tags = buffer_bytes(&marked);
    CHECK(fuzz_is_list(attempt.tags));

    json_open_array(&job, NULL);
    CHECK(atol_receipt_put(&job, attempt.tags, format, &fault));
    json_close_array(&job);
    struct json *tasks = fuzz_parse(buffer_bytes(&job));
    register_form(&reply, tasks, format, receipt_operation(receipt),
                  receipt_is_correction(receipt));
    check_archive(&attempt, buffer_bytes(&reply));

    json_free(tasks);
    buffer_clear(&reply);
    buffer_clear(&job);
    buffer_clear(&marked);
}

static void check_notes(const struct notes *notes)
{
    for (const struct note *note = notes->first; note != NULL; note = note->next) {
        CHECK(note->pointer[0] == '/' || note->pointer[0] == '\0');
        CHECK(fuzz_is_utf8(bytes_of_text(note->pointer)));
        CHECK(note->detail[0] != '\0' && fuzz_is_utf8(bytes_of_text(note->detail)));
    }
}

static void check_command(const struct command_route *route, const struct json *json,
                          unsigned formats)
{
    struct arena arena = {0};
    struct command command;
    bool is_read = command_read(&command, &arena, route, json);

    if (command_complete(&command, &seller, formats, (int64_t)REGISTER_NOW_S * SECOND_MS)) {
        unsigned usable = formats & receipt_formats(command.receipt);

        CHECK(is_read && usable != 0 && command.pool != NULL && command.external_id != NULL);
        check_repeat(&command, route, json);
        for (enum format format = FORMAT_105; format <= FORMAT_12; format++)
            if ((usable & format) != 0)
                check_forming(command.receipt, format);
    } else {
        CHECK(command.faults.count > 0);
    }
    check_notes(&command.faults);
    check_notes(&command.warnings);
    arena_clear(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct json *json;
    struct error error;

    if (!json_parse(bytes_of(data, size), &json, &error))
        return 0;

    const char *operation = json_text(json_get(json, "operation"));
    for (enum dialect dialect = DIALECT_NATIVE; dialect <= DIALECT_ATOL_V5; dialect++) {
        struct command_route route = {dialect};

        if (dialect != DIALECT_NATIVE)
            route = (struct command_route){dialect, "main", operation == NULL ? "sell" : operation};
        /* Each input meets each set of formats, and its size says in which dialect. */
        check_command(&route, json, FORMAT_105 + (unsigned)((size + dialect) % FORMAT_ANY));
    }
    json_free(json);
    return 0;
}
