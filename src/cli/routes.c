#include "cli/routes.h"

#include "admin/admin.h"
#include "admin/backup.h"
#include "admin/metrics.h"
#include "admin/rejections.h"
#include "admin/report.h"
#include "api/exchange.h"
#include "api/openapi.h"
#include "console/console.h"
#include "delivery/feed.h"
#include "delivery/steering.h"
#include "intake/atol_online.h"
#include "intake/intake.h"
#include "intake/native.h"
#include "intake/sources.h"

static void say_alive(const struct call *call)
{
    struct buffer body = {0};

    buffer_add_text(&body, "{\"status\":\"ok\"}");
    exchange_reply(call->request, 200, &body);
}

static void say_if_ready(const struct call *call)
{
    if (intake_is_ready(call->services->intake))
        say_alive(call);
    else
        problem_say(call->request, PROBLEM_UNAVAILABLE,
                    "The server is stopping, or its store is away or has just failed a write.");
}

const struct route routes[] = {
    {"POST", "/v1/receipts", ACCESS_SHOP, "wait dry_run", native_submit},
    {"POST", "/v1/receipts/batch", ACCESS_SHOP, "wait dry_run", native_submit_batch},
    {"GET", "/v1/receipts/{id}", ACCESS_ANY_TOKEN, "", native_get},
    {"GET", "/v1/receipts", ACCESS_ANY_TOKEN,
     "pool external_id* state* from to slot fn_number fiscal_document_number total order limit "
     "after",
     native_list},
    {"GET", "/v1/events", ACCESS_ANY_TOKEN, "after limit wait type* pool", feed_serve},
    {"GET", "/v1/subscriptions", ACCESS_OPERATOR, "limit after", steering_list},
    {"POST", "/v1/subscriptions/{subscription}/{steering}", ACCESS_OPERATOR, "to", steering_act},
    {"GET", "/v1/status", ACCESS_ANY_TOKEN, "", admin_status},
    {"GET", "/v1/report", ACCESS_ANY_TOKEN, "pool from to by* after", admin_report},
    {"GET", "/v1/slots", ACCESS_OPERATOR, "limit after", admin_slots},
    {"POST", "/v1/slots/orders", ACCESS_OPERATOR, "", admin_order_slots},
    {"GET", "/v1/drives", ACCESS_OPERATOR, "limit after", admin_drives},
    {"POST", "/v1/drives/{fn_number}/write_off", ACCESS_OPERATOR, "", admin_write_off},
    {"POST", "/v1/drives/{fn_number}/reconcile", ACCESS_OPERATOR, "", admin_reconcile},
    {"GET", "/v1/reviews/{id}/command", ACCESS_OPERATOR, "", admin_command},
    {"POST", "/v1/reviews/{id}/command", ACCESS_OPERATOR, "review_version", admin_correct},
    {"GET", "/v1/nodes", ACCESS_OPERATOR, "limit after", admin_nodes},
    {"POST", "/v1/nodes/{node}/forget", ACCESS_OPERATOR, "", admin_forget_node},
    {"GET", "/v1/sources", ACCESS_OPERATOR, "limit after", sources_list},
    {"GET", "/v1/reviews", ACCESS_OPERATOR,
     "state kind owner slot subject overdue order limit after", admin_reviews},
    {"POST", "/v1/reviews/resolve", ACCESS_OPERATOR, "", admin_resolve_many},
    {"GET", "/v1/reviews/{id}", ACCESS_OPERATOR, "", admin_review},
    {"POST", "/v1/reviews/{id}/assign", ACCESS_OPERATOR, "", admin_assign},
    {"POST", "/v1/reviews/{id}/resolve", ACCESS_OPERATOR, "", admin_resolve},
    {"GET", "/v1/audit", ACCESS_OPERATOR, "review order limit after", admin_audit},
    {"GET", "/v1/unclaimed", ACCESS_OPERATOR, "inn limit after", admin_unclaimed},
    {"POST", "/v1/backups", ACCESS_OPERATOR, "", backups_order},
    {"GET", "/v1/backups/{id}", ACCESS_OPERATOR, "", backups_show},
    {"DELETE", "/v1/backups/{id}", ACCESS_OPERATOR, "", backups_drop},
    {"GET", "/v1/backups/{id}/content", ACCESS_OPERATOR, "offset", backups_fetch},
    {"*", "/possystem/{version}/getToken", ACCESS_OPEN, NULL, atol_online_log_in},
    {"*", "/possystem/{version}/{group_code}/{operation}", ACCESS_OPEN, NULL, atol_online_register},
    {"*", "/possystem/{version}/{group_code}/report/{uuid}", ACCESS_OPEN, NULL, atol_online_report},
    {"*", "/possystem*", ACCESS_OPEN, NULL, atol_online_refuse_path},
    {"GET", "/healthz", ACCESS_OPEN, NULL, say_alive},
    {"GET", "/readyz", ACCESS_OPEN, NULL, say_if_ready},
    {"GET", "/metrics", ACCESS_OPERATOR, NULL, metrics_serve},
    {"GET", "/openapi.json", ACCESS_OPEN, NULL, openapi_serve},
    {"GET", "/", ACCESS_OPEN, NULL, console_serve},
    {"*", "/console*", ACCESS_OPEN, NULL, console_serve},
    {0},
};
