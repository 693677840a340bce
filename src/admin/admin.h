/* The API that tells how the server is doing, and takes operators' decisions. */
#pragma once

#include "api/router.h"

/* GET /v1/status. */
void admin_status(const struct call *call);

/* GET /v1/slots, /v1/drives, /v1/unclaimed, /v1/audit, /v1/reviews and /v1/reviews/{id}. */
void admin_slots(const struct call *call);
void admin_drives(const struct call *call);
void admin_unclaimed(const struct call *call);
void admin_audit(const struct call *call);
void admin_reviews(const struct call *call);
void admin_review(const struct call *call);

/* POST /v1/reviews/{id}/resolve, /v1/reviews/resolve and /v1/reviews/{id}/assign. */
void admin_resolve(const struct call *call);
void admin_resolve_many(const struct call *call);
void admin_assign(const struct call *call);

/* POST /v1/slots/orders, and /v1/drives/{fn_number}/write_off and reconcile. */
void admin_order_slots(const struct call *call);
void admin_write_off(const struct call *call);
void admin_reconcile(const struct call *call);

/* GET /v1/nodes and POST /v1/nodes/{name}/forget. */
void admin_nodes(const struct call *call);
void admin_forget_node(const struct call *call);
