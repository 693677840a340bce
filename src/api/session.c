#include "api/session.h"

#include <stdlib.h>

#include "base/memory.h"

struct sessions {
    struct signer *signer;
    char cookie_name[32];
    struct arena arena;
    struct map revoked; /* by the id's text */
};

/* The cookie's value, in hex. */
struct ticket {
    struct uuid id;
    uint8_t expires_ms[8]; /* big-endian */
    struct digest signature;
};

enum purpose { PURPOSE_COOKIE, PURPOSE_PROOF };

static struct digest sign(struct sessions *sessions, enum purpose purpose, struct ticket ticket,
                          struct digest token)
{
    uint8_t message[1 + sizeof ticket] = {(uint8_t)purpose};

    ticket.signature = token;
    memcpy(message + 1, &ticket, sizeof ticket);
    return signer_sign(sessions->signer, bytes_of(message, sizeof message));
}

struct sessions *sessions_new(struct digest key)
{
    struct sessions *sessions = memory_new(1, sizeof *sessions);
    char tag[9];

    /* Cookies know no ports, so two installations on one host need two names. */
    sessions->signer = signer_new(bytes_of(key.bytes, sizeof key.bytes));
    hex_format(tag, bytes_of(signer_sign(sessions->signer, bytes_of_text("name")).bytes, 4));
    TEXT_FORMAT(sessions->cookie_name, "kvit_%s", tag);
    return sessions;
}

void sessions_free(struct sessions *sessions)
{
    if (sessions == NULL)
        return;
    map_clear(&sessions->revoked, NULL);
    arena_clear(&sessions->arena);
    signer_free(sessions->signer);
    free(sessions);
}

static bool is_revoked(const struct sessions *sessions, struct uuid id)
{
    return map_get(&sessions->revoked, uuid_format(id).text) != NULL;
}

void sessions_revoke(struct sessions *sessions, struct uuid id)
{
    if (!is_revoked(sessions, id))
        map_put(&sessions->revoked, arena_copy_text(&sessions->arena, uuid_format(id).text),
                sessions);
}

static void set_cookie(const struct sessions *sessions, struct http_request *request,
                       const char *value, int life_s)
{
    /* The browser knows whether it speaks TLS, even if a proxy ends that. */
    const char *origin = http_header(request, "Origin");
    bool is_secure = origin != NULL && strncmp(origin, "https:", strlen("https:")) == 0;
    char cookie[256];

    TEXT_FORMAT(cookie, "%s=%s; Path=/; Max-Age=%d; HttpOnly; SameSite=Strict%s",
                sessions->cookie_name, value, life_s, is_secure ? "; Secure" : "");
    http_add_header(request, "Set-Cookie", cookie);
}

static int64_t expiry_of(const struct ticket *ticket)
{
    uint64_t expires_ms = 0;

    for (size_t i = 0; i < sizeof ticket->expires_ms; i++)
        expires_ms = expires_ms << 8 | ticket->expires_ms[i];
    return (int64_t)expires_ms;
}

static struct session session_of(struct sessions *sessions, struct ticket ticket,
                                 const struct caller *caller, struct digest token)
{
    struct session session = {caller, ticket.id, expiry_of(&ticket)};
    struct digest proof = sign(sessions, PURPOSE_PROOF, ticket, token);

    hex_format(session.proof, bytes_of(proof.bytes, sizeof proof.bytes));
    return session;
}

struct session session_open(struct sessions *sessions, struct http_request *request,
                            const struct caller *caller, struct digest token, int64_t wall_ms)
{
    struct ticket ticket;
    uint64_t expires_ms = (uint64_t)(wall_ms + SESSION_MS);
    char value[2 * sizeof ticket + 1];

    crypto_random(&ticket.id, sizeof ticket.id);
    for (size_t i = sizeof ticket.expires_ms; i-- > 0; expires_ms >>= 8)
        ticket.expires_ms[i] = (uint8_t)expires_ms;
    ticket.signature = (struct digest){0};
    ticket.signature = sign(sessions, PURPOSE_COOKIE, ticket, token);
    hex_format(value, bytes_of(&ticket, sizeof ticket));
    set_cookie(sessions, request, value, SESSION_MS / SECOND_MS);
    return session_of(sessions, ticket, caller, token);
}

void session_drop_cookie(struct sessions *sessions, struct http_request *request)
{
    set_cookie(sessions, request, "", 0);
}

static bool read_ticket(const struct sessions *sessions, const char *cookies, struct ticket *ticket)
{
    size_t name_size = strlen(sessions->cookie_name);

    for (size_t size; cookies != NULL && *cookies != '\0'; cookies += size) {
        cookies += strspn(cookies, "; ");
        size = strcspn(cookies, ";");
        if (size == name_size + 1 + 2 * sizeof *ticket && cookies[name_size] == '=' &&
            strncmp(cookies, sessions->cookie_name, name_size) == 0)
            return hex_parse(cookies + name_size + 1, (uint8_t *)ticket, sizeof *ticket);
    }
    return false;
}

bool session_find(struct sessions *sessions, const struct gate *gate,
                  const struct http_request *request, int64_t wall_ms, struct session *session)
{
    struct ticket ticket;
    const struct caller *callers;
    size_t count = gate_callers(gate, &callers);

    if (!read_ticket(sessions, http_header(request, "Cookie"), &ticket) ||
        expiry_of(&ticket) <= wall_ms || is_revoked(sessions, ticket.id))
        return false;
    for (const struct caller *caller = callers; caller < callers + count; caller++) {
        const struct account *account = caller->account;

        for (size_t i = 0; account->is_operator && i < account->token_count; i++) {
            struct digest signature = sign(sessions, PURPOSE_COOKIE, ticket, account->tokens[i]);

            if (crypto_equal(&signature, &ticket.signature, sizeof signature)) {
                *session = session_of(sessions, ticket, caller, account->tokens[i]);
                return true;
            }
        }
    }
    return false;
}

bool session_is_proved(const struct session *session, const struct http_request *request)
{
    const char *given = http_header(request, SESSION_PROOF_HEADER);
    size_t size = sizeof session->proof - 1;

    return given != NULL && strlen(given) == size && crypto_equal(given, session->proof, size);
}
