/* Bodies as ATOL Online's clients send them. */
#include "trial.h"

#define V4 .dialect = DIALECT_ATOL_V4
#define V5 .dialect = DIALECT_ATOL_V5
#define COMPANY                                                                                    \
    "'company':{'email':'s@example.com','sno':'osn','inn':'" TRIAL_INN                             \
    "','payment_address':'https:\\/\\/shop.example'}"
#define STAMP "'timestamp':'02.01.2027 12:00:00'"

static void forms_what_the_common_libraries_send_on_either_format(void **state)
{
    for (unsigned formats = FORMAT_105; formats <= FORMAT_12; formats++)
        TRIALS(
            /* Go: nulls, and only what v4 requires. */
            {"'client':{'phone':'+79001112233'},'company':{'inn':'" TRIAL_INN
             "','payment_address':'shop.example','email':null},"
             "'items':[{'name':'Кофе "
             "\\u003c\\u0026\\u003e','price':50,'quantity':4,'sum':200,'measure':null,'vat':{'type'"
             ":'vat22','sum':null}}]," PAID(200) ",'total':200",
             STAMP, V4, .formats = formats, .item = "1030='Кофе <&>' 1214=1 1212=1"},
            /* Node: VAT on top of the price, and a unit in words. */
            {BUYER "," COMPANY ",'items':[{'name':'Рис','price':11,'quantity':2.5,'sum':27.5,'"
                   "measurement_unit':'кг','payment_method':'full_prepayment',"
                   "'payment_object':'commodity','vat':{'type':'vat10','sum':2.75}}]," PAID(
                       27.5) ",'total':27.5",
             STAMP ",'service':{}", V4, .formats = formats, .warnings = "items/0/vat/sum",
             .item = "1200=250 2108=11"},
            /* Python: escapes, whole numbers with a point, and a phone without its country. */
            {"'client':{'phone':'9001112233'}," COMPANY ",'items':[{'name':'\\u0401\\u0436 "
             "\\ud83e\\udd94','price':70.0,'quantity':1,'sum':70.0,"
             "'payment_method':'full_payment','payment_object':'service','vat':{'type':'vat22'}}],'"
             "payments':[{'sum':70.0,'type':1.0}],'total':70.0",
             STAMP ",'service':{'callback_url':''}", V4, .formats = formats,
             .warnings = "items/0/name", .tags = "1008='+79001112233'",
             .item = "1030='Ёж ?' 1212=4"},
            /* PHP, v5. */
            {WITH_ITEM("'measure':0,'sum':300,'payment_method':'full_payment','payment_object':"
                       "1") "," COMPANY ",'total':300,'internet':true,'timezone':2",
             STAMP ",'ism_optional':false", V5, .formats = formats,
             .tags = "1125=1 1011=2 1187='https://shop.example'"});
}

static void takes_the_older_and_looser_spellings(void **state)
{
    TRIALS(
        {WITH_ITEM("'payment_object':'service'"), V5, .item = "1212=4 1214=4"},
        {WITH_ITEM("'payment_object':'composite'"), V4, .item = "1212=12"},
        {WITH_ITEMS("{'name':'x','price':1,'quantity':1,'tax':'vat10'}", 1), V4, .item = "1199=2"},
        {WITH_ITEM("'tax':'vat22'"), V4, .item = "1199=11"},
        {WITH_ITEM("'tax':'vat10'"), V4, .faults = "items/0/tax"},
        {WITH_ITEMS("{'name':'x','price':1,'quantity':1,'vat':{}}", 1), V4,
         .faults = "items/0/vat"},
        {WITH_ITEM(
             "'agent_info':[],'supplier_info':{'inn':'','phones':null},'colour':'red'") ",'vats':[]"
                                                                                        ",'cashier'"
                                                                                        ":''",
         "'source_id':1,'slot':1,'pool':5", V4},
        {PLAIN ",'agent_info':{'type':'another'}", V4, .tags = "1057=64"},
        {"'client':[]," ITEMS "," PAID(300), V4, .faults = "client", .says = "an email or a phone"},
        {"'client':{'email':'','phone':''}," ITEMS "," PAID(300), V4, .faults = "client"},
        {PLAIN ",'company':{'email':'none'}", V5},
        {"'correction_info':{'type':'self','base_date':'02.01.1970 "
         "15:30:00','base_number':'1','base_name':'Забыли'}," PAID(
             60) ",'vats':[{'type':'vat20','sum':12}]",
         V4, .operation = "sell_correction", .warnings = "/correction/vats/0/sum",
         .tags = "1174{1178=@86400 1179='1'} 1102=1000"},
        {.whole = "{'external_id':'a1','correction':{" PLAIN "}}",
         V4,
         .operation = "sell_refund",
         .faults = "/correction"});
}

static void takes_a_numeric_external_id_as_its_digits(void **state)
{
    struct arena arena = {0};
    struct command command;

    trial_run(
        &command, &arena,
        &(struct trial){.whole = "{'external_id':1001,'pool':'other','receipt':{" PLAIN "}}", V4});
    assert_string_equal(command.external_id, "1001");
    assert_string_equal(command.pool, "main");
    TRIALS({.whole = "{'external_id':99999999999999999999,'receipt':{" PLAIN "}}",
            V4,
            .faults = "/external_id"},
           {.whole = "{'external_id':1.5,'receipt':{" PLAIN "}}", V4, .faults = "/external_id"});
    arena_clear(&arena);
}

static void keeps_a_callback_address_or_warns_of_it(void **state)
{
    static const char *const keys[] = {"callback_url", "callbackUrl"};
    struct arena arena = {0};
    struct command command;

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *outer =
            arena_format(&arena, "'service':{'%s':'https://shop.example/cb?a=1'}", keys[i]);

        trial_run(&command, &arena, &(struct trial){PLAIN, outer, V5});
        assert_string_equal(command.callback_url, "https://shop.example/cb?a=1");
    }
    TRIALS({PLAIN, "'service':{'callback_url':'shop.example'}", V4,
            .warnings = "/service/callback_url"},
           {PLAIN, "'service':{'callback_url':'http://shop.example/a b'}", V4,
            .warnings = "/service/callback_url"},
           {PLAIN, "'service':{'callback_url':5}", V4, .warnings = "/service/callback_url"});
    arena_clear(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forms_what_the_common_libraries_send_on_either_format),
        cmocka_unit_test(takes_the_older_and_looser_spellings),
        cmocka_unit_test(takes_a_numeric_external_id_as_its_digits),
        cmocka_unit_test(keeps_a_callback_address_or_warns_of_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
