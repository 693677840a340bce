#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "server_scene.h"

static void a_request_reaches_the_handler_whole(void **state)
{
    struct scene *scene = *state;
    struct peer peer = visit(scene, "PUT //a%20b+c/%zz?k=1+%2B&&flag&k=2&%D1%8F==& HTTP/1.1\r\n"
                                    "token:\t one \r\nToken: two\r\nContent-Length: 2\r\n\r\n{}");
    struct http_request *request = take_request(scene);
    const struct http_parameter *query = http_query(request);

    assert_string_equal(http_method(request), "PUT");
    assert_string_equal(http_peer(request), "127.0.0.1");
    assert_string_equal(http_path(request), "//a b+c/%zz");
    assert_string_equal(http_header(request, "TOKEN"), "one");
    assert_null(http_header(request, "Other"));
    assert_true(bytes_equal(http_body(request), bytes_of_text("{}")));
    assert_string_equal(http_query_value(request, "k"), "1 +");
    assert_string_equal(http_query_value(request, "flag"), "");
    assert_string_equal(http_query_value(request, "я"), "=");
    assert_null(http_query_value(request, "other"));
    assert_string_equal(query[2].value, "2");
    assert_null(query[4].key);
    http_add_header(request, "Note", "a\r\n b");
    http_add_header(request, "Odd", "\x01\x7f\xff");
    assert_contains(answer(request, &peer), "\r\nNote: a\\x0d\\x0a b\r\n");

    peer_send(&peer, "GET http://a.test/b?c=d HTTP/1.0\r\n\r\n");
    request = take_request(scene);
    assert_string_equal(http_path(request), "/b");
    assert_contains(answer(request, &peer), "Content-Length: 4\r\n");
    assert_string_equal(peer_expect_end(&peer), "");
    peer_close(&peer);
}

static void name_method(struct scene *scene, struct http_request *request)
{
    http_reply(request, strcmp(http_path(request), "/none") == 0 ? 204 : 200, "text/plain",
               bytes_of_text(http_method(request)));
}

static void pipelined_methods_are_answered_in_order(void **state)
{
    static const char *const bodies[] = {"GET", "POST", "", "PUT", "", "PATCH", "OPTIONS", "TRACE"};
    struct scene *scene = *state;
    struct peer peer = visit(scene, GET POST "\r\nHEAD / HTTP/1.1\r\n\r\nPUT / HTTP/1.1\r\n\r\n"
                                             "DELETE /none HTTP/1.1\r\n\r\nPATCH / HTTP/1.1\r\n\r\n"
                                             "OPTIONS * HTTP/1.1\r\n\r\nTRACE / HTTP/1.1\r\n\r\n");

    scene->at_once = name_method;
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        assert_memory_equal(peer_expect(&peer, "\r\n\r\n"), "HTTP/1.1 20", 11);
        assert_string_equal(peer_expect(&peer, bodies[i]), bodies[i]);
    }
    peer_close(&peer);
}

static void doubtful_requests_are_refused(void **state)
{
    static const char *const requests[] = {
        POST "Content-Length: 2\r\nContent-Length: 20\r\n\r\n{}" GET,
        POST "Content-Length: 2\r\nContent-Length: 2\r\n\r\n{}",
        POST "Content-Length: +2\r\n\r\n{}",
        POST "Content-Length: 2x\r\n\r\n{}",
        POST "Content-Length : 18\r\n\r\n" GET,
        POST "Transfer-Encoding : chunked\r\n\r\n" GET,
        POST "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        POST "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        POST "Transfer-Encoding: xchunked\r\n\r\n" GET,
        POST "Expect: more\r\nContent-Length: 2\r\n\r\n",
        "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        "HEAD / HTTP/1.1\r\nContent-Length: 18\r\n\r\n" GET,
        "GET /a%00b HTTP/1.1\r\n\r\n",
        "GET /?a=%00 HTTP/1.1\r\n\r\n",
        "GET /?%00=a HTTP/1.1\r\n\r\n",
        "GET /a\tb HTTP/1.1\r\n\r\n",
        "GET a HTTP/1.1\r\n\r\n",
        "GET / HTTP/0.9\r\n\r\n",
        "CONNECT a.test:1 HTTP/1.1\r\n\r\n",
        "BREW / HTTP/1.1\r\n\r\n",
        "not HTTP\r\n\r\n",
    };
    struct scene *scene = *state;

    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct peer peer = visit(scene, requests[i]);

        expect_refusal(scene, &peer, "Connection: close\r\n");
    }
}

