#include <sys/socket.h>
#include <unistd.h>

#include "net/http_server.h"
#include "peer.h"

static void a_failure_to_start_says_why(void **state)
{
    struct loop *loop = loop_new();
    struct certificate own = peer_certificate("IP:127.0.0.1");
    struct certificate other = peer_certificate("IP:127.0.0.1");
    const char *pem = own.file;
    int port = 0, rival = peer_bind(SOCK_STREAM, "127.0.0.1", &port);
    char taken[32];
    const struct {
        struct http_server_options options;
        const char *reason;
    } cases[] = {
        {{"8054"}, "HOST:PORT"},
        {{"127.0.0.1:65536"}, "HOST:PORT"},
        {{taken}, "in use"},
        {{"127.0.0.1:0", pem}, "both"},
        {{"127.0.0.1:0", "/no/such.pem", pem}, "certificate /no/such.pem: No such file"},
        {{"127.0.0.1:0", pem, other.file}, "mismatch"},
    };
    struct error error;

    TEXT_FORMAT(taken, "127.0.0.1:%d", port);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(http_server_new(loop, &cases[i].options, &error));
        assert_contains(error.text, cases[i].reason);
    }
    close(rival);
    unlink(other.file);
    unlink(own.file);
    loop_free(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_failure_to_start_says_why)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
