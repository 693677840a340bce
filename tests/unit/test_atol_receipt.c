/* Receipts on their way to the service, and back from its archive. */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "drivers/atol/atol_document.h"
#include "drivers/atol/atol_receipt.h"
#include "fiscal/cp866.h"

/* Tags are written as 1054#1 (a number), 1023*500000 (millionths), 1030'text' and 1059{...}. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the samples */
static const char *add_tags(struct buffer *out, const char *text)
{
    while (*(text += strspn(text, " ")) != '\0' && *text != '}') {
        char *rest;
        uint16_t tag = (uint16_t)strtol(text, &rest, 10);
        char kind = *rest++;

        if (kind == '#' || kind == '*') {
            (kind == '#' ? tlv_put_number : tlv_put_quantity)(out, tag, strtoll(rest, &rest, 10));
            text = rest;
            continue;
        }
        size_t opened = tlv_open(out, tag);
        if (kind == '{') {
            text = add_tags(out, rest) + 1;
        } else {
            char *value = strndup(rest, strcspn(rest, "'"));

            if (tag == TAG_MARK)
                buffer_add_text(out, value);
            else
                cp866_encode(out, value);
            text = rest + strlen(value) + 1;
            free(value);
        }
        tlv_close(out, opened);
    }
    return text;
}

struct sample {
    enum format format;
    const char *tags, *tasks;
    const char *archive; /* the members of its documentTLV, or NULL */
};

#define TEA "1030'Чай' 1079#15000 1023*1000000 1043#15000 1199#11 1200#2705 1214#4 1212#1 2108#0 "
#define TEA_JSON(unit)                                                                             \
    "{'type':'position','name':'Чай','price':150.00,'quantity':1,'amount':150.00,"              \
    "'measurementUnit':'" unit "','paymentMethod':'fullPayment','paymentObject':'commodity',"      \
    "'tax':{'type':'vat22'}"
#define TEA_TLV "'1030':'Чай','1079':150,'1023':1,'1043':150.0,'1199':11,'1214':4,'1212':1"

#define SALE(item) "1054#1 1008'a@b.ru' 1059{" TEA item "} 1081#15000 1020#15000 "
#define SALE_JSON(flags, item)                                                                     \
    "{'type':'sell','electronically':true," flags "'clientInfo':{'emailOrPhone':'a@b.ru'},"        \
    "'items':[" TEA_JSON("piece") item                                                             \
        "}],"                                                                                      \
        "'payments':[{'type':'electronically','sum':150.00}],'total':150.00}"
#define SALE_TLV(item) "'1054':1,'1008':'a@b.ru','1059':[{" TEA_TLV item "}],'1081':150,'1020':150"

#define AGENT                                                                                          \
    "1223{1044'Перевод' 1073'+71' 1073'+72' 1074'+73' 1075'+74' 1026'Банк' 1005'Омск' " \
    "1016'1234567894'} "
#define AGENT_JSON                                                                                 \
    "'payingAgent':{'operation':'Перевод','phones':['+71','+72']},"                         \
    "'receivePaymentsOperator':{'phones':['+73']},'moneyTransferOperator':{'phones':['+74'],"      \
    "'name':'Банк','address':'Омск','vatin':'1234567894'}"
#define AGENT_TLV                                                                                  \
    "'1044':'Перевод','1073':['+71','+72'],'1074':['+73'],'1075':'+74','1026':'Банк',"  \
    "'1005':'Омск','1016':'1234567894  '"

#define SECTOR "{1262'030' 1263'21.11.2023' 1264'1944' 1265'a=b'} "
#define SECTOR_JSON "{'fois':'030','date':'2023.11.21','number':'1944','industryAttribute':'a=b'}"
#define SECTOR_TLV "{'1262':'030','1263':'21.11.2023','1264':'1944','1265':'a=b'}"

#define MARK_JSON(status)                                                                          \
    "'imcType':'auto','imc':'MDEdOTM=','itemEstimatedStatus':'" status "','imcModeProcessing':0"

#define CODE(tag, key, code)                                                                       \
    {                                                                                              \
        FORMAT_12, SALE("1163{" tag "'" code "'}"),                                                \
            SALE_JSON("", ",'productCodes':{'" key "':'" code "'}"),                               \
            SALE_TLV(",'1163':{'" tag "':'" code "'}")                                             \
    }

