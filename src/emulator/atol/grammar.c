#include "emulator/atol/grammar.h"

#include "emulator/lexicon.h"

#define END                                                                                        \
    {                                                                                              \
        NULL, TERM_END                                                                             \
    }
#define IGNORED(key, kind)                                                                         \
    {                                                                                              \
        key, TERM_IGNORED, .json = JSON_##kind                                                     \
    }
#define TYPE IGNORED("type", STRING)

static const char date[] = "%Y.%m.%d";

const struct word grammar_tax_systems[] = {
    {"osn", 1},     {"usnIncome", 2}, {"usnIncomeOutcome", 4}, {"envd", 8}, {"esn", 16},
    {"patent", 32}, {NULL},
};

const struct word grammar_agents[] = {
    {"bankPayingAgent", 1}, {"bankPayingSubagent", 2}, {"payingAgent", 4}, {"payingSubagent", 8},
    {"attorney", 16},       {"commissionAgent", 32},   {"another", 64},    {NULL},
};

const struct word grammar_tenders[] = {
    {"cash", TENDER_CASH},       {"electronically", TENDER_CASHLESS},
    {"prepaid", TENDER_PREPAID}, {"credit", TENDER_CREDIT},
    {"other", TENDER_OTHER},     {NULL},
};

static const struct word rates[] = {
    {"vat20", 1},  {"vat10", 2},   {"vat120", 3}, {"vat110", 4}, {"vat0", 5},
    {"none", 6},   {"vat5", 7},    {"vat7", 8},   {"vat105", 9}, {"vat107", 10},
    {"vat22", 11}, {"vat122", 12}, {NULL},
};

static const struct word methods[] = {
    {"fullPrepayment", 1}, {"prepayment", 2}, {"advance", 3},       {"fullPayment", 4},
    {"partialPayment", 5}, {"credit", 6},     {"creditPayment", 7}, {NULL},
};

static const struct word item_kinds[] = {
    {"commodity", 1},
    {"excise", 2},
    {"job", 3},
    {"service", 4},
    {"gamblingBet", 5},
    {"gamblingPrize", 6},
    {"lottery", 7},
    {"lotteryPrize", 8},
    {"intellectualActivity", 9},
    {"payment", 10},
    {"agentCommission", 11},
    {"composite", 12},
    {"pay", 12},
    {"another", 13},
    {"proprietaryLaw", 14},
    {"nonOperatingIncome", 15},
    {"insuranceContributions", 16},
    {"otherContributions", 16},
    {"merchantTax", 17},
    {"resortFee", 18},
    {"deposit", 19},
    {"consumption", 20},
    {"soleProprietorCPIContributions", 21},
    {"cpiContributions", 22},
    {"soleProprietorCMIContributions", 23},
    {"cmiContributions", 24},
    {"csiContributions", 25},
    {"casinoPayment", 26},
    {"fundsIssuance", 27},
    {"exciseWithoutMarking", 30},
    {"exciseWithMarking", 31},
    {"commodityWithoutMarking", 32},
    {"commodityWithMarking", 33},
    {NULL},
};

static const struct word units[] = {
    {"piece", 0},
    {"gram", 10},
    {"kilogram", 11},
    {"ton", 12},
    {"centimeter", 20},
    {"decimeter", 21},
    {"meter", 22},
    {"squareCentimeter", 30},
    {"squareDecimeter", 31},
    {"squareMeter", 32},
    {"milliliter", 40},
    {"liter", 41},
    {"cubicMeter", 42},
    {"kilowattHour", 50},
    {"gkal", 51},
    {"day", 70},
    {"hour", 71},
    {"minute", 72},
    {"second", 73},
    {"kilobyte", 80},
    {"megabyte", 81},
    {"gigabyte", 82},
    {"terabyte", 83},
    {"otherUnits", 255},
    {NULL},
};

static const struct word mark_kinds[] = {
    {"imcUnrecognized", 0},
    {"imcShort", 1},
    {"imcFmVerifyCode88", 2},
    {"imcVerifyCode44", 3},
    {"imcFmVerifyCode44", 4},
    {"imcVerifyCode4", 5},
    {"auto", 256},
    {NULL},
};

static const struct word mark_statuses[] = {
    {"itemPieceSold", 1},         {"itemDryForSale", 2},
    {"itemPieceReturn", 3},       {"itemDryReturn", 4},
    {"itemPieceForSale", 5},      {"itemDrySold", 6},
    {"itemStatusUnchanged", 255}, {NULL},
};

