/* Every field of a receipt, and the formats that have it. */
#include "trial.h"

#include "fiscal/measure.h"

#define CLIENT(members) "'client':{" members "}," ITEMS "," PAID(300)
#define NAMED(name)                                                                                \
    WITH_ITEMS("{'name':'" name "','price':1,'quantity':1,'vat':{'type':'none'}}", 1)
#define SUPPLIER "'supplier_info':{'inn':'" TRIAL_INN "'}"
#define SECTOR "[{'federal_id':'030','date':'21.11.2023','number':'1944','value':'UUID=1&Time=2'}]"
#define SECTOR_TAGS "{1262='030' 1263='21.11.2023' 1264='1944' 1265='UUID=1&Time=2'}"
#define GS1M "'mark_code':{'gs1m':'MDEdOTP/'}"
#define BASIS(type, date) "'correction_info':{'type':'" type "','base_date':'" date "'}"
#define TOTALS(vats) BASIS("self", "01.01.2027") "," PAID(122) ",'vats':[" vats "]"

static void takes_one_contact_for_the_buyer(void **state)
{
    static const char russian[] = "1008='+79000000000'";

    TRIALS(
        {CLIENT("'phone':'+7 (900) 000-00-00'"), .tags = russian},
        {CLIENT("'phone':'8\u00A0900\u2011000–00.00'"), .tags = russian},
        {CLIENT("'phone':'79000000000'"), .tags = russian},
        {CLIENT("'phone':'9000000000','email':''"), .tags = russian},
        {CLIENT("'email':'none','phone':'+375291234567'"), .tags = "1008='+375291234567'"},
        {CLIENT("'phone':'+79000000000','email':'b@example.com'"), .tags = "1008='b@example.com'"},
        {CLIENT("'phone':'ask','email':' Иван@почта.рф '"), .tags = "1008='Иван@почта.рф'"},
        {CLIENT("'phone':'375291234567'"), .faults = "client/phone"},
        {CLIENT("'phone':'+7900'"), .faults = "client/phone"},
        {CLIENT("'phone':'+7900000000000000000000'"), .faults = "client/phone"},
        {CLIENT("'phone':'+79000000000 доб. 1'"), .faults = "client/phone"},
        {CLIENT("'email':'a@b@c'"), .faults = "client/email"},
        {CLIENT("'email':'@b'"), .faults = "client/email"},
        {CLIENT("'email':'a b@c'"), .faults = "client/email"},
        {CLIENT("'email':'é@example.com'"), .faults = "client/email"},
        {CLIENT("'name':'Иван'"), .faults = "client", .says = "an email or a phone"});
}

static void forms_none_for_a_contact_unless_paid_over_the_internet(void **state)
{
#define INTERNET ",'internet':true,'company':{'payment_address':'x'}"
    TRIALS({CLIENT("'email':'none'"), .tags = "1008='none'"},
           {CLIENT("'email':'','phone':'None\\n'"), .tags = "1008='none'"},
           {CLIENT("'email':'none','phone':'none'") ",'internet':false", .tags = "1008='none'"},
           {CLIENT("'email':'a@b','phone':'none'") INTERNET, .tags = "1008='a@b'"},
           {CLIENT("'email':'none','phone':'x'"), .faults = "client/phone"},
           {CLIENT("'email':'none'") INTERNET, .faults = "client/email", .says = "internet"},
           {CLIENT("'phone':'none'") INTERNET, .faults = "client/phone"});
}

