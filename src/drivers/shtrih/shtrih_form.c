/*
 * Forming a document: make sure of the register, run the script, and for a receipt learn what the
 * closing command does not tell. Until the script starts, a failure has sent nothing of it.
 */
#include "base/little.h"
#include "drivers/shtrih/shtrih_session.h"
#include "fiscal/marker.h"

enum { VAT_BY_REGISTER = 0, VAT_20_IS_KEPT = 2, PAPER_IS_USED = 0, PAPER_IS_SKIPPED_ONCE = 1 };

/* For so long, the look at the drive after one receipt also serves as the look before the next. */
enum { TIDY_MS = 1000 };

static void refuse(struct link *link, const char *why)
{
    struct fault fault = {BLAME_DEVICE};

    TEXT_COPY(fault.text, why);
    shtrih_fail(link, fault);
}

/* After the closing command */

static bool is_wary(const struct link *link)
{
    return loop_now_ms(link->loop) < link->wary_until_ms;
}

static bool is_ours(struct bytes receipt, const struct document *document)
{
    struct marker marker = marker_find(receipt);

    if (marker.text[0] == '\0')
        return receipt_matches(receipt, document->tags);
    return text_equal(marker.text, marker_find(document->tags).text);
}

static void on_recorded(struct link *link)
{
    struct attributes *attributes = &link->document.attributes;

    if (attributes->sign != link->told.sign || link->document.kind > DOCUMENT_CORRECTION) {
        refuse(link, "the archive does not have the receipt that the register told of");
        return;
    }
    TEXT_COPY(attributes->serial, link->told.serial);
    attributes->shift = link->told.shift;
    attributes->number_in_shift = link->told.number_in_shift;
    link->known_number = attributes->number;
    link->status.shift_number = attributes->shift;
    link->status.number_in_shift = attributes->number_in_shift;
    if (text_equal(attributes->serial, link->status.serial))
        link->tidy_until_ms = loop_now_ms(link->loop) + TIDY_MS;
    shtrih_succeed(link, NULL, &link->document);
}

static void on_read_back(struct link *link)
{
    if (is_ours(buffer_bytes(&link->receipt), &link->document))
        on_recorded(link);
    else
        refuse(link, "the receipt's marker could not be read back");
}

static void read_record(struct link *link)
{
    bool wants_tags = is_wary(link);

    shtrih_read_document(link, link->told.number, wants_tags,
                         wants_tags ? on_read_back : on_recorded);
}

static void on_shift(struct link *link)
{
    link->told.shift = (uint32_t)little_at(link->answer.data, 1, 2);
    link->told.number_in_shift = (uint32_t)little_at(link->answer.data, 3, 2);
    read_record(link);
}

static void on_drive(struct link *link)
{
    link->drive = shtrih_drive_read(link->answer.data);
    if (link->drive.serial[0] == '\0' || link->drive.last_number != link->told.number) {
        refuse(link, "the drive's last document is not the one that the register told of");
        return;
    }
    TEXT_COPY(link->told.serial, link->drive.serial);
    if (link->told.number == link->next_number &&
        text_equal(link->told.serial, link->status.serial)) {
        link->told.shift = link->status.shift_number;
        link->told.number_in_shift = link->status.number_in_shift + 1;
        read_record(link);
    } else {
        (void)shtrih_request(link, SHTRIH_SHIFT_STATUS);
        shtrih_ask(link, on_shift);
    }
}

static void on_closed(struct link *link)
{
    struct bytes data = link->answer.data;
    size_t offset = link->answer.command == SHTRIH_CLOSE_RECEIPT ? 5 : 2;

    link->is_mid_script = false;
    link->told = (struct attributes){.number = (uint32_t)little_at(data, offset, 4),
                                     .sign = (uint32_t)little_at(data, offset + 4, 4),
                                     .total_kopecks = -1};
    if (link->told.number <= link->drive.last_number)
        link->reused = link->told;
    (void)shtrih_request(link, SHTRIH_DRIVE_STATUS);
    shtrih_ask(link, on_drive);
}

/* The script */

static void run_script(struct link *link);

static void on_mark_rejected(struct link *link)
{
    shtrih_fail(link, link->verdict);
}

static void on_mark_checked(struct link *link)
{
    if (tlv_has(buffer_bytes(&link->receipt), TAG_MARK_CHECK_OPTIONAL) ||
        shtrih_receipt_mark_passed(link->answer.data, &link->verdict)) {
        run_script(link);
        return;
    }
    buffer_add_byte(shtrih_request(link, SHTRIH_SETTLE_MARK), SHTRIH_MARK_REJECT);
    shtrih_try(link, on_mark_rejected);
}

static void on_reported(struct link *link)
{
    shtrih_succeed(link, NULL, NULL);
}

static void run_script(struct link *link)
{
    struct bytes rest = little_after(buffer_bytes(&link->script), link->place);
    struct tlv line;

    CHECK(tlv_next(&rest, &line));
    link->is_mid_script = link->place > 0;
    link->place = link->script.size - rest.size;
    buffer_add(shtrih_request(link, line.tag), line.value.data, line.value.size);
    if (rest.size == 0)
        shtrih_ask(link, link->receipt.size > 0 ? on_closed : on_reported);
    else if (line.tag == SHTRIH_SETTLE_MARK && line.value.data[0] == SHTRIH_MARK_FORGET_ALL)
        shtrih_try(link, run_script); /* older firmware lacks it */
    else
        shtrih_ask(link, line.tag == SHTRIH_CHECK_MARK ? on_mark_checked : run_script);
}