const struct word grammar_mark_checks[] = {
    {"imcCheckFlag", 1},       {"imcCheckResult", 2},
    {"imcStatusInfo", 4},      {"imcEstimatedStatusCorrect", 8},
    {"ecrStandAloneFlag", 16}, {NULL},
};

static const struct word correction_types[] = {{"self", 0}, {"instruction", 1}, {NULL}};

static const struct term paying_agent[] = {
    {"operation", TERM_TEXT, 1044},
    {"phones", TERM_TEXT, 1073, .many = true},
    END,
};

static const struct term payment_operator[] = {
    {"phones", TERM_TEXT, 1074, .many = true},
    END,
};

static const struct term transfer_operator[] = {
    {"phones", TERM_TEXT, 1075, .many = true},
    {"name", TERM_TEXT, 1026},
    {"address", TERM_TEXT, 1005},
    {"vatin", TERM_PADDED, 1016},
    END,
};

static const struct term agent_data[] = {
    {"payingAgent", TERM_OBJECT, 0, paying_agent},
    {"receivePaymentsOperator", TERM_OBJECT, 0, payment_operator},
    {"moneyTransferOperator", TERM_OBJECT, 0, transfer_operator},
    IGNORED("agentsPrint", BOOLEAN),
    IGNORED("agentDataPrint", BOOLEAN),
    END,
};

static const struct term item_agent[] = {
    {"agents", TERM_WORD_SET, 1222, .words = grammar_agents},
    {NULL, TERM_GROUP, 1223, agent_data},
    END,
};

static const struct term receipt_agent[] = {
    {"agents", TERM_WORD_SET, 1057, .words = grammar_agents},
    {NULL, TERM_GROUP, 0, agent_data},
    END,
};

static const struct term supplier_phones[] = {
    {"phones", TERM_TEXT, 1171, .many = true},
    IGNORED("supplierPrint", BOOLEAN),
    IGNORED("supplierVatinPrint", BOOLEAN),
    END,
};

static const struct term supplier_data[] = {
    {NULL, TERM_GROUP, 0, supplier_phones},
    {"name", TERM_TEXT, 1225},
    END,
};

static const struct term supplier[] = {
    {NULL, TERM_GROUP, 1224, supplier_data},
    {"vatin", TERM_PADDED, 1226},
    END,
};

static const struct term sector[] = {
    {"fois", TERM_TEXT, 1262},
    {"date", TERM_DATE_TEXT, 1263, .pattern = date},
    {"number", TERM_TEXT, 1264},
    {"industryAttribute", TERM_TEXT, 1265},
    END,
};

static const struct term mark[] = {
    {"imcType", TERM_CODE, 0, .words = mark_kinds, .required = true},
    {"imc", TERM_BASE64, 2000, .required = true},
    {"itemEstimatedStatus", TERM_CODE, 2003, .words = mark_statuses, .required = true},
    {"imcModeProcessing", TERM_NUMBER, 2102, .required = true},
    {"itemFractionalAmount", TERM_FRACTION, 1291},
    {"itemInfoCheckResult", TERM_FLAG_SET, 2106, .words = grammar_mark_checks},
    {"itemUnits", TERM_CODE, 0, .words = units},
    IGNORED("itemQuantity", NUMBER),
    IGNORED("imcBarcode", STRING),
    END,
};

static const struct term product_codes[] = {
    {"undefined", TERM_ASCII, 1300},
    {"ean8", TERM_ASCII, 1301},
    {"ean13", TERM_ASCII, 1302},
    {"itf14", TERM_ASCII, 1303},
    {"gs10", TERM_ASCII, 1304},
    {"gs1m", TERM_ASCII, 1305},
    {"short", TERM_ASCII, 1306},
    {"furs", TERM_ASCII, 1307},
    {"egais20", TERM_ASCII, 1308},
    {"egais30", TERM_ASCII, 1309},
    {"f1", TERM_ASCII, 1320},
    {"f2", TERM_ASCII, 1321},
    {"f3", TERM_ASCII, 1322},
    {"f4", TERM_ASCII, 1323},
    {"f5", TERM_ASCII, 1324},
    {"f6", TERM_ASCII, 1325},
    END,
};

