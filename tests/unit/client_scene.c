#include "client_scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "net/loop_private.h"
#include "net/resolver.h"

/* Names starting with "two" have 127.0.0.2 and 127.0.0.1, "mute" no answer, the rest no address. */
static void answer_query(void *context)
{
    struct scene *scene = context;
    struct sockaddr_storage from;
    socklen_t from_size = sizeof from;
    uint8_t packet[600];
    size_t size =
        (size_t)recvfrom(scene->name_server, packet, 512, 0, (struct sockaddr *)&from, &from_size);
    const char *name = (const char *)packet + 13;
    bool known = strncasecmp(name, "two", 3) == 0, wants_ipv4 = packet[size - 3] == 1;

    scene->queries++;
    if (strncasecmp(name, "mute", 4) == 0)
        return;
    packet[2] |= 0x80;
    packet[3] = known ? 0x80 : 0x83;
    for (uint8_t last = 2; known && wants_ipv4 && last > 0; last--, packet[7]++) {
        const uint8_t record[] = {0xC0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 127, 0, 0, last};

        memcpy(packet + size, record, sizeof record);
        size += sizeof record;
    }
    sendto(scene->name_server, packet, size, 0, (struct sockaddr *)&from, from_size);
}

void scene_aim_trusting(struct scene *scene, const char *host, const char *ca_file)
{
    char url[100];
    const struct http_client_options options = {url, .ca_file = ca_file,
                                                .reply_bytes = REPLY_BYTES};
    struct error error;

    TEXT_FORMAT(url, "%s://%s:%d", scene->secure ? "https" : "http", host, scene->port);
    http_client_free(scene->client);
    scene->client = http_client_new(scene->loop, &options, &error);
    assert_non_null(scene->client);
}

void scene_aim(struct scene *scene, const char *host)
{
    scene_aim_trusting(scene, host, scene->certificate.file);
}

void scene_replace_file(const char *path, const char *text)
{
    char draft[] = "/tmp/kvit-test-XXXXXX";
    int file = mkstemp(draft);

    assert_int_equal(write(file, text, strlen(text)), strlen(text));
    assert_int_equal(close(file), 0);
    assert_int_equal(rename(draft, path), 0);
}

void scene_start_name_server(struct scene *scene)
{
    int port = 0, socket = peer_bind(SOCK_DGRAM, "127.0.0.1", &port);
    char line[40];

    if (scene->name_watch != NULL) {
        watch_free(scene->name_watch);
        close(scene->name_server);
    }
    scene->name_server = socket;
    scene->name_watch = watch_readable(scene->loop, socket, answer_query, scene);
    TEXT_FORMAT(line, "nameserver 127.0.0.1:%d\n", port);
    scene_replace_file(scene->servers_file, line);
}

int scene_set_up(void **state)
{
    struct scene *scene = *state = test_calloc(1, sizeof *scene);

    scene->loop = loop_new();
    scene->listener = peer_bind(SOCK_STREAM, "127.0.0.1", &scene->port);
    assert_int_equal(listen(scene->listener, 16), 0);
    scene->certificate = peer_certificate("DNS:two.test,IP:127.0.0.1");
    TEXT_FORMAT(scene->servers_file, "%s.servers", scene->certificate.file);
    TEXT_FORMAT(scene->hosts_file, "%s.hosts", scene->certificate.file);
    scene_replace_file(scene->hosts_file, "127.0.0.1 localhost\n");
    resolver_use_files(scene->loop->resolver, scene->servers_file, scene->hosts_file);
    scene_start_name_server(scene);
    scene_aim(scene, "127.0.0.1");
    return 0;
}

int scene_set_up_tls(void **state)
{
    scene_set_up(state);
    ((struct scene *)*state)->secure = true;
    scene_aim(*state, "127.0.0.1");
    return 0;
}

int scene_tear_down(void **state)
{
    struct scene *scene = *state;

    http_client_free(scene->client);
    watch_free(scene->name_watch);
    loop_free(scene->loop);
    close(scene->name_server);
    close(scene->listener);
    unlink(scene->servers_file);
    unlink(scene->hosts_file);
    unlink(scene->certificate.file);
    buffer_clear(&scene->text);
    test_free(scene);
    return 0;
}

void scene_keep_result(void *context, const struct http_result *result)
{
    struct scene *scene = context;

    scene->results++;
    scene->outcome = result->outcome;
    scene->status = result->status;
    scene->text.size = 0;
    if (result->outcome == HTTP_ANSWERED)
        buffer_add(&scene->text, result->body.data, result->body.size);
    else
        buffer_add_text(&scene->text, result->failure);
}

void scene_call_with(struct scene *scene, int64_t timeout_ms, http_callback *callback)
{
    const struct http_call call = {"POST", "/job", bytes_of_text("{}"), timeout_ms};

    scene->results = 0;
    http_client_call(scene->client, &call, callback, scene);
    assert_int_equal(scene->results, 0);
}

void scene_call(struct scene *scene)
{
    scene_call_with(scene, 2 * PEER_PATIENCE_MS, scene_keep_result);
}

const char *scene_expect(struct scene *scene, enum http_outcome outcome)
{
    PEER_WAIT(scene->loop, scene->results > 0);
    assert_int_equal(scene->results, 1);
    if (scene->outcome != outcome)
        fail_msg("outcome %d: %.200s", scene->outcome, buffer_text(&scene->text));
    return buffer_text(&scene->text);
}

struct peer scene_take_connection(struct scene *scene)
{
    struct peer peer = peer_accept(scene->loop, scene->listener);

    assert_true(!scene->secure || peer_accept_tls(&peer, &scene->certificate));
    return peer;
}

struct peer scene_take_call(struct scene *scene)
{
    scene_call(scene);

    struct peer peer = scene_take_connection(scene);
    peer_expect(&peer, "\r\n\r\n{}");
    return peer;
}

void scene_answer(struct scene *scene, struct peer *peer, const char *reply, const char *body)
{
    peer_send(peer, reply);
    assert_string_equal(scene_expect(scene, HTTP_ANSWERED), body);
}

void scene_expect_new_connection(struct scene *scene)
{
    struct peer peer = scene_take_call(scene);

    scene_answer(scene, &peer, OK("new"), "new");
    peer_close(&peer);
}
