#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/config.h"

/* In these texts ' stands for ". Every secret has SECRET in it, and no error may. */
#define TOKEN "SECRET-0123456789"
#define DEVICE "device 'rack' { driver = 'atol'  url = 'http://127.0.0.1:16732' }\n"
#define POOL(slots) "pool 'main' { inn = '1234567894'  slots = {" slots "} }\n"
#define ACCOUNT(settings) POOL("") "account 'shop' { pools = {'main'}  " settings " }\n"

struct bench {
    char folder[32], path[64], secret_path[64];
    struct config *config;
    struct error error;
};

struct refusal {
    const char *text, *message;
};

static void write_file(const char *path, struct bytes content)
{
    FILE *file = fopen(path, "wb");

    assert_non_null(file);
    assert_int_equal(fwrite(content.data, 1, content.size, file), content.size);
    assert_int_equal(fclose(file), 0);
}

static int set_up(void **state)
{
    struct bench *bench = *state = test_calloc(1, sizeof *bench);

    TEXT_COPY(bench->folder, "/tmp/kvit-config-XXXXXX");
    assert_non_null(mkdtemp(bench->folder));
    TEXT_FORMAT(bench->path, "%s/kvit.conf", bench->folder);
    TEXT_FORMAT(bench->secret_path, "%s/secret", bench->folder);
    write_file(bench->secret_path, bytes_of_text("\xEF\xBB\xBF" TOKEN "-file\r\n"));
    return setenv("KVIT_TEST_SET", TOKEN "-\"env\"", 1) | setenv("KVIT_TEST_EMPTY", "", 1) |
           setenv("KVIT_TEST_LINE", TOKEN "\n", 1) | unsetenv("KVIT_TEST_UNSET");
}

static int tear_down(void **state)
{
    struct bench *bench = *state;
    int status = unlink(bench->path) | unlink(bench->secret_path) | rmdir(bench->folder);

    config_free(bench->config);
    test_free(bench);
    return status;
}

static const struct config *load_bytes(struct bench *bench, struct bytes content)
{
    write_file(bench->path, content);
    config_free(bench->config);
    return bench->config = config_load(bench->path, &bench->error);
}

static const struct config *try_load(struct bench *bench, const char *quoted)
{
    char *text = requote(quoted);

    (void)load_bytes(bench, bytes_of_text(text));
    free(text);
    return bench->config;
}

static const struct config *load(struct bench *bench, const char *quoted)
{
    if (try_load(bench, quoted) == NULL)
        fail_msg("%s", bench->error.text);
    CHECK(bench->config != NULL);
    return bench->config;
}

static void assert_error(const struct bench *bench, const char *quoted)
{
    char *message = requote(quoted);
    const char *text = bench->error.text;

    if (bench->config != NULL)
        fail_msg("accepted; expected \"%s\"", message);
    if (strstr(text, bench->path) != text || strstr(text, message) == NULL ||
        strstr(text, "SECRET") != NULL)
        fail_msg("got \"%s\"; expected \"%s\"", text, message);
    free(message);
}

static void assert_refusals(struct bench *bench, const struct refusal *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        (void)try_load(bench, cases[i].text);
        assert_error(bench, cases[i].message);
    }
}

static void assert_token(const struct account *account, size_t index, const char *token)
{
    assert_memory_equal(account->tokens[index].bytes, crypto_sha256(bytes_of_text(token)).bytes,
                        sizeof(struct digest));
}

static void defaults_are_safe(void **state)
{
    struct bench *bench = *state;
    const struct config *config = load(bench, DEVICE ACCOUNT("token = '" TOKEN "'"));
    const struct http_limits limits = {8 << 20, 16 << 10, 4096, 30000, 120000};

    assert_string_equal(config->listen, "127.0.0.1:8054");
    assert_string_equal(strrchr(config->node, ':'), ":8054");
    assert_memory_equal(config->store, bench->folder, strlen(bench->folder));
    assert_string_equal(config->store + strlen(bench->folder), "/kvit.db");
    assert_null(config->tls_certificate);
    assert_null(config->operator_token);
    assert_memory_equal(&config->limits, &limits, sizeof limits);
    assert_memory_equal(&config->fleet.policy, &POLICY_DEFAULT, sizeof(struct policy));
    assert_int_equal(config->fleet.slot_count, 0);
    assert_false(config->directory.pools[0].atol_repeat_ok);
    assert_int_equal(config->directory.accounts[0].rate_per_s, 100000);
    assert_int_equal(config->directory.accounts[0].backlog_max, 10000000);
}

