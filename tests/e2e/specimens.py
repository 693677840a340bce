"""Seeded receipts that use every field, and the tags that a drive should hold for each.

The tables here follow the fiscal data format and ATOL Online's manual, and share nothing with the
program's. $KVIT_SEED gives other receipts.
"""

import base64
import os
import random
import re
import string
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal

from harness import INN

SEED = os.environ.get("KVIT_SEED", "1")
FORMATS = ("1.05", "1.2")
KOPECK, MONEY_MAX = Decimal("0.01"), Decimal(10_000_000_000)
CP866 = bytes([*range(0x21, 0x7F), *range(0x80, 0xFF)]).decode("cp866")
CODE = string.ascii_letters + string.digits + string.punctuation
GS = "\x1d"


# Kinds of values

@dataclass
class Kind:
    edges: list  # each must be met
    other: object = None  # makes any other case
    make: object = lambda chance, case: case
    case_of: object = lambda value: value
    form: object = lambda value: value  # as the archive shows it


def choice(forms):
    forms = forms if isinstance(forms, dict) else {value: value for value in forms}
    return Kind(list(forms), form=forms.get)


def numbered(names, numbers):
    return dict(zip(names.split(), numbers, strict=True))


def sized(least, most, make, **more):
    return Kind([least, most], lambda chance: chance.randint(least, min(most, least + 20)), make,
                **{"case_of": len} | more)


def letters(chance, alphabet, length):
    return "".join(chance.choices(alphabet, k=length))


def text(most):
    def make(chance, length):
        inked = list(letters(chance, CP866 + " " * 20 + "\xa0", length))
        inked[chance.randrange(length)] = chance.choice(CP866)
        return "".join(inked)
    return sized(1, most, make)


def digits(least, most, width=0):
    return sized(least, most, lambda chance, length: letters(chance, string.digits, length),
                 form=lambda value: value.ljust(width))


def code(least, most, alphabet=CODE):
    return sized(least, most, lambda chance, length: letters(chance, alphabet, length))


def make_inn(chance, length):
    inn = [chance.randrange(10) for _ in range(9 if length == 10 else 10)]
    while len(inn) < length:
        weights = [3, 7, 2, 4, 10, 3, 5, 9, 4, 6, 8][-len(inn):]
        inn.append(sum(a * b for a, b in zip(inn, weights)) % 11 % 10)
    return "".join(map(str, inn))


def inn(*lengths):
    return Kind(list(lengths), None, make_inn, len, lambda value: value.ljust(12))


def phone(least, most):
    """Not +7 or +8, which draw a warning at most lengths."""
    return sized(least + 1, most + 1, lambda chance, length: (
        "+" + chance.choice("1234569") + letters(chance, string.digits, length - 2)))


def moment(first, last, pattern="%d.%m.%Y", is_text=False):
    start, end = (datetime.strptime(edge, pattern) for edge in (first, last))

    def other(chance):
        seconds = chance.randrange(int((end - start).total_seconds()))
        return (start + timedelta(seconds=seconds)).strftime(pattern)

    def form(value):
        return value if is_text else datetime.strptime(value, pattern).isoformat() + "+03:00"
    return Kind([first, last], other, form=form)


def make_scan(chance, size):
    """Any bytes but NUL, which the emulator does not show."""
    start = f"01{letters(chance, string.digits, 14)}21{letters(chance, CODE, 13)}{GS}91EE06{GS}92"
    rest = bytes(chance.choices(range(1, 256), k=size))
    return base64.b64encode((start.encode() + rest)[:size] if size % 3 else rest).decode()


EMAIL = sized(3, 64, lambda chance, length: letters(chance, "aZ0.+_я", length - 2) + "@b")
MONEY = Kind([0, KOPECK, MONEY_MAX], lambda chance: chance.randrange(10**7) * KOPECK)
QUANTITY = Kind([Decimal("0.000001"), 1, 99_999_999],
                lambda chance: Decimal(chance.randrange(1, 10**4)).scaleb(-chance.randrange(7)))
