#include "fiscal/reversal.h"

#include "base/decimal.h"
#include "fiscal/drive.h"

enum { CORRECTION_OF_OWN_ACCORD = 0 };

static enum operation opposite_operation(enum operation operation)
{
    switch (operation) {
    case OPERATION_SELL:
        return OPERATION_SELL_REFUND;
    case OPERATION_SELL_REFUND:
        return OPERATION_SELL;
    case OPERATION_BUY:
        return OPERATION_BUY_REFUND;
    case OPERATION_BUY_REFUND:
        return OPERATION_BUY;
    case OPERATION_UNKNOWN:
        break;
    }
    UNREACHABLE();
}

static int64_t opposite_status(int64_t status)
{
    switch (status) {
    case MARK_PIECE_SOLD:
    case MARK_PIECE_ON_SALE:
        return MARK_PIECE_RETURNED;
    case MARK_PART_ON_SALE:
    case MARK_PART_SOLD:
        return MARK_PART_RETURNED;
    case MARK_PIECE_RETURNED:
        return MARK_PIECE_SOLD;
    case MARK_PART_RETURNED:
        return MARK_PART_ON_SALE;
    default:
        return status;
    }
}

static bool check(struct bytes receipt, const struct attributes *duplicate, enum format format,
                  struct error *error)
{
    enum operation operation = receipt_operation(receipt);
    int64_t total_kopecks = receipt_total_kopecks(receipt);

    if (operation == OPERATION_UNKNOWN)
        return FAIL(error, "the receipt's content is no longer stored");
    if (duplicate->sign == 0 || duplicate->time.seconds <= 0)
        return FAIL(error, "the drive has not told the duplicate's fiscal sign and time");
    if (duplicate->operation != OPERATION_UNKNOWN && duplicate->operation != operation)
        return FAIL(error, "the duplicate's operation is %s and the receipt's is %s",
                    receipt_operation_name(duplicate->operation, false),
                    receipt_operation_name(operation, false));
    if (duplicate->total_kopecks >= 0 && duplicate->total_kopecks != total_kopecks)
        return FAIL(error, "the duplicate's total is %s and the receipt's is %s",
                    decimal_format(duplicate->total_kopecks, 2).text,
                    decimal_format(total_kopecks, 2).text);
    if (!tlv_has(receipt, TAG_ITEM))
        return FAIL(error, "a correction without items has no mirror: a refund needs items, and "
                           "format 1.05 has no correction of a refund; ask the tax office");
    if (receipt_is_correction(receipt) && format == FORMAT_105)
        return FAIL(error, "only a drive of format 1.2 can reverse a correction with items");
    if ((receipt_formats(receipt) & format) == 0)
        return FAIL(error, "the receipt has tags that format %s lacks", drive_format_name(format));
    return true;
}

static void put_item(struct buffer *out, struct bytes item)
{
    size_t opened = tlv_open(out, TAG_ITEM);

    for (struct tlv element; tlv_next(&item, &element);) {
        if (element.tag == TAG_MARK_STATUS)
            tlv_put_number(out, element.tag, opposite_status(tlv_number(element)));
        else
            tlv_put(out, element.tag, element.value);
    }
    tlv_close(out, opened);
}

/* Whether the reversal says this for itself, or leaves the place to its marker. */
static bool is_replaced(uint16_t tag)
{
    return tag == TAG_OPERATION || tag == TAG_EXTRA || tag == TAG_USER_ATTRIBUTE ||
           tag == TAG_CORRECTION_TYPE || tag == TAG_CORRECTION_BASIS;
}

/* The day whose takings the duplicate has falsified. A correction names that day itself. */
static int64_t settlement_day_s(struct bytes receipt, const struct attributes *duplicate)
{
    struct bytes basis = tlv_find(receipt, TAG_CORRECTION_BASIS).value;

    if (receipt_is_correction(receipt))
        return tlv_number(tlv_find(basis, TAG_CORRECTION_DATE));
    return duplicate->time.seconds - duplicate->time.seconds % DAY_S;
}

/* No tax office has ordered the reversal, even if one ordered the correction that was doubled. */
static void put_grounds(struct buffer *out, int64_t day_s)
{
    tlv_put_number(out, TAG_CORRECTION_TYPE, CORRECTION_OF_OWN_ACCORD);

    size_t basis = tlv_open(out, TAG_CORRECTION_BASIS);
    tlv_put_u32(out, TAG_CORRECTION_DATE, (uint32_t)day_s);
    tlv_close(out, basis);
}

bool reversal_build(struct buffer *out, struct bytes receipt, const struct attributes *duplicate,
                    enum format format, struct reversal *reversal, struct error *error)
{
    struct bytes rest = receipt;

    CHECK(format == FORMAT_105 || format == FORMAT_12);
    if (!check(receipt, duplicate, format, error))
        return false;
    *reversal = (struct reversal){.operation = opposite_operation(receipt_operation(receipt)),
                                  .is_correction = format == FORMAT_12,
                                  .formats = format};

    tlv_put_number(out, TAG_OPERATION, reversal->operation);
    if (reversal->is_correction)
        put_grounds(out, settlement_day_s(receipt, duplicate));
    for (struct tlv element; tlv_next(&rest, &element);) {
        if (element.tag == TAG_ITEM)
            put_item(out, element.value);
        else if (!is_replaced(element.tag))
            tlv_put(out, element.tag, element.value);
    }
    tlv_put(out, TAG_EXTRA, bytes_of_text(decimal_format(duplicate->sign, 0).text));
    return true;
}