static void a_head_past_the_limit_is_refused(void **state)
{
    static const char *const starts[] = {"GET /", "GET / HTTP/1.1\r\nLong: "};

    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        struct peer peer = visit(*state, starts[i]);

        peer_send_filler(&peer, 'a', usual.head_bytes);
        expect_refusal(*state, &peer, "HTTP/1.1 400 ");
    }
}

static void a_body_at_the_limit_passes_and_can_be_echoed(void **state)
{
    struct scene *scene = *state;
    struct peer peer = visit(scene, POST "Expect: 100-continue\r\nContent-Length: 8388608\r\n\r\n");

    assert_contains(peer_expect(&peer, "\r\n\r\n"), "100 Continue");
    peer_send_filler(&peer, 'a', BODY_BYTES - 1);
    peer_send(&peer, "!");

    struct http_request *request = take_request(scene);
    http_reply(request, 200, "text/plain", http_body(request));
    peer_expect(&peer, "\r\n\r\n");
    assert_int_equal(strlen(peer_expect(&peer, "!")), BODY_BYTES);

    peer_send(&peer, CHUNKED "1\r\n{\r\n1\r\n}\r\n0\r\n\r\n");
    request = take_request(scene);
    assert_true(bytes_equal(http_body(request), bytes_of_text("{}")));
    answer(request, &peer);

    /* A connection that has been answered on before is treated no differently. */
    peer_send(&peer, POST "Expect: 100-continue\r\nContent-Length: 2\r\n\r\n");
    assert_contains(peer_expect(&peer, "\r\n\r\n"), "100 Continue");
    peer_send(&peer, "{}");
    answer(take_request(scene), &peer);
    peer_send(&peer, POST "Content-Length: 8388609\r\n\r\n");
    expect_refusal(scene, &peer, "\"status\":413");
}

static void a_client_that_sends_too_much_gets_to_read_why(void **state)
{
    static const struct {
        const char *start;
        size_t filler;
    } requests[] = {
        {POST "Content-Length: 8388609\r\n\r\n", 0},
        {POST "Expect: 100-continue\r\nContent-Length: 200000000\r\n\r\n", 0},
        {POST "Content-Length: 200000000\r\n\r\n", 200000000},
        {CHUNKED "2000000\r\n", 0x2000000},
        {CHUNKED, 1000000},
        {CHUNKED "1\r\na\r\n", 1000000},
    };

    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct peer peer = visit(*state, requests[i].start);

        if (requests[i].filler > 0)
            peer_send_filler(&peer, '0', requests[i].filler);
        expect_refusal(*state, &peer, "\"status\":413,\"code\":\"too_large\"");
    }
}

static void the_lines_of_chunks_count_towards_the_limit(void **state)
{
    serve(*state, (struct http_limits){1000, 2000, 100, LONG_MS, LONG_MS});

    struct peer peer = visit(*state, CHUNKED);
    peer_send_filler(&peer, '\n', 20000);
    expect_refusal(*state, &peer, "\"status\":413");
}

static void a_long_chunk_is_not_taken_for_a_line(void **state)
{
    struct peer peer = visit(*state, CHUNKED "f4240\r\n");

    peer_send_filler(&peer, '0', 1000000 - 1);
    peer_send(&peer, "!\r\n0\r\n\r\n");

    struct http_request *request = take_request(*state);
    struct bytes body = http_body(request);
    assert_int_equal(body.size, 1000000);
    assert_null(memchr(body.data, '\n', body.size));
    assert_int_equal(body.data[body.size - 1], '!');
    answer(request, &peer);
    peer_close(&peer);
}

