"""Who may use the console: sessions, forged requests, and the read-only role."""

import re

import pytest

from duty import kvit, send, start
from harness import OPERATOR_TOKEN, ROOT, SHOP_TOKEN, config, wait_until

SESSION = "/console/api/session"
VIEWER_TOKEN = "viewer-token-for-tests"
VIEWER = {'operator "auditor"': {"token": VIEWER_TOKEN, "role": "read_only"}}
PAUSE = {"action": "pause", "slots": ["rack1/1"], "comment": "as planned"}


def sign_in(server, token=OPERATOR_TOKEN):
    """Returns the cookie, and the proof as a header."""
    reply = server.client(token).post(SESSION)
    return reply.headers["Set-Cookie"].split(";")[0], {"Kvit-Proof": reply.ok()["proof"]}


def holding(server, cookie):
    client = server.client(None)
    client.headers = {"Cookie": f"other=1; {cookie}; another=2"}
    return client


def is_good(server, cookie):
    client = holding(server, cookie)
    status = client.get("/v1/slots").status
    assert (status, "operator" in client.get(SESSION).ok()) in ((200, True), (401, False))
    return status == 200


def routes_of(path):
    return re.findall(r'\{"(\w+)",\s+"([^"]+)",\s+ACCESS_(\w+),', (ROOT / "src" / path).read_text())


def test_a_token_is_exchanged_for_a_cookie_that_scripts_and_other_sites_cannot_use(lab):
    server = lab.server(config())
    plain = server.operator.post(SESSION).headers["Set-Cookie"]
    behind_tls = server.operator.post(SESSION, headers={"Origin": "https://kvit.example"})

    assert {"HttpOnly", "SameSite=Strict"} <= set(plain.split("; ")) and "Secure" not in plain
    assert "Secure" in behind_tls.headers["Set-Cookie"].split("; ")
    assert OPERATOR_TOKEN not in plain + behind_tls.body.decode() + server.log()
    cookie, proof = sign_in(server)
    assert holding(server, cookie).get("/v1/slots").headers["Cache-Control"] == "no-store"

    assert server.anyone.post(SESSION).status == 401
    assert server.client(SHOP_TOKEN).post(SESSION).status == 403
    assert holding(server, cookie).post(SESSION, headers=proof).status == 401  # it cannot renew


def test_a_cookie_that_is_changed_anywhere_or_is_another_installations_is_refused(lab):
    server, other = lab.server(config()), lab.server(config())
    cookie, _ = sign_in(server)
    name, value = cookie.split("=")

    assert is_good(server, cookie)
    for at, digit in enumerate(value):
        assert not is_good(server, f"{name}={value[:at]}{int(digit, 16) ^ 1:x}{value[at + 1:]}")
    for wrong in ("", value[:-1], value + "0", "z" * len(value)):
        assert not is_good(server, f"{name}={wrong}")
    other_name, other_value = sign_in(other)[0].split("=")
    assert other_name != name and not is_good(server, f"{name}={other_value}")


def test_a_change_needs_its_own_sessions_proof(lab):
    _, server = start(lab)
    cookie, proof = sign_in(server)
    client = holding(server, cookie)

    for wrong in ({}, {"Kvit-Proof": ""}, {"Kvit-Proof": "0" * 64}, sign_in(server)[1]):
        assert client.post("/v1/slots/orders", PAUSE, wrong).status == 403
        assert client.request("DELETE", SESSION, headers=wrong).status == 403
    assert server.anyone.post("/v1/slots/orders", PAUSE, proof).status == 401
    assert client.get("/v1/audit").ok()["items"] == []

    client.post("/v1/slots/orders", PAUSE, proof).ok()
    assert [each["operator"] for each in client.get("/v1/audit").ok()["items"]] == ["duty"]


def test_a_session_outlasts_a_restart_and_ends_with_a_sign_out_or_its_token(lab):
    server = lab.server(config())
    (kept, _), (ended, proof) = sign_in(server), sign_in(server)

    reply = holding(server, ended).request("DELETE", SESSION, headers=proof)
    assert "Max-Age=0" in reply.headers["Set-Cookie"]
    assert (is_good(server, kept), is_good(server, ended)) == (True, False)
    server.restart()
    assert (is_good(server, kept), is_good(server, ended)) == (True, False)

    server.reload(config() | {'operator "duty"': {"token": "a-new-token-for-the-tests"}})
    wait_until(lambda: holding(server, kept).get("/v1/slots").status == 401, "the session to end")


@pytest.mark.own_store
def test_a_session_begins_and_ends_on_every_node(lab, database):
    first, second = (lab.server(config(store=database.url)) for _ in range(2))

    def sign_in_and_out():
        cookie, proof = sign_in(first)
        assert is_good(second, cookie)
        holding(second, cookie).request("DELETE", SESSION, headers=proof).ok()
        wait_until(lambda: holding(first, cookie).get("/v1/slots").status == 401, "its end")

    sign_in_and_out()

    # So too after a failover that has lost that sign-out.
    database.sql("UPDATE lineage SET timeline = 0; TRUNCATE sign_outs RESTART IDENTITY")
    database.cut_connections()
    wait_until(lambda: all("is back" in node.log() for node in (first, second)), "the store")
    sign_in_and_out()


def test_wrong_tokens_are_throttled_together_with_the_apis(lab):
    server = lab.server(config())
    statuses = [server.anyone.post(SESSION, headers={"Authorization": f"Bearer wrong-{n}"}).status
                for n in range(60)]

    assert statuses[0] == 401 and statuses[-1] == 429
    assert 429 in {server.client(f"wrong-too-{n}").get("/v1/status").status for n in range(3)}


def test_a_read_only_operator_reads_everything_and_changes_nothing(lab):
    rack = lab.emulator(slots=1)
    server = lab.server(VIEWER | config(rack))
    receipt = send(server, "order-1")
    cookie, proof = sign_in(server, VIEWER_TOKEN)

    for client in (server.client(VIEWER_TOKEN), holding(server, cookie)):
        assert client.get(f"/v1/receipts/{receipt['id']}").status == 200
        for method, path, access in routes_of("cli/routes.c") + routes_of("console/console.c"):
            if access in ("OPERATOR", "ANY_TOKEN", "SHOP"):
                reply = client.request(method, re.sub(r"\{\w+\}", "1", path), headers=proof)
                assert (reply.status == 403) == (method != "GET"), (method, path)
    assert holding(server, cookie).request("DELETE", SESSION, headers=proof).status == 200

    # Commands act as an operator who may, though the file has the other first.
    kvit(server, "slots", "pause", "rack1/1", "--comment", "as planned")


def test_the_consoles_data_is_for_operators_only(lab):
    server = lab.server(config())
    for method, path, access in routes_of("console/console.c"):
        if access != "OPEN":
            path = re.sub(r"\{\w+\}", "1", path)
            assert [client.request(method, path).status
                    for client in (server.anyone, server.shop)] == [401, 403], path


def test_a_mistyped_role_is_refused(lab):
    settings = config() | {'operator "auditor"': {"token": VIEWER_TOKEN, "role": "readonly"}}
    result = lab.run("check", "--config", lab.server(settings, start=False).config_path)
    assert result.returncode == 1 and "give full or read_only" in result.stderr
