"""Reviews with their actions, and the list that they stand in. See also test_blocks.py."""

import json

import pytest

from duty import (BRISK, PATIENT, WATCHFUL, await_calm, await_review, await_reviews, await_slot,
                  confirm, forge, form, kvit, listed, numbers, order, send, start, strand)
from harness import command, config, wait_until
from ledger import assert_formed_once, resolve, slots, tell

NO_WORD = {"ready_no_result": 1, "short_record": 1}  # formed, with nothing to prove whose it is


def pointers(reply):
    assert reply.status == 422, reply
    return [error["pointer"] for error in reply.json["errors"]]


# Blocks

def test_a_lookalike_is_confirmed_by_naming_its_document(lab):
    rack, server = start(lab)
    tell(rack, "arm", NO_WORD)
    receipt = send(server, "doubt")
    review = await_review(server, "lookalike")
    [truth] = rack.receipts()
    assert review["evidence"]["archive"]["last_document_number"] == truth["number"]
    assert review["evidence"]["store"]["last_document_number"] == truth["number"] - 1

    shown = kvit(server, "review", review["id"])
    assert all(word in shown for word in ("STORE", "ARCHIVE", "candidate", "formed twice"))
    assert pointers(resolve(server, review, "confirm")) == ["/document"]
    assert pointers(confirm(server, review, truth["number"] - 1)) == ["/document"]
    assert pointers(confirm(server, review, truth["number"], fn_number="0" * 16)) == ["/document"]
    assert pointers(resolve(server, review, "disown", document={})) == ["/document"]
    kvit(server, "review", review["id"], "--action", "confirm", "--document", truth["number"],
         "--version", review["version"], "--comment", "the OFD has it")

    assert server.wait_for_state(receipt["id"])["document"]["fiscal_document_attribute"] == (
        truth["sign"])
    form(server, "next")
    assert rack.names() == ["doubt", "next"] and listed(server, "reviews") == []


def test_a_lookalike_that_is_disowned_is_somebody_elses(lab):
    rack, server = start(lab)
    tell(rack, "foreign", {"total": 30000})
    tell(rack, "arm", {"error_without_document": 1})
    receipt = send(server, "doubt")

    resolve(server, await_review(server, "lookalike"), "disown").ok()

    document = server.wait_for_state(receipt["id"])["document"]
    _, ours = rack.receipts()
    assert (ours["items"][0]["name"], ours["number"]) == (
        "doubt", document["fiscal_document_number"])
    await_calm(server)


def test_a_lookalike_beside_the_receipts_own_document_is_no_candidate(lab):
    rack, server = start(lab, audit_ms=3600000, **PATIENT)
    form(server, "opens the shift")
    tell(rack, "foreign", {"total": 30000})
    form(server, "own")

    review = await_review(server, "foreign_document")

    assert [each["candidate"] for each in review["evidence"]["documents"]] == [False]


def test_a_ruling_does_not_cover_what_the_operator_has_not_seen(lab):
    rack, server = start(lab)
    tell(rack, "foreign", {"total": 30000})
    tell(rack, "arm", {"error_without_document": 1})
    receipt = send(server, "doubt")
    review = await_review(server, "lookalike")
    tell(rack, "foreign", {"total": 30000})

    resolve(server, review, "disown").ok()

    assert numbers(review)[0] + 1 in numbers(await_review(server, "lookalike"))
    assert server.receipt(receipt["id"])["state"] == "review" and "doubt" not in rack.names()


def test_a_duplicate_beside_a_lookalike_can_be_disowned_and_is_still_repaired(lab):
    rack, server = start(lab)
    first = form(server, "first")
    forge(rack, first)
    tell(rack, "foreign", {"total": 500})
    tell(rack, "arm", {"error_without_document": 1})
    receipt = send(server, "doubt", price=5, quantity=1)
    review = await_review(server, "duplicate")
    assert review["actions"] == ["recheck", "confirm", "disown"]

    resolve(server, review, "disown").ok()

    assert server.wait_for_state(receipt["id"])["state"] == "done"
    assert await_review(server, "repair")["receipt"] == first["id"]
    assert rack.names().count("doubt") == 1


