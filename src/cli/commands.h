/* The subcommands. Each gets its own name as argv[0] and returns the exit status. */
#pragma once

enum { EXIT_USAGE = 2 };
