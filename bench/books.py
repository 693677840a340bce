"""kvit report and kvit reconcile on a large store.

The receipts are written straight into the store, each with its event and a real receipt's tags,
evenly over a year and a fleet's drives. The server then folds them into its totals.
"""

import hmac
import os
import sqlite3
import statistics
import subprocess
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import harness

from . import meters
from .drives import FLEET_SLOTS
from .figures import Figures
from .meters import Failure, wait_for
from .sitting import Sitting

RECEIPTS, ORDERS = 10_000_000, 1_000_000
YEAR_START_S, YEAR_S = 1_735_689_600, 365 * 24 * 3600  # 2025
ROUNDS = 7
FLAWS = 100  # of each kind, in the shop's file

# One in 19 is a refund. Only those in the shop's file need the ids that kvit would give them.
FILL = """
    WITH RECURSIVE numbers (n) AS (SELECT CAST(1 AS bigint) UNION ALL
                                   SELECT n + 1 FROM numbers WHERE n < {count}),
    facts AS (SELECT n, {start} + n * {year} / ({count} + 1) AS at_s,
              CASE WHEN n % 19 = 0 THEN 2 ELSE 1 END AS operation FROM numbers)
    INSERT INTO receipts (sequence, id, pool, external_id, operation, total_kopecks, accepted_ms,
        changed_ms, state, stage, version, drive, document_number, document_sign, document_time_s,
        document_operation, document_total_kopecks)
    SELECT n, CASE WHEN n <= {orders} THEN {true_id} ELSE {any_id} END, 'main', 'order-' || n,
        operation, 30000, at_s * 1000, at_s * 1000, 3, 3, 3, n % {slots} + 1, n / {slots} + 3, n,
        at_s, operation, 30000 FROM facts;
    INSERT INTO drives (id, serial, first_number, last_number, inn, pace_number, pace_ms)
    SELECT drive, CAST(9999078900000000 + drive AS text), 1, 1, '1', 0, 0 FROM receipts
    WHERE sequence <= {slots};
    INSERT INTO bodies (receipt, account, tags, request)
    SELECT sequence, 'shop', CASE WHEN operation = 1 THEN {sale} ELSE {refund} END, ''
    FROM receipts;
    INSERT INTO events (at_ms, kind, receipt, version, state, reason, incarnation)
    SELECT changed_ms, 0, sequence, 3, 3, 0, 1 FROM receipts ORDER BY sequence;
    UPDATE subscriptions SET place = (SELECT max(sequence) FROM events)
"""

REPORTS = {
    "in all": "by=operation",
    "a year by day": "by=pool&by=day",
    "a year by day and rate": "by=day&by=vat",
    "a year by month and payment": "by=month&by=payment",
    "a month by drive": "by=drive&from=2025-03-01&to=2025-03-31",
    "a year by drive": "by=drive",
    "the worst range by drive": "by=drive&from=2025-01-02&to=2025-12-30",
    "the same, and by rate": "by=drive&by=vat&from=2025-01-02&to=2025-12-30",
    "a page by day and drive": "by=day&by=drive",
}


def _sample_tags(lab: Any) -> list[str]:
    """Of a sale and a refund with two rates and two payments, in hex."""
    server = lab.server(harness.config())
    for operation in ("sell", "sell_refund"):
        body = harness.command(operation, operation=operation, price=100)
        body["receipt"]["items"].append(
            {"name": "Хлеб", "price": 100, "quantity": 1, "vat": {"type": "vat10"}})
        body["receipt"]["payments"] = [{"type": 1, "sum": 250}, {"type": 2, "sum": 50}]
        server.shop.post("/v1/receipts", body).ok()
    tags = [bytes(each).hex() for each, in server.sql("SELECT tags FROM bodies ORDER BY receipt")]
    server.stop()
    return tags


def _receipt_id(salt: bytes, n: int) -> bytes:
    message = b"".join(len(part).to_bytes(4, "big") + part for part in (b"main", b"order-%d" % n))
    digest = bytearray(hmac.digest(salt, message, "sha256")[:16])
    digest[6], digest[8] = digest[6] & 0x0F | 0x40, digest[8] & 0x3F | 0x80
    return bytes(digest)


