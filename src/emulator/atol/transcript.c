#include "emulator/atol/transcript.h"

#include "base/calendar.h"
#include "base/crypto.h"
#include "fiscal/cp866.h"
#include "fiscal/tlv.h"

/* NOLINTBEGIN(misc-no-recursion): no deeper than the grammar, which has no cycle */

struct scribe {
    enum format format;
    struct buffer *out;
    struct till_draft *draft;
    struct refusal *refusal;
};

static bool write_object(struct scribe *scribe, const struct json *object,
                         const struct term *terms);

/* The text starts with the colon that the path will be put before. */
static bool refuse(struct scribe *scribe, const char *why)
{
    return REFUSE(scribe->refusal, REFUSAL_FIELD, ": %s", why);
}

/* Puts a step in front of the refusal's path. Always false. */
static bool under(struct scribe *scribe, const char *step)
{
    struct refusal inner = *scribe->refusal;
    bool needs_dot = inner.text[0] != ':' && inner.text[0] != '[';

    return REFUSE(scribe->refusal, inner.kind, "%s%s%s", step, needs_dot ? "." : "", inner.text);
}

static bool is_in_format(const struct scribe *scribe, const struct term *term)
{
    return term->only == 0 || term->only == scribe->format;
}

/* An empty element is left out, as the real driver leaves out empty text. */
static bool close_tag(struct scribe *scribe, size_t opened)
{
    return tlv_close_or_drop(scribe->out, opened) || refuse(scribe, "is too long");
}

static bool write_number(struct scribe *scribe, const struct term *term, int64_t number)
{
    if (term->tag != 0)
        tlv_put_number(scribe->out, term->tag, number);
    return true;
}

static bool write_text(struct scribe *scribe, const struct term *term, const char *text)
{
    struct buffer *out = scribe->out;
    size_t opened = tlv_open(out, term->tag), start = out->size;

    if (term->kind == TERM_BASE64) {
        if (!crypto_from_base64(out, text))
            return refuse(scribe, "is not Base64");
    } else if (term->kind == TERM_ASCII) {
        if (text_length(text) != strlen(text))
            return refuse(scribe, "is not ASCII");
        buffer_add_text(out, text);
    } else if (!cp866_encode(out, text)) {
        return refuse(scribe, "has a character that CP866 lacks");
    }
    while (term->kind == TERM_PADDED && out->size > start &&
           out->size - start < lexicon_entry(term->tag)->most)
        buffer_add_byte(out, ' ');
    return close_tag(scribe, opened);
}

static bool write_time(struct scribe *scribe, const struct term *term, const char *text)
{
    int64_t seconds;

    if (!calendar_parse(text, term->pattern, &seconds) ||
        !text_equal(text, calendar_format(seconds, term->pattern).text) ||
        (term->kind == TERM_TIME && (seconds < 0 || seconds > UINT32_MAX)))
        return REFUSE(scribe->refusal, REFUSAL_FIELD, ": must be a date like %s",
                      calendar_format(1800000000, term->pattern).text);
    if (term->kind == TERM_TIME)
        tlv_put_u32(scribe->out, term->tag, (uint32_t)seconds);
    else
        tlv_put(scribe->out, term->tag, bytes_of_text(calendar_format(seconds, "%d.%m.%Y").text));
    return true;
}

static bool write_fraction(struct scribe *scribe, const struct term *term, const char *text)
{
    const char *slash = strchr(text, '/');
    char first[24];
    int64_t numerator, denominator;

    TEXT_FORMAT(first, "%.*s", slash == NULL ? 0 : (int)(slash - text), text);
    if (slash == NULL || !text_to_integer(first, 1, UINT32_MAX, &numerator) ||
        !text_to_integer(slash + 1, numerator + 1, UINT32_MAX, &denominator))
        return refuse(scribe, "must be a proper fraction, like 1/4");

    size_t opened = tlv_open(scribe->out, term->tag);
    tlv_put_number(scribe->out, FFD_NUMERATOR, numerator);
    tlv_put_number(scribe->out, FFD_DENOMINATOR, denominator);
    tlv_put(scribe->out, FFD_FRACTION_TEXT, bytes_of_text(text));
    return close_tag(scribe, opened);
}

static const struct word *find_word(const struct word *words, const char *name)
{
    for (; name != NULL && words->name != NULL; words++)
        if (strcmp(name, words->name) == 0)
            return words;
    return NULL;
}

/* ATOL's own examples give some of these numbers as text. */
static const struct word *find_code(const struct word *words, const struct json *value)
{
    const char *text = json_text(value);
    int64_t number;

    if (text == NULL ? !json_integer(value, 0, INT32_MAX, &number)
                     : !text_to_integer(text, 0, INT32_MAX, &number))
        return find_word(words, text);
    for (; words->name != NULL; words++)
        if (words->value == number)
            return words;
    return NULL;
}

