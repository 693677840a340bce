#include "emulator/till.h"

#include "fiscal/tlv.h"

enum {
    OFD_WARNING_DAYS = 2,
    OFD_BLOCKING_DAYS = 30,
    FOREIGN_KOPECKS = 77777,
    RATE_WITHOUT_VAT = 6,
    METHOD_FULL_PAYMENT = 4,
};

static uint64_t hash_text(const char *text)
{
    uint64_t hash = 0;

    for (; *text != '\0'; text++)
        hash = faults_mix(hash ^ (uint8_t)*text);
    return hash;
}

struct local_time till_clock_at(const struct till *till, int64_t at_ms)
{
    struct loop *loop = till->shared->loop;
    int64_t gained_ms = (at_ms - till->drift_since_ms) * till->settings.clock_drift_ppm / 1000000;
    int64_t unix_s = (loop_wall_ms(loop) + at_ms - loop_now_ms(loop) + gained_ms) / SECOND_MS;

    return (struct local_time){unix_s + till->settings.clock_skew_s + TILL_ZONE_S, TILL_ZONE_S,
                               true};
}

struct local_time till_clock(const struct till *till)
{
    return till_clock_at(till, loop_now_ms(till->shared->loop));
}

static uint32_t last_confirmed(const struct till *till)
{
    int64_t passed_ms = loop_now_ms(till->shared->loop) - till->confirmed_ms;
    int64_t each_ms = till->settings.ofd_confirm_ms;
    uint32_t last = till_archive_last(&till->archive);

    if (till->settings.ofd_silent_days > 0)
        return till->confirmed;
    return each_ms == 0 ? last : (uint32_t)lesser(last, till->confirmed + passed_ms / each_ms);
}

/* Comes before anything that changes the OFD's work. It gains nothing from time spent idle. */
static void note_confirmed(struct till *till)
{
    uint32_t confirmed = last_confirmed(till);

    if (confirmed == till_archive_last(&till->archive) || till->settings.ofd_silent_days > 0)
        till->confirmed_ms = loop_now_ms(till->shared->loop);
    else
        till->confirmed_ms += (confirmed - till->confirmed) * till->settings.ofd_confirm_ms;
    till->confirmed = confirmed;
}

struct till_backlog till_backlog(const struct till *till)
{
    uint32_t first = last_confirmed(till) + 1, last = till_archive_last(&till->archive);
    int64_t silent_s = till->settings.ofd_silent_days * TILL_DAY_S;

    if (first > last)
        return (struct till_backlog){0};
    return (struct till_backlog){last - first + 1, first,
                                 silent_s > 0 ? till_clock(till).seconds - silent_s
                                              : till_archive_read(&till->archive, first).time_s};
}

enum shift_state till_shift_state(const struct till *till)
{
    if (!till->shift_is_open)
        return SHIFT_CLOSED;
    return loop_now_ms(till->shared->loop) < till->shift_ends_ms ? SHIFT_OPEN : SHIFT_EXPIRED;
}

unsigned till_warnings(const struct till *till)
{
    const struct till_settings *settings = &till->settings;
    bool is_nearly_full =
        till_archive_last(&till->archive) * INT64_C(100) >= settings->capacity * 99;

    return (settings->days_left <= 3 ? WARNING_REPLACE_NOW : 0U) |
           (settings->days_left <= 30 ? WARNING_REPLACE_SOON : 0U) |
           (is_nearly_full ? WARNING_MEMORY : 0U) |
           (settings->ofd_silent_days > OFD_WARNING_DAYS ? WARNING_OFD_OVERDUE : 0U) |
           (settings->broken ? WARNING_CRITICAL : 0U);
}

int64_t till_duration_ms(struct till *till)
{
    int64_t spread_ms = till->settings.delay_ms * till->shared->jitter_percent / 100;

    return till->settings.delay_ms - spread_ms + faults_roll(&till->faults, 2 * spread_ms + 1);
}