/* clang-format off */
static const struct sample samples[] = {
    /* The ordinary receipt. */
    {FORMAT_12,
     "1054#1 1055#1 1008'a@b.ru' 1059{" TEA "1197'шт'} 1081#15000 1020#15000 "
     "1115{1119{1199#11 1120#2705}} 1084{1085'kvit' 1086'0123456789abcdef'}",
     "{'type':'sell','electronically':true,'taxationType':'osn',"
     "'clientInfo':{'emailOrPhone':'a@b.ru'},'items':[" TEA_JSON("piece") "},"
     "{'type':'userAttribute','name':'kvit','value':'0123456789abcdef','print':false}],"
     "'payments':[{'type':'electronically','sum':150.00}],'total':150.00}",
     SALE_TLV(",'2108':0") ",'1055':1,'1084':{'1085':'kvit','1086':'0123456789abcdef'}"},

    /* All that format 1.2 has. */
    {FORMAT_12,
     "1054#2 1055#32 1008'+79000000000' 1117's@b.ru' 1187'https://b.ru' 1009'Тверь' 1021'Ёж' "
     "1203'123456789047' 1036'7' 1125#1 1011#2 1192'ref' "
     "1256{1227'Ли' 1228'1234567894' 1243'12.04.1989' 1244'643' 1245'21' 1246'45 01' 1254'Уфа'} "
     "1059{1030'Сыр \"A\\B\"' 1079#830 1023*625000 1043#519 1199#6 1214#1 1212#33 2108#11 1191'x' "
     "1229#5 1230'56' 1231'10/20' 1222#32 " AGENT "1224{1171'+75' 1225'ИП'} 1226'123456789047' "
     "1260" SECTOR "1260" SECTOR "} "
     "1031#100 1081#101 1215#102 1216#103 1217#113 1020#519 1105#519 "
     "1234{1235{1082#100 1236#1 1237'id1' 1238'more'} 1235{1082#1 1236#0 1237'id2'}} "
     "1261" SECTOR "1270{1271#0 1272'op' 1273#1798891205}",
     "{'type':'sellReturn','electronically':true,'taxationType':'patent',"
     "'clientInfo':{'emailOrPhone':'+79000000000','name':'Ли','vatin':'1234567894',"
     "'birthDate':'12.04.1989','citizenship':'643','identityDocumentCode':'21',"
     "'identityDocumentData':'45 01','address':'Уфа'},'companyInfo':{'email':'s@b.ru'},"
     "'operator':{'name':'Ёж','vatin':'123456789047'},'paymentsPlace':'https://b.ru',"
     "'paymentsAddress':'Тверь','machineNumber':'7','internet':true,'timeZone':2,"
     "'industryInfo':[" SECTOR_JSON "],"
     "'operationInfo':{'id':0,'data':'op','dateTime':'2027.01.02 12:00:05'},"
     "'items':[{'type':'position','name':'Сыр \\'A\\\\B\\'','price':8.30,'quantity':0.625,"
     "'amount':5.19,'measurementUnit':'kilogram','paymentMethod':'fullPrepayment',"
     "'paymentObject':'commodityWithMarking','tax':{'type':'none'},'additionalAttribute':'x',"
     "'exciseSum':0.05,'countryCode':'56','customsDeclaration':'10/20',"
     "'agentInfo':{'agents':['commissionAgent']," AGENT_JSON "},"
     "'supplierInfo':{'phones':['+75'],'name':'ИП','vatin':'123456789047'},"
     "'industryInfo':[" SECTOR_JSON "," SECTOR_JSON "]},"
     "{'type':'additionalAttribute','value':'ref','print':false}],"
     "'payments':[{'type':'electronically','sum':1.01},{'type':'prepaid','sum':1.02},"
     "{'type':'credit','sum':1.03},{'type':'other','sum':1.13},{'type':'cash','sum':1.00}],"
     "'paymentsAddInfo':[{'sum':1.00,'paymentMethod':1,'electronicallyId':'id1',"
     "'electronicallyAddInfo':'more'},{'sum':0.01,'paymentMethod':0,'electronicallyId':'id2'}],"
     "'total':5.19}",
     "'1054':2,'1055':32,'1008':'+79000000000','1117':'s@b.ru','1187':'https://b.ru',"
     "'1009':'Тверь','1021':'Ёж','1203':'123456789047','1036':7,'1125':true,'1011':2,'1192':'ref',"
     "'1256':{'1227':'Ли','1228':'1234567894','1243':'12.04.1989','1244':'643','1245':'21',"
     "'1246':'45 01','1254':'Уфа'},"
     "'1059':[{'1030':'Сыр \\'A\\\\B\\'','1079':8.300000000000001,'1023':0.625,'1043':'5.19',"
     "'1199':6,'1214':1,'1212':33,'2108':11,'1191':'x','1229':0.05,'1230':'56 ','1231':'10/20',"
     "'1222':32,'1223':{" AGENT_TLV "},'1224':{'1171':['+75'],'1225':'ИП'},"
     "'1226':'123456789047','1260':[" SECTOR_TLV "," SECTOR_TLV "]}],"
     "'1031':1,'1081':1.01,'1215':1.02,'1216':1.03,'1217':1.13,'1020':5.19,"
     "'1234':{'1235':[{'1082':1,'1236':1,'1237':'id1','1238':'more'},"
     "{'1082':0.01,'1236':0,'1237':'id2'}]},'1261':[" SECTOR_TLV "],"
     "'1270':{'1271':0,'1272':'op','1273':'2027-01-02T12:00:05+03:00'}"},

    /* What only format 1.05 has. */
    {FORMAT_105,
     "1054#3 1008'a@b.ru' 1256{1227'Ли'} 1057#4 " AGENT "1224{1171'+75'} "
     "1059{" TEA "1197'шт' 1162'DM1'} 1031#15000 1020#15000",
     "{'type':'buy','electronically':true,'clientInfo':{'emailOrPhone':'a@b.ru','name':'Ли'},"
     "'agentInfo':{'agents':['payingAgent']," AGENT_JSON "},'supplierInfo':{'phones':['+75']},"
     "'items':[" TEA_JSON("шт") ",'nomenclatureCode':'RE0x'}],"
     "'payments':[{'type':'cash','sum':150.00}],'total':150.00}",
     "'1054':3,'1008':'a@b.ru','1227':'Ли','1057':4," AGENT_TLV ",'1171':['+75'],"
     "'1059':[{" TEA_TLV ",'1197':'шт','1162':'444D31'}],'1031':150,'1020':150"},

    /* A correction without items, and so without a contact. */
    {FORMAT_105,
     "1054#1 1173#1 1174{1178#1798848000 1179'17'} 1031#900 1020#900 1102#1 1103#2 1106#3 1107#4 "
     "1104#5 1105#6 1115{1119{1199#7 1120#7} 1119{1199#12 1120#8}}",
     "{'type':'sellCorrection','electronically':false,'correctionType':'instruction',"
     "'correctionBaseDate':'2027.01.02','correctionBaseNumber':'17',"
     "'payments':[{'type':'cash','sum':9.00}],'total':9.00,'taxes':[{'type':'vat20','sum':0.01},"
     "{'type':'vat10','sum':0.02},{'type':'vat120','sum':0.03},{'type':'vat110','sum':0.04},"
     "{'type':'vat0','sum':0.05},{'type':'none','sum':0.06},{'type':'vat5','sum':0.07},"
     "{'type':'vat122','sum':0.08}]}",
     "'1054':1,'1173':1,'1174':{'1178':'2027-01-02T00:00:00+03:00','1179':'17'},'1031':9,'1020':9,"
     "'1102':0.01,'1103':0.02,'1106':0.03,'1107':0.04,'1104':0.05,'1105':0.06,"
     "'1115':{'1119':[{'1199':7,'1120':0.07},{'1199':12,'1120':0.08}]}"},

    /* A total of nothing still needs a payment. */
    {FORMAT_12,
     "1054#4 1173#0 1174{1178#1798848000} 1008'a@b.ru' 1020#0 "
     "1059{1030'Дар' 1079#0 1023*2000000 1043#0 1199#5 1214#4 1212#4 2108#255}",
     "{'type':'buyReturnCorrection','electronically':true,'clientInfo':{'emailOrPhone':'a@b.ru'},"
     "'correctionType':'self','correctionBaseDate':'2027.01.02','items':[{'type':'position',"
     "'name':'Дар','price':0.00,'quantity':2,'amount':0.00,'measurementUnit':'otherUnits',"
     "'paymentMethod':'fullPayment','paymentObject':'service','tax':{'type':'vat0'}}],"
     "'total':0.00,'payments':[{'type':'electronically','sum':0.00}]}"},

    /* Scanned codes, with a check that must pass, and with one that need not. */
    {FORMAT_12,
     SALE("2000'01\03593' 2003#2 2102#0 1291{1293#1 1294#10}"),
     SALE_JSON("'validateMarkingCodes':true,",
               ",'imcParams':{" MARK_JSON("itemDryForSale") ",'itemFractionalAmount':'1/10'}"),
     SALE_TLV(",'1163':{'1305':'01'},'2102':0,'2106':15,'1291':{'1293':1,'1294':10}")},
    {FORMAT_12,
     SALE("2000'01\03593' 2003#1 2102#0") "60001#1",
     "{'type':'validateMarks','timeout':10000,'waitForResult':false,"
     "'params':[{" MARK_JSON("itemPieceSold") "}]},"
     SALE_JSON("", ",'imcParams':{" MARK_JSON("itemPieceSold") "}")},
    {FORMAT_12,
     SALE("2000'01\03593' 2003#4 2102#0") "60001#1",
     "{'type':'validateMarks','timeout':10000,'waitForResult':false,"
     "'params':[{" MARK_JSON("itemDryReturn")
     ",'itemQuantity':1,'itemUnits':'piece'}]},"
     SALE_JSON("", ",'imcParams':{" MARK_JSON("itemDryReturn") "}")},

    CODE("1300", "undefined", "A-1"),
    CODE("1301", "ean8", "46009333"),
    CODE("1302", "ean13", "4601234567893"),
    CODE("1303", "itf14", "14601234567890"),
    CODE("1304", "gs10", "0104601234567893"),
    CODE("1307", "furs", "RU-401301-AAA0277031"),
    CODE("1308", "egais20", "NU5DBKYDOT17ID980726019"),
    CODE("1309", "egais30", "13622200005881"),
};
/* clang-format on */

