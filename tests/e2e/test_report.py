"""kvit report: exact figures in every grouping, whatever made a receipt done."""

import csv
import datetime
import json
import random
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from decimal import Decimal

import pytest

from duty import await_calm, await_review, confirm, form, kvit, numbers, send, start, strand
from harness import BINARY, SHOP_TOKEN, command, config, wait_until
from ledger import all_receipts, resolve, tell
from test_pool_names import pools
from test_restore import begin, release, restore

D = Decimal
EPOCH = datetime.date(1970, 1, 1)


def report(server, *arguments):
    """Each row as a tuple of its values."""
    text = kvit(server, "report", "--json", *arguments)
    return [tuple(row.values()) for row in json.loads(text, parse_float=Decimal)["items"]]


def await_folded(server):
    wait_until(lambda: server.sql("SELECT 1 FROM installation WHERE folded_through ="
                                  " (SELECT max(sequence) FROM events)"), "the totals to catch up")


def edit_store(server, script):
    """While the server is stopped."""
    if server.database is not None:
        server.database.sql(script)
        return
    with closing(sqlite3.connect(server.store_path)) as store:
        store.executescript(script)


def sell(server, external_id, items, payments, operation="sell", pool="main", **more):
    body = command(external_id, pool, operation)
    body["receipt"] |= {
        "items": [{"name": "Чай", "price": price, "quantity": 1, "vat": {"type": rate}}
                  for rate, price in items],
        "payments": [{"type": kind, "sum": paid} for kind, paid in payments.items()], **more}
    if not items:
        del body["receipt"]["items"]
    receipt = server.shop.post("/v1/receipts?wait=60", body).ok()
    assert receipt["state"] == "done", receipt
    return receipt


def test_each_split_adds_up_and_outlives_the_bodies(lab):
    rack, server = start(lab, "--format", "1.05", timeout_ms=60000)
    sell(server, "mixed", [("vat22", 61), ("vat22", 61), ("vat10", 110), ("none", 5)],
         {0: 37, 1: 200})
    sell(server, "kopecks dropped", [("vat122", D("100.99"))], {2: 100}, total=100)
    sell(server, "refund", [("vat22", 61)], {1: 61}, "sell_refund")
    sell(server, "payout", [("vat0", 7)], {3: 3, 4: 4}, "buy")
    sell(server, "no items", [], {0: 130}, "sell_correction",
         correction_info={"type": "self", "base_date": "01.01.2025"},
         vats=[{"type": "vat22", "sum": 22}, {"type": "none", "sum": 8}])
    send(server, "never formed", after="nothing")
    serial = rack.receipts()[0]["serial"]

    def check():
        assert report(server, "--by", "operation") == [
            ("sell", 2, 337, D("50.21"), 337), ("sell_correction", 1, 130, 22, 130),
            ("sell_refund", 1, 61, 11, -61), ("buy", 1, 7, 0, -7)]
        assert [row[:5] for row in report(server, "--by", "vat")] == [
            ("sell", "unstated", 1, D("-0.99"), 0), ("sell", "vat10", 1, 110, 10),
            ("sell", "none", 1, 5, 0), ("sell", "vat22", 1, 122, 22),
            ("sell", "vat122", 1, D("100.99"), D("18.21")),
            ("sell_correction", "unstated", 1, 122, 0), ("sell_correction", "none", 1, 8, 0),
            ("sell_correction", "vat22", 1, 0, 22),
            ("sell_refund", "vat22", 1, 61, 11), ("buy", "vat0", 1, 7, 0)]
        assert [row[:4] for row in report(server, "--by", "payment")] == [
            ("sell", "cash", 1, 37), ("sell", "cashless", 1, 200), ("sell", "prepaid", 1, 100),
            ("sell_correction", "cash", 1, 130), ("sell_refund", "cashless", 1, 61),
            ("buy", "credit", 1, 3), ("buy", "barter", 1, 4)]
        for by in ("operation", "vat", "payment", "day,vat"):
            assert [tuple(each for each in row if each != serial)
                    for row in report(server, "--by", f"drive,{by}")] == report(server, "--by", by)

    check()
    await_folded(server)
    server.stop()
    edit_store(server, "DELETE FROM bodies WHERE receipt IN (SELECT sequence FROM receipts WHERE"
               " state = 3); DELETE FROM events WHERE kind = 0 AND state = 3")
    server.start()
    check()
    assert [line.split() for line in kvit(server, "report").splitlines()[-7:]] == [
        ["IN", "ALL", "RECEIPTS", "SUM", "VAT"], ["sell", "2", "337.00", "50.21"],
        ["sell_correction", "1", "130.00", "22.00"], ["sell_refund", "1", "61.00", "11.00"],
        ["buy", "1", "7.00", "0.00"], [], "money in less money out: 399.00".split()]


