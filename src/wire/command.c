#include "wire/command.h"

#include "base/calendar.h"
#include "base/crypto.h"
#include "fiscal/fitness.h"
#include "fiscal/goods.h"
#include "fiscal/party.h"
#include "fiscal/sums.h"
#include "wire/callback.h"
#include "wire/needs.h"
#include "wire/value.h"

enum { FINGERPRINT_VERSION = 1, KEY_SIZE_MAX = 65 };

static const struct place at_operation = {.key = "operation"};

/* Remarks */

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the tables of fields */
static void write_pointer(struct buffer *out, const struct place *place)
{
    char key[KEY_SIZE_MAX]; /* an unknown one is the caller's, and can be of any length */

    if (place == NULL)
        return;
    write_pointer(out, place->parent);
    TEXT_COPY(key, place->key != NULL ? place->key : decimal_format((int64_t)place->index, 0).text);
    buffer_add_byte(out, '/');
    for (const char *next = key; *next != '\0'; next++) {
        if (*next == '~' || *next == '/')
            buffer_add_text(out, *next == '~' ? "~0" : "~1");
        else
            buffer_add_byte(out, (uint8_t)*next);
    }
}

__attribute__((format(printf, 4, 0))) static void add_note(void *context, enum remark remark,
                                                           const struct place *place,
                                                           const char *format, va_list list)
{
    struct command *command = context;
    struct notes *notes = remark == REMARK_FAULT ? &command->faults : &command->warnings;
    struct buffer pointer = {0};

    write_pointer(&pointer, place);
    notes_vadd(notes, buffer_text(&pointer), format, list);
    buffer_clear(&pointer);
}

static struct reader start(struct command *command, struct arena *arena, enum dialect dialect)
{
    struct draft *draft = arena_new(arena, 1, sizeof *draft);

    *command = (struct command){.arena = arena, .faults = {arena}, .warnings = {arena}};
    *draft = (struct draft){.arena = arena, .remark = add_note, .context = command};
    return (struct reader){draft, dialect};
}

/* Reading */

static const char *text_of(const struct draft *draft, uint16_t tag)
{
    const struct part *part = draft_find(&draft->receipt, tag);

    return draft_is_sound(part) ? (const char *)part->bytes.data : NULL;
}

static enum document_shape read_operation(struct draft *draft, const char *name)
{
    bool is_correction;
    enum operation operation = receipt_operation_named(name, &is_correction);

    if (operation != OPERATION_UNKNOWN) {
        draft_add_number(draft, &draft->receipt, TAG_OPERATION, operation);
        return is_correction ? SHAPE_CORRECTION : SHAPE_RECEIPT;
    }
    draft_refuse_at(draft, &at_operation,
                    "must be sell, sell_refund, buy or buy_refund, one of them followed by "
                    "_correction, or cancel");
    return SHAPE_UNKNOWN;
}

/* As ATOL Online does, it forms the receipt whatever is wrong with the address. */
static void read_callback(struct command *command, const struct json *service)
{
    const char *key = json_get(service, "callback_url") != NULL ? "callback_url" : "callbackUrl";
    const struct json *value = json_get(service, key);
    const char *url = json_text(value);
    struct callback callback;

    if (url != NULL && callback_parse(command->arena, url, &callback))
        command->callback_url = arena_copy_text(command->arena, url);
    else if (value != NULL && !text_equal(url, ""))
        notes_add(&command->warnings, arena_format(command->arena, "/service/%s", key),
                  "is not an http or https address of up to %d characters, and is not called",
                  CALLBACK_LENGTH_MAX);
}

/* The object that holds the receipt, or NULL. A correction may stand under either key. */
static const struct json *find_body(struct draft *draft, const struct json *json,
                                    enum document_shape shape)
{
    const struct json *receipt = json_get(json, "receipt");
    const struct json *correction = json_get(json, "correction");
    const struct json *body = receipt != NULL ? receipt : correction;
    struct place *place = &draft->receipt.place;

    bool is_second = receipt == NULL && (correction != NULL || shape == SHAPE_CORRECTION);
    place->key = is_second ? "correction" : "receipt";
    if (correction != NULL && (receipt != NULL || shape == SHAPE_RECEIPT))
        draft_refuse_at(draft, &(struct place){.key = "correction"},
                        "goes only with a correction's operation, and in place of receipt");
    else if (json_kind(body) == JSON_OBJECT)
        return body;
    else if (body != NULL || shape != SHAPE_UNKNOWN)
        draft_refuse_at(draft, place, body == NULL ? "is required" : "must be an object");
    return NULL;
}

