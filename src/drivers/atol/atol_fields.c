#include "drivers/atol/atol_fields.h"

#define FIELDS(...)                                                                                \
    .fields = (const struct atol_field[])                                                          \
    {                                                                                              \
        __VA_ARGS__,                                                                               \
        {                                                                                          \
            FIELD_END                                                                              \
        }                                                                                          \
    }
#define NAMES(...)                                                                                 \
    .names = (const struct atol_name[])                                                            \
    {                                                                                              \
        __VA_ARGS__,                                                                               \
        {                                                                                          \
            0, NULL                                                                                \
        }                                                                                          \
    }

/* clang-format off */
#define GROUP(name, ...) {FIELD_GROUP, 0, name, FIELDS(__VA_ARGS__)}
#define ARRAY(name, ...) {FIELD_ARRAY, 0, name, FIELDS(__VA_ARGS__)}
#define CONSTANT(name, text) {FIELD_CONSTANT, 0, name, .json = (text)}
#define TYPE(text) CONSTANT("type", "\"" text "\"")
#define PHONES(tag) ARRAY("phones", {FIELD_TEXT, tag})
#define PAYMENT(tag, type) GROUP(NULL, TYPE(type), {FIELD_MONEY, tag, "sum"})

const struct atol_name atol_fields_vat_rates[] = {
    {VAT_20, "vat20"},   {VAT_10, "vat10"},   {VAT_120, "vat120"}, {VAT_110, "vat110"},
    {VAT_0, "vat0"},     {VAT_NONE, "none"},  {VAT_5, "vat5"},     {VAT_7, "vat7"},
    {VAT_105, "vat105"}, {VAT_107, "vat107"}, {VAT_22, "vat22"},   {VAT_122, "vat122"},
    {0, NULL},
};

static const struct atol_name payment_methods[] = {
    {1, "fullPrepayment"}, {2, "prepayment"}, {3, "advance"},       {4, "fullPayment"},
    {5, "partialPayment"}, {6, "credit"},     {7, "creditPayment"},
    {0, NULL},
};

static const struct atol_name payment_objects[] = {
    {1, "commodity"},                       {2, "excise"},
    {3, "job"},                             {4, "service"},
    {5, "gamblingBet"},                     {6, "gamblingPrize"},
    {7, "lottery"},                         {8, "lotteryPrize"},
    {9, "intellectualActivity"},            {10, "payment"},
    {11, "agentCommission"},                {12, "composite"},
    {13, "another"},                        {14, "proprietaryLaw"},
    {15, "nonOperatingIncome"},             {16, "otherContributions"},
    {17, "merchantTax"},                    {18, "resortFee"},
    {19, "deposit"},                        {20, "consumption"},
    {21, "soleProprietorCPIContributions"}, {22, "cpiContributions"},
    {23, "soleProprietorCMIContributions"}, {24, "cmiContributions"},
    {25, "csiContributions"},               {26, "casinoPayment"},
    {27, "fundsIssuance"},                  {30, "exciseWithoutMarking"},
    {31, "exciseWithMarking"},              {32, "commodityWithoutMarking"},
    {33, "commodityWithMarking"},
    {0, NULL},
};

static const struct atol_name measures[] = {
    {0, "piece"},
    {10, "gram"},             {11, "kilogram"},        {12, "ton"},
    {20, "centimeter"},       {21, "decimeter"},       {22, "meter"},
    {30, "squareCentimeter"}, {31, "squareDecimeter"}, {32, "squareMeter"},
    {40, "milliliter"},       {41, "liter"},           {42, "cubicMeter"},
    {50, "kilowattHour"},     {51, "gkal"},
    {70, "day"},              {71, "hour"},            {72, "minute"},     {73, "second"},
    {80, "kilobyte"},         {81, "megabyte"},        {82, "gigabyte"},   {83, "terabyte"},
    {255, "otherUnits"},
    {0, NULL},
};

