#include "drivers/atol/atol_status.h"

#include "base/json_write.h"
#include "drivers/atol/atol_fault.h"
#include "drivers/atol/atol_fields.h"
#include "drivers/atol/atol_value.h"

/* A task that fails interrupts those after it, so those that can be done without come last. */
enum task {
    TASK_INFO,
    TASK_COUNTERS,
    TASK_SHIFT,
    TASK_REGISTRATION,
    TASK_CLOCK,
    TASK_OFD,
    TASK_COUNT,
    TASK_LAST_NEEDED = TASK_REGISTRATION,
};

static const char *const task_types[TASK_COUNT] = {
    [TASK_INFO] = "getFnInfo",        [TASK_COUNTERS] = "getFnStatus",
    [TASK_SHIFT] = "getShiftStatus",  [TASK_REGISTRATION] = "getRegistrationInfo",
    [TASK_CLOCK] = "getDeviceStatus", [TASK_OFD] = "ofdExchangeStatus",
};

static const struct {
    const char *name;
    enum drive_warning warning;
} warning_names[] = {
    {"needReplacement", WARNING_REPLACE_NOW}, {"resourceExhausted", WARNING_REPLACE_SOON},
    {"memoryOverflow", WARNING_MEMORY},       {"ofdTimeout", WARNING_OFD_OVERDUE},
    {"criticalError", WARNING_CRITICAL},
};

/* The phases of a drive's life in which it signs nothing. */
static const char *const idle_phases[] = {"init", "configured", "postFiscalMode", "accessArchive"};

static const char *const shift_names[] = {
    [SHIFT_CLOSED] = "closed", [SHIFT_OPEN] = "opened", [SHIFT_EXPIRED] = "expired"};

void atol_status_put_tasks(struct buffer *out)
{
    for (size_t i = 0; i < TASK_COUNT; i++) {
        json_open_object(out, NULL);
        json_put_text(out, "type", task_types[i]);
        json_close_object(out);
    }
}

static bool is_ready(const struct json *results, enum task task)
{
    return text_equal(json_text(json_get(json_at(results, task), "status")), "ready");
}

static const struct json *part_of(const struct json *results, enum task task, const char *name)
{
    if (!is_ready(results, task))
        return NULL;
    return json_get(json_get(json_at(results, task), "result"), name);
}

static unsigned read_warnings(const struct json *holder)
{
    unsigned warnings = 0;

    for (size_t i = 0; i < COUNT_OF(warning_names); i++)
        if (json_is_true(json_get(json_get(holder, "warnings"), warning_names[i].name)))
            warnings |= warning_names[i].warning;
    for (size_t i = 0; i < COUNT_OF(idle_phases); i++)
        if (text_equal(json_text(json_get(holder, "livePhase")), idle_phases[i]))
            warnings |= WARNING_CRITICAL;
    return warnings;
}

static unsigned read_tax_systems(const struct json *names)
{
    unsigned systems = 0;

    for (const struct atol_name *known = atol_fields_tax_systems; known->name != NULL; known++)
        for (size_t i = 0; i < json_count(names); i++)
            if (text_equal(json_text(json_at(names, i)), known->name))
                systems |= (unsigned)known->value;
    return systems;
}

static bool read_inn(const struct json *value, char inn[static 13])
{
    char text[13];

    if (!atol_value_text(value, text, sizeof text) || text[strspn(text, "0123456789")] != '\0')
        return false;

    /* No region is 00, so those zeros are padding; and a JSON number has lost the 0 of 01 to 09. */
    const char *digits = text + strspn(text, "0");
    size_t count = strlen(digits);
    if (count < 9 || (count % 2 == 1 && digits == text && json_kind(value) != JSON_NUMBER))
        return false;
    text_format(inn, sizeof text, "%s%s", count % 2 == 1 ? "0" : "", digits);
    return true;
}

static bool read_format(const struct json *holder, enum format *format)
{
    int64_t version = 0;

    atol_value_decimal(json_get(holder, "ffdVersion"), 2, &version);
    if (version != 105 && version != 110 && version != 120)
        return false;
    *format = version == 120 ? FORMAT_12 : FORMAT_105;
    return true;
}

static bool read_shift_state(const struct json *value, enum shift_state *state)
{
    for (size_t i = 0; i < COUNT_OF(shift_names); i++) {
        if (text_equal(json_text(value), shift_names[i])) {
            *state = (enum shift_state)i;
            return true;
        }
    }
    return false;
}

