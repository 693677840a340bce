/* A message comes as a delivery, a header and the pieces of its body, each in its own frame. */
#include "brokers/inflow.h"
#include "brokers/rabbit.h"

enum { HEADER_BYTES_MAX = 1 << 20 };

struct session {
    struct inflow *inflow;
    struct rabbit rabbit;
    bool is_consuming;

    uint64_t tag;
    struct message *partial;
    size_t missing_bytes;
};

/*
 * A header cannot be split, so the broker sends it whole even if it has grown beyond the agreed
 * size of a frame. The library would drop the connection at that message, again and again.
 */
static bool admit_long_headers(struct rabbit *rabbit)
{
    amqp_connection_state_t connection = rabbit->connection;

    return rabbit_check(rabbit,
                        amqp_tune_connection(connection, amqp_get_channel_max(connection),
                                             HEADER_BYTES_MAX, amqp_get_heartbeat(connection)));
}

static bool begin_consuming(struct session *session)
{
    struct rabbit *rabbit = &session->rabbit;

    /* One less than there is room for: a full window must not keep us from reading heartbeats. */
    amqp_basic_qos(rabbit->connection, RABBIT_CHANNEL, 0, CONSUMER_MESSAGES_MAX - 1, false);
    if (!rabbit_check_reply(rabbit))
        return false;
    amqp_basic_consume(rabbit->connection, RABBIT_CHANNEL,
                       amqp_cstring_bytes(rabbit->settings->target), amqp_empty_bytes, false, false,
                       false, amqp_empty_table);
    session->is_consuming = true;
    return rabbit_check_reply(rabbit);
}

/* They are settled in order, so one acknowledgement covers them all. */
static bool acknowledge(struct session *session)
{
    struct packets settled = inflow_take_settled(session->inflow);
    uint64_t last_tag = 0;

    for (struct message *message; (message = packets_take(&settled)) != NULL;) {
        last_tag = (uint64_t)message->position;
        message_free(message);
    }
    return last_tag == 0 ||
           rabbit_check(&session->rabbit,
                        amqp_basic_ack(session->rabbit.connection, RABBIT_CHANNEL, last_tag, true));
}

/* The answer comes among the deliveries. The question also stands in for a heartbeat. */
static bool ask_for_length(struct rabbit *rabbit)
{
    amqp_queue_declare_t question = {.queue = amqp_cstring_bytes(rabbit->settings->target),
                                     .passive = true};

    return rabbit_check(rabbit, amqp_send_method(rabbit->connection, RABBIT_CHANNEL,
                                                 AMQP_QUEUE_DECLARE_METHOD, &question));
}

static bool take_method(struct session *session, const amqp_frame_t *frame)
{
    const amqp_basic_deliver_t *delivery = rabbit_method(frame, AMQP_BASIC_DELIVER_METHOD);
    const amqp_queue_declare_ok_t *queue = rabbit_method(frame, AMQP_QUEUE_DECLARE_OK_METHOD);
    struct inflow *inflow = session->inflow;

    if (delivery != NULL)
        session->tag = delivery->delivery_tag;
    if (queue != NULL)
        courier_report_lag(
            inflow->courier,
            (int64_t)queue->message_count + (session->is_consuming ? (int64_t)inflow->held : 0), 0);
    return rabbit_method(frame, AMQP_BASIC_CANCEL_METHOD) == NULL ||
           FAIL(&session->rabbit.failure, "the queue was deleted, or its node has failed");
}

static void begin_message(struct session *session, const amqp_frame_t *header)
{
    struct bytes id = rabbit_message_id(header);

    session->missing_bytes = header->payload.properties.body_size;
    session->partial = inflow_message(session->inflow, session->missing_bytes);
    session->partial->position = (int64_t)session->tag;
    if (id.size > 0)
        TEXT_FORMAT(session->partial->place, "message_id %.*s", (int)id.size, id.data);
}

static bool take_frame(struct session *session, const amqp_frame_t *frame, struct packets *whole)
{
    const amqp_bytes_t *piece = &frame->payload.body_fragment;

    if (frame->frame_type == AMQP_FRAME_METHOD && session->partial == NULL)
        return take_method(session, frame);
    if (frame->frame_type == AMQP_FRAME_HEADER && session->partial == NULL) {
        begin_message(session, frame);
    } else if (frame->frame_type == AMQP_FRAME_BODY && session->partial != NULL &&
               piece->len <= session->missing_bytes) {
        message_add(session->partial, piece->bytes, piece->len);
        session->missing_bytes -= piece->len;
    } else {
        return FAIL(&session->rabbit.failure, "the broker sent a frame out of its turn");
    }
    if (session->missing_bytes == 0) {
        packets_add(whole, &session->partial->packet);
        session->partial = NULL;
    }
    return true;
}

static bool may_read(const struct session *session)
{
    return !session->is_consuming || session->partial != NULL || inflow_has_room(session->inflow);
}

static bool receive(struct session *session)
{
    struct packets whole = {0};
    amqp_frame_t frame;
    bool is_fine = true;

    while (is_fine && may_read(session)) {
        is_fine = rabbit_read(&session->rabbit, &frame);
        if (!is_fine || frame.frame_type == 0)
            break;
        is_fine = take_frame(session, &frame, &whole);
    }
    courier_post(session->inflow->courier, &whole);
    return is_fine;
}

static bool serve(struct session *session)
{
    struct inflow *inflow = session->inflow;
    struct rabbit *rabbit = &session->rabbit;

    for (;;) {
        bool is_stopping = courier_is_stopping(inflow->courier);

        if (!acknowledge(session))
            return false;
        if (is_stopping || (session->is_consuming && inflow_is_stalled(inflow)))
            return true;
        if (!session->is_consuming && inflow->held == 0 && !begin_consuming(session))
            return false;
        courier_report(inflow->courier, session->is_consuming ? BROKER_UP : BROKER_STANDBY);
        if ((inflow_is_time_to_measure(inflow) && !ask_for_length(rabbit)) || !receive(session))
            return false;
        courier_wait(inflow->courier, may_read(session) ? amqp_get_sockfd(rabbit->connection) : -1,
                     COURIER_TICK_MS);
    }
}

void rabbit_consume(struct inflow *inflow)
{
    struct session session = {inflow, {inflow->settings}};

    if (!rabbit_open(&session.rabbit) || !admit_long_headers(&session.rabbit) ||
        !rabbit_provide(&session.rabbit, RABBIT_QUEUE) || !serve(&session))
        courier_fail(inflow->courier, &session.rabbit.failure);
    inflow_drop(inflow, session.partial);
    rabbit_close(&session.rabbit);
}
