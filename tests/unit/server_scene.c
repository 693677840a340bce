#include "server_scene.h"

#include <openssl/ssl.h>
#include <unistd.h>

static void handle(void *context, struct http_request *request)
{
    struct scene *scene = context;

    assert_null(scene->request);
    if (scene->at_once != NULL)
        scene->at_once(scene, request);
    else
        scene->request = request;
}

void serve(struct scene *scene, struct http_limits limits)
{
    const char *pem = scene->certificate.file[0] != '\0' ? scene->certificate.file : NULL;
    const struct http_server_options options = {"127.0.0.1:0", pem, pem, limits, handle, scene};
    struct error error;

    http_server_free(scene->server);
    scene->server = http_server_new(scene->loop, &options, &error);
    assert_non_null(scene->server);
}

int set_up(void **state)
{
    struct scene *scene = *state = test_calloc(1, sizeof *scene);

    scene->loop = loop_new();
    serve(scene, usual);
    return 0;
}

int set_up_tls(void **state)
{
    set_up(state);
    ((struct scene *)*state)->certificate = peer_certificate("IP:127.0.0.1");
    serve(*state, usual);
    return 0;
}

int tear_down(void **state)
{
    struct scene *scene = *state;

    assert_null(scene->request);
    http_server_free(scene->server);
    loop_free(scene->loop);
    unlink(scene->certificate.file);
    test_free(scene);
    return 0;
}

struct peer visit(struct scene *scene, const char *text)
{
    struct peer peer = peer_connect(scene->loop, http_server_port(scene->server));

    assert_true(scene->certificate.file[0] == '\0' || peer_connect_tls(&peer, TLS1_3_VERSION));
    if (text != NULL)
        peer_send(&peer, text);
    return peer;
}

struct http_request *take_request(struct scene *scene)
{
    PEER_WAIT(scene->loop, scene->request != NULL);

    struct http_request *request = scene->request;
    scene->request = NULL;
    return request;
}

const char *answer(struct http_request *request, struct peer *peer)
{
    http_reply(request, 200, "text/plain", bytes_of_text("fine"));
    return peer_expect(peer, "\r\n\r\nfine");
}

void expect_served(struct scene *scene, struct peer *peer)
{
    peer_send(peer, GET);
    answer(take_request(scene), peer);
}

void expect_refusal(struct scene *scene, struct peer *peer, const char *part)
{
    PEER_WAIT(scene->loop, scene->request != NULL || peer_has(peer, "}") || peer->ended);
    assert_null(scene->request);

    const char *reply = peer_expect_end(peer);
    assert_contains(reply, "Content-Type: application/problem+json\r\n");
    assert_contains(reply, part);
    peer_close(peer);
}
