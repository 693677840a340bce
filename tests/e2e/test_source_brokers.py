"""What is particular to RabbitMQ, to Kafka and to an outbox, when a server reads from them."""

import re
import shutil
import socket
import threading
from contextlib import closing
from pathlib import Path

import pika.exceptions
import pytest
from confluent_kafka import KafkaError

from brokers import PASSWORD, USER, Cable, encode, issue_certificates
from harness import DEADLINE_S, HOST, command, config, is_built_with, render_config, wait_until
from ledger import assert_formed_once
from receiver import QUICK, reviews, settle
from test_publishing import assert_all_arrived
from test_sources import accepted, commands, names
from ways import AMPLE, BRIEF, Outbox, Queue, Topic, sources, wait_for_source, with_sources

pytestmark = pytest.mark.own_store


def probe(lab, **sections):
    """Returns each source's row of `kvit check --probe`, and the exit status."""
    path = lab.directory / "probed.conf"
    path.write_text(render_config(config() | {
        f'source "{name}"': {"account": "shop", **each} for name, each in sections.items()}))
    result = lab.run("check", "--probe", "--config", path)
    assert PASSWORD not in result.stdout + result.stderr
    rows = [line.split(maxsplit=4) for line in result.stdout.splitlines()]
    return {row[0]: row[4] for row in rows if row[:1] and row[0] in sections}, result.returncode


# RabbitMQ

def test_a_missing_queue_is_declared_and_a_deleted_one_again(lab, rabbitmq):
    way = Queue(lab, rabbitmq)
    way.name = way.settings["queue"] = rabbitmq.name()
    assert probe(lab, a=way.settings) == (
        {"a": "ok; the queue is not there yet, and will be declared"}, 0)
    server = lab.server(with_sources(way))
    wait_for_source(server, state="reading")

    with rabbitmq.channel() as channel:
        channel.queue_declare(way.name, durable=True)  # it would fail if the queue were not
        channel.queue_delete(way.name)
    wait_until(lambda: server.log().count("is connected") == 2)
    way.send(commands(names(3)))

    wait_for_source(server, accepted=3)
    assert "the queue was deleted" in server.log()


def test_a_quorum_queue_is_used_as_it_is(lab, rabbitmq):
    way = Queue(lab, rabbitmq)
    way.name = way.settings["queue"] = rabbitmq.queue(**{"x-queue-type": "quorum"})
    way.send(commands(names(20)))

    server = lab.server(with_sources(way))

    wait_for_source(server, accepted=20, lag=0)


def test_headers_that_have_outgrown_a_frame_do_not_block_the_queue(lab, rabbitmq):
    way = Queue(lab, rabbitmq)
    first = rabbitmq.queue(**{"x-message-ttl": 0, "x-dead-letter-exchange": "",
                              "x-dead-letter-routing-key": way.name})
    with rabbitmq.channel() as channel:
        # It just fits, until the broker adds the story of its expiry.
        channel.basic_publish("", first, encode(command("order-1")),
                              pika.BasicProperties(headers={"trace": "x" * (131072 - 100)}))

    server = lab.server(with_sources(way))

    wait_for_source(server, accepted=1)


def test_consumers_compete(lab, rabbitmq, database):
    way = Queue(lab, rabbitmq)
    nodes = [lab.server(with_sources(way, store=database.url)) for _ in range(2)]
    for node in nodes:
        wait_for_source(node, state="reading")

    way.send(commands(names(200)))

    for node in nodes:
        wait_for_source(node, accepted=100, repeats=0)
    assert sorted(accepted(nodes[0])) == names(200)


def test_large_messages_are_not_all_in_memory_at_once(lab, rabbitmq):
    way = Queue(lab, rabbitmq)
    way.settings |= {"url": rabbitmq.url, **BRIEF}
    way.send([command("taken"), command("held")])
    for _ in range(4):
        way.send([b" " * (4 << 20)] * 10)

    server = lab.server(with_sources(way, account={"backlog_max": 1}))
    wait_until(lambda: "gives its share" in server.log())
    wait_for_source(server, state="held", lag=41)

    peak_kb = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
    assert int(peak_kb) < 80 << 10 or is_built_with("asan") or is_built_with("tsan")
    with rabbitmq.channel() as channel:
        channel.queue_purge(way.name)


def test_a_silent_broker_is_noticed_and_a_quiet_one_is_kept(lab, rabbitmq):
    quiet, silent = Queue(lab, rabbitmq), Queue(lab, rabbitmq)
    servers = [lab.server(with_sources(way, source=BRIEF)) for way in (quiet, silent)]
    for server in servers:
        wait_for_source(server, state="reading")

    silent.cable.loses_replies = True
    silent.send(commands(names(5)))
    wait_until(lambda: "heartbeat timeout" in servers[1].log())
    silent.cable.loses_replies = False

    wait_for_source(servers[1], state="reading", accepted=5)
    assert "is down" not in servers[0].log()


