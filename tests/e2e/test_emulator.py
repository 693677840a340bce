"""`kvit emulate` on its own, spoken to as a driver would speak to it."""

import base64
import copy
import http.client
import itertools
import json
import select
import signal
import socket
import subprocess
import time
from decimal import Decimal
from pathlib import Path

import pytest

BINARY = Path(__file__).resolve().parents[2] / "build" / "kvit"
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


def until(probe):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := probe()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.005)
    return value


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

        return until(final)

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


@pytest.fixture
def start(tmp_path):
    racks = []

    def start_rack(*flags):
        racks.append(Rack(tmp_path / f"journal-{len(racks)}.jsonl", flags))
        return racks[-1]

    yield start_rack
    for rack in racks:
        if rack.process.returncode is None:
            rack.stop()


@pytest.fixture
def rack(start):
    return start()


def is_silent(connection):
    return select.select([connection.sock], [], [], 0.1)[0] == []


# The command


def test_help_lists_the_faults_that_the_counters_know(rack):
    text = subprocess.run([BINARY, "emulate", "--help"], capture_output=True, check=True).stdout
    assert set(rack.counters()["faults"]) <= set(text.decode().split())


@pytest.mark.parametrize(
    "flags, word",
    [
        ("--slots 0", "slots"),
        ("--slots many", "--slots"),
        ("--slots", "needs a value"),
        ("--colour red", "--colour"),
        ("--driver other", "other"),
        ("--inn 123", "INN"),
        ("--format 1.1", "format"),
        ("--tax-systems osn,flat", "flat"),
        ("--fault gremlins=1", "gremlins"),
        ("--fault reply_lost=2", "reply_lost=2"),
        ("--user ann", "password"),
        ("--journal /", "journal"),
    ],
)
def test_a_bad_flag_is_named(flags, word):
    command = [BINARY, "emulate", "--listen", "127.0.0.1:0", *flags.split()]
    run = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    assert run.returncode in (1, 2) and run.stdout == "" and word in run.stderr


def test_serials_follow_the_port_and_the_slot(start):
    def serials(rack):
        return [rack.ask("getFnInfo", slot)["fnInfo"]["serial"] for slot in (1, 2)]

    first, other = start(), start()
    before = serials(first)
    assert len({*before, *serials(other)}) == 4 and all(len(s) == 16 for s in before)
    first.stop(signal.SIGINT)
    assert serials(start("--listen", f"127.0.0.1:{first.port}")) == before


def test_a_fleet_fits_in_one_process(start):
    rack = start("--slots", "4480", "--delay-ms", "5")
    assert rack.run(sale(), slot=4480)["status"] == "ready"
    assert len({slot["serial"] for slot in rack.counters()["slots"]}) == 4480


# The protocol


def test_reply_archive_and_journal_agree(rack):
    assert rack.post("one", sale()) == 201
    opened, line = rack.journal()
    (outcome,) = rack.job("one")[1]["results"]
    params = outcome["result"]["fiscalParams"]
    includes(opened, {"type": "open_shift", "number": 2, "slot": 1})
    includes(params, {"fiscalDocumentNumber": 3, "fiscalReceiptNumber": 1, "total": 300})
    includes(
        line,
        {
            "slot": 1,
            "number": 3,
            "type": "receipt",
            "serial": params["fnNumber"],
            "sign": int(params["fiscalDocumentSign"]),
            "shift": 1,
            "operation": "sell",
            "total": 30000,
            "items": [{"name": "Чай", "price": 15000, "quantity": 2, "sum": 30000, "vat": 11}],
            "payments": {"cash": 0, "cashless": 30000, "prepaid": 0, "credit": 0, "other": 0},
            "contact": "buyer@example.com",
            "user_attribute": "A1B2",
        },
    )
    result = rack.ask("getFnDocument", fiscalDocumentNumber=3, withRawData=True)
    tags = result["documentTLV"]
    includes(tags, {"short": False, "1040": 3, "1055": 1, "1084": {"1085": "id", "1086": "A1B2"}})
    assert int(tags["1077"][4:], 16) == line["sign"]
    assert tags["qr"].endswith(f"&s=300.00&fn={line['serial']}&i=3&fp={line['sign']}&n=1")
    assert b"\x06\x04\x03\x00\x97\xa0\xa9" in base64.b64decode(result["rawData"])
    assert rack.code({"type": "getFnDocument", "fiscalDocumentNumber": 4}) == 123


