"""The schema of a command in the API's description says what the parser really takes."""

import base64
import json
from decimal import Decimal

import pytest

from harness import INN, command, config
from test_openapi import SCHEMAS, table_keys, validator


def places(schema, path=()):
    """Each path in a command with its schema, an array standing by its first element."""
    yield path, schema
    for key, member in schema.get("properties", {}).items():
        if key != "correction":  # the same schema as the receipt's
            yield from places(member, (*path, key))
    if "items" in schema:
        yield from places(schema["items"], (*path, 0))


def specimens():
    """Valid commands that have, between them, every key."""
    phones, day = ["+79001234567"], "02.01.2026"
    agent = {"type": "another", "paying_agent": {"operation": "a", "phones": phones},
             "receive_payments_operator": {"phones": phones},
             "money_transfer_operator": {"phones": phones, "name": "a", "address": "a", "inn": INN}}
    sectors = [{"federal_id": "001", "date": day, "number": "1", "value": "a"}]

    def specimen(amount=1, item=None, operation="sell", **receipt):
        body = command("a", operation=operation, price=amount, quantity=1)
        body["receipt"]["items"][0] |= item or {}
        body["receipt"] |= receipt
        return body

    yield from (specimen(amount) for amount in (0, 1, 10**10))
    for amount in (0, 10**10):
        vat = {"type": "none", "sum": amount}
        yield specimen(amount, {"sum": amount, "vat": vat, "excise": 0}, total=amount, vats=[vat])
    yield specimen(0, vats=[{"type": "none", "sum": 0}]) | {
        "correlation_id": "a", "timestamp": day, "ism_optional": True, "slot": "rack1/1",
        "after": "b", "priority": 1}
    yield specimen(item={
        "measure": 0, "payment_method": "advance", "payment_object": 1, "user_data": "a",
        "country_code": "643", "declaration_number": "1", "wholesale": False})
    yield specimen(item={"measurement_unit": "a", "nomenclature_code": "44 4D"},
                   agent_info=agent, supplier_info={"phones": phones})
    yield specimen(item={"agent_info": agent,
                         "supplier_info": {"inn": INN, "name": "a", "phones": phones}})
    yield specimen(item={"sectoral_item_props": sectors}, sectoral_check_props=sectors)
    yield specimen(item={"mark_code": {"gs1m": "YQ=="}, "mark_processing_mode": 0,
                         "mark_quantity": {"numerator": 1, "denominator": 2**31 - 1},
                         "planned_status": 2})
    for key, length in {"short": 1, "unknown": 1, "ean8": 8, "ean13": 13, "itf14": 14, "gs10": 1,
                        "fur": 20, "egais20": 23, "egais30": 14}.items():
        yield specimen(item={"mark_code": {key: "1" * length}})
    yield specimen(
        client={"email": "a@b", "phone": phones[0], "name": "a", "inn": INN, "birthdate": day,
                "citizenship": "643", "document_code": "21", "document_data": "a", "address": "a"},
        company={"inn": INN, "sno": "osn", "email": "a@b", "payment_address": "a", "location": "a"},
        cashier="a", cashier_inn="123456789047", additional_check_props="a", device_number="1",
        additional_user_props={"name": "a", "value": "a"}, internet=True, timezone=2,
        cashless_payments=[{"sum": 1, "method": 1, "id": "a", "additional_info": "a"}],
        operating_check_props={"name": "0", "value": "a", "timestamp": f"{day} 12:00:00"})
    yield specimen(operation="sell_correction",
                   correction_info={"type": "self", "base_date": day, "base_number": "1"})


ABSENT = object()


def value_at(body, path):
    for step in path:
        if step != 0 and step not in body:
            return ABSENT
        body = body[step]
    return body


def with_value(body, path, value):
    body = json.loads(json.dumps(body, default=float))
    holder = value_at(body, path[:-1])
    if value is ABSENT:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return body


