"""One id, one document: under repeats, under the device's faults, and under kill -9."""

import http.client
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from duty import order
from harness import command, config, wait_until
from ledger import assert_formed_once, fired, reviews, slots, tell

# Every fault that kvit must get over without a person.
FAULTS = ["request_lost", "request_late", "request_late_silent", "stalled", "reply_lost",
          "reply_silent", "error_with_document", "error_without_document", "ready_no_result",
          "ready_no_receipt", "blocked_with_document", "blocked_without_document", "not_printed",
          "shift_expired"]


def post_until_answered(client, body):
    """As a shop would: the same command again, until it is acknowledged."""
    def answered():
        try:
            reply = client.post("/v1/receipts", body)
        except (OSError, http.client.HTTPException):
            return None
        assert reply.status in (200, 202, 503), reply
        return reply if reply.status != 503 else None
    return wait_until(answered, "an acknowledgement")


def post_in_parallel(server, external_ids, pause_s=0, threads=8):
    def post_share(share):
        client = server.client()
        replies = []
        for external_id in share:
            replies.append(post_until_answered(client, command(external_id)))
            time.sleep(pause_s)
        return replies

    with ThreadPoolExecutor(threads) as pool:
        shares = pool.map(post_share, [external_ids[i::threads] for i in range(threads)])
        return [reply for share in shares for reply in share]


def test_a_rack_forms_each_receipt_once_however_often_it_is_posted(lab):
    rack = lab.emulator(slots=112, delay_ms=700)
    server = lab.server(config(rack))
    server.wait_for_slots(112)
    ids = [f"order-{n}" for n in range(112 * 5)]

    # Each slot is sure of a receipt only if the first ones are there before any is formed.
    names = [f"rack1/{n}" for n in range(1, 113)]
    order(server, "pause", *names)
    replies = post_in_parallel(server, [each for each in ids[:336] for _ in range(3)])
    order(server, "resume", *names)
    replies += post_in_parallel(server, [each for each in ids[336:] for _ in range(3)])

    assert sorted(r.json["external_id"] for r in replies if r.status == 202) == sorted(ids)
    assert len({reply.json["id"] for reply in replies}) == len(ids)
    assert_formed_once(server, [rack], ids)
    assert len({document["slot"] for document in rack.receipts()}) == 112


@pytest.mark.parametrize("fault", FAULTS)
def test_one_fault_costs_no_document_and_adds_none(lab, fault):
    rack = lab.emulator("--late-ms", 1500, slots=1)
    server = lab.server(config(rack, timeout_ms=600))
    server.wait_for_slots(1)
    tell(rack, "arm", {fault: 1})

    for external_id in ("first", "second"):
        server.shop.post("/v1/receipts?wait=60", command(external_id)).ok()
    if "late" in fault or fault == "stalled":
        time.sleep(1.7)  # for the held command to have its chance

    assert fired(rack)[fault] == 1
    assert_formed_once(server, [rack], ["first", "second"])


def test_nothing_is_lost_or_doubled_under_every_fault_and_kill_9(lab):
    flags = [word for fault in FAULTS for word in ("--fault", f"{fault}=0.01")]
    rack = lab.emulator(*flags, "--late-ms", 900, "--seed", 1, slots=24, delay_ms=20)
    server = lab.server(config(rack, timeout_ms=600))
    ids = [f"order-{n}" for n in range(3000)]
    chance = random.Random(1)
    kills = 0

    with ThreadPoolExecutor(1) as pool:
        posting = pool.submit(post_in_parallel, server, ids, pause_s=0.02)
        while kills < 10 or (kills < 40 and server.counts()["receipts"]["done"] < len(ids)):
            time.sleep(chance.uniform(0.1, 0.9))
            server.restart(kill=True)
            kills += 1
        posting.result()

    assert_formed_once(server, [rack], ids, deadline_s=180)
    assert all(fired(rack)[fault] > 0 for fault in FAULTS)
    time.sleep(1)  # for the last held commands to have their chance
    assert rack.names() == sorted(ids)
    assert not any(slot["state"] == "blocked" for slot in slots(server).values())


def test_a_receipt_with_no_place_for_a_marker_is_known_by_its_content(lab):
    rack = lab.emulator(slots=1)
    server = lab.server(config(rack))
    server.wait_for_slots(1)
    body = command("both-tags")
    body["receipt"] |= {"additional_user_props": {"name": "order", "value": "17"},
                        "additional_check_props": "till-3"}
    tell(rack, "arm", {"ready_no_result": 1})

    assert server.shop.post("/v1/receipts?wait=60", body).json["state"] == "done"
    [document] = rack.receipts()
    assert (document["user_attribute"], document["additional_attribute"]) == ("17", "till-3")