def test_only_the_uuid_is_deduplicated(rack):
    assert [rack.post(uuid, sale()) for uuid in "aab"] == [201, 409, 201]
    assert rack.post("a", sale(), slot=2) == 201
    assert [line["slot"] for line in rack.receipts()] == [1, 1, 2]
    assert rack.post("failed", sale(total=1)) == 201
    assert rack.post("failed", sale()) == 409


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        [],
        {"request": [sale()]},
        {"uuid": "x" * 37, "request": [sale()]},
        {"uuid": "a", "request": []},
        {"uuid": "a", "request": [1]},
        {"uuid": "a", "request": [sale()], "urgent": True},
        {"uuid": "a", "request": [{"type": "openShift"}, sale()]},
    ],
)
def test_a_malformed_job_is_not_queued(rack, body):
    status, reply = rack.call("POST", "/api/v2/requests", body)
    assert (status, reply["error"]["code"]) == (400, 505)
    assert rack.job("a")[0] == 404 and rack.journal() == []


def test_unknown_things(rack):
    assert rack.job("none", "DELETE")[0] == 404
    assert rack.post("a", sale(), slot=3) == 404
    assert rack.call("GET", "/api/v2/requests")[0] == 405
    assert rack.call("POST", "/api/v2/operations/queryWeather")[0] == 404
    assert rack.code({"type": "makeTea"}) == 501


def test_authentication(start):
    rack = start("--user", "ann", "--password", "secret")
    assert rack.call("GET", "/api/v2/serverInfo")[0] == 200
    assert rack.post("a", sale()) == rack.call("GET", "/emulator/counters")[0] == 401
    for pair, status in [(b"ann:secreT", 401), (b"ann:secret", 201)]:
        rack.headers["Authorization"] = "Basic " + base64.b64encode(pair).decode()
        assert rack.post("a", sale()) == status


def test_jobs_queue_and_only_a_waiting_one_can_be_deleted(start):
    rack = start("--delay-ms", str(FOREVER_MS))
    assert rack.post("a", sale()) == rack.post("b", {"type": "getFnStatus"}) == 201
    assert (rack.status("a"), rack.status("b")) == ("inProgress", "wait")
    assert rack.call("GET", "/api/v2/getRequestsQueueStatus")[1]["number"] == 2
    direct = rack.call("POST", "/api/v2/operations/queryFnStatus")[1]
    assert direct["fnStatus"]["fiscalDocumentNumber"] == 1
    assert rack.ask("getShiftStatus", slot=2)["shiftStatus"]["state"] == "closed"
    assert [rack.job(uuid, "DELETE")[0] for uuid in "abb"] == [409, 200, 409]
    assert rack.status("b") == "canceled"


def test_an_error_interrupts_the_rest_of_its_job(rack):
    assert rack.post("a", {"type": "getFnInfo"}, {"type": "closeShift"}, {"type": "getFnInfo"})
    outcomes = [(r["status"], r["error"]["code"]) for r in rack.finish("a")]
    assert outcomes == [("ready", 0), ("error", 73), ("interrupted", 502)]


def test_busy_time_is_the_time_in_the_journal(start):
    rack = start("--delay-ms", "20")
    rack.archived(sale())
    (line,) = rack.receipts()
    busy = [slot["busy_ms"] for slot in rack.counters()["slots"]]
    assert busy == [line["end_ms"] - line["start_ms"], 0] and busy[0] > 0