/* The word "none" gives way to any real contact, so the reader has passed over it. */
static void read_no_contact(struct draft *draft, const struct json *body)
{
    if (draft_find(&draft->receipt, TAG_CONTACT) != NULL)
        return;

    const struct json *client = json_get(body, "client");
    const char *key = party_is_none(json_text(json_get(client, "email"))) ? "email" : "phone";
    if (!party_is_none(json_text(json_get(client, key))))
        return;

    struct place *at_client = arena_new(draft->arena, 1, sizeof *at_client);
    *at_client = (struct place){&draft->receipt.place, "client"};

    struct part *contact =
        draft_add(draft, &draft->receipt, TAG_CONTACT, &(struct place){at_client, key});
    contact->type = PART_BYTES;
    contact->bytes = bytes_of_text("none");
    contact->is_derived = true;
    if (draft_is_sound(draft_find(&draft->receipt, TAG_INTERNET)))
        draft_refuse(draft, contact,
                     "is \"none\", but with internet true the buyer's email or phone is required");
}

static void read_envelope(struct command *command, struct reader *reader,
                          const struct command_route *route, const struct json *json)
{
    struct draft *draft = reader->draft;

    reader_read(reader, command->is_cancel ? fields_of_cancel : fields_of_command, json,
                &draft->receipt, NULL);
    if (route->dialect != DIALECT_NATIVE) {
        const struct field *pool = fields_find(fields_of_command, "pool");

        value_read_text(
            reader, pool, route->pool,
            draft_add(draft, &draft->receipt, pool->tag, &(struct place){.key = "pool"}));
        read_callback(command, json_get(json, "service"));
    }
    command->pool = text_of(draft, KEY_POOL);
    command->external_id = text_of(draft, KEY_EXTERNAL_ID);
    command->correlation_id = text_of(draft, KEY_CORRELATION_ID);

    struct schedule *schedule = &command->schedule;
    *schedule = (struct schedule){text_of(draft, KEY_SLOT), text_of(draft, KEY_AFTER)};
    if (schedule->slot == NULL)
        schedule->priority = greater(draft_number(&draft->receipt, KEY_PRIORITY), 0);
    if (schedule->after != NULL && text_equal(schedule->after, command->external_id))
        draft_refuse(draft, draft_find(&draft->receipt, KEY_AFTER),
                     "is the receipt's own external_id; name the one that must be done first");
}

static struct fingerprint fingerprint_of(struct reader *reader)
{
    struct fingerprint fingerprint = {{FINGERPRINT_VERSION}};

    reader->scratch.size = 0;
    draft_encode_content(&reader->scratch, reader->draft);
    memcpy(fingerprint.bytes + 1, crypto_sha256(buffer_bytes(&reader->scratch)).bytes,
           sizeof fingerprint.bytes - 1);
    return fingerprint;
}

bool command_read(struct command *command, struct arena *arena, const struct command_route *route,
                  const struct json *json)
{
    struct reader reader = start(command, arena, route->dialect);
    struct draft *draft = reader.draft;

    if (json_kind(json) != JSON_OBJECT) {
        notes_add(&command->faults, "", "a command must be a JSON object");
        return false;
    }

    const char *operation = route->dialect == DIALECT_NATIVE
                                ? json_text(json_get(json, "operation"))
                                : route->operation;
    command->is_cancel = route->dialect == DIALECT_NATIVE && text_equal(operation, "cancel");
    read_envelope(command, &reader, route, json);
    if (command->is_cancel) {
        buffer_clear(&reader.scratch);
        return command->may_repeat = command->faults.count == 0;
    }

    enum document_shape shape = read_operation(draft, operation);
    const struct json *body = find_body(draft, json, shape);
    if (body != NULL) {
        reader_read(&reader, fields_of_receipt, body, &draft->receipt, &draft->receipt.place);
        read_no_contact(draft, body);
        if (route->dialect != DIALECT_NATIVE)
            sums_drop_idle_payments(draft);
        if (route->dialect == DIALECT_ATOL_V4)
            sums_share_sole_rate(draft);
        needs_check(draft, shape);
        goods_settle(draft, route->dialect == DIALECT_ATOL_V4 ? METHOD_FULL_PREPAYMENT
                                                              : METHOD_FULL_PAYMENT);
        sums_settle(draft);
        command->draft = draft;
    }
    if (command->faults.count == 0)
        command->fingerprint = fingerprint_of(&reader);
    buffer_clear(&reader.scratch);
    return command->may_repeat = command->faults.count == 0;
}

