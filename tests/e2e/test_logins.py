"""Logging in to ATOL Online, its sessions, and the throttle on wrong tokens of either API."""

import hashlib
import hmac
import re
import time

import pytest

from harness import OPERATOR_TOKEN, SHOP_TOKEN, config, wait_until
from shop import ACCEPTED, Atol, document, outcome

GET_TOKEN = "/possystem/v5/getToken"
SECOND_TOKEN = "p@ss+w&rd/%41=second"
BURST = 10
LOGGED_IN, WRONG_PASSWORD, THROTTLED = (200, None, None), (401, 12, None), (429, 50, None)
UNKNOWN_TOKEN, EXPIRED_TOKEN = (401, 10, None), (401, 11, None)


@pytest.fixture
def rack(lab):
    return lab.emulator(slots=1)


@pytest.fixture
def server(lab, rack):
    settings = config(rack, account={"tokens": [SECOND_TOKEN]})
    settings['account "other"'] = {"token": "other-token-for-tests", "pools": ["main"]}
    return lab.server(settings)


def log_in(client, password, login="shop"):
    return client.post(GET_TOKEN, {"login": login, "pass": password})


def bear(client, token):
    return client.request("GET", "/v1/status", headers={"Authorization": f"Bearer {token}"})


@pytest.mark.parametrize("version", ["v4", "v5"])
def test_any_token_of_an_account_logs_in_both_ways(server, version):
    atol, path = Atol(server, version), f"/possystem/{version}/getToken"
    replies = [reply for password in (SHOP_TOKEN, SECOND_TOKEN) for reply in (
        server.anyone.post(path, {"login": "shop", "pass": password, "source": "tests"}),
        server.anyone.get(path, login="shop", source="tests", **{"pass": password}))]
    for number, reply in enumerate(replies):
        assert outcome(reply) == LOGGED_IN and reply.headers["Cache-Control"] == "no-store"
        atol.token = reply.json["token"]
        assert re.fullmatch(r"[\w.-]{64,1000}", atol.token, re.ASCII)
        atol.register(document(f"order-{number}"))


def test_every_wrong_login_gets_the_same_answer(server):
    replies = [log_in(server.anyone, password, login) for login, password in (
        ("shop", "wrong"), ("nobody", "wrong"), ("nobody", SHOP_TOKEN), ("other", SHOP_TOKEN),
        ("duty", OPERATOR_TOKEN), ("shop", OPERATOR_TOKEN))]
    assert {(outcome(reply), reply.json["error"]["text"]) for reply in replies} == {
        (WRONG_PASSWORD, "Неверный логин или пароль")}


def test_a_malformed_login_names_what_is_missing(server):
    for body, fields in (({}, "#/login, #/pass"), ([], "#/login, #/pass"),
                         ({"login": "shop", "pass": 1}, "#/pass"),
                         ({"login": "", "pass": SHOP_TOKEN}, "#/login")):
        reply = server.anyone.post(GET_TOKEN, body)
        assert outcome(reply) == (400, 13, None) and f": {fields}:" in reply.json["error"]["text"]
    assert outcome(server.anyone.get(GET_TOKEN, login="shop")) == (400, 13, None)
    assert outcome(server.anyone.post(GET_TOKEN, "{")) == (400, 40, None)
    assert outcome(log_in(server.anyone, "x" * 20000)) == (400, 40, None)


def test_a_session_and_a_password_do_not_stand_in_for_each_other(server):
    atol = Atol(server)
    assert bear(server.anyone, atol.token).status == 401
    assert outcome(log_in(server.anyone, atol.token)) == WRONG_PASSWORD
    atol.token = SHOP_TOKEN
    assert outcome(atol.post(document("order"))) == UNKNOWN_TOKEN


def test_a_session_outlives_a_crash_and_dies_with_its_password(server, rack):
    first, second = Atol(server), Atol(server, password=SECOND_TOKEN)
    server.restart(kill=True)
    receipt_id = first.register(document("order"))
    assert second.report(receipt_id).status == 200

    server.reload(config(rack))
    wait_until(lambda: outcome(second.report(receipt_id)) == UNKNOWN_TOKEN, "the reload")
    assert first.report(receipt_id).status == 200


