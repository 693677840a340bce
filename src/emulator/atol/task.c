#include "emulator/atol/task.h"

#include <stdlib.h>

#include "base/crypto.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "emulator/atol/readout.h"
#include "emulator/atol/transcript.h"

enum { CODE_NO_LINK = 2, CODE_NOT_PARSED = 501, CODE_SKIPPED = 502 };

static const struct task_type {
    const char *name;
    const struct term *terms;
    enum { TASK_STATUS, TASK_READ, TASK_MARKS, TASK_FISCAL } family;
    enum sheet_kind kind;
    enum operation operation;
    void (*put)(struct buffer *out, const struct till *till);
    const char *query; /* the direct operation that gives the same */
} task_types[] = {
    {"sell", grammar_receipt, TASK_FISCAL, SHEET_RECEIPT, OPERATION_SELL},
    {"sellReturn", grammar_receipt, TASK_FISCAL, SHEET_RECEIPT, OPERATION_SELL_REFUND},
    {"buy", grammar_receipt, TASK_FISCAL, SHEET_RECEIPT, OPERATION_BUY},
    {"buyReturn", grammar_receipt, TASK_FISCAL, SHEET_RECEIPT, OPERATION_BUY_REFUND},
    {"sellCorrection", grammar_correction, TASK_FISCAL, SHEET_CORRECTION, OPERATION_SELL},
    {"sellReturnCorrection", grammar_correction, TASK_FISCAL, SHEET_CORRECTION,
     OPERATION_SELL_REFUND},
    {"buyCorrection", grammar_correction, TASK_FISCAL, SHEET_CORRECTION, OPERATION_BUY},
    {"buyReturnCorrection", grammar_correction, TASK_FISCAL, SHEET_CORRECTION,
     OPERATION_BUY_REFUND},
    {"openShift", grammar_shift, TASK_FISCAL, SHEET_OPEN_SHIFT},
    {"closeShift", grammar_shift, TASK_FISCAL, SHEET_CLOSE_SHIFT},
    {"getFnDocument", grammar_read_document, TASK_READ},
    {"validateMarks", grammar_check_marks, TASK_MARKS},
    {"getFnStatus", grammar_bare_task, .put = readout_fn_status, .query = "queryFnStatus"},
    {"getFnInfo", grammar_bare_task, .put = readout_fn_info, .query = "queryFnInfo"},
    {"getShiftStatus", grammar_bare_task, .put = readout_shift_status, .query = "queryShiftStatus"},
    {"getDeviceStatus", grammar_bare_task, .put = readout_device_status,
     .query = "queryDeviceStatus"},
    {"ofdExchangeStatus", grammar_bare_task, .put = readout_ofd_status,
     .query = "queryOfdExchangeStatus"},
    {"getRegistrationInfo", grammar_bare_task, .put = readout_registration},
    {"getDeviceInfo", grammar_bare_task, .put = readout_device_info},
    {"continuePrint", grammar_bare_task},
};

struct task_plan {
    const struct task_type *type; /* NULL if the task is refused as it stands */
    enum refusal_kind refusal;
    int64_t number; /* of the document to read, or of the codes to check */
    bool wants_raw_data, waits_for_check;
    struct till_draft draft;
    uint8_t bytes[]; /* the draft's tags, or the refusal's text */
};

static const char *const status_names[] = {
    [TASK_WAIT] = "wait",         [TASK_IN_PROGRESS] = "inProgress",
    [TASK_BLOCKED] = "blocked",   [TASK_READY] = "ready",
    [TASK_ERROR] = "error",       [TASK_INTERRUPTED] = "interrupted",
    [TASK_CANCELED] = "canceled",
};

static const uint16_t refusal_codes[] = {
    [REFUSAL_SHIFT_EXPIRED] = 68,
    [REFUSAL_SHIFT_CLOSED] = 73,
    [REFUSAL_SHIFT_OPEN] = 83,
    [REFUSAL_DRIVE_EXPIRED] = 120,
    [REFUSAL_DRIVE_FULL] = 121,
    [REFUSAL_DRIVE_BROKEN] = 118,
    [REFUSAL_OFD_OVERDUE] = 137,
    [REFUSAL_NO_DOCUMENT] = 123,
    [REFUSAL_FIELD] = CODE_NOT_PARSED,
    [REFUSAL_SUM] = 16,
    [REFUSAL_QUANTITY] = 17,
    [REFUSAL_OVERPAID] = 52,
    [REFUSAL_UNDERPAID] = 66,
    [REFUSAL_TAX_SYSTEM] = 143,
    [REFUSAL_VAT] = 144,
};

