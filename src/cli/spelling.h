/*
 * Sums, days and words as people and spreadsheets spell them. What could be read in two ways is
 * refused. A reader returns NULL, or what is wrong, in words that follow the quoted cell.
 */
#pragma once

#include "fiscal/receipt.h"

/* Text that does not fit becomes a question mark. */
struct spelling {
    char text[128];
};

/* In small letters, with ё as е, and one kind each of space and minus. */
struct spelling spelling_plain(const char *text);

/* Likewise, but only its words, with single spaces between. */
struct spelling spelling_words(const char *text);

/* Whether `words` is one of a list that has | between them. */
bool spelling_is_among(const char *words, const char *list);

/* `decimal_mark` is '.' or ',', or 0 if it is not known. */
const char *spelling_read_sum(const char *text, char decimal_mark, int64_t *kopecks);

enum date_order { DATE_ORDER_UNKNOWN, DATE_ORDER_DMY, DATE_ORDER_MDY };

/* Days are counted from 1970. A time that names its zone gives the day of this machine's zone. */
const char *spelling_read_day(const char *text, enum date_order order, int32_t *day);

/* A correction reads as the operation that it corrects. OPERATION_UNKNOWN for any other text. */
enum operation spelling_read_operation(const char *text);

/* Whether it is a long number as a spreadsheet shows one: 1,2E+15. */
bool spelling_is_scientific(const char *text);
