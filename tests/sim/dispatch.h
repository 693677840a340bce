/* The checker's rules for `priority`, `slot`, `after`, `hold_ms` and cancels. */
#pragma once

#include "book.h"

/* Both come before the change is written in the book. */
void dispatch_check_claim(const struct order *order, int slot);

/* Of an order that has no attempt open, and not by an operator. */
void dispatch_check_change(const struct order *order, enum state state, enum reason reason);
