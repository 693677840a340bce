"""How working nodes share the slots, and hand them to one another."""

import json
import signal

import pytest

from cluster import (HOUR_MS, Cluster, Switch, faulty_rack, holders, only, slot_of,
                     wait_for_even_shares, wait_for_receipts, wait_for_shares)
from harness import OPERATOR_TOKEN, command, config, wait_until
from ledger import assert_formed_once, fired, resolve, reviews, slots, tell
from test_exactly_once import post_until_answered

pytestmark = pytest.mark.own_store

# With these no timer helps: no lease runs out, and what a node learns it has been told.
NO_TIMERS = {"lease_ms": HOUR_MS, "audit_ms": HOUR_MS}

# For racks that always answer, so that load alone takes no slot offline.
NO_TIMEOUTS = NO_TIMERS | {"timeout_ms": HOUR_MS}


def two_sites(lab, database, **settings):
    """Two nodes with one slot each, and their racks."""
    racks = [lab.emulator(slots=1) for _ in range(2)]
    cluster = Cluster.on(lab, database.url, *racks, **NO_TIMEOUTS | settings)
    east = cluster.add("east", only(cluster.settings, "rack1"))
    west = cluster.add("west", only(cluster.settings, "rack2"))
    wait_for_shares(east, east=1, west=1)
    return cluster, east, west, racks


def form(node, external_id, **more):
    return node.shop.post("/v1/receipts?wait=60", command(external_id, **more)).ok()


def test_slots_spread_evenly_and_few_move_when_a_node_joins(lab, database):
    cluster = Cluster.on(lab, database.url, lab.emulator(slots=12), **NO_TIMEOUTS)
    a, _ = cluster.start("ab")
    before = holders(a)

    cluster.add("front", only(cluster.settings))
    cluster.add("c")

    wait_for_shares(a, a=4, b=4, c=4)
    assert [node for slot, node in holders(a).items() if node != before[slot]] == ["c"] * 4


def test_a_rolling_restart_needs_no_lease_to_run_out_and_no_review(lab, database):
    rack = faulty_rack(lab)
    cluster = Cluster.on(lab, database.url, rack, **NO_TIMERS)
    nodes = cluster.start("abc")

    with cluster.trading() as shops:
        for node, other in zip(nodes, nodes[1:] + nodes):
            wait_for_receipts(rack)
            node.stop()
            wait_for_even_shares(other, set("abc") - {node.name})
            node.start()
            wait_for_even_shares(other, "abc")

    shops.assert_served(nodes[0], rack)
    assert database.sql("SELECT * FROM reviews") == []


def test_a_node_that_cannot_reach_a_rack_gives_its_slots_to_one_that_can(lab, database):
    rack = faulty_rack(lab, 6)
    switch = lab.keep(Switch(rack))
    cluster = Cluster.on(lab, database.url, switch)

    def as_user(name):
        device = cluster.settings['device "rack1"'] | {"user": name, "password": "secret"}
        return cluster.settings | {'device "rack1"': device}

    a, b = (cluster.add(name, as_user(name)) for name in "ab")
    wait_for_shares(a, a=3, b=3)

    with cluster.trading() as shops:
        for barred, shares in (("a", {"b": 6}), ("b", {"a": 6})):
            wait_for_receipts(rack, 10)
            switch.barred = {barred}
            wait_for_shares(a, **shares)

        # A reload is how a node says that its way is open again.
        switch.barred = set()
        cluster.reload(b, as_user("b"))
        wait_for_shares(a, a=3, b=3)

    shops.assert_served(a, rack)


def test_a_rack_that_answers_no_node_is_an_outage_while_it_changes_hands(lab, database):
    rack = lab.emulator(slots=2)
    tell(rack, "dark", {"mode": "silent"})

    # One silence lasts over half a lease, so a holder gives up at its first failure.
    cluster = Cluster.on(lab, database.url, rack, timeout_ms=1500, outage_ms=400)
    a, _ = cluster.add("a"), cluster.add("b")

    def is_reported():
        return [each["evidence"].get("cause") for each in reviews(a)] == ["unreachable"]

    wait_until(lambda: database.sql("SELECT 1 FROM offers WHERE failures > 0"), "a handover")
    assert "unreachable" in [slot.get("reason") for slot in slots(a).values()]
    wait_until(is_reported, "the outage")
    tell(rack, "dark", {"mode": "off"})
    assert form(a, "order")["state"] == "done"
    wait_until(lambda: not reviews(a), "the review to close")