static bool encode(const char *tags, enum format format, struct buffer *out, struct fault *fault)
{
    struct buffer receipt = {0};

    add_tags(&receipt, tags);
    bool is_sent = atol_receipt_put(out, buffer_bytes(&receipt), format, fault);
    buffer_clear(&receipt);
    return is_sent;
}

static void each_field_is_spelt_as_the_service_expects(void **state)
{
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        char *expected = requote(samples[i].tasks);
        struct buffer out = {0};
        struct fault fault;

        assert_true(encode(samples[i].tags, samples[i].format, &out, &fault));
        assert_string_equal(buffer_text(&out), expected);
        buffer_clear(&out);
        free(expected);
    }
}

static bool is_in_a_sample(long tag)
{
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        for (const char *kind = "#*'{"; *kind != '\0'; kind++) {
            char spelling[16];

            TEXT_FORMAT(spelling, "%ld%c", tag, *kind);
            if (strstr(samples[i].tags, spelling) != NULL)
                return true;
        }
    }
    return false;
}

static void the_samples_hold_every_tag_that_a_receipt_can_have(void **state)
{
    FILE *header = fopen("src/fiscal/tags.h", "r");
    char line[256];
    int count = 0;

    assert_non_null(header);
    while (fgets(line, sizeof line, header) != NULL) {
        if (strncmp(line, "    TAG_", 8) != 0)
            continue;
        long tag = strtol(strchr(line, '=') + 1, NULL, 10);
        if (tag != TAG_PRIVATE && !is_in_a_sample(tag))
            fail_msg("no sample has %s", line);
        count++;
    }
    assert_int_equal(fclose(header), 0);
    assert_true(count > 100);
}

