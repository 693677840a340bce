/* Sessions that were ended before their time, kept until they would have expired. */
#pragma once

#include "store/store.h"

/* Every node is told by NOTICE_SIGN_OUT. */
struct sign_out_job {
    struct job job;
    struct uuid session;
    int64_t expires_ms;
};

void store_sign_out(struct store *store, struct sign_out_job *job);

struct sign_outs_query {
    struct job job;
    int64_t after; /* the `last` of the query before, or 0 */

    const struct uuid *sessions;
    size_t count;
    int64_t last;
};

void store_list_sign_outs(struct store *store, struct sign_outs_query *query);
