"""The ATOL Online API, as its clients see it. Logging in is in test_logins.py."""

import json
import re
import resource
import signal
import uuid
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace
from urllib.parse import quote_plus

import pytest

from harness import INN, SHOP_TOKEN, Reply, config, wait_until
from shop import (ACCEPTED, DONE, INVALID, PENDING, REPEAT, ROUTES, Atol, Shop, document,
                  envelope, in_journal, outcome, receipt, sample)

both_versions = pytest.mark.parametrize("version", ["v4", "v5"])
PAYLOAD_TYPES = {"fn_number": str, "ecr_registration_number": str, "receipt_datetime": str,
                 "fns_site": str, "shift_number": int, "fiscal_receipt_number": int,
                 "fiscal_document_number": int, "fiscal_document_attribute": int}


@pytest.fixture
def rack(lab):
    return lab.emulator(slots=1)


@pytest.fixture
def server(lab, rack):
    return lab.server(config(rack, node="node-1"))


def text_of(reply):
    return reply.json["error"]["text"]


def check_finished(report, journal):
    """What a strictly typed client needs of a finished report. Returns the drive's document."""
    assert (report["status"], report["error"]) == ("done", None), report
    for key in ("uuid", "group_code", "daemon_code", "device_code", "external_id"):
        assert isinstance(report[key], str) and report[key]
    assert {key: type(report["payload"][key]) for key in PAYLOAD_TYPES} == PAYLOAD_TYPES
    assert all(report["payload"][key] for key in PAYLOAD_TYPES)
    return in_journal(journal, report["payload"])


@both_versions
def test_a_receipt_waits_and_is_then_reported_as_the_drive_formed_it(lab, version):
    rack = lab.emulator(slots=1, start=False)
    server = lab.server(config(rack, node="node-1"))
    atol = Atol(server, version)
    receipt_id = atol.register(document("order"))
    assert outcome(atol.report(receipt_id)) == PENDING
    assert atol.report(receipt_id).json["uuid"] == server.receipt(receipt_id)["id"]

    rack.start()
    report = atol.final_report(receipt_id)
    formed = check_finished(report, rack.journal())
    payload, native = report.pop("payload"), server.receipt(receipt_id)
    changed = datetime.strptime(native["changed_at"], "%Y-%m-%dT%H:%M:%S.%f%z")
    assert report == {
        "uuid": receipt_id, "status": "done", "error": None, "warnings": None, "callback_url": "",
        "group_code": "main", "daemon_code": "node-1", "device_code": "rack1/1",
        "external_id": "order",
        "timestamp": f"{changed.astimezone(timezone(timedelta(hours=3))):%d.%m.%Y %H:%M:%S}"}
    assert (payload["shift_number"], payload["fiscal_receipt_number"]) == (
        formed["shift"], formed["number_in_shift"])
    drive_time = datetime.fromisoformat(native["document"]["receipt_datetime"])
    assert payload["receipt_datetime"] == f"{drive_time:%d.%m.%Y %H:%M:%S}"


@pytest.mark.parametrize("version, drive_format", [
    ("v4", "1.05"), ("v4", "1.2"), ("v5", "1.05"), ("v5", "1.2")])
def test_every_operation_is_formed_by_either_version_on_either_format(lab, version, drive_format):
    rack = lab.emulator("--format", drive_format, slots=1)
    atol = Atol(lab.server(config(rack)), version)
    for operation in ("sell", "sell_refund", "buy", "buy_refund"):
        report = atol.final_report(atol.register(document(operation), operation))
        formed = check_finished(report, rack.journal())
        assert (formed["type"], formed["operation"]) == ("receipt", operation)


def correction(version):
    basis = {"correction_info": {"type": "self", "base_date": "01.01.2026", "base_number": "7"}}
    if version == "v5":
        return receipt() | basis
    return basis | {"company": receipt()["company"], "payments": [{"type": 1, "sum": 300}],
                    "vats": [{"type": "vat20", "sum": 50}]}


@pytest.mark.parametrize("version, drive_format, operations", [
    ("v4", "1.05", ("sell", "buy")), ("v5", "1.2", ("sell", "sell_refund", "buy", "buy_refund"))])
