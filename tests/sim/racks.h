/* The emulators, and the witness that copies each document into the book as it is signed. */
#pragma once

#include "book.h"

/* Also draws their faults. */
void racks_begin(void);

/* Notes in the book whether the slot's drive has been swapped or wound back. */
void racks_look(int slot);

/* An action of the control API. It may be refused, as a sale on a broken drive is. */
void racks_control(int slot, const char *action, const char *body);
void racks_darken(int rack, const char *mode, int64_t for_ms);
void racks_set_clock(int rack);

/* Makes some fault certain for the slot's next few receipts. */
void racks_arm(int slot);

/* Somebody else's sale, under the order's marker and for another sum. */
void racks_forge(int slot, struct order *order);

/* Whether a command is on its way to the register that would close any open receipt. */
bool racks_awaits_close(int slot);

/* How often the register has refused a valid receipt. */
int64_t racks_refusals(int slot);

/* Whether the drive can no longer show the document's tags. */
bool racks_hides(const struct paper *paper);

/* Whether the drive's shift is closed, and the OFD has all of its documents. */
bool racks_is_at_rest(int slot);

/* The longest that the register may hold a request back. */
int64_t racks_late_ms(int slot);

/* Ends every fault, and counts those that fired. */
void racks_calm(void);
