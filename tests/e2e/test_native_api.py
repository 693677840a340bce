import json
import socket
from decimal import Decimal

import pytest

from harness import HOST, INN, SHOP_TOKEN, command, config, wait_until
from ledger import all_receipts

RIVAL_TOKEN = "the-token-of-another-shop"


def with_rival(*racks, **options):
    return config(*racks, **options) | {'account "rival"': {"token": RIVAL_TOKEN,
                                                            "pools": ["theirs"]},
                                        'pool "theirs"': {"inn": INN}}


def changed(body, **receipt):
    return body | {"receipt": body["receipt"] | receipt}


def pointers(problem):
    return [error["pointer"] for error in problem["errors"]]


def test_a_formed_receipt_tells_its_document_its_history_and_its_request(lab):
    rack = lab.emulator(slots=1)
    server = lab.server(config(rack, pool={"sno": None, "email": None, "payment_address": None}))
    body = command("order-1", name="Чай", correlation_id="trace-7")

    reply = server.shop.post("/v1/receipts?wait=60", json.dumps(body, indent=1) + "\n")

    [formed] = rack.receipts()
    receipt, document = reply.json, reply.json["document"]
    assert (reply.status, receipt["state"], receipt["version"]) == (202, "done", 3)
    assert (receipt["slot"], receipt["correlation_id"]) == ("rack1/1", "trace-7")
    assert document["total"] == Decimal("300.00")
    assert document["qr"].endswith(
        f"&s=300.00&fn={formed['serial']}&i={formed['number']}&fp={formed['sign']}&n=1")

    whole = server.shop.get(f"/v1/receipts/{receipt['id']}").ok()
    assert whole.pop("request") == body
    assert [step["state"] for step in whole.pop("history")] == ["queued", "sent", "done"]
    assert whole == receipt


@pytest.mark.parametrize("operation", ["sell", "sell_refund", "buy", "buy_refund"])
def test_each_operation_and_vat_rate_reaches_the_drive(lab, operation):
    rates = ["vat20", "vat10", "vat120", "vat110", "vat0", "none", "vat5", "vat7", "vat105",
             "vat107", "vat22", "vat122"]
    rack = lab.emulator(slots=1)
    server = lab.server(config(rack))
    body = changed(command("order", operation=operation),
                   items=[{"name": rate, "price": 10.01, "quantity": 1, "vat": {"type": rate}}
                          for rate in rates],
                   payments=[{"type": 0, "sum": 20.12}, {"type": 1, "sum": 100}])

    assert server.shop.post("/v1/receipts?wait=60", body).json["state"] == "done"

    [formed] = rack.receipts()
    assert (formed["operation"], formed["total"]) == (operation, 12012)
    assert [item["vat"] for item in formed["items"]] == list(range(1, 13))
    assert (formed["payments"]["cash"], formed["payments"]["cashless"]) == (2012, 10000)


def test_a_repeat_is_the_first_receipt_and_other_content_is_a_conflict(lab):
    server = lab.server(config())
    first = server.shop.post("/v1/receipts", command("order"))
    server.restart(kill=True)

    repeat = server.shop.post("/v1/receipts", changed(command("order"), total=300.0))
    conflict = server.shop.post("/v1/receipts", command("order", price=151))

    assert (first.status, repeat.status, conflict.status) == (202, 200, 409)
    assert repeat.json == first.json
    other_firm = changed(command("order"), company={"inn": "123456789047"})
    assert pointers(server.shop.post("/v1/receipts", other_firm).json) == ["/receipt/company/inn"]
    assert (conflict.json["code"], conflict.json["id"]) == ("conflict", first.json["id"])


def test_a_repeat_is_known_even_where_a_new_receipt_would_be_refused(lab):
    rack = lab.emulator("--format", "1.05", slots=1, start=False)
    server = lab.server(config(rack, account={"backlog_max": 1}))
    body = changed(command("order"), client={"email": "a@example.com", "birthdate": "01.02.1990"})
    first = server.shop.post("/v1/receipts", body).ok()

    full = server.shop.post("/v1/receipts", command("another"))
    assert (full.status, full.json["code"], full.headers["Retry-After"]) == (
        429, "backlog_full", "5")
    rack.start()
    server.wait_for_state(first["id"], "review")

    assert server.shop.post("/v1/receipts", body).ok()["id"] == first["id"]
    assert server.receipt(first["id"])["waiting"]["reason"] == "wrong_format"
    refused = server.shop.post("/v1/receipts", body | {"external_id": "new"})
    assert (refused.status, pointers(refused.json)) == (422, ["/receipt/client/birthdate"])