static void never_invents_a_phone(void **state)
{
    static const char *const strangers[] = {"8900123456",  "7900123456", "0291234567",
                                            "8495123456",  "8812123456", "80291234567",
                                            "375291234567"};
    struct arena arena = {0};

    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        const char *body = arena_format(&arena, CLIENT("'phone':'%s'"), strangers[i]);

        TRIALS({body, .faults = "client/phone"},
               {body, .dialect = DIALECT_ATOL_V4, .warnings = "client/phone",
                .tags = arena_format(&arena, "1008='%s'", strangers[i])});
    }
    TRIALS(
        {CLIENT("'phone':'8001234567'"), .tags = "1008='+78001234567'"},
        {CLIENT("'phone':'(812) 123-45-67'"), .tags = "1008='+78121234567'"},
        {CLIENT("'phone':'3431234567'"), .tags = "1008='+73431234567'"},
        {CLIENT("'phone':'87011234567'"), .tags = "1008='+77011234567'"},
        {CLIENT("'phone':'+81312345678'"), .tags = "1008='+81312345678'"},
        {CLIENT("'phone':'+7900123456'"), .warnings = "client/phone", .tags = "1008='+7900123456'"},
        {CLIENT("'phone':'+779001234567'"), .warnings = "client/phone",
         .tags = "1008='+779001234567'"},
        {CLIENT("'phone':'+89001234567'"), .warnings = "client/phone",
         .tags = "1008='+79001234567'"},
        {CLIENT("'phone':'+376123456'"), .faults = "client/phone", .says = "10 to 15 digits"});
    arena_clear(&arena);
}

static void strips_what_pasting_leaves_around_a_contact(void **state)
{
    TRIALS({CLIENT("'email':'a@b\\r\\n'"), .tags = "1008='a@b'"},
           {CLIENT("'email':'\\ufeff\\u202aa@почта\\u202c\\u00a0'"), .tags = "1008='a@почта'"},
           {CLIENT("'email':'a\\u202c@b'"), .faults = "client/email"},
           {CLIENT("'email':'\\u200b','phone':'\\u202a+7 \\u2066900 1234567\\u202c\\n'"),
            .tags = "1008='+79001234567'"});
}

static void forms_a_cashiers_inn_only_beside_a_name(void **state)
{
    static const struct seller staffed = {TRIAL_INN, .cashier = "Иванова"};
    static const char body[] = PLAIN ",'cashier_inn':'123456789047'";
    struct arena arena = {0};
    struct command command;

    TRIALS({body, .seller = &staffed, .warnings = "cashier_inn",
            .tags = "1021='Иванова' 1203='123456789047'"},
           {body, .warnings = "cashier_inn", .says = "left out"});
    trial_run(&command, &arena, &(struct trial){body});
    assert_false(tlv_has(command.receipt, TAG_CASHIER_INN));
    arena_clear(&arena);
}

static void passes_a_sector_value_unchanged_or_refuses_it(void **state)
{
#define VALUED(value)                                                                              \
    WITH_ITEM("'sectoral_item_props':[{'federal_id':'030','date':'21.11.2023','number':'1','"      \
              "value':'" value "'}]")
    TRIALS(
        {VALUED("a\\u001db"), .faults = "items/0/sectoral_item_props/0/value"},
        {VALUED("é"), .dialect = DIALECT_ATOL_V5, .faults = "items/0/sectoral_item_props/0/value"},
        {VALUED("a=Ёж"), .item = "1260{1262='030' 1263='21.11.2023' 1264='1' 1265='a=Ёж'}"});
}

static void counts_text_in_characters_and_substitutes_readably(void **state)
{
    struct arena arena = {0};
    const char *most = trial_repeat(&arena, "я", "", 127);

    TRIALS({arena_format(&arena, NAMED("%sя"), most),
            .item = arena_format(&arena, "1030='%sя'", most)},
           {arena_format(&arena, NAMED("%sяя"), most), .faults = "items/0/name", .says = "129"},
           {arena_format(&arena, NAMED("%s…"), most), .warnings = "items/0/name",
            .item = arena_format(&arena, "1030='%s?'", most)},
           {arena_format(&arena, NAMED("%s«»"), most), .faults = "items/0/name"},
           {NAMED("«Чай» — 5 ₽ 😀"), .warnings = "items/0/name",
            .says = "\"Чай\" - 5 руб. ?", .item = "1030='\"Чай\" - 5 руб. ?'"},
           {NAMED(" Чай "), .item = "1030=' Чай '"},
           {NAMED(" "), .faults = "items/0/name", .says = "blank"},
           {NAMED("\u00A0\u200B"), .faults = "items/0/name", .says = "blank"});
    arena_clear(&arena);
}

