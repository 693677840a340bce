#include "admin/bookkeeper.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "store/totals.h"

/* A longer pause makes folds cheaper for each receipt, and leaves more for a report to add up. */
enum { PAUSE_MS = 1000, RETRY_MS = 5000 };

struct bookkeeper {
    struct store *store;
    struct timer *timer;
    struct fold_job fold;
    bool is_busy;  /* a fold is due or under way */
    bool has_news; /* that it may not have seen */
};

static void fold_after(struct bookkeeper *bookkeeper, int64_t pause_ms)
{
    bookkeeper->is_busy = true;
    timer_start(bookkeeper->timer, pause_ms);
}

static void on_folded(struct job *job)
{
    struct bookkeeper *bookkeeper = CONTAINER_OF(job, struct bookkeeper, fold.job);

    if (!job->succeeded)
        fold_after(bookkeeper, RETRY_MS);
    else if (bookkeeper->fold.is_behind)
        fold_after(bookkeeper, 0);
    else if (bookkeeper->has_news)
        fold_after(bookkeeper, PAUSE_MS);
    else
        bookkeeper->is_busy = false;
    fold_job_clear(&bookkeeper->fold);
}

static void on_prepared(struct job *job)
{
    struct bookkeeper *bookkeeper = CONTAINER_OF(job, struct bookkeeper, fold.job);
    struct fold_job *fold = &bookkeeper->fold;

    if (!job->succeeded || fold->through == fold->from) {
        on_folded(job);
    } else if (fold->is_damaged) {
        log_error("the store's table \"totals\" is damaged, so reports and retention have stopped; "
                  "restore a backup");
    } else {
        /* Another node may win with an older view, which leaves these events for the next. */
        bookkeeper->has_news |= store_is_shared(bookkeeper->store);
        fold->job = (struct job){.done = on_folded};
        store_fold(bookkeeper->store, fold);
    }
}

static void begin_fold(void *context)
{
    struct bookkeeper *bookkeeper = context;

    bookkeeper->has_news = false;
    bookkeeper->fold.job = (struct job){.done = on_prepared};
    store_prepare_fold(bookkeeper->store, &bookkeeper->fold);
}

void bookkeeper_notice(struct bookkeeper *bookkeeper, const struct notice *notice)
{
    if (notice->kind != NOTICE_EVENTS)
        return;
    bookkeeper->has_news = true;
    if (!bookkeeper->is_busy)
        fold_after(bookkeeper, PAUSE_MS);
}

struct bookkeeper *bookkeeper_new(struct loop *loop, struct store *store)
{
    struct bookkeeper *bookkeeper = memory_new(1, sizeof *bookkeeper);

    *bookkeeper = (struct bookkeeper){store, timer_new(loop, begin_fold, bookkeeper)};
    fold_after(bookkeeper, PAUSE_MS);
    return bookkeeper;
}

void bookkeeper_free(struct bookkeeper *bookkeeper)
{
    if (bookkeeper == NULL)
        return;
    timer_free(bookkeeper->timer);
    fold_job_clear(&bookkeeper->fold);
    free(bookkeeper);
}
