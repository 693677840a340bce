#include "net/resolver.h"

#include <arpa/inet.h>
#include <event2/dns.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"
#include "net/loop_private.h"

enum { KEEP_ANSWER_MS = 5000, KEEP_FAILURE_MS = 500 };

struct name {
    char *host;
    struct resolver *resolver;
    struct evdns_getaddrinfo_request *query; /* NULL once `found` is filled */
    struct addresses found;
    LIST_HEAD(, lookup) waiting;
    struct timer *expiry;
};

struct setup_file {
    const char *path;
    struct stat seen; /* zeroes if it was not there */
};

struct resolver {
    struct loop *loop;
    struct evdns_base *dns;
    struct setup_file servers, hosts;
    void *names; /* a tsearch tree */
};

struct resolver *resolver_new(struct loop *loop)
{
    struct resolver *resolver = memory_new(1, sizeof *resolver);

    resolver->loop = loop;
    resolver_use_files(resolver, "/etc/resolv.conf", "/etc/hosts");
    return resolver;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct name *)a)->host, ((const struct name *)b)->host);
}

static void free_name(void *context)
{
    struct name *name = context;

    timer_free(name->expiry);
    free(name->host);
    free(name);
}

static void expire_name(void *context)
{
    struct name *name = context;

    tdelete(name, &name->resolver->names, compare_names);
    free_name(name);
}

static void cancel_name(const void *node, VISIT visit, int depth)
{
    const struct name *name = *(struct name *const *)node;

    (void)depth;
    if ((visit == leaf || visit == postorder) && name->query != NULL)
        evdns_getaddrinfo_cancel(name->query);
}

void resolver_cancel(struct resolver *resolver)
{
    twalk(resolver->names, cancel_name);
}

void resolver_free(struct resolver *resolver)
{
    tdestroy(resolver->names, free_name);
    if (resolver->dns != NULL)
        evdns_base_free(resolver->dns, 0);
    free(resolver);
}

void resolver_use_files(struct resolver *resolver, const char *servers, const char *hosts)
{
    resolver->servers.path = servers;
    resolver->hosts.path = hosts;
}

static bool has_changed(struct setup_file *file)
{
    const struct stat before = file->seen, *now = &file->seen;

    if (stat(file->path, &file->seen) != 0)
        file->seen = (struct stat){0};
    return now->st_ino != before.st_ino || now->st_size != before.st_size ||
           now->st_ctim.tv_sec != before.st_ctim.tv_sec ||
           now->st_ctim.tv_nsec != before.st_ctim.tv_nsec;
}

/*
 * evdns never looks at the files again by itself. If it could not open a socket to any server, it
 * also keeps every query waiting, with no timeout.
 *
 * Servers are only added, and evdns sets aside those that fall silent. Its call for removing them
 * can touch freed memory while two are down.
 */
static void follow_files(struct resolver *resolver)
{
    bool has_new_servers = has_changed(&resolver->servers);
    bool has_new_hosts = has_changed(&resolver->hosts);

    if (resolver->dns == NULL)
        resolver->dns = evdns_base_new(resolver->loop->events, 0);

    struct evdns_base *dns = resolver->dns;
    CHECK(dns != NULL);
    if (!has_new_servers && !has_new_hosts && evdns_base_count_nameservers(dns) > 0)
        return;
    evdns_base_clear_host_addresses(dns);

    /* Without the files it takes the same defaults as the C library. */
    evdns_base_load_hosts(dns, resolver->hosts.path);
    evdns_base_resolv_conf_parse(dns, DNS_OPTIONS_ALL & ~DNS_OPTION_HOSTSFILE,
                                 resolver->servers.path);
    evdns_base_resume(dns);
}

static void on_answer(int result, struct evutil_addrinfo *list, void *context)
{
    struct name *name = context;
    struct addresses *found = &name->found;

    name->query = NULL;
    for (const struct evutil_addrinfo *entry = list; entry != NULL; entry = entry->ai_next) {
        if (found->count < RESOLVER_ADDRESSES_MAX &&
            getnameinfo(entry->ai_addr, entry->ai_addrlen, found->text[found->count],
                        sizeof found->text[0], NULL, 0, NI_NUMERICHOST) == 0)
            found->count++;
    }
    if (list != NULL)
        evutil_freeaddrinfo(list);
    if (found->count == 0)
        found->failure = evutil_gai_strerror(result != 0 ? result : EVUTIL_EAI_NODATA);
    timer_start(name->expiry, found->count > 0 ? KEEP_ANSWER_MS : KEEP_FAILURE_MS);

    while (!LIST_EMPTY(&name->waiting)) {
        struct lookup *lookup = LIST_FIRST(&name->waiting);

        resolver_forget(lookup);
        lookup->found = *found;
        lookup->callback(lookup->context);
    }
}

static struct name *ask(struct resolver *resolver, const char *host)
{
    const struct evutil_addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_protocol = IPPROTO_TCP};
    struct name *name = memory_new(1, sizeof *name);

    name->host = memory_copy_text(host);
    name->resolver = resolver;
    name->expiry = timer_new(resolver->loop, expire_name, name);
    CHECK(tsearch(name, &resolver->names, compare_names) != NULL);
    /* For a name in the hosts file this calls back at once and returns NULL. */
    name->query = evdns_getaddrinfo(resolver->dns, host, NULL, &hints, on_answer, name);
    return name;
}

bool resolver_find(struct resolver *resolver, const char *host, struct lookup *lookup)
{
    CHECK(!lookup->waiting);
    if (resolver_is_numeric(host)) {
        lookup->found.count = 1;
        TEXT_COPY(lookup->found.text[0], host);
        return true;
    }
    follow_files(resolver);

    struct name **known = tfind(&(struct name){(char *)host}, &resolver->names, compare_names);
    struct name *name = known != NULL ? *known : ask(resolver, host);
    if (name->query == NULL) {
        lookup->found = name->found;
        return true;
    }
    lookup->waiting = true;
    LIST_INSERT_HEAD(&name->waiting, lookup, link);
    return false;
}

void resolver_forget(struct lookup *lookup)
{
    if (lookup->waiting)
        LIST_REMOVE(lookup, link);
    lookup->waiting = false;
}

bool resolver_is_numeric(const char *host)
{
    struct in6_addr address;

    return inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1;
}
