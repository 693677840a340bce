#include "book.h"

#include "base/memory.h"
#include "base/text.h"
#include "clock.h"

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

    for (size_t i = drive == NULL ? 0 : BUFFER_COUNT(&drive->papers, struct paper *); i-- > 0;) {
        struct paper *paper = BUFFER_ITEMS(&drive->papers, struct paper *)[i];

        if (paper->number == number && paper->sign == sign)
            return paper;
    }
    return NULL;
}

bool book_is_in_doubt(const struct order *order)
{
    return order->state == STATE_SENT ||
           (order->state == STATE_REVIEW && order->reason == REASON_DOUBT);
}

bool book_can_form(int slot, const struct order *order)
{
    const struct plan_slot *planned = &plan->slots[slot];

    return planned->pool == order->pool && (order->pin == NULL || order->pin == planned) &&
           (!order->needs_new_format || plan->racks[planned->rack].is_new_format);
}
