#include "fiscal/vat.h"

#include "fiscal/tlv.h"

static const struct {
    int64_t percent;
    uint16_t total_tag;
} rates[VAT_RATE_END] = {
    [VAT_20] = {20, TAG_VAT_20},
    [VAT_10] = {10, TAG_VAT_10},
    [VAT_120] = {20, TAG_VAT_120},
    [VAT_110] = {10, TAG_VAT_110},
    [VAT_0] = {0, TAG_TURNOVER_0},
    [VAT_NONE] = {0, TAG_TURNOVER_NO_VAT},
    [VAT_5] = {5},
    [VAT_7] = {7},
    [VAT_105] = {5},
    [VAT_107] = {7},
    [VAT_22] = {22},
    [VAT_122] = {22},
};

bool vat_is_charged(enum vat_rate rate)
{
    return rates[rate].percent > 0;
}

int64_t vat_within(enum vat_rate rate, int64_t gross_kopecks)
{
    int64_t percent = rates[rate].percent;

    return (2 * gross_kopecks * percent + 100 + percent) / (2 * (100 + percent));
}

int64_t vat_recorded(enum vat_rate rate, int64_t gross_kopecks)
{
    return vat_is_charged(rate) ? vat_within(rate, gross_kopecks) : gross_kopecks;
}

int64_t vat_turnover(enum vat_rate rate, int64_t recorded_kopecks)
{
    int64_t percent = rates[rate].percent;

    return percent > 0 ? recorded_kopecks * (100 + percent) / percent : recorded_kopecks;
}

uint16_t vat_total_tag(enum vat_rate rate)
{
    return rates[rate].total_tag;
}

int64_t vat_total(struct bytes receipt, enum vat_rate rate)
{
    struct tlv total;

    if (rates[rate].total_tag != 0) {
        total = tlv_find(receipt, rates[rate].total_tag);
        return total.tag != 0 ? tlv_number(total) : -1;
    }
    for (struct bytes list = tlv_find(receipt, TAG_VAT_TOTALS).value; tlv_next(&list, &total);)
        if (tlv_number(tlv_find(total.value, TAG_VAT_RATE)) == rate)
            return tlv_number(tlv_find(total.value, TAG_VAT_TOTAL_SUM));
    return -1;
}
