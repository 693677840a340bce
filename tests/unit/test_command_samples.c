/* Receipts in bulk: generated ones, damaged ones, and real ones where they are at hand. */
#include "trial.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/json_write.h"
#include "fiscal/cp866.h"
#include "fiscal/vat.h"
#include "wire/fields.h"

static const char *const rate_names[VAT_RATE_END] = {NULL,     "vat20", "vat10", "vat120", "vat110",
                                                     "vat0",   "none",  "vat5",  "vat7",   "vat105",
                                                     "vat107", "vat22", "vat122"};

struct line {
    const char *name;
    int64_t price, quantity, sum, rate;
};

struct sample {
    enum operation operation;
    struct line lines[32];
    size_t count;
    int64_t total, paid[3];
};

static void write_sample(struct buffer *out, const struct sample *sample)
{
    json_open_object(out, NULL);
    json_put_text(out, "pool", "main");
    json_put_text(out, "external_id", "a1");
    json_put_text(out, "operation", receipt_operation_name(sample->operation, false));
    json_open_object(out, "receipt");
    json_put_raw(out, "client", bytes_of_text("{\"phone\":\"+79000000000\"}"));
    json_open_array(out, "items");
    for (const struct line *line = sample->lines; line < sample->lines + sample->count; line++) {
        json_open_object(out, NULL);
        json_put_text(out, "name", line->name);
        json_put_decimal(out, "price", line->price, 2);
        json_put_decimal(out, "quantity", line->quantity, TLV_QUANTITY_SCALE);
        json_put_decimal(out, "sum", line->sum, 2);
        json_open_object(out, "vat");
        json_put_text(out, "type", rate_names[line->rate]);
        json_close_object(out);
        json_close_object(out);
    }
    json_close_array(out);
    json_open_array(out, "payments");
    for (size_t type = 0; type < COUNT_OF(sample->paid); type++) {
        json_open_object(out, NULL);
        json_put_integer(out, "type", (int64_t)type);
        json_put_decimal(out, "sum", sample->paid[type], 2);
        json_close_object(out);
    }
    json_close_array(out);
    json_put_decimal(out, "total", sample->total, 2);
    json_close_object(out);
    json_close_object(out);
}

static void assert_holds(struct bytes receipt, const struct sample *sample)
{
    static const uint16_t payments[] = {TAG_CASH, TAG_CASHLESS, TAG_PREPAID};
    const struct line *line = sample->lines;
    int64_t gross[VAT_RATE_END] = {0};

    assert_int_equal(receipt_operation(receipt), sample->operation);
    assert_int_equal(receipt_total_kopecks(receipt), sample->total);
    assert_int_equal(receipt_formats(receipt), FORMAT_ANY);
    assert_true(receipt_matches(receipt, receipt));
    for (size_t type = 0; type < COUNT_OF(payments); type++)
        assert_int_equal(tlv_number(tlv_find(receipt, payments[type])), sample->paid[type]);

    struct bytes rest = receipt;
    for (struct tlv item; tlv_next(&rest, &item);) {
        struct buffer name = {0};

        if (item.tag != TAG_ITEM)
            continue;
        cp866_decode(&name, tlv_find(item.value, TAG_NAME).value);
        assert_string_equal(buffer_text(&name), line->name);
        assert_int_equal(tlv_number(tlv_find(item.value, TAG_PRICE)), line->price);
        assert_int_equal(tlv_quantity(tlv_find(item.value, TAG_QUANTITY)), line->quantity);
        assert_int_equal(tlv_number(tlv_find(item.value, TAG_SUM)), line->sum);
        assert_int_equal(tlv_number(tlv_find(item.value, TAG_VAT_RATE)), line->rate);
        gross[line->rate] += line->sum;
        line++;
        buffer_clear(&name);
    }
    assert_int_equal(line - sample->lines, sample->count);
    for (enum vat_rate rate = VAT_20; rate <= VAT_122; rate++)
        assert_int_equal(greater(vat_total(receipt, rate), 0), vat_recorded(rate, gross[rate]));
}

