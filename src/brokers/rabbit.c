#include "brokers/rabbit.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdlib.h>

#include "base/calendar.h"
#include "base/memory.h"
#include "brokers/courier.h"
#include "brokers/probes.h"

bool rabbit_check_address(const char *address, struct error *error)
{
    struct amqp_connection_info url;
    char *copy = memory_copy_text(address);
    bool is_valid = amqp_parse_url(copy, &url) == AMQP_STATUS_OK && url.port != 0;

    free(copy);
    return is_valid || FAIL(error, "write it as amqp[s]://USER:PASSWORD@HOST[:PORT][/VHOST], with "
                                   "special characters percent-encoded");
}

/* Failures */

bool rabbit_check(struct rabbit *rabbit, int status)
{
    if (status == AMQP_STATUS_SSL_PEER_VERIFY_FAILED)
        return FAIL(&rabbit->failure, "the broker's certificate is not trusted, or not its host's");
    if (status == AMQP_STATUS_SOCKET_ERROR)
        return FAIL(&rabbit->failure, "the connection was refused or has broken");
    return status == AMQP_STATUS_OK || FAIL(&rabbit->failure, "%s", amqp_error_string2(status));
}

static bool is_close(const amqp_method_t *method)
{
    return method->id == AMQP_CONNECTION_CLOSE_METHOD || method->id == AMQP_CHANNEL_CLOSE_METHOD;
}

static bool fail_as_told(struct rabbit *rabbit, const amqp_method_t *close)
{
    amqp_bytes_t text = close->id == AMQP_CHANNEL_CLOSE_METHOD
                            ? ((const amqp_channel_close_t *)close->decoded)->reply_text
                            : ((const amqp_connection_close_t *)close->decoded)->reply_text;

    return FAIL(&rabbit->failure, "the broker says: %.*s", (int)text.len, (const char *)text.bytes);
}

static bool check_reply(struct rabbit *rabbit, amqp_rpc_reply_t reply)
{
    if (reply.reply_type == AMQP_RESPONSE_SERVER_EXCEPTION)
        return fail_as_told(rabbit, &reply.reply);
    return reply.reply_type == AMQP_RESPONSE_NORMAL || rabbit_check(rabbit, reply.library_error);
}

bool rabbit_check_reply(struct rabbit *rabbit)
{
    return check_reply(rabbit, amqp_get_rpc_reply(rabbit->connection));
}

/* Connecting */

static bool set_up_tls(struct rabbit *rabbit, amqp_socket_t *socket, const char *host)
{
    const struct broker_settings *settings = rabbit->settings;
    SSL_CTX *context = amqp_ssl_socket_get_context(socket);
    X509_VERIFY_PARAM *expected = SSL_CTX_get0_param(context);

    /* The library's own check of the name knows no IP addresses, so OpenSSL makes it instead. */
    amqp_ssl_socket_set_verify_hostname(socket, false);
    CHECK(X509_VERIFY_PARAM_set1_ip_asc(expected, host) == 1 ||
          X509_VERIFY_PARAM_set1_host(expected, host, 0) == 1);
    CHECK(SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1);
    if ((settings->ca_file == NULL ? SSL_CTX_set_default_verify_paths(context)
                                   : SSL_CTX_load_verify_file(context, settings->ca_file)) != 1)
        return FAIL(&rabbit->failure, "ca_file holds no certificate in PEM");
    if (settings->key_file == NULL)
        return true;
    amqp_ssl_socket_set_key_passwd(socket, ""); /* or OpenSSL would ask on the terminal */
    return amqp_ssl_socket_set_key(socket, settings->certificate_file, settings->key_file) ==
               AMQP_STATUS_OK ||
           FAIL(&rabbit->failure, "certificate_file and key_file are not an unencrypted PEM pair");
}

