/*
 * The person at the racks, who follows the slots' events. Spent drives are retired and replaced,
 * lost ones written off, missing ones put back, and stopped slots set to work again.
 */
#pragma once

#include <stdbool.h>

void technician_begin(void);

/* The slot's register answers no more, until its drive is written off or it is mended after all. */
void technician_lose(int slot);

/* Each is done whether or not it makes sense, unless another call is under way. */
void technician_give_any_order(void);
void technician_write_off_any(void);

bool technician_is_idle(void);
