/*
 * A source: the commands that one consumer brings, on their way to the intake.
 *
 * It has one submission in the store at a time, and settles messages strictly in order, each once
 * it is on disk as a receipt or as a rejection. What is refused only for now is offered again, and
 * holds back all that came after it. So the order of acceptance is the order of delivery.
 */
#pragma once

#include "api/router.h"
#include "brokers/broker.h"

struct source_settings {
    const char *name, *account;
    struct broker_settings broker;
};

/* Copies `settings`. The account must be in the gate for as long as the loop runs it. */
struct source *source_new(const struct services *services, const struct source_settings *settings);

/* Finishes what it has in the store, and begins to disconnect. Only source_free may follow. */
void source_stop(struct source *source);
void source_free(struct source *source);

struct source_report {
    const struct source_settings *settings;
    struct broker_status status;
    const char *delay;                   /* why it holds messages back, or NULL */
    int64_t accepted, repeats, rejected; /* messages, since it was made */
};

struct source_report source_report(const struct source *source);