bool till_allows(const struct till *till, enum sheet_kind kind, struct refusal *refusal)
{
    const struct till_settings *settings = &till->settings;
    bool opens_shift = sheet_has_money(kind) && !till->shift_is_open;

    if (settings->broken)
        return REFUSE(refusal, REFUSAL_DRIVE_BROKEN, "the drive has a critical fault");
    /* A drive that is spent can still close its shift. */
    if (kind == SHEET_CLOSE_SHIFT)
        return till->shift_is_open || REFUSE(refusal, REFUSAL_SHIFT_CLOSED, "no shift is open");
    if (settings->days_left <= 0)
        return REFUSE(refusal, REFUSAL_DRIVE_EXPIRED, "the drive's life is over");
    if (till_archive_last(&till->archive) + opens_shift >= settings->capacity)
        return REFUSE(refusal, REFUSAL_DRIVE_FULL, "the drive is full");
    if (settings->ofd_silent_days >= OFD_BLOCKING_DAYS)
        return REFUSE(refusal, REFUSAL_OFD_OVERDUE, "the OFD has confirmed nothing for 30 days");
    if (till_shift_state(till) == SHIFT_EXPIRED)
        return REFUSE(refusal, REFUSAL_SHIFT_EXPIRED, "shift %u has expired", till->shift);
    if (kind == SHEET_OPEN_SHIFT && till->shift_is_open)
        return REFUSE(refusal, REFUSAL_SHIFT_OPEN, "shift %u is open", till->shift);
    return true;
}

bool till_prepare(const struct till *till, const struct till_draft *draft, struct sheet *sheet,
                  struct refusal *refusal)
{
    return till_allows(till, draft->kind, refusal) &&
           till_draft_complete(draft, &till->shared->seller, till_clock(till).seconds, sheet,
                               refusal);
}

/* The one place where a document moves the shift. */
static void count_document(struct till *till, enum sheet_kind kind)
{
    switch (kind) {
    case SHEET_REGISTRATION:
        till->shift = till->shift_receipts = 0;
        till->shift_is_open = false;
        break;
    case SHEET_OPEN_SHIFT:
        till->shift++;
        till->shift_receipts = 0;
        till->shift_is_open = true;
        break;
    case SHEET_CLOSE_SHIFT:
        till->shift_is_open = false;
        break;
    case SHEET_RECEIPT:
    case SHEET_CORRECTION:
        till->shift_receipts++;
        break;
    }
}

static void add_signature(const struct attributes *attributes, struct buffer *tags)
{
    uint32_t sign = attributes->sign;
    /* The sign that people see is the last four bytes, most significant first. */
    uint8_t sign_bytes[6] = {
        0x31,         0x04, (uint8_t)(sign >> 24), (uint8_t)(sign >> 16), (uint8_t)(sign >> 8),
        (uint8_t)sign};

    tlv_put_u32(tags, FFD_NUMBER, attributes->number);
    tlv_put_u32(tags, FFD_TIME, (uint32_t)attributes->time.seconds);
    tlv_put(tags, FFD_SIGN, bytes_of(sign_bytes, sizeof sign_bytes));
}

void till_add_short_tags(const struct attributes *attributes, struct buffer *tags)
{
    add_signature(attributes, tags);
    if (attributes->operation != OPERATION_UNKNOWN) {
        tlv_put_number(tags, FFD_OPERATION, attributes->operation);
        tlv_put_number(tags, FFD_TOTAL, attributes->total_kopecks);
    }
}

static void add_stamp(const struct till *till, const struct attributes *attributes,
                      struct buffer *tags)
{
    uint8_t registration[20];

    memset(registration, ' ', sizeof registration);
    memcpy(registration, till->registration, sizeof till->registration - 1);
    tlv_put(tags, FFD_SERIAL, bytes_of_text(attributes->serial));
    tlv_put(tags, FFD_REGISTRATION, bytes_of(registration, sizeof registration));
    if (attributes->shift != 0)
        tlv_put_u32(tags, FFD_SHIFT, attributes->shift);
    if (attributes->operation != OPERATION_UNKNOWN)
        tlv_put_u32(tags, FFD_NUMBER_IN_SHIFT, attributes->number_in_shift);
    add_signature(attributes, tags);
}

static void announce(struct till *till, const struct sheet *sheet,
                     const struct attributes *attributes, int64_t took_ms)
{
    struct till_shared *shared = till->shared;

    till->counters.documents++;
    till->counters.receipts += sheet_has_money(sheet->kind);
    if (shared->witness != NULL) {
        int64_t now_ms = loop_wall_ms(shared->loop);

        shared->witness(shared->context,
                        &(struct imprint){till->slot, sheet->kind, attributes,
                                          buffer_bytes(&sheet->tags), now_ms - took_ms, now_ms});
    }
}

/* Leaves the sheet as it was, so that it can be signed again. */
static struct attributes sign(struct till *till, struct sheet *sheet, int64_t took_ms)
{
    size_t unsigned_size = sheet->tags.size;

    note_confirmed(till);
    count_document(till, sheet->kind);
    if (sheet->kind == SHEET_OPEN_SHIFT)
        till->shift_ends_ms = loop_now_ms(till->shared->loop) + till->shared->shift_ms;