const struct atol_name atol_fields_tax_systems[] = {
    {TAX_OSN, "osn"},   {TAX_USN_INCOME, "usnIncome"}, {TAX_USN_INCOME_OUTCOME, "usnIncomeOutcome"},
    {TAX_ENVD, "envd"}, {TAX_ESN, "esn"},              {TAX_PATENT, "patent"},
    {0, NULL},
};

static const struct atol_name agent_roles[] = {
    {AGENT_BANK_PAYING, "bankPayingAgent"}, {AGENT_BANK_PAYING_SUB, "bankPayingSubagent"},
    {AGENT_PAYING, "payingAgent"},          {AGENT_PAYING_SUB, "payingSubagent"},
    {AGENT_ATTORNEY, "attorney"},           {AGENT_COMMISSION, "commissionAgent"},
    {AGENT_ANOTHER, "another"},
    {0, NULL},
};

static const struct atol_name mark_statuses[] = {
    {1, "itemPieceSold"},    {2, "itemDryForSale"}, {3, "itemPieceReturn"}, {4, "itemDryReturn"},
    {5, "itemPieceForSale"}, {6, "itemDrySold"},    {255, "itemStatusUnchanged"},
    {0, NULL},
};

static const struct atol_field agent[] = {
    GROUP("payingAgent",
          {FIELD_TEXT, TAG_AGENT_OPERATION, "operation"},
          PHONES(TAG_AGENT_PHONE)),
    GROUP("receivePaymentsOperator", PHONES(TAG_RECEIVER_PHONE)),
    GROUP("moneyTransferOperator",
          PHONES(TAG_OPERATOR_PHONE),
          {FIELD_TEXT, TAG_OPERATOR_NAME, "name"},
          {FIELD_TEXT, TAG_OPERATOR_ADDRESS, "address"},
          {FIELD_TEXT, TAG_OPERATOR_INN, "vatin"}),
    {FIELD_END},
};

static const struct atol_field sector[] = {
    {FIELD_TEXT, TAG_SECTOR_AUTHORITY, "fois"},
    {FIELD_DATE_TEXT, TAG_SECTOR_DATE, "date"},
    {FIELD_TEXT, TAG_SECTOR_NUMBER, "number"},
    {FIELD_TEXT, TAG_SECTOR_VALUE, "industryAttribute"},
    {FIELD_END},
};

#define MARK_FIELDS                                                                                \
    CONSTANT("imcType", "\"auto\""),                                                               \
    {FIELD_BASE64, TAG_MARK, "imc"},                                                               \
    {FIELD_NAME, TAG_MARK_STATUS, "itemEstimatedStatus", .names = mark_statuses},                  \
    {FIELD_NUMBER, TAG_MARK_MODE, "imcModeProcessing"},                                            \
    {FIELD_FRACTION, TAG_MARK_FRACTION, "itemFractionalAmount"}

const struct atol_field atol_fields_of_piece_check[] = {MARK_FIELDS, {FIELD_END}};

const struct atol_field atol_fields_of_measured_check[] = {
    MARK_FIELDS,
    {FIELD_QUANTITY, TAG_QUANTITY, "itemQuantity"},
    {FIELD_NAME, TAG_MEASURE, "itemUnits", .names = measures},
    {FIELD_END},
};

