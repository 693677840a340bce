#include "brokers/kafka.h"

#include "brokers/probes.h"

/* How long a look at the cluster may keep the thread from noticing the stop. */
enum { LOOK_MS = 700 };

bool kafka_check_address(const char *address, struct error *error)
{
    const char *allowed = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_:[], ";

    return (address[strspn(address, allowed)] == '\0' && address[strspn(address, ":, ")] != '\0') ||
           FAIL(error, "write them as \"HOST:PORT,HOST:PORT\"");
}

void kafka_set(struct kafka *kafka, const char *key, const char *value)
{
    char why[128]; /* it would quote the value */

    if (value != NULL &&
        rd_kafka_conf_set(kafka->conf, key, value, why, sizeof why) != RD_KAFKA_CONF_OK)
        TEXT_FORMAT(kafka->failure.text, "this librdkafka does not take the setting %s", key);
}

void kafka_set_number(struct kafka *kafka, const char *key, int64_t value)
{
    char text[24];

    TEXT_FORMAT(text, "%lld", (long long)value);
    kafka_set(kafka, key, text);
}

static void on_error(rd_kafka_t *client, int code, const char *reason, void *context)
{
    struct kafka *kafka = context;
    const char *timing = strstr(reason, " (after "); /* it would make each failure a new one */

    (void)client;
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        kafka->is_cut_off = true;
    else
        TEXT_FORMAT(kafka->complaint.text, "%.*s",
                    (int)(timing == NULL ? strlen(reason) : (size_t)(timing - reason)), reason);
}

void kafka_prepare(struct kafka *kafka)
{
    static const char *const protocols[2][2] = {{"plaintext", "ssl"},
                                                {"sasl_plaintext", "sasl_ssl"}};
    const struct broker_settings *settings = kafka->settings;

    kafka->conf = rd_kafka_conf_new();
    rd_kafka_conf_set_opaque(kafka->conf, kafka);
    rd_kafka_conf_set_error_cb(kafka->conf, on_error);
    rd_kafka_conf_set_log_cb(kafka->conf, NULL);
    kafka_set(kafka, "bootstrap.servers", settings->address);
    kafka_set(kafka, "client.id", "kvit");
    kafka_set(kafka, "socket.keepalive.enable", "true");
    kafka_set(kafka, "socket.nagle.disable", "true");
    kafka_set_number(kafka, "socket.timeout.ms", settings->timeout_ms);
    kafka_set_number(kafka, "socket.connection.setup.timeout.ms", settings->timeout_ms);
    kafka_set(kafka, "security.protocol", protocols[settings->user != NULL][settings->has_tls]);
    kafka_set(kafka, "ssl.endpoint.identification.algorithm", "https");
    kafka_set(kafka, "ssl.ca.location", settings->ca_file);
    kafka_set(kafka, "ssl.certificate.location", settings->certificate_file);
    kafka_set(kafka, "ssl.key.location", settings->key_file);
    kafka_set(kafka, "sasl.mechanism", settings->sasl);
    kafka_set(kafka, "sasl.username", settings->user);
    kafka_set(kafka, "sasl.password", settings->password);
}

static bool judge_topic(struct kafka *kafka, const rd_kafka_metadata_t *metadata)
{
    rd_kafka_resp_err_t code =
        metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;

    rd_kafka_metadata_destroy(metadata);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ||
           FAIL(&kafka->failure, "topic %s: %s", kafka->settings->target, rd_kafka_err2str(code));
}

static bool is_stopping(const struct kafka *kafka)
{
    return kafka->courier != NULL && courier_is_stopping(kafka->courier);
}

/* Each look is longer than the last, so that a slow cluster gets the time that it needs. */
static bool reach(struct kafka *kafka)
{
    int64_t deadline_ms = courier_now_ms() + kafka->settings->timeout_ms;
    const rd_kafka_metadata_t *metadata;

    kafka->is_cut_off = false;
    for (int64_t look_ms = LOOK_MS; look_ms > 0 && !kafka->is_cut_off && !is_stopping(kafka);
         look_ms = lesser(2 * look_ms, deadline_ms - courier_now_ms())) {
        if (rd_kafka_metadata(kafka->client, false, kafka->topic, &metadata, (int)look_ms) ==
            RD_KAFKA_RESP_ERR_NO_ERROR)
            return judge_topic(kafka, metadata);

        /* Once the queue is watched it is its owner's to serve, for it may hold messages. */
        if (kafka->queue == NULL)
            rd_kafka_poll(kafka->client, 0);
    }
    return FAIL(&kafka->failure, "no broker answers%s%s",
                kafka->complaint.text[0] == '\0' ? "" : ": ", kafka->complaint.text);
}

bool kafka_open(struct kafka *kafka, rd_kafka_type_t type)
{
    struct error why;

    if (kafka->failure.text[0] != '\0')
        return false;
    kafka->client = rd_kafka_new(type, kafka->conf, why.text, sizeof why.text);
    if (kafka->client == NULL)
        return FAIL(&kafka->failure, "%s", why.text);
    kafka->conf = NULL;
    kafka->topic = rd_kafka_topic_new(kafka->client, kafka->settings->target, NULL);
    if (kafka->topic == NULL)
        return FAIL(&kafka->failure, "%s", rd_kafka_err2str(rd_kafka_last_error()));
    return reach(kafka);
}

void kafka_close(struct kafka *kafka)
{
    if (kafka->queue != NULL) {
        rd_kafka_queue_io_event_enable(kafka->queue, -1, NULL, 0);
        rd_kafka_queue_destroy(kafka->queue);
    }
    if (kafka->topic != NULL)
        rd_kafka_topic_destroy(kafka->topic);
    if (kafka->client != NULL)
        rd_kafka_destroy_flags(kafka->client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    else
        rd_kafka_conf_destroy(kafka->conf);
}

void kafka_watch(struct kafka *kafka, rd_kafka_queue_t *queue)
{
    kafka->queue = queue;
    rd_kafka_queue_io_event_enable(queue, courier_bell(kafka->courier), &(uint64_t){1},
                                   sizeof(uint64_t));
}

bool kafka_check(struct kafka *kafka)
{
    struct error why;

    if (rd_kafka_fatal_error(kafka->client, why.text, sizeof why.text) !=
        RD_KAFKA_RESP_ERR_NO_ERROR)
        return FAIL(&kafka->failure, "%s", why.text);

    /* A broker that closes an idle connection looks the same as one that has gone. */
    return kafka->failure.text[0] == '\0' && (!kafka->is_cut_off || reach(kafka));
}

/* As a consumer, because a producer's question may create the topic. */
void kafka_probe(struct broker_probe *probe)
{
    struct kafka kafka = {probe->settings};

    kafka_prepare(&kafka);
    probe->is_fit = kafka_open(&kafka, RD_KAFKA_CONSUMER);
    probe->remark = kafka.failure;
    kafka_close(&kafka);
}
