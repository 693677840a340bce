#include "wire/fields.h"

#include "core/record.h"
enum { ITEMS_MAX = 1000, PAYMENTS_MAX = 10, VATS_MAX = 12, REPEATS_MAX = 20 };

static const struct choice tax_systems[] = {
    {"osn", TAX_OSN},
    {"usn_income", TAX_USN_INCOME},
    {"usn_income_outcome", TAX_USN_INCOME_OUTCOME},
    {"envd", TAX_ENVD},
    {"esn", TAX_ESN},
    {"patent", TAX_PATENT},
    {NULL, -1},
};

const struct choice fields_vat_rates[] = {
    {"none", VAT_NONE},  {"vat0", VAT_0},     {"vat5", VAT_5},     {"vat7", VAT_7},
    {"vat10", VAT_10},   {"vat20", VAT_20},   {"vat22", VAT_22},   {"vat105", VAT_105},
    {"vat107", VAT_107}, {"vat110", VAT_110}, {"vat120", VAT_120}, {"vat122", VAT_122},
    {NULL, -1},
};

static const struct choice payment_methods[] = {
    {"full_prepayment", 1}, {"prepayment", 2}, {"advance", 3},        {"full_payment", 4},
    {"partial_payment", 5}, {"credit", 6},     {"credit_payment", 7}, {NULL, -1},
};

static const struct choice payment_objects[] = {
    {"commodity", 1},
    {"excise", 2},
    {"job", 3},
    {"service", 4},
    {"gambling_bet", 5},
    {"gambling_prize", 6},
    {"lottery", 7},
    {"lottery_prize", 8},
    {"intellectual_activity", 9},
    {"payment", 10},
    {"agent_commission", 11},
    {"award", 12},
    {"composite", 12},
    {"another", 13},
    {"property_right", 14},
    {"non-operating_gain", 15},
    {"insurance_premium", 16},
    {"sales_tax", 17},
    {"resort_fee", 18},
    {"deposit", 19},
    {"expense", 20},
    {"pension_insurance_ip", 21},
    {"pension_insurance", 22},
    {"medical_insurance_ip", 23},
    {"medical_insurance", 24},
    {"social_insurance", 25},
    {"casino_payment", 26},
    {NULL, 27},
    {NULL, 30},
    {NULL, 31},
    {NULL, 32},
    {NULL, 33},
    {NULL, -1},
};

static const struct choice agent_roles[] = {
    {"bank_paying_agent", AGENT_BANK_PAYING},
    {"bank_paying_subagent", AGENT_BANK_PAYING_SUB},
    {"paying_agent", AGENT_PAYING},
    {"paying_subagent", AGENT_PAYING_SUB},
    {"attorney", AGENT_ATTORNEY},
    {"commission_agent", AGENT_COMMISSION},
    {"another", AGENT_ANOTHER},
    {NULL, -1},
};

static const struct choice mark_statuses[] = {
    {NULL, 1}, {NULL, 2}, {NULL, 3}, {NULL, 4}, {NULL, 5}, {NULL, 6}, {NULL, 255}, {NULL, -1},
};

static const struct choice correction_types[] = {{"self", 0}, {"instruction", 1}, {NULL, -1}};
static const struct choice only_zero[] = {{"0", 0}, {NULL, -1}};

/* Agents and suppliers */

static const struct field paying_agent[] = {
    {"operation", FIELD_TEXT, TAG_AGENT_OPERATION, .most = 24},
    {"phones", FIELD_PHONE, TAG_AGENT_PHONE, .repeats = REPEATS_MAX},
    {0},
};

static const struct field receiver[] = {
    {"phones", FIELD_PHONE, TAG_RECEIVER_PHONE, .repeats = REPEATS_MAX},
    {0},
};

static const struct field transfer_operator[] = {
    {"phones", FIELD_PHONE, TAG_OPERATOR_PHONE, .repeats = REPEATS_MAX},
    {"name", FIELD_TEXT, TAG_OPERATOR_NAME, .most = 64},
    {"address", FIELD_TEXT, TAG_OPERATOR_ADDRESS, .most = 256},
    {"inn", FIELD_INN, TAG_OPERATOR_INN, .least = 10},
    {0},
};

static const struct field item_agent[] = {
    {"type", FIELD_CHOICE, TAG_AGENT_ROLE, FIELD_REQUIRED, .choices = agent_roles},
    {"paying_agent", FIELD_OBJECT, .within = TAG_AGENT, .fields = paying_agent},
    {"receive_payments_operator", FIELD_OBJECT, .within = TAG_AGENT, .fields = receiver},
    {"money_transfer_operator", FIELD_OBJECT, .within = TAG_AGENT, .fields = transfer_operator},
    {0},
};

