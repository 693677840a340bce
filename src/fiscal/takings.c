#include "fiscal/takings.h"

#include "fiscal/tlv.h"

static void add_items(struct bytes receipt, struct figures *by_rate)
{
    for (struct tlv item; tlv_next(&receipt, &item);) {
        int64_t rate = item.tag == TAG_ITEM ? tlv_number(tlv_find(item.value, TAG_VAT_RATE)) : 0;

        if (rate >= VAT_20 && rate < VAT_RATE_END) {
            by_rate[rate].receipts = 1;
            by_rate[rate].kopecks += tlv_number(tlv_find(item.value, TAG_SUM));
        }
    }
}

/* A correction without items gives a rate's tax or its turnover, and never both. */
static void add_recorded_totals(struct bytes receipt, struct figures *by_rate)
{
    for (enum vat_rate rate = VAT_20; rate <= VAT_122; rate++) {
        int64_t recorded = vat_total(receipt, rate);

        if (recorded >= 0)
            by_rate[rate] = vat_is_charged(rate) ? (struct figures){1, 0, recorded}
                                                 : (struct figures){1, recorded, 0};
    }
}

static void leave_rest_unstated(struct figures *split, size_t count, int64_t total_kopecks)
{
    bool is_stated = false;

    split->kopecks = total_kopecks;
    for (size_t i = 1; i < count; i++) {
        split->kopecks -= split[i].kopecks;
        is_stated |= split[i].receipts != 0;
    }
    split->receipts = split->kopecks != 0 || !is_stated;
}

struct takings takings_of(struct bytes receipt, int64_t total_kopecks)
{
    static const uint16_t payment_tags[PAYMENT_TYPE_COUNT] = {PAYMENT_TAGS};
    struct takings takings = {{[SHARE_WHOLE] = {1, total_kopecks}}};
    struct figures *by_payment = &takings.shares[SHARE_PAYMENT];
    struct figures *by_rate = &takings.shares[SHARE_VAT];

    for (size_t type = 0; type < PAYMENT_TYPE_COUNT; type++) {
        int64_t paid = tlv_number(tlv_find(receipt, payment_tags[type]));

        by_payment[1 + type] = (struct figures){paid != 0, paid};
    }
    add_items(receipt, by_rate);
    if (!tlv_has(receipt, TAG_ITEM))
        add_recorded_totals(receipt, by_rate);
    for (enum vat_rate rate = VAT_20; rate <= VAT_122; rate++) {
        if (by_rate[rate].kopecks != 0)
            by_rate[rate].vat_kopecks = vat_within(rate, by_rate[rate].kopecks);
        takings.shares[SHARE_WHOLE].vat_kopecks += by_rate[rate].vat_kopecks;
    }
    leave_rest_unstated(by_payment, 1 + PAYMENT_TYPE_COUNT, total_kopecks);
    leave_rest_unstated(by_rate, VAT_RATE_END, total_kopecks);
    return takings;
}
