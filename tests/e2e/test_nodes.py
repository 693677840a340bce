"""Several nodes on one PostgreSQL: each takes, answers and waits for any receipt."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2
import pytest

from cluster import HOUR_MS, faulty_rack
from harness import command, config, wait_until
from ledger import all_receipts, assert_formed_once, fired, slots
from postgres import freeze, with_patience
from test_dispatch import cancel
from test_exactly_once import post_until_answered

pytestmark = pytest.mark.own_store

WRITE_LOCK = 1802922356

# With these no timer helps: what a node learns of another's work, it has been told.
NO_POLLING = {"lease_ms": HOUR_MS, "audit_ms": HOUR_MS}


def two_nodes(lab, database, rack, **settings):
    """A gateway, and then a front end."""
    gateway = lab.server(config(rack, store=database.url, **settings))
    gateway.wait_for_slots(rack.slots)
    return gateway, lab.server(config(store=database.url, **settings))


def racecourse(lab, database, **settings):
    """Two nodes, and drives that are quick and sometimes fail."""
    rack = faulty_rack(lab, 16, delay_ms=0, chance=0.001)
    return rack, two_nodes(lab, database, rack, timeout_ms=600, backoff_max_ms=200, **settings)


def impatient(node):
    """A client that gives up before a wait of 60 s is ended by its timer."""
    client = node.client()
    client.connection.timeout = 45
    return client


def race(nodes, pairs, lanes=4):
    """Posts the two commands of each pair at the same moment, each to a node of its own."""
    def post_side(lane, side, barrier):
        clients, replies = [node.client() for node in nodes], {}
        for number in range(lane, len(pairs), lanes):
            barrier.wait(60)
            replies[number, side] = clients[(side + number // lanes) % 2].post(
                "/v1/receipts", pairs[number][side])
        return replies

    barriers = [threading.Barrier(2) for _ in range(lanes)]
    with ThreadPoolExecutor(2 * lanes) as pool:
        sides = [pool.submit(post_side, lane, side, barriers[lane])
                 for lane in range(lanes) for side in range(2)]
        replies = {key: reply for side in sides for key, reply in side.result().items()}
    return [(replies[number, 0], replies[number, 1]) for number in range(len(pairs))]


def test_a_front_end_takes_receipts_and_waits_for_them(lab, database):
    rack = lab.emulator(slots=4, delay_ms=20)
    gateway, front = two_nodes(lab, database, rack, **NO_POLLING)
    ids = [f"order-{n}" for n in range(30)]

    assert sorted(slots(front)) == [f"rack1/{n}" for n in range(1, 5)]
    for each in ids:
        reply = impatient(front).post("/v1/receipts?wait=60", command(each))
        assert reply.json["state"] == "done"
        assert gateway.shop.post("/v1/receipts", command(each)).json == reply.json

    front.restart()
    gateway.wait_for_slots(4)
    assert_formed_once(front, [rack], ids)


def test_a_waiter_is_answered_when_told_and_not_by_its_timer(lab, database):
    first, second = (lab.server(config(store=database.url, **NO_POLLING)) for _ in range(2))
    ids = [f"order-{n}" for n in range(1000)]  # their endings need several messages
    waiter = impatient(first)

    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(waiter.post, "/v1/receipts/batch?wait=60", [*map(command, ids)])
        wait_until(lambda: second.counts()["receipts"]["queued"] == len(ids), "the news")
        second.shop.post("/v1/receipts/batch", [*map(cancel, ids)]).ok()
        assert reply.result().body.count(b'"state":"cancelled"') == len(ids)

    assert first.counts()["receipts"] == second.counts()["receipts"]


def test_a_node_that_was_cut_off_learns_what_it_has_missed(lab, database):
    rack = lab.emulator(slots=2)
    gateway, front = two_nodes(lab, database, rack, **NO_POLLING)
    waiter = impatient(gateway)

    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(waiter.post, "/v1/receipts?wait=60", command("refund", after="never"))
        wait_until(lambda: front.counts()["receipts"]["queued"] == 1, "the waiter")
        freeze(gateway)
        database.cut_connections()
        post_until_answered(front.shop, cancel("refund"))
        post_until_answered(front.shop, command("order"))
        gateway.signal(signal.SIGCONT)
        assert reply.result().json["state"] == "cancelled"

    with_patience(gateway)
    wait_until(lambda: gateway.counts()["receipts"]["done"] == 1, "the order")
    assert rack.names() == ["order"]


def test_polling_finds_what_no_message_has_told(lab, database):
    rack = lab.emulator(slots=1)
    database.sql("CREATE FUNCTION pg_notify(text, text) RETURNS void LANGUAGE sql AS ''")
    database.sql(f"ALTER DATABASE {database.name} SET search_path = public, pg_catalog")
    gateway, front = two_nodes(lab, database, rack, audit_ms=HOUR_MS)

    reply = impatient(front).post("/v1/receipts?wait=60", command("order"))

    assert reply.json["state"] == "done"
    assert front.counts()["receipts"]["done"] == 1


def test_a_session_that_hangs_with_the_lock_is_ended(lab, database):
    server = lab.server(config(store=database.url, lease_ms=2000))

    with closing(database.connect()) as holder, ThreadPoolExecutor(1) as pool:
        # While it is at work, the node's heartbeat cannot end it ahead of the first post.
        holder.cursor().execute("SELECT pg_advisory_lock(%s)", [WRITE_LOCK])
        work = pool.submit(holder.cursor().execute, "SELECT pg_sleep(120)")
        wait_until(lambda: database.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event ="
                                        " 'PgSleep' AND datname = current_database()"), "its work")
        assert server.shop.post("/v1/receipts", command("order")).status == 503

        # Like a node frozen in the middle of a pipeline, it now has no timeout running.
        holder.cancel()
        assert isinstance(work.exception(), psycopg2.errors.QueryCanceled)
        assert post_until_answered(server.shop, command("order")).status == 202


def test_such_a_session_does_not_keep_a_node_from_starting(lab, database):
    with closing(database.connect()) as frozen:
        frozen.cursor().execute("SELECT pg_advisory_xact_lock(%s)", [WRITE_LOCK])
        server = lab.server(config(store=database.url, lease_ms=2000))

    assert post_until_answered(server.shop, command("order")).ok()


def test_a_node_frozen_in_a_transaction_stops_no_one(lab, database):
    rack = lab.emulator(slots=4)
    gateway, front = two_nodes(lab, database, rack, lease_ms=3000)

    with closing(database.connect()) as holder, ThreadPoolExecutor(1) as pool:
        holder.cursor().execute("LOCK bodies")
        posting = pool.submit(post_until_answered, front.client(), command("frozen"))
        wait_until(lambda: database.sql("SELECT 1 FROM pg_locks WHERE NOT granted"
                                        " AND relation = 'bodies'::regclass"), "its transaction")
        freeze(front)
        holder.rollback()
        post_until_answered(gateway.shop, command("meanwhile"))
        wait_until(lambda: "meanwhile" in rack.names(), "the gateway to work on")
        front.signal(signal.SIGCONT)
        posting.result()

    assert_formed_once(with_patience(gateway), [rack], ["frozen", "meanwhile"])


def test_repeats_sent_to_different_nodes_make_one_receipt(lab, database):
    rack, nodes = racecourse(lab, database)
    ids = [f"order-{n}" for n in range(500)]

    for replies in race(nodes, [(command(each), command(each)) for each in ids]):
        assert sorted(reply.status for reply in replies) == [200, 202]
    assert_formed_once(nodes[1], [rack], ids)


def test_a_cancel_and_its_receipt_race_across_nodes(lab, database):
    rack, nodes = racecourse(lab, database)
    ids = [f"order-{n}" for n in range(2000)]

    replies = race(nodes, [(command(each), cancel(each)) for each in ids])

    assert {(made.status, undone.status) for made, undone in replies} <= {
        (202, 200), (202, 409), (200, 200)}
    lost = [each for each, (_, undone) in zip(ids, replies) if undone.status == 409]
    assert 0 < len(lost) < len(ids), "it was no race"
    wait_until(lambda: nodes[1].counts()["receipts"]["done"] == len(lost), "the receipts")
    assert rack.names() == sorted(lost)
    assert {each["external_id"] for each in all_receipts(nodes[1].shop, state="cancelled")} == (
        set(ids) - set(lost))


def test_a_receipt_and_its_follower_race_across_nodes(lab, database):
    rack, nodes = racecourse(lab, database, **NO_POLLING)
    pairs = [(f"sale-{n}", f"refund-{n}") for n in range(2000)]

    replies = race(nodes, [(command(sale), command(refund, after=sale)) for sale, refund in pairs])

    assert {reply.status for pair in replies for reply in pair} == {202}
    assert_formed_once(nodes[1], [rack], [each for pair in pairs for each in pair])
    place = {document["items"][0]["name"]: n for n, document in enumerate(rack.receipts())}
    assert all(place[sale] < place[refund] for sale, refund in pairs)
    assert database.sql("SELECT * FROM waits") == [] and sum(fired(rack).values()) > 0
