#include "drivers/shtrih/shtrih_session.h"

#include "base/little.h"

enum {
    PRINTER_POLL_MS = 25,
    WARY_PERIODS = 10, /* how many quiet periods the wary one lasts */
    CANCELS_MAX = 3,
};

enum { SUBMODE_PAPER_RAN_OUT = 2, SUBMODE_PAPER_IS_BACK = 3 }; /* those above mean printing */

/* Endings */

/* The callback may start a command or close the link, and still use its reply afterwards. */
void shtrih_succeed(struct link *link, const struct drive_status *status,
                    const struct document *document)
{
    struct drive_status own_status = status != NULL ? *status : (struct drive_status){0};
    struct document own_document = document != NULL ? *document : (struct document){0};
    struct buffer tags = link->tags;

    link->tags = (struct buffer){0};
    link->callback(link->context,
                   &(struct reply){OUTCOME_DONE, .status = status != NULL ? &own_status : NULL,
                                   .document = document != NULL ? &own_document : NULL});
    buffer_clear(&tags);
}

void shtrih_fail(struct link *link, struct fault fault)
{
    if (fault.blame == BLAME_CONTENT && link->receipt.size == 0)
        fault.blame = BLAME_DEVICE;
    link->callback(link->context, &(struct reply){link->at_worst, fault});
}

void shtrih_fail_as_answered(struct link *link)
{
    shtrih_fail(link, shtrih_command_fault(&link->answer));
}

void shtrih_stay_wary(struct link *link)
{
    link->wary_until_ms = loop_now_ms(link->loop) + WARY_PERIODS * link->quiet_ms;
}

void shtrih_begin_quiet(struct link *link)
{
    link->owes_quiet = true;
    link->quiet_until_ms = greater(link->quiet_until_ms, loop_now_ms(link->loop) + link->quiet_ms);
    shtrih_stay_wary(link);
}

/* The last request may run yet. */
static void note_unanswered(struct link *link)
{
    struct bytes request = buffer_bytes(&link->request);

    shtrih_begin_quiet(link);
    if (!shtrih_command_only_reads(shtrih_command_take(&request)))
        link->changes_until_ms = link->quiet_until_ms;
}

/* Requests */

struct buffer *shtrih_request(struct link *link, enum shtrih_command command)
{
    link->request.size = 0;
    shtrih_command_put(&link->request, command, link->password);
    return &link->request;
}

static void send_request(struct link *link, shtrih_step *then, bool hears_errors)
{
    /* The register may have restarted or served another since, or its replies were out of step. */
    if (link->is_mid_script && !shtrih_line_is_connected(link->line)) {
        shtrih_begin_quiet(link);
        shtrih_fail(link, (struct fault){BLAME_LINK, 0, "the connection was lost in a document"});
        return;
    }
    link->on_answer = then;
    link->hears_errors = hears_errors;
    shtrih_line_ask(link->line, buffer_bytes(&link->request));
}

void shtrih_ask(struct link *link, shtrih_step *then)
{
    send_request(link, then, false);
}

void shtrih_try(struct link *link, shtrih_step *then)
{
    send_request(link, then, true);
}

void shtrih_ask_setting(struct link *link, enum shtrih_setting setting, shtrih_step *then)
{
    shtrih_command_put_setting(shtrih_request(link, SHTRIH_READ_SETTING), setting);
    shtrih_try(link, then);
}

bool shtrih_setting_read(const struct shtrih_answer *answer, int64_t *value)
{
    *value = answer->error == 0 ? answer->data.data[0] : SHTRIH_UNTOLD;
    return answer->error == 0 || answer->error == SHTRIH_ERROR_BAD_ARGUMENT ||
           answer->error == SHTRIH_ERROR_NO_TABLE;
}

void shtrih_pause(struct link *link, int64_t wait_ms, shtrih_step *then)
{
    link->after_pause = then;
    timer_start(link->timer, wait_ms);
}

static void on_timer(void *context)
{
    struct link *link = context;

    link->after_pause(link);
}

/* The printer */

static void ask_printer(struct link *link);

static void wait_for_printer(struct link *link)
{
    int64_t now_ms = loop_now_ms(link->loop);

    if (link->printer_deadline_ms == 0)
        link->printer_deadline_ms = now_ms + link->timeout_ms;
    if (now_ms < link->printer_deadline_ms)
        shtrih_pause(link, PRINTER_POLL_MS, ask_printer);
    else
        shtrih_fail(link, (struct fault){BLAME_DEVICE, SHTRIH_ERROR_PRINTING,
                                         "the register does not finish printing"});
}

static void on_printer(struct link *link)
{
    int64_t submode = little_at(link->answer.data, 4, 1);

    link->mode = link->answer.data.data[3] & 0x0F;
    link->is_out_of_paper = submode == SUBMODE_PAPER_RAN_OUT;
    if (submode == SUBMODE_PAPER_IS_BACK) {
        (void)shtrih_request(link, SHTRIH_CONTINUE_PRINTING);
        shtrih_try(link, wait_for_printer);
    } else if (submode > SUBMODE_PAPER_IS_BACK) {
        wait_for_printer(link);
    } else {
        link->after_printer(link);
    }
}

