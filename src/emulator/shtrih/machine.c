#include "emulator/shtrih/machine.h"

#include "base/little.h"
#include "emulator/shtrih/inquiry.h"
#include "emulator/shtrih/tables.h"
#include "emulator/shtrih/ticket.h"

enum { OPERATORS = 30, PRINTING_MS = 30 }; /* each operator's password is their number */

enum trait {
    PRINTS = 1,     /* so it is refused while the printer is not ready */
    SIGNS = 2,      /* so it takes the drive's time */
    FOR_ADMIN = 4,  /* only the last operator may */
    FOR_ANYONE = 8, /* it has no password */
};

static uint8_t continue_printing(struct machine_call *call)
{
    uint8_t submode = machine_submode(call->machine);

    if (submode != 3)
        return submode == 2 ? ERROR_NO_PAPER : ERROR_SUBMODE;
    call->machine->paper_back_ms = 0;
    buffer_add_byte(call->reply, call->clerk);
    return ERROR_NONE;
}

static const struct command {
    unsigned code;
    machine_command *run;
    size_t least_size; /* of the arguments */
    unsigned traits;
} commands[] = {
    {0x10, inquiry_short_status},
    {0x11, inquiry_long_status},
    {0x1E, tables_write, 5, FOR_ADMIN},
    {0x1F, tables_read, 4, FOR_ADMIN},
    {0x2D, tables_describe_table, 1, FOR_ADMIN},
    {0x2E, tables_describe_field, 2, FOR_ADMIN},
    {0x41, ticket_close_shift, 0, PRINTS | SIGNS | FOR_ADMIN},
    {0x88, ticket_cancel, 0, PRINTS},
    {0x89, ticket_subtotal},
    {0x8D, ticket_open, 1, PRINTS},
    {0xB0, continue_printing},
    {0xDD, ticket_load_block, 66},
    {0xE0, ticket_open_shift, 0, PRINTS | SIGNS},
    {0xFC, inquiry_model, 0, FOR_ANYONE},
    {0xFF01, inquiry_drive, 0, FOR_ADMIN},
    {0xFF03, inquiry_expiry, 0, FOR_ADMIN},
    {0xFF08, ticket_cancel_in_drive, 0, FOR_ADMIN},
    {0xFF09, inquiry_registration, 0, FOR_ADMIN},
    {0xFF0A, inquiry_record, 4, FOR_ADMIN},
    {0xFF0C, ticket_add_tag, 4, FOR_ADMIN},
    {0xFF35, ticket_open_correction, 0, FOR_ADMIN},
    {0xFF39, inquiry_backlog, 0, FOR_ADMIN},
    {0xFF3A, inquiry_begin_reading, 4, FOR_ADMIN},
    {0xFF3B, inquiry_read_on, 0, FOR_ADMIN},
    {0xFF40, inquiry_shift, 0, FOR_ADMIN},
    {0xFF41, ticket_begin_opening, 0, FOR_ADMIN},
    {0xFF42, ticket_begin_closing, 0, FOR_ADMIN},
    {0xFF45, ticket_close, 112, PRINTS | SIGNS},
    {0xFF46, ticket_add_item, 26, PRINTS},
    {0xFF4A, ticket_close_correction, 63, PRINTS | SIGNS | FOR_ADMIN},
    {0xFF4D, ticket_add_item_tag, 4},
    {0xFF61, ticket_check_mark, 5},
    {0xFF64, ticket_add_loaded_tag, 0, FOR_ADMIN},
    {0xFF67, ticket_bind_mark, 2},
    {0xFF69, ticket_settle_mark, 1},
};

unsigned machine_code(struct bytes request)
{
    unsigned first = (unsigned)little_at(request, 0, 1);

    return first == 0xFF ? 0xFF00 | (unsigned)little_at(request, 1, 1) : first;
}

bool machine_closes_receipt(unsigned code)
{
    return code == 0xFF45 || code == 0xFF4A;
}

static const struct command *find_command(unsigned code)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i].code == code)
            return &commands[i];
    return NULL;
}

int64_t machine_now_ms(const struct machine *machine)
{
    return loop_now_ms(machine->till->shared->loop);
}

static bool machine_uses_paper(const struct machine *machine)
{
    return machine->till->settings.prints && !machine->skips_paper_once;
}

uint8_t machine_submode(const struct machine *machine)
{
    bool has_paper = !machine->till->settings.no_paper;
    int64_t now_ms = machine_now_ms(machine);

    if (machine->paper_back_ms != 0)
        return has_paper && now_ms >= machine->paper_back_ms ? 3 : 2;
    if (now_ms < machine->printing_until_ms)
        return 5;
    return has_paper ? 0 : 1;
}

