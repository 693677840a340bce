/*
 * kvit demo: a real node and emulated racks on one loop, with a temporary store. The sample
 * receipts go through the HTTP API like anyone's.
 */
#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/calendar.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/demo_racks.h"
#include "cli/node.h"
#include "cli/print.h"
#include "emulator/emulator.h"
#include "net/http_client.h"

enum { SAMPLE_PAUSE_MAX_MS = 500, BASKET_MAX = 3, WAIT_S = 30 };

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

struct demo {
    struct arena arena;
    struct loop *loop;
    const char *folder, *url;
    struct token_text shop_token, operator_token;
    struct demo_racks *racks;
    struct node *node;
    struct http_client *shop;
    struct timer *sample_timer, *end_timer;
    struct watch *watches[COUNT_OF(stop_signals)];
    unsigned sent;
};

/* With `count` of the goods, from the one at `first`. */
static void add_command(struct buffer *out, const char *pool, const char *external_id, size_t first,
                        size_t count)
{
    static const struct {
        const char *name, *vat;
        int64_t price_kopecks, quantity;
    } goods[] = {{"Чай", "vat22", 15000, 2},
                 {"Кофе в зёрнах", "vat22", 89990, 1},
                 {"Кружка", "vat22", 42050, 1},
                 {"Сахар", "vat10", 8900, 3},
                 {"Чайник заварочный", "vat22", 189000, 1},
                 {"Доставка", "vat22", 29900, 1}};
    int64_t total_kopecks = 0;

    buffer_format(out,
                  "{\"pool\": \"%s\", \"external_id\": \"%s\", \"operation\": \"sell\", "
                  "\"receipt\": {\"client\": {\"email\": \"buyer@example.com\"}, \"items\": [",
                  pool, external_id);
    for (size_t i = 0; i < count; i++) {
        size_t item = (first + i) % COUNT_OF(goods);

        buffer_format(out,
                      "%s{\"name\": \"%s\", \"price\": %s, \"quantity\": %d, "
                      "\"vat\": {\"type\": \"%s\"}}",
                      i == 0 ? "" : ", ", goods[item].name,
                      decimal_format(goods[item].price_kopecks, 2).text, (int)goods[item].quantity,
                      goods[item].vat);
        total_kopecks += goods[item].price_kopecks * goods[item].quantity;
    }
    buffer_format(out, "], \"payments\": [{\"type\": 1, \"sum\": %s}]}}",
                  decimal_format(total_kopecks, 2).text);
}

static void on_sample_answered(void *context, const struct http_result *result)
{
    struct demo *demo = context;
    struct json *receipt = NULL;
    struct error ignored;
    bool is_json = result->outcome == HTTP_ANSWERED && json_parse(result->body, &receipt, &ignored);
    const char *qr = json_text(json_get(json_get(receipt, "document"), "qr"));
    const char *slot = json_text(json_get(receipt, "slot"));

    if (!is_json)
        print_line("sample-%u got no answer", demo->sent);
    else if (json_get(receipt, "state") == NULL)
        print_line("sample-%u was refused: %.*s", demo->sent, (int)result->body.size,
                   result->body.data);
    else if (qr != NULL && slot != NULL)
        print_line("sample-%u was formed on %s: %s", demo->sent, slot, qr);
    json_free(receipt);
    demo_racks_count(demo->racks);
    timer_start(demo->sample_timer, loop_random_below(demo->loop, SAMPLE_PAUSE_MAX_MS));
}

/* Only the first is waited for: the rest keep coming, as a shop's do, whatever befalls the racks.
 */
static void send_sample(void *context)
{
    struct demo *demo = context;
    struct buffer body = {0};
    char external_id[32], target[32];

    TEXT_FORMAT(external_id, "sample-%u", ++demo->sent);
    TEXT_FORMAT(target, "/v1/receipts?wait=%d", demo->sent == 1 ? WAIT_S : 0);
    add_command(&body, demo_rack(demo->racks, demo->sent % 3 == 0)->pool, external_id,
                loop_random_below(demo->loop, UINT16_MAX),
                1 + loop_random_below(demo->loop, BASKET_MAX));
    http_client_call(
        demo->shop,
        &(struct http_call){"POST", target, buffer_bytes(&body), 2 * WAIT_S * SECOND_MS},
        on_sample_answered, demo);
    buffer_clear(&body);
}

static void stop(void *context)
{
    struct demo *demo = context;

    timer_stop(demo->sample_timer);
    http_client_free(demo->shop);
    demo->shop = NULL;
    node_stop(demo->node);
}

static bool make_folder(struct demo *demo, struct error *error)
{
    const char *parent = getenv("TMPDIR");

    if (parent == NULL || parent[0] == '\0')
        parent = P_tmpdir;
    demo->folder = mkdtemp((char *)arena_format(&demo->arena, "%s/kvit-demo-XXXXXX", parent));
    return demo->folder != NULL ||
           FAIL(error, "cannot make a folder in %s: %s", parent, strerror(errno));
}

