/* The status: a round of questions, none of which changes anything. */
#include "base/little.h"
#include "drivers/shtrih/shtrih_session.h"

enum {
    HOUR_S = 3600,
    SHIFT_S = 24 * HOUR_S,
    ZONE_LEAST = 2, /* Russia's, in hours east of UTC */
    ZONE_MOST = 12,
    TYPE_SHIFT_OPENING = 2,
    REPORTS_MAX = 8, /* in a shift, beyond which its opening is not looked for */
};

static int64_t unix_time(const struct link *link, int64_t local_s)
{
    return local_s > 0 ? local_s - link->zone_s : 0;
}

/* Each returns what is wrong with the answer, or NULL. */

static const char *read_register(struct link *link, struct bytes data)
{
    const uint8_t *date = data.data + 23; /* day, month, year, hour, minute, second */
    int64_t local_s = shtrih_command_time(
        bytes_of((uint8_t[]){date[2], date[1], date[0], date[3], date[4]}, 5), 0);

    /* The register does not tell its zone. The nearest one leaves the minutes that it is out by. */
    int64_t zone = (local_s - loop_wall_ms(link->loop) / SECOND_MS + HOUR_S / 2) / HOUR_S;
    link->zone_s = (int32_t)lesser(greater(zone, ZONE_LEAST), ZONE_MOST) * HOUR_S;
    link->fresh.clock_s = local_s > 0 ? unix_time(link, local_s + date[5]) : 0;
    link->mode = data.data[13] & 0x0F;
    return link->mode == SHTRIH_MODE_NEW_DATE ? "the register's date must be confirmed" : NULL;
}

static const char *read_drive(struct link *link, struct bytes data)
{
    static const enum drive_warning by_bit[8] = {WARNING_REPLACE_NOW, WARNING_REPLACE_SOON,
                                                 WARNING_MEMORY,
                                                 WARNING_OFD_OVERDUE, [7] = WARNING_CRITICAL};
    struct shtrih_drive drive = shtrih_drive_read(data);
    struct drive_status *status = &link->fresh;

    TEXT_COPY(status->serial, drive.serial);
    status->last_number = drive.last_number;
    if (drive.has_open_shift)
        status->shift = link->mode == SHTRIH_MODE_EXPIRED ? SHIFT_EXPIRED : SHIFT_OPEN;
    status->warnings = drive.is_fiscal ? 0 : WARNING_CRITICAL;
    for (size_t bit = 0; bit < COUNT_OF(by_bit); bit++)
        if (drive.warnings >> bit & 1)
            status->warnings |= by_bit[bit];
    return drive.serial[0] == '\0' ? "the register does not tell its drive's serial number" : NULL;
}

static bool is_inn(const char *text)
{
    size_t digits = strspn(text, "0123456789");

    return text[digits] == '\0' && (digits == 10 || digits == 12);
}

static const char *read_registration(struct link *link, struct bytes data)
{
    struct drive_status *status = &link->fresh;
    char inn[sizeof status->inn];

    /* No region is 00, so those zeros are padding. */
    shtrih_command_text(data, 5, 12, inn, sizeof inn);
    TEXT_COPY(status->inn, strlen(inn) == 12 && strncmp(inn, "00", 2) == 0 ? inn + 2 : inn);
    shtrih_command_text(data, 17, 20, status->registration, sizeof status->registration);
    status->tax_systems = (unsigned)little_at(data, 37, 1);
    return is_inn(status->inn) ? NULL : "the register does not tell its owner's INN";
}

static const char *read_shift(struct link *link, struct bytes data)
{
    link->fresh.shift_number = (uint32_t)little_at(data, 1, 2);
    link->fresh.number_in_shift = (uint32_t)little_at(data, 3, 2);
    return NULL;
}

static const char *read_format(struct link *link, struct bytes data)
{
    enum { VERSION_105 = 2, VERSION_12 = 4 };
    int64_t version = little_at(data, 0, 1);

    link->fresh.format = version == VERSION_12 ? FORMAT_12 : FORMAT_105;
    return version < VERSION_105 || version > VERSION_12
               ? "the register's format version is not known (table 17, field 17)"
               : NULL;
}

static const char *read_backlog(struct link *link, struct bytes data)
{
    link->fresh.ofd_backlog = little_at(data, 2, 2);
    if (link->fresh.ofd_backlog > 0)
        link->fresh.ofd_oldest_s = unix_time(link, shtrih_command_time(data, 8));
    return NULL;
}

static const char *read_expiry(struct link *link, struct bytes data)
{
    link->fresh.expires_s = unix_time(link, shtrih_command_time(bytes_of(data.data, 3), 0));
    return NULL;
}

