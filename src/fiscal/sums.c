#include "fiscal/sums.h"

#include <stdlib.h>

#include "fiscal/tlv.h"
#include "fiscal/vat.h"

#define ROUBLES(kopecks) (sums_roubles(kopecks).text)

/* Stands for a figure that a fault, already reported, keeps from being known. */
enum { UNKNOWN = -1 };

enum { MILLION = 1000000, PAYMENT_CASH = 0, PAYMENT_CASHLESS = 1 };

static const uint16_t payment_tags[] = {PAYMENT_TAGS};

/* A sum for each VAT rate, and how many lines went into it. */
struct by_rate {
    int64_t kopecks[VAT_RATE_END], lines[VAT_RATE_END];
    bool is_partial; /* a line was faulty */
};

static int64_t add_known(int64_t sum, int64_t kopecks)
{
    return sum == UNKNOWN || kopecks == UNKNOWN ? UNKNOWN : sum + kopecks;
}

/* Items and the total */

/* Halves up. Anything past the limit may come out as one kopeck past it. */
static int64_t product_of(const struct part *item)
{
    int64_t price = draft_number(item, TAG_PRICE), quantity = draft_number(item, TAG_QUANTITY);
    int64_t product;

    if (price == UNKNOWN || quantity == UNKNOWN)
        return UNKNOWN;
    if (__builtin_mul_overflow(price, quantity, &product))
        return MONEY_MAX_KOPECKS + 1;
    return product / MILLION + (product % MILLION >= MILLION / 2);
}

static const char *as_sent(struct draft *draft, const struct part *part)
{
    if (part->original != NULL)
        return part->original;
    return arena_copy_text(draft->arena,
                           part->tag == TAG_PRICE
                               ? ROUBLES(part->number)
                               : decimal_format_short(part->number, TLV_QUANTITY_SCALE).text);
}

/* What rounding takes off a price is multiplied by the quantity, and the other way round. */
static bool check_rounding(struct draft *draft, const struct part *item, int64_t product)
{
    __extension__ typedef __int128 wide;
    static const int64_t kopeck = INT64_C(10000000000000); /* in the unrounded product */
    struct part *price = draft_find(item, TAG_PRICE), *quantity = draft_find(item, TAG_QUANTITY);

    /* A price that is off by no more than noise is borne out by a sum that fits it. */
    if (quantity->original == NULL &&
        (price->original == NULL || (price->rounding == 0 && draft_find(item, TAG_SUM) != NULL)))
        return true;

    wide exact = ((wide)price->unrounded * quantity->unrounded + kopeck / 2) / kopeck;
    return llabs((int64_t)exact - product) <= 1 ||
           draft_refuse(draft, price->original != NULL ? price : quantity,
                        "%s × %s = %s, but rounded for a drive they make %s; give a price in whole "
                        "kopecks and a quantity of up to 6 decimals, in a larger unit if need be",
                        as_sent(draft, price), as_sent(draft, quantity), ROUBLES((int64_t)exact),
                        ROUBLES(product));
}

static void refuse_item_sum(struct draft *draft, const struct part *item, struct part *sum,
                            int64_t product)
{
    const struct part *quantity = draft_find(item, TAG_QUANTITY);
    bool is_under_a_kopeck_each = llabs(sum->number - product) * MILLION < quantity->number;

    draft_refuse(draft, sum, "is %s, but %s × %s = %s; they may differ by a kopeck at most, so %s",
                 ROUBLES(sum->number), as_sent(draft, draft_find(item, TAG_PRICE)),
                 as_sent(draft, quantity), ROUBLES(product),
                 is_under_a_kopeck_each
                     ? "split the item into two lines, with prices a kopeck apart"
                     : "a discount belongs in the price");
}

static int64_t settle_item(struct draft *draft, struct part *item)
{
    struct part *sum = draft_find(item, TAG_SUM);
    int64_t product = product_of(item);

    if (product > MONEY_MAX_KOPECKS) {
        draft_refuse(draft, item, "price times quantity is over the limit of %s",
                     ROUBLES(MONEY_MAX_KOPECKS));
        return UNKNOWN;
    }
    if (product == UNKNOWN || !check_rounding(draft, item, product))
        return UNKNOWN;
    if (sum == NULL)
        return draft_add_number(draft, item, TAG_SUM, product)->number;
    if (!sum->is_faulty && llabs(sum->number - product) > 1)
        refuse_item_sum(draft, item, sum, product);
    return sum->is_faulty ? UNKNOWN : sum->number;
}

