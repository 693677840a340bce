"""What has ended loses its text in time, and nothing that a promise rests on goes with it."""

import pytest

from cluster import Cluster
from duty import PATIENT, await_calm, await_review, form, kvit, send, start
from harness import command, config, wait_until
from ledger import resolve
from receiver import QUICK, alter, orders, read_feed, reviews, settle, steer, webhook
from receiver import send as send_all
from shop import Atol
from test_rejections import bad, command_of, correct
from test_repair import double, reversals
from test_restore import await_read, cancel, release, restore
from ways import Outbox, with_sources

SHORT = {"retention": "1s", "reconcile_ms": 0}
MONTH = SHORT | {"retention": "30d"}
CONTACT = b"buyer@example.com"
DAY_MS = 24 * 3600 * 1000


def value(server, sql):
    [(found,)] = server.sql(sql)
    return found


def await_pruned(server, receipt):
    return wait_until(lambda: "request" not in (now := server.receipt(receipt["id"])) and now,
                      f"{receipt['external_id']} to be pruned")


def await_empty_log(server):
    wait_until(lambda: value(server, "SELECT count(*) FROM events") == 1, "the log to be pruned")


def await_pass(server, key="witness"):
    """Returns once retention has had its chance at all that had ended before the call."""
    await_pruned(server, form(server, key))


def await_readers(server):
    wait_until(lambda: value(server, "SELECT folded_through FROM installation")
               == value(server, "SELECT max(sequence) FROM events"), "the totals")
    settle(server, "atol-callbacks")


def await_step(server, rack):
    """With a period of MONTH, where only a reload brings the next step on."""
    clock = "SELECT retention_clock_ms FROM installation"
    await_readers(server)
    before = value(server, clock)
    wait_until(lambda: (server.reload(config(rack, **PATIENT | MONTH)),
                        value(server, clock) != before)[1], "a step of retention")


def dated(days, receipts="1 = 1"):
    """Statements that move the times of these receipts, and of the log up to their end."""
    by = days * DAY_MS
    return [f"UPDATE events SET at_ms = at_ms + {by} WHERE sequence <= (SELECT max(e.sequence)"
            f" FROM events e JOIN receipts r ON r.sequence = e.receipt WHERE {receipts})",
            f"UPDATE receipts SET accepted_ms = accepted_ms + {by}, changed_ms = changed_ms + {by}"
            f" WHERE {receipts}"]


def is_whole(server, receipt):
    now = server.receipt(receipt["id"])
    return "request" in now and len(now["history"]) == now["version"]


def test_a_pruned_receipt_is_still_the_answer_to_its_key_by_every_route(lab):
    rack, server = start(lab, **PATIENT | SHORT)
    _, old_cursor = read_feed(server.shop)
    first = form(server, "order")

    pruned = await_pruned(server, first)
    await_empty_log(server)

    assert pruned["pruned"] is True and pruned.items() >= first.items()
    assert server.shop.post("/v1/receipts", command("order")).ok() == first
    assert server.shop.post("/v1/receipts", command("order", price=151)).status == 409
    assert server.shop.get("/v1/receipts", external_id="order").ok()["items"] == [first]
    assert (Atol(server, "v5").report(first["id"]).json["payload"]["fiscal_document_attribute"]
            == first["document"]["fiscal_document_attribute"])
    dossier = server.operator.get(f"/console/api/receipts/{first['id']}").ok()
    assert "paper" not in dossier and dossier["qr"]
    assert server.shop.get("/v1/events", after=old_cursor).json["code"] == "cursor_gone"
    assert all(event["data"]["id"] == first["id"] for event in read_feed(server.shop)[0])
    assert server.counts()["receipts"]["done"] == 1 and rack.names() == ["order"]