static void top_level_settings_are_read(void **state)
{
    struct bench *bench = *state;
    const struct config *config =
        load(bench, "listen = '[::1]:0'  store = '/var/a.db'  node = 'site-a'\n"
                    "tls_certificate = 'secret'  tls_key = 'kvit.conf'\n"
                    "max_body_bytes = 2001  max_head_bytes = 2002  max_connections = 3\n"
                    "request_timeout_ms = 14  idle_timeout_ms = '15'  audit_ms = 21\n"
                    "backoff_max_ms = 22  doubt_ms = 23  shift_margin_ms = 0  attempts_max = 25\n"
                    "health_ms = 26  outage_ms = 27  stall_ms = 28  overdue_ms = 29\n"
                    "drive_documents = 130  drive_warning_days = 31\n"
                    "reconcile_ms = 32  retention = 2m");
    const struct http_limits limits = {2001, 2002, 3, 14, 15};
    const struct policy policy = {21, 26, 22, 0, 25, 23, 27, 28, 29, 130, 31, 32, 120000};

    assert_string_equal(config->listen, "[::1]:0");
    assert_string_equal(config->store, "/var/a.db");
    assert_string_equal(config->node, "site-a");
    assert_string_equal(config->tls_certificate, bench->secret_path);
    assert_string_equal(config->tls_key, bench->path);
    assert_memory_equal(&config->limits, &limits, sizeof limits);
    assert_memory_equal(&config->fleet.policy, &policy, sizeof policy);
}

static void slots_are_expanded(void **state)
{
    const struct config *config =
        load(*state, "pool 'v4-online-atol-ru_4179' {\n"
                     "  inn = '1234567894'  cashier = 'Иванова'  atol_repeat = 'ok'\n"
                     "  slots = {'rack/9-10',  # a comment inside a list\n"
                     "           'rack/left-1',}\n"
                     "  slots += {'till'}\n"
                     "}\n" DEVICE "device 'till' { driver = 'atol'  timeout_ms = 500\n"
                     "  url = 'http://u:SECRET@10.0.0.7:16732' }\n");
    const struct slot_settings *slots = config->fleet.slots;

    assert_true(config->directory.pools[0].atol_repeat_ok);
    assert_int_equal(config->fleet.slot_count, 4);
    assert_string_equal(slots[1].name, "rack/10");
    assert_string_equal(slots[1].unit, "10");
    assert_string_equal(slots[1].endpoint, "atol http://127.0.0.1:16732 10");
    assert_string_equal(slots[1].pool, "v4-online-atol-ru_4179");
    assert_string_equal(slots[1].inn, "1234567894");
    assert_string_equal(slots[1].cashier, "Иванова");
    assert_int_equal(slots[1].device->timeout_ms, 30000);
    assert_string_equal(slots[2].unit, "left-1");
    assert_string_equal(slots[3].name, "till");
    assert_null(slots[3].unit);
    assert_string_equal(slots[3].endpoint, "atol http://10.0.0.7:16732");
    assert_int_equal(slots[3].device->timeout_ms, 500);
}

static void secrets_come_from_the_text_a_file_or_the_environment(void **state)
{
    const struct config *config = load(
        *state, "operator 'duty' { token = '${KVIT_TEST_UNSET:-" TOKEN "-default}' }\n"
                "device 'rack' { driver = atol  url = http://a  user = u  password_file = secret }"
                "pool 'other' { inn = '1234567894' }\n" POOL("'rack'") //
        "account 'shop' { pools = {'main', 'other'}  rate_per_s = 5  backlog_max = 6\n"
        "  token = '${KVIT_TEST_SET}'  token_file = 'secret'\n"
        "  tokens = {'" TOKEN "#//\\\\\\${x}', " TOKEN "} } # ${KVIT_TEST_UNSET}");
    const struct account *shop = &config->directory.accounts[0];

    assert_int_equal(shop->token_count, 4);
    assert_token(shop, 0, TOKEN "-\"env\"");
    assert_token(shop, 1, TOKEN "#//\\${x}");
    assert_token(shop, 2, TOKEN);
    assert_token(shop, 3, TOKEN "-file");
    assert_string_equal(config->account_tokens[0], TOKEN "-\"env\"");
    assert_true(shop->pool_count == 2 && shop->rate_per_s == 5 && shop->backlog_max == 6);
    assert_ptr_equal(shop->pools[0], &config->directory.pools[1]);
    assert_true(!shop->is_operator && config->directory.accounts[1].is_operator);
    assert_string_equal(config->operator_token, TOKEN "-default");
    assert_string_equal(config->fleet.slots[0].device->password, TOKEN "-file");
}

