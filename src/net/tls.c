#include "net/tls.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdlib.h>

#include "base/memory.h"
#include "net/loop_private.h"
#include "net/resolver.h"

struct tls_trust {
    struct tls_trust *next;
    char *ca_file;
    SSL_CTX *context;
};

static SSL_CTX *new_context(const SSL_METHOD *method)
{
    SSL_CTX *context = SSL_CTX_new(method);

    CHECK(context != NULL && SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1);
    /* Many peers close without a word. HTTP's own framing shows a message that was cut short. */
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    return context;
}

static SSL_CTX *fail_on_file(SSL_CTX *context, const char *what, const char *file,
                             struct error *error)
{
    unsigned long code = ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);

    TEXT_FORMAT(error->text, "cannot use the TLS %s %s: %s", what, file,
                reason != NULL ? reason : "not a PEM file");
    ERR_clear_error();
    SSL_CTX_free(context);
    return NULL;
}

SSL_CTX *tls_server_context(const char *certificate, const char *key, struct error *error)
{
    SSL_CTX *context = new_context(TLS_server_method());

    /* An encrypted key then fails, where OpenSSL would wait for a password from the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (SSL_CTX_use_certificate_chain_file(context, certificate) != 1)
        return fail_on_file(context, "certificate", certificate, error);
    if (SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1)
        return fail_on_file(context, "key", key, error);
    return context;
}

SSL_CTX *tls_client_context(struct loop *loop, const char *ca_file, struct error *error)
{
    for (const struct tls_trust *trust = loop->trusts; trust != NULL; trust = trust->next) {
        if (text_equal(trust->ca_file, ca_file))
            return trust->context;
    }

    SSL_CTX *context = new_context(TLS_client_method());
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (ca_file == NULL)
        CHECK(SSL_CTX_set_default_verify_paths(context) == 1);
    else if (SSL_CTX_load_verify_file(context, ca_file) != 1)
        return fail_on_file(context, "authorities", ca_file, error);

    struct tls_trust *trust = memory_new(1, sizeof *trust);
    *trust = (struct tls_trust){loop->trusts, memory_copy_text(ca_file), context};
    loop->trusts = trust;
    return context;
}

void tls_free_trusts(struct tls_trust *trusts)
{
    while (trusts != NULL) {
        struct tls_trust *next = trusts->next;

        SSL_CTX_free(trusts->context);
        free(trusts->ca_file);
        free(trusts);
        trusts = next;
    }
}

static struct bufferevent *new_stream(struct loop *loop, SSL_CTX *context,
                                      enum bufferevent_ssl_state state, int tls_options)
{
    struct bufferevent *stream =
        context == NULL ? bufferevent_socket_new(loop->events, -1, BEV_OPT_CLOSE_ON_FREE)
                        : bufferevent_openssl_socket_new(loop->events, -1, SSL_new(context), state,
                                                         BEV_OPT_CLOSE_ON_FREE | tls_options);

    CHECK(stream != NULL);
    bufferevent_set_max_single_write(stream, 1 << 20);
    return stream;
}

struct bufferevent *tls_server_stream(struct loop *loop, SSL_CTX *context)
{
    return new_stream(loop, context, BUFFEREVENT_SSL_ACCEPTING, 0);
}

struct bufferevent *tls_client_stream(struct loop *loop, SSL_CTX *context, const char *host)
{
    /* Unless callbacks are deferred, the stream's end can be reported before its last bytes. */
    struct bufferevent *stream =
        new_stream(loop, context, BUFFEREVENT_SSL_CONNECTING, BEV_OPT_DEFER_CALLBACKS);
    SSL *session = bufferevent_openssl_get_ssl(stream);

    if (session == NULL)
        return stream;
    /* This takes an address too, but SNI is for names only. */
    CHECK(SSL_set1_host(session, host) == 1);
    SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (!resolver_is_numeric(host))
        CHECK(SSL_set_tlsext_host_name(session, host) == 1);
    return stream;
}

const char *tls_failure(struct bufferevent *stream)
{
    SSL *session = bufferevent_openssl_get_ssl(stream);

    if (session == NULL)
        return NULL;
    if (SSL_get_verify_result(session) != X509_V_OK)
        return X509_verify_cert_error_string(SSL_get_verify_result(session));
    for (unsigned long code; (code = bufferevent_get_openssl_error(stream)) != 0;) {
        if (ERR_GET_LIB(code) == ERR_LIB_SSL)
            return ERR_reason_error_string(code);
    }
    return NULL;
}

bool tls_has_pending(struct bufferevent *stream)
{
    SSL *session = bufferevent_openssl_get_ssl(stream);

    return session != NULL && SSL_has_pending(session);
}

void tls_gather_output(struct bufferevent *stream)
{
    if (bufferevent_openssl_get_ssl(stream) != NULL)
        evbuffer_pullup(bufferevent_get_output(stream), -1);
}

void tls_send_last(struct bufferevent *stream, struct bytes bytes)
{
    SSL *session = bufferevent_openssl_get_ssl(stream);

    if (session == NULL) {
        if (bytes.size > 0)
            send(bufferevent_getfd(stream), bytes.data, bytes.size, 0);
    } else if (SSL_is_init_finished(session)) {
        if (bytes.size == 0 || SSL_write(session, bytes.data, (int)bytes.size) > 0)
            SSL_shutdown(session);
        ERR_clear_error();
    }
}