def test_shifts(rack):
    assert rack.ask("openShift", operator={"name": "Анна"})["fiscalParams"]["shiftNumber"] == 1
    assert rack.code({"type": "openShift"}) == 83
    rack.control("expire_shift")
    assert rack.ask("getShiftStatus")["shiftStatus"]["state"] == "expired"
    assert rack.code(sale()) == 68
    rack.ask("closeShift")
    includes(rack.archived(sale()), {"1040": 5, "1038": 2, "1042": 1})
    kinds = [rack.read(number)["fiscalDocumentType"] for number in range(1, 6)]
    assert kinds == ["registration", "openShift", "closeShift", "openShift", "receipt"]


def test_a_shift_expires_by_itself(start):
    rack = start("--shift-ms", "30")
    rack.ask("openShift")
    until(lambda: rack.ask("getDeviceStatus")["deviceStatus"]["shift"] == "expired")
    assert rack.code(sale()) == 68


@pytest.mark.parametrize(
    "setting, warning, code",
    [
        ({"days_left": 30}, "resourceExhausted", 0),
        ({"days_left": 0}, "needReplacement", 120),
        ({"capacity": 3}, "memoryOverflow", 121),
        ({"ofd_silent_days": 3}, "ofdTimeout", 0),
        ({"ofd_silent_days": 30}, "ofdTimeout", 137),
        ({"broken": True}, "criticalError", 118),
    ],
)
def test_the_health_of_a_drive(rack, setting, warning, code):
    rack.archived(sale())
    assert not any(rack.ask("getFnStatus")["fnStatus"]["warnings"].values())
    rack.control("set", **setting)
    assert rack.ask("getFnStatus")["fnStatus"]["warnings"][warning]
    assert rack.code(sale()) == code


def test_the_backlog_grows_while_the_ofd_is_silent(rack):
    rack.archived(sale())
    rack.control("set", ofd_silent_days=1)
    rack.archived(sale())
    includes(
        rack.ask("ofdExchangeStatus")["status"], {"notSentCount": 1, "notSentFirstDocNumber": 4}
    )
    rack.control("set", ofd_silent_days=0)
    assert rack.ask("ofdExchangeStatus")["status"]["notSentCount"] == 0


# What a receipt may say


def paid(*payments):
    return [{"type": kind, "sum": amount} for kind, amount in payments]


def correction_of(date):
    return sale(type="buyCorrection", correctionType="self", correctionBaseDate=date)


REFUSED = [
    (sale(colour="red"), 501, "colour"),
    (sale(colour=None), 501, "colour"),
    (sale({"tax": {"type": "vat18"}}), 501, "items[0].tax.type"),
    (sale({"tax": None}), 501, "1199"),
    (sale({"paymentObject": 28}), 501, "items[0].paymentObject"),
    (sale({"measurementUnit": None}), 501, "2108"),
    (sale({"measurementUnit": "шт"}), 501, "measurementUnit"),
    (sale({"price": "150"}), 501, "items[0].price"),
    (sale({"name": "«Чай»"}), 501, "CP866"),
    (sale({"name": "я" * 129}), 501, "1030"),
    (sale({"name": "я" * 70000}), 501, "too long"),
    (sale({"name": ""}), 501, "1030"),
    (sale({"nomenclatureCode": "AAAA"}), 501, "format"),
    (sale({"supplierInfo": {"vatin": "12345"}}), 501, "1226"),
    (sale({"price": 150.001}), 16, "price"),
    (sale({"amount": 300.02}), 16, "300.02"),
    (sale({"price": 9e11, "quantity": 9e9}), 16, "item 1"),
    (sale({"quantity": 0, "amount": 0}), 17, "1023"),
    (sale({"tax": {"type": "vat22", "sum": 50}}), 144, "54.10"),
    (sale(taxes=[{"type": "vat22", "sum": 54.12}]), 144, "54.10"),
    (sale(total=300.01), 16, "300.01"),
    (sale(total=299.99), 16, "299.99"),
    (sale(payments=paid((1, 299.99))), 66, "0.01"),
    (sale(payments=paid((1, 300.01))), 52, "300.01"),
    (sale(payments=paid((0, 250), (1, 100))), 52, "payment 2"),
    (sale(clientInfo=None), 501, "1008"),
    (sale(clientInfo=None, electronically=False, internet=True), 501, "1008"),
    (sale(items=[TEA, MARKER, MARKER]), 501, "1084"),
    (sale(items=[MARKER]), 501, "1059"),
    (sale(items=[TEA] * 700, payments=paid((0, 210000))), 501, "32768"),
    (sale(agentInfo={"agents": ["another"]}), 501, "format"),
    (sale(correctionType="self"), 501, "correctionType"),
    (sale(type="sellCorrection"), 501, "1173"),
    (correction_of("2099.01.01"), 501, "1178"),
    (correction_of("05.03.2026"), 501, "date"),
]