static const struct term item_vat[] = {
    {"type", TERM_WORD, 1199, .words = rates, .required = true},
    {"sum", TERM_MONEY, 1200},
    END,
};

/* The usual keys come first: once an object has none left, the rest are not looked up. */
static const struct term position_keys[] = {
    {"name", TERM_TEXT, 1030},
    {"price", TERM_MONEY, 1079},
    {"quantity", TERM_QUANTITY, 1023},
    {"amount", TERM_MONEY, 1043},
    {"tax", TERM_OBJECT, 0, item_vat},
    {"paymentMethod", TERM_WORD, 1214, .words = methods, .fallback = 1},
    {"paymentObject", TERM_CODE, 1212, .words = item_kinds},
    {"measurementUnit", TERM_CODE, 2108, .words = units, .only = FORMAT_12},
    {"measurementUnit", TERM_TEXT, 1197, .only = FORMAT_105},
    {"agentInfo", TERM_OBJECT, 0, item_agent},
    {"supplierInfo", TERM_OBJECT, 0, supplier},
    {"additionalAttribute", TERM_TEXT, 1191},
    {"exciseSum", TERM_MONEY, 1229},
    {"countryCode", TERM_PADDED, 1230},
    {"customsDeclaration", TERM_TEXT, 1231},
    {"nomenclatureCode", TERM_BASE64, 1162, .only = FORMAT_105},
    {"imcParams", TERM_OBJECT, 0, mark, .only = FORMAT_12},
    {"productCodes", TERM_OBJECT, 1163, product_codes, .only = FORMAT_12},
    {"industryInfo", TERM_OBJECT, 1260, sector, .only = FORMAT_12, .many = true, .or_one = true},
    IGNORED("department", NUMBER),
    IGNORED("piece", BOOLEAN),
    IGNORED("infoDiscountAmount", NUMBER),
    IGNORED("additionalAttributePrint", BOOLEAN),
    END,
};

static const struct term position[] = {TYPE, {NULL, TERM_GROUP, 1059, position_keys}, END};

static const struct term user_attribute_keys[] = {
    {"name", TERM_TEXT, 1085, .required = true},
    {"value", TERM_TEXT, 1086, .required = true},
    END,
};

static const struct term user_attribute[] = {
    TYPE,
    {NULL, TERM_GROUP, 1084, user_attribute_keys},
    IGNORED("print", BOOLEAN),
    END,
};

static const struct term extra_attribute[] = {
    TYPE,
    {"value", TERM_TEXT, 1192, .required = true},
    IGNORED("print", BOOLEAN),
    END,
};

static const struct term printed_text[] = {
    TYPE,
    IGNORED("text", STRING),
    IGNORED("alignment", STRING),
    IGNORED("wrap", STRING),
    IGNORED("font", NUMBER),
    IGNORED("doubleWidth", BOOLEAN),
    IGNORED("doubleHeight", BOOLEAN),
    END,
};

static const struct term cashier[] = {
    {"name", TERM_TEXT, 1021, .required = true},
    {"vatin", TERM_PADDED, 1203},
    END,
};

static const struct term buyer_name[] = {
    {"name", TERM_TEXT, 1227},
    {"vatin", TERM_PADDED, 1228},
    END,
};

static const struct term buyer_data[] = {
    {NULL, TERM_GROUP, 0, buyer_name},
    {"birthDate", TERM_DATE_TEXT, 1243, .pattern = "%d.%m.%Y"},
    {"citizenship", TERM_PADDED, 1244},
    {"identityDocumentCode", TERM_TEXT, 1245},
    {"identityDocumentData", TERM_TEXT, 1246},
    {"address", TERM_TEXT, 1254},
    END,
};

static const struct term buyer[] = {
    {"emailOrPhone", TERM_TEXT, 1008},
    {NULL, TERM_GROUP, 1256, buyer_data, .only = FORMAT_12},
    {NULL, TERM_GROUP, 0, buyer_name, .only = FORMAT_105},
    END,
};

static const struct term company[] = {{"email", TERM_TEXT, 1117}, END};

static const struct term vat_total[] = {
    {"type", TERM_WORD, 1199, .words = rates, .required = true},
    {"sum", TERM_MONEY, 1120, .required = true},
    END,
};

static const struct term cashless_payment[] = {
    {"sum", TERM_MONEY, 1082, .required = true},
    {"paymentMethod", TERM_NUMBER, 1236},
    {"electronicallyId", TERM_TEXT, 1237},
    {"electronicallyAddInfo", TERM_TEXT, 1238},
    END,
};

