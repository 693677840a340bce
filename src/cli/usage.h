/* A subcommand's arguments: one table gives the parser, --help, the manual and completion. */
#pragma once

#include "base/check.h"

struct flag {
    const char *name;       /* without the dashes; NULL ends a table */
    const char *value_name; /* NULL for a switch; "[NAME]" for a number that may be left out */
    const char **value;     /* set if the flag is given: to "" if it has no value */
    const char *help;
    int64_t *number; /* in place of `value`, for a whole number that is not negative */
    bool repeats;    /* `value` is then a zeroed array with room for every argument */
};

struct usage {
    const char *synopsis; /* "send FILE [OPTIONS]" */
    const char *summary;
    const char *example;
    const struct flag *flags, *more_flags; /* each may be NULL */
    const char **operand;                  /* NULL if it takes none */
    size_t more_operands;                  /* that `operand` has room for after the first */
};

/* Ends the process after --help, or with EXIT_USAGE after a mistake. */
void usage_parse(const struct usage *usage, int argc, char **argv);

/* Says what is wrong with the arguments, and ends the process with EXIT_USAGE. */
PRINTF_LIKE(2) _Noreturn void usage_fail(const char *command, const char *format, ...);

/* The value of a flag that is a whole number, or `fallback` if `text` is NULL or empty. */
int64_t usage_number(const char *command, const char *flag, const char *text, int64_t least,
                     int64_t most, int64_t fallback);

/* Likewise for a day, 2027-01-31 or 31.01.2027: its start, in seconds as if it were UTC. */
int64_t usage_day(const char *command, const char *flag, const char *text, int64_t fallback);
