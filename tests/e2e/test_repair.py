"""A duplicate is reversed by a document of its own, which is approved and formed once."""

import pytest

from duty import (await_calm, await_review, await_slot, confirm, forge, form, kvit, listed, numbers,
                  order, send, start, strand)
from harness import wait_until
from ledger import fired, resolve, tell


def double(server, rack):
    """Forms a receipt twice, and confirms the first. Returns it and the repair."""
    tell(rack, "arm", {"run_twice": 1})
    receipt = send(server, "twice")
    block = await_review(server, "duplicate")
    confirm(server, block, numbers(block)[0]).ok()
    return server.wait_for_state(receipt["id"]), await_review(server, "repair")


def reversals(rack):
    return [each for each in rack.journal() if each.get("operation") == "sell_refund"]


@pytest.mark.parametrize("version, kind, operation", [
    ("1.05", "receipt", "sell_refund"), ("1.2", "correction", "sell_refund_correction")])
def test_a_duplicate_is_reversed_once_across_crashes(lab, version, kind, operation):
    rack, server = start(lab, "--format", version)
    receipt, repair = double(server, rack)
    kept, surplus = rack.receipts()
    assert receipt["document"]["fiscal_document_attribute"] == kept["sign"]
    assert (numbers(repair), repair["actions"]) == ([surplus["number"]], ["approve", "dismiss"])

    server.restart(kill=True)
    form(server, "the slot works")
    assert reversals(rack) == []
    tell(rack, "arm", {"reply_silent": 1})
    assert "stays open: approved" in kvit(server, "review", repair["id"], "--action", "approve",
                                          "--comment", "agreed with the accountant")
    wait_until(lambda: fired(rack)["reply_silent"] and reversals(rack))
    assert resolve(server, repair, "approve").status in (409, 422)
    server.restart(kill=True)
    await_calm(server)

    [formed] = reversals(rack)
    assert (formed["type"], formed["total"], formed["additional_attribute"], formed["items"]) == (
        kind, surplus["total"], str(surplus["sign"]), surplus["items"])
    [reversal] = map(server.receipt, server.receipt(receipt["id"])["reversals"])
    assert (reversal["repairs"], reversal["operation"]) == (receipt["id"], operation)
    assert reversal["document"]["fiscal_document_attribute"] == formed["sign"]
    assert server.receipt(receipt["id"])["document"] == receipt["document"]
    assert reversal["id"] in kvit(server, "status", receipt["id"])


def test_unblocking_the_slot_leaves_the_repair_and_dismissing_forms_nothing(lab):
    rack, server = start(lab, audit_ms=50)
    receipt = form(server, "first")
    forge(rack, receipt)
    block = await_review(server, "duplicate")
    assert block["actions"] == ["resume"]

    resolve(server, block, "resume").ok()
    form(server, "second")
    [repair] = listed(server, "reviews")
    assert (repair["kind"], repair["receipt"]) == ("repair", receipt["id"])

    resolve(server, repair, "dismiss").ok()
    form(server, "third")
    assert reversals(rack) == [] and listed(server, "reviews") == []


def test_a_surplus_that_differs_from_its_receipt_gets_no_reversal(lab):
    rack, server = start(lab, audit_ms=50)
    forge(rack, form(server, "first"), total=777)

    repair = await_review(server, "repair")

    assert repair["actions"] == ["dismiss"] and "no reversal" in repair["evidence"]["detail"]
    assert resolve(server, repair, "approve").status == 422


def test_a_repair_stays_open_until_its_reversal_ends_and_tells_of_a_failure(lab):
    rack, server = start(lab)
    _, repair = double(server, rack)
    order(server, "pause", "rack1/1")
    await_slot(server, state="paused")
    assert resolve(server, repair, "approve").ok()["actions"] == []

    tell(rack, "arm", {"content_refusal": 1})
    order(server, "resume", "rack1/1")

    failed = await_review(server, "repair", lambda each: "failed" in each["evidence"]["detail"])
    assert (failed["actions"], reversals(rack)) == (["dismiss"], [])


def test_each_of_more_duplicates_than_a_review_can_show_gets_one_repair(lab):
    rack, server = start(lab)
    receipts = [form(server, f"order-{n}") for n in range(20)]
    server.kill()
    for receipt in receipts:
        forge(rack, receipt)
    server.start()

    block = await_review(server, "duplicate")

    assert len(numbers(block)) == 16
    assert sorted(each["receipt"] for each in listed(server, "reviews", kind="repair")) == sorted(
        each["id"] for each in receipts)


def test_a_crowd_of_duplicates_hides_no_candidate_and_is_repaired_once(lab):
    rack, server, receipt, _ = strand(lab, is_formed=False, formed_before=1)
    [first] = listed(server, "receipts", state="done")
    for _ in range(18):
        forge(rack, first)
    tell(rack, "foreign", {"total": 30000})
    tell(rack, "dark", {"mode": "off"})
    resolve(server, await_review(server, "duplicate"), "recheck").ok()
    block = await_review(server, "duplicate")

    confirm(server, block, rack.receipts()[-1]["number"]).ok()

    assert server.wait_for_state(receipt["id"])["state"] == "done"
    assert len(listed(server, "reviews", kind="repair")) == 18
