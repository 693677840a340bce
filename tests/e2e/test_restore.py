"""A store that is restored from an old backup forms nothing twice when the traffic is replayed."""

import json

import pytest

from duty import (BRISK, await_calm, await_review, await_reviews, await_slot, confirm, form, kvit,
                  listed, numbers, order, send, start, strand)
from harness import INN, command, config, wait_until
from ledger import assert_formed_once, resolve, tell
from tills import Tills, config_with


def begin(lab, **settings):
    """A server with one receipt formed, and a backup of that."""
    rack, server = start(lab, **settings)
    form(server, "old")
    kvit(server, "backup", "backup.db")
    return rack, server


def restore(server, rack, **settings):
    restore_under(server, config(rack, **BRISK | settings))


def restore_under(server, settings):
    server.kill()
    if server.database is not None:
        server.database = server.lab.database()
    server.configure(settings)
    kvit(server, "restore", "backup.db")
    server.start()


def await_read(server):
    return await_review(server, "pool_held", lambda review: review["actions"] == ["release"])


def release(server):
    resolve(server, await_read(server), "release").ok()


def replay(server, commands):
    items = server.shop.post("/v1/receipts/batch", commands).ok()["items"]
    return [item["receipt"]["state"] if "receipt" in item else item["status"] for item in items]


def cancel(external_id):
    return {"pool": "main", "external_id": external_id, "operation": "cancel"}


def unmarked(external_id, **more):
    """The shop uses both of the tags that could carry a marker."""
    body = command(external_id, **more)
    body["receipt"] |= {"additional_user_props": {"name": "order", "value": external_id},
                        "additional_check_props": "own"}
    return body


def test_all_the_traffic_is_replayed_twice_over_one_backup_and_nothing_doubles(lab):
    rack, server = start(lab, count=3, delay_ms=5)
    names = [f"order-{n}" for n in range(160)]
    traffic = list(map(command, names))
    replay(server, traffic[:80])
    kvit(server, "backup", "backup.db")  # with receipts done, sent and queued
    replay(server, traffic[80:120])
    wait_until(lambda: len(rack.names()) >= 100)

    restore(server, rack)  # while the slots are at work
    assert "is held" in kvit(server, "status")
    hold, formed = await_read(server), rack.names()
    assert set(replay(server, traffic[:140])) == {"done", "queued"}
    assert server.counts()["receipts"]["done"] == len(formed) and rack.names() == formed
    assert server.receipt(send(server, names[139])["id"])["waiting"]["reason"] == "pool_held"
    kvit(server, "review", hold["id"], "--action", "release", "--comment", "all is replayed")
    await_calm(server)
    assert_formed_once(server, [rack], names[:140])

    restore(server, rack)
    replay(server, traffic)  # this time before the drives have been read
    release(server)
    await_calm(server)
    assert_formed_once(server, [rack], names)
    assert [each["action"] for each in listed(server, "audit")] == ["restore", "release"]


def test_a_pool_is_held_until_each_drive_is_read_or_written_off(lab):
    rack, server = begin(lab, count=2)
    form(server, "lost", slot="rack1/1")
    tell(rack, "set", {"disconnected": True}, slot=2)
    restore(server, rack)
    hold = await_review(server, "pool_held",
                        lambda each: each["evidence"]["detail"].startswith("1 yet to be read"))
    assert "rack1/2" in hold["evidence"]["detail"] and hold["actions"] == []
    assert resolve(server, hold, "release").status == 422
    server.restart(kill=True)
    assert server.counts()["held"]

    serial = await_slot(server, "rack1/2", state="offline")["fn_number"]
    kvit(server, "drives", "write-off", serial, "--comment", "burnt with the old store")
    release(server)
    assert replay(server, [command("lost")]) == ["done"]
    await_calm(server)
    assert_formed_once(server, [rack], ["old", "lost"])


