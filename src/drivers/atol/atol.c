#include "drivers/atol/atol.h"

#include <stdlib.h>

#include "base/json_write.h"
#include "base/memory.h"
#include "drivers/atol/atol_document.h"
#include "drivers/atol/atol_fault.h"
#include "drivers/atol/atol_queue.h"
#include "drivers/atol/atol_receipt.h"
#include "drivers/atol/atol_status.h"
#include "net/http_client.h"

/* A shift report must name a cashier, unless the register is registered as automatic. */
static const char default_cashier[] = "Администратор";

enum command {
    COMMAND_STATUS,
    COMMAND_SHIFT,
    COMMAND_FORM,
    COMMAND_READ,
    COMMAND_FENCE, /* from here on, without a pacer */
    COMMAND_CONTINUE_PRINT,
};

struct link {
    struct loop *loop;
    struct atol_queue *queue;
    char *cashier;
    link_callback *callback;
    void *context;
    struct pacer pacers[COMMAND_FENCE];

    /* The command in flight, and what its reply points to. */
    enum command command;
    uint32_t number;
    struct reply reply;
    struct drive_status status;
    struct document document;
    struct buffer tags;
};

/* Starts a job of one task, which is left open. */
static struct buffer *begin_task(struct link *link, const char *type)
{
    struct buffer *out = atol_queue_begin(link->queue, loop_random_uuid(link->loop));

    json_open_object(out, NULL);
    json_put_text(out, "type", type);
    return out;
}

static void run(struct link *link, enum command command)
{
    /* A late receipt is the fence's to deal with. Other jobs would pile up in a dark register. */
    link->command = command;
    atol_queue_run(link->queue, &link->pacers[command],
                   command == COMMAND_FORM ? ATOL_KEEP_IF_LATE : ATOL_DELETE_IF_LATE);
}

/* Any tasks before the last only prepare for it. */
static const struct json *last_task(const struct atol_ending *ending)
{
    return json_at(ending->results, json_count(ending->results) - 1);
}

/* Whether the job ended in a success that the register itself reported. */
static bool succeeded(const struct atol_ending *ending, struct fault *fault)
{
    const struct json *task = last_task(ending);
    const struct json *warnings = json_get(json_get(task, "result"), "warnings");

    if (!text_equal(json_text(json_get(task, "status")), "ready")) {
        *fault = atol_fault_of_job(ending->results);
        if (fault->text[0] == '\0')
            TEXT_COPY(fault->text, "the job was deleted from the service's queue");
        return false;
    }
    if (ending->was_blocked || json_is_true(json_get(warnings, "recovered"))) {
        *fault = (struct fault){BLAME_LINK, 0, "the service lost the register during the job"};
        return false;
    }
    return true;
}

static bool conclude_form(struct link *link, const struct atol_ending *ending, struct fault *fault)
{
    const struct json *result = json_get(last_task(ending), "result");

    if (!succeeded(ending, fault) ||
        !atol_document_read_success(result, &link->document.attributes, fault))
        return false;
    link->reply.document = &link->document;
    return true;
}

/* Makes the reply to the command from its finished job. False if that is not a success. */
static bool conclude(struct link *link, const struct atol_ending *ending)
{
    const struct json *result = json_get(last_task(ending), "result");
    struct reply *reply = &link->reply;

    switch (link->command) {
    case COMMAND_STATUS:
        if (atol_status_read(ending->results, &link->status, &reply->fault))
            reply->status = &link->status;
        return reply->status != NULL;
    case COMMAND_SHIFT:
        return succeeded(ending, &reply->fault);
    case COMMAND_FORM:
        return conclude_form(link, ending, &reply->fault);
    case COMMAND_READ:
        if (succeeded(ending, &reply->fault) &&
            atol_document_read(result, link->number, &link->document, &link->tags, &reply->fault))
            reply->document = &link->document;
        return reply->document != NULL;
    case COMMAND_FENCE:
        if (!conclude_form(link, ending, &(struct fault){0}))
            reply->fault = atol_fault_of_job(ending->results);
        return true;
    case COMMAND_CONTINUE_PRINT:
        break;
    }
    UNREACHABLE();
}

static bool is_printing_stopped(const struct link *link, const struct atol_ending *ending)
{
    const struct json *result = json_get(last_task(ending), "result");

    if (ending->outcome != OUTCOME_DONE)
        return false;
    return json_is_true(json_get(json_get(result, "warnings"), "notPrinted")) ||
           atol_fault_stops_printing(&link->reply.fault);
}

