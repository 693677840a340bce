#include "store/restore.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/calendar.h"
#include "store/schema.h"

/* The file of a store that is being replaced. Its lock keeps servers out. */
struct seat {
    struct arena arena;
    int lock;
    struct stat old;
    const char *path, *fresh_path;
};

static bool fill(const struct restoration *restoration, const char *location, struct error *error)
{
    struct copy *copy = copy_open(restoration->path, false, location, restoration->watcher, error);
    bool is_done = copy != NULL && copy_run(copy, error) && copy_verify(copy, error) &&
                   copy_detach(copy, true, error) && copy_commit(copy, error);

    copy_free(copy);
    return is_done;
}

static bool take_seat(struct seat *seat, const struct restoration *restoration, struct error *error)
{
    const char *location = restoration->location;
    char full_path[PATH_MAX];
    struct stat backup;

    /* This takes in the log that a crash has left, so that one rename can replace the store. */
    if (stat(location, &seat->old) == 0 && stat(restoration->path, &backup) == 0) {
        if (backup.st_dev == seat->old.st_dev && backup.st_ino == seat->old.st_ino)
            return FAIL(error, "it is the store itself; give it another name first");
        db_close(db_open(location, true, &(struct error){""}));
    }

    seat->lock = open(location, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (seat->lock >= 0 && flock(seat->lock, LOCK_EX | LOCK_NB) != 0)
        return FAIL(error, "another kvit is using %s; stop it first", location);
    if (seat->lock < 0 || fstat(seat->lock, &seat->old) != 0 ||
        realpath(location, full_path) == NULL)
        return FAIL(error, "%s: %s", location, strerror(errno));
    seat->path = arena_copy_text(&seat->arena, full_path);
    seat->fresh_path = arena_format(&seat->arena, "%s-restoring", full_path);
    return true;
}

/* A damaged store may still have a log. It must go with it: SQLite would apply it to the new one.
 */
static bool set_aside(struct seat *seat, struct restoration *restoration, struct error *error)
{
    const char *log = arena_format(&seat->arena, "%s-wal", seat->path);
    const char *stem =
        arena_format(&seat->arena, "%s.replaced-%s", seat->path,
                     calendar_format(restoration->now_ms / SECOND_MS, "%Y%m%dT%H%M%SZ").text);
    const char *name = stem;

    if (seat->old.st_size == 0 && access(log, F_OK) != 0)
        return true;
    for (int tries = 2; link(seat->path, name) != 0; tries++) {
        if (errno != EEXIST)
            return FAIL(error, "cannot set the store aside as %s: %s", name, strerror(errno));
        name = arena_format(&seat->arena, "%s.%d", stem, tries);
    }
    buffer_add_text(&restoration->set_aside, name);
    if (rename(log, arena_format(&seat->arena, "%s-wal", name)) != 0 && errno != ENOENT)
        return FAIL(error, "cannot set %s aside: %s", log, strerror(errno));
    unlink(arena_format(&seat->arena, "%s-shm", seat->path));
    return backup_sync_folder(seat->path, error);
}

/* Root may be restoring for a server that runs as somebody else, and has only its folder as yet. */
static bool give_owner(struct seat *seat)
{
    struct stat owner = seat->old;
    char path[PATH_MAX];

    TEXT_COPY(path, seat->path);
    if (owner.st_size == 0 && owner.st_uid == 0 && stat(dirname(path), &owner) != 0)
        return false;
    return chown(seat->fresh_path, owner.st_uid, owner.st_gid) == 0;
}

static bool replace(struct seat *seat, struct restoration *restoration, struct error *error)
{
    if (geteuid() == 0 && !give_owner(seat))
        return FAIL(error, "cannot give the new store its owner: %s", strerror(errno));
    if (!set_aside(seat, restoration, error))
        return false;
    if (rename(seat->fresh_path, seat->path) != 0)
        return FAIL(error, "cannot replace %s: %s", seat->path, strerror(errno));
    return backup_sync_folder(seat->path, error);
}

static bool verify(struct restoration *restoration, struct error *error)
{
    return backup_verify(restoration->path, restoration->watcher, &restoration->facts, error);
}

static bool restore_file(struct restoration *restoration, struct error *error)
{
    struct seat seat = {.lock = -1};
    bool is_done = take_seat(&seat, restoration, error);

    if (is_done) {
        backup_remove(seat.fresh_path);
        is_done = verify(restoration, error) && fill(restoration, seat.fresh_path, error) &&
                  replace(&seat, restoration, error);
        backup_remove(seat.fresh_path);
        if (!is_done && seat.old.st_size == 0)
            unlink(seat.path);
    }
    if (seat.lock >= 0)
        close(seat.lock);
    arena_clear(&seat.arena);
    return is_done;
}

bool restore_backup(struct restoration *restoration, struct error *error)
{
    if (!db_is_url(restoration->location))
        return restore_file(restoration, error);
    return verify(restoration, error) && fill(restoration, restoration->location, error);
}

/* The file is closed first. If the server's commit then fails there is no live copy, and never two.
 */
static bool hand_over(struct copy *copy, const char *location, struct error *error)
{
    struct db *file = copy_source(copy);
    struct error cause;

    DB_RUN(file, NULL, "UPDATE installation SET moved_to = $1",
           db_text(copy_describe(location).text));
    if (db_commit(file, &cause) != DB_FINE)
        return FAIL(error, "it cannot be marked as moved: %s", cause.text);
    if (copy_commit(copy, &cause))
        return true;
    return FAIL(error,
                "the database did not confirm the move, and the file can no longer be served; if "
                "the database has no tables, put the file there with `kvit restore` (%s)",
                cause.text);
}

bool restore_move(struct restoration *restoration, struct error *error)
{
    CHECK(db_is_url(restoration->location));
    if (!verify(restoration, error))
        return false;

    struct copy *copy =
        copy_open(restoration->path, true, restoration->location, restoration->watcher, error);
    bool is_done = copy != NULL && schema_is_in_place(copy_source(copy), error) &&
                   copy_run(copy, error) && copy_verify(copy, error) &&
                   copy_detach(copy, false, error) && hand_over(copy, restoration->location, error);

    copy_free(copy);
    return is_done;
}
