"""kvit backup, restore and move, with SQLite and with PostgreSQL."""

import json
import os
import pty
import re
import resource
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import BINARY, SHOP_TOKEN, command, config, environment_with, wait_until
from ledger import all_receipts, assert_formed_once, reviews, tell

pytestmark = pytest.mark.own_store

# What a copy must change, and what a server changes by starting.
NOT_COPIED = {"installation", "lineage", "seal"}


def sql(path, text, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(text, values).fetchall()


def contents(path, database=None):
    """The rows of each of the file's tables, from the file or else from the database."""
    def rows(table):
        found = (database.sql if database else lambda text: sql(path, text))(
            f"SELECT * FROM {table}")
        return sorted(([bytes(each) if isinstance(each, memoryview) else each for each in row]
                       for row in found), key=repr)

    tables = [name for name, in sql(path, "SELECT name FROM sqlite_schema WHERE type = 'table'")]
    return {table: rows(table) for table in tables if table not in NOT_COPIED}


def send(server, ids):
    items = server.shop.post("/v1/receipts/batch", list(map(command, ids))).ok()["items"]
    return [item["status"] for item in items]


def ids(prefix, count):
    return [f"{prefix}-{n}" for n in range(count)]


def run(lab, server, *arguments, status=0, says=""):
    result = lab.run(*arguments, "--config", server.config_path)
    assert result.returncode == status and says in result.stdout + result.stderr, result
    return result


def files(lab):
    return {path.name for path in lab.directory.iterdir()}


@pytest.fixture
def worked(lab):
    """A running server with formed receipts, and a backup of them in backup.db."""
    rack = lab.emulator()
    server = lab.server(config(rack, store=lab.directory / "kvit.db"))
    server.rack, server.store_path = rack, lab.directory / "kvit.db"
    send(server, ids("old", 20))
    assert_formed_once(server, [rack], ids("old", 20))
    run(lab, server, "backup", "backup.db", says="20 receipts")
    return server


# Backup

@pytest.mark.parametrize("back_end", ["sqlite", "postgresql"])
def test_a_backup_under_load_is_one_moment_of_the_store(lab, request, back_end):
    store = lab.directory / "kvit.db" if back_end == "sqlite" else (
        request.getfixturevalue("database").url)
    server = lab.server(config(lab.emulator(delay_ms=0), store=store),
                        environment={"TMPDIR": lab.directory})
    for batch in range(3):
        send(server, ids(f"before-{batch}", 1000))
    before = files(lab)

    with ThreadPoolExecutor() as pool:
        backup = pool.submit(run, lab, server, "backup", "backup.db", "--json")
        for batch in range(10**6):
            assert set(send(server, ids(f"during-{batch}", 5))) == {202}
            if backup.done():
                break
    report, path = json.loads(backup.result().stdout), lab.directory / "backup.db"

    assert files(lab) - before == {"backup.db"} and path.stat().st_mode & 0o777 == 0o600
    assert report["bytes"] == path.stat().st_size > 2**20 and report["receipts"] >= 3000
    assert sql(path, "SELECT went_back FROM installation") == [(1,)]
    # Each pair is written in one commit, and copied from two tables.
    for one, other in [
            ("SELECT count(*) FROM receipts", f"SELECT {report['receipts']}"),
            ("SELECT count(*) FROM receipts", "SELECT count(*) FROM bodies"),
            ("SELECT sum(version) FROM receipts",
             "SELECT count(*) FROM events WHERE receipt IS NOT NULL AND review IS NULL"),
            ("SELECT queued FROM pools", "SELECT count(*) FROM queue")]:
        assert sql(path, one) == sql(path, other), other
    server.stop()


def test_a_backup_is_for_operators_and_overwrites_nothing(lab, worked):
    kept, before = (lab.directory / "backup.db").read_bytes(), files(lab)

    run(lab, worked, "backup", "backup.db", status=1, says="never overwritten")
    run(lab, worked, "backup", "other.db", "--token", SHOP_TOKEN, status=1, says="403")
    run(lab, worked, "backup", "nowhere/other.db", status=1, says="No such file")
    run(lab, worked, "backup", status=2, says="name of a new file")
    other = worked.operator.post("/v1/backups").ok()
    run(lab, worked, "backup", "other.db", status=1, says="Another backup")
    worked.operator.request("DELETE", f"/v1/backups/{other['id']}").ok()

    wait_until(lambda: files(lab) == before, "nothing to be left")
    assert (lab.directory / "backup.db").read_bytes() == kept


def test_a_backup_that_cannot_be_written_leaves_nothing_and_frees_the_server(lab, worked):
    before = files(lab)
    result = subprocess.run(
        [BINARY, "backup", "cut.db", "--config", worked.config_path], cwd=lab.directory,
        env=environment_with({}), capture_output=True, text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)))

    assert result.returncode == 1 and "File too large" in result.stderr and files(lab) == before
    run(lab, worked, "backup", "whole.db")


