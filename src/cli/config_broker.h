/* The settings of a connection to a broker, which sources and subscriptions share. */
#pragma once

#include "brokers/broker.h"
#include "cli/config_file.h"

/* The keys that config_read_broker reads, for a section_kind. */
#define BROKER_KEYS                                                                                \
    "url", "brokers", "user", "password", "password_file", "sasl", "tls", "ca_file",               \
        "certificate_file", "key_file", "timeout_ms"

/* `target_key` names the setting that holds the queue, exchange, topic or table. */
struct broker_settings config_read_broker(const struct section *section, enum broker_kind kind,
                                          const char *target_key);

/* A fault if the section has the key, which is for another kind of broker. */
void config_refuse_key(const struct section *section, enum broker_kind kind, const char *key);