DAY = moment("01.01.1900", "31.12.9999", is_text=True)
SCAN = sized(1, 256, make_scan, case_of=lambda value: len(base64.b64decode(value)),
             form=lambda value: base64.b64decode(value).decode("cp866"))
GTIN = f"{4601234567893:012x}"
PRODUCT_CODES = {
    "00": "00", " ".join(["Fe"] * 32): "fe" * 32,
    "4601234567893": "450d" + GTIN,
    f"010460123456789321Ab-12345678%z{GS}91EE06{GS}92x": "444d" + GTIN + b"Ab-12345678%z".hex(),
    "04601234567893Ab-1234ACp8wxyz": "444d" + GTIN + b"Ab-1234ACp8  ".hex(),
}

# Tag 1199, the percentage, and the tag of the rate's total unless that is in 1115.
RATES = {
    "vat20": (1, 20, "1102"), "vat10": (2, 10, "1103"), "vat120": (3, 20, "1106"),
    "vat110": (4, 10, "1107"), "vat0": (5, 0, "1104"), "none": (6, 0, "1105"),
    "vat5": (7, 5, None), "vat7": (8, 7, None), "vat105": (9, 5, None), "vat107": (10, 7, None),
    "vat22": (11, 22, None), "vat122": (12, 22, None),
}
PAYMENT_TAGS = ("1031", "1081", "1215", "1216", "1217")
OPERATIONS = numbered("sell sell_refund buy buy_refund", range(1, 5))
TAX_SYSTEMS = numbered("osn usn_income usn_income_outcome envd esn patent", (1, 2, 4, 8, 16, 32))
ROLES = numbered("bank_paying_agent bank_paying_subagent paying_agent paying_subagent attorney "
                 "commission_agent another", (1, 2, 4, 8, 16, 32, 64))
METHODS = numbered("full_prepayment prepayment advance full_payment partial_payment credit "
                   "credit_payment", range(1, 8))
OBJECTS = {"composite": 12} | numbered(
    "commodity excise job service gambling_bet gambling_prize lottery lottery_prize "
    "intellectual_activity payment agent_commission award another property_right "
    "non-operating_gain insurance_premium sales_tax resort_fee deposit expense "
    "pension_insurance_ip pension_insurance medical_insurance_ip medical_insurance "
    "social_insurance casino_payment", range(1, 27))
MEASURES = (0, 10, 11, 12, 20, 21, 22, 30, 31, 32, 40, 41, 42, 50, 51, 70, 71, 72, 73, 80, 81, 82,
            83, 255)


# Keys and their tags

@dataclass
class Key:
    tags: str = ""  # the way to its tag, as "1223/1073"; empty if it has none of its own
    kind: Kind = None  # with neither this nor members, it is worked out from other keys
    members: dict = field(default_factory=dict)
    needed: bool = False
    repeats: int = 0
    only: str = None  # the one format that has it


def needed(tags, kind=None, **more):
    return Key(tags, kind, needed=True, **more)


def phones(tags):
    return Key(tags, phone(1, 18), repeats=3)


def agent(role_tag, within):
    return {
        "type": needed(role_tag, choice(ROLES)),
        "paying_agent": Key(members={"operation": Key(within + "1044", text(24)),
                                     "phones": phones(within + "1073")}),
        "receive_payments_operator": Key(members={"phones": phones(within + "1074")}),
        "money_transfer_operator": Key(members={
            "phones": phones(within + "1075"), "name": Key(within + "1026", text(64)),
            "address": Key(within + "1005", text(256)), "inn": Key(within + "1016", inn(10, 12))}),
    }


def sectors(tag):
    return Key(tag, repeats=2, only="1.2", members={
        "federal_id": needed("1262", digits(3, 3)), "date": needed("1263", DAY),
        "number": needed("1264", text(32)), "value": needed("1265", text(256))})