/* Before it */

static void start_script(struct link *link)
{
    link->at_worst = OUTCOME_UNKNOWN;
    link->next_number = link->known_number != 0 ? link->known_number + 1 : 0;
    link->known_number = 0;
    link->place = 0;
    run_script(link);
}

/* An order to skip one document may be left over from a cancelled one, and is soon used up. */
static bool uses_paper(const struct link *link)
{
    return link->paper_setting == PAPER_IS_USED || link->paper_setting == PAPER_IS_SKIPPED_ONCE;
}

/* A receipt that names no buyer has nowhere to go but onto paper. */
static void spare_paper(struct link *link)
{
    struct bytes receipt = buffer_bytes(&link->receipt);
    bool needs_paper = receipt.size > 0 && !tlv_has(receipt, TAG_CONTACT);

    if (!uses_paper(link)) {
        start_script(link);
        return;
    }
    shtrih_command_put_setting(shtrih_request(link, SHTRIH_WRITE_SETTING), SHTRIH_SETTING_NO_PAPER);
    buffer_add_byte(&link->request, needs_paper ? PAPER_IS_USED : PAPER_IS_SKIPPED_ONCE);
    shtrih_try(link, start_script);
}

static bool computes_vat(const struct link *link)
{
    return link->vat_source == VAT_BY_REGISTER || link->vat_source == SHTRIH_UNTOLD;
}

static bool keeps_vat_20(const struct link *link)
{
    return link->vat_20_setting == VAT_20_IS_KEPT || link->vat_20_setting == SHTRIH_UNTOLD;
}

/* What only this receipt suffers from counts as a try of it, or it would stop the slot for good. */
static void on_vat_20_setting(struct link *link)
{
    if (!shtrih_setting_read(&link->answer, &link->vat_20_setting)) {
        shtrih_fail_as_answered(link);
    } else if (keeps_vat_20(link)) {
        spare_paper(link);
    } else {
        link->at_worst = OUTCOME_UNKNOWN;
        refuse(link, "the register would turn VAT 20% into 22%; set table 17, field 71 to 2");
    }
}

static void write_receipt(struct link *link)
{
    struct bytes receipt = buffer_bytes(&link->receipt);
    struct fault fault;

    if (!computes_vat(link)) {
        refuse(link, "the register would not compute VAT; set table 1, field 14 to 0");
    } else if (!shtrih_receipt_put(&link->script, receipt, &link->target, &fault)) {
        link->at_worst = OUTCOME_UNKNOWN;
        shtrih_fail(link, fault);
    } else if (shtrih_receipt_has_vat_20(receipt)) {
        shtrih_ask_setting(link, SHTRIH_SETTING_VAT_20, on_vat_20_setting);
    } else {
        spare_paper(link);
    }
}

static void on_tidy(struct link *link)
{
    if (link->is_out_of_paper)
        shtrih_fail(link, (struct fault){BLAME_DEVICE, SHTRIH_ERROR_NO_PAPER, "no paper"});
    else if (link->receipt.size > 0)
        write_receipt(link);
    else
        spare_paper(link);
}

static void tidy(struct link *link)
{
    link->checks_drive = true;
    shtrih_tidy(link, on_tidy);
}

static void form(struct link *link, bool is_tidy)
{
    link->at_worst = OUTCOME_NOT_SENT;
    if (is_tidy)
        shtrih_pause(link, 0, write_receipt); /* which may end the command */
    else if (link->status.serial[0] == '\0')
        shtrih_read_status(link, tidy);
    else
        tidy(link);
}

void shtrih_form_receipt(struct link *link, bool is_tidy)
{
    link->script.size = 0;
    form(link, is_tidy);
}

void shtrih_form_report(struct link *link, bool opens_shift)
{
    link->script.size = 0;
    shtrih_receipt_put_shift(&link->script, opens_shift, link->cashier);
    form(link, false);
}

static void describe_setting(struct buffer *out, enum shtrih_setting setting, int64_t value,
                             const char *meaning)
{
    buffer_format(out, "table %d, field %d: %s\n", (int)setting >> 8, (int)setting & 0xFF,
                  value == SHTRIH_UNTOLD ? "not on this model, so it could not be checked"
                                         : meaning);
}

bool shtrih_describe(const struct link *link, struct buffer *out)
{
    buffer_format(out, "Shtrih-M, link %d\n", (int)link->link_layer);
    describe_setting(out, SHTRIH_SETTING_VAT_SOURCE, link->vat_source,
                     computes_vat(link) ? "the register computes VAT"
                                        : "the register would not compute VAT; set it to 0");
    describe_setting(out, SHTRIH_SETTING_NO_PAPER, link->paper_setting,
                     uses_paper(link)
                         ? "paper is on, so kvit turns it off for each document; 2 saves that"
                         : "no paper is used");
    describe_setting(out, SHTRIH_SETTING_VAT_20, link->vat_20_setting,
                     keeps_vat_20(link)
                         ? "VAT 20% stays 20%"
                         : "VAT 20% would become 22%, so kvit forms no such receipt here; "
                           "set it to 2");
    return computes_vat(link);
}
