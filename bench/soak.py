"""A fleet at full load for a long time, with faults, a webhook and retention."""

import sys
import time

from . import audit, meters, ways
from .drives import FLEET_SLOTS, limit_of
from .figures import Figures, describe
from .meters import Failure, wait_for
from .site import DRIVE_MS, RACK_SLOTS, Kvit, Load, kvit
from .sitting import Sitting

SAMPLES = 180
BATCH = 20

# Those that kvit settles without an operator.
FAULTS = dict.fromkeys(["request_lost", "request_late", "reply_lost", "reply_silent", "stalled",
                        "error_without_document", "error_with_document", "ready_no_result",
                        "not_printed"], 0.0001)
GAUGES = ("MB", "descriptors", "WAL MB")


def _sample(site: Kvit) -> Figures:
    wal = site.server.store_path.with_name(site.server.store_path.name + "-wal")
    return dict(zip(GAUGES, (meters.resident_mb(site.pid), meters.descriptors(site.pid),
                             wal.stat().st_size / 2**20)))


def _level(values: list[float]) -> float:
    """The 90th percentile: the WAL is a sawtooth, and any gauge may have a lone spike."""
    return sorted(values)[len(values) * 9 // 10]


def trends(samples: list[Figures]) -> Figures:
    """Each gauge's level in the last third of the time and in the middle one, and its peak."""
    third = max(len(samples) // 3, 1)
    figures: Figures = {}
    for gauge in GAUGES:
        values = [sample[gauge] for sample in samples]
        figures |= {f"{gauge} midway": _level(values[-2 * third:][:third]),
                    f"{gauge} at the end": _level(values[-third:]),
                    f"{gauge} at most": max(values)}
    return figures


def soak(sitting: Sitting) -> Figures:
    slots, seconds = sitting.scaled(FLEET_SLOTS, RACK_SLOTS), round(60 * sitting.soak_minutes)
    samples = []

    # The account's limit keeps the backlog short if the machine cannot keep up.
    with (ways.receiver(sitting) as (url, _, received),
          kvit(sitting, slots, DRIVE_MS, account={"backlog_max": 20 * slots},
               retention=f"{max(seconds // 30, 1)}s",
               reconcile_ms=0,  # or each body would wait a day for its drive to be reconciled
               **ways.webhook_to(url, batch=100, linger_ms=20)) as site):
        site.rack.api.post("/emulator/faults", FAULTS).ok()
        with site.timed(site.done) as figures:
            load = Load(site, "--seconds", seconds, "--batch", BATCH, "--retry",
                        "--rate", round(0.95 * limit_of(slots) / BATCH))
            while load.is_running():
                time.sleep(seconds / SAMPLES)
                samples.append(_sample(site))
                if len(samples) % (SAMPLES // 10) == 0:
                    print(describe("soak", {"done": site.done(), **samples[-1]}), file=sys.stderr)
            load.finish()
        fired = sum(site.rack.api.get("/emulator/counters").ok()["faults"].values())
        site.rack.api.post("/emulator/calm").ok()
        site.drain()
        wait_for("the deliveries", lambda: received().ids, site.expected)
        audit.check_results(received(), site.accepted_ids())
        kept = site.value("SELECT count(*) FROM bodies")
    if fired == 0:
        raise Failure("no fault was met")
    if kept > site.expected // 10:
        raise Failure(f"retention fell behind: {kept:,} of {site.expected:,} bodies are left")
    return figures | {"% of the limit": 100 * figures["receipts/s"] / limit_of(slots),
                      "receipts": site.expected, "bodies kept": kept, "faults": fired,
                      **trends(samples)}
