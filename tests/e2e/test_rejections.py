"""A message that cannot be accepted blocks nothing, vanishes nowhere, and waits for an operator."""

import base64
import json

import pytest

from brokers import encode
from duty import BRISK, await_review
from harness import INN, command, config, wait_until
from ledger import assert_formed_once, resolve, reviews, tell
from test_restore import await_read, begin, cancel, release, restore_under
from test_sources import accepted, commands, names
from ways import Outbox, Queue, sources, wait_for_source, with_sources


def bad(key):
    body = command(key, correlation_id="trace")
    body["receipt"]["items"][0]["vat"]["type"] = "vat99"
    return body


def command_of(server, review):
    return server.operator.get(f"/v1/reviews/{review['id']}/command").ok()


def correct(server, review, body, query=""):
    return server.operator.post(f"/v1/reviews/{review['id']}/command{query}", body)


def retry(server, review):
    """Returns the review as the retry leaves it."""
    waiting = resolve(server, review, "retry").ok()
    assert waiting["actions"] == [] and "offered again" in waiting["evidence"]["detail"]

    def ended():
        now = server.operator.get(f"/v1/reviews/{review['id']}").ok()
        return now if now["actions"] or "closed_at" in now else None
    return wait_until(ended, "the retry to end")


def rejection_events(server):
    return server.sql("SELECT code, external_id, correlation_id, review FROM rejection_events"
                      " ORDER BY event")


@pytest.fixture
def outbox(lab, database):
    return Outbox(lab, database)


def test_each_is_kept_once_however_often_it_comes(lab, way):
    refused = {"malformed_json": b'{"pool": "main", "exter', "invalid": bad("bad"),
               "unknown_pool": command("lost", pool="nowhere"),
               "conflict": command("first", price=1)}
    bodies = [command("first"), *refused.values(), refused["invalid"], command("last")]
    server = lab.server(with_sources(way))
    wait_for_source(server, state="reading")

    with way.losing_settlements(bodies):
        wait_until(lambda: accepted(server) == ["first", "last"] and len(reviews(server)) == 4)
        server.kill()
    server.start()
    wait_for_source(server, repeats=2, rejected=5)

    found = reviews(server)
    assert {(each["kind"], each["subject"], *each["actions"]) for each in found} == {
        ("command_rejected", way.settings["type"], "retry", "reject")}
    for review, (code, body) in zip(found, refused.items(), strict=True):
        kept = command_of(server, review)
        assert (kept["refusal"]["code"], kept["account"]) == (code, "shop")
        assert kept["body"] == review["evidence"]["command"] == encode(body).decode()
        assert review["evidence"]["detail"] == f"{code}: {kept['refusal']['detail']}"
    invalid = command_of(server, found[1])
    assert invalid["refusal"]["errors"][0]["pointer"] == "/receipt/items/0/vat/type"
    assert invalid.get("place") == {
        "kafka": "partition 0, offset 2", "outbox": "row 3"}.get(way.settings["type"])
    assert rejection_events(server) == [
        ("malformed_json", None, None, found[0]["id"]), ("invalid", "bad", "trace", found[1]["id"]),
        ("unknown_pool", "lost", None, found[2]["id"]), ("conflict", "first", None, found[3]["id"])]
    server.stop()
    assert way.unsettled() == 0 and "buyer@example.com" not in server.log()


@pytest.mark.own_store
def test_postgresql_keeps_bytes_that_are_no_text(lab, rabbitmq, database):
    way, binary = Queue(lab, rabbitmq), b"\x00\xff\x1b[2J"
    way.send([binary])
    server = lab.server(with_sources(way, store=database.url))

    [review] = wait_until(lambda: reviews(server))
    assert base64.b64decode(command_of(server, review)["body_base64"]) == binary


@pytest.mark.own_store
def test_any_bytes_of_any_size_are_kept(lab, rabbitmq):
    way = Queue(lab, rabbitmq)
    binary, large, huge = b"\x00\xff\x1b[2J", b"[" * (2 << 20), b"x" * (5 << 20)
    way.send([b"", binary, b"null", large, *[huge] * 5, command("behind")])

    server = lab.server(with_sources(way))

    wait_for_source(server, accepted=1, rejected=9)
    kept = [command_of(server, review) for review in reviews(server)]
    assert [(each["refusal"]["code"], each["size"], len(each["body"])) for each in kept] == [
        ("malformed_json", 0, 0), ("malformed_json", 6, 6), ("invalid", 4, 4),
        ("too_large", 2 << 20, 2 << 20), ("too_large", 5 << 20, 4 << 20)]
    assert base64.b64decode(kept[1]["body_base64"]) == binary
    assert len(reviews(server)[3]["evidence"]["command"]) == 4096
    for arguments in ["review"], ["rejected", reviews(server)[1]["id"]]:
        shown = lab.run(*arguments, "--config", server.config_path)
        assert shown.returncode == 0 and "\x1b" not in shown.stdout