def test_bad_input_gets_a_clear_refusal_and_stores_nothing(lab):
    server = lab.server(config())
    good = command("order")
    short = changed(good, payments=[{"type": 1, "sum": 299}])
    cases = [
        (server.shop, "", '{"pool": ', 400, "malformed_json", None),
        (server.shop, "", "", 400, "malformed_json", None),
        (server.shop, "", b'{"pool": "\xff"}', 400, "malformed_json", None),
        (server.shop, "", '{"pool": "main", "pool": "main"}', 400, "malformed_json", None),
        (server.shop, "", "null", 422, "invalid", [""]),
        (server.shop, "", [good], 422, "invalid", [""]),
        (server.shop, "", short, 422, "invalid", ["/receipt/payments"]),
        (server.shop, "", changed(short, company={"inn": "123456789047"}), 422, "invalid",
         ["/receipt/payments", "/receipt/company/inn"]),
        (server.shop, "", good | {"priorty": 1}, 422, "invalid", ["/priorty"]),
        (server.shop, "", good | {"pool": "nowhere"}, 422, "unknown_pool", ["/pool"]),
        (server.shop, "", json.dumps(good) + " " * 2**20, 413, "too_large", None),
        (server.shop, "?dryrun=true", good, 400, "bad_parameter", ["/dryrun"]),
        (server.shop, "?dry_run=1", good, 400, "bad_parameter", ["/dry_run"]),
        (server.shop, "?dry_run=false&dry_run=true", good, 400, "bad_parameter", ["/dry_run"]),
        (server.shop, "?wait=301", good, 400, "bad_parameter", ["/wait"]),
        (server.shop, "/batch", good, 422, "invalid", None),
        (server.shop, "/batch", f"[{json.dumps(good)}, {{]}}]", 400, "malformed_json", None),
        (server.shop, "/batch", f"[{json.dumps(good)},]", 400, "malformed_json", None),
        (server.shop, "/batch", f"[{json.dumps(good)}] []", 400, "malformed_json", None),
        (server.shop, "/batch", f"[\ufeff{json.dumps(good)}]", 400, "malformed_json", None),
        (server.shop, "/batch", [good] * 1001, 413, "too_large", None),
        (server.anyone, "", good, 401, "unauthorized", None),
        (server.client("not-a-token-of-anybody"), "", good, 401, "unauthorized", None),
        (server.operator, "", good, 403, "forbidden", None),
    ]
    for client, suffix, body, status, code, places in cases:
        reply = client.post("/v1/receipts" + suffix, body)
        assert (reply.status, reply.json["status"], reply.json["code"]) == (status, status, code)
        assert reply.headers["Content-Type"] == "application/problem+json"
        assert places is None or pointers(reply.json) == places

    assert all_receipts(server.operator) == []
    assert server.shop.post("/v1/receipts", good).status == 202


def test_a_dry_run_validates_and_stores_nothing(lab):
    server = lab.server(config())
    dry = "/v1/receipts?dry_run=true&wait=60"

    reply = server.shop.post(dry, command("order", name="«Чай»"))
    assert (reply.status, reply.json["valid"], reply.json["total"]) == (200, True, 300)
    assert [note["pointer"] for note in reply.json["warnings"]] == ["/receipt/items/0/name"]
    assert server.shop.post(dry, command("order", price=-1)).status == 422
    assert all_receipts(server.shop) == []

    stored = server.shop.post("/v1/receipts", command("order")).json
    assert server.shop.post(dry, command("order")).json["id"] == stored["id"]
    assert server.shop.post(dry, command("order", price=1)).status == 409


def test_a_batch_answers_each_command_in_its_place(lab):
    rack = lab.emulator()
    server = lab.server(config(rack))
    batch = [command("a"), command("b", price=-1), command("a"), command("a", price=1), None,
             command("c", pool="nowhere"), command("d")]

    items = server.shop.post("/v1/receipts/batch?wait=60", batch).ok()["items"]

    assert [item["status"] for item in items] == [202, 422, 200, 409, 422, 422, 202]
    assert [item["receipt"]["state"] for item in items if "receipt" in item] == ["done"] * 3
    assert rack.names() == ["a", "d"]
    assert server.receipt(items[-1]["receipt"]["id"])["request"] == batch[-1]
    assert server.shop.post("/v1/receipts/batch", []).ok() == {"items": []}


def test_a_client_that_leaves_its_wait_harms_nothing(lab):
    rack = lab.emulator(start=False)
    server = lab.server(config(rack))
    body = json.dumps(command("order")).encode()

    with socket.create_connection((HOST, server.port)) as connection:
        connection.sendall(b"POST /v1/receipts?wait=300 HTTP/1.1\r\nHost: kvit\r\n"
                           b"Authorization: Bearer %b\r\nContent-Length: %d\r\n\r\n%b"
                           % (SHOP_TOKEN.encode(), len(body), body))
        wait_until(lambda: all_receipts(server.shop))
    rack.start()

    assert server.shop.post("/v1/receipts?wait=60", body).json["state"] == "done"


