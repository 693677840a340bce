#include "store/sqlite_log.h"

#include <pthread.h>

#include <sqlite3.h>

#include "base/buffer.h"
#include "base/check.h"

enum { WRITE_MAX = 65536 }; /* SQLite's largest page: its own layer expects no more at once */

struct log_file {
    sqlite3_file base;
    bool may_gather;
    struct buffer gathered;
    sqlite3_int64 offset; /* of what has been gathered */
};

static sqlite3_vfs gathering; /* never changed once it is registered */
static sqlite3_vfs *plain;

/* The plain layer's file lies right behind ours. */
static sqlite3_file *inner(sqlite3_file *file)
{
    return (sqlite3_file *)((struct log_file *)file + 1);
}

/* After a failure the transaction is rolled back, and its pages are needed no more. */
static int write_gathered(sqlite3_file *file)
{
    struct log_file *log = (struct log_file *)file;
    int size = (int)log->gathered.size;

    log->gathered.size = 0;
    return size == 0
               ? SQLITE_OK
               : inner(file)->pMethods->xWrite(inner(file), log->gathered.data, size, log->offset);
}

static int gather(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    struct log_file *log = (struct log_file *)file;
    sqlite3_int64 held = (sqlite3_int64)log->gathered.size;

    if (!log->may_gather)
        return inner(file)->pMethods->xWrite(inner(file), data, size, offset);
    if (offset != log->offset + held || held + size > WRITE_MAX) {
        int code = write_gathered(file);

        if (code != SQLITE_OK)
            return code;
        log->offset = offset;
    }
    buffer_add(&log->gathered, data, (size_t)size);
    return SQLITE_OK;
}

#define AFTER_WRITING(file, method, ...)                                                           \
    int code = write_gathered(file);                                                               \
    return code != SQLITE_OK ? code : inner(file)->pMethods->method(inner(file), __VA_ARGS__)

static int read_log(sqlite3_file *file, void *data, int size, sqlite3_int64 offset)
{
    AFTER_WRITING(file, xRead, data, size, offset);
}

static int truncate_log(sqlite3_file *file, sqlite3_int64 size)
{
    AFTER_WRITING(file, xTruncate, size);
}

static int sync_log(sqlite3_file *file, int flags)
{
    AFTER_WRITING(file, xSync, flags);
}

static int measure_log(sqlite3_file *file, sqlite3_int64 *size)
{
    AFTER_WRITING(file, xFileSize, size);
}

static int control_log(sqlite3_file *file, int operation, void *argument)
{
    AFTER_WRITING(file, xFileControl, operation, argument);
}

static int sector_size(sqlite3_file *file)
{
    return inner(file)->pMethods->xSectorSize(inner(file));
}

static int characteristics(sqlite3_file *file)
{
    return inner(file)->pMethods->xDeviceCharacteristics(inner(file));
}

/* What is still gathered was never committed. */
static int close_log(sqlite3_file *file)
{
    buffer_clear(&((struct log_file *)file)->gathered);
    return inner(file)->pMethods->xClose(inner(file));
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                     int *granted)
{
    /* SQLite takes its locks on the database, never on the log. */
    static const sqlite3_io_methods methods = {.iVersion = 1,
                                               .xClose = close_log,
                                               .xRead = read_log,
                                               .xWrite = gather,
                                               .xTruncate = truncate_log,
                                               .xSync = sync_log,
                                               .xFileSize = measure_log,
                                               .xFileControl = control_log,
                                               .xSectorSize = sector_size,
                                               .xDeviceCharacteristics = characteristics};

    (void)vfs;
    if ((flags & SQLITE_OPEN_WAL) == 0)
        return plain->xOpen(plain, name, file, flags, granted);

    int code = plain->xOpen(plain, name, inner(file), flags, granted);
    *(struct log_file *)file = (struct log_file){{inner(file)->pMethods ? &methods : NULL}};

    /*
     * Without this property SQLite pads a commit to the end of a sector, flushes there, writes the
     * rest of the last page, and at once lets other connections read that page.
     */
    if (code == SQLITE_OK)
        ((struct log_file *)file)->may_gather =
            (characteristics(file) & SQLITE_IOCAP_POWERSAFE_OVERWRITE) != 0;
    return code;
}

static void register_layer(void)
{
    plain = sqlite3_vfs_find(NULL);
    CHECK(plain != NULL);
    gathering = *plain;
    gathering.zName = "kvit";
    gathering.szOsFile += (int)sizeof(struct log_file);
    gathering.xOpen = open_file;
    CHECK(sqlite3_vfs_register(&gathering, false) == SQLITE_OK);
}

const char *sqlite_log_vfs(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    CHECK(pthread_once(&once, register_layer) == 0);
    return gathering.zName;
}