static bool write_word(struct scribe *scribe, const struct term *term, const struct word *word)
{
    return word != NULL ? write_number(scribe, term, word->value)
                        : refuse(scribe, "is not one of the known values");
}

static bool write_word_set(struct scribe *scribe, const struct term *term, const struct json *array)
{
    int bits = 0;

    for (size_t i = 0; i < json_count(array); i++) {
        const struct word *word = find_word(term->words, json_text(json_at(array, i)));

        if (word == NULL)
            return refuse(scribe, "has an unknown value");
        bits |= word->value;
    }
    return bits == 0 || write_number(scribe, term, bits);
}

static bool write_flag_set(struct scribe *scribe, const struct term *term,
                           const struct json *object)
{
    int bits = 0;

    for (struct json_member m = json_first(object); m.key != NULL; m = json_next(m)) {
        const struct word *word = find_word(term->words, m.key);

        if (word == NULL || json_kind(m.value) != JSON_BOOLEAN)
            return refuse(scribe, "is not a known flag") || under(scribe, m.key);
        bits |= json_is_true(m.value) ? word->value : 0;
    }
    return write_number(scribe, term, bits);
}

static bool write_decimal(struct scribe *scribe, const struct term *term, const struct json *value)
{
    bool is_money = term->kind == TERM_MONEY;
    int scale = is_money ? 2 : TLV_QUANTITY_SCALE;
    int64_t scaled;

    if (json_decimal(value, scale, &scaled) != DECIMAL_EXACT || scaled < 0)
        return REFUSE(scribe->refusal, is_money ? REFUSAL_SUM : REFUSAL_QUANTITY,
                      ": is negative, too large, or has over %d decimals", scale);
    if (is_money)
        return write_number(scribe, term, scaled);
    tlv_put_quantity(scribe->out, term->tag, scaled);
    return true;
}

static bool write_payment(struct scribe *scribe, const struct json *object)
{
    struct till_draft *draft = scribe->draft;

    if (draft->payment_count == DRAFT_PAYMENTS_MAX)
        return refuse(scribe, "is one payment too many");
    if (!write_object(scribe, object, grammar_payment))
        return false;

    struct draft_payment *payment = &draft->payments[draft->payment_count++];
    payment->tender = (enum tender)find_code(grammar_tenders, json_get(object, "type"))->value;
    return json_decimal(json_get(object, "sum"), 2, &payment->kopecks) == DECIMAL_EXACT;
}

static bool write_structure(struct scribe *scribe, const struct term *term,
                            const struct json *object)
{
    size_t opened = term->tag == 0 ? 0 : tlv_open(scribe->out, term->tag);

    return write_object(scribe, object, term->terms) &&
           (term->tag == 0 || close_tag(scribe, opened));
}

static bool write_item(struct scribe *scribe, const struct json *object)
{
    const struct term *terms = grammar_item(json_text(json_get(object, "type")));

    if (terms == NULL)
        return refuse(scribe, "is not a known type of item") || under(scribe, "type");
    return write_object(scribe, object, terms);
}

/* JSON_NULL if it may be of more than one kind. */
static enum json_kind expected_kind(const struct term *term)
{
    static const enum json_kind kinds[TERM_END] = {
        [TERM_TEXT] = JSON_STRING,        [TERM_PADDED] = JSON_STRING,
        [TERM_BASE64] = JSON_STRING,      [TERM_MONEY] = JSON_NUMBER,
        [TERM_QUANTITY] = JSON_NUMBER,    [TERM_NUMBER] = JSON_NUMBER,
        [TERM_FLAG] = JSON_BOOLEAN,       [TERM_WORD] = JSON_STRING,
        [TERM_WORD_SET] = JSON_ARRAY,     [TERM_FLAG_SET] = JSON_OBJECT,
        [TERM_TIME] = JSON_STRING,        [TERM_DATE_TEXT] = JSON_STRING,
        [TERM_FRACTION] = JSON_STRING,    [TERM_OBJECT] = JSON_OBJECT,
        [TERM_ITEM] = JSON_OBJECT,        [TERM_PAYMENT] = JSON_OBJECT,
        [TERM_ELECTRONIC] = JSON_BOOLEAN, [TERM_CHECKS_MARKS] = JSON_BOOLEAN,
        [TERM_ASCII] = JSON_STRING,
    };

    return term->kind == TERM_IGNORED ? term->json : kinds[term->kind];
}

static bool check_kind(struct scribe *scribe, const struct json *value, enum json_kind kind)
{
    static const char *const demands[] = {
        [JSON_BOOLEAN] = "must be true or false", [JSON_NUMBER] = "must be a number",
        [JSON_STRING] = "must be a string",       [JSON_ARRAY] = "must be an array",
        [JSON_OBJECT] = "must be an object",
    };

    return kind == JSON_NULL || json_kind(value) == kind || refuse(scribe, demands[kind]);
}

