#include "wire/reader.h"

#include "fiscal/party.h"
#include "wire/value.h"

static bool is_known(const struct reader *reader, const struct field *field)
{
    return (field->flags & (reader->dialect == DIALECT_NATIVE ? FIELD_ATOL : FIELD_NATIVE)) == 0;
}

static bool is_required(const struct reader *reader, const struct field *field)
{
    if (reader->dialect == DIALECT_ATOL_V4 && (field->flags & FIELD_V4_MAY_OMIT) != 0)
        return false;
    return (field->flags & FIELD_REQUIRED) != 0 && is_known(reader, field);
}

static bool is_blank(const char *text)
{
    while (*text == ' ' || *text == '\t' || *text == '\r' || *text == '\n')
        text++;
    return *text == '\0';
}

/* How clients spell an unused object: {}, PHP's [], or Go's members that are all empty. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than JSON_DEPTH_MAX */
static bool is_hollow(const struct json *value)
{
    switch (json_kind(value)) {
    case JSON_NULL:
        return true;
    case JSON_BOOLEAN:
    case JSON_NUMBER:
        return false;
    case JSON_STRING:
        return is_blank(json_text(value));
    case JSON_ARRAY:
        return json_count(value) == 0;
    case JSON_OBJECT:
        for (struct json_member m = json_first(value); m.key != NULL; m = json_next(m))
            if (!is_hollow(m.value))
                return false;
        return true;
    }
    UNREACHABLE();
}

static bool is_absent(const struct reader *reader, const struct field *field,
                      const struct json *value)
{
    if (value == NULL)
        return true;
    if (field->kind == FIELD_OBJECT)
        return reader->dialect != DIALECT_NATIVE && field->repeats == 0 && is_hollow(value);
    if (field->kind == FIELD_FLAG || field->kind == FIELD_UNSUPPORTED)
        return json_kind(value) == JSON_BOOLEAN && !json_is_true(value);

    const char *text = json_text(value);
    if (text == NULL)
        return false;
    if (field->kind == FIELD_EMAIL || field->kind == FIELD_CONTACT_PHONE)
        return party_trim(text).size == 0 || party_is_none(text);
    return field->kind == FIELD_OPAQUE ? *text == '\0' : is_blank(text);
}

/* The list that takes a field's parts. */
static struct part *list_for(struct reader *reader, const struct field *field, struct part *list,
                             const struct place *place)
{
    if (field->within == 0)
        return list;

    struct part *holder = draft_find(list, field->within);
    bool is_own = field->kind == FIELD_OBJECT && field->repeats > 0;
    return holder != NULL
               ? holder
               : draft_add(reader->draft, list, field->within, is_own ? place : place->parent);
}

/* Marks all that a field would have filled as faulty, so that no rule finds it missing. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the tables */
static void spoil(struct reader *reader, const struct field *field, struct part *list,
                  const struct place *place)
{
    list = list_for(reader, field, list, place);
    if (field->tag != 0)
        draft_add(reader->draft, list, field->tag, place)->is_faulty = true;
    else
        for (const struct field *member = field->fields; member->key != NULL; member++)
            spoil(reader, member, list, place);
}

static const struct place *keep(struct reader *reader, const struct place *place)
{
    struct place *copy = arena_new(reader->draft->arena, 1, sizeof *copy);

    *copy = *place;
    return copy;
}

