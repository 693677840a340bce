#include "disk.h"

#include <stdlib.h>

#include <sqlite3.h>

#include "base/memory.h"
#include "hazard.h"
#include "host.h"
#include "plan.h"
#include "tally.h"
#include "world.h"

enum { SECTOR_BYTES = 512, REGIONS_MAX = 16 };
enum file_kind { FILE_STORE, FILE_LOG, FILE_JOURNAL, FILE_KINDS };

struct extent {
    size_t start, end;
};

struct file {
    bool exists;
    int opened;
    struct buffer cache, stored;
    struct buffer dirty;        /* of struct extent */
    void *regions[REGIONS_MAX]; /* of a store: the index of its log */
};

struct handle {
    sqlite3_file base;
    struct file *file;
};

static struct {
    struct file files[FILE_KINDS];
    struct file copies[FILE_KINDS]; /* a backup, on a disk that never fails */
    bool is_backing_up;
} disk;

static struct file *file_of(sqlite3_file *handle)
{
    return ((struct handle *)handle)->file;
}

static struct file *file_named(const char *name)
{
    struct file *files = strstr(name, DISK_BACKUP) != NULL ? disk.copies : disk.files;

    if (strstr(name, "-wal") != NULL)
        return &files[FILE_LOG];
    return &files[strstr(name, "-journal") != NULL ? FILE_JOURNAL : FILE_STORE];
}

static void resize(struct buffer *buffer, size_t size)
{
    if (size > buffer->size)
        memset(buffer_reserve(buffer, size - buffer->size), 0, size - buffer->size);
    buffer->size = size;
}

static void put(struct buffer *buffer, size_t offset, const void *data, size_t size)
{
    if (offset > buffer->size)
        resize(buffer, offset);
    if (offset + size > buffer->size) {
        (void)buffer_reserve(buffer, offset + size - buffer->size);
        buffer->size = offset + size;
    }
    memcpy(buffer->data + offset, data, size);
}

static void store(struct file *file, size_t start, size_t end)
{
    if (end > file->cache.size)
        end = file->cache.size;
    if (start < end)
        put(&file->stored, start, file->cache.data + start, end - start);
}

/* Only bytes that were written can be harmed, as SQLite assumes by default. */
static void tear(struct file *file, struct extent extent, int64_t frailty)
{
    for (size_t start = extent.start, end; start < extent.end; start = end) {
        uint8_t garbage[SECTOR_BYTES];

        end =
            (size_t)lesser((int64_t)extent.end, (int64_t)(start / SECTOR_BYTES + 1) * SECTOR_BYTES);
        if (!world_one_in(frailty)) {
            store(file, start, end);
        } else if (world_one_in(4)) {
            world_fill(garbage, end - start);
            put(&file->stored, start, garbage, end - start);
            tally("effect", "write_torn");
        } else {
            tally("effect", "write_lost");
        }
    }
}

static void store_in_part(struct file *file)
{
    int64_t frailty = world_span(1000);

    for (size_t i = 0; i < BUFFER_COUNT(&file->dirty, struct extent); i++)
        tear(file, BUFFER_ITEMS(&file->dirty, struct extent)[i], frailty);
    file->dirty.size = 0;
}

static void forget_index(struct file *store)
{
    for (size_t i = 0; i < REGIONS_MAX; i++) {
        free(store->regions[i]);
        store->regions[i] = NULL;
    }
}

static void erase(struct file *file)
{
    file->exists = false;
    file->cache.size = file->stored.size = file->dirty.size = 0;
}

void disk_lose_process(void)
{
    for (struct file *file = disk.files; file < disk.files + FILE_KINDS; file++)
        file->opened = 0;
    forget_index(&disk.files[FILE_STORE]);
}

static void reread(struct file *file)
{
    file->cache.size = 0;
    buffer_add(&file->cache, file->stored.data, file->stored.size);
}

