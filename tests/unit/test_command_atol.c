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

static void takes_a_choices_number_in_quotes(void **state)
{
    TRIALS({WITH_ITEM("'payment_object':'4'"), V5, .item = "1212=4"},
           {WITH_ITEM("'payment_object':'28'"), V5, .faults = "items/0/payment_object",
            .says = "27, 30"},
           {WITH_ITEM("'payment_object':'4'"), .faults = "items/0/payment_object",
            .says = "without quotes"},
           {WITH_ITEM("'measure':'0'"), V5, .faults = "items/0/measure", .says = "without quotes"});
}

static void warns_of_a_fiscal_key_at_the_wrong_level(void **state)
{
    TRIALS({PLAIN ",'supplier_info':{'inn':'" TRIAL_INN "','name':'x'}", V4,
            .warnings = "supplier_info/inn supplier_info/name"},
           {WITH_ITEM("'cashier':'x'") ",'sno':'osn'", "'internet':true", V5,
            .warnings = "/internet items/0/cashier sno"},
           {PLAIN ",'sno':'','inn':null,'colour':'red'", V5});
}

static void gives_a_v4_item_the_only_rate_that_is_named(void **state)
{
#define UNTAXED "{'name':'x','price':122,'quantity':1}"
#define VATS(more) ",'vats':[{'type':'vat22'}" more "]"
    TRIALS({WITH_ITEMS(UNTAXED, 122) VATS(""), V4, .warnings = "items/0/vat",
            .item = "1199=11 1200=2200"},
           {WITH_ITEMS(UNTAXED, 122) VATS(""), V5, .faults = "items/0/vat"},
           {WITH_ITEMS(UNTAXED, 122) VATS(",{'type':'none'}"), V4, .faults = "items/0/vat"},
           {WITH_ITEMS(UNTAXED "," LINE("'price':1,'quantity':1"), 123) VATS(""), V4,
            .faults = "items/0/vat"});
}

static void forms_a_partners_odd_phone_as_given(void **state)
{
    TRIALS({WITH_ITEM("'supplier_info':{'inn':'" TRIAL_INN
                      "','phones':['900','495-12-34','375291234567']}"),
            V4,
            .warnings = "items/0/supplier_info/phones/0 items/0/supplier_info/phones/1 "
                        "items/0/supplier_info/phones/2",
            .item = "1224{1171='900' 1171='4951234' 1171='375291234567'}"});
}

static void leaves_out_what_a_receipt_can_spare(void **state)
{
#define AGENT "'agent_info':{'type':'paying_agent','paying_agent':{'phones':['+1']}}"
#define AGENCY AGENT ",'supplier_info':{'inn':'" TRIAL_INN "'}"
#define PHONES ",'supplier_info':{'phones':['+2']}"
    static const struct trial spared[] = {
        {PLAIN PHONES, V4, .warnings = "supplier_info"},
        {PLAIN ",'additional_user_props':{'name':'x','value':''}", V5,
         .warnings = "additional_user_props"},
        {WITH_ITEM(AGENCY) "," AGENT PHONES, V4, .formats = FORMAT_12, .item = "1222=4",
         .warnings = "agent_info/type agent_info supplier_info"},
    };
    static const uint16_t absent[] = {TAG_RECEIPT_AGENT_ROLE, TAG_AGENT, TAG_SUPPLIER,
                                      TAG_USER_ATTRIBUTE};
    struct arena arena = {0};
    struct command command;

    trial_check(spared, COUNT_OF(spared));
    for (size_t i = 0; i < COUNT_OF(spared); i++) {
        trial_run(&command, &arena, &spared[i]);
        for (size_t j = 0; j < COUNT_OF(absent); j++)
            assert_false(tlv_has(command.receipt, absent[j]));
    }
    TRIALS({WITH_ITEM(AGENCY) "," AGENT, V4, .formats = FORMAT_105, .tags = "1057=4"},
           {WITH_ITEMS("{" TEA "," AGENCY "},{" TEA "}", 600) "," AGENT, V4, .formats = FORMAT_12,
            .faults = "agent_info/type"});
    arena_clear(&arena);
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
        cmocka_unit_test(takes_a_choices_number_in_quotes),
        cmocka_unit_test(warns_of_a_fiscal_key_at_the_wrong_level),
        cmocka_unit_test(gives_a_v4_item_the_only_rate_that_is_named),
        cmocka_unit_test(forms_a_partners_odd_phone_as_given),
        cmocka_unit_test(leaves_out_what_a_receipt_can_spare),
        cmocka_unit_test(takes_a_numeric_external_id_as_its_digits),
        cmocka_unit_test(keeps_a_callback_address_or_warns_of_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