def test_tls_is_verified(lab, rabbitmq):
    way = Queue(lab, rabbitmq)
    way.settings |= {"url": rabbitmq.tls_url, **rabbitmq.tls}
    way.send(commands(names(300)))
    stranger, _ = lab.certificate()

    rows, status = probe(
        lab, right=way.settings, public=way.settings | {"ca_file": None},
        other=way.settings | {"ca_file": stranger},
        misnamed=way.settings | {"url": rabbitmq.tls_url.replace(HOST, "localhost")},
        anonymous=way.settings | {"certificate_file": None, "key_file": None},
        password=way.settings | {"user": USER, "password": PASSWORD + "-mistyped"})

    assert status == 1 and rows.pop("right") == "ok"
    assert "ACCESS_REFUSED" in rows.pop("password")
    assert rows.pop("anonymous").startswith("FAILED")
    assert set(rows.values()) == {
        "FAILED: the broker's certificate is not trusted, or not its host's"}
    wait_for_source(lab.server(with_sources(way)), accepted=300)


def test_rabbitmq_is_killed_under_load(lab, rabbitmq):
    """It carries commands and events. The sender repeats whatever it has not confirmed."""
    rack = lab.emulator(slots=8, delay_ms=0)
    way, exchange = Queue(lab, rabbitmq), rabbitmq.name()
    events = rabbitmq.queue(exchange)
    server = lab.server(with_sources(way, racks=[rack], account={"rate_per_s": 400}) | {
        'subscription "erp"': {"type": "amqp", "url": rabbitmq.url, "exchange": exchange,
                               "types": ["kvit.receipt.*"], "outage_ms": 100, "attempts_max": 1,
                               **QUICK}})
    is_back = threading.Event()

    def send_all():
        for start in range(0, 2000, 100):
            if start == 1900:
                is_back.wait()  # some are left, however late the kill comes
            try:
                way.send(commands(names(100, start)))
            except pika.exceptions.AMQPError:
                is_back.wait()
                way.send(commands(names(100, start)))

    sender = threading.Thread(target=send_all)
    sender.start()
    try:
        wait_until(lambda: sources(server)[0]["accepted"] >= 600)
        rabbitmq.kill()
        assert wait_for_source(server, state="down")["accepted"] < 2000
        wait_until(lambda: server.shop.post("/v1/receipts", command("meanwhile")).status == 202)
        wait_until(lambda: reviews(server, "sink_down"))
        rabbitmq.start()
    finally:
        is_back.set()
        sender.join()

    # The subscription reconnects in its own time, which may be after the source has finished.
    wait_until(lambda: reviews(server, "sink_down") == [], "the subscription to be back")
    assert_formed_once(server, [rack], ["meanwhile", *names(2000)])
    wait_for_source(server, state="reading", lag=0)
    assert settle(server)["in_review"] == 0 and reviews(server, "sink_down") == []
    assert_all_arrived(server, [message.body for message in rabbitmq.take(events)])
    server.stop()
    assert way.unsettled() == 0


# Kafka

def test_kafka_fails_and_goes_away_under_load(lab, kafka):
    way = Topic(lab, kafka, partitions=3)
    kafka.fail(kafka.FETCH, KafkaError._TRANSPORT, KafkaError.NOT_LEADER_FOR_PARTITION)
    kafka.fail(kafka.OFFSET_COMMIT, KafkaError._TRANSPORT, KafkaError.NOT_COORDINATOR)
    way.send(commands(names(1500)))
    server = lab.server(with_sources(way, account={"rate_per_s": 500}))

    wait_until(lambda: sources(server)[0]["accepted"] > 0)
    kafka.stop()
    wait_until(lambda: "no broker answers" in wait_for_source(server, state="down")["detail"])
    kafka.start()
    way.send(commands(names(30, start=1500)))

    wait_until(lambda: way.unsettled() == 0, "every offset to be committed")
    assert sorted(accepted(server)) == names(1530)