/* The same codes come with a document and without one, so that a code proves nothing. */
static const uint16_t device_codes[] = {1,  2,  3,   4,   15,  44,  45,  46,
                                        47, 55, 114, 115, 140, 159, 177, 241};
static const uint16_t content_codes[] = {16, 17, 52, 66, 143, 144, 501};
static const uint16_t read_codes[] = {2, 55, 115, 140, 241};

#define CODE_FROM(till, codes) pick_code(till, codes, COUNT_OF(codes))

/* The wording is ours. It is in Russian because the real service's is. */
static const struct word descriptions[] = {
    {"Ошибок нет", 0},
    {"Касса не подключена", 1},
    {"Нет связи", 2},
    {"Порт занят", 3},
    {"Нет порта", 4},
    {"Неверная сумма", 16},
    {"Неверное количество", 17},
    {"Нет бумаги", 44},
    {"Открыта крышка", 45},
    {"Сбой принтера", 46},
    {"Сбой принтера", 47},
    {"Безналичная оплата больше итога", 52},
    {"Касса занята", 55},
    {"Чек оплачен не полностью", 66},
    {"Смена превысила 24 часа", 68},
    {"Смена закрыта", 73},
    {"Смена открыта", 83},
    {"Перегрев принтера", 114},
    {"Сбой обмена с ФН", 115},
    {"Сбой ФН", 118},
    {"Срок ФН истёк", 120},
    {"ФН заполнен", 121},
    {"В ФН нет таких данных", 123},
    {"Ресурс хранения ФН исчерпан", 137},
    {"ФН не отвечает", 140},
    {"Неверная система налогообложения", 143},
    {"Неверный НДС", 144},
    {"Сбой интерфейса ФН", 159},
    {"Закрытие чека прервано", 177},
    {"Связь потеряна", 241},
    {"Задание не разобрано", 501},
    {"Пропущено после ошибки", 502},
    {"Ошибка запроса", 505},
};

static const struct task_type *type_of(const struct json *json)
{
    const char *name = json_text(json_get(json, "type"));

    for (size_t i = 0; i < COUNT_OF(task_types); i++)
        if (text_equal(name, task_types[i].name))
            return &task_types[i];
    return NULL;
}

void task_clear_desk(struct task_desk *desk)
{
    buffer_clear(&desk->tags);
    buffer_clear(&desk->text);
    buffer_clear(&desk->sheet.tags);
}

bool task_is_fiscal(const struct json *json)
{
    const struct task_type *type = type_of(json);

    return type != NULL && type->family == TASK_FISCAL;
}

bool task_has_receipt(const struct json *tasks)
{
    for (size_t i = 0; i < json_count(tasks); i++) {
        const struct task_type *type = type_of(json_at(tasks, i));

        if (type != NULL && sheet_has_money(type->kind))
            return true;
    }
    return false;
}

void task_init(struct task *task, struct task_desk *desk, const struct till *till,
               const struct json *json)
{
    struct task_plan plan = {type_of(json)};
    struct refusal refusal;

    desk->tags.size = 0;
    if (plan.type == NULL ? REFUSE(&refusal, REFUSAL_FIELD, "type: is not a known task")
                          : transcript_write(json, plan.type->terms, till->shared->seller.format,
                                             &desk->tags, &plan.draft, &refusal)) {
        plan.draft.kind = plan.type->kind;
        plan.draft.operation = plan.type->operation;
        if (plan.type->family == TASK_READ) {
            CHECK(
                json_integer(json_get(json, "fiscalDocumentNumber"), 0, UINT32_MAX, &plan.number));
            plan.wants_raw_data = json_is_true(json_get(json, "withRawData"));
        } else if (plan.type->family == TASK_MARKS) {
            const struct json *waits = json_get(json, "waitForResult");

            plan.number = (int64_t)json_count(json_get(json, "params"));
            plan.waits_for_check = waits == NULL || json_is_true(waits);
        }
    } else {
        plan = (struct task_plan){.refusal = refusal.kind};
        desk->tags.size = 0;
        buffer_add_text(&desk->tags, refusal.text);
    }

    size_t size = desk->tags.size;
    *task = (struct task){TASK_WAIT, .plan = memory_resize(NULL, 1, sizeof plan + size + 1)};
    *task->plan = plan;
    task->plan->draft.tags =
        bytes_of(memcpy(task->plan->bytes, buffer_text(&desk->tags), size + 1), size);
}