static const struct term cashless_details[] = {
    {"paymentsAddInfo", TERM_OBJECT, 1235, cashless_payment, .many = true},
    END,
};

static const struct term operation_attribute[] = {
    {"id", TERM_NUMBER, 1271, .required = true},
    {"data", TERM_TEXT, 1272},
    {"dateTime", TERM_TIME, 1273, .pattern = "%Y.%m.%d %H:%M:%S"},
    END,
};

const struct term grammar_payment[] = {
    {"type", TERM_CODE, 0, .words = grammar_tenders, .required = true},
    {"sum", TERM_MONEY, 0, .required = true},
    IGNORED("printItems", ARRAY),
    END,
};

const struct term grammar_shift[] = {
    TYPE,
    {"electronically", TERM_ELECTRONIC},
    {"operator", TERM_OBJECT, 0, cashier},
    {"address", TERM_TEXT, 1009},
    {"paymentAddress", TERM_TEXT, 1187},
    IGNORED("preItems", ARRAY),
    IGNORED("postItems", ARRAY),
    END,
};

const struct term grammar_receipt[] = {
    TYPE,
    {"payments", TERM_PAYMENT, .many = true, .required = true},
    {"items", TERM_ITEM, .many = true},
    {"total", TERM_MONEY, 1020},
    {"taxationType", TERM_WORD, 1055, .words = grammar_tax_systems},
    {"electronically", TERM_ELECTRONIC},
    {"clientInfo", TERM_OBJECT, 0, buyer},
    {"companyInfo", TERM_OBJECT, 0, company},
    {"paymentsPlace", TERM_TEXT, 1187},
    {"internet", TERM_FLAG, 1125},
    {"taxes", TERM_OBJECT, 1119, vat_total, .many = true},
    {"operator", TERM_OBJECT, 0, cashier},
    {"paymentsAddress", TERM_TEXT, 1009},
    {"machineNumber", TERM_TEXT, 1036},
    {"timeZone", TERM_NUMBER, 1011},
    {NULL, TERM_GROUP, 1234, cashless_details},
    {"agentInfo", TERM_OBJECT, 0, receipt_agent, .only = FORMAT_105},
    {"supplierInfo", TERM_OBJECT, 0, supplier_phones, .only = FORMAT_105},
    {"operationInfo", TERM_OBJECT, 1270, operation_attribute, .only = FORMAT_12},
    {"industryInfo", TERM_OBJECT, 1261, sector, .only = FORMAT_12, .many = true, .or_one = true},
    {"validateMarkingCodes", TERM_CHECKS_MARKS, .only = FORMAT_12},
    IGNORED("ignoreNonFiscalPrintErrors", BOOLEAN),
    IGNORED("preItems", ARRAY),
    IGNORED("postItems", ARRAY),
    END,
};

static const struct term grounds[] = {
    {"correctionBaseDate", TERM_TIME, 1178, .pattern = date},
    {"correctionBaseNumber", TERM_TEXT, 1179},
    END,
};

const struct term grammar_correction[] = {
    {"correctionType", TERM_WORD, 1173, .words = correction_types},
    {NULL, TERM_GROUP, 1174, grounds},
    {NULL, TERM_GROUP, 0, grammar_receipt},
    END,
};

const struct term grammar_read_document[] = {
    TYPE,
    {"fiscalDocumentNumber", TERM_NUMBER, .required = true},
    IGNORED("withRawData", BOOLEAN),
    END,
};

const struct term grammar_check_marks[] = {
    TYPE,
    {"params", TERM_OBJECT, 0, mark, .only = FORMAT_12, .many = true, .required = true},
    IGNORED("timeout", NUMBER),
    IGNORED("waitForResult", BOOLEAN),
    END,
};

const struct term grammar_bare_task[] = {TYPE, END};

const struct term *grammar_item(const char *type)
{
    static const struct {
        const char *type;
        const struct term *terms;
    } items[] = {
        {"position", position},
        {"userAttribute", user_attribute},
        {"additionalAttribute", extra_attribute},
        {"text", printed_text},
    };

    for (size_t i = 0; i < COUNT_OF(items); i++)
        if (text_equal(type, items[i].type))
            return items[i].terms;
    return NULL;
}
