#include <stdio.h>
#include <string.h>

#include "cli/commands.h"

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "emulate") == 0)
        return emulate_main(argc - 1, argv + 1);
    (void)fputs("usage: kvit COMMAND\n", stderr);
    return EXIT_USAGE;
}
