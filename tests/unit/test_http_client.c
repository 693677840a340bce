#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client_scene.h"

static void calls_share_a_connection(void **state)
{
    struct scene *scene = *state;
    struct peer peer = scene_take_call(scene);

    scene_answer(scene, &peer, OK("one"), "one");
    scene_call(scene);
    peer_expect(&peer, "{}");
    scene_answer(scene, &peer, "HTTP/1.1 302 Found\r\nLocation: /x\r\nContent-Length: 0\r\n\r\n",
                 "");
    assert_int_equal(scene->status, 302);
    scene_call(scene);
    assert_contains(peer_expect(&peer, "{}"), "POST /job ");
    scene_answer(scene, &peer, CHUNKED "2\r\nab\r\n1\r\nc\r\n0\r\n\r\n", "abc");
    scene_call(scene);
    peer_expect(&peer, "{}");
    peer_send(&peer, "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: <a>\r\n\r\n");
    scene_answer(scene, &peer, OK("end"), "end");
    assert_int_equal(scene->queries, 0);
    peer_close(&peer);
}

static void large_bodies_pass_both_ways(void **state)
{
    struct scene *scene = *state;
    struct peer peer = scene_take_call(scene);
    struct buffer body = {0};

    scene_answer(scene, &peer, OK("one"), "one");
    memset(buffer_reserve(&body, 8 << 20), 'x', 8 << 20);
    body.size = 8 << 20;
    buffer_add_text(&body, "end");
    scene->results = 0;
    http_client_call(scene->client,
                     &(struct http_call){"PATCH", "/я", buffer_bytes(&body), PEER_PATIENCE_MS},
                     scene_keep_result, scene);
    assert_contains(peer_expect(&peer, "\r\n\r\n"), "Content-Length: 8388611\r\n");
    assert_int_equal(strlen(peer_expect(&peer, "end")), body.size);
    peer_send(&peer, "HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n");
    peer_send_filler(&peer, 'y', REPLY_BYTES);
    assert_int_equal(strspn(scene_expect(scene, HTTP_ANSWERED), "y"), REPLY_BYTES);

    scene_call(scene);
    peer_expect(&peer, "\r\n\r\n");
    peer_send(&peer, CHUNKED "f4240\r\n");
    peer_send_filler(&peer, '0', REPLY_BYTES);
    peer_send(&peer, "\r\n0\r\n\r\n");
    assert_int_equal(strspn(scene_expect(scene, HTTP_ANSWERED), "0"), REPLY_BYTES);
    buffer_clear(&body);
    peer_close(&peer);
}

static void a_request_is_never_sent_again(void **state)
{
    struct scene *scene = *state;

    for (int reset = 0; reset < 2; reset++) {
        struct peer peer = scene_take_call(scene);

        scene_answer(scene, &peer, OK("one"), "one");
        scene_call(scene);
        peer_expect(&peer, "{}");
        (reset ? peer_reset : peer_close)(&peer);
        scene_expect(scene, HTTP_UNKNOWN);
        peer_run_for(scene->loop, 30);
        assert_false(peer_is_readable(scene->listener));
    }
}

static void a_spare_reply_answers_nothing(void **state)
{
    struct scene *scene = *state;

    /* With the first reply; while idle and unseen by the loop; while idle and seen. */
    for (int when = 0; when < 3; when++) {
        struct peer peer = scene_take_call(scene);

        scene_answer(scene, &peer, when == 0 ? OK("one") OK("old") : OK("one"), "one");
        if (when > 0)
            peer_send(&peer, OK("old"));
        if (when == 2)
            peer_run_for(scene->loop, 5);
        scene_expect_new_connection(scene);
        assert_string_equal(peer_expect_end(&peer), "");
        peer_close(&peer);
    }
}

