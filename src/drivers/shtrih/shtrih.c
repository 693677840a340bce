#include "drivers/shtrih/shtrih.h"

#include <stdlib.h>

#include "base/memory.h"
#include "drivers/shtrih/shtrih_session.h"
#include "net/tcp.h"

enum { ADMINISTRATOR_PASSWORD = 30 }; /* as a register leaves the factory */

static void begin(struct link *link)
{
    link->at_worst = OUTCOME_UNKNOWN;
    link->printer_deadline_ms = 0;
    link->checks_drive = link->is_mid_script = false;
    link->receipt.size = 0;
    link->tidy_until_ms = 0;
}

static void on_status(struct link *link)
{
    shtrih_succeed(link, &link->status, NULL);
}

static void read_status(struct link *link)
{
    shtrih_read_status(link, on_status);
}

/*
 * A shift report or a cancel that got no answer is followed by a status and by no fence. It must
 * not land in the next receipt, which then begins by cancelling whatever it has opened.
 */
static void ask_status(struct link *link)
{
    int64_t wait_ms = link->changes_until_ms - loop_now_ms(link->loop);

    begin(link);
    if (wait_ms > 0)
        shtrih_pause(link, wait_ms, read_status);
    else
        read_status(link);
}

static void open_shift(struct link *link)
{
    begin(link);
    shtrih_form_report(link, true);
}

static void close_shift(struct link *link)
{
    begin(link);
    shtrih_form_report(link, false);
}

static void take_attempt(struct link *link, struct uuid attempt)
{
    link->attempt = attempt;
    link->has_attempt = true;
    link->reused = (struct attributes){0};
}

static void form(struct link *link, struct uuid attempt, struct bytes receipt, enum format format)
{
    bool is_tidy =
        loop_now_ms(link->loop) < link->tidy_until_ms && shtrih_line_is_connected(link->line);

    CHECK(receipt.size > 0);
    begin(link);
    take_attempt(link, attempt);
    buffer_add(&link->receipt, receipt.data, receipt.size);
    shtrih_receipt_narrow_names(&link->receipt);
    link->target.format = format;
    shtrih_form_receipt(link, is_tidy);
}

/*
 * The fence
 *
 * A closing command forms a document only while a receipt is open, so cancelling that disarms it.
 * But it would close the next receipt just as well, and nothing ties it to its own. So the fence
 * outwaits whatever may be on its way, and cancels again what that may have opened.
 */

static void on_fenced(struct link *link)
{
    struct document told = {DOCUMENT_RECEIPT, link->reused};

    shtrih_succeed(link, NULL, link->reused.number != 0 ? &told : NULL);
}

static void on_second_fence(struct link *link)
{
    link->owes_quiet = false;
    shtrih_stay_wary(link);
    on_fenced(link);
}

static void on_quiet(struct link *link)
{
    shtrih_tidy(link, on_second_fence);
}

static void on_first_fence(struct link *link)
{
    if (link->owes_quiet)
        shtrih_pause(link, link->quiet_until_ms - loop_now_ms(link->loop), on_quiet);
    else
        on_fenced(link);
}

static void fence(struct link *link, struct uuid attempt)
{
    begin(link);

    /* Another process sent it, and there is no knowing which of its commands were answered. */
    if (!link->has_attempt || memcmp(&attempt, &link->attempt, sizeof attempt) != 0) {
        take_attempt(link, attempt);

        /* One that has lost its name to another may write until its lease ends. */
        link->quiet_until_ms = loop_now_ms(link->loop) + link->lease_ms + link->quiet_ms;
        shtrih_begin_quiet(link);
    }
    shtrih_tidy(link, on_first_fence);
}

static void on_document(struct link *link)
{
    shtrih_succeed(link, NULL, &link->document);
}

static void read_document(struct link *link, uint32_t number)
{
    begin(link);
    shtrih_read_document(link, number, true, on_document);
}

static bool check_url(const char *url, struct buffer *endpoint, struct error *error)
{
    struct tcp_address address;

    if (!tcp_parse_url(url, SHTRIH_PORT, &address, error))
        return false;

    bool needs_brackets = strchr(address.host, ':') != NULL;
    buffer_format(endpoint, "tcp://%s%s%s:%d", needs_brackets ? "[" : "", address.host,
                  needs_brackets ? "]" : "", address.port);
    return true;
}

static bool read_password(const char *text, uint32_t *password, struct error *error)
{
    int64_t number = ADMINISTRATOR_PASSWORD;

    if (text != NULL && !text_to_integer(text, 0, UINT32_MAX, &number))
        return FAIL(error, "the password of a Shtrih-M register is a number, such as 30");
    *password = (uint32_t)number;
    return true;
}

static bool check_settings(const struct device_settings *device, struct error *error)
{
    return read_password(device->password, &(uint32_t){0}, error) &&
           shtrih_receipt_vat(device->vat_codes, &(struct shtrih_vat){0}, error);
}

static void close_link(struct link *link)
{
    if (link == NULL)
        return;

    struct buffer *buffers[] = {&link->request, &link->held_request, &link->receipt, &link->script,
                                &link->tags};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_clear(buffers[i]);
    shtrih_line_free(link->line);
    timer_free(link->timer);
    free(link->cashier);
    free(link);
}

static struct link *open_link(struct loop *loop, const struct link_options *options,
                              struct error *error)
{
    const struct device_settings *device = options->device;
    struct link *link = memory_new(1, sizeof *link);

    *link = (struct link){.loop = loop,
                          .timeout_ms = device->timeout_ms,
                          .quiet_ms = device->quiet_ms,
                          .lease_ms = options->lease_ms,
                          .link_layer = device->link_layer,
                          .cashier = memory_copy_text(options->cashier),
                          .target = {.department = 1},
                          .callback = options->callback,
                          .context = options->context};

    /* The process before this one may have ended in its wary period. */
    shtrih_stay_wary(link);
    if (read_password(device->password, &link->password, error) &&
        shtrih_receipt_vat(device->vat_codes, &link->target.vat, error) &&
        shtrih_session_open(link, options, error))
        return link;
    close_link(link);
    return NULL;
}

const struct driver shtrih_driver = {
    .name = "shtrih",
    .scheme = "tcp",
    .keys = {"link", "quiet_ms", "vat_codes"},
    .has_one_slot = true,
    .check_url = check_url,
    .check_settings = check_settings,
    .open = open_link,
    .close = close_link,
    .status = ask_status,
    .describe = shtrih_describe,
    .open_shift = open_shift,
    .close_shift = close_shift,
    .form = form,
    .fence = fence,
    .read = read_document,
};