static void on_ending(void *context, const struct atol_ending *ending)
{
    struct link *link = context;
    struct reply *reply = &link->reply;

    if (link->command != COMMAND_CONTINUE_PRINT) {
        *reply = (struct reply){ending->outcome, ending->fault};
        if (ending->outcome == OUTCOME_DONE && !conclude(link, ending))
            reply->outcome = OUTCOME_UNKNOWN;

        bool is_receipt = link->command == COMMAND_FORM || link->command == COMMAND_FENCE;
        if (reply->fault.blame == BLAME_CONTENT && (!is_receipt || ending->was_blocked))
            reply->fault.blame = BLAME_DEVICE;

        /*
         * A register takes no document until the last is on paper. The job is only queued: it
         * runs ahead of the next one, and if it fails, so does that, which brings us here again.
         */
        if (is_printing_stopped(link, ending)) {
            link->command = COMMAND_CONTINUE_PRINT;
            json_close_object(begin_task(link, "continuePrint"));
            atol_queue_post(link->queue);
            return;
        }
    }

    /* The callback may start a command or close the link, and still use its reply afterwards. */
    struct reply copy = *reply;
    struct drive_status status = link->status;
    struct document document = link->document;
    struct buffer tags = link->tags;
    link->tags = (struct buffer){0};
    copy.status = reply->status != NULL ? &status : NULL;
    copy.document = reply->document != NULL ? &document : NULL;
    link->callback(link->context, &copy);
    buffer_clear(&tags);
}

static void ask_status(struct link *link)
{
    atol_status_put_tasks(atol_queue_begin(link->queue, loop_random_uuid(link->loop)));
    run(link, COMMAND_STATUS);
}

/* Each job says all that it needs, so no setting of the register matters. */
static bool describe(const struct link *link, struct buffer *out)
{
    (void)link;
    buffer_add_text(out, "ATOL Web Requests\n");
    return true;
}

static void report_shift(struct link *link, const char *type)
{
    struct buffer *out = begin_task(link, type);

    json_put_boolean(out, "electronically", true);
    json_open_object(out, "operator");
    json_put_text(out, "name", link->cashier);
    json_close_object(out);
    json_close_object(out);
    run(link, COMMAND_SHIFT);
}

static void open_shift(struct link *link)
{
    report_shift(link, "openShift");
}

static void close_shift(struct link *link)
{
    report_shift(link, "closeShift");
}

static void form(struct link *link, struct uuid attempt, struct bytes receipt, enum format format)
{
    struct fault fault;

    link->command = COMMAND_FORM;
    link->document =
        (struct document){receipt_is_correction(receipt) ? DOCUMENT_CORRECTION : DOCUMENT_RECEIPT};
    if (atol_receipt_put(atol_queue_begin(link->queue, attempt), receipt, format, &fault))
        run(link, COMMAND_FORM);
    else
        atol_queue_abandon(link->queue, &fault);
}

static void fence(struct link *link, struct uuid attempt)
{
    link->command = COMMAND_FENCE;
    link->document = (struct document){DOCUMENT_RECEIPT};
    atol_queue_fence(link->queue, attempt);
}

static void read_document(struct link *link, uint32_t number)
{
    /* Asking for `rawData` as well would turn a short record into an error. */
    struct buffer *out = begin_task(link, "getFnDocument");

    json_put_integer(out, "fiscalDocumentNumber", number);
    json_close_object(out);
    link->number = number;
    run(link, COMMAND_READ);
}

static void close_link(struct link *link)
{
    if (link == NULL)
        return;
    buffer_clear(&link->tags);
    atol_queue_free(link->queue);
    free(link->cashier);
    free(link);
}

static struct link *open_link(struct loop *loop, const struct link_options *options,
                              struct error *error)
{
    struct link *link = memory_new(1, sizeof *link);
    bool has_cashier = options->cashier != NULL && options->cashier[0] != '\0';

    *link = (struct link){
        .loop = loop,
        .queue = atol_queue_new(loop, options, on_ending, link, error),
        .cashier = memory_copy_text(has_cashier ? options->cashier : default_cashier),
        .callback = options->callback,
        .context = options->context,
    };
    for (size_t i = 0; i < COUNT_OF(link->pacers); i++)
        link->pacers[i] = pacer_new();
    if (link->queue != NULL)
        return link;
    close_link(link);
    return NULL;
}

const struct driver atol_driver = {
    .name = "atol",
    .scheme = "http",
    .keys = {"user", "ca_file"},
    .check_url = http_check_url,
    .open = open_link,
    .close = close_link,
    .status = ask_status,
    .describe = describe,
    .open_shift = open_shift,
    .close_shift = close_shift,
    .form = form,
    .fence = fence,
    .read = read_document,
};
