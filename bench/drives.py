"""Cases on drives that take 0.7 s ± 10%, which must never be kept waiting."""

import socket
import time
from contextlib import ExitStack, suppress
from typing import Any

import harness

from . import audit
from .figures import Figures
from .meters import Failure
from .site import DRIVE_MS, IN_BATCHES, RACK_SLOTS, SINGLY, Kvit, Settings, kvit, settings_for
from .sitting import Sitting

FLEET_SLOTS = 40 * RACK_SLOTS
BACKLOG_A_SLOT, BURSTS_MAX = 6, 4
WARM_UP_S, WINDOW_S = 4, 14


def limit_of(slots: int) -> float:
    """Receipts a second."""
    return slots * 1000 / DRIVE_MS


def _formed_within(rack: Any, from_ms: float, to_ms: float) -> tuple[float, float]:
    """Receipts, and the milliseconds that drives spent on them. Those at an edge count in part."""
    receipts = busy_ms = 0.0
    for each in audit.documents(rack.journal_path):
        inside_ms = max(min(each.end_ms, to_ms) - max(each.start_ms, from_ms), 0)
        receipts += inside_ms / (each.end_ms - each.start_ms)
        busy_ms += inside_ms
    return receipts, busy_ms


def keep_busy(sitting: Sitting, site: Kvit, batch: int = 1) -> Figures:
    """Puts up a backlog, and then posts as fast as the drives can form, open loop."""
    slots, window_s = site.rack.slots, sitting.scaled(WINDOW_S, 2)
    rate = round(limit_of(slots) / batch + 0.5)

    def counter(name: str) -> int:
        return int(site.rack.api.get("/emulator/counters").ok()[name])

    # A server that cannot get ahead of its drives misses the target in any case.
    for _ in range(BURSTS_MAX):
        site.post(BACKLOG_A_SLOT * slots, *IN_BATCHES)
        if site.count("receipts", "queued") >= BACKLOG_A_SLOT * slots // 2:
            break
    polls, receipts = counter("polls"), counter("receipts")
    from_ms = 1000 * (time.time() + WARM_UP_S)
    with site.timed(site.done) as cost:
        site.post(rate * batch * (WARM_UP_S + window_s), "--rate", rate, *SINGLY,
                  *(("--batch", batch) if batch > 1 else ()))
    polls, receipts = counter("polls") - polls, counter("receipts") - receipts
    queued = site.count("receipts", "queued")
    site.drain()

    formed, busy_ms = _formed_within(site.rack, from_ms, from_ms + 1000 * window_s)
    return cost | {"receipts/s": formed / window_s,
                   "% of the limit": 100 * formed / window_s / limit_of(slots),
                   "% busy": busy_ms / 10 / window_s / slots, "polls": polls / receipts,
                   "queued at the end": queued}


def fleet(sitting: Sitting) -> Figures:
    with kvit(sitting, sitting.scaled(FLEET_SLOTS, RACK_SLOTS), DRIVE_MS) as site:
        return keep_busy(sitting, site, batch=20)


def atol_rack(sitting: Sitting) -> Figures:
    with kvit(sitting, delay_ms=DRIVE_MS) as site:
        return keep_busy(sitting, site)


def _free_ports(count: int) -> range:
    """In a row, below those of the tests and those that the kernel gives out."""
    for first in range(10000, 20000 - count, count):
        with ExitStack() as stack, suppress(OSError):
            for port in (ports := range(first, first + count)):
                stack.enter_context(socket.create_server((harness.HOST, port)))
            return ports
    raise Failure(f"there are not {count} free ports in a row")


def shtrih_rack(sitting: Sitting, **device: object) -> Figures:
    with sitting.lab() as lab:
        rack, ports = lab.emulator(slots=RACK_SLOTS, start=False), _free_ports(RACK_SLOTS)
        rack.arguments = ["emulate", "--driver", "shtrih", "--slots", RACK_SLOTS,
                          "--listen", f"{harness.HOST}:{ports[0]}",
                          "--control", f"{harness.HOST}:{rack.port}",
                          "--delay-ms", DRIVE_MS, "--journal", rack.journal_path]
        devices: Settings = {
            f'device "till{port}"': dict(device, driver="shtrih",
                                         url=f"tcp://{harness.HOST}:{port}")
            for port in ports}
        site = Kvit(lab, rack.start(),
                    settings_for(pool={"slots": [f"till{port}" for port in ports]}, **devices))
        site.wait_for_slots(RACK_SLOTS)
        figures = keep_busy(sitting, site)
        site.close()
    del figures["polls"]
    return figures