def test_every_correction_is_formed(lab, version, drive_format, operations):
    rack = lab.emulator("--format", drive_format, slots=1)
    atol = Atol(lab.server(config(rack)), version)
    for operation in operations:
        body = document(operation, correction(version), "correction")
        report = atol.final_report(atol.register(body, f"{operation}_correction"))
        formed = check_finished(report, rack.journal())
        assert (formed["type"], formed["operation"], formed["total"]) == (
            "correction", operation, 30000)


def test_an_operation_that_the_version_lacks_is_code_31(server):
    for version, operation in (("v4", "sell_refund_correction"), ("v4", "buy_refund_correction"),
                               ("v5", "cancel"), ("v5", "Sell"), ("v5", "%FF%22")):
        assert outcome(Atol(server, version).post(document("order"), operation)) == (400, 31, None)


@both_versions
def test_a_refusal_lists_every_fault_and_leaves_the_id_free(server, version):
    atol, content = Atol(server, version), receipt()
    content["items"] = [content["items"][0] | {"name": ""},
                        content["items"][0] | {"vat": {"type": "vat99"}}]
    content["client"] = []
    reply = atol.post(document("order", content))
    assert outcome(reply) == INVALID and "uuid" not in reply.json
    assert text_of(reply).startswith("Ошибка валидации входного чека. Ошибочные поля : #/")
    for path in ("items[0].name", "items[1].vat.type", "client"):
        assert f"#/receipt.{path}: " in text_of(reply)

    for body in ([], "null", document("order", correction(version), "correction")):
        assert outcome(atol.post(body, "sell_refund")) == INVALID
    atol.register(document("order"))


def test_a_body_that_cannot_be_read_is_refused_in_atols_json(server):
    atol = Atol(server)
    for body in (b"", b"{", b'{"external_id": "\xff"}', "[" * 1000,
                 document("order", padding="x" * 2**20)):
        assert outcome(atol.post(body)) == (400, 40, None)
    for kind in ("text/plain", "application/jsonp", "application/x-www-form-urlencoded"):
        reply = atol.post(document("order"), headers={"Content-Type": kind})
        assert outcome(reply) == (415, 41, None) and kind in text_of(reply)
    assert not any(server.counts()["receipts"].values())


def test_unknown_paths_and_methods_are_refused_in_atols_json(server):
    for path in ("", "/", "/v5", "/v3/getToken", "/v5/gettoken", "/v6/main/sell", "/v4//sell",
                 "/v5/main/report/1/2/3"):
        for method in ("GET", "POST", "DELETE"):
            assert outcome(server.anyone.request(method, f"/possystem{path}")) == (404, 40, None)
    for method, path, allowed in (("PUT", "getToken", "GET, POST"), ("GET", "main/sell", "POST"),
                                  ("POST", "main/report/1", "GET")):
        reply = server.anyone.request(method, f"/possystem/v4/{path}")
        assert (outcome(reply), reply.headers["Allow"]) == ((405, 40, None), allowed)
    assert outcome(server.anyone.get("/possystem/v5/schema/sell")) == (404, 40, None)
    assert server.anyone.get("/possystems").json["code"] == "not_found"


@pytest.mark.parametrize("setting, identical", [(None, REPEAT), ("ok", ACCEPTED)])
def test_a_repeat_carries_the_first_uuid_even_once_that_is_done(lab, rack, setting, identical):
    atol = Atol(lab.server(config(rack, pool={"atol_repeat": setting})))
    first = atol.register(document("order"))
    atol.final_report(first)

    reply = atol.post(document("order", timestamp="03.01.2027 09:00:00"))
    assert (outcome(reply), reply.json["uuid"]) == (identical, first)
    assert "other content" not in reply.body.decode()
    for reply in (atol.post(document("order", receipt("other"))),
                  atol.post(document("order", receipt() | {"total": 1})),
                  atol.post(document("order"), "sell_refund")):
        assert (outcome(reply), reply.json["uuid"]) == (REPEAT, first)
        assert 'external_id : "order" и group_code: "main"' in text_of(reply)
        assert "other content" in text_of(reply)
    atol.final_report(atol.register(document("later")))
    assert rack.names() == ["later", "order"]


@pytest.mark.parametrize("first", ROUTES)
def test_one_receipt_by_three_routes_is_one_document(lab, rack, first):
    server = lab.server(config(rack, pool={"atol_repeat": "ok"}))
    shops = {route: Shop(server, route) for route in ROUTES}
    receipt_id = shops[first].id_in(shops[first].post("order", receipt()))
    for shop in shops.values():
        reply = shop.post("order", receipt())
        assert (reply.status, shop.id_in(reply)) == (200, receipt_id)
        attributes, _ = shop.result(receipt_id)
        assert [in_journal(rack.journal(), attributes)] == rack.receipts()