@pytest.mark.parametrize("task, code, word", REFUSED, ids=range(len(REFUSED)))
def test_a_bad_receipt_is_refused_by_name_and_leaves_nothing(rack, task, code, word):
    outcome = rack.run(task)
    assert (outcome["status"], outcome["error"]["code"]) == ("error", code)
    assert word in outcome["error"]["description"]
    assert rack.journal() == []


def test_the_arithmetic_that_registers_allow(rack):
    item = {"name": "я" * 128, "price": 33.33, "quantity": 3, "amount": 100}
    assert rack.archived(sale(item, payments=paid((1, 100))))["1020"] == 100

    item = {"price": 120.6, "quantity": 1, "amount": 120.6, "tax": {"type": "vat20"}}
    tags = rack.archived(sale(item, total=120, payments=paid(("prepaid", 20), ("cash", 500))))
    includes(tags, {"1020": 120, "1215": 20, "1031": 100, "1102": Decimal("20.10")})


def test_every_rate_has_its_total(rack):
    rates = "vat20 vat10 vat120 vat110 vat0 none vat5 vat7 vat105 vat107 vat22 vat122".split()
    items = [{**TEA, "tax": {"type": rate}} for rate in rates]
    tags = rack.archived(sale(items=items, payments=paid((1, 3600))))
    assert [item["1199"] for item in tags["1059"]] == list(range(1, 13))
    old = [str(tags[tag]) for tag in ("1102", "1103", "1106", "1107", "1104", "1105")]
    assert old == ["50.00", "27.27", "50.00", "27.27", "300.00", "300.00"]
    new = {total["1199"]: str(total["1120"]) for total in tags["1115"]["1119"]}
    assert new == {7: "14.29", 8: "19.63", 9: "14.29", 10: "19.63", 11: "54.10", 12: "54.10"}


def test_tax_systems(start):
    rack = start("--tax-systems", "patent,osn")
    assert rack.ask("getRegistrationInfo")["organization"]["taxationTypes"] == ["osn", "patent"]
    assert rack.archived(sale())["1055"] == 32
    assert rack.archived(sale(taxationType="osn"))["1055"] == 1
    assert rack.code(sale(taxationType="esn")) == 143


AGENT = {
    "agents": ["payingAgent", "another"],
    "payingAgent": {"operation": "Оплата", "phones": ["+71", "+72"]},
    "receivePaymentsOperator": {"phones": ["+73"]},
    "moneyTransferOperator": {
        "phones": ["+74"],
        "name": "Банк",
        "address": "Тверь",
        "vatin": "1234567894",
    },
}
AGENT_TAGS = {
    "1044": "Оплата",
    "1073": ["+71", "+72"],
    "1074": ["+73"],
    "1075": ["+74"],
    "1026": "Банк",
    "1005": "Тверь",
    "1016": "1234567894  ",
}
SECTOR = {"fois": "030", "date": "2023.11.21", "number": "1944", "industryAttribute": "a=b"}
SECTOR_TAGS = [{"1262": "030", "1263": "21.11.2023", "1264": "1944", "1265": "a=b"}]
MARK = "010460123456789321abcDEF\x1d93Zzzz"
MARKING = {
    "imcType": "auto",
    "imc": base64.b64encode(MARK.encode()).decode(),
    "itemEstimatedStatus": "itemPieceSold",
    "imcModeProcessing": 0,
}


