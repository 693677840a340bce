/* What became of each command of `kvit send`. */
#pragma once

#include "cli/send_file.h"

/* A table, then the refusals and warnings, then the counts. */
void send_view_print(const struct send_file *file, bool is_dry_run);

/* As the answer to one batch would have it. */
void send_view_print_json(const struct send_file *file);