def test_a_late_resend_is_adopted_even_after_the_unclaimed_are_dismissed(lab):
    rack, server = begin(lab)
    lost = [form(server, name) for name in ("late", "changed")]
    restore(server, rack)
    release(server)

    review = await_review(server, "unclaimed", lambda each: len(numbers(each)) == 2)
    assert review["subject"] == INN and listed(server, "unclaimed", inn="1") == []
    found = json.loads(kvit(server, "review", "unclaimed", "--inn", INN, "--json"))["items"]
    assert [each["marker"] for each in found] == [each["id"].replace("-", "")[:16] for each in lost]
    resolve(server, review, "dismiss").ok()
    assert listed(server, "unclaimed") == []

    assert form(server, "late")["document"] == lost[0]["document"]
    assert form(server, "changed", price=1)["document"] == lost[1]["document"]
    resolve(server, await_review(server, "found_differs"), "dismiss").ok()
    await_calm(server)
    assert rack.names() == ["changed", "late", "old"]


@pytest.mark.parametrize("is_short", [False, True], ids=["no marker", "short record"])
def test_a_document_that_cannot_be_told_is_left_to_an_operator(lab, is_short):
    rack, server = begin(lab)
    make = command if is_short else unmarked
    lost = server.shop.post("/v1/receipts?wait=60", make("lost")).ok()
    if is_short:
        tell(rack, "shorten")
    restore(server, rack)
    release(server)

    replay(server, [make("lost"), make("twin"), make("dearer", price=151)])
    reviews = {each["evidence"]["store"]["external_id"]: each
               for each in await_reviews(server, "maybe_formed", 2)}
    form(server, "unrelated", price=1)
    assert rack.names() == ["dearer", "lost", "old", "unrelated"]

    number = lost["document"]["fiscal_document_number"]
    assert confirm(server, reviews["lost"], number - 1).status == 422
    confirm(server, reviews["lost"], number).ok()
    assert confirm(server, reviews["twin"], number).status == 422
    resolve(server, reviews["twin"], "disown").ok()

    assert server.wait_for_state(reviews["twin"]["receipt"])["state"] == "done"
    assert server.receipt(lost["id"])["document"]["qr"] == lost["document"]["qr"]
    await_calm(server)
    assert rack.names() == ["dearer", "lost", "old", "twin", "unrelated"]


def test_a_replayed_cancel_waits_for_the_drives_and_never_hides_a_document(lab):
    rack, server = begin(lab)
    form(server, "formed")
    assert replay(server, [cancel("formed"), cancel("withdrawn")]) == [409, "cancelled"]
    tell(rack, "dark", {"mode": "closing"})
    restore(server, rack)

    undecided = server.shop.post("/v1/receipts", cancel("formed"))
    assert undecided.status == 503 and "restored" in undecided.json["detail"]
    assert replay(server, [cancel("withdrawn"), command("new")]) == [503, "queued"]
    tell(rack, "dark", {"mode": "off"})
    await_read(server)

    assert replay(server, [cancel("formed"), cancel("withdrawn")]) == [409, "cancelled"]
    assert replay(server, [command("formed"), command("withdrawn")]) == ["done", "cancelled"]
    release(server)
    form(server, "new")
    assert rack.names() == ["formed", "new", "old"]


def test_a_cancel_is_not_too_late_for_an_attempt_that_only_the_backup_has(lab):
    rack, server, receipt, _ = strand(lab, is_formed=False)
    kvit(server, "backup", "backup.db")
    restore(server, rack)

    assert replay(server, [cancel("doubt")]) == [503]
    tell(rack, "dark", {"mode": "off"})
    await_read(server)
    assert replay(server, [cancel("doubt")]) == ["cancelled"]


