#include "drivers/shtrih/shtrih_command.h"

#include "base/little.h"
#include "drivers/trace.h"

enum { EXTENDED = 0xFF }; /* the first byte of a command that has two */

/* A code that is not here is the device's fault: blaming the content can fail a receipt for good.
 */
static const struct {
    uint8_t code;
    enum blame blame;
    const char *meaning;
} errors[] = {
    {0x16, BLAME_SHIFT, "the shift has expired"},
    {0x4E, BLAME_SHIFT, "the shift has expired"},
    {0x3C, BLAME_SHIFT, "the state of the shift forbids it"},
    {0x3D, BLAME_SHIFT, "the state of the shift forbids it"},

    {0x09, BLAME_CONTENT, "the drive refused a value"},
    {0x10, BLAME_CONTENT, "the document is too large for the drive"},
    {0x33, BLAME_CONTENT, "a value was refused"},
    {0x45, BLAME_CONTENT, "payments fall short of the total"},
    {0x4D, BLAME_CONTENT, "cashless payments exceed the total"},
    {0x5E, BLAME_CONTENT, "the operation was refused"},
    {0x61, BLAME_CONTENT, "a price is too large"},
    {0x62, BLAME_CONTENT, "a quantity is too large"},
    {0x7F, BLAME_CONTENT, "the total is too large"},
    {0x94, BLAME_CONTENT, "the receipt has too many items"},
    {0xA4, BLAME_CONTENT, "a marked item lacks a tag"},
    {0xA5, BLAME_CONTENT, "a marking code was refused"},
    {0xB9, BLAME_CONTENT, "a tag was refused"},

    {0x02, BLAME_DEVICE, "the drive is in the wrong state"},
    {0x03, BLAME_DRIVE, "the drive has failed"},
    {0x04, BLAME_DRIVE, "the drive has failed"},
    {0x05, BLAME_DRIVE, "the drive has expired"},
    {0x06, BLAME_DRIVE, "the drive is full"},
    {0x12, BLAME_DRIVE, "the drive is used up"},
    {0x14, BLAME_DRIVE, "too many documents wait for the OFD"},

    {0x07, BLAME_DEVICE, "the register's clock is wrong"},
    {0x17, BLAME_DEVICE, "the register's clock is wrong"},
    {0xC0, BLAME_DEVICE, "the register's date must be confirmed"},
    {0x08, BLAME_DEVICE, "the drive has no such data"},
    {0x2F, BLAME_DEVICE, "the exchange with the drive timed out"},
    {0x30, BLAME_DEVICE, "the drive does not answer"},
    {0x37, BLAME_DEVICE, "this model lacks the command"},
    {0x46, BLAME_DEVICE, "the register counts too little cash in its drawer"},
    {0x4A, BLAME_DEVICE, "a receipt is still open"},
    {0x4F, BLAME_DEVICE, "the password is wrong"},
    {0x50, BLAME_DEVICE, "the register is still printing"},
    {0x55, BLAME_DEVICE, "no receipt is open"},
    {0x58, BLAME_DEVICE, "printing has stopped"},
    {0x59, BLAME_DEVICE, "another operator has a document open"},
    {0x6B, BLAME_DEVICE, "no paper"},
    {0x72, BLAME_DEVICE, "the state of the printer forbids it"},
    {0x73, BLAME_DEVICE, "the register's mode forbids it"},
    {0xA0, BLAME_DEVICE, "the drive is not registered for marked goods"},
    {0xA1, BLAME_DEVICE, "marking commands came in the wrong order"},
    {0xA2, BLAME_DEVICE, "too many notices wait for the marking system"},
    {0xA3, BLAME_DEVICE, "the drive's table of checked codes is full"},
};

void shtrih_command_put(struct buffer *out, enum shtrih_command command, uint32_t password)
{
    if (command > UINT8_MAX)
        buffer_add_byte(out, EXTENDED);
    buffer_add_byte(out, (uint8_t)command);
    little_put(out, password, SHTRIH_PASSWORD_SIZE);
}

void shtrih_command_put_setting(struct buffer *out, enum shtrih_setting setting)
{
    little_put(out, setting >> 8, 1);
    little_put(out, 1, 2);
    little_put(out, setting, 1);
}

enum shtrih_command shtrih_command_take(struct bytes *payload)
{
    int64_t command = little_at(*payload, 0, 1);
    size_t size = command == EXTENDED ? 2 : 1;

    if (command == EXTENDED)
        command = EXTENDED << 8 | little_at(*payload, 1, 1);
    if (payload->size < size)
        command = 0;
    *payload = little_after(*payload, size);
    return (enum shtrih_command)command;
}

bool shtrih_command_only_reads(enum shtrih_command command)
{
    return command == SHTRIH_SHORT_STATUS || command == SHTRIH_LONG_STATUS ||
           command == SHTRIH_READ_SETTING || command == SHTRIH_DRIVE_STATUS ||
           command == SHTRIH_DRIVE_EXPIRY || command == SHTRIH_REGISTRATION ||
           command == SHTRIH_OFD_STATUS || command == SHTRIH_SHIFT_STATUS ||
           command == SHTRIH_FIND_DOCUMENT || command == SHTRIH_BEGIN_READING ||
           command == SHTRIH_READ_TAGS;
}

