#include "wire/report.h"

#include "base/calendar.h"
#include "base/json_write.h"
#include "wire/fields.h"

static const char unstated[] = "unstated";

static const char *payment_name(enum share share)
{
    static const char *const names[1 + PAYMENT_TYPE_COUNT] = {unstated,  "cash",   "cashless",
                                                              "prepaid", "credit", "barter"};

    return share - SHARE_PAYMENT < COUNT_OF(names) ? names[share - SHARE_PAYMENT] : unstated;
}

static const char *rate_name(enum share share)
{
    for (const struct choice *rate = fields_vat_rates; rate->name != NULL; rate++)
        if (SHARE_VAT + rate->number == share)
            return rate->name;
    return unstated;
}

/* Whether money came in or went out. A reversal moves none: it cancels a surplus document. */
static int64_t direction_of(const struct heading *heading)
{
    static const int64_t directions[] = {[OPERATION_SELL] = 1,
                                         [OPERATION_SELL_REFUND] = -1,
                                         [OPERATION_BUY] = -1,
                                         [OPERATION_BUY_REFUND] = 1};

    return heading->is_reversal ? 0 : directions[heading->operation];
}

void report_write_row(struct buffer *out, const struct grouping *grouping,
                      const struct report_row *row)
{
    const struct heading *heading = &row->line.heading;
    const struct figures *figures = &row->line.figures;
    int64_t day_s = (int64_t)heading->day * DAY_S;

    json_open_object(out, NULL);
    if (grouping->period == PERIOD_DAY)
        json_put_text(out, "day", calendar_format(day_s, "%Y-%m-%d").text);
    if (grouping->period == PERIOD_MONTH)
        json_put_text(out, "month", calendar_format(day_s, "%Y-%m").text);
    json_put_optional(out, "pool", row->pool);
    json_put_optional(out, "fn_number", row->serial);
    json_put_text(out, "operation",
                  receipt_operation_name(heading->operation, heading->is_correction));
    if (heading->is_reversal)
        json_put_boolean(out, "reversal", true);
    if (grouping->split == SHARE_VAT)
        json_put_text(out, "vat", rate_name(heading->share));
    if (grouping->split == SHARE_PAYMENT)
        json_put_text(out, "payment", payment_name(heading->share));
    json_put_integer(out, "receipts", figures->receipts);
    json_put_decimal(out, "sum", figures->kopecks, 2);
    if (grouping->split != SHARE_PAYMENT)
        json_put_decimal(out, "vat_sum", figures->vat_kopecks, 2);
    json_put_decimal(out, "net", direction_of(heading) * figures->kopecks, 2);
    json_close_object(out);
}
