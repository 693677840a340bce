/*
 * The codec against frames from real registers' logs and the vendor's test vectors. Those are not
 * ours to publish, so they lie outside the repository, and without them their tests are skipped.
 */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/little.h"
#include "drivers/shtrih/shtrih_frame.h"
#include "drivers/shtrih/shtrih_session.h"
#include "fiscal/cp866.h"
#include "notation.h"

static struct arena arena;

static int tear_down(void **state)
{
    arena_clear(&arena);
    return 0;
}

static struct bytes keep(struct buffer *buffer)
{
    struct bytes copy = arena_copy(&arena, buffer_bytes(buffer));

    buffer_clear(buffer);
    return copy;
}

static struct bytes from_hex(const char *text)
{
    struct buffer out = {0};

    for (uint8_t byte; hex_parse(text, &byte, 1); text += text[2] == ' ' ? 3 : 2)
        buffer_add_byte(&out, byte);
    return keep(&out);
}

static void assert_same(struct bytes actual, struct bytes expected)
{
    assert_int_equal(actual.size, expected.size);
    assert_memory_equal(actual.data, expected.data, expected.size);
}

static struct bytes framed(int layer, int32_t number, struct bytes payload)
{
    struct buffer out = {0};

    shtrih_frame_put(&out, layer, number, payload);
    return keep(&out);
}

/* What the last byte completes; those before it must complete nothing. */
static enum shtrih_token read_all(struct shtrih_reader *reader, struct bytes wire)
{
    for (size_t i = 0; i + 1 < wire.size; i++)
        assert_int_equal(shtrih_frame_read(reader, wire.data[i]), SHTRIH_TOKEN_NONE);
    return shtrih_frame_read(reader, wire.data[wire.size - 1]);
}

static void the_specifications_packets_are_framed(void **state)
{
    assert_same(framed(2, SHTRIH_PING, from_hex("")), from_hex("8F 00 00 0F 1D"));
    assert_same(framed(2, 0x8F, from_hex("10 1E 00 00 00")),
                from_hex("8F 07 00 9F 81 00 10 1E 00 00 00 6E 35"));
}

static void every_byte_survives_and_no_flipped_bit_passes(void **state)
{
    uint8_t payload[SHTRIH_PAYLOAD_MAX];

    for (size_t i = 0; i < sizeof payload; i++)
        payload[i] = (uint8_t)(i + 1);
    for (int layer = 1; layer <= 2; layer++) {
        struct bytes wire = framed(layer, 0x9F8F, bytes_of(payload, sizeof payload));
        struct shtrih_reader reader = {layer};

        assert_int_equal(read_all(&reader, wire), SHTRIH_TOKEN_FRAME);
        assert_same(reader.payload, bytes_of(payload, sizeof payload));

        /* Link 1's sum does not guard the length, which is why a reply's size is checked too. */
        for (size_t bit = 16; bit < 8 * wire.size; bit++) {
            enum shtrih_token token = SHTRIH_TOKEN_NONE;

            reader.is_inside = false;
            for (size_t i = 0; i < wire.size && token == SHTRIH_TOKEN_NONE; i++)
                token =
                    shtrih_frame_read(&reader, (uint8_t)(wire.data[i] ^ (i == bit / 8) << bit % 8));
            assert_int_not_equal(token, SHTRIH_TOKEN_FRAME);
        }
        buffer_clear(&reader.frame);
    }
}

/* Real requests: each is read by the specification into tags, which the driver must turn back. */

static const char *hex_of(struct bytes bytes)
{
    char *text = arena_new(&arena, 2 * bytes.size + 1, 1);

    hex_format(text, bytes);
    return text;
}

