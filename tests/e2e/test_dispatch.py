"""Which receipt goes when, and where: priority, pinned slots, `after`, cancels and holds."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import INN, command, config, wait_until
from ledger import all_receipts, assert_formed_once, resolve, reviews, slots, tell


def cancel(external_id, pool="main"):
    return {"pool": pool, "external_id": external_id, "operation": "cancel"}


def post(server, body, query=""):
    return server.shop.post("/v1/receipts" + query, body)


def batch(server, commands, query=""):
    return server.shop.post("/v1/receipts/batch" + query, commands).ok()["items"]


def in_order(rack, slot=None):
    return [each["items"][0]["name"] for each in rack.receipts() if slot in (None, each["slot"])]


def why(server, receipt):
    return server.receipt(receipt["id"])["waiting"]["reason"]


def test_a_higher_priority_goes_first_and_equals_keep_their_order(lab):
    rack = lab.emulator(slots=1, start=False)
    server = lab.server(config(rack))
    batch(server, [command("a"), command("b", priority=9), command("c", priority=3),
                   command("d", priority=9, slot="rack1/1"), command("e", priority=3),
                   command("f")])
    server.restart(kill=True)
    rack.start()

    assert_formed_once(server, [rack], list("abcdef"))
    assert in_order(rack) == list("bceadf")


def test_pinned_receipts_keep_their_slot_and_their_order_through_faults(lab):
    faults = ("request_lost", "reply_lost", "error_without_document")
    rack = lab.emulator(*(word for each in faults for word in ("--fault", f"{each}=0.05")), slots=3)
    server = lab.server(config(rack, pool={"hold_ms": 50}))
    chance = random.Random(1)
    pins = {f"order-{n}": chance.choice([1, 2, None]) for n in range(150)}

    for name, slot in pins.items():
        post(server, command(name, slot=slot and f"rack1/{slot}")).ok()

    assert_formed_once(server, [rack], list(pins))
    for slot in (1, 2):
        assert [name for name in in_order(rack, slot) if pins[name]] == [
            name for name in pins if pins[name] == slot]


def test_a_pinned_receipt_waits_for_its_own_slot_and_keeps_it_in_the_configuration(lab):
    down, up = lab.emulator(slots=1, start=False), lab.emulator(slots=1)
    server = lab.server(config(down, up))
    server.wait_for_slots(1, "offline")
    pinned = post(server, command("pinned", slot="rack1/1")).json

    assert post(server, command("free"), "?wait=60").json["slot"] == "rack2/1"
    assert (pinned["pinned_slot"], why(server, pinned)) == ("rack1/1", "slots_down")
    server.reload(config(down, up, pool={"slots": ["rack2/1"]}))
    wait_until(lambda: 'pinned to slot "rack1/1"' in server.log(), "the refusal")

    down.start()
    assert server.wait_for_state(pinned["id"])["slot"] == "rack1/1"


def test_a_slot_and_a_predecessor_are_looked_for_in_the_pool_alone(lab):
    rack = lab.emulator()
    settings = config(rack, pool={"slots": ["rack1/1"]}, account={"pools": ["main", "other"]})
    server = lab.server(settings | {'pool "other"': {"inn": INN, "slots": ["rack1/2"]}})
    post(server, command("sale", pool="other"), "?wait=60").ok()

    refused = post(server, command("pinned", slot="rack1/2"))
    assert (refused.status, refused.json["errors"][0]["pointer"]) == (422, "/slot")
    assert why(server, post(server, command("refund", after="sale"), "?wait=0.3").json) == "after"


def test_a_pinned_receipt_that_its_drive_cannot_form_steps_aside(lab):
    old, new = lab.emulator("--format", "1.05", slots=1), lab.emulator(slots=1)
    server = lab.server(config(old, new))
    body = command("unfit", slot="rack1/1")
    body["receipt"]["client"]["birthdate"] = "01.02.1990"
    server.wait_for_slots(2)

    unfit, fit = batch(server, [body, command("fit", slot="rack1/1")])

    assert server.wait_for_state(fit["receipt"]["id"])["state"] == "done"
    assert why(server, unfit["receipt"]) == "wrong_format"
    assert post(server, cancel("unfit")).json["state"] == "cancelled"
    assert reviews(server) == []


def test_a_chain_forms_in_order_whatever_order_it_arrives_in(lab):
    rack = lab.emulator(slots=4)
    server = lab.server(config(rack))
    names = [f"link-{n}" for n in range(40)]
    commands = [command(name, after=before) for before, name in zip([None] + names, names)]
    random.Random(1).shuffle(commands)

    for body in commands[:20]:
        post(server, body).ok()
    server.restart(kill=True)
    batch(server, commands[20:])

    assert_formed_once(server, [rack], names)
    assert in_order(rack) == names


def test_an_awaited_key_is_no_receipt_and_a_late_predecessor_ends_the_review(lab):
    rack = lab.emulator()
    server = lab.server(config(rack, pool={"after_ms": 100}))
    refund = post(server, command("refund", after="sale")).json

    server.wait_for_state(refund["id"], "review")
    assert [(each["kind"], each["actions"]) for each in reviews(server)] == [
        ("predecessor_late", ["reject"])]
    assert all_receipts(server.shop, external_id="sale") == []
    assert len(all_receipts(server.shop)) == sum(server.counts()["receipts"].values()) == 1
    assert "id" not in post(server, command("sale"), "?dry_run=true").json

    assert post(server, command("sale")).status == 202
    assert_formed_once(server, [rack], ["sale", "refund"])
    assert in_order(rack) == ["sale", "refund"]


def test_an_outage_sends_no_follower_to_review_but_a_circle_does(lab):
    server = lab.server(config(pool={"after_ms": 20}))
    chain = [command(f"link-{n + 1}", after=f"link-{n}") for n in range(70)]
    batch(server, [command("link-0"), *chain, command("x", after="y"), command("y", after="x")])

    wait_until(lambda: len(reviews(server)) == 2, "two reviews")

    assert [each["external_id"] for each in all_receipts(server.shop, state="review")] == ["x", "y"]
    assert post(server, command("self", after="self")).json["errors"][0]["pointer"] == "/after"


@pytest.mark.parametrize("order", ["follower first", "follower last"])
def test_a_follower_of_a_receipt_without_a_document_is_never_formed(lab, order):
    rack = lab.emulator(slots=1)
    server = lab.server(config(rack))
    commands = [command("refund", after="sale"), cancel("sale")]
    batch(server, commands if order == "follower first" else commands[::-1])

    [review] = reviews(server)
    assert (review["kind"], review["actions"]) == ("predecessor_failed", ["reject"])
    resolve(server, review, "reject").ok()
    assert post(server, commands[0]).json["state"] == "failed"
    assert rack.names() == []


def test_a_cancel_wins_until_the_receipt_is_sent(lab):
    rack = lab.emulator(slots=1, start=False)
    server = lab.server(config(rack))
    items = batch(server, [
        command("queued"), cancel("queued"), cancel("queued"), command("queued"),
        cancel("early"), command("early"), command("pinned", slot="rack1/1"), cancel("pinned"),
        command("follower", after="kept"), cancel("follower"), command("kept")])

    assert [(item["status"], item["receipt"]["state"]) for item in items[1:6]] == [
        (200, "cancelled")] * 5
    assert post(server, command("early", price=1)).status == 409
    assert post(server, cancel("kept"), "?dry_run=true").json["state"] == "queued"
    assert post(server, cancel("kept") | {"receipt": {}}).status == 422

    rack.start()
    assert post(server, command("kept"), "?wait=60").json["state"] == "done"
    late = post(server, cancel("kept"))
    assert (late.status, late.json["code"]) == (409, "too_late")
    assert post(server, command("last"), "?wait=60").json["state"] == "done"
    assert in_order(rack) == ["kept", "last"]
    assert server.counts()["receipts"] == {
        "queued": 0, "sent": 0, "review": 0, "done": 2, "failed": 0, "cancelled": 4}


def test_a_receipt_in_doubt_cannot_be_cancelled(lab):
    rack = lab.emulator(slots=1)
    server = lab.server(config(rack))
    server.wait_for_slots(1)
    tell(rack, "arm", {"ready_no_result": 1, "short_record": 1})
    server.wait_for_state(post(server, command("doubt")).json["id"], "review")

    assert post(server, cancel("doubt")).status == 409


def test_a_race_of_cancels_and_receipts_leaves_each_answer_true(lab):
    rack = lab.emulator(slots=8, delay_ms=0)
    server = lab.server(config(rack))
    server.wait_for_slots(8)
    names = [f"order-{n}" for n in range(400)]
    clients = server.client(), server.client()
    chance = random.Random(1)
    won = []

    with ThreadPoolExecutor(1) as pool:
        for name in names:
            posting = pool.submit(clients[0].post, "/v1/receipts", command(name))
            if chance.random() < 0.5:
                posting.result()
            if clients[1].post("/v1/receipts", cancel(name)).status == 200:
                won.append(name)
            posting.result().ok()

    wait_until(lambda: server.counts()["receipts"]["done"] == len(names) - len(won))
    assert 0 < len(won) < len(names)
    assert rack.names() == sorted(set(names) - set(won))
    assert [each["external_id"] for each in all_receipts(server.shop, state="cancelled")] == won


def test_a_hold_lets_a_cancel_win_and_lets_no_pinned_receipt_overtake(lab):
    rack = lab.emulator(slots=1)
    server = lab.server(config(rack, pool={"hold_ms": 3_600_000}))
    held = post(server, command("held", slot="rack1/1")).json
    assert why(server, held) == "held"

    server.configure(config(rack, pool={"hold_ms": 100}))
    server.restart()
    behind = post(server, command("behind", slot="rack1/1")).json
    assert post(server, command("free"), "?wait=60").json["state"] == "done"
    assert server.receipt(behind["id"])["state"] == "queued"

    assert post(server, cancel("held")).status == 200
    assert server.wait_for_state(behind["id"])["state"] == "done"
    assert in_order(rack) == ["free", "behind"]


def test_a_slot_that_refuses_everything_is_taken_out_before_it_eats_the_queue(lab):
    rack = lab.emulator("--fault", "content_refusal=1", slots=1)
    server = lab.server(config(rack))
    batch(server, [command(f"order-{n}") for n in range(10)])

    [review] = wait_until(lambda: reviews(server), "a review")
    assert (review["kind"], slots(server)["rack1/1"]["state"]) == ("refuses_all", "blocked")
    assert server.counts()["receipts"]["failed"] == 3

    tell(rack, "calm")
    resolve(server, review, "resume").ok()
    wait_until(lambda: server.counts()["receipts"]["done"] == 7, "the rest")