def test_a_receipt_formed_with_another_total_stays_done(lab):
    rack, server = start(lab, count=2)
    receipt = send(server, "odd", slot="rack1/1", after="gate")
    forge(rack, receipt, total=777)
    tell(rack, "arm", {"error_without_document": 1}, slot=1)
    form(server, "gate", slot="rack1/2")

    resolve(server, await_review(server, "mismatch"), "resume").ok()

    assert server.receipt(receipt["id"])["document"]["total"] * 100 == 777
    form(server, "next", slot="rack1/1")
    assert "odd" not in rack.names() and listed(server, "reviews") == []


def test_a_slot_that_refuses_everything_is_resumed(lab):
    rack, server = start(lab)
    tell(rack, "arm", {"content_refusal": 3})
    for n in range(4):
        last = send(server, f"order-{n}")
    review = await_review(server, "refuses_all")
    assert server.receipt(last["id"])["state"] == "queued"

    resolve(server, review, "resume").ok()
    assert server.wait_for_state(last["id"])["state"] == "done"


def test_a_drive_that_went_back_blocks_again_until_it_is_written_off(lab):
    rack, server = start(lab, audit_ms=50)
    form(server, "first")
    tell(rack, "wind_back", {"documents": 1})
    first = await_review(server, "number_went_back")

    resolve(server, first, "recheck").ok()
    second = await_review(server, "number_went_back")
    assert second["id"] != first["id"]
    resolve(server, second, "write_off").ok()

    await_slot(server, state="vacant")
    tell(rack, "swap")
    assert order(server, "adopt", "rack1/1") == [200]
    form(server, "second")
    assert [drive["state"] for drive in listed(server, "drives")] == ["written_off", "in_service"]


def test_another_drive_blocks_only_until_the_recorded_one_is_back(lab):
    rack, server = start(lab, audit_ms=50)
    tell(rack, "swap")
    evidence = await_review(server, "other_drive")["evidence"]
    assert evidence["fn_number"] != evidence["archive"]["fn_number"]

    tell(rack, "swap_back")
    await_calm(server)
    assert form(server, "order")["document"]["fn_number"] == evidence["fn_number"]


def test_a_doubt_closes_by_itself_when_the_drive_answers(lab):
    rack, server, _, review = strand(lab, is_formed=True)
    assert review["actions"] == ["write_off"]

    tell(rack, "dark", {"mode": "off"})
    await_calm(server)
    assert_formed_once(server, [rack], ["doubt"])


# Receipts

def test_a_receipt_that_no_drive_can_form_is_retried_or_rejected(lab):
    old, new = lab.emulator("--format", "1.05", slots=1, start=False), lab.emulator(slots=1)
    server = lab.server(config(old, **BRISK))
    ids = []
    for name in ("kept", "dropped"):
        body = command(name)
        body["receipt"]["items"][0]["mark_code"] = {"ean13": "4601234567893"}
        body["receipt"]["client"]["birthdate"] = "02.01.1990"
        ids.append(server.shop.post("/v1/receipts", body).ok()["id"])
    old.start()
    reviews = {each["receipt"]: each for each in await_reviews(server, "wrong_format", 2)}

    resolve(server, reviews[ids[1]], "reject").ok()
    server.reload(config(old, new, **BRISK))
    server.wait_for_slots(2)
    resolve(server, reviews[ids[0]], "retry").ok()

    assert [server.wait_for_state(each)["state"] for each in ids] == ["done", "failed"]
    assert (old.names(), new.names()) == ([], ["kept"])


