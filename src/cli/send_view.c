#include "cli/send_view.h"

#include <stdio.h>

#include "base/json_write.h"
#include "cli/print.h"
#include "cli/table.h"

enum result { RESULT_NEW, RESULT_REPEAT, RESULT_VALID, RESULT_REFUSED, RESULT_UNANSWERED };

static const char *const result_names[] = {"accepted", "repeat", "valid", "refused", "unanswered"};

static enum result result_of(const struct send_entry *entry, bool is_dry_run)
{
    if (!send_is_success(entry->status))
        return entry->status == 0 ? RESULT_UNANSWERED : RESULT_REFUSED;
    if (is_dry_run)
        return RESULT_VALID;
    return entry->status == 202 ? RESULT_NEW : RESULT_REPEAT;
}

/* NULL if there is none. The caller frees it. */
static struct json *body_of(const struct send_entry *entry)
{
    struct json *body;
    struct error ignored;

    return json_parse(entry->body, &body, &ignored) ? body : NULL;
}

static const char *text_at(const struct json *object, const char *key)
{
    const char *text = json_text(json_get(object, key));

    return text == NULL ? "" : text;
}

static void show_remarks(const struct send_file *file, const struct send_entry *entry,
                         enum result result)
{
    struct json *body = body_of(entry);
    bool is_refused = result == RESULT_REFUSED;
    const struct json *problem = is_refused ? body : json_get(body, "error");
    const struct json *notes = json_get(body, is_refused ? "errors" : "warnings");

    if (is_refused || problem != NULL || json_count(notes) > 0) {
        (void)putchar('\n');
        print_line("%s %zu (%s):", file->place_name, entry->place,
                   entry->external_id == NULL ? "no external_id" : entry->external_id);
    }
    if (is_refused)
        print_line("  refused with %d %s: %s", entry->status, text_at(problem, "code"),
                   text_at(problem, "detail"));
    else if (problem != NULL)
        print_line("  failed with %s: %s", text_at(problem, "code"), text_at(problem, "detail"));
    for (size_t i = 0; i < json_count(notes); i++)
        print_line("  %s%s: %s",
                   is_refused ? "" : "warning: ", text_at(json_at(notes, i), "pointer"),
                   text_at(json_at(notes, i), "detail"));
    json_free(body);
}

static void add_row(struct table *table, const struct send_entry *entry, enum result result)
{
    struct json *receipt = send_is_success(entry->status) ? body_of(entry) : NULL;
    const struct json *document = json_get(receipt, "document");

    table_add(table, entry->external_id);
    table_add(table, result_names[result]);
    table_add_json(table, json_get(receipt, "total"));
    table_add_json(table, json_get(receipt, "state"));
    table_add_json(table, json_get(receipt, "id"));
    table_add_json(table, json_get(document, "fn_number"));
    table_add_json(table, json_get(document, "fiscal_document_number"));
    table_add_json(table, json_get(document, "fiscal_document_attribute"));
    table_end_row(table);
    json_free(receipt);
}

void send_view_print(const struct send_file *file, bool is_dry_run)
{
    size_t counts[COUNT_OF(result_names)] = {0};
    struct table table = {0};
    const char *separator = "\n";

    table_head(&table, "EXTERNAL ID", "RESULT", "TOTAL", "STATE", "ID", "DRIVE", "DOCUMENT", "SIGN",
               NULL);
    for (size_t i = 0; i < file->count; i++) {
        enum result result = result_of(&file->items[i], is_dry_run);

        add_row(&table, &file->items[i], result);
        counts[result]++;
    }
    table_print(&table);
    for (size_t i = 0; i < file->count; i++)
        show_remarks(file, &file->items[i], result_of(&file->items[i], is_dry_run));
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i] > 0) {
            (void)printf("%s%zu %s", separator, counts[i], result_names[i]);
            separator = ", ";
        }
    }
    (void)puts(is_dry_run ? "; nothing was stored" : "");
}

void send_view_print_json(const struct send_file *file)
{
    struct buffer out = {0};

    json_open_object(&out, NULL);
    json_open_array(&out, "items");
    for (size_t i = 0; i < file->count; i++) {
        const struct send_entry *entry = &file->items[i];

        json_open_object(&out, NULL);
        json_put_integer(&out, "status", entry->status);
        if (entry->status != 0)
            json_put_raw(&out, send_is_success(entry->status) ? "receipt" : "error", entry->body);
        json_close_object(&out);
    }
    json_close_array(&out);
    json_close_object(&out);
    print_raw(buffer_bytes(&out));
    buffer_clear(&out);
}
