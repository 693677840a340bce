"""The emulator's command, its protocol, and what it lets a receipt say."""

import base64
import signal
import subprocess
from decimal import Decimal

import pytest

from harness import BINARY, wait_until
from rack import CORRECTION, FOREVER_MS, MARKER, PATIENCE_S, TEA, includes, sale
from rack import rack_fixture, start_fixture  # noqa: F401 (pytest finds them by name)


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


def test_serials_follow_the_port_and_the_slot(lab, start):
    def serials(rack):
        return [rack.ask("getFnInfo", slot)["fnInfo"]["serial"] for slot in (1, 2)]

    first, other = (start("--listen", f"127.0.0.1:{lab.port()}") for _ in range(2))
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
    wait_until(lambda: rack.ask("getDeviceStatus")["deviceStatus"]["shift"] == "expired")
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
