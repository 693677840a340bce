"""The store in PostgreSQL: what is refused, and what happens when the database is lost."""

import random
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg2
import pytest

from harness import BINARY, HOST, command, config, wait_until
from ledger import assert_formed_once, fired, resolve, reviews
from postgres import PASSWORD, freeze, with_patience
from receiver import Receiver, ids_in, orders, settle, webhook
from test_dispatch import cancel
from test_exactly_once import FAULTS, post_in_parallel, post_until_answered

pytestmark = pytest.mark.own_store


def refusal(lab, url):
    result = lab.run(*lab.server(config(store=url), start=False).arguments)
    assert result.returncode == 1 and PASSWORD not in result.stdout + result.stderr, result
    return result.stderr


def faulty_rack(lab):
    flags = [word for fault in FAULTS for word in ("--fault", f"{fault}=0.01")]
    return lab.emulator(*flags, "--late-ms", 900, "--seed", 1, slots=24, delay_ms=20)


def post_amid(server, ids, trouble):
    """Makes trouble at random moments, at least four times, until all are acknowledged."""
    chance, count = random.Random(1), 0
    with ThreadPoolExecutor(1) as pool:
        posting = pool.submit(post_in_parallel, server, ids, pause_s=0.02)
        while count < 4 or not posting.done():
            done = server.sql("SELECT sum(done) FROM pools")[0][0]
            wait_until(lambda: posting.done() or server.sql(
                "SELECT sum(done) FROM pools")[0][0] > done + 50, "work to go on")
            time.sleep(chance.uniform(0, 0.3))
            trouble()
            count += 1
        posting.result()


def node_on(lab, database, *racks, **settings):
    server = lab.server(config(*racks, **{"store": database.url} | settings))
    server.database = database
    return server


def test_a_database_that_could_lose_or_garble_receipts_is_refused(lab, own_postgres):
    good = own_postgres.database()
    latin = own_postgres.database("TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'")

    assert "encoding is LATIN1" in refusal(lab, latin.url)
    assert "a standby cannot" in refusal(lab, good.on(own_postgres.standby()).url)
    running = node_on(lab, own_postgres.database())
    own_postgres.set("fsync", "off")
    wait_until(lambda: running.shop.post("/v1/receipts", command("order")).status == 503, "a 503")
    assert "fsync = off" in refusal(lab, good.url)
    assert good.sql("SELECT * FROM pg_tables WHERE tableowner = current_user") == []


def test_every_statement_in_the_program_is_one_that_postgresql_can_plan(lab, database):
    """Also those on paths that no other test takes."""
    node_on(lab, database).stop()
    literals = re.findall(rb"(?<![ -~])(?:SELECT|INSERT|UPDATE|DELETE|WITH) [ -~]+(?=\0)",
                          BINARY.read_bytes())
    tables = "|".join(name for name, in database.sql(
        "SELECT tablename FROM pg_tables WHERE tableowner = current_user"))
    statements = [text for text in map(bytes.decode, literals)
                  if re.search(rf"(FROM|INTO|UPDATE) ({tables})\b", text) and "%" not in text
                  and "INTO seal" not in text]  # a backup's own table
    refused = {}

    for text in statements:
        try:
            database.sql("EXPLAIN " + re.sub(r"\$\d+", "NULL", text).replace(";", "; EXPLAIN "))
        except psycopg2.Error as error:
            # These two come only of the parameters' having no types here.
            if not re.search("is not unique|expression is of type text", str(error)):
                refused[text] = error.diag.message_primary

    assert len(statements) > 100 and refused == {}


def literals_like(pattern):
    return {text.decode() for text in re.findall(rb"(?<![ -~])" + pattern, BINARY.read_bytes())}


def plan_of(database, statement):
    """As the program's own session would have it. Only a slot's name is taken for a text."""
    [settings] = literals_like(rb"SET plan_cache_mode [ -~]+")
    types = ["text" if f"slot = {name}" in statement else "bigint"
             for name in sorted(set(re.findall(r"\$\d", statement)))] + ["bigint"]
    plan = database.sql(f"{settings}; PREPARE it ({', '.join(types)}) AS {statement};"
                        f" EXPLAIN EXECUTE it ({', '.join(len(types) * ['NULL'])})")
    return "\n".join(line for line, in plan)