static void carries_the_fields_of_both_formats(void **state)
{
    for (unsigned formats = FORMAT_105; formats <= FORMAT_12; formats++)
        TRIALS(
            {CLIENT("'email':'a@b','name':'ООО Ёж','inn':'" TRIAL_INN
                    "'") ",'company':{'location':'Москва','payment_address':'shop.example'},"
                         "'cashier':'Иванова','cashier_inn':'123456789047','device_number':'7','"
                         "internet':true,'timezone':2,"
                         "'additional_check_props':'3449555941','additional_user_props':{'name':'"
                         "order','value':'17'},"
                         "'cashless_payments':[{'sum':100,'method':1,'id':'a'},{'sum':200,'method':"
                         "255,'id':'b','additional_info':'c'}]",
             .formats = formats,
             .tags = "1256{1227='ООО Ёж' 1228='" TRIAL_INN
                     "'} 1009='Москва' 1021='Иванова' 1203='123456789047' 1036='7' 1125=1 1011=2 "
                     "1192='3449555941' 1084{1085='order' 1086='17'} 1234{1235{1082=10000 1236=1 "
                     "1237='a'} 1235{1082=20000 1236=255 1237='b' 1238='c'}}"},
            {WITH_ITEM(
                 "'user_data':'mdlp','excise':1.5,'country_code':'51 ','declaration_number':'10/1',"
                 "'agent_info':{'type':'bank_paying_agent','paying_agent':{'operation':'Перевод','"
                 "phones':['+900','89000000001']},"
                 "'receive_payments_operator':{'phones':['+2']},'money_transfer_operator':{'phones'"
                 ":['+3'],'name':'Банк','address':'Тверь','inn':'" TRIAL_INN "'}},"
                 "'supplier_info':{'inn':'000000000000','name':'Ltd','phones':['+4','']}"),
             .formats = formats,
             .item = "1191='mdlp' 1229=150 1230='51' 1231='10/1' 1222=1 1223{1005='Тверь' "
                     "1016='" TRIAL_INN "' 1026='Банк' 1044='Перевод' "
                     "1073='+900' 1073='+79000000001' 1074='+2' 1075='+3'} 1224{1171='+4' "
                     "1225='Ltd'} 1226='000000000000'"});
}

static void refuses_fields_that_are_wrong_or_lack_their_partner(void **state)
{
    TRIALS(
        {CLIENT("'email':'a@b','inn':'1234567895'"), .faults = "client/inn", .says = "check digit"},
        {CLIENT("'email':'a@b','inn':1234567894"), .faults = "client/inn"},
        {CLIENT("'email':'a@b','birthdate':'31.12.0989'"), .faults = "client/birthdate"},
        {CLIENT("'email':'a@b','birthdate':'30.02.2000','citizenship':'RUS'"),
         .faults = "client/birthdate client/citizenship"},
        {PLAIN ",'cashier':'x','cashier_inn':'" TRIAL_INN "'", .faults = "cashier_inn"},
        {PLAIN ",'timezone':12,'internet':1", .faults = "timezone internet"},
        {PLAIN ",'additional_check_props':'12345678901234567'", .faults = "additional_check_props"},
        {PLAIN ",'additional_user_props':{'name':'x'}", .faults = "additional_user_props/value"},
        {PLAIN ",'supplier_info':{'phones':['+1']}", .warnings = "supplier_info"},
        {PLAIN ",'cashless_payments':[{'sum':1,'method':1,'id':'a'}]",
         .warnings = "cashless_payments"},
        {BUYER
         "," ITEMS
         ",'payments':[{'type':0,'sum':300}],'cashless_payments':[{'sum':300,'method':1,'id':'a'}]",
         .faults = "cashless_payments"},
        {WITH_ITEM("'agent_info':{'type':'attorney'}"), .faults = "items/0/supplier_info"},
        {WITH_ITEM("'supplier_info':{'name':'x','phones':['x']}"),
         .faults = "items/0/supplier_info/phones/0 items/0/supplier_info/inn"},
        {WITH_ITEM("'payment_object':28"), .faults = "items/0/payment_object",
         .says = "11, 12, 13"},
        {WITH_ITEM("'measure':1"), .faults = "items/0/measure"},
        {WITH_ITEMS("{" TEA ",'payment_method':'credit_payment'},{" TEA "}", 600),
         .warnings = "items/0/payment_method"});
}

