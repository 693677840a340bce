#include "wire/value.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/calendar.h"
#include "base/crypto.h"
#include "fiscal/cp866.h"
#include "fiscal/party.h"
#include "fiscal/product_code.h"
#include "fiscal/sums.h"

/*
 * Money is read in millionths of a rouble. What lies within NOISE of a whole kopeck is that
 * kopeck, as a client's binary floating point has spelled it.
 */
enum { MONEY_SCALE = 6, KOPECK = 10000, NOISE = 50 };

enum { SPARE_DECIMALS = 3, SPARE_FACTOR = 1000 }; /* a quantity's, to tell noise from digits */
enum { GROUP_SEPARATOR = 0x1D };

static void set_number(struct part *part, enum part_type type, int64_t number)
{
    part->type = (uint8_t)type;
    part->number = number;
}

static void set_bytes(struct reader *reader, struct part *part, struct bytes bytes)
{
    part->type = PART_BYTES;
    part->bytes = arena_copy(reader->draft->arena, bytes);
}

/* Strings */

static bool check_length(struct reader *reader, const struct field *field, size_t length,
                         struct part *part)
{
    return length <= (size_t)field->most ||
           draft_refuse(reader->draft, part, "has %zu characters, and the limit is %" PRId64,
                        length, field->most);
}

static bool has_ink(struct bytes cp866)
{
    for (size_t i = 0; i < cp866.size; i++)
        if (cp866.data[i] != ' ' && cp866.data[i] != CP866_NO_BREAK_SPACE)
            return true;
    return false;
}

static void read_text(struct reader *reader, const struct field *field, const char *text,
                      struct part *part)
{
    struct buffer *scratch = &reader->scratch;
    bool exact = cp866_encode_within(scratch, text, (size_t)field->most);

    /* The caller's own length counts too, or invisible characters would have no limit. */
    if (!check_length(reader, field, exact ? scratch->size : text_length(text), part))
        return;
    if (!exact && (field->flags & FIELD_VERBATIM) != 0) {
        draft_refuse(reader->draft, part,
                     "must reach the drive unchanged, so it can have only printable characters of "
                     "CP866, such as ASCII and Russian letters");
        return;
    }
    if (!has_ink(buffer_bytes(scratch))) {
        draft_refuse(reader->draft, part, "must not be blank");
        return;
    }
    set_bytes(reader, part, buffer_bytes(scratch));
    if (exact)
        return;
    part->original = arena_copy_text(reader->draft->arena, text);
    scratch->size = 0;
    if (field->tag == TAG_NAME) { /* other texts may be about a person, and warnings reach events */
        buffer_add_text(scratch, ": ");
        cp866_decode(scratch, part->bytes);
    }
    draft_warn(reader->draft, &part->place,
               "has characters that a drive cannot hold, and is formed with substitutes%s",
               buffer_text(scratch));
}

static void read_sized(struct reader *reader, const struct field *field, struct bytes bytes,
                       bool is_valid, struct part *part)
{
    const char *unit = field->kind == FIELD_DIGITS   ? "digits"
                       : field->kind == FIELD_BASE64 ? "bytes, in Base64"
                                                     : "characters of printable ASCII";

    if (is_valid && bytes.size >= (size_t)field->least && bytes.size <= (size_t)field->most)
        set_bytes(reader, part, bytes);
    else if (field->least == field->most)
        draft_refuse(reader->draft, part, "must be %" PRId64 " %s", field->most, unit);
    else
        draft_refuse(reader->draft, part, "must be %" PRId64 " to %" PRId64 " %s", field->least,
                     field->most, unit);
}

/* It travels to a register as text, where other bytes would not stay what they are. */
static bool is_code(const char *text)
{
    while ((*text >= ' ' && *text <= '~') || *text == GROUP_SEPARATOR)
        text++;
    return *text == '\0';
}

/* A drive pads numbers with spaces, and so do some clients. */
static void read_digits(struct reader *reader, const struct field *field, const char *text,
                        struct part *part)
{
    size_t count = strspn(text, "0123456789");
    const char *rest = text + count + strspn(text + count, " ");

    read_sized(reader, field, bytes_of(text, count), *rest == '\0', part);
}

static void read_inn(struct reader *reader, const struct field *field, const char *text,
                     struct part *part)
{
    size_t count = strspn(text, "0123456789");

