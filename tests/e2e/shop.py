"""A shop's side of the tests: an ATOL Online client, and one receipt sent by any route."""

import os
import re
import uuid
from pathlib import Path

import pytest

from harness import INN, SHOP_TOKEN, command, wait_until

SAMPLES = os.environ.get("KVIT_SAMPLES")
TIME = re.compile(r"\d\d\.\d\d\.\d{4} \d\d:\d\d:\d\d")
ROUTES = ("native", "v5", "v4")


def sample(path):
    """Others' data, which is not ours to keep in the repository."""
    if SAMPLES is None:
        pytest.skip("KVIT_SAMPLES is not set")
    return Path(SAMPLES, path)


def envelope(reply):
    """Checks what the strictest clients need of every answer, and returns it."""
    assert reply.headers["Content-Type"] == "application/json; charset=utf-8", reply
    body = reply.json
    assert TIME.fullmatch(body["timestamp"]), reply
    assert body.get("status", "wait") in ("wait", "done", "fail"), reply
    if (error := body["error"]) is not None:
        assert error["type"] in ("system", "driver") and error["code"] > 1, reply
        assert uuid.UUID(error["error_id"]) and error["text"], reply
    return body


def outcome(reply):
    """(HTTP status, error code, `status`), with None for what is not there."""
    body = envelope(reply)
    return reply.status, body["error"] and body["error"]["code"], body.get("status")


ACCEPTED = (200, None, "wait")
PENDING = (200, 34, "wait")
DONE = (200, None, "done")
REPEAT = (400, 33, "wait")
INVALID = (400, 32, "fail")


def receipt(name="Чай", **changes):
    """Valid by every route, and the same to each."""
    own = command(name)["receipt"]
    own["items"][0] |= {"sum": 300, "payment_method": "full_payment"}
    company = {"inn": INN, "sno": "osn", "email": "shop@example.com",
               "payment_address": "https://shop.example"}
    return own | {"company": company, "total": 300} | changes


def document(external_id, content=None, key="receipt", **more):
    """A request's body. By default its item is named after its id."""
    return {"timestamp": "02.01.2027 12:00:00", "external_id": external_id,
            key: content or receipt(external_id), **more}


class Atol:
    def __init__(self, server, version="v5", group="main", login="shop", password=SHOP_TOKEN):
        self.http = server.client(None)
        self.base, self.group = f"/possystem/{version}", group
        reply = self.http.post(f"{self.base}/getToken", {"login": login, "pass": password})
        assert outcome(reply) == (200, None, None)
        self.token = reply.json["token"]

    def post(self, body, operation="sell", headers=None):
        return self.http.post(f"{self.base}/{self.group}/{operation}", body,
                              {"Token": self.token} | (headers or {}))

    def register(self, body, operation="sell"):
        """Returns the uuid."""
        reply = self.post(body, operation)
        assert outcome(reply) == ACCEPTED, reply.json
        return reply.json["uuid"]

    def report(self, receipt_id):
        return self.http.request("GET", f"{self.base}/{self.group}/report/{receipt_id}",
                                 headers={"Token": self.token})

    def final_report(self, receipt_id):
        def final():
            reply = self.report(receipt_id)
            return None if outcome(reply) == PENDING else reply.ok()
        return wait_until(final, f"the report on {receipt_id}")


class Shop:
    """Hides the differences between the routes. Paths are dotted, as ATOL Online writes them."""

    def __init__(self, server, route):
        self.server = server
        self.atol = None if route == "native" else Atol(server, route)

    def post(self, external_id, content, operation="sell"):
        if self.atol:
            return self.atol.post(document(external_id, content), operation)
        return self.server.shop.post("/v1/receipts", {
            "pool": "main", "external_id": external_id, "operation": operation, "receipt": content})

    def id_in(self, reply):
        return reply.json["uuid" if self.atol else "id"]

    def faults_in(self, reply):
        """Empty if the receipt was accepted."""
        if self.atol:
            assert outcome(reply) in (ACCEPTED, INVALID), reply.json
            return "" if reply.status == 200 else reply.json["error"]["text"]
        assert reply.status in (202, 422), reply.json
        return dotted(reply.json.get("errors", []))

    def result(self, receipt_id):
        """The fiscal attributes and the warnings, once it is formed."""
        if self.atol:
            report = self.atol.final_report(receipt_id)
            assert report["status"] == "done", report
            return report["payload"], (report["warnings"] or {}).get("text", "")
        record = self.server.wait_for_state(receipt_id)
        assert record["state"] == "done", record
        return record["document"], dotted(record.get("warnings", []))


def dotted(notes):
    def path(pointer):
        return re.sub(r"/(\d+)", r"[\1]", pointer[1:]).replace("/", ".")
    return "; ".join(f"#/{path(note['pointer'])}: {note['detail']}" for note in notes)


def in_journal(journal, attributes):
    """The one document that these fiscal attributes name."""
    [entry] = [entry for entry in journal if (entry["serial"], entry["number"]) == (
        attributes["fn_number"], attributes["fiscal_document_number"])]
    assert (entry["sign"], entry["total"]) == (
        attributes["fiscal_document_attribute"], attributes["total"] * 100)
    return entry
