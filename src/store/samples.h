/*
 * Throughput, backlog and latency over time, at four resolutions, in a bounded number of rows.
 *
 * Nothing is written for a receipt. A sample copies the pools' running counts, so any node may
 * take one at any time and nothing is counted twice. A step without a sample had no events.
 */
#pragma once

#include "store/store.h"

enum { SAMPLE_PAUSE_MS = 5000 }; /* the finest step */

void store_take_sample(struct store *store, struct job *job);

struct span {
    const char *name;
    int64_t step_s;
    size_t step_count;
};

/* "15m", "3h", "24h" or "30d"; NULL for any other name. */
const struct span *span_find(const char *name);

/* One step. */
struct sample {
    int64_t accepted, formed;
    int64_t backlog; /* at its highest */

    /* From acceptance to the document, over the latest receipts of each sample. -1 if none. */
    int64_t mean_ms, slowest_ms;
};

struct samples_query {
    struct job job;
    const struct span *span;

    int64_t first_s;              /* when the first step began; the last is still running */
    const struct sample *samples; /* one for each step of the span */
};

void store_read_samples(struct store *store, struct samples_query *query);
