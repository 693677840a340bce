/*
 * kvit demo: a real node and an emulated rack on one loop, with a temporary store. The sample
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
#include "cli/node.h"
#include "cli/print.h"
#include "emulator/emulator.h"
#include "net/http_client.h"

enum { SLOTS = 4, SAMPLE_PAUSE_MS = 1000, SAMPLES_PER_LINE = 10, WAIT_S = 30 };

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

struct demo {
    struct arena arena;
    struct loop *loop;
    const char *folder, *url;
    struct token_text shop_token, operator_token;
    struct emulator *emulator;
    struct node *node;
    struct http_client *shop;
    struct timer *sample_timer, *end_timer;
    struct watch *watches[COUNT_OF(stop_signals)];
    unsigned sent, formed;
};

static void add_command(struct buffer *out, const char *external_id, unsigned variety)
{
    static const struct {
        const char *name;
        int64_t price_kopecks;
    } goods[] = {{"Чай", 15000}, {"Кофе в зёрнах", 89990}, {"Кружка", 42050}};
    size_t item = variety % COUNT_OF(goods);
    int quantity = 2 - (int)(variety % 2);

    buffer_format(out,
                  "{\"pool\": \"main\", \"external_id\": \"%s\", \"operation\": \"sell\", "
                  "\"receipt\": {\"client\": {\"email\": \"buyer@example.com\"}, "
                  "\"items\": [{\"name\": \"%s\", \"price\": %s, \"quantity\": %d, "
                  "\"vat\": {\"type\": \"vat22\"}}], \"payments\": [{\"type\": 1, \"sum\": %s}]}}",
                  external_id, goods[item].name, decimal_format(goods[item].price_kopecks, 2).text,
                  quantity, decimal_format(goods[item].price_kopecks * quantity, 2).text);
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
    else if (qr == NULL || slot == NULL)
        print_line("sample-%u is not formed: %.*s", demo->sent, (int)result->body.size,
                   result->body.data);
    else if (demo->formed++ % SAMPLES_PER_LINE == 0)
        print_line("sample-%u was formed on %s (%u so far): %s", demo->sent, slot, demo->formed,
                   qr);
    json_free(receipt);
    timer_start(demo->sample_timer, SAMPLE_PAUSE_MS);
}

static void send_sample(void *context)
{
    struct demo *demo = context;
    struct buffer body = {0};
    char external_id[32], target[32];

    TEXT_FORMAT(external_id, "sample-%u", ++demo->sent);
    TEXT_FORMAT(target, "/v1/receipts?wait=%d", WAIT_S);
    add_command(&body, external_id, demo->sent);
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

static struct config *make_config(struct demo *demo, const char *inn, struct error *error)
{
    const char *path = arena_format(&demo->arena, "%s/" CONFIG_PATH_DEFAULT, demo->folder);
    FILE *file = fopen(path, "wxe");

    if (file != NULL)
        (void)fprintf(file,
                      "node = demo\n"
                      "operator duty { token = %s }\n"
                      "account shop { token = %s  pools = {main} }\n"
                      "device rack1 { driver = atol  url = \"%s\" }\n"
                      "pool main { inn = %s  slots = {rack1/1-%d}  sno = osn\n"
                      "  email = shop@example.com  payment_address = https://shop.example }\n",
                      demo->operator_token.text, demo->shop_token.text,
                      emulator_url(demo->emulator), inn, SLOTS);
    if (file != NULL && fclose(file) == 0)
        return config_load(path, error);
    TEXT_FORMAT(error->text, "cannot write %s: %s", path, strerror(errno));
    return NULL;
}

static bool start_node(struct demo *demo, const char *listen, struct error *error)
{
    struct emulator_options rack = emulator_defaults();
    struct error why;

    rack.listen = "127.0.0.1:0";
    rack.slots = SLOTS;
    demo->emulator = emulator_new(demo->loop, &rack, error);
    if (demo->emulator == NULL || !make_folder(demo, error))
        return false;

    struct config *config = make_config(demo, rack.inn, error);
    if (config == NULL)
        return false;
    config->listen = listen;
    demo->node = node_new(demo->loop, config, &why);
    return demo->node != NULL || FAIL(error, "%s; --listen chooses another address", why.text);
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

    add_command(&command, "order-1001", 0);
    (void)printf("kvit is running at %s with %d emulated registers. Ctrl-C ends it and removes "
                 "its store.\n\n"
                 "Form a receipt from another terminal. Run it twice: there is still one document."
                 "\n\n"
                 "curl -sS '%s/v1/receipts?wait=%d' -H 'Authorization: Bearer %s' "
                 "-H 'Content-Type: application/json' -d '%s'\n\n"
                 "See the slots:\n\n"
                 "%s slots --url %s --token %s\n\n",
                 demo->url, SLOTS, demo->url, WAIT_S, demo->shop_token.text, buffer_text(&command),
                 program_invocation_name, demo->url, demo->operator_token.text);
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
    emulator_free(demo->emulator);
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
                                "Runs a server, emulated registers and a few sample receipts in "
                                "one process.\nIts store is temporary, and is removed at the end.",
                                "kvit demo --listen 127.0.0.1:9000", flags},
                argc, argv);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    return run(listen, usage_number(argv[0], "seconds", seconds, 1, 1000000, 0));
}