static void a_connection_closed_while_idle_is_replaced(void **state)
{
    struct scene *scene = *state;

    for (int way = 0; way < 4; way++) {
        struct peer peer = scene_take_call(scene);

        scene_answer(scene, &peer, OK("one"), "one");
        (way % 2 == 0 ? peer_close : peer_reset)(&peer);
        if (way >= 2)
            peer_run_for(scene->loop, 5);
    }
    scene_expect_new_connection(scene);
}

static void a_connection_that_the_server_will_close_is_not_reused(void **state)
{
    static const char *const replies[] = {
        "HTTP/1.0 200 OK\r\nContent-Length: 3\r\n\r\none",
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 3\r\n\r\none",
        "HTTP/1.1 200\r\nConnection: Upgrade, Close\r\nContent-Length: 3\r\n\r\none",
    };
    struct scene *scene = *state;

    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        struct peer peer = scene_take_call(scene);

        scene_answer(scene, &peer, replies[i], "one");
        assert_string_equal(peer_expect_end(&peer), "");
        peer_close(&peer);
    }
}

static void a_body_of_no_stated_length_runs_until_the_close(void **state)
{
    static const char *const replies[] = {
        "HTTP/1.0 200 OK\r\n\r\nall",
        "HTTP/1.1 200 OK\r\nConnection: keep-alive\r\n\r\nall",
    };
    struct scene *scene = *state;

    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        struct peer peer = scene_take_call(scene);

        peer_send(&peer, replies[i]);
        peer_close(&peer);
        assert_string_equal(scene_expect(scene, HTTP_ANSWERED), "all");
    }
}

static void a_broken_reply_is_unknown(void **state)
{
    static const char *const replies[] = {
        "HTTP/1.1 200 OK\r\nContent-Le",
        "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nabc",
        "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 3\r\n\r\nabc",
        "HTTP/1.1 200 OK\r\nContent-Length: +3\r\n\r\nabc",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\n\r\nabc",
        "HTTP/1.1 -5 OK\r\nContent-Length: 3\r\n\r\nabc",
        "HTTP/1.1 100 Continue\r\n\r\n",
        (CHUNKED "3\r\nabc\r\n"),
        (CHUNKED "x\r\n"),
        "not HTTP\r\n\r\n",
    };
    struct scene *scene = *state;

    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        struct peer peer = scene_take_call(scene);

        peer_send(&peer, replies[i]);
        peer_close(&peer);
        scene_expect(scene, HTTP_UNKNOWN);
    }
    scene_expect_new_connection(scene);
}

static void a_reply_that_is_too_long_is_unknown(void **state)
{
    static const struct {
        const char *start;
        char filler;
        size_t count;
        const char *failure;
    } replies[] = {
        {"HTTP/1.1 200 OK\r\nContent-Length: 1000001\r\n\r\n", '0', 1, "too long"},
        {"HTTP/1.0 200 OK\r\n\r\n", '0', REPLY_BYTES + 1, "too long"},
        {CHUNKED "f4241\r\n", '0', 1, "too long"},
        {CHUNKED, '\n', 2140000, "too long"},
        {CHUNKED, '0', REPLY_BYTES, "chunks are malformed"},
        {"HTTP/1.1 200 OK\r\nLong: ", '0', 66000, "malformed"},
    };
    struct scene *scene = *state;

    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        struct peer peer = scene_take_call(scene);

        peer_send(&peer, replies[i].start);
        /* In pieces, since the client hangs up as soon as it has seen enough. */
        for (size_t left = replies[i].count, piece; left > 0 && scene->results == 0;
             left -= piece) {
            piece = left < 16384 ? left : 16384;
            peer_send_filler(&peer, replies[i].filler, piece);
            peer_run_for(scene->loop, 0);
        }
        assert_contains(scene_expect(scene, HTTP_UNKNOWN), replies[i].failure);
        peer_close(&peer);
    }
}