def test_the_day_is_the_documents_own(lab):
    rack = lab.emulator(slots=1)
    tell(rack, "set", {"clock_skew_s": 40 * 24 * 3600})
    server = lab.server(config(rack, timeout_ms=60000))
    receipt = form(server, "ahead")
    day = receipt["document"]["receipt_datetime"][:10]

    assert day != receipt["accepted_at"][:10]
    assert report(server, "--by", "drive,day,pool", "--month", day[:7]) == [
        (day, "main", receipt["document"]["fn_number"], "sell", 1, 300, D("54.10"), 300)]
    assert "no receipt" in kvit(server, "report", "--to", receipt["accepted_at"][:10])


def test_a_receipt_that_an_operator_confirms_is_counted_on_its_documents_day(lab):
    rack, server, receipt, _ = strand(lab, is_formed=True)
    [drive] = server.operator.get("/v1/drives").ok()["items"]
    kvit(server, "drives", "write-off", drive["fn_number"], "--comment", "burnt")
    confirm(server, await_review(server, "written_off"), 900, fiscal_document_attribute=5,
            receipt_datetime="2026-12-31T23:59:00+12:00").ok()

    assert report(server, "--by", "day,vat") == [
        ("2026-12-31", "sell", "vat22", 1, 300, D("54.10"), 300)]


def test_documents_adopted_after_a_restore_count_once_and_as_they_were_formed(lab):
    rack, server = begin(lab)
    form(server, "late")
    form(server, "changed")
    restore(server, rack)
    release(server)
    form(server, "late")
    form(server, "changed", price=1)

    assert report(server, "--by", "vat") == [
        ("sell", "unstated", 1, 300, 0, 300), ("sell", "vat22", 2, 600, D("108.20"), 600)]


def test_a_reversal_has_a_row_of_its_own_and_moves_no_money(lab):
    rack, server = start(lab, "--format", "1.05", timeout_ms=60000)
    tell(rack, "arm", {"run_twice": 1})
    send(server, "twice")
    block = await_review(server, "duplicate")
    confirm(server, block, numbers(block)[0]).ok()
    resolve(server, await_review(server, "repair"), "approve").ok()
    await_calm(server)
    form(server, "a true refund", operation="sell_refund", price=5)

    assert report(server, "--by", "operation") == [
        ("sell", 1, 300, D("54.10"), 300), ("sell_refund", 1, 10, D("1.80"), -10),
        ("sell_refund", True, 1, 300, D("54.10"), 0)]
    assert "sell_refund (reversal)" in kvit(server, "report")
    assert "Возврат прихода (отмена дубля)" in kvit(server, "report", "--csv")


def test_an_account_sees_its_own_pools_and_the_csv_suits_excel(lab):
    rack = lab.emulator()
    settings = pools(rack, main=["rack1/1"], **{"1e5": ["rack1/2"]})
    settings['account "other"'] = {"token": SHOP_TOKEN + "-2", "pools": ["main"]}
    server = lab.server(settings)
    form(server, "ours")
    refund = sell(server, "theirs", [("vat105", D("1234.5"))], {1: D("1234.5")}, "sell_refund",
                  "1e5")["document"]

    assert [row[0] for row in report(server, "--by", "pool")] == ["1e5", "main"]
    assert report(server, "--by", "operation", "--account", "other") == [
        ("sell", 1, 300, D("54.10"), 300)]
    assert "no such pool" in kvit(server, "report", "--account", "other", "--pool", "1e5", status=1)

    text = subprocess.run([BINARY, "report", "--config", server.config_path, "--csv", "--pool=1e5",
                           "--by=day,pool,drive,vat"], capture_output=True, check=True).stdout
    day = ".".join(reversed(refund["receipt_datetime"][:10].split("-")))
    assert text.decode() == (
        "\ufeffДень;Пул;Накопитель;Операция;Ставка;Чеков;Сумма;В том числе НДС;Сумма со знаком\r\n"
        f"{day};'1e5;ФН {refund['fn_number']};Возврат прихода;НДС 5/105;1;1234,50;58,79;-1234,50"
        "\r\n")

    # Nothing that a store may hold becomes a formula, or a second cell.
    server.stop()
    edit_store(server, "UPDATE pools SET name = '=1+1;@A1', is_retired = 1 WHERE name = '1e5';"
               + "".join(f"UPDATE {table} SET pool = '=1+1;@A1' WHERE pool = '1e5';"
                         for table in ("receipts", "totals")))
    server.configure(pools(rack, main=["rack1/1"]))
    rows = csv.reader(kvit(server.start(), "report", "--csv", "--by=pool").splitlines(),
                      delimiter=";")
    assert [row[0] for row in rows][1:] == ["'=1+1 @A1", "main"]