/* The pointer of the sample's only fault; or NULL, having found its content in the receipt. */
static const char *submit(struct arena *arena, const struct sample *sample, enum dialect dialect)
{
    struct command_route route = {dialect, "main",
                                  receipt_operation_name(sample->operation, false)};
    struct buffer text = {0};
    struct command command;
    struct error error;
    struct json *json;

    write_sample(&text, sample);
    assert_true(json_parse(buffer_bytes(&text), &json, &error));
    bool is_read = command_read(&command, arena, &route, json);
    json_free(json);
    buffer_clear(&text);
    if (!is_read) {
        assert_int_equal(command.faults.count, 1);
        return command.faults.first->pointer;
    }
    assert_true(command_complete(&command, &(struct seller){TRIAL_INN}, FORMAT_ANY, TRIAL_NOW_MS));
    assert_holds(command.receipt, sample);
    return NULL;
}

/* From 0 to `most`. */
static int64_t draw(unsigned short *seed, int64_t most)
{
    return nrand48(seed) % (most + 1);
}

static struct sample generate(struct arena *arena, unsigned short *seed)
{
    static const char *const letters[] = {"я", "Ё", "№", "z", "\"", "\\", "7 "};
    struct sample sample = {(enum operation)(1 + draw(seed, 3)),
                            .count = 1 + (size_t)draw(seed, 11)};

    for (struct line *line = sample.lines; line < sample.lines + sample.count; line++) {
        line->name = trial_repeat(arena, letters[draw(seed, 6)], "", 1 + (size_t)draw(seed, 63));
        line->price = draw(seed, draw(seed, 1) ? 500 : 50000000);
        line->quantity = draw(seed, 1) ? 1000000 * (1 + draw(seed, 20)) : 1 + draw(seed, 50000000);
        line->sum =
            greater(0, (line->price * line->quantity + 500000) / 1000000 + draw(seed, 2) - 1);
        line->rate = 1 + draw(seed, 11);
        sample.total += line->sum;
    }
    sample.total -= draw(seed, 1) * draw(seed, sample.total % 100);
    sample.paid[0] = draw(seed, sample.total);
    sample.paid[1 + draw(seed, 1)] = sample.total - sample.paid[0];
    return sample;
}

static void keeps_a_generated_receipt_and_finds_the_one_figure_that_is_spoiled(void **state)
{
    unsigned short seed[3] = {54};

    for (int round = 0; round < 300; round++) {
        struct arena arena = {0};
        struct sample sample = generate(&arena, seed), spoiled = sample;
        enum dialect dialect = (enum dialect)(round % 3);
        size_t index = (size_t)draw(seed, (int64_t)sample.count - 1);

        assert_null(submit(&arena, &sample, dialect));
        spoiled.lines[index].sum += 3;
        assert_string_equal(submit(&arena, &spoiled, dialect),
                            arena_format(&arena, "/receipt/items/%zu/sum", index));
        spoiled = sample;
        spoiled.total += 100;
        assert_string_equal(submit(&arena, &spoiled, dialect), "/receipt/total");
        sample.paid[draw(seed, 2)]++;
        assert_string_equal(submit(&arena, &sample, dialect), "/receipt/payments");
        arena_clear(&arena);
    }
}

/* An object with some of the known keys, and values that are seldom right for them. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the tables */
static void write_nonsense(struct buffer *out, const char *key, const struct field *fields,
                           unsigned short *seed)
{
    static const char *const values[] = {"null",
                                         "true",
                                         "0",
                                         "1",
                                         "1.005",
                                         "-1",
                                         "1e10",
                                         "1e30",
                                         "[]",
                                         "{}",
                                         "[1]",
                                         "\"\"",
                                         "\"0\"",
                                         "\"«я»\"",
                                         "\"none\"",
                                         "\"self\"",
                                         "\"instruction\"",
                                         "\"+1\"",
                                         "\"01.01.2020\"",
                                         "\"1234567894\""};

    json_open_object(out, key);
    for (const struct field *field = fields; field->key != NULL; field++) {
        if (draw(seed, 2) == 0)
            continue;
        if (field->fields == NULL || draw(seed, 7) == 0) {
            json_put_raw(out, field->key, bytes_of_text(values[draw(seed, COUNT_OF(values) - 1)]));
        } else if (field->repeats == 0) {
            write_nonsense(out, field->key, field->fields, seed);
        } else {
            json_open_array(out, field->key);
            for (int64_t count = draw(seed, 2); count > 0; count--)
                write_nonsense(out, NULL, field->fields, seed);
            json_close_array(out);
        }
    }
    json_close_object(out);
}

