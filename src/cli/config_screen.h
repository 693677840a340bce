/*
 * A pass over a configuration's text before libconfuse sees it.
 *
 * libconfuse 3.3 reads an unset ${VAR} as empty, drops a stray * or +, takes an unknown escape for
 * its letter, and is content with a file that ends inside a section, a string or a comment. The
 * screen refuses those. It also blanks the comments, which the library does not allow in a list
 * and counts as several lines each.
 */
#pragma once

#include "base/text.h"

/* Changes `text` in place and keeps its lines. The error never quotes a value. */
MUST_USE bool config_screen(char *text, int *line, struct error *error);