static const char *read_ofd_inn(struct link *link, struct bytes data)
{
    char *inn = link->fresh.ofd_inn;

    shtrih_command_text(data, 0, data.size, inn, sizeof link->fresh.ofd_inn);
    if (!is_inn(inn))
        inn[0] = '\0';
    return NULL;
}

static const char *read_fns_site(struct link *link, struct bytes data)
{
    shtrih_command_text(data, 0, data.size, link->fresh.fns_site, sizeof link->fresh.fns_site);
    return NULL;
}

static const struct question {
    enum shtrih_command command;
    const char *(*read)(struct link *link, struct bytes data);
    bool is_optional;
    enum shtrih_setting setting;
    size_t value_offset; /* in the link, for a setting that needs no `read` */
} questions[] = {
    {SHTRIH_LONG_STATUS, read_register},
    {SHTRIH_DRIVE_STATUS, read_drive},
    {SHTRIH_REGISTRATION, read_registration},
    {SHTRIH_OFD_STATUS, read_backlog, true},
    {SHTRIH_DRIVE_EXPIRY, read_expiry, true},
    {SHTRIH_READ_SETTING, read_format, false, SHTRIH_SETTING_FORMAT},
    {SHTRIH_READ_SETTING, read_ofd_inn, true, SHTRIH_SETTING_OFD_INN},
    {SHTRIH_READ_SETTING, read_fns_site, true, SHTRIH_SETTING_FNS_SITE},
    {SHTRIH_READ_SETTING, .setting = SHTRIH_SETTING_VAT_SOURCE, offsetof(struct link, vat_source)},
    {SHTRIH_READ_SETTING, .setting = SHTRIH_SETTING_NO_PAPER, offsetof(struct link, paper_setting)},
    {SHTRIH_READ_SETTING, .setting = SHTRIH_SETTING_VAT_20, offsetof(struct link, vat_20_setting)},

    /* A late command's reply would put those alike out of step, which only another can show. */
    {SHTRIH_SHIFT_STATUS, read_shift},
};

static void conclude(struct link *link)
{
    link->status = link->fresh;
    link->known_number = link->status.last_number;
    link->target.tax_systems = link->status.tax_systems;
    link->after_part(link);
}

static void find_opening(struct link *link);

static void on_opening(struct link *link)
{
    struct drive_status *status = &link->fresh;
    struct bytes record = link->answer.data;

    if (link->answer.error == 0 && record.data[0] != TYPE_SHIFT_OPENING) {
        link->tries++;
        find_opening(link);
        return;
    }

    /* An open shift that ended long ago tells of a clock that was reset, and not of its age. */
    int64_t opened_s =
        link->answer.error == 0 ? unix_time(link, shtrih_command_time(record, 2)) : 0;
    int64_t left_s = opened_s + SHIFT_S - status->clock_s;
    if (opened_s > 0 && status->clock_s > 0 && left_s > -HOUR_S)
        status->shift_left_ms = greater(left_s, 0) * SECOND_MS;
    conclude(link);
}

/* No command tells a shift's age. Its opening lies before its receipts and any other reports. */
static void find_opening(struct link *link)
{
    const struct drive_status *status = &link->fresh;
    int64_t number = (int64_t)status->last_number - status->number_in_shift - link->tries;

    if (status->shift != SHIFT_OPEN || number < 1 || link->tries > REPORTS_MAX) {
        conclude(link);
        return;
    }
    little_put(shtrih_request(link, SHTRIH_FIND_DOCUMENT), number, 4);
    shtrih_try(link, on_opening);
}

static void ask_next(struct link *link);

static void on_answer(struct link *link)
{
    const struct question *question = &questions[link->place++];
    const struct shtrih_answer *answer = &link->answer;
    const char *flaw = NULL;
    bool is_answered = answer->error == 0 || question->is_optional;

    if (question->read == NULL)
        is_answered = shtrih_setting_read(answer, (void *)((char *)link + question->value_offset));
    else if (answer->error == 0)
        flaw = question->read(link, answer->data);

    if (!is_answered) {
        shtrih_fail_as_answered(link);
    } else if (flaw != NULL) {
        struct fault fault = {BLAME_DEVICE};

        TEXT_COPY(fault.text, flaw);
        shtrih_fail(link, fault);
    } else {
        ask_next(link);
    }
}

static void ask_next(struct link *link)
{
    if (link->place == COUNT_OF(questions)) {
        link->tries = 0;
        find_opening(link);
    } else if (questions[link->place].command == SHTRIH_READ_SETTING) {
        shtrih_ask_setting(link, questions[link->place].setting, on_answer);
    } else {
        (void)shtrih_request(link, questions[link->place].command);
        shtrih_try(link, on_answer);
    }
}

void shtrih_read_status(struct link *link, shtrih_step *then)
{
    link->after_part = then;
    link->fresh = (struct drive_status){.shift_left_ms = -1, .ofd_backlog = -1};
    link->place = 0;
    ask_next(link);
}
