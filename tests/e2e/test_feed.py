"""GET /v1/events, and `kvit events`."""

import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from jsonschema import Draft202012Validator

from harness import INN, SHOP_TOKEN, Process, command, config, wait_until
from ledger import tell
from receiver import (alter, assert_in_version_order, decide, ids_in, orders, read_feed, reviews,
                      send, settle, webhook)
from ways import Outbox, with_sources

OTHER_TOKEN = "another-token-for-tests"
OTHER = {'pool "other"': {"inn": INN},
         'account "other"': {"token": OTHER_TOKEN, "pools": ["other"]}}


def cancels(pool, external_ids):
    """Each makes one event, and needs no drive."""
    return [{"pool": pool, "external_id": each, "operation": "cancel"} for each in external_ids]


def cancel(client, pool, *external_ids):
    client.post("/v1/receipts/batch", cancels(pool, external_ids)).ok()


def test_each_change_of_a_receipt_is_an_event_with_its_state_at_that_time(lab):
    server = lab.server(config(lab.emulator()))
    [receipt] = send(server, "order-1", correlation_id="trace-1")
    (queued, sent, done), _ = read_feed(server.shop)

    assert done == {
        "specversion": "1.0", "id": done["id"], "source": "/kvit", "type": "kvit.receipt.done",
        "subject": receipt["id"], "time": receipt["changed_at"], "entityversion": 3,
        "schemaversion": 1, "correlationid": "trace-1", "datacontenttype": "application/json",
        "data": receipt}
    assert [(event["type"], event["data"]["state"], event["data"]["version"],
             event["data"].get("slot"), "document" in event["data"])
            for event in (queued, sent)] == [
        ("kvit.receipt.queued", "queued", 1, None, False),
        ("kvit.receipt.sent", "sent", 2, receipt["slot"], False)]
    server.restart(kill=True)
    assert read_feed(server.shop)[0] == [queued, sent, done]


def test_slots_and_reviews_are_for_operators_and_contacts_for_no_one(lab):
    rack = lab.emulator(slots=1)
    server = lab.server(config(rack) | OTHER)
    alter(server, f"UPDATE installation SET incarnation = {2**40}")  # as after a restore
    send(server, "first")
    tell(rack, "foreign", {"total": 777})
    send(server, "second", wait=0)
    [review] = wait_until(lambda: server.operator.get("/v1/reviews").ok()["items"])
    [opened], _ = read_feed(server.operator, type="kvit.review.*")
    decide(server, review, "resume")
    send(server, "second")
    cancel(server.client(OTHER_TOKEN), "other", "theirs")

    everything, _ = read_feed(server.operator)
    assert {"kvit.slot.ready", "kvit.slot.blocked", "kvit.review.closed"} <= {
        event["type"] for event in everything}
    assert opened in everything and opened["data"]["kind"] == "foreign_document"
    assert_in_version_order(everything)
    assert b"buyer@" not in server.operator.get("/v1/events").body

    assert set(ids_in(read_feed(server.shop)[0])) == {"first", "second"}
    assert ids_in(read_feed(server.client(OTHER_TOKEN))[0]) == ["theirs"]
    assert ids_in(read_feed(server.operator, pool="other", type="kvit.receipt.*")[0]) == ["theirs"]
    assert server.shop.get("/v1/events", type="kvit.slot.*").status == 400
    assert server.shop.get("/v1/events", pool="other").status == 422


def test_pages_cover_each_event_once_however_many_of_others_lie_between(lab):
    server = lab.server(config() | OTHER)
    cancel(server.shop, "main", *orders(3))
    for first in range(0, 9000, 1000):
        cancel(server.client(OTHER_TOKEN), "other", *orders(1000, first))
    cancel(server.shop, "main", *orders(4, 3))

    for limit in 1, 3, 7:
        events, cursor = read_feed(server.shop, limit=limit)
        assert [event["data"]["external_id"] for event in events] == orders(7)
    assert server.shop.get("/v1/events", after=cursor).ok() == {
        "items": [], "next": cursor, "has_more": False}
    assert server.shop.get("/v1/events", after="end").ok()["next"] == cursor


