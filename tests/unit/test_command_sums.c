/* Arithmetic, VAT and payments. */
#include "trial.h"

#define CASH(sum) "'payments':[{'type':0,'sum':" #sum "}]"
#define TAXED(vat) WITH_ITEMS("{'name':'x','price':1000,'quantity':1,'vat':{" vat "}}", 1000)
#define ONE(price) LINE("'price':" #price ",'quantity':1")

static void holds_an_item_to_a_kopeck(void **state)
{
    TRIALS({WITH_ITEMS(LINE("'price':21.99,'quantity':47.8,'sum':1051.00"), 1051),
            .faults = "items/0/sum", .says = "21.99 × 47.8 = 1051.12"},
           {WITH_ITEMS(LINE("'price':8.30,'quantity':0.625,'sum':5.19"), 5.19),
            .item = "1043=519 1023=~0.625"},
           {WITH_ITEMS(LINE("'price':0.01,'quantity':0.5"), 0.01), .item = "1043=1"},
           {WITH_ITEMS(LINE("'price':33.33,'quantity':3,'sum':100"), 100), .item = "1043=10000"},
           {WITH_ITEMS(LINE("'price':33.33,'quantity':3,'sum':99.98"), 99.98), .item = "1043=9998"},
           {WITH_ITEMS(LINE("'price':14.29,'quantity':7,'sum':100"), 100), .faults = "items/0/sum",
            .says = "two lines"},
           {WITH_ITEMS(LINE("'price':100,'quantity':2,'sum':180"), 180) ",'total':180",
            .faults = "items/0/sum", .says = "discount"},
           {WITH_ITEMS(LINE("'price':100,'quantity':2,'sum':180"), 200) ",'total':200",
            .faults = "items/0/sum"},
           {WITH_ITEMS(LINE("'price':100,'quantity':2,'sum':180"), 150) ",'total':150",
            .faults = "items/0/sum total", .says = "180.00 by their sums, and to 200.00"},
           {WITH_ITEMS(LINE("'price':66.67,'quantity':2") "," ONE(66.66), 200) ",'total':200",
            .tags = "1020=20000"},
           {WITH_ITEMS(LINE("'price':0,'quantity':1,'sum':0"), 0) ",'total':0", .tags = "1020=0"});
}

static void sends_a_discount_to_the_prices(void **state)
{
    static const char advice[] = "a discount belongs in the prices";

    TRIALS({WITH_ITEMS(ONE(1000), 900) ",'total':900", .faults = "total", .says = advice},
           {WITH_ITEMS(ONE(1000), 900) ",'total':900", .faults = "total",
            .says = "900.00, but the items add up to 1000.00"},
           {WITH_ITEMS(ONE(1000), 900), .faults = "payments", .says = advice},
           {WITH_ITEMS(ONE(1000) "," ONE(-100), 900), .faults = "items/1/price", .says = advice},
           {WITH_ITEMS(ONE(-0.004), 0), .faults = "items/0/price"},
           {WITH_ITEMS(LINE("'price':1,'quantity':-1"), 1), .faults = "items/0/quantity"});
}

static void lets_the_total_lose_its_kopecks_and_no_more(void **state)
{
    for (enum dialect dialect = DIALECT_NATIVE; dialect <= DIALECT_ATOL_V5; dialect++)
        TRIALS({BUYER ",'items':[" ONE(3417.18) "],'total':3417," CASH(3417), .dialect = dialect,
                .tags = "1020=341700 1031=341700 1105=341718"});
    TRIALS({WITH_ITEMS(ONE(1095.60), 1095.32) ",'total':1095.32", .tags = "1020=109532"},
           {WITH_ITEMS(ONE(100.00), 99.99) ",'total':99.99", .faults = "total"},
           {WITH_ITEMS(ONE(99.98), 99.99) ",'total':99.99", .faults = "total"},
           {WITH_ITEMS(ONE(3417.18), 3417), .faults = "payments", .says = "give the total"});
}

static void absorbs_floating_point_noise(void **state)
{
    TRIALS({WITH_ITEMS(LINE("'price':1.1000000000000001,'quantity':3.0000000000000004,'sum':3."
                            "3000000000000003"),
                       3.2999999999999998),
            .item = "1079=110 1023=~3 1043=330"},
           {WITH_ITEMS(ONE(19.989999771118164), 19.99), .item = "1079=1999"},
           {WITH_ITEMS(ONE(-1.4e-14), -0.0), .item = "1079=0"},
           {WITH_ITEMS(LINE("'price':1.0e5,'quantity':1.0e-5"), 1.0), .item = "1023=~0.00001"},
           {WITH_ITEMS(LINE("'price':2.01,'quantity':0.5,'sum':1.0049999999999999"), 1.01),
            .item = "1043=101"},
           {WITH_ITEMS(LINE("'price':21.99,'quantity':47.8,'sum':1051.1219999999998"),
                       1051.1219999999998) ",'total':1051.1219999999998",
            .tags = "1020=105112"});
}

