/*
 * The broker numbers the messages of a channel from 1, and confirms them by number. One that no
 * queue takes is first returned, with its properties but not its number, and then confirmed too.
 */
#include "brokers/outflow.h"
#include "brokers/rabbit.h"

struct session {
    struct courier *courier;
    struct rabbit rabbit;
    struct packets unconfirmed; /* by rising tag */
    uint64_t last_tag;
};

static bool send_letter(struct session *session, struct letter *letter)
{
    const struct publication *publication = &letter->publication;
    struct rabbit *rabbit = &session->rabbit;
    amqp_basic_properties_t properties = {
        ._flags = AMQP_BASIC_CONTENT_TYPE_FLAG | AMQP_BASIC_DELIVERY_MODE_FLAG |
                  AMQP_BASIC_MESSAGE_ID_FLAG,
        .content_type = amqp_cstring_bytes(publication->content_type),
        .delivery_mode = AMQP_DELIVERY_PERSISTENT,
        .message_id = amqp_cstring_bytes(publication->id)};

    letter->sent_ms = courier_now_ms();
    letter->tag = ++session->last_tag;
    packets_add(&session->unconfirmed, &letter->packet);
    return rabbit_check(
        rabbit,
        amqp_basic_publish(rabbit->connection, RABBIT_CHANNEL,
                           amqp_cstring_bytes(rabbit->settings->target),
                           amqp_cstring_bytes(publication->key), true, false, &properties,
                           (amqp_bytes_t){publication->body.size, (void *)publication->body.data}));
}

static bool send_all(struct session *session)
{
    struct packets letters = {0};
    bool is_fine = true;

    courier_take(session->courier, &letters);
    while (is_fine && letters.first != NULL)
        is_fine = send_letter(session, packets_take(&letters));
    packets_move_all(&letters, &session->unconfirmed);
    return is_fine;
}

/* If two unconfirmed letters have the id, both count as returned: to send one again is safe. */
static void take_return(struct session *session, struct bytes id)
{
    for (struct packet *each = session->unconfirmed.first; each != NULL; each = each->next) {
        struct letter *letter = (struct letter *)each;

        if (bytes_equal(id, bytes_of_text(letter->publication.id)))
            letter_judge(letter, PUBLISH_UNROUTABLE, "no queue is bound to the exchange for it");
    }
}

/* `refusal` is NULL for an acknowledgement. */
static void take_verdict(struct session *session, uint64_t tag, bool covers_earlier,
                         const char *refusal, struct packets *answered)
{
    struct packets *rest = &session->unconfirmed, passed = {0};

    while (rest->first != NULL && ((struct letter *)rest->first)->tag <= tag) {
        struct letter *letter = packets_take(rest);
        bool is_meant = covers_earlier || letter->tag == tag;

        if (is_meant && refusal != NULL)
            letter_judge(letter, PUBLISH_FAILED, refusal);
        packets_add(is_meant ? answered : &passed, &letter->packet);
    }
    packets_move_all(rest, &passed);
    *rest = passed;
}

static bool receive(struct session *session)
{
    struct packets answered = {0};
    amqp_frame_t frame;
    bool is_fine;

    while ((is_fine = rabbit_read(&session->rabbit, &frame)) && frame.frame_type != 0) {
        const amqp_basic_ack_t *ack = rabbit_method(&frame, AMQP_BASIC_ACK_METHOD);
        const amqp_basic_nack_t *nack = rabbit_method(&frame, AMQP_BASIC_NACK_METHOD);

        if (ack != NULL)
            take_verdict(session, ack->delivery_tag, ack->multiple, NULL, &answered);
        else if (nack != NULL)
            take_verdict(session, nack->delivery_tag, nack->multiple,
                         "the broker did not take it: a queue is full or has failed", &answered);
        else if (frame.frame_type == AMQP_FRAME_HEADER)
            take_return(session, rabbit_message_id(&frame));
    }
    courier_post(session->courier, &answered);
    return is_fine;
}

static bool serve(struct session *session)
{
    struct rabbit *rabbit = &session->rabbit;

    amqp_confirm_select(rabbit->connection, RABBIT_CHANNEL);
    if (!rabbit_check_reply(rabbit))
        return false;
    courier_report(session->courier, BROKER_UP);
    while (!courier_is_stopping(session->courier)) {
        if (!send_all(session) || !receive(session))
            return false;

        const struct letter *oldest = (const struct letter *)session->unconfirmed.first;
        if (oldest != NULL && courier_now_ms() - oldest->sent_ms > rabbit->settings->timeout_ms)
            return FAIL(&rabbit->failure,
                        "the broker does not confirm; it may be short of memory or disk");
        courier_wait(session->courier, amqp_get_sockfd(rabbit->connection), COURIER_TICK_MS);
    }
    return true;
}

void rabbit_publish(struct courier *courier)
{
    struct session session = {courier, {courier_settings(courier)}};

    if (!rabbit_open(&session.rabbit) || !rabbit_provide(&session.rabbit, RABBIT_EXCHANGE) ||
        !serve(&session))
        courier_fail(courier, &session.rabbit.failure);
    letters_fail(courier, &session.unconfirmed, session.rabbit.failure.text);
    rabbit_close(&session.rabbit);
}
