/* What broker.c needs of each kind of broker. */
#pragma once

#include "brokers/broker.h"

MUST_USE bool rabbit_check_address(const char *address, struct error *error);
MUST_USE bool kafka_check_address(const char *address, struct error *error);
MUST_USE bool outbox_check_address(const char *address, struct error *error);

void rabbit_probe(struct broker_probe *probe);
void kafka_probe(struct broker_probe *probe);
void outbox_probe(struct broker_probe *probe);
