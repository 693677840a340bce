"""The log: its two formats, its levels, and what must never get into it."""

import json
import re

import pytest

from duty import PATIENT, await_review, form, send, start
from harness import HOST, command, config, wait_until
from ledger import tell
from receiver import SECRET, webhook

FORGERY = 'a b" state=failed \\\u2028\u202e2027-01-01T00:00:00.000Z error {"level":"error"}'
FIELD = r'(\w+)=("(?:[^"\\]|\\.)*"|[^" ]+)'


def read_text(line):
    time, level, message, fields = re.fullmatch(
        rf"(\S+Z) (\w+) ([^\t]*)(?:\t((?:{FIELD} ?)+))?", line).groups("")[:4]
    return {"time": time, "level": level, "message": message} | {
        key: json.loads(value) if value[0] == '"' else value
        for key, value in re.findall(FIELD, fields)}


def entries(server, read=json.loads, **wanted):
    """Python ends a line at more characters than most readers of logs do."""
    whole_lines = server.log().rpartition("\n")[0].splitlines()
    return [entry for entry in map(read, whole_lines) if wanted.items() <= entry.items()]


@pytest.mark.parametrize("log_format, read", [("json", json.loads), ("text", read_text)])
def test_a_receipt_is_followed_by_either_id_and_its_text_forges_nothing(
        lab, receiver, log_format, read):
    settings = config(lab.emulator(slots=1), log_level="debug", log_format=log_format, **PATIENT)
    server = lab.server(settings | webhook(receiver))
    form(server, "other", correlation_id="another")
    receipt = form(server, FORGERY, name="Tea", correlation_id=FORGERY)
    wait_until(lambda: entries(server, read, receipt=receipt["id"], subscription="erp",
                               message=f"event kvit.receipt.done of {receipt['id']} is delivered"))
    server.stop()

    trail = entries(server, read, receipt=receipt["id"])

    assert trail == entries(server, read, correlation_id=FORGERY)
    assert [(entry["state"], entry["pool"], entry.get("slot"), entry["external_id"])
            for entry in trail if "state" in entry] == [("queued", "main", None, FORGERY),
                                                        ("sent", "main", "rack1/1", FORGERY),
                                                        ("done", "main", "rack1/1", FORGERY)]
    assert not entries(server, read, state="failed") and "\u202e" not in server.log()
    for secret in ("token-for-tests", SECRET, "@example.com"):
        assert secret not in server.log()


def test_by_default_only_a_receipt_in_trouble_is_logged(lab, receiver):
    receiver.answer = lambda request: 400 if request.names("refused") else 200
    rack = lab.emulator(slots=1)
    server = lab.server(config(rack, log_format="json", **PATIENT) | webhook(receiver))
    plain = form(server, "plain")
    tell(rack, "arm", {"content_refusal": 1})
    refused = send(server, "refused", correlation_id="trace-7")
    await_review(server, "undelivered")
    ids = {"receipt": refused["id"], "correlation_id": "trace-7", "level": "warning"}

    [failure] = wait_until(lambda: entries(server, state="failed", **ids))

    assert (failure["reason"], failure["slot"]) == ("refused", "rack1/1")
    error = server.receipt(refused["id"])["error"]
    assert failure["device_code"] > 0 and error["detail"] not in server.log()
    assert len(entries(server, subscription="erp", **ids)) == 1
    assert plain["id"] not in server.log()


def test_a_reload_changes_the_level_and_the_format(lab):
    rack, server = start(lab, log_level="error", **PATIENT)
    form(server, "unseen")
    assert server.log() == ""

    server.reload(config(rack, log_level="debug", log_format="json", **PATIENT))
    wait_until(lambda: entries(server, level="info"), "the reload")
    form(server, "seen")

    assert {entry.get("external_id") for entry in entries(server, level="debug")} == {"seen"}


@pytest.mark.own_store
def test_a_change_that_was_not_committed_is_not_logged(lab, database):
    server = lab.server(config(store=database.url, log_level="debug", log_format="json"))
    database.sql("ALTER TABLE queue ADD CONSTRAINT fussy CHECK (rank <> 0)")

    assert server.shop.post("/v1/receipts", command("lost", priority=9)).status >= 400
    send(server, "kept")

    assert [entry["external_id"] for entry in entries(server, state="queued")] == ["kept"]


@pytest.mark.own_store
def test_a_broker_that_is_away_is_logged_under_its_name_and_without_its_password(lab):
    broker = {"type": "amqp", "url": f"amqp://kvit:hunter2@{HOST}:{lab.port()}"}
    server = lab.server(config(log_format="json") | {
        'source "orders"': {**broker, "queue": "commands", "account": "shop"},
        'subscription "bus"': {**broker, "exchange": "events"}})

    wait_until(lambda: entries(server, level="warning", source="orders")
               and entries(server, level="warning", subscription="bus"))

    assert "hunter2" not in server.log()


@pytest.mark.own_store
@pytest.mark.parametrize("key, advice", [("log_level", "give debug, info, warning or error"),
                                         ("log_format", "give text or json")])
def test_an_unknown_setting_is_named(lab, key, advice):
    server = lab.server(config(**{key: "loud"}), start=False)

    result = lab.run("check", "--config", server.config_path)

    assert result.returncode == 1 and f"{key}: {advice}" in result.stderr