static bool is_total_of(int64_t total, int64_t items_sum)
{
    return total <= items_sum && total / 100 == items_sum / 100;
}

/* The item's sum, if the caller's fraction of a kopeck could as well have gone by `step`. */
static struct part *movable_sum(const struct part *item, int step)
{
    struct part *sum = draft_find(item, TAG_SUM);

    return sum->rounding == -step && llabs(sum->number + step - product_of(item)) <= 1 ? sum : NULL;
}

/*
 * Some clients round nothing, so their total is the rounded sum of fractions, which can miss the
 * sum of the rounded items. Rounding some items the other way closes that gap, if anything does.
 */
static bool spread_rounding(struct draft *draft, const struct part *first, int64_t gap)
{
    int step = gap > 0 ? 1 : -1;
    int64_t movable = 0;

    for (const struct part *item = first; item != NULL; item = draft_next(item))
        movable += movable_sum(item, step) != NULL;
    if (2 * llabs(gap) > movable + 1) /* each was moved by half a kopeck at most */
        return false;
    for (const struct part *item = first; item != NULL && gap != 0; item = draft_next(item)) {
        struct part *sum = movable_sum(item, step);

        if (sum == NULL)
            continue;
        sum->number += step;
        gap -= step;
        draft_warn(draft, &sum->place, "rounded to %s, so that the items make the total",
                   ROUBLES(sum->number));
    }
    return true;
}

/* Where an item's sum is not its product, either may be the right one. */
static void check_total_both_ways(struct draft *draft, const struct part *first, struct part *total)
{
    int64_t sums = 0, mended = 0, slack = 0;

    for (const struct part *item = first; item != NULL; item = draft_next(item)) {
        const struct part *sum = draft_find(item, TAG_SUM);
        int64_t product = product_of(item);

        if (item->is_faulty || product == UNKNOWN || sum == NULL || sum->type != PART_NUMBER)
            return;
        sums += sum->number;
        mended += sum->is_faulty ? product : sum->number;
        slack += sum->is_faulty; /* the right sum may be a kopeck from the product */
    }

    int64_t nearest = greater(total->number, mended - slack);
    if (!is_total_of(total->number, sums) &&
        (nearest > mended + slack || !is_total_of(total->number, nearest)))
        draft_refuse(draft, total,
                     "is %s, but the items add up to %s by their sums, and to %s with price times "
                     "quantity in place of each wrong sum",
                     ROUBLES(total->number), ROUBLES(sums), ROUBLES(mended));
}

static int64_t settle_total(struct draft *draft, struct part *first)
{
    struct part *total = draft_find(&draft->receipt, TAG_TOTAL);
    int64_t sum = 0;

    for (struct part *item = first; item != NULL; item = draft_next(item))
        sum = add_known(sum, settle_item(draft, item));
    if (sum > MONEY_MAX_KOPECKS) {
        draft_refuse_at(draft, first->place.parent, "they add up to %s, over the limit of %s",
                        ROUBLES(sum), ROUBLES(MONEY_MAX_KOPECKS));
        return UNKNOWN;
    }
    if (total == NULL)
        return sum == UNKNOWN ? UNKNOWN
                              : draft_add_number(draft, &draft->receipt, TAG_TOTAL, sum)->number;
    if (sum == UNKNOWN && !total->is_faulty)
        check_total_both_ways(draft, first, total);
    if (sum != UNKNOWN && !total->is_faulty && !is_total_of(total->number, sum) &&
        !spread_rounding(draft, first, total->number - sum))
        draft_refuse(draft, total, "is %s, but the items add up to %s; %s", ROUBLES(total->number),
                     ROUBLES(sum),
                     total->number < sum
                         ? "only the kopecks may be dropped, so a discount belongs in the prices"
                         : "a delivery or a fee must be an item of its own");
    return total->is_faulty ? UNKNOWN : total->number;
}

/* Payments */