def test_a_session_expires_after_a_day_and_is_no_guess(server):
    before = int(time.time())
    atol = Atol(server)
    assert before <= int(atol.token[64:].split("-")[0]) - 86400 <= time.time()

    salt = bytes(server.sql("SELECT salt FROM installation")[0][0])
    server.restart()

    def token_until(expiry):
        claim = f"{expiry}-shop"
        subject = hashlib.sha256(SHOP_TOKEN.encode()).digest() + claim.encode()
        return hmac.new(salt, b"\xff" * 4 + b"atol-online session\0" + subject,
                        "sha256").hexdigest() + claim

    for age in range(3 * BURST):
        atol.token = token_until(before - age)
        assert outcome(atol.post(document("order"))) == EXPIRED_TOKEN
    assert outcome(log_in(server.anyone, SECOND_TOKEN)) == LOGGED_IN
    atol.token = token_until(before + 3600)
    assert outcome(atol.post(document("order"))) == ACCEPTED


def test_a_missing_token_or_an_unknown_session_is_no_guess(server):
    atol = Atol(server)
    for number in range(3 * BURST):
        assert server.anyone.get("/v1/status").status == bear(server.anyone, "").status == 401
        for atol.token in ("", f"from-the-old-service-{number}"):
            assert outcome(atol.post(document("order"))) == UNKNOWN_TOKEN
    assert bear(server.anyone, SECOND_TOKEN).status == 200


def spend_guesses(client):
    """Half by each API, since they share one count."""
    for number in range(BURST // 2):
        assert bear(client, f"bearer-guess-{number}").status == 401
        assert outcome(log_in(client, f"login-guess-{number}")) == WRONG_PASSWORD


def test_a_throttled_guess_learns_nothing(server):
    spend_guesses(server.anyone)
    native = [bear(server.anyone, token) for token in ("wrong", SHOP_TOKEN, OPERATOR_TOKEN)]
    assert {(reply.status, reply.json["code"], reply.json["detail"]) for reply in native} == {
        (429, "too_many_failures", native[0].json["detail"])}
    atol = [log_in(server.anyone, password) for password in ("wrong", SHOP_TOKEN)]
    assert {(outcome(reply), reply.json["error"]["text"]) for reply in atol} == {
        (THROTTLED, atol[0].json["error"]["text"])}
    assert all(1 <= int(reply.headers["Retry-After"]) <= 30 for reply in native + atol)
    assert "too many wrong tokens from 127.0.0.1" in server.log() and "-guess-" not in server.log()


def test_a_guesser_stops_neither_its_neighbours_nor_other_peers(server, rack):
    atol = Atol(server)
    assert bear(server.anyone, OPERATOR_TOKEN).status == 200
    spend_guesses(server.anyone)
    server.reload(config(rack, account={"tokens": [SECOND_TOKEN]}))
    wait_until(lambda: re.search("info .*reloaded", server.log()), "the reload")
    atol.register(document("order"))

    assert bear(server.anyone, SECOND_TOKEN).status == 429
    assert bear(server.anyone, OPERATOR_TOKEN).status == 200
    assert bear(server.anyone, SHOP_TOKEN).status == 200
    assert outcome(log_in(server.anyone, SHOP_TOKEN)) == LOGGED_IN

    elsewhere = server.client(None)
    elsewhere.connection.source_address = ("127.0.0.2", 0)
    assert bear(elsewhere, SECOND_TOKEN).status == 200


def test_a_misconfigured_client_throttles_only_itself(server, rack):
    token = "not-yet-in-the-configuration"
    statuses = [bear(server.anyone, token).status for _ in range(5 * BURST)]
    assert statuses[:BURST + 1] == [401] * BURST + [429] and statuses.count(429) > 3 * BURST
    assert outcome(log_in(server.anyone, token)) == THROTTLED
    assert bear(server.anyone, SHOP_TOKEN).status == 200

    server.reload(config(rack, account={"tokens": [token]}))
    wait_until(lambda: bear(server.anyone, token).status == 200, "the reload")
