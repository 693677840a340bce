/* TLS 1.2 and later for the streams of net/. A client always verifies its server. */
#pragma once

#include <event2/bufferevent.h>
#include <openssl/types.h>

#include "base/text.h"
#include "net/loop.h"

/* NULL on failure. Release it with SSL_CTX_free. */
SSL_CTX *tls_server_context(const char *certificate, const char *key, struct error *error);

/* Read once for each file (NULL: the system's), and owned by the loop. NULL on failure. */
SSL_CTX *tls_client_context(struct loop *loop, const char *ca_file, struct error *error);

struct tls_trust;
void tls_free_trusts(struct tls_trust *trusts);

/* Streams that have no socket yet, and close the one they get. A NULL context gives plain TCP. */
struct bufferevent *tls_server_stream(struct loop *loop, SSL_CTX *context);
struct bufferevent *tls_client_stream(struct loop *loop, SSL_CTX *context, const char *host);

/* The rest take plain streams too. */

/* Why TLS failed, in static text, or NULL if it did not. */
const char *tls_failure(struct bufferevent *stream);

/* Whether a part of a record has been read from the socket and not yet passed on. */
bool tls_has_pending(struct bufferevent *stream);

/* Joins the output, whose every piece would otherwise be a record and a write of its own. */
void tls_gather_output(struct bufferevent *stream);

/* Sends what the socket takes at once, past the output buffer, and ends the TLS session. */
void tls_send_last(struct bufferevent *stream, struct bytes bytes);
