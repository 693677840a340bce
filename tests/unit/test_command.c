/* The command around a receipt, and how faults are reported. */
#include "trial.h"

#include "notation.h"

#define HEAD "'pool':'main','external_id':'a1','operation':'sell'"

static void reads_the_plain_command_into_exactly_these_tags(void **state)
{
    struct arena arena = {0};
    struct command command;

    trial_run(&command, &arena,
              &(struct trial){PLAIN, "'correlation_id':'c-1','timestamp':'whenever'"});
    assert_int_equal(command.faults.count + command.warnings.count, 0);
    assert_string_equal(command.pool, "main");
    assert_string_equal(command.external_id, "a1");
    assert_string_equal(command.correlation_id, "c-1");
    assert_null(command.callback_url);
    assert_true(bytes_equal(
        command.receipt,
        notation_read(&arena, "1008='b@example.com' 1020=30000 1054=1 1059{1023=~2 1030='Чай' "
                              "1043=30000 1079=15000 1199=11 1200=5410 1212=1 1214=4 2108=0} "
                              "1081=30000 1115{1119{1120=5410 1199=11}}")));
    arena_clear(&arena);
}

static void keeps_an_external_id_byte_for_byte(void **state)
{
    struct arena arena = {0};
    const char *ids[] = {" ", " Заказ «1» 😀\u0306 ", trial_repeat(&arena, "я", "", 128),
                         trial_repeat(&arena, "я", "", 129), ""};
    struct command command;

    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const char *whole = arena_format(
            &arena, "{'pool':'main','external_id':'%s','operation':'sell','receipt':{" PLAIN "}}",
            ids[i]);

        trial_run(&command, &arena, &(struct trial){.whole = whole});
        assert_true(text_equal(command.external_id, i < 3 ? ids[i] : NULL));
        assert_int_equal(command.faults.count, i < 3 ? 0 : 1);
        assert_string_equal(command.pool, "main");
    }
    arena_clear(&arena);
}

static void knows_the_operations(void **state)
{
    TRIALS({PLAIN, .operation = "sell_refund", .tags = "1054=2"},
           {PLAIN, .operation = "buy", .tags = "1054=3"},
           {PLAIN, .operation = "buy_refund", .tags = "1054=4"},
           {PLAIN, .operation = "sale", .faults = "/operation"},
           {PLAIN, .operation = "unknown", .faults = "/operation"});
}

static void refuses_what_is_not_a_command(void **state)
{
    TRIALS({.whole = "[]", .faults = ""}, {.whole = "null", .faults = ""},
           {.whole = "{}", .faults = "/pool /external_id /operation"},
           {.whole = "{" HEAD "}", .faults = "/receipt"},
           {.whole = "{" HEAD ",'receipt':[]}", .faults = "/receipt"},
           {"", .faults = "payments client items"},
           {PLAIN, "'correction':{}", .faults = "/correction"},
           {.whole = "{'pool':1,'external_id':1,'operation':'sell','receipt':{" PLAIN "}}",
            .faults = "/pool /external_id"});
}

static void reads_a_schedule_and_a_cancel(void **state)
{
    TRIALS({PLAIN, "'slot':'rack1/7','after':'a0','priority':9"},
           {PLAIN, "'slot':false,'priority':10", .faults = "/slot /priority"},
           {PLAIN, "'after':'a1'", .faults = "/after", .says = "own external_id"},
           {.whole = "{'pool':'main','operation':'cancel','priority':1}",
            .faults = "/priority /external_id"});
}

static void refuses_what_is_not_supported(void **state)
{
    TRIALS({WITH_ITEM("'wholesale':true"), .faults = "items/0/wholesale"},
           {WITH_ITEM("'wholesale':false")},
           {PLAIN, "'use_tspiot':true,'permissive_mode':true", .dialect = DIALECT_ATOL_V5,
            .warnings = "/use_tspiot /permissive_mode"},
           {WITH_ITEM("'mark_code':{'short':'1'}"), "'use_tspiot':true,'permissive_mode':true",
            .dialect = DIALECT_ATOL_V5, .faults = "/use_tspiot /permissive_mode"},
           {PLAIN, "'use_tspiot':false", .dialect = DIALECT_ATOL_V5});
}