static void files_are_read_as_people_save_them(void **state)
{
    static const char *const texts[] = {
        "\xEF\xBB\xBF# one\r\nnode = 'a'\r\n\r\nattempts_max = 7\r\n",
        "# one\rnode = 'a'\rattempts_max = 7",
        "# \xCE\xE4\xE8\xED\n/* two\n */\tnode=a // three\nattempts_max\n=\n7",
    };
    struct bench *bench = *state;

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_string_equal(load(bench, texts[i])->node, "a");
        assert_int_equal(bench->config->fleet.policy.attempts_max, 7);
    }
    (void)load_bytes(bench, bytes_of("\xFF\xFE#\0", 4));
    assert_error(bench, "save it as UTF-8");
}

static void the_traps_of_libconfuse_are_refused(void **state)
{
    static const struct refusal cases[] = {
        {"\nnode = 'a${KVIT_TEST_UNSET}'", ":2: the environment variable KVIT_TEST_UNSET is not"},
        {"node = ${KVIT_TEST_UNSET}", "KVIT_TEST_UNSET is not set"},
        {"node = '${KVIT_TEST_EMPTY}'", ":1: node: it is empty"},
        {"node = '${KVIT_TEST_LINE}'", "control character"},
        {"node = '${SECRET'", "${NAME}"},
        {"attempts_max = 010", "attempts_max: drop the leading zero"},
        {"attempts_max = 0x10", "a whole number from 1 to 1000"},
        {"attempts_max = 80x", "a whole number"},
        {"node = 'a'\nnode = 'a'", ":1: node: it is set a second time"},
        {"node = 'a'\n" DEVICE "node = 'b'", ":1: node: it is set a second time"},
        {"pool 'a' {\nslots = {'x'}\nslots = {'y'} }", ":2: pool 'a': slots: it is set a second"},
        {"pool 'a' { slots = {'x'}  slots = {} }", "slots: it is set a second"},
        {"node = {'a', 'b'}", "one value"},
        {"# 1\n# 2\n/* 3\n4 */ // 4\nattempts_max = 0", ":5: attempts_max"},
        {"\npool 'a' {\n inn = '1234567894'\n", ":2: this { is never closed"},
        {"node = 'a' 'SECRET\nstore = 'b'", ":1: the closing ' is missing"},
        {"/* SECRET\nnode = 'a'", ":1: this comment is never closed"},
        {"node = 'SECRET\\b'", "backslash"},
        {"node = SECRET*", "outside quotes"},
        {"node = SECRET#1", "outside quotes"},
    };
    struct bench *bench = *state;

    assert_refusals(bench, cases, COUNT_OF(cases));
    (void)load_bytes(bench, bytes_of_text("node = '${KVIT_TEST_SET}'"));
    assert_error(bench, "only in double quotes");
}

static void syntax_errors_help_and_quote_no_value(void **state)
{
    static const struct refusal cases[] = {
        {"\nlisen = 'a'", ":2: lisen is unknown; here you can use listen, store,"},
        {"acount 'a' {}", "acount is unknown"},
        {"operator 'a' { pools = {'b'} }", "operator 'a': pools is unknown"},
        {"operator 'a' { token = two SECRET words }", "in double quotes"},
        {"operator 'a' { token = 'a' 'SECRET' }", "KEY = VALUE"},
        {"operator 'a' { tokens = {'a' 'SECRET'} }", "missing or stray comma"},
        {"operator 'a' { token 'SECRET' }", "missing equal sign"},
        {"operator { token = 'SECRET' }", "missing title"},
        {"'SECRET|a' = 1", ":1: expected KEY"},
        {"'' = 1", "empty key"},
        {"", "it has no settings"},
        {"# only this\r\n", "it has no settings"},
        {"node =", "premature end"},
        {"}", "closing brace"},
        {"node = 'a';", "semicolon"},
        {"node = “SECRET”", "straight"},
        {"node = '\xD7\xE0\xE9'", "save the file as UTF-8"},
        {"source 'a' { type = 'amqp' }", "add url"},
        {"lease_ms = 1", "lease_ms"},
        {"synchronous_replication = yes", "give true or false"},
        {"store = 'mysql://u:SECRET@db/kvit'", "or a URL that starts with postgresql://"},
        {"store = 'postgresql://u:a@SECRET@db/kvit'", "write @ as %40"},
        {"store = 'postgresql://u:a/SECRET@db/kvit'", "write @ as %40"},
        {"store = 'postgresql://u:SECRET%zz@db/kvit'", "libpq cannot read"},
    };

    assert_refusals(*state, cases, COUNT_OF(cases));
}

