#include "emulator/control.h"

#include "base/json_read.h"
#include "base/json_write.h"
#include "fiscal/cp866.h"
#include "fiscal/tlv.h"

enum { SKEW_S_MAX = 3650 * TILL_DAY_S, FILL_MAX = 1000000 };

static const char prefix[] = "/emulator/";

#define NUMBER(field, least, most)                                                                 \
    {                                                                                              \
#field, offsetof(struct till_settings, field), least, most                                 \
    }
#define FLAG(field)                                                                                \
    {                                                                                              \
#field, offsetof(struct till_settings, field), .is_flag = true                             \
    }

static const struct setting {
    const char *name;
    size_t offset;
    int64_t least, most;
    bool is_flag;
} settings[] = {
    NUMBER(delay_ms, 0, TILL_WAIT_MS_MAX),
    NUMBER(late_ms, 0, TILL_WAIT_MS_MAX),
    NUMBER(capacity, 1, TILL_CAPACITY_MAX),
    NUMBER(days_left, -10000, 10000),
    NUMBER(ofd_silent_days, 0, 10000),
    NUMBER(ofd_confirm_ms, 0, TILL_WAIT_MS_MAX),
    NUMBER(clock_skew_s, -SKEW_S_MAX, SKEW_S_MAX),
    NUMBER(clock_drift_ppm, -1000000, 100000000),
    NUMBER(error_code, 0, UINT16_MAX),
    FLAG(broken),
    FLAG(offline),
    FLAG(disconnected),
    NUMBER(aimed_command, 0, UINT16_MAX),
    NUMBER(cut_at, 0, INT32_MAX),
    NUMBER(mark_result, 0, UINT8_MAX),
    FLAG(prints),
    FLAG(no_paper),
    FLAG(vat_by_host),
    FLAG(turns_vat_20),
    FLAG(is_nano),
};

/* What an action is given. It checks the whole body before it changes a slot. */
struct order {
    struct rack *rack;
    struct till *till;
    const struct json *body;
    struct error *error;
};

static bool read_integer(const struct order *order, const char *key, int64_t least, int64_t most,
                         int64_t *value)
{
    return json_integer(json_get(order->body, key), least, most, value) ||
           FAIL(order->error, "%s must be a whole number from %lld to %lld", key, (long long)least,
                (long long)most);
}

static bool set_faults(const struct order *order)
{
    struct faults faults = order->till->faults;
    enum fault_kind kind;

    for (struct json_member m = json_first(order->body); m.key != NULL; m = json_next(m)) {
        if (!faults_find(m.key, &kind, order->error))
            return false;

        int64_t *probability = &faults.of[kind].probability;
        if (json_decimal(m.value, FAULT_SCALE, probability) != DECIMAL_EXACT || *probability < 0 ||
            *probability > FAULT_CERTAIN)
            return FAIL(order->error, "%s must be from 0 to 1, in at most 6 decimals", m.key);
    }
    order->till->faults = faults;
    return true;
}

static bool arm(const struct order *order)
{
    struct faults faults = order->till->faults;
    enum fault_kind kind;

    for (struct json_member m = json_first(order->body); m.key != NULL; m = json_next(m))
        if (!faults_find(m.key, &kind, order->error) ||
            !read_integer(order, m.key, 0, INT32_MAX, &faults.of[kind].armed))
            return false;
    order->till->faults = faults;
    return true;
}

static bool calm(const struct order *order)
{
    for (enum fault_kind kind = 0; kind < FAULT_NONE; kind++)
        order->till->faults.of[kind].probability = order->till->faults.of[kind].armed = 0;
    return true;
}

static bool read_setting(const struct order *order, struct json_member member,
                         struct till_settings *values)
{
    for (const struct setting *setting = settings; setting < settings + COUNT_OF(settings);
         setting++) {
        void *field = (char *)values + setting->offset;

        if (!text_equal(member.key, setting->name))
            continue;
        if (!setting->is_flag)
            return read_integer(order, member.key, setting->least, setting->most, field);
        *(bool *)field = json_is_true(member.value);
        return json_kind(member.value) == JSON_BOOLEAN ||
               FAIL(order->error, "%s must be true or false", member.key);
    }
    return FAIL(order->error, "there is no setting \"%s\"", member.key);
}

static bool set(const struct order *order)
{
    struct till_settings values = order->till->settings;

    for (struct json_member m = json_first(order->body); m.key != NULL; m = json_next(m))
        if (!read_setting(order, m, &values))
            return false;
    till_change(order->till, &values);
    order->rack->face->resume(order->rack->front, order->till);
    return true;
}

static bool add_text(const struct order *order, const char *key, uint16_t tag, struct buffer *tags)
{
    const struct json *value = json_get(order->body, key);
    size_t opened = tlv_open(tags, tag);

    return ((value == NULL || (json_text(value) != NULL && cp866_encode(tags, json_text(value)))) &&
            tlv_close_or_drop(tags, opened)) ||
           FAIL(order->error, "%s must be a short text in the characters of CP866", key);
}

