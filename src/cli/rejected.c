/* kvit rejected: the command that a review is about, to read or to correct. */
#include <inttypes.h>
#include <stdlib.h>

#include "api/exchange.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/file.h"
#include "cli/print.h"

/* Line by line, since it is a stranger's text and must not reach a terminal as it is. */
static void print_text(const char *text)
{
    while (text != NULL && *text != '\0') {
        size_t length = strcspn(text, "\n");
        char *line = strndup(text, length);

        CHECK(line != NULL);
        for (char *blank = line; (blank = strpbrk(blank, "\t\r")) != NULL;)
            *blank = ' ';
        print_line("%s", line);
        free(line);
        text += length + (text[length] == '\n');
    }
}

static bool show(struct client *client, const char *target, bool as_json)
{
    struct json *answer = client_demand(client, "GET", target, (struct bytes){0});

    if (answer == NULL)
        return false;

    const char *correction = json_text(json_get(answer, "correction"));
    const char *body = json_text(json_get(answer, "body"));
    bool is_shown = as_json || body != NULL;
    if (as_json)
        print_json(answer);
    else if (body != NULL)
        print_text(correction != NULL ? correction : body);
    else
        (void)print_failure("retention has removed the text of this command");
    json_free(answer);
    return is_shown;
}

static bool correct(struct client *client, const char *target, const char *path, bool as_json)
{
    struct json *answer = NULL;
    struct buffer text = {0};
    struct error error;

    if (file_read(text_equal(path, "-") ? NULL : path, EXCHANGE_BYTES_MAX, &text, &error))
        answer = client_demand(client, "POST", target, buffer_bytes(&text));
    else
        (void)print_failure("%s: %s", path, error.text);
    buffer_clear(&text);
    if (answer == NULL)
        return false;
    if (as_json)
        print_json(answer);
    else
        print_line("corrected; it is offered when the review gets the action retry");
    json_free(answer);
    return true;
}

int rejected_main(int argc, char **argv)
{
    const char *id_text = NULL, *path = NULL;
    const struct flag own[] = {
        {"correct", "FILE", &path, "put this command in its place; - is standard input"}, {0}};
    struct client_options options = {0};
    struct client_flags flags = client_flags(&options);
    char target[64];
    int64_t id;

    usage_parse(&(struct usage){"rejected REVIEW [OPTIONS]",
                                "Prints the command of a command_rejected review, or corrects it."
                                "\nIt needs an operator's token.",
                                "kvit rejected 7 --correct order.json", own, flags.table, &id_text},
                argc, argv);
    if (id_text == NULL || !text_to_integer(id_text, 1, INT64_MAX, &id))
        usage_fail(argv[0], "give the ID of a review, as `kvit review` lists it");
    TEXT_FORMAT(target, "/v1/reviews/%" PRId64 "/command", id);

    struct client *client = client_new(&options, ROLE_OPERATOR, NULL);
    bool as_json = options.json != NULL;
    bool is_done = client != NULL && (path == NULL ? show(client, target, as_json)
                                                   : correct(client, target, path, as_json));
    client_free(client);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
