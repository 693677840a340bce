/*
 * The record of what the drives really formed, for tests to judge a server by: a JSON line per
 * document, each appended in one write. A write that fails is logged.
 */
#pragma once

#include "emulator/till.h"

struct journal;

/* Appends to the file. NULL on failure. */
struct journal *journal_open(const char *path, struct error *error);
void journal_close(struct journal *journal);

/* The witness of a rack's registers, with the journal as its context. */
void journal_record(void *context, const struct imprint *imprint);