def test_every_field_of_an_item_reaches_the_archive(rack):
    item = {
        "paymentMethod": None,
        "paymentObject": "commodityWithMarking",
        "measurementUnit": 11,
        "agentInfo": AGENT,
        "supplierInfo": {"phones": ["+75"], "name": "Завод", "vatin": "123456789047"},
        "additionalAttribute": "mdlp",
        "exciseSum": 12,
        "countryCode": "56",
        "customsDeclaration": "10/20",
        "industryInfo": [SECTOR],
        "imcParams": {**MARKING, "itemFractionalAmount": "1/4"},
    }
    tags = rack.archived(sale(item, validateMarkingCodes=True))
    assert tags["2107"] == 0
    assert tags["1059"] == [
        {
            **{"1030": "Чай", "1079": 150, "1023": 2, "1043": 300, "1199": 11},
            **{"1200": Decimal("54.10"), "1214": 1, "1212": 33, "2108": 11},
            **{"1222": 68, "1223": AGENT_TAGS, "1260": SECTOR_TAGS},
            **{"1224": {"1171": ["+75"], "1225": "Завод"}, "1226": "123456789047"},
            **{"1191": "mdlp", "1229": 12, "1230": "56 ", "1231": "10/20"},
            **{"2000": MARK, "2003": 1, "2102": 0, "2106": 15},
            "1163": {"1305": "010460123456789321abcDEF"},
            "1291": {"1293": 1, "1294": 4, "1292": "1/4"},
        }
    ]
    assert rack.archived(sale({"imcParams": MARKING}))["2107"] == 1
    coded = rack.archived(sale({"productCodes": {"ean13": "4601234567893"}}))
    assert coded["1059"][0]["1163"] == {"1302": "4601234567893"}


def test_codes_are_checked_by_a_task_of_their_own(rack):
    def passed(**keys):
        checks = rack.ask("validateMarks", params=[MARKING] * 2, **keys)
        return [check["itemInfoCheckResult"]["imcEstimatedStatusCorrect"] for check in checks]

    assert passed() == [True, True]
    assert passed(waitForResult=False, timeout=1000) == [False, False]
    assert rack.code({"type": "validateMarks", "params": [{"imcType": "auto"}]}) == 501