static const struct field receipt_agent[] = {
    {"type", FIELD_CHOICE, TAG_RECEIPT_AGENT_ROLE, FIELD_REQUIRED, .choices = agent_roles},
    {"paying_agent", FIELD_OBJECT, .within = TAG_AGENT, .fields = paying_agent},
    {"receive_payments_operator", FIELD_OBJECT, .within = TAG_AGENT, .fields = receiver},
    {"money_transfer_operator", FIELD_OBJECT, .within = TAG_AGENT, .fields = transfer_operator},
    {0},
};

static const struct field item_supplier[] = {
    {"inn", FIELD_INN, TAG_SUPPLIER_INN, FIELD_REQUIRED, .least = 10},
    {"name", FIELD_TEXT, TAG_SUPPLIER_NAME, .most = 256, .within = TAG_SUPPLIER},
    {"phones", FIELD_PHONE, TAG_SUPPLIER_PHONE, .within = TAG_SUPPLIER, .repeats = REPEATS_MAX},
    {0},
};

static const struct field receipt_supplier[] = {
    {"phones", FIELD_PHONE, TAG_SUPPLIER_PHONE, .within = TAG_SUPPLIER, .repeats = REPEATS_MAX},
    {0},
};

/* Items */

static const struct field vat[] = {
    {"type", FIELD_CHOICE, TAG_VAT_RATE, FIELD_REQUIRED, .choices = fields_vat_rates},
    {"sum", FIELD_MONEY, DRAFT_SUM},
    {0},
};

static const struct field mark_code[] = {
    {"gs1m", FIELD_BASE64, TAG_MARK, .least = 1, .most = 256},
    {"short", FIELD_CODE, TAG_MARK, .least = 1, .most = 38},
    {"unknown", FIELD_CODE, TAG_CODE_UNKNOWN, .least = 1, .most = 32, .within = TAG_CODE},
    {"ean8", FIELD_DIGITS, TAG_CODE_EAN8, .least = 8, .most = 8, .within = TAG_CODE},
    {"ean13", FIELD_DIGITS, TAG_CODE_EAN13, .least = 13, .most = 13, .within = TAG_CODE},
    {"itf14", FIELD_DIGITS, TAG_CODE_ITF14, .least = 14, .most = 14, .within = TAG_CODE},
    {"gs10", FIELD_CODE, TAG_CODE_GS10, .least = 1, .most = 38, .within = TAG_CODE},
    {"fur", FIELD_CODE, TAG_CODE_FUR, .least = 20, .most = 20, .within = TAG_CODE},
    {"egais20", FIELD_CODE, TAG_CODE_EGAIS20, .least = 23, .most = 23, .within = TAG_CODE},
    {"egais30", FIELD_CODE, TAG_CODE_EGAIS30, .least = 14, .most = 14, .within = TAG_CODE},
    {0},
};

static const struct field mark_fraction[] = {
    {"numerator", FIELD_INTEGER, TAG_MARK_NUMERATOR, FIELD_REQUIRED, 1, INT32_MAX},
    {"denominator", FIELD_INTEGER, TAG_MARK_DENOMINATOR, FIELD_REQUIRED, 1, INT32_MAX},
    {0},
};

static const struct field sector[] = {
    {"federal_id", FIELD_DIGITS, TAG_SECTOR_AUTHORITY, FIELD_REQUIRED, .least = 3, .most = 3},
    {"date", FIELD_DATE_TEXT, TAG_SECTOR_DATE, FIELD_REQUIRED},
    {"number", FIELD_TEXT, TAG_SECTOR_NUMBER, FIELD_REQUIRED, .most = 32},
    {"value", FIELD_TEXT, TAG_SECTOR_VALUE, FIELD_REQUIRED | FIELD_VERBATIM, .most = 256},
    {0},
};