static size_t least_data_size(enum shtrih_command command)
{
    static const struct {
        enum shtrih_command command;
        size_t size;
    } sizes[] = {
        {SHTRIH_SHORT_STATUS, 5},      {SHTRIH_LONG_STATUS, 29},   {SHTRIH_READ_SETTING, 1},
        {SHTRIH_DRIVE_STATUS, 30},     {SHTRIH_DRIVE_EXPIRY, 3},   {SHTRIH_REGISTRATION, 39},
        {SHTRIH_FIND_DOCUMENT, 15},    {SHTRIH_OFD_STATUS, 13},    {SHTRIH_BEGIN_READING, 4},
        {SHTRIH_SHIFT_STATUS, 5},      {SHTRIH_CLOSE_RECEIPT, 13}, {SHTRIH_CHECK_MARK, 4},
        {SHTRIH_CLOSE_CORRECTION, 10},
    };

    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (sizes[i].command == command)
            return sizes[i].size;
    return 0;
}

bool shtrih_command_read_answer(struct bytes payload, struct shtrih_answer *answer)
{
    answer->command = shtrih_command_take(&payload);
    answer->error = (uint8_t)little_at(payload, 0, 1);
    answer->data = little_after(payload, 1);
    return payload.size > 0 &&
           (answer->error != 0 || answer->data.size >= least_data_size(answer->command));
}

static bool carries_content(enum shtrih_command command)
{
    return command == SHTRIH_ITEM || command == SHTRIH_ITEM_TAG || command == SHTRIH_DOCUMENT_TAG ||
           command == SHTRIH_LOADED_TAG || command == SHTRIH_CHECK_MARK ||
           command == SHTRIH_BIND_MARK || command == SHTRIH_CLOSE_RECEIPT ||
           command == SHTRIH_CLOSE_CORRECTION;
}

struct fault shtrih_command_fault(const struct shtrih_answer *answer)
{
    struct fault fault = {BLAME_DEVICE, answer->error};
    const char *meaning = "the register reported an error";

    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        if (errors[i].code != answer->error)
            continue;
        meaning = errors[i].meaning;
        if (errors[i].blame != BLAME_CONTENT || carries_content(answer->command))
            fault.blame = errors[i].blame;
    }
    TEXT_FORMAT(fault.text, "%s (error %02Xh to command %02Xh)", meaning, answer->error,
                (unsigned)answer->command);
    return fault;
}

int64_t shtrih_command_time(struct bytes data, size_t offset)
{
    char text[32];
    int parts[5];
    int64_t seconds;

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i] = (int)little_at(data, offset + i, 1);
    TEXT_FORMAT(text, "%d-%d-%d %d:%d", 2000 + parts[0], parts[1], parts[2], parts[3], parts[4]);
    return calendar_parse(text, "%Y-%m-%d %H:%M", &seconds) ? seconds : 0;
}

void shtrih_command_text(struct bytes data, size_t offset, size_t size, char *text, size_t room)
{
    struct bytes field = little_after(data, offset);
    size_t length = 0;

    size = size < field.size ? size : field.size;
    while (length < size && field.data[length] > ' ' && field.data[length] < 0x7F)
        length++;
    if (length >= room || (length < size && field.data[length] != ' ' && field.data[length] != 0))
        length = 0;
    memcpy(text, field.data, length);
    text[length] = '\0';
}

static void show_bytes(struct buffer *out, struct bytes data, bool is_hidden)
{
    for (size_t i = 0; i < data.size; i++) {
        if (is_hidden)
            buffer_add_text(out, " **");
        else
            buffer_format(out, " %02X", data.data[i]);
    }
}

/* A piece of a long tag cannot be told apart, so whatever is not a whole fiscal tag is hidden. */
/* NOLINTNEXTLINE(misc-no-recursion): only into an item of the outermost list */
static void show_tags(struct buffer *out, struct bytes list, bool is_outermost)
{
    struct bytes rest = list;

    for (struct tlv element; tlv_next(&rest, &element) && element.tag >= 1000 && element.tag < 3000;
         list = rest) {
        show_bytes(out, bytes_of(list.data, TLV_HEADER_SIZE), false);
        if (element.tag == TAG_ITEM && is_outermost)
            show_tags(out, element.value, false);
        else
            show_bytes(out, element.value,
                       trace_hides_tag(element.tag) || trace_hides_text(element.value));
    }
    show_bytes(out, list, true);
}

void shtrih_command_show(struct buffer *out, struct bytes payload, bool is_request)
{
    enum shtrih_command command = shtrih_command_take(&payload);
    struct bytes rest = little_after(payload, is_request ? SHTRIH_PASSWORD_SIZE : 1);

    buffer_format(out, "%02X", (unsigned)command);
    show_bytes(out, bytes_of(payload.data, payload.size - rest.size), is_request);
    if (command == SHTRIH_DOCUMENT_TAG || command == SHTRIH_ITEM_TAG || command == SHTRIH_READ_TAGS)
        show_tags(out, rest, true);
    else
        show_bytes(out, rest, command == SHTRIH_LOAD_BLOCK && is_request);
}