void sums_drop_idle_payments(struct draft *draft)
{
    struct part *payments = draft_find(&draft->receipt, DRAFT_PAYMENTS);

    if (payments == NULL)
        return;
    for (struct part **link = &payments->first; *link != NULL;) {
        if (draft_number(*link, DRAFT_PAYMENT_TYPE) < (int64_t)COUNT_OF(payment_tags) ||
            draft_number(*link, DRAFT_SUM) != 0) {
            link = &(*link)->next;
            continue;
        }
        draft_warn(draft, &(*link)->place,
                   "left out, since its sum is 0 and types 5 to 9 have no fiscal meaning");
        *link = (*link)->next;
        payments->newest = NULL;
    }
}

/* Adds the payments up by type. If `is_derivable`, a lone cashless one may omit its sum. */
static int64_t add_payments(struct draft *draft, const struct part *payments, int64_t total,
                            bool is_derivable, int64_t *by_type)
{
    int64_t paid = 0;

    for (struct part *payment = payments->first; payment != NULL; payment = payment->next) {
        int64_t type = draft_number(payment, DRAFT_PAYMENT_TYPE);
        int64_t sum = draft_number(payment, DRAFT_SUM);

        if (type >= (int64_t)COUNT_OF(payment_tags)) {
            draft_refuse(draft, draft_find(payment, DRAFT_PAYMENT_TYPE),
                         "types 5 to 9 have no fiscal meaning; give 0 (cash), 1 (cashless), "
                         "2 (prepaid), 3 (credit) or 4 (barter)");
        } else if (type != UNKNOWN && draft_find(payment, DRAFT_SUM) == NULL) {
            if (type == PAYMENT_CASHLESS && payments->first->next == NULL && is_derivable)
                sum = total;
            else
                draft_refuse(draft, payment,
                             "give its sum, which can be left out only where one cashless payment "
                             "makes the total");
        }
        if (type == UNKNOWN || type >= (int64_t)COUNT_OF(payment_tags))
            sum = UNKNOWN;
        if (sum != UNKNOWN)
            by_type[type] += sum;
        paid = add_known(paid, sum);
    }
    return paid;
}

static const char *payment_advice(int64_t paid, int64_t total, int64_t cash, bool has_total)
{
    if (paid > total)
        return paid - total <= cash ? "give cash net of change" : "they must be equal";
    if (!has_total && is_total_of(paid, total))
        return "to drop the kopecks, give the total";
    return "they must be equal, and a discount belongs in the prices";
}

static void check_transfers(struct draft *draft, int64_t cashless)
{
    struct part *transfers = draft_find(&draft->receipt, TAG_TRANSFERS);
    int64_t sum = 0;

    if (!draft_is_sound(transfers) || transfers->first == NULL)
        return;
    for (const struct part *one = transfers->first; one != NULL; one = one->next)
        sum = add_known(sum, draft_number(one, TAG_TRANSFER_SUM));
    if (cashless == 0)
        draft_refuse(draft, transfers, "nothing was paid cashless (type 1); leave these out");
    else if (sum != UNKNOWN && sum != cashless)
        draft_warn(draft, &transfers->place, "they add up to %s, but %s was paid cashless",
                   ROUBLES(sum), ROUBLES(cashless));
}

/* A correction without items may take its total from its payments. Returns the total. */
static int64_t settle_payments(struct draft *draft, int64_t total, bool has_total, bool has_items)
{
    struct part *receipt = &draft->receipt, *payments = draft_find(receipt, DRAFT_PAYMENTS);
    int64_t by_type[COUNT_OF(payment_tags)] = {0};

    if (!draft_is_sound(payments))
        return total;

    int64_t paid = add_payments(draft, payments, total, has_items || has_total, by_type);
    if (paid == UNKNOWN)
        return total;
    if (!has_items && !has_total) {
        if (paid > MONEY_MAX_KOPECKS)
            draft_refuse(draft, payments, "they add up to %s, over the limit of %s", ROUBLES(paid),
                         ROUBLES(MONEY_MAX_KOPECKS));
        total = draft_add_number(draft, receipt, TAG_TOTAL, paid)->number;
    }
    if (total != UNKNOWN && paid != total)
        draft_refuse(draft, payments, "they add up to %s, but the total is %s; %s", ROUBLES(paid),
                     ROUBLES(total), payment_advice(paid, total, by_type[PAYMENT_CASH], has_total));
    for (size_t type = 0; type < COUNT_OF(payment_tags); type++)
        if (by_type[type] > 0)
            draft_add_number(draft, receipt, payment_tags[type], by_type[type]);
    check_transfers(draft, by_type[PAYMENT_CASHLESS]);
    return total;
}

