#include "cli/client.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/calendar.h"
#include "base/memory.h"
#include "cli/config.h"
#include "cli/print.h"
#include "net/http_client.h"

enum { TIMEOUT_MS = 30 * SECOND_MS, REPLY_BYTES_MAX = 256 << 20 };

struct client {
    struct loop *loop;
    struct http_client *http;
    struct buffer address; /* without secrets */
    size_t body_bytes;
    struct client_answer *answer; /* of the call in flight */
    struct buffer *content;       /* likewise, or NULL */
};

struct client_flags client_flags(struct client_options *options)
{
    return (struct client_flags){{
        {"json", NULL, &options->json, "print JSON instead of tables"},
        {"config", "FILE", &options->config,
         "take the address and a token from this file (default: " CONFIG_PATH_DEFAULT ")"},
        {"account", "NAME", &options->account, "which of the file's accounts or operators to be"},
        {"url", "URL", &options->url, "the server's address (or KVIT_URL)"},
        {"token", "TOKEN", &options->token, "a token (or KVIT_TOKEN, which `ps` does not show)"},
        {"ca-file", "FILE", &options->ca_file, "trust these certificate authorities for https"},
    }};
}

void client_add_url(struct buffer *out, const char *listen, bool has_tls)
{
    static const char *const wildcards[][2] = {{"0.0.0.0:", "127.0.0.1:"}, {"[::]:", "[::1]:"}};

    buffer_add_text(out, has_tls ? "https://" : "http://");
    for (size_t i = 0; i < COUNT_OF(wildcards); i++) {
        if (strstr(listen, wildcards[i][0]) == listen) {
            buffer_add_text(out, wildcards[i][1]);
            listen += strlen(wildcards[i][0]);
        }
    }
    buffer_add_text(out, listen);
}

void client_add_parameter(struct buffer *target, const char *key, const char *value)
{
    if (value == NULL)
        return;
    buffer_format(target, "%c%s=", strchr(buffer_text(target), '?') == NULL ? '?' : '&', key);
    http_add_encoded(target, value);
}

/* How well an account suits a command; 0 if not at all. */
static int rank(const struct account *account, enum client_role role, const char *pool)
{
    if (account->is_operator)
        return role == ROLE_SHOP ? 0 : 4 - account->is_read_only;
    if (role == ROLE_OPERATOR)
        return 0;
    for (size_t i = 0; i < account->pool_count; i++)
        if (text_equal(account->pools[i]->name, pool))
            return 2;
    return 1;
}

static const char *choose_token(const struct config *config, const char *name,
                                enum client_role role, const char *pool)
{
    const char *token = NULL;
    int best = 0;

    for (size_t i = 0; i < config->directory.account_count; i++) {
        const struct account *account = &config->directory.accounts[i];
        int merit = name == NULL ? rank(account, role, pool) : text_equal(account->name, name);

        if (merit > best) {
            best = merit;
            token = config->account_tokens[i];
        }
    }
    return token;
}

static const char *from_environment(const char *name)
{
    const char *value = getenv(name);

    return value == NULL || value[0] == '\0' ? NULL : value;
}

static bool connect_to(struct client *client, const struct client_options *found,
                       struct error *error)
{
    if (found->token == NULL)
        return FAIL(error, "no token: give --token or KVIT_TOKEN, or --config with the server's "
                           "configuration");
    for (const char *at = found->token; *at != '\0'; at++)
        if (*at <= ' ' || *at > '~')
            return FAIL(error, "the token has a space, a line break or a character outside ASCII");
    if (!http_check_url(found->url, &client->address, error))
        return false;

    struct http_client_options options = {.url = found->url,
                                          .bearer = found->token,
                                          .ca_file = found->ca_file,
                                          .reply_bytes = REPLY_BYTES_MAX};
    client->http = http_client_new(client->loop, &options, error);
    return client->http != NULL;
}

static bool connect_by_file(struct client *client, struct client_options found,
                            enum client_role role, const char *pool, struct error *error)
{
    struct config *config = config_load(found.config, error);
    struct buffer url = {0};
    bool done;

    if (config == NULL)
        return false;
    if (found.url == NULL) {
        client_add_url(&url, config->listen, config->tls_certificate != NULL);
        found.url = buffer_text(&url);
        client->body_bytes = config->limits.body_bytes;
    }
    if (found.token == NULL)
        found.token = choose_token(config, found.account, role, pool);
    if (found.token != NULL)
        done = connect_to(client, &found, error);
    else if (found.account != NULL)
        done = FAIL(error, "%s has no account or operator \"%s\"", found.config, found.account);
    else
        done = FAIL(error, "%s has no %s section to take a token from; add one, or give --token",
                    found.config, role == ROLE_OPERATOR ? "operator" : "account");
    buffer_clear(&url);
    config_free(config);
    return done;
}