def test_an_outbox_row_is_marked_with_its_refusal(lab, outbox):
    rack = lab.emulator()
    server = lab.server(with_sources(outbox, racks=[rack]))
    outbox.send([command("formed")])
    assert_formed_once(server, [rack], ["formed"])

    outbox.send([{"pool": "main", "external_id": "formed", "operation": "cancel"}, bad("bad"), b"",
                 b"x" * (5 << 20)])
    wait_until(lambda: outbox.unsettled() == 0)

    marks = outbox.database.sql("SELECT receipt_id IS NULL, refusal FROM kvit_outbox ORDER BY id")
    assert marks[0] == (False, None)
    assert [(is_refused, refusal["code"]) for is_refused, refusal in marks[1:]] == [
        (True, code) for code in ("too_late", "invalid", "malformed_json", "too_large")]
    assert marks[2][1] == command_of(server, reviews(server)[1])["refusal"]


def test_an_operator_corrects_the_body_and_retries(lab, outbox):
    rack = lab.emulator()
    outbox.send([bad("order-1")])
    server = lab.server(with_sources(outbox, racks=[rack]))
    [review] = wait_until(lambda: reviews(server))

    assert retry(server, review)["evidence"] == review["evidence"]
    assert correct(server, review, "{").status == 400
    assert correct(server, review, {}, f"?review_version={review['version']}").status == 409
    correct(server, review, command("order-1", pool="elsewhere")).ok()
    assert retry(server, review)["evidence"]["detail"].startswith("unknown_pool: /pool")

    cli = ["rejected", review["id"], "--config", server.config_path]
    text = lab.run(*cli).stdout.replace("elsewhere", "main")
    assert lab.run(*cli, "--correct", "-", stdin=text).returncode == 0
    closed = retry(server, review)

    assert_formed_once(server, [rack], ["order-1"])
    [receipt] = server.shop.get("/v1/receipts").ok()["items"]
    assert closed["evidence"]["detail"] == f"accepted as receipt {receipt['id']}"
    kept = command_of(server, review)
    assert (json.loads(kept["body"]), json.loads(kept["correction"])) == (
        bad("order-1"), command("order-1"))
    assert (kept["corrected_by"], kept["retries"]) == ("duty", 3)
    assert [each["action"] for each in server.operator.get("/v1/audit").ok()["items"]] == [
        "retry", "correct", "retry", "correct", "retry"]
    assert correct(server, review, {}).status == 409 and len(rejection_events(server)) == 1


def test_an_operator_corrects_the_configuration_and_retries_them_all(lab, outbox):
    keys = [f"order-{n:02}" for n in range(30)]
    outbox.send([command(key, pool="branch") for key in keys])
    server = lab.server(with_sources(outbox))
    wait_until(lambda: len(reviews(server)) == 30)

    server.reload(with_sources(outbox, source={"account": "branch"}) | {
        'pool "branch"': {"inn": INN, "sno": "osn"},
        'account "branch"': {"token": "branch-token-for-tests", "pools": ["branch"]}})
    wait_until(lambda: sources(server)[0]["account"] == "branch")
    for review in reviews(server):
        resolve(server, review, "retry").ok()

    wait_until(lambda: reviews(server) == [])
    found = server.operator.get("/v1/receipts", pool="branch").ok()["items"]
    assert [each["external_id"] for each in found] == keys


def test_a_retry_outlasts_a_full_backlog_and_a_crash(lab, outbox):
    outbox.send([command("waiting"), bad("order-1")])
    server = lab.server(with_sources(outbox, account={"backlog_max": 1}))
    [review] = wait_until(lambda: reviews(server))
    correct(server, review, command("order-1")).ok()

    resolve(server, review, "retry").ok()
    assert resolve(server, review, "reject").status == 422
    assert correct(server, review, {}).status == 409
    server.kill()
    server.configure(config())
    server.start()

    wait_until(lambda: reviews(server) == [])
    assert accepted(server) == ["waiting", "order-1"]