def test_any_range_of_a_long_history_agrees_with_the_receipts(lab):
    """The receipts are copies of one, written straight into the store."""
    rack, server = start(lab, timeout_ms=60000)
    form(server, "pattern")
    [today] = [each["document"]["receipt_datetime"][:10] for each in all_receipts(server.shop)]
    server.stop()
    count, first_s, step_s, drives = 18000, 1_400_000_000, 11003, 300
    edit_store(server, f"""
        WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers
                                       WHERE n < {count})
        INSERT INTO receipts (sequence, id, pool, external_id, operation, total_kopecks, state,
            drive, document_time_s, document_operation, document_total_kopecks)
        SELECT n, {"int4send(n)" if server.database else "n"}, 'main', 'copy', 1, n, 3,
            2 + n % {drives}, {first_s} + n * 7 % {count} * {step_s}, 1 + n % 7 / 6, n FROM numbers;
        INSERT INTO drives (id, serial, first_number, last_number, inn, pace_number, pace_ms)
        SELECT DISTINCT drive, 'fn' || drive, 1, 1, '1', 0, 0 FROM receipts WHERE drive > 1;
        INSERT INTO events (at_ms, kind, receipt, version, state, reason, incarnation)
        SELECT 1, 0, sequence, 3, 3, 0, 1 FROM receipts WHERE sequence > 1 ORDER BY sequence;
        UPDATE subscriptions SET place = (SELECT max(sequence) FROM events)""")
    truth = [(str(EPOCH + datetime.timedelta(seconds=first_s + n * 7 % count * step_s)),
              f"fn{2 + n % drives}", ("sell", "sell_refund")[n % 7 // 6], n)
             for n in range(2, count + 1)]
    days = sorted({day for day, *_ in truth})
    assert days[-1] < today
    chance = random.Random(8)

    def check(by, first, last):
        expected = Counter()
        for day, drive, operation, kopecks in truth:
            if first <= day <= last:
                keys = {"day": day, "month": day[:7], "drive": drive, "operation": operation}
                heading = tuple(keys[word] for word in by)
                expected.update({(*heading, "n"): 1, (*heading, "sum"): D(kopecks) / 100})
        rows = report(server, "--by", ",".join(by), "--from", first, "--to", last)
        assert len(rows) * 2 == len(expected)
        assert {(*row[:-4], key): figure for row in rows
                for key, figure in zip(("n", "sum"), row[-4:])} == expected

    server.start()
    check(["day", "operation"], days[0], days[-1])  # while they are being folded
    await_folded(server)
    assert server.shop.get("/v1/report", by="day").ok()["next"] is not None
    assert len(server.shop.get("/v1/report", by=["day", "drive"]).ok()["items"]) < 100
    check(["day", "operation"], days[0], days[-1])
    for by in ([], ["month"], ["drive"], ["month", "drive"], ["day", "drive"]):
        for first, last in [("2016-02-01", "2016-02-29"), ("2016-01-31", "2016-04-01"),
                            sorted(chance.sample(days, 2))]:
            check([*by, "operation"], first, last)


@pytest.mark.own_store
def test_two_nodes_fold_each_receipt_once(lab, database):
    rack = lab.emulator()
    nodes = [lab.server(config(rack, store=database.url, timeout_ms=60000)) for _ in range(2)]
    for n in range(6):
        form(nodes[n % 2], f"order-{n}")

    await_folded(database)
    assert report(nodes[0], "--by", "operation") == [("sell", 6, 1800, D("324.60"), 1800)]


def test_damaged_totals_are_not_passed_off_as_figures(lab):
    server = lab.server(config())
    server.stop()
    edit_store(server, "INSERT INTO totals VALUES ('main', 0, 20000, 0, 'abc')")

    assert "damaged" in kvit(server.start(), "report", status=1)


def test_bad_parameters_are_named(lab):
    server = lab.server(config())
    for query, name in [({"by": "hour"}, "by"), ({"by": ["vat", "payment"]}, "by"),
                        ({"from": "2027-02-30"}, "from"), ({"to": "31.01.27"}, "to"),
                        ({"from": "2027-01-02", "to": "2027-01-01"}, "to")]:
        reply = server.shop.get("/v1/report", **query)
        assert (reply.status, reply.json["errors"][0]["pointer"]) == (400, f"/{name}")
    for flags in (["--by=hour"], ["--by=vat,payment"], ["--by=day,month"], ["--from=01/02/2027"],
                  ["--to=31.01.27"], ["--month=2027-13"], ["--month=2027-01", "--to=2027-01-05"],
                  ["--from=2027-01-02", "--to=2027-01-01"], ["--csv", "--json"]):
        assert flags[0].split("=")[0] in kvit(server, "report", *flags, status=2)
