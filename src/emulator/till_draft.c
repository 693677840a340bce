#include "emulator/till_draft.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "fiscal/tlv.h"

enum {
    ITEM_BYTES_MAX = 1024,
    NESTING_MAX = 3,
    MILLION = 1000000,
    ZONES_AHEAD_S = 9 * 3600, /* how far the easternmost zone is ahead of the register's */
};

static const int64_t kopecks_max = (INT64_C(1) << 48) - 1;

/* By the code in tag 1199. A rate with no tag of its own is totalled in 1115. */
static const struct {
    int percent;
    uint16_t total_tag;
} rates[] = {
    [1] = {20, 1102}, [2] = {10, 1103}, [3] = {20, 1106}, [4] = {10, 1107},
    [5] = {0, 1104},  [6] = {0, 1105},  [7] = {5},        [8] = {7},
    [9] = {5},        [10] = {7},       [11] = {22},      [12] = {22},
};

/* What a structure cannot be without. */
static const struct {
    uint16_t tag, parts[6];
} needs[] = {
    {1059, {1030, 1079, 1023, 1043, 1199, 1214}},
    {1084, {1085, 1086}},
    {1119, {1199, 1120}},
    {1174, {1178}},
    {1235, {1082, 1236, 1237}},
    {1270, {1271, 1272, 1273}},
    {1291, {1293, 1294}},
};

struct work {
    const struct till_draft *draft;
    const struct registrant *seller;
    struct buffer *out;
    struct refusal *refusal;

    int64_t items, items_kopecks;
    size_t unstored_bytes; /* of tags that are shown, though a real drive does not hold them */
    bool has_marks, mark_failed;
    struct rate_total {
        int64_t items, gross_kopecks;
        int64_t given_kopecks;
        bool given;
    } by_rate[COUNT_OF(rates)];
};

struct tag_set {
    uint64_t bits[(FFD_END - FFD_FIRST + 63) / 64];
};

static bool set_has(const struct tag_set *set, uint16_t tag)
{
    return (set->bits[(tag - FFD_FIRST) / 64] >> (tag - FFD_FIRST) % 64 & 1) != 0;
}

static void set_add(struct tag_set *set, uint16_t tag)
{
    set->bits[(tag - FFD_FIRST) / 64] |= UINT64_C(1) << (tag - FFD_FIRST) % 64;
}

static struct decimal_text roubles(int64_t kopecks)
{
    return decimal_format(kopecks, 2);
}

static bool refuse_tag(struct work *work, uint16_t tag, const char *why)
{
    return REFUSE(work->refusal, tag == FFD_QUANTITY ? REFUSAL_QUANTITY : REFUSAL_FIELD,
                  "tag %u (%s) %s", tag, lexicon_entry(tag)->name, why);
}

static bool is_inn(struct bytes value)
{
    size_t digits = 0;

    while (digits < value.size && isdigit(value.data[digits]))
        digits++;
    return value.size == 12 &&
           (digits == 12 || (digits == 10 && memcmp(value.data + 10, "  ", 2) == 0));
}

static bool check_bounds(struct work *work, uint16_t tag, int64_t value, const char *unit)
{
    const struct lexicon_entry *entry = lexicon_entry(tag);

    return (value >= entry->least && value <= entry->most) ||
           REFUSE(work->refusal, REFUSAL_FIELD, "tag %u (%s) is %lld%s, and must be %u to %u", tag,
                  entry->name, (long long)value, unit, entry->least, entry->most);
}

static bool check_value(struct work *work, struct tlv element, enum lexicon_type type)
{
    switch (type) {
    case LEXICON_NUMBER:
        return check_bounds(work, element.tag, tlv_number(element), "");
    case LEXICON_MONEY:
        return tlv_number(element) <= kopecks_max || refuse_tag(work, element.tag, "is too large");
    case LEXICON_QUANTITY:
        return (element.value.size <= 8 && tlv_quantity(element) > 0) ||
               refuse_tag(work, element.tag, "must be above zero and fit 7 bytes");
    case LEXICON_TIME:
        return element.value.size == 4 || refuse_tag(work, element.tag, "must be 4 bytes");
    case LEXICON_INN:
        return is_inn(element.value) || refuse_tag(work, element.tag, "must be 10 or 12 digits");
    case LEXICON_TEXT:
    case LEXICON_BYTES:
    case LEXICON_STRUCTURE:
        return check_bounds(work, element.tag, (int64_t)element.value.size, " bytes");
    }
    UNREACHABLE();
}

