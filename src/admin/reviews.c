/* Operators' decisions about reviews. Each reader answers the request if it refuses it. */
#include "admin/admin.h"
#include "admin/docket.h"
#include "wire/operations.h"

static bool read_action(struct docket *docket, enum review_action *action)
{
    docket->action = json_text(json_get(docket->body, "action"));
    return review_action_find(docket->action, action) ||
           docket_refuse(docket, "", "action", "must be one of the review's actions");
}

static bool read_version(const struct docket *docket, const char *place, const struct json *object,
                         int64_t *version)
{
    const struct json *value = json_get(object, "version");

    return value == NULL || json_integer(value, 1, INT64_MAX, version) ||
           docket_refuse(docket, place, "version", "must be the review's version");
}

/* A path that names no review is left for the store to find so. */
static int64_t id_in_path(const struct docket *docket)
{
    int64_t id;

    return text_to_integer(docket->argument, 1, INT64_MAX, &id) ? id : 0;
}

static bool is_serial(const char *text)
{
    return text != NULL && strlen(text) == SERIAL_SIZE - 1 &&
           strspn(text, "0123456789") == SERIAL_SIZE - 1;
}

static bool read_document(const struct docket *docket, const struct json *value,
                          struct attributes *document)
{
    static const char *const keys[] = {"fiscal_document_number", "fn_number",
                                       "fiscal_document_attribute", "receipt_datetime", NULL};
    static const char counted[] = "must be a whole number from 1 to 4294967295";
    const struct json *serial = json_get(value, "fn_number");
    const struct json *attribute = json_get(value, "fiscal_document_attribute");
    const struct json *time = json_get(value, "receipt_datetime");
    int64_t number, sign = 0;

    if (!docket_check_keys(docket, "document", value, keys))
        return false;
    if (!json_integer(json_get(value, "fiscal_document_number"), 1, UINT32_MAX, &number))
        return docket_refuse(docket, "document", "fiscal_document_number", counted);
    if (attribute != NULL && !json_integer(attribute, 1, UINT32_MAX, &sign))
        return docket_refuse(docket, "document", "fiscal_document_attribute", counted);
    if (serial != NULL && !is_serial(json_text(serial)))
        return docket_refuse(docket, "document", "fn_number", "must be a string of 16 digits");
    if (time != NULL &&
        (json_text(time) == NULL || !calendar_parse_local(json_text(time), &document->time)))
        return docket_refuse(docket, "document", "receipt_datetime",
                             "must be the time on the receipt, like 2027-01-02T12:00:00");
    TEXT_COPY(document->serial, json_text(serial));
    document->number = (uint32_t)number;
    document->sign = (uint32_t)sign;
    return true;
}

static bool read_resolution(struct docket *docket, struct resolve_job *job)
{
    const struct json *document = json_get(docket->body, "document");

    job->id = id_in_path(docket);
    if (!read_action(docket, &job->action) ||
        !read_version(docket, "", docket->body, &job->version))
        return false;
    if (job->action != ACTION_CONFIRM)
        return document == NULL || docket_refuse(docket, "", "document", "goes only with confirm");
    if (document == NULL)
        return docket_refuse(docket, "", "document", "name the document that is this receipt");
    return read_document(docket, document, &job->document);
}

static bool read_resolutions(struct docket *docket)
{
    static const char *const keys[] = {"id", "version", NULL};
    enum review_action action;

    if (!read_action(docket, &action))
        return false;
    if (action == ACTION_CONFIRM)
        return docket_refuse(docket, "", "action",
                             "confirm names a document, so it takes one review at a time");
    for (size_t i = 0; i < docket->count; i++) {
        const struct json *named = json_at(docket->list, i);
        struct resolve_job *job = &docket->motions[i].resolve;
        char place[32];

        TEXT_FORMAT(place, "reviews/%zu", i);
        job->action = action;
        if (!docket_check_keys(docket, place, named, keys) ||
            !read_version(docket, place, named, &job->version))
            return false;
        if (!json_integer(json_get(named, "id"), 1, INT64_MAX, &job->id))
            return docket_refuse(docket, place, "id", "must be a review's id");
    }
    return true;
}

static void write_resolved(struct buffer *out, const struct motion *motion)
{
    operations_write_review(out, &motion->resolve.review, motion->decision.job.now_ms);
}

void admin_resolve(const struct call *call)
{
    static const char *const keys[] = {"action", "comment", "version", "document", NULL};
    static const struct docket_kind kind = {"review", keys, .write = write_resolved};
    struct docket *docket = docket_open(call, &kind, NULL);

    if (docket == NULL)
        return;
    if (read_resolution(docket, &docket->motions->resolve))
        store_resolve_review(call->services->store, &docket->motions->resolve);
    else
        docket_drop(docket);
}

void admin_resolve_many(const struct call *call)
{
    static const char *const keys[] = {"action", "comment", "reviews", NULL};
    static const struct docket_kind kind = {"review", keys, .write = write_resolved};
    struct docket *docket = docket_open(call, &kind, "reviews");

    if (docket == NULL)
        return;
    if (!read_resolutions(docket)) {
        docket_drop(docket);
        return;
    }
    for (size_t i = 0; i < docket->count; i++)
        store_resolve_review(call->services->store, &docket->motions[i].resolve);
}

/* The key must be there even for nobody, lest an empty body take a review from its owner. */
static bool read_owner(const struct docket *docket, const char **owner)
{
    for (struct json_member m = json_first(docket->body); m.key != NULL; m = json_next(m)) {
        *owner = json_text(m.value);
        if (text_equal(m.key, "owner") &&
            (m.value == NULL || gate_has_operator(docket->services->gate, *owner)))
            return true;
    }
    return docket_refuse(docket, "", "owner", "must be an operator's name, or null for nobody");
}

static void write_assigned(struct buffer *out, const struct motion *motion)
{
    operations_write_review(out, &motion->assign.review, motion->decision.job.now_ms);
}

void admin_assign(const struct call *call)
{
    static const char *const keys[] = {"owner", "comment", NULL};
    static const struct docket_kind kind = {"review", keys, true, write_assigned};
    struct docket *docket = docket_open(call, &kind, NULL);

    if (docket == NULL)
        return;

    struct assign_job *job = &docket->motions->assign;
    docket->action = "assign";
    job->id = id_in_path(docket);
    if (read_owner(docket, &job->owner))
        store_assign_review(call->services->store, job);
    else
        docket_drop(docket);
}