static void rounds_items_so_that_unrounded_sums_still_add_up(void **state)
{
#define DOWN LINE("'price':2.51,'quantity':0.4,'sum':1.004")
#define UP LINE("'price':2.49,'quantity':0.4,'sum':0.996")
    TRIALS({WITH_ITEMS(DOWN "," DOWN, 2.008) ",'total':2.008", .warnings = "items/0/sum",
            .tags = "1020=201 1105=201", .item = "1043=101"},
           {WITH_ITEMS(UP "," UP, 1.992) ",'total':1.992", .warnings = "items/0/sum",
            .tags = "1020=199 1105=199", .item = "1043=99"},
           {WITH_ITEMS(DOWN "," DOWN, 2.02) ",'total':2.02", .faults = "total"},
           {WITH_ITEMS(UP "," UP, 2.01) ",'total':2.01", .faults = "total"});
}

static void does_not_pass_over_a_real_fraction_of_a_kopeck_in_a_price(void **state)
{
    TRIALS({WITH_ITEMS(LINE("'price':33.333,'quantity':3,'sum':100"), 100),
            .faults = "items/0/price", .says = "33.33"},
           {WITH_ITEMS(LINE("'price':33.333,'quantity':3,'sum':100"), 100),
            .dialect = DIALECT_ATOL_V5, .warnings = "items/0/price",
            .item = "1079=3333 1043=10000"},
           {WITH_ITEMS(LINE("'price':0.125,'quantity':1000,'sum':125"), 125),
            .dialect = DIALECT_ATOL_V5, .warnings = "items/0/price", .faults = "items/0/price"},
           {WITH_ITEMS(LINE("'price':3,'quantity':0.33333333"), 1), .faults = "items/0/quantity"},
           {WITH_ITEMS(LINE("'price':3,'quantity':0.33333333"), 1), .dialect = DIALECT_ATOL_V4,
            .warnings = "items/0/quantity", .item = "1023=~0.333333"});
}

static void never_lets_rounding_change_the_money(void **state)
{
#define UNSUMMED(figures)                                                                          \
    BUYER ",'items':[" LINE(figures) "],'payments':[{'type':1}]", .dialect = DIALECT_ATOL_V4
    TRIALS({UNSUMMED("'price':0.125,'quantity':800"), .warnings = "items/0/price",
            .faults = "items/0/price", .says = "0.125 × 800 = 100.00"},
           {UNSUMMED("'price':0.004,'quantity':25000"), .warnings = "items/0/price",
            .faults = "items/0/price"},
           {UNSUMMED("'price':0.00004,'quantity':25000"), .faults = "items/0/price"},
           {UNSUMMED("'price':100000,'quantity':0.33333333"), .warnings = "items/0/quantity",
            .faults = "items/0/quantity", .says = "0.33333333 = 33333.33"},
           {UNSUMMED("'price':0.125,'quantity':2"), .warnings = "items/0/price", .tags = "1020=26"},
           {UNSUMMED("'price':299.98999,'quantity':5000,'sum':1499950"), .tags = "1020=149995000"});
}

static void keeps_figures_within_their_limits(void **state)
{
    TRIALS(
        {WITH_ITEMS(ONE(10000000000), 10000000000), .tags = "1020=1000000000000"},
        {WITH_ITEMS(ONE(10000000000.01), 1), .faults = "items/0/price"},
        {WITH_ITEMS(ONE(1e400), 99999999999999999999999), .faults = "items/0/price payments/0/sum"},
        {WITH_ITEMS(ONE(-9223372036854775807), 1), .faults = "items/0/price"},
        {WITH_ITEMS(LINE("'price':10000000000,'quantity':99999999"), 1), .faults = "items/0"},
        {WITH_ITEMS(ONE(10000000000) "," ONE(1), 1), .faults = "items"},
        {WITH_ITEMS(LINE("'price':0,'quantity':0"), 0), .faults = "items/0/quantity"},
        {WITH_ITEMS(LINE("'price':0,'quantity':100000000"), 0), .faults = "items/0/quantity"},
        {WITH_ITEMS(LINE("'price':'1.00','quantity':1"), 1), .faults = "items/0/price",
         .says = "quotes"});
}

