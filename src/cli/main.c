#include <stdio.h>

#include "cli/commands.h"

int main(void)
{
    (void)fputs("usage: kvit COMMAND\n", stderr);
    return EXIT_USAGE;
}
