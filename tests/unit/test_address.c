/* The classifier alone: nothing here opens a socket. */
#include "unit.h"

#include "net/address.h"

static void expect(const struct address_guard *guard, bool passes, const char *const *addresses)
{
    for (; *addresses != NULL; addresses++)
        if (address_passes(guard, *addresses) != passes)
            fail_msg("%s should %spass", *addresses, passes ? "" : "not ");
}

#define EXPECT(guard, passes, ...) expect(guard, passes, (const char *const[]){__VA_ARGS__, NULL})

static const struct address_guard strict;

static void special_networks_are_refused_from_end_to_end(void **state)
{
    EXPECT(&strict, false, "0.0.0.0", "0.255.255.255", "10.0.0.0", "10.255.255.255", "100.64.0.0",
           "100.127.255.255", "127.0.0.1", "127.255.255.255", "169.254.0.0", "169.254.255.255",
           "172.16.0.0", "172.31.255.255", "192.0.0.8", "192.0.2.1", "192.88.99.1", "192.168.0.0",
           "192.168.255.255", "198.18.0.0", "198.19.255.255", "198.51.100.1", "203.0.113.1",
           "224.0.0.1", "240.0.0.1", "255.255.255.255");
    EXPECT(&strict, false, "::", "::1", "fe80::1", "fec0::1", "fc00::1", "fdff::1", "ff02::1",
           "100::1", "2001::1", "2001:1ff::1", "2001:db8::1", "3fff::1", "4000::1");
}

static void their_neighbours_pass(void **state)
{
    EXPECT(&strict, true, "1.0.0.0", "9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0",
           "126.255.255.255", "128.0.0.0", "169.253.255.255", "169.255.0.0", "172.15.255.255",
           "172.32.0.0", "192.167.255.255", "192.169.0.0", "198.17.255.255", "198.20.0.0",
           "223.255.255.255", "2001:200::1", "2003::1", "2a02::1");
}

static void an_ipv4_address_inside_an_ipv6_one_is_judged_as_itself(void **state)
{
    EXPECT(&strict, false, "::ffff:127.0.0.1", "::ffff:a00:1", "64:ff9b::10.0.0.1", "::10.0.0.1",
           "64:ff9b:1::1", "2002:a00:1::1");
    EXPECT(&strict, true, "::ffff:11.0.0.1", "64:ff9b::11.0.0.1");
}

static void what_is_not_a_plain_address_never_passes(void **state)
{
    EXPECT(&strict, false, "", "shop.example", "11.1", "011.0.0.1", "11.0.0.1/32", "2a02::1%2");
}

static void an_allowed_network_passes_and_no_more(void **state)
{
    struct network allowed[3];
    struct address_guard guard = {allowed, COUNT_OF(allowed)};

    assert_true(network_parse("10.20.0.0/15", &allowed[0]));
    assert_true(network_parse("127.0.0.2", &allowed[1]));
    assert_true(network_parse("fd00:1::/32", &allowed[2]));
    EXPECT(&guard, true, "10.20.0.0", "10.21.255.255", "::ffff:10.20.0.1", "127.0.0.2", "fd00:1::5",
           "11.0.0.1");
    EXPECT(&guard, false, "10.19.255.255", "10.22.0.0", "127.0.0.1", "127.0.0.3", "fd00:2::5");

    assert_true(network_parse("0.0.0.0/0", &allowed[0]));
    EXPECT(&guard, true, "192.168.0.1");
    EXPECT(&guard, false, "::1");
}

static void a_network_is_written_exactly(void **state)
{
    static const char *const wrong[] = {"",           "/8",          "10.0.0.0/", "10.0.0.0/33",
                                        "10.0.0.1/8", "10.0.0.0/-1", "10.0/8",    "fd00::/129",
                                        "localhost",  "10.0.0.0/8/8"};
    struct network network;

    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        if (network_parse(wrong[i], &network))
            fail_msg("\"%s\" was taken", wrong[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(special_networks_are_refused_from_end_to_end),
        cmocka_unit_test(their_neighbours_pass),
        cmocka_unit_test(an_ipv4_address_inside_an_ipv6_one_is_judged_as_itself),
        cmocka_unit_test(what_is_not_a_plain_address_never_passes),
        cmocka_unit_test(an_allowed_network_passes_and_no_more),
        cmocka_unit_test(a_network_is_written_exactly),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
