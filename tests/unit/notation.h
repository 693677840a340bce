/*
 * Tags as text, so that tests can state a receipt at a glance:
 *
 *     1020=30000 1059{1023=~2.5 1030='Чай' 1162=x444d} 1178=@86400
 *
 * These are a number, a list, a quantity, text, bytes in hex and a time.
 */
#pragma once

#include "base/arena.h"

struct bytes notation_read(struct arena *arena, const char *text);
