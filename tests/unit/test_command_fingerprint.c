/* Fingerprints are stored for ever: a change to the pinned ones makes every repeat a conflict. */
#include "trial.h"

#include "base/crypto.h"
#include "base/uuid.h"
#include "notation.h"

#define NAMED(name)                                                                                \
    WITH_ITEMS("{'name':'" name "','price':150,'quantity':2,'vat':{'type':'vat22'}}", 300)

struct hex {
    char text[2 * sizeof(struct fingerprint) + 1];
};

static struct hex fingerprint_of(const struct trial *trial)
{
    struct arena arena = {0};
    struct command command;
    struct hex hex;

    trial_run(&command, &arena, trial);
    assert_int_equal(command.faults.count, 0);
    hex_format(hex.text, bytes_of(command.fingerprint.bytes, sizeof command.fingerprint.bytes));
    arena_clear(&arena);
    return hex;
}

static void is_the_digest_of_what_the_caller_said(void **state)
{
    struct arena arena = {0};
    struct bytes content =
        notation_read(&arena, "1008='b@example.com' 1020=30000 1054=1 1059{1023=~2 1030='Чай' "
                              "1043=30000 1079=15000 1199=11 1212=1 1214=4 2108=0} 1081=30000");
    struct hex hex = {"01"};

    hex_format(hex.text + 2, bytes_of(crypto_sha256(content).bytes, 16));
    assert_string_equal(fingerprint_of(&(struct trial){PLAIN}).text, hex.text);
    arena_clear(&arena);
}

static void never_changes(void **state)
{
    static const struct {
        const char *hex;
        struct trial trial;
    } pinned[] = {
        {"01e4d21244139bf3485f726a5f940332e6", {PLAIN}},
        {"01f3c339e0bcb739bf8203c614c511a3d1", {NAMED("«Чай» 😀")}},
        {"01f48813d01b9d87c532526119ac6281e4",
         {"'client':{'phone':'8 900 "
          "000-00-00','name':'Иван'},'company':{'sno':'osn'},'items':[{" TEA
          ",'measurement_unit':'упак','mark_code':{'gs1m':'MDEd'},'agent_info':{'type':'another'},'"
          "supplier_info':{'inn':'" TRIAL_INN "'}}]," PAID(300) ",'timezone':2"}},
        {"01d2f9f44279fdf4a2d87438558b0830b6",
         {"'correction_info':{'type':'self','base_date':'01.01.2027'}," PAID(
              122) ",'vats':[{'type':'vat22','sum':22}]",
          .operation = "sell_correction"}},
    };

    for (size_t i = 0; i < COUNT_OF(pinned); i++)
        assert_string_equal(fingerprint_of(&pinned[i].trial).text, pinned[i].hex);
}

static void is_the_same_however_the_content_is_spelled(void **state)
{
    static const struct seller full = {TRIAL_INN, "osn", "s@example.com", "shop.example",
                                       "Иванова"};
    static const struct trial same[] = {
        {PLAIN, .dialect = DIALECT_ATOL_V5},
        {WITH_ITEM("'payment_method':'full_payment','payment_object':'commodity','measurement_unit'"
                   ":'шт'"),
         "'service':{'callback_url':'https://shop.example'}", .dialect = DIALECT_ATOL_V4},
        {"'payments':[{'sum':1e2,'type':1},{'type':0,'sum':0},{'sum':200.00,'type':1}],'items':[{'"
         "vat':{'sum':54.1,'type':'vat22'},"
         "'quantity':2.000,'price':1.5e2,'name':'Ча\\u0439'}],'client':{'phone':'9000000000','"
         "email':'b@example.com'}"},
        {WITH_ITEM("'sum':300.00000000000006,'measure':0,'payment_method':'full_payment','payment_"
                   "object':1") ",'total':300,'vats':[{'type':'vat22','sum':54.1}],'internet':"
                                "false,'cashier':null"},
        {PLAIN ",'company':{'inn':'" TRIAL_INN "'}", "'timestamp':'x','correlation_id':'c'"},
        {PLAIN, .seller = &full, .formats = FORMAT_105},
    };

    for (size_t i = 0; i < COUNT_OF(same); i++)
        assert_string_equal(fingerprint_of(&same[i]).text,
                            fingerprint_of(&(struct trial){PLAIN}).text);
    assert_string_equal(
        fingerprint_of(&(struct trial){WITH_ITEM("'measure':11")}).text,
        fingerprint_of(&(struct trial){WITH_ITEM("'measurement_unit':'Кг.'")}).text);
}

static void differs_with_the_content(void **state)
{
    static const struct trial all[] = {
        {PLAIN},
        {PLAIN, .operation = "sell_refund"},
        {PLAIN, .dialect = DIALECT_ATOL_V4},
        {PLAIN ",'correction_info':{'type':'self','base_date':'01.01.2027'}",
         .operation = "sell_correction"},
        {PLAIN ",'company':{'sno':'osn'}"},
        {PLAIN ",'company':{'sno':'patent'}"},
        {PLAIN ",'additional_check_props':'1'"},
        {"'client':{'email':'c@example.com'}," ITEMS "," PAID(300)},
        {BUYER "," ITEMS ",'payments':[{'type':0,'sum':300}]"},
        {WITH_ITEMS("{'name':'Чай','price':300,'quantity':1,'vat':{'type':'vat22'}}", 300)},
        {WITH_ITEMS("{'name':'Чай','price':150,'quantity':2,'vat':{'type':'vat122'}}", 300)},
        {WITH_ITEM("'measurement_unit':'упак'")},
        {WITH_ITEM("'measurement_unit':'пачка'")},
        {NAMED("Чай ?")},
        {NAMED("Чай 😀")},
        {NAMED("Чай 🦔")},
    };
    struct hex seen[COUNT_OF(all)];

    for (size_t i = 0; i < COUNT_OF(all); i++) {
        seen[i] = fingerprint_of(&all[i]);
        for (size_t before = 0; before < i; before++)
            assert_string_not_equal(seen[i].text, seen[before].text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_the_digest_of_what_the_caller_said),
        cmocka_unit_test(never_changes),
        cmocka_unit_test(is_the_same_however_the_content_is_spelled),
        cmocka_unit_test(differs_with_the_content),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
