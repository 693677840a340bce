#include <stdlib.h>
#include <time.h>

#include "base/calendar.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "base/uuid.h"
#include "load.h"

enum { PATTERN_COUNT = 1024, VARIED_ITEMS_MAX = 7, ID_LENGTH = sizeof(struct external_id) - 1 };

static const char blank_id[ID_LENGTH + 1] = "################################";

static const char *const names[] = {
    "Чай чёрный листовой, 100 г",
    "Кофе в зёрнах, средняя обжарка",
    "Молоко пастеризованное 3,2%",
    "Доставка курьером по городу",
    "Футболка хлопковая, размер 48",
    "Подписка на месяц",
    "Кабель для зарядки, 1 м",
    "Книга \"Записки охотника\"",
    "Корм для кошек с индейкой",
    "Билет в музей, взрослый",
    "Хлеб ржаной",
    "Набор отвёрток, 12 предметов",
};

static const char *const vats[] = {"vat22", "vat22", "vat22", "vat10", "vat10", "vat0", "none"};

/* A whole body, and the two places in it where the external id goes. */
struct pattern {
    struct buffer text;
    size_t id_at[2];
};

struct receipts {
    uint64_t keys[2];
    struct pattern patterns[PATTERN_COUNT];
};

/* SplitMix64's output function. It is one to one, so different indexes get different ids. */
static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9;
    value = (value ^ value >> 27) * 0x94D049BB133111EB;
    return value ^ value >> 31;
}

static int64_t draw(uint64_t *state, uint64_t bound)
{
    return (int64_t)(mix(*state += 0x9E3779B97F4A7C15) % bound);
}

static int64_t add_item(struct buffer *out, bool first, bool v4, uint64_t *state)
{
    int64_t price_kopecks = 100 + draw(state, 500000), quantity = 1 + draw(state, 3);
    char name[160];

    TEXT_FORMAT(name, "%s%s%s", names[draw(state, COUNT_OF(names))], first ? " " : "",
                first ? blank_id : "");
    json_open_object(out, NULL);
    json_put_text(out, "name", name);
    json_put_decimal(out, "price", price_kopecks, 2);
    json_put_integer(out, "quantity", quantity);
    json_put_decimal(out, "sum", price_kopecks * quantity, 2);
    json_put_text(out, "payment_method", "full_payment");
    if (v4) {
        json_put_text(out, "payment_object", "commodity");
    } else {
        json_put_integer(out, "payment_object", 1);
        json_put_integer(out, "measure", 0);
    }
    json_open_object(out, "vat");
    json_put_text(out, "type", vats[draw(state, COUNT_OF(vats))]);
    json_close_object(out);
    json_close_object(out);
    return price_kopecks * quantity;
}

static void add_receipt(struct buffer *out, const struct load_options *options, uint64_t *state)
{
    int64_t count = options->items > 0 ? options->items : 1 + draw(state, VARIED_ITEMS_MAX);
    int64_t total_kopecks = 0;
    char email[40];

    json_open_object(out, "receipt");
    json_open_object(out, "client");
    TEXT_FORMAT(email, "buyer%d@example.com", (int)draw(state, 1000000));
    json_put_text(out, "email", email);
    json_close_object(out);
    if (options->inn != NULL) {
        json_open_object(out, "company");
        json_put_text(out, "inn", options->inn);
        json_put_text(out, "sno", "osn");
        json_put_text(out, "email", "shop@example.com");
        json_put_text(out, "payment_address", "https://shop.example");
        json_close_object(out);
    }
    json_open_array(out, "items");
    for (int64_t i = 0; i < count; i++)
        total_kopecks += add_item(out, i == 0, text_equal(options->atol, "v4"), state);
    json_close_array(out);
    json_open_array(out, "payments");
    json_open_object(out, NULL);
    json_put_integer(out, "type", 1);
    json_put_decimal(out, "sum", total_kopecks, 2);
    json_close_object(out);
    json_close_array(out);
    json_put_decimal(out, "total", total_kopecks, 2);
    json_close_object(out);
}

static void make_pattern(struct pattern *pattern, const struct load_options *options,
                         uint64_t *state)
{
    struct buffer *out = &pattern->text;

    json_open_object(out, NULL);
    json_put_text(out, "external_id", blank_id);
    add_receipt(out, options, state);
    if (options->callback != NULL) {
        json_open_object(out, "service");
        json_put_text(out, "callback_url", options->callback);
        json_close_object(out);
    }
    if (options->atol != NULL) {
        json_put_text(out, "timestamp", calendar_format(time(NULL), "%d.%m.%Y %H:%M:%S").text);
    } else {
        json_put_text(out, "pool", options->pool);
        json_put_text(out, "operation", "sell");
    }
    json_close_object(out);

    const char *text = buffer_text(out), *first = strstr(text, blank_id);
    pattern->id_at[0] = (size_t)(first - text);
    pattern->id_at[1] = (size_t)(strstr(first + ID_LENGTH, blank_id) - text);
}

struct receipts *receipts_new(const struct load_options *options)
{
    struct receipts *receipts = memory_new(1, sizeof *receipts);
    uint64_t state = (uint64_t)options->seed;

    for (size_t i = 0; i < COUNT_OF(receipts->keys); i++)
        receipts->keys[i] = (uint64_t)draw(&state, INT64_MAX);
    for (size_t i = 0; i < PATTERN_COUNT; i++)
        make_pattern(&receipts->patterns[i], options, &state);
    return receipts;
}

void receipts_free(struct receipts *receipts)
{
    for (size_t i = 0; i < PATTERN_COUNT; i++)
        buffer_clear(&receipts->patterns[i].text);
    free(receipts);
}

struct external_id receipts_id(const struct receipts *receipts, int64_t index)
{
    const uint64_t bits[] = {mix(receipts->keys[0] + (uint64_t)index),
                             mix(receipts->keys[1] + (uint64_t)index)};
    struct external_id id;

    hex_format(id.text, bytes_of(bits, sizeof bits));
    return id;
}

void receipts_add(const struct receipts *receipts, int64_t index, struct buffer *out)
{
    const struct pattern *pattern = &receipts->patterns[index % PATTERN_COUNT];
    struct external_id id = receipts_id(receipts, index);
    size_t start = out->size;

    buffer_add(out, pattern->text.data, pattern->text.size);
    for (size_t i = 0; i < COUNT_OF(pattern->id_at); i++)
        memcpy(out->data + start + pattern->id_at[i], id.text, ID_LENGTH);
}
