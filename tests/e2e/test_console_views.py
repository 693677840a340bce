"""What the console's page is served, and what it reads."""

import random
from decimal import Decimal

import pytest
from pyzbar import pyzbar

from duty import PATIENT, await_review, form, order, send, start
from harness import INN, ROOT, command, config, wait_until
from ledger import tell
from receiver import QUICK, alter, decide, steer, webhook
from scrapes import scrape
from test_pool_names import pools

WEB = ROOT / "src" / "console" / "web"
HOUR_MS = 3_600_000


def view(server, path, **query):
    return server.operator.get(f"/console/api/{path}", **query).ok()


@pytest.mark.own_store
def test_each_file_is_served_as_it_is_under_a_strict_policy(lab):
    server = lab.server(config())
    for file in filter(lambda path: path.is_file(), WEB.rglob("*")):
        name = file.relative_to(WEB).as_posix()
        reply = server.anyone.get("/" if name == "index.html" else f"/console/{name}")
        policy = reply.headers["Content-Security-Policy"]

        assert (reply.status, reply.body) == (200, file.read_bytes()), name
        assert reply.headers.get_content_type() != "text/plain", name
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and "*" not in policy
    for path in ("", "/", "/index.html", "/../api/openapi.json", "/api/nothing"):
        assert server.anyone.get(f"/console{path}").status == 404, path
    assert server.operator.get("/console/api/demo").status == 404
    assert server.operator.post("/console/api/demo/darken_rack").status == 404


def holdups(server):
    totals = {}
    for each in view(server, "attention", receipts="true")["receipts"]:
        assert (each["inn"], each["accounts"]) == (INN, ["shop"])
        count, total = totals.get(key := (each["pool"], each["cause"], each["stuck"]), (0, 0))
        totals[key] = count + each["count"], total + each["total"]
    return totals


def test_what_waits_is_counted_in_roubles_by_pool_and_cause(lab):
    settings = config(lab.emulator(), account={"pools": ["main", "empty", "slow"]},
                      outage_ms=HOUR_MS)
    bare = settings['pool "main"'] | {"slots": None}
    server = lab.server(settings | {'pool "empty"': bare,
                                    'pool "slow"': bare | {"hold_ms": HOUR_MS}})
    form(server, "formed")
    order(server, "pause", "rack1/2")
    for n in range(3):
        send(server, f"pinned-{n}", price=10.01, slot="rack1/2")
    send(server, "follower", price=20, after="absent")
    send(server, "orphan", price=30, after="dropped")
    server.shop.post("/v1/receipts", {"pool": "main", "external_id": "dropped",
                                      "operation": "cancel"}).ok()
    send(server, "homeless", pool="empty", price=40)
    send(server, "early", pool="slow", price=50)
    review = await_review(server, "predecessor_failed")

    others = {("main", "after", False): (1, 40), ("empty", "no_slot", True): (1, 80),
              ("slow", "held", False): (1, 100)}
    assert holdups(server) == others | {("main", "slots_down", True): (3, Decimal("60.06")),
                                        ("main", "predecessor_failed", True): (1, 60)}
    [tally] = view(server, "attention")["reviews"]
    assert (tally["kind"], tally["count"], tally["first"]) == (review["kind"], 1, review["id"])

    decide(server, review, "reject")
    order(server, "resume", "rack1/2")
    wait_until(lambda: holdups(server) == others, "the stuck receipts to go")
    assert server.sql("SELECT queued_kopecks, sent_kopecks, review_kopecks FROM pools"
                      " WHERE name = 'main'") == [(4000, 0, 0)]


