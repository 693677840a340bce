"""`kvit emulate` on its own, and a client that speaks to it as a driver would."""

import copy
import http.client
import itertools
import json
import select
import signal
import subprocess
from decimal import Decimal

import pytest

from harness import BINARY, wait_until

PATIENCE_S = 20
FOREVER_MS = 3_600_000
UNFINISHED = {"wait", "inProgress", "blocked"}

TEA = {
    "type": "position",
    "name": "Чай",
    "price": 150,
    "quantity": 2,
    "amount": 300,
    "measurementUnit": "piece",
    "paymentMethod": "fullPayment",
    "tax": {"type": "vat22"},
}
MARKER = {"type": "userAttribute", "name": "id", "value": "A1B2", "print": False}
CORRECTION = {"correctionType": "self", "correctionBaseDate": "2026.03.05"}


def sale(item=None, **changes):
    task = {
        "type": "sell",
        "electronically": True,
        "clientInfo": {"emailOrPhone": "buyer@example.com"},
        "items": [{**TEA, **(item or {})}, MARKER],
        "payments": [{"type": "electronically", "sum": 300}],
    }
    return copy.deepcopy({**task, **changes})


def includes(actual, expected):
    assert {key: actual.get(key) for key in expected} == expected


class Rack:
    def __init__(self, journal, flags):
        self.journal_path = journal
        self.uuids = (f"job-{n}" for n in itertools.count())
        self.headers = {}
        usual = {"--driver": "atol", "--listen": "127.0.0.1:0", "--slots": "2",
                 "--delay-ms": "0", "--late-ms": "50", "--journal": journal}
        self.process = subprocess.Popen(
            [BINARY, "emulate", *flags]
            + [word for pair in usual.items() if pair[0] not in flags for word in pair],
            stdout=subprocess.PIPE,
            text=True,
        )
        self.url = self.process.stdout.readline().strip()
        self.port = int(self.url.rpartition(":")[2])

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.stdout.close()
        assert self.process.wait(PATIENCE_S) == 0

    def send(self, method, path, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body, ensure_ascii=False).encode()
        connection.request(method, path, body, self.headers)
        return connection

    def call(self, method, path, body=None):
        connection = self.send(method, path, body)
        try:
            reply = connection.getresponse()
            return reply.status, json.loads(reply.read(), parse_float=Decimal)
        finally:
            connection.close()

    def control(self, action, slot=1, **body):
        query = "" if slot is None else f"?slot={slot}"
        assert self.call("POST", f"/emulator/{action}{query}", body) == (200, {})

    def counters(self):
        return self.call("GET", "/emulator/counters")[1]

    def post(self, uuid, *tasks, slot=1):
        body = {"uuid": uuid, "request": tasks}
        return self.call("POST", f"/api/v2/requests?deviceID={slot}", body)[0]

    def job(self, uuid, method="GET", slot=1):
        return self.call(method, f"/api/v2/requests/{uuid}?deviceID={slot}")

    def status(self, uuid):
        return self.job(uuid)[1]["results"][0]["status"]

    def finish(self, uuid, slot=1):
        def final():
            results = self.job(uuid, slot=slot)[1].get("results")
            return results and not UNFINISHED & {r["status"] for r in results} and results

        return wait_until(final)

    def run(self, task, slot=1):
        uuid = next(self.uuids)
        assert self.post(uuid, task, slot=slot) == 201
        return self.finish(uuid, slot)[0]

    def code(self, task):
        return self.run(task)["error"]["code"]

    def ask(self, kind, slot=1, **keys):
        outcome = self.run({"type": kind, **keys}, slot)
        assert outcome["status"] == "ready", outcome
        return outcome["result"]

    def read(self, number):
        return self.ask("getFnDocument", fiscalDocumentNumber=number)["documentTLV"]

    def archived(self, task):
        outcome = self.run(task)
        assert outcome["status"] == "ready", outcome
        return self.read(outcome["result"]["fiscalParams"]["fiscalDocumentNumber"])

    def journal(self):
        return [json.loads(line) for line in self.journal_path.read_text().splitlines()]

    def receipts(self):
        return [line for line in self.journal() if line["type"] == "receipt"]


@pytest.fixture(name="start")
def start_fixture(tmp_path):
    racks = []

    def start_rack(*flags):
        racks.append(Rack(tmp_path / f"journal-{len(racks)}.jsonl", flags))
        return racks[-1]

    yield start_rack
    for rack in racks:
        if rack.process.returncode is None:
            rack.stop()


@pytest.fixture(name="rack")
def rack_fixture(start):
    return start()


def is_silent(connection):
    return select.select([connection.sock], [], [], 0.1)[0] == []
