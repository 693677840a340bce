/* The library has each letter from the time it is produced until its delivery report. */
#include "brokers/kafka.h"
#include "brokers/outflow.h"

struct session {
    struct kafka kafka;
    struct packets answered;
};

static void answer(struct session *session, struct letter *letter, rd_kafka_resp_err_t code)
{
    const char *failure = session->kafka.failure.text;

    if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE || code == RD_KAFKA_RESP_ERR_INVALID_RECORD)
        letter_judge(letter, PUBLISH_REFUSED, rd_kafka_err2str(code));
    else if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
        letter_judge(letter, PUBLISH_FAILED, failure[0] != '\0' ? failure : rd_kafka_err2str(code));
    packets_add(&session->answered, &letter->packet);
}

static void on_report(rd_kafka_t *client, const rd_kafka_message_t *record, void *kafka)
{
    (void)client;
    answer(CONTAINER_OF(kafka, struct session, kafka), record->_private, record->err);
}

static void produce(struct session *session, struct letter *letter)
{
    const struct publication *publication = &letter->publication;
    const rd_kafka_vu_t parts[] = {
        {RD_KAFKA_VTYPE_RKT, {.rkt = session->kafka.topic}},
        {RD_KAFKA_VTYPE_KEY, {.mem = {(void *)publication->key, strlen(publication->key)}}},
        {RD_KAFKA_VTYPE_VALUE, {.mem = {(void *)publication->body.data, publication->body.size}}},
        {RD_KAFKA_VTYPE_HEADER, {.header = {"content-type", publication->content_type, -1}}},
        {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
        {RD_KAFKA_VTYPE_OPAQUE, {.ptr = letter}},
    };
    rd_kafka_error_t *error = rd_kafka_produceva(session->kafka.client, parts, COUNT_OF(parts));

    if (error != NULL) {
        answer(session, letter, rd_kafka_error_code(error));
        rd_kafka_error_destroy(error);
    }
}

static bool serve(struct session *session)
{
    struct kafka *kafka = &session->kafka;

    kafka_watch(kafka, rd_kafka_queue_get_main(kafka->client));
    courier_report(kafka->courier, BROKER_UP);
    while (!courier_is_stopping(kafka->courier)) {
        struct packets letters = {0};

        courier_take(kafka->courier, &letters);
        while (letters.first != NULL)
            produce(session, packets_take(&letters));
        rd_kafka_poll(kafka->client, 0);
        courier_post(kafka->courier, &session->answered);
        if (!kafka_check(kafka))
            return false;
        courier_wait(kafka->courier, -1, COURIER_TICK_MS);
    }
    return true;
}

/* Gets back, as failed, every letter that the library still has. */
static void recall(struct session *session)
{
    rd_kafka_t *client = session->kafka.client;

    while (client != NULL && rd_kafka_outq_len(client) > 0) {
        rd_kafka_purge(client, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_poll(client, 10);
    }
    courier_post(session->kafka.courier, &session->answered);
}

void kafka_publish(struct courier *courier)
{
    struct session session = {{courier_settings(courier), courier}};
    struct kafka *kafka = &session.kafka;

    kafka_prepare(kafka);
    rd_kafka_conf_set_dr_msg_cb(kafka->conf, on_report);
    kafka_set(kafka, "enable.idempotence", "true");
    kafka_set(kafka, "partitioner", "murmur2_random"); /* as Java's producer has it */
    kafka_set_number(kafka, "message.timeout.ms", kafka->settings->timeout_ms);
    if (!kafka_open(kafka, RD_KAFKA_PRODUCER) || !serve(&session))
        courier_fail(courier, &kafka->failure);
    recall(&session);
    kafka_close(kafka);
}