def test_another_accounts_pool_or_receipt_looks_like_none(lab, rack):
    settings = config(rack)
    for name in ("second", "theirs"):
        settings[f'device "{name}"'] = {"driver": "atol", "url": lab.emulator(slots=1).url}
        settings[f'pool "{name}"'] = settings['pool "main"'] | {"slots": [f"{name}/1"]}
    settings['account "shop"']["pools"].append("second")
    settings['account "other"'] = {"token": "other-token-for-tests", "pools": ["theirs"]}
    server = lab.server(settings)
    theirs = Atol(server, "v5", "theirs", "other", "other-token-for-tests").register(document("a"))
    second = Atol(server, group="second").register(document("a"))

    replies = [reply for atol in (Atol(server, group="theirs"), Atol(server, group="missing"))
               for reply in (atol.post(document("a")), atol.post("{"), atol.report(theirs))]
    assert {(outcome(reply), text_of(reply), *reply.json) for reply in replies} == {
        ((401, 20, None), text_of(replies[0]), "error", "timestamp")}

    atol = Atol(server)
    replies = {each: atol.report(each) for each in (theirs, second, str(uuid.uuid4()), "nonsense")}
    assert len({text_of(reply).replace(each, "") for each, reply in replies.items()}) == 1
    assert {(outcome(reply), *reply.json) for reply in replies.values()} == {
        ((400, 30, "fail"), "status", "error", "timestamp")}


def test_a_refusal_by_the_register_is_a_failure_with_its_code(server, rack):
    rack.api.post("/emulator/faults", {"content_refusal": 1}).ok()
    atol = Atol(server)
    receipt_id = atol.register(document("order"))
    report, error = atol.final_report(receipt_id), server.receipt(receipt_id)["error"]
    assert (report["status"], report["payload"], rack.receipts()) == ("fail", None, [])
    assert [report["error"][key] for key in ("type", "code", "text")] == [
        "driver", error["device_code"], error["detail"]]
    assert outcome(atol.post(document("order"))) == REPEAT
    corrected = atol.post(document("order", receipt("corrected")))
    assert outcome(corrected) == REPEAT
    assert "was not formed" in text_of(corrected) and "stands" not in text_of(corrected)


def test_a_receipt_on_a_drive_is_still_waiting(lab):
    rack = lab.emulator("--late-ms", 600000, slots=1)
    server = lab.server(config(rack, timeout_ms=60000))
    server.wait_for_slots(1)
    atol = Atol(server)
    atol.final_report(atol.register(document("opens-the-shift")))
    rack.api.post("/emulator/arm", {"stalled": 1}).ok()
    receipt_id = atol.register(document("order"))
    server.wait_for_state(receipt_id, "sent")
    assert outcome(atol.report(receipt_id)) == PENDING
    server.kill()


def test_a_receipt_in_review_is_still_waiting(lab, rack):
    rack.api.post("/emulator/faults", {"error_without_document": 1}).ok()
    server = lab.server(config(rack, attempts_max=1))
    atol = Atol(server)
    receipt_id = atol.register(document("order"))
    server.wait_for_state(receipt_id, "review")
    assert outcome(atol.report(receipt_id)) == PENDING


def check_put_off(reply, status):
    assert outcome(reply) == (status, 50, None) and "uuid" not in reply.json
    assert int(reply.headers["Retry-After"]) >= 1


def test_a_full_backlog_is_retried_under_the_same_id(lab):
    rack = lab.emulator(slots=1, start=False)
    atol = Atol(lab.server(config(rack, account={"backlog_max": 1})))
    atol.register(document("first"))
    check_put_off(atol.post(document("second")), 429)
    assert outcome(atol.post(document("first"))) == REPEAT
    rack.start()
    wait_until(lambda: outcome(atol.post(document("second"))) == ACCEPTED, "room in the backlog")


def test_a_rate_limit_is_retried_under_the_same_id(lab, rack):
    atol = Atol(lab.server(config(rack, account={"rate_per_s": 1})))
    replies = ((body, atol.post(body)) for body in (document(f"order-{n}") for n in range(100)))
    body, reply = next((body, reply) for body, reply in replies if reply.status != 200)
    check_put_off(reply, 429)
    wait_until(lambda: outcome(atol.post(body)) == ACCEPTED, "the limit to pass")


