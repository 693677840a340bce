/* The service's requests and replies, for the wire trace. No header is ever shown. */
#pragma once

#include "drivers/trace.h"
#include "net/http_client.h"

/* Appends a body with "***" for each of a person's details; only its size if it is not JSON. */
void atol_trace_show(struct buffer *out, struct bytes body);

void atol_trace_call(const struct trace *trace, const struct http_call *call);
void atol_trace_result(const struct trace *trace, const struct http_result *result);