struct client *client_new(const struct client_options *options, enum client_role role,
                          const char *pool)
{
    struct client *client = memory_new(1, sizeof *client);
    struct client_options found = *options;
    struct error error;

    *client = (struct client){.loop = loop_new(), .body_bytes = SIZE_MAX};
    if (found.config == NULL && found.url == NULL)
        found.url = from_environment("KVIT_URL");
    if (found.config == NULL && found.token == NULL && found.account == NULL)
        found.token = from_environment("KVIT_TOKEN");
    if (found.config == NULL && (found.url == NULL || found.token == NULL) &&
        (found.account != NULL || access(CONFIG_PATH_DEFAULT, F_OK) == 0))
        found.config = CONFIG_PATH_DEFAULT;
    if (found.config == NULL && found.url == NULL)
        found.url = "http://" CONFIG_LISTEN_DEFAULT;
    if (found.config != NULL ? connect_by_file(client, found, role, pool, &error)
                             : connect_to(client, &found, &error))
        return client;
    (void)print_failure("%s", error.text);
    client_free(client);
    return NULL;
}

void client_free(struct client *client)
{
    if (client == NULL)
        return;
    http_client_free(client->http);
    loop_free(client->loop);
    buffer_clear(&client->address);
    free(client);
}

size_t client_body_bytes(const struct client *client)
{
    return client->body_bytes;
}

int64_t client_now_ms(const struct client *client)
{
    return loop_now_ms(client->loop);
}

static void on_result(void *context, const struct http_result *result)
{
    struct client *client = context;
    const char *address = buffer_text(&client->address);
    struct error ignored;

    switch (result->outcome) {
    case HTTP_NOT_SENT:
        (void)print_failure("cannot reach %s: %s; is `kvit serve` running there%s?", address,
                            result->failure,
                            strncasecmp(address, "https:", 6) == 0
                                ? ", with a certificate that the system or --ca-file trusts"
                                : "");
        break;
    case HTTP_UNKNOWN:
        (void)print_failure("no answer from %s: %s", address, result->failure);
        break;
    case HTTP_ANSWERED:
        client->answer->status = result->status;
        if (client->content != NULL && result->status == 200)
            buffer_add(client->content, result->body.data, result->body.size);
        else if (!json_parse_trusted(result->body, &client->answer->json, &ignored))
            client->answer->json = NULL;
        break;
    }
    loop_stop(client->loop);
}

static bool call(struct client *client, const struct http_call *request,
                 struct client_answer *answer)
{
    *answer = (struct client_answer){0};
    client->answer = answer;
    http_client_call(client->http, request, on_result, client);
    loop_run(client->loop);
    client->answer = NULL;
    return answer->status != 0;
}

bool client_post(struct client *client, const char *target, struct bytes body, int64_t wait_s,
                 struct client_answer *answer)
{
    return call(client, &(struct http_call){"POST", target, body, TIMEOUT_MS + wait_s * SECOND_MS},
                answer);
}

bool client_ask(struct client *client, const char *method, const char *target,
                struct buffer *content, struct client_answer *answer)
{
    client->content = content;

    bool is_answered =
        call(client, &(struct http_call){method, target, .timeout_ms = TIMEOUT_MS}, answer);
    client->content = NULL;
    return is_answered;
}

static struct json *take_if_fit(const struct client *client, const struct client_answer *answer,
                                bool is_fit)
{
    if (answer->status == 200 && is_fit)
        return answer->json;
    client_complain(client, answer);
    json_free(answer->json);
    return NULL;
}

struct json *client_get(struct client *client, const char *target, const char *array_key)
{
    struct client_answer answer;

    if (!client_ask(client, "GET", target, NULL, &answer))
        return NULL;
    return take_if_fit(client, &answer, json_kind(json_get(answer.json, array_key)) == JSON_ARRAY);
}

struct json *client_demand(struct client *client, const char *method, const char *target,
                           struct bytes body)
{
    struct client_answer answer;

    if (!call(client, &(struct http_call){method, target, body, TIMEOUT_MS}, &answer))
        return NULL;
    return take_if_fit(client, &answer, json_kind(answer.json) == JSON_OBJECT);
}

void client_complain(const struct client *client, const struct client_answer *answer)
{
    const char *detail = json_text(json_get(answer->json, "detail"));
    const char *code = json_text(json_get(answer->json, "code"));

    if (detail != NULL && code != NULL)
        (void)print_failure("%s (%d %s)", detail, answer->status, code);
    else
        (void)print_failure("%.*s answered %d, and not as kvit does; check the address",
                            (int)client->address.size, client->address.data, answer->status);
}
