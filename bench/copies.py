"""Fills a stopped server's store with copies of rows that the server itself has written.

Only the columns that must differ are named, so a new column is copied like the rest.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

DAY_MS = 24 * 3600 * 1000
COMMON_KOPECKS = 30000


class Copier:
    def __init__(self, cursor: Any, random_id: str) -> None:
        self._cursor, self.random_id = cursor, random_id

    def run(self, sql: str) -> None:
        self._cursor.execute(sql)

    def value(self, sql: str) -> int:
        self.run(sql)
        return int(self._cursor.fetchone()[0])

    def copy(self, table: str, where: str, numbers: range, **changes: str) -> None:
        """Copies the rows once for each number, which the changes know as {n}."""
        self.run(f"CREATE TEMPORARY TABLE model AS SELECT * FROM {table} WHERE {where} ORDER BY 1")
        self.run("SELECT * FROM model LIMIT 0")
        columns = [column[0] for column in self._cursor.description]
        if unknown := changes.keys() - set(columns):
            raise KeyError(f"{table} has no {', '.join(unknown)}")
        values = ", ".join(changes.get(column, column) for column in columns)
        for number in numbers:
            self.run(f"INSERT INTO {table} SELECT {values.format(n=number)} FROM model")
        self.run("DROP TABLE model")


@contextmanager
def _opened(server: Any) -> Iterator[Copier]:
    if server.database is not None:
        with closing(server.database.connect()) as connection, connection:
            yield (copier := Copier(connection.cursor(), "uuid_send(gen_random_uuid())"))
            for table, key in ("receipts", "sequence"), ("events", "sequence"), ("drives", "id"):
                copier.run(f"SELECT setval(pg_get_serial_sequence('{table}', '{key}'),"
                           f" (SELECT max({key}) FROM {table}))")
        server.database.sql("VACUUM ANALYZE")
        server.database.server.sql("CHECKPOINT")
        return
    with closing(sqlite3.connect(server.store_path)) as store:
        store.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                            "PRAGMA cache_size = -1500000; PRAGMA temp_store = MEMORY")
        yield Copier(store.cursor(), "randomblob(16)")
        store.executescript("PRAGMA journal_mode = WAL")

    # Or the kernel would be writing it out while the server is timed.
    with server.store_path.open("rb") as file:
        os.fsync(file.fileno())


def _copy_receipts(copier: Copier, after: int, numbers: range, whole: range, step_ms: int = 0,
                   **changes: str) -> int:
    """Those after a sequence number. The copies in `whole` have their bodies and events too.

    Returns by how much each copy's sequence numbers are above the one before.
    """
    span = copier.value("SELECT max(sequence) FROM receipts") - after
    events = copier.value("SELECT max(sequence) FROM events")
    receipt, later = f"receipt + {{n}} * {span}", f" + {{n}} * {step_ms}"

    copier.copy("receipts", f"sequence > {after}", numbers, sequence=f"sequence + {{n}} * {span}",
                id=copier.random_id, external_id="external_id || '-{n}'",
                accepted_ms="accepted_ms" + later, changed_ms="changed_ms" + later, **changes)
    copier.copy("bodies", f"receipt > {after}", whole, receipt=receipt)
    copier.copy("events", f"receipt > {after}", whole, receipt=receipt, at_ms="at_ms" + later,
                sequence=f"sequence + CAST({{n}} AS bigint) * {events}")

    # Whatever follows the log has seen these.
    last = copier.value("SELECT max(sequence) FROM events")
    for table, column in (("subscriptions", "place"), ("samples", "event"),
                          ("installation", "folded_through")):
        copier.run(f"UPDATE {table} SET {column} = {last}")
    return span


def add_history(server: Any, count: int) -> int:
    """All of the store's receipts must be done. Returns how many were added to make up `count`.

    They are spread over the past day, on drives that have since been retired. Half of them have
    one total. The newest tenth have their bodies and events, as if retention had taken the rest.
    """
    with _opened(server) as copier:
        models = copier.value("SELECT count(*) FROM receipts")
        numbers = range(1, -(-count // models))
        drives = copier.value("SELECT max(id) FROM drives")
        documents = copier.value("SELECT max(last_number) FROM drives")
        total = f"CASE WHEN sequence % 2 = 0 THEN {COMMON_KOPECKS} ELSE total_kopecks + {{n}} END"

        copier.run(f"UPDATE receipts SET accepted_ms = accepted_ms - {DAY_MS},"
                   f" changed_ms = changed_ms - {DAY_MS}")
        copier.run(f"UPDATE events SET at_ms = at_ms - {DAY_MS}")
        copier.copy("drives", "true", range(1), id=f"id + {drives}", slot="NULL",
                    serial="'8' || substr(serial, 2)", retired_ms=str(time.time_ns() // 10**6),
                    last_number=str(numbers.stop * documents))
        _copy_receipts(copier, 0, numbers, numbers[len(numbers) * 9 // 10:], DAY_MS // numbers.stop,
                       drive=f"drive + {drives}", total_kopecks=total, document_total_kopecks=total,
                       document_number=f"document_number + {{n}} * {documents}")
        copier.run(f"UPDATE pools SET done = done + {models * len(numbers)}")
    return models * len(numbers)


def add_backlog(server: Any, after: int, count: int) -> None:
    """The receipts after that sequence number must be queued. About `count` join them, whole."""
    with _opened(server) as copier:
        models = f"FROM receipts WHERE sequence > {after}"
        size = copier.value(f"SELECT count(*) {models}")
        kopecks = copier.value(f"SELECT sum(total_kopecks) {models}")
        numbers = range(1, count // size + 1)
        span = _copy_receipts(copier, after, numbers, numbers)
        copier.copy("queue", f"receipt > {after}", numbers, receipt=f"receipt + {{n}} * {span}")
        copier.run(f"UPDATE pools SET queued = queued + {size * len(numbers)},"
                   f" queued_kopecks = queued_kopecks + {kopecks * len(numbers)}")
