"""The relay, through its webhook sink."""

import random
import signal
import time
from email.utils import formatdate

import pytest

from harness import INN, config, wait_until
from postgres import freeze, with_patience
from receiver import (KEY, QUICK, SECRET, alter, assert_in_version_order, decide, ids_in, orders,
                      read_feed, reviews, secret_of, send, settle, steer, subscription,
                      wait_for_subscription, webhook)

EVERY_CHANGE = {"types": ["kvit.receipt.*"]}
OTHER = {'pool "other"': {"inn": INN}, 'account "other"': {"token": "t" * 16, "pools": ["other"]}}


def serve(lab, *sections, slots=2):
    settings = config(lab.emulator(slots=slots, delay_ms=0))
    for section in sections:
        settings |= section
    server = lab.server(settings)
    server.settings = settings
    return server


def reload(server, settings):
    before = server.log().count("reloaded")
    server.reload(settings)
    wait_until(lambda: server.log().count("reloaded") > before, "the reload")


@pytest.mark.own_store
def test_a_result_arrives_signed_and_as_the_feed_has_it(lab, receiver):
    old_key = b"the key that is on its way out"
    server = serve(lab, webhook(receiver, url=f"{receiver.url}/hook?shop=1",
                                old_secret=secret_of(old_key)))
    send(server, "order-1")
    settle(server)

    [request] = receiver.requests
    [event] = request.events
    [in_feed], _ = read_feed(server.shop, type="kvit.receipt.done")
    assert event == in_feed
    assert (request.path, request.headers["webhook-id"]) == ("/hook?shop=1", event["id"])
    assert request.headers["Content-Type"] == "application/cloudevents+json"
    assert request.is_signed_with(KEY) and request.is_signed_with(old_key)
    assert abs(int(request.headers["webhook-timestamp"]) - request.at_s) < 300
    assert subscription(server)["delivered"] == 1
    assert SECRET not in server.log()


@pytest.mark.own_store
def test_a_receiver_is_trusted_only_by_its_certificate(lab, receivers):
    certificate, key = lab.certificate()
    receiver = receivers((certificate, key)).start()
    server = serve(lab, webhook(receiver, "trusting", ca_file=certificate), webhook(receiver))
    send(server, "order-1")

    assert "TLS failed" in wait_for_subscription(server, state="down")["failure"]
    assert settle(server, "trusting")["delivered"] == len(receiver.requests) == 1


def test_each_subscription_gets_what_its_filter_names(lab, receivers):
    by_pool, by_account, by_type = (receivers().start() for _ in range(3))
    server = serve(lab, OTHER, webhook(by_pool, "pool", pools=["main"]),
                   webhook(by_account, "account", account="other"),
                   webhook(by_type, "type", types=["kvit.slot.ready", "kvit.receipt.s*"],
                           start="beginning"), slots=1)
    server.client("t" * 16).post(
        "/v1/receipts", {"pool": "other", "external_id": "theirs", "operation": "cancel"}).ok()
    send(server, "ours")
    for name in "pool", "account", "type":
        settle(server, name)

    assert (ids_in(by_pool.taken()), ids_in(by_account.taken())) == (["ours"], ["theirs"])
    assert {event["type"] for event in by_type.taken()} == {"kvit.slot.ready", "kvit.receipt.sent"}


@pytest.mark.own_store
def test_a_batch_fills_up_or_leaves_after_its_linger(lab, receivers):
    patient, hasty = receivers().start(), receivers().start()
    server = serve(lab, webhook(patient, batch=10, linger_ms=60000),
                   webhook(hasty, "hasty", batch=100, linger_ms=50))
    send(server, *orders(25))

    assert ids_in(hasty.wait_for(25)) == sorted(orders(25))
    patient.wait_for(20)
    assert [len(request.events) for request in patient.requests] == [10, 10]
    for request in patient.requests:
        assert request.headers["Content-Type"] == "application/cloudevents-batch+json"
        assert request.is_signed_with(KEY)
    assert len({request.headers["webhook-id"] for request in patient.requests}) == 2


def test_one_bad_event_does_not_take_its_batch_to_review(lab, receiver):
    receiver.answer = lambda request: 400 if request.names("order-3") else 200
    server = serve(lab, webhook(receiver, batch=10, linger_ms=60000, attempts_max=1, **QUICK))
    send(server, *orders(10))

    assert settle(server)["in_review"] == 1
    assert ids_in(receiver.taken()) == [each for each in orders(10) if each != "order-3"]


