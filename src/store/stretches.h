/*
 * SQL for the two indexes of `receipts` that are led by a stretch of the sequence, so that they
 * grow only at their ends. A look-up has to try each stretch.
 */
#pragma once

/* The SQL here and in schema.c has these lengths as literals. */
enum { DOCUMENT_STRETCH = 1024, TOTAL_STRETCH = 4096 };

/* The table `stretches`, whose column `n` counts down from `last` to `first`. */
#define WITH_STRETCHES(first, last)                                                                \
    "WITH RECURSIVE stretches (n) AS (SELECT " last                                                \
    " UNION ALL SELECT n - 1 FROM stretches WHERE n > " first ")"

/* Those from $1 to $2, and all those of either index. */
#define WITH_GIVEN_STRETCHES WITH_STRETCHES("$1", "CAST($2 AS BIGINT)")
#define WITH_DOCUMENT_STRETCHES WITH_STRETCHES("0", "max(sequence) / 1024 FROM receipts")
#define WITH_TOTAL_STRETCHES WITH_STRETCHES("0", "max(sequence) / 4096 FROM receipts")

/* The walk over receipts_by_document. Conditions on r.drive and r.document_number must follow. */
#define FROM_FORMED " FROM stretches CROSS JOIN receipts r WHERE (r.sequence / 1024) = n"

#define TOTAL_STRETCH_OF_R "(r.sequence / 4096)"
