"""Nodes that share a PostgreSQL come, go and die, while receipts are posted."""

import itertools
import signal
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import harness
import postgres

from . import audit
from .drives import BACKLOG_A_SLOT, FLEET_SLOTS, limit_of
from .figures import Figures
from .meters import wait_for
from .site import DRIVE_MS, IN_BATCHES, RACK_SLOTS, Kvit, settings_for
from .sitting import POSTGRESQL_SETTINGS, Sitting

LEASE_S = 10  # kvit's default
DARK_S = 40
BATCHES_A_SECOND = 10


class Shop:
    """Posts steadily. Its slowest answer shows how long the write lock was kept."""

    def __init__(self, site: Kvit, rate: float) -> None:
        self.slowest_s = 0.0
        self._site, self._size = site, round(rate / BATCHES_A_SECOND)
        self._is_open = True

    @contextmanager
    def open(self) -> Iterator["Shop"]:
        with ThreadPoolExecutor() as threads:
            trade = threads.submit(self._trade)
            try:
                yield self
            finally:
                self._is_open = False
                trade.result()

    def _trade(self) -> None:
        client, accepted = self._site.server.client(), []
        while self._is_open:
            ids, start_s = [uuid.uuid4().hex for _ in range(self._size)], time.monotonic()
            wait_for("an answer to the shop", lambda: bool(client.post(
                "/v1/receipts/batch", [*map(harness.command, ids)]).status == 200))
            self.slowest_s = max(self.slowest_s, time.monotonic() - start_s)
            accepted += ids
            time.sleep(max(start_s + 1 / BATCHES_A_SECOND - time.monotonic(), 0))
        self._site.expect(accepted)


def _are_at_work(watcher: Any, slots: int, holders: str) -> bool:
    """All the slots, and if nodes are named, in even shares among those."""
    watcher.execute("SELECT holder, count(*) FROM slots WHERE health = 1 AND is_recalled = 0"
                    " GROUP BY holder")
    shares = dict(watcher.fetchall())
    return sum(shares.values()) == slots and (not holders or (
        set(shares) == set(holders) and max(shares.values()) - min(shares.values()) <= 1))


def takeover(sitting: Sitting) -> Figures:
    """Three gateways, a, b and c, and a front end."""
    slots, dark_s = sitting.scaled(FLEET_SLOTS, 12), sitting.scaled(DARK_S, 1)
    figures: Figures = {}
    with sitting.lab(on_postgresql=True) as lab, ThreadPoolExecutor() as threads:
        rack, database = lab.emulator(slots=slots, delay_ms=DRIVE_MS), lab.database()
        site = Kvit(lab, rack, settings_for(store=database.url, node="front"))
        site.server.database = database
        a, b, c = nodes = [lab.server(settings_for(rack, store=database.url, node=name),
                                      start=False) for name in "abc"]
        watcher = lab.keep(database.connect())
        watcher.autocommit = True

        def time_it(what: str, act: Callable[[], object], holders: str) -> None:
            start_s, shop.slowest_s = time.monotonic(), 0
            act()
            wait_for(what, lambda: _are_at_work(watcher.cursor(), slots, holders), look_s=0.05)
            figures[f"s: {what}"] = time.monotonic() - start_s
            figures[f"slowest answer s: {what}"] = shop.slowest_s
            time.sleep(1)

        def darken() -> None:
            rack.api.post("/emulator/dark", {"mode": "closing"}).ok()
            time.sleep(dark_s)
            rack.api.post("/emulator/dark", {"mode": "off"}).ok()

        def start_all() -> None:
            list(threads.map(harness.Server.start, nodes))

        with Shop(site, min(100, limit_of(slots) / 2 + 1)).open() as shop:
            time_it("first start", start_all, "abc")
            time_it("SIGTERM", a.stop, "bc")
            time_it("a node joins", a.start, "abc")
            time_it("SIGKILL", b.kill, "ac")
            time_it("it returns", b.start, "abc")
            time_it("SIGSTOP", lambda: c.signal(signal.SIGSTOP), "ab")
            time_it("SIGCONT", lambda: c.signal(signal.SIGCONT), "abc")
            list(threads.map(harness.Server.stop, nodes))
            time_it("later start", start_all, "abc")
            time_it("after a dark spell", darken, "")
            figures["s: after a dark spell"] -= dark_s
        site.drain()
        site.close()
    return figures


def _longest_pause_s(rack: Any, from_ms: float, to_ms: float) -> float:
    """Between two documents of one drive, of the pauses that overlap that time."""
    documents = sorted(audit.documents(rack.journal_path))
    return max(after.start_ms - before.end_ms for before, after in itertools.pairwise(documents)
               if before.slot == after.slot and after.start_ms > from_ms and before.end_ms < to_ms
               ) / 1000


def lost_site(sitting: Sitting) -> Figures:
    """East has a node, a rack and the primary, and is lost whole. West has the standby."""
    slots = sitting.scaled(RACK_SLOTS, 8)
    with postgres.running(POSTGRESQL_SETTINGS) as primary, sitting.lab() as lab:
        database, standby = primary.database(), primary.standby(synchronous=True)
        racks = [lab.emulator(slots=slots, delay_ms=DRIVE_MS) for _ in range(2)]

        def settings_of(name: str, number: int) -> dict[str, Any]:
            settings = settings_for(*racks, store=database.url_with(standby), node=name,
                                    synchronous_replication=True,
                                    pool={"slots": [f"rack{number}/1-{slots}"]})
            del settings[f'device "rack{3 - number}"']
            return settings

        west = Kvit(lab, racks[0], settings_of("west", 1))
        east = lab.server(settings_of("east", 2))
        west.racks, west.server.database = racks, database.on(standby)
        west.wait_for_slots(2 * slots)

        # Enough that west's drives never lack work, even if nothing more is accepted.
        watched_s = 2 * LEASE_S
        west.post(round(limit_of(slots) * (watched_s + 5)) + BACKLOG_A_SLOT * slots, *IN_BATCHES)
        with Shop(west, 10).open() as shop:
            wait_for("the drives to be at work", west.done, 2 * slots)
            lost_ms = 1000 * time.time()
            racks[1].signal(signal.SIGSTOP)
            east.kill()
            primary.freeze()
            standby.promote()
            time.sleep(watched_s - (time.time() - lost_ms / 1000))
            primary.kill()

            # East's open attempts can be settled only by its own drives.
            racks[1].signal(signal.SIGCONT)
            east.start()
        west.drain()
        west.close()
        east.stop()
        return {"longest pause s": _longest_pause_s(racks[0], lost_ms, lost_ms + 1000 * watched_s),
                "slowest answer s": shop.slowest_s}