def test_every_field_of_a_correction_reaches_the_archive(rack):
    buyer = {
        "emailOrPhone": "+79001234567",
        "name": "Иван",
        "vatin": "123456789047",
        "birthDate": "12.04.1989",
        "citizenship": "643",
        "identityDocumentCode": "21",
        "identityDocumentData": "45 09",
        "address": "Тула",
    }
    task = sale(
        type="sellReturnCorrection",
        correctionType="instruction",
        correctionBaseDate="2026.03.05",
        correctionBaseNumber="17",
        items=[TEA, {"type": "additionalAttribute", "value": "1234567890"}],
        clientInfo=buyer,
        companyInfo={"email": "shop@example.com"},
        operator={"name": "Анна", "vatin": "123456789047"},
        paymentsPlace="https://tea.example",
        paymentsAddress="Псков",
        machineNumber="7",
        internet=True,
        timeZone=2,
        paymentsAddInfo=[
            {"sum": 300, "paymentMethod": 1, "electronicallyId": "p", "electronicallyAddInfo": "q"}
        ],
        operationInfo={"id": 0, "data": "op", "dateTime": "2026.03.05 14:31:07"},
        industryInfo=SECTOR,
    )
    buyer_tags = {"1227": "Иван", "1228": "123456789047", "1243": "12.04.1989", "1244": "643"}
    includes(
        rack.archived(task),
        {
            **{"fiscalDocumentType": "receiptCorrection", "1054": 2, "1173": 1},
            "1174": {"1178": "2026-03-05T00:00:00+03:00", "1179": "17"},
            **{"1192": "1234567890", "1008": "+79001234567", "1117": "shop@example.com"},
            "1256": {**buyer_tags, "1245": "21", "1246": "45 09", "1254": "Тула"},
            **{"1021": "Анна", "1203": "123456789047", "1187": "https://tea.example"},
            **{"1009": "Псков", "1036": "7", "1125": 1, "1011": 2, "1261": SECTOR_TAGS},
            "1234": {"1235": [{"1082": 300, "1236": 1, "1237": "p", "1238": "q"}]},
            "1270": {"1271": 0, "1272": "op", "1273": "2026-03-05T14:31:07+03:00"},
        },
    )
    includes(
        rack.journal()[-1],
        {"type": "correction", "operation": "sell_refund", "additional_attribute": "1234567890"},
    )


def test_format_105(start):
    rack = start("--format", "1.05")
    assert rack.ask("getFnInfo")["fnInfo"]["ffdVersion"] == "1.05"
    tags = rack.archived(
        sale(
            {"measurementUnit": "шт", "nomenclatureCode": "RE0A"},
            agentInfo=AGENT,
            supplierInfo={"phones": ["+75"]},
            clientInfo={"emailOrPhone": "+7900", "name": "Иван"},
        )
    )
    includes(tags, {"1209": 2, "1057": 68, "1171": ["+75"], "1227": "Иван", **AGENT_TAGS})
    includes(tags["1059"][0], {"1197": "шт", "1162": "444d00", "2108": None})

    totals = {"items": None, "taxes": [{"type": "vat20", "sum": 10}], **CORRECTION}
    includes(rack.archived(sale(type="buyCorrection", **totals)), {"1020": 300, "1102": 10})
    for task in [
        sale({"imcParams": MARKING}),
        sale(clientInfo={"emailOrPhone": "+7900", "citizenship": "643"}),
        sale(type="buyReturnCorrection", **totals),
        sale(type="sellCorrection", **CORRECTION),
    ]:
        assert "format" in rack.run(task)["error"]["description"]


# Faults


@pytest.mark.parametrize(
    "fault, status, receipts, has_params",
    [
        ("content_refusal", "error", 0, False),
        ("error_without_document", "error", 0, False),
        ("error_with_document", "error", 1, False),
        ("blocked_without_document", "error", 0, False),
        ("blocked_with_document", "ready", 1, True),
        ("ready_no_receipt", "ready", 0, False),
        ("ready_no_result", "ready", 1, False),
        ("not_printed", "ready", 1, True),
        ("run_twice", "ready", 2, True),
        ("shift_expired", "error", 0, False),
        ("foreign_receipt", "ready", 2, True),
        ("stalled", "ready", 1, True),
    ],
)
def test_an_armed_fault_takes_the_next_receipt(rack, fault, status, receipts, has_params):
    rack.control("arm", **{fault: 1})
    rack.ask("openShift")
    outcome = rack.run(sale())
    assert (outcome["status"], "result" in outcome) == (status, has_params)
    assert len(rack.receipts()) == receipts
    rack.run(sale())
    rack.run(sale(), slot=2)
    assert {name: n for name, n in rack.counters()["faults"].items() if n} == {fault: 1}


@pytest.mark.parametrize("fault", ["blocked_without_document", "ready_no_receipt"])
def test_a_shift_report_is_passed_off_as_the_receipt(rack, fault):
    rack.control("arm", **{fault: 1})
    outcome = rack.run(sale())
    assert outcome["result"]["fiscalParams"]["fiscalDocumentNumber"] == 2
    assert [line["type"] for line in rack.journal()] == ["open_shift"]