static void a_dripping_reply_meets_the_deadline(void **state)
{
    struct scene *scene = *state;
    struct peer peer = scene_take_call(scene);

    scene_answer(scene, &peer, OK("one"), "one");
    scene_call_with(scene, SHORT_MS, scene_keep_result);
    peer_send(&peer, "HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\n");
    for (int left = 1000; left > 0 && scene->results == 0; left--) {
        peer_send(&peer, "x");
        peer_run_for(scene->loop, 10);
    }
    assert_contains(scene_expect(scene, HTTP_UNKNOWN), "timed out");
    scene_expect_new_connection(scene);
    peer_close(&peer);
}

static void a_refused_connection_is_not_sent(void **state)
{
    struct scene *scene = *state;
    int deaf = peer_bind(SOCK_STREAM, "127.0.0.2", &scene->port);

    scene_aim(scene, "127.0.0.2");
    for (int round = 0; round < 2; round++) {
        scene_call(scene);
        assert_contains(scene_expect(scene, HTTP_NOT_SENT), "refused");
    }
    close(deaf);
}

static void a_connection_that_is_never_made_is_not_sent(void **state)
{
    struct scene *scene = *state;

    /* With its queue full, the listener ignores the next connection. */
    assert_int_equal(listen(scene->listener, 0), 0);

    struct peer first = peer_connect(scene->loop, scene->port);
    PEER_WAIT(scene->loop, peer_is_readable(scene->listener));
    scene_call_with(scene, SHORT_MS, scene_keep_result);
    assert_contains(scene_expect(scene, HTTP_NOT_SENT), "timed out");
    peer_close(&first);
}

static void a_call_without_a_descriptor_is_not_sent(void **state)
{
    struct scene *scene = *state;

    peer_allow_descriptors(false);
    scene_call(scene);
    peer_allow_descriptors(true);
    assert_contains(scene_expect(scene, HTTP_NOT_SENT), "Too many open files");
    scene_expect_new_connection(scene);
}

static void a_name_without_an_address_is_not_sent(void **state)
{
    struct scene *scene = *state;

    scene_aim(scene, "none.test");
    scene_call(scene);
    assert_contains(scene_expect(scene, HTTP_NOT_SENT), "cannot resolve none.test");
    scene_aim(scene, "a-label-that-is-longer-than-the-sixty-three-bytes-that-dns-allows.test");
    scene_call(scene);
    assert_contains(scene_expect(scene, HTTP_NOT_SENT), "cannot resolve");
    scene_aim(scene, "mute.test");
    scene_call_with(scene, SHORT_MS, scene_keep_result);
    assert_contains(scene_expect(scene, HTTP_NOT_SENT), "timed out");
    scene_call(scene); /* left waiting, for the client and the loop to be freed */
}

static void clients_share_a_query_and_try_each_address(void **state)
{
    struct scene *scene = *state;
    int deaf = peer_bind(SOCK_STREAM, "127.0.0.2", &scene->port);

    scene_aim(scene, "two.test");
    peer_run_for(scene->loop, 5);
    assert_int_equal(scene->queries, 0);
    scene_call(scene);
    scene_aim(scene, "two.test");
    scene_expect_new_connection(scene);
    assert_int_equal(scene->queries, 2); /* A and AAAA */
    close(deaf);
}

static void the_hosts_file_needs_no_query(void **state)
{
    struct scene *scene = *state;

    scene_aim(scene, "localhost");
    scene_expect_new_connection(scene);
    assert_int_equal(scene->queries, 0);
}

static void changes_to_the_systems_files_are_followed(void **state)
{
    struct scene *scene = *state;

    scene_aim(scene, "localhost");
    scene_expect_new_connection(scene);

    scene_replace_file(scene->hosts_file, "127.0.0.1 rack.test\n");
    scene_aim(scene, "rack.test");
    scene_expect_new_connection(scene);

    scene_start_name_server(scene);
    scene_aim(scene, "two.test");
    scene_call(scene);
    PEER_WAIT(scene->loop, scene->queries > 0);
}

