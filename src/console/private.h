/* What the files of the console share. */
#pragma once

#include "console/console.h"
#include "store/sign_outs.h"

struct console {
    const struct services *services;
    const struct playground *playground;

    struct timer *sample_timer;
    struct job sample;
    bool is_sample_due, is_sampling;

    struct timer *sign_outs_timer;
    struct sign_outs_query sign_outs;
    bool are_sign_outs_stale, is_reading_sign_outs;
};

/* assets.c: the page and its files. */
void assets_serve(const struct call *call);

/* sign_in.c: GET, POST and DELETE /console/api/session. */
void sign_in_show(const struct call *call);
void sign_in(const struct call *call);
void sign_out(const struct call *call);

/* Tells this node's sessions of sign-outs anywhere in the cluster. It takes the console. */
void sign_outs_read(void *context);

/* views.c: each answers one GET under /console/api/ with one query. */
void view_attention(const struct call *call);
void view_series(const struct call *call);
void view_map(const struct call *call);
void view_slot(const struct call *call);
void view_drive(const struct call *call);
void view_receipt(const struct call *call);
