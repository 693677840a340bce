/*
 * Writing metrics in Prometheus's text format, version 0.0.4. Values are scaled integers, as in
 * decimal.h, so that no floating point is on the way.
 */
#pragma once

#include "base/buffer.h"

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* A zeroed one is empty and ready. */
struct exposition {
    struct buffer text;
    const char *name; /* of the metric that is being written */
    int scale;
};

/*
 * Each begins a metric, whose samples must all follow before the next. One whose name ends in
 * _seconds takes milliseconds, and one that ends in _roubles takes kopecks.
 */
void exposition_gauge(struct exposition *out, const char *name, const char *help);
void exposition_counter(struct exposition *out, const char *name, const char *help);
void exposition_histogram(struct exposition *out, const char *name, const char *help);

/* `labels` are names and values in turn, up to a NULL. */
void exposition_put(struct exposition *out, int64_t value, const char *const *labels);

#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NO_LABELS LABELS(NULL)

enum { HISTOGRAM_BOUND_COUNT = 16 };

/* Durations from half a millisecond to a minute. A zeroed one is empty. */
struct histogram {
    int64_t counts[HISTOGRAM_BOUND_COUNT + 1]; /* each in one bucket only */
    int64_t sum_us;
};

void histogram_add(struct histogram *histogram, int64_t duration_us);
void exposition_put_histogram(struct exposition *out, const struct histogram *histogram,
                              const char *const *labels);