static const char *item_of(struct bytes arguments)
{
    struct bytes name = little_after(arguments, 26);
    struct buffer cp866 = {0};

    /* The names in the logs are spaces and the letters from А to я. */
    for (size_t i = 0; i < name.size; i++) {
        unsigned letter = name.data[i] == ' ' ? ' ' : 0x410U + name.data[i] - 0xC0;
        char utf8[] = {(char)(0xC0 | letter >> 6), (char)(0x80 | (letter & 0x3F)), '\0'};

        assert_true(cp866_encode(&cp866, letter == ' ' ? " " : utf8));
    }
    assert_int_equal(little_at(arguments, 1, 6), 1000000);
    assert_in_set(arguments.data[22], ((uintmax_t[]){0x02, 0x08}), 2);
    return arena_format(&arena,
                        "1054=%d 1020=%d 1059{1023=~1 1079=%d 1043=%d 1199=%d 1214=%d "
                        "1212=%d 1030=x%s}",
                        arguments.data[0], (int)little_at(arguments, 12, 5),
                        (int)little_at(arguments, 7, 5), (int)little_at(arguments, 12, 5),
                        arguments.data[22] == 0x02 ? VAT_10 : VAT_NONE, arguments.data[24],
                        arguments.data[25], hex_of(keep(&cp866)));
}

/* NULL for a command that is no part of a receipt. */
static const char *receipt_with(enum shtrih_command command, struct bytes arguments)
{
    static const char sale[] = "1054=1 1059{1023=~1 1199=6 1030='x'";

    if (command == SHTRIH_ITEM)
        return item_of(arguments);
    if (command == SHTRIH_ITEM_TAG)
        return arena_format(&arena, "%s %d=%d}", sale, (int)little_at(arguments, 0, 2),
                            arguments.data[4]);
    if (command == SHTRIH_CHECK_MARK)
        return arena_format(&arena, "%s 2003=%d 2102=0 2000=x%s}", sale, arguments.data[0],
                            hex_of(little_after(arguments, 4)));
    if (command == SHTRIH_CLOSE_RECEIPT)
        return arena_format(&arena, "%s} 1031=%d 1055=%d", sale, (int)little_at(arguments, 0, 5),
                            arguments.data[111]);
    return command == SHTRIH_BEGIN_CORRECTION ? "1054=1 1173=0" : NULL;
}

static struct bytes encode_again(struct bytes request)
{
    enum shtrih_command command = shtrih_command_take(&request);
    struct bytes arguments = little_after(request, SHTRIH_PASSWORD_SIZE);
    const char *receipt = receipt_with(command, arguments);
    struct buffer out = {0}, script = {0};

    shtrih_command_put(&out, command, (uint32_t)little_at(request, 0, SHTRIH_PASSWORD_SIZE));
    if (receipt != NULL) {
        struct shtrih_register target = {.format = command == SHTRIH_BEGIN_CORRECTION ? FORMAT_105
                                                                                      : FORMAT_12,
                                         .department = (uint8_t)little_at(arguments, 23, 1)};

        assert_true(shtrih_receipt_vat(NULL, &target.vat, &(struct error){0}));
        assert_true(shtrih_receipt_put(&script, notation_read(&arena, receipt), &target,
                                       &(struct fault){0}));

        struct tlv line = tlv_find(keep(&script), (uint16_t)command);
        assert_int_equal(line.tag, command);
        buffer_add(&out, line.value.data, line.value.size);
    } else if (command == SHTRIH_FIND_DOCUMENT || command == SHTRIH_BEGIN_READING) {
        little_put(&out, little_at(arguments, 0, 4), 4);
    } else if (command == 0x25) {
        buffer_add_byte(&out, 0); /* a full cut of the paper, which the driver never asks for */
    }
    return keep(&out);
}

/* Splits the next line at its tabs. */
static bool read_row(FILE *file, const char *cells[], size_t count)
{
    char line[1024];

    if (fgets(line, sizeof line, file) == NULL)
        return false;

    char *rest = (char *)arena_copy_text(&arena, line);
    for (size_t i = 0; i < count; i++)
        assert_non_null(cells[i] = strsep(&rest, "\t\n"));
    return true;
}

static FILE *open_table(const char *path)
{
    FILE *file = open_sample(path);

    assert_true(read_row(file, NULL, 0));
    return file;
}

