/* The pace of retention: see store/retention.h. */
#pragma once

#include "core/policy.h"
#include "net/loop.h"
#include "store/store.h"

/* Borrows the policy. It does nothing until it is first roused. */
struct pruner *pruner_new(struct loop *loop, struct store *store, const struct policy *policy);

/* It must have been halted, and the store drained since. */
void pruner_free(struct pruner *pruner);

/* The policy may have changed. The node's name is copied. */
void pruner_rouse(struct pruner *pruner, const char *node);

void pruner_halt(struct pruner *pruner);