def test_rare_types_come_in_one_page_however_long_the_log(lab):
    server = lab.server(config() | OTHER)
    server.shop.post("/v1/receipts", command("usual")).ok()
    cancel(server.shop, "main", "first")
    alter(server, "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30000)"
          " INSERT INTO events (at_ms, kind, receipt, version, state, reason, incarnation)"
          " SELECT at_ms, kind, receipt, version, state, reason, incarnation FROM n, events"
          " WHERE kind = 0 AND state = 0")
    cancel(server.shop, "main", "last")
    cancel(server.client(OTHER_TOKEN), "other", "theirs")

    def page(client, **query):
        answer = client.get("/v1/events", **query).ok()
        return [event["data"]["external_id"] for event in answer["items"]], answer["has_more"]

    rare = ["kvit.receipt.cancelled", "kvit.receipt.failed", "kvit.command.rejected"]
    assert page(server.shop, type=rare) == (["first", "last"], False)
    assert page(server.operator, type=rare, pool="other") == (["theirs"], False)
    assert page(server.shop, type="kvit.command.rejected") == ([], False)

    # Any other search goes by pages, and only one who waits is kept until it finds something.
    assert page(server.client(OTHER_TOKEN)) == ([], True)
    assert page(server.client(OTHER_TOKEN), wait=60)[0] == ["theirs"]


def test_rare_types_keep_the_logs_order_when_one_is_far_more_common_than_the_rest(lab):
    server = lab.server(config() | {'pool "main"': {"inn": INN, "after_ms": 10}})
    for count in 1, 2, 3:
        cancel(server.shop, "main", *orders(300, 1000 * count))
        server.shop.post("/v1/receipts", command(f"late-{count}", after="absent")).ok()
        wait_until(lambda: len(reviews(server, "predecessor_late")) == count)
    rare = ("kvit.receipt.cancelled", "kvit.receipt.review", "kvit.slot.*")
    expected = [event for event in read_feed(server.operator)[0] if event["type"] in rare]

    assert len(expected) == 903
    for limit in 85, 1000:
        assert read_feed(server.operator, type=list(rare), limit=limit)[0] == expected


def test_a_wait_ends_with_the_callers_next_event_or_a_reload(lab):
    server = lab.server(config() | OTHER)
    _, cursor = read_feed(server.shop)
    assert server.shop.get("/v1/events", wait=1).ok()["items"] == []

    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(server.client().get, "/v1/events", after=cursor, wait=300)
        cancel(server.client(OTHER_TOKEN), "other", "theirs")
        cancel(server.shop, "main", "ours")
        assert ids_in(waiting.result(60).ok()["items"]) == ["ours"]

        waiting = threads.submit(server.client().get, "/v1/events", after="end", wait=300)
        wait_until(lambda: server.signal(signal.SIGHUP) or waiting.done(), "a reload to end it")
        assert waiting.result().ok()["items"] == []


@pytest.mark.own_store
def test_callers_that_wait_may_leave_and_do_not_keep_the_server_from_stopping(lab):
    server = lab.server(config())
    stayer, leaver = (server.client().connection for _ in range(2))
    for connection in stayer, leaver:
        connection.request("GET", "/v1/events?wait=300", None,
                           {"Authorization": f"Bearer {SHOP_TOKEN}"})
    read_feed(server.shop)
    leaver.close()
    read_feed(server.shop)

    server.stop()
    assert json.load(stayer.getresponse())["items"] == []


def test_a_store_that_went_back_refuses_old_cursors_and_reuses_no_id(lab):
    server = lab.server(config())
    cancel(server.shop, "main", "kept")
    _, cursor = read_feed(server.shop)
    cancel(server.shop, "main", "lost")
    (kept, lost), _ = read_feed(server.shop)

    alter(server, "DELETE FROM events WHERE sequence = (SELECT max(sequence) FROM events)",
          "UPDATE installation SET incarnation = incarnation + 1")
    cancel(server.shop, "main", "new")

    (first, second), _ = read_feed(server.shop)
    assert first == kept and second["id"] != lost["id"]
    stale = server.shop.get("/v1/events", after=cursor)
    assert (stale.status, stale.json["code"]) == (410, "cursor_gone")


def test_a_cursor_is_gone_with_its_events_and_means_nothing_to_another_store(lab):
    server = lab.server(config())
    _, before = read_feed(server.shop)
    cancel(server.shop, "main", "pruned")
    _, between = read_feed(server.shop)
    cancel(server.shop, "main", "kept")
    alter(server, "UPDATE installation SET pruned_through = (SELECT min(sequence) FROM events)",
          "DELETE FROM events WHERE sequence = (SELECT min(sequence) FROM events)")

    assert server.shop.get("/v1/events", after=before).status == 410
    for after in between, None:
        assert ids_in(read_feed(server.shop, after)[0]) == ["kept"]
    assert lab.server(config()).shop.get("/v1/events", after=before).status == 410
    for garbage in "1", between[:-1], between[:-1] + "x":
        assert server.shop.get("/v1/events", after=garbage).status == 400


