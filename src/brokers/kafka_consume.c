/*
 * The library commits only the offsets that are stored with it, and one is stored only for a
 * settled message of the present assignment. A rebalance takes every partition away, and each
 * starts again at its committed offset, whoever gets it. So what is still held from before comes
 * a second time, in the same order, and nothing is stepped over.
 */
#include "brokers/inflow.h"
#include "brokers/kafka.h"

enum {
    COMMIT_INTERVAL_MS = 200,
    FETCHED_KB_MAX = 16 << 10,
    FETCH_WAIT_MS = 100, /* other requests to a broker wait behind an idle fetch */
    OFFSETS_WAIT_MS = 500,
};

struct session {
    struct kafka kafka;
    struct inflow *inflow;
    bool is_member;
    bool has_been_admitted; /* by the group, which may refuse one that the cluster has let in */
    rd_kafka_topic_partition_list_t *assigned; /* each with the offset that it began at, if any */
};

static void store_offsets(struct session *session)
{
    struct packets settled = inflow_take_settled(session->inflow);

    if (settled.first == NULL)
        return;

    const char *topic = session->kafka.settings->target;
    rd_kafka_topic_partition_list_t *offsets = rd_kafka_topic_partition_list_new(1);
    for (struct message *message; (message = packets_take(&settled)) != NULL;) {
        const struct message *next = (const struct message *)settled.first;
        int32_t partition = (int32_t)message->partition;

        if ((next == NULL || next->partition != partition) &&
            rd_kafka_topic_partition_list_find(session->assigned, topic, partition) != NULL)
            rd_kafka_topic_partition_list_add(offsets, topic, partition)->offset =
                message->position + 1;
        message_free(message);
    }
    (void)rd_kafka_offsets_store(session->kafka.client, offsets); /* at worst they come again */
    rd_kafka_topic_partition_list_destroy(offsets);
}

static void on_rebalance(rd_kafka_t *client, rd_kafka_resp_err_t event,
                         rd_kafka_topic_partition_list_t *partitions, void *kafka)
{
    struct session *session = CONTAINER_OF(kafka, struct session, kafka);
    bool is_assigned = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;

    store_offsets(session);
    session->inflow->epoch++;
    session->has_been_admitted = true;
    rd_kafka_topic_partition_list_destroy(session->assigned);
    session->assigned = is_assigned ? rd_kafka_topic_partition_list_copy(partitions)
                                    : rd_kafka_topic_partition_list_new(0);
    rd_kafka_assign(client, is_assigned ? partitions : NULL);
    if (session->assigned->cnt > 0) /* only for the lag, so a failure does no harm */
        (void)rd_kafka_committed(client, session->assigned, OFFSETS_WAIT_MS);
}

static void configure(struct kafka *kafka)
{
    kafka_prepare(kafka);
    rd_kafka_conf_set_rebalance_cb(kafka->conf, on_rebalance);
    kafka_set(kafka, "group.id", kafka->settings->group);
    kafka_set(kafka, "partition.assignment.strategy", "range,roundrobin");
    kafka_set(kafka, "auto.offset.reset", "earliest");
    kafka_set(kafka, "isolation.level", "read_committed");
    kafka_set(kafka, "enable.auto.offset.store", "false");
    kafka_set_number(kafka, "auto.commit.interval.ms", COMMIT_INTERVAL_MS);
    kafka_set_number(kafka, "session.timeout.ms", kafka->settings->timeout_ms);
    kafka_set_number(kafka, "heartbeat.interval.ms", kafka->settings->timeout_ms / 10);
    kafka_set_number(kafka, "queued.max.messages.kbytes", FETCHED_KB_MAX);
    kafka_set_number(kafka, "fetch.wait.max.ms", FETCH_WAIT_MS);
}