/* The names, with a space after each, stand for 1 and on, by adding 1 or by doubling. */
static void check_names(const char *before, const char *after, uint16_t tag, const char *names,
                        bool doubles)
{
    struct arena arena = {0};

    for (int number = 1; *names != '\0'; number += doubles ? number : 1) {
        int length = (int)strcspn(names, " ");
        const char *body = arena_format(&arena, "%s'%.*s'%s", before, length, names, after);
        const char *tags = arena_format(&arena, "%d=%d", tag, number);

        if (tag == TAG_TAX_SYSTEM)
            TRIALS({arena_format(&arena, PLAIN ",%s", body), .tags = tags});
        else
            TRIALS({arena_format(&arena, WITH_ITEM("%s"), body), .item = tags});
        names += length + 1;
    }
    arena_clear(&arena);
}

static void knows_every_enumeration(void **state)
{
    static const int measures[] = {0,  10, 11, 12, 20, 21, 22, 30, 31, 32, 40, 41,
                                   42, 50, 51, 70, 71, 72, 73, 80, 81, 82, 83};
    struct arena arena = {0};

    check_names("'company':{'sno':", "}", TAG_TAX_SYSTEM,
                "osn usn_income usn_income_outcome envd esn patent ", true);
    check_names(SUPPLIER ",'agent_info':{'type':", "}", TAG_AGENT_ROLE,
                "bank_paying_agent bank_paying_subagent paying_agent paying_subagent attorney "
                "commission_agent another ",
                true);
    check_names(
        "'payment_method':", "", TAG_PAYMENT_METHOD,
        "full_prepayment prepayment advance full_payment partial_payment credit credit_payment ",
        false);
    check_names("'payment_object':", "", TAG_PAYMENT_OBJECT,
                "commodity excise job service gambling_bet gambling_prize lottery lottery_prize "
                "intellectual_activity payment agent_commission award another "
                "property_right non-operating_gain insurance_premium sales_tax resort_fee deposit "
                "expense pension_insurance_ip pension_insurance "
                "medical_insurance_ip medical_insurance social_insurance casino_payment ",
                false);
    for (int object = 1; object <= 33; object += object == 27 ? 3 : 1)
        TRIALS({arena_format(&arena, WITH_ITEM("'payment_object':%d"), object),
                .item = arena_format(&arena, "1212=%d", object)});
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        TRIALS(
            {arena_format(&arena, WITH_ITEM("'measure':%d"), measures[i]),
             .item = arena_format(&arena, "2108=%d", measures[i])},
            {arena_format(&arena, WITH_ITEM("'measurement_unit':'%s'"), measure_name(measures[i])),
             .item = arena_format(&arena, "2108=%d", measures[i])});
    arena_clear(&arena);
}

static void translates_units_and_warns_of_a_loss(void **state)
{
    TRIALS(
        {WITH_ITEM("'measurement_unit':'ШТ.'"), .formats = FORMAT_12, .item = "2108=0 1197='ШТ.'"},
        {WITH_ITEM("'measurement_unit':'кг'"), .formats = FORMAT_12, .item = "2108=11"},
        {WITH_ITEM("'measurement_unit':'упак'"), .formats = FORMAT_105, .item = "1197='упак'"},
        {WITH_ITEM("'measurement_unit':'упак'"), .formats = FORMAT_12, .item = "2108=255",
         .warnings = "items/0/measurement_unit"},
        {WITH_ITEM("'measure':41"), .formats = FORMAT_105, .item = "1197='л'"},
        {WITH_ITEM("'measure':255"), .formats = FORMAT_12, .item = "2108=255"},
        {WITH_ITEM("'measure':255"), .formats = FORMAT_105, .warnings = "items/0/measure"},
        {WITH_ITEM("'measure':0,'measurement_unit':'кг'"), .faults = "items/0/measurement_unit"});
}

