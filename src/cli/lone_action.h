/* An operator's action on one named thing, which takes nothing but a comment. */
#pragma once

#include "cli/client.h"

struct lone_action {
    const char *noun, *name, *verb; /* it goes to /v1/NOUNs/NAME/VERB */
    const char *comment;            /* may be NULL */
    const char *outcome;            /* for a person: follows the noun and the name */
};

/* Prints what came of it, and returns the exit status. */
int lone_action_send(const struct lone_action *action, const struct client_options *options);