def test_a_rebalance_steps_over_nothing(lab, kafka, database):
    way = Topic(lab, kafka, partitions=4)
    way.send(commands(names(2400)))

    # At this rate it cannot drain a partition before the waits below run out.
    slow = lab.server(with_sources(way, store=database.url, account={"rate_per_s": 5}))
    wait_until(lambda: sources(slow)[0].get("lag", 0) > 1500, "the lag of all four partitions")

    fast = lab.server(with_sources(way, store=database.url))
    wait_until(lambda: sources(fast)[0]["accepted"] > 0, "the second member to get partitions")
    slow.reload(with_sources(way, store=database.url))

    wait_until(lambda: way.unsettled() == 0, "every offset to be committed")

    # The API lists by each node's clock, and two nodes may commit in another order.
    order = [row[0] for row in database.sql("SELECT external_id FROM receipts ORDER BY sequence")]
    for partition in range(4):
        own = names(2400)[partition::4]
        assert sorted(set(order) & set(own), key=order.index) == own


def test_the_marker_that_ends_a_transaction_is_no_lag(lab, kafka):
    way = Topic(lab, kafka)
    way.send(commands(names(3)))
    kafka.end_transaction(way.name)
    assert kafka.end_of(way.name) == 4

    # A lag of 0 would prove nothing: it is also that before the first fetch.
    server = lab.server(with_sources(way, source={"timeout_ms": 2 * DEADLINE_S * 1000},
                                     account={"backlog_max": 1}))

    wait_for_source(server, accepted=1, lag=2)


def test_a_missing_topic_is_reported_and_waited_for(lab, kafka):
    way = Topic(lab, kafka)
    way.send(commands(names(3)))
    assert probe(lab, a=way.settings | AMPLE) == ({"a": "ok"}, 0)
    kafka.hide(way.name)

    rows, status = probe(lab, a=way.settings, secure=way.settings | {"tls": True})
    server = lab.server(with_sources(way))

    assert status == 1 and "Unknown topic" in rows["a"] and "no broker answers" in rows["secure"]
    assert "Unknown topic" in wait_for_source(server, state="down")["detail"]
    kafka.hide(way.name, 0)
    wait_for_source(server, accepted=3)


def test_kafkas_tls_is_verified(lab, kafka):
    """The mock has no TLS, so this reaches only the first broker, through a cable that has."""
    files, (stranger, _) = issue_certificates(lab.directory), lab.certificate()
    far_port = int(kafka.brokers.split(",")[0].split(":")[1])
    port = lab.keep(Cable(far_port, tls=(files["certificate_file"], files["key_file"]))).port
    right = Topic(lab, kafka).settings | {"brokers": f"{HOST}:{port}", "ca_file": files["ca_file"]}

    rows, _ = probe(lab, right=right | AMPLE, other=right | {"ca_file": stranger},
                    public=right | {"ca_file": None, "tls": True},
                    misnamed=right | {"brokers": f"localhost:{port}"})

    assert rows.pop("right") == "ok"
    assert [row.startswith("FAILED") for row in rows.values()] == [True] * 3
    assert "certificate verify failed" in rows["other"]


# The outbox

INSERT = "INSERT INTO kvit_outbox (command) VALUES (%s)"


def insert(connection, key):
    connection.cursor().execute(INSERT, [encode(command(key)).decode()])


def test_a_row_that_commits_late_is_collected_and_one_rolled_back_is_not(lab, database):
    way = Outbox(lab, database)
    server = lab.server(with_sources(way))

    with closing(database.connect()) as late, closing(database.connect()) as abandoned:
        insert(late, "late")
        insert(abandoned, "abandoned")
        way.send(commands(["early"]))
        wait_until(lambda: way.unsettled() == 0)
        late.commit()
    wait_until(lambda: way.unsettled() == 0)

    assert accepted(server) == ["early", "late"]
    for receipt_id, key in database.sql(
            "SELECT receipt_id, command::json ->> 'external_id' FROM kvit_outbox"):
        assert server.receipt(receipt_id)["external_id"] == key


def test_a_row_that_the_shop_holds_blocks_no_other_and_is_marked_as_it_ends_up(lab, database):
    way = Outbox(lab, database)
    way.send(commands(["held", "behind"]))

    with closing(database.connect()) as shop:
        shop.cursor().execute("UPDATE kvit_outbox SET command = %s WHERE id = 1",
                              [encode(command("rewritten")).decode()])
        server = lab.server(with_sources(way))
        wait_until(lambda: way.unsettled() == 1)
        way.send(commands(["later"]))
        wait_until(lambda: way.unsettled() == 1)
        shop.commit()
    wait_until(lambda: way.unsettled() == 0)

    receipt_id = database.value("SELECT receipt_id FROM kvit_outbox WHERE id = 1")
    assert server.receipt(receipt_id)["external_id"] == "rewritten"