static bool dial(struct rabbit *rabbit, const struct amqp_connection_info *url)
{
    amqp_connection_state_t connection = rabbit->connection;
    amqp_socket_t *socket =
        url->ssl ? amqp_ssl_socket_new(connection) : amqp_tcp_socket_new(connection);
    unsigned timeout_ms = (unsigned)rabbit->settings->timeout_ms;
    struct timeval timeout = {timeout_ms / SECOND_MS, timeout_ms % SECOND_MS * 1000L};

    CHECK(socket != NULL);
    amqp_set_handshake_timeout(connection, &timeout);
    amqp_set_rpc_timeout(connection, &timeout);
    if ((url->ssl && !set_up_tls(rabbit, socket, url->host)) ||
        !rabbit_check(rabbit, amqp_socket_open_noblock(socket, url->host, url->port, &timeout)))
        return false;

    /* A broker that is short of memory stops reading, and its heartbeats keep a write waiting. */
    CHECK(setsockopt(amqp_get_sockfd(connection), IPPROTO_TCP, TCP_USER_TIMEOUT, &timeout_ms,
                     sizeof timeout_ms) == 0);
    return true;
}

static bool log_in(struct rabbit *rabbit, const struct amqp_connection_info *url)
{
    const struct broker_settings *settings = rabbit->settings;

    /* Without this, a consumer is not told that its queue is gone. */
    amqp_table_entry_t capability = {amqp_cstring_bytes("consumer_cancel_notify"),
                                     {AMQP_FIELD_KIND_BOOLEAN, {.boolean = true}}};
    amqp_table_entry_t properties[] = {
        {amqp_cstring_bytes("capabilities"), {AMQP_FIELD_KIND_TABLE, {.table = {1, &capability}}}},
        {amqp_cstring_bytes("connection_name"),
         {AMQP_FIELD_KIND_UTF8, {.bytes = amqp_cstring_bytes("kvit")}}},
    };
    int heartbeat_s = (int)greater(settings->timeout_ms / 2 / SECOND_MS, 1); /* two may be missed */

    return check_reply(rabbit, amqp_login_with_properties(
                                   rabbit->connection, url->vhost[0] == '\0' ? "/" : url->vhost, 0,
                                   AMQP_DEFAULT_FRAME_SIZE, heartbeat_s,
                                   &(amqp_table_t){COUNT_OF(properties), properties},
                                   AMQP_SASL_METHOD_PLAIN,
                                   settings->user != NULL ? settings->user : url->user,
                                   settings->user != NULL ? settings->password : url->password));
}

static bool open_channel(struct rabbit *rabbit)
{
    amqp_channel_open(rabbit->connection, RABBIT_CHANNEL);
    return rabbit_check_reply(rabbit);
}

bool rabbit_open(struct rabbit *rabbit)
{
    struct amqp_connection_info url;
    char *copy = memory_copy_text(rabbit->settings->address);

    rabbit->connection = amqp_new_connection();
    CHECK(rabbit->connection != NULL && amqp_parse_url(copy, &url) == AMQP_STATUS_OK);
    bool is_open = dial(rabbit, &url) && log_in(rabbit, &url) && open_channel(rabbit);
    free(copy);
    return is_open;
}

/* The library's own call would keep in memory every delivery that comes ahead of the reply. */
static bool close_channel(struct rabbit *rabbit)
{
    struct pollfd socket = {amqp_get_sockfd(rabbit->connection), POLLIN};
    amqp_channel_close_t goodbye = {.reply_code = AMQP_REPLY_SUCCESS,
                                    .reply_text = amqp_cstring_bytes("")};
    int64_t deadline_ms = courier_now_ms() + rabbit->settings->timeout_ms;
    amqp_frame_t frame;

    if (amqp_send_method(rabbit->connection, RABBIT_CHANNEL, AMQP_CHANNEL_CLOSE_METHOD, &goodbye) !=
        AMQP_STATUS_OK)
        return false;
    while (courier_now_ms() < deadline_ms && rabbit_read(rabbit, &frame)) {
        if (rabbit_method(&frame, AMQP_CHANNEL_CLOSE_OK_METHOD) != NULL)
            return true;
        if (frame.frame_type == 0)
            poll(&socket, 1, COURIER_TICK_MS);
    }
    return false;
}