static void refuses_nonsense_in_notes_of_a_bounded_size(void **state)
{
    unsigned short seed[3] = {54};

    for (int round = 0; round < 600; round++) {
        struct arena arena = {0};
        struct buffer text = {0};
        struct command command;

        json_open_object(&text, NULL);
        write_nonsense(&text, "receipt", fields_of_receipt, seed);
        json_close_object(&text);
        trial_run(&command, &arena,
                  &(struct trial){.whole = buffer_text(&text),
                                  .dialect = (enum dialect)(round % 3),
                                  .operation = round % 2 ? "sell" : "sell_correction",
                                  .formats = 1 + (unsigned)draw(seed, 2)});
        assert_true(command.faults.count > 1);
        for (const struct note *note = command.faults.first; note != NULL; note = note->next)
            assert_in_range(strlen(note->detail), 1, 500);
        buffer_clear(&text);
        arena_clear(&arena);
    }
}

static int64_t number_at(const struct json *object, const char *key, int64_t otherwise)
{
    int64_t number;

    return json_integer(json_get(object, key), 0, INT64_MAX, &number) ? number : otherwise;
}

static struct sample read_real(const struct json *json)
{
    const struct json *items = json_get(json, "items");
    struct sample sample = {
        .operation = (enum operation)number_at(json, "operation", 0),
        .count = json_count(items),
        .total = number_at(json, "total", -1),
        .paid = {number_at(json, "cash", -1), number_at(json, "electronic", -1),
                 number_at(json, "prepaid", -1)},
    };

    assert_in_range(sample.count, 1, COUNT_OF(sample.lines));
    for (size_t i = 0; i < sample.count; i++) {
        const struct json *item = json_at(items, i);
        struct line *line = &sample.lines[i];

        *line = (struct line){json_text(json_get(item, "name")), number_at(item, "price", -1), 0,
                              number_at(item, "sum", -1), number_at(item, "vat", VAT_NONE)};
        assert_int_equal(decimal_parse(json_text(json_get(item, "quantity")), TLV_QUANTITY_SCALE,
                                       &line->quantity),
                         DECIMAL_EXACT);
    }
    return sample;
}

static void refuses_only_the_real_receipts_with_short_payments_or_blank_names(void **state)
{
    FILE *file = open_sample("data/receipts/real.jsonl");
    struct buffer refused = {0};
    char *text = NULL;
    size_t capacity = 0;
    int count = 0;

    while (getline(&text, &capacity, file) > 0) {
        struct arena arena = {0};
        struct error error;
        struct json *json;

        assert_true(json_parse(bytes_of_text(text), &json, &error));
        struct sample sample = read_real(json);
        const char *fault = submit(&arena, &sample, DIALECT_NATIVE);
        assert_true(text_equal(submit(&arena, &sample, DIALECT_ATOL_V4), fault));
        assert_true(text_equal(submit(&arena, &sample, DIALECT_ATOL_V5), fault));
        count++;
        if (fault != NULL)
            buffer_format(&refused, "%d%s ", count, strrchr(fault, '/'));
        json_free(json);
        arena_clear(&arena);
    }
    assert_int_equal(count, 848);
    assert_string_equal(buffer_text(&refused),
                        "19/payments 208/name 731/payments 741/name 744/payments ");
    buffer_clear(&refused);
    free(text);
    assert_int_equal(fclose(file), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_a_generated_receipt_and_finds_the_one_figure_that_is_spoiled),
        cmocka_unit_test(refuses_nonsense_in_notes_of_a_bounded_size),
        cmocka_unit_test(refuses_only_the_real_receipts_with_short_payments_or_blank_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
