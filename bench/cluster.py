#!/usr/bin/python3
"""Measures starts, handovers and takeovers of three nodes, on a throwaway PostgreSQL.

    bench/cluster.py [--slots N] [--rate N]     docs/cluster.md explains the figures

Receipts are posted all the while, and at the end held against the drives' journal.
"""

import argparse
import itertools
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))

import postgres  # noqa: E402
from harness import Lab, Server, command, config, wait_until  # noqa: E402

DEADLINE_S = 600
DARK_S = 40
BATCHES_A_SECOND = 10


class Shop(threading.Thread):
    """Posts to a front end, and notes the slowest answer: how long the write lock was kept."""

    def __init__(self, front: Server, rate: int) -> None:
        super().__init__(daemon=True)
        self.client, self.size = front.client(), max(rate // BATCHES_A_SECOND, 1)
        self.ids: list[str] = []
        self.slowest_s, self.refusals, self.is_open = 0.0, 0, True

    def run(self) -> None:
        numbers = itertools.count()
        while self.is_open:
            ids = [f"order-{next(numbers)}" for _ in range(self.size)]
            start_s = time.monotonic()
            while self.client.post("/v1/receipts/batch", [*map(command, ids)]).status != 200:
                self.refusals += 1
            self.slowest_s = max(self.slowest_s, time.monotonic() - start_s)
            self.ids += ids
            time.sleep(1 / BATCHES_A_SECOND)


def measure(lab: Lab, database: postgres.Database, slots: int, rate: int) -> None:
    rack = lab.emulator(slots=slots, delay_ms=700)
    front = lab.server(config(store=database.url, node="front"))
    nodes = [lab.server(config(rack, timeout_ms=None, store=database.url, node=name), start=False)
             for name in "abc"]
    shop, watcher = Shop(front, rate), lab.keep(database.connect())
    watcher.autocommit = True

    def are_at_work(names: str | None) -> bool:
        """All the slots, and if nodes are named, in even shares among those."""
        time.sleep(0.05)
        with watcher.cursor() as cursor:
            cursor.execute("SELECT holder, count(*) FROM slots"
                           " WHERE health = 1 AND is_recalled = 0 GROUP BY holder")
            shares = dict(cursor.fetchall())
        return sum(shares.values()) == slots and (names is None or (
            set(shares) == set(names) and max(shares.values()) - min(shares.values()) <= 1))

    def time_it(what: str, act: Callable[[], object], holders: str | None) -> None:
        start_s, shop.slowest_s, shop.refusals = time.monotonic(), 0, 0
        act()
        wait_until(lambda: are_at_work(holders), what, DEADLINE_S)
        print(f"{what:24} all at work after {time.monotonic() - start_s:5.2f} s,  slowest answer"
              f" {shop.slowest_s:4.2f} s,  refusals {shop.refusals}", flush=True)
        time.sleep(2)

    def for_all(act: Callable[[Server], object]) -> None:
        with ThreadPoolExecutor(len(nodes)) as pool:
            list(pool.map(act, nodes))

    def darken() -> None:
        rack.api.post("/emulator/dark", {"mode": "closing"}).ok()
        time.sleep(DARK_S)
        rack.api.post("/emulator/dark", {"mode": "off"}).ok()

    shop.start()
    time_it("first start", lambda: for_all(Server.start), "abc")
    time_it("SIGTERM", nodes[0].stop, "bc")
    time_it("a node joins", nodes[0].start, "abc")
    time_it("SIGKILL", nodes[1].kill, "ac")
    time_it("a node joins", nodes[1].start, "abc")
    time_it("SIGSTOP", lambda: nodes[2].signal(signal.SIGSTOP), "ab")
    time_it("SIGCONT", lambda: nodes[2].signal(signal.SIGCONT), "abc")
    for_all(Server.stop)
    time_it("whole start", lambda: for_all(Server.start), "abc")
    time_it(f"racks dark for {DARK_S} s", darken, None)
    shop.is_open = False
    shop.join()

    wait_until(lambda: front.counts()["receipts"]["done"] == len(shop.ids), "the end", DEADLINE_S)
    if rack.names() != sorted(shop.ids):
        raise AssertionError("the drives' journal differs from the receipts accepted")
    print(f"{len(shop.ids):,} receipts, each formed once; leases lost, the frozen node's included:",
          sum(node.log().count("joined them again") for node in [front, *nodes]))


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures handovers among three nodes.")
    parser.add_argument("--slots", type=int, default=4480, help="(4480)")
    parser.add_argument("--rate", type=int, default=100, help="receipts a second, at most (100)")
    arguments = parser.parse_args()
    with (postgres.running() as server, tempfile.TemporaryDirectory(prefix="kvit-bench-") as folder,
          closing(Lab(Path(folder))) as lab):
        measure(lab, server.database(), arguments.slots, arguments.rate)


if __name__ == "__main__":
    main()