def item_keys(version, route):
    is_12 = version == "1.2"
    objects = [*range(1, 27), *([27, 30, 31, 32, 33] if is_12 else [])]
    return {
        "name": needed("1030", text(128)),
        "price": needed("1079", MONEY),
        "quantity": needed("1023", QUANTITY),
        "sum": Key("1043"),
        "vat": needed("", members={
            "type": needed("1199", choice({name: rate[0] for name, rate in RATES.items()})),
            "sum": Key()}),
        "payment_method": Key("1214", choice(METHODS)),
        "payment_object": Key("1212", choice(OBJECTS if route == "v4" else objects)),
        "measure": Key("2108", choice(MEASURES)) if is_12 else
        Key("1197", choice({11: "кг", 41: "л"})),
        "measurement_unit": Key("2108", choice({"шт.": 0, "кг": 11})) if is_12 else
        Key("1197", text(16)),
        "user_data": Key("1191", text(64)),
        "excise": Key("1229", MONEY),
        "country_code": Key("1230", digits(1, 3, width=3)),
        "declaration_number": Key("1231", text(32)),
        "agent_info": Key(members=agent("1222", "1223/")),
        "supplier_info": Key(members={"inn": needed("1226", inn(10, 12)),
                                      "name": Key("1224/1225", text(256)),
                                      "phones": phones("1224/1171")}),
        "nomenclature_code": Key("1162", choice(PRODUCT_CODES), only="1.05"),
        "mark_code": Key(only="1.2", members={
            "gs1m": Key("2000", SCAN),
            "short": Key("2000", code(1, 38, CODE + GS * 9)),
            "unknown": Key("1163/1300", code(1, 32)),
            "ean8": Key("1163/1301", digits(8, 8)),
            "ean13": Key("1163/1302", digits(13, 13)),
            "itf14": Key("1163/1303", digits(14, 14)),
            "gs10": Key("1163/1304", code(1, 38, CODE + GS * 9)),
            "fur": Key("1163/1307", code(20, 20)),
            "egais20": Key("1163/1308", code(23, 23)),
            "egais30": Key("1163/1309", code(14, 14))}),
        "planned_status": Key("2003", choice((1, 2, 3, 4, 5, 6, 255)), only="1.2"),
        "mark_processing_mode": Key("2102", choice({"0": 0}), only="1.2"),
        "mark_quantity": Key("1291", only="1.2", members={
            "numerator": needed("1293", choice((1, 2**31 - 2))),
            "denominator": needed("1294", choice((2, 2**31 - 1)))}),
        "sectoral_item_props": sectors("1260"),
    }


