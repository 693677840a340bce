/*
 * An empty place for a test's store: a file in a new folder or, if $KVIT_TEST_POSTGRES names a
 * database, that database, emptied.
 */
#pragma once

#include "base/text.h"

struct place {
    char folder[32];
    char location[256];
    bool is_file;
};

void place_make(struct place *place);

/* Fails the test if a closed store has left anything but its file. */
void place_remove(const struct place *place);

/* Through a connection of the test's own. Returns the first value of the first row, or 0. */
int64_t place_ask(const struct place *place, const char *sql);