static const struct field item[] = {
    {"name", FIELD_TEXT, TAG_NAME, FIELD_REQUIRED, .most = 128},
    {"price", FIELD_PRICE, TAG_PRICE, FIELD_REQUIRED},
    {"quantity", FIELD_QUANTITY, TAG_QUANTITY, FIELD_REQUIRED},
    {"sum", FIELD_MONEY, TAG_SUM},
    {"vat", FIELD_OBJECT, .fields = vat},
    {"measure", FIELD_INTEGER, TAG_MEASURE, .most = 255},
    {"payment_method", FIELD_CHOICE, TAG_PAYMENT_METHOD, .choices = payment_methods},
    {"payment_object", FIELD_NUMBERED_CHOICE, TAG_PAYMENT_OBJECT, .choices = payment_objects},
    {"measurement_unit", FIELD_TEXT, TAG_UNIT, .most = 16},
    {"tax", FIELD_CHOICE, TAG_VAT_RATE, FIELD_ATOL, .choices = fields_vat_rates},
    {"user_data", FIELD_TEXT, TAG_ITEM_EXTRA, .most = 64},
    {"excise", FIELD_MONEY, TAG_EXCISE},
    {"country_code", FIELD_DIGITS, TAG_COUNTRY, .least = 1, .most = 3},
    {"declaration_number", FIELD_TEXT, TAG_DECLARATION, .most = 32},
    {"agent_info", FIELD_OBJECT, .fields = item_agent},
    {"supplier_info", FIELD_OBJECT, .fields = item_supplier},
    {"nomenclature_code", FIELD_PRODUCT_CODE, TAG_PRODUCT_CODE},
    {"mark_code", FIELD_OBJECT, .flags = FIELD_ONE_OF, .fields = mark_code},
    {"mark_processing_mode", FIELD_NUMBERED_CHOICE, DRAFT_MARK_MODE, .choices = only_zero},
    {"mark_quantity", FIELD_OBJECT, TAG_MARK_FRACTION, .fields = mark_fraction},
    {"planned_status", FIELD_NUMBERED_CHOICE, DRAFT_MARK_STATUS, .choices = mark_statuses},
    {"sectoral_item_props", FIELD_OBJECT, TAG_ITEM_SECTOR, .repeats = REPEATS_MAX,
     .fields = sector},
    {"wholesale", FIELD_UNSUPPORTED, KEY_UNSUPPORTED, .advice = "give each piece its own code"},
    {0},
};

/* The receipt */

static const struct field client[] = {
    {"email", FIELD_EMAIL, TAG_CONTACT, .most = 64},
    {"phone", FIELD_CONTACT_PHONE, TAG_CONTACT},
    {"name", FIELD_TEXT, TAG_BUYER_NAME, .most = 256, .within = TAG_BUYER},
    {"inn", FIELD_INN, TAG_BUYER_INN, .least = 10, .within = TAG_BUYER},
    {"birthdate", FIELD_DATE_TEXT, TAG_BUYER_BIRTH_DATE, .within = TAG_BUYER},
    {"citizenship", FIELD_DIGITS, TAG_BUYER_CITIZENSHIP, .least = 3, .most = 3,
     .within = TAG_BUYER},
    {"document_code", FIELD_DIGITS, TAG_BUYER_DOCUMENT_CODE, .least = 2, .most = 2,
     .within = TAG_BUYER},
    {"document_data", FIELD_TEXT, TAG_BUYER_DOCUMENT, .most = 64, .within = TAG_BUYER},
    {"address", FIELD_TEXT, TAG_BUYER_ADDRESS, .most = 256, .within = TAG_BUYER},
    {0},
};

const struct field fields_of_company[] = {
    {"inn", FIELD_DIGITS, DRAFT_SELLER_INN, .least = 10, .most = 12},
    {"sno", FIELD_CHOICE, TAG_TAX_SYSTEM, .choices = tax_systems},
    {"email", FIELD_EMAIL, TAG_SENDER_EMAIL, .most = 64},
    {"payment_address", FIELD_TEXT, TAG_PLACE, .most = 256},
    {"location", FIELD_TEXT, TAG_ADDRESS, .most = 256},
    {0},
};

static const struct field payment[] = {
    {"type", FIELD_INTEGER, DRAFT_PAYMENT_TYPE, FIELD_REQUIRED, .most = 9},
    {"sum", FIELD_MONEY, DRAFT_SUM, FIELD_REQUIRED | FIELD_V4_MAY_OMIT},
    {0},
};

static const struct field transfer[] = {
    {"sum", FIELD_MONEY, TAG_TRANSFER_SUM, FIELD_REQUIRED},
    {"method", FIELD_INTEGER, TAG_TRANSFER_METHOD, FIELD_REQUIRED, .most = 255},
    {"id", FIELD_TEXT, TAG_TRANSFER_ID, FIELD_REQUIRED, .most = 256},
    {"additional_info", FIELD_TEXT, TAG_TRANSFER_DETAILS, .most = 256},
    {0},
};

static const struct field user_attribute[] = {
    {"name", FIELD_TEXT, TAG_USER_NAME, FIELD_REQUIRED, .most = 64},
    {"value", FIELD_TEXT, TAG_USER_VALUE, FIELD_REQUIRED, .most = 256},
    {0},
};

static const struct field operating[] = {
    {"name", FIELD_NUMBERED_CHOICE, TAG_OPERATING_ID, FIELD_REQUIRED, .choices = only_zero},
    {"value", FIELD_TEXT, TAG_OPERATING_VALUE, FIELD_REQUIRED, .most = 64},
    {"timestamp", FIELD_TIME, TAG_OPERATING_TIME, FIELD_REQUIRED},
    {0},
};

