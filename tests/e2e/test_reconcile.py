"""kvit reconcile: every difference is named, and no file is misread in silence."""

import datetime
import json
from decimal import Decimal

import pytest

from duty import form, send, start
from harness import SHOP_TOKEN, command, config
from test_pool_names import pools
from test_report import edit_store

SAME, FAILED, MISUSED, DIFFERENT = 0, 1, 2, 3
D = Decimal


def reconcile(server, content, *flags, status, zone="UTC"):
    (server.lab.directory / "orders.csv").write_bytes(
        content if isinstance(content, bytes) else content.encode())
    result = server.lab.run("reconcile", "orders.csv", "--config", server.config_path, *flags,
                            environment={"TZ": zone})
    assert result.returncode == status, (content[:200], result)
    assert status not in (FAILED, MISUSED) or result.stdout == ""
    return result.stdout + result.stderr


def outcome(server, content, *flags, status=DIFFERENT, **more):
    return json.loads(reconcile(server, content, "--json", *flags, status=status, **more),
                      parse_float=Decimal)


def findings(server, content, *flags, **more):
    return [(item["kind"], item["external_id"], *item.get("differences", []))
            for item in outcome(server, content, *flags, **more)["items"]]


def as_read(server, content, *flags):
    """On a server without receipts every order is missing, and so is told back."""
    return [(item["external_id"], item["order"].get("total"), item["order"].get("operation"))
            for item in outcome(server, content, *flags)["items"]]


def accept_at(server, **times):
    """Has those receipts accepted at other times."""
    server.stop()
    edit_store(server, "".join(
        f"UPDATE receipts SET accepted_ms = {datetime.datetime.fromisoformat(at).timestamp():.0f}"
        f"000 WHERE external_id LIKE '{name}';" for name, at in times.items()))
    server.start()


@pytest.fixture
def empty(lab):
    return lab.server(config())


# Differences

def test_an_order_that_kvit_never_got_is_found_among_other_differences(lab):
    _, server = start(lab, timeout_ms=60000)
    for name in ("same", "dearer", "not in the file", "заказ/7&8", "twice"):
        form(server, name)
    for name in ("refund", "sold, they say"):
        form(server, name, operation="sell_refund")
    for name in ("waiting", "cancelled", "cancelled, and not in the file"):
        send(server, name, after="nothing")
    for name in ("cancelled", "cancelled, and not in the file", "cancelled early"):
        server.shop.post("/v1/receipts", {"pool": "main", "external_id": name,
                                          "operation": "cancel"}).ok()
    accept_at(server, **{"%": "2027-01-04T12:00+00:00"})
    text = ("Номер заказа;Сумма\nsame;300\nforgotten;12,50\ndearer;300,01\nзаказ/7&8;300\n"
            "twice;300\nrefund;-300\nsold, they say;300\nwaiting;300\ncancelled;1\n"
            "cancelled early;300\ntwice;300\nnothing;5\n")

    assert findings(server, text) == [
        ("missing", "forgotten"), ("differing", "dearer", "sum"),
        ("differing", "sold, they say", "operation"), ("differing", "waiting", "state"),
        ("differing", "cancelled", "sum", "state"), ("differing", "cancelled early", "state"),
        ("repeated", "twice"), ("missing", "nothing"), ("extra", "not in the file")]
    assert ("differing", "sold, they say", "operation") not in findings(
        server, text, "--operation=any")
    lines = [" ".join(line.split()) for line in
             reconcile(server, text, status=DIFFERENT).splitlines()]
    assert {"missing main forgotten 3 sell 12.50 - -",
            "differing main dearer 4 sell 300.01 sell 300.00 done sum",
            "repeated main twice 12 sell 300.00 sell 300.00 done first on line 6",
            "extra main not in the file - - sell 300.00 done -",
            'columns: id in 1 "Номер заказа", sum in 2 "Сумма"'} <= set(lines)
    assert lines[-1] == "orders: 12; 4 matched, 2 missing, 1 extra, 5 differing, 1 repeated"
    assert "1 matched" in reconcile(server, "id,sum\nsame,300", "--from=2027-01-01",
                                    "--to=2027-01-03", status=SAME)


