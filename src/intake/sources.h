/* All the sources of a node. */
#pragma once

#include "intake/source.h"
#include "store/store.h"

struct sources *sources_new(const struct services *services);

/* They must have been stopped, and the store drained since. It takes a second at most. */
void sources_free(struct sources *sources);

/* The gate must know their accounts. A source whose settings are the same keeps its connection. */
void sources_configure(struct sources *sources, const struct source_settings *settings,
                       size_t count);

/* They take no more, and begin to disconnect. */
void sources_stop(struct sources *sources);

void sources_notice(struct sources *sources, const struct notice *notice);

void sources_expose(const struct sources *sources, struct exposition *out);

/* GET /v1/sources */
void sources_list(const struct call *call);