@pytest.mark.own_store
def test_the_files_keep_no_contact_after_many_steps(lab):
    rack, server = start(lab, count=8, **PATIENT)
    for first in range(0, 2400, 800):
        send_all(server, *orders(800, first))
    server.stop()
    assert CONTACT in server.store_path.read_bytes()

    server.configure(config(rack, **PATIENT | SHORT))
    server.start()

    await_empty_log(server)
    files = [server.store_path, server.store_path.with_suffix(".db-wal")]
    wait_until(lambda: not any(CONTACT in file.read_bytes() for file in files), "the scrubbing")
    assert value(server, "SELECT count(*) FROM receipts WHERE document_sign > 0") == 2400


def test_age_counts_from_the_end_and_nothing_goes_by_default(lab):
    rack, server = start(lab, **PATIENT)
    old, slow, young = (form(server, key) for key in ("old", "slow", "young"))
    alter(server, f"UPDATE receipts SET accepted_ms = accepted_ms - {31 * DAY_MS}"
                  " WHERE external_id <> 'young'",
          f"UPDATE receipts SET changed_ms = changed_ms - {31 * DAY_MS} WHERE external_id = 'old'")
    await_readers(server)
    assert is_whole(server, old)

    server.reload(config(rack, **PATIENT | MONTH))

    await_pruned(server, old)
    assert is_whole(server, slow) and is_whole(server, young)
    assert value(server, "SELECT pruned_through FROM installation") == 0


@pytest.mark.parametrize("days", [400, -400])
def test_a_clock_that_jumps_ages_nothing(lab, days):
    rack, server = start(lab, **PATIENT | MONTH)
    fresh = form(server, "fresh")
    await_step(server, rack)

    # To the server, a store whose every time has moved is a clock that has moved the other way.
    alter(server, *dated(-days), "UPDATE installation SET retention_clock_ms ="
                                 f" retention_clock_ms - {days * DAY_MS}")
    await_readers(server)
    alter(server)
    server.wait_for_slots(1)
    server.stop()

    assert value(server, "SELECT count(*) FROM bodies") == 1
    assert value(server, "SELECT pruned_through FROM installation") == 0
    if days > 0:
        server.configure(config(rack, **PATIENT))
        server.start()
        server.reload(config(rack, **PATIENT | MONTH))
        await_pruned(server, fresh)


def test_what_a_wrong_clock_has_dated_goes_in_its_turn(lab):
    rack, server = start(lab, **PATIENT)
    ahead, young, behind = (form(server, key) for key in ("ahead", "young", "behind"))
    alter(server, *dated(400, "external_id = 'ahead'"),
          "UPDATE receipts SET accepted_ms = 1, changed_ms = 1 WHERE external_id = 'behind'")
    await_readers(server)

    wait_until(lambda: await_step(server, rack) or "pruned" in server.receipt(ahead["id"]))

    assert is_whole(server, young) and is_whole(server, behind)


def test_an_unfinished_receipt_and_one_under_repair_keep_their_bodies_and_history(lab):
    rack, server = start(lab, **PATIENT | SHORT)
    waiting = send(server, "waiting", after="never")
    doubled, repair = double(server, rack)

    await_pass(server)

    assert is_whole(server, waiting) and is_whole(server, doubled)
    resolve(server, repair, "approve").ok()
    server.shop.post("/v1/receipts", cancel("waiting")).ok()
    await_calm(server)
    assert reversals(rack)[0]["items"][0]["name"] == "twice"
    for receipt in (waiting, doubled):
        await_pruned(server, receipt)
    await_empty_log(server)


def test_a_duplicate_of_a_pruned_receipt_is_shown_and_cannot_be_reversed(lab):
    rack, server = start(lab, **PATIENT)
    doubled, repair = double(server, rack)
    alter(server, "DELETE FROM bodies")

    refusal = resolve(server, repair, "approve")

    assert "no longer stored" in refusal.json["detail"] and reversals(rack) == []
    assert server.receipt(doubled["id"])["pruned"]