def test_the_period_of_extras_comes_from_the_flags_the_dates_or_the_receipts(empty):
    times = {"a": "2027-01-01T20:59+00:00", "b": "2027-01-01T21:00+00:00",
             "c": "2027-01-02T12:00+00:00", "d": "2027-01-02T21:00+00:00"}
    for name in times:
        send(empty, name)
    accept_at(empty, **times)

    def extras(content, *flags, **more):
        return "".join(name for kind, name, *_ in findings(empty, content, *flags, **more)
                       if kind == "extra")

    assert extras("id;sum\nc;300") == "d"
    assert extras("id;sum\nc;300", zone="MSK-3") == "b"
    assert extras("id;sum\nc;300", "--from=01.01.2027") == "abd"
    assert extras("id;sum;date\nc;300;01.01.2027") == "ab"
    assert extras("id;sum;date\nc;300;2027-01-02T21:30Z", zone="MSK-3") == "d"
    assert extras("id;sum;date\nc;300;?", "--from=2027-01-02", "--to=2027-01-02") == "d"
    assert extras("id;sum\n", "--from=1970-01-01", "--to=9999-12-30") == "abcd"
    assert "not looked for" in reconcile(empty, "id;sum\nz;1", status=DIFFERENT)
    assert "before it begins" in reconcile(empty, "id;sum\nc;1", "--to=2026-01-01", status=FAILED)


def test_the_pool_comes_from_the_flag_a_column_or_the_ids_and_is_the_accounts_own(lab):
    settings = pools(main=[], second=[])
    settings['account "other"'] = {"token": SHOP_TOKEN + "-2", "pools": ["main"]}
    server = lab.server(settings)
    for pool, name in [("main", "both"), ("second", "both"), ("second", "own")]:
        send(server, name, pool=pool)
    accept_at(server, **{"%": "2027-01-04T12:00+00:00"})

    def found(content, *flags):
        return [(item["kind"], item["pool"], item["external_id"])
                for item in outcome(server, content, *flags)["items"]]

    assert found("id;sum\nown;300") == [("differing", "second", "own"), ("extra", "second", "both")]
    assert "give --pool" in reconcile(server, "id;sum\nboth;300", status=FAILED)
    assert "give --pool" in reconcile(server, "id;sum\nnone;300", status=FAILED)
    with_pools = "id;sum;pool\nboth;300;main\nboth;300;second\n"
    assert found(with_pools) == [("differing", "main", "both"), ("differing", "second", "both"),
                                 ("extra", "second", "own")]
    assert found(with_pools, "--pool=main") == [("differing", "main", "both")]
    assert found("id;sum\nown;300", "--account=other") == [("missing", "main", "own")]
    assert 'line 3: the account has no pool "second"' in reconcile(
        server, with_pools, "--account=other", status=FAILED)
    assert "no pool" in reconcile(server, with_pools, "--account=other", "--pool=second",
                                  status=FAILED)


def test_an_id_that_a_spreadsheet_has_changed_is_pointed_out(empty):
    changed = {"7": "007", "1 001": "1001", "42,00": "42", "1234567890123450": "1234567890123456"}
    for name in changed.values():
        send(empty, name)

    items = outcome(empty, "id;sum\n" + "".join(f"{name};300\n" for name in [*changed, "8", "x"]),
                    "--from=2000-01-01", "--to=2999-01-01")["items"]

    assert {item["external_id"]: item["similar"] for item in items if "similar" in item} == changed


@pytest.mark.parametrize("flags", [[], ["--from=2000-01-01", "--to=2999-01-01"]])
def test_a_file_of_many_requests_and_many_buffers(empty, flags):
    names = [f"заказ-{n}" for n in range(2500)]
    for first in range(0, len(names), 1000):
        empty.shop.post("/v1/receipts/batch", list(map(command, names[first:first + 1000]))).ok()
    accept_at(empty, **{"%": "2027-01-04T12:00+00:00"})
    text = "Заказ\tСумма\r\n" + "".join(f"{name}\t300\r\n" for name in [*names[1:], "lost"])

    for encoding in ("utf-8", "utf-16"):
        result = outcome(empty, text.encode(encoding), *flags)
        assert [item["differences"] for item in result["items"][:-2]] == [["state"]] * 2499
        assert [(item["kind"], item["external_id"], item.get("order", {}).get("line"))
                for item in result["items"][-2:]] == [("missing", "lost", 2501),
                                                      ("extra", names[0], None)]