def test_the_plan_for_a_rare_type_of_event_goes_straight_to_it_by_the_index(lab, database):
    node_on(lab, database).stop()
    [search] = literals_like(rb"SELECT [ -~]+ sequence \+ 0 > [ -~]+")

    assert re.search(r"using events_of_rare_types .*\n *Index Cond: .*kind.*state.*sequence",
                     plan_of(database, search))


def test_plans_made_on_an_empty_store_reach_sent_receipts_through_their_drives(lab, database):
    node_on(lab, database).stop()
    statements = literals_like(rb"SELECT [ -~]+ coalesce\(r.state, 0\) = 1[ -~]*")

    assert len(statements) >= 4
    for statement in statements:
        plan = plan_of(database, statement)
        assert "Left Join" in plan and "Index Cond: (sequence = d.attempt_receipt)" in plan, plan


def test_no_query_fails_when_the_readers_statements_are_planned_anew(lab, database):
    """That is after 50,000 of them, and each id is one."""
    shop = node_on(lab, database).shop

    assert {shop.get("/v1/receipts", external_id=["a"] * 1000).status for _ in range(55)} == {200}


def test_the_password_is_never_shown(lab, database):
    closed = database.url.replace(str(database.server.port), str(lab.port()))

    assert "Connection refused" in refusal(lab, closed)
    assert "authentication failed" in refusal(lab, database.url.replace("@", "-not@"))
    assert "does not exist" in refusal(lab, f"{database.url}x?password={PASSWORD}")
    assert "libpq cannot read" in refusal(lab, f"{database.url}?{PASSWORD}")
    assert "%40" in refusal(lab, database.url.replace(PASSWORD, f"a@{PASSWORD}"))
    assert "%40" in refusal(lab, f"postgresql://{HOST}?password=a@{HOST}:{PASSWORD}")

    server = node_on(lab, database)
    check = lab.run("check", "--config", server.config_path)
    database.cut_connections()
    post_until_answered(server.shop, command("order"))
    assert check.returncode == 0 and PASSWORD not in check.stdout + check.stderr + server.log()


def test_nodes_that_start_together_migrate_once_and_a_newer_store_is_refused(lab, database):
    nodes = [lab.server(config(store=database.url), start=False) for _ in range(4)]
    with ThreadPoolExecutor(len(nodes)) as pool:
        list(pool.map(lambda node: node.start(), nodes))

    assert database.sql("SELECT starts FROM installation") == [(4,)]
    assert len({node.shop.post("/v1/receipts", command("one")).ok()["id"] for node in nodes}) == 1
    database.sql("INSERT INTO migrations VALUES (1000)")
    assert "format 1000" in refusal(lab, database.url)
    assert database.sql("SELECT starts FROM installation") == [(4,)]


def test_a_running_node_leaves_a_store_that_a_newer_one_has_migrated(lab, database):
    server = node_on(lab, database)

    database.sql("INSERT INTO migrations VALUES (1000)")

    assert server.shop.post("/v1/receipts", command("order")).status == 503
    wait_until(lambda: "format 1000" in server.log(), "the complaint")
    assert server.anyone.get("/readyz").status == 503
    assert database.sql("SELECT * FROM receipts") == []


@pytest.mark.parametrize("given, used", [("off", "on"), ("remote_write", "on"),
                                         ("remote_apply", "remote_apply")])
def test_commits_are_at_least_synchronous(lab, database, given, used):
    server = node_on(lab, database, store=f"{database.url}?options=-csynchronous_commit%3D{given}")
    database.sql("ALTER TABLE bodies ADD durability text"
                 " DEFAULT current_setting('synchronous_commit')")

    server.shop.post("/v1/receipts", command("order")).ok()

    assert database.sql("SELECT durability FROM bodies") == [(used,)]


def test_a_claim_leaves_the_indexes_of_receipts_alone(lab, database):
    server = node_on(lab, database, lab.emulator(slots=112, delay_ms=0))

    server.shop.post("/v1/receipts/batch?wait=60", [command(f"order-{n}") for n in range(100)]).ok()
    server.stop()

    def counts():
        [(updates, in_place)] = database.sql(
            "SELECT n_tup_upd, n_tup_hot_upd FROM pg_stat_user_tables WHERE relname = 'receipts'")
        return updates >= 200 and [in_place]

    # Some may find their page filled by their neighbours' results.
    assert wait_until(counts, "the connection's counts")[0] >= 30