static void refuses_unknown_keys_by_pointer(void **state)
{
    struct arena arena = {0};

    TRIALS({PLAIN, "'service':{}", .faults = "/service"}, {PLAIN ",'totl':null", .faults = "totl"},
           {WITH_ITEM("'tax':'vat22'"), .faults = "items/0/tax"},
           {PLAIN, "'a/b~c':1,'':1", .faults = "/a~1b~0c /"},
           {PLAIN, arena_format(&arena, "'%s':1", trial_repeat(&arena, "я", "", 5000)),
            .faults = arena_format(&arena, "/%s", trial_repeat(&arena, "я", "", 32))});
    arena_clear(&arena);
}

static void lists_every_fault_once(void **state)
{
    TRIALS(
        {"'client':{'email':'nobody'},'company':{'inn':'5544332219','sno':'x'},'items':[" LINE(
             "'price':'1','quantity':1") ",7," LINE("'price':2,'quantity':2,'sum':5") ","
                                                                                      "{'price':1,'"
                                                                                      "quantity':1}"
                                                                                      "],'total':1,"
                                                                                      "'payments':["
                                                                                      "{'type':1,'"
                                                                                      "sum':2}]",
         .faults = "client/email company/sno items/0/price items/1 items/3/name items/3/vat "
                   "items/2/sum payments company/inn"},
        {"'client':'b@example.com'," ITEMS "," PAID(300), .faults = "client"},
        {BUYER ",'items':{}," PAID(300), .faults = "items"},
        {BUYER "," ITEMS ",'payments':5", .faults = "payments"},
        {WITH_ITEMS("{'name':'x','price':1,'quantity':1,'vat':'none'}", 1),
         .faults = "items/0/vat"},
        {WITH_ITEM("'agent_info':{'type':'another'},'supplier_info':1"),
         .faults = "items/0/supplier_info"},
        {WITH_ITEM("'mark_code':{'ean8':'1'}"), .formats = FORMAT_105,
         .faults = "items/0/mark_code/ean8"},
        {WITH_ITEMS("{'measure':-1,'payment_method':1,'payment_object':0},{" TEA "}", 1),
         .faults = "items/0/measure items/0/payment_method items/0/payment_object items/0/name "
                   "items/0/price items/0/quantity items/0/vat"});
}

static void only_counts_faults_past_the_limit(void **state)
{
    struct arena arena = {0};
    struct buffer out = {0};
    struct command command;
    struct json *json;
    struct error error;

    trial_run(&command, &arena,
              &(struct trial){
                  arena_format(&arena, WITH_ITEMS("%s", 1), trial_repeat(&arena, "1", ",", 150))});
    assert_int_equal(command.faults.count, 150);
    notes_write(&out, NULL, &command.faults);
    assert_true(json_parse(buffer_bytes(&out), &json, &error));
    assert_int_equal(json_count(json), NOTES_MAX);
    assert_string_equal(json_text(json_get(json_at(json, 99), "pointer")), "/receipt/items/99");
    assert_string_equal(json_text(json_get(json_at(json, 99), "detail")), "must be an object");
    json_free(json);
    buffer_clear(&out);
    arena_clear(&arena);
}

