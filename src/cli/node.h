/* A running server: the store, the gateway and the APIs, wired together on one loop. */
#pragma once

#include "cli/config.h"

/* Listens and starts work. NULL on failure. It owns `config` either way. */
struct node *node_new(struct loop *loop, struct config *config, struct error *error);
void node_free(struct node *node);
int node_port(const struct node *node);
const struct services *node_services(const struct node *node);

/* Puts a new configuration in force, or leaves the old one so. It owns `config` either way. */
MUST_USE bool node_reload(struct node *node, struct config *config, struct error *error);

/* Stops claiming, and stops the loop once the open attempts have ended or timed out. */
void node_stop(struct node *node);
