#include "book.h"

#include "base/memory.h"
#include "base/text.h"
#include "clock.h"
#include "racks.h"
#include "tally.h"

struct book book;

struct order *book_add_order(struct order content)
{
    struct order *order = memory_new(1, sizeof *order);

    *order = content;
    order->made_ms = clock_now_ms();
    order->number = book_order_count() + 1;
    buffer_add(&book.orders, &order, sizeof(struct order *));
    return order;
}

struct order *book_find_order(struct bytes text)
{
    const uint8_t *at =
        text.size == 0 ? NULL : memmem(text.data, text.size, BOOK_PREFIX, strlen(BOOK_PREFIX));
    int64_t number = 0;

    if (at == NULL)
        return NULL;
    for (at += strlen(BOOK_PREFIX); at < text.data + text.size && *at >= '0' && *at <= '9'; at++)
        number = 10 * number + *at - '0';
    CHECK(number >= 1 && number <= book_order_count());
    return book_order(number);
}

struct order *book_find_receipt(const char *id, const char *external_id)
{
    for (size_t i = 0; i < BUFFER_COUNT(&book.reversals, struct order *); i++)
        if (text_equal(BUFFER_ITEMS(&book.reversals, struct order *)[i]->id, id))
            return BUFFER_ITEMS(&book.reversals, struct order *)[i];
    return external_id == NULL ? NULL : book_find_order(bytes_of_text(external_id));
}

struct order *book_reverse(struct paper *paper)
{
    if (paper->reversal == NULL) {
        paper->reversal = book_add_order((struct order){
            .pool = paper->order->pool, .kopecks = paper->kopecks, .reverses = paper});
        buffer_add(&book.reversals, &paper->reversal, sizeof(struct order *));
    }
    return paper->reversal;
}

const struct order *book_root(const struct order *order)
{
    while (order != NULL && order->reverses != NULL)
        order = order->reverses->order;
    return order;
}

struct drive *book_find_drive(const char *serial)
{
    for (int slot = 0; slot < plan->slot_count; slot++)
        for (struct drive *drive = book.slots[slot].drive; drive != NULL; drive = drive->earlier)
            if (text_equal(drive->serial, serial))
                return drive;
    return NULL;
}

struct paper *book_find_paper(const char *serial, int64_t number, int64_t sign)
{
    const struct drive *drive = book_find_drive(serial);

    for (struct paper *paper = drive == NULL ? NULL : drive->papers; paper != NULL;
         paper = paper->earlier)
        if (paper->number == number && paper->sign == sign)
            return paper;
    return NULL;
}

struct paper *book_paper_in(const struct json *document)
{
    return book_find_paper(json_text(json_get(document, "fn_number")),
                           book_integer_at(document, "fiscal_document_number"),
                           book_integer_at(document, "fiscal_document_attribute"));
}

int64_t book_integer_at(const struct json *object, const char *key)
{
    int64_t integer;

    return json_integer(json_get(object, key), 0, INT64_MAX, &integer) ? integer : -1;
}

bool book_counts(const struct paper *paper)
{
    racks_look(paper->drive->slot);
    return paper->origin == ORIGIN_KVIT && !paper->is_erased && !paper->is_buried &&
           !paper->is_excused && !(paper->is_forgotten && paper->has_used_number);
}

void book_excuse_forgotten(struct drive *drive)
{
    for (struct paper *paper = drive->papers; paper != NULL; paper = paper->earlier) {
        if (paper->is_forgotten && !paper->is_excused && paper->order->document != paper) {
            paper->is_excused = true;
            tally("assumption", "forgotten_unread");
        }
    }
}

bool book_is_in_doubt(const struct order *order)
{
    return order->state == STATE_SENT ||
           (order->state == STATE_REVIEW && order->reason == REASON_DOUBT);
}

bool book_can_form(int slot, const struct order *order)
{
    const struct plan_slot *planned = &plan->slots[slot];

    /* A reversal has the lawful form of one format only. */
    if (order->reverses != NULL &&
        plan->racks[planned->rack].is_new_format !=
            plan->racks[plan->slots[order->reverses->drive->slot].rack].is_new_format)
        return false;
    return planned->pool == order->pool && (order->pin == NULL || order->pin == planned) &&
           (!order->needs_new_format || plan->racks[planned->rack].is_new_format);
}