static void wrong_settings_are_named(void **state)
{
    static const struct refusal cases[] = {
        {"listen = '8054'", "listen: write it as HOST:PORT"},
        {"listen = 'localhost:65536'", "HOST:PORT"},
        {"listen = 'http://localhost:80'", "HOST:PORT"},
        {"listen = '::1:80'", "HOST:PORT"},
        {"tls_key = 'secret'", "tls_key: TLS needs both"},
        {"tls_certificate = 'none'  tls_key = 'secret'", "tls_certificate: cannot read"},
        {"max_connections = -1", "from 1 to"},
        {"doubt_ms = 99999999999999999999", "a whole number"},
        {"\ndevice 'a' {\n url = 'http://a'\n}", ":2: device 'a': add driver"},
        {"device 'a' { driver = 'atol' }", "add url"},
        {"device 'a' { driver = 'x'  url = 'http://a' }", "no such driver"},
        {"device 'a' { driver = 'atol'  url = 'http://a'  link = 1 }", "has no such setting"},
        {"device 'a' { driver = 'shtrih'  url = 'tcp://a'  user = 'u' }", "has no such setting"},
        {"device 'a' { driver = 'shtrih' }", "tcp://HOST:PORT"},
        {"device 'a' { driver = 'shtrih'  url = 'http://a' }", "tcp://HOST[:PORT]"},
        {"device 'a' { driver = 'shtrih'  url = 'tcp://u:p@a' }", "tcp://HOST[:PORT]"},
        {"device 'a' { driver = 'shtrih'  url = 'tcp://a'  link = 3 }", "link"},
        {"device 'a' { driver = 'shtrih'  url = 'tcp://a'  password = 'x' }", "is a number"},
        {"device 'a' { driver = 'shtrih'  url = 'tcp://a'  vat_codes = {'vat22=9'} }", "two hex"},
        {"device 'a' { driver = 'shtrih'  url = 'tcp://a'  vat_codes = {'vat22=01'} }",
         "same code"},
        {"device 'a' { driver = 'shtrih'  url = 'tcp://a' }"
         "pool 'p' { inn = '1234567894'  slots = {'a/1'} }",
         "its name alone"},
        {"device 'a' { driver = 'shtrih'  url = 'tcp://a' }"
         "device 'b' { driver = 'shtrih'  url = 'tcp://a:7778' }"
         "pool 'p' { inn = '1234567894'  slots = {'a', 'b'} }",
         "the same register"},
        {"device 'a' { driver = 'atol'  url = 'ftp://u:SECRET@a' }", "device 'a': url: "},
        {"device 'a' { driver = atol  url = http://a  password = SECRET }", "both user and"},
        {"device 'a' { driver = atol  url = http://a  password = a  password_file = b }", "keep"},
        {DEVICE DEVICE, ":2: device 'rack': the device at line 1 has this name already"},
        {"account 'a' {}\noperator 'a' {}", "the account at line 1 has this name"},
        {"pool 'a/b' {}", "a name starts with"},
        {"pool '..' {}", "a name starts with"},
        {"pool '' {}", "a name starts with"},
        {"pool 'a' {}", "pool 'a': add inn"},
        {"pool 'a' { inn = '1234567890' }", "pool 'a': "},
        {"pool 'a' { inn = '1234567894'  atol_repeat = 'yes' }", "give error or ok"},
    };

    assert_refusals(*state, cases, COUNT_OF(cases));
}

