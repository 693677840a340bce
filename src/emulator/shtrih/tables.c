#include "emulator/shtrih/tables.h"

#include "base/little.h"

enum { NAME_SIZE = 40, TEXT_SIZE = 64 };

enum meaning { VAT_SOURCE, PAPER, FORMAT, VAT_20_RULE, OFD_INN, TAX_SITE };

static const struct field {
    uint8_t table, number;
    const char *name;
    uint8_t most;     /* of a number */
    const char *text; /* or NULL for a number */
} fields[] = {
    [VAT_SOURCE] = {1, 14, "VAT comes from the host", 1},
    [PAPER] = {17, 7, "Do not print", 2},
    [FORMAT] = {17, 17, "Format version", 4},
    [VAT_20_RULE] = {17, 71, "Turn VAT 20 into 22", 2},
    [OFD_INN] = {18, 12, "OFD's INN", .text = REGISTRANT_OFD_INN "  "},
    [TAX_SITE] = {18, 13, "Tax service's site", .text = REGISTRANT_TAX_SITE},
};

/* Of the table's last field; 0 if there is no such table. */
static uint8_t last_number(int64_t table)
{
    uint8_t number = 0;

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].table == table)
            number = fields[i].number;
    return number;
}

/* The arguments have the table first, and the field at `offset`. */
static uint8_t find_field(struct bytes arguments, size_t offset, enum meaning *meaning)
{
    bool is_first_row = offset == 1 || little_at(arguments, 1, 2) == 1;

    for (*meaning = 0; *meaning < COUNT_OF(fields); ++*meaning)
        if (fields[*meaning].table == arguments.data[0] &&
            fields[*meaning].number == arguments.data[offset] && is_first_row)
            return ERROR_NONE;
    return last_number(arguments.data[0]) == 0 ? ERROR_NO_TABLE : ERROR_ARGUMENTS;
}

static void put_padded(struct buffer *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        little_put(out, little_at(bytes_of_text(text), i, 1), 1);
}

uint8_t tables_read(struct machine_call *call)
{
    const struct till_settings *settings = &call->till->settings;
    const int64_t numbers[] = {
        [VAT_SOURCE] = settings->vat_by_host,
        [PAPER] = settings->prints ? call->machine->skips_paper_once : 2,
        [FORMAT] = call->till->shared->seller.format == FORMAT_12 ? 4 : 2,
        [VAT_20_RULE] = settings->turns_vat_20 ? 1 : 2,
    };
    enum meaning meaning;
    uint8_t error = find_field(call->arguments, 3, &meaning);

    if (error == ERROR_NONE && meaning < COUNT_OF(numbers))
        little_put(call->reply, numbers[meaning], 1);
    else if (error == ERROR_NONE)
        put_padded(call->reply, fields[meaning].text, TEXT_SIZE);
    return error;
}

uint8_t tables_write(struct machine_call *call)
{
    enum { ERROR_READ_ONLY = 0x7A };
    struct till_settings *settings = &call->till->settings;
    uint8_t value = call->arguments.data[4];
    enum meaning meaning;
    uint8_t error = find_field(call->arguments, 3, &meaning);

    if (error != ERROR_NONE)
        return error;
    if (meaning == FORMAT || fields[meaning].text != NULL)
        return ERROR_READ_ONLY;
    if (value > fields[meaning].most)
        return ERROR_ARGUMENTS;
    if (meaning == VAT_SOURCE) {
        settings->vat_by_host = value == 1;
    } else if (meaning == VAT_20_RULE) {
        settings->turns_vat_20 = value != 2;
    } else {
        settings->prints = value != 2;
        call->machine->skips_paper_once = value == 1;
    }
    return ERROR_NONE;
}

uint8_t tables_describe_table(struct machine_call *call)
{
    uint8_t count = last_number(call->arguments.data[0]);

    put_padded(call->reply, "Settings", NAME_SIZE);
    little_put(call->reply, 1, 2);
    little_put(call->reply, count, 1);
    return count == 0 ? ERROR_NO_TABLE : ERROR_NONE;
}

uint8_t tables_describe_field(struct machine_call *call)
{
    enum meaning meaning;
    uint8_t error = find_field(call->arguments, 1, &meaning);

    if (error != ERROR_NONE)
        return error;
    put_padded(call->reply, fields[meaning].name, NAME_SIZE);
    if (fields[meaning].text != NULL)
        buffer_add(call->reply, (uint8_t[]){1, TEXT_SIZE}, 2);
    else
        buffer_add(call->reply, (uint8_t[]){0, 1, 0, fields[meaning].most}, 4);
    return ERROR_NONE;
}