static bool write_value(struct scribe *scribe, const struct term *term, const struct json *value)
{
    int64_t number;

    if (!check_kind(scribe, value, expected_kind(term)))
        return false;
    switch (term->kind) {
    case TERM_TEXT:
    case TERM_PADDED:
    case TERM_ASCII:
    case TERM_BASE64:
        return write_text(scribe, term, json_text(value));
    case TERM_MONEY:
    case TERM_QUANTITY:
        return write_decimal(scribe, term, value);
    case TERM_NUMBER:
        return json_integer(value, 0, UINT32_MAX, &number) ? write_number(scribe, term, number)
                                                           : refuse(scribe, "is out of range");
    case TERM_FLAG:
        return write_number(scribe, term, json_is_true(value));
    case TERM_WORD:
        return write_word(scribe, term, find_word(term->words, json_text(value)));
    case TERM_CODE:
        return write_word(scribe, term, find_code(term->words, value));
    case TERM_WORD_SET:
        return write_word_set(scribe, term, value);
    case TERM_FLAG_SET:
        return write_flag_set(scribe, term, value);
    case TERM_TIME:
    case TERM_DATE_TEXT:
        return write_time(scribe, term, json_text(value));
    case TERM_FRACTION:
        return write_fraction(scribe, term, json_text(value));
    case TERM_OBJECT:
        return write_structure(scribe, term, value);
    case TERM_ITEM:
        return write_item(scribe, value);
    case TERM_PAYMENT:
        return write_payment(scribe, value);
    case TERM_ELECTRONIC:
        scribe->draft->electronic = json_is_true(value);
        return true;
    case TERM_CHECKS_MARKS:
        scribe->draft->checks_marks = json_is_true(value);
        return true;
    case TERM_IGNORED:
        return true;
    case TERM_GROUP:
    case TERM_END:
        break;
    }
    UNREACHABLE();
}

static bool write_values(struct scribe *scribe, const struct term *term, const struct json *value)
{
    if (!term->many || (term->or_one && json_kind(value) != JSON_ARRAY))
        return write_value(scribe, term, value);
    if (!check_kind(scribe, value, JSON_ARRAY))
        return false;
    for (size_t i = 0; i < json_count(value); i++) {
        if (!write_value(scribe, term, json_at(value, i))) {
            char step[24];

            TEXT_FORMAT(step, "[%zu]", i);
            return under(scribe, step);
        }
    }
    return true;
}

/* `*left` counts the object's members that no term has taken yet. */
static bool write_terms(struct scribe *scribe, const struct json *object, const struct term *terms,
                        size_t *left)
{
    for (const struct term *term = terms; term->kind != TERM_END; term++) {
        if (!is_in_format(scribe, term))
            continue;
        if (term->kind == TERM_GROUP) {
            size_t opened = term->tag == 0 ? 0 : tlv_open(scribe->out, term->tag);

            if (!write_terms(scribe, object, term->terms, left) ||
                (term->tag != 0 && !close_tag(scribe, opened)))
                return false;
            continue;
        }

        const struct json *value = *left == 0 ? NULL : json_get(object, term->key);
        if (value != NULL) {
            --*left;
            if (!write_values(scribe, term, value))
                return under(scribe, term->key);
        } else if (term->required) {
            return refuse(scribe, "is missing") || under(scribe, term->key);
        } else if (term->fallback != 0) {
            tlv_put_number(scribe->out, term->tag, term->fallback);
        }
    }
    return true;
}

/* The formats in which the terms have that key. */
static unsigned formats_with(const struct term *terms, const char *key)
{
    unsigned formats = 0;

    for (const struct term *term = terms; term->kind != TERM_END; term++) {
        unsigned own = term->only == 0 ? FORMAT_ANY : term->only;

        if (term->kind == TERM_GROUP)
            formats |= own & formats_with(term->terms, key);
        else if (text_equal(key, term->key))
            formats |= own;
    }
    return formats;
}

static bool check_keys(struct scribe *scribe, const struct json *object, const struct term *terms)
{
    for (struct json_member m = json_first(object); m.key != NULL; m = json_next(m)) {
        unsigned formats = formats_with(terms, m.key);

        if ((formats & scribe->format) == 0)
            return refuse(scribe,
                          formats == 0 ? "is not a known key" : "is not in this drive's format") ||
                   under(scribe, m.key);
    }
    return true;
}

/* A known key whose value is null counts as absent. */
static bool write_object(struct scribe *scribe, const struct json *object, const struct term *terms)
{
    size_t left = 0;

    for (struct json_member m = json_first(object); m.key != NULL; m = json_next(m))
        left++;
    return write_terms(scribe, object, terms, &left) &&
           (left == 0 || check_keys(scribe, object, terms));
}

bool transcript_write(const struct json *task, const struct term *terms, enum format format,
                      struct buffer *out, struct till_draft *draft, struct refusal *refusal)
{
    struct scribe scribe = {format, out, draft, refusal};

    return write_object(&scribe, task, terms);
}

/* NOLINTEND(misc-no-recursion) */