def test_a_blocked_queue_holds_the_jobs_behind(rack):
    rack.control("set", late_ms=FOREVER_MS)
    rack.control("arm", blocked_with_document=1)
    assert rack.post("a", sale()) == rack.post("b", {"type": "getFnStatus"}) == 201
    assert (rack.status("a"), rack.status("b")) == ("blocked", "wait")
    assert rack.job("a", "DELETE")[0] == 409
    queue = rack.call("GET", "/api/v2/getRequestsQueueStatus")[1]
    includes(queue, {"isBlocked": True, "blockedUUID": "a"})


def test_a_stalled_job_that_is_deleted_never_runs(rack):
    rack.control("set", late_ms=FOREVER_MS)
    rack.control("arm", stalled=1)
    assert rack.post("a", sale()) == rack.post("b", {"type": "getFnStatus"}) == 201
    assert (rack.status("a"), rack.status("b")) == ("wait", "wait")
    assert rack.job("a", "DELETE")[0] == 200
    assert rack.status("b") == "ready" and rack.journal() == []


def test_a_chosen_error_code(rack):
    rack.control("set", error_code=203)
    rack.control("arm", error_without_document=2)
    assert [rack.code(sale()) for _ in range(3)] == [203, 203, 0]


@pytest.mark.parametrize("fault, receipts", [("request_lost", 0), ("reply_lost", 1)])
def test_a_closed_connection_says_nothing_of_the_receipt(rack, fault, receipts):
    rack.control("arm", **{fault: 1})
    rack.ask("getFnStatus")
    with pytest.raises(ConnectionError):
        rack.post("a", sale())
    assert len(rack.receipts()) == receipts
    assert rack.job("a")[0] == (200 if receipts else 404)


@pytest.mark.parametrize("fault", ["reply_silent", "request_late_silent"])
def test_silence_hides_a_receipt(rack, fault):
    rack.control("arm", **{fault: 1})
    connection = rack.send("POST", "/api/v2/requests", {"uuid": "a", "request": [sale()]})
    until(rack.receipts)
    assert is_silent(connection)
    connection.close()


def test_a_late_request_doubles_the_receipt_unless_it_is_fenced(rack):
    rack.control("set", None, late_ms=1000)
    rack.control("arm", None, request_late=1)
    for slot in (1, 2):
        with pytest.raises(ConnectionError):
            rack.post("first", sale(), slot=slot)
        assert rack.job("first", slot=slot)[0] == 404
    assert rack.post("first", {"type": "getFnStatus"}, slot=1) == 201
    for slot in (1, 2):
        assert rack.post("retry", sale(), slot=slot) == 201
    rack.finish("first", slot=2)
    assert [line["slot"] for line in rack.receipts()] == [1, 2, 2]


def test_the_network_fails_polls_and_deletes_too(rack):
    rack.control("set", offline=True)
    assert rack.post("a", sale()) == 201
    rack.control("faults", reply_lost=1)
    for method in ("GET", "DELETE"):
        with pytest.raises(ConnectionError):
            rack.job("a", method)
    assert rack.job("a", slot=2)[0] == 404
    rack.control("calm")
    assert rack.status("a") == "canceled"


def test_a_seed_repeats_the_faults(start):
    def history(seed):
        rack = start("--seed", seed, "--fault", "error_without_document=0.5")
        return [rack.code(sale()) for _ in range(30)]

    first = history("7")
    assert first == history("7") != history("8") and 0 < first.count(0) < 30


def test_an_offline_register_runs_its_jobs_when_it_returns(rack):
    rack.control("set", offline=True)
    assert rack.post("a", sale()) == 201
    assert rack.status("a") == "wait" and rack.journal() == []
    assert rack.call("POST", "/api/v2/operations/queryFnInfo")[0] == 409
    assert rack.run(sale(), slot=2)["status"] == "ready"
    rack.control("set", offline=False)
    assert rack.status("a") == "ready"