@pytest.mark.own_store
def test_a_reader_misses_nothing_while_three_nodes_write_to_postgresql(lab, database):
    shared = {"store": database.url}
    nodes = [lab.server(config(lab.emulator(slots=4, delay_ms=0)) | shared),
             *(lab.server(config() | shared) for _ in range(2))]

    # Half of the commits dawdle after their events have been numbered.
    database.sql("CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN"
                 " IF random() < 0.5 THEN PERFORM pg_sleep(0.003); END IF; RETURN NULL; END'")
    database.sql("CREATE TRIGGER dawdle AFTER INSERT ON events EXECUTE FUNCTION dawdle()")

    def write(number):
        client = nodes[number % 3].client()
        for each in orders(25, 25 * number):
            client.post("/v1/receipts", command(each)).ok()

    seen, cursor = [], ""
    with ThreadPoolExecutor(6) as threads:
        writers = [threads.submit(write, number) for number in range(6)]
        while sum(event["type"] == "kvit.receipt.done" for event in seen) < 150:
            page = nodes[len(seen) % 3].shop.get("/v1/events", after=cursor, wait=60).ok()
            assert page["items"], [writer.exception(0) for writer in writers]
            seen, cursor = seen + page["items"], page["next"]

    assert seen == read_feed(nodes[0].shop)[0]
    assert len(seen) == database.value("SELECT count(*) FROM events WHERE kind = 0") >= 450
    assert_in_version_order(seen)


@pytest.mark.own_store
def test_the_command_prints_the_log_and_where_to_go_on(lab):
    server = lab.server(config(lab.emulator()))
    [receipt] = send(server, "order-1")

    def run(*arguments):
        return lab.run("events", "--config", server.config_path, *arguments)

    line, hint = run("--type", "kvit.receipt.done").stdout.splitlines()
    assert line.split() == [receipt["changed_at"], "kvit.receipt.done", receipt["id"], "v3",
                            "order-1"]
    cancel(server.shop, "main", *orders(1000, 2))
    cancel(server.shop, "main", "last")
    lines = run("--json", "--account", "shop", *hint.split()[-2:]).stdout.splitlines()
    assert [json.loads(line)["data"]["external_id"] for line in lines] == [*orders(1000, 2), "last"]
    refused = run("--follow", "--after", "0" * 48)
    assert refused.returncode == 1 and "410" in refused.stderr


@pytest.mark.own_store
def test_the_command_follows_across_a_restart(lab):
    server = lab.server(config())
    cancel(server.shop, "main", "first")
    follower = Process(lab, "follower", ["events", "--follow", "--config", server.config_path])
    follower.start()
    wait_until(lambda: "first" in follower.log())

    server.restart(kill=True)
    cancel(server.shop, "main", "second")
    wait_until(lambda: "second" in follower.log())
    follower.kill()
    assert follower.log().count("kvit.receipt.cancelled") == 2


def test_a_rejection_goes_to_its_sender_and_every_kind_of_event_fits_the_schema(
        lab, database, receivers):
    rack, outbox = lab.emulator(slots=1), Outbox(lab, database)
    ours, theirs = receivers().start(), receivers().start()
    server = lab.server(with_sources(outbox, racks=[rack]) | OTHER | webhook(ours, pools=["main"])
                        | webhook(theirs, "theirs", pools=["other"]))
    wrong = command("wrong", correlation_id="trace-1")
    wrong["receipt"]["client"] = {"email": "buyer-without-an-at", "phone": "+7 900 555 abc"}
    outbox.send([wrong, command("misplaced", pool="other"), {"phone": "900 555"}])
    wait_until(lambda: len(reviews(server, "command_rejected")) == 3)
    warned = command("warned", name="«Чай»")
    warned["receipt"]["client"] = {"phone": "8 (900) 555-00-00"}
    server.shop.post("/v1/receipts?wait=60", warned).ok()
    tell(rack, "arm", {"content_refusal": 1})
    send(server, "failed")
    cancel(server.shop, "main", "early")
    for name in "erp", "theirs":
        settle(server, name)

    rejections, _ = read_feed(server.shop, type="kvit.command.rejected")
    assert [(each["data"].get("external_id"), each["data"]["error"]["code"], each.get(
        "correlationid")) for each in rejections] == [
        ("wrong", "invalid", "trace-1"), ("misplaced", "unknown_pool", None),
        (None, "invalid", None)]
    assert read_feed(server.client(OTHER_TOKEN))[0] == theirs.taken() == []
    assert {each["id"] for each in ours.taken() if each["type"] == "kvit.command.rejected"} == {
        rejections[0]["id"], rejections[2]["id"]}

    everything = server.operator.get("/v1/events", limit=1000)
    assert not re.search(rb"buyer-|900\)? 555|9005550000", everything.body)
    schema = Draft202012Validator(json.loads(lab.run("schema", "event").stdout))
    events = json.loads(everything.body)["items"]
    assert {each["type"].split(".")[1] for each in events} == {
        "receipt", "command", "slot", "review"}
    for event in events:
        schema.validate(event)
        assert not schema.is_valid(event | {"data": {}})