/* VAT */

/* Where no tax is charged, clients give either 0 or the turnover. */
static bool is_vat_of(int64_t claimed, enum vat_rate rate, int64_t gross, int64_t lines)
{
    return llabs(claimed - vat_within(rate, gross)) <= lines ||
           claimed == vat_recorded(rate, gross);
}

static void warn_of_vat(struct draft *draft, const struct place *place, int64_t claimed,
                        enum vat_rate rate, int64_t gross)
{
    if (vat_is_charged(rate))
        draft_warn(draft, place, "%s is not the VAT within %s; %s is formed", ROUBLES(claimed),
                   ROUBLES(gross), ROUBLES(vat_within(rate, gross)));
    else
        draft_warn(draft, place,
                   "%s is neither 0 nor the untaxed turnover; a turnover of %s is formed",
                   ROUBLES(claimed), ROUBLES(gross));
}

static void add_vat_total(struct draft *draft, enum vat_rate rate, int64_t kopecks, bool derived)
{
    struct part *receipt = &draft->receipt;

    if (vat_total_tag(rate) != 0) {
        draft_add_number(draft, receipt, vat_total_tag(rate), kopecks)->is_derived = derived;
        return;
    }

    struct part *totals = draft_find(receipt, TAG_VAT_TOTALS);
    if (totals == NULL)
        totals = draft_add(draft, receipt, TAG_VAT_TOTALS, &receipt->place);
    struct part *total = draft_add(draft, totals, TAG_VAT_TOTAL, &receipt->place);
    draft_add_number(draft, total, TAG_VAT_RATE, rate);
    draft_add_number(draft, total, TAG_VAT_TOTAL_SUM, kopecks);
    totals->is_derived = derived;
}

static struct by_rate add_by_rate(const struct part *first, uint16_t sum_tag)
{
    struct by_rate sums = {0};

    for (const struct part *line = first; line != NULL; line = draft_next(line)) {
        int64_t rate = draft_number(line, TAG_VAT_RATE), sum = draft_number(line, sum_tag);

        if (rate == UNKNOWN || sum == UNKNOWN) {
            sums.is_partial = true;
        } else {
            sums.kopecks[rate] += sum;
            sums.lines[rate]++;
        }
    }
    return sums;
}

static void settle_item_vat(struct draft *draft, struct part *item)
{
    enum vat_rate rate = (enum vat_rate)draft_number(item, TAG_VAT_RATE);
    int64_t gross = draft_number(item, TAG_SUM);
    const struct part *claimed = draft_find(item, DRAFT_SUM);

    if (draft_is_sound(claimed) && !is_vat_of(claimed->number, rate, gross, 1))
        warn_of_vat(draft, &claimed->place, claimed->number, rate, gross);
    if (vat_is_charged(rate))
        draft_add_number(draft, item, TAG_VAT_SUM, vat_within(rate, gross))->is_derived = true;
}

/* The shop's totals change nothing. */
static void check_claimed_totals(struct draft *draft, const struct by_rate *gross)
{
    struct part *first = draft_find(draft_find(&draft->receipt, DRAFT_VATS), DRAFT_VAT);
    struct by_rate claimed = add_by_rate(first, DRAFT_SUM);

    for (struct part *line = first; line != NULL; line = line->next) {
        int64_t rate = draft_number(line, TAG_VAT_RATE), sum = draft_number(line, DRAFT_SUM);

        if (rate == UNKNOWN || sum == UNKNOWN)
            continue;
        if (gross->lines[rate] == 0 && sum > 0)
            draft_warn(draft, &draft_find(line, TAG_VAT_RATE)->place,
                       "no item has this rate; the items' own rates are formed");
        else if (!is_vat_of(claimed.kopecks[rate], (enum vat_rate)rate, gross->kopecks[rate],
                            gross->lines[rate]))
            warn_of_vat(draft, &draft_find(line, DRAFT_SUM)->place, claimed.kopecks[rate],
                        (enum vat_rate)rate, gross->kopecks[rate]);
    }
}