def test_the_queue_is_vacuumed_as_receipts_pass_through(lab, database):
    server = node_on(lab, database, lab.emulator(slots=112, delay_ms=0))
    database.sql("ALTER TABLE queue SET (autovacuum_enabled = off)")

    for batch in range(10):
        server.shop.post("/v1/receipts/batch?wait=60",
                         [command(f"order-{batch}-{n}") for n in range(1000)]).ok()

    wait_until(lambda: database.value(
        "SELECT vacuum_count FROM pg_stat_user_tables WHERE relname = 'queue'"), "a vacuum")


def test_nothing_is_lost_or_doubled_when_postgresql_is_killed(lab, own_postgres):
    rack = faulty_rack(lab)
    server = node_on(lab, own_postgres.database(), rack, timeout_ms=600)
    ids = [f"order-{n}" for n in range(1200)]

    post_amid(server, ids, lambda: own_postgres.restart(kill=True))

    assert_formed_once(with_patience(server), [rack], ids, deadline_s=180)
    assert sum(fired(rack).values()) > 0 and "restored" not in server.log()


def test_nothing_is_lost_or_doubled_when_all_connections_are_cut(lab, database):
    rack = faulty_rack(lab)
    server = node_on(lab, database, rack, timeout_ms=600)
    ids = [f"order-{n}" for n in range(1200)]

    post_amid(server, ids, database.cut_connections)

    assert_formed_once(with_patience(server), [rack], ids, deadline_s=180)
    wait_until(lambda: "the connection to the store is back" in server.log(), "the news")


def test_an_idle_node_is_ready_only_while_it_has_its_database(lab, own_postgres):
    server = node_on(lab, own_postgres.database())

    own_postgres.kill()
    wait_until(lambda: server.anyone.get("/readyz").status == 503, "the node to be unready")
    own_postgres.start()
    wait_until(lambda: server.anyone.get("/readyz").status == 200, "the node to be ready")


@pytest.mark.parametrize("lose, regain", [("kill", "start"), ("freeze", "thaw")])
def test_without_its_database_a_node_refuses_and_sends_nothing(lab, own_postgres, lose, regain):
    rack = lab.emulator(slots=1)
    server = node_on(lab, own_postgres.database(), rack, lease_ms=2000)
    shop, operator = server.shop, server.operator
    ids = [f"order-{n}" for n in range(12)]
    with_patience(server).shop.post("/v1/receipts?wait=60", command(ids[0])).ok()

    # The rack stands still until the database is gone, so that work is sure to be left.
    freeze(rack)
    server.shop.post("/v1/receipts/batch", [command(each) for each in ids]).ok()
    wait_until(lambda: (now := server.counts())["receipts"]["sent"] or now["slots"]["offline"],
               "the rack to be called")
    getattr(own_postgres, lose)()
    formed = len(rack.receipts())
    rack.signal(signal.SIGCONT)
    reply = shop.post("/v1/receipts", command("late"))

    assert (reply.status, reply.json["code"]) == (503, "unavailable")
    assert server.anyone.get("/readyz").status == 503
    assert operator.get("/v1/slots").status == 503
    time.sleep(0.5)
    assert len(rack.receipts()) <= formed + 2 < len(ids)  # one under way, and one being claimed

    getattr(own_postgres, regain)()
    post_until_answered(server.shop, command("late"))
    assert_formed_once(server, [rack], [*ids, "late"])


def test_a_commit_that_has_not_reached_the_standby_is_not_acknowledged(lab, own_postgres):
    server = node_on(lab, own_postgres.database())
    own_postgres.standby(synchronous=True).stop()

    def post_and_cancel_its_wait():
        with ThreadPoolExecutor(1) as pool:
            reply = pool.submit(server.shop.post, "/v1/receipts", command("order"))
            while not reply.done():
                own_postgres.sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity"
                                 " WHERE wait_event = 'SyncRep'")
        return reply.result().status

    # A post may also fail before its commit, behind a heartbeat whose wait was cancelled.
    def is_on_the_primary():
        assert post_and_cancel_its_wait() == 503
        return server.sql("SELECT 1 FROM receipts")

    wait_until(is_on_the_primary, "a commit")
    assert server.sql("SELECT external_id FROM receipts") == [("order",)]
    assert post_and_cancel_its_wait() == 503, "a repeat finds what only the primary has"


