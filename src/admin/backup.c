#include "admin/backup.h"

#include <stdlib.h>

#include "api/exchange.h"
#include "base/calendar.h"
#include "base/json_write.h"
#include "base/log.h"
#include "base/memory.h"
#include "store/live_backup.h"

enum { PIECE_BYTES = 1 << 20, FORGOTTEN_MS = MINUTE_MS, ENDING_POLL_MS = 20 };

struct backups {
    struct loop *loop;
    char *location;
    struct timer *timer; /* drops the backup */

    struct live_backup *live; /* or NULL */
    struct uuid_text id;      /* empty once it has been dropped */
};

/* The loop does not wait for the backup's thread. */
static void drop(void *context)
{
    struct backups *backups = context;

    backups->id = (struct uuid_text){""};
    if (live_backup_status(backups->live).state == LIVE_BACKUP_COPYING) {
        live_backup_cancel(backups->live);
        timer_start(backups->timer, ENDING_POLL_MS);
        return;
    }
    timer_stop(backups->timer);
    live_backup_free(backups->live);
    backups->live = NULL;
}

struct backups *backups_new(struct loop *loop, const char *location)
{
    struct backups *backups = memory_new(1, sizeof *backups);

    *backups = (struct backups){loop, memory_copy_text(location), timer_new(loop, drop, backups)};
    return backups;
}

void backups_free(struct backups *backups)
{
    if (backups == NULL)
        return;
    live_backup_free(backups->live);
    timer_free(backups->timer);
    free(backups->location);
    free(backups);
}

static void reply_status(struct backups *backups, struct http_request *request, int code)
{
    static const char *const states[] = {[LIVE_BACKUP_COPYING] = "copying",
                                         [LIVE_BACKUP_READY] = "ready",
                                         [LIVE_BACKUP_FAILED] = "failed"};
    struct live_backup_status status = live_backup_status(backups->live);
    struct buffer body = {0};

    json_open_object(&body, NULL);
    json_put_text(&body, "id", backups->id.text);
    json_put_text(&body, "state", states[status.state]);
    json_put_integer(&body, "rows", status.rows);
    if (status.state == LIVE_BACKUP_READY)
        json_put_integer(&body, "bytes", status.size);
    if (status.state == LIVE_BACKUP_FAILED)
        json_put_text(&body, "error", status.error.text);
    json_close_object(&body);
    exchange_reply(request, code, &body);
}

void backups_order(const struct call *call)
{
    struct backups *backups = call->services->backups;

    if (backups->live != NULL) {
        problem_say(call->request, PROBLEM_BUSY,
                    "Another backup is being made or fetched. One that its client has left is "
                    "dropped within a minute.");
        return;
    }
    backups->live = live_backup_start(backups->location, loop_wall_ms(backups->loop));
    backups->id = uuid_format(loop_random_uuid(backups->loop));
    timer_start(backups->timer, FORGOTTEN_MS);
    log_write(LEVEL_INFO, ABOUT(.operator_name = call->caller->account->name),
              "operator %s has ordered a backup", call->caller->account->name);
    reply_status(backups, call->request, 202);
}

/* NULL, having answered, unless the call names the backup that is kept. */
static struct backups *find(const struct call *call)
{
    struct backups *backups = call->services->backups;

    if (backups->id.text[0] == '\0' || !text_equal(backups->id.text, call->arguments[0])) {
        problem_say(call->request, PROBLEM_NOT_FOUND,
                    "This node has no such backup. In a cluster, ask one node throughout.");
        return NULL;
    }
    timer_start(backups->timer, FORGOTTEN_MS);
    return backups;
}

void backups_show(const struct call *call)
{
    struct backups *backups = find(call);

    if (backups != NULL)
        reply_status(backups, call->request, 200);
}

void backups_drop(const struct call *call)
{
    struct backups *backups = find(call);

    if (backups == NULL)
        return;
    reply_status(backups, call->request, 200);
    drop(backups);
}

void backups_fetch(const struct call *call)
{
    struct buffer piece = {0};
    struct error error;
    int64_t offset = 0;

    if (!exchange_integer(call->request, "offset", 0, INT64_MAX, &offset))
        return;

    struct backups *backups = find(call);
    if (backups == NULL)
        return;

    struct live_backup_status status = live_backup_status(backups->live);
    if (status.state != LIVE_BACKUP_READY) {
        problem_say(call->request, PROBLEM_BUSY, "The backup is not ready.");
        return;
    }
    if (live_backup_read(backups->live, lesser(offset, status.size), PIECE_BYTES, &piece, &error))
        http_reply(call->request, 200, "application/octet-stream", buffer_bytes(&piece));
    else
        problem_say(call->request, PROBLEM_UNAVAILABLE, "The backup cannot be read: %s.",
                    error.text);
    buffer_clear(&piece);
}
