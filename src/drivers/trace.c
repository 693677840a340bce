#include "drivers/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool trace_open(struct trace *trace, struct loop *loop, const struct link_options *options,
                struct error *error)
{
    const char *path = options->device->trace_file;

    if (path == NULL)
        return true;

    /* Without O_NONBLOCK, a pipe that nobody reads would stop the loop. */
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0600);
    if (descriptor < 0)
        return FAIL(error, "cannot open the trace_file %s: %s", path, strerror(errno));
    *trace = (struct trace){loop, descriptor};
    TEXT_FORMAT(trace->slot, "%s%s%s", options->device->name, options->unit != NULL ? "/" : "",
                options->unit != NULL ? options->unit : "");
    return true;
}

void trace_close(struct trace *trace)
{
    if (trace_is_on(trace))
        (void)close(trace->descriptor);
    *trace = (struct trace){0};
}

void trace_write(const struct trace *trace, char direction, const char *text)
{
    struct buffer line = {0};

    if (!trace_is_on(trace) || lseek(trace->descriptor, 0, SEEK_END) >= TRACE_BYTES_MAX)
        return;
    buffer_format(&line, "%s %s %c ", calendar_format_utc(loop_wall_ms(trace->loop)).text,
                  trace->slot, direction);
    text_add_printable(&line, text);
    buffer_add_byte(&line, '\n');
    (void)!write(trace->descriptor, line.data, line.size);
    buffer_clear(&line);
}

bool trace_hides_tag(int64_t tag)
{
    static const enum tag hidden[] = {
        TAG_CONTACT,
        TAG_SENDER_EMAIL,
        TAG_CASHIER,
        TAG_CASHIER_INN,
        TAG_BUYER,
        TAG_BUYER_NAME,
        TAG_BUYER_INN,
        TAG_BUYER_BIRTH_DATE,
        TAG_BUYER_DOCUMENT,
        TAG_BUYER_ADDRESS,
        TAG_AGENT,
        TAG_AGENT_PHONE,
        TAG_RECEIVER_PHONE,
        TAG_OPERATOR_PHONE,
        TAG_SUPPLIER,
        TAG_SUPPLIER_PHONE,
        TAG_SUPPLIER_NAME,
        TAG_SUPPLIER_INN,
        TAG_AGENT_OPERATION,
        TAG_OPERATOR_NAME,
        TAG_OPERATOR_ADDRESS,
        TAG_OPERATOR_INN,
        TAG_TRANSFERS,
    };

    for (size_t i = 0; i < COUNT_OF(hidden); i++)
        if (tag == hidden[i])
            return true;
    return false;
}

bool trace_hides_text(struct bytes value)
{
    enum { NUMBER_SIZE_MAX = 6 }; /* a binary sum may have that byte by chance */

    return value.size > NUMBER_SIZE_MAX && memchr(value.data, '@', value.size) != NULL;
}