static int64_t shift_left_ms(const struct json *shift, const struct json *device)
{
    struct local_time end, now;

    if (!atol_value_time(json_get(shift, "expiredTime"), &end) ||
        !atol_value_time(json_get(device, "currentDateTime"), &now))
        return -1;

    int64_t zones_s = end.has_offset && now.has_offset ? end.offset_s - now.offset_s : 0;
    int64_t left_ms = (end.seconds - now.seconds - zones_s) * SECOND_MS;

    /* An open shift that ended long ago is a placeholder date, and would close every new shift. */
    return left_ms < -HOUR_MS ? -1 : greater(left_ms, 0);
}

/* 0 for a time without a zone: a guess at it would pass for a clock that is hours wrong. */
static int64_t unix_time_s(const struct json *value)
{
    struct local_time time;

    if (!atol_value_time(value, &time) || !time.has_offset)
        return 0;
    return greater(time.seconds - time.offset_s, 0);
}

static void read_health(const struct json *results, struct drive_status *status)
{
    const struct json *device = part_of(results, TASK_CLOCK, "deviceStatus");
    const struct json *exchange = part_of(results, TASK_OFD, "status");

    status->clock_s = unix_time_s(json_get(device, "currentDateTime"));
    atol_value_integer(json_get(exchange, "notSentCount"), UINT32_MAX, &status->ofd_backlog);

    /* With nothing unsent, the date is a placeholder. */
    if (status->ofd_backlog > 0)
        status->ofd_oldest_s = unix_time_s(json_get(exchange, "notSentFirstDocDateTime"));
}

/* Returns the first thing that is needed and missing, or NULL. */
static const char *read_parts(const struct json *results, struct drive_status *status)
{
    const struct json *info = part_of(results, TASK_INFO, "fnInfo");
    const struct json *counters = part_of(results, TASK_COUNTERS, "fnStatus");
    const struct json *shift = part_of(results, TASK_SHIFT, "shiftStatus");
    const struct json *owner = part_of(results, TASK_REGISTRATION, "organization");
    const struct json *device = part_of(results, TASK_REGISTRATION, "device");
    struct local_time expiry;

    if (!atol_value_text(json_get(info, "serial"), status->serial, sizeof status->serial))
        return "the drive's serial number";
    if (!atol_value_u32(json_get(counters, "fiscalDocumentNumber"), &status->last_number))
        return "the last document's number";
    if (!read_shift_state(json_get(shift, "state"), &status->shift))
        return "the state of the shift";
    if (!read_inn(json_get(owner, "vatin"), status->inn))
        return "the owner's INN";
    if (!read_format(info, &status->format) && !read_format(device, &status->format))
        return "a known format version";

    status->tax_systems = read_tax_systems(json_get(owner, "taxationTypes"));
    status->warnings = read_warnings(info) | read_warnings(counters);
    if (status->shift == SHIFT_OPEN)
        status->shift_left_ms = shift_left_ms(shift, part_of(results, TASK_CLOCK, "deviceStatus"));
    if (atol_value_time(json_get(info, "validityDate"), &expiry))
        status->expires_s = greater(expiry.seconds - expiry.offset_s, 0);
    atol_value_u32(json_get(counters, "fiscalReceiptNumber"), &status->number_in_shift);
    atol_value_u32(json_get(shift, "number"), &status->shift_number);
    atol_value_text(json_get(device, "registrationNumber"), status->registration,
                    sizeof status->registration);
    atol_value_text(json_get(device, "fnsUrl"), status->fns_site, sizeof status->fns_site);
    read_inn(json_get(part_of(results, TASK_REGISTRATION, "ofd"), "vatin"), status->ofd_inn);
    return NULL;
}

bool atol_status_read(const struct json *results, struct drive_status *status, struct fault *fault)
{
    *status = (struct drive_status){.shift_left_ms = -1, .ofd_backlog = -1};

    const char *missing = read_parts(results, status);
    if (missing == NULL) {
        read_health(results, status);
        return true;
    }
    *fault = atol_fault_of_job(results);
    if (fault->text[0] == '\0' || is_ready(results, TASK_LAST_NEEDED))
        *fault = atol_fault_of_gap(missing);
    return false;
}
