/* What the tests of the HTTP client share: a client, a listener to call, and a name server. */
#pragma once

#include "net/http_client.h"
#include "peer.h"

#define OK(body) "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n" body
#define CHUNKED "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"

enum { REPLY_BYTES = 1000000, SHORT_MS = 300 };

struct scene {
    struct loop *loop;
    int listener, port;
    bool secure;
    struct certificate certificate;
    struct http_client *client;

    int name_server, queries;
    struct watch *name_watch;
    char servers_file[48], hosts_file[48];

    int results;
    enum http_outcome outcome;
    int status;
    struct buffer text; /* the body, or the failure */
};

void scene_aim_trusting(struct scene *scene, const char *host, const char *ca_file);
void scene_aim(struct scene *scene, const char *host);
void scene_replace_file(const char *path, const char *text);

/* On a new port, in place of the one that there is. */
void scene_start_name_server(struct scene *scene);
int scene_set_up(void **state);
int scene_set_up_tls(void **state);
int scene_tear_down(void **state);
void scene_keep_result(void *context, const struct http_result *result);
void scene_call_with(struct scene *scene, int64_t timeout_ms, http_callback *callback);
void scene_call(struct scene *scene);

/* Waits for the result, and returns its body or its failure. */
const char *scene_expect(struct scene *scene, enum http_outcome outcome);
struct peer scene_take_connection(struct scene *scene);

/* A call that must come on a new connection. */
struct peer scene_take_call(struct scene *scene);
void scene_answer(struct scene *scene, struct peer *peer, const char *reply, const char *body);
void scene_expect_new_connection(struct scene *scene);

#define TEST(name) cmocka_unit_test_setup_teardown(name, scene_set_up, scene_tear_down)
#define TEST_TLS(name)                                                                             \
    ((struct CMUnitTest){#name " (TLS)", name, scene_set_up_tls, scene_tear_down})
#define TEST_BOTH(name) TEST(name), TEST_TLS(name)