def test_every_other_result_arrives_through_failures_and_kills(lab, receiver):
    """One request in ten fails, one event always does, and the server is killed twice."""
    chance = random.Random(6)

    def answer(request):
        # Only its first `sent`: a kill can make it be sent again.
        if request.names("order-7") and request.events[0]["entityversion"] == 2:
            return 500
        return chance.choice([500, 503, None]) if chance.random() < 0.1 else 200

    receiver.answer = answer
    server = serve(lab, webhook(receiver, attempts_max=12, **EVERY_CHANGE, **QUICK), slots=8)
    for first in 0, 100:
        before = len(receiver.requests)
        send(server, *orders(100, first), wait=0)
        wait_until(lambda: len(receiver.requests) > before + 60)
        server.restart(kill=True)
    send(server, *orders(200))
    settle(server)

    [review] = reviews(server, "undelivered")
    written, _ = read_feed(server.shop)
    taken = {event["id"] for event in receiver.taken()}
    [lost] = [event for event in written if event["id"] not in taken]
    assert (lost["type"], lost["data"]["external_id"]) == ("kvit.receipt.sent", "order-7")
    assert lost["id"] in review["evidence"]["detail"]
    assert {event["data"]["external_id"] for event in receiver.taken()
            if event["type"] == "kvit.receipt.done"} == set(orders(200))
    assert_in_version_order(event for request in receiver.requests for event in request.events
                            if request.status == 200 or request.names("order-7"))
    assert len(written) == len(
        {(request.headers["webhook-id"], request.body) for request in receiver.requests})


def test_an_event_that_the_receiver_had_not_answered_comes_again_after_a_kill(lab, receiver):
    receiver.answer = lambda request: receiver.released.wait() and None
    server = serve(lab, webhook(receiver))
    send(server, "order-1")
    wait_until(lambda: receiver.requests)

    server.kill()
    receiver.answer = lambda request: 200
    server.start()
    settle(server)
    first, second = receiver.requests
    assert (first.body, second.status) == (second.body, 200)


def test_a_failing_event_holds_up_its_own_subject_only(lab, receiver):
    receiver.answer = lambda request: 500 if request.names("stuck") else 200
    server = serve(lab, webhook(receiver, attempts_max=1000, **EVERY_CHANGE, **QUICK))
    send(server, "stuck")
    send(server, *orders(5))
    wait_for_subscription(server, lag=0, retrying=3, delivered=15)
    server.restart()

    assert {request.events[0]["entityversion"] for request in receiver.requests
            if request.names("stuck")} == {1}
    receiver.answer = lambda request: 200
    settle(server)
    assert [event["entityversion"] for event in receiver.taken()[15:]] == [1, 2, 3]


@pytest.mark.parametrize("status, attempts", [(400, 1), (410, 1), (302, 1), (500, 3), (408, 3)])
def test_what_runs_out_waits_in_review_to_be_redelivered(lab, receiver, status, attempts):
    receiver.answer = lambda request: (status, {"Location": f"{receiver.url}/elsewhere"})
    server = serve(lab, webhook(receiver, attempts_max=3, **QUICK))
    [receipt] = send(server, "order-1")
    assert settle(server)["in_review"] == 1

    [review] = reviews(server, "undelivered")
    assert [request.path for request in receiver.requests] == ["/hook"] * attempts
    for part in (f"answered {status}", f"Attempts: {attempts}, the first at 20", receipt["id"]):
        assert part in review["evidence"]["detail"]
    first, last = (review["evidence"][f"{each}_attempt_at"] for each in ("first", "last"))
    assert review["evidence"]["attempts"] == attempts and (first < last) == (attempts > 1)
    assert receipt["changed_at"] <= first <= last <= review["opened_at"]
    assert (review["subject"], review["actions"]) == ("erp", ["redeliver", "discard"])

    receiver.answer = lambda request: 200
    decide(server, review, "redeliver")
    wait_for_subscription(server, delivered=1, retrying=0, in_review=0)
    assert len({request.body for request in receiver.requests}) == 1


def test_reviews_are_redelivered_in_bulk_or_discarded(lab, receiver):
    receiver.answer = lambda request: 422
    server = serve(lab, webhook(receiver, types=["kvit.receipt.*", "kvit.review.*"]))
    send(server, *orders(10))
    assert settle(server)["in_review"] == 30  # and none for the events of these reviews
    receiver.answer = lambda request: 200

    *kept, last = reviews(server, "undelivered")
    decide(server, last, "discard")
    server.operator.post("/v1/reviews/resolve", {
        "reviews": [{"id": review["id"]} for review in kept], "action": "redeliver",
        "comment": "mended"}).ok()
    wait_for_subscription(server, delivered=29, retrying=0, in_review=0, lag=0)
    assert_in_version_order(receiver.taken())
    assert len(receiver.requests) == 30 + 29 and reviews(server, "undelivered") == []


