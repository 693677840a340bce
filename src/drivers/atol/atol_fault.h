/*
 * The service's errors as faults. Descriptions may quote the job, so whatever could be a buyer's
 * e-mail or phone is masked in them.
 */
#pragma once

#include "base/json_read.h"
#include "fiscal/drive.h"

/* The first error among a job's results; a zeroed fault if they tell of none. */
struct fault atol_fault_of_job(const struct json *results);

/* A reply whose status is not the one hoped for. It is never blamed on a receipt's content. */
struct fault atol_fault_of_http(int status, struct bytes body);

/* A reply that lacks `what`, or has it in a form that cannot be read. */
struct fault atol_fault_of_gap(const char *what);

/* Whether the register may be holding a document that it has yet to finish printing. */
bool atol_fault_stops_printing(const struct fault *fault);
