#include "api/router.h"

#include <strings.h>

#include "api/problem.h"
#include "api/session.h"

/* A pattern that ends with a star takes its own path and every path below it. */
static bool match_path(const char *pattern, const char *path, struct call *call)
{
    size_t count = 0;

    while (*pattern != '\0') {
        if (*pattern == '*')
            return *path == '\0' || *path == '/';
        if (*pattern != '{') {
            if (*pattern++ != *path++)
                return false;
            continue;
        }
        size_t size = strcspn(path, "/");
        if (size == 0)
            return false;
        CHECK(count < ARGUMENTS_MAX);
        text_copy(call->arguments[count++], size < ARGUMENT_SIZE ? size + 1 : ARGUMENT_SIZE, path);
        path += size;
        pattern = strchr(pattern, '}') + 1;
    }
    return path[path[0] == '/'] == '\0';
}

/* A route with a star for its method gets every method, and refuses the wrong ones itself. */
static bool match_route(const struct route *route, const char *method, struct call *call)
{
    return (route->method[0] == '*' || text_equal(route->method, method)) &&
           match_path(route->path, http_path(call->request), call);
}

static const char *bearer_token(const struct http_request *request)
{
    static const char scheme[] = "Bearer ";
    const char *header = http_header(request, "Authorization");

    if (header == NULL || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return NULL;
    header += strlen(scheme);
    return header + strspn(header, " ");
}

static bool only_reads(const struct http_request *request)
{
    return text_equal(http_method(request), "GET") || text_equal(http_method(request), "HEAD");
}

/* Each of these answers the request if it refuses it. */

static bool identify_by_session(struct call *call)
{
    const struct services *services = call->services;
    struct session session;

    if (!session_find(services->sessions, services->gate, call->request,
                      loop_wall_ms(services->loop), &session)) {
        problem_say(call->request, PROBLEM_UNAUTHORIZED,
                    "Send the header \"Authorization: Bearer TOKEN\".");
        return false;
    }
    if (!only_reads(call->request) && !session_is_proved(&session, call->request)) {
        problem_say(call->request, PROBLEM_FORBIDDEN,
                    "With the console's cookie, this needs the header " SESSION_PROOF_HEADER ".");
        return false;
    }

    /* A shared cache takes no notice of a cookie, as it does of Authorization. */
    http_add_header(call->request, "Cache-Control", "no-store");
    call->caller = session.caller;
    call->is_by_session = true;
    return true;
}

static bool identify(struct call *call)
{
    struct http_request *request = call->request;
    struct credentials credentials = {http_peer(request), bearer_token(request)};

    if (credentials.token == NULL || credentials.token[0] == '\0')
        return identify_by_session(call);

    struct clearance clearance =
        gate_check(call->services->gate, credentials, loop_now_ms(call->services->loop));
    if (clearance.retry_after_s > 0)
        problem_reply(request, &(struct problem){PROBLEM_TOO_MANY_FAILURES,
                                                 "Wrong tokens keep coming from this address. "
                                                 "Check the token, and try again later.",
                                                 .retry_after_s = clearance.retry_after_s});
    else if (clearance.caller == NULL)
        problem_say(request, PROBLEM_UNAUTHORIZED, "No account or operator has this token.");
    call->caller = clearance.caller;
    call->token = clearance.token;
    return call->caller != NULL;
}

static bool authorize(enum access access, struct call *call)
{
    if (access == ACCESS_OPEN)
        return true;
    if (!identify(call))
        return false;

    bool is_operator = call->caller->account->is_operator;
    if (access != ACCESS_ANY_TOKEN && is_operator == (access == ACCESS_SHOP)) {
        problem_say(call->request, PROBLEM_FORBIDDEN, "This needs the token of an %s.",
                    is_operator ? "account" : "operator");
        return false;
    }
    if (call->caller->account->is_read_only && access != ACCESS_ANY_OPERATOR &&
        !only_reads(call->request)) {
        problem_say(call->request, PROBLEM_FORBIDDEN, "This operator may only read.");
        return false;
    }
    return true;
}

/* Where the word ends in the list, or NULL. */
static const char *find_word(const char *list, const char *word)
{
    for (size_t size; *list != '\0'; list += size + strspn(list + size, "* ")) {
        size = strcspn(list, "* ");
        if (bytes_equal(bytes_of(list, size), bytes_of_text(word)))
            return list + size;
    }
    return NULL;
}

static bool check_parameters(const char *known, struct http_request *request)
{
    if (known == NULL)
        return true;
    for (const struct http_parameter *given = http_query(request); given->key != NULL; given++) {
        const char *end = find_word(known, given->key);

        if (end == NULL) {
            problem_at(request, PROBLEM_BAD_PARAMETER, given->key,
                       "unknown parameter; this request takes %s", *known ? known : "none");
            return false;
        }
        if (*end != '*' && !text_equal(given->value, http_query_value(request, given->key))) {
            problem_at(request, PROBLEM_BAD_PARAMETER, given->key, "is given twice");
            return false;
        }
    }
    return true;
}

static void refuse_unrouted(const struct route *routes, struct call *call)
{
    struct buffer allowed = {0};

    for (const struct route *route = routes; route->method != NULL; route++)
        if (match_path(route->path, http_path(call->request), call))
            buffer_format(&allowed, "%s%s", allowed.size > 0 ? ", " : "", route->method);
    if (allowed.size == 0) {
        problem_say(call->request, PROBLEM_NOT_FOUND, "There is no such path.");
        return;
    }
    http_add_header(call->request, "Allow", buffer_text(&allowed));
    problem_say(call->request, PROBLEM_METHOD_NOT_ALLOWED, "This path takes %s.",
                buffer_text(&allowed));
    buffer_clear(&allowed);
}

void router_handle(const struct route *routes, const struct services *services,
                   struct http_request *request)
{
    const char *method = text_equal(http_method(request), "HEAD") ? "GET" : http_method(request);
    struct call call = {.request = request, .services = services};
    const struct route *route = routes;

    while (route->method != NULL && !match_route(route, method, &call))
        route++;
    if (route->method == NULL)
        refuse_unrouted(routes, &call);
    else if (authorize(route->access, &call) && check_parameters(route->parameters, request))
        route->handle(&call);
}
