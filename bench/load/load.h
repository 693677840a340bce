/*
 * kvit-load: posts receipts to a kvit on loopback, at a small fraction of the server's own cost.
 *
 * A receipt's external id and content depend only on the seed and the receipt's index, so a run
 * with the same seed repeats an earlier one. The first item's name ends with the external id.
 */
#pragma once

#include <netdb.h>

#include "base/text.h"

struct load_options {
    const char *url, *token, *pool, *atol, *login, *inn, *callback, *accepted_file;
    int64_t connections, count, seconds, repeat, rate, batch, items, seed;
    bool retry, print;
    const struct addrinfo *address;
};

/* receipts.c */

struct external_id {
    char text[33];
};

struct receipts *receipts_new(const struct load_options *options);
void receipts_free(struct receipts *receipts);
struct external_id receipts_id(const struct receipts *receipts, int64_t index);

/* Appends the receipt as a command, or as an ATOL Online request. */
void receipts_add(const struct receipts *receipts, int64_t index, struct buffer *out);

/* http.c */

/* A connected socket that gives up on a blocking call after five seconds, or -1 with errno set. */
int load_connect(const struct addrinfo *address);

/* Appends a POST. `head` is its request line and headers, up to Content-Length. */
void load_add_request(struct buffer *out, struct bytes head, struct bytes body);

struct reply {
    int status;
    struct bytes body;
    bool closing;
};

/* False until `input` holds a whole reply. It reads only what kvit sends: never chunks. */
MUST_USE bool load_read_reply(struct buffer *input, struct reply *reply);

/* run.c */

enum { STATUS_LIMIT = 600, LATENCY_BUCKETS = 32 * 512 };

struct tally {
    int64_t sent, unanswered; /* requests */
    int64_t statuses[STATUS_LIMIT], item_statuses[STATUS_LIMIT];
    int64_t accepted; /* distinct receipts */
    uint8_t *accepted_bits;
    int64_t body_bytes;
    int64_t latencies[LATENCY_BUCKETS], latency_max_us;
    int64_t elapsed_us;
};

/* The caller frees `tally->accepted_bits`, even on failure. */
MUST_USE bool load_run(const struct load_options *options, const struct receipts *receipts,
                       struct bytes head, struct tally *tally, struct error *error);

bool tally_has(const struct tally *tally, int64_t index);

/* Rounded down, by at most 0.2%. */
int64_t tally_latency_us(const struct tally *tally, int percent);
