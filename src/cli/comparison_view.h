/* The differences that a comparison has found, as a table or as JSON, in bounded memory. */
#pragma once

#include "cli/comparison.h"

/* Returns the exit status. */
int comparison_show(struct comparison *comparison, bool wants_json);
