#include "store/snapshot.h"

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

struct snapshot {
    char *location;
    int64_t now_ms;
    pthread_t thread;
    struct buffer folder; /* the thread's */
    int file;             /* set before it is ready, or -1 */

    pthread_mutex_t mutex; /* guards all that follows */
    struct snapshot_status status;
    bool is_cancelled;
};

/*
 * With less room than twice its log, SQLite's writer tries to empty the log at every commit, and
 * would wait each time for the snapshot that is being read.
 */
static bool has_room(struct snapshot *snapshot, struct error *error)
{
    const char *folder = buffer_text(&snapshot->folder);
    uint64_t needed_megabytes = SPARE_MEGABYTES;
    char log_path[PATH_MAX];
    struct statvfs disk;
    struct stat log;

    TEXT_FORMAT(log_path, "%s-wal", snapshot->location);
    if (!db_is_url(snapshot->location) && stat(log_path, &log) == 0)
        needed_megabytes += 2 * (uint64_t)log.st_size >> 20;
    if (statvfs(folder, &disk) != 0 || disk.f_bavail * disk.f_frsize >> 20 >= needed_megabytes)
        return true;
    return FAIL(error, "less than %" PRIu64 " MB are free on the disk of %s", needed_megabytes,
                folder);
}

static bool note_progress(void *context, const char *step, int64_t rows, struct error *error)
{
    struct snapshot *snapshot = context;

    (void)step;
    pthread_mutex_lock(&snapshot->mutex);
    snapshot->status.rows = rows;
    bool is_cancelled = snapshot->is_cancelled;
    pthread_mutex_unlock(&snapshot->mutex);

    return is_cancelled ? FAIL(error, "it was cancelled") : has_room(snapshot, error);
}

/* A file has one server, so there a fixed name lets each backup clear what a crash has left. */
static bool make_folder(struct snapshot *snapshot, struct error *error)
{
    struct buffer *folder = &snapshot->folder;
    const char *temporary = getenv("TMPDIR");
    bool is_made;

    if (db_is_url(snapshot->location)) {
        buffer_format(folder, "%s/kvit-backup-XXXXXX",
                      temporary != NULL && temporary[0] != '\0' ? temporary : "/var/tmp");
        is_made = mkdtemp((char *)buffer_text(folder)) != NULL;
    } else {
        buffer_format(folder, "%s-backup", snapshot->location);
        is_made = mkdir(buffer_text(folder), 0700) == 0 || errno == EEXIST;
    }
    return is_made || FAIL(error, "cannot make %s: %s", buffer_text(folder), strerror(errno));
}

static bool open_result(struct snapshot *snapshot, const char *path, int64_t *size,
                        struct error *error)
{
    snapshot->file = open(path, O_RDONLY | O_CLOEXEC);
    *size = snapshot->file < 0 ? -1 : lseek(snapshot->file, 0, SEEK_END);
    return *size >= 0 || FAIL(error, "cannot read %s: %s", path, strerror(errno));
}

static bool make_file(struct snapshot *snapshot, int64_t *size, struct error *error)
{
    struct buffer name = {0};

    if (!make_folder(snapshot, error))
        return false;
    buffer_format(&name, "%s/unfinished", buffer_text(&snapshot->folder));

    const char *path = buffer_text(&name);
    backup_remove(path);
    bool is_made = note_progress(snapshot, NULL, 0, error) &&
                   backup_write(snapshot->location, path, snapshot->now_ms,
                                (struct copy_watcher){note_progress, snapshot}, error) &&
                   open_result(snapshot, path, size, error);
    backup_remove(path);
    rmdir(buffer_text(&snapshot->folder));
    buffer_clear(&name);
    return is_made;
}

static void *work(void *context)
{
    struct snapshot *snapshot = context;
    struct error error = {""};
    int64_t size = 0;

    /* On Linux this is of the thread alone. Receipts come first. */
    setpriority(PRIO_PROCESS, 0, NICENESS);
    bool is_made = make_file(snapshot, &size, &error);

    pthread_mutex_lock(&snapshot->mutex);
    snapshot->status = (struct snapshot_status){is_made ? SNAPSHOT_READY : SNAPSHOT_FAILED,
                                                snapshot->status.rows, size, error};
    pthread_mutex_unlock(&snapshot->mutex);
    return NULL;
}

struct snapshot *snapshot_start(const char *location, int64_t now_ms)
{
    struct snapshot *snapshot = memory_new(1, sizeof *snapshot);

    *snapshot = (struct snapshot){memory_copy_text(location), now_ms, .file = -1,
                                  .mutex = PTHREAD_MUTEX_INITIALIZER};
    snapshot->thread = thread_start("kvit-backup", work, snapshot);
    return snapshot;
}

struct snapshot_status snapshot_status(struct snapshot *snapshot)
{
    pthread_mutex_lock(&snapshot->mutex);
    struct snapshot_status status = snapshot->status;
    pthread_mutex_unlock(&snapshot->mutex);
    return status;
}

bool snapshot_read(const struct snapshot *snapshot, int64_t offset, size_t size, struct buffer *out,
                   struct error *error)
{
    ssize_t count = pread(snapshot->file, buffer_reserve(out, size), size, offset);

    if (count < 0)
        return FAIL(error, "%s", strerror(errno));
    out->size += (size_t)count;
    return true;
}

void snapshot_cancel(struct snapshot *snapshot)
{
    pthread_mutex_lock(&snapshot->mutex);
    snapshot->is_cancelled = true;
    pthread_mutex_unlock(&snapshot->mutex);
}

void snapshot_free(struct snapshot *snapshot)
{
    if (snapshot == NULL)
        return;
    snapshot_cancel(snapshot);
    if (!thread_join_within(snapshot->thread, ENDING_MS))
        return;
    if (snapshot->file >= 0)
        close(snapshot->file);
    buffer_clear(&snapshot->folder);
    free(snapshot->location);
    free(snapshot);
}
