#include "store/live_backup.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/thread.h"
#include "store/backup.h"

enum {
    SPARE_MEGABYTES = 256, /* of the disk, left for the store's own commits */
    NICENESS = 10,
    ENDING_MS = 5000,
};

struct live_backup {
    char *location;
    int64_t now_ms;
    pthread_t thread;
    struct buffer folder; /* the thread's */
    int file;             /* set before it is ready, or -1 */

    pthread_mutex_t mutex; /* guards all that follows */
    struct live_backup_status status;
    bool is_cancelled;
};

/*
 * With less room than twice its log, SQLite's writer tries to empty the log at every commit, and
 * would wait each time for the snapshot that is being read.
 */
static bool has_room(struct live_backup *live, struct error *error)
{
    const char *folder = buffer_text(&live->folder);
    uint64_t needed_megabytes = SPARE_MEGABYTES;
    char log_path[PATH_MAX];
    struct statvfs disk;
    struct stat log;

    TEXT_FORMAT(log_path, "%s-wal", live->location);
    if (!db_is_url(live->location) && stat(log_path, &log) == 0)
        needed_megabytes += 2 * (uint64_t)log.st_size >> 20;
    if (statvfs(folder, &disk) != 0 || disk.f_bavail * disk.f_frsize >> 20 >= needed_megabytes)
        return true;
    return FAIL(error, "less than %" PRIu64 " MB are free on the disk of %s", needed_megabytes,
                folder);
}

static bool note_progress(void *context, const char *step, int64_t rows, struct error *error)
{
    struct live_backup *live = context;

    (void)step;
    pthread_mutex_lock(&live->mutex);
    live->status.rows = rows;
    bool is_cancelled = live->is_cancelled;
    pthread_mutex_unlock(&live->mutex);

    return is_cancelled ? FAIL(error, "it was cancelled") : has_room(live, error);
}

/* A file has one server, so there a fixed name lets each backup clear what a crash has left. */
static bool make_folder(struct live_backup *live, struct error *error)
{
    struct buffer *folder = &live->folder;
    const char *temporary = getenv("TMPDIR");
    bool is_made;

    if (db_is_url(live->location)) {
        buffer_format(folder, "%s/kvit-backup-XXXXXX",
                      temporary != NULL && temporary[0] != '\0' ? temporary : "/var/tmp");
        is_made = mkdtemp((char *)buffer_text(folder)) != NULL;
    } else {
        buffer_format(folder, "%s-backup", live->location);
        is_made = mkdir(buffer_text(folder), 0700) == 0 || errno == EEXIST;
    }
    return is_made || FAIL(error, "cannot make %s: %s", buffer_text(folder), strerror(errno));
}

static bool open_result(struct live_backup *live, const char *path, int64_t *size,
                        struct error *error)
{
    live->file = open(path, O_RDONLY | O_CLOEXEC);
    *size = live->file < 0 ? -1 : lseek(live->file, 0, SEEK_END);
    return *size >= 0 || FAIL(error, "cannot read %s: %s", path, strerror(errno));
}

static bool make_file(struct live_backup *live, int64_t *size, struct error *error)
{
    struct buffer name = {0};

    if (!make_folder(live, error))
        return false;
    buffer_format(&name, "%s/unfinished", buffer_text(&live->folder));

    const char *path = buffer_text(&name);
    backup_remove(path);
    bool is_made = note_progress(live, NULL, 0, error) &&
                   backup_write(live->location, path, live->now_ms,
                                (struct copy_watcher){note_progress, live}, error) &&
                   open_result(live, path, size, error);
    backup_remove(path);
    rmdir(buffer_text(&live->folder));
    buffer_clear(&name);
    return is_made;
}

static void *work(void *context)
{
    struct live_backup *live = context;
    struct error error = {""};
    int64_t size = 0;

    /* On Linux this is of the thread alone. Receipts come first. */
    setpriority(PRIO_PROCESS, 0, NICENESS);
    bool is_made = make_file(live, &size, &error);

    pthread_mutex_lock(&live->mutex);
    live->status = (struct live_backup_status){is_made ? LIVE_BACKUP_READY : LIVE_BACKUP_FAILED,
                                               live->status.rows, size, error};
    pthread_mutex_unlock(&live->mutex);
    return NULL;
}

struct live_backup *live_backup_start(const char *location, int64_t now_ms)
{
    struct live_backup *live = memory_new(1, sizeof *live);

    *live = (struct live_backup){memory_copy_text(location), now_ms, .file = -1,
                                 .mutex = PTHREAD_MUTEX_INITIALIZER};
    live->thread = thread_start("kvit-backup", work, live);
    return live;
}

struct live_backup_status live_backup_status(struct live_backup *live)
{
    pthread_mutex_lock(&live->mutex);
    struct live_backup_status status = live->status;
    pthread_mutex_unlock(&live->mutex);
    return status;
}

bool live_backup_read(const struct live_backup *live, int64_t offset, size_t size,
                      struct buffer *out, struct error *error)
{
    ssize_t count = pread(live->file, buffer_reserve(out, size), size, offset);

    if (count < 0)
        return FAIL(error, "%s", strerror(errno));
    out->size += (size_t)count;
    return true;
}

void live_backup_cancel(struct live_backup *live)
{
    pthread_mutex_lock(&live->mutex);
    live->is_cancelled = true;
    pthread_mutex_unlock(&live->mutex);
}

void live_backup_free(struct live_backup *live)
{
    if (live == NULL)
        return;
    live_backup_cancel(live);
    if (!thread_join_within(live->thread, ENDING_MS))
        return;
    if (live->file >= 0)
        close(live->file);
    buffer_clear(&live->folder);
    free(live->location);
    free(live);
}
