/* kvit init: a first configuration, which works as it stands against `kvit emulate`. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/config.h"
#include "cli/print.h"
#include "cli/usage.h"

static const char pattern[] =
    "# kvit's configuration. It holds tokens, so keep it private.\n"
    "# `kvit check` validates it, and SIGHUP makes a running server read it again.\n"
    "# Relative paths count from this file's folder. \"${NAME}\" is an environment variable.\n"
    "\n"
    "listen = \"" CONFIG_LISTEN_DEFAULT "\"\n"
    "store = \"%s\"\n"
    "\n"
    "# Turn TLS on before you listen beyond this machine.\n"
    "# tls_certificate = \"fullchain.pem\"\n"
    "# tls_key = \"privkey.pem\"\n"
    "\n"
    "# An operator reads every pool and every slot, and sends no receipts.\n"
    "operator \"duty\" {\n"
    "  token = \"%s\"\n"
    "}\n"
    "\n"
    "# A shop. Its name and token are also its ATOL Online login and password.\n"
    "account \"shop\" {\n"
    "  token = \"%s\"\n"
    "  pools = {\"main\"}\n"
    "}\n"
    "\n"
    "# An ATOL Web Requests server. This is where `kvit emulate` listens.\n"
    "device \"rack1\" {\n"
    "  driver = \"atol\"\n"
    "  url = \"http://127.0.0.1:16732\"\n"
    "  # user = \"kvit\"\n"
    "  # password_file = \"rack1.password\"\n"
    "  timeout_ms = 30000  # silence after which an attempt is in doubt\n"
    "}\n"
    "\n"
    "# A Shtrih-M register, which a pool lists by its name alone.\n"
    "# device \"till7\" { driver = \"shtrih\"  url = \"tcp://10.0.0.7:7778\" }\n"
    "\n"
    "# The registers of one legal entity. The name is also the ATOL Online group code.\n"
    "# Before you connect real registers, put in your own details and start a new store.\n"
    "pool \"main\" {\n"
    "  inn = \"1234567894\"\n"
    "  slots = {\"rack1/1\"}  # DEVICE/ID, or a range such as \"rack1/1-112\"\n"
    "\n"
    "  # For receipts that leave them out.\n"
    "  sno = \"osn\"\n"
    "  email = \"shop@example.com\"\n"
    "  payment_address = \"https://shop.example\"\n"
    "}\n";

static bool write_config(int descriptor, const char *store)
{
    struct token_text duty = config_new_token(), shop = config_new_token();

    return dprintf(descriptor, pattern, store, duty.text, shop.text) > 0;
}

static int create(const char *path, const char *store)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (descriptor < 0 && errno == EEXIST)
        return print_failure("%s is there already and is left as it is; name another file with "
                             "--config",
                             path);
    if (descriptor < 0)
        return print_failure("cannot create %s: %s", path, strerror(errno));

    int cause = write_config(descriptor, store) && fsync(descriptor) == 0 ? 0 : errno;
    (void)close(descriptor);
    if (cause != 0) {
        (void)unlink(path);
        return print_failure("cannot write %s: %s", path, strerror(cause));
    }
    print_line("Wrote %s, with fresh tokens. To try it with emulated registers:", path);
    print_line("  kvit emulate &");
    print_line("  kvit serve --config %s", path);
    return EXIT_SUCCESS;
}

int init_main(int argc, char **argv)
{
    const char *path = CONFIG_PATH_DEFAULT, *store = "kvit.db";
    const struct flag flags[] = {
        {"config", "FILE", &path,
         "where to write it, or - for standard output (default: " CONFIG_PATH_DEFAULT ")"},
        {"store", "LOCATION", &store, "a path or a URL to write as its store (default: kvit.db)"},
        {0},
    };

    usage_parse(
        &(struct usage){"init [OPTIONS]",
                        "Writes a commented configuration with fresh tokens, which only "
                        "you can read.\nIt never replaces a file.",
                        "kvit init --config /etc/kvit/kvit.conf --store /var/lib/kvit/kvit.db",
                        flags},
        argc, argv);
    if (strpbrk(store, "\"\\$\n") != NULL)
        usage_fail(argv[0], "--store cannot have a quote, a backslash, a dollar or a line break; "
                            "write such a store into the file yourself");
    if (!text_equal(path, "-"))
        return create(path, store);
    if (!write_config(STDOUT_FILENO, store))
        return print_failure("cannot write the output: %s", strerror(errno));
    return EXIT_SUCCESS;
}