void rabbit_close(struct rabbit *rabbit)
{
    if (rabbit->failure.text[0] == '\0' && close_channel(rabbit))
        amqp_connection_close(rabbit->connection, AMQP_REPLY_SUCCESS);
    amqp_destroy_connection(rabbit->connection);
}

/* Declaring */

static void declare(struct rabbit *rabbit, enum rabbit_target target, bool is_passive)
{
    amqp_bytes_t name = amqp_cstring_bytes(rabbit->settings->target);

    if (target == RABBIT_QUEUE)
        amqp_queue_declare(rabbit->connection, RABBIT_CHANNEL, name, is_passive, true, false, false,
                           amqp_empty_table);
    else
        amqp_exchange_declare(rabbit->connection, RABBIT_CHANNEL, name, amqp_cstring_bytes("topic"),
                              is_passive, true, false, false, amqp_empty_table);
}

/* The broker says "not found" by closing the channel, so that is then opened again. */
static bool look_for(struct rabbit *rabbit, enum rabbit_target target, bool *exists)
{
    declare(rabbit, target, true);

    amqp_rpc_reply_t reply = amqp_get_rpc_reply(rabbit->connection);
    *exists = reply.reply_type != AMQP_RESPONSE_SERVER_EXCEPTION ||
              reply.reply.id != AMQP_CHANNEL_CLOSE_METHOD ||
              ((const amqp_channel_close_t *)reply.reply.decoded)->reply_code != AMQP_NOT_FOUND;
    if (*exists)
        return check_reply(rabbit, reply);
    return rabbit_check(rabbit, amqp_send_method(rabbit->connection, RABBIT_CHANNEL,
                                                 AMQP_CHANNEL_CLOSE_OK_METHOD,
                                                 &(amqp_channel_close_ok_t){0})) &&
           open_channel(rabbit);
}

bool rabbit_provide(struct rabbit *rabbit, enum rabbit_target target)
{
    bool exists;

    if (!look_for(rabbit, target, &exists))
        return false;
    if (!exists)
        declare(rabbit, target, false);
    return rabbit_check_reply(rabbit);
}

void rabbit_probe(struct broker_probe *probe)
{
    struct rabbit rabbit = {probe->settings};
    bool exists = true;

    probe->is_fit = rabbit_open(&rabbit) &&
                    look_for(&rabbit, probe->publishes ? RABBIT_EXCHANGE : RABBIT_QUEUE, &exists);
    probe->remark = rabbit.failure;
    if (probe->is_fit && !exists)
        TEXT_FORMAT(probe->remark.text, "the %s is not there yet, and will be declared",
                    probe->publishes ? "exchange" : "queue");
    rabbit_close(&rabbit);
}

/* Reading */

bool rabbit_read(struct rabbit *rabbit, amqp_frame_t *frame)
{
    amqp_maybe_release_buffers(rabbit->connection);

    int status = amqp_simple_wait_frame_noblock(rabbit->connection, frame, &(struct timeval){0});
    if (status == AMQP_STATUS_TIMEOUT) {
        frame->frame_type = 0;
        return true;
    }
    if (!rabbit_check(rabbit, status))
        return false;
    return frame->frame_type != AMQP_FRAME_METHOD || !is_close(&frame->payload.method) ||
           fail_as_told(rabbit, &frame->payload.method);
}

const void *rabbit_method(const amqp_frame_t *frame, amqp_method_number_t id)
{
    return frame->frame_type == AMQP_FRAME_METHOD && frame->payload.method.id == id
               ? frame->payload.method.decoded
               : NULL;
}

struct bytes rabbit_message_id(const amqp_frame_t *header)
{
    const amqp_basic_properties_t *properties = header->payload.properties.decoded;

    if (header->payload.properties.class_id != AMQP_BASIC_CLASS ||
        (properties->_flags & AMQP_BASIC_MESSAGE_ID_FLAG) == 0)
        return bytes_of_text("");
    return bytes_of(properties->message_id.bytes, properties->message_id.len);
}
