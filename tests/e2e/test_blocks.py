"""What cannot be explained blocks that slot, and only that slot, until a person decides."""

import pytest

from harness import command, config, wait_until
from ledger import fired, resolve, reviews, slots, tell


def start(lab, slot_count, **settings):
    rack = lab.emulator(slots=slot_count)
    server = lab.server(config(rack, **settings))
    server.wait_for_slots(slot_count)
    return rack, server


def form(server, external_id):
    return server.shop.post("/v1/receipts?wait=60", command(external_id)).ok()


def blocked(server):
    return {name: slot["reason"] for name, slot in slots(server).items()
            if slot["state"] == "blocked"}


def test_a_foreign_receipt_blocks_its_slot_and_no_other_across_a_restart(lab):
    rack, server = start(lab, 3)
    tell(rack, "foreign", {"total": 777}, slot=2)

    assert [form(server, f"before-{n}")["state"] for n in range(6)] == ["done"] * 6
    assert blocked(server) == {"rack1/2": "foreign_document"}

    server.restart(kill=True)
    assert blocked(server) == {"rack1/2": "foreign_document"}
    assert {form(server, f"after-{n}")["slot"] for n in range(12)} <= {"rack1/1", "rack1/3"}
    assert len(rack.receipts()) == 6 + 12 + 1

    [review] = reviews(server)
    assert (review["slot"], review["actions"]) == ("rack1/2", ["resume"])
    assert [document["total"] * 100 for document in review["evidence"]["documents"]] == [777]
    assert resolve(server, review, "retry").status == 422
    assert resolve(server, review, "resume", version=review["version"] + 1).status == 409
    assert resolve(server, review, "resume", version=review["version"]).status == 200
    assert resolve(server, review, "resume").status == 409
    server.wait_for_slots(3)
    assert "rack1/2" in {form(server, f"resumed-{n}")["slot"] for n in range(6)}
    assert reviews(server) == []


def test_an_idle_slot_finds_a_foreign_receipt_by_itself(lab):
    rack, server = start(lab, 2, audit_ms=200)
    tell(rack, "foreign", {"total": 777}, slot=1)

    assert wait_until(lambda: blocked(server)) == {"rack1/1": "foreign_document"}


@pytest.mark.parametrize("faults, kind, document_count", [
    ({"ready_no_result": 1, "short_record": 1}, "lookalike", 1),
    ({"run_twice": 1}, "duplicate", 2),
    ({"drive_swapped": 1}, "other_drive", 1),
])
def test_a_doubt_that_the_archive_cannot_settle_stays_on_its_slot(lab, faults, kind,
                                                                  document_count):
    rack, server = start(lab, 1)
    tell(rack, "arm", faults)
    receipt = server.shop.post("/v1/receipts", command("doubt")).json

    server.wait_for_state(receipt["id"], "review")
    [review] = reviews(server)
    assert (review["kind"], review["receipt"]) == (kind, receipt["id"])
    assert review["actions"] == {"lookalike": ["recheck", "confirm", "disown"],
                                 "duplicate": ["recheck", "confirm"],
                                 "other_drive": ["recheck", "write_off"]}[kind]
    assert resolve(server, review, "resume").status == 422

    resolve(server, review, "recheck").ok()
    wait_until(lambda: [each["kind"] for each in reviews(server)] == [kind], "the block again")
    server.restart()
    assert blocked(server) == {"rack1/1": kind}
    assert server.receipt(receipt["id"])["state"] == "review"
    assert rack.names() == ["doubt"] * document_count


def test_a_drive_that_reuses_a_number_does_not_get_the_receipt_again(lab):
    rack, server = start(lab, 1)
    form(server, "first")
    tell(rack, "wind_back", {"documents": 1})

    server.wait_for_state(server.shop.post("/v1/receipts", command("second")).json["id"], "review")

    assert blocked(server) == {"rack1/1": "number_went_back"}
    assert rack.names() == ["first", "second"]


def test_a_new_drive_is_taken_on_only_when_an_operator_says_so(lab):
    rack, server = start(lab, 1, audit_ms=200)
    old = form(server, "old")["document"]
    tell(rack, "swap")
    assert wait_until(lambda: blocked(server)) == {"rack1/1": "other_drive"}

    resolve(server, reviews(server)[0], "resume").ok()

    assert form(server, "new")["document"]["fn_number"] != old["fn_number"]
    assert form(server, "old")["document"] == old


def test_a_drive_of_another_inn_gets_no_document(lab):
    rack = lab.emulator(slots=1, inn="123456789047")
    before = rack.journal()
    server = lab.server(config(rack))
    server.shop.post("/v1/receipts", command("order")).ok()

    assert wait_until(lambda: blocked(server)) == {"rack1/1": "wrong_inn"}
    assert rack.journal() == before


def test_one_drive_at_two_addresses_is_worked_once(lab):
    rack = lab.emulator(slots=1)
    settings = config(rack, rack)
    settings['device "rack2"']["url"] = rack.url.replace("127.0.0.1", "localhost")
    server = lab.server(settings)

    assert list(wait_until(lambda: blocked(server)).values()) == ["drive_in_use"]
    assert len({form(server, f"order-{n}")["slot"] for n in range(4)}) == 1


@pytest.mark.parametrize("action, state, names", [("retry", "done", ["next", "poison"]),
                                                  ("reject", "failed", ["next"])])
def test_a_poison_receipt_steps_aside_for_an_operator(lab, action, state, names):
    rack, server = start(lab, 1, attempts_max=3)
    tell(rack, "arm", {"error_without_document": 3})
    poison = server.shop.post("/v1/receipts", command("poison")).json

    assert form(server, "next")["state"] == "done"
    assert fired(rack)["error_without_document"] == 3
    [review] = reviews(server)
    assert (review["kind"], review["actions"]) == ("poison", ["retry", "reject"])

    resolve(server, review, action).ok()
    assert server.wait_for_state(poison["id"])["state"] == state
    assert rack.names() == names