static void a_first_name_without_a_descriptor_is_resolved_later(void **state)
{
    struct scene *scene = *state;
    int deaf = peer_bind(SOCK_STREAM, "127.0.0.2", &scene->port);

    scene_aim(scene, "two.test");
    peer_allow_descriptors(false);
    scene_call_with(scene, 1, scene_keep_result);
    peer_allow_descriptors(true);
    assert_contains(scene_expect(scene, HTTP_NOT_SENT), "cannot resolve");
    scene_expect_new_connection(scene);
    close(deaf);
}

static void expect_refused_certificate(struct scene *scene, const struct certificate *certificate,
                                       const char *reason)
{
    scene_call(scene);

    struct peer peer = peer_accept(scene->loop, scene->listener);
    assert_false(peer_accept_tls(&peer, certificate));
    assert_contains(scene_expect(scene, HTTP_NOT_SENT), reason);
    peer_close(&peer);
}

static void a_wrong_certificate_is_not_sent(void **state)
{
    struct scene *scene = *state;
    struct certificate other = peer_certificate("DNS:other.test,IP:127.0.0.9");

    expect_refused_certificate(scene, &other, "self-signed");
    scene_aim_trusting(scene, "127.0.0.1", NULL);
    expect_refused_certificate(scene, &scene->certificate, "self-signed");
    scene_aim_trusting(scene, "127.0.0.1", other.file);
    expect_refused_certificate(scene, &other, "address mismatch");
    unlink(other.file);
}

static void a_name_is_announced_and_verified(void **state)
{
    struct scene *scene = *state;
    struct certificate other = peer_certificate("DNS:other.test,IP:127.0.0.1");
    int deaf = peer_bind(SOCK_STREAM, "127.0.0.2", &scene->port);

    scene_aim(scene, "two.test");

    struct peer peer = scene_take_call(scene);
    assert_string_equal(SSL_get_servername(peer.tls, TLSEXT_NAMETYPE_host_name), "two.test");
    scene_aim_trusting(scene, "two.test", other.file);
    expect_refused_certificate(scene, &other, "hostname mismatch");
    peer_close(&peer);
    unlink(other.file);
    close(deaf);
}

static void a_failed_handshake_is_not_sent(void **state)
{
    struct scene *scene = *state;

    /* The server speaks plain HTTP, hangs up, or is silent. */
    for (int way = 0; way < 3; way++) {
        scene_call_with(scene, way == 2 ? SHORT_MS : PEER_PATIENCE_MS, scene_keep_result);

        struct peer peer = peer_accept(scene->loop, scene->listener);
        if (way == 0)
            peer_send(&peer, OK("one"));
        if (way == 1)
            shutdown(peer.socket, SHUT_WR);
        scene_expect(scene, HTTP_NOT_SENT);
        peer_expect_end(&peer);
        assert_null(memmem(peer.taken.data, peer.taken.size, "POST", 4));
        peer_close(&peer);
    }
    scene_expect_new_connection(scene);
}

static void call_again_and_free(void *context, const struct http_result *result)
{
    struct scene *scene = context;

    scene_call(scene);
    http_client_free(scene->client);
    scene->client = NULL;
    scene_keep_result(scene, result);
}

static void a_callback_may_call_again_or_free_the_client(void **state)
{
    struct scene *scene = *state;

    scene_call_with(scene, PEER_PATIENCE_MS, call_again_and_free);

    struct peer peer = scene_take_connection(scene);
    peer_expect(&peer, "{}");
    scene_answer(scene, &peer, OK("one"), "one");
    peer_expect_end(&peer);
    assert_int_equal(scene->results, 1);
    peer_close(&peer);
}