def test_sent_receipts_are_told_from_the_queued_and_from_those_of_other_pools(lab):
    rack = lab.emulator(slots=5)
    settings = pools(rack, main=["rack1/1-3"], other=["rack1/4-5"])
    settings['device "rack1"'] |= PATIENT
    server = lab.server(settings | {"outage_ms": HOUR_MS})
    server.wait_for_slots(3)
    server.wait_for_slots(2, pool="other")
    tell(rack, "set", {"delay_ms": HOUR_MS})
    sent = []
    for name in "m1", "o1", "m2", "o2", "m3":
        receipt = send(server, name, pool="main" if name[0] == "m" else "other", price=10)
        server.wait_for_state(receipt["id"], "sent")
        sent.append(server.receipt(receipt["id"]))
    send(server, "m4", price=20)
    start_at, end_at = sent[1]["accepted_at"], sent[4]["accepted_at"]
    between = [each["external_id"] for each in sent if start_at <= each["accepted_at"] < end_at]

    def names(**query):
        found, after = [], ""
        while after is not None:
            page = server.operator.get("/v1/receipts", limit=1, after=after, **query).ok()
            found, after = found + [each["external_id"] for each in page["items"]], page["next"]
        return found

    for query, wanted in [({}, "m1 o1 m2 o2 m3 m4"), ({"state": "sent"}, "m1 o1 m2 o2 m3"),
                          ({"state": "queued"}, "m4"), ({"pool": "other"}, "o1 o2"),
                          ({"slot": sent[2]["slot"]}, "m2"),
                          ({"from": start_at, "to": end_at}, " ".join(between))]:
        assert names(**query) == wanted.split() == names(order="newest", **query)[::-1], query
    assert holdups(server) == {("main", "on_slot", False): (3, 60),
                               ("main", "in_queue", False): (1, 40),
                               ("other", "on_slot", False): (2, 40)}
    scrape(server, lambda now: 0 < now("pending_age_seconds", pool="main", state="queued")
           <= now("pending_age_seconds", pool="main", state="sent"))
    server.kill()


@pytest.mark.own_store
def test_one_old_attempt_does_not_make_the_others_stuck(lab, database):
    rack = lab.emulator()
    server = lab.server(config(rack, store=database.url, outage_ms=HOUR_MS, **PATIENT))
    server.wait_for_slots(2)
    tell(rack, "set", {"delay_ms": HOUR_MS})
    for name, price in (("old", 10), ("new", 20)):
        server.wait_for_state(send(server, name, price=price)["id"], "sent")
    database.sql("UPDATE receipts SET changed_ms = 1 WHERE external_id = 'old'")

    assert holdups(server) == {("main", "on_slot", True): (1, 20),
                               ("main", "on_slot", False): (1, 40)}
    server.kill()


