/*
 * The rows of a CSV file, one at a time and in bounded memory. libcsv and iconv stay behind this
 * header. A byte order mark gives the encoding, whatever the caller says, and a first line `sep=;`
 * gives the delimiter.
 */
#pragma once

#include <stdio.h>

#include "base/text.h"

enum { SPREADSHEET_ROW_BYTES_MAX = 256 << 10 };

struct spreadsheet_row {
    int64_t line;             /* on which it begins */
    const char *const *cells; /* UTF-8, without blanks at their ends */
    size_t count;
};

enum spreadsheet_result {
    SPREADSHEET_ROW,
    SPREADSHEET_END,
    SPREADSHEET_MALFORMED, /* at least by this delimiter */
    SPREADSHEET_UNREADABLE,
};

/* Borrows the file. `encoding` is iconv's name, or NULL for UTF-8. NULL on failure. */
struct spreadsheet *spreadsheet_new(FILE *file, const char *encoding, struct error *error);
void spreadsheet_free(struct spreadsheet *sheet);

/* The delimiter that the file declares, or 0. */
char spreadsheet_declared(const struct spreadsheet *sheet);

/* Goes to the first row. For that, all that is read is kept, until spreadsheet_settle. */
void spreadsheet_restart(struct spreadsheet *sheet, char delimiter);
void spreadsheet_settle(struct spreadsheet *sheet);

/* A row lasts until the next call, and may be empty. An error names the line. */
enum spreadsheet_result spreadsheet_next(struct spreadsheet *sheet, struct spreadsheet_row *row,
                                         struct error *error);