static void drop_plan(struct task *task)
{
    free(task->plan);
    task->plan = NULL;
}

void task_skip(struct task *task, enum task_status status)
{
    task->status = (uint8_t)status;
    drop_plan(task);
}

int64_t task_duration_ms(const struct task *task, struct till *till)
{
    const struct task_type *type = task->plan->type;
    struct refusal refusal;

    if (type == NULL || type->family != TASK_FISCAL || till->settings.delay_ms == 0 ||
        !till_allows(till, type->kind, &refusal))
        return 0;
    return till_duration_ms(till);
}

static uint16_t pick_code(struct till *till, const uint16_t *codes, size_t count)
{
    if (till->settings.error_code != 0)
        return (uint16_t)till->settings.error_code;
    return codes[faults_roll(&till->faults, (int64_t)count)];
}

static void fail(struct task *task, uint16_t code, const char *detail)
{
    task->status = TASK_ERROR;
    task->code = code;
    task->text = memory_copy_text(detail);
}

static void fail_refused(struct task *task, const struct refusal *refusal)
{
    fail(task, refusal_codes[refusal->kind], refusal->text);
}

static void keep_text(struct task *task, struct buffer *text)
{
    task->result = RESULT_TEXT;
    task->text = memory_copy_text(buffer_text(text));
}

/* Reports the drive's last document, whatever it is, if there is a new one. */
static bool report_last(struct task *task, const struct till *till)
{
    struct archived_document entry;
    struct refusal refusal;
    uint32_t last = till_archive_last(&till->archive);

    if (last <= task->number_before)
        return false;
    CHECK(till_read(till, last, &entry, &task->document, &refusal));
    task->result = RESULT_PARTIAL_DOCUMENT;
    return true;
}

static void end_receipt(struct task *task, struct till *till, struct sheet *sheet, int64_t took_ms)
{
    enum fault_kind fault =
        faults_strike_one(&till->faults, FAULT_CONTENT_REFUSAL, FAULT_RUN_TWICE, true);
    bool forms = fault != FAULT_CONTENT_REFUSAL && fault != FAULT_ERROR_WITHOUT_DOCUMENT &&
                 fault != FAULT_BLOCKED_WITHOUT_DOCUMENT && fault != FAULT_READY_NO_RECEIPT;

    till_begin_receipt(till);
    if (fault == FAULT_RUN_TWICE)
        (void)till_sign(till, sheet, took_ms);
    if (forms)
        task->document = till_sign(till, sheet, fault == FAULT_RUN_TWICE ? 0 : took_ms);

    if (fault == FAULT_NONE || fault == FAULT_RUN_TWICE)
        task->result = RESULT_DOCUMENT;
    else if (fault == FAULT_NOT_PRINTED)
        task->result = RESULT_UNPRINTED_DOCUMENT;
    else if (fault == FAULT_CONTENT_REFUSAL)
        fail(task, CODE_FROM(till, content_codes), NULL);
    else if (fault == FAULT_ERROR_WITHOUT_DOCUMENT || fault == FAULT_ERROR_WITH_DOCUMENT)
        fail(task, CODE_FROM(till, device_codes), NULL);
    else if (fault == FAULT_BLOCKED_WITHOUT_DOCUMENT || fault == FAULT_BLOCKED_WITH_DOCUMENT)
        task->status = TASK_BLOCKED;
    else if (fault == FAULT_READY_NO_RECEIPT)
        (void)report_last(task, till);
}

static void form(struct task *task, struct till *till, const struct till_draft *draft,
                 struct sheet *sheet, int64_t took_ms)
{
    struct refusal refusal;

    if (sheet_has_money(draft->kind) && till_allows(till, draft->kind, &refusal))
        till_tempt_fate(till);
    task->number_before = till_archive_last(&till->archive);
    if (!till_prepare(till, draft, sheet, &refusal)) {
        fail_refused(task, &refusal);
    } else if (sheet_has_money(draft->kind)) {
        end_receipt(task, till, sheet, took_ms);
    } else {
        task->document = till_sign(till, sheet, took_ms);
        task->result = RESULT_DOCUMENT;
    }
}