@pytest.mark.parametrize("slot_count", [1, 2])
def test_a_receipt_fails_only_once_each_opinion_is_in(lab, slot_count):
    rack = lab.emulator("--fault", "content_refusal=1", slots=slot_count)
    server = lab.server(config(rack))
    server.wait_for_slots(slot_count)

    receipt = server.shop.post("/v1/receipts?wait=60", command("refused")).json

    assert (receipt["state"], receipt["error"]["code"]) == ("failed", "refused")
    tried = [step["slot"] for step in server.receipt(receipt["id"])["history"]
             if step["state"] == "sent"]
    assert len(set(tried)) == len(tried) == slot_count
    tell(rack, "calm")
    assert server.shop.post("/v1/receipts", command("refused")).json["state"] == "failed"
    assert rack.receipts() == []


def test_a_receipt_that_one_slot_refuses_is_formed_by_another(lab):
    rack = lab.emulator(slots=2)
    server = lab.server(config(rack))
    server.wait_for_slots(2)
    tell(rack, "faults", {"content_refusal": 1}, slot=1)
    ids = ["first", "second"]  # idle slots take turns, and a third refusal would block the slot

    for external_id in ids:
        server.shop.post("/v1/receipts?wait=60", command(external_id)).ok()

    assert fired(rack)["content_refusal"] > 0
    assert_formed_once(server, [rack], ids)


@pytest.mark.parametrize("mode", ["silent", "closing"])
def test_a_doubt_waits_for_its_dark_device_while_the_rest_go_on(lab, mode):
    dark, bright = lab.emulator(slots=1), lab.emulator(slots=1)
    server = lab.server(config(dark, timeout_ms=1500, doubt_ms=500))
    server.wait_for_slots(1)
    tell(dark, "set", {"offline": True})  # so that the job cannot end before the dark
    doubt = server.shop.post("/v1/receipts", command("doubt")).json
    server.wait_for_state(doubt["id"], "sent", "review")
    wait_until(lambda: dark.api.get("/api/v2/getRequestsQueueStatus").ok()["number"], "the job")
    tell(dark, "dark", {"mode": mode})
    tell(dark, "set", {"offline": False})
    server.reload(config(dark, bright, timeout_ms=1500, doubt_ms=500))

    assert server.shop.post("/v1/receipts?wait=60", command("other")).json["slot"] == "rack2/1"
    assert server.wait_for_state(doubt["id"], "review")["waiting"]["reason"] == "doubt"
    assert [(each["kind"], each["actions"]) for each in reviews(server)] == [
        ("doubt", ["write_off"])]
    assert bright.names() == ["other"]

    tell(dark, "dark", {"mode": "off"})
    assert_formed_once(server, [dark, bright], ["doubt", "other"])


def test_receipts_wait_out_a_device_that_is_not_there(lab):
    rack = lab.emulator(start=False)
    server = lab.server(config(rack))
    server.wait_for_slots(2, "offline")

    receipt = server.shop.post("/v1/receipts?wait=0.2", command("early")).json
    assert receipt["state"] == "queued"
    assert server.receipt(receipt["id"])["waiting"]["reason"] == "slots_down"

    rack.start()
    assert_formed_once(server, [rack], ["early"])


def test_an_expired_shift_is_closed_and_another_opened(lab):
    rack = lab.emulator(slots=1)
    server = lab.server(config(rack, audit_ms=200))
    server.shop.post("/v1/receipts?wait=60", command("before")).ok()

    tell(rack, "expire_shift")
    wait_until(lambda: slots(server)["rack1/1"]["shift_number"] == 2, "a new shift")
    server.shop.post("/v1/receipts?wait=60", command("after")).ok()

    assert [document["type"] for document in rack.journal()][-5:] == [
        "open_shift", "receipt", "close_shift", "open_shift", "receipt"]
    assert_formed_once(server, [rack], ["before", "after"])


def test_a_drive_that_signs_nothing_sends_no_receipt_to_review(lab):
    rack = lab.emulator(slots=1)
    server = lab.server(config(rack, attempts_max=2, backoff_max_ms=100))
    server.wait_for_slots(1)
    tell(rack, "set", {"error_code": 137})
    tell(rack, "arm", {"error_without_document": 5})

    server.shop.post("/v1/receipts", command("patient")).ok()

    assert_formed_once(server, [rack], ["patient"])
    assert fired(rack)["error_without_document"] == 5