def test_an_undelivered_event_keeps_its_body_and_the_log_behind_it(lab, receiver):
    rack = lab.emulator(delay_ms=0)
    receiver.answer = lambda request: 400 if request.names("refused") else 200
    server = lab.server(config(rack, **SHORT) | webhook(receiver, **QUICK))
    refused = form(server, "refused")
    [review] = wait_until(lambda: reviews(server, "undelivered"), "the review")

    await_pass(server)

    assert is_whole(server, refused)
    assert value(server, "SELECT min(event) - (SELECT pruned_through FROM installation)"
                         " FROM deliveries") > 0
    receiver.answer = lambda request: 200
    resolve(server, review, "redeliver").ok()
    await_pruned(server, refused)
    await_empty_log(server)
    assert sorted(event["data"]["external_id"] for event in receiver.taken()) == [
        "refused", "witness"]


def test_a_paused_subscription_loses_nothing(lab, receiver):
    server = lab.server(config(lab.emulator(delay_ms=0), **SHORT) | webhook(receiver))
    passed = form(server, "passed")
    settle(server)
    steer(server, "pause").ok()
    ahead = form(server, "ahead")

    # Made as old as the other, it would go in the same step.
    alter(server, "UPDATE receipts SET accepted_ms = 1, changed_ms = 1",
          "UPDATE events SET at_ms = 1")
    wait_until(lambda: value(server, "SELECT (SELECT pruned_through FROM installation) - place"
                                     " FROM subscriptions WHERE name = 'erp'") == 0)

    await_pruned(server, passed)
    assert is_whole(server, ahead)
    steer(server, "resume").ok()
    await_pruned(server, ahead)
    assert receiver.taken()[-1]["data"]["document"] == ahead["document"]


def test_a_held_pool_keeps_its_bodies(lab):
    rack, server = start(lab)
    old = form(server, "old")
    kvit(server, "backup", "backup.db")
    restore(server, rack, **SHORT)
    await_read(server)

    wait_until(lambda: value(server, "SELECT pruned_through FROM installation")
               >= value(server, "SELECT max(sequence) FROM events WHERE receipt IS NOT NULL"))

    assert is_whole(server, old)
    release(server)
    await_pruned(server, old)


def test_a_rejected_command_loses_its_text_once_its_review_is_closed(lab, database):
    outbox = Outbox(lab, database)
    server = lab.server(with_sources(outbox, racks=[lab.emulator()], **SHORT))
    outbox.send([bad("open")])
    still_open = await_review(server, "command_rejected")
    mistyped = command("closed")
    mistyped["receipt"]["client"] = {"email": "ivanov at home", "phone": "ivanov", "inn": "ivanov"}
    outbox.send([mistyped])
    closed = await_review(server, "command_rejected", lambda each: each["id"] != still_open["id"])
    correct(server, closed, bad("corrected")).ok()
    resolve(server, closed, "reject").ok()

    pruned = wait_until(lambda: "pruned" in (now := command_of(server, closed)) and now)

    assert not {"body", "correction"} & pruned.keys() and pruned["size"] > 0
    assert "command" not in server.operator.get(f"/v1/reviews/{closed['id']}").ok()["evidence"]
    assert "retention" in kvit(server, "rejected", closed["id"], status=1)
    assert "ivanov" not in str([server.sql(f"SELECT * FROM {table}")
                                for table in ("rejections", "reviews", "trail")])
    assert CONTACT.decode() in command_of(server, still_open)["body"]
    assert server.sql("SELECT length(digest), length(body), correction FROM rejections"
                      " WHERE is_pruned = 1") == [(32, 0, None)]
    await_empty_log(server)
    assert value(server, "SELECT count(*) FROM rejection_events") == 0


@pytest.mark.own_store
def test_pruning_goes_on_when_the_node_that_did_it_is_lost(lab, database):
    cluster = Cluster.on(lab, database.url, lab.emulator(delay_ms=0), **PATIENT | SHORT)
    first, second = cluster.start("ab")
    await_pass(second)

    first.kill()

    await_pass(second, "after")


@pytest.mark.own_store
@pytest.mark.parametrize("text", ["90", "0s", "d", "1.5d", "-1d", "1w", "36501d", "9" * 30 + "d"])
def test_a_period_that_could_be_misread_is_refused(lab, text):
    server = lab.server(config(retention=text), start=False)

    assert "retention" in kvit(server, "serve", status=1)