def test_followers_can_only_be_rejected_and_that_in_bulk(lab):
    rack, server = start(lab, pool={"after_ms": 10})
    for n in range(3):
        send(server, f"late-{n}", after="never")
    late = await_reviews(server, "predecessor_late", 3)
    orphan = send(server, "orphan", after="late-0")
    assert {tuple(review["actions"]) for review in late} == {("reject",)}

    named = [{"id": late[0]["id"], "version": late[0]["version"]}, {"id": 999},
             {"id": late[1]["id"], "version": 99}, {"id": late[0]["id"]}, {"id": late[2]["id"]}]
    items = server.operator.post("/v1/reviews/resolve", {
        "action": "reject", "comment": "the sale is lost", "reviews": named}).ok()["items"]
    assert [item["status"] for item in items] == [200, 404, 409, 409, 200]
    assert [items[n]["review"]["id"] for n in (0, 4)] == [late[0]["id"], late[2]["id"]]

    await_review(server, "predecessor_failed")
    by_kind = ("review", "--kind", "predecessor_failed", "--comment", "so is this", "--action")
    assert "not among" in kvit(server, *by_kind, "retry", status=1)
    assert "is closed: reject" in kvit(server, *by_kind, "reject")
    assert "no open review matches" in kvit(server, *by_kind, "reject")
    assert server.receipt(orphan["id"])["error"]["code"] == "operator"
    assert [review["id"] for review in listed(server, "reviews")] == [late[1]["id"]]
    assert rack.names() == []


def test_the_command_decides_more_reviews_than_one_request_takes(lab):
    _, server = start(lab, pool={"after_ms": 10})
    for first, last in ((0, 1000), (1000, 1005)):
        server.shop.post("/v1/receipts/batch", [command(f"late-{n}", after="never")
                                                for n in range(first, last)]).ok()
    wait_until(lambda: server.counts()["receipts"]["review"] == 1005)

    answer = kvit(server, "review", "--kind", "predecessor_late", "--action", "reject",
                  "--comment", "lost", "--json")

    assert [item["status"] for item in json.loads(answer)["items"]] == [200] * 1005
    assert server.counts()["receipts"]["failed"] == 1005


# What only time shows

def test_a_dark_rack_is_one_review_that_closes_by_itself(lab):
    rack, server = start(lab, count=12, audit_ms=100, timeout_ms=3000, **WATCHFUL)
    tell(rack, "dark", {"mode": "closing"})
    review = await_review(server, "outage", lambda each: "and 4 more" in each["evidence"]["detail"])
    for n in range(5):
        send(server, f"order-{n}")

    assert [each["id"] for each in listed(server, "reviews")] == [review["id"]]
    assert (review["subject"], review["evidence"]["cause"], review["actions"]) == (
        "rack1", "unreachable", [])
    assert "by itself" in kvit(server, "review", review["id"])
    assert server.counts()["receipts"]["queued"] == 5

    tell(rack, "dark", {"mode": "off"})
    await_calm(server)
    assert_formed_once(server, [rack], [f"order-{n}" for n in range(5)])
    assert "closed_at" in server.operator.get(f"/v1/reviews/{review['id']}").ok()


def test_a_queue_that_stands_still_becomes_a_review_and_then_overdue(lab):
    _, server = start(lab, stall_ms=50, overdue_ms=50)
    order(server, "pause", "rack1/1")
    receipt = send(server, "order")

    review = await_review(server, "stalled", lambda each: each["overdue"])
    assert review["subject"] == "main" and len(listed(server, "reviews", overdue="true")) == 1
    assert "overdue" in kvit(server, "review", "--overdue").splitlines()[1]
    assert "become overdue: 1" in server.log()

    order(server, "resume", "rack1/1")
    assert server.wait_for_state(receipt["id"])["state"] == "done"
    await_calm(server)


# The list