    struct attributes attributes = {
        .number = till_archive_last(&till->archive) + 1,
        .sign = (uint32_t)(1 + faults_roll(&till->faults, UINT32_MAX)),
        .shift = till->shift,
        .number_in_shift = till->shift_receipts,
        .time = till_clock(till),
        .operation = sheet->operation,
        .total_kopecks = sheet->total_kopecks,
    };
    attributes.time.seconds -= attributes.time.seconds % 60; /* a drive keeps no seconds */
    memcpy(attributes.serial, till->serial, sizeof attributes.serial);
    add_stamp(till, &attributes, &sheet->tags);
    CHECK(sheet->tags.size - unsigned_size <= DRAFT_STAMP_BYTES);
    till_archive_append(&till->archive,
                        &(struct archived_document){
                            sheet->kind, sheet->operation, (uint32_t)attributes.time.seconds,
                            attributes.sign, sheet->total_kopecks, buffer_bytes(&sheet->tags)});
    if (sheet->kind != SHEET_REGISTRATION)
        announce(till, sheet, &attributes, took_ms);
    sheet->tags.size = unsigned_size;
    return attributes;
}

static void sign_report(struct till *till, enum sheet_kind kind)
{
    struct till_shared *shared = till->shared;
    struct refusal refusal;

    CHECK(till_draft_complete(&(struct till_draft){kind}, &shared->seller, 0, &shared->report,
                              &refusal));
    (void)sign(till, &shared->report, 0);
}

void till_begin_receipt(struct till *till)
{
    if (!till->shift_is_open)
        sign_report(till, SHEET_OPEN_SHIFT);
}

struct attributes till_sign(struct till *till, struct sheet *sheet, int64_t took_ms)
{
    if (!sheet_has_money(sheet->kind))
        return sign(till, sheet, took_ms);
    till_begin_receipt(till);

    struct attributes attributes = sign(till, sheet, took_ms);
    if (faults_strike(&till->faults, FAULT_SHORT_RECORD, true))
        till_archive_shorten(&till->archive, attributes.number);
    return attributes;
}

bool till_read(const struct till *till, int64_t number, struct archived_document *entry,
               struct attributes *attributes, struct refusal *refusal)
{
    if (number < 1 || number > till_archive_last(&till->archive))
        return REFUSE(refusal, REFUSAL_NO_DOCUMENT, "the last document is %u",
                      till_archive_last(&till->archive));
    *entry = till_archive_read(&till->archive, (uint32_t)number);
    *attributes = (struct attributes){
        .number = (uint32_t)number,
        .sign = entry->sign,
        .time = {entry->time_s, TILL_ZONE_S, true},
        .operation = entry->operation,
        .total_kopecks = entry->total_kopecks,
    };
    memcpy(attributes->serial, till->serial, sizeof attributes->serial);
    return true;
}

/* Test drives begin with 9999. The port keeps two emulators on one machine apart. */
static void fit_drive(struct till *till)
{
    TEXT_FORMAT(till->serial, "9999%03u%05d%04d",
                (unsigned)((hash_text(till->shared->seller.inn) % 1000 + till->swaps) % 1000),
                till->port, till->slot);
    till->confirmed = 0;
    sign_report(till, SHEET_REGISTRATION);
    till->confirmed = 1;
}

void till_init(struct till *till, size_t archive_bytes)
{
    TEXT_FORMAT(till->registration, "0000000%05d%04d", till->port, till->slot);
    till->fresh = till->settings;
    till_archive_init(&till->archive, archive_bytes);
    fit_drive(till);
}

void till_clear(struct till *till)
{
    till_archive_clear(&till->spare.archive);
    till_archive_clear(&till->archive);
}

void till_change(struct till *till, const struct till_settings *settings)
{
    note_confirmed(till);
    if (settings->clock_drift_ppm != till->settings.clock_drift_ppm)
        till->drift_since_ms = loop_now_ms(till->shared->loop);
    till->settings = *settings;
}

void till_expire_shift(struct till *till)
{
    till->shift_ends_ms = lesser(till->shift_ends_ms, loop_now_ms(till->shared->loop));
}

/* Puts `drive` in, and returns the one that was there. */
static struct loose_drive exchange_drive(struct till *till, const struct loose_drive *drive)
{
    struct till_settings *settings = &till->settings;
    struct loose_drive old = {
        .archive = till->archive,
        .confirmed = last_confirmed(till),
        .shift = till->shift,
        .shift_receipts = till->shift_receipts,
        .shift_is_open = till->shift_is_open,
        .broken = settings->broken,
        .shift_ends_ms = till->shift_ends_ms,
        .capacity = settings->capacity,
        .days_left = settings->days_left,
    };