static void settle_vat(struct draft *draft, struct part *first)
{
    struct by_rate gross = add_by_rate(first, TAG_SUM);

    if (gross.is_partial)
        return;
    for (struct part *item = first; item != NULL; item = draft_next(item))
        settle_item_vat(draft, item);
    for (enum vat_rate rate = VAT_20; rate <= VAT_122; rate++)
        if (gross.lines[rate] > 0)
            add_vat_total(draft, rate, vat_recorded(rate, gross.kopecks[rate]), true);
    check_claimed_totals(draft, &gross);
}

/*
 * Without items the shop's totals are all there is. Only where one rate covers the whole total
 * can an impossible figure be put right.
 */
static void settle_vat_without_items(struct draft *draft, int64_t total)
{
    struct part *vats = draft_find(&draft->receipt, DRAFT_VATS);
    struct part *first = draft_find(vats, DRAFT_VAT);
    struct by_rate claimed = add_by_rate(first, DRAFT_SUM);
    int64_t least_turnover = 0;

    for (struct part *line = first; line != NULL; line = line->next)
        if (!line->is_faulty && draft_find(line, DRAFT_SUM) == NULL)
            draft_refuse(draft, line, "give its sum, since there are no items to take it from");
    if (first == NULL || claimed.is_partial || total == UNKNOWN)
        return;
    for (enum vat_rate rate = VAT_20; rate <= VAT_122; rate++) {
        int64_t sum = claimed.kopecks[rate], most = vat_recorded(rate, total);
        int64_t slack = vat_is_charged(rate); /* a tax was rounded, and a turnover was not */
        bool alone = first->next == NULL, impossible = sum > most + slack;

        if (claimed.lines[rate] == 0)
            continue;
        if (impossible && !alone)
            draft_refuse(draft, vats,
                         "%s at one rate is more than the %s that a total of %s allows",
                         ROUBLES(sum), ROUBLES(most), ROUBLES(total));
        else if (impossible)
            warn_of_vat(draft, &draft_find(first, DRAFT_SUM)->place, sum, rate, total);
        if (alone && (impossible || (sum == 0 && !vat_is_charged(rate))))
            sum = most;
        add_vat_total(draft, rate, sum, false);
        least_turnover += vat_turnover(rate, greater(sum - slack, 0));
    }
    if (least_turnover > total && !vats->is_faulty)
        draft_warn(draft, &vats->place,
                   "together they need a turnover of at least %s, but the total is %s; they are "
                   "formed as given",
                   ROUBLES(least_turnover), ROUBLES(total));
}

/* Whether no line from `first` on names a rate other than `rate`. */
static bool agree_on(const struct part *first, int64_t rate)
{
    for (const struct part *line = first; line != NULL; line = draft_next(line))
        if (draft_find(line, TAG_VAT_RATE) != NULL && draft_number(line, TAG_VAT_RATE) != rate)
            return false;
    return true;
}

void sums_share_sole_rate(struct draft *draft)
{
    const struct part *vat = draft_find(draft_find(&draft->receipt, DRAFT_VATS), DRAFT_VAT);
    struct part *first = draft_find(&draft->receipt, TAG_ITEM);
    int64_t rate = draft_number(vat, TAG_VAT_RATE);

    if (rate == UNKNOWN || !agree_on(vat, rate) || !agree_on(first, rate))
        return;
    for (struct part *item = first; item != NULL; item = draft_next(item)) {
        if (item->is_faulty || draft_find(item, TAG_VAT_RATE) != NULL)
            continue;
        draft_add_number(draft, item, TAG_VAT_RATE, rate);
        draft_warn(draft, &(struct place){&item->place, "vat"},
                   "is not given; the one rate in vats is formed");
    }
}

void sums_settle(struct draft *draft)
{
    struct part *receipt = &draft->receipt, *first = draft_find(receipt, TAG_ITEM);
    bool has_total = draft_find(receipt, TAG_TOTAL) != NULL;
    int64_t total = first != NULL ? settle_total(draft, first) : draft_number(receipt, TAG_TOTAL);

    total = settle_payments(draft, total, has_total, first != NULL);
    if (first != NULL)
        settle_vat(draft, first);
    else
        settle_vat_without_items(draft, total);
}
