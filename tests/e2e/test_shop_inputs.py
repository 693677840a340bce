"""Inputs that have tripped other services, each by every route and down to the drive."""

import pytest

from harness import config
from shop import ROUTES, Atol, Shop, document, in_journal, receipt

VAT_CODES = {"vat20": 1, "vat10": 2, "vat120": 3, "vat110": 4, "vat0": 5, "none": 6, "vat5": 7,
             "vat7": 8, "vat105": 9, "vat107": 10, "vat22": 11, "vat122": 12}


class Counter(Shop):
    def __init__(self, lab, route):
        self.rack = lab.emulator(slots=1)
        super().__init__(lab.server(config(self.rack)), route)

    def form(self, content, external_id="order"):
        """Returns the drive's document, and the warnings."""
        reply = self.post(external_id, content)
        assert self.faults_in(reply) == ""
        attributes, warnings = self.result(self.id_in(reply))
        return in_journal(self.rack.journal(), attributes), warnings

    def refuse(self, content):
        """Returns the faults, having seen that the id stays free and that nothing was formed."""
        faults = self.faults_in(self.post("order", content))
        assert faults
        self.form(receipt("mended"))
        assert self.rack.names() == ["mended"]
        return faults


@pytest.fixture(params=ROUTES)
def shop(request, lab):
    return Counter(lab, request.param)


def item(price, quantity, total, **more):
    return receipt()["items"][0] | {"price": price, "quantity": quantity, "sum": total} | more


def sale(items, total, payment_type=1):
    return receipt(items=items, total=total, payments=[{"type": payment_type, "sum": total}])


def test_a_wrong_sum_is_refused_with_the_right_one(shop):
    faults = shop.refuse(sale([item(21.99, 47.8, 1051.00)], 1051.00))
    assert "#/receipt.items[0].sum: " in faults and "1051.12" in faults


def test_a_coupon_on_the_total_is_refused_with_both_sums(shop):
    faults = shop.refuse(sale([item(1000, 1, 1000)], 900))
    assert "#/receipt.total: " in faults
    assert "1000.00" in faults and "900.00" in faults and "discount" in faults


def test_a_negative_price_is_refused_as_a_discount(shop):
    faults = shop.refuse(sale([item(1000, 1, 1000), item(-100, 1, -100)], 900))
    assert "#/receipt.items[1].price: " in faults and "-100" in faults and "discount" in faults


def test_a_total_split_in_thirds_is_formed(shop):
    formed, _ = shop.form(sale([item(66.67, 2, 133.34), item(66.66, 1, 66.66)], 200))
    assert ([each["sum"] for each in formed["items"]], formed["total"]) == ([13334, 6666], 20000)


def test_kopecks_are_dropped_from_the_total(shop):
    formed, _ = shop.form(sale([item(3417.18, 1, 3417.18)], 3417.00, payment_type=0))
    assert formed["items"][0]["sum"] == 341718
    assert formed["total"] == formed["payments"]["cash"] == 341700


def test_a_product_is_rounded_to_the_nearest_kopeck(shop):
    formed, _ = shop.form(sale([item(8.30, 0.625, 5.19)], 5.19))
    assert (formed["items"][0]["quantity"], formed["total"]) == (0.625, 519)


def test_a_receipt_for_nothing_is_formed(shop):
    formed, _ = shop.form(sale([item(0, 1, 0)], 0))
    assert formed["total"] == 0


def test_a_phone_is_normalised(shop):
    formed, _ = shop.form(receipt(client={"phone": "+7 (900) 000-00-00"}))
    assert formed["contact"] == "+79000000000"


def test_a_buyer_may_have_no_contact(shop):
    formed, _ = shop.form(receipt(client={"email": "none"}))
    assert formed["contact"] == "none"


def test_a_price_is_not_rounded_into_other_money(shop):
    faults = shop.refuse(sale([item(0.125, 800, None)], 104))
    assert "#/receipt.items[0].price: " in faults


def test_marked_goods_are_bought_without_a_planned_status(lab):
    atol = Atol(lab.server(config(lab.emulator("--format", "1.2", slots=1))))
    bought = sale([item(100, 1, 100, mark_code={"short": "00000046198488X?io+qCABm8wAYa"})], 100)
    report = atol.final_report(atol.register(document("order", bought), "buy"))
    assert report["status"] == "done" and "planned_status" in report["warnings"]["text"]


def test_the_email_wins_over_the_phone(shop):
    formed, _ = shop.form(receipt(client={"phone": "+79000000000", "email": "b@example.com"}))
    assert formed["contact"] == "b@example.com"


def test_a_name_is_measured_in_characters(shop):
    faults = shop.refuse(receipt("я" * 129))
    assert "#/receipt.items[0].name: " in faults and "129" in faults and "128" in faults
    formed, _ = shop.form(receipt("я" * 128), "longest")
    assert formed["items"][0]["name"] == "я" * 128


def test_the_same_request_twice_is_one_document(shop):
    first, second = (shop.id_in(shop.post("order", receipt())) for _ in range(2))
    assert first == second
    shop.form(receipt("later"), "later")
    assert shop.rack.names() == ["later", "Чай"]


def test_no_rate_is_rewritten(shop):
    for rate, code in VAT_CODES.items():
        for method in ("full_payment", "full_prepayment"):
            content = sale([item(100, 1, 100, vat={"type": rate}, payment_method=method)], 100)
            formed, _ = shop.form(content, f"{rate}-{method}")
            assert formed["items"][0]["vat"] == code, (rate, method)


def test_a_payment_object_is_read_by_name_or_by_number(shop):
    shop.form(sale([item(100, 1, 100, payment_object="service")], 100))
    native = Shop(shop.server, "native")
    statuses = [native.post("order", sale([item(100, 1, 100, payment_object=number)], 100)).status
                for number in (4, 1)]
    assert statuses == [200, 409]


def test_characters_that_a_drive_lacks_are_replaced_with_a_warning(shop):
    formed, warnings = shop.form(receipt("Чай «Ёж» — 5 ₽ 😀"))
    assert formed["items"][0]["name"].startswith('Чай "Ёж" - 5 р')
    assert "#/receipt.items[0].name: " in warnings