def test_owners_filters_and_the_audit_trail(lab):
    rack, server = start(lab, count=3, audit_ms=50, **{'operator "night"': {"token": "n" * 16}})
    tell(rack, "foreign", {"total": 777})
    ids = {each["slot"]: each["id"] for each in await_reviews(server, "foreign_document", 3)}
    one, two, three = (ids[f"rack1/{n}"] for n in (1, 2, 3))
    as_duty = ("--account", "duty")

    assert "assigned to night" in kvit(server, "review", one, two, "--assign", "night", *as_duty)
    assert "nobody" in kvit(server, "review", two, "--unassign", "--comment", "not mine", *as_duty)
    assert "operator's name" in kvit(server, "review", three, "--assign", "shop", status=1)
    server.restart()

    def found(**query):
        return [review["id"] for review in listed(server, "reviews", **query)]
    assert (found(owner="night"), found(slot="rack1/3"), found(overdue="true")) == (
        [one], [three], [])
    assert found(kind="poison") == found(subject="rack1") == found(state="closed") == []

    kvit(server, "review", "--owner", "night", "--action", "resume", "--comment", "it's a\ttest",
         "--account", "night")
    assert (found(state="closed"), sorted(found())) == ([one], sorted([two, three]))
    assert [(each["operator"], each["action"], each["review_version"], each.get("comment"))
            for each in listed(server, "audit", review=one)] == [
        ("duty", "assign", 1, None), ("night", "resume", 1, "it's a\ttest")]
    assert len(kvit(server, "review", "audit").splitlines()) == 1 + 4
    assert "not mine" in kvit(server, "review", "audit", two)
    assert "it's a\\x09test" in kvit(server, "review", one)
    assert slots(server)["rack1/2"]["state"] == "blocked"


def test_a_bad_decision_names_its_field_and_does_nothing(lab):
    server = lab.server(config())
    confirming, many = {"action": "confirm"}, {"action": "retry"}
    number = {"fiscal_document_number": 1}
    for path, body, pointer in [
        ("reviews/1/resolve", {"action": "explode"}, "/action"),
        ("reviews/1/resolve", {"action": "retry", "version": 0}, "/version"),
        ("reviews/1/resolve", {"action": "retry", "owner": "duty"}, "/owner"),
        ("reviews/1/resolve", confirming | {"document": 42}, "/document"),
        ("reviews/1/resolve", confirming | {"document": {}}, "/document/fiscal_document_number"),
        *(("reviews/1/resolve", confirming | {"document": number | {key: value}},
           f"/document/{key}") for key, value in [
            ("fiscal_document_number", 2**32), ("fn_number", "9" * 17), ("fn_number", 9),
            ("fiscal_document_attribute", 0), ("receipt_datetime", "noon"),
            ("receipt_datetime", 12), ("total", 1)]),
        ("reviews/resolve", confirming | {"reviews": [{"id": 1}]}, "/action"),
        ("reviews/resolve", many | {"reviews": []}, "/reviews"),
        ("reviews/resolve", many | {"reviews": [{"id": 1}] * 1001}, "/reviews"),
        ("reviews/resolve", many | {"reviews": [{"id": 1}, 2]}, "/reviews/1"),
        ("reviews/resolve", many | {"reviews": [{"id": "1"}]}, "/reviews/0/id"),
        ("reviews/1/assign", {}, "/owner"),
        ("reviews/1/assign", {"owner": 7}, "/owner"),
        ("slots/orders", {"action": "stop", "slots": ["rack1/1"]}, "/action"),
        ("slots/orders", {"action": "pause", "slots": "rack1/1"}, "/slots"),
        ("slots/orders", {"action": "pause", "slots": ["rack1/1", 2]}, "/slots/1"),
        ("drives/1/write_off", {"comment": ""}, "/comment"),
    ]:
        assert pointers(server.operator.post(f"/v1/{path}", {"comment": "why"} | body)) == [pointer]
    assert server.operator.post("/v1/reviews/resolve", []).status == 422
    assert server.operator.post("/v1/reviews/x/assign", {"owner": None}).status == 404
    assert listed(server, "audit") == []


@pytest.mark.own_store
def test_the_commands_refuse_what_is_ambiguous(lab):
    for arguments in [
        "review --action retry --comment all", "review 1 --kind poison", "review 1 2", "review x",
        "review 1 --action confirm --comment which", "review 1 --comment what",
        "review 1 2 --action confirm --document 3 --comment two", "review audit --overdue",
        "review 1 --action retry --assign duty --comment both", "review --inn 1",
        "review --closed --assign duty", "review unclaimed 1", "slots pause --comment all",
        "slots pause rack1/1", "slots rack1/1 --wait", "drives write-off 1", "drives 1 --comment x",
    ]:
        assert lab.run(*arguments.split()).returncode == 2, arguments