/* Completing */

static void add_defaults(struct reader *reader, const struct seller *seller)
{
    const struct {
        const struct field *fields;
        const char *key, *text;
    } defaults[] = {
        {fields_of_company, "sno", seller->sno},
        {fields_of_company, "email", seller->email},
        {fields_of_company, "payment_address", seller->payment_address},
        {fields_of_receipt, "cashier", seller->cashier},
    };
    struct part *receipt = &reader->draft->receipt;

    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        if (defaults[i].text == NULL)
            continue;

        const struct field *field = fields_find(defaults[i].fields, defaults[i].key);
        if (draft_find(receipt, field->tag) == NULL)
            value_read_text(
                reader, field, defaults[i].text,
                draft_add(reader->draft, receipt, field->tag, &(struct place){.key = field->key}));
    }
}

bool seller_check(const struct seller *seller, struct error *error)
{
    struct arena arena = {0};
    struct command command;

    if (seller->inn == NULL || !party_is_inn(seller->inn) ||
        seller->inn[strspn(seller->inn, "0")] == '\0')
        return FAIL(error, "inn must be a taxpayer number: 10 or 12 digits, with the right check "
                           "digits");

    struct reader reader = start(&command, &arena, DIALECT_NATIVE);
    add_defaults(&reader, seller);
    const struct note *note =
        command.faults.count > 0 ? command.faults.first : command.warnings.first;
    bool is_sound = note == NULL || FAIL(error, "%s %s", note->pointer + 1, note->detail);
    buffer_clear(&reader.scratch);
    arena_clear(&arena);
    return is_sound;
}

static void check_seller(struct draft *draft, const struct seller *seller)
{
    const char *inn = text_of(draft, DRAFT_SELLER_INN);
    const struct part *internet = draft_find(&draft->receipt, TAG_INTERNET);

    if (inn != NULL && !text_equal(inn, seller->inn))
        draft_refuse(draft, draft_find(&draft->receipt, DRAFT_SELLER_INN),
                     "is %s, but this pool forms receipts for %s", inn, seller->inn);
    if (draft_is_sound(internet) && draft_find(&draft->receipt, TAG_PLACE) == NULL)
        draft_warn(draft, &internet->place,
                   "an internet payment must name its site; without company.payment_address, the "
                   "register's own place is formed");
}

static void warn_of_default_cashier(struct draft *draft, const struct seller *seller)
{
    const struct part *inn = draft_find(&draft->receipt, TAG_CASHIER_INN);

    if (draft_is_sound(inn) && seller->cashier != NULL &&
        draft_find(&draft->receipt, TAG_CASHIER) == NULL)
        draft_warn(draft, &inn->place, "has no cashier beside it, and is formed with the pool's");
}

bool command_complete(struct command *command, const struct seller *seller, unsigned formats,
                      int64_t wall_ms)
{
    struct draft *draft = command->draft;
    struct reader reader = {draft, DIALECT_NATIVE};

    if (draft == NULL)
        return false;
    draft->context = command;
    warn_of_default_cashier(draft, seller);
    add_defaults(&reader, seller);
    fitness_trim(draft, formats);

    /* A pool's INN never changes, so no receipt of it has ever named another. */
    size_t fault_count = command->faults.count;
    check_seller(draft, seller);
    command->may_repeat &= command->faults.count == fault_count;

    reader.scratch.size = 0;
    draft_encode(&reader.scratch, draft);
    struct bytes receipt = buffer_bytes(&reader.scratch);
    fitness_check_size(draft, receipt);
    fitness_check_formats(draft, receipt, formats);
    fitness_check_date(draft, wall_ms / SECOND_MS);
    if (command->faults.count == 0)
        command->receipt = arena_copy(command->arena, receipt);
    buffer_clear(&reader.scratch);
    return command->faults.count == 0;
}
