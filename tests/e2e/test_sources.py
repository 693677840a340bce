"""What holds for every kind of source: nothing lost, one effect, and the order of delivery."""

import resource
import signal

import pytest

from brokers import PASSWORD as BROKER_PASSWORD
from harness import command, wait_until
from ledger import all_receipts, assert_formed_once
from postgres import PASSWORD as DATABASE_PASSWORD, freeze
from ways import AMPLE, BRIEF, Outbox, Queue, Topic, sources, wait_for_source, with_sources


def names(count, start=0):
    return [f"order-{n:04}" for n in range(start, start + count)]


def commands(keys, **more):
    return [command(key, **more) for key in keys]


def accepted(server):
    """In the order of acceptance."""
    return [receipt["external_id"] for receipt in all_receipts(server.shop)]


def test_commands_are_formed_and_settled(lab, way):
    rack = lab.emulator(slots=8, delay_ms=0)
    cancel = {"pool": "main", "external_id": "withdrawn", "operation": "cancel"}
    way.send(commands(names(1200)) + commands(names(100)))
    server = lab.server(with_sources(way, racks=[rack], source=AMPLE))

    assert_formed_once(server, [rack], names(1200))
    assert accepted(server) == names(1200)
    way.send([cancel, command("withdrawn")])
    wait_for_source(server, state="reading", lag=0, accepted=1201, repeats=101, rejected=0)
    assert server.counts()["receipts"]["cancelled"] == 1
    table = lab.run("sources", "--config", server.config_path).stdout
    assert table.splitlines()[1].split()[3:9] == ["shop", "reading", "0", "1201", "101", "0"]

    server.stop()
    assert way.unsettled() == 0
    assert BROKER_PASSWORD not in server.log() and DATABASE_PASSWORD not in server.log()


@pytest.mark.own_store
def test_one_command_by_every_route_forms_one_document(lab, rabbitmq, kafka, database):
    rack = lab.emulator()
    ways = [Queue(lab, rabbitmq), Topic(lab, kafka), Outbox(lab, database)]
    server = lab.server(with_sources(*ways, racks=[rack], source=AMPLE))

    for way in ways:
        way.send([command("order-1")] * 3)
    wait_until(lambda: sum(each["accepted"] + each["repeats"] for each in sources(server)) == 9)
    reply = server.shop.post("/v1/receipts", command("order-1"))

    assert reply.status == 200
    assert sum(each["accepted"] for each in sources(server)) == 1
    assert_formed_once(server, [rack], ["order-1"])
    wait_until(lambda: ways[2].unsettled() == 0)
    assert database.sql("SELECT DISTINCT receipt_id FROM kvit_outbox") == [(reply.json["id"],)]


def test_a_full_backlog_holds_the_source_and_keeps_a_slots_order(lab, way):
    rack = lab.emulator(slots=2, delay_ms=0, start=False)
    way.send(commands(names(40), slot="rack1/2"))
    server = lab.server(with_sources(way, racks=[rack], account={"backlog_max": 15},
                                     source=BRIEF, backoff_max_ms=100))

    wait_for_source(server, state="held", detail="the account is at its backlog_max", accepted=15)
    wait_until(lambda: "gives its share" in server.log(), "the source to stand by")
    assert way.unsettled() == 25
    rack.start()

    assert_formed_once(server, [rack], names(40))
    assert [each["items"][0]["name"] for each in rack.receipts()] == names(40)
    wait_until(lambda: sources(server)[0].get("lag") == 0 and sources(server)[0]["repeats"] == 25)
    server.stop()
    assert way.unsettled() == 0


@pytest.mark.own_store
def test_an_accounts_rate_slows_a_source_and_refuses_nothing(lab, database):
    way = Outbox(lab, database)
    way.send(commands(names(250)))
    server = lab.server(with_sources(way, account={"rate_per_s": 100}))

    wait_for_source(server, accepted=250, rejected=0)
    assert accepted(server) == names(250)


@pytest.mark.own_store
def test_the_server_is_killed_before_its_commit_and_then_before_it_acknowledges(lab, way):
    rack = lab.emulator(delay_ms=0)
    server = lab.server(with_sources(way, racks=[rack]))
    server.wait_for_slots(2)
    wait_for_source(server, state="reading")
    log = server.store_path.with_name(server.store_path.name + "-wal")
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (log.stat().st_size,) * 2)

    way.send(commands(names(50)))
    wait_for_source(server, state="held", detail="the store is failing or overloaded", lag=50)
    server.kill()

    assert way.unsettled() == 50
    wait_for_source(server.start(), accepted=50, repeats=0)
    wait_until(way.has_settled_all)

    with way.losing_settlements(commands(names(50, start=50))):
        wait_for_source(server, accepted=100)
        server.kill()

    wait_for_source(server.start(), accepted=0, repeats=50)
    assert_formed_once(server, [rack], names(100))
    server.stop()
    assert way.unsettled() == 0


@pytest.mark.own_store
def test_a_reload_keeps_changes_and_removes_a_source(lab, database):
    way = Outbox(lab, database)
    server = lab.server(with_sources())
    way.send(commands(names(5)))

    def reload(*ways, **options):
        count = server.log().count("reloaded")
        server.reload(with_sources(*ways, **options))
        wait_until(lambda: server.log().count("reloaded") > count)

    reload(way)
    wait_for_source(server, accepted=5)
    reload(way, account={"rate_per_s": 5000})
    assert sources(server)[0]["accepted"] == 5 and server.log().count("is connected") == 1

    wait_until(way.has_settled_all)
    reload(way, source={"timeout_ms": 31000})
    way.send(commands(names(5, start=5)))
    wait_for_source(server, accepted=5, repeats=0)

    reload()
    way.send(commands(names(5, start=10)))
    assert sources(server) == [] and way.unsettled() == 5
    assert accepted(server) == names(10) and "not reloaded" not in server.log()


@pytest.mark.own_store
def test_another_node_takes_over_from_a_frozen_one_in_order(lab, way, postgres):
    store = lab.keep(postgres.database()).url

    # At this rate most are left, however late it is frozen.
    first = lab.server(with_sources(way, source=BRIEF, account={"rate_per_s": 10}, store=store,
                                    lease_ms=2000))
    wait_for_source(first, state="reading")

    way.send(commands(names(900)))
    wait_until(lambda: sources(first)[0]["accepted"] > 0)
    freeze(first)
    assert way.unsettled() > 0
    second = lab.server(with_sources(way, store=store))

    wait_until(lambda: second.counts()["receipts"]["queued"] == 900, "the other node to finish")
    first.signal(signal.SIGCONT)
    way.send(commands(["last"]))
    wait_until(lambda: second.counts()["receipts"]["queued"] == 901)
    assert accepted(second) == names(900) + ["last"]
