/* A command's usage, written out for a person, for the manual page or for a shell. */
#pragma once

#include "cli/usage.h"

/* Each prints on standard output. `flags` ends with NULL. */

/* --help: for a terminal. */
void help_print_text(const struct usage *usage, const struct flag *const *flags);

/* --help=manual: a subsection of the manual page, in roff. */
void help_print_manual(const struct usage *usage, const struct flag *const *flags);

/* --help=words: what may follow the command, one a line. An option has a tab and its meaning. */
void help_print_words(const struct usage *usage, const struct flag *const *flags);