def test_a_pool_that_was_empty_in_the_backup_is_not_renamed_unseen(lab):
    rack, server = start(lab)
    kvit(server, "backup", "backup.db")
    first = form(server, "lost")
    renamed = config(rack, account={"pools": ["new"]}, **BRISK)
    renamed['pool "new"'] = renamed.pop('pool "main"')
    restore(server, rack)
    server.kill()
    server.configure(renamed)

    assert "kvit pool rename main NEW" in kvit(server, "serve", status=1)
    wait_until(lambda: lab.run("pool", "rename", "main", "new", "--config",
                               server.config_path).returncode == 0, "the rename")
    server.start()
    release(server)
    assert form(server, "lost", pool="new")["id"] == first["id"] and rack.names() == ["lost"]


@pytest.mark.own_store
def test_a_copy_that_is_served_by_hand_blocks_and_keeps_every_marker(lab):
    rack, server = start(lab)
    server.stop()
    snapshot = server.store_path.read_bytes()
    server.start()
    names = [f"order-{n}" for n in range(20)]
    for name in names:
        form(server, name)
    server.stop()
    server.store_path.write_bytes(snapshot)
    server.start()

    resolve(server, await_review(server, "duplicate"), "resume").ok()

    assert replay(server, [command(name) for name in names]) == ["done"] * 20
    assert_formed_once(server, [rack], names)


def test_a_cancel_waits_while_an_unmarked_document_may_be_its_receipt(lab):
    rack, server = begin(lab)
    server.shop.post("/v1/receipts?wait=60", unmarked("lost")).ok()
    restore(server, rack)
    await_read(server)

    assert replay(server, [cancel("lost"), unmarked("lost"), cancel("lost")]) == [
        503, "queued", 503]
    release(server)
    review = await_review(server, "maybe_formed")
    assert replay(server, [cancel("lost")]) == [409]  # as for any receipt in doubt
    confirm(server, review, numbers(review)[0]).ok()
    assert replay(server, [cancel("lost"), cancel("never sent")]) == [409, "cancelled"]


def test_a_follower_whose_predecessor_is_not_resent_is_confirmed_and_not_rejected(lab):
    rack, server = begin(lab)
    form(server, "sale")
    refund = unmarked("refund", after="sale")
    document = server.shop.post("/v1/receipts?wait=60", refund).ok()["document"]
    restore(server, rack, pool={"after_ms": 10})
    release(server)
    replay(server, [refund])
    review = await_review(server, "predecessor_late")

    refusal = resolve(server, review, "reject")
    assert (refusal.status, refusal.json["code"]) == (409, "refused")
    confirm(server, review, document["fiscal_document_number"]).ok()

    assert server.receipt(review["receipt"])["document"]["qr"] == document["qr"]
    assert rack.names() == ["old", "refund", "sale"]


def swap_and_restore(lab):
    """The old drive is then put back and read, and the pool still waits for the new one."""
    rack, server = begin(lab)
    form(server, "on the old drive")
    kvit(server, "slots", "retire", "rack1/1", "--comment", "planned", "--wait")
    tell(rack, "swap")
    order(server, "adopt", "rack1/1")
    serial = form(server, "on the new drive")["document"]["fn_number"]
    restore(server, rack)

    block = await_review(server, "other_drive")
    assert block["actions"] == ["recheck", "write_off"]
    tell(rack, "swap_back")
    resolve(server, block, "recheck").ok()
    awaited = f"1 yet to be read: seen in rack1/1 ({serial})"
    hold = await_review(server, "pool_held", lambda each: each["evidence"]["detail"] == awaited)
    assert hold["actions"] == []
    return rack, server, serial


def test_both_drives_of_a_swap_since_the_backup_must_be_read(lab):
    rack, server, _ = swap_and_restore(lab)

    kvit(server, "slots", "retire", "rack1/1", "--comment", "it has been read", "--wait")
    tell(rack, "swap_back")
    kvit(server, "slots", "adopt", "rack1/1", "--comment", "as it was", "--wait")
    release(server)

    names = ["old", "on the old drive", "on the new drive"]
    assert replay(server, list(map(command, names))) == ["done"] * 3
    await_calm(server)
    assert_formed_once(server, [rack], names)


