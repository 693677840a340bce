/*
 * The shops, on the native API. They keep the rules of docs/sending-receipts.md: the same command
 * again until it is acknowledged, and a new id only after `failed`. They also repeat, contradict
 * and look up what they have sent.
 */
#pragma once

#include "book.h"

void shops_begin(void);

/* Has its shop ask after the order soon, as a webhook would. */
void shops_follow(struct order *order);

/* After a restore: has its shop send it again, and its cancel too, in any order and at any time. */
void shops_replay(struct order *order);

/* Whether they have nothing more to send. */
bool shops_are_idle(void);
