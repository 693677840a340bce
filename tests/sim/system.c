/* The calls that the store makes past SQLite, and OpenSSL's randomness. The linker sends them here.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/statvfs.h>
#include <time.h>

#include "base/memory.h"
#include "disk.h"
#include "hazard.h"
#include "host.h"
#include "workers.h"
#include "world.h"

enum { NO_DESCRIPTOR = INT_MAX }; /* closing it does nothing */

#define INSTEAD_OF(call) __asm__("__wrap_" #call)

int system_open(const char *path, int flags, ...) INSTEAD_OF(open);
int system_flock(int descriptor, int operation) INSTEAD_OF(flock);
char *system_realpath(const char *path, const char *room) INSTEAD_OF(realpath);
int system_fstatvfs(int descriptor, struct statvfs *disk) INSTEAD_OF(fstatvfs);
int system_fdatasync(int descriptor) INSTEAD_OF(fdatasync);
int system_fadvise(int descriptor, off_t offset, off_t size, int advice) INSTEAD_OF(posix_fadvise);
int system_eventfd(unsigned count, int flags) INSTEAD_OF(eventfd);
int system_eventfd_read(int descriptor, eventfd_t *count) INSTEAD_OF(eventfd_read);
int system_poll(struct pollfd *descriptors, nfds_t count, int timeout_ms) INSTEAD_OF(poll);
int system_time(clockid_t clock, struct timespec *now) INSTEAD_OF(clock_gettime);
int system_random(unsigned char *bytes, int size) INSTEAD_OF(RAND_bytes);

int system_open(const char *path, int flags, ...)
{
    (void)path, (void)flags;
    return NO_DESCRIPTOR;
}

int system_flock(int descriptor, int operation)
{
    (void)descriptor, (void)operation;
    return 0;
}

char *system_realpath(const char *path, const char *room)
{
    CHECK(room == NULL);
    return memory_copy_text(path);
}

/* A disk that is nearly full has the store checkpoint at once. */
int system_fstatvfs(int descriptor, struct statvfs *disk)
{
    (void)descriptor;
    *disk = (struct statvfs){.f_frsize = 4096,
                             .f_bavail = hazard_strikes(HAZARD_DISK_TIGHT) ? 0 : INT_MAX};
    return 0;
}

/* The store does these two only to its log. */
int system_fdatasync(int descriptor)
{
    (void)descriptor;
    errno = EIO;
    return disk_flush_log() ? 0 : -1;
}

int system_fadvise(int descriptor, off_t offset, off_t size, int advice)
{
    (void)descriptor;
    CHECK(offset == 0 && size == 0 && advice == POSIX_FADV_DONTNEED);
    disk_uncache_log();
    return 0;
}

int system_eventfd(unsigned count, int flags)
{
    (void)count, (void)flags;
    return NO_DESCRIPTOR;
}

int system_eventfd_read(int descriptor, eventfd_t *count)
{
    (void)descriptor;
    *count = 1;
    return 0;
}

int system_poll(struct pollfd *descriptors, nfds_t count, int timeout_ms)
{
    CHECK(count == 1 && descriptors->fd == NO_DESCRIPTOR && timeout_ms < 0);
    workers_hurry();
    descriptors->revents = POLLIN;
    return 1;
}

/* For store/steady.h. */
int system_time(clockid_t clock, struct timespec *now)
{
    int64_t ms = (clock == CLOCK_REALTIME ? loop_wall_ms : loop_now_ms)(host_running());

    *now = (struct timespec){ms / 1000, ms % 1000 * 1000000};
    return 0;
}

int system_random(unsigned char *bytes, int size)
{
    world_fill(bytes, (size_t)size);
    return 1;
}