def test_a_promoted_synchronous_standby_carries_on(lab, own_postgres):
    rack = faulty_rack(lab)
    database = own_postgres.database()
    standby = own_postgres.standby(synchronous=True)
    server = node_on(lab, database, rack, timeout_ms=600, store=database.url_with(standby),
                     synchronous_replication=True)
    ids = [f"order-{n}" for n in range(800)]

    with ThreadPoolExecutor(1) as pool:
        posting = pool.submit(post_in_parallel, server, ids, pause_s=0.02)
        wait_until(lambda: len(rack.receipts()) > 200, "work to be under way")
        own_postgres.kill()
        standby.promote()
        posting.result()

    assert_formed_once(with_patience(server), [rack], ids, deadline_s=180)
    wait_until(lambda: database.on(standby).value("SELECT timeline FROM lineage") == 2)
    assert "restored" not in server.log()


def release(server):
    def ready():
        return [each for each in reviews(server) if "release" in each["actions"]]
    with_patience(server)
    resolve(server, wait_until(ready, "the drives to be read")[0], "release").ok()


@pytest.mark.parametrize("is_declared, cause", [
    (False, "a standby has been promoted"), (True, "it lacks commits that this node has seen")])
def test_a_lagging_standby_is_a_restore_and_nothing_doubles(lab, own_postgres, is_declared, cause):
    rack = lab.emulator(slots=4, delay_ms=20)
    database = own_postgres.database()
    standby = own_postgres.standby()
    server = node_on(lab, database, rack, store=database.url_with(standby),
                     synchronous_replication=is_declared)
    ids = [f"order-{n}" for n in range(200)]

    # The standby has some of these done, some sent and some queued, and lacks the others.
    server.shop.post("/v1/receipts/batch", [*map(command, ids[:100])]).ok()
    wait_until(rack.receipts, "the first receipt")
    standby.catch_up(own_postgres)
    standby.fall_behind()
    server.shop.post("/v1/receipts/batch", [*map(command, ids[100:])]).ok()
    wait_until(lambda: len(rack.receipts()) > 120, "receipts that the standby has not heard of")
    own_postgres.kill()
    standby.promote()

    wait_until(lambda: cause in server.log(), "the restore")
    formed = rack.names()
    post_in_parallel(server, ids)
    time.sleep(0.5)
    assert len(rack.names()) <= len(formed) + rack.slots, "the pool is not held"

    release(server)
    assert_formed_once(server, [rack], ids)
    assert server.log().count("counts as restored") == 1


def test_a_relay_and_a_waiter_that_outlive_lost_commits_do_not_count_on_them(lab, own_postgres):
    database, receiver = own_postgres.database(), lab.keep(Receiver(lab.port()).start())
    server = node_on(lab, database, store=database.url_with(standby := own_postgres.standby()),
                     **webhook(receiver))
    settle(server)
    standby.catch_up(own_postgres)
    standby.fall_behind()
    server.shop.post("/v1/receipts/batch", [*map(cancel, orders(100))]).ok()
    receiver.wait_for(100)

    with ThreadPoolExecutor(1) as pool:
        waiter = pool.submit(server.client().post, "/v1/receipts?wait=60", command("lost"))
        wait_until(lambda: server.counts()["receipts"]["queued"] == 1, "the waiter")
        wait_until(lambda: database.value("SELECT place FROM subscriptions") == database.value(
            "SELECT max(sequence) FROM events"), "the relay to have nothing to save")

        # The relay sees no failure, and the new event has the number of a lost one.
        with unawares(server, database):
            own_postgres.kill()
            standby.promote()
        wait_until(lambda: "counts as restored" in server.log(), "the restore")
        post_until_answered(server.shop, cancel("later"))
        wait_until(lambda: "later" in ids_in(receiver.taken()), "the new event")
        server.stop()
        assert waiter.result().status == 503