static void carries_a_field_of_one_format_or_refuses_it_by_name(void **state)
{
    static const struct trial cases[] = {
        {CLIENT("'email':'a@b','birthdate':'31.12.1960','citizenship':'643','document_code':'21','"
                "document_data':'45 00','address':'Тверь'"),
         .formats = FORMAT_12,
         .tags = "1256{1243='31.12.1960' 1244='643' 1245='21' 1246='45 00' 1254='Тверь'}",
         .faults = "client/birthdate client/citizenship client/document_code client/document_data "
                   "client/address"},
        {PLAIN
         ",'operating_check_props':{'name':'0','value':'x','timestamp':'02.01.1970 00:00:01'}",
         .formats = FORMAT_12, .tags = "1270{1271=0 1272='x' 1273=@86401}",
         .faults = "operating_check_props"},
        {PLAIN ",'sectoral_check_props':" SECTOR, .formats = FORMAT_12, .tags = "1261" SECTOR_TAGS,
         .faults = "sectoral_check_props/0"},
        {WITH_ITEM("'sectoral_item_props':" SECTOR), .formats = FORMAT_12,
         .item = "1260" SECTOR_TAGS, .faults = "items/0/sectoral_item_props/0"},
        {WITH_ITEM("'payment_object':32"), .formats = FORMAT_12, .item = "1212=32",
         .faults = "items/0/payment_object"},
        {WITH_ITEM(GS1M), .formats = FORMAT_12, .item = "2000=x30311d3933ff 2003=1 2102=0",
         .faults = "items/0/mark_code/gs1m"},
        {WITH_ITEM("'mark_code':{'ean13':'4600000000008'}"), .formats = FORMAT_12,
         .item = "1163{1302='4600000000008'}", .faults = "items/0/mark_code"},
        {WITH_ITEM("'nomenclature_code':'44 4d 00 FF'"), .formats = FORMAT_105,
         .item = "1162=x444d00ff", .faults = "items/0/nomenclature_code"},
        {PLAIN ",'agent_info':{'type':'paying_agent','paying_agent':{'phones':['+1']}},'supplier_"
               "info':{'phones':['+2']}",
         .formats = FORMAT_105, .tags = "1057=4 1223{1073='+1'} 1224{1171='+2'}",
         .faults = "agent_info/type"},
    };

    for (const struct trial *one = cases; one < cases + COUNT_OF(cases); one++)
        TRIALS({one->body, .formats = one->formats, .tags = one->tags, .item = one->item},
               {one->body, .formats = FORMAT_ANY, .tags = one->tags, .item = one->item},
               {one->body, .formats = FORMAT_ANY & ~one->formats, .faults = one->faults,
                .says = "the pool's drives have"});
    TRIALS({WITH_ITEM(GS1M ",'nomenclature_code':'00'"), .faults = "items/0/nomenclature_code",
            .says = "the rest of the receipt"});
}

