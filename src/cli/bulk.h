/* One action of an operator on many things, on its way to the server. */
#pragma once

#include "cli/client.h"

/* With the first six set and the rest zeroed, it is empty. */
struct bulk {
    const char *path;
    const char *list_key, *noun; /* the things' key in the request, and each one's in the answer */
    const char *action, *comment;
    void (*tell)(const struct json *thing, const char *action); /* of each success, for people */

    struct arena arena;
    struct buffer parts;
};

/* `json` names the thing to the server, and is cleared. `name` names it to a person. */
void bulk_add(struct bulk *bulk, const char *name, struct buffer *json);

/* Prints what became of each, in as many requests as it takes. True if all were done. */
bool bulk_send(const struct bulk *bulk, struct client *client, bool as_json);

void bulk_clear(struct bulk *bulk);
