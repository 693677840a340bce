"""Receipts that real registers have formed must be formed again, to the kopeck."""

import json
from decimal import Decimal

import pytest

from harness import config
from shop import ROUTES, Shop, in_journal, receipt, sample

DATA = "data/receipts/real.jsonl"
OPERATIONS = {1: "sell", 2: "sell_refund", 3: "buy", 4: "buy_refund"}
TAX_SYSTEMS = {None: "osn", 1: "osn", 2: "usn_income", 4: "usn_income_outcome", 8: "envd",
               16: "esn", 32: "patent"}
RATES = {1: "vat20", 2: "vat10", 3: "vat120", 4: "vat110", 5: "vat0", 6: "none"}
NO_VAT = 6
PAYMENTS = (("cash", "cash"), ("electronic", "cashless"), ("prepaid", "prepaid"))  # by type

# By line: payments that fall short, and blank names.
REFUSED = {19: "payments", 731: "payments", 744: "payments", 208: "name", 741: "name"}


def roubles(kopecks):
    return Decimal(kopecks) / 100


def as_sent(real):
    items = [{"name": item["name"], "price": roubles(item["price"]),
              "quantity": Decimal(item["quantity"]), "sum": roubles(item["sum"]),
              "payment_method": "full_payment", "vat": {"type": RATES[item["vat"] or NO_VAT]}}
             for item in real["items"]]
    payments = [{"type": number, "sum": roubles(real[name])}
                for number, (name, _) in enumerate(PAYMENTS) if real[name]]
    return receipt(items=items, total=roubles(real["total"]),
                   payments=payments or [{"type": 1, "sum": 0}],
                   company=receipt()["company"] | {"sno": TAX_SYSTEMS[real["taxation"]]})


def check_formed(real, formed):
    assert (formed["operation"], formed["total"]) == (OPERATIONS[real["operation"]], real["total"])
    assert [(item["name"].split(), item["price"], item["quantity"], item["sum"], item["vat"])
            for item in formed["items"]] == [
        (item["name"].split(), item["price"], float(item["quantity"]), item["sum"],
         item["vat"] or NO_VAT) for item in real["items"]]
    assert [formed["payments"][name] for _, name in PAYMENTS] == [
        real[name] for name, _ in PAYMENTS]


@pytest.mark.parametrize("route", ROUTES)
def test_real_receipts_are_formed_with_the_same_kopecks(lab, route):
    reals = dict(enumerate(map(json.loads, sample(DATA).read_bytes().splitlines()), 1))
    assert len(reals) == 848
    rack = lab.emulator(slots=8, delay_ms=0)
    shop = Shop(lab.server(config(rack)), route)

    replies = {line: shop.post(f"line-{line}", as_sent(real), OPERATIONS[real["operation"]])
               for line, real in reals.items()}
    faults = {line: text for line, reply in replies.items() if (text := shop.faults_in(reply))}
    assert faults.keys() == REFUSED.keys(), faults
    for line, field in REFUSED.items():
        assert f".{field}: " in faults[line]

    results = {line: shop.result(shop.id_in(reply))[0]
               for line, reply in replies.items() if line not in REFUSED}
    journal = rack.receipts()
    assert len(journal) == len(results) == 843
    for line, attributes in results.items():
        check_formed(reals[line], in_journal(journal, attributes))