def test_a_subjects_events_go_in_order_whichever_was_redelivered_first(lab, receiver):
    receiver.answer = lambda request: 422
    server = serve(lab, webhook(receiver, **EVERY_CHANGE))
    send(server, "order-1")
    wait_for_subscription(server, in_review=3)
    receiver.answer = lambda request: 200

    steer(server, "pause").ok()
    for review in reversed(reviews(server, "undelivered")):
        decide(server, review, "redeliver")
        time.sleep(0.002)  # times are in milliseconds
    steer(server, "resume").ok()

    assert [event["entityversion"] for event in receiver.wait_for(3)] == [1, 2, 3]


def test_what_was_set_aside_does_not_follow_a_subscription_to_another_account(lab, receivers):
    ours, theirs = receivers().start(), receivers().start()
    ours.answer = lambda request: 400 if request.names("refused") else 500
    server = serve(lab, OTHER, webhook(ours, attempts_max=1000, **EVERY_CHANGE, **QUICK))
    send(server, "refused", "failed")
    wait_for_subscription(server, retrying=3, in_review=3)

    reload(server, server.settings | webhook(theirs, account="other", **EVERY_CHANGE))
    decide(server, reviews(server, "undelivered")[0], "redeliver")

    assert (settle(server)["delivered"], theirs.requests) == (0, [])


@pytest.mark.own_store
@pytest.mark.parametrize("status, header", [
    (429, lambda: "1"), (503, lambda: formatdate(time.time() + 2, usegmt=True))])
def test_nothing_is_sent_before_retry_after(lab, receiver, status, header):
    receiver.answer = lambda request: 200 if receiver.requests[1:] else (
        status, {"Retry-After": header()})
    server = serve(lab, webhook(receiver, concurrency=1, **QUICK))
    send(server, *orders(3))

    assert ids_in(receiver.wait_for(3)) == orders(3)
    assert receiver.requests[1].at_s >= receiver.requests[0].at_s + 0.99  # load only adds to it


def test_a_clock_that_was_set_back_does_not_strand_a_retry(lab, receiver):
    receiver.answer = lambda request: 200 if receiver.requests[1:] else 500
    server = serve(lab, webhook(receiver, retry_ms=600000))
    send(server, "order-1")
    wait_for_subscription(server, retrying=1)

    alter(server, "UPDATE deliveries SET due_ms = due_ms + 86400000")
    assert settle(server)["delivered"] == 1


def test_a_window_is_refilled_from_a_backlog_several_times_its_size(lab, receivers):
    receiver = receivers()
    receiver.answer = lambda request: 500 if len(receiver.requests) % 7 == 0 else 200
    server = serve(lab, webhook(receiver, batch=20, **EVERY_CHANGE, **QUICK), slots=8)
    send(server, *orders(1000))

    receiver.start()
    assert settle(server)["delivered"] == len(receiver.taken()) == 3000
    assert_in_version_order(receiver.taken())


@pytest.mark.own_store
def test_a_success_counts_however_long_its_body(lab, receiver):
    receiver.answer = lambda request: (200, {}, b"x" * 2**20)
    server = serve(lab, webhook(receiver, **QUICK))
    send(server, "order-1")

    assert settle(server)["delivered"] == len(receiver.requests) == 1


def test_a_dead_receiver_has_one_review_and_is_not_flooded_on_its_return(lab, receivers):
    dead, silent, sound = receivers(), receivers().start(), receivers().start()
    silent.answer = lambda request: silent.released.wait() and 200
    server = serve(lab, webhook(dead, outage_ms=50, attempts_max=1, concurrency=6, **QUICK),
                   webhook(silent, "silent", timeout_ms=120000), webhook(sound, "sound"))
    send(server, *orders(60))
    assert ids_in(sound.wait_for(60)) == sorted(orders(60))

    [review] = wait_until(lambda: reviews(server, "sink_down"))
    server.restart(kill=True)
    found = subscription(server)
    assert (found["state"], found["review"], found["retrying"]) == ("down", review["id"], 0)
    assert found["lag"] >= 60 and "cannot connect" in review["evidence"]["detail"]

    def answer(request):
        time.sleep(0.02)  # for a flood to show
        if request not in dead.requests[:2]:
            wait_until(lambda: any(each.company > 1 for each in dead.requests), "company")
        return 200

    dead.answer = answer
    dead.start()
    assert settle(server)["state"] == "active"
    assert ids_in(dead.taken()) == sorted(orders(60))
    assert [request.company for request in dead.requests[:2]] == [1, 1]
    assert 1 < max(request.company for request in dead.requests) <= 6
    assert server.operator.get("/v1/reviews").ok()["items"] == []


