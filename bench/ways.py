"""The ways in through brokers, and the ways out. All have instant drives and SQLite."""

import json
import subprocess
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any

import brokers
import harness
from psycopg2.extras import execute_values

from . import audit, meters
from .figures import Figures
from .instant import CEILING_RECEIPTS
from .meters import wait_for
from .site import SINGLY, WARM_UP_RECEIPTS, Kvit, Settings, kvit, serving, tool
from .sitting import Sitting

RECEIPTS = CEILING_RECEIPTS // 2
KAFKA_PARTITION_MESSAGES = 2000  # the mock keeps 5 MB of each
ATOL_ONLINE = (*SINGLY, "--atol", "v5", "--login", "shop")


# In

def _commands(sitting: Sitting) -> list[bytes]:
    return subprocess.check_output(
        tool("kvit-load", "--print", "--count", sitting.scaled(RECEIPTS))).splitlines()


def _consume(sitting: Sitting, commands: list[bytes], source: Settings, *pids: int) -> Figures:
    """The broker has them all already. The time runs from the first: joining a group is slow."""
    with kvit(sitting) as site:
        site.helpers += pids
        site.warm_up()
        before = site.expected
        site.expect([json.loads(each)["external_id"] for each in commands])
        site.server.reload(site.settings | {'source "in"': source | {"account": "shop"}})
        wait_for("the first command", lambda: sum(site.server.counts()["receipts"].values()),
                 before + 1, look_s=0.002)
        with site.timed(site.done) as figures:
            site.drain()
        return figures


def from_rabbitmq(sitting: Sitting) -> Figures:
    commands, broker = _commands(sitting), sitting.rabbitmq
    queue = broker.queue()
    for first in range(0, len(commands), 1000):
        broker.publish(queue, commands[first:first + 1000])
    return _consume(sitting, commands, {"type": "amqp", "url": broker.url, "queue": queue},
                    broker.child.pid)


