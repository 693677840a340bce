"""A generated receipt goes from request to store to driver to archive unchanged."""

import json
import uuid

import pytest

from harness import INN, ROOT, config, wait_until
from ledger import all_receipts, fired, reviews, tell
from shop import ROUTES, Shop, document, receipt
from specimens import FORMATS, Maker, all_keys, given_keys, place_of_marker, receipt_keys


class Bench:
    def __init__(self, lab, version, route="native"):
        self.rack = lab.emulator("--format", version, slots=1, delay_ms=0)
        self.server = lab.server(config(self.rack, backoff_max_ms=10))
        self.server.wait_for_slots(1)
        self.shop = Shop(self.server, route)

    def post(self, operation, content, more):
        external_id = str(uuid.uuid4())
        key = "correction" if "correction_info" in content else "receipt"
        body = document(external_id, content, key, **more)
        if self.shop.atol:
            return self.shop.atol.post(body, operation)
        return self.server.shop.post("/v1/receipts", body | {"pool": "main",
                                                             "operation": operation})

    def accept(self, command):
        reply = self.post(*command)
        assert self.shop.faults_in(reply) == "", command
        return self.shop.id_in(reply)

    def formed(self):
        """Waits for all the receipts. Each must have been formed once, with no person needed."""
        def settled():
            counts = self.server.counts()["receipts"]
            return counts["queued"] + counts["sent"] == 0 or reviews(self.server)
        wait_until(settled, "every receipt to be settled")
        assert reviews(self.server) == []
        records = all_receipts(self.server.shop)
        assert [each for each in records if each["state"] != "done"] == []
        assert self.rack.api.get("/emulator/counters").ok()["receipts"] == len(records)
        return {each["id"]: each["document"]["fiscal_document_number"] for each in records}

    def archived(self, number):
        job = str(uuid.uuid4())
        task = {"type": "getFnDocument", "fiscalDocumentNumber": number}
        self.rack.api.post("/api/v2/requests", {"uuid": job, "request": [task]}).ok()
        [outcome] = self.rack.api.get(f"/api/v2/requests/{job}").ok()["results"]
        tags = outcome["result"]["documentTLV"]
        for own in "short qr 1012 1037 1038 1040 1041 1042 1048 1060 1077 1209".split():
            del tags[own]
        tags.pop("2107", None)
        for item in tags.get("1059", []):
            if "2000" in item:
                del item["1163"], item["2106"]
        return tags

    def assert_unchanged(self, maker, commands):
        sent = {self.accept(command): command for command in commands}
        for receipt_id, number in self.formed().items():
            operation, content, _ = sent[receipt_id]
            kind = "receiptCorrection" if "correction_info" in content else "receipt"
            assert self.archived(number) == maker.tags(operation, content, receipt_id) | {
                "fiscalDocumentType": kind}


def test_the_tables_have_every_key_that_the_server_describes():
    schemas = json.loads((ROOT / "src/api/openapi.json").read_bytes())["components"]["schemas"]

    def described(schema, path=""):
        if "$ref" in schema:
            yield from described(schemas[schema["$ref"].rpartition("/")[2]], path)
        if "items" in schema:
            yield from described(schema["items"], path)
        for name, member in schema.get("properties", {}).items():
            if not member.get("$ref", "").endswith("Unsupported"):
                yield path + name
                yield from described(member, f"{path}{name}.")

    known = {path for version in FORMATS
             for path, _ in all_keys(receipt_keys(version, "native"), version)}
    assert set(described(schemas["Content"])) - {"items.wholesale"} == known


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("version", FORMATS)
def test_every_field_reaches_the_archive_unchanged(lab, version, route):
    maker = Maker(version, route)
    Bench(lab, version, route).assert_unchanged(maker, maker.commands())


@pytest.mark.parametrize("fault", ["reply_lost", "error_with_document"])
@pytest.mark.parametrize("version", FORMATS)
def test_a_receipt_without_a_marker_is_found_by_its_content(lab, version, fault):
    maker, bench = Maker(version, "native"), Bench(lab, version)
    commands = list(maker.commands())
    for operation, content, _ in commands:
        for name in ("additional_user_props", "additional_check_props"):
            if place_of_marker(operation, content):
                maker.supply(maker.keys, content, name)
    tell(bench.rack, "arm", {fault: len(commands)})

    bench.assert_unchanged(maker, commands)
    assert fired(bench.rack)[fault] == len(commands)


@pytest.mark.parametrize("version, pool_version", [FORMATS, FORMATS[::-1]])
def test_a_field_of_the_other_format_is_refused_by_name(lab, version, pool_version):
    maker, bench = Maker(version, "native"), Bench(lab, pool_version)
    beside_another = ("supplier_info", "planned_status", "mark_processing_mode")
    named = set()
    for command in maker.commands():
        content = command[1]
        foreign = {place for place, key, value in given_keys(maker.keys, content)
                   if key.only and not place.endswith(beside_another)
                   or key.tags == "1212" and value > 26}
        if "items" in content and all("agent_info" in item for item in content["items"]):
            foreign.discard("agent_info")  # the receipt's own is then left out, with a warning
        faults = bench.shop.faults_in(bench.post(*command))
        assert {place for place in foreign if f".{place}" not in faults} == set(), faults
        assert bool(faults) == bool(foreign or "correction_info" in content), faults
        named |= foreign
    assert named
    bench.formed()


def swollen_item(size):
    sector = {"federal_id": "030", "date": "21.11.2023", "number": "1", "value": "v" * 200}
    return receipt(items=[receipt()["items"][0] | {
        "user_data": "u" * (size + 1), "country_code": "1", "sectoral_item_props": [sector] * 3,
        "supplier_info": {"inn": INN, "name": "n" * 160}, "mark_code": {"short": "s"},
        "mark_quantity": {"numerator": 10**9, "denominator": 2 * 10**9}}])


def swollen_agent(size):
    operator = {"phones": ["+79001234567"] * 13, "address": "a" * 256, "inn": INN,
                "name": "n" * (size + 1)}
    return receipt(items=[receipt()["items"][0] | {
        "supplier_info": {"inn": INN},
        "agent_info": {"type": "another", "money_transfer_operator": operator}}])


def swollen_receipt(size):
    item = {"name": "n" * (size + 20), "price": 0, "quantity": 1, "vat": {"type": "none"},
            "country_code": "1", "supplier_info": {"inn": INN}, "mark_code": {"short": "s"},
            "mark_quantity": {"numerator": 10**9, "denominator": 2 * 10**9}, "user_data": "u" * 64}
    return receipt(items=[item] * 128, total=0, payments=[{"type": 1, "sum": 0}])


@pytest.mark.parametrize("swollen", [swollen_item, swollen_agent, swollen_receipt])
def test_the_largest_that_intake_accepts_fits_a_drive(lab, swollen):
    bench = Bench(lab, "1.2")
    faults = [bench.shop.faults_in(bench.post("sell", swollen(size), {})) for size in range(64)]
    assert faults[0] == "" and "bytes" in faults[-1]
    assert len(bench.formed()) == faults.count("")
