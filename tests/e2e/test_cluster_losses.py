"""Nodes, databases and sites are lost while shops post and devices fail. Nothing else is."""

import signal
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from cluster import (HOUR_MS, Cluster, faulty_rack, holders, only, wait_for_even_shares,
                     wait_for_receipts, wait_for_shares)
from harness import command, wait_until
from ledger import all_receipts, assert_formed_once, fired, resolve, reviews, slots, tell
from postgres import freeze
from test_exactly_once import post_until_answered
from tills import Tills, config_with

pytestmark = pytest.mark.own_store


def freeze_in_a_transaction(node, database):
    """Its writer has the write lock, and is halfway through its statements."""
    def is_caught():
        with closing(database.connect()) as holder:
            holder.cursor().execute("LOCK lineage IN EXCLUSIVE MODE")
            waiting = wait_until(lambda: database.sql(
                "SELECT client_port FROM pg_locks JOIN pg_stat_activity USING (pid)"
                " WHERE NOT granted AND relation = 'lineage'::regclass"
                " AND datname = current_database()"), "a transaction")
            if {port for port, in waiting} & ports_of(node):
                freeze(node)
                return True
    wait_until(is_caught, "a transaction of that node")


def ports_of(node):
    """Its own ends of its TCP connections."""
    sockets = set()
    for descriptor in Path(f"/proc/{node.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            sockets.add(str(descriptor.readlink()))
    rows = map(str.split, Path(f"/proc/{node.pid}/net/tcp").read_text().splitlines()[1:])
    return {int(row[1].split(":")[1], 16) for row in rows if f"socket:[{row[9]}]" in sockets}


def test_three_nodes_are_killed_frozen_and_cut_off(lab, database):
    rack = faulty_rack(lab)
    cluster = Cluster.on(lab, database.url, rack)
    a, b, c = cluster.start("abc")

    with cluster.trading() as shops:
        wait_for_receipts(rack)
        a.kill()
        wait_for_even_shares(b, "bc")
        a.start()
        wait_for_even_shares(b, "abc")

        for node, halt in ((b, freeze), (c, lambda c: freeze_in_a_transaction(c, database))):
            wait_for_receipts(rack)
            halt(node)
            wait_for_even_shares(a, set("abc") - {node.name})
            wait_for_receipts(rack)
            node.signal(signal.SIGCONT)
            wait_for_even_shares(a, "abc")
            assert "joined them again" in node.log()

        for _ in range(3):
            assert database.cut_connections() > 0
            wait_for_receipts(rack)

    wait_for_even_shares(a, "abc")
    shops.assert_served(a, rack)
    assert sum(fired(rack).values()) > 0


def test_a_thawed_node_cannot_record_or_resend_what_another_has_settled(lab, database):
    rack = lab.emulator("--late-ms", 1000, slots=1)
    cluster = Cluster.on(lab, database.url, rack, timeout_ms=60000)
    [a], b = cluster.start("a"), cluster.add("b")
    tell(rack, "arm", {"request_late_silent": 1})

    a.shop.post("/v1/receipts", command("caught")).ok()
    wait_until(lambda: fired(rack)["request_late_silent"] == 1, "the command to be on its way")
    a.signal(signal.SIGSTOP)
    assert_formed_once(b, [rack], ["caught"])
    a.signal(signal.SIGCONT)

    assert post_until_answered(a.shop, command("later")).ok()
    wait_until(lambda: "joined them again" in a.log(), "the node to come back")
    assert_formed_once(a, [rack], ["caught", "later"])
    assert holders(a) == {"rack1/1": "b"}


def test_postgresql_is_killed_and_then_replaced_by_a_synchronous_standby(lab, own_postgres):
    rack, database = faulty_rack(lab), own_postgres.database()
    standby = own_postgres.standby(synchronous=True)
    cluster = Cluster.on(lab, database.url_with(standby), rack, synchronous_replication=True)
    nodes = cluster.start("abc")

    with cluster.trading() as shops:
        wait_for_receipts(rack)
        own_postgres.kill()
        time.sleep(2.5)  # every lease runs out
        own_postgres.start()
        wait_for_receipts(rack, 50)
        own_postgres.kill()
        standby.promote()
        wait_for_receipts(rack, 50)

    wait_for_even_shares(nodes[0], "abc")
    shops.assert_served(nodes[0], rack)
    assert not any("restored" in node.log() for node in nodes)


def test_a_lagging_standby_holds_the_pool_and_nothing_doubles(lab, own_postgres):
    rack, database = faulty_rack(lab), own_postgres.database()
    standby = own_postgres.standby()
    cluster = Cluster.on(lab, database.url_with(standby), rack)
    a, b = cluster.start("ab")

    # The standby misses receipts, attempts, and a node that has joined and been given slots.
    with cluster.trading() as shops:
        wait_for_receipts(rack, 40)
        standby.catch_up(own_postgres)
        standby.fall_behind()
        c = cluster.add("c")
        wait_for_even_shares(a, "abc")
        wait_for_receipts(rack, 40)
    own_postgres.kill()
    standby.promote()

    def ready_reviews():
        return [each for each in b.operator.get("/v1/reviews").json.get("items", [])
                if each["kind"] == "pool_held" and "has been read" in each["evidence"]["detail"]]

    [review] = wait_until(ready_reviews, "the drives to be read")
    assert database.on(standby).value("SELECT count(*) FROM receipts") < len(shops.ids)
    formed = rack.names()
    for number, each in enumerate(shops.ids):
        post_until_answered(cluster.nodes[number % 3].shop, command(each))
    post_until_answered(c.shop, command("new"))
    wait_for_even_shares(a, "abc")
    assert rack.names() == formed

    resolve(c, review, "release").ok()
    shops.ids.append("new")
    shops.assert_served(a, rack)
    assert sum("counts as restored" in node.log() for node in cluster.nodes) == 1


def darken_with_a_doubt(rack, node, database):
    """A receipt that is sent once the rack is dark can only stay in doubt."""
    def is_caught():
        tell(rack, "dark", {"mode": "off"})
        wait_for_receipts(rack, 10)
        tell(rack, "dark", {"mode": "silent"})
        dark_ms = time.time() * 1000
        wait_until(lambda: {slot["state"] for name, slot in slots(node).items()
                            if name.startswith("rack1/")} == {"offline"}, "its slots to stop")
        return database.sql("SELECT 1 FROM drives WHERE slot LIKE 'rack1/%%' AND attempt_ms > %s",
                            dark_ms)
    wait_until(is_caught, "a doubt")


def test_one_site_carries_the_pool_when_the_other_is_lost(lab, own_postgres):
    lost, kept = faulty_rack(lab, 4), faulty_rack(lab, 8, seed=2)
    database, standby = own_postgres.database(), own_postgres.standby(synchronous=True)
    cluster = Cluster.on(lab, database.url_with(standby), lost, kept, doubt_ms=3000,
                         outage_ms=1000, synchronous_replication=True)
    east = cluster.add("east", only(cluster.settings, "rack1"))
    west = cluster.add("west", only(cluster.settings, "rack2"))
    wait_for_shares(west, east=4, west=8)

    def only_doubts():
        unfinished = {each["external_id"]: each for each in all_receipts(west.shop)
                      if each["state"] != "done"}
        return all(each["state"] == "review" and each["slot"].startswith("rack1/")
                   for each in unfinished.values()) and unfinished

    with cluster.trading() as shops:
        darken_with_a_doubt(lost, west, database)
        east.kill()
        own_postgres.kill()
        standby.promote()
        wait_for_receipts(kept, 50)

    doubts = wait_until(only_doubts, "only the doubts to wait")
    assert len({each["slot"] for each in doubts.values()}) == len(doubts) <= 4
    assert not set(doubts) & set(kept.names())
    expected = [("doubt", None)] * len(doubts) + [("outage", "no_node")]
    wait_until(lambda: expected == sorted(
        (each["kind"], each["evidence"].get("cause")) for each in reviews(west)), "the reviews")
    assert slots(west)["rack1/1"]["reason"] == "no_node"

    tell(lost, "calm")
    tell(lost, "dark", {"mode": "off"})
    east.start()
    shops.assert_served(west, lost, kept)


def test_a_shtrih_attempt_is_not_settled_within_its_former_holders_lease(lab, database):
    tills = Tills(lab)
    settings = config_with(tills, device={"quiet_ms": 10, "timeout_ms": HOUR_MS}, lease_ms=HOUR_MS)
    cluster = Cluster(lab, database.url, settings)
    [first] = cluster.start("a")
    tell(tills, "arm", {"reply_silent": 1})
    first.shop.post("/v1/receipts", command("caught")).ok()
    wait_until(lambda: fired(tills)["reply_silent"], "the close")
    first.kill()

    second = cluster.add("a")  # it cannot know that the first is dead

    assert second.shop.post("/v1/receipts?wait=1", command("caught")).ok()["state"] == "sent"
    second.kill()


def test_shtrih_registers_change_hands(lab, database):
    tills = Tills(lab, slots=2, delay_ms=100)
    settings = config_with(tills, device={"timeout_ms": 1000, "quiet_ms": 200})
    cluster = Cluster(lab, database.url, settings)
    [a] = cluster.start("a")

    with cluster.trading() as shops:
        b = cluster.add("b")
        wait_for_shares(b, a=1, b=1)
        wait_for_receipts(tills, 4)
        a.signal(signal.SIGSTOP)
        wait_until(lambda: [slot.get("node") for slot in slots(b).values()] == ["b", "b"])
        shops.are_open = False
        a.signal(signal.SIGCONT)
        wait_for_shares(a, a=1, b=1)
        b.kill()

    shops.assert_served(a, tills)