@pytest.mark.own_store
@pytest.mark.parametrize("status", [500, 401])
def test_a_receiver_that_fails_everything_costs_only_the_first_events_an_attempt(
        lab, receiver, status):
    receiver.answer = lambda request: status
    server = serve(lab, webhook(receiver, attempts_max=1, **QUICK))
    send(server, *orders(40))
    wait_for_subscription(server, state="down")
    wait_until(lambda: len(receiver.requests) > 18, "some probes")

    receiver.answer = lambda request: 200
    assert (settle(server)["in_review"], len(receiver.taken())) == (8, 32)


def test_a_pause_outlasts_a_restart_and_loses_nothing(lab, receiver):
    server = serve(lab, webhook(receiver), webhook(receiver, "witness", url=f"{receiver.url}/w"))
    assert steer(server, "pause").ok()["state"] == "paused"
    send(server, *orders(2))
    server.restart()
    send(server, *orders(1, 2))
    settle(server, "witness")

    assert {request.path for request in receiver.requests} == {"/w"}
    assert subscription(server)["lag"] >= 9
    steer(server, "resume").ok()
    assert settle(server)["delivered"] == 3


def test_a_rewind_repeats_and_only_a_skip_passes_over(lab, receiver):
    server = serve(lab, webhook(receiver))
    send(server, "first")
    _, cursor = read_feed(server.operator)
    time.sleep(0.002)  # times are in milliseconds
    [second] = send(server, "second")
    settle(server)

    def after(action, to):
        receiver.requests.clear()
        steer(server, action, to=to).ok()
        steer(server, "resume").ok()
        settle(server)
        return ids_in(receiver.taken())

    assert after("rewind", "start") == ["first", "second"]
    assert after("rewind", cursor) == after("rewind", second["changed_at"]) == ["second"]
    assert after("skip", "start") == []
    for action, expected in ("rewind", ["rewind"]), ("skip", []):
        steer(server, "pause").ok()
        send(server, action)
        assert after(action, "end") == expected
    assert {"operator": "duty", "action": "skip_subscription", "subject": "erp",
            "detail": "end"}.items() <= server.operator.get("/v1/audit").ok()["items"][-2].items()


def test_a_rewind_takes_back_what_was_set_aside(lab, receiver):
    receiver.answer = lambda request: 400 if request.names("refused") else 500
    server = serve(lab, webhook(receiver, retry_ms=60000))
    send(server, "refused", "failed")
    wait_for_subscription(server, retrying=1, in_review=1)

    receiver.answer = lambda request: 200
    steer(server, "rewind", to="start").ok()
    assert settle(server)["in_review"] == 0 and reviews(server, "undelivered") == []
    assert ids_in(receiver.taken()) == ["failed", "refused"]


def test_a_reload_adds_changes_and_removes_subscriptions(lab, receivers):
    fresh, past, moved = (receivers().start() for _ in range(3))
    server = serve(lab)
    send(server, "before")
    reload(server, server.settings | webhook(fresh) | webhook(past, "past", start="beginning"))
    send(server, "after")
    assert ids_in(past.wait_for(2)) == ["after", "before"]
    settle(server)
    assert steer(server, "forget", "past").status == 422

    reload(server, server.settings)
    send(server, "meanwhile")
    assert subscription(server)["configured"] is False
    steer(server, "forget", "past").ok()
    reload(server, server.settings | webhook(moved))
    settle(server)
    assert (ids_in(fresh.taken()), ids_in(moved.taken())) == (["after"], ["meanwhile"])
    assert subscription(server, "past") is None and len(past.taken()) == 2


@pytest.mark.own_store
def test_a_reload_leaves_a_request_alone_whose_subscription_is_the_same(lab, receiver):
    receiver.answer = lambda request: receiver.released.wait() and 200
    server = serve(lab, webhook(receiver, timeout_ms=120000))
    send(server, "order-1")
    wait_until(lambda: receiver.requests)

    reload(server, server.settings | {"audit_ms": 40000})
    reload(server, server.settings | webhook(receiver, url=f"https{receiver.url[4:]}",
                                             ca_file=server.config_path))
    assert 'stays in force: subscription "erp"' in server.log()
    receiver.released.set()
    assert settle(server)["delivered"] == len(receiver.requests) == 1


