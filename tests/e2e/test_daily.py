"""Each drive's archive is held against the store, and only a true difference opens a review."""

import pytest

from cluster import Cluster
from duty import PATIENT, await_review, await_slot, form, kvit, listed, order, start
from harness import config, wait_until
from ledger import resolve, tell
from receiver import alter, orders
from receiver import send as send_all
from tills import Tills, config_with

OFTEN = {"reconcile_ms": 100}
KIND = "archive_differs"


def drive(server):
    return listed(server, "drives")[0]


def ask(server):
    return server.operator.post(f"/v1/drives/{drive(server)['fn_number']}/reconcile", {}).ok()


def await_end(server):
    return wait_until(lambda: "reconciling" not in (now := drive(server)) and now, "the pass")


def reconcile(server):
    assert ask(server)["reconciling"]
    return await_end(server)


def await_through(server, number):
    wait_until(lambda: drive(server).get("reconciled_through", 0) >= number, f"number {number}")


def number_of(receipt):
    return receipt["document"]["fiscal_document_number"]


def differences(server):
    return [(each["fiscal_document_number"], each["difference"])
            for review in listed(server, "reviews", kind=KIND)
            for each in review["evidence"]["differences"]]


@pytest.mark.own_store
@pytest.mark.parametrize("driver", ["atol", "shtrih"])
def test_a_document_planted_in_what_was_reconciled_is_found_unasked(lab, driver):
    rack = lab.emulator(slots=1, delay_ms=0) if driver == "atol" else Tills(lab)
    server = lab.server(config(rack, **PATIENT | OFTEN) if driver == "atol"
                        else config_with(rack, device=PATIENT, **OFTEN))
    first, last = form(server, "first"), form(server, "last")
    await_through(server, number_of(last))
    assert differences(server) == []
    shift_report = number_of(first) - 1

    tell(rack, "plant", {"number": shift_report, "total": 9900})

    review = await_review(server, KIND)
    [found] = review["evidence"]["differences"]
    assert (found["fiscal_document_number"], found["difference"], found["archive"]["total"]) == (
        shift_report, "unrecorded", 99) and "store" not in found
    assert review["evidence"]["detail"].endswith("store: 0, for 0.00; in the archive: 1, for 99.00")
    form(server, "the slot works")


def test_each_kind_of_difference_is_shown_from_both_sides_and_changes_no_receipt(lab):
    rack, server = start(lab, **PATIENT)
    keys = ["erased", "replaced", "total", "sign", "sound", "invented"]
    erased, replaced, total, sign, sound, invented = made = [form(server, key) for key in keys]
    tell(rack, "erase", {"number": number_of(erased)})
    tell(rack, "plant", {"number": number_of(replaced), "total": 30000})
    alter(server, "UPDATE receipts SET document_total_kopecks = 100 WHERE external_id = 'total'",
          "UPDATE receipts SET document_sign = 7 WHERE external_id = 'sign'",
          "UPDATE receipts SET document_number = 500 WHERE external_id = 'invented'")
    before = [server.receipt(each["id"]) for each in made]

    assert "being reconciled" in kvit(server, "drives", "reconcile", drive(server)["fn_number"])
    assert await_end(server)["reconciled_through"] == number_of(invented)

    assert differences(server) == [
        (number_of(erased), "missing"), (number_of(replaced), "altered"),
        (number_of(total), "altered"), (number_of(sign), "altered"),
        (number_of(invented), "unrecorded"), (500, "missing")]
    review = await_review(server, KIND)
    shown = review["evidence"]["differences"]
    assert (shown[2]["store"]["receipt"], shown[2]["store"]["total"],
            shown[2]["archive"]["total"]) == (total["id"], 1, 300)
    assert shown[4]["archive"]["marker"] == invented["id"].replace("-", "")[:16]
    assert review["evidence"]["detail"] == ("differences: 6; receipts among them in the store: 5,"
                                            " for 1201.00; in the archive: 4, for 1200.00")
    assert ["500", "missing", "store"] in [
        line.split()[:3] for line in kvit(server, "review", review["id"]).splitlines()]
    assert [server.receipt(each["id"]) for each in made] == before
    assert listed(server, "audit")[-1]["action"] == "reconcile"


def test_a_recheck_raises_a_difference_again_and_a_dismissal_does_not(lab):
    rack, server = start(lab, **PATIENT)
    one, other = form(server, "one"), form(server, "other")
    order(server, "pause", "rack1/1")
    tell(rack, "erase", {"number": number_of(one)})
    reconcile(server)
    first = await_review(server, KIND)

    resolve(server, first, "recheck").ok()
    await_end(server)
    second = await_review(server, KIND)
    assert second["id"] != first["id"] and differences(server) == [(number_of(one), "missing")]

    resolve(server, second, "dismiss").ok()
    tell(rack, "erase", {"number": number_of(other)})
    reconcile(server)
    assert differences(server) == [(number_of(other), "missing")]


