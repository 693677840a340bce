#include "admin/totaller.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "store/totals.h"

/* A longer pause makes folds cheaper for each receipt, and leaves more for a report to add up. */
enum { PAUSE_MS = 1000, RETRY_MS = 5000 };

struct totaller {
    struct store *store;
    struct timer *timer;
    struct fold_job fold;
    bool is_busy;  /* a fold is due or under way */
    bool has_news; /* that it may not have seen */
};

static void fold_after(struct totaller *totaller, int64_t pause_ms)
{
    totaller->is_busy = true;
    timer_start(totaller->timer, pause_ms);
}

static void on_folded(struct job *job)
{
    struct totaller *totaller = CONTAINER_OF(job, struct totaller, fold.job);

    if (!job->succeeded)
        fold_after(totaller, RETRY_MS);
    else if (totaller->fold.is_behind)
        fold_after(totaller, 0);
    else if (totaller->has_news)
        fold_after(totaller, PAUSE_MS);
    else
        totaller->is_busy = false;
    fold_job_clear(&totaller->fold);
}

static void on_prepared(struct job *job)
{
    struct totaller *totaller = CONTAINER_OF(job, struct totaller, fold.job);
    struct fold_job *fold = &totaller->fold;

    if (!job->succeeded || fold->through == fold->from) {
        on_folded(job);
    } else if (fold->is_damaged) {
        log_error("the store's table \"totals\" is damaged, so reports and retention have stopped; "
                  "restore a backup");
    } else {
        /* Another node may win with an older view, which leaves these events for the next. */
        totaller->has_news |= store_is_shared(totaller->store);
        fold->job = (struct job){.done = on_folded};
        store_fold(totaller->store, fold);
    }
}

static void begin_fold(void *context)
{
    struct totaller *totaller = context;

    totaller->has_news = false;
    totaller->fold.job = (struct job){.done = on_prepared};
    store_prepare_fold(totaller->store, &totaller->fold);
}

void totaller_notice(struct totaller *totaller, const struct notice *notice)
{
    if (notice->kind != NOTICE_EVENTS)
        return;
    totaller->has_news = true;
    if (!totaller->is_busy)
        fold_after(totaller, PAUSE_MS);
}

struct totaller *totaller_new(struct loop *loop, struct store *store)
{
    struct totaller *totaller = memory_new(1, sizeof *totaller);

    *totaller = (struct totaller){store, timer_new(loop, begin_fold, totaller)};
    fold_after(totaller, PAUSE_MS);
    return totaller;
}

void totaller_free(struct totaller *totaller)
{
    if (totaller == NULL)
        return;
    timer_free(totaller->timer);
    fold_job_clear(&totaller->fold);
    free(totaller);
}
