/* Reviews, their documents and the audit trail as a person reads them. */
#pragma once

#include "cli/listing.h"

/* Each lists what `target` gives. */
struct listing review_view_reviews(const char *target);
struct listing review_view_documents(const char *target);
struct listing review_view_trail(const char *target);

/* All of one review but its trail. */
void review_view_print(const struct json *review);