static void passes_codes_through_as_bytes(void **state)
{
    struct arena arena = {0};

    TRIALS(
        {WITH_ITEM(
             "'mark_code':{'short':'0\\u001d '},'mark_processing_mode':'0','planned_status':255"),
         "'ism_optional':true", .item = "2000=x301d20 2003=255", .tags = "60001=1"},
        {WITH_ITEM(GS1M ",'measure':11"), .item = "2003=2"},
        {WITH_ITEM(GS1M), .operation = "sell_refund", .item = "2003=3"},
        {WITH_ITEM(GS1M ",'mark_quantity':{'numerator':1,'denominator':4}"),
         .operation = "sell_refund", .item = "2003=4 1291{1293=1 1294=4}"},
        {WITH_ITEM(GS1M), .operation = "buy", .warnings = "items/0/planned_status",
         .item = "2003=255"},
        {WITH_ITEM(GS1M), .operation = "buy_refund", .warnings = "items/0/planned_status",
         .item = "2003=255"},
        {WITH_ITEM(GS1M ",'planned_status':255"), .operation = "buy", .item = "2003=255"},
        {WITH_ITEM("'mark_code':{'unknown':'x'}"), .item = "1163{1300='x'}"},
        {WITH_ITEM("'mark_code':{'ean8':'46000007'}"), .item = "1163{1301='46000007'}"},
        {WITH_ITEM("'mark_code':{'itf14':'14600000000005'}"),
         .item = "1163{1303='14600000000005'}"},
        {WITH_ITEM("'mark_code':{'gs10':'01x'}"), .item = "1163{1304='01x'}"},
        {WITH_ITEM("'mark_code':{'fur':'RU-430302-ABC1234567'}"),
         .item = "1163{1307='RU-430302-ABC1234567'}"},
        {WITH_ITEM("'mark_code':{'egais20':'ABCDEFGHIJKLMNOPQRSTUVW'}"),
         .item = "1163{1308='ABCDEFGHIJKLMNOPQRSTUVW'}"},
        {WITH_ITEM("'mark_code':{'egais30':'ABCDEFGHIJKLMN'}"),
         .item = "1163{1309='ABCDEFGHIJKLMN'}"},
        {WITH_ITEM("'mark_code':{'gs1m':'not base64'}"), .faults = "items/0/mark_code/gs1m"},
        {WITH_ITEM("'mark_code':{'gs10':'x','short':'y'}"), .faults = "items/0/mark_code"},
        {WITH_ITEM("'mark_code':{'gs10':'01\\u001d10'}"), .item = "1163{1304=x30311d3130}"},
        {WITH_ITEM("'mark_code':{'gs10':'01é'}"), .faults = "items/0/mark_code/gs10"},
        {WITH_ITEM("'mark_code':{'unknown':'1\\n'}"), .faults = "items/0/mark_code/unknown"},
        {WITH_ITEM("'mark_processing_mode':'0'"), .warnings = "items/0/mark_processing_mode"},
        {WITH_ITEM("'planned_status':1"), .warnings = "items/0/planned_status"},
        {WITH_ITEM("'mark_quantity':{'numerator':1,'denominator':2}"),
         .faults = "items/0/mark_code"},
        {WITH_ITEM(GS1M ",'mark_quantity':{'numerator':2,'denominator':2}"),
         .faults = "items/0/mark_quantity"},
        {WITH_ITEM(GS1M ",'measure':11,'mark_quantity':{'numerator':1,'denominator':2}"),
         .faults = "items/0/mark_quantity"},
        {arena_format(&arena, WITH_ITEMS("%s", 38400),
                      trial_repeat(&arena, "{" TEA "," GS1M "}", ",", 128))},
        {arena_format(&arena, WITH_ITEMS("%s", 38700),
                      trial_repeat(&arena, "{" TEA "," GS1M "}", ",", 129)),
         .faults = "items", .says = "128"});
    arena_clear(&arena);
}

static void builds_a_product_code_from_a_scanned_one(void **state)
{
    TRIALS({WITH_ITEM("'nomenclature_code':'0000000000258'"), .item = "1162=x450d000000000102"},
           {WITH_ITEM("'nomenclature_code':'010000000000025821AAAAAAAAAAAAB91ffd092xyz'"),
            .item = "1162=x444d00000000010241414141414141414141414142"},
           {WITH_ITEM("'nomenclature_code':'00000000000258AAAAAAAAAABwxyz'"),
            .item = "1162=x444d00000000010241414141414141414141422020"},
           {WITH_ITEM("'nomenclature_code':'010000000000025821AAAA'"),
            .faults = "items/0/nomenclature_code"},
           {WITH_ITEM("'nomenclature_code':'010000000000025821AAAAA93wxyz'"),
            .faults = "items/0/nomenclature_code"},
           {WITH_ITEM("'nomenclature_code':'44-4D'"), .faults = "items/0/nomenclature_code"});
}