static void what_cannot_be_sent_is_refused_by_name(void **state)
{
    static const char *const cases[][2] = {
        {SALE("") "1999#1", "tag 1999 "},
        {SALE("1999#1"), "tag 1999 "},
        {SALE("1223{1999'x'}"), "tag 1999 "},
        {SALE("") "1224{1225'a name is for an item'}", "tag 1225 "},
        {SALE("") "1055#3", "tag 1055 "},
        {SALE("1222#128"), "tag 1222 "},
        {SALE("1260{1263'1.1.23'}"), "tag 1263 "},
        {"1054#9 1020#0", "tag 1054 "},
        {SALE("1162'DM1'"), "format cannot hold"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        struct fault fault;

        assert_false(encode(cases[i][0], FORMAT_12, &out, &fault));
        assert_non_null(strstr(fault.text, cases[i][1]));
        buffer_clear(&out);
    }
}

static void each_field_is_read_back_from_the_archive(void **state)
{
    for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        struct buffer text = {0}, receipt = {0}, tags = {0};
        struct document document;
        struct json *result;
        struct fault fault;
        struct error error;

        if (sample->archive == NULL)
            continue;
        buffer_format(&text,
                      "{'documentTLV':{'fiscalDocumentType':'receipt','1077':'3104499602D2',"
                      "'1012':'2027-01-02T12:00:00+03:00','1209':4,%s}}",
                      sample->archive);
        char *json = requote(buffer_text(&text));
        assert_true(json_parse(bytes_of_text(json), &result, &error));
        assert_true(atol_document_read(result, 42, &document, &tags, &fault));
        add_tags(&receipt, sample->tags);
        if (!receipt_matches(buffer_bytes(&receipt), document.tags))
            fail_msg("sample %d differs from its archive", (int)(sample - samples));
        json_free(result);
        free(json);
        buffer_clear(&tags);
        buffer_clear(&receipt);
        buffer_clear(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_field_is_spelt_as_the_service_expects),
        cmocka_unit_test(the_samples_hold_every_tag_that_a_receipt_can_have),
        cmocka_unit_test(what_cannot_be_sent_is_refused_by_name),
        cmocka_unit_test(each_field_is_read_back_from_the_archive),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
