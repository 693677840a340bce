#include "brokers/broker.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "base/memory.h"
#include "brokers/probes.h"

static const struct {
    const char *name;
    bool (*check_address)(const char *address, struct error *error);
    void (*probe)(struct broker_probe *probe);
} kinds[] = {
    [BROKER_AMQP] = {"amqp", rabbit_check_address, rabbit_probe},
    [BROKER_KAFKA] = {"kafka", kafka_check_address, kafka_probe},
    [BROKER_OUTBOX] = {"outbox", outbox_check_address, outbox_probe},
};

static const size_t text_offsets[] = {
    offsetof(struct broker_settings, address),  offsetof(struct broker_settings, target),
    offsetof(struct broker_settings, group),    offsetof(struct broker_settings, user),
    offsetof(struct broker_settings, password), offsetof(struct broker_settings, sasl),
    offsetof(struct broker_settings, ca_file),  offsetof(struct broker_settings, certificate_file),
    offsetof(struct broker_settings, key_file),
};

static const char **text_at(const struct broker_settings *settings, size_t index)
{
    return (const char **)((const char *)settings + text_offsets[index]);
}

const char *broker_kind_name(enum broker_kind kind)
{
    return kinds[kind].name;
}

bool broker_check_address(const struct broker_settings *settings, struct error *error)
{
    return kinds[settings->kind].check_address(settings->address, error);
}

struct broker_settings broker_copy(struct arena *arena, const struct broker_settings *settings)
{
    struct broker_settings copy = *settings;

    for (size_t i = 0; i < COUNT_OF(text_offsets); i++)
        *text_at(&copy, i) = arena_copy_text(arena, *text_at(settings, i));
    return copy;
}

bool broker_equal(const struct broker_settings *a, const struct broker_settings *b)
{
    for (size_t i = 0; i < COUNT_OF(text_offsets); i++)
        if (!text_equal(*text_at(a, i), *text_at(b, i)))
            return false;
    return a->kind == b->kind && a->has_tls == b->has_tls && a->timeout_ms == b->timeout_ms &&
           a->poll_ms == b->poll_ms;
}

static void *probe_one(void *context)
{
    struct broker_probe *probe = context;

    kinds[probe->settings->kind].probe(probe);
    return NULL;
}

void broker_probe_all(struct broker_probe *probes, size_t count)
{
    pthread_t *threads = memory_new(count, sizeof *threads);

    CHECK(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
    for (size_t i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, probe_one, &probes[i]) == 0);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}