static uint8_t printer_error(const struct machine *machine)
{
    static const uint8_t errors[] = {
        [2] = ERROR_NO_PAPER, [3] = ERROR_CONTINUE_PRINTING, [5] = ERROR_STILL_PRINTING};
    uint8_t submode = machine_submode(machine);

    return submode == 1 && machine_uses_paper(machine) ? ERROR_NO_PAPER : errors[submode];
}

uint8_t machine_error_of(const struct refusal *refusal)
{
    static const uint8_t errors[] = {
        [REFUSAL_SHIFT_EXPIRED] = 0x4E, [REFUSAL_SHIFT_CLOSED] = 0x3D,
        [REFUSAL_SHIFT_OPEN] = 0x3C,    [REFUSAL_DRIVE_EXPIRED] = 0x05,
        [REFUSAL_DRIVE_FULL] = 0x12,    [REFUSAL_DRIVE_BROKEN] = 0x03,
        [REFUSAL_OFD_OVERDUE] = 0x14,   [REFUSAL_NO_DOCUMENT] = 0x08,
        [REFUSAL_FIELD] = 0x33,         [REFUSAL_SUM] = 0x33,
        [REFUSAL_QUANTITY] = 0x33,      [REFUSAL_OVERPAID] = 0x4D,
        [REFUSAL_UNDERPAID] = 0x45,     [REFUSAL_TAX_SYSTEM] = 0x33,
        [REFUSAL_VAT] = 0x33,
    };

    return errors[refusal->kind];
}

uint8_t machine_pick_error(struct till *till, const char *codes)
{
    if ((uint8_t)till->settings.error_code != 0)
        return (uint8_t)till->settings.error_code;
    return (uint8_t)codes[faults_roll(&till->faults, (int64_t)strlen(codes))];
}

int64_t machine_duration_ms(struct machine *machine, struct bytes request)
{
    const struct command *command = find_command(machine_code(request));

    if (command == NULL || (command->traits & SIGNS) == 0 || printer_error(machine) != ERROR_NONE ||
        machine->till->settings.delay_ms == 0)
        return 0;
    return till_duration_ms(machine->till);
}

static uint8_t perform(const struct command *command, struct machine_call *call, struct bytes rest)
{
    struct machine *machine = call->machine;
    int64_t password = little_at(rest, 0, 4);
    bool prints = (command->traits & PRINTS) != 0, uses_paper = machine_uses_paper(machine);

    call->clerk = (uint8_t)password;
    call->arguments = little_after(rest, 4);
    if ((command->traits & FOR_ANYONE) == 0) {
        if (rest.size < 4 + command->least_size)
            return ERROR_ARGUMENTS;
        if (password < (command->traits & FOR_ADMIN ? OPERATORS : 1) || password > OPERATORS)
            return ERROR_PASSWORD;
    }
    if (prints && printer_error(machine) != ERROR_NONE)
        return printer_error(machine);

    uint8_t error = command->run(call);
    if (error == ERROR_NONE && prints && uses_paper)
        machine->printing_until_ms = machine_now_ms(machine) + PRINTING_MS;
    if (error == ERROR_NONE && (command->traits & SIGNS))
        machine->skips_paper_once = false;
    return error;
}

enum machine_aftermath machine_run(struct machine *machine, struct bytes request, int64_t took_ms,
                                   struct buffer *reply)
{
    unsigned code = machine_code(request);
    const struct command *command = find_command(code);
    struct machine_call call = {machine, machine->till, .took_ms = took_ms, .reply = reply};

    if (code > UINT8_MAX)
        buffer_add_byte(reply, 0xFF);
    buffer_add_byte(reply, (uint8_t)code);
    buffer_add_byte(reply, ERROR_NONE);

    size_t head_size = reply->size;
    uint8_t error = command == NULL
                        ? ERROR_UNKNOWN_COMMAND
                        : perform(command, &call, little_after(request, code > UINT8_MAX ? 2 : 1));
    reply->data[head_size - 1] = error;
    if (error != ERROR_NONE)
        reply->size = head_size;
    return call.aftermath;
}

void machine_reset(struct machine *machine)
{
    buffer_clear(&machine->tags);
    buffer_clear(&machine->loaded);
    buffer_clear(&machine->mark_on_trial);
    buffer_clear(&machine->accepted_marks);
    buffer_clear(&machine->sheet.tags);
    buffer_clear(&machine->reading);
    *machine = (struct machine){machine->till};
}