static void corrects_with_items_in_format_12(void **state)
{
    TRIALS({ITEMS "," PAID(300) "," BASIS("self", "02.01.2027"), .operation = "sell_correction",
            .tags = "1054=1 1173=0 1174{1178=@1798848000}"},
           {PLAIN
            ",'correction_info':{'type':'instruction','base_date':'02.01.1970','base_number':'7'}",
            .operation = "buy_refund_correction",
            .tags = "1054=4 1173=1 1174{1178=@86400 1179='7'}"},
           {.whole = "{'pool':'main','external_id':'a1','operation':'sell_refund_correction','"
                     "receipt':{" PLAIN "," BASIS("self", "01.01.2027") "}}",
            .tags = "1054=2 1173=0"},
           {PLAIN "," BASIS("self", "01.01.2027"), .operation = "sell_correction",
            .formats = FORMAT_105, .faults = "/correction/items"},
           {PLAIN "," BASIS("self", "03.01.2027"), .operation = "sell_correction",
            .faults = "/correction/correction_info/base_date", .says = "future"},
           {PLAIN "," BASIS("self", "1.1.27"), .operation = "sell_correction",
            .faults = "/correction/correction_info/base_date"},
           {PLAIN "," BASIS("instruction", "01.01.2027"), .operation = "sell_correction",
            .faults = "/correction/correction_info/base_number"},
           {PLAIN, .operation = "sell_correction", .faults = "/correction/correction_info"},
           {PLAIN "," BASIS("self", "01.01.2027"), .faults = "correction_info"},
           {ITEMS "," PAID(300) ",'internet':true,'company':{'payment_address':'x'}," BASIS(
                "self", "01.01.2027"),
            .operation = "sell_correction", .faults = "/correction/client"});
}

static void corrects_with_totals_in_format_105(void **state)
{
    static const char sale[] = "sell_correction";

    TRIALS({TOTALS("{'type':'vat22','sum':22}"), .operation = "buy_correction",
            .tags = "1054=3 1020=12200 1081=12200 1115{1119{1120=2200 1199=11}}"},
           {TOTALS("{'type':'vat20','sum':10},{'type':'none','sum':62}"), .operation = sale,
            .tags = "1102=1000 1105=6200"},
           {TOTALS("{'type':'none','sum':0}"), .operation = sale, .tags = "1105=12200"},
           {TOTALS("{'type':'vat22','sum':26.84}"), .operation = sale,
            .warnings = "/correction/vats/0/sum", .tags = "1115{1119{1120=2200 1199=11}}"},
           {TOTALS("{'type':'vat22','sum':50},{'type':'none','sum':1}"), .operation = sale,
            .faults = "/correction/vats"},
           {TOTALS("{'type':'vat22','sum':22},{'type':'none','sum':100}"), .operation = sale,
            .warnings = "/correction/vats", .says = "at least 221.94"},
           {TOTALS("{'type':'none','sum':200}"), .operation = sale,
            .warnings = "/correction/vats/0/sum", .says = "122.00 is formed", .tags = "1105=12200"},
           {TOTALS("{'type':'vat22'}"), .operation = sale, .faults = "/correction/vats/0"},
           {TOTALS("{'type':'vat22','sum':22}") ",'total':200", .operation = sale,
            .faults = "/correction/payments"},
           {TOTALS("{'type':'vat22','sum':22}") ",'agent_info':{'type':'another'}",
            .operation = sale, .faults = "/correction/agent_info/type"},
           {TOTALS(""), .operation = sale, .faults = "/correction/items"},
           {TOTALS("{'type':'vat22','sum':22}"), .operation = "sell_refund_correction",
            .faults = "/correction/items"},
           {TOTALS("{'type':'vat22','sum':22}"), .operation = sale, .formats = FORMAT_12,
            .faults = "/correction", .says = "needs its items"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_one_contact_for_the_buyer),
        cmocka_unit_test(forms_none_for_a_contact_unless_paid_over_the_internet),
        cmocka_unit_test(never_invents_a_phone),
        cmocka_unit_test(strips_what_pasting_leaves_around_a_contact),
        cmocka_unit_test(forms_a_cashiers_inn_only_beside_a_name),
        cmocka_unit_test(passes_a_sector_value_unchanged_or_refuses_it),
        cmocka_unit_test(counts_text_in_characters_and_substitutes_readably),
        cmocka_unit_test(carries_the_fields_of_both_formats),
        cmocka_unit_test(refuses_fields_that_are_wrong_or_lack_their_partner),
        cmocka_unit_test(knows_every_enumeration),
        cmocka_unit_test(translates_units_and_warns_of_a_loss),
        cmocka_unit_test(carries_a_field_of_one_format_or_refuses_it_by_name),
        cmocka_unit_test(passes_codes_through_as_bytes),
        cmocka_unit_test(builds_a_product_code_from_a_scanned_one),
        cmocka_unit_test(corrects_with_items_in_format_12),
        cmocka_unit_test(corrects_with_totals_in_format_105),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