/* All but its last byte. Eight of them fit the budget. */
static struct peer start_large_body(struct scene *scene)
{
    struct peer peer = visit(scene, POST "Content-Length: 8000001\r\n\r\n");

    peer_send_filler(&peer, 'a', 8000000);
    return peer;
}

static void unfinished_bodies_share_a_budget(void **state)
{
    struct scene *scene = *state;
    struct peer peers[9];

    for (size_t i = 0; i < COUNT_OF(peers); i++)
        peers[i] = start_large_body(scene);
    expect_refusal(scene, &peers[0], "Retry-After: 1\r\n");
    for (size_t i = 1; i < COUNT_OF(peers); i++) {
        peer_send(&peers[i], "a");
        answer(take_request(scene), &peers[i]);
        peer_close(&peers[i]);
    }
}

static void tiny_headers_count_for_the_memory_they_take(void **state)
{
    struct scene *scene = *state;
    struct buffer head = {0};
    struct peer peers[8];

    serve(scene, (struct http_limits){BODY_BYTES, 1 << 20, 100, LONG_MS, LONG_MS});
    buffer_add_text(&head, POST);
    for (int line = 0; line < 100000; line++)
        buffer_add_text(&head, "a:\r\n");
    for (size_t i = 0; i < 7; i++)
        peers[i] = start_large_body(scene);
    peers[7] = visit(scene, buffer_text(&head));
    expect_refusal(scene, &peers[0], "HTTP/1.1 503 ");
    for (size_t i = 1; i < COUNT_OF(peers); i++)
        peer_close(&peers[i]);
    buffer_clear(&head);
}

static void a_dripping_request_is_timed_as_a_whole(void **state)
{
    struct scene *scene = *state;

    serve(scene, (struct http_limits){BODY_BYTES, 2000, 100, SHORT_MS, LONG_MS});

    struct peer peer = visit(scene, POST "Content-Length: 1000\r\n\r\n");
    for (int left = 1000; left > 0 && !peer_has(&peer, "HTTP"); left--) {
        peer_send(&peer, "a");
        peer_run_for(scene->loop, 10);
    }
    expect_refusal(scene, &peer, "HTTP/1.1 408 ");

    /* The start of a request that came along with the one before it. */
    peer = visit(scene, GET "GET /");
    answer(take_request(scene), &peer);
    expect_refusal(scene, &peer, "HTTP/1.1 408 ");
}

static void a_client_that_does_not_read_is_dropped(void **state)
{
    struct scene *scene = *state;
    struct buffer body = {0};

    serve(scene, (struct http_limits){BODY_BYTES, 2000, 100, SHORT_MS, LONG_MS});

    struct peer peer = visit(scene, GET);
    memset(buffer_reserve(&body, 64 << 20), 'a', 64 << 20);
    body.size = 64 << 20;
    http_reply(take_request(scene), 200, "text/plain", buffer_bytes(&body));
    peer_run_for(scene->loop, 2 * SHORT_MS);
    assert_true(strlen(peer_expect_end(&peer)) < body.size);
    buffer_clear(&body);
    peer_close(&peer);
}

static void an_idle_connection_times_out_and_a_held_one_does_not(void **state)
{
    struct scene *scene = *state;

    serve(scene, (struct http_limits){BODY_BYTES, 2000, 100, SHORT_MS, SHORT_MS});

    struct peer held = visit(scene, GET);
    struct http_request *request = take_request(scene);
    struct peer idle = peer_connect(scene->loop, http_server_port(scene->server));
    assert_string_equal(peer_expect_end(&idle), "");
    answer(request, &held);
    assert_string_equal(peer_expect_end(&held), "");
    peer_close(&idle);
    peer_close(&held);
}