    if (text[count] != '\0' || (count != 12 && count != (size_t)field->least))
        draft_refuse(reader->draft, part, "must be %s digits",
                     field->least == 12 ? "12" : "10 or 12");
    else if (!party_is_inn(text))
        draft_refuse(reader->draft, part, "fails the check digit of an INN; look for a typo");
    else
        set_bytes(reader, part, bytes_of(text, count));
}

/* A buyer's contact is never quoted, since faults reach logs and events. */
static void read_email(struct reader *reader, const struct field *field, const char *text,
                       struct part *part)
{
    struct bytes trimmed = party_trim(text);

    if (trimmed.data[trimmed.size] != '\0')
        trimmed = arena_copy(reader->draft->arena, trimmed); /* which ends it with a NUL */

    bool exact = cp866_encode(&reader->scratch, (const char *)trimmed.data);
    struct bytes email = buffer_bytes(&reader->scratch);
    if (!exact || !party_is_email(email))
        draft_refuse(reader->draft, part,
                     "must be an address like name@example.com, in Latin or Russian letters");
    else if (check_length(reader, field, email.size, part))
        set_bytes(reader, part, email);
}

static void read_phone(struct reader *reader, const struct field *field, const char *text,
                       struct part *part)
{
    static const char *const doubts[] = {
        [PHONE_NO_COUNTRY] =
            "has no country code and cannot be Russian; its digits are formed as given",
        [PHONE_ODD_LENGTH] = "should have ten digits after +7; it is formed as given",
        [PHONE_PLUS_EIGHT] = "starts with +8, but is a Russian mobile number; it is formed with +7",
    };

    (void)cp866_encode(&reader->scratch, text); /* which makes all dashes and spaces plain */
    struct phone phone = party_read_phone(buffer_bytes(&reader->scratch));

    if (phone.text[0] == '\0' ||
        (phone.doubt == PHONE_NO_COUNTRY && reader->dialect == DIALECT_NATIVE)) {
        draft_refuse(reader->draft, part,
                     "must be a whole phone with its country code, like +79001234567");
    } else if (field->kind == FIELD_CONTACT_PHONE && !party_is_whole_phone(&phone)) {
        draft_refuse(reader->draft, part,
                     "must have 10 to 15 digits, its country code included, like +79001234567");
    } else {
        set_bytes(reader, part, bytes_of_text(phone.text));
        if (phone.doubt != PHONE_PLAUSIBLE)
            draft_warn(reader->draft, &part->place, "%s", doubts[phone.doubt]);
    }
}

/* strptime alone would take "1.2.27", and any number of spaces. */
static bool has_shape(const char *text, const char *shape)
{
    for (; *shape != '\0'; text++, shape++)
        if (*shape == '9' ? !isdigit((unsigned char)*text) : *text != *shape)
            return false;
    return *text == '\0';
}

static void read_date(struct reader *reader, const struct field *field, const char *text,
                      struct part *part)
{
    bool has_time = has_shape(text, "99.99.9999 99:99:99");
    bool fits = has_time ? field->kind != FIELD_DATE_TEXT
                         : field->kind != FIELD_TIME && has_shape(text, "99.99.9999");
    int64_t seconds;

    if (!fits || !calendar_parse(text, has_time ? "%d.%m.%Y %H:%M:%S" : "%d.%m.%Y", &seconds))
        draft_refuse(reader->draft, part, "must be a real date, as DD.MM.YYYY%s",
                     field->kind == FIELD_TIME ? " HH:MM:SS" : "");
    else if (field->kind == FIELD_DATE_TEXT && strcmp(text + strlen("DD.MM."), "1900") < 0)
        draft_refuse(reader->draft, part, "must be in 1900 or later");
    else if (field->kind == FIELD_DATE_TEXT)
        set_bytes(reader, part, bytes_of_text(text));
    else if (seconds < 0 || seconds > UINT32_MAX)
        draft_refuse(reader->draft, part, "must be in the years 1970 to 2105");
    else
        set_number(part, PART_TIME,
                   field->kind == FIELD_DATE ? seconds - seconds % 86400 : seconds);
}