def test_a_disconnected_register_answers_409_until_it_is_activated(rack):
    rack.control("set", disconnected=True)
    assert (rack.post("a", sale()), rack.job("a")[0]) == (409, 404)
    assert [d["isActive"] for d in rack.call("GET", "/api/v2/devices")[1]] == [False, True]
    assert rack.call("POST", "/api/v2/activateDevice?deviceID=1")[0] == 200
    assert rack.post("a", sale()) == 201


def test_a_dark_service_does_nothing(rack):
    rack.control("dark", None, mode="closing")
    with pytest.raises(ConnectionError):
        rack.post("a", sale())
    rack.control("dark", None, mode="silent")
    connection = rack.send("POST", "/api/v2/requests", {"uuid": "a", "request": [sale()]})
    assert is_silent(connection)
    rack.control("dark", None, mode="off")
    assert rack.job("a")[0] == 404
    connection.close()


def test_a_refusing_service_comes_back_with_its_memory(rack):
    def is_refusing():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", rack.port)) != 0

    assert rack.post("a", sale()) == 201
    rack.control("dark", None, mode="refusing", for_ms=1000)
    until(is_refusing)
    until(lambda: not is_refusing())
    assert rack.post("a", sale()) == 409


def test_a_foreign_receipt_on_demand(rack):
    rack.control("foreign", total=30000, user_attribute_name="касса", user_attribute="7")
    includes(rack.read(3), {"1020": 300, "1084": {"1085": "касса", "1086": "7"}})
    rack.control("foreign", total=1)
    includes(rack.read(4), {"1020": Decimal("0.01"), "1084": None})


def test_short_records_and_failed_reads(rack):
    rack.control("arm", short_record=1)
    short, full = rack.archived(sale()), rack.archived(sale())
    assert short["short"] and not full["short"] and short["1020"] == 300
    assert {key for key in short if key.isdigit()} == {"1012", "1020", "1040", "1054", "1077"}
    rack.control("shorten")
    assert rack.read(4) == {key: True if key == "short" else full[key] for key in short}
    rack.control("arm", read_error=1)
    assert rack.code({"type": "getFnDocument", "fiscalDocumentNumber": 4}) not in (0, 123)


def test_a_drive_wound_back_and_swapped(rack):
    before = rack.archived(sale())
    rack.ask("closeShift")
    rack.control("wind_back", documents=2)
    again = rack.archived(sale())
    includes(again, {key: before[key] for key in ("1040", "1038", "1042", "1041")})
    assert again["1077"] != before["1077"]
    rack.control("swap")
    assert rack.ask("getFnInfo")["fnInfo"]["serial"] != before["1041"]
    assert rack.ask("getFnStatus")["fnStatus"]["fiscalDocumentNumber"] == 1


@pytest.mark.parametrize(
    "path, body, word",
    [
        ("faults", {"reply_lost": 1, "gremlins": 1}, "gremlins"),
        ("faults", {"reply_lost": 1.5}, "reply_lost"),
        ("faults?slot=3", {"reply_lost": 1}, "slot"),
        ("faults?deviceID=1", {"reply_lost": 1}, "slot"),
        ("arm", {"reply_lost": -1}, "reply_lost"),
        ("set", {"offline": True, "days_left": "3"}, "days_left"),
        ("foreign", {"sum": 1}, "sum"),
        ("foreign", {"total": 1, "user_attribute": "7"}, "1085"),
        ("dark", {"mode": "refusing"}, "for_ms"),
        ("dark?slot=1", {"mode": "silent"}, "offline"),
    ],
)
def test_a_bad_control_request_changes_nothing(rack, path, body, word):
    status, reply = rack.call("POST", f"/emulator/{path}", body)
    assert status == 400 and word in reply["error"]
    assert rack.archived(sale())["1040"] == 3