static void takes_from_the_pool_what_the_receipt_leaves_out(void **state)
{
    const struct seller full = {TRIAL_INN, "patent", "s@example.com", "shop.example", "Иванова"};

    TRIALS({PLAIN, .seller = &full,
            .tags = "1055=32 1117='s@example.com' 1187='shop.example' 1021='Иванова'"},
           {PLAIN ",'cashier':'Петров','company':{'inn':'" TRIAL_INN
                  "','sno':'osn','email':'o@example.com','payment_address':'other'}",
            .seller = &full, .tags = "1055=1 1117='o@example.com' 1187='other' 1021='Петров'"},
           {PLAIN ",'company':{'inn':'5544332219'}", .faults = "company/inn", .says = TRIAL_INN},
           {PLAIN ",'internet':true", .seller = &full, .tags = "1125=1"},
           {PLAIN ",'internet':true", .warnings = "internet"});
}

static void names_the_setting_that_a_receipt_could_not_carry(void **state)
{
    static const struct {
        struct seller seller;
        const char *setting;
    } cases[] = {
        {{"1234567895"}, "inn "},
        {{"0000000000"}, "inn "},
        {{""}, "inn "},
        {{TRIAL_INN, .sno = "usn"}, "sno must be one of: osn, "},
        {{TRIAL_INN, .email = "shop"}, "email "},
        {{TRIAL_INN, .email = ""}, "email "},
        {{TRIAL_INN, .payment_address = ""}, "payment_address "},
        {{TRIAL_INN, .cashier = "茶"}, "cashier "},
    };
    struct error error;

    assert_true(seller_check(&(struct seller){"123456789047", "osn", "a@b", "c", "Д"}, &error));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(seller_check(&cases[i].seller, &error));
        assert_memory_equal(error.text, cases[i].setting, strlen(cases[i].setting));
    }
}

static void refuses_what_a_drive_has_no_room_for(void **state)
{
    struct arena arena = {0};
    const char *long_text = trial_repeat(&arena, "я", "", 256);
    const char *line = arena_format(
        &arena, "{'name':'%.192s','price':0,'quantity':1,'vat':{'type':'none'}}", long_text);
    const char *lines = trial_repeat(&arena, line, ",", 212);
    const char *sector = arena_format(
        &arena, "{'federal_id':'030','date':'21.11.2023','number':'1','value':'%s'}", long_text);
    const char *phones = trial_repeat(&arena, "'+79000000000'", ",", 20);

    /* 212 items of 140 bytes, 32 bytes of other tags and the marker's 32 leave 256. */
    TRIALS(
        {arena_format(&arena, WITH_ITEMS("%s", 0) ",'company':{'location':'%.504s'}", lines,
                      long_text)},
        {arena_format(&arena, WITH_ITEMS("%s", 0) ",'company':{'location':'%.506s'}", lines,
                      long_text),
         .faults = "items", .says = "30001"},
        {arena_format(&arena, WITH_ITEMS("%s", 0), trial_repeat(&arena, "{}", ",", 1001)),
         .faults = "items", .says = "1000"},
        {arena_format(&arena, WITH_ITEM("'sectoral_item_props':[%s]"),
                      trial_repeat(&arena, sector, ",", 4)),
         .faults = "items/0", .says = "1024"},
        {arena_format(
             &arena, WITH_ITEM("'supplier_info':{'inn':'" TRIAL_INN "','name':'%s','phones':[%s]}"),
             long_text, phones),
         .faults = "items/0/supplier_info", .says = "512"});
    arena_clear(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_the_plain_command_into_exactly_these_tags),
        cmocka_unit_test(keeps_an_external_id_byte_for_byte),
        cmocka_unit_test(knows_the_operations),
        cmocka_unit_test(reads_a_schedule_and_a_cancel),
        cmocka_unit_test(refuses_what_is_not_a_command),
        cmocka_unit_test(refuses_what_is_not_supported),
        cmocka_unit_test(refuses_unknown_keys_by_pointer),
        cmocka_unit_test(lists_every_fault_once),
        cmocka_unit_test(only_counts_faults_past_the_limit),
        cmocka_unit_test(takes_from_the_pool_what_the_receipt_leaves_out),
        cmocka_unit_test(names_the_setting_that_a_receipt_could_not_carry),
        cmocka_unit_test(refuses_what_a_drive_has_no_room_for),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