#define FOREIGN_KOPECKS_MAX INT64_C(9999999999)

static bool sell_foreign(const struct order *order)
{
    struct buffer tags = {0};
    struct refusal refusal;
    int64_t kopecks;
    size_t opened = tlv_open(&tags, FFD_USER_ATTRIBUTE);
    bool is_done = read_integer(order, "total", 0, FOREIGN_KOPECKS_MAX, &kopecks) &&
                   add_text(order, "user_attribute_name", FFD_USER_NAME, &tags) &&
                   add_text(order, "user_attribute", FFD_USER_VALUE, &tags) &&
                   (tlv_close_or_drop(&tags, opened) ||
                    FAIL(order->error, "the user attribute is too long")) &&
                   add_text(order, "additional_attribute", FFD_EXTRA_ATTRIBUTE, &tags) &&
                   (till_sell_foreign(order->till, kopecks, buffer_bytes(&tags), &refusal) ||
                    FAIL(order->error, "slot %d refuses: %s", order->till->slot, refusal.text));

    buffer_clear(&tags);
    return is_done;
}

/* Only the time of the document that was there is kept. */
static bool replace(const struct order *order, struct archived_document entry)
{
    struct till *till = order->till;
    int64_t number;

    if (!read_integer(order, "number", 1, till_archive_last(&till->archive), &number))
        return false;
    entry.time_s = till_archive_read(&till->archive, (uint32_t)number).time_s;
    entry.sign = (uint32_t)(1 + faults_roll(&till->faults, UINT32_MAX));
    till_archive_replace(&till->archive, (uint32_t)number, &entry);
    return true;
}

static bool plant(const struct order *order)
{
    struct archived_document sale = {SHEET_RECEIPT, OPERATION_SELL};

    return read_integer(order, "total", 0, FOREIGN_KOPECKS_MAX, &sale.total_kopecks) &&
           replace(order, sale);
}

static bool erase(const struct order *order)
{
    return replace(order, (struct archived_document){SHEET_OPEN_SHIFT});
}

static bool expire_shift(const struct order *order)
{
    till_expire_shift(order->till);
    return true;
}

static bool shorten(const struct order *order)
{
    till_archive_shorten(&order->till->archive, 1);
    return true;
}

static bool swap(const struct order *order)
{
    till_swap_drive(order->till);
    return true;
}

static bool swap_back(const struct order *order)
{
    return till_swap_back(order->till) ||
           FAIL(order->error, "no drive has been taken out of slot %d", order->till->slot);
}

static bool fill(const struct order *order)
{
    int64_t last_number;

    if (!read_integer(order, "last_number", 1, FILL_MAX, &last_number))
        return false;
    till_fill(order->till, last_number);
    return true;
}

static bool wind_back(const struct order *order)
{
    int64_t documents;

    if (!read_integer(order, "documents", 1, TILL_CAPACITY_MAX, &documents))
        return false;
    till_wind_back(order->till, documents);
    return true;
}

static bool darken(const struct order *order)
{
    static const char *const modes[] = {[DARKNESS_OFF] = "off",
                                        [DARKNESS_SILENT] = "silent",
                                        [DARKNESS_CLOSING] = "closing",
                                        [DARKNESS_REFUSING] = "refusing"};
    int64_t for_ms = 0;

    for (enum darkness mode = 0; mode < COUNT_OF(modes); mode++) {
        if (!text_equal(json_text(json_get(order->body, "mode")), modes[mode]))
            continue;
        /* With nothing listening, nobody could say when to stop. */
        if ((mode == DARKNESS_REFUSING || json_get(order->body, "for_ms") != NULL) &&
            !read_integer(order, "for_ms", 1, TILL_WAIT_MS_MAX, &for_ms))
            return false;
        order->rack->face->darken(order->rack->front, mode, for_ms);
        return true;
    }
    return FAIL(order->error, "mode must be off, silent, closing or refusing");
}

static const struct action {
    const char *name;
    bool (*run)(const struct order *order);
    const char *keys[4];
    bool checks_keys_itself, is_for_rack;
} actions[] = {
    {"faults", set_faults, .checks_keys_itself = true},
    {"arm", arm, .checks_keys_itself = true},
    {"set", set, .checks_keys_itself = true},
    {"calm", calm},
    {"foreign",
     sell_foreign,
     {"total", "user_attribute_name", "user_attribute", "additional_attribute"}},
    {"plant", plant, {"number", "total"}},
    {"erase", erase, {"number"}},
    {"expire_shift", expire_shift},
    {"shorten", shorten},
    {"swap", swap},
    {"swap_back", swap_back},
    {"fill", fill, {"last_number"}},
    {"wind_back", wind_back, {"documents"}},
    {"dark", darken, {"mode", "for_ms"}, .is_for_rack = true},
};

static const struct action *find_action(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (text_equal(name, actions[i].name))
            return &actions[i];
    return NULL;
}

