#include "unit.h"

#include "api/throttle.h"
#include "base/text.h"

#define PEER "192.0.2.1"

enum { GOOD = -1, OTHER_GOOD = -2 }; /* tokens are numbered, and those below 0 are right */

static int set_up(void **state)
{
    *state = throttle_new();
    return 0;
}

static int tear_down(void **state)
{
    throttle_free(*state);
    return 0;
}

static struct digest digest_of(int token)
{
    return crypto_sha256(bytes_of(&token, sizeof token));
}

static int64_t attempt(void **state, const char *address, int token, int64_t now_ms)
{
    return throttle_attempt_ms(*state, address, digest_of(token), token < 0, now_ms);
}

static void spend_guesses(void **state, const char *address)
{
    for (int token = 0; token < THROTTLE_BURST; token++)
        assert_int_equal(attempt(state, address, token, 0), 0);
}

static void a_throttled_peer_cannot_tell_right_from_wrong(void **state)
{
    spend_guesses(state, PEER);
    assert_int_equal(attempt(state, PEER, 100, 1000), THROTTLE_REFILL_MS - 1000);
    assert_int_equal(attempt(state, PEER, GOOD, 1000), THROTTLE_REFILL_MS - 1000);

    /* Nor by asking twice. */
    assert_int_equal(attempt(state, PEER, 100, 2000), THROTTLE_REFILL_MS - 2000);
    assert_int_equal(attempt(state, PEER, GOOD, 2000), THROTTLE_REFILL_MS - 2000);
    assert_int_equal(attempt(state, PEER, GOOD, THROTTLE_REFILL_MS), 0);
}

static void guesses_come_back_at_the_stated_rate_whatever_else_succeeds(void **state)
{
    int verdicts = 0;

    for (int second = 0; second <= 3600; second++) {
        assert_int_equal(attempt(state, PEER, GOOD, second * 1000L), 0);
        verdicts += attempt(state, PEER, second, second * 1000L) == 0;
    }
    assert_int_equal(verdicts, THROTTLE_BURST + 3600 * 1000 / THROTTLE_REFILL_MS);
}

static void a_long_silence_saves_up_only_one_burst(void **state)
{
    int verdicts = 0;

    spend_guesses(state, PEER);
    for (int token = 100; token < 200; token++)
        verdicts += attempt(state, PEER, token, 1000L * THROTTLE_REFILL_MS) == 0;
    assert_int_equal(verdicts, THROTTLE_BURST);
}

static void a_token_is_trusted_only_from_where_it_has_worked(void **state)
{
    assert_int_equal(attempt(state, PEER, GOOD, 0), 0);
    assert_int_equal(attempt(state, "192.0.2.2", OTHER_GOOD, 0), 0);
    spend_guesses(state, PEER);
    assert_int_equal(attempt(state, PEER, GOOD, 0), 0);
    assert_true(attempt(state, PEER, OTHER_GOOD, 0) > 0);
}

static void repeats_of_a_wrong_token_are_one_guess(void **state)
{
    for (int i = 0; i < 1000; i++)
        assert_int_equal(attempt(state, PEER, 100, 0), i < THROTTLE_BURST ? 0 : THROTTLE_REFILL_MS);
    for (int token = 1; token <= THROTTLE_BURST; token++)
        assert_int_equal(attempt(state, PEER, token, 0) > 0, token == THROTTLE_BURST);

    /* It works as soon as the configuration has it. */
    assert_int_equal(throttle_attempt_ms(*state, PEER, digest_of(100), true, 0), 0);
}

static void a_peer_is_an_ipv4_address_or_an_ipv6_network(void **state)
{
    static const char *const cases[][3] = {
        /* a guesser, the same peer, another peer */
        {"192.0.2.1", "::ffff:192.0.2.1", "::ffff:192.0.2.2"},
        {"2001:db8:0:1::1", "2001:db8:0:1:ffff:ffff:ffff:ffff", "2001:db8:0:2::1"},
        {"fe80::1%eth0", "fe80::2", "::1"},
        {"32.1.13.184", "32.1.13.184", "2001:db8::"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        spend_guesses(state, cases[i][0]);
        assert_true(attempt(state, cases[i][1], GOOD, 0) > 0);
        assert_int_equal(attempt(state, cases[i][2], GOOD, 0), 0);
    }
}

static void a_flood_of_peers_forgets_the_stalest_and_no_right_token(void **state)
{
    char address[40];

    assert_int_equal(attempt(state, PEER, GOOD, 0), 0);
    spend_guesses(state, PEER);
    spend_guesses(state, "192.0.2.2");
    for (int i = 0; i < THROTTLE_MEMORY_MAX; i++) {
        TEXT_FORMAT(address, "2001:db8:%x::1", (unsigned)i);
        assert_int_equal(attempt(state, address, 0, 0), 0);
        assert_true(attempt(state, PEER, 100, 0) > 0);
    }
    assert_int_equal(attempt(state, PEER, GOOD, 0), 0);
    assert_int_equal(attempt(state, "192.0.2.2", 100, 0), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_throttled_peer_cannot_tell_right_from_wrong),
        TEST(guesses_come_back_at_the_stated_rate_whatever_else_succeeds),
        TEST(a_long_silence_saves_up_only_one_burst),
        TEST(a_token_is_trusted_only_from_where_it_has_worked),
        TEST(repeats_of_a_wrong_token_are_one_guess),
        TEST(a_peer_is_an_ipv4_address_or_an_ipv6_network),
        TEST(a_flood_of_peers_forgets_the_stalest_and_no_right_token),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