static void wrong_accounts_are_named(void **state)
{
    static const struct refusal cases[] = {
        {ACCOUNT(""), "account 'shop': add token"},
        {ACCOUNT("token = 'SECRET-15-chars'"), "token: a token has 16 to"},
        {ACCOUNT("token = '" TOKEN " '"), "without spaces"},
        {ACCOUNT("token = '$" TOKEN "'"), "${NAME}"},
        {ACCOUNT("tokens = {" TOKEN ", " TOKEN "}"), "use each token once"},
        {ACCOUNT("token = " TOKEN) "operator 'a' { token = " TOKEN " }", "account 'shop' has this"},
        {ACCOUNT("token_file = " TOKEN), "token_file: cannot read that file"},
        {ACCOUNT("token_file = kvit.conf"), "one line"},
        {ACCOUNT("token = " TOKEN "  pools += {'other'}"), "there is no pool 'other'"},
        {ACCOUNT("token = " TOKEN "  pools += {'main'}"), "listed twice"},
        {ACCOUNT("token = " TOKEN "  rate_per_s = 0"), "rate_per_s"},
        {"account 'a' { token = " TOKEN " }", "add pools"},
    };

    assert_refusals(*state, cases, COUNT_OF(cases));
}

static void a_register_is_listed_once(void **state)
{
#define TWIN "device 'twin' { driver = 'atol'  url = 'http://u:SECRET@127.0.0.1:16732/' }\n"
    static const struct refusal cases[] = {
        {POOL("'rack/1'"), "slots: there is no device 'rack'"},
        {DEVICE POOL("'rack/1-5', 'rack/5'"), "rack/5 is the same register as one in 'rack/1-5'"},
        {DEVICE POOL("'rack/1'") "pool 'b' { inn = 1234567894  slots = 'rack/1' }",
         ":3: pool 'b': slots: rack/1 is the same register as one in 'rack/1' of pool 'main'"},
        {DEVICE TWIN POOL("'rack/1', 'twin/1'"), "twin/1 is the same register"},
        {DEVICE TWIN POOL("'rack', 'twin'"), "twin is the same register"},
        {DEVICE POOL("'rack', 'rack/1'"), "may be one register"},
        {DEVICE TWIN POOL("'rack/1', 'twin'"), "may be one register"},
        {DEVICE POOL("'rack/5-1'"), "not a range"},
        {DEVICE POOL("'rack/1-'"), "not a range"},
        {DEVICE POOL("'rack/1..5'"), "not a range"},
        {DEVICE POOL("'rack/1-2-3'"), "not a range"},
        {DEVICE POOL("'rack/01-12'"), "no leading zeros"},
        {DEVICE POOL("'rack/1-99999999999999999999'"), "not a range"},
        {DEVICE POOL("'rack/1-2000000000'"), "at most 20000 slots"},
        {DEVICE POOL("'rack/'"), "DEVICE/FIRST-LAST"},
        {DEVICE POOL("'rack/1, rack/2'"), "quotes of its own"},
    };

    assert_refusals(*state, cases, COUNT_OF(cases));
}

static void the_largest_fleet_loads(void **state)
{
    struct buffer text = {0};

    for (int i = 0; i < CONFIG_SLOTS_MAX; i++)
        buffer_format(&text, "device 'd%d' { driver = 'atol'  url = 'http://host%d' }\n", i, i);
    buffer_add_text(&text, "pool 'main' { inn = '1234567894'\n");
    for (int i = 0; i < CONFIG_SLOTS_MAX; i++)
        buffer_format(&text, "slots += {'d%d'}\n", i);
    buffer_add_text(&text, "}");

    const struct fleet *fleet = &load(*state, buffer_text(&text))->fleet;
    assert_int_equal(fleet->slot_count, CONFIG_SLOTS_MAX);
    assert_string_equal(fleet->slots[CONFIG_SLOTS_MAX - 1].device->url, "http://host19999");
    buffer_clear(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_safe),
        cmocka_unit_test(top_level_settings_are_read),
        cmocka_unit_test(slots_are_expanded),
        cmocka_unit_test(secrets_come_from_the_text_a_file_or_the_environment),
        cmocka_unit_test(files_are_read_as_people_save_them),
        cmocka_unit_test(the_traps_of_libconfuse_are_refused),
        cmocka_unit_test(syntax_errors_help_and_quote_no_value),
        cmocka_unit_test(wrong_settings_are_named),
        cmocka_unit_test(wrong_accounts_are_named),
        cmocka_unit_test(a_register_is_listed_once),
        cmocka_unit_test(the_largest_fleet_loads),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