def receipt_keys(version, route):
    buyer = "1256/" if version == "1.2" else ""
    return {
        "client": needed("", members={
            "email": Key("1008", EMAIL),
            "phone": Key("1008", phone(10, 15)),
            "name": Key(buyer + "1227", text(256)),
            "inn": Key(buyer + "1228", inn(10, 12)),
            "birthdate": Key("1256/1243", DAY, only="1.2"),
            "citizenship": Key("1256/1244", digits(3, 3), only="1.2"),
            "document_code": Key("1256/1245", digits(2, 2), only="1.2"),
            "document_data": Key("1256/1246", text(64), only="1.2"),
            "address": Key("1256/1254", text(256), only="1.2")}),
        "company": Key(members={
            "inn": Key("1018", choice({INN: INN.ljust(12)})),
            "sno": Key("1055", choice(TAX_SYSTEMS)),
            "email": Key("1117", EMAIL),
            "payment_address": Key("1187", text(256)),
            "location": Key("1009", text(256))}),
        "items": Key("1059", members=item_keys(version, route), repeats=4),
        "total": Key("1020"),
        "payments": Key(repeats=10, members={"type": Key("", choice(range(5))), "sum": Key()}),
        "vats": Key(repeats=12, members={"type": Key("", choice(RATES.keys())), "sum": Key()}),
        "cashier": Key("1021", text(64)),
        "cashier_inn": Key("1203", inn(12)),
        "internet": Key("1125", choice({True: 1})),
        "timezone": Key("1011", choice(range(1, 12))),
        "cashless_payments": Key("1234/1235", repeats=3, members={
            "sum": needed("1082", MONEY), "method": needed("1236", choice((0, 1, 255))),
            "id": needed("1237", text(256)), "additional_info": Key("1238", text(256))}),
        "device_number": Key("1036", text(20)),
        "additional_check_props": Key("1192", text(16)),
        "additional_user_props": Key("1084", members={"name": needed("1085", text(64)),
                                                      "value": needed("1086", text(256))}),
        "operating_check_props": Key("1270", only="1.2", members={
            "name": needed("1271", choice({"0": 0})), "value": needed("1272", text(64)),
            "timestamp": needed("1273", moment("01.01.1970 00:00:00", "31.12.2105 23:59:59",
                                               "%d.%m.%Y %H:%M:%S"))}),
        "sectoral_check_props": sectors("1261"),
        "agent_info": Key(members=agent("1057", ""), only="1.05"),
        "supplier_info": Key(members={"phones": phones("1171")}, only="1.05"),
        "correction_info": needed("", members={
            "type": needed("1173", choice({"self": 0, "instruction": 1})),
            "base_date": needed("1174/1178", moment("01.01.1970", "01.01.2025")),
            "base_number": Key("1174/1179", text(32))}),
    }


def all_keys(keys, version, path=""):
    for name, key in keys.items():
        if key.only in (None, version):
            yield path + name, key
            yield from all_keys(key.members, version, f"{path}{name}.")


def given_keys(keys, content, path=""):
    """Yields (path with indexes, key, value) for every value in the content."""
    for name, given in content.items():
        key = keys[name]
        for index, value in enumerate(given if key.repeats else [given]):
            place = f"{path}{name}[{index}]" if key.repeats else path + name
            yield place, key, value
            if key.members:
                yield from given_keys(key.members, value, place + ".")


# The oracle

def tags_of(keys, content, tags):
    for name, given in content.items():
        key = keys[name]
        for value in given if key.repeats else [given]:
            if not key.tags:
                tags_of(key.members, value if key.members else {}, tags)
                continue
            *lists, tag = key.tags.split("/")
            holder = tags
            for each in lists:
                holder = holder.setdefault(each, {})
            formed = tags_of(key.members, value, {}) if key.members else \
                key.kind.form(value) if key.kind else value
            holder[tag] = [*holder.get(tag, []), formed] if key.repeats else formed
    return tags


def size_of(value):
    """At least what it takes on a drive."""
    if isinstance(value, list):
        return sum(map(size_of, value))
    if isinstance(value, dict):
        return 4 + size_of(list(value.values()))
    return 4 + (len(value) if isinstance(value, str) else 8)


def to_kopecks(roubles):
    return Decimal(roubles).quantize(KOPECK, ROUND_HALF_UP)


def sum_of(item):
    return item.get("sum", to_kopecks(item["price"] * item["quantity"]))


def vat_in(gross, rate):
    """Where there is no tax, the turnover is recorded."""
    percent = RATES[rate][1]
    return to_kopecks(Decimal(gross) * percent / (100 + percent)) if percent else gross


def vat_totals(items):
    gross = defaultdict(int)
    for item in items:
        gross[item["vat"]["type"]] += sum_of(item)
    return {rate: vat_in(total, rate) for rate, total in gross.items()}


def is_scanned(item):
    return bool({"gs1m", "short"} & item.get("mark_code", {}).keys())


def place_of_marker(operation, content):
    if "items" not in content:
        return None
    if "additional_user_props" not in content:
        return "1084"
    is_free = operation in ("sell", "buy") and "additional_check_props" not in content
    return "1192" if is_free else None


