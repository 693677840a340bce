"""What a claim, the watch and a scrape ask of SQLite must not grow with the backlog or finds."""

import re
import sqlite3
from contextlib import closing

import pytest

from harness import BINARY, command, config

pytestmark = pytest.mark.own_store
CROWD = 5000
NUMBERS = f"WITH RECURSIVE n (i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < {CROWD}) "


@pytest.fixture
def store(lab):
    """A stopped server's, with one queued receipt."""
    server = lab.server(config())
    server.shop.post("/v1/receipts", command("first")).ok()
    server.stop()
    with closing(sqlite3.connect(server.store_path)) as connection:
        yield connection


def steps_of(store, fragment, *values):
    """Runs the program's one statement with that fragment, and counts its instructions."""
    [text] = {each.decode() for each in re.findall(rb"(?<![ -~])[ -~]{50,}", BINARY.read_bytes())
              if re.search(fragment, each.decode())}
    steps = []
    store.set_progress_handler(lambda: steps.append(1), 1)
    store.execute(text, {str(n): value for n, value in enumerate(values, 1)}).fetchall()
    store.set_progress_handler(None, 1)
    return len(steps)


def test_a_claim_and_a_cancel_do_not_walk_over_the_unclaimed_documents(store):
    store.execute(NUMBERS + "INSERT INTO finds (state, drive, inn, marker, is_suspect, is_short,"
                  " document_number) SELECT 0, 1, inn, randomblob(8), 0, 0, i FROM n, pools")

    assert steps_of(store, r"FROM finds.* r.id, b.tags FROM receipts", 1) < CROWD
    assert steps_of(store, r"^SELECT 1 FROM finds WHERE state = 0", "main") < CROWD


def test_the_watch_does_not_walk_over_the_followers(store):
    store.execute("DELETE FROM queue")
    store.execute(NUMBERS + "INSERT INTO receipts (sequence, id, pool, external_id, state,"
                  " accepted_ms, not_before_ms)"
                  " SELECT i, randomblob(16), 'main', i, 0, 1, 1 FROM n")
    store.execute("INSERT INTO waits SELECT sequence, id, 1, 1, 1 FROM receipts")

    assert steps_of(store, r"r.not_before_ms <= \$1", 2 ** 62, 4, 9) < CROWD


def test_a_scrape_does_not_walk_over_receipts_reviews_deliveries_or_old_drives(store):
    store.execute(NUMBERS + "INSERT INTO receipts (sequence, id, pool, external_id, state, stage,"
                  " accepted_ms) SELECT i, randomblob(16), 'main', i, i % 4, i % 4, i FROM n"
                  " WHERE i % 4 <> 1")
    store.execute(NUMBERS + "INSERT INTO reviews (kind, cause, reference, in_doubt, is_ready,"
                  " opened_ms, recorded_number, found_number, stray_count)"
                  " SELECT 4 + i % 2, 0, 0, 0, 0, i, 0, 0, 0 FROM n")
    store.execute(NUMBERS + "INSERT INTO deliveries (subscription, event, thread, attempts,"
                  " first_ms) SELECT 'erp', i, i, 1, 1 FROM n")
    store.execute(NUMBERS + "INSERT INTO drives (serial, first_number, last_number, inn,"
                  " pace_number, pace_ms) SELECT i, 1, 1, '', 1, 1 FROM n")

    assert steps_of(store, r"min\(accepted_ms\).* FROM pools p WHERE is_retired") < 500
    assert steps_of(store, r"^SELECT r.pool, min\(r.accepted_ms\)") < 500
    assert steps_of(store, r"^WITH RECURSIVE kinds") < 500
    assert steps_of(store, r"^SELECT count\(\*\), count\(overdue_ms\)", 5, 10) < 500
    assert steps_of(store, r"min\(event\) FROM deliveries WHERE subscription = \$1\)$", "erp") < 500
    assert steps_of(store, r"^SELECT min\(attempt_ms\)") < 500


def test_a_search_for_a_rare_type_of_event_does_not_walk_over_the_others(store):
    store.execute(NUMBERS + "INSERT INTO events (at_ms, kind, receipt, version, state, reason,"
                  " incarnation) SELECT 1, 0, 1, 1, i % 5, 0, 1 FROM n")

    assert steps_of(store, r"FROM events e .* sequence \+ 0 > ", 0, 1000, 0, 0, 5) < 500
