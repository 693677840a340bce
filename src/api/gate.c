#include "api/gate.h"

#include <stdlib.h>

#include "api/throttle.h"
#include "base/calendar.h"
#include "base/memory.h"
#include "base/uuid.h"

struct gate {
    struct arena arena;
    struct caller *callers;
    size_t caller_count;
    struct map by_token; /* keyed by a digest, so that the time of a look-up tells nothing */
    struct map shops;    /* by name */
    struct throttle *throttle;
};

struct token_key {
    char text[2 * sizeof(struct digest) + 1];
};

static struct token_key key_of(struct digest digest)
{
    struct token_key key;

    hex_format(key.text, bytes_of(digest.bytes, sizeof digest.bytes));
    return key;
}

static void admit(struct gate *gate, struct caller *caller, const struct directory *directory)
{
    const struct account *account = caller->account;
    size_t count = account->is_operator ? directory->pool_count : account->pool_count;
    const char **names = arena_new(&gate->arena, count, sizeof *names);

    for (size_t i = 0; i < count; i++) {
        const struct pool *pool = account->is_operator ? &directory->pools[i] : account->pools[i];

        if (caller_pool(caller, pool->name) == NULL) {
            map_put(&caller->pools, pool->name, (void *)pool);
            names[caller->pool_count++] = pool->name;
        }
    }
    caller->pool_names = names;
    if (!account->is_operator)
        map_put(&gate->shops, account->name, caller);
    for (size_t i = 0; i < account->token_count; i++)
        map_put(&gate->by_token, arena_copy_text(&gate->arena, key_of(account->tokens[i]).text),
                caller);
}

void gate_configure(struct gate *gate, const struct directory *directory)
{
    for (size_t i = 0; i < gate->caller_count; i++)
        map_clear(&gate->callers[i].pools, NULL);
    map_clear(&gate->by_token, NULL);
    map_clear(&gate->shops, NULL);
    arena_clear(&gate->arena);

    gate->caller_count = directory->account_count;
    if (gate->caller_count > 0)
        gate->callers = arena_new(&gate->arena, gate->caller_count, sizeof *gate->callers);
    for (size_t i = 0; i < gate->caller_count; i++) {
        gate->callers[i].account = &directory->accounts[i];
        admit(gate, &gate->callers[i], directory);
    }
}

struct gate *gate_new(void)
{
    struct gate *gate = memory_new(1, sizeof *gate);

    gate->throttle = throttle_new();
    return gate;
}

void gate_free(struct gate *gate)
{
    if (gate == NULL)
        return;
    gate_configure(gate, &(struct directory){0});
    throttle_free(gate->throttle);
    free(gate);
}

struct clearance gate_check(struct gate *gate, struct credentials credentials, int64_t now_ms)
{
    struct digest token = crypto_sha256(bytes_of_text(credentials.token));
    const struct caller *owner = map_get(&gate->by_token, key_of(token).text);

    if (credentials.login != NULL && gate_shop(gate, credentials.login) != owner)
        owner = NULL;
    int64_t wait_ms =
        throttle_attempt_ms(gate->throttle, credentials.address, token, owner != NULL, now_ms);
    if (wait_ms > 0)
        return (struct clearance){.retry_after_s = (wait_ms + SECOND_MS - 1) / SECOND_MS};
    return (struct clearance){.caller = owner, .token = token};
}

const struct caller *gate_shop(const struct gate *gate, const char *name)
{
    return map_get(&gate->shops, name);
}

size_t gate_callers(const struct gate *gate, const struct caller **callers)
{
    *callers = gate->callers;
    return gate->caller_count;
}

bool gate_has_operator(const struct gate *gate, const char *name)
{
    for (size_t i = 0; i < gate->caller_count; i++) {
        const struct account *account = gate->callers[i].account;

        if (account->is_operator && text_equal(account->name, name))
            return true;
    }
    return false;
}

const struct pool *caller_pool(const struct caller *caller, const char *name)
{
    return map_get(&caller->pools, name);
}