# The generator

class Maker:
    def __init__(self, version, route):
        self.version, self.route = version, route
        self.keys = receipt_keys(version, route)
        self.chance = random.Random(f"{SEED} {version} {route}")
        has_all = version == "1.2" and route != "v4"
        self.operations = [*OPERATIONS, *(f"{each}_correction" for each in OPERATIONS
                                          if has_all or "refund" not in each)]
        self.unmet = {("operation", each) for each in self.operations}
        self.unmet |= {("ism_optional", None)} if version == "1.2" else set()
        for path, key in all_keys(self.keys, version):
            self.unmet |= {(path, case) for case in [None, *(key.kind.edges if key.kind else [])]}

    def toss(self, probability=0.5):
        return self.chance.random() < probability

    def one(self, key):
        if key.members:
            return self.members(key.members)
        kind = key.kind
        case = kind.other(self.chance) if kind.other and self.toss(0.6) else \
            self.chance.choice(kind.edges)
        return kind.make(self.chance, case)

    def value(self, key):
        if not key.repeats:
            return self.one(key)
        return [self.one(key) for _ in range(self.chance.randint(1, key.repeats))]

    def members(self, keys, but=()):
        return {name: self.value(key) for name, key in keys.items()
                if name not in but and (key.kind or key.members)
                and key.only in (None, self.version) and (key.needed or self.toss())}

    def supply(self, keys, content, name):
        content.setdefault(name, self.value(keys[name]))

    def mark(self, keys, item, operation):
        if self.version == "1.2" and self.toss(0.7):
            codes = keys["mark_code"].members
            name = self.chance.choice([*codes, *["gs1m", "short"] * 3])
            item["mark_code"] = {name: self.one(codes[name])}
        if not is_scanned(item):
            for name in ("planned_status", "mark_processing_mode", "mark_quantity"):
                item.pop(name, None)
        elif operation.startswith("buy"):
            self.supply(keys, item, "planned_status")
        if part := item.get("mark_quantity"):
            item.pop("measurement_unit", None)
            item["measure"] = 0
            part["numerator"] = min(part["numerator"], part["denominator"] - 1)

    def item(self, operation, room):
        keys = self.keys["items"].members
        while True:
            item = self.members(keys, but=["mark_code", self.chance.choice(["measure",
                                                                            "measurement_unit"])])
            self.mark(keys, item, operation)
            if "agent_info" in item:
                self.supply(keys, item, "supplier_info")
            product = sum_of(item)
            if self.toss():
                item["sum"] = max(0, product + self.chance.choice((-1, 0, 1)) * KOPECK)
            if max(product, sum_of(item)) > room:
                continue
            if self.toss():
                item["vat"]["sum"] = vat_in(sum_of(item), item["vat"]["type"])
            if size_of(self.item_tags(item, operation)) <= 1024:
                return item

    def shares(self, total, count):
        cuts = sorted(self.chance.randint(0, int(total * 100)) * KOPECK for _ in range(count - 1))
        return [end - start for start, end in zip([0, *cuts], [*cuts, total])]

    def figures(self, content, operation):
        if "correction_info" in content and self.version == "1.05":
            total = self.one(Key(kind=MONEY))
            rates = self.chance.sample(list(RATES), self.chance.randint(1, len(RATES)))
            vats = {rate: vat_in(gross, rate)
                    for rate, gross in zip(rates, self.shares(total, len(rates)))}
        else:
            items = content["items"] = []
            for _ in range(self.chance.randint(1, self.keys["items"].repeats)):
                items.append(self.item(operation, MONEY_MAX - sum(map(sum_of, items))))
            total, vats = sum(map(sum_of, items)), vat_totals(items)
            if self.toss(0.2):
                total = content["total"] = Decimal(int(total))
        if self.toss():
            content["total"] = total
        if "items" not in content or self.toss():
            content["vats"] = [{"type": rate, "sum": vat} for rate, vat in vats.items()]
        content["payments"] = [{"type": self.chance.randrange(5), "sum": share}
                               for share in self.shares(total, self.chance.choice((1, 2, 10)))]
        if not any(each["type"] == 1 and each["sum"] for each in content["payments"]):
            content.pop("cashless_payments", None)

    def command(self):
        """Returns the operation, the receipt, and the command's other keys."""
        operation = self.chance.choice(self.operations)
        content = self.members(self.keys, but=["items", "payments", "vats"])
        if not operation.endswith("correction"):
            del content["correction_info"]
        elif content["correction_info"]["type"] == "instruction":
            self.supply(self.keys["correction_info"].members, content["correction_info"],
                        "base_number")
        client = content["client"]
        if "email" in client:
            client.pop("phone", None)
        elif "correction_info" not in content or "internet" in content:
            self.supply(self.keys["client"].members, client, "phone")
        if "cashier_inn" in content:
            self.supply(self.keys, content, "cashier")
        self.figures(content, operation)
        if "agent_info" not in content or "items" not in content:
            content.pop("agent_info", None)
            content.pop("supplier_info", None)
        has_marks = any(map(is_scanned, content.get("items", [])))
        return operation, content, {"ism_optional": True} if has_marks and self.toss() else {}

    def commands(self):
        """Enough to meet every key and every edge of its values."""
        for _ in range(1000):
            operation, content, more = command = self.command()
            self.unmet -= {("operation", operation), *((name, None) for name in more)}
            for place, key, value in given_keys(self.keys, content):
                path = re.sub(r"\[\d+]", "", place)
                self.unmet -= {(path, None), (path, key.kind and key.kind.case_of(value))}
            yield command
            if not self.unmet:
                return
        raise AssertionError(f"never exercised: {self.unmet}")

    def item_tags(self, item, operation):
        tags = {"1043": sum_of(item), "1212": 1, "1214": 1 if self.route == "v4" else 4}
        tags |= {"2108": 0} if self.version == "1.2" else {}
        tags_of(self.keys["items"].members, item, tags)
        if RATES[item["vat"]["type"]][1]:
            tags["1200"] = vat_in(sum_of(item), item["vat"]["type"])
        if part := item.get("mark_quantity"):
            tags["1291"]["1292"] = "{numerator}/{denominator}".format(**part)
        if is_scanned(item):
            is_part = "1291" in tags or tags["2108"] != 0
            tags = {"2102": 0, "2003": 1 + is_part + 2 * ("refund" in operation)} | tags
        return tags

    def tags(self, operation, content, receipt_id):
        """All that the archive should show, but for what the register adds."""
        items, paid = content.get("items", []), content["payments"]
        tags = {"1054": OPERATIONS[operation.removesuffix("_correction")], "1055": 1,
                "1018": INN.ljust(12), "1117": "shop@example.com", "1187": "https://shop.example",
                "1009": "1 Loopback street", "1020": sum(each["sum"] for each in paid)}
        tags_of(self.keys, content, tags)
        if items:
            tags["1059"] = [self.item_tags(item, operation) for item in items]
        for number, tag in enumerate(PAYMENT_TAGS):
            tags[tag] = sum(each["sum"] for each in paid if each["type"] == number)
        vats = vat_totals(items) or {each["type"]: each["sum"] for each in content["vats"]}
        for rate, (number, _, tag) in RATES.items():
            if rate in vats and tag:
                tags[tag] = vats[rate]
            elif rate in vats:
                totals = tags.setdefault("1115", {"1119": []})["1119"]
                totals.append({"1199": number, "1120": vats[rate]})
        marker = uuid.UUID(receipt_id).hex[:16]
        if place := place_of_marker(operation, content):
            tags[place] = marker if place == "1192" else {"1085": "kvit", "1086": marker}
        return tags
