#include "fiscal/receipt.h"

#include "base/text.h"
#include "fiscal/vat.h"

enum { FIRST_OBJECT_OF_12 = 27 };

enum operation receipt_operation(struct bytes receipt)
{
    int64_t number = tlv_number(tlv_find(receipt, TAG_OPERATION));

    return number <= OPERATION_BUY_REFUND ? (enum operation)number : OPERATION_UNKNOWN;
}

bool receipt_is_correction(struct bytes receipt)
{
    return tlv_has(receipt, TAG_CORRECTION_TYPE);
}

int64_t receipt_total_kopecks(struct bytes receipt)
{
    return tlv_number(tlv_find(receipt, TAG_TOTAL));
}

const char *receipt_operation_name(enum operation operation, bool correction)
{
    static const char *const names[][2] = {
        [OPERATION_UNKNOWN] = {"unknown", "unknown"},
        [OPERATION_SELL] = {"sell", "sell_correction"},
        [OPERATION_SELL_REFUND] = {"sell_refund", "sell_refund_correction"},
        [OPERATION_BUY] = {"buy", "buy_correction"},
        [OPERATION_BUY_REFUND] = {"buy_refund", "buy_refund_correction"},
    };

    CHECK(operation < COUNT_OF(names));
    return names[operation][correction];
}

enum operation receipt_operation_named(const char *name, bool *is_correction)
{
    for (enum operation known = OPERATION_SELL; known <= OPERATION_BUY_REFUND; known++) {
        *is_correction = text_equal(name, receipt_operation_name(known, true));
        if (*is_correction || text_equal(name, receipt_operation_name(known, false)))
            return known;
    }
    return OPERATION_UNKNOWN;
}