def test_a_drive_that_blocked_its_slot_in_the_backup_is_awaited(lab):
    rack, server = start(lab, audit_ms=50)
    tell(rack, "swap")
    block = await_review(server, "other_drive")
    kvit(server, "backup", "backup.db")
    resolve(server, block, "resume").ok()
    serial = form(server, "lost")["document"]["fn_number"]

    restore(server, rack)

    await_review(server, "pool_held", lambda each: serial in each["evidence"]["detail"])


def test_a_drive_that_was_only_seen_can_be_written_off(lab):
    _, server, serial = swap_and_restore(lab)

    kvit(server, "drives", "write-off", serial, "--comment", "dropped on the way")
    release(server)

    assert replay(server, [command("on the old drive")]) == ["done"]
    form(server, "next")


def test_a_repair_that_was_made_in_the_lost_time_is_not_made_again(lab):
    rack, server = start(lab)
    tell(rack, "arm", {"run_twice": 1})
    send(server, "twice")
    block = await_review(server, "duplicate")
    confirm(server, block, numbers(block)[0]).ok()
    repair = await_review(server, "repair")
    kvit(server, "backup", "backup.db")
    resolve(server, repair, "approve").ok()
    await_calm(server)

    restore(server, rack)
    release(server)
    resolve(server, repair, "approve").ok()

    await_calm(server)
    assert [each["type"] for each in rack.journal()].count("correction") == 1


def test_both_documents_of_a_receipt_are_never_reversed(lab):
    rack, server = begin(lab)
    tell(rack, "arm", {"run_twice": 1})
    send(server, "twice")
    block = await_review(server, "duplicate")
    confirm(server, block, numbers(block)[1]).ok()
    resolve(server, await_review(server, "repair"), "approve").ok()
    await_calm(server)

    restore(server, rack)
    release(server)
    replay(server, [command("twice")])  # it adopts the first, which has been reversed
    repair = await_review(server, "repair")

    assert numbers(repair) == numbers(block)[1:]
    assert resolve(server, repair, "approve").status == 409
    assert [each["type"] for each in rack.journal()].count("correction") == 1


def test_a_follower_that_was_formed_in_the_lost_time_can_be_confirmed(lab):
    rack, server = begin(lab)
    lost = server.shop.post("/v1/receipts?wait=60", unmarked("second")).ok()
    restore(server, rack)
    release(server)
    replay(server, [command("first", price=1, after="never"), cancel("first"),
                    unmarked("second", after="first")])

    review = await_review(server, "predecessor_failed")
    assert resolve(server, review, "reject").status == 409
    confirm(server, review, lost["document"]["fiscal_document_number"]).ok()
    assert server.receipt(lost["id"])["document"]["qr"] == lost["document"]["qr"]
    await_calm(server)


def test_a_decision_on_a_forgotten_review_is_not_taken_for_another(lab):
    rack, server = begin(lab)
    replay(server, [cancel("first"), command("second", after="first")])
    forgotten = await_review(server, "predecessor_failed")

    restore(server, rack)
    hold = await_read(server)

    assert hold["id"] == forgotten["id"]
    for version in (1, 2, 3):
        assert resolve(server, hold, "release", version=version).status == 409
    resolve(server, hold, "release", version=hold["version"]).ok()


def test_a_shtrih_register_is_swapped_and_then_read_after_a_restore(lab):
    tills = Tills(lab)
    settings = config_with(tills, outage_ms=400, device={"timeout_ms": 600})
    server = lab.server(settings)
    form(server, "old")
    kvit(server, "slots", "retire", "till1", "--comment", "planned", "--wait", "30")
    tell(tills, "swap")
    kvit(server, "slots", "adopt", "till1", "--comment", "new", "--wait", "30")
    kvit(server, "backup", "backup.db")
    lost = form(server, "lost")

    restore_under(server, settings)
    release(server)

    assert form(server, "lost")["document"]["qr"] == lost["document"]["qr"]
    form(server, "new")
    assert tills.names() == ["lost", "new", "old"]