static bool check_needs(struct work *work, uint16_t parent, const struct tag_set *seen)
{
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        for (size_t j = 0; needs[i].tag == parent && j < COUNT_OF(needs[i].parts); j++)
            if (needs[i].parts[j] != 0 && !set_has(seen, needs[i].parts[j]))
                return refuse_tag(work, needs[i].parts[j], "is missing");
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than NESTING_MAX */
static bool check_list(struct work *work, uint16_t parent, struct bytes list, int depth)
{
    struct tag_set seen = {0};
    struct tlv element;

    while (tlv_next(&list, &element)) {
        const struct lexicon_entry *entry = lexicon_entry(element.tag);

        if (entry == NULL || depth == NESTING_MAX)
            return REFUSE(work->refusal, REFUSAL_FIELD, "tag %u is not known here", element.tag);
        if (entry->is_own)
            return refuse_tag(work, element.tag, "is for the register to write");
        if (entry->only != 0 && entry->only != work->seller->format)
            return refuse_tag(work, element.tag, "is not in this drive's format");
        if (set_has(&seen, element.tag) && !entry->repeats)
            return refuse_tag(work, element.tag, "may appear only once");
        set_add(&seen, element.tag);
        if (entry->type == LEXICON_STRUCTURE &&
            !check_list(work, element.tag, element.value, depth + 1))
            return false;
        if (!check_value(work, element, entry->type))
            return false;
    }
    if (list.size > 0)
        return REFUSE(work->refusal, REFUSAL_FIELD, "a list of tags is cut short");
    return check_needs(work, parent, &seen);
}

/* To the nearest kopeck, halves up. */
static int64_t vat_inside(int64_t gross_kopecks, int64_t rate)
{
    int64_t percent = rates[rate].percent;

    return (2 * gross_kopecks * percent + 100 + percent) / (2 * (100 + percent));
}

/* At a rate without tax, callers give either zero or the turnover. */
static bool check_vat(struct work *work, int64_t rate, int64_t gross_kopecks, int64_t given_kopecks,
                      int64_t slack_kopecks)
{
    int64_t kopecks = vat_inside(gross_kopecks, rate);

    if (rates[rate].percent == 0 ? given_kopecks == 0 || given_kopecks == gross_kopecks
                                 : llabs(given_kopecks - kopecks) <= slack_kopecks)
        return true;
    return REFUSE(work->refusal, REFUSAL_VAT, "the VAT in %s at rate %d is %s, not %s",
                  roubles(gross_kopecks).text, (int)rate, roubles(kopecks).text,
                  roubles(given_kopecks).text);
}

static bool check_item_sum(struct work *work, struct bytes item, int64_t kopecks)
{
    int64_t price = tlv_number(tlv_find(item, FFD_PRICE));
    int64_t quantity = tlv_quantity(tlv_find(item, FFD_QUANTITY)), product;

    if (!__builtin_mul_overflow(price, quantity, &product) &&
        !__builtin_add_overflow(product, MILLION / 2, &product) &&
        llabs(product / MILLION - kopecks) <= 1)
        return true;
    return REFUSE(work->refusal, REFUSAL_SUM, "item %d: %s times %s is not %s", (int)work->items,
                  roubles(price).text, decimal_format_short(quantity, TLV_QUANTITY_SCALE).text,
                  roubles(kopecks).text);
}

/* A receipt gets the code's identifying part: in a GS1 code, its GTIN (01) and serial (21). */
static void add_product_code(struct buffer *out, struct bytes mark)
{
    const uint8_t *separator = memchr(mark.data, 0x1D, mark.size);
    bool is_gs1 =
        mark.size > 18 && memcmp(mark.data, "01", 2) == 0 && memcmp(mark.data + 16, "21", 2) == 0;
    uint16_t tag = is_gs1 ? FFD_CODE_GS1M : FFD_CODE_UNRECOGNISED;
    int64_t size = separator == NULL ? (int64_t)mark.size : separator - mark.data;
    size_t opened = tlv_open(out, FFD_PRODUCT_CODES);

    tlv_put(out, tag, bytes_of(mark.data, (size_t)lesser(size, lexicon_entry(tag)->most)));
    CHECK(tlv_close(out, opened));
}

static void complete_mark(struct work *work, struct bytes item, struct bytes mark)
{
    struct tlv check = tlv_find(item, FFD_MARK_CHECK);
    int64_t result = work->draft->checks_marks ? FFD_MARK_PASSED : 0;

    if (check.tag == 0)
        tlv_put_number(work->out, FFD_MARK_CHECK, result);
    else
        result = tlv_number(check);
    if (!tlv_has(item, FFD_PRODUCT_CODES))
        add_product_code(work->out, mark);
    work->has_marks = true;
    work->mark_failed |= result != FFD_MARK_PASSED;
}

static bool complete_item(struct work *work, struct bytes item)
{
    int64_t kopecks = tlv_number(tlv_find(item, FFD_ITEM_SUM));
    int64_t rate = tlv_number(tlv_find(item, FFD_VAT_RATE));
    struct tlv vat = tlv_find(item, FFD_ITEM_VAT), mark = tlv_find(item, FFD_MARK), element;
    size_t opened = tlv_open(work->out, FFD_ITEM), start = work->out->size, unstored = 0;

    work->items++;
    if (work->seller->format == FORMAT_12 && !tlv_has(item, FFD_UNIT))
        return refuse_tag(work, FFD_UNIT, "is missing");
    if (!check_item_sum(work, item, kopecks) ||
        (vat.tag != 0 && !check_vat(work, rate, kopecks, tlv_number(vat), 1)))
        return false;
    for (struct bytes rest = item; tlv_next(&rest, &element);) {
        if (element.tag == FFD_MARK || element.tag == FFD_MARK_STATUS)
            unstored += TLV_HEADER_SIZE + element.value.size;
        if (element.tag != FFD_ITEM_VAT)
            tlv_put(work->out, element.tag, element.value);
    }
    if (rates[rate].percent != 0)
        tlv_put_number(work->out, FFD_ITEM_VAT,
                       vat.tag != 0 ? tlv_number(vat) : vat_inside(kopecks, rate));
    if (work->seller->format == FORMAT_12 && !tlv_has(item, FFD_ITEM_KIND))
        tlv_put_number(work->out, FFD_ITEM_KIND, 1);
    if (mark.tag != 0)
        complete_mark(work, item, mark.value);
    if (work->out->size - start - unstored > ITEM_BYTES_MAX || !tlv_close(work->out, opened))
        return REFUSE(work->refusal, REFUSAL_FIELD, "item %d is over %d bytes", (int)work->items,
                      ITEM_BYTES_MAX);

    work->unstored_bytes += unstored;
    work->by_rate[rate].items++;
    work->by_rate[rate].gross_kopecks += kopecks;
    work->items_kopecks += kopecks;
    return work->items_kopecks <= kopecks_max || refuse_tag(work, FFD_TOTAL, "is too large");
}

static bool note_vat_total(struct work *work, struct bytes parts)
{
    struct rate_total *total = &work->by_rate[tlv_number(tlv_find(parts, FFD_VAT_RATE))];

    if (total->given)
        return REFUSE(work->refusal, REFUSAL_VAT, "a rate has two VAT totals");
    total->given = true;
    total->given_kopecks = tlv_number(tlv_find(parts, FFD_VAT_SUM));
    return true;
}

static bool take_tags(struct work *work)
{
    struct tlv element;

    for (struct bytes rest = work->draft->tags; tlv_next(&rest, &element);) {
        if (element.tag == FFD_ITEM) {
            if (!complete_item(work, element.value))
                return false;
        } else if (element.tag == FFD_VAT_TOTAL) {
            if (!note_vat_total(work, element.value))
                return false;
        } else if (element.tag != FFD_TOTAL) {
            tlv_put(work->out, element.tag, element.value);
        }
    }
    return true;
}

/* The caller's own figure is kept where it is close enough, or there are no items to judge by. */
static bool settle_rate(struct work *work, int64_t rate, int64_t *kopecks)
{
    const struct rate_total *total = &work->by_rate[rate];

    if (work->items == 0) {
        *kopecks = total->given_kopecks;
        return true;
    }
    if (rates[rate].percent == 0)
        *kopecks = total->gross_kopecks;
    else
        *kopecks = total->given ? total->given_kopecks : vat_inside(total->gross_kopecks, rate);
    return !total->given ||
           check_vat(work, rate, total->gross_kopecks, total->given_kopecks, total->items);
}

static bool add_vat_totals(struct work *work)
{
    size_t list = 0;
    bool listing = false;

    for (int64_t rate = 1; rate < (int64_t)COUNT_OF(rates); rate++) {
        int64_t kopecks;

        if (work->by_rate[rate].items == 0 && !work->by_rate[rate].given)
            continue;
        if (!settle_rate(work, rate, &kopecks))
            return false;
        if (rates[rate].total_tag != 0) {
            tlv_put_number(work->out, rates[rate].total_tag, kopecks);
            continue;
        }
        if (!listing)
            list = tlv_open(work->out, FFD_VAT_TOTALS);
        listing = true;

        size_t opened = tlv_open(work->out, FFD_VAT_TOTAL);
        tlv_put_number(work->out, FFD_VAT_RATE, rate);
        tlv_put_number(work->out, FFD_VAT_SUM, kopecks);
        CHECK(tlv_close(work->out, opened));
    }
    CHECK(!listing || tlv_close(work->out, list));
    return true;
}

/* Kopecks may be taken off the sum of the items, but never a rouble. */
static bool add_total(struct work *work, int64_t *kopecks)
{
    struct tlv given = tlv_find(work->draft->tags, FFD_TOTAL);
    int64_t sum = work->items_kopecks;

    for (size_t i = 0; work->items == 0 && i < work->draft->payment_count; i++)
        sum += lesser(work->draft->payments[i].kopecks, kopecks_max + 1);
    *kopecks = given.tag != 0 ? tlv_number(given) : sum;
    if (*kopecks > kopecks_max)
        return refuse_tag(work, FFD_TOTAL, "is too large");
    if (work->items > 0 && (*kopecks > sum || *kopecks / 100 != sum / 100))
        return REFUSE(work->refusal, REFUSAL_SUM, "the total is %s, but the items come to %s",
                      roubles(*kopecks).text, roubles(sum).text);
    tlv_put_number(work->out, FFD_TOTAL, *kopecks);
    return true;
}

/* Only cash may exceed what is still due, and it is recorded net of the change. */
static bool add_payments(struct work *work, int64_t due_kopecks)
{
    int64_t paid[TENDER_COUNT] = {0};

    for (size_t i = 0; i < work->draft->payment_count; i++) {
        struct draft_payment payment = work->draft->payments[i];

        if (payment.kopecks > due_kopecks && payment.tender != TENDER_CASH)
            return REFUSE(work->refusal, REFUSAL_OVERPAID, "payment %zu is %s, with %s due", i + 1,
                          roubles(payment.kopecks).text, roubles(due_kopecks).text);
        payment.kopecks = lesser(payment.kopecks, due_kopecks);
        paid[payment.tender] += payment.kopecks;
        due_kopecks -= payment.kopecks;
    }
    if (due_kopecks > 0)
        return REFUSE(work->refusal, REFUSAL_UNDERPAID, "%s is unpaid", roubles(due_kopecks).text);
    if (paid[TENDER_CASHLESS] == 0 && tlv_has(work->draft->tags, FFD_CASHLESS_DETAILS))
        return refuse_tag(work, FFD_CASHLESS_DETAILS, "needs a cashless payment");
    for (int tender = 0; tender < TENDER_COUNT; tender++)
        tlv_put_number(work->out, lexicon_tender_tag((enum tender)tender), paid[tender]);
    return true;
}

static bool add_tax_system(struct work *work)
{
    struct tlv given = tlv_find(work->draft->tags, FFD_TAX_SYSTEM);
    unsigned bit = (unsigned)tlv_number(given);

    if (given.tag == 0)
        tlv_put_number(work->out, FFD_TAX_SYSTEM, work->seller->default_tax_system);
    else if ((bit & (bit - 1)) != 0 || (bit & work->seller->tax_systems) == 0)
        return REFUSE(work->refusal, REFUSAL_TAX_SYSTEM, "tax system %u is not registered", bit);
    return true;
}

static bool check_correction(struct work *work, int64_t now_s)
{
    const struct till_draft *draft = work->draft;
    struct tlv grounds = tlv_find(draft->tags, FFD_GROUNDS);

    if (!tlv_has(draft->tags, FFD_CORRECTION_TYPE))
        return refuse_tag(work, FFD_CORRECTION_TYPE, "is missing");
    if (grounds.tag == 0)
        return refuse_tag(work, FFD_GROUNDS_DATE, "is missing");
    if (tlv_number(tlv_find(grounds.value, FFD_GROUNDS_DATE)) > now_s + ZONES_AHEAD_S)
        return refuse_tag(work, FFD_GROUNDS_DATE, "is in the future");
    if (work->seller->format == FORMAT_105 &&
        (work->items > 0 ||
         (draft->operation != OPERATION_SELL && draft->operation != OPERATION_BUY)))
        return REFUSE(work->refusal, REFUSAL_FIELD,
                      "in format 1.05 a correction is a sale or a payout, without items");
    return true;
}

static bool complete_receipt(struct work *work, int64_t now_s, int64_t *total_kopecks)
{
    const struct till_draft *draft = work->draft;
    bool is_correction = draft->kind == SHEET_CORRECTION;

    if (is_correction && !check_correction(work, now_s))
        return false;
    if (work->items == 0 && !(is_correction && work->seller->format == FORMAT_105))
        return refuse_tag(work, FFD_ITEM, "is missing");
    if (!tlv_has(draft->tags, FFD_CONTACT) &&
        (draft->electronic || tlv_number(tlv_find(draft->tags, FFD_INTERNET)) != 0))
        return refuse_tag(work, FFD_CONTACT, "is needed on an electronic or internet receipt");
    tlv_put_number(work->out, FFD_OPERATION, draft->operation);
    if (work->has_marks)
        tlv_put_number(work->out, FFD_MARK_FAILED, work->mark_failed);
    return add_tax_system(work) && add_total(work, total_kopecks) &&
           add_payments(work, *total_kopecks) && add_vat_totals(work);
}

bool till_draft_complete(const struct till_draft *draft, const struct registrant *seller,
                         int64_t now_s, struct sheet *sheet, struct refusal *refusal)
{
    struct work work = {draft, seller, &sheet->tags, refusal};

    *sheet = (struct sheet){draft->kind, draft->operation, .tags = sheet->tags};
    sheet->tags.size = 0;
    registrant_add_tags(seller, &sheet->tags, draft->tags);
    if (!check_list(&work, 0, draft->tags, 0) || !take_tags(&work))
        return false;
    if (sheet_has_money(draft->kind) && !complete_receipt(&work, now_s, &sheet->total_kopecks))
        return false;

    size_t size = sheet->tags.size - work.unstored_bytes + DRAFT_STAMP_BYTES;
    return size <= DRAFT_BYTES_MAX ||
           REFUSE(refusal, REFUSAL_FIELD, "the document is %zu bytes, and a drive takes %d", size,
                  DRAFT_BYTES_MAX);
}
