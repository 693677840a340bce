#include "peer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

enum { PIECE_BYTES = 1 << 16 };

static void stop(void *loop)
{
    loop_stop(loop);
}

void peer_run_for(struct loop *loop, int64_t delay_ms)
{
    struct timer *timer = timer_new(loop, stop, loop);

    timer_start(timer, delay_ms);
    loop_run(loop);
    timer_free(timer);
}

static struct sockaddr_in loopback(const char *address, int port)
{
    return (struct sockaddr_in){AF_INET, htons((uint16_t)port), {inet_addr(address)}};
}

int peer_bind(int type, const char *address, int *port)
{
    struct sockaddr_in place = loopback(address, *port);
    socklen_t size = sizeof place;
    int bound = socket(AF_INET, type, 0);

    assert_int_equal(bind(bound, (struct sockaddr *)&place, size), 0);
    assert_int_equal(getsockname(bound, (struct sockaddr *)&place, &size), 0);
    *port = ntohs(place.sin_port);
    return bound;
}

bool peer_is_readable(int socket)
{
    return poll(&(struct pollfd){socket, POLLIN}, 1, 0) == 1;
}

void peer_allow_descriptors(bool allowed)
{
    int lowest_free = allowed ? -1 : socket(AF_INET, SOCK_STREAM, 0);
    struct rlimit files;

    close(lowest_free);
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
    files.rlim_cur = allowed ? files.rlim_max : (rlim_t)lowest_free;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &files), 0);
}

static struct peer peer_of(struct loop *loop, int socket)
{
    assert_int_equal(fcntl(socket, F_SETFL, O_NONBLOCK), 0);
    assert_int_equal(setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), 0);
    return (struct peer){loop, socket};
}

struct peer peer_accept(struct loop *loop, int listener)
{
    PEER_WAIT(loop, peer_is_readable(listener));
    return peer_of(loop, accept(listener, NULL, NULL));
}

struct peer peer_connect(struct loop *loop, int port)
{
    struct sockaddr_in place = loopback("127.0.0.1", port);
    int link = socket(AF_INET, SOCK_STREAM, 0);

    assert_int_equal(connect(link, (struct sockaddr *)&place, sizeof place), 0);
    return peer_of(loop, link);
}

void peer_close(struct peer *peer)
{
    SSL_free(peer->tls);
    close(peer->socket);
    buffer_clear(&peer->in);
    buffer_clear(&peer->taken);
}

void peer_reset(struct peer *peer)
{
    setsockopt(peer->socket, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    peer_close(peer);
}

static bool would_block(const struct peer *peer, ssize_t result)
{
    if (peer->tls == NULL)
        return result < 0 && errno == EAGAIN;

    int error = SSL_get_error(peer->tls, (int)result);
    ERR_clear_error();
    return error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
}

static bool send_some(struct peer *peer, struct bytes *rest)
{
    ssize_t size = peer->tls != NULL ? SSL_write(peer->tls, rest->data, (int)rest->size)
                                     : send(peer->socket, rest->data, rest->size, 0);

    if (size > 0)
        *rest = bytes_of(rest->data + size, rest->size - (size_t)size);
    else
        assert_true(would_block(peer, size));
    return rest->size == 0;
}

static void send_all(struct peer *peer, struct bytes rest)
{
    PEER_WAIT(peer->loop, send_some(peer, &rest));
}

void peer_send(struct peer *peer, const char *text)
{
    send_all(peer, bytes_of_text(text));
}

void peer_send_filler(struct peer *peer, char byte, size_t count)
{
    char piece[PIECE_BYTES];

    memset(piece, byte, sizeof piece);
    for (; count > sizeof piece; count -= sizeof piece)
        send_all(peer, bytes_of(piece, sizeof piece));
    send_all(peer, bytes_of(piece, count));
}

static bool read_to_end(struct peer *peer)
{
    while (!peer->ended) {
        uint8_t *room = buffer_reserve(&peer->in, PIECE_BYTES);
        ssize_t size = peer->tls != NULL ? SSL_read(peer->tls, room, PIECE_BYTES)
                                         : recv(peer->socket, room, PIECE_BYTES, 0);

        if (size > 0)
            peer->in.size += (size_t)size;
        else if (would_block(peer, size))
            break;
        else
            peer->ended = true;
    }
    return peer->ended;
}

bool peer_has(struct peer *peer, const char *text)
{
    read_to_end(peer);
    return strstr(buffer_text(&peer->in), text) != NULL;
}

static const char *take(struct peer *peer, size_t size)
{
    peer->taken.size = 0;
    buffer_add(&peer->taken, peer->in.data, size);
    peer->in.size -= size;
    memmove(peer->in.data, peer->in.data + size, peer->in.size);
    return buffer_text(&peer->taken);
}

const char *peer_expect(struct peer *peer, const char *text)
{
    PEER_WAIT(peer->loop, peer_has(peer, text) || peer->ended);

    const char *all = buffer_text(&peer->in);
    assert_contains(all, text);
    return take(peer, (size_t)(strstr(all, text) - all) + strlen(text));
}

const char *peer_expect_end(struct peer *peer)
{
    PEER_WAIT(peer->loop, read_to_end(peer));
    return take(peer, peer->in.size);
}

void peer_assert_contains(const char *text, const char *part, const char *file, int line)
{
    if (strstr(text, part) == NULL) {
        print_error("\"%s\" is not in \"%.500s\"\n", part, text);
        _fail(file, line);
    }
}

struct certificate peer_certificate(const char *names)
{
    struct certificate made = {"/tmp/kvit-test-XXXXXX"};
    FILE *file = fdopen(mkstemp(made.file), "w");
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_NAME *name = X509_get_subject_name(certificate);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, names);

    assert_true(
        file != NULL && X509_set_version(certificate, X509_VERSION_3) &&
        X509_gmtime_adj(X509_getm_notBefore(certificate), -3600) &&
        X509_gmtime_adj(X509_getm_notAfter(certificate), 3600) &&
        X509_NAME_add_entry_by_txt(name, "O", MBSTRING_ASC, (uint8_t *)made.file, -1, -1, 0) &&
        X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
        X509_add_ext(certificate, extension, -1) && X509_sign(certificate, key, EVP_sha256()) &&
        PEM_write_X509(file, certificate) &&
        PEM_write_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL));
    assert_int_equal(fclose(file), 0);
    X509_EXTENSION_free(extension);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return made;
}

static bool shake_hands(struct peer *peer, SSL_CTX *context, int (*step)(SSL *))
{
    int result;

    peer->tls = SSL_new(context);
    SSL_CTX_free(context);
    assert_true(SSL_set_fd(peer->tls, peer->socket));
    PEER_WAIT(peer->loop, (result = step(peer->tls)) == 1 || !would_block(peer, result));
    return result == 1;
}

bool peer_accept_tls(struct peer *peer, const struct certificate *certificate)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());

    assert_true(SSL_CTX_use_certificate_chain_file(context, certificate->file) &&
                SSL_CTX_use_PrivateKey_file(context, certificate->file, SSL_FILETYPE_PEM));
    return shake_hands(peer, context, SSL_accept);
}

bool peer_connect_tls(struct peer *peer, int version)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());

    SSL_CTX_set_security_level(context, 0);
    assert_true(SSL_CTX_set_min_proto_version(context, version) &&
                SSL_CTX_set_max_proto_version(context, version));
    return shake_hands(peer, context, SSL_connect);
}