@pytest.mark.own_store
def test_a_full_disk_is_retried_under_the_same_id(lab, rack):
    server = lab.server(config(rack), start=False)
    server.start(preexec_fn=lambda: signal.signal(signal.SIGXFSZ, signal.SIG_IGN))
    atol = Atol(server)
    limits = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    check_put_off(atol.post(document("order")), 500)
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, limits)
    assert atol.final_report(atol.register(document("order")))["status"] == "done"
    assert rack.names() == ["order"]


@both_versions
def test_a_callback_url_is_echoed_with_a_warning_outside_the_mask(server, version):
    origin = f"https://localhost:{server.lab.port()}"
    atol = Atol(server, version)
    warning = {"callback_url": "callback_url не соответствует маске"}
    for number, (key, url, warnings) in enumerate((
            ("callback_url", f"{origin}/kassa?id=1&x=2", None),
            ("callbackUrl", f"{origin}/camel", None), ("callback_url", "", None),
            ("callback_url", f"{origin}/~me", warning))):
        report = atol.final_report(atol.register(document(f"order-{number}", service={key: url})))
        assert (report["status"], report["callback_url"], report["warnings"]) == (
            "done", url, warnings)

    report = atol.final_report(atol.register(document("odd", service={"callback_url": "no url"})))
    assert (report["status"], report["callback_url"]) == ("done", "")
    assert report["warnings"].pop("text").startswith("#/service.callback_url: ")
    assert report["warnings"] == warning


def test_no_query_reaches_the_log(server):
    atol = Atol(server)
    for path in ("v4/getToken", "v4/main/report/1", "v4/main/sell", "v3/nowhere"):
        for secret in (SHOP_TOKEN, atol.token, "wrong-secret"):
            envelope(atol.http.get(f"/possystem/{path}", login="shop", token=secret,
                                   **{"pass": secret}))
    server.stop()
    assert not any(secret in server.log() for secret in (SHOP_TOKEN, atol.token, "wrong-secret"))


# How real libraries talk. Each body is what that library makes of a sale of 3.30.

ITEM = '"name":"\\u0427\\u0430\\u0439 1\\/2 \\u0026","price":1.1,"quantity":3'
COMPANY = f'"inn":"{INN}","payment_address":"https:\\/\\/shop.example\\/"'
HABITS = {
    "go": dict(
        version="v4", login="GET", token="?token={}", content_type="application/json",
        item='"sum":3.3,"vat":{"type":"vat22","sum":null}'),
    "node": dict(
        version="v4", content_type="application/json;charset=utf-8", external_id=1001,
        item='"sum":3.3,"measurement_unit":"кг","vat":{"type":"vat22","sum":0.73}',
        top=',"service":{}', warns=True),
    "django": dict(
        version="v4", client='"phone":"9000000000"', top=',"service":{"callback_url":""}',
        item='"sum":3.30,"payment_object":"service","vat":{"type":"vat22"}'),
    "sushi-market": dict(
        content_type="application/json", top=',"ism_optional":false',
        receipt=',"internet":true,"timezone":2'),
    "lamoda": dict(slash="/", content_type="application/json"),
    "bitrix": dict(
        token="?token={}", client='"email":"","phone":"+79000000000"',
        external_id="check|shop.example|7", item='"sum":3.3,"measure":null,"vat":{"type":"vat22"}'),
    "retailcrm": dict(version="v4", token="?token={}", content_type=None),
    "moneta": dict(version="v4", query="?tokenid=old", content_type="Application/JSON"),
    "ruby": dict(
        version="v4", login="GET", item='"sum":3.3000000000000003,"tax":"vat22"',
        company=',"email":null'),
    "platron": dict(
        header="Content-type", item='"sum":33.000000000000003e-1,"vat":{"type":"vat22"}'),
}
USUAL = dict(
    version="v5", login="POST", token="", query="", slash="", header="Content-Type",
    content_type="application/json; charset=utf-8", external_id="order", warns=False,
    client='"phone":"+79000000000"', item='"sum":3.3,"vat":{"type":"vat22"}', company="",
    receipt="", top="")


def send_exactly(client, method, path, body, headers):
    """With no header of the harness's own."""
    client.connection.request(method, path, body and body.encode(), headers)
    response = client.connection.getresponse()
    return Reply(response.status, response.headers, response.read())


