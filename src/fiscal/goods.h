/* The rules for what an item is, as opposed to what it costs: its kind, unit and marking. */
#pragma once

#include "fiscal/draft.h"

/* Tag 1214. */
enum { METHOD_FULL_PREPAYMENT = 1, METHOD_FULL_PAYMENT = 4, METHOD_CREDIT_PAYMENT = 7 };

/* Checks every item, and adds what it leaves out. `method` is for those that name none. */
void goods_settle(struct draft *draft, int64_t method);