static void the_request_has_the_prefix_and_the_credentials(void **state)
{
    static const struct {
        struct http_client_options options;
        const char *header;
    } cases[] = {
        {{0}, "Authorization: Basic YUBiOmM6ZA==\r\n"},
        {{.user = "u", .password = "p"}, "Authorization: Basic dTpw\r\n"},
        {{.bearer = "t0k"}, "Authorization: Bearer t0k\r\n"},
    };
    struct scene *scene = *state;
    struct error error;
    char url[100];

    TEXT_FORMAT(url, "http://a%%40b:c:d@127.0.0.1:%d/api/", scene->port);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct http_client_options options = cases[i].options;

        options.url = url;
        http_client_free(scene->client);
        scene->client = http_client_new(scene->loop, &options, &error);
        scene_call(scene);

        struct peer peer = scene_take_connection(scene);
        const char *request = peer_expect(&peer, "{}");
        assert_contains(request, "POST /api/job HTTP/1.1\r\nHost: 127.0.0.1:");
        assert_contains(request, cases[i].header);
        peer_close(&peer);
    }
}

static void text_cannot_become_a_header(void **state)
{
    struct scene *scene = *state;
    const struct http_client_options options = {"http://127.0.0.1", .bearer = "a\r\n b"};
    const struct http_call call = {"GET", "/ HTTP/1.1\r\nA: b", .timeout_ms = PEER_PATIENCE_MS};
    struct error error;

    assert_null(http_client_new(scene->loop, &options, &error));
    http_client_call(scene->client, &call, scene_keep_result, scene);
    scene_expect(scene, HTTP_NOT_SENT);
    assert_false(peer_is_readable(scene->listener));
    scene->text.size = 0;
    http_add_encoded(&scene->text, "a b/?&=%+\r\nя~");
    assert_string_equal(buffer_text(&scene->text), "a%20b%2F%3F%26%3D%25%2B%0D%0A%D1%8F~");
}

static void urls_are_checked(void **state)
{
    static const char *const bad[] = {
        "",
        "a.test:80",
        "ftp://a",
        "http://",
        "http://a:0",
        "http://a b",
        "http://a?b",
        "http://a/#b",
        "http://a:65536",
        "http://[v1.a]",
        "http://a/\n",
        "http://secret%00@a",
        "http://u:secret@@a",
    };
    struct buffer plain = {0};
    struct error error;

    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_false(http_check_url(bad[i], &plain, &error));
        assert_null(strstr(error.text, "secret"));
    }
    assert_true(http_check_url("HTTPS://u:secret@[::1]:8443/a%20b", &plain, &error));
    assert_string_equal(buffer_text(&plain), "https://[::1]:8443/a%20b");
    buffer_clear(&plain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_BOTH(calls_share_a_connection),
        TEST_BOTH(large_bodies_pass_both_ways),
        TEST_BOTH(a_request_is_never_sent_again),
        TEST_BOTH(a_spare_reply_answers_nothing),
        TEST_BOTH(a_connection_closed_while_idle_is_replaced),
        TEST_BOTH(a_connection_that_the_server_will_close_is_not_reused),
        TEST_BOTH(a_body_of_no_stated_length_runs_until_the_close),
        TEST_BOTH(a_broken_reply_is_unknown),
        TEST_BOTH(a_reply_that_is_too_long_is_unknown),
        TEST_BOTH(a_dripping_reply_meets_the_deadline),
        TEST_BOTH(a_refused_connection_is_not_sent),
        TEST_BOTH(a_connection_that_is_never_made_is_not_sent),
        TEST_BOTH(a_callback_may_call_again_or_free_the_client),
        TEST_BOTH(a_call_without_a_descriptor_is_not_sent),
        TEST(a_name_without_an_address_is_not_sent),
        TEST(clients_share_a_query_and_try_each_address),
        TEST(the_hosts_file_needs_no_query),
        TEST(changes_to_the_systems_files_are_followed),
        TEST(a_first_name_without_a_descriptor_is_resolved_later),
        TEST_TLS(a_wrong_certificate_is_not_sent),
        TEST_TLS(a_name_is_announced_and_verified),
        TEST_TLS(a_failed_handshake_is_not_sent),
        TEST(the_request_has_the_prefix_and_the_credentials),
        TEST(text_cannot_become_a_header),
        cmocka_unit_test(urls_are_checked),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
