#!/usr/bin/python3
"""Times what each screen of the console asks for, on a large store. See docs/console.md.

The slots and their drives are a real server's, on an emulator. The receipts are written straight
into the store, without content. One in 10 has an event, one in 20 is queued, and one in 1,000
is in review.
"""

import argparse
import signal
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))
import harness  # noqa: E402
import postgres  # noqa: E402

RACK_SLOTS = 112
BEGINNING_MS = 1_700_000_000_000
PAUSE_MS = 100  # between receipts
ROUNDS = 15

# Half of the receipts have one total, and each of the others shares its total with a few.
FILL = """
    WITH RECURSIVE numbers (n) AS (SELECT CAST(1 AS bigint) UNION ALL
                                   SELECT n + 1 FROM numbers WHERE n < {count}),
    lives AS (SELECT n, CASE WHEN n > {count} - {count} / 20 THEN 0 WHEN n % 1000 = 0 THEN 2
                             ELSE 3 END AS state FROM numbers)
    INSERT INTO receipts (sequence, id, pool, external_id, operation, total_kopecks, formats,
        not_before_ms, accepted_ms, changed_ms, state, reason, version, slot, drive,
        document_number, document_total_kopecks)
    SELECT n, {id}, 'main', 'order-' || n, 1,
        CASE WHEN n % 2 = 0 THEN 30000 ELSE n * 7919 % 1000003 END, 3, 0, {at}, {at}, state,
        CASE WHEN state = 2 THEN 4 ELSE 0 END, 3,
        CASE WHEN state = 3 THEN 'rack1/' || (n % {slots} + 1) END,
        CASE WHEN state = 3 THEN n % {slots} + 1 END,
        CASE WHEN state = 3 THEN n / {slots} + 3 END, 30000 FROM lives;
    INSERT INTO bodies (receipt, account, tags, request) VALUES (1, 'shop', '', '{{}}');
    INSERT INTO events (at_ms, kind, receipt, version, state, reason, incarnation)
    SELECT changed_ms, 0, sequence, version, state, reason, 1 FROM receipts
    WHERE sequence % 10 = 1 ORDER BY sequence;
    UPDATE subscriptions SET place = (SELECT max(sequence) FROM events);
    UPDATE pools SET queued = {count} / 20, review = {count} * 19 / 20000,
        done = {count} * 19 / 20 - {count} * 19 / 20000;
    UPDATE pools SET queued_kopecks = (SELECT sum(total_kopecks) FROM receipts
        WHERE pool = 'main' AND state = 0), review_kopecks = 30000 * review;
    UPDATE drives SET last_number = {count} * 19 / 20 / {slots};
    INSERT INTO reviews (kind, cause, receipt, reference, in_doubt, is_ready, opened_ms,
        overdue_ms, recorded_number, found_number, stray_count)
    SELECT 4, 0, sequence, 0, 0, 0, accepted_ms, accepted_ms, 0, 0, 0 FROM receipts
    WHERE pool = 'main' AND state = 2
"""


def start(lab: Any, racks: int) -> Any:
    """Returns a stopped server whose store knows every slot. The emulator is left frozen."""
    emulator = lab.emulator(slots=racks * RACK_SLOTS)
    settings = harness.config(audit_ms=600_000, pool={"slots": [
        f"rack{n + 1}/{n * RACK_SLOTS + 1}-{(n + 1) * RACK_SLOTS}" for n in range(racks)]})
    device = {"driver": "atol", "url": emulator.url, "timeout_ms": 600_000}
    settings |= {f'device "rack{n + 1}"': device for n in range(racks)}
    server = lab.server(settings)
    harness.wait_until(lambda: server.counts()["slots"]["ready"] == emulator.slots, "slots", 600)
    server.stop()

    # Its drives have none of the documents that the store is about to be given.
    emulator.signal(signal.SIGSTOP)
    return server


def fill(server: Any, count: int, slots: int) -> None:
    values = {"count": count, "slots": slots, "at": f"{BEGINNING_MS} + n * {PAUSE_MS}"}
    if server.database is not None:
        server.database.sql(FILL.format(id="int8send(n) || int8send(n)", **values))
        server.database.sql("ANALYZE")
        return
    with closing(sqlite3.connect(server.store_path)) as store:
        store.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                            + FILL.format(id="CAST(printf('%016d', n) AS BLOB)", **values)
                            + "; PRAGMA journal_mode = WAL")


def requests(server: Any, count: int) -> dict[str, str]:
    listing = "/v1/receipts?order=newest&limit=50"
    [oldest] = server.operator.get("/v1/receipts", limit=1).ok()["items"]
    serial = oldest["document"]["fn_number"]
    middle = time.strftime("%FT%TZ", time.gmtime((BEGINNING_MS + count // 2 * PAUSE_MS) / 1000))
    return {
        "what is stuck": "/console/api/attention?receipts=true",
        "charts": "/console/api/series?span=30d",
        "rack map": "/console/api/map",
        "reviews": "/v1/reviews",
        "newest receipts": listing,
        "by external id": f"{listing}&external_id=order-1",
        "by time": f"{listing}&to={middle}",
        "by state": f"{listing}&state=review",
        "by slot": f"{listing}&slot=rack1/7",
        "by a common total": f"{listing}&total=300",
        "by a rare total": f"{listing}&total=79.19",
        "by an absent total": f"{listing}&total=99999",
        "by total and time": f"{listing}&total=300&to={middle}",
        "by fiscal number": f"{listing}&fn_number={serial}&fiscal_document_number=3",
        "a receipt": f"/v1/receipts/{oldest['id']}",
        "its paper": f"/console/api/receipts/{oldest['id']}",
        "1,000 slots": "/v1/slots",
        "an archive": f"/console/api/drives/{serial}",
    }


def time_ms(server: Any, path: str) -> float:
    began = time.perf_counter()
    reply = server.operator.get(path)
    took_ms = 1000 * (time.perf_counter() - began)
    reply.ok()
    return took_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--receipts", type=int, default=10_000_000)
    parser.add_argument("--racks", type=int, default=40)
    parser.add_argument("--postgresql", action="store_true")
    options = parser.parse_args()

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        shared = stack.enter_context(postgres.running()) if options.postgresql else None
        server = start(stack.enter_context(closing(harness.Lab(folder, shared))), options.racks)
        fill(server, options.receipts, options.racks * RACK_SLOTS)
        server.start()
        print(f"{'ms':20} {'least':>7} {'median':>7}")
        for name, path in requests(server, options.receipts).items():
            times = [time_ms(server, path) for _ in range(ROUNDS)]
            print(f"{name:20} {min(times):7.1f} {statistics.median(times):7.1f}", flush=True)
        server.kill()


if __name__ == "__main__":
    main()