/* By `name` or by `number`; the other is NULL or -1. */
static void read_choice(struct reader *reader, const struct field *field, const char *name,
                        int64_t number, struct part *part)
{
    struct buffer *list = &reader->scratch;
    bool is_quoted = field->kind == FIELD_NUMBERED_CHOICE && name != NULL &&
                     text_to_integer(name, 0, INT64_MAX, &number);

    for (const struct choice *choice = field->choices; choice->number >= 0; choice++) {
        bool is_named = name != NULL && text_equal(choice->name, name);

        if (!is_named && choice->number != number)
            continue;
        if (is_named || !is_quoted || reader->dialect != DIALECT_NATIVE)
            set_number(part, PART_NUMBER, choice->number);
        else
            draft_refuse(reader->draft, part, "is a number, so give it without quotes");
        return;
    }
    for (const struct choice *choice = field->choices; choice->number >= 0; choice++) {
        buffer_add_text(list, list->size > 0 ? ", " : "");
        if (choice->name != NULL && ((name != NULL && !is_quoted) || field->kind == FIELD_CHOICE))
            buffer_add_text(list, choice->name);
        else if (choice == field->choices || choice[-1].number != choice->number)
            buffer_format(list, "%" PRId64, choice->number);
        else
            list->size -= strlen(", ");
    }
    draft_refuse(reader->draft, part, "must be one of: %s", buffer_text(list));
}

void value_read_text(struct reader *reader, const struct field *field, const char *text,
                     struct part *part)
{
    struct buffer *scratch = &reader->scratch;

    scratch->size = 0;
    switch (field->kind) {
    case FIELD_TEXT:
        read_text(reader, field, text, part);
        return;
    case FIELD_OPAQUE:
        if (check_length(reader, field, text_length(text), part))
            set_bytes(reader, part, bytes_of_text(text));
        return;
    case FIELD_DIGITS:
        read_digits(reader, field, text, part);
        return;
    case FIELD_CODE:
        read_sized(reader, field, bytes_of_text(text), is_code(text), part);
        return;
    case FIELD_BASE64: {
        bool is_valid = crypto_from_base64(scratch, text);

        read_sized(reader, field, buffer_bytes(scratch), is_valid, part);
        return;
    }
    case FIELD_PRODUCT_CODE:
        if (product_code_read(scratch, text))
            set_bytes(reader, part, buffer_bytes(scratch));
        else
            draft_refuse(reader->draft, part,
                         "must be up to 32 bytes in hex, like \"44 4D 04\", an EAN-13, a GS1 code "
                         "with a serial number of 13 characters, or a tobacco pack's code");
        return;
    case FIELD_INN:
        read_inn(reader, field, text, part);
        return;
    case FIELD_EMAIL:
        read_email(reader, field, text, part);
        return;
    case FIELD_PHONE:
    case FIELD_CONTACT_PHONE:
        read_phone(reader, field, text, part);
        return;
    case FIELD_DATE_TEXT:
    case FIELD_DATE:
    case FIELD_TIME:
        read_date(reader, field, text, part);
        return;
    case FIELD_CHOICE:
    case FIELD_NUMBERED_CHOICE:
        read_choice(reader, field, text, -1, part);
        return;
    case FIELD_INTEGER:
    case FIELD_MONEY:
    case FIELD_PRICE:
    case FIELD_QUANTITY:
    case FIELD_FLAG:
    case FIELD_UNSUPPORTED:
    case FIELD_OBJECT:
    case FIELD_ELSEWHERE:
        UNREACHABLE();
    }
}

/* Numbers */

static const char *quotes_advice(const struct json *value)
{
    return json_kind(value) == JSON_STRING ? ", without quotes" : "";
}

/* One that is too large to hold reads as the largest of its kind, which every limit refuses. */
static bool read_decimal(struct reader *reader, const struct json *value, int scale,
                         int64_t *scaled, struct part *part)
{
    *scaled = INT64_MAX;
    return json_decimal(value, scale, scaled) != DECIMAL_INVALID ||
           draft_refuse(reader->draft, part, "must be a number%s", quotes_advice(value));
}

/* ATOL Online's clients are used to having such a number rounded; ours are told to decide. */
static void remark_on_decimals(struct reader *reader, struct part *part, int decimals,
                               struct decimal_text rounded)
{
    if (reader->dialect == DIALECT_NATIVE)
        draft_refuse(reader->draft, part, "has more than %d decimals; round it, say to %s",
                     decimals, rounded.text);
    else
        draft_warn(reader->draft, &part->place, "has more than %d decimals, and is formed as %s",
                   decimals, rounded.text);
}