def from_kafka(sitting: Sitting) -> Figures:
    commands = _commands(sitting)
    with closing(brokers.Kafka()) as kafka:
        kafka.produce(topic := kafka.topic(len(commands) // KAFKA_PARTITION_MESSAGES + 1), commands)
        return _consume(sitting, commands,
                        {"type": "kafka", "brokers": kafka.brokers, "topic": topic})


def from_outbox(sitting: Sitting) -> Figures:
    commands = _commands(sitting)
    with sitting.lab(on_postgresql=True) as lab:
        database = lab.database()
        database.sql(lab.run("outbox-schema").stdout)
        with closing(database.connect()) as connection, connection:
            execute_values(connection.cursor(), "INSERT INTO kvit_outbox (command) VALUES %s",
                           [(each.decode(),) for each in commands], page_size=1000)
        return _consume(sitting, commands, {"type": "outbox", "url": database.url},
                        sitting.postgresql.child.pid)


# Out

def _deliver(sitting: Sitting, site: Kvit, received: Callable[[], int],
             load: tuple[object, ...] = SINGLY) -> Figures:
    """From the first request until the other side has every result."""
    def wait_for_results() -> None:
        wait_for("the deliveries", received, site.expected)

    site.post(WARM_UP_RECEIPTS, *load)
    wait_for_results()
    return site.work(sitting.scaled(RECEIPTS), *load, then=wait_for_results)


def _tally(events: Iterable[Any]) -> audit.Tally:
    return audit.tally(event["data"]["external_id"].encode() for event in events)


@contextmanager
def receiver(sitting: Sitting) -> Iterator[tuple[str, int, Callable[[], audit.Tally]]]:
    """Gives its URL, its process id, and a tally of the results that it has had."""
    with sitting.lab() as lab, serving(lab, "kvit-sink") as (pid, client):
        yield (f"http://{harness.HOST}:{client.connection.port}/", pid,
               lambda: audit.Tally(*client.get("/").ok()))


def webhook_to(url: str, **more: int) -> Settings:
    return {'subscription "out"': {"type": "webhook", "url": url, "secret": "whsec_" + "A" * 32,
                                   **more}}


def _to_receiver(sitting: Sitting, plan: Callable[[str], tuple[Settings, tuple[object, ...]]]
                 ) -> Figures:
    with receiver(sitting) as (url, pid, received):
        settings, load = plan(url)
        with kvit(sitting, **settings) as site:
            site.helpers.append(pid)
            figures = _deliver(sitting, site, lambda: received().ids, load)
            audit.check_results(received(), site.accepted_ids())
        return figures


def to_webhook(sitting: Sitting, **more: int) -> Figures:
    return _to_receiver(sitting, lambda url: (webhook_to(url, **more), SINGLY))


def to_callbacks(sitting: Sitting) -> Figures:
    return _to_receiver(sitting, lambda url: ({"allow_callbacks_to": [harness.HOST]},
                                              (*ATOL_ONLINE, "--callback", url)))


def to_feed(sitting: Sitting) -> Figures:
    events: list[Any] = []
    is_over = False

    def follow(client: Any) -> None:
        place: dict[str, str] = {}
        while not is_over:
            page = json.loads(client.get("/v1/events", type="kvit.receipt.done", limit=1000,
                                         wait=1, **place).body)
            events.extend(page["items"])
            place["after"] = page["next"]

    with kvit(sitting) as site, ThreadPoolExecutor() as threads:
        reader = threads.submit(follow, site.server.client())
        try:
            figures = _deliver(sitting, site, lambda: len(events))
        finally:
            is_over = True
            reader.result()
        audit.check_results(_tally(events), site.accepted_ids())
    return figures


def _publish(sitting: Sitting, subscription: Settings, read_held: Callable[[], list[bytes]],
             *pids: int) -> Figures:
    """The broker's confirms are timed, and what it holds is read afterwards."""
    def confirmed() -> int:
        return sum(each["delivered"] for each
                   in site.server.operator.get("/v1/subscriptions").ok()["items"])

    sections: Settings = {'subscription "out"': subscription}
    with kvit(sitting, **sections) as site:
        site.helpers += pids
        figures = _deliver(sitting, site, confirmed)
        audit.check_results(_tally(map(json.loads, read_held())), site.accepted_ids())
    return figures


def to_rabbitmq(sitting: Sitting) -> Figures:
    broker = sitting.rabbitmq
    queue = broker.queue(exchange := broker.name())
    return _publish(sitting, {"type": "amqp", "url": broker.url, "exchange": exchange},
                    lambda: [message.body for message in broker.take(queue)], broker.child.pid)


def to_kafka(sitting: Sitting) -> Figures:
    with closing(brokers.Kafka()) as kafka:
        topic = kafka.topic(RECEIPTS // KAFKA_PARTITION_MESSAGES + 1)
        return _publish(sitting, {"type": "kafka", "brokers": kafka.brokers, "topic": topic},
                        lambda: [record.value() for record in kafka.read(topic)])


def undelivered(sitting: Sitting) -> Figures:
    """A cancel that comes before its receipt is one final event, and needs no drive."""
    batches, figures = sitting.scaled(1000, 5), {}
    with receiver(sitting) as (url, _, received), kvit(sitting) as site:
        nowhere = f"http://{harness.HOST}:{site.lab.port()}/"
        site.server.configure(site.settings | webhook_to(nowhere, batch=100))
        site.server.restart()
        for batch in range(1, batches + 1):
            site.server.shop.post("/v1/receipts/batch", [
                {"pool": "main", "external_id": f"order-{batch}-{each}", "operation": "cancel"}
                for each in range(1000)]).ok()
            if batch == batches // 5:
                figures["peak MB at a fifth"] = meters.peak_mb(site.pid)
        site.server.reload(site.settings | webhook_to(url, batch=100))
        wait_for("the deliveries", lambda: received().ids, 1000 * batches)
        return figures | {"peak MB": meters.peak_mb(site.pid)}
