"""A drive's life: its health, the planned swap, and the write-off of one that is gone."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from duty import (BRISK, PATIENT, WATCHFUL, await_calm, await_review, await_slot, confirm, form,
                  kvit, listed, numbers, order, send, start, strand)
from harness import config, wait_until
from ledger import assert_formed_once, resolve, slots, tell


def kinds_ever(server):
    return [each["kind"] for state in ("open", "closed")
            for each in listed(server, "reviews", state=state)]


# Orders

def test_slots_are_paused_by_range_and_stay_so_across_a_restart(lab):
    rack, server = start(lab, count=12, **PATIENT)
    assert "no slot" in kvit(server, "slots", "pause", "rack1/1", "rack1/13", "--comment", "typo",
                             status=1)
    assert server.counts()["slots"]["paused"] == 0
    kvit(server, "slots", "pause", "rack1/2-11", "rack1/12", "--comment", "firmware", "--wait")
    server.restart(kill=True)

    assert {form(server, f"order-{n}")["slot"] for n in range(5)} == {"rack1/1"}
    assert "11 paused" in kvit(server, "status")
    shown = json.loads(kvit(server, "slots", "rack1/9-10", "--json"))["items"]
    assert [(each["name"], each["state"]) for each in shown] == [
        ("rack1/9", "paused"), ("rack1/10", "paused")]
    assert order(server, "adopt", "rack1/2", "rack9/1") == [409, 404]

    kvit(server, "slots", "resume", "rack1", "--comment", "done", "--wait")
    assert form(server, "pinned", slot="rack1/7")["slot"] == "rack1/7"
    assert kinds_ever(server) == []


def test_the_log_does_not_call_a_paused_slot_ready(lab):
    rack, server = start(lab, audit_ms=50)
    kvit(server, "slots", "pause", "rack1/1", "--comment", "firmware", "--wait")
    tell(rack, "dark", {"mode": "closing"})
    wait_until(lambda: "slot rack1/1 is offline" in server.log(), "the slot to go offline")
    tell(rack, "dark", {"mode": "off"})
    wait_until(lambda: "slot rack1/1 is paused" in server.log(), "the slot to come back")


def test_a_planned_swap_waits_for_the_ofd_and_is_no_incident(lab):
    rack, server = start(lab, count=2, audit_ms=50, **PATIENT, **WATCHFUL)
    tell(rack, "set", {"ofd_confirm_ms": 600000}, slot=1)
    old = form(server, "old", slot="rack1/1")
    retire = ("slots", "retire", "rack1/1", "--comment", "it expires in May", "--wait")

    with ThreadPoolExecutor() as pool:
        following = pool.submit(kvit, server, *retire)
        try:
            await_slot(server, state="retiring", reason="ofd_behind")
            assert rack.journal()[-1]["type"] == "close_shift"
            assert "wait for the OFD" in kvit(server, *retire, "0", status=1)
            assert form(server, "meanwhile")["slot"] == "rack1/2"
            assert not following.done()
        finally:
            tell(rack, "set", {"ofd_confirm_ms": 0}, slot=1)
    assert "may be taken out" in following.result()
    assert order(server, "resume", "rack1/1") == [409]

    tell(rack, "swap", slot=1)
    kvit(server, "slots", "adopt", "rack1/1", "--comment", "the new one is in", "--wait")
    new = form(server, "new", slot="rack1/1")

    assert_formed_once(server, [rack], ["old", "meanwhile", "new"])
    assert {each["fn_number"]: each["state"] for each in listed(server, "drives")
            if each["slot"] == "rack1/1"} == {old["document"]["fn_number"]: "out_of_service",
                                              new["document"]["fn_number"]: "in_service"}
    assert "out_of_service" in kvit(server, "drives")
    assert kinds_ever(server) == []
    assert [each["action"] for each in listed(server, "audit")] == ["retire", "retire", "adopt"]


def test_a_slot_that_adopts_no_longer_names_the_drive_that_it_saw_while_vacant(lab):
    _, server = start(lab, audit_ms=3600000, health_ms=3600000)
    order(server, "retire", "rack1/1")
    wait_until(lambda: "holds drive" in (slots(server)["rack1/1"].get("detail") or ""))

    body = {"action": "adopt", "slots": ["rack1/1"], "comment": "as planned"}
    [item] = server.operator.post("/v1/slots/orders", body).ok()["items"]

    assert (item["slot"]["state"], item["slot"].get("detail")) == ("starting", None)
    await_slot(server, state="ready")
    wait_until(lambda: slots(server)["rack1/1"].get("detail") is None, "the note to go")


def test_a_retirement_that_the_ofd_holds_up_too_long_is_seen(lab):
    rack, server = start(lab, stall_ms=50, **PATIENT)
    tell(rack, "set", {"ofd_confirm_ms": 600000})
    order(server, "retire", "rack1/1")
    assert await_review(server, "outage")["evidence"]["cause"] == "ofd_behind"

    order(server, "resume", "rack1/1")
    form(server, "after all")
    await_calm(server)


# Health

def test_a_drive_that_expires_is_foretold_and_then_taken_out(lab):
    rack, server = start(lab, count=2, audit_ms=50, **PATIENT, **WATCHFUL)
    tell(rack, "set", {"days_left": 20}, slot=1)
    assert await_review(server, "drive_ending")["evidence"]["detail"] == "rack1/1"
    assert slots(server)["rack1/1"]["days_left"] in (19, 20)
    form(server, "still works", slot="rack1/1")

    tell(rack, "set", {"days_left": 0}, slot=1)
    await_slot(server, state="spent")
    assert await_review(server, "outage")["evidence"]["cause"] == "spent"
    assert {form(server, f"order-{n}")["slot"] for n in range(4)} == {"rack1/2"}

    kvit(server, "slots", "retire", "rack1/1", "--comment", "spent", "--wait", "60")
    tell(rack, "swap", slot=1)
    kvit(server, "slots", "adopt", "rack1/1", "--comment", "new", "--wait", "60")
    await_calm(server)


def test_a_drive_that_fills_up_stops_with_room_to_close_its_shift(lab):
    rack, server = start(lab, "--capacity", 100, drive_documents=100, **PATIENT, **WATCHFUL)
    tell(rack, "fill", {"last_number": 85})
    for n in range(8):
        send(server, f"order-{n}")

    slot = await_slot(server, state="spent")

    assert rack.journal()[-1]["type"] == "close_shift" and 0 < slot["documents_left"] < 10
    counts = server.counts()["receipts"]
    assert (counts["done"], counts["queued"]) == (len(rack.names()), 8 - len(rack.names()))
    assert counts["done"] and counts["queued"]
    assert await_review(server, "outage")["evidence"]["cause"] == "spent"


def test_a_silent_ofd_and_a_clock_adrift_are_each_one_review_until_mended(lab):
    rack, server = start(lab, count=2, audit_ms=50, **PATIENT)
    tell(rack, "set", {"ofd_silent_days": 3})
    for n in (1, 2):
        form(server, f"order-{n}", slot=f"rack1/{n}")
    tell(rack, "set", {"clock_skew_s": 900}, slot=2)

    await_review(server, "ofd_backlog",
                 lambda each: each["evidence"]["detail"] == "rack1/1, rack1/2")
    assert await_review(server, "clock_drift")["evidence"]["detail"] == "rack1/2"
    slot = slots(server)["rack1/2"]
    assert slot["ofd_backlog"] > 0 and slot["clock_drift_s"] > 300 and slot["state"] == "ready"

    tell(rack, "set", {"ofd_silent_days": 0, "clock_skew_s": 0})
    await_calm(server)


def test_shifts_that_opened_together_close_apart(lab):
    """A drive's margin is 1 to 2 times the setting, so 10 hours are within some and not others."""
    hour_ms = 3600 * 1000
    rack, server = start(lab, "--shift-ms", 10 * hour_ms, count=8, shift_margin_ms=7 * hour_ms)
    server.restart()  # it spares a shift that it has just opened
    for n in range(1, 9):
        form(server, f"order-{n}", slot=f"rack1/{n}")

    assert 0 < sum(each["type"] == "close_shift" for each in rack.journal()) < 8