def test_a_backup_does_not_fill_the_servers_disk(lab):
    (lab.directory / "disk").mkdir()
    server = lab.server(config(store=lab.directory / "disk" / "kvit.db"), start=False)
    server.prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c",
                     'mount -t tmpfs -o size=64m none disk && exec "$@"', "sh"]
    if subprocess.run([*server.prefix, "true"], cwd=lab.directory).returncode != 0:
        pytest.skip("this machine lets no test mount a small disk")
    send(server.start(), ids("in-the-log", 1000))

    result = run(lab, server, "backup", "backup.db", status=1)
    assert int(re.search(r"less than (\d+) MB are free", result.stderr)[1]) > 256
    assert send(server, ["after"]) == [202]


def test_what_a_killed_server_left_is_cleared_and_a_terminal_sees_progress(lab, worked):
    folder = lab.directory / "kvit.db-backup"
    folder.mkdir()
    shutil.copy(lab.directory / "backup.db", folder / "unfinished")
    screen, terminal = pty.openpty()

    subprocess.run([BINARY, "backup", "new.db", "--config", worked.config_path], cwd=lab.directory,
                   env=environment_with({}), stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    assert b"fetching: 0 of 0 MB" in os.read(screen, 4096) and not folder.exists()
    os.close(screen)


# Restore

def test_a_restore_sets_the_store_aside_and_knows_its_keys(lab, worked):
    backup = lab.directory / "backup.db"
    kept, receipts = backup.read_bytes(), all_receipts(worked.shop)
    send(worked, ["new"])
    run(lab, worked, "restore", backup, status=1, says="another kvit is using")
    worked.kill()

    run(lab, worked, "restore", backup, says="Restored 20 receipts")

    [aside] = lab.directory.glob("kvit.db?*")
    assert sql(aside, "SELECT count(*) FROM receipts") == [(21,)]
    assert contents(worked.store_path) == contents(backup) and backup.read_bytes() == kept
    assert sql(worked.store_path, "SELECT went_back FROM installation") == [(1,)]
    assert worked.store_path.stat().st_mode & 0o777 == 0o600
    worked.start()
    assert all_receipts(worked.shop) == receipts and set(send(worked, ids("old", 20))) == {200}
    wait_until(lambda: "pool_held" in [each["kind"] for each in reviews(worked)], "the hold")

    worked.stop()
    run(lab, worked, "restore", aside, says="no seal")
    assert sql(worked.store_path, "SELECT went_back, (SELECT count(*) FROM receipts)"
                                  " FROM installation") == [(1, 21)]
    assert len(list(lab.directory.glob("kvit.db.replaced-*[0-9Z]"))) == 2


def test_a_ruined_store_is_set_aside_with_its_log(lab, worked):
    worked.kill()
    worked.store_path.write_bytes(b"ruined" * 1000)
    log = lab.directory / "kvit.db-wal"
    log.write_bytes(log.read_bytes()[:100])

    run(lab, worked, "restore", "backup.db")

    [aside] = lab.directory.glob("kvit.db.replaced-*Z")
    assert aside.read_bytes() == b"ruined" * 1000 and not log.exists()
    assert len(all_receipts(worked.start().shop)) == 20


def test_a_bad_backup_changes_nothing(lab, worked):
    worked.stop()
    good, store = (lab.directory / "backup.db").read_bytes(), worked.store_path.read_bytes()
    bad, before = lab.directory / "bad.db", files(lab) | {"bad.db"}

    for content, says in [(good.replace(b"buyer@example", b"buyer@exbmple"), "sealed with"),
                          (good[:len(good) // 2], "damaged"), (b"", "not a store"),
                          (b"text\n" * 1000, "not a store")]:
        bad.write_bytes(content)
        run(lab, worked, "restore", bad, status=1, says=says)
    bad.write_bytes(good)
    sql(bad, "INSERT INTO migrations VALUES (999)")
    run(lab, worked, "restore", bad, status=1, says="upgrade kvit")
    run(lab, worked, "restore", "absent.db", status=1, says="No such file")
    run(lab, worked, "restore", "kvit.db", status=1, says="the store itself")
    assert lab.run("restore", bad, "--store", "fresh.db").returncode == 1

    assert worked.store_path.read_bytes() == store and files(lab) == before


def test_a_backup_goes_into_postgresql_and_comes_back_the_same(lab, worked, database):
    backup = lab.directory / "backup.db"
    worked.stop()
    worked.configure(config(worked.rack, store=database.url))

    result = run(lab, worked, "restore", backup)
    assert "password" not in result.stdout and contents(backup, database) == contents(backup)
    assert database.value("SELECT went_back FROM installation") == 1
    run(lab, worked, "restore", backup, status=1, says="holds a store already")

    assert set(send(worked.start(), ids("old", 20))) == {200}
    run(lab, worked, "backup", "again.db")
    worked.stop()
    for table in ("receipts", "bodies"):
        assert contents(lab.directory / "again.db")[table] == contents(backup)[table]
    assert sql(lab.directory / "again.db", "SELECT * FROM lineage") == []


# Move

def test_a_move_carries_the_work_on_and_closes_the_file(lab, worked, database):
    tell(worked.rack, "set", {"offline": True})
    send(worked, ids("waiting", 10))
    move = ("move", "kvit.db", "--store", database.url)
    assert "another kvit is using" in lab.run(*move).stderr
    worked.kill()
    run(lab, worked, "move", "kvit.db", status=1, says="first set store")

    assert "Moved 30 receipts" in lab.run(*move).stdout

    assert contents(worked.store_path, database) == contents(worked.store_path)
    assert database.sql("SELECT went_back, moved_to FROM installation") == [(0, None)]
    for refused in (run(lab, worked, "serve", status=1), lab.run(*move)):
        assert "moved to postgresql://127.0.0.1" in refused.stderr
        assert database.name in refused.stderr and "password" not in refused.stderr

    tell(worked.rack, "set", {"offline": False})
    worked.configure(config(worked.rack, store=database.url))
    assert set(send(worked.start(), ids("old", 20))) == {200} and send(worked, ["new"]) == [202]
    assert_formed_once(worked, [worked.rack], ids("old", 20) + ids("waiting", 10) + ["new"])
    worked.stop()

    assert lab.run("restore", "kvit.db", "--store", "last-resort.db").returncode == 0
    assert sql(lab.directory / "last-resort.db",
               "SELECT went_back, moved_to FROM installation") == [(1, None)]


def test_a_move_whose_copy_differs_leaves_both_sides_as_they_were(lab, worked, database):
    worked.stop()
    move = ("move", "kvit.db", "--store", database.url)

    # PostgreSQL takes the number into its text column, and gives back text.
    sql(worked.store_path, "ALTER TABLE slots DROP COLUMN detail")
    sql(worked.store_path, "ALTER TABLE slots ADD COLUMN detail DEFAULT 5")
    assert 'table "slots" differs' in lab.run(*move).stderr
    assert database.sql("SELECT * FROM pg_tables WHERE schemaname = 'public'") == []
    assert sql(worked.store_path, "SELECT moved_to FROM installation") == [(None,)]

    sql(worked.store_path, "UPDATE slots SET detail = CAST(x'41ff' AS TEXT)")
    assert lab.run(*move).returncode == 0
    assert database.value("SELECT detail FROM slots") == "A\ufffd"