static void read_document(struct task *task, struct task_desk *desk, struct till *till)
{
    struct archived_document entry;
    struct attributes attributes;
    struct refusal refusal;

    if (faults_strike(&till->faults, FAULT_READ_ERROR, true)) {
        fail(task, CODE_FROM(till, read_codes), NULL);
        return;
    }
    if (!till_read(till, task->plan->number, &entry, &attributes, &refusal)) {
        fail_refused(task, &refusal);
        return;
    }
    json_open_object(&desk->text, NULL);
    readout_document(&desk->text, &entry, &attributes);
    if (task->plan->wants_raw_data && entry.tags.size > 0) {
        crypto_to_base64(&desk->tags, entry.tags);
        json_put_string(&desk->text, "rawData", buffer_bytes(&desk->tags));
    }
    json_close_object(&desk->text);
    keep_text(task, &desk->text);
}

void task_run(struct task *task, struct task_desk *desk, struct till *till, int64_t took_ms)
{
    const struct task_plan *plan = task->plan;

    desk->tags.size = desk->text.size = 0;
    task->status = TASK_READY;
    if (plan->type == NULL) {
        fail(task, refusal_codes[plan->refusal], (const char *)plan->bytes);
    } else if (plan->type->family == TASK_FISCAL) {
        form(task, till, &plan->draft, &desk->sheet, took_ms);
    } else if (plan->type->family == TASK_READ) {
        read_document(task, desk, till);
    } else if (plan->type->family == TASK_MARKS) {
        readout_mark_checks(&desk->text, plan->number, plan->waits_for_check ? FFD_MARK_PASSED : 0);
        keep_text(task, &desk->text);
    } else if (plan->type->put != NULL) {
        json_open_object(&desk->text, NULL);
        plan->type->put(&desk->text, till);
        json_close_object(&desk->text);
        keep_text(task, &desk->text);
    }
    drop_plan(task);
}

void task_recover(struct task *task, const struct till *till)
{
    if (report_last(task, till))
        task->status = TASK_READY;
    else
        fail(task, CODE_NO_LINK, NULL);
}

static const char *describe(int code)
{
    for (size_t i = 0; i < COUNT_OF(descriptions); i++)
        if (descriptions[i].value == code)
            return descriptions[i].name;
    return "Ошибка";
}

static void put_error(struct buffer *out, int code, const char *description)
{
    json_open_object(out, "error");
    json_put_integer(out, "code", code);
    json_put_text(out, "description", description);
    json_close_object(out);
}

void task_put_error(struct buffer *out, int code, const char *detail)
{
    char text[640];

    if (detail != NULL)
        TEXT_FORMAT(text, "%s: %s", describe(code), detail);
    put_error(out, code, detail == NULL ? describe(code) : text);
}

static void put_result(struct buffer *out, const struct task *task, const struct till *till)
{
    if (task->result == RESULT_TEXT) {
        json_put_raw(out, "result", bytes_of_text(task->text));
    } else if (task->result != RESULT_NONE) {
        json_open_object(out, "result");
        readout_fiscal_params(out, till, &task->document, task->result == RESULT_PARTIAL_DOCUMENT);
        json_put_raw(out, "warnings",
                     bytes_of_text(task->result == RESULT_UNPRINTED_DOCUMENT
                                       ? "{\"notPrinted\":true}"
                                       : "null"));
        json_close_object(out);
    }
}

void task_put(struct buffer *out, const struct task *task, const struct till *till)
{
    json_open_object(out, NULL);
    json_put_text(out, "status", status_names[task->status]);
    switch ((enum task_status)task->status) {
    case TASK_WAIT:
    case TASK_IN_PROGRESS:
    case TASK_BLOCKED:
    case TASK_CANCELED:
        put_error(out, 0, "");
        break;
    case TASK_READY:
        task_put_error(out, 0, NULL);
        put_result(out, task, till);
        break;
    case TASK_ERROR:
        task_put_error(out, task->code, task->text);
        break;
    case TASK_INTERRUPTED:
        task_put_error(out, CODE_SKIPPED, NULL);
        break;
    }
    json_close_object(out);
}

bool task_query(struct buffer *out, const struct till *till, const char *operation)
{
    for (size_t i = 0; i < COUNT_OF(task_types); i++) {
        if (text_equal(operation, task_types[i].query)) {
            json_open_object(out, NULL);
            task_types[i].put(out, till);
            json_close_object(out);
            return true;
        }
    }
    return false;
}
