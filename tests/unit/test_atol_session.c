#include "unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "intake/atol_session.h"

#define LONGEST_NAME "a-b.c_d890123456789012345678901234567890123456789012345678901234"

enum { NOW_S = 1800000000 };

struct bench {
    char folder[32];
    struct store *store;
    struct gate *gate;
    struct digest passwords[2];
    struct account accounts[2];
};

static void reopen(struct bench *b, const char *name)
{
    char path[64];
    struct error error;

    store_close(b->store);
    TEXT_FORMAT(path, "%s/%s", b->folder, name);
    b->store = store_open(&(struct store_options){path}, NULL, NULL, &error);
    assert_non_null(b->store);
}

static int set_up(void **state)
{
    struct bench *b = *state = memory_new(1, sizeof *b);

    TEXT_COPY(b->folder, "/tmp/kvit-test-XXXXXX");
    assert_non_null(mkdtemp(b->folder));
    reopen(b, "first.db");
    for (size_t i = 0; i < 2; i++) {
        b->passwords[i] = crypto_sha256(bytes_of(&i, sizeof i));
        b->accounts[i] = (struct account){i == 0 ? "shop" : LONGEST_NAME,
                                          .tokens = &b->passwords[i], .token_count = 1};
    }
    b->gate = gate_new();
    gate_configure(b->gate, &(struct directory){.accounts = b->accounts, .account_count = 2});
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    return remove(path);
}

static int tear_down(void **state)
{
    struct bench *b = *state;

    store_close(b->store);
    gate_free(b->gate);
    int result = nftw(b->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(b);
    return result;
}

static struct atol_session_token token_of(struct bench *b, size_t account)
{
    return atol_session_open(b->store, &b->accounts[account], b->passwords[account], NOW_S);
}

static void expect_unknown(struct bench *b, const char *token)
{
    struct atol_session session = atol_session_check(b->store, b->gate, token, NOW_S);

    assert_null(session.caller);
    assert_false(session.has_expired);
}

static void a_token_lasts_a_day(void **state)
{
    struct bench *b = *state;

    for (size_t i = 0; i < COUNT_OF(b->accounts); i++) {
        struct atol_session_token token = token_of(b, i);
        struct atol_session last = atol_session_check(b->store, b->gate, token.text, NOW_S + 86399);
        struct atol_session late = atol_session_check(b->store, b->gate, token.text, NOW_S + 86400);

        assert_ptr_equal(last.caller->account, &b->accounts[i]);
        assert_null(late.caller);
        assert_true(late.has_expired);
    }
}

static void a_token_belongs_to_its_store_and_its_password(void **state)
{
    struct bench *b = *state;
    struct atol_session_token token = token_of(b, 0);

    reopen(b, "second.db");
    expect_unknown(b, token.text);
    reopen(b, "first.db");
    assert_non_null(atol_session_check(b->store, b->gate, token.text, NOW_S).caller);
    b->passwords[0].bytes[31] ^= 1;
    expect_unknown(b, token.text);
}

static void no_part_of_a_token_can_be_changed(void **state)
{
    struct bench *b = *state;
    struct atol_session_token token = token_of(b, 0);
    char changed[1000];

    for (size_t i = 0; token.text[i] != '\0'; i++) {
        TEXT_COPY(changed, token.text);
        changed[i] = changed[i] == '1' ? '2' : '1';
        expect_unknown(b, changed);
        changed[i] = '\0';
        expect_unknown(b, changed);
    }
    TEXT_FORMAT(changed, "%s%0800d", token.text, 0);
    expect_unknown(b, changed);

    b->passwords[1] = b->passwords[0];
    TEXT_FORMAT(changed, "%.*s" LONGEST_NAME, (int)(strlen(token.text) - strlen("shop")),
                token.text);
    expect_unknown(b, changed);
}

static void secrets_differ_wherever_the_purpose_ends(void **state)
{
    struct bench *b = *state;
    struct digest one = store_secret(b->store, "ab", bytes_of_text("c"));
    struct digest other = store_secret(b->store, "a", bytes_of_text("bc"));

    assert_memory_not_equal(&one, &other, sizeof one);

    /* But for its prefix, this input is that of the id of ("p", "x"). */
    one = store_secret(b->store, "", bytes_of("\0\0\1p\0\0\0\1x", 9));
    assert_memory_not_equal(uuid_from_random(one.bytes).bytes,
                            store_receipt_id(b->store, "p", "x").bytes, sizeof(struct uuid));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_token_lasts_a_day),
        TEST(a_token_belongs_to_its_store_and_its_password),
        TEST(no_part_of_a_token_can_be_changed),
        TEST(secrets_differ_wherever_the_purpose_ends),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