def test_a_retry_without_its_source_and_account_says_so(lab, outbox):
    outbox.send([bad("order-1")])
    server = lab.server(with_sources(outbox))
    [review] = wait_until(lambda: reviews(server))
    server.configure(config() | {'account "shop"': None})

    ended = retry(server.restart(), review)

    assert "neither its source nor the account" in ended["evidence"]["detail"]


def test_a_message_that_is_given_up_stays_so_and_another_with_its_text_is_heard(lab, outbox):
    outbox.send([bad("order-1")])
    server = lab.server(with_sources(outbox))
    [review] = wait_until(lambda: reviews(server))

    assert "closed_at" in resolve(server, review, "reject").ok()
    wait_until(outbox.has_settled_all)
    outbox.database.sql("UPDATE kvit_outbox SET collected_at = NULL")
    wait_for_source(server, rejected=2)

    assert reviews(server) == [] and accepted(server) == []
    assert json.loads(command_of(server, review)["body"]) == bad("order-1")
    assert server.shop.get(f"/v1/reviews/{review['id']}/command").status == 403

    outbox.send([bad("order-1")] * 2)
    wait_for_source(server, rejected=4)
    [again] = reviews(server)
    assert command_of(server, again)["place"] == "row 2" and len(rejection_events(server)) == 2


def test_a_text_that_is_refused_for_a_new_reason_is_rejected_anew(lab, outbox):
    outbox.send([bad("order-1") | {"pool": "branch"}])
    server = lab.server(with_sources(outbox))
    wait_until(outbox.has_settled_all)

    server.configure(with_sources(outbox, account={"pools": ["main", "branch"]})
                     | {'pool "branch"': {"inn": INN, "sno": "osn"}})
    server.restart()
    outbox.send([bad("order-1") | {"pool": "branch"}])
    wait_until(outbox.has_settled_all)

    assert [code for code, *_ in rejection_events(server)] == ["unknown_pool", "invalid"]


@pytest.mark.own_store
def test_a_valid_command_that_the_store_refuses_blocks_no_other(lab, outbox, postgres):
    store = lab.keep(postgres.database())
    server = lab.server(with_sources(outbox, store=store.url))
    store.sql("ALTER TABLE receipts ADD CONSTRAINT fussy CHECK (external_id <> 'order-0200')")

    outbox.send(commands(names(300)))
    wait_until(outbox.has_settled_all)

    [review] = reviews(server)
    assert accepted(server) == names(200) + names(99, start=201) and "fussy" in server.log()
    assert "the store refuses its data" in retry(server, review)["evidence"]["detail"]
    store.sql("ALTER TABLE receipts DROP CONSTRAINT fussy")
    assert "closed_at" in retry(server, review) and accepted(server)[-1] == "order-0200"


def test_a_source_that_stays_down_has_a_review_until_it_is_back(lab, outbox):
    outbox.database.sql("ALTER TABLE kvit_outbox RENAME TO aside")
    server = lab.server(with_sources(outbox, outage_ms=300))

    [review] = wait_until(lambda: reviews(server))
    assert (review["kind"], review["subject"]) == ("source_down", "outbox")
    assert "does not exist" in review["evidence"]["detail"]
    server.kill()
    outbox.database.sql("ALTER TABLE aside RENAME TO kvit_outbox")

    wait_for_source(server.start(), state="reading")
    wait_until(lambda: reviews(server) == [])


def test_after_a_restore_the_outbox_is_replayed_past_a_cancel_that_must_wait(lab, outbox):
    rack, server = begin(lab)
    settings = with_sources(outbox, racks=[rack], **BRISK)
    server.reload(settings)
    outbox.send([cancel("withdrawn"), command("withdrawn"), command("formed")])
    wait_until(lambda: rack.names() == ["formed", "old"] and outbox.unsettled() == 0)
    tell(rack, "dark", {"mode": "closing"})
    restore_under(server, settings)

    outbox.database.sql("UPDATE kvit_outbox SET collected_at = NULL")
    wait_for_source(server, accepted=2, rejected=1)
    tell(rack, "dark", {"mode": "off"})
    await_read(server)

    assert "closed_at" in retry(server, await_review(server, "command_rejected"))
    release(server)
    wait_until(lambda: server.counts()["receipts"]["done"] == 2)
    assert server.counts()["receipts"]["cancelled"] == 1 and rack.names() == ["formed", "old"]
