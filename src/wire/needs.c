#include "wire/needs.h"

#include "fiscal/receipt.h"
#include "wire/fields.h"

enum { CORRECTION_BY_ORDER = 1 };

/* If an item has `cause`, or that is 0, it must have `tag`. */
struct need {
    uint16_t cause, tag;
    const char *key, *detail;
};

static const struct need item_needs[] = {
    {0, TAG_VAT_RATE, "vat",
     "is required, since a rate is never guessed; for none, give type \"none\""},
    {TAG_AGENT_ROLE, TAG_SUPPLIER_INN, "supplier_info",
     "is required with agent_info, for the supplier's inn"},
    {TAG_MARK_FRACTION, TAG_MARK, "mark_code",
     "must be a gs1m or short code, to go with mark_quantity"},
};

/* Refuses the missing key, and puts a faulty part where its own would be. */
static void require(struct draft *draft, struct part *list, uint16_t tag, const char *key,
                    const char *detail)
{
    if (draft_find(list, tag) == NULL)
        draft_refuse(draft, draft_add(draft, list, tag, &(struct place){&list->place, key}), "%s",
                     detail);
}

static void check_item(struct draft *draft, struct part *item)
{
    for (const struct need *need = item_needs; need < item_needs + COUNT_OF(item_needs); need++)
        if (need->cause == 0 || draft_is_kept(draft_find(item, need->cause)))
            require(draft, item, need->tag, need->key, need->detail);
}

static void require_contact(struct draft *draft)
{
    require(draft, &draft->receipt, TAG_CONTACT, "client",
            "needs an email or a phone, since the receipt is sent there and is not printed");
}

static void check_receipt(struct draft *draft)
{
    struct part *receipt = &draft->receipt, *type = draft_find(receipt, TAG_CORRECTION_TYPE);

    require_contact(draft);
    require(draft, receipt, TAG_ITEM, "items", "needs at least one item");
    if (type != NULL) {
        draft_refuse_at(draft, &(struct place){&receipt->place, "correction_info"},
                        "belongs to a correction; use such an operation, or leave it out");
        type->is_faulty = true;
    }
}

/* A register would form it without the agent. */
static void refuse_agent_without_items(struct draft *draft)
{
    struct part *role = draft_find(&draft->receipt, TAG_RECEIPT_AGENT_ROLE);

    if (draft_is_sound(role) && draft_find(&draft->receipt, TAG_ITEM) == NULL)
        draft_refuse(draft, role, "a correction without items has no agent; leave agent_info out");
}

static void check_correction(struct draft *draft)
{
    struct part *receipt = &draft->receipt, *basis = draft_find(receipt, TAG_CORRECTION_BASIS);
    int64_t operation = draft_number(receipt, TAG_OPERATION);

    require(draft, receipt, TAG_CORRECTION_TYPE, "correction_info", "is required in a correction");
    if (draft_number(receipt, TAG_CORRECTION_TYPE) == CORRECTION_BY_ORDER)
        require(draft, basis, TAG_CORRECTION_NUMBER, "base_number",
                "is required: the number of the tax office's order");
    if (draft_is_sound(draft_find(receipt, TAG_INTERNET)))
        require_contact(draft);
    if (operation == OPERATION_SELL_REFUND || operation == OPERATION_BUY_REFUND)
        require(draft, receipt, TAG_ITEM, "items", "needs at least one item to correct a refund");
    else if (draft_find(draft_find(receipt, DRAFT_VATS), DRAFT_VAT) == NULL)
        require(draft, receipt, TAG_ITEM, "items",
                "needs at least one item, or for format 1.05 give vats instead");
    refuse_agent_without_items(draft);
}

/* Without a scanned code there is nothing to check, so nothing is lost. */
static void check_mark_services(struct draft *draft)
{
    struct part *asked = draft_find(&draft->receipt, KEY_MARK_SERVICE);
    const struct part *item = asked != NULL ? draft_find(&draft->receipt, TAG_ITEM) : NULL;

    while (item != NULL && draft_find(item, TAG_MARK) == NULL)
        item = draft_next(item);
    for (; asked != NULL; asked = draft_next(asked)) {
        if (asked->is_faulty)
            continue;
        if (item != NULL)
            draft_refuse(draft, asked,
                         "is not supported; check the codes yourself, and give the answer in "
                         "sectoral_item_props");
        else
            draft_warn(draft, &asked->place,
                       "is not supported, and is passed over since no item has a scanned code");
    }
}

void needs_check(struct draft *draft, enum document_shape shape)
{
    for (struct part *item = draft_find(&draft->receipt, TAG_ITEM); item != NULL;
         item = draft_next(item))
        if (!item->is_faulty)
            check_item(draft, item);
    check_mark_services(draft);
    if (shape == SHAPE_RECEIPT)
        check_receipt(draft);
    else if (shape == SHAPE_CORRECTION)
        check_correction(draft);
}
