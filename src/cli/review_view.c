#include "cli/review_view.h"

#include <stdio.h>

#include "cli/print.h"

enum { TEXT_WIDTH = 80 }; /* of what an action will do */

/* Lists */

static void add_review_head(struct table *table)
{
    table_head(table, "ID", "KIND", "WHERE", "RECEIPT", "AGE", "OVERDUE", "OWNER", "ACTIONS", NULL);
}

static void add_review(struct table *table, const struct json *review)
{
    const struct json *store = json_get(json_get(review, "evidence"), "store");

    table_add_members(table, review, "id", "kind",
                      json_get(review, "slot") != NULL ? "slot" : "subject", NULL);
    table_add_members(table, store, "external_id", NULL);
    table_add_span(table, json_get(review, "age_ms"));
    table_add(table, json_is_true(json_get(review, "overdue")) ? "overdue" : NULL);
    table_add_members(table, review, "owner", "actions", NULL);
    table_end_row(table);
}

struct listing review_view_reviews(const char *target)
{
    return (struct listing){target, add_review_head, add_review};
}

static void add_document_head(struct table *table)
{
    table_head(table, "DRIVE", "DOCUMENT", "SIGN", "TIME", "OPERATION", "TOTAL", "MARKER",
               "FINDING", NULL);
}

static void add_document(struct table *table, const struct json *document)
{
    const char *finding = json_text(json_get(document, "finding"));

    table_add_members(table, document, "fn_number", "fiscal_document_number",
                      "fiscal_document_attribute", "receipt_datetime", "operation", "total",
                      "marker", NULL);
    table_format(table, "%s%s%s", finding != NULL ? finding : "",
                 json_is_true(json_get(document, "short_record")) ? ", short record" : "",
                 json_is_true(json_get(document, "candidate")) ? ", candidate" : "");
    table_end_row(table);
}

struct listing review_view_documents(const char *target)
{
    return (struct listing){target, add_document_head, add_document};
}

static void add_record_head(struct table *table)
{
    table_head(table, "AT", "OPERATOR", "ACTION", "REVIEW", "SUBJECT", "DETAIL", "COMMENT", NULL);
}

static void add_record(struct table *table, const struct json *record)
{
    table_add_members(table, record, "at", "operator", "action", "review", "subject", "detail",
                      "comment", NULL);
    table_end_row(table);
}

struct listing review_view_trail(const char *target)
{
    return (struct listing){target, add_record_head, add_record};
}

/* One review */

static void print_facts(const struct json *review)
{
    static const char *const keys[] = {"id",      "kind",  "summary",   "slot",      "subject",
                                       "receipt", "owner", "opened_at", "closed_at", "version"};
    const struct json *evidence = json_get(review, "evidence");
    struct table table = {0};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        table_add_field(&table, keys[i], json_get(review, keys[i]));
    table_add(&table, json_is_true(json_get(review, "overdue")) ? "age, overdue" : "age");
    table_add_span(&table, json_get(review, "age_ms"));
    table_end_row(&table);
    table_add_field(&table, "cause", json_get(evidence, "cause"));
    table_add_field(&table, "detail", json_get(evidence, "detail"));
    table_print(&table);
}

static void add_views(struct table *table, const char *label, const struct json *stored,
                      const struct json *found)
{
    if (stored == NULL && found == NULL)
        return;
    if (table->cells.size == 0) {
        (void)putchar('\n');
        table_head(table, "EVIDENCE", "STORE", "ARCHIVE", NULL);
    }
    table_add(table, label);
    table_add_json(table, stored);
    table_add_json(table, found);
    table_end_row(table);
}

/* Where there is just one document, it stands beside the receipt too. */
static void print_evidence(const struct json *evidence)
{
    const struct json *archive = json_get(evidence, "archive");
    const struct json *documents = json_get(evidence, "documents");
    const struct json *only = json_count(documents) == 1 ? json_at(documents, 0) : NULL;
    struct table table = {0};

    add_views(&table, "fn_number", json_get(evidence, "fn_number"), json_get(archive, "fn_number"));
    for (struct json_member m = json_first(json_get(evidence, "store")); m.key; m = json_next(m)) {
        const struct json *found = json_get(archive, m.key);

        add_views(&table, m.key, m.value, found != NULL ? found : json_get(only, m.key));
    }
    table_print(&table);
    if (json_count(documents) == 0)
        return;
    (void)putchar('\n');
    add_document_head(&table);
    for (size_t i = 0; i < json_count(documents); i++)
        add_document(&table, json_at(documents, i));
    table_print(&table);
}

static void print_differences(const struct json *differences)
{
    static const char *const sides[] = {"store", "archive"};
    struct table table = {0};

    if (json_count(differences) == 0)
        return;
    (void)putchar('\n');
    table_head(&table, "DOCUMENT", "DIFFERENCE", "IN", "SIGN", "OPERATION", "TOTAL", "RECEIPT",
               NULL);
    for (size_t i = 0; i < json_count(differences); i++) {
        for (size_t k = 0; k < COUNT_OF(sides); k++) {
            const struct json *side = json_get(json_at(differences, i), sides[k]);

            table_add_members(&table, json_at(differences, i), "fiscal_document_number",
                              "difference", NULL);
            table_add(&table, sides[k]);
            table_add_members(&table, side, "fiscal_document_attribute", "operation", "total",
                              k == 0 ? "external_id" : "marker", NULL);
            table_end_row(&table);
        }
    }
    table_print(&table);
}

/* How much of the text goes on one line, in whole words. */
static int line_length(const char *text)
{
    size_t length = strcspn(text, " ");

    for (size_t next; text[length] != '\0'; length = next)
        if ((next = length + 1 + strcspn(text + length + 1, " ")) > TEXT_WIDTH)
            break;
    return (int)length;
}

static void print_actions(const struct json *review)
{
    struct json_member m = json_first(json_get(review, "consequences"));
    struct table table = {0};

    if (json_get(review, "closed_at") != NULL)
        return;
    (void)putchar('\n');
    if (m.key == NULL) {
        print_line("It has no action now. It changes or closes by itself when its cause goes.");
        return;
    }
    table_head(&table, "ACTION", "WHAT IT WILL DO", NULL);
    for (; m.key != NULL; m = json_next(m)) {
        const char *label = m.key;

        for (const char *rest = json_text(m.value); rest != NULL && *rest != '\0'; label = " ") {
            table_add(&table, label);
            table_format(&table, "%.*s", line_length(rest), rest);
            table_end_row(&table);
            rest += line_length(rest);
            rest += strspn(rest, " ");
        }
    }
    table_print(&table);
}

void review_view_print(const struct json *review)
{
    print_facts(review);
    print_evidence(json_get(review, "evidence"));
    print_differences(json_get(json_get(review, "evidence"), "differences"));
    print_actions(review);
}