static void at_the_limit_the_longest_waiting_makes_room(void **state)
{
    struct scene *scene = *state;
    struct http_request *requests[3];
    struct peer held[3];

    serve(scene, (struct http_limits){BODY_BYTES, 2000, 3, LONG_MS, LONG_MS});
    held[0] = visit(scene, GET);
    requests[0] = take_request(scene);

    struct peer slow = visit(scene, GET "GET /");
    answer(take_request(scene), &slow);

    struct peer idle = visit(scene, NULL);
    expect_served(scene, &idle);
    held[1] = visit(scene, GET);
    requests[1] = take_request(scene);
    peer_expect_end(&slow);
    expect_served(scene, &idle);
    held[2] = visit(scene, GET);
    requests[2] = take_request(scene);
    peer_expect_end(&idle);

    struct peer late = visit(scene, GET);
    expect_refusal(scene, &late, "HTTP/1.1 503 ");
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        answer(requests[i], &held[i]);
        peer_close(&held[i]);
    }
    peer_close(&idle);
    peer_close(&slow);
}

static void idle_connections_lock_no_one_out(void **state)
{
    struct scene *scene = *state;
    struct peer idle[500];

    for (size_t i = 0; i < COUNT_OF(idle); i++)
        idle[i] = visit(scene, NULL);

    struct peer peer = visit(scene, NULL);
    expect_served(scene, &peer);
    peer_expect_end(&idle[0]);
    peer_close(&peer);
    for (size_t i = 0; i < COUNT_OF(idle); i++)
        peer_close(&idle[i]);
}

static void without_descriptors_it_pauses_then_makes_room(void **state)
{
    struct scene *scene = *state;
    struct peer first = visit(scene, GET);
    struct http_request *request = take_request(scene);
    struct peer second = visit(scene, GET);

    peer_allow_descriptors(false);
    peer_run_for(scene->loop, 100);
    assert_null(scene->request);
    answer(request, &first);
    answer(take_request(scene), &second);
    peer_allow_descriptors(true);
    peer_expect_end(&first);
    peer_close(&second);
    peer_close(&first);
}

static void count_leave(void *context)
{
    ((struct scene *)context)->leaves++;
}

static void a_held_request_learns_that_its_client_left(void **state)
{
    struct scene *scene = *state;

    /* It closes; resets; closes after sending more; closes before we ask. */
    for (int way = 0; way < 4; way++) {
        struct peer peer = visit(scene, GET);
        struct http_request *request = take_request(scene);

        if (way != 3)
            http_on_leave(request, count_leave, scene);
        if (way == 2)
            peer_send(&peer, GET);
        peer_run_for(scene->loop, 10);
        assert_int_equal(scene->leaves, way);
        (way == 1 ? peer_reset : peer_close)(&peer);
        if (way == 3) {
            peer_run_for(scene->loop, 10);
            http_on_leave(request, count_leave, scene);
        }
        PEER_WAIT(scene->loop, scene->leaves > way);
        peer_run_for(scene->loop, 10);
        assert_int_equal(scene->leaves, way + 1);
        assert_string_equal(http_path(request), "/");
        http_hang_up(request);
    }
}

static void an_answer_after_the_client_left_harms_nothing(void **state)
{
    struct scene *scene = *state;

    for (int reset = 0; reset < 2; reset++) {
        struct peer peer = visit(scene, GET);
        struct http_request *request = take_request(scene);

        (reset ? peer_reset : peer_close)(&peer);
        peer_run_for(scene->loop, 10);
        http_reply(request, 200, "text/plain", bytes_of_text("late"));
        peer = visit(scene, NULL);
        expect_served(scene, &peer);
        peer_close(&peer);
    }
}