void disk_lose_power(void)
{
    for (struct file *file = disk.files; file < disk.files + FILE_KINDS; file++) {
        store_in_part(file);
        if (world_one_in(2))
            resize(&file->stored, file->cache.size);
        reread(file);
    }
}

void disk_uncache_log(void)
{
    if (disk_is_flushed() && !disk.is_backing_up)
        reread(&disk.files[FILE_LOG]);
}

bool disk_is_flushed(void)
{
    return disk.files[FILE_LOG].dirty.size == 0;
}

void disk_begin_backup(void)
{
    for (struct file *file = disk.copies; file < disk.copies + FILE_KINDS; file++)
        erase(file);
    disk.is_backing_up = true;
}

void disk_end_backup(void)
{
    CHECK(disk.copies[FILE_LOG].cache.size == 0);
    disk.is_backing_up = false;
}

void disk_restore(void)
{
    struct file *store = &disk.files[FILE_STORE];
    const struct buffer *copy = &disk.copies[FILE_STORE].cache;

    for (struct file *file = disk.files; file < disk.files + FILE_KINDS; file++)
        erase(file);
    store->exists = true;
    buffer_add(&store->stored, copy->data, copy->size);
    reread(store);
}

/* Files */

/* A cluster's disk is the database server's, which no node takes with it. */
static void may_die(void)
{
    if (!plan_is_cluster())
        host_may_die(host_loop(0), "killed_in_commit");
}

static int close_file(sqlite3_file *handle)
{
    if (--file_of(handle)->opened == 0)
        forget_index(file_of(handle));
    return SQLITE_OK;
}

