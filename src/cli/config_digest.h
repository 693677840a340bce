/* What the nodes of one installation must agree on, in a form that they can compare. */
#pragma once

#include "cli/config.h"

/* Appends "\nNAME=DIGEST" for each part. No secret can be told from it. */
void config_digest_write(struct buffer *out, const struct config *config);