def test_what_the_slot_protocol_has_shown_and_short_records_are_no_difference(lab):
    rack, server = start(lab, **PATIENT)
    form(server, "before")
    server.stop()
    for _ in range(18):  # more than a block lists
        tell(rack, "foreign", {"total": 100})
    server.start()
    resolve(server, await_review(server, "foreign_document"), "resume").ok()
    last = form(server, "after")
    tell(rack, "shorten")

    done = reconcile(server)

    assert (done["reconciled_through"], done["unreconciled"]) == (number_of(last), 0)
    assert differences(server) == []
    assert kvit(server, "drives").split()[-4:] == [done["reconciled_at"][:10],
                                                   str(number_of(last)), "0", "-"]


@pytest.mark.own_store
@pytest.mark.parametrize("doubt_ms, expected", [(600000, []), (50, ["unreadable"])])
def test_a_register_that_refuses_to_be_read_is_given_as_long_as_a_doubt(lab, doubt_ms, expected):
    rack, server = start(lab, **PATIENT | {"doubt_ms": doubt_ms})
    form(server, "order")
    tell(rack, "set", {"error_code": 55})  # it is busy
    tell(rack, "arm", {"read_error": 7})

    reconcile(server)

    assert [kind for _, kind in differences(server)] == expected


@pytest.mark.own_store
def test_the_list_of_drives_shows_a_pass_that_is_under_way(lab):
    rack, server = start(lab, **PATIENT | {"doubt_ms": 600000})
    form(server, "order")
    reconcile(server)
    assert "reconciling" not in kvit(server, "drives")
    tell(rack, "set", {"error_code": 55})  # it is busy, so the pass cannot end
    tell(rack, "arm", {"read_error": 1000000})

    ask(server)

    assert kvit(server, "drives").split()[-1] == "reconciling"


def test_a_pass_goes_on_after_a_restart_from_where_the_store_has_it(lab):
    rack, server = start(lab, **PATIENT)
    numbers = sorted(map(number_of, send_all(server, *orders(6))))
    for number in numbers[0], numbers[-1]:
        tell(rack, "erase", {"number": number})

    # As if the first span had ended there.
    alter(server, f"UPDATE drives SET pass_stage = 3, pass_is_whole = 1,"
                  f" pass_reached = {numbers[2]}, pass_goal = {numbers[-1]}")

    await_end(server)
    assert differences(server) == [(numbers[-1], "missing")]


def test_what_a_pass_has_skipped_is_read_before_the_next_is_due(lab):
    rack, server = start(lab, **PATIENT)
    numbers = sorted(map(number_of, send_all(server, *orders(4))))
    reconcile(server)
    tell(rack, "plant", {"number": numbers[1], "total": 1})

    # As if that pass had read only the first and the last.
    alter(server, f"UPDATE drives SET reconciled_skipped = 2, compared_number = {numbers[0]}")

    await_review(server, KIND)
    assert await_end(server)["unreconciled"] == 0
    assert differences(server) == [(numbers[1], "altered")]


@pytest.mark.own_store
def test_a_long_archive_is_read_to_its_end_while_receipts_are_formed(lab):
    rack, server = start(lab, **PATIENT)
    last = max(map(number_of, send_all(server, *orders(140))))
    tell(rack, "plant", {"number": last - 1, "total": 1})
    ask(server)

    send_all(server, *orders(30, 140))

    assert await_end(server)["reconciled_through"] >= last
    assert differences(server) == [(last - 1, "altered")]
    assert rack.names() == sorted(orders(170))


@pytest.mark.own_store
def test_another_node_finishes_what_was_asked_of_one_that_has_gone(lab, database):
    rack = lab.emulator(slots=1, delay_ms=0)
    cluster = Cluster.on(lab, database.url, rack, **PATIENT)
    first = cluster.add("a")
    receipt = form(first, "order")
    second = cluster.add("b")
    tell(rack, "erase", {"number": number_of(receipt)})
    first.kill()

    reconcile(second)

    assert differences(second) == [(number_of(receipt), "missing")]


def test_a_body_stays_until_it_is_reconciled_and_its_difference_decided(lab):
    rack, server = start(lab, **PATIENT, retention="1s")
    lost, sound = form(server, "lost"), form(server, "sound")
    wait_until(lambda: server.sql("SELECT pruned_through FROM installation")[0][0]
               >= server.sql("SELECT max(sequence) - 1 FROM events")[0][0], "retention's turn")
    assert "request" in server.receipt(lost["id"])
    tell(rack, "erase", {"number": number_of(lost)})

    reconcile(server)

    wait_until(lambda: "pruned" in server.receipt(sound["id"]))
    assert "request" in server.receipt(lost["id"])
    resolve(server, await_review(server, KIND), "dismiss").ok()
    wait_until(lambda: "pruned" in server.receipt(lost["id"]))


@pytest.mark.own_store
def test_a_drive_that_has_left_tells_what_was_never_compared_and_cannot_be_asked_for(lab):
    _, server = start(lab, **PATIENT)
    form(server, "compared")
    through = reconcile(server)["reconciled_through"]
    form(server, "not compared")
    order(server, "retire", "rack1/1")
    await_slot(server, mode="vacant")
    alter(server, "UPDATE drives SET pass_stage = 1")  # as if it had left in the midst of a pass

    left = drive(server)

    assert "reconciling" not in left
    assert left["unreconciled"] == left["last_document_number"] - through >= 2
    assert "no slot" in kvit(server, "drives", "reconcile", left["fn_number"], status=1)
    assert server.operator.post("/v1/drives/1/reconcile", {}).status == 404
