#include "cli/lone_action.h"

#include <stdlib.h>

#include "base/json_write.h"
#include "cli/print.h"
#include "net/http_client.h"

static struct json *post(struct client *client, const struct lone_action *action)
{
    struct buffer target = {0}, body = {0};

    buffer_format(&target, "/v1/%ss/", action->noun);
    http_add_encoded(&target, action->name);
    buffer_format(&target, "/%s", action->verb);
    json_open_object(&body, NULL);
    json_put_optional(&body, "comment", action->comment);
    json_close_object(&body);

    struct json *answer = client_demand(client, "POST", buffer_text(&target), buffer_bytes(&body));
    buffer_clear(&body);
    buffer_clear(&target);
    return answer;
}

int lone_action_send(const struct lone_action *action, const struct client_options *options)
{
    struct client *client = client_new(options, ROLE_OPERATOR, NULL);
    struct json *answer = client != NULL ? post(client, action) : NULL;

    client_free(client);
    if (answer == NULL)
        return EXIT_FAILURE;
    if (options->json != NULL)
        print_json(answer);
    else
        print_line("%s %s %s", action->noun, action->name, action->outcome);
    json_free(answer);
    return EXIT_SUCCESS;
}
