/* GET /v1/events: the log, for callers who keep their own place in it. */
#pragma once

#include "api/router.h"
#include "store/store.h"

struct feed *feed_new(struct loop *loop, struct store *store);

/* After a feed_release and a drain of the store. */
void feed_free(struct feed *feed);

void feed_serve(const struct call *call);
void feed_notice(struct feed *feed, const struct notice *notice);

/*
 * Ends every wait, so that each caller's token is judged again. Once the store has been drained,
 * all are answered.
 */
void feed_release(struct feed *feed);

/* Likewise, and from now on no one waits. */
void feed_close(struct feed *feed);