# Write-off

def write_off(server, review):
    serial = review["evidence"]["fn_number"]
    assert "is written off" in kvit(server, "drives", "write-off", serial, "--comment", "flood")
    return await_review(server, "written_off")


def test_a_drive_that_answers_is_not_written_off(lab):
    _, server = start(lab, **PATIENT)
    serial = slots(server)["rack1/1"]["fn_number"]
    for named, answer in ((serial, "409 refused"), ("1", "404 not_found")):
        assert answer in kvit(server, "drives", "write-off", named, "--comment", "x", status=1)
    form(server, "order")


def test_the_command_of_a_written_off_attempt_cannot_run_after_later_contact(lab):
    rack, server, receipt, review = strand(lab, is_formed=False)
    spare = lab.emulator(slots=1)
    [(key,)] = server.sql("SELECT attempt_key FROM drives")
    resolve(server, review, "write_off").ok()
    review = await_review(server, "written_off")
    server.reload(config(rack, spare, **BRISK))
    await_slot(server, state="vacant")
    assert server.receipt(receipt["id"])["waiting"]["reason"] == "written_off"

    resolve(server, review, "retry").ok()
    assert server.wait_for_state(receipt["id"])["slot"] == "rack2/1"
    tell(rack, "dark", {"mode": "off"})
    await_slot(server, state="paused")

    def arrives(job):
        return rack.api.post("/api/v2/requests?deviceID=1",
                             {"uuid": str(job), "request": [{"type": "getFnStatus"}]}).status
    assert (arrives(uuid.UUID(bytes=bytes(key))), arrives(uuid.uuid4())) == (409, 201)
    await_calm(server)
    assert_formed_once(server, [rack, spare], ["doubt"])