static void a_client_that_only_stopped_sending_is_answered(void **state)
{
    struct scene *scene = *state;
    struct peer peer = visit(scene, GET);

    shutdown(peer.socket, SHUT_WR);

    struct http_request *request = take_request(scene);
    peer_run_for(scene->loop, 10);
    answer(request, &peer);
    peer_close(&peer);
}

static void hang_up(struct scene *scene, struct http_request *request)
{
    http_hang_up(request);
}

static void a_handler_may_hang_up(void **state)
{
    struct scene *scene = *state;
    struct peer peer = visit(scene, GET GET);

    scene->at_once = hang_up;
    assert_string_equal(peer_expect_end(&peer), "");
    peer_close(&peer);
}

static void held_requests_outlive_the_server(void **state)
{
    struct scene *scene = *state;
    struct peer peers[4];
    struct http_request *requests[3];

    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        peers[i] = visit(scene, POST "Name: value\r\nContent-Length: 2\r\n\r\n{}");
        requests[i] = take_request(scene);
    }
    peers[3] = visit(scene, POST);
    http_on_leave(requests[0], count_leave, scene);
    http_reply(requests[2], 200, "text/plain", bytes_of_text("last"));
    http_server_free(scene->server);
    scene->server = NULL;
    assert_contains(peer_expect_end(&peers[2]), "last");
    assert_string_equal(peer_expect_end(&peers[0]), "");
    assert_string_equal(http_header(requests[0], "Name"), "value");
    assert_true(bytes_equal(http_body(requests[0]), bytes_of_text("{}")));
    http_add_header(requests[0], "Name", "value");
    http_reply(requests[0], 200, "text/plain", bytes_of_text("late"));
    http_hang_up(requests[1]);
    assert_int_equal(scene->leaves, 0);
    for (size_t i = 0; i < COUNT_OF(peers); i++)
        peer_close(&peers[i]);
}

static void only_recent_tls_is_spoken(void **state)
{
    struct scene *scene = *state;
    int port = http_server_port(scene->server);
    struct peer old = peer_connect(scene->loop, port), plain = peer_connect(scene->loop, port),
                recent = peer_connect(scene->loop, port);

    assert_false(peer_connect_tls(&old, TLS1_1_VERSION));
    peer_send(&plain, GET);
    assert_null(strstr(peer_expect_end(&plain), "HTTP"));
    assert_true(peer_connect_tls(&recent, TLS1_2_VERSION));
    expect_served(scene, &recent);
    peer_close(&recent);
    peer_close(&plain);
    peer_close(&old);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_BOTH(a_request_reaches_the_handler_whole),
        TEST_BOTH(pipelined_methods_are_answered_in_order),
        TEST_BOTH(doubtful_requests_are_refused),
        TEST_BOTH(a_head_past_the_limit_is_refused),
        TEST_BOTH(a_body_at_the_limit_passes_and_can_be_echoed),
        TEST_BOTH(a_client_that_sends_too_much_gets_to_read_why),
        TEST_BOTH(the_lines_of_chunks_count_towards_the_limit),
        TEST_BOTH(a_long_chunk_is_not_taken_for_a_line),
        TEST(unfinished_bodies_share_a_budget),
        TEST(tiny_headers_count_for_the_memory_they_take),
        TEST_BOTH(a_dripping_request_is_timed_as_a_whole),
        TEST_BOTH(a_client_that_does_not_read_is_dropped),
        TEST_BOTH(an_idle_connection_times_out_and_a_held_one_does_not),
        TEST(at_the_limit_the_longest_waiting_makes_room),
        TEST(idle_connections_lock_no_one_out),
        TEST(without_descriptors_it_pauses_then_makes_room),
        TEST_BOTH(a_held_request_learns_that_its_client_left),
        TEST_BOTH(an_answer_after_the_client_left_harms_nothing),
        TEST_BOTH(a_client_that_only_stopped_sending_is_answered),
        TEST_BOTH(a_handler_may_hang_up),
        TEST_BOTH(held_requests_outlive_the_server),
        TEST_TLS(only_recent_tls_is_spoken),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