static void never_guesses_at_payments(void **state)
{
    TRIALS({BUYER "," ITEMS ",'payments':[{'type':0,'sum':10},{'type':1,'sum':20},{'type':2,'sum':"
                  "30},{'type':3,'sum':40},{'type':4,'sum':50},{'type':1,'sum':150}]",
            .tags = "1031=1000 1081=17000 1215=3000 1216=4000 1217=5000"},
           {BUYER "," ITEMS "," CASH(500), .faults = "payments", .says = "net of change"},
           {BUYER "," ITEMS "," PAID(300.01), .faults = "payments", .says = "300.01"},
           {BUYER "," ITEMS "," PAID(299.99), .faults = "payments"},
           {BUYER "," ITEMS, .faults = "payments"},
           {BUYER "," ITEMS ",'payments':[]", .faults = "payments"},
           {BUYER ",'items':[" ONE(0) "],'payments':[]", .tags = "1020=0"},
           {BUYER "," ITEMS ",'payments':[{'type':5,'sum':300}]", .faults = "payments/0/type"},
           {BUYER "," ITEMS ",'payments':[{'type':1,'sum':300},{'type':9,'sum':0}]",
            .dialect = DIALECT_ATOL_V5, .warnings = "payments/1", .tags = "1081=30000"},
           {BUYER "," ITEMS ",'payments':[{'type':10,'sum':300}]", .faults = "payments/0/type"},
           {BUYER "," ITEMS ",'payments':[{'sum':300}]", .faults = "payments/0/type"},
           {BUYER "," ITEMS ",'payments':[{'type':1}]", .faults = "payments/0/sum"},
           {BUYER "," ITEMS ",'payments':[{'type':1,'sum':null}]", .dialect = DIALECT_ATOL_V4,
            .tags = "1081=30000"},
           {BUYER "," ITEMS ",'payments':[{'type':0}]", .dialect = DIALECT_ATOL_V4,
            .faults = "payments/0"});
}

static void forms_each_rate_as_given(void **state)
{
    TRIALS({TAXED("'type':'vat20'"), .item = "1199=1 1200=16667", .tags = "1102=16667",
            .warnings = "items/0/vat/type"},
           {TAXED("'type':'vat10'"), .item = "1199=2", .tags = "1103=9091"},
           {TAXED("'type':'vat120'"), .item = "1199=3", .tags = "1106=16667",
            .warnings = "items/0/vat/type"},
           {TAXED("'type':'vat110'"), .item = "1199=4", .tags = "1107=9091"},
           {TAXED("'type':'vat0'"), .item = "1199=5", .tags = "1104=100000"},
           {TAXED("'type':'none'"), .item = "1199=6", .tags = "1105=100000"},
           {TAXED("'type':'vat5'"), .item = "1199=7", .tags = "1115{1119{1120=4762 1199=7}}"},
           {TAXED("'type':'vat7'"), .item = "1199=8", .tags = "1115{1119{1120=6542 1199=8}}"},
           {TAXED("'type':'vat105'"), .item = "1199=9", .tags = "1115{1119{1120=4762 1199=9}}"},
           {TAXED("'type':'vat107'"), .item = "1199=10", .tags = "1115{1119{1120=6542 1199=10}}"},
           {TAXED("'type':'vat22'"), .item = "1199=11", .tags = "1115{1119{1120=18033 1199=11}}"},
           {TAXED("'type':'vat122'"), .item = "1199=12", .tags = "1115{1119{1120=18033 1199=12}}"},
           {TAXED("'type':'vat20'"), .operation = "sell_refund", .item = "1199=1"},
           {WITH_ITEMS("{'name':'x','price':1,'quantity':1,'vat':{'type':'vat20'},'payment_method':"
                       "'credit_payment'}",
                       1)},
           {TAXED("'type':'vat18'"), .faults = "items/0/vat/type", .says = "vat22"},
           {TAXED("'type':1"), .faults = "items/0/vat/type"},
           {TAXED("'sum':1"), .faults = "items/0/vat/type"});
}

static void forms_the_right_vat_whatever_the_shop_reckons(void **state)
{
    TRIALS({TAXED("'type':'vat22','sum':180.32"), .item = "1200=18033"},
           {TAXED("'type':'vat22','sum':220"), .warnings = "items/0/vat/sum", .says = "180.33",
            .item = "1200=18033"},
           {TAXED("'type':'none','sum':0") ",'vats':[{'type':'none','sum':1000}]"},
           {PLAIN ",'vats':[{'type':'vat22','sum':54.11},{'type':'vat10','sum':0}]"},
           {PLAIN ",'vats':[{'type':'vat22','sum':66}]", .warnings = "vats/0/sum",
            .tags = "1115{1119{1120=5410 1199=11}}"},
           {PLAIN ",'vats':[{'type':'vat10','sum':27.27}]", .tags = "1115{1119{1120=5410 1199=11}}",
            .warnings = "vats/0/type"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holds_an_item_to_a_kopeck),
        cmocka_unit_test(sends_a_discount_to_the_prices),
        cmocka_unit_test(lets_the_total_lose_its_kopecks_and_no_more),
        cmocka_unit_test(absorbs_floating_point_noise),
        cmocka_unit_test(rounds_items_so_that_unrounded_sums_still_add_up),
        cmocka_unit_test(does_not_pass_over_a_real_fraction_of_a_kopeck_in_a_price),
        cmocka_unit_test(never_lets_rounding_change_the_money),
        cmocka_unit_test(keeps_figures_within_their_limits),
        cmocka_unit_test(never_guesses_at_payments),
        cmocka_unit_test(forms_each_rate_as_given),
        cmocka_unit_test(forms_the_right_vat_whatever_the_shop_reckons),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