def test_receipts_are_found_by_key_state_time_slot_and_document(lab):
    rack = lab.emulator()
    server = lab.server(config(rack))
    ids = [f"заказ/{n}&'%" for n in range(7)]
    done = [server.shop.post("/v1/receipts?wait=60", command(each)).json for each in ids]

    def found(**query):
        return [receipt["external_id"] for receipt in all_receipts(server.shop, **query)]

    page = server.shop.get("/v1/receipts", limit=4).ok()
    rest = server.shop.get("/v1/receipts", limit=4, after=page["next"]).ok()
    assert (page["items"] + rest["items"], rest["next"]) == (done, None)
    assert page["next"] == done[3]["id"]  # and no counter, which would tell of others' receipts
    assert found(pool="main", external_id=[ids[5], "absent", ids[1]]) == [ids[1], ids[5]]
    assert found(state="done") == ids and found(state=["queued", "failed"]) == []
    assert found(slot="rack1/2") == [r["external_id"] for r in done if r["slot"] == "rack1/2"]
    assert found(**{"from": done[2]["accepted_at"], "to": done[5]["accepted_at"]}) == ids[2:5]
    assert found(**{key: done[3]["document"][key]
                    for key in ("fn_number", "fiscal_document_number")}) == [ids[3]]
    for name, value in [("limit", 1001), ("state", "lost"), ("after", "x"), ("from", "yesterday"),
                        ("fiscal_document_number", 0)]:
        reply = server.shop.get("/v1/receipts", **{name: value})
        assert (reply.status, pointers(reply.json)) == (400, [f"/{name}"])


def test_an_account_neither_sees_nor_uses_what_is_anothers(lab):
    rack = lab.emulator()
    server = lab.server(with_rival(rack))
    rival = server.client(RIVAL_TOKEN)
    secret = server.shop.post("/v1/receipts?wait=60", command("order")).json
    document = {key: secret["document"][key] for key in ("fn_number", "fiscal_document_number")}

    hidden = rival.get(f"/v1/receipts/{secret['id']}")
    absent = rival.get("/v1/receipts/00000000-0000-4000-8000-000000000000")
    assert (hidden.status, hidden.body) == (404, absent.body)
    for query in ({}, {"external_id": "order"}, {"slot": secret["slot"]}, document):
        assert all_receipts(rival, **query) == []
    assert rival.get("/v1/receipts", pool="main").body == rival.get("/v1/receipts", pool="no").body
    for path in ("/v1/receipts", "/v1/receipts?dry_run=true"):
        assert rival.post(path, command("order")).json["code"] == "unknown_pool"
    assert [pool["name"] for pool in rival.get("/v1/status").json["pools"]] == ["theirs"]
    assert [rival.get(path).status for path in ("/v1/slots", "/v1/reviews")] == [403, 403]

    own = rival.post("/v1/receipts?wait=0.3", command("order", pool="theirs")).json
    assert own["id"] != secret["id"] and own["state"] == "queued"
    assert rack.names() == ["order"]


def test_an_account_past_its_rate_is_told_when_to_return_and_slows_no_other(lab):
    server = lab.server(with_rival(account={"rate_per_s": 1}))
    server.shop.post("/v1/receipts/batch", [command(f"order-{n}") for n in range(500)]).ok()

    for suffix, body in [("", command("late")), ("/batch", [command("late")])]:
        reply = server.shop.post("/v1/receipts" + suffix, body)
        assert (reply.status, reply.json["code"]) == (429, "rate_limited")
        assert 1 <= int(reply.headers["Retry-After"]) <= 500

    rival = server.client(RIVAL_TOKEN)
    assert rival.post("/v1/receipts", command("order", pool="theirs")).status == 202
    assert all_receipts(server.shop, external_id="late") == []


def test_a_backlog_limit_is_exact_and_lifts_as_receipts_are_formed(lab):
    rack = lab.emulator(start=False)
    server = lab.server(config(rack, account={"backlog_max": 3}))

    items = server.shop.post("/v1/receipts/batch", [command(f"o-{n}") for n in range(5)]).json
    assert [item["status"] for item in items["items"]] == [202, 202, 202, 429, 429]

    rack.start()
    wait_until(lambda: server.shop.post("/v1/receipts", command("o-4")).status == 202)


def test_unknown_paths_and_methods_are_problems_too(lab):
    server = lab.server(config())

    assert server.shop.get("/v2/receipts").json["code"] == "not_found"
    reply = server.shop.request("DELETE", "/v1/receipts")
    assert (reply.status, reply.headers["Allow"]) == (405, "POST, GET")


def test_tokens_and_contacts_stay_out_of_the_log(lab):
    rack = lab.emulator("--fault", "content_refusal=1", slots=1)
    server = lab.server(config(rack))

    assert server.shop.post("/v1/receipts?wait=60", command("order")).json["state"] == "failed"
    server.client("a-wrong-token-of-somebody").get("/v1/status")
    server.stop()

    assert "rack1/1" in server.log()
    assert not any(word in server.log() for word in (SHOP_TOKEN, "wrong-token", "buyer@"))
