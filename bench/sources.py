#!/usr/bin/python3
"""Times each way in, on brokers that it starts on loopback as the tests do.

    bench/sources.py [CASE...]      all the cases by default; docs/performance.md explains them
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

import measure
from psycopg2.extras import execute_values

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))
import brokers  # noqa: E402
import postgres  # noqa: E402

KAFKA_PARTITION_MESSAGES = 3000  # the mock keeps 5 MB of each

# Starts a broker that holds the bodies, and gives the settings of a source for it.
Loader = Callable[[list[bytes]], AbstractContextManager[str]]


def make_command(key: str, chance: random.Random) -> bytes:
    """As kvit-load makes them: 1 to 7 items, and about 1 KB."""
    prices = [chance.randrange(1, 5000) for _ in range(chance.randint(1, 7))]
    items = [{"name": "Чай чёрный листовой, 100 г" + ("" if index else f" {key}"), "price": price,
              "quantity": 1, "sum": price, "payment_method": "full_payment", "payment_object": 1,
              "measure": 0, "vat": {"type": "vat22"}} for index, price in enumerate(prices)]
    receipt = {"client": {"email": "buyer@example.com"}, "items": items,
               "payments": [{"type": 1, "sum": sum(prices)}], "total": sum(prices)}
    return json.dumps({"pool": "main", "external_id": key, "operation": "sell", "receipt": receipt},
                      ensure_ascii=False, separators=(",", ":")).encode()


@contextmanager
def loaded_queue(bodies: list[bytes]) -> Iterator[str]:
    with closing(brokers.RabbitMQ()) as rabbitmq:
        queue = rabbitmq.start().queue()
        for start in range(0, len(bodies), 1000):
            rabbitmq.publish(queue, bodies[start:start + 1000])
        yield f'type = "amqp"  url = "{rabbitmq.url}"  queue = "{queue}"'


@contextmanager
def loaded_topic(bodies: list[bytes]) -> Iterator[str]:
    with closing(brokers.Kafka()) as kafka:
        topic = kafka.topic(len(bodies) // KAFKA_PARTITION_MESSAGES + 1)
        kafka.produce(topic, bodies)
        yield f'type = "kafka"  brokers = "{kafka.brokers}"  topic = "{topic}"'


@contextmanager
def loaded_outbox(bodies: list[bytes]) -> Iterator[str]:
    with postgres.running() as server:
        database = server.database()
        database.sql(subprocess.run([measure.BUILD / "kvit", "outbox-schema"], check=True,
                                    capture_output=True, text=True).stdout)
        with closing(database.connect()) as connection, connection:
            execute_values(connection.cursor(), "INSERT INTO kvit_outbox (command) VALUES %s",
                           [(body.decode(),) for body in bodies], page_size=1000)
        yield f'type = "outbox"  url = "{database.url}"'


def drain(loader: Loader, count: int) -> measure.Figures:
    """From the first receipt accepted, so that joining a group is not counted."""
    chance = random.Random(1)
    keys = [str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(count)]
    with loader([make_command(key, chance) for key in keys]) as source, measure.new_site() as site:
        (site.folder / "accepted").write_text("\n".join(keys))
        with (site.folder / "kvit.conf").open("a") as config:
            config.write(f'\nsource "bench" {{ {source}  account = "shop" }}')
        os.kill(site.pid, signal.SIGHUP)

        def accepted() -> int:
            return int(sum(site.pool()["receipts"].values()))

        measure.wait_until(lambda: accepted() > 0)
        start_s, cpu_s = time.monotonic(), site.cpu_s()
        measure.wait_until(lambda: accepted() >= count)
        accepted_s = time.monotonic() - start_s
        measure.wait_until(lambda: bool(site.pool()["receipts"]["done"] >= count))
        return {"formed/s": count / (time.monotonic() - start_s), "accepted/s": count / accepted_s,
                "CPU ms/receipt": (site.cpu_s() - cpu_s) * 1000 / count, "peak MB": site.peak_mb()}


CASES: dict[str, Callable[[int], measure.Figures]] = {
    "http": lambda count: measure.instant("--count", count, "--connections", 128),
    "amqp": lambda count: drain(loaded_queue, count),
    "kafka": lambda count: drain(loaded_topic, count),
    "outbox": lambda count: drain(loaded_outbox, count),
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Times each way in, on loopback.")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--count", type=int, default=60000, help="receipts in a run (60000)")
    parser.add_argument("--runs", type=int, default=3, help="medians are of this many (3)")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")

    # The cases take turns, so that a change in the machine's load befalls them all.
    rounds = [{name: CASES[name](arguments.count) for name in arguments.cases or CASES}
              for _ in range(arguments.runs)]
    for name in rounds[0]:
        measure.show_medians(name, [each[name] for each in rounds])


if __name__ == "__main__":
    main()