static int read_file(sqlite3_file *handle, void *data, int size, sqlite3_int64 offset)
{
    const struct buffer *cache = &file_of(handle)->cache;
    int64_t present = lesser(size, greater((int64_t)cache->size - offset, 0));

    if (present > 0)
        memcpy(data, cache->data + offset, (size_t)present);
    memset((uint8_t *)data + present, 0, (size_t)(size - present));
    return present == size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int write_file(sqlite3_file *handle, const void *data, int size, sqlite3_int64 offset)
{
    struct file *file = file_of(handle);

    if (disk.is_backing_up) {
        put(&file->cache, (size_t)offset, data, (size_t)size);
        return SQLITE_OK;
    }

    bool fails = hazard_strikes(HAZARD_WRITE_FAILED);
    size_t written = (size_t)(fails ? world_below(size) : size);

    if (written > 0) {
        put(&file->cache, (size_t)offset, data, written);
        buffer_add(&file->dirty, &(struct extent){(size_t)offset, (size_t)offset + written},
                   sizeof(struct extent));
    }
    may_die();
    if (fails)
        return world_one_in(2) ? SQLITE_FULL : SQLITE_IOERR_WRITE;
    return SQLITE_OK;
}

static int truncate_file(sqlite3_file *handle, sqlite3_int64 size)
{
    resize(&file_of(handle)->cache, (size_t)size);
    return SQLITE_OK;
}

static bool flush(struct file *file)
{
    const struct extent *dirty = BUFFER_ITEMS(&file->dirty, struct extent);

    if (disk.is_backing_up)
        return true;
    if (hazard_strikes(HAZARD_SYNC_FAILED)) {
        if (world_one_in(2))
            store_in_part(file);
        host_note_failed_flush();
        return false;
    }
    for (size_t i = 0; i < BUFFER_COUNT(&file->dirty, struct extent); i++)
        store(file, dirty[i].start, dirty[i].end);
    resize(&file->stored, file->cache.size);
    file->dirty.size = 0;
    may_die();
    return true;
}

static int sync_file(sqlite3_file *handle, int flags)
{
    (void)flags;
    return flush(file_of(handle)) ? SQLITE_OK : SQLITE_IOERR_FSYNC;
}

bool disk_flush_log(void)
{
    return flush(&disk.files[FILE_LOG]);
}

static int measure_file(sqlite3_file *handle, sqlite3_int64 *size)
{
    *size = (sqlite3_int64)file_of(handle)->cache.size;
    return SQLITE_OK;
}

/* Transactions never overlap here. A lock only tells a connection whether it is the last. */
static int lock_file(sqlite3_file *handle, int level)
{
    return level == SQLITE_LOCK_EXCLUSIVE && file_of(handle)->opened > 1 ? SQLITE_BUSY : SQLITE_OK;
}

static int let_go(sqlite3_file *handle, int how)
{
    (void)handle, (void)how;
    return SQLITE_OK;
}

static int check_reserved(sqlite3_file *handle, int *is_reserved)
{
    (void)handle;
    *is_reserved = false;
    return SQLITE_OK;
}

static int control_file(sqlite3_file *handle, int operation, void *argument)
{
    (void)handle, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

static int sector_size(sqlite3_file *handle)
{
    (void)handle;
    return SECTOR_BYTES;
}

static int characteristics(sqlite3_file *handle)
{
    (void)handle;
    return SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static int map_index(sqlite3_file *handle, int region, int size, int extends, void volatile **at)
{
    void **regions = file_of(handle)->regions;

    CHECK(region < REGIONS_MAX);
    if (regions[region] == NULL && extends)
        regions[region] = memory_new(1, (size_t)size);
    *at = regions[region];
    return SQLITE_OK;
}

static int lock_index(sqlite3_file *handle, int offset, int count, int flags)
{
    (void)handle, (void)offset, (void)count, (void)flags;
    return SQLITE_OK;
}

static void order_index(sqlite3_file *handle)
{
    (void)handle;
}

/* The file system */

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *handle, int flags,
                     int *granted)
{
    static const sqlite3_io_methods methods = {2,
                                               close_file,
                                               read_file,
                                               write_file,
                                               truncate_file,
                                               sync_file,
                                               measure_file,
                                               lock_file,
                                               let_go,
                                               check_reserved,
                                               control_file,
                                               sector_size,
                                               characteristics,
                                               map_index,
                                               lock_index,
                                               order_index,
                                               let_go};

    (void)vfs;
    CHECK(name != NULL);
    struct file *file = file_named(name);
    *(struct handle *)handle = (struct handle){{&methods}, file};
    file->exists = true;
    file->opened++;
    if (granted != NULL)
        *granted = flags;
    return SQLITE_OK;
}

static int delete_file(sqlite3_vfs *vfs, const char *name, int syncs_folder)
{
    (void)vfs, (void)syncs_folder;
    erase(file_named(name));
    return SQLITE_OK;
}

static int find_file(sqlite3_vfs *vfs, const char *name, int flags, int *is_there)
{
    (void)vfs, (void)flags;
    *is_there = file_named(name)->exists && file_named(name)->cache.size > 0;
    return SQLITE_OK;
}

static int name_in_full(sqlite3_vfs *vfs, const char *name, int size, char *full)
{
    (void)vfs;
    text_copy(full, (size_t)size, name);
    return SQLITE_OK;
}

static int give_randomness(sqlite3_vfs *vfs, int size, char *bytes)
{
    (void)vfs;
    world_fill(bytes, (size_t)size);
    return size;
}

void disk_begin(void)
{
    static sqlite3_vfs vfs = {.iVersion = 1,
                              .szOsFile = sizeof(struct handle),
                              .mxPathname = 256,
                              .zName = "simulated",
                              .xOpen = open_file,
                              .xDelete = delete_file,
                              .xAccess = find_file,
                              .xFullPathname = name_in_full,
                              .xRandomness = give_randomness};

    /* A killed connection is abandoned in mid-call, and must not be holding a mutex. */
    CHECK(sqlite3_config(SQLITE_CONFIG_SINGLETHREAD) == SQLITE_OK);
    CHECK(sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0) == SQLITE_OK);
    CHECK(sqlite3_vfs_register(&vfs, true) == SQLITE_OK);
}
