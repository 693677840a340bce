#include "cli/progress.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t is_interrupted;

static void on_signal(int number)
{
    (void)number;
    is_interrupted = true;
}

void progress_begin(void)
{
    /* A second signal ends the process at once. */
    struct sigaction action = {.sa_handler = on_signal,
                               .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    (void)signal(SIGXFSZ, SIG_IGN);
}

void progress_clear(void)
{
    if (isatty(STDERR_FILENO))
        (void)fputs("\r\033[K", stderr);
}

__attribute__((format(printf, 1, 0))) static void show(const char *format, va_list list)
{
    char line[80];

    if (!isatty(STDERR_FILENO))
        return;
    (void)vsnprintf(line, sizeof line, format, list);

    /* The cursor is left at the start, so that a message can write over the line. */
    (void)fprintf(stderr, "%s\033[K\r", line);
}

void progress_show(const char *format, ...)
{
    va_list list;

    va_start(list, format);
    show(format, list);
    va_end(list);
}

bool progress_tell(struct error *error, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    show(format, list);
    va_end(list);
    return !is_interrupted || FAIL(error, "interrupted");
}

bool progress_tell_rows(void *unused, const char *step, int64_t rows, struct error *error)
{
    (void)unused;
    return progress_tell(error, "%s: %" PRId64 " rows", step, rows);
}