unsigned receipt_tag_formats(uint16_t tag, int64_t number)
{
    switch (tag) {
    case TAG_RECEIPT_AGENT_ROLE:
    case TAG_PRODUCT_CODE:
        return FORMAT_105;
    case TAG_BUYER_BIRTH_DATE:
    case TAG_BUYER_CITIZENSHIP:
    case TAG_BUYER_DOCUMENT_CODE:
    case TAG_BUYER_DOCUMENT:
    case TAG_BUYER_ADDRESS:
    case TAG_MARK:
    case TAG_MARK_STATUS:
    case TAG_MARK_MODE:
    case TAG_MARK_FRACTION:
    case TAG_CODE:
    case TAG_ITEM_SECTOR:
    case TAG_RECEIPT_SECTOR:
    case TAG_OPERATING:
        return FORMAT_12;
    case TAG_PAYMENT_OBJECT:
        return number >= FIRST_OBJECT_OF_12 ? FORMAT_12 : FORMAT_ANY;
    default:
        return FORMAT_ANY;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): a receipt's lists hold neither items nor buyers */
static unsigned formats_of(struct bytes list)
{
    unsigned formats = FORMAT_ANY;

    for (struct tlv element; tlv_next(&list, &element);) {
        if (element.tag == TAG_ITEM || element.tag == TAG_BUYER)
            formats &= formats_of(element.value);
        else
            formats &= receipt_tag_formats(
                element.tag, element.tag == TAG_PAYMENT_OBJECT ? tlv_number(element) : 0);
    }
    return formats;
}

unsigned receipt_formats(struct bytes receipt)
{
    unsigned formats = formats_of(receipt);

    if (receipt_is_correction(receipt))
        formats &= tlv_has(receipt, TAG_ITEM) ? FORMAT_12 : FORMAT_105;
    return formats;
}

/* How an element of a receipt is compared with the archive. */
enum likeness {
    LIKE_TEXT,     /* the same but for padding */
    LIKE_NUMBER,   /* of any width */
    LIKE_QUANTITY, /* with any number of decimals */
    LIKE_LIST,
    LIKE_LIST_OR_BARE, /* format 1.05 holds its contents without the list */
    LIKE_UNIT,         /* each format holds one of the two units */
    LIKE_ANYTHING,
};

static enum likeness likeness_of(uint16_t tag)
{
    static const struct {
        enum likeness likeness;
        uint16_t tags[28];
    } groups[] = {
        {LIKE_NUMBER, {TAG_OPERATION,       TAG_TAX_SYSTEM,
                       TAG_INTERNET,        TAG_TIME_ZONE,
                       TAG_TOTAL,           TAG_CASH,
                       TAG_CASHLESS,        TAG_PREPAID,
                       TAG_CREDIT,          TAG_BARTER,
                       TAG_TRANSFER_SUM,    TAG_TRANSFER_METHOD,
                       TAG_CORRECTION_TYPE, TAG_CORRECTION_DATE,
                       TAG_PRICE,           TAG_SUM,
                       TAG_VAT_RATE,        TAG_PAYMENT_METHOD,
                       TAG_PAYMENT_OBJECT,  TAG_EXCISE,
                       TAG_AGENT_ROLE,      TAG_RECEIPT_AGENT_ROLE,
                       TAG_MARK_NUMERATOR,  TAG_MARK_DENOMINATOR,
                       TAG_OPERATING_ID,    TAG_OPERATING_TIME}},
        {LIKE_QUANTITY, {TAG_QUANTITY}},
        {LIKE_LIST,
         {TAG_ITEM, TAG_USER_ATTRIBUTE, TAG_TRANSFERS, TAG_TRANSFER, TAG_CORRECTION_BASIS,
          TAG_MARK_FRACTION, TAG_CODE, TAG_ITEM_SECTOR, TAG_RECEIPT_SECTOR, TAG_OPERATING}},
        {LIKE_LIST_OR_BARE, {TAG_BUYER, TAG_AGENT, TAG_SUPPLIER}},
        {LIKE_UNIT, {TAG_MEASURE, TAG_UNIT}},
        /* A scanned code goes to the marking system, and the drive keeps only a part of it. */
        {LIKE_ANYTHING,
         {TAG_VAT_SUM, TAG_VAT_20, TAG_VAT_10, TAG_TURNOVER_0, TAG_TURNOVER_NO_VAT, TAG_VAT_120,
          TAG_VAT_110, TAG_VAT_TOTALS, TAG_MARK, TAG_MARK_STATUS, TAG_MARK_MODE,
          TAG_MARK_CHECK_OPTIONAL}},
    };

    for (size_t g = 0; g < COUNT_OF(groups); g++)
        for (const uint16_t *member = groups[g].tags; *member != 0; member++)
            if (*member == tag)
                return groups[g].likeness;
    return LIKE_TEXT;
}

static struct bytes without_padding(struct bytes text)
{
    while (text.size > 0 && text.data[text.size - 1] == ' ')
        text.size--;
    return text;
}

static size_t count_tag(struct bytes list, uint16_t tag)
{
    size_t count = 0;

    for (struct tlv element; tlv_next(&list, &element);)
        count += element.tag == tag;
    return count;
}

static bool list_matches(struct bytes ours, struct bytes theirs);

/* In a correction, a register may write these from its registration, whatever it was given. */
static bool may_be_replaced(uint16_t tag, struct bytes archived)
{
    return (tag == TAG_SENDER_EMAIL || tag == TAG_PLACE || tag == TAG_ADDRESS) &&
           receipt_is_correction(archived);
}

/* `theirs` has tag 0 if `their_list` has no such element. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than our own receipt */
static bool element_matches(struct tlv ours, struct tlv theirs, struct bytes their_list)
{
    bool found = theirs.tag != 0;

    switch (likeness_of(ours.tag)) {
    case LIKE_TEXT:
        return bytes_equal(without_padding(ours.value), without_padding(theirs.value));
    case LIKE_NUMBER:
        return found && tlv_number(ours) == tlv_number(theirs);
    case LIKE_QUANTITY:
        return tlv_quantity(ours) == tlv_quantity(theirs);
    case LIKE_LIST:
        return list_matches(ours.value, theirs.value);
    case LIKE_LIST_OR_BARE:
        return list_matches(ours.value, found ? theirs.value : their_list);
    case LIKE_UNIT:
        return !found || bytes_equal(without_padding(ours.value), without_padding(theirs.value));
    case LIKE_ANYTHING:
        return true;
    }
    UNREACHABLE();
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than our own receipt */
static bool list_matches(struct bytes ours, struct bytes theirs)
{
    struct bytes unread = theirs;
    uint16_t last_tag = 0;

    for (struct tlv element, other; tlv_next(&ours, &element); last_tag = element.tag) {
        /* Our repeats stand together, and are paired with theirs in order. */
        if (element.tag != last_tag)
            unread = theirs;
        do {
            if (!tlv_next(&unread, &other))
                other = (struct tlv){0};
        } while (other.tag != 0 && other.tag != element.tag);
        if (!element_matches(element, other, theirs) && !may_be_replaced(element.tag, theirs))
            return false;
    }
    return true;
}

static bool vat_totals_match(struct bytes receipt, struct bytes archived)
{
    for (enum vat_rate rate = VAT_20; rate <= VAT_122; rate++)
        if (greater(vat_total(receipt, rate), 0) != greater(vat_total(archived, rate), 0))
            return false;
    return true;
}

bool receipt_matches(struct bytes receipt, struct bytes archived)
{
    size_t items = count_tag(receipt, TAG_ITEM);

    return items == count_tag(archived, TAG_ITEM) &&
           receipt_is_correction(receipt) == receipt_is_correction(archived) &&
           list_matches(receipt, archived) && (items > 0 || vat_totals_match(receipt, archived));
}
