"""ATOL Online's callbacks. Every address here is that of a receiver on loopback."""

import json

import pytest

from harness import HOST, SHOP_TOKEN, command, config, wait_until
from ledger import tell
from receiver import QUICK, decide, orders, reviews, settle, wait_for_subscription

NAME = "atol-callbacks"
ALLOWED = {"allow_callbacks_to": [f"{HOST}/32"]}


class Shop:
    def __init__(self, lab, top=ALLOWED, **tuning):
        self.rack = lab.emulator(delay_ms=0)
        self.settings = config(self.rack) | {f'subscription "{NAME}"': QUICK | tuning}
        self.server = lab.server(self.settings | top)
        login = self.server.anyone.post("/possystem/v5/getToken",
                                        {"login": "shop", "pass": SHOP_TOKEN})
        self.headers = {"Token": login.ok()["token"]}

    def register(self, external_id, url):
        body = {"external_id": external_id, "timestamp": "02.01.2027 12:00:00",
                "receipt": command(external_id)["receipt"], "service": {"callback_url": url}}
        return self.server.anyone.post("/possystem/v5/main/sell", body, self.headers).ok()["uuid"]

    def report(self, uuid):
        return json.loads(self.server.anyone.request(
            "GET", f"/possystem/v5/main/report/{uuid}", headers=self.headers).body)

    def settle(self, *uuids):
        for uuid in uuids:
            self.server.wait_for_state(uuid)
        return settle(self.server, NAME)


def test_the_final_report_is_posted_to_the_receipts_address(lab, receiver):
    shop = Shop(lab)
    done = shop.register("done", f"http://shop:s%40fe@localhost:{receiver.port}/чек?a=1&b=%20#top")
    shop.settle(done, shop.register("silent", ""))
    tell(shop.rack, "arm", {"content_refusal": 2})
    failed = shop.register("failed", receiver.url)
    shop.settle(failed)

    first, second = receiver.requests
    assert first.events == [shop.report(done)] and first.events[0]["status"] == "done"
    assert first.path == "/%D1%87%D0%B5%D0%BA?a=1&b=%20"
    assert first.headers["Authorization"] == "Basic c2hvcDpzQGZl"
    assert first.headers.get_content_type() == "application/json"
    assert (second.path, second.events[0]["uuid"], second.events[0]["status"]) == (
        "/", failed, "fail")


@pytest.mark.own_store
@pytest.mark.parametrize("top", [{}, {"allow_callbacks_to": ["127.0.0.2", "10.0.0.0/8"]}])
def test_loopback_is_not_called_under_any_name_until_it_is_allowed(lab, receiver, top):
    shop = Shop(lab, top)
    hosts = [HOST, "localhost", f"[::ffff:{HOST}]"]
    found = shop.settle(*(shop.register(f"order-{number}", f"http://{host}:{receiver.port}/")
                          for number, host in enumerate(hosts)))

    barred = reviews(shop.server, "undelivered")
    assert receiver.requests == [] and found["in_review"] == len(barred) == 3
    for review in barred:
        assert "allow_callbacks_to. Attempts: 1," in review["evidence"]["detail"]

    shop.server.reload(shop.settings | ALLOWED)
    wait_until(lambda: "reloaded" in shop.server.log())
    for review in barred[:2]:
        decide(shop.server, review, "redeliver")
    wait_for_subscription(shop.server, NAME, delivered=2, in_review=1)


@pytest.mark.own_store
def test_a_redirect_is_not_followed(lab, receiver):
    receiver.answer = lambda request: (307, {"Location": f"{receiver.url}/elsewhere"})
    shop = Shop(lab)

    assert shop.settle(shop.register("order-1", f"{receiver.url}/here"))["in_review"] == 1
    assert [request.path for request in receiver.requests] == ["/here"]


def test_a_silent_host_and_a_dead_one_hold_up_no_other(lab, receivers):
    silent, dead, sound = receivers().start(), receivers(), receivers().start()
    silent.answer = lambda request: silent.released.wait() and 200
    shop = Shop(lab, attempts_max=1000, concurrency=3, timeout_ms=120000)
    for name, host in ("silent", silent), ("dead", dead), ("sound", sound):
        for each in orders(20):
            shop.register(f"{name}-{each}", host.url)

    sound.wait_for(20)
    wait_until(lambda: len(silent.requests) >= 3, "the silent host's share")
    wait_for_subscription(shop.server, NAME, retrying=20 + 17)  # the silent host's line is on disk
    assert len(silent.requests) == 3
    silent.released.set()
    dead.start()
    assert shop.settle()["in_review"] == 0
    for host in silent, dead, sound:
        assert len({report["uuid"] for report in host.taken()}) == len(host.taken()) == 20


def test_the_callbacks_to_a_dead_host_run_out_and_name_no_password(lab, receivers):
    dead = receivers()
    shop = Shop(lab, attempts_max=3)
    url = f"http://shop:hunter2@{HOST}:{dead.port}/?key=hunter2"

    assert shop.settle(*(shop.register(each, url) for each in orders(12)))["in_review"] == 12
    for review in reviews(shop.server, "undelivered"):
        assert f"cannot connect to {HOST}:{dead.port}" in review["evidence"]["detail"]
    assert "hunter2" not in shop.server.log() + shop.server.operator.get("/v1/events").body.decode()


@pytest.mark.own_store
@pytest.mark.parametrize("settings, words", [
    ({"allow_callbacks_to": ["10.20.0.1/16"]}, "zeros beyond its prefix"),
    ({f'subscription "{NAME}"': {"type": "webhook"}}, "name is taken"),
    ({f'subscription "{NAME}"': {"pools": ["main"]}}, "does not go with")])
def test_wrong_settings_are_refused(lab, settings, words):
    server = lab.server(config() | settings, start=False)

    assert words in lab.run("check", "--config", server.config_path).stderr