static bool join(struct session *session)
{
    struct kafka *kafka = &session->kafka;
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);

    rd_kafka_topic_partition_list_add(topics, kafka->settings->target, RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(kafka->client, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    session->is_member = true;
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ||
           FAIL(&kafka->failure, "%s", rd_kafka_err2str(code));
}

static struct message *take_record(struct session *session, const rd_kafka_message_t *record)
{
    struct message *message = inflow_message(session->inflow, record->len);

    message_add(message, record->payload, record->len);
    message->partition = record->partition;
    message->position = record->offset;
    TEXT_FORMAT(message->place, "partition %d, offset %lld", (int)record->partition,
                (long long)record->offset);
    return message;
}

static bool receive(struct session *session)
{
    struct kafka *kafka = &session->kafka;
    struct packets messages = {0};
    rd_kafka_message_t *record;

    while (kafka->failure.text[0] == '\0' &&
           (!session->is_member || inflow_has_room(session->inflow)) &&
           (record = rd_kafka_consumer_poll(kafka->client, 0)) != NULL) {
        if (record->err == RD_KAFKA_RESP_ERR_NO_ERROR)
            packets_add(&messages, &take_record(session, record)->packet);
        else
            TEXT_COPY(kafka->failure.text, rd_kafka_message_errstr(record));
        rd_kafka_message_destroy(record);
    }
    courier_post(kafka->courier, &messages);
    return kafka_check(kafka);
}

/*
 * Of this member's partitions, by where their ends were at the latest fetch. Only the library knows
 * how far they have been read: a transaction's marker takes an offset, and is never handed over.
 */
static int64_t measure_lag(const struct session *session)
{
    rd_kafka_topic_partition_list_t *read = rd_kafka_topic_partition_list_copy(session->assigned);
    int64_t lag = (int64_t)session->inflow->held, start, end;

    rd_kafka_position(session->kafka.client, read);
    for (int i = 0; i < read->cnt; i++) {
        const rd_kafka_topic_partition_t *partition = &read->elems[i];
        int64_t next = greater(partition->offset, session->assigned->elems[i].offset);

        if (rd_kafka_get_watermark_offsets(session->kafka.client, partition->topic,
                                           partition->partition, &start,
                                           &end) == RD_KAFKA_RESP_ERR_NO_ERROR)
            lag += greater(end - greater(next, greater(start, 0)), 0);
    }
    rd_kafka_topic_partition_list_destroy(read);
    return session->assigned->cnt == 0 ? -1 : lag;
}

static bool serve(struct session *session)
{
    struct inflow *inflow = session->inflow;
    struct kafka *kafka = &session->kafka;

    rd_kafka_poll_set_consumer(kafka->client);
    kafka_watch(kafka, rd_kafka_queue_get_consumer(kafka->client));
    for (;;) {
        bool is_stopping = courier_is_stopping(inflow->courier);

        store_offsets(session);
        if (is_stopping || (session->is_member && inflow_is_stalled(inflow)))
            return true;
        if ((!session->is_member && inflow->held == 0 && !join(session)) || !receive(session))
            return false;
        if (session->has_been_admitted || !session->is_member)
            courier_report(inflow->courier,
                           session->assigned->cnt > 0 ? BROKER_UP : BROKER_STANDBY);
        if (inflow_is_time_to_measure(inflow))
            courier_report_lag(inflow->courier, measure_lag(session), 0);
        courier_wait(inflow->courier, -1, COURIER_TICK_MS);
    }
}

void kafka_consume(struct inflow *inflow)
{
    struct session session = {.kafka = {inflow->settings, inflow->courier},
                              .inflow = inflow,
                              .assigned = rd_kafka_topic_partition_list_new(0)};

    configure(&session.kafka);
    if (kafka_open(&session.kafka, RD_KAFKA_CONSUMER) && serve(&session))
        rd_kafka_consumer_close(session.kafka.client); /* commits, and leaves the group */
    else
        courier_fail(inflow->courier, &session.kafka.failure);
    kafka_close(&session.kafka);
    rd_kafka_topic_partition_list_destroy(session.assigned);
}