static const struct atol_field item[] = {
    TYPE("position"),
    {FIELD_TEXT, TAG_NAME, "name"},
    {FIELD_MONEY, TAG_PRICE, "price"},
    {FIELD_QUANTITY, TAG_QUANTITY, "quantity"},
    {FIELD_MONEY, TAG_SUM, "amount"},
    {FIELD_NAME, TAG_MEASURE, "measurementUnit", .names = measures, .only = FORMAT_12},
    {FIELD_TEXT, TAG_UNIT, "measurementUnit", .only = FORMAT_105},
    {FIELD_NAME, TAG_PAYMENT_METHOD, "paymentMethod", .names = payment_methods},
    {FIELD_NAME, TAG_PAYMENT_OBJECT, "paymentObject", .names = payment_objects},
    GROUP("tax", {FIELD_NAME, TAG_VAT_RATE, "type", .names = atol_fields_vat_rates}),
    {FIELD_UNSENT, TAG_VAT_SUM}, /* the register computes it */
    {FIELD_TEXT, TAG_ITEM_EXTRA, "additionalAttribute"},
    {FIELD_MONEY, TAG_EXCISE, "exciseSum"},
    {FIELD_TEXT, TAG_COUNTRY, "countryCode"},
    {FIELD_TEXT, TAG_DECLARATION, "customsDeclaration"},
    GROUP("agentInfo",
          ARRAY("agents", {FIELD_BIT_NAMES, TAG_AGENT_ROLE, .names = agent_roles}),
          {FIELD_INSIDE, TAG_AGENT, .fields = agent}),
    GROUP("supplierInfo",
          {FIELD_INSIDE, TAG_SUPPLIER, FIELDS(PHONES(TAG_SUPPLIER_PHONE),
                                              {FIELD_TEXT, TAG_SUPPLIER_NAME, "name"})},
          {FIELD_TEXT, TAG_SUPPLIER_INN, "vatin"}),
    {FIELD_BASE64, TAG_PRODUCT_CODE, "nomenclatureCode"},
    {FIELD_GROUP, 0, "imcParams", .fields = atol_fields_of_piece_check},
    {FIELD_OBJECT, TAG_CODE, "productCodes", FIELDS({FIELD_ASCII, TAG_CODE_UNKNOWN, "undefined"},
                                                    {FIELD_ASCII, TAG_CODE_EAN8, "ean8"},
                                                    {FIELD_ASCII, TAG_CODE_EAN13, "ean13"},
                                                    {FIELD_ASCII, TAG_CODE_ITF14, "itf14"},
                                                    {FIELD_ASCII, TAG_CODE_GS10, "gs10"},
                                                    {FIELD_ASCII, TAG_CODE_FUR, "furs"},
                                                    {FIELD_ASCII, TAG_CODE_EGAIS20, "egais20"},
                                                    {FIELD_ASCII, TAG_CODE_EGAIS30, "egais30"})},
    ARRAY("industryInfo", {FIELD_OBJECT, TAG_ITEM_SECTOR, .fields = sector}),
    {FIELD_END},
};

static const struct atol_field buyer[] = {
    {FIELD_TEXT, TAG_BUYER_NAME, "name"},
    {FIELD_TEXT, TAG_BUYER_INN, "vatin"},
    {FIELD_TEXT, TAG_BUYER_BIRTH_DATE, "birthDate"},
    {FIELD_TEXT, TAG_BUYER_CITIZENSHIP, "citizenship"},
    {FIELD_TEXT, TAG_BUYER_DOCUMENT_CODE, "identityDocumentCode"},
    {FIELD_TEXT, TAG_BUYER_DOCUMENT, "identityDocumentData"},
    {FIELD_TEXT, TAG_BUYER_ADDRESS, "address"},
    {FIELD_END},
};

static const struct atol_field transfer[] = {
    {FIELD_MONEY, TAG_TRANSFER_SUM, "sum"},
    {FIELD_NUMBER, TAG_TRANSFER_METHOD, "paymentMethod"},
    {FIELD_TEXT, TAG_TRANSFER_ID, "electronicallyId"},
    {FIELD_TEXT, TAG_TRANSFER_DETAILS, "electronicallyAddInfo"},
    {FIELD_END},
};