def sized(schema, sample, size):
    """Something like `sample`, of that size."""
    if "contentEncoding" in schema:
        return base64.b64encode(b"a" * ((size + 3) // 4 * 3 - 2)).decode()
    return (sample[:1] * size + sample)[len(sample):] if size else sample[:0]


def edges(schema, sample):
    """Pairs of a value that the schema just allows, and of one that it just does not."""
    step = 1 if schema.get("type") == "integer" else Decimal("0.01")
    for bound, beyond in (("minimum", -step), ("maximum", step)):
        if bound in schema:
            yield schema[bound], schema[bound] + beyond
    for bound, beyond in (("minLength", -1), ("maxLength", 1), ("maxItems", 1)):
        if schema.get(bound, 0) + beyond > 1:
            yield (sized(schema, sample, schema[bound]),
                   sized(schema, sample, schema[bound] + beyond))


def choices(schema):
    return [value for each in schema.get("oneOf", [schema]) for value in each.get("enum", [])]


class Trial:
    """Dry runs of the specimens, with one value changed."""

    def __init__(self, server):
        self.server = server
        self.specimens = list(specimens())

    def holders(self, path):
        found = [body for body in self.specimens if value_at(body, path) is not ABSENT]
        assert found, f"no specimen has {path}"
        return found

    def faults(self, body):
        reply = self.server.shop.post("/v1/receipts?dry_run=true", body)
        assert reply.status in (200, 422), reply
        return {error["pointer"]: error["detail"] for error in reply.json.get("errors", [])}

    def accepting(self, path, value):
        """A specimen that is valid with the value, or None."""
        return next((body for body in self.holders(path)
                     if not self.faults(with_value(body, path, value))), None)

    def fault_at(self, body, path, value):
        pointer = "".join(f"/{step}" for step in path)
        return self.faults(with_value(body, path, value)).get(pointer, "")


@pytest.fixture
def trial(lab):
    return Trial(lab.server(config(lab.emulator(start=False))))


PLACES = dict(places(SCHEMAS["Command"]))
del PLACES[()]


def test_the_keys_are_the_parsers(trial):
    described = {tuple(step for step in path if step != 0) for path in PLACES} | {("correction",)}
    assert described == {*table_keys("fields_of_command"),
                         *(("receipt", *path) for path in table_keys("fields_of_receipt"))}

    for body in trial.specimens:
        validator(SCHEMAS["Command"]).validate(body)
        assert trial.faults(body) == {}
    for path, schema in PLACES.items():
        body = trial.holders(path)[0]
        if "properties" in schema:
            assert trial.fault_at(body, (*path, "undescribed"), 1), path


def test_a_key_is_required_where_it_says(trial):
    # Whether these are needed depends on other keys, as the descriptions say.
    conditional = {("receipt",), ("receipt", "client"), ("receipt", "items"),
                   ("receipt", "correction_info"), ("receipt", "agent_info"),
                   ("receipt", "cashier"), ("receipt", "items", 0, "supplier_info")}
    for path in PLACES:
        if path[-1] != 0 and path not in conditional and path[-2:-1] != ("mark_code",):
            is_required = path[-1] in PLACES.get(path[:-1], SCHEMAS["Command"]).get("required", [])
            assert is_required == (trial.accepting(path, ABSENT) is None), path


def test_the_choices_are_the_parsers(trial):
    for path, schema in PLACES.items():
        values = choices(schema)
        for value in values:
            assert trial.accepting(path, value), (path, value)
        if any(isinstance(value, int) for value in values):
            body = trial.accepting(path, values[-1])
            for number in set(range(257)) - set(values):
                assert trial.fault_at(body, path, number), (path, number)
        if any(isinstance(value, str) for value in values) and path != ("operation",):
            offered = trial.fault_at(trial.holders(path)[0], path, "other").split(": ")[1]
            assert set(offered.split(", ")) <= set(map(str, values)), path


def test_the_limits_are_the_parsers(trial):
    # Another rule stops each of these short of its limit, which shows only in the refusal's words.
    unreachable = {("pool",): "the limit is 128", ("receipt", "items"): "the limit is 1000",
                   ("slot",): "the limit is 129",
                   ("receipt", "items", 0, "mark_quantity", "numerator"): "from 1 to 2147483647",
                   ("receipt", "items", 0, "mark_quantity", "denominator"): "from 1 to 2147483647"}
    for path, schema in PLACES.items():
        first = trial.holders(path)[0]
        for within, beyond in edges(schema, value_at(first, path)):
            assert validator(schema).is_valid(within), (path, within)
            body = trial.accepting(path, within)
            assert body or path in unreachable, (path, within)
            fault = trial.fault_at(body or first, path, beyond)
            assert fault, (path, beyond)
            if body is None:
                assert unreachable[path] in fault, path
                assert unreachable[path] not in trial.fault_at(first, path, within), path
        if schema.get("type") == "string" and not {"maxLength", "enum"} & set(schema):
            assert "limit is" not in trial.fault_at(first, path, "a" * 1000), path