/* The note beside a reply names its error, or what it tells. */
static void check_reply(struct bytes payload, const char *note)
{
    struct shtrih_answer answer;
    const char *told = "";

    assert_true(shtrih_command_read_answer(payload, &answer));
    assert_int_equal(answer.error != 0, strstr(note, "error") != NULL);
    if (answer.error != 0)
        told = arena_format(&arena, "error %02Xh", shtrih_command_fault(&answer).code);
    else if (answer.command == SHTRIH_SHORT_STATUS)
        told =
            arena_format(&arena, "mode %d, submode %d", answer.data.data[3], answer.data.data[4]);
    else if (answer.command == SHTRIH_CLOSE_RECEIPT)
        told = arena_format(&arena, "FD %d, sign %08Xh", (int)little_at(answer.data, 5, 4),
                            (unsigned)little_at(answer.data, 9, 4));
    else if (answer.command == SHTRIH_READ_TAGS)
        told = arena_format(
            &arena, "tag %d = %d", (int)little_at(answer.data, 0, 2),
            (int)tlv_number(tlv_find(answer.data, (uint16_t)little_at(answer.data, 0, 2))));
    if (strstr(note, told) == NULL)
        fail_msg("\"%s\" is not in \"%s\"", told, note);
}

static void real_frames_are_decoded_and_requests_encoded_byte_for_byte(void **state)
{
    enum { ISSUE, DIRECTION, LINK, BYTES, NOTE, CELL_COUNT };
    FILE *file = open_table("data/shtrih/frames.tsv");
    int requests = 0, replies = 0, controls = 0;

    for (const char *cells[CELL_COUNT]; read_row(file, cells, CELL_COUNT);) {
        struct bytes wire = from_hex(cells[BYTES]);
        struct shtrih_reader reader = {text_equal(cells[LINK], "v2") ? 2 : 1};
        bool is_request = text_equal(cells[DIRECTION], "host>device");
        enum shtrih_token token = read_all(&reader, wire);

        if (text_equal(cells[LINK], "control")) {
            if (is_request)
                assert_same(wire, bytes_of(&(uint8_t){SHTRIH_ENQ}, 1));
            else
                assert_int_equal(token, strstr(cells[NOTE], "NAK") != NULL ? SHTRIH_TOKEN_NAK
                                                                           : SHTRIH_TOKEN_ACK);
            controls++;
            continue;
        }
        assert_int_equal(token, SHTRIH_TOKEN_FRAME);
        if (is_request)
            assert_same(framed(reader.layer, reader.number, encode_again(reader.payload)), wire);
        else
            check_reply(reader.payload, cells[NOTE]);
        *(is_request ? &requests : &replies) += 1;
        buffer_clear(&reader.frame);
    }
    (void)fclose(file);
    assert_int_equal(requests, 16);
    assert_int_equal(replies, 14);
    assert_int_equal(controls, 4);
}

static void the_vendors_vectors_are_read(void **state)
{
    FILE *file = open_table("data/shtrih/payloads.tsv");
    int rows = 0, records = 0;

    for (const char *cells[2]; read_row(file, cells, 2); rows++) {
        struct bytes payload = from_hex(cells[1]);
        struct shtrih_answer answer;
        struct document record;

        if (strstr(cells[0], "serialize_request") != NULL) {
            assert_same(encode_again(payload), payload);
            continue;
        }
        assert_true(shtrih_command_read_answer(payload, &answer));
        if (answer.command != SHTRIH_FIND_DOCUMENT)
            continue;
        assert_true(shtrih_record_read(answer.data, &record));
        assert_int_equal(record.kind, strstr(cells[0], "check") != NULL   ? DOCUMENT_RECEIPT
                                      : strstr(cells[0], "shift") != NULL ? DOCUMENT_REPORT
                                                                          : DOCUMENT_OTHER);
        if (record.kind == DOCUMENT_RECEIPT)
            assert_string_equal(document_qr(&record.attributes).text,
                                "t=20170324T2053&s=200.00&fn=&i=163&fp=776727275&n=1");
        records++;
    }
    (void)fclose(file);
    assert_int_equal(rows, 11);
    assert_int_equal(records, 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_specifications_packets_are_framed),
        cmocka_unit_test(every_byte_survives_and_no_flipped_bit_passes),
        cmocka_unit_test(real_frames_are_decoded_and_requests_encoded_byte_for_byte),
        cmocka_unit_test(the_vendors_vectors_are_read),
    };

    return cmocka_run_group_tests(tests, NULL, tear_down);
}