def test_a_backlog_too_long_to_read_is_still_counted_exactly(lab):
    # Many pools share what may be read, which leaves each 20 or so.
    names = [f"pool{n}" for n in range(100)]
    settings = config(account={"pools": ["main", *names]})
    server = lab.server(settings | {f'pool "{name}"': settings['pool "main"'] for name in names})
    server.shop.post("/v1/receipts/batch", [command("one", pool=name) for name in names] + [
        command(f"order-{n}", price=n + 1, quantity=1) for n in range(300)]).ok()

    parts = [each for each in view(server, "attention", receipts="true")["receipts"]
             if each["pool"] == "main"]
    assert len(parts) == 2 and all(each["age_ms"] < HOUR_MS for each in parts)
    assert holdups(server)["main", "no_slot", True] == (300, 300 * 301 // 2)


def test_the_charts_count_each_receipt_once_at_every_resolution(lab):
    _, server = start(lab, count=2, delay_ms=20, **PATIENT)
    for n in range(5):
        form(server, f"order-{n}")
    send(server, "follower", after="absent")
    server.restart()
    form(server, "after-the-restart")

    def steps(span):
        return view(server, "series", span=span)["steps"]

    wait_until(lambda: sum(step["formed"] for step in steps("15m")) == 6, "a sample")
    for span in ("15m", "3h", "24h", "30d"):
        series = steps(span)
        assert [sum(step[key] for step in series) for key in ("accepted", "formed")] == [7, 6]
        assert series[0] == {"accepted": 0, "formed": 0, "backlog": 0}
        assert series[-1]["backlog"] >= 1
        timed = [step for step in series if "mean_ms" in step]
        assert timed and all(0 < step["mean_ms"] <= step["slowest_ms"] for step in timed)
    assert server.operator.get("/console/api/series", span="1y").status == 400


def test_old_samples_make_room_for_new_ones(lab):
    server = lab.server(config())
    alter(server, "INSERT INTO samples VALUES " + ", ".join(
        f"(5, {5 * n}, 0, 0, 0, 0, 0, 0, 0, 0)" for n in range(450)))
    send(server, "order-1")

    wait_until(lambda: server.sql("SELECT count(*), min(at_s), max(accepted) FROM samples"
                                  " WHERE step_s = 5") == [(400, 5 * 51, 1)], "a sample")


def test_receipts_are_found_by_total_in_either_order_across_pages(lab):
    chance = random.Random(8)
    settings = config(account={"pools": ["main", "other"]})
    server = lab.server(settings | {'pool "other"': settings['pool "main"']})
    sent = []
    for batch in range(3):
        commands = [command(f"order-{batch}-{n}", pool=chance.choice(["main", "other"]),
                            price=chance.choice([1, 1, 2.5]), quantity=1) for n in range(20)]
        sent += [item["receipt"] for item in
                 server.shop.post("/v1/receipts/batch", commands).ok()["items"]]

        # The next batch falls in another stretch of the index.
        alter(server, "UPDATE receipts SET sequence = sequence + 5000"
                      " WHERE sequence = (SELECT max(sequence) FROM receipts)",
              *["SELECT setval(pg_get_serial_sequence('receipts', 'sequence'),"
                " (SELECT max(sequence) FROM receipts))"] * bool(server.database))

    def ids(**query):
        found, after = [], ""
        while after is not None:
            page = server.operator.get("/v1/receipts", limit=7, after=after, **query).ok()
            found, after = found + [each["id"] for each in page["items"]], page["next"]
        return found

    since = sent[20]["accepted_at"]
    for query, is_wanted in [
        ({}, lambda each: True),
        ({"total": "2.50"}, lambda each: each["total"] == Decimal("2.5")),
        ({"total": 1, "pool": "other"}, lambda each: (each["total"], each["pool"]) == (1, "other")),
        ({"total": 1, "from": since}, lambda each: each["total"] == 1
         and each["accepted_at"] >= since),
        ({"to": since}, lambda each: each["accepted_at"] < since),
        ({"total": 1, "state": "done"}, lambda each: False),
        ({"total": 3}, lambda each: False),
    ]:
        wanted = [each["id"] for each in sent if is_wanted(each)]
        assert ids(**query) == wanted and ids(order="newest", **query) == wanted[::-1], query
    for wrong in ("1.005", "-1", "1,5", "tea"):
        assert server.operator.get("/v1/receipts", total=wrong).status == 400


def scan(rows, scale=4):
    """Reads the code with ZBar."""
    margin = ["0" * len(rows)] * 4
    lines = [bytes(255 * (module == "0") for module in f"0000{row}0000" for _ in range(scale))
             for row in margin + rows + margin]
    [symbol] = pyzbar.decode((b"".join(line * scale for line in lines), *[len(lines[0])] * 2))
    return symbol.data.decode()


def test_a_receipts_paper_is_what_the_drive_formed_and_its_code_scans(lab):
    rack, server = start(lab, **PATIENT)
    receipt = form(server, "order-1", name="Чай «Ёж»", price=100.5, quantity=0.5)
    dossier = view(server, f"receipts/{receipt['id']}")
    paper, [formed] = dossier["paper"], rack.receipts()

    assert scan(dossier["qr"]) == receipt["document"]["qr"]
    assert [(item["name"], 100 * item["price"], item["quantity"], 100 * item["sum"], item["vat"])
            for item in paper["items"]] == [tuple(item.values()) for item in formed["items"]]
    assert (dossier["inn"], paper["contact"]) == (INN, formed["contact"])
    assert paper["payments"] == {"cashless": paper["total"]} and paper["total"] == Decimal("50.25")
    assert paper["vats"] == [{"vat": 11, "turnover": False, "sum": Decimal("9.06")}]

    assert "qr" not in view(server, f"receipts/{send(server, 'waits', after='absent')['id']}")
    for absent in ("tea", "00000000-0000-4000-8000-000000000000"):
        assert server.operator.get(f"/console/api/receipts/{absent}").status == 404


def test_a_receipts_deliveries_show_how_each_stands(lab, receiver):
    receiver.answer = lambda request: 422 if request.names("refused") else 200
    server = lab.server(config(lab.emulator()) | webhook(receiver, **QUICK)
                        | webhook(receiver, "deaf", types=["kvit.receipt.failed"]))

    def await_fate(receipt, fate):
        wait_until(lambda: [(each["subscription"], each["version"], each["fate"]) for each in
                            view(server, f"receipts/{receipt['id']}")["deliveries"]]
                   == [("erp", receipt["version"], fate)], fate)

    await_fate(form(server, "taken"), "passed")
    await_fate(refused := form(server, "refused"), "in_review")
    review = await_review(server, "undelivered")
    assert (review["receipt"], review["evidence"]["store"]["total"]) == (refused["id"], 300)
    decide(server, review, "discard")
    await_fate(refused, "discarded")
    steer(server, "pause")
    await_fate(form(server, "late"), "waits")


def test_a_drives_archive_has_its_receipts_and_what_blocks_it(lab):
    rack, server = start(lab, audit_ms=100, **PATIENT)
    server.shop.post("/v1/receipts/batch?wait=60", [command(f"order-{n}") for n in range(60)]).ok()
    tell(rack, "foreign", {"total": 777})
    review = await_review(server, "foreign_document")

    path = f"drives/{review['evidence']['fn_number']}"
    newer = view(server, path)["archive"]
    older = view(server, path, highest=newer["from"] - 1)["archive"]
    assert older["from"] == older["first_contact"] + 1
    known = sorted(newer["documents"] + older["documents"],
                   key=lambda each: each["fiscal_document_number"])
    assert [(each["fiscal_document_number"], 100 * each["total"]) for each in known] == [
        (formed["number"], formed["total"]) for formed in rack.receipts()]
    assert [each.get("external_id") for each in known[:-1]] == [f"order-{n}" for n in range(60)]
    assert (known[-1]["finding"], known[-1]["review"]) == ("foreign_document", review["id"])

    assert view(server, "map")["slots"] == [["rack1/1", "blocked", "foreign_document"]]
    assert view(server, "slot", name="rack1/1")["state"] == "blocked"
    for absent in ("drives/1", "slot?name=rack9"):
        assert server.operator.get(f"/console/api/{absent}").status == 404


def test_the_trail_and_reviews_are_listed_newest_first_on_request(lab):
    _, server = start(lab)
    server.shop.post("/v1/receipts", {"pool": "main", "external_id": "dropped",
                                      "operation": "cancel"}).ok()
    for n in range(3):
        send(server, f"orphan-{n}", after="dropped")
        decide(server, await_review(server, "predecessor_failed"), "reject")

    for path, query in (("/v1/audit", {}), ("/v1/reviews", {"state": "closed"})):
        oldest = server.operator.get(path, **query).ok()["items"]
        first = server.operator.get(path, order="newest", limit=2, **query).ok()
        rest = server.operator.get(path, order="newest", after=first["next"], **query).ok()
        assert len(oldest) >= 3 and first["items"] + rest["items"] == oldest[::-1]


@pytest.mark.own_store
def test_one_receipts_page_does_not_read_all_the_others_on_postgresql(lab, database):
    server, count = lab.server(config(store=database.url)), 20000
    receipt = send(server, "order-1")
    database.sql(f"""
        INSERT INTO receipts (id, pool, external_id, state) SELECT int8send(n), 'old', n, 3
        FROM generate_series(1, {count}) n;
        INSERT INTO events (at_ms, kind, receipt, version, state, reason, incarnation)
        SELECT 0, 0, sequence, 1, 0, 0, 1 FROM receipts WHERE pool = 'old';
        UPDATE subscriptions SET place = (SELECT max(sequence) FROM events);
        ANALYZE""")

    for _ in range(20):
        server.receipt(receipt["id"])
        view(server, f"receipts/{receipt['id']}")
    server.stop()

    # A connection's counts are in by the time that it has closed.
    wait_until(lambda: database.value("SELECT count(*) FROM pg_stat_activity WHERE datname ="
                                      " current_database() AND pid <> pg_backend_pid()") == 0)
    assert 40 <= database.value("SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_user_tables"
                                " WHERE relname IN ('receipts', 'events')") < 10 * count
