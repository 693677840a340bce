/* The parser alone: nothing here is looked up or called. */
#include "unit.h"

#include "base/text.h"
#include "wire/callback.h"

static void an_address_is_split_and_made_ascii(void **state)
{
    static const struct {
        const char *url, *origin, *target;
        bool fits_mask;
    } cases[] = {
        {"http://a", "http://a", "/", true},
        {"https://shop_1.example:8443?id=1#top", "https://shop_1.example:8443", "/?id=1", true},
        {"https://пример.example/чек\\1", "https://xn--e1afmkfd.example", "/%D1%87%D0%B5%D0%BA%5C1",
         true},
        {"http://a\\.b/", "http://a", "/%5C.b/", true},
        {"HTTPS://Shop.Example/A", "https://shop.example", "/A", false},
        {"http://u:p@ss@a/~b;c", "http://u:p%40ss@a", "/~b;c", false},
        {"http://[2001:db8::1]:81/\"", "http://[2001:db8::1]:81", "/%22", false},
    };
    struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct callback callback;

        assert_true(callback_parse(&arena, cases[i].url, &callback));
        assert_string_equal(callback.origin, cases[i].origin);
        assert_string_equal(callback.target, cases[i].target);
        assert_int_equal(callback.fits_mask, cases[i].fits_mask);
    }
    arena_clear(&arena);
}

static void what_cannot_be_called_is_refused(void **state)
{
    static const char *const wrong[] = {"",
                                        "a.example",
                                        "ftp://a",
                                        "http://",
                                        "http:///a",
                                        "http://u@",
                                        "http://a:",
                                        "http://a:0",
                                        "http://a:65536",
                                        "http://a:1:2",
                                        "http://a b",
                                        "http://a/\r\n",
                                        "http://a/\x7F",
                                        "http://[]",
                                        "http://[::1",
                                        "http://[::1]x",
                                        "http://[x]",
                                        "http://a%41",
                                        "http://\xFF",
                                        "http://a／b"};
    struct arena arena = {0};
    struct callback callback;

    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        if (callback_parse(&arena, wrong[i], &callback))
            fail_msg("\"%s\" was taken", wrong[i]);
    for (int length = CALLBACK_LENGTH_MAX; length <= CALLBACK_LENGTH_MAX + 1; length++)
        assert_int_equal(callback_parse(&arena,
                                        arena_format(&arena, "http://a/я%0*d", length - 10, 0),
                                        &callback),
                         length == CALLBACK_LENGTH_MAX);
    arena_clear(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_is_split_and_made_ascii),
        cmocka_unit_test(what_cannot_be_called_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