# Files

ORDERS = [("А-1", D("1234.50"), "sell"), ("007", 20, "sell_refund")]
RUSSIAN = "Номер заказа;Сумма, руб.\r\nА-1;1\u00a0234,50\r\n007;-20\r\n"


def test_the_same_orders_however_they_are_saved(empty):
    for content, *flags in [
        (RUSSIAN,), ("\ufeff" + RUSSIAN,), (RUSSIAN.encode("utf-16"),),
        (("\ufeff" + RUSSIAN).encode("utf-16-be"),), (RUSSIAN.replace("\r\n", "\r") + "\x1a",),
        (RUSSIAN.encode("cp1251"), "--encoding=CP1251"), ("\ufeff" + RUSSIAN, "--encoding=CP1251"),
        ("№ п/п;Заказ;Сумма\n1;2;3\n1;А-1;1234,5\n2;007;-20\n",),
        ('Order #,Total Price\nА-1,1234.5\n007,-20\n',),
        (RUSSIAN.upper().replace(";", "\t"),), ("sep=|\n" + RUSSIAN.replace(";", "|"),),
        ('EXTERNAL_ID,Total\nА-1,"1,234.50"\n="007",(20.00)',),
        ('"id";"Order ID";"Amount (RUB)";"Type"\n1;"А-1";1234.5;Sale\n2;"=""007""";20;REFUND',),
        ('Реестр заказов ООО "Ромашка", январь;;;\n;;;\n\n№;Покупатель;№ заказа;Сумма;\n'
         '1;ООО "Луч";А-1 ;1 234,50 ₽;\n;;;\n№;Покупатель;№ заказа;Сумма;\n'
         '2;"две\nстроки; ""да""";007;−20,00р.;;\nИтого:;;2;1 214,50\n\nБухгалтер;;Иванова\n',),
        ("Заказ;Сумма\nА-1;1234,5\nИтого за день;1234,5\n007;-20\n;1214,5\n",),
        ("Клиент;Заказ;Сумма\nTotal;А-1;1234,5\nTotal Ltd;007;-20\n",),
        ("Счёт;Итого;К уплате\nА-1;1;1234,5\n007;1;-20", "--id-column=СЧЕТ", "--sum-column=3"),
        ("\n1234.5,А-1\n-20,007\n", "--id-column=2", "--sum-column=1"),
    ]:
        assert as_read(empty, content, *flags) == ORDERS, content
    for bare in [("id;Цена\ntotal-1;5\nb;6\n", "--sum-column=none"),
                 ("Январь\nexternal_id\ntotal-1\nb\n",)]:
        assert as_read(empty, *bare) == [("total-1", None, None), ("b", None, None)]
    assert as_read(empty, "n;id;sum\n1;Р№1;3\n1;2;3\n".encode("cp1251"), "--encoding=CP1251") == [
        ("Р№1", 3, "sell"), ("2", 3, "sell")]
    assert '"external_id":"a"' in empty.lab.run(
        "reconcile", "-", "--json", "--config", empty.config_path, stdin="id;sum\na;1").stdout


def test_sums_and_dates_in_their_spellings(empty):
    sums = {"0": 0, ",5": "0.5", "1.234,56": "1234.56", "1'234'567.8": "1234567.8", "+7": 7,
            "1,234,567": 1234567, "1\u202f234": 1234, "RUB 5": 5, "5 руб.": 5, "0,120": "0.12",
            "1234,500": "1234.5", "300.00000000000006": 300, "₽-5": 5, "5-": 5, "-₽5": 5,
            "1,23450E+03": "1234.5"}
    text = "id;sum\n" + "".join(f"o{n};{each}\n" for n, each in enumerate(sums))
    assert [total for _, total, _ in as_read(empty, text)] == list(map(D, sums.values()))
    assert as_read(empty, "id;sum\na;1,230", "--decimal=comma") == [("a", D("1.23"), "sell")]
    assert as_read(empty, "id;sum\na;1,230", "--decimal=point") == [("a", 1230, "sell")]

    def period(dates, *flags):
        text = "id;sum;Дата\n" + "".join(f"o{n};1;{each}\n" for n, each in enumerate(dates))
        return [time[:10] for time in outcome(empty, text, *flags)["period"].values()]

    assert period(["13.02.2027", "13.2.27 9:05", "2027-02-13 23:59:59", "2027/2/13", "20270213",
                   "13/02/2027", "2/13/2027 11:00 PM", "13 февраля 2027 г.", "13-Feb-27", "46431",
                   "February 13th, 2027", "46431,75", "", "2027-02-14T01:00:00.123+03:00",
                   "14.02.2027 02:59 МСК"]) == ["2027-02-13", "2027-02-14"]
    assert period(["01/02/2027"], "--date-order=dmy")[0] == "2027-02-01"
    assert period(["01/02/27"], "--date-order=mdy")[0] == "2027-01-02"


