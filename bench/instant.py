"""Cases on drives that answer at once, so that the server is the limit."""

import time

from . import meters
from .figures import Figures, medians
from .site import IN_BATCHES, SINGLY, Kvit, kvit
from .sitting import Sitting

CEILING_RECEIPTS = 60_000


def saturate(sitting: Sitting, site: Kvit, load: tuple[object, ...] = SINGLY) -> Figures:
    site.warm_up()
    return site.work(sitting.scaled(CEILING_RECEIPTS), *load)


def ceiling(sitting: Sitting, load: tuple[object, ...] = SINGLY,
            on_postgresql: bool = False) -> Figures:
    with kvit(sitting, on_postgresql=on_postgresql) as site:
        return saturate(sitting, site, load)


def _latency(sitting: Sitting, rate: int, seconds: int) -> Figures:
    with kvit(sitting) as site:
        site.warm_up()
        report = site.post(sitting.scaled(rate * seconds, 20), "--rate", rate, "--connections", 512)
        site.drain()
        return {"offered/s": rate, "p50 ms": report["p50_ms"], "p99 ms": report["p99_ms"],
                "slowest ms": report["max_ms"]}


def quiet(sitting: Sitting) -> Figures:
    return _latency(sitting, 100, 3)


def loaded(sitting: Sitting) -> Figures:
    return _latency(sitting, round(0.8 * medians(sitting.results["ceiling"])["receipts/s"]), 8)


def items(sitting: Sitting) -> Figures:
    figures = {}
    for size, count in (25, 10_000), (250, 1_500):
        with kvit(sitting) as site:
            site.warm_up()
            run = site.work(sitting.scaled(count, 20), "--items", size)
        figures[f"ms for {size}"] = 1000 / run["receipts/s"]
        figures[f"peak MB for {size}"] = run["peak MB"]
    return figures


def idle(sitting: Sitting) -> Figures:
    seconds = sitting.scaled(30, 1)  # one round of the slots' audits
    with kvit(sitting) as site:
        before_ms = meters.cpu_ms(site.pid)
        time.sleep(seconds)
        return {"% of a core": (meters.cpu_ms(site.pid) - before_ms) / 10 / seconds,
                "peak MB": meters.peak_mb(site.pid)}


def disk(sitting: Sitting) -> Figures:
    figures, count = {}, sitting.scaled(30_000)
    for store, sql in {
        "SQLite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
        "PostgreSQL": "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables",
    }.items():
        with kvit(sitting, on_postgresql=store == "PostgreSQL") as site:
            before = site.value(sql)
            site.work(count, *IN_BATCHES)
            figures[f"bytes on {store}"] = (site.value(sql) - before) / count
    return figures


def long(sitting: Sitting) -> Figures:
    """Each tenth is drained before the next, so that all have the same mix of work."""
    rates: Figures = {}
    sizes: Figures = {}
    with kvit(sitting, on_postgresql=True) as site:
        def weigh_queue() -> None:
            sizes[f"queue MB {tenth}"] = site.value("SELECT pg_total_relation_size('queue')") / 1e6

        site.warm_up()
        for tenth in range(1, 11):
            run = site.work(sitting.scaled(200_000), *SINGLY, then=weigh_queue)
            rates[f"receipts/s {tenth}"] = run["receipts/s"]
    return rates | sizes