def test_reloads_add_move_and_drop_slots_on_one_node_after_another(lab, database):
    old, new = faulty_rack(lab, 4), faulty_rack(lab, 4, seed=2)
    tell(new, "swap")  # both emulators start with the same serials
    cluster = Cluster.on(lab, database.url, old, **NO_TIMERS)
    a, b = cluster.start("ab")
    both = config(old, new, timeout_ms=600, **NO_TIMERS)
    moved = config(lab.keep(Switch(old)), new, timeout_ms=600, **NO_TIMERS)
    moved['device "rack1"']["timeout_ms"] = 30000  # it is calm by then, and load must cast no doubt

    with cluster.trading() as shops:
        for settings in (both, moved, only(moved, "rack2")):
            for node in (a, b):
                wait_for_receipts(old, 5)
                if node is b:
                    tell(old, "calm")  # a slot in doubt may not be moved or dropped
                    wait_until(lambda: None not in holders(a).values(), "the slots to be at work")
                cluster.reload(node, settings)
                wait_for_even_shares(a, "ab")
        wait_until(lambda: sorted(slots(a)) == [f"rack2/{n}" for n in range(1, 5)])

    shops.assert_served(a, old, new)
    assert database.sql("SELECT * FROM reviews") == []


def test_a_stopped_cluster_keeps_a_slot_with_a_doubt_where_it_is(lab, database):
    rack = lab.emulator(slots=1, delay_ms=300)

    # The rack must be dark before the attempt times out.
    cluster = Cluster.on(lab, database.url, rack, timeout_ms=6000, **NO_TIMERS)
    [b], a = cluster.start("b"), cluster.add("a")
    a.stop()
    tell(rack, "arm", {"reply_silent": 1})
    b.shop.post("/v1/receipts", command("doubt")).ok()
    wait_until(lambda: fired(rack)["reply_silent"] == 1)
    tell(rack, "dark", {"mode": "silent"})
    b.stop()

    a.configure(cluster.settings_of("a", config(lab.emulator(slots=1, start=False))))
    result = lab.run(*a.arguments)

    assert result.returncode == 1 and "has a receipt in doubt" in result.stderr
    tell(rack, "dark", {"mode": "off"})
    assert_formed_once(b.start(), [rack], ["doubt"])


def test_a_node_that_comes_back_does_not_undo_a_change_of_inn(lab, database):
    cluster = Cluster.on(lab, database.url)
    stale = cluster.add("stale")
    stale.signal(signal.SIGSTOP)
    fresh = cluster.add("fresh", config(pool={"inn": "7707083893"}))
    post_until_answered(fresh.shop, command("order"))
    wait_until(lambda: database.sql("SELECT 1 FROM nodes WHERE is_alive = 0"), "its lease to end")

    stale.signal(signal.SIGCONT)

    wait_until(lambda: "joined them again" in stale.log(), "the node to come back")
    assert database.sql("SELECT inn FROM pools") == [("7707083893",)]


@pytest.mark.parametrize("part", ["pool main", "account shop", "its slot rack1/1"])
def test_nodes_that_disagree_are_reported_until_they_agree(lab, database, part):
    rack = lab.emulator()
    cluster = Cluster.on(lab, database.url, rack, timeout_ms=30000, outage_ms=400)
    key, change = {"pool main": ('pool "main"', {"sno": "usn_income"}),
                   "account shop": ('account "shop"', {"token": "another-token-for-tests"}),
                   "its slot rack1/1": ('device "rack1"', {"url": f"http://localhost:{rack.port}"}),
                   }[part]
    [a] = cluster.start("a")
    b = cluster.add("b", cluster.settings | {key: cluster.settings[key] | change})

    # A slow handover opens an outage for a while.
    def sole_review():
        found = reviews(a)
        return [each["kind"] for each in found] == ["nodes_disagree"] and found[0]

    assert wait_until(sole_review, "the review")["evidence"]["detail"].startswith(part)
    assert form(a, "meanwhile")["state"] == "done"

    cluster.reload(b, cluster.settings)
    wait_until(lambda: not reviews(a), "the review to close")
    wait_for_shares(a, a=1, b=1)


def test_of_two_processes_under_one_name_the_later_works(lab, database):
    rack = faulty_rack(lab, 6)
    cluster = Cluster.on(lab, database.url, rack, lease_ms=5000)  # the second must not miss it
    [first] = cluster.start("a")

    with cluster.trading() as shops:
        wait_for_receipts(rack)
        second = cluster.add("a")
        wait_until(lambda: "another process runs as node a" in first.log(), "the complaint")
        wait_for_receipts(rack)
        assert "another process" not in second.log()
        second.kill()
        wait_for_receipts(rack)

    shops.assert_served(first, rack)
    assert "joined them again" in first.log()


def test_any_node_takes_a_receipt_for_a_slot_that_some_node_has(lab, database):
    cluster, east, west, racks = two_sites(lab, database)
    front = cluster.add("front", only(cluster.settings))

    for node in cluster.nodes:
        assert form(node, node.name, slot="rack2/1")["slot"] == "rack2/1"
        refusal = node.shop.post("/v1/receipts", command("nowhere", slot="rack3/1"))
        assert refusal.status == 422 and refusal.json["errors"][0]["pointer"] == "/slot"

    west.stop()
    assert front.shop.post("/v1/receipts", command("patient", slot="rack2/1")).status == 202
    west.start()
    assert_formed_once(east, racks, ["east", "west", "front", "patient"])
    assert racks[0].names() == []