@pytest.mark.parametrize("action", [None, "confirm", "retry", "reject"])
def test_a_written_off_drive_that_comes_back_is_read(lab, action):
    """It had formed the receipt. An operator who has decided otherwise gets a repair."""
    rack, server, receipt, review = strand(lab, is_formed=True)
    spare = lab.emulator(slots=1)
    review, [truth] = write_off(server, review), rack.receipts()
    server.reload(config(rack, spare, **BRISK))
    assert review["actions"] == ["confirm", "retry", "reject"]

    if action == "confirm":
        assert confirm(server, review, truth["number"]).status == 422
        kvit(server, "review", review["id"], "--action", action, "--document", truth["number"],
             "--sign", truth["sign"], "--time", "2027-01-02T12:00:00", "--comment", "the OFD's")
    elif action is not None:
        resolve(server, review, action).ok()
    if action is not None:
        ended = server.wait_for_state(receipt["id"])
        assert ended["state"] == ("failed" if action == "reject" else "done")
    tell(rack, "dark", {"mode": "off"})
    wait_until(lambda: [(each["state"], each.get("unread")) for each in listed(server, "drives")][0]
               == ("in_service", None), "the drive to be read")

    if action in ("retry", "reject"):
        assert numbers(await_review(server, "repair")) == [truth["number"]]
        assert server.receipt(receipt["id"])["version"] == ended["version"]
    else:
        await_calm(server)
        document = server.receipt(receipt["id"])["document"]
        assert (document["fn_number"], document["fiscal_document_attribute"]) == (
            truth["serial"], truth["sign"])
        assert document["fn_number"] in document["qr"]
    assert spare.names() == ["doubt"] * (action == "retry")
    assert slots(server)["rack1/1"]["state"] == "paused"


def test_a_doubt_whose_drive_was_swapped_is_written_off_and_the_new_drive_works(lab):
    rack, server, receipt, _ = strand(lab, is_formed=False)
    tell(rack, "swap")
    tell(rack, "dark", {"mode": "off"})

    resolve(server, await_review(server, "other_drive"), "write_off").ok()
    resolve(server, await_review(server, "written_off"), "retry").ok()

    assert server.wait_for_state(receipt["id"])["state"] == "done"
    await_calm(server)
    assert_formed_once(server, [rack], ["doubt"])


def test_when_one_of_two_racks_goes_dark_only_its_doubts_wait(lab):
    dark, lit = lab.emulator(slots=4, delay_ms=20), lab.emulator(slots=4, delay_ms=10)
    settings = config(dark, lit, **BRISK, **WATCHFUL)
    settings['device "rack2"'] |= PATIENT
    server = lab.server(settings)
    server.wait_for_slots(8)
    names = [f"order-{n}" for n in range(120)]
    for name in names[:60]:
        send(server, name)
    wait_until(dark.names, "work to be under way")
    tell(dark, "dark", {"mode": "closing"})
    for name in names[60:]:
        send(server, name)

    def has_settled():
        counts = server.counts()["receipts"]
        return counts if counts["queued"] + counts["sent"] == 0 else None
    counts = wait_until(has_settled)
    doubts = listed(server, "reviews", kind="doubt")
    assert 1 <= counts["review"] == len(doubts) <= 4 and counts["done"] == 120 - len(doubts)
    assert all(each["slot"].startswith("rack1/") for each in doubts)
    assert not {each["evidence"]["store"]["external_id"] for each in doubts} & set(lit.names())
    assert await_review(server, "outage")["subject"] == "rack1"

    tell(dark, "dark", {"mode": "off"})
    wait_until(lambda: server.counts()["receipts"]["done"] == len(names), "the doubts to end")
    server.wait_for_slots(8)
    await_calm(server)
    assert_formed_once(server, [dark, lit], names)
