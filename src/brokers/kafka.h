/*
 * A client of a Kafka cluster. The library reconnects by itself and says little of it, so this
 * asks the cluster whenever the library has lost every broker. Whatever is false has set `failure`.
 */
#pragma once

#include <librdkafka/rdkafka.h>

#include "brokers/courier.h"

struct kafka {
    const struct broker_settings *settings;
    struct courier *courier; /* NULL for a probe */
    rd_kafka_conf_t *conf;   /* until it is opened */
    rd_kafka_t *client;
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *queue;

    bool is_cut_off;
    struct error complaint; /* the library's latest */
    struct error failure;
};

/* Makes `conf`, whose callbacks get `kafka` as their last argument. It must then be opened. */
void kafka_prepare(struct kafka *kafka);
void kafka_set(struct kafka *kafka, const char *key, const char *value);
void kafka_set_number(struct kafka *kafka, const char *key, int64_t value);

/* True once the cluster has said that it has the topic. It must be closed even if this fails. */
MUST_USE bool kafka_open(struct kafka *kafka, rd_kafka_type_t type);
void kafka_close(struct kafka *kafka);

/* Takes over the queue, and has it end courier_wait. */
void kafka_watch(struct kafka *kafka, rd_kafka_queue_t *queue);

/* Call it after polling: false if the client can do no more. */
MUST_USE bool kafka_check(struct kafka *kafka);
