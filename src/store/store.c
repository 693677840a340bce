#include "store/store.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/log.h"
#include "base/map.h"
#include "base/memory.h"
#include "store/schema.h"
#include "store/worker.h"

enum { COMPLAINT_INTERVAL_MS = 5000 };

struct store {
    struct worker *writer, *reader;
    int signal;
    size_t pending, intake_pending;
    store_listener *listener;
    void *context;

    struct signer *signer; /* keyed by the installation's salt */
    struct buffer id_input;

    struct map pools; /* of struct pool_record, in `arena` */
    struct arena arena;
    int64_t complained_ms;
};

struct store *store_open(const char *location, store_listener *listener, void *context,
                         struct error *error)
{
    uint8_t salt[SALT_SIZE];
    struct error cause;
    struct db *writer = db_open(location, true, &cause), *reader = NULL;

    if (writer != NULL && schema_prepare(writer, salt, &cause))
        reader = db_open(location, false, &cause);
    if (reader == NULL) {
        db_close(writer);
        TEXT_FORMAT(error->text, "cannot open the store %s: %s", location, cause.text);
        return NULL;
    }

    struct store *store = memory_new(1, sizeof *store);
    store->signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    CHECK(store->signal >= 0);
    store->writer = worker_new(writer, store->signal, true);
    store->reader = worker_new(reader, store->signal, false);
    store->listener = listener;
    store->context = context;
    store->signer = signer_new(bytes_of(salt, sizeof salt));
    return store;
}

void store_close(struct store *store)
{
    if (store == NULL)
        return;
    store_drain(store);

    /* The writer goes last: the last connection to close makes the final checkpoint. */
    worker_free(store->reader);
    worker_free(store->writer);
    close(store->signal);
    signer_free(store->signer);
    buffer_clear(&store->id_input);
    map_clear(&store->pools, NULL);
    arena_clear(&store->arena);
    free(store);
}

void store_submit(struct store *store, struct job *job, const struct job_kind *kind)
{
    job->kind = kind;
    store->pending++;
    store->intake_pending += job->weight;
    worker_give(kind->is_query ? store->reader : store->writer, job);
}

static void remember_pool(struct store *store, struct pool_record pool)
{
    struct pool_record *known = map_get(&store->pools, pool.name);

    if (known == NULL) {
        known = arena_new(&store->arena, 1, sizeof *known);
        known->name = arena_copy_text(&store->arena, pool.name);
        map_put(&store->pools, known->name, known);
    }
    pool.name = known->name;
    *known = pool;
}

static void deliver(struct store *store, const struct commit *commit)
{
    struct job **jobs = BUFFER_ITEMS(&commit->jobs, struct job *);

    if (commit->failure != NULL &&
        llabs(jobs[0]->now_ms - store->complained_ms) >= COMPLAINT_INTERVAL_MS) {
        log_error("the store cannot commit: %s", commit->failure);
        store->complained_ms = jobs[0]->now_ms;
    }
    for (size_t i = 0; i < BUFFER_COUNT(&commit->pools, struct pool_record); i++)
        remember_pool(store, BUFFER_ITEMS(&commit->pools, struct pool_record)[i]);
    for (size_t i = 0; i < BUFFER_COUNT(&commit->jobs, struct job *); i++) {
        store->pending--;
        store->intake_pending -= jobs[i]->weight;
        if (jobs[i]->done != NULL)
            jobs[i]->done(jobs[i]);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&commit->notices, struct notice); i++)
        store->listener(store->context, &BUFFER_ITEMS(&commit->notices, struct notice)[i]);
}

void store_deliver(struct store *store)
{
    struct worker *workers[] = {store->writer, store->reader};
    eventfd_t count;

    CHECK(eventfd_read(store->signal, &count) == 0 || errno == EAGAIN);
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        for (struct commit *commit = worker_collect(workers[i]), *next; commit != NULL;
             commit = next) {
            next = commit->next;
            deliver(store, commit);
            commit_free(commit);
        }
    }
}

void store_drain(struct store *store)
{
    struct pollfd readable = {.fd = store->signal, .events = POLLIN};

    while (store->pending > 0) {
        CHECK(poll(&readable, 1, -1) == 1 || errno == EINTR);
        store_deliver(store);
    }
}

int store_descriptor(const struct store *store)
{
    return store->signal;
}

size_t store_intake_pending(const struct store *store)
{
    return store->intake_pending;
}

struct uuid store_receipt_id(struct store *store, const char *pool, const char *external_id)
{
    const char *parts[] = {pool, external_id};

    store->id_input.size = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        size_t size = strlen(parts[i]);

        for (int shift = 24; shift >= 0; shift -= 8)
            buffer_add_byte(&store->id_input, (uint8_t)(size >> shift));
        buffer_add(&store->id_input, parts[i], size);
    }
    return uuid_from_random(signer_sign(store->signer, buffer_bytes(&store->id_input)).bytes);
}

struct digest store_secret(struct store *store, const char *purpose, struct bytes subject)
{
    /* The input of an id starts with the length of a pool's name, which is never this. */
    store->id_input.size = 0;
    buffer_add_text(&store->id_input, "\xFF\xFF\xFF\xFF");
    buffer_add(&store->id_input, purpose, strlen(purpose) + 1);
    buffer_add(&store->id_input, subject.data, subject.size);
    return signer_sign(store->signer, buffer_bytes(&store->id_input));
}

const struct pool_record *store_pool(const struct store *store, const char *name)
{
    return map_get(&store->pools, name);
}