def test_what_is_ambiguous_or_broken_is_refused_with_its_line_and_cause(empty):
    head = "id;sum;date;operation\r\nfine;1\r\n"
    for content, words, *flags in [
        (head + "a;1,234", 'line 3: the sum "1,234" may have a fraction or thousands; give --dec'),
        (head + "a;150.000", "give --decimal"), (head + "a;1.5", "not a sum", "--decimal=comma"),
        (head + "a;1,2345", "fraction of a kopeck"), (head + "a;1,5E+06", "rounded"),
        (head + "a;12 34", "not a sum"), (head + "a;$5", "not a sum in roubles"),
        (head + "a;15.янв", "not a sum"), (head + "a;1.2.3", "not a sum"),
        (head + "a;" + "9" * 30, "more than"), (head + "a;", "line 3: the sum is empty"),
        (head + ";5", "line 3: the id is empty"), (head + "я" * 129 + ";5", "128"),
        (head + "1,2E+15;5", 'line 3: the id "1,2E+15" is a number that a spreadsheet has rounded'),
        (head + "a;1;01/02/2027", "--date-order"), (head + "a;1;30.02.2027", "not a date"),
        (head + "a;1;;доставка", "--operation-column none"), (head + "a;-1;;sell", "negative"),
        (head + 'x;1;"\n"\n\ny;?\nz;?', "line 7"), (head + '"a;1\nb;2\n', "line 3: a cell starts"),
        (head + '"a" b;1\n"c";2\n', "line 3: a cell starts"), (head + "a" * 300_000, "256 KiB"),
        (head + "Итого;1\na;\nb;1", "line 4: the sum is empty"),
        ("id;sum;vat\na;6;1\nid;vat;sum\nb;1;6", 'line 3: the sum "vat"'),
        ("id,sum\na,150,50", "line 2 has 3 cells"), ("id,sum,note\na,150,50,", "line 2 has 4"),
        ((head + "я;1").encode("cp1251"), "line 3 is not UTF-8 text; give the file's --encoding"),
        (RUSSIAN.encode("cp1251"), "CP1251"), (head.encode("utf-16-le"), "--encoding"),
        (head.encode() + b"a;1\xd0", "line 3"), (head, "no encoding", "--encoding=nothing"),
        (head.encode() + b"\xf6\x9b\x92\x9a;1", "line 3 is not UTF-8"),
        (b"PK\3\4...", "save the sheet as CSV"), ("", "--id-column"), ("a;1\n", "--id-column"),
        ("id;sum\n", "no orders"), ("id;Цена\na;1", "--sum-column"), ("Чек;sum\na;1", "--id-col"),
        ("id;\na;1", "--sum-column"), ("Заказ\nid;Цена\na;1", "--sum-column"),
        ("id;Сумма;Итого\na;1;1", "choose with --sum-column"), ("\n" * 100 + head, "first 100"),
        (head, 'no column "day" for --date-column', "--date-column=day"),
    ]:
        assert words in reconcile(empty, content, *flags, status=FAILED), content[:200]
    assert reconcile(empty, head + "a;?\n" * 99, status=FAILED).count("not a sum") == 20


def test_mistakes_in_the_arguments_and_a_server_that_is_down(lab, empty):
    for flag in ("--decimal=dot", "--date-order=ymd", "--operation=gift", "--id-column=none",
                 "--from=yesterday"):
        assert flag.split("=")[0] in reconcile(empty, RUSSIAN, flag, status=MISUSED)
    assert "No such file" in lab.run("reconcile", "absent.csv").stderr
    assert "Is a directory" in lab.run("reconcile", ".").stderr
    empty.stop()
    assert "cannot reach" in reconcile(empty, RUSSIAN, status=FAILED)