/* Its timers are short, so that a mishap shows within seconds. */
static void write_config(const struct demo *demo, FILE *file)
{
    (void)fprintf(file,
                  "node = demo  audit_ms = 5000  outage_ms = 10000  backoff_max_ms = 2000\n"
                  "operator duty { token = %s }\n"
                  "account shop { token = %s  pools = {main, market} }\n",
                  demo->operator_token.text, demo->shop_token.text);
    for (size_t i = 0; i < DEMO_RACK_COUNT; i++) {
        const struct demo_rack *rack = demo_rack(demo->racks, i);

        (void)fprintf(file,
                      "device rack%zu { driver = atol  url = \"%s\"  timeout_ms = 4000 }\n"
                      "pool %s { inn = %s  slots = {rack%zu/1-%d}  sno = osn\n"
                      "  email = shop@example.com  payment_address = https://shop.example }\n",
                      i + 1, emulator_url(rack->emulator), rack->pool, rack->inn, i + 1,
                      rack->slot_count);
    }
}

static struct config *make_config(struct demo *demo, struct error *error)
{
    const char *path = arena_format(&demo->arena, "%s/" CONFIG_PATH_DEFAULT, demo->folder);
    FILE *file = fopen(path, "wxe");

    if (file != NULL)
        write_config(demo, file);
    if (file != NULL && fclose(file) == 0)
        return config_load(path, error);
    TEXT_FORMAT(error->text, "cannot write %s: %s", path, strerror(errno));
    return NULL;
}

static bool start_node(struct demo *demo, const char *listen, struct error *error)
{
    struct error why;

    demo->racks = demo_racks_new(demo->loop, error);
    if (demo->racks == NULL || !make_folder(demo, error))
        return false;

    struct config *config = make_config(demo, error);
    if (config == NULL)
        return false;
    config->listen = listen;
    demo->node = node_new(demo->loop, config, &why);
    if (demo->node == NULL)
        return FAIL(error, "%s; --listen chooses another address", why.text);
    demo_racks_offer(demo->racks, node_services(demo->node));
    return true;
}

static bool start_shop(struct demo *demo, const char *listen, struct error *error)
{
    struct buffer url = {0};

    /* The port may have been left to the system. */
    client_add_url(&url,
                   arena_format(&demo->arena, "%.*s:%d", (int)(strrchr(listen, ':') - listen),
                                listen, node_port(demo->node)),
                   false);
    demo->url = arena_copy_text(&demo->arena, buffer_text(&url));
    buffer_clear(&url);
    demo->shop = http_client_new(demo->loop,
                                 &(struct http_client_options){.url = demo->url,
                                                               .bearer = demo->shop_token.text,
                                                               .reply_bytes = 1 << 16},
                                 error);
    return demo->shop != NULL;
}

static void greet(const struct demo *demo)
{
    struct buffer command = {0};

    add_command(&command, "main", "order-1001", 0, 1);
    (void)printf("kvit is running at %s with %d emulated registers. Ctrl-C ends it and removes "
                 "its store.\n\n"
                 "Open the console. This link signs you in:\n\n"
                 "%s/#token=%s\n\n"
                 "Form a receipt from another terminal. Run it twice: there is still one document."
                 "\n\n"
                 "curl -sS '%s/v1/receipts?wait=%d' -H 'Authorization: Bearer %s' "
                 "-H 'Content-Type: application/json' -d '%s'\n\n"
                 "See the slots:\n\n"
                 "%s slots --url %s --token %s\n\n",
                 demo->url, DEMO_MAIN_SLOTS + DEMO_MARKET_SLOTS, demo->url,
                 demo->operator_token.text, demo->url, WAIT_S, demo->shop_token.text,
                 buffer_text(&command), program_invocation_name, demo->url,
                 demo->operator_token.text);
    buffer_clear(&command);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void demo_clear(struct demo *demo)
{
    http_client_free(demo->shop);
    node_free(demo->node);
    demo_racks_free(demo->racks);
    if (demo->folder != NULL && nftw(demo->folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS) != 0)
        (void)print_failure("cannot remove %s: %s", demo->folder, strerror(errno));
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        watch_free(demo->watches[i]);
    timer_free(demo->sample_timer);
    timer_free(demo->end_timer);
    loop_free(demo->loop);
    arena_clear(&demo->arena);
}

static int run(const char *listen, int64_t seconds)
{
    struct demo demo = {
        .loop = loop_new(), .shop_token = config_new_token(), .operator_token = config_new_token()};
    struct error error;

    demo.sample_timer = timer_new(demo.loop, send_sample, &demo);
    demo.end_timer = timer_new(demo.loop, stop, &demo);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        demo.watches[i] = watch_signal(demo.loop, stop_signals[i], stop, &demo);

    bool has_started = start_node(&demo, listen, &error) && start_shop(&demo, listen, &error);
    if (has_started) {
        greet(&demo);
        timer_start(demo.sample_timer, 0);
        if (seconds > 0)
            timer_start(demo.end_timer, seconds * SECOND_MS);
        loop_run(demo.loop);
    }
    demo_clear(&demo);
    return has_started ? EXIT_SUCCESS : print_failure("%s", error.text);
}

int demo_main(int argc, char **argv)
{
    const char *listen = CONFIG_LISTEN_DEFAULT, *seconds = NULL;
    const struct flag flags[] = {
        {"listen", "HOST:PORT", &listen,
         "the API's address; port 0 takes a free one (default: " CONFIG_LISTEN_DEFAULT ")"},
        {"seconds", "N", &seconds, "end by itself after this long"},
        {0},
    };

    usage_parse(&(struct usage){"demo [OPTIONS]",
                                "Runs a server, emulated registers and sample receipts in "
                                "one process.\nIts store is temporary, and is removed at the end.",
                                "kvit demo --listen 127.0.0.1:9000", flags},
                argc, argv);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    return run(listen, usage_number(argv[0], "seconds", seconds, 1, 1000000, 0));
}
