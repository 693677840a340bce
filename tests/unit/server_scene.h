/* What the tests of the HTTP server share: a server whose handler keeps each request. */
#pragma once

#include "net/http_server.h"
#include "peer.h"

#define GET "GET / HTTP/1.1\r\n\r\n"
#define POST "POST / HTTP/1.1\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n\r\n"

enum { BODY_BYTES = 8 << 20, LONG_MS = 2 * PEER_PATIENCE_MS, SHORT_MS = 300 };

static const struct http_limits usual = {BODY_BYTES, 2000, 100, LONG_MS, LONG_MS};

struct scene {
    struct loop *loop;
    struct http_server *server;
    struct certificate certificate; /* its name is empty for plain HTTP */
    struct http_request *request;   /* not yet taken by the test */
    void (*at_once)(struct scene *scene, struct http_request *request);
    int leaves;
};

void serve(struct scene *scene, struct http_limits limits);
int set_up(void **state);
int set_up_tls(void **state);
int tear_down(void **state);
struct peer visit(struct scene *scene, const char *text);
struct http_request *take_request(struct scene *scene);
const char *answer(struct http_request *request, struct peer *peer);
void expect_served(struct scene *scene, struct peer *peer);

/* Closes the peer. */
void expect_refusal(struct scene *scene, struct peer *peer, const char *part);

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
#define TEST_TLS(name) ((struct CMUnitTest){#name " (TLS)", name, set_up_tls, tear_down})
#define TEST_BOTH(name) TEST(name), TEST_TLS(name)