def test_another_nodes_slot_gives_the_second_opinion(lab, database):
    _, east, _, racks = two_sites(lab, database)
    tell(racks[0], "faults", {"content_refusal": 1})
    ids = []

    while fired(racks[0])["content_refusal"] == 0:
        ids.append(f"order-{len(ids)}")
        assert form(east, ids[-1])["slot"] == "rack2/1"
    assert_formed_once(east, racks, ids)

    tell(racks[1], "faults", {"content_refusal": 1})
    wait_for_shares(east, east=1, west=1)
    refused = form(east, "refused")
    assert refused["state"] == "failed"
    assert sorted(step["slot"] for step in east.receipt(refused["id"])["history"]
                  if step["state"] == "sent") == ["rack1/1", "rack2/1"]


def garble_versions(lab, database):
    """To each node, the others' messages are then those of another version."""
    version = lab.run("--version").stdout.split()[1]
    database.sql("CREATE FUNCTION pg_notify(text, text) RETURNS void LANGUAGE sql AS"
                 f" $$ SELECT pg_catalog.pg_notify($1, replace($2, '{version}', 'other')) $$")
    database.sql(f"ALTER DATABASE {database.name} SET search_path = public, pg_catalog")


@pytest.mark.parametrize("is_upgrade", [False, True])
def test_decisions_reach_a_slot_that_another_node_holds(lab, database, is_upgrade):
    if is_upgrade:
        garble_versions(lab, database)
    rack = lab.emulator(slots=2)
    a, _ = Cluster.on(lab, database.url, rack, **NO_TIMEOUTS).start("ab")
    slot = slot_of(a, "b")

    def order(action):
        [answer] = a.operator.post("/v1/slots/orders", {
            "action": action, "slots": [slot], "comment": "a test"}).ok()["items"]
        assert answer["status"] == 200

    order("pause")
    paused = a.shop.post("/v1/receipts?wait=0.3", command("paused", slot=slot)).ok()
    assert paused["state"] == "queued"
    order("resume")
    a.wait_for_state(paused["id"], "done")

    tell(rack, "foreign", {"total": 777}, slot=int(slot.split("/")[1]))
    form(a, "finds", slot=slot)
    [review] = wait_until(lambda: reviews(a), "the block")
    blocked = a.shop.post("/v1/receipts", command("blocked", slot=slot)).ok()
    resolve(a, review, "resume").ok()
    assert a.wait_for_state(blocked["id"])["state"] == "done"
    assert slots(a)[slot]["node"] == "b"


def test_a_node_that_is_gone_is_listed_until_it_is_forgotten(lab, database):
    _, east, west, _ = two_sites(lab, database)

    def kvit(*arguments):
        return lab.run(*arguments, environment={"KVIT_URL": east.url, "KVIT_TOKEN": OPERATOR_TOKEN})

    def listed():
        return [(node["name"], node["state"], node["slots_offered"], node["slots_held"])
                for node in json.loads(kvit("nodes", "--json").stdout)["items"]]

    def forget(name):
        return kvit("nodes", "forget", name, "--comment", "the site is closed")

    assert listed() == [("east", "live", 1, 1), ("west", "live", 1, 1)]
    page = east.operator.get("/v1/nodes", limit=1).ok()
    page = east.operator.get("/v1/nodes", limit=1, after=page["next"]).ok()
    assert ([node["name"] for node in page["items"]], page["next"]) == (["west"], None)
    assert "west" in kvit("slots").stdout
    assert "The node is live" in forget("west").stderr
    assert "no such node" in forget("north:1 %").stderr

    west.stop()
    assert listed() == [("east", "live", 1, 1), ("west", "gone", 1, 0)]
    assert kvit("nodes").stdout.splitlines()[2].split()[:4] == ["west", "gone", "0", "1"]
    east.shop.post("/v1/receipts", command("pinned", slot="rack2/1")).ok()
    assert "pinned to slot" in forget("west").stderr

    east.shop.post("/v1/receipts", {"pool": "main", "external_id": "pinned",
                                    "operation": "cancel"}).ok()
    assert forget("west").returncode == 0
    assert (listed(), list(slots(east))) == ([("east", "live", 1, 1)], ["rack1/1"])
    [record] = east.operator.get("/v1/audit").ok()["items"]
    assert (record["action"], record["subject"]) == ("forget", "west")


@pytest.mark.parametrize("name", ["east/1", "e" * 129])
def test_a_name_that_could_not_be_forgotten_is_refused(lab, name):
    node = lab.server(config(store="postgresql://kvit@127.0.0.1/kvit", node=name), start=False)

    result = lab.run("check", "--config", node.config_path)

    assert result.returncode == 1 and "node: a node's name has no /" in result.stderr
