#!/usr/bin/python3
"""Times each way out on loopback. Each run also checks that every result was delivered.

    bench/delivery.py [CASE...]     all the cases by default; docs/events.md explains them
"""

import http.client
import importlib
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from measure import (BUILD, DEADLINE_S, TOKEN, Figures, Site, free_address, main, new_site,
                     wait_until)

COUNT = 30000
OPERATOR_TOKEN = "operator-for-the-benchmark"
OPERATOR = f'operator "duty" {{ token = "{OPERATOR_TOKEN}" }}'
LOAD = ("--count", COUNT, "--connections", 128)


def ask(site: Site, method: str, path: str, body: object = None, token: str = OPERATOR_TOKEN,
        **headers: str) -> Any:
    with closing(http.client.HTTPConnection(site.url.removeprefix("http://"))) as connection:
        connection.request(method, path, None if body is None else json.dumps(body), {
            "Authorization": f"Bearer {token}", "Content-Type": "application/json", **headers})
        reply = connection.getresponse()
        if reply.status >= 300:
            raise AssertionError(f"{path}: {reply.status} {reply.read()!r}")
        return json.load(reply)


def wait_for_deliveries(site: Site, name: str, count: int) -> None:
    wait_until(lambda: any(each["name"] == name and each["delivered"] >= count
                           for each in ask(site, "GET", "/v1/subscriptions")["items"]))


@contextmanager
def receiver(address: str) -> Iterator[None]:
    """Answers every request with 202."""
    with subprocess.Popen([BUILD / "kvit-net", "serve", address.split(":")[1], str(DEADLINE_S)],
                          stdout=subprocess.DEVNULL) as child:
        try:
            yield
        finally:
            child.terminate()


def section(settings: str) -> str:
    return f'{OPERATOR}\nsubscription "out" {{ {settings} }}'


def webhook_to(address: str, more: str = "") -> str:
    secret = "whsec_" + "A" * 32
    return section(f'type = "webhook"  url = "http://{address}"  secret = "{secret}"  {more}')


def replay(site: Site, name: str, count: int) -> Figures:
    """The same events again, with nothing else to do."""
    start_s, cpu_s = time.monotonic(), site.cpu_s()
    ask(site, "POST", f"/v1/subscriptions/{name}/rewind?to=start")
    wait_for_deliveries(site, name, 2 * count)
    return {"replayed/s": count / (time.monotonic() - start_s),
            "CPU ms/replay": (site.cpu_s() - cpu_s) * 1000 / count}


def work(site: Site, finish: Callable[[], object]) -> Figures:
    """From the first request until `finish` has the last result."""
    start_s, cpu_s = time.monotonic(), site.cpu_s()
    site.work(*LOAD)
    finish()
    return {"results/s": COUNT / (time.monotonic() - start_s),
            "CPU ms/receipt": (site.cpu_s() - cpu_s) * 1000 / COUNT}


def subscribed(sections: str) -> Figures:
    with new_site(sections=sections) as site:
        return work(site, lambda: wait_for_deliveries(site, "out", COUNT)) | replay(
            site, "out", COUNT)


def none() -> Figures:
    with new_site() as site:
        return work(site, lambda: None)


def webhook(more: str = "") -> Figures:
    with receiver(address := free_address()):
        return subscribed(webhook_to(address, more))


def follow(site: Site) -> None:
    subjects: set[str] = set()
    cursor = ""
    while len(subjects) < COUNT:
        page = ask(site, "GET", f"/v1/events?type=kvit.receipt.done&limit=1000&wait=60"
                                f"&after={cursor}", token=TOKEN)
        subjects.update(event["subject"] for event in page["items"])
        cursor = page["next"]


def feed() -> Figures:
    with new_site() as site, ThreadPoolExecutor() as threads:
        figures = work(site, threads.submit(follow, site).result)
        start_s, cpu_s = time.monotonic(), site.cpu_s()
        follow(site)
        return figures | {"replayed/s": COUNT / (time.monotonic() - start_s),
                          "CPU ms/replay": (site.cpu_s() - cpu_s) * 1000 / COUNT}


def callbacks(count: int = 10000) -> Figures:
    address, names = free_address(), [f"order-{number}" for number in range(count)]
    with receiver(address), new_site(
            sections=f'{OPERATOR}\nallow_callbacks_to = {{"127.0.0.1"}}') as site:
        session = ask(site, "POST", "/possystem/v5/getToken", {"login": "shop", "pass": TOKEN})
        for name in names:
            ask(site, "POST", "/possystem/v5/main/sell", {
                "external_id": name, "timestamp": "02.01.2027 12:00:00",
                "service": {"callback_url": f"http://{address}/"},
                "receipt": {
                    "client": {"email": "buyer@example.com"}, "payments": [{"type": 1, "sum": 1}],
                    "company": {"email": "shop@example.com", "payment_address": "shop.example"},
                    "items": [{"name": name, "price": 1, "quantity": 1, "vat": {"type": "none"}}]}
            }, Token=session["token"])
        (site.folder / "accepted").write_text("\n".join(names))
        wait_for_deliveries(site, "atol-callbacks", count)
        return replay(site, "atol-callbacks", count)


def test_brokers() -> Any:
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))
    return importlib.import_module("brokers")


def amqp() -> Figures:
    with closing(test_brokers().RabbitMQ()) as broker:
        queue = broker.start().queue("events")
        figures = subscribed(section(f'type = "amqp"  url = "{broker.url}"  exchange = "events"'))
        if broker.inspect(queue).message_count != 2 * COUNT:
            raise AssertionError("the queue differs from the events delivered")
        return figures


def kafka() -> Figures:
    with closing(test_brokers().Kafka()) as cluster:
        return subscribed(section(
            f'type = "kafka"  brokers = "{cluster.brokers}"  topic = "{cluster.topic(3)}"'))


def backlog(count: int = 1_000_000) -> Figures:
    """A cancel that comes before its receipt is one final event, and needs no drive."""
    address, figures = free_address(), {}
    with new_site(sections=webhook_to(address, "batch = 100  retry_max_ms = 1000")) as site:
        for first in range(0, count, 1000):
            ask(site, "POST", "/v1/receipts/batch",
                [{"pool": "main", "external_id": f"order-{number}", "operation": "cancel"}
                 for number in range(first, first + 1000)], TOKEN)
            if first + 1000 in (count // 5, count):
                figures[f"peak MB at {first + 1000:,}"] = site.peak_mb()
        with receiver(address):
            start_s = time.monotonic()
            wait_for_deliveries(site, "out", count)
            return figures | {"drained/s": count / (time.monotonic() - start_s),
                              "peak MB drained": site.peak_mb()}


CASES: dict[str, Callable[[], Figures]] = {
    "none": none,
    "feed": feed,
    "webhook": webhook,
    "batches": lambda: webhook("batch = 100  linger_ms = 20"),
    "callbacks": callbacks,
    "amqp": amqp,
    "kafka": kafka,
    "backlog": backlog,
}

if __name__ == "__main__":
    main(CASES)