def _fill(server: Any, tags: list[str], **values: int) -> None:
    salt = bytes(server.sql("SELECT salt FROM installation")[0][0])
    values |= {"start": YEAR_START_S, "year": YEAR_S}
    if server.database is not None:
        ids = b"".join(_receipt_id(salt, n) for n in range(1, values["orders"] + 1))
        server.database.sql(
            "CREATE TABLE ids (joined bytea); ALTER TABLE ids ALTER joined SET STORAGE EXTERNAL;"
            f"INSERT INTO ids VALUES ('\\x{ids.hex()}');" + FILL.format(
                true_id="(SELECT substr(joined, CAST(n AS int) * 16 - 15, 16) FROM ids)",
                any_id="int8send(n) || int8send(n)", sale=f"'\\x{tags[0]}'::bytea",
                refund=f"'\\x{tags[1]}'::bytea", **values) + "; DROP TABLE ids; ANALYZE")
        return
    with closing(sqlite3.connect(server.store_path)) as store:
        store.create_function("true_id", 1, lambda n: _receipt_id(salt, n))
        store.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000;"
            + FILL.format(true_id="true_id(n)", any_id="CAST(printf('%016d', n) AS BLOB)",
                          sale=f"x'{tags[0]}'", refund=f"x'{tags[1]}'", **values)
            + "; PRAGMA journal_mode = WAL")


def _fold(server: Any, count: int) -> Figures:
    wait_for("the folds", lambda: int(server.sql("SELECT folded_through FROM installation")[0][0]),
             count, look_s=0.2)
    figures = {"CPU µs to fold a receipt": 1000 * meters.cpu_ms(server.pid) / count,
               "MB of totals": server.sql("SELECT sum(length(lines)) FROM totals")[0][0] / 2**20}
    rows = server.operator.get("/v1/report", by="operation").ok()["items"]
    if [sum(row[key] for row in rows) for key in ("receipts", "sum")] != [count, 300 * count]:
        raise Failure(f"the report is wrong: {rows}")
    return figures


def _time_reports(server: Any) -> Figures:
    def time_ms(query: str) -> float:
        start_s = time.monotonic()
        reply = server.operator.get(f"/v1/report?{query}")
        took_ms = 1000 * (time.monotonic() - start_s)
        reply.ok()
        return took_ms

    times, most_cpu_ms = {}, 0.0
    for name, query in REPORTS.items():
        before_ms = meters.cpu_ms(server.pid)
        times[f"ms: {name}"] = statistics.median(time_ms(query) for _ in range(ROUNDS))
        most_cpu_ms = max(most_cpu_ms, (meters.cpu_ms(server.pid) - before_ms) / ROUNDS)
    return {"slowest query ms": max(times.values()), "most CPU ms a query": most_cpu_ms} | times


def _write_orders(path: Path, count: int, orders: int) -> None:
    """They are in no order. The file lacks some receipts, has others wrong, and adds its own."""
    with path.open("w", encoding="cp1251") as file:
        file.write("Номер заказа;Дата;Сумма\n")
        for n in sorted(range(FLAWS + 1, orders + 1), key=lambda n: n * 2654435761 % 2**32):
            day = time.strftime("%d.%m.%Y", time.gmtime(YEAR_START_S + n * YEAR_S // (count + 1)))
            file.write(f"order-{n};{day};{'-' * (n % 19 == 0)}300,0{int(n <= 2 * FLAWS)}\n")
        file.writelines(f"lost-{n};01.01.2025;1\n" for n in range(FLAWS))


def _reconcile(server: Any, path: Path, name: str, *flags: str) -> Figures:
    start_s, peak_mb, output = time.monotonic(), 0.0, path.with_suffix(".out")
    with output.open("w") as file, subprocess.Popen(
            [harness.BINARY, "reconcile", path, "--encoding=CP1251", "--config", server.config_path,
             *flags], env=os.environ | {"TZ": "UTC"}, stdout=file) as child:
        while child.poll() is None:
            peak_mb = meters.peak_mb(child.pid) or peak_mb
            time.sleep(meters.LOOK_S)
    took_s, summary = time.monotonic() - start_s, output.read_text()[-200:]
    if f" {FLAWS} missing" not in summary or f" {FLAWS} differing" not in summary:
        raise Failure(f"the reconciliation is wrong: {summary}")
    return {f"s {name}": took_s, f"MB {name}": peak_mb}


def books(sitting: Sitting, on_postgresql: bool = False) -> Figures:
    count, orders = sitting.scaled(RECEIPTS, 2 * FLEET_SLOTS), sitting.scaled(ORDERS, 1000)
    with sitting.lab(on_postgresql) as lab:
        tags, server = _sample_tags(lab), lab.server(harness.config())
        server.stop()
        _fill(server, tags, count=count, orders=orders, slots=FLEET_SLOTS)
        _write_orders(path := lab.directory / "orders.csv", count, orders)
        return (_fold(server.start(), count) | _time_reports(server)
                | _reconcile(server, path, "with dates")
                | _reconcile(server, path, "without dates", "--date-column=none"))