def test_a_copy_in_another_database_is_a_restore_once(lab, database):
    first = node_on(lab, database, rack := lab.emulator())
    first.shop.post("/v1/receipts?wait=60", command("kept")).ok()
    first.stop()
    copy = database.server.database(f"TEMPLATE {database.name}")
    first.start().shop.post("/v1/receipts?wait=60", command("forgotten")).ok()
    first.stop()

    second = node_on(lab, copy, rack)
    second.shop.post("/v1/receipts", command("forgotten")).ok()
    release(second)
    second.restart()

    assert second.log().count("it is in another database") == 1
    assert_formed_once(second, [rack], ["kept", "forgotten"])


@contextmanager
def unawares(server, database):
    """The node is frozen and cut off meanwhile."""
    freeze(server)
    try:
        database.cut_connections()
        yield
    finally:
        server.signal(signal.SIGCONT)


def empty(database):
    database.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")


def test_a_backup_restored_under_a_running_node_is_a_restore(lab, database):
    server = node_on(lab, database, rack := lab.emulator(slots=2), timeout_ms=600)
    server.wait_for_slots(2)
    assert lab.run("backup", "backup.db", "--config", server.config_path).returncode == 0
    server.shop.post("/v1/receipts?wait=60", command("forgotten", slot="rack1/1")).ok()

    with unawares(server, database):
        empty(database)
        assert lab.run("restore", "backup.db", "--config", server.config_path).returncode == 0

    post_until_answered(server.shop, command("forgotten", slot="rack1/2"))
    assert database.sql("SELECT is_held FROM pools") == [(1,)]
    release(server)
    assert_formed_once(server, [rack], ["forgotten"])


def test_a_running_node_refuses_another_installation_in_its_database(lab, database):
    old = node_on(lab, database)
    with unawares(old, database):
        empty(database)
        node_on(lab, database).shop.post("/v1/receipts", command("order")).ok()

    assert old.shop.post("/v1/receipts", command("order")).status == 503
    wait_until(lambda: "another installation" in old.log(), "the complaint")
    assert database.value("SELECT count(*) FROM receipts") == 1


def test_a_node_that_was_cut_off_while_its_pool_was_renamed_takes_no_receipts(lab, database):
    server = node_on(lab, database)
    with unawares(server, database):
        renaming = lab.run("pool", "rename", "main", "other", "--config", server.config_path)
        assert renaming.returncode == 0, renaming

    assert server.shop.post("/v1/receipts", command("order")).status == 503
    wait_until(lambda: "has been renamed" in server.log(), "the complaint")


def test_lost_commits_are_seen_whichever_restores_were_lost_with_them(lab, database):
    server = node_on(lab, database)

    for count in (1, 2):
        post_until_answered(server.shop, command(f"order-{count}"))
        with unawares(server, database):
            database.sql("UPDATE lineage SET commits = 0; UPDATE installation SET incarnation = 1")
        wait_until(lambda: server.log().count("it lacks commits") == count, "the restore")


def test_a_node_leaves_a_deposed_primary_and_does_not_go_back(lab, own_postgres):
    database = own_postgres.database()
    standby = own_postgres.standby()
    server = node_on(lab, database, store=database.on(standby).url_with(own_postgres),
                     synchronous_replication=True)
    first = server.shop.post("/v1/receipts", command("first")).ok()
    assert server.receipt(first["id"])
    standby.catch_up(own_postgres)
    standby.promote()

    # Only the writer's connection ends. The reader's would go on working.
    assert own_postgres.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                            " WHERE application_name = 'kvit' ORDER BY backend_start LIMIT 1")
    wait_until(lambda: "is back" in server.log(), "the writer to move")
    second = post_until_answered(server.shop, command("second")).json
    assert server.receipt(second["id"])["external_id"] == "second"
    assert database.value("SELECT count(*) FROM receipts") == 1

    standby.kill()
    wait_until(lambda: "former primary" in server.log(), "the refusal")
    assert server.shop.post("/v1/receipts", command("second")).status == 503
    assert server.operator.get(f"/v1/receipts/{first['id']}").status == 503