static void keep_spelling(struct reader *reader, const struct json *value, struct part *part)
{
    reader->scratch.size = 0;
    json_print(&reader->scratch, value);
    part->original = arena_copy_text(reader->draft->arena, buffer_text(&reader->scratch));
}

static void read_money(struct reader *reader, const struct field *field, const struct json *value,
                       struct part *part)
{
    int64_t millionths;

    if (!read_decimal(reader, value, MONEY_SCALE, &millionths, part))
        return;
    if (millionths <= -NOISE) {
        draft_refuse(reader->draft, part,
                     "is %s, but no amount is negative: a discount belongs in the prices, and "
                     "money given back in a refund",
                     decimal_format_short(millionths, MONEY_SCALE).text);
        return;
    }
    if (millionths > MONEY_MAX_KOPECKS * KOPECK) {
        draft_refuse(reader->draft, part, "must be from 0 to %s",
                     sums_roubles(MONEY_MAX_KOPECKS).text);
        return;
    }
    set_number(part, PART_NUMBER, (millionths + KOPECK / 2) / KOPECK);

    int64_t added = part->number * KOPECK - millionths;
    part->unrounded = greater(millionths, 0);
    if (added != 0 && field->kind == FIELD_PRICE)
        keep_spelling(reader, value, part);
    if (llabs(added) < NOISE)
        return;
    part->rounding = added > 0 ? 1 : -1;
    if (field->kind == FIELD_PRICE)
        remark_on_decimals(reader, part, 2, sums_roubles(part->number));
}

static void read_quantity(struct reader *reader, const struct json *value, struct part *part)
{
    int64_t fine;

    if (!read_decimal(reader, value, TLV_QUANTITY_SCALE + SPARE_DECIMALS, &fine, part))
        return;
    if (fine < SPARE_FACTOR || fine > QUANTITY_MAX_MILLIONTHS * SPARE_FACTOR) {
        draft_refuse(reader->draft, part, "must be from 0.000001 to %s",
                     decimal_format_short(QUANTITY_MAX_MILLIONTHS, TLV_QUANTITY_SCALE).text);
        return;
    }
    set_number(part, PART_QUANTITY, (fine + SPARE_FACTOR / 2) / SPARE_FACTOR);
    part->unrounded = fine;
    if (fine % SPARE_FACTOR == 0)
        return;
    keep_spelling(reader, value, part);
    remark_on_decimals(reader, part, TLV_QUANTITY_SCALE,
                       decimal_format_short(part->number, TLV_QUANTITY_SCALE));
}

/* A field that is a string or a choice, given something that is not a string. */
static void read_unquoted(struct reader *reader, const struct field *field,
                          const struct json *value, struct part *part)
{
    int64_t number = -1;
    bool is_whole = json_integer(value, 0, INT64_MAX, &number);

    reader->scratch.size = 0;
    if (field->choices != NULL)
        read_choice(reader, field, NULL, field->kind == FIELD_NUMBERED_CHOICE ? number : -1, part);
    else if (is_whole && field->kind == FIELD_OPAQUE && reader->dialect != DIALECT_NATIVE)
        value_read_text(reader, field, decimal_format(number, 0).text, part);
    else
        draft_refuse(reader->draft, part, "must be a string");
}

void value_read(struct reader *reader, const struct field *field, const struct json *value,
                struct part *part)
{
    if (field->kind == FIELD_MONEY || field->kind == FIELD_PRICE) {
        read_money(reader, field, value, part);
    } else if (field->kind == FIELD_QUANTITY) {
        read_quantity(reader, value, part);
    } else if (field->kind == FIELD_INTEGER) {
        part->type = PART_NUMBER;
        if (!json_integer(value, field->least, field->most, &part->number))
            draft_refuse(reader->draft, part,
                         "must be a whole number from %" PRId64 " to %" PRId64 "%s", field->least,
                         field->most, quotes_advice(value));
    } else if (field->kind == FIELD_FLAG) {
        set_number(part, PART_NUMBER, 1);
        if (!json_is_true(value))
            draft_refuse(reader->draft, part, "must be true or false");
    } else if (field->kind == FIELD_UNSUPPORTED) {
        draft_refuse(reader->draft, part, "is not supported; %s", field->advice);
    } else if (json_kind(value) == JSON_STRING) {
        value_read_text(reader, field, json_text(value), part);
    } else {
        read_unquoted(reader, field, value, part);
    }
}