    TEXT_COPY(old.serial, till->serial);
    TEXT_COPY(till->serial, drive->serial);
    till->archive = drive->archive;
    till->confirmed = drive->confirmed;
    till->confirmed_ms = loop_now_ms(till->shared->loop);
    till->shift = drive->shift;
    till->shift_receipts = drive->shift_receipts;
    till->shift_is_open = drive->shift_is_open;
    till->shift_ends_ms = drive->shift_ends_ms;
    settings->broken = drive->broken;
    settings->capacity = drive->capacity;
    settings->days_left = drive->days_left;
    return old;
}

void till_swap_drive(struct till *till)
{
    struct loose_drive blank = {.capacity = till->fresh.capacity,
                                .days_left = till->fresh.days_left};

    till_archive_clear(&till->spare.archive);
    till_archive_init(&blank.archive, till->archive.budget_bytes);
    till->spare = exchange_drive(till, &blank);
    till->swaps++;
    fit_drive(till);
}

bool till_swap_back(struct till *till)
{
    if (till->spare.serial[0] == '\0')
        return false;
    till->spare = exchange_drive(till, &till->spare);
    return true;
}

void till_fill(struct till *till, int64_t last_number)
{
    while (till_archive_last(&till->archive) < last_number)
        sign_report(till, till->shift_is_open ? SHEET_CLOSE_SHIFT : SHEET_OPEN_SHIFT);
}

void till_wind_back(struct till *till, int64_t documents)
{
    uint32_t last = (uint32_t)greater(1, till_archive_last(&till->archive) - documents);

    note_confirmed(till);
    till_archive_truncate(&till->archive, last);
    till->confirmed = (uint32_t)lesser(till->confirmed, last);
    for (uint32_t number = 1; number <= last; number++)
        count_document(till, till_archive_read(&till->archive, number).kind);
}

static void add_foreign_item(struct buffer *tags, enum format format, int64_t kopecks)
{
    size_t opened = tlv_open(tags, FFD_ITEM);

    tlv_put(tags, FFD_NAME, bytes_of_text("Foreign sale"));
    tlv_put_number(tags, FFD_PRICE, kopecks);
    tlv_put_quantity(tags, FFD_QUANTITY, 1000000);
    tlv_put_number(tags, FFD_ITEM_SUM, kopecks);
    tlv_put_number(tags, FFD_VAT_RATE, RATE_WITHOUT_VAT);
    tlv_put_number(tags, FFD_METHOD, METHOD_FULL_PAYMENT);
    if (format == FORMAT_12)
        tlv_put_number(tags, FFD_UNIT, 0);
    CHECK(tlv_close(tags, opened));
}

bool till_sell_foreign(struct till *till, int64_t kopecks, struct bytes extra,
                       struct refusal *refusal)
{
    struct till_draft draft = {SHEET_RECEIPT, OPERATION_SELL, .payment_count = 1,
                               .payments = {{TENDER_CASH, kopecks}}};
    struct buffer tags = {0};
    struct sheet sheet = {0};

    add_foreign_item(&tags, till->shared->seller.format, kopecks);
    buffer_add(&tags, extra.data, extra.size);
    draft.tags = buffer_bytes(&tags);
    if (till_shift_state(till) == SHIFT_EXPIRED && till_allows(till, SHEET_CLOSE_SHIFT, refusal))
        sign_report(till, SHEET_CLOSE_SHIFT);

    bool is_allowed = till_prepare(till, &draft, &sheet, refusal);
    if (is_allowed) {
        till_begin_receipt(till);
        (void)sign(till, &sheet, 0);
    }
    buffer_clear(&sheet.tags);
    buffer_clear(&tags);
    return is_allowed;
}

void till_tempt_fate(struct till *till)
{
    struct refusal refusal;

    if (faults_strike(&till->faults, FAULT_DRIVE_SWAPPED, true))
        till_swap_drive(till);
    if (faults_strike(&till->faults, FAULT_DRIVE_WOUND_BACK, true))
        till_wind_back(till, 2);
    if (faults_strike(&till->faults, FAULT_FOREIGN_RECEIPT, true) &&
        !till_sell_foreign(till, FOREIGN_KOPECKS, (struct bytes){0}, &refusal))
        return; /* the receipt that follows is refused for the same reason */
    if (faults_strike(&till->faults, FAULT_SHIFT_EXPIRED, true)) {
        till_begin_receipt(till);
        till_expire_shift(till);
    }
}
