/* A drive's archive as the store knows it, without asking the drive. */
#pragma once

#include "store/store.h"

/*
 * A number for which the store has nothing is left out. Between the drive's first contact and its
 * last number, that is a report: a shift opened or closed.
 */
struct known_document {
    struct attributes attributes; /* without the serial */
    const char *external_id;      /* NULL unless it is a receipt's own document */
    struct uuid receipt;
    enum reason finding; /* if it is not */
    int64_t review;      /* that has it as evidence, or 0 */
};

struct documents_query {
    struct job job;
    const char *serial;
    int64_t highest; /* number; 0 for the last */
    int64_t count_max;

    bool is_found;
    struct drive_record drive;
    int64_t first_number;                   /* the drive's last at first contact */
    int64_t from, to;                       /* the numbers that were looked for */
    const struct known_document *documents; /* in no order; one may come twice */
    size_t count;
};

void store_read_documents(struct store *store, struct documents_query *query);