@pytest.mark.own_store
def test_the_command_lists_and_steers(lab, receiver):
    server = serve(lab, webhook(receiver))

    def run(*arguments):
        return lab.run("subscription", "--config", server.config_path, *arguments)

    assert run("erp", "--pause").stdout.splitlines()[1].split()[:3] == ["erp", "webhook", "paused"]
    assert [line.split()[0] for line in run().stdout.splitlines()] == [
        "NAME", "atol-callbacks", "erp"]
    assert run("erp", "--rewind", "2027-01-02T09:00:00+03:00").returncode == 0
    for status, words, arguments in (
            (2, "one action", ["erp"]), (2, "one action", ["erp", "--pause", "--resume"]),
            (1, "no subscription", ["other", "--pause"]), (1, "to: ", ["erp", "--skip", "noon"])):
        result = run(*arguments)
        assert result.returncode == status and words in result.stderr, result


@pytest.mark.own_store
@pytest.mark.parametrize("change, words", [
    ({"type": None}, "add type"), ({"type": "callbacks"}, 'give "webhook"'),
    ({"url": None}, "add url"), ({"url": "ftp://127.0.0.1"}, "http://"),
    ({"secret": None}, "one of secret"), ({"secret": "hunter2" * 4}, "whsec_"),
    ({"secret": secret_of(b"short")}, "16 bytes"), ({"topic": "a"}, "does not go with"),
    ({"pools": ["nowhere"]}, "no pool"), ({"pools": []}, "pools"), ({"types": []}, "types"),
    ({"account": "duty"}, "no such account"), ({"types": ["kvit.receipt.lost"]}, "names no type"),
    ({"account": "shop", "types": ["kvit.slot.*"]}, "an account may see"),
    ({"linger_ms": 5}, "goes with batch"), ({"batch": 1000, "concurrency": 9}, "at most 8192"),
    ({"start": "yesterday"}, "beginning")])
def test_a_wrong_section_is_refused_with_its_fault(lab, receivers, change, words):
    server = lab.server(config() | webhook(receivers(), **change), start=False)
    result = lab.run("check", "--config", server.config_path)

    assert result.returncode == 1 and words in result.stderr and "hunter2" not in result.stderr


@pytest.mark.own_store
def test_one_node_delivers_and_another_goes_on_when_it_drops_it_or_dies(lab, receivers, database):
    first, second, third = (receivers().start() for _ in range(3))
    shared = {"store": database.url}
    gateway = serve(lab, shared, {"node": "first", "lease_ms": 3_600_000}, webhook(first))
    wait_for_subscription(gateway, node="first")
    heir = lab.server(config(node="second", lease_ms=4000) | shared | webhook(second))
    send(with_patience(heir), "order-0")
    settle(gateway)

    reload(gateway, {key: value for key, value in gateway.settings.items() if "erp" not in key})
    send(gateway, "order-1")
    assert settle(gateway)["node"] == "second" and steer(gateway, "forget").status == 422

    lab.server(config(node="third") | shared | webhook(third))
    heir.kill()
    send(gateway, "order-2")
    assert settle(gateway)["node"] == "third"
    assert [ids_in(each.taken()) for each in (first, second, third)] == [
        ["order-0"], ["order-1"], ["order-2"]]


@pytest.mark.own_store
def test_a_frozen_node_that_has_lost_a_subscription_writes_nothing(lab, receivers, database):
    stalled, sound = receivers().start(), receivers().start()
    stalled.answer = lambda request: stalled.released.wait() and 400
    shared = {"store": database.url}
    frozen = lab.server(config(node="frozen", lease_ms=4000) | shared
                        | webhook(stalled, timeout_ms=120000))
    wait_for_subscription(with_patience(frozen), node="frozen")
    heir = serve(lab, shared, {"node": "heir"}, webhook(sound))
    send(heir, "order-0")
    wait_until(lambda: stalled.requests)

    freeze(frozen)
    sound.wait_for(1)
    stalled.released.set()
    wait_until(lambda: stalled.requests[0].status)
    frozen.signal(signal.SIGCONT)
    wait_until(lambda: "subscription erp gives up" in frozen.log())
    send(heir, "order-1")

    found = settle(heir)
    assert (found["node"], found["delivered"], found["in_review"]) == ("heir", 2, 0)
    assert ids_in(sound.taken()) == orders(2) and len(stalled.requests) == 1