static const struct field correction[] = {
    {"type", FIELD_CHOICE, TAG_CORRECTION_TYPE, FIELD_REQUIRED, .choices = correction_types},
    {"base_date", FIELD_DATE, TAG_CORRECTION_DATE, FIELD_REQUIRED, .within = TAG_CORRECTION_BASIS},
    {"base_number", FIELD_TEXT, TAG_CORRECTION_NUMBER, .most = 32, .within = TAG_CORRECTION_BASIS},
    {0},
};

const struct field fields_of_receipt[] = {
    {"client", FIELD_OBJECT, .fields = client},
    {"company", FIELD_OBJECT, .fields = fields_of_company},
    {"items", FIELD_OBJECT, TAG_ITEM, .repeats = ITEMS_MAX, .fields = item},
    {"payments", FIELD_OBJECT, DRAFT_PAYMENT, FIELD_REQUIRED, .within = DRAFT_PAYMENTS,
     .repeats = PAYMENTS_MAX, .fields = payment},
    {"total", FIELD_MONEY, TAG_TOTAL},
    {"vats", FIELD_OBJECT, DRAFT_VAT, .within = DRAFT_VATS, .repeats = VATS_MAX, .fields = vat},
    {"cashier", FIELD_TEXT, TAG_CASHIER, .most = 64},
    {"cashier_inn", FIELD_INN, TAG_CASHIER_INN, .least = 12},
    {"additional_check_props", FIELD_TEXT, TAG_EXTRA, .most = 16},
    {"additional_user_props", FIELD_OBJECT, TAG_USER_ATTRIBUTE, FIELD_DISPENSABLE,
     .fields = user_attribute},
    {"device_number", FIELD_TEXT, TAG_MACHINE_NUMBER, .most = 20},
    {"internet", FIELD_FLAG, TAG_INTERNET},
    {"timezone", FIELD_INTEGER, TAG_TIME_ZONE, .least = 1, .most = 11},
    {"cashless_payments", FIELD_OBJECT, TAG_TRANSFER, .within = TAG_TRANSFERS,
     .repeats = REPEATS_MAX, .fields = transfer},
    {"operating_check_props", FIELD_OBJECT, TAG_OPERATING, .fields = operating},
    {"sectoral_check_props", FIELD_OBJECT, TAG_RECEIPT_SECTOR, .repeats = REPEATS_MAX,
     .fields = sector},
    {"agent_info", FIELD_OBJECT, .fields = receipt_agent},
    {"supplier_info", FIELD_OBJECT, .fields = receipt_supplier},
    {"correction_info", FIELD_OBJECT, .fields = correction},
    {0},
};

const struct field fields_of_command[] = {
    {"pool", FIELD_OPAQUE, KEY_POOL, FIELD_REQUIRED | FIELD_NATIVE, .most = 128},
    {"external_id", FIELD_OPAQUE, KEY_EXTERNAL_ID, FIELD_REQUIRED, .most = 128},
    {"operation", FIELD_ELSEWHERE},
    {"receipt", FIELD_ELSEWHERE},
    {"correction", FIELD_ELSEWHERE},
    {"timestamp", FIELD_ELSEWHERE},
    {"correlation_id", FIELD_OPAQUE, KEY_CORRELATION_ID, .most = 128},
    {"ism_optional", FIELD_FLAG, DRAFT_MARK_CHECK_OPTIONAL},
    {"slot", FIELD_OPAQUE, KEY_SLOT, FIELD_NATIVE, .most = 129},
    {"after", FIELD_OPAQUE, KEY_AFTER, FIELD_NATIVE, .most = 128},
    {"priority", FIELD_INTEGER, KEY_PRIORITY, FIELD_NATIVE, .most = PRIORITY_MAX},
    {"use_tspiot", FIELD_FLAG, KEY_MARK_SERVICE, FIELD_ATOL},
    {"permissive_mode", FIELD_FLAG, KEY_MARK_SERVICE, FIELD_ATOL},
    {0},
};

const struct field fields_of_cancel[] = {
    {"pool", FIELD_OPAQUE, KEY_POOL, FIELD_REQUIRED, .most = 128},
    {"external_id", FIELD_OPAQUE, KEY_EXTERNAL_ID, FIELD_REQUIRED, .most = 128},
    {"operation", FIELD_ELSEWHERE},
    {"timestamp", FIELD_ELSEWHERE},
    {"correlation_id", FIELD_OPAQUE, KEY_CORRELATION_ID, .most = 128},
    {0},
};

const struct field *fields_find(const struct field *fields, const char *key)
{
    for (const struct field *field = fields; field->key != NULL; field++)
        if (field->key[0] == key[0] && field->key[1] == key[1] && strcmp(field->key, key) == 0)
            return field;
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the tables */
bool fields_have_anywhere(const struct field *fields, const char *key)
{
    for (const struct field *field = fields; field->key != NULL; field++)
        if (field->fields != NULL && fields_have_anywhere(field->fields, key))
            return true;
    return fields_find(fields, key) != NULL;
}
