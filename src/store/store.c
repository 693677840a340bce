#include "store/store.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/log.h"
#include "base/map.h"
#include "base/memory.h"
#include "store/db_shared.h"
#include "store/pool_names.h"
#include "store/schema.h"
#include "store/worker.h"

enum { COMPLAINT_INTERVAL_MS = 5000 };

struct known_pool {
    struct pool_record record;
    int64_t number; /* of the commit that it is from */
};

struct store {
    struct worker *writer, *reader;
    const struct peers *peers; /* the writer's; NULL unless the store is shared */
    int commits_ready;         /* an eventfd */
    size_t pending;
    store_listener *listener;
    void *context;

    struct signer *signer; /* keyed by the installation's salt */
    struct buffer id_input;

    struct map pools;     /* of struct known_pool, in `arena` */
    struct map key_names; /* of the pools that have been renamed, likewise */
    struct arena arena;
    int64_t complained_ms;
    struct writer_report report;
};

/* Under a name that only this installation's nodes know. */
static struct peers *join_peers(struct store *store, struct db *db,
                                const struct store_options *options, struct error *error)
{
    struct digest secret = store_secret(store, "channel", (struct bytes){0});
    char channel[64];

    TEXT_FORMAT(channel, "kvit %s", uuid_format(uuid_from_random(secret.bytes)).text);
    return peers_new(db, options, channel, error);
}

static bool start(struct store *store, const struct store_options *options, struct error *error)
{
    uint8_t salt[SALT_SIZE];
    struct db_options access = {options->location, true, options->lease_ms};
    struct db *writer = db_open_with(&access, error), *reader = NULL;
    struct peers *peers = NULL;

    if (writer != NULL && schema_prepare(writer, salt, error) &&
        pool_names_read_keys(writer, &store->arena, &store->key_names, error)) {
        store->signer = signer_new(bytes_of(salt, sizeof salt));
        access = (struct db_options){options->location, false, options->lease_ms, writer};
        if (!db_is_shared(writer) || (peers = join_peers(store, writer, options, error)) != NULL)
            reader = db_open_with(&access, error);
    }
    if (reader == NULL) {
        peers_free(peers);
        db_close(writer);
        return false;
    }
    store->peers = peers;
    store->writer = worker_new(writer, store->commits_ready, true, peers);
    store->reader = worker_new(reader, store->commits_ready, false, NULL);
    return true;
}

struct store *store_open(const struct store_options *options, store_listener *listener,
                         void *context, struct error *error)
{
    struct store *store = memory_new(1, sizeof *store);
    struct buffer name = {0};
    struct error cause;

    store->commits_ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    CHECK(store->commits_ready >= 0);
    store->listener = listener;
    store->context = context;
    if (start(store, options, &cause))
        return store;
    db_describe(&name, options->location);
    TEXT_FORMAT(error->text, "cannot open the store %s: %s", buffer_text(&name), cause.text);
    buffer_clear(&name);
    store_close(store);
    return NULL;
}

bool store_is_shared(const struct store *store)
{
    return store->peers != NULL;
}

bool store_is_cut_off(const struct store *store)
{
    return store->peers != NULL && peers_are_cut_off(store->peers);
}

void store_close(struct store *store)
{
    if (store == NULL)
        return;
    store_drain(store);

    /* The writer goes last: the last connection to close makes the final checkpoint. */
    if (store->writer != NULL) {
        worker_free(store->reader);
        worker_free(store->writer);
    }
    close(store->commits_ready);
    signer_free(store->signer);
    buffer_clear(&store->id_input);
    map_clear(&store->pools, NULL);
    map_clear(&store->key_names, NULL);
    arena_clear(&store->arena);
    free(store);
}

void store_submit(struct store *store, struct job *job, const struct job_kind *kind)
{
    job->kind = kind;
    store->pending++;
    store->report.waiting += !kind->is_query;
    worker_give(kind->is_query ? store->reader : store->writer, job);
}

static void remember_pool(struct store *store, const struct commit *commit, struct pool_record pool)
{
    struct known_pool *known = map_get(&store->pools, pool.name);

    if (known == NULL) {
        known = arena_new(&store->arena, 1, sizeof *known);
        known->record.name = arena_copy_text(&store->arena, pool.name);
        map_put(&store->pools, known->record.name, known);
    }
    pool.name = known->record.name;
    if (!commit->is_hearsay || commit->number >= known->number)
        *known = (struct known_pool){pool, commit->number};
}

static void measure_write(struct store *store, const struct commit *commit, const struct job *first)
{
    store->report.waiting -= (int64_t)BUFFER_COUNT(&commit->jobs, struct job *);
    if (first->succeeded)
        histogram_add(&store->report.latency, commit->duration_us);
    else if (!first->is_unfit)
        store->report.failures++;
}

const struct writer_report *store_report_writer(const struct store *store)
{
    return &store->report;
}

static void deliver(struct store *store, const struct commit *commit)
{
    struct job **jobs = BUFFER_ITEMS(&commit->jobs, struct job *);

    if (commit->jobs.size > 0 && !jobs[0]->kind->is_query)
        measure_write(store, commit, jobs[0]);
    if (commit->failure != NULL &&
        llabs(jobs[0]->now_ms - store->complained_ms) >= COMPLAINT_INTERVAL_MS) {
        log_error("the store cannot commit: %s", commit->failure);
        store->complained_ms = jobs[0]->now_ms;
    }
    for (size_t i = 0; i < BUFFER_COUNT(&commit->pools, struct pool_record); i++)
        remember_pool(store, commit, BUFFER_ITEMS(&commit->pools, struct pool_record)[i]);
    for (size_t i = 0; i < BUFFER_COUNT(&commit->jobs, struct job *); i++) {
        store->pending--;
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

    CHECK(eventfd_read(store->commits_ready, &count) == 0 || errno == EAGAIN);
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
    struct pollfd readable = {.fd = store->commits_ready, .events = POLLIN};

    while (store->pending > 0) {
        CHECK(poll(&readable, 1, -1) == 1 || errno == EINTR);
        store_deliver(store);
    }
}

int store_descriptor(const struct store *store)
{
    return store->commits_ready;
}

struct uuid store_receipt_id(struct store *store, const char *pool, const char *external_id)
{
    const char *key_name = map_get(&store->key_names, pool);
    const char *parts[] = {key_name != NULL ? key_name : pool, external_id};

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
    const struct known_pool *known = map_get(&store->pools, name);

    return known == NULL ? NULL : &known->record;
}
