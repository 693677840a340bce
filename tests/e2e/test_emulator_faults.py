"""Each of the emulator's faults does what it says."""

import socket
from decimal import Decimal

import pytest

from harness import wait_until
from rack import FOREVER_MS, includes, is_silent, sale
from rack import rack_fixture, start_fixture  # noqa: F401 (pytest finds them by name)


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
    wait_until(rack.receipts)
    assert is_silent(connection)
    connection.close()


def test_a_late_request_doubles_the_receipt_unless_it_is_fenced(rack):
    rack.control("set", None, late_ms=3000)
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


def test_a_refusing_service_comes_back_with_its_memory(lab, start):
    rack = start("--listen", f"127.0.0.1:{lab.port()}")  # which nobody else takes meanwhile

    def is_refusing():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", rack.port)) != 0

    assert rack.post("a", sale()) == 201
    rack.control("dark", None, mode="refusing", for_ms=3000)
    wait_until(is_refusing)
    wait_until(lambda: not is_refusing())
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
