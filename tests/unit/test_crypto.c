#include "unit.h"

#include "base/crypto.h"
#include "base/uuid.h"

static void assert_digest(struct digest digest, const char *expected)
{
    char text[2 * sizeof digest.bytes + 1];

    hex_format(text, bytes_of(digest.bytes, sizeof digest.bytes));
    assert_string_equal(text, expected);
}

/* The vectors of FIPS 180-2 and of RFC 4231, case 2. */
static void digests_match_the_standards(void **state)
{
    struct signer *signer = signer_new(bytes_of_text("Jefe"));

    assert_digest(crypto_sha256(bytes_of_text("abc")),
                  "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    for (int use = 0; use < 2; use++)
        assert_digest(signer_sign(signer, bytes_of_text("what do ya want for nothing?")),
                      "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
    signer_free(signer);
}

static void base64_goes_both_ways(void **state)
{
    static const char *const cases[][2] = {
        {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"\xFB\xFF", "+/8="}};
    struct buffer out = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        out.size = 0;
        crypto_to_base64(&out, bytes_of_text(cases[i][0]));
        assert_string_equal(buffer_text(&out), cases[i][1]);
        out.size = 0;
        assert_true(crypto_from_base64(&out, cases[i][1]));
        assert_true(bytes_equal(buffer_bytes(&out), bytes_of_text(cases[i][0])));
    }
    buffer_clear(&out);
}

static void doubtful_base64_is_refused(void **state)
{
    static const char *const cases[] = {"=",        "==",    "====",   "Zg",    "Zg=",
                                        "Z===",     "Z=g=",  "Zm9*",   " Zm9v", "Zm9v\n",
                                        "Zg==Zg==", "Zm9v=", "Zm9v==", "Zm9v-"};
    struct buffer out = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (crypto_from_base64(&out, cases[i]))
            fail_msg("accepted \"%s\"", cases[i]);
    assert_int_equal(out.size, 0);
    buffer_clear(&out);
}

static void uuids_go_both_ways(void **state)
{
    static const char *const refused[] = {"",
                                          "0011223344556677",
                                          "00112233-4455-6677-8899-aabbccddeef",
                                          "00112233-4455-6677-8899-aabbccddeeff0",
                                          "00112233-4455-6677-8899_aabbccddeeff",
                                          "0011223g-4455-6677-8899-aabbccddeeff"};
    struct uuid uuid;

    assert_true(uuid_parse("00112233-4455-6677-0099-AABBCCDDEEFF", &uuid));
    assert_string_equal(uuid_format(uuid).text, "00112233-4455-6677-0099-aabbccddeeff");
    assert_string_equal(uuid_format(uuid_from_random(uuid.bytes)).text,
                        "00112233-4455-4677-8099-aabbccddeeff");
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(uuid_parse(refused[i], &uuid));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(digests_match_the_standards),
        cmocka_unit_test(base64_goes_both_ways),
        cmocka_unit_test(doubtful_base64_is_refused),
        cmocka_unit_test(uuids_go_both_ways),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