static size_t count_given(const struct reader *reader, const struct field *fields,
                          const struct json *object)
{
    size_t count = 0;

    for (const struct field *field = fields; field->key != NULL; field++)
        count += !is_absent(reader, field, json_get(object, field->key));
    return count;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the tables */
static void read_one(struct reader *reader, const struct field *field, const struct json *value,
                     struct part *list, const struct place *place)
{
    struct draft *draft = reader->draft;

    if (field->kind != FIELD_OBJECT) {
        list = list_for(reader, field, list, place);
        value_read(reader, field, value, draft_add(draft, list, field->tag, place));
    } else if (json_kind(value) != JSON_OBJECT) {
        draft_refuse_at(draft, place, "must be an object");
        spoil(reader, field, list, place);
    } else if ((field->flags & FIELD_ONE_OF) != 0 &&
               count_given(reader, field->fields, value) != 1) {
        draft_refuse_at(draft, place, "must have exactly one key, such as %s", field->fields->key);
        spoil(reader, field, list, place);
    } else if (field->tag == 0) {
        list = list_for(reader, field, list, place);
        reader_read(reader, field->fields, value, list, keep(reader, place));
    } else {
        struct part *part =
            draft_add(draft, list_for(reader, field, list, place), field->tag, place);

        reader_read(reader, field->fields, value, part, &part->place);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the tables */
static void read_array(struct reader *reader, const struct field *field, const struct json *array,
                       struct part *list, const struct place *place)
{
    struct place element = {keep(reader, place)};
    size_t count = json_count(array);

    (void)list_for(reader, field, list, place); /* so that even an empty array has its place */
    if (json_kind(array) != JSON_ARRAY || count > field->repeats) {
        if (count == 0)
            draft_refuse_at(reader->draft, place, "must be an array");
        else
            draft_refuse_at(reader->draft, place, "has %zu elements, and the limit is %zu", count,
                            field->repeats);
        spoil(reader, field, list, &element);
        return;
    }
    for (; element.index < count; element.index++) {
        const struct json *value = json_at(array, element.index);

        if (field->kind == FIELD_OBJECT || !is_absent(reader, field, value))
            read_one(reader, field, value, list, &element);
    }
}

/* Two keys can fill one tag: a phone gives way to an e-mail, and the old `tax` to `vat`. */
static bool gives_way(struct reader *reader, const struct field *field, const struct json *object,
                      const struct place *place)
{
    if (field->kind == FIELD_CONTACT_PHONE)
        return !is_absent(reader, field, json_get(object, "email"));
    if (field->tag != TAG_VAT_RATE || (field->flags & FIELD_ATOL) == 0 ||
        is_hollow(json_get(object, "vat")))
        return false;

    const char *newer = json_text(json_get(json_get(object, "vat"), "type"));
    if (newer != NULL && !text_equal(newer, json_text(json_get(object, field->key))))
        draft_refuse_at(reader->draft, place, "differs from vat.type; give one rate");
    return true;
}

/* True if it is, having warned of that. */
static bool is_left_out(struct reader *reader, const struct field *field, const struct json *value,
                        const struct place *place)
{
    if ((field->flags & FIELD_DISPENSABLE) == 0 || reader->dialect == DIALECT_NATIVE)
        return false;
    for (const struct field *member = field->fields; member->key != NULL; member++) {
        const char *text = json_text(json_get(value, member->key));

        if (text != NULL && is_blank(text)) {
            draft_warn(reader->draft, place, "left out, since its %s is blank", member->key);
            return true;
        }
    }
    return false;
}

static void remark_on_unknown(struct reader *reader, struct json_member member,
                              const struct place *parent)
{
    struct place place = {parent, member.key};

    if (reader->dialect == DIALECT_NATIVE)
        draft_refuse_at(reader->draft, &place, "is not a known key; correct it or leave it out");
    else if (fields_have_anywhere(fields_of_receipt, member.key) && !is_hollow(member.value))
        draft_warn(reader->draft, &place, "left out, since a receipt has this key only elsewhere");
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the tables */
void reader_read(struct reader *reader, const struct field *fields, const struct json *object,
                 struct part *list, const struct place *place)
{
    uint32_t given = 0;

    for (struct json_member m = json_first(object); m.key != NULL; m = json_next(m)) {
        const struct field *field = fields_find(fields, m.key);

        if (field == NULL || !is_known(reader, field)) {
            remark_on_unknown(reader, m, place);
            continue;
        }

        struct place member = {place, field->key};
        if (field->kind == FIELD_ELSEWHERE || is_absent(reader, field, m.value) ||
            gives_way(reader, field, object, &member) ||
            is_left_out(reader, field, m.value, &member))
            continue;
        given |= UINT32_C(1) << (field - fields);
        (field->repeats > 0 ? read_array : read_one)(reader, field, m.value, list, &member);
    }
    for (const struct field *field = fields; field->key != NULL; field++, given >>= 1) {
        if ((given & 1) != 0 || !is_required(reader, field))
            continue;

        struct place member = {place, field->key};
        draft_refuse_at(reader->draft, &member,
                        json_get(object, field->key) == NULL ? "is required" : "must not be blank");
        spoil(reader, field, list, &member);
    }
}
