/* POSTs to one HTTP server, over as many connections as there are shipments on their way. */
#pragma once

#include "delivery/sink.h"
#include "net/http_client.h"

/* It may post again, or free the poster. */
typedef void poster_callback(void *context, struct shipment *shipment,
                             const struct landing *landing);

/* Copies the URL, and borrows the rest of the options. */
struct poster *poster_new(struct loop *loop, const struct http_client_options *options,
                          poster_callback *callback, void *context);
void poster_free(struct poster *poster);

/* Copies the call. The callback comes later, never from here. */
void poster_post(struct poster *poster, const struct http_call *call, struct shipment *shipment);

/* What an answer, or the lack of one, means. `reason` holds the landing's text. */
struct landing poster_judge(const struct http_result *result, int64_t unix_ms,
                            struct error *reason);