static bool check_keys(const struct action *action, const struct json *body, struct error *error)
{
    if (body != NULL && json_kind(body) != JSON_OBJECT)
        return FAIL(error, "the body must be a JSON object");
    for (struct json_member m = json_first(body); m.key != NULL; m = json_next(m)) {
        bool is_known = action->checks_keys_itself;

        for (size_t i = 0; i < COUNT_OF(action->keys); i++)
            is_known |= text_equal(m.key, action->keys[i]);
        if (!is_known)
            return FAIL(error, "%s takes no key \"%s\"", action->name, m.key);
    }
    return true;
}

/* The slots that a request is about. */
struct scope {
    struct rack *rack;
    struct till *first;
    int count;
    bool is_named;
};

static bool act(const struct action *action, struct scope scope, struct bytes text,
                struct error *error)
{
    struct json *body = NULL;

    if (action->is_for_rack && scope.is_named)
        return FAIL(error, "%s is for all slots at once; to take one away, set it offline",
                    action->name);
    if (text.size > 0 && !json_parse(text, &body, error))
        return false;

    bool is_done = check_keys(action, body, error);
    for (int i = 0; is_done && i < (action->is_for_rack ? 1 : scope.count); i++)
        is_done = action->run(&(struct order){scope.rack, scope.first + i, body, error});
    json_free(body);
    return is_done;
}

static void put_counters(struct buffer *out, const struct till *first, int count)
{
    struct emulator_counters sum = rack_count(first, count);

    json_put_integer(out, "requests", sum.requests);
    json_put_integer(out, "polls", sum.polls);
    json_put_integer(out, "documents", sum.documents);
    json_put_integer(out, "receipts", sum.receipts);
    json_put_integer(out, "busy_ms", sum.busy_ms);
}

static void put_report(struct buffer *out, struct scope scope)
{
    const struct till *end = scope.first + scope.count;

    json_put_integer(out, "uptime_ms",
                     loop_now_ms(scope.rack->shared.loop) - scope.rack->started_ms);
    put_counters(out, scope.first, scope.count);
    json_open_object(out, "faults");
    for (enum fault_kind kind = 0; kind < FAULT_NONE; kind++) {
        int64_t fired = 0;

        for (const struct till *till = scope.first; till < end; till++)
            fired += till->faults.of[kind].fired;
        json_put_integer(out, faults_name(kind), fired);
    }
    json_close_object(out);
    json_open_array(out, "slots");
    for (const struct till *till = scope.first; till < end; till++) {
        json_open_object(out, NULL);
        json_put_integer(out, "slot", till->slot);
        json_put_text(out, "serial", till->serial);
        json_put_integer(out, "last_number", till_archive_last(&till->archive));
        put_counters(out, till, 1);
        json_close_object(out);
    }
    json_close_array(out);
}

/* Returns the HTTP status, and sets the error unless that is 200. */
static int dispatch(struct rack *rack, const struct http_request *request, struct buffer *out,
                    struct error *error)
{
    const char *name = http_path(request) + strlen(prefix), *method = http_method(request);
    struct scope scope = {rack, rack->tills, rack->count};

    for (const struct http_parameter *parameter = http_query(request); parameter->key != NULL;
         parameter++) {
        scope = (struct scope){rack, rack_find(rack, parameter->value), 1, true};
        if (!text_equal(parameter->key, "slot") || scope.first == NULL) {
            TEXT_FORMAT(error->text, "the only parameter is slot, from 1 to %d", rack->count);
            return 400;
        }
    }
    if (text_equal(method, "GET") && text_equal(name, "counters")) {
        put_report(out, scope);
        return 200;
    }
    if (text_equal(method, "POST") && find_action(name) != NULL)
        return act(find_action(name), scope, http_body(request), error) ? 200 : 400;
    TEXT_FORMAT(error->text, "the control API has no %s %s", method, http_path(request));
    return 404;
}

bool control_act(struct rack *rack, int slot, const char *name, const char *body,
                 struct error *error)
{
    const struct action *action = find_action(name);
    struct scope scope = {rack, rack->tills, rack->count};

    if (action == NULL)
        return FAIL(error, "there is no action \"%s\"", name);
    if (slot < 0 || slot > rack->count)
        return FAIL(error, "there is no slot %d", slot);
    if (slot > 0)
        scope = (struct scope){rack, &rack->tills[slot - 1], 1, true};
    return act(action, scope, bytes_of_text(body), error);
}

bool control_takes(const struct http_request *request)
{
    return strncmp(http_path(request), prefix, strlen(prefix)) == 0;
}

void control_answer(struct rack *rack, struct http_request *request)
{
    struct buffer out = {0};
    struct error error;

    json_open_object(&out, NULL);

    int status = dispatch(rack, request, &out, &error);
    if (status != 200)
        json_put_text(&out, "error", error.text);
    json_close_object(&out);
    buffer_add_byte(&out, '\n');
    http_reply(request, status, "application/json", buffer_bytes(&out));
    buffer_clear(&out);
}
