"""Cases on a store that holds millions of receipts."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import harness

from . import copies, instant, meters
from .drives import FLEET_SLOTS
from .figures import Figures, medians
from .meters import Failure, wait_for
from .site import IN_BATCHES, RACK_SLOTS, SINGLY, Kvit, Load, kvit, settings_for
from .sitting import Sitting

HISTORY, BACKLOG = 10_000_000, 5_000_000
MODELS = 10_000
REVIEWS = 10_000
QUERY_ROUNDS = 7


def _queries(operator: Any) -> dict[str, str]:
    """What the console's screens ask for, and each of the API's lists and filters."""
    listing = "/v1/receipts?order=newest&limit=50"
    [oldest] = operator.get("/v1/receipts", limit=1).ok()["items"]
    serial, number = (oldest["document"][key] for key in ("fn_number", "fiscal_document_number"))
    earlier = time.strftime("%FT%TZ", time.gmtime(time.time() - copies.DAY_MS / 2000))
    today = time.strftime("%F", time.gmtime())
    common = f"{listing}&total={copies.COMMON_KOPECKS // 100}"
    return {
        "what is stuck": "/console/api/attention?receipts=true",
        "charts": "/console/api/series?span=30d",
        "the rack map": "/console/api/map",
        "a slot": "/console/api/slot?name=rack1/7",
        "an archive": f"/console/api/drives/{serial}",
        "a receipt's paper": f"/console/api/receipts/{oldest['id']}",
        "a receipt": f"/v1/receipts/{oldest['id']}",
        "newest receipts": listing,
        "by external id": f"{listing}&external_id={oldest['external_id']}",
        "by time": f"{listing}&to={earlier}",
        "by state": f"{listing}&state=review",
        "by slot": f"{listing}&slot=rack1/7",
        "by a common total": common,
        "by an absent total": f"{listing}&total=0.01",
        "by total and time": f"{common}&to={earlier}",
        "by fiscal number": f"{listing}&fn_number={serial}&fiscal_document_number={number}",
        "a report": f"/v1/report?pool=main&from={earlier[:10]}&to={today}",
        "metrics": "/metrics",
        "1,000 events": "/v1/events?limit=1000",
        "events of an absent type": "/v1/events?type=kvit.command.rejected",
        **{name: f"/v1/{name}" for name in ("status", "reviews", "slots", "drives", "audit")},
    }


def _time_queries(site: Kvit) -> Figures:
    def time_ms(path: str) -> float:
        start_s = time.monotonic()
        reply = site.server.operator.get(path)
        took_ms = 1000 * (time.monotonic() - start_s)
        if reply.status != 200:
            raise Failure(f"{path}: {reply.status} {reply.body!r}")
        return took_ms

    times = {f"ms: {name}": statistics.median(time_ms(path) for _ in range(QUERY_ROUNDS))
             for name, path in _queries(site.server.operator).items()}
    return {"slowest query ms": max(times.values())} | times


def _crash(sitting: Sitting, site: Kvit) -> Figures:
    """Under load, so that there is a log to recover and there are attempts to settle."""
    probe, count = site.server.client(), sitting.scaled(20_000)
    goal = site.done() + count // 4

    def is_ready() -> bool:
        try:
            return bool(probe.get("/readyz").status == 200)
        except ConnectionError:
            return False

    load = Load(site, "--count", count, *SINGLY, "--retry")
    wait_for("the load", site.done, goal)
    site.server.kill()

    # The fixture's own wait is too coarse to time by.
    with ThreadPoolExecutor() as threads:
        start_s, start = time.monotonic(), threads.submit(site.server.start)
        wait_for("the restart", lambda: start.done() or is_ready(), look_s=0.005)
        figures = {"s to ready": time.monotonic() - start_s}
        start.result()
    site.wait_for_slots(RACK_SLOTS)
    figures["s to all slots"] = time.monotonic() - start_s
    load.finish(count)
    site.drain()
    return figures


def _grow_to_fleet(sitting: Sitting, site: Kvit) -> None:
    """Gives the console more to show: all the racks, and receipts whose predecessors are late."""
    more = site.lab.emulator(slots=sitting.scaled(FLEET_SLOTS - RACK_SLOTS, 1), delay_ms=0)
    site.racks.append(more)
    site.server.configure(settings_for(*site.racks, pool={"after_ms": 10}))
    site.server.restart()
    batches = sitting.scaled(REVIEWS // 100, 1)
    for batch in range(batches):
        site.server.shop.post("/v1/receipts/batch", [
            harness.command(f"late-{batch}-{each}", after=f"absent-{batch}-{each}")
            for each in range(100)]).ok()
    wait_for("the reviews", lambda: site.count("receipts", "review"), 100 * batches)
    site.wait_for_slots(RACK_SLOTS + more.slots)


def history(sitting: Sitting, on_postgresql: bool = False) -> Figures:
    with kvit(sitting, on_postgresql=on_postgresql) as site:
        site.work(sitting.scaled(MODELS), *IN_BATCHES)
        site.server.stop()
        site.copied = copies.add_history(site.server, sitting.scaled(HISTORY, 1000))
        site.server.start()
        site.wait_for_slots(RACK_SLOTS)

        pairs = [(instant.ceiling(sitting, on_postgresql=on_postgresql),
                  instant.saturate(sitting, site)) for _ in range(sitting.runs)]
        empty, figures = (medians(list(runs)) for runs in zip(*pairs))
        figures["receipts/s when empty"] = empty["receipts/s"]
        figures |= _crash(sitting, site)
        _grow_to_fleet(sitting, site)
        return figures | _time_queries(site)


def _weather_outage(sitting: Sitting, copied: int) -> Figures:
    """The drives go down, a backlog builds up, and they come back and take its head."""
    head = sitting.scaled(30_000)
    with kvit(sitting, backoff_max_ms=200) as site:
        def post_filler(count: int, *options: object) -> None:
            site.post(count, *IN_BATCHES, *options)
            site.filler.update(site.accepted.pop().read_bytes().split())
            site.expected -= count

        site.warm_up()
        site.rack.api.post("/emulator/dark", {"mode": "closing"}).ok()
        site.post(head, *IN_BATCHES)
        last = site.value("SELECT max(sequence) FROM receipts")
        post_filler(sitting.scaled(MODELS), "--items", 1)
        site.server.kill()  # a stop would wait for the drives
        copies.add_backlog(site.server, last, copied)
        site.server.start()
        post_filler(head)
        figures = {"queued": site.count("receipts", "queued"), "MB": meters.peak_mb(site.pid),
                   "slowest query ms": _time_queries(site)["slowest query ms"]}

        with site.timed(site.done) as cost:
            site.rack.api.post("/emulator/dark", {"mode": "off"}).ok()
            site.drain()
        wait_for("the head of the queue", lambda: not site.value(
            f"SELECT count(*) FROM receipts WHERE sequence <= {last} AND state <> 3"))
        return figures | {"formed/s": cost["receipts/s"], "CPU ms a claim": cost["CPU ms"]}


def backlog(sitting: Sitting) -> Figures:
    without = _weather_outage(sitting, 0)
    return _weather_outage(sitting, sitting.scaled(BACKLOG)) | {
        f"{key} without": value for key, value in without.items()}