@pytest.mark.parametrize("library", HABITS)
def test_a_library_is_served_in_its_own_manner(server, rack, library):
    habit = SimpleNamespace(**USUAL | HABITS[library])
    headers = {habit.header: habit.content_type} if habit.content_type else {}

    def call(method, path, body=None, query=""):
        return send_exactly(server.anyone, method,
                            f"/possystem/{habit.version}/{path}{habit.slash}{query}", body, headers)

    if habit.login == "GET":
        reply = call("GET", "getToken", query=f"?login=shop&pass={SHOP_TOKEN}&source=a+b")
    else:
        reply = call("POST", "getToken", json.dumps({"login": "shop", "pass": SHOP_TOKEN}))
    query = habit.token.format(envelope(reply)["token"]) or habit.query
    if not habit.token:
        headers["token"] = reply.json["token"]

    body = (f'{{"timestamp":"02.01.2027 12:00:00","external_id":{json.dumps(habit.external_id)},'
            f'"receipt":{{"client":{{{habit.client}}},"company":{{{COMPANY}{habit.company}}},'
            f'"items":[{{{ITEM},{habit.item}}}],"payments":[{{"type":1,"sum":3.3}}],"total":3.3'
            f'{habit.receipt}}}{habit.top}}}')
    first, second = (call("POST", "main/sell", body, query) for _ in range(2))
    assert (outcome(first), outcome(second)) == (ACCEPTED, REPEAT), first.json
    assert first.json["uuid"] == second.json["uuid"]

    server.wait_for_state(first.json["uuid"])
    report = envelope(call("GET", f"main/report/{first.json['uuid']}", query=query))
    formed = check_finished(report, rack.journal())
    assert (report["external_id"], bool(report["warnings"])) == (
        str(habit.external_id), habit.warns)
    assert (formed["items"][0]["name"], formed["total"], formed["contact"]) == (
        "Чай 1/2 &", 330, "+79000000000")


def recorded_requests(name):
    """Yields the method, target, headers, body, and the answer that the library was given."""
    for exchange in sample(f"cases/clients/{name}").read_text().split("===== REQUEST\n")[1:]:
        request, answer = re.split(r"\n----- MOCK REPLY \d+\n", exchange)
        head, body = request.split("\n\n", 1)
        line, *fields = head.splitlines()
        headers = dict(field.split(": ", 1) for field in fields)
        headers.pop("Content-Length", None)
        yield *line.split()[:2], headers, body or None, json.loads(answer)


@pytest.mark.parametrize("name", ["go-alewon-v4.http", "node-andreystepanov-v4.http",
                                  "php-sushi-market-v5.http", "python-django-atol-v4.http"])
def test_recorded_requests_are_served(lab, name):
    """Only the password, the session and the uuids are replaced: the recorded ones cannot work."""
    inn = "5544332219"
    rack = lab.emulator("--format", "1.2" if "v5" in name else "1.05", slots=1, inn=inn)
    settings = config(rack, pool={"inn": inn}, account={"pools": ["grp_1"]})
    settings['pool "grp_1"'] = settings.pop('pool "main"')
    server = lab.server(settings)
    ours = {old: SHOP_TOKEN for old in ("p@ss w&rd", "p@ss w\\u0026rd", quote_plus("p@ss w&rd"))}
    accepted = {}

    def swap(text):
        return text and re.sub("|".join(map(re.escape, ours)), lambda old: ours[old[0]], text)

    for method, target, headers, body, recorded in recorded_requests(name):
        if "/report/" in target:
            server.wait_for_state(ours[recorded["uuid"]])
        reply = send_exactly(server.anyone, method, swap(target), swap(body),
                             {key: swap(value) for key, value in headers.items()})
        if "token" in recorded:
            ours[recorded["token"]] = envelope(reply)["token"]
        elif "/report/" in target:
            assert outcome(reply) == DONE
            check_finished(reply.json, rack.journal())
        else:
            external_id = json.loads(body)["external_id"]
            assert outcome(reply) == (REPEAT if external_id in accepted else ACCEPTED), reply.json
            assert accepted.setdefault(external_id, reply.json["uuid"]) == reply.json["uuid"]
            if "uuid" in recorded:
                ours[recorded["uuid"]] = reply.json["uuid"]

    assert {server.wait_for_state(each)["state"] for each in accepted.values()} == {"done"}
    assert sum(bool(entry["total"]) for entry in rack.journal()) == len(accepted)
