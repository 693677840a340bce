/* What the service tells of a signed document: as a receipt's result, and from the archive. */
#pragma once

#include "base/json_read.h"
#include "fiscal/drive.h"

/* Reads a receipt task's `result`. False unless it tells every attribute but the operation. */
MUST_USE bool atol_document_read_success(const struct json *result, struct attributes *attributes,
                                         struct fault *fault);

/*
 * Reads the `result` of getFnDocument, keeping the document's tags in `tags`. False if it is not
 * document `number`, or leaves open what kind it is, or whose receipt.
 */
MUST_USE bool atol_document_read(const struct json *result, uint32_t number,
                                 struct document *document, struct buffer *tags,
                                 struct fault *fault);