def test_the_table_may_have_another_name_and_hold_jsonb(lab, database):
    source = {"type": "outbox", "url": database.url, "table": "sales.order", "account": "shop"}
    rows, status = probe(lab, a=source)
    assert status == 1 and 'relation "sales.order" does not exist' in rows["a"]
    database.sql("CREATE SCHEMA sales")
    database.sql(lab.run("outbox-schema", "--table", "sales.order").stdout)
    database.sql('ALTER TABLE sales."order" ALTER command TYPE jsonb USING command::jsonb')
    database.sql('INSERT INTO sales."order" (command) VALUES (%s)',
                 encode(command("чай", name="Чай")).decode())

    assert probe(lab, a=source) == ({"a": "ok"}, 0)
    server = lab.server(config() | {'source "a"': source})

    wait_until(lambda: database.value('SELECT receipt_id FROM sales."order"'))
    assert accepted(server) == ["чай"]
    assert lab.run("outbox-schema", "--table", 'a"; drop table b').returncode == 2


def test_a_long_outbox_shows_its_lag(lab, database):
    way = Outbox(lab, database)
    database.sql("INSERT INTO kvit_outbox (command) SELECT replace(%s, '#', n::text)"
                 " FROM generate_series(1, 12000) n", encode(command("order-#")).decode())

    server = lab.server(with_sources(way, account={"backlog_max": 10}))

    wait_for_source(server, state="held", accepted=10, lag=11990)


def test_a_database_in_another_encoding_is_refused(lab, postgres):
    database = lab.keep(postgres.database("ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0"))

    assert probe(lab, a=Outbox(lab, database).settings) == (
        {"a": "FAILED: the database's encoding must be UTF8"}, 1)


def test_the_databases_tls_is_verified(lab, own_postgres):
    files, (stranger, _) = issue_certificates(lab.directory), lab.certificate()
    right = Outbox(lab, own_postgres.database()).settings | {"ca_file": files["ca_file"]}
    assert "does not support SSL" in probe(lab, plain=right)[0]["plain"]
    for name, source in ("server.crt", "certificate_file"), ("server.key", "key_file"):
        shutil.copy(files[source], own_postgres.data / name)
        shutil.chown(own_postgres.data / name, own_postgres.data.owner())
    own_postgres.set("ssl", "on")

    rows, _ = probe(lab, right=right, other=right | {"ca_file": stranger},
                    misnamed=right | {"url": right["url"].replace(HOST, "localhost")})

    assert rows["right"] == "ok" and "certificate verify failed" in rows["other"]
    assert "does not match host name" in rows["misnamed"]


def test_an_outbox_passes_over_a_standby_among_its_hosts(lab, own_postgres):
    database = own_postgres.database()
    settings = Outbox(lab, database).settings
    url = database.on(own_postgres.standby()).url_with(own_postgres)

    assert probe(lab, a=settings | {"url": url}) == ({"a": "ok"}, 0)


def test_the_shops_database_is_killed_under_load_and_freezes(lab, own_postgres):
    way = Outbox(lab, own_postgres.database())
    way.send(commands(names(1500)))
    server = lab.server(with_sources(way, source={"timeout_ms": 1000},
                                     account={"rate_per_s": 500}))

    wait_until(lambda: sources(server)[0]["accepted"] > 0)
    own_postgres.restart(kill=True)
    wait_until(lambda: way.unsettled() == 0)
    wait_for_source(server, state="reading")
    own_postgres.freeze()
    wait_until(lambda: "the database does not answer" in server.log())
    own_postgres.thaw()
    way.send(commands(["last"]))

    wait_until(lambda: way.unsettled() == 0)
    assert accepted(server) == names(1500) + ["last"]


# Any of them

@pytest.mark.parametrize("source", [
    {"type": "amqp", "url": "amqp://user:secret-word@{}", "queue": "q"},
    {"type": "kafka", "brokers": "{}", "topic": "t", "user": "u", "password": "secret-word",
     "sasl": "PLAIN"},
    {"type": "outbox", "url": "postgresql://user:secret-word@{}/shop"},
], ids=lambda source: source["type"])
def test_a_broker_that_never_answers_keeps_neither_receipts_nor_the_stop_waiting(lab, source):
    with socket.create_server((HOST, lab.port())) as mute:
        mute.settimeout(DEADLINE_S)
        address = f"{HOST}:{mute.getsockname()[1]}"
        source = {key: value.format(address) for key, value in source.items()}
        # The harness gives a server half as long to stop.
        server = lab.server(config() | {
            'source "mute"': source | {"account": "shop", "timeout_ms": 120000}})
        with mute.accept()[0]:
            assert sources(server)[0]["state"] == "connecting"
            assert server.shop.post("/v1/receipts", command("order-1")).status == 202
            server.stop()

    server.start()
    assert "secret-word" not in wait_for_source(server, state="down")["detail"] + server.log()