const struct atol_field atol_fields_of_receipt[] = {
    {FIELD_NAME, TAG_TAX_SYSTEM, "taxationType", .names = atol_fields_tax_systems},
    GROUP("clientInfo",
          {FIELD_TEXT, TAG_CONTACT, "emailOrPhone"},
          {FIELD_INSIDE, TAG_BUYER, .fields = buyer}),
    GROUP("companyInfo", {FIELD_TEXT, TAG_SENDER_EMAIL, "email"}),
    GROUP("operator",
          {FIELD_TEXT, TAG_CASHIER, "name"},
          {FIELD_TEXT, TAG_CASHIER_INN, "vatin"}),
    {FIELD_TEXT, TAG_PLACE, "paymentsPlace"},
    {FIELD_TEXT, TAG_ADDRESS, "paymentsAddress"},
    {FIELD_TEXT, TAG_MACHINE_NUMBER, "machineNumber"},
    {FIELD_FLAG, TAG_INTERNET, "internet"},
    {FIELD_NUMBER, TAG_TIME_ZONE, "timeZone"},
    {FIELD_NAME, TAG_CORRECTION_TYPE, "correctionType", NAMES({0, "self"}, {1, "instruction"})},
    {FIELD_INSIDE, TAG_CORRECTION_BASIS,
     FIELDS({FIELD_DATE, TAG_CORRECTION_DATE, "correctionBaseDate"},
            {FIELD_TEXT, TAG_CORRECTION_NUMBER, "correctionBaseNumber"})},
    GROUP("agentInfo",
          ARRAY("agents", {FIELD_BIT_NAMES, TAG_RECEIPT_AGENT_ROLE, .names = agent_roles}),
          {FIELD_INSIDE, TAG_AGENT, .fields = agent}),
    {FIELD_OBJECT, TAG_SUPPLIER, "supplierInfo", FIELDS(PHONES(TAG_SUPPLIER_PHONE))},
    ARRAY("industryInfo", {FIELD_OBJECT, TAG_RECEIPT_SECTOR, .fields = sector}),
    {FIELD_OBJECT, TAG_OPERATING, "operationInfo",
     FIELDS({FIELD_NUMBER, TAG_OPERATING_ID, "id"},
            {FIELD_TEXT, TAG_OPERATING_VALUE, "data"},
            {FIELD_TIME, TAG_OPERATING_TIME, "dateTime"})},
    ARRAY("items",
          {FIELD_OBJECT, TAG_ITEM, .fields = item},
          {FIELD_OBJECT, TAG_USER_ATTRIBUTE, FIELDS(TYPE("userAttribute"),
                                                    {FIELD_TEXT, TAG_USER_NAME, "name"},
                                                    {FIELD_TEXT, TAG_USER_VALUE, "value"},
                                                    CONSTANT("print", "false"))},
          GROUP(NULL, TYPE("additionalAttribute"),
                      {FIELD_TEXT, TAG_EXTRA, "value"},
                      CONSTANT("print", "false"))),
    ARRAY("payments",
          PAYMENT(TAG_CASHLESS, "electronically"),
          PAYMENT(TAG_PREPAID, "prepaid"),
          PAYMENT(TAG_CREDIT, "credit"),
          PAYMENT(TAG_BARTER, "other"),
          PAYMENT(TAG_CASH, "cash")), /* last, since it alone may exceed what is left to pay */
    ARRAY("paymentsAddInfo",
          {FIELD_INSIDE, TAG_TRANSFERS, FIELDS({FIELD_OBJECT, TAG_TRANSFER, .fields = transfer})}),
    {FIELD_MONEY, TAG_TOTAL, "total"},

    /* These shape the task as a whole: its type, its `taxes` and how its codes are checked. */
    {FIELD_UNSENT, TAG_OPERATION},
    {FIELD_UNSENT, TAG_VAT_20},
    {FIELD_UNSENT, TAG_VAT_10},
    {FIELD_UNSENT, TAG_VAT_120},
    {FIELD_UNSENT, TAG_VAT_110},
    {FIELD_UNSENT, TAG_TURNOVER_0},
    {FIELD_UNSENT, TAG_TURNOVER_NO_VAT},
    {FIELD_UNSENT, TAG_VAT_TOTALS},
    {FIELD_UNSENT, TAG_MARK_CHECK_OPTIONAL},
    {FIELD_END},
};
/* clang-format on */

const char *atol_fields_name(const struct atol_name *names, int64_t value)
{
    while (names->name != NULL && names->value != value)
        names++;
    return names->name;
}