static void ask_printer(struct link *link)
{
    (void)shtrih_request(link, SHTRIH_SHORT_STATUS);
    shtrih_ask(link, on_printer);
}

void shtrih_await_printer(struct link *link, shtrih_step *then)
{
    link->after_printer = then;
    ask_printer(link);
}

static void swap_requests(struct link *link)
{
    struct buffer held = link->held_request;

    link->held_request = link->request;
    link->request = held;
}

static void offer_held_request(struct link *link)
{
    swap_requests(link);
    send_request(link, link->on_held_answer, link->held_hears_errors);
}

/* The register has said that it did not run the request, so only this one may be made again. */
static void hold_request(struct link *link)
{
    swap_requests(link);
    link->on_held_answer = link->on_answer;
    link->held_hears_errors = link->hears_errors;
    link->after_printer = offer_held_request;
    wait_for_printer(link);
}

static void on_answer(struct link *link)
{
    const struct shtrih_answer *answer = &link->answer;
    bool is_for_printer =
        answer->command == SHTRIH_SHORT_STATUS || answer->command == SHTRIH_CONTINUE_PRINTING;

    if (!is_for_printer &&
        (answer->error == SHTRIH_ERROR_PRINTING || answer->error == SHTRIH_ERROR_AWAITS_CONTINUE)) {
        hold_request(link);
        return;
    }
    if (!is_for_printer)
        link->printer_deadline_ms = 0;

    /* The register has given up on its drive, which may still finish the command. */
    if (answer->error == SHTRIH_ERROR_DRIVE_TIMEOUT || answer->error == SHTRIH_ERROR_DRIVE_SILENT)
        note_unanswered(link);
    if (answer->error == 0 || link->hears_errors)
        link->on_answer(link);
    else
        shtrih_fail_as_answered(link);
}

static void on_ending(void *context, const struct shtrih_ending *ending)
{
    struct link *link = context;
    struct fault fault = {BLAME_LINK};

    if (ending->outcome == OUTCOME_DONE) {
        link->answer = ending->answer;
        on_answer(link);
        return;
    }
    if (ending->outcome == OUTCOME_UNKNOWN)
        note_unanswered(link);
    TEXT_COPY(fault.text, ending->failure);
    shtrih_fail(link, fault);
}

bool shtrih_session_open(struct link *link, const struct link_options *options, struct error *error)
{
    link->timer = timer_new(link->loop, on_timer, link);
    link->line = shtrih_line_new(link->loop, options, on_ending, link, error);
    return link->line != NULL;
}

/* Tidying */

struct shtrih_drive shtrih_drive_read(struct bytes data)
{
    enum { PHASE_FISCAL = 3 };
    struct shtrih_drive drive = {
        .last_number = (uint32_t)little_at(data, 26, 4),
        .is_fiscal = little_at(data, 0, 1) == PHASE_FISCAL,
        .has_open_document = little_at(data, 1, 1) != 0,
        .has_open_shift = little_at(data, 3, 1) != 0,
        .warnings = (uint8_t)little_at(data, 4, 1),
    };

    shtrih_command_text(data, 10, SERIAL_SIZE - 1, drive.serial, sizeof drive.serial);
    return drive;
}

static void look_for_document(struct link *link);

static void cancel_document(struct link *link)
{
    bool has_receipt = link->mode == SHTRIH_MODE_RECEIPT;

    if (!has_receipt && !link->drive.has_open_document) {
        link->after_part(link);
    } else if (link->tries++ == CANCELS_MAX) {
        shtrih_fail(link, (struct fault){BLAME_DEVICE, 0, "a document stays open when cancelled"});
    } else {
        (void)shtrih_request(link, has_receipt ? SHTRIH_CANCEL_RECEIPT : SHTRIH_CANCEL_DOCUMENT);
        shtrih_ask(link, look_for_document);
    }
}

static void on_drive(struct link *link)
{
    const struct shtrih_drive *drive = &link->drive;

    link->drive = shtrih_drive_read(link->answer.data);
    if (link->checks_drive &&
        (!text_equal(drive->serial, link->status.serial) ||
         (link->known_number != 0 && drive->last_number != link->known_number)))
        shtrih_fail(link, (struct fault){BLAME_DEVICE, 0, "the drive has changed since its audit"});
    else
        shtrih_await_printer(link, cancel_document);
}

static void look_for_document(struct link *link)
{
    (void)shtrih_request(link, SHTRIH_DRIVE_STATUS);
    shtrih_ask(link, on_drive);
}

void shtrih_tidy(struct link *link, shtrih_step *then)
{
    link->after_part = then;
    link->tries = 0;
    look_for_document(link);
}
