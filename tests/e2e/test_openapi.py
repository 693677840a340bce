"""Holds /openapi.json true to the server: it says nothing false, and leaves nothing out."""

import base64
import json
import re
import resource
import urllib.parse
from decimal import Decimal

import pytest
from jsonschema import Draft202012Validator, FormatChecker

from harness import INN, OPERATOR_TOKEN, ROOT, SHOP_TOKEN, command, config, wait_until
from ledger import tell
from ways import Outbox, with_sources

METHODS = ("get", "post", "put", "patch", "delete")
NO_SUCH_ID = "00000000-0000-4000-8000-000000000000"


def source(path):
    return (ROOT / "src" / path).read_text(encoding="utf-8")


DOCUMENT = json.loads(source("api/openapi.json"), parse_float=Decimal)


def expanded(node):
    """With each $ref and allOf merged in, and each object closed to members that it omits."""
    if isinstance(node, list):
        return [expanded(each) for each in node]
    if not isinstance(node, dict):
        return node
    whole = {key: expanded(value) for key, value in node.items() if key != "$ref"}
    if "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        whole = expanded(DOCUMENT["components"][kind][name]) | whole
    for part in whole.pop("allOf", []):
        whole |= part | {"properties": whole.get("properties", {}) | part["properties"],
                         "required": whole.get("required", []) + part["required"]}
    return whole | {"additionalProperties": False} if "properties" in whole else whole


PATHS = expanded(DOCUMENT["paths"])
SCHEMAS = expanded(DOCUMENT["components"]["schemas"])
OPERATIONS = {
    item[method]["operationId"]: item[method] | {
        "method": method.upper(), "path": path,
        "parameters": item.get("parameters", []) + item[method].get("parameters", [])}
    for path, item in PATHS.items() for method in METHODS if method in item}
NATIVE = [name for name, operation in OPERATIONS.items() if operation["path"].startswith("/v1/")]
GUARDED = [*NATIVE, "getMetrics"]


def validator(schema):
    return Draft202012Validator(schema, format_checker=FormatChecker())


def examples_of(name):
    media = OPERATIONS[name]["requestBody"]["content"]["application/json"]
    return [example["value"] for example in media["examples"].values()]


def query_of(name):
    return {each["name"]: each for each in OPERATIONS[name]["parameters"] if each["in"] == "query"}


class Witness:
    """Calls operations by name, holds each reply to its description, and notes what it has seen."""

    def __init__(self, server):
        self.client = server.anyone
        self.seen = set()

    def __call__(self, name, status, body=None, token=None, headers=None, **arguments):
        """`status` is the one expected, or None for any. The token is the right one by default."""
        operation = OPERATIONS[name]
        arguments = {"id": 1, "version": "v5", "group_code": "main", "operation": "sell",
                     "uuid": NO_SUCH_ID, "drive": "0", "subscription": "atol-callbacks",
                     "steering": "resume", "node": "nobody"} | arguments
        path = operation["path"].replace("fn_number", "drive").format(**arguments)
        query = {key: value for key, value in arguments.items() if key not in (
            "id", "version", "group_code", "operation", "uuid", "drive", "session", "subscription",
            "steering", "node")}
        if "session" in arguments:
            query["token"] = arguments["session"]
        if token is None and name in GUARDED:
            token = SHOP_TOKEN if {"account": []} in operation["security"] else OPERATOR_TOKEN
        reply = self.client.request(
            operation["method"], f"{path}?{urllib.parse.urlencode(query, doseq=True)}", body,
            ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {}))
        assert status in (None, reply.status), (name, reply)
        self.check(name, reply)
        return reply

    def check(self, name, reply):
        responses = OPERATIONS[name]["responses"]
        key = str(reply.status) if str(reply.status) in responses else "default"
        response = responses[key]
        is_file = not reply.headers.get_content_type().endswith("json")
        validator(response["content"][reply.headers.get_content_type()]["schema"]).validate(
            reply.body.decode("latin-1") if is_file else reply.json)
        assert key != "default" or str(reply.status) in response["description"]
        assert all(header in reply.headers for header in response.get("headers", {}))
        if reply.status >= 400 and "code" in reply.json:
            assert f"`{reply.json['code']}`" in response["description"]
        elif reply.status >= 400:
            assert f"Code {reply.json['error']['code']}:" in response["description"]
        self.seen.add((name, key))


# The document

def test_the_document_is_served_to_anyone(lab):
    reply = lab.server(config()).anyone.get("/openapi.json")

    assert (reply.status, reply.headers.get_content_type()) == (200, "application/json")
    assert reply.body.decode() == source("api/openapi.json")


def test_each_schema_is_well_formed_and_fits_its_examples():
    for schema in json.loads(source("api/openapi.json"))["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)
    for operation in OPERATIONS.values():
        for holder in [operation.get("requestBody", {}), *operation["responses"].values()]:
            for media in holder.get("content", {}).values():
                for example in media.get("examples", {}).values():
                    validator(media["schema"]).validate(example["value"])


@pytest.mark.parametrize("schema, patterns", [
    (SCHEMAS["Problem"]["properties"]["code"], {"api/problem.c": r'\{\d{3}, "(\w+)"',
                                                "net/http_server.c": r'\{\d{3}, ".*?", "(\w+)"'}),
    (SCHEMAS["Reason"], {"core/reason.c": r'\] =\s+\{"(\w+)"'}),
    (SCHEMAS["State"], {"core/life.c": r'\[STATE_\w+\] = "(\w+)"'}),
    (SCHEMAS["Action"], {"core/review.c": r'\[ACTION_\w+\] = "(\w+)"'}),
    (SCHEMAS["Operation"], {"fiscal/receipt.c": r'"((?:sell|buy)\w*)"'}),
    (SCHEMAS["Slot"]["properties"]["state"], {"core/health.h": r'"([a-z]+)"[,}]'}),
    (SCHEMAS["Slot"]["properties"]["warnings"]["items"], {"fiscal/drive.c": r'return "(\w+)"'}),
])
def test_each_list_of_words_is_the_servers(schema, patterns):
    assert set(schema["enum"]) == {word for path, pattern in patterns.items()
                                   for word in re.findall(pattern, source(path))}


# Routes, tokens and parameters

def test_the_routes_and_their_parameters_are_the_routers(lab):
    table = re.findall(r'\{"(\w+|\*)",\s+"([^"]+)",\s+ACCESS_\w+,\s+(?:NULL|"([^"]*)")',
                       re.sub(r'"\n +"', "", source("cli/routes.c")))
    assert len(table) == source("cli/routes.c").count("ACCESS_")
    # A path that ends with a star refuses what no other took, or is the console's own.
    assert {path for _, path, _ in table if not path.endswith("*")} == set(PATHS)
    assert {(method, path): sorted(words.split()) for method, path, words in table
            if path.startswith("/v1/")} == {
        (OPERATIONS[name]["method"], OPERATIONS[name]["path"]):
            sorted(key + "*" * (each["schema"]["type"] == "array")
                   for key, each in query_of(name).items()) for name in NATIVE}

    server = lab.server(config())
    for path, item in PATHS.items():
        url = re.sub(r"\{\w+\}", "1", path.replace("{version}", "v5"))
        allowed = server.anyone.request("PATCH", url).headers["Allow"].lower().split(", ")
        if path in ("/v1/receipts/batch", "/v1/reviews/resolve"):
            allowed.remove("get")  # it reads as an id
        assert sorted(allowed) == sorted(set(item) & set(METHODS)), path


def test_each_operation_lets_in_whom_it_says(lab):
    ask = Witness(lab.server(config()))
    session = ask("atolLogIn", 200, {"login": "shop", "pass": SHOP_TOKEN}).json["token"]
    credentials = {"account": {"token": SHOP_TOKEN}, "operator": {"token": OPERATOR_TOKEN},
                   "atolHeader": {"token": "", "headers": {"Token": session}},
                   "atolQuery": {"token": "", "session": session}}
    assert set(credentials) == set(DOCUMENT["components"]["securitySchemes"])

    for name, operation in OPERATIONS.items():
        for scheme, credential in (credentials | {"nobody": {"token": ""}}).items():
            is_let_in = ask(name, None, **credential).status not in (401, 403)
            assert is_let_in == (operation["security"] == [] or {scheme: []} in
                                 operation["security"]), (name, scheme)


@pytest.mark.parametrize("name", NATIVE)
def test_query_parameters_take_what_they_say(lab, name):
    ask = Witness(lab.server(config()))
    ask("sendReceipt", 202, command("order-0"))  # so that the feed has no cause to wait
    body = examples_of(name)[0] if "requestBody" in OPERATIONS[name] else None
    usual = {key: each["example"] for key, each in query_of(name).items() if "example" in each}
    usual |= {"dry_run": "true"} if "dry_run" in query_of(name) else {}

    def refused(**query):
        reply = ask(name, None, body, **(usual | query))
        return [error["pointer"] for error in reply.json["errors"]] if reply.status == 400 else []

    assert refused() == [] and refused(undescribed=1) == ["/undescribed"]
    for key, parameter in query_of(name).items():
        schema = parameter["schema"]
        for bound, step in (("minimum", -1), ("maximum", 1)):
            if bound in schema:
                assert refused(**{key: schema[bound]}) == []
                assert refused(**{key: schema[bound] + step}) == [f"/{key}"]
        for word in schema.get("enum", []):
            assert refused(**{key: word}) == [] and refused(**{key: "other"}) == [f"/{key}"]
        if words := schema.get("items", {}).get("enum"):
            assert refused(**{key: words}) == [] and refused(**{key: "other"}) == [f"/{key}"]


# Replies

def provoke_receipts(ask, rack):
    body = command("formed", name="«Чай»", correlation_id="trace")
    formed = ask("sendReceipt", 202, body, wait=60).json
    assert "document" in formed and "warnings" in formed
    ask("sendReceipt", 200, body)
    ask("sendReceipt", 200, body, dry_run="true")
    ask("sendReceipt", 200, body | {"external_id": "new"}, dry_run="true")
    ask("sendReceipt", 409, command("formed"))
    cancel = {"pool": "main", "external_id": "early", "operation": "cancel"}
    validator(SCHEMAS["Order"]).validate(cancel)
    assert {(key,) for key in SCHEMAS["Cancel"]["properties"]} == {*table_keys("fields_of_cancel")}
    ask("sendReceipt", 200, cancel, dry_run="true")
    ask("getReceipt", 200, id=ask("sendReceipt", 200, cancel).json["id"])
    ask("sendReceipt", 409, cancel | {"external_id": "formed"})
    follower = command("follower", after="never", slot="rack1/1")
    ask("getReceipt", 200, id=ask("sendReceipt", 202, follower).json["id"])
    ask("sendReceipt", 413, command("large", timestamp="x" * 2**20))
    ask("sendReceipt", 422, command("lost", pool="nowhere"))
    ask("sendReceipt", 400, "{")
    invalid = command("order-1001")
    invalid["receipt"]["items"][0]["quantity"] = -1
    assert ask("sendReceipt", 422, invalid).json == (
        DOCUMENT["components"]["examples"]["invalid"]["value"])

    tell(rack, "arm", {"content_refusal": 1})
    failed = ask("sendReceipt", 202, command("failed"), wait=60).json
    assert "device_code" in failed["error"]

    batch = [command("fresh"), body, command("formed"), command("large", timestamp="x" * 2**20), 1]
    items = ask("sendBatch", 200, batch, wait=60).json["items"]
    assert [item["status"] for item in items] == [202, 200, 409, 413, 422]
    ask("sendBatch", 200, [body, command("new")], dry_run="true")
    ask("sendBatch", 413, [1] * 1001)
    ask("sendBatch", 422, {})

    for receipt in (formed, failed):
        ask("getReceipt", 200, id=receipt["id"])
    ask("getReceipt", 404, id=NO_SUCH_ID)
    assert ask("findReceipts", 200, limit=2).json["next"] is not None
    ask("findReceipts", 403, total=300)
    ask("findReceipts", 422, pool="nowhere")
    return formed, failed


def provoke_block(ask, rack):
    tell(rack, "foreign", {"total": 777})
    ask("sendReceipt", 202, command("finder"))
    [review] = wait_until(lambda: ask("listReviews", 200).json["items"], "a review")
    assert review["evidence"]["documents"]
    assert ask("listSlots", 200).json["items"][0]["state"] == "blocked"
    waiting = ask("sendReceipt", 202, command("waiting")).json
    assert "waiting" in ask("getReceipt", 200, id=waiting["id"]).json
    return review, waiting


def provoke_decisions(ask, review):
    [decision] = examples_of("resolveReview")
    comment = SCHEMAS["Decision"]["properties"]["comment"]
    for length in (comment["minLength"] - 1, comment["maxLength"] + 1):
        ask("resolveReview", 422, decision | {"comment": "я" * length}, id=review["id"])
    ask("resolveReview", 404, decision, id=review["id"] + 1000)
    ask("resolveReview", 409, decision | {"comment": "я" * comment["maxLength"],
                                          "version": review["version"] + 1}, id=review["id"])
    [assignment] = examples_of("assignReview")
    for status, body, number in [(200, assignment, review["id"]), (404, assignment, 99),
                                 (422, {}, review["id"])]:
        ask("assignReview", status, body, id=number)
    ask("resolveReview", 200, decision, id=review["id"])
    ask("assignReview", 409, assignment, id=review["id"])
    ask("getReview", 200, id=review["id"])
    ask("getReview", 404, id=99)
    ask("resolveReviews", 200, examples_of("resolveReviews")[0])
    ask("resolveReviews", 422, decision)
    assert len(ask("listAudit", 200, review=review["id"]).json["items"]) == 2
    ask("listUnclaimed", 200)
    for by in (["pool", "day", "vat"], ["month", "drive", "payment"]):
        assert ask("getReport", 200, by=by).json["items"]
    ask("getReport", 422, pool="nobodys")


def provoke_orders(ask, rack):
    [order], [write_off] = examples_of("orderSlots"), examples_of("writeOffDrive")
    items = ask("orderSlots", 200, order | {"slots": ["rack1/1", "none"]}).json["items"]
    assert [item["status"] for item in items] == [200, 404]
    ask("orderSlots", 422, write_off)
    [drive] = ask("listDrives", 200).json["items"]
    ask("writeOffDrive", 404, write_off)
    ask("writeOffDrive", 422, order, drive=drive["fn_number"])
    [reconcile] = examples_of("reconcileDrive")
    ask("reconcileDrive", 404, reconcile)
    ask("reconcileDrive", 422, order, drive=drive["fn_number"])
    rack.stop()
    ask("orderSlots", 200, order | {"action": "resume"})
    ask("sendReceipt", 202, command("caller"))
    wait_until(lambda: ask("listSlots", 200).json["items"][0]["state"] == "offline")
    ask("reconcileDrive", 200, reconcile, drive=drive["fn_number"])
    for status in (200, 409):
        ask("writeOffDrive", status, write_off, drive=drive["fn_number"])
    ask("reconcileDrive", 409, reconcile, drive=drive["fn_number"])


def provoke_nodes(ask, lab, database):
    staying, going = (lab.server(config(store=database.url)) for _ in range(2))
    going.stop()
    ask_cluster, [motive] = Witness(staying), examples_of("forgetNode")
    for node in ask_cluster("listNodes", 200).json["items"]:
        ask_cluster("forgetNode", 409 if node["state"] == "live" else 200, motive,
                    node=node["name"])
    database.sql("ALTER TABLE lineage ADD CONSTRAINT no_room CHECK (false) NOT VALID")
    ask_cluster("forgetNode", 503, motive)
    ask.seen |= ask_cluster.seen
    ask("forgetNode", 404, motive)
    ask("forgetNode", 422, {})


def provoke_backups(ask, server):
    def make():
        backup = ask("orderBackup", 202).json
        ask("orderBackup", 409)
        wait_until(lambda: ask("getBackup", 200, id=backup["id"]).json["state"] != "copying")
        return backup["id"]

    obstacle = server.store_path.with_name(server.store_path.name + "-backup")
    if server.database is not None:
        obstacle = server.environment["TMPDIR"]
    obstacle.touch()
    ask("fetchBackup", 409, id=(failed := make()))
    assert "error" in ask("dropBackup", 200, id=failed).json
    obstacle.unlink()
    if server.database is not None:
        obstacle.mkdir()
    ask("fetchBackup", 200, id=(made := make()))
    assert "bytes" in ask("dropBackup", 200, id=made).json
    for name in ("getBackup", "dropBackup", "fetchBackup"):
        ask(name, 404, id=made)


def provoke_atol(ask, receipts):
    login = {"login": "shop", "pass": SHOP_TOKEN}
    for status, given in [(200, login), (400, {}), (401, login | {"pass": "wrong"})]:
        ask("atolLogIn", status, given)
        ask("atolLogInByQuery", status, **given)
    ask("atolLogIn", 415, login, headers={"Content-Type": "text/plain"})
    session = ask("atolLogIn", 200, login).json["token"]

    [body] = examples_of("atolRegister")
    ask("atolRegister", 200, body, session=session)
    for refused in (body, {}, "{"):
        ask("atolRegister", 400, refused, session=session)
    ask("atolRegister", 401, body, session=session, group_code="nowhere")
    ask("atolRegister", 415, body, session=session, headers={"Content-Type": "text/plain"})
    assert [ask("atolReport", 200, session=session, uuid=receipt["id"]).json["status"]
            for receipt in receipts] == ["done", "fail", "wait"]
    ask("atolReport", 400, session=session)
    ask("atolReport", 401)
    return session


def provoke_rejection(ask, outbox):
    outbox.send([{"pool": "main"}])
    [review] = wait_until(
        lambda: ask("listReviews", 200, kind="command_rejected").json["items"], "a rejection")
    for status, more in (200, {}), (409, {"review_version": 1}), (404, {"id": 9999}):
        ask("correctCommand", status, {}, **{"id": review["id"]} | more)
    assert "correction" in ask("getRejectedCommand", 200, id=review["id"]).json
    ask("getRejectedCommand", 404, id=9999)
    assert ask("listSources", 200).json["items"]
    return review["id"]


def provoke_full_disk(ask, server, session, review, rejection):
    if server.database is not None:
        server.sql("ALTER TABLE lineage ADD CONSTRAINT no_room CHECK (false) NOT VALID")
    else:
        # The limit binds the log too, which is far shorter than the store's journal.
        size = server.store_path.with_name(server.store_path.name + "-wal").stat().st_size
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (size // 2, resource.RLIM_INFINITY))
    ask("sendReceipt", 503, command("late"))
    ask("isReady", 503)
    ask("correctCommand", 503, {}, id=rejection)
    ask("sendBatch", 503, [command("late")])
    ask("atolRegister", 500, command("late"), session=session)
    for name in ("resolveReview", "assignReview"):
        ask(name, 503, examples_of(name)[0], id=review["id"])
    for name in ("writeOffDrive", "reconcileDrive"):
        ask(name, 503, examples_of(name)[0], drive=review["evidence"]["fn_number"])
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    if server.database is not None:
        server.sql("ALTER TABLE lineage DROP CONSTRAINT no_room")


def provoke_events(ask):
    events = ask("readEvents", 200, token=OPERATOR_TOKEN, limit=1000).json["items"]
    assert {event["type"].split(".")[1] for event in events} >= {"receipt", "slot", "review"}
    ask("readEvents", 410, after="0" * 48)
    ask("readEvents", 422, pool="nowhere")
    ask("listSubscriptions", 200)
    ask("steerSubscription", 200, steering="rewind", to="start")
    ask("steerSubscription", 404, steering="hurry")
    ask("steerSubscription", 410, steering="skip", to="0" * 48)
    ask("steerSubscription", 422, steering="forget")


def provoke_refusals(ask, session):
    for name in OPERATIONS:
        ask(name, 417, "{}", headers={"Expect": "miracles"})
    for name in NATIVE:
        ask(name, 400, undescribed=1)
    for name in GUARDED:
        ask(name, 401, token="")
        if "403" in OPERATIONS[name]["responses"]:
            for token in (SHOP_TOKEN, OPERATOR_TOKEN):
                ask(name, None, token=token)

    ask("sendBatch", 200, [1] * 1000)  # a hundred seconds of the account's rate
    ask("sendReceipt", 429, command("hasty"))
    ask("sendBatch", 429, [command("hasty")])
    ask("atolRegister", 429, command("hasty"), session=session)

    assert any(ask("getStatus", None, token=f"guess-{n}").status == 429 for n in range(20))
    for name in GUARDED:
        ask(name, 429, token="one-more-guess")
    ask("atolLogIn", 429, {"login": "shop", "pass": "one-more-guess"})
    ask("atolLogInByQuery", 429, **{"login": "shop", "pass": "one-more-guess"})


def test_each_described_reply_comes_and_has_the_described_shape(lab, database):
    rack, outbox = lab.emulator(slots=1, start=False), Outbox(lab, database)
    server = lab.server(with_sources(outbox, racks=[rack]), {"TMPDIR": lab.directory / "tmp"})
    ask = Witness(server)
    for name in ("isAlive", "isReady", "describe", "openConsole", "getStatus", "listSlots"):
        ask(name, 200)
    provoke_backups(ask, server)
    rack.start()

    formed, failed = provoke_receipts(ask, rack)
    review, waiting = provoke_block(ask, rack)
    session = provoke_atol(ask, [formed, failed, waiting])
    provoke_full_disk(ask, server, session, review, provoke_rejection(ask, outbox))
    provoke_decisions(ask, review)
    provoke_orders(ask, rack)
    provoke_nodes(ask, lab, database)
    server.configure(config(rack, account={"rate_per_s": 10}))
    server.restart()
    provoke_events(ask)
    provoke_refusals(ask, session)

    described = {(name, key) for name in OPERATIONS for key in OPERATIONS[name]["responses"]}
    assert described - ask.seen == {("atolReport", "500")}  # it takes a store that fails to read


def test_the_examples_are_formed(lab):
    rack = lab.emulator()
    ask = Witness(lab.server(config(rack)))
    [batch] = examples_of("sendBatch")

    receipts = [ask("sendReceipt", 202, body, wait=60).json for body in examples_of("sendReceipt")]
    receipts += [item["receipt"] for item in ask("sendBatch", 200, batch, wait=60).json["items"]]

    assert [(each["state"], each.get("warnings")) for each in receipts] == [("done", None)] * 6


# The command

def table_keys(name):
    """The native keys in one of the parser's tables, with those of the tables below it."""
    table = re.search(rf"struct field {name}\[\] = \{{(.*?)\{{0\}}", source("wire/fields.c"), re.S)
    for key, rest in re.findall(r'\{"(\w+)",(.*?)\},\n', table[1], re.S):
        if "FIELD_ATOL" not in rest:
            yield (key,)
            if below := re.search(r"\.fields = (\w+)", rest):
                yield from ((key, *path) for path in table_keys(below[1]))


def places(schema, path=()):
    """Each path in a command with its schema, an array standing by its first element."""
    yield path, schema
    for key, member in schema.get("properties", {}).items():
        if key != "correction":  # the same schema as the receipt's
            yield from places(member, (*path, key))
    if "items" in schema:
        yield from places(schema["items"], (*path, 0))


def specimens():
    """Valid commands that have, between them, every key."""
    phones, day = ["+79001234567"], "02.01.2026"
    agent = {"type": "another", "paying_agent": {"operation": "a", "phones": phones},
             "receive_payments_operator": {"phones": phones},
             "money_transfer_operator": {"phones": phones, "name": "a", "address": "a", "inn": INN}}
    sectors = [{"federal_id": "001", "date": day, "number": "1", "value": "a"}]

    def specimen(amount=1, item=None, operation="sell", **receipt):
        body = command("a", operation=operation, price=amount, quantity=1)
        body["receipt"]["items"][0] |= item or {}
        body["receipt"] |= receipt
        return body

    yield from (specimen(amount) for amount in (0, 1, 10**10))
    for amount in (0, 10**10):
        vat = {"type": "none", "sum": amount}
        yield specimen(amount, {"sum": amount, "vat": vat, "excise": 0}, total=amount, vats=[vat])
    yield specimen(0, vats=[{"type": "none", "sum": 0}]) | {
        "correlation_id": "a", "timestamp": day, "ism_optional": True, "slot": "rack1/1",
        "after": "b", "priority": 1}
    yield specimen(item={
        "measure": 0, "payment_method": "advance", "payment_object": 1, "user_data": "a",
        "country_code": "643", "declaration_number": "1", "wholesale": False})
    yield specimen(item={"measurement_unit": "a", "nomenclature_code": "44 4D"},
                   agent_info=agent, supplier_info={"phones": phones})
    yield specimen(item={"agent_info": agent,
                         "supplier_info": {"inn": INN, "name": "a", "phones": phones}})
    yield specimen(item={"sectoral_item_props": sectors}, sectoral_check_props=sectors)
    yield specimen(item={"mark_code": {"gs1m": "YQ=="}, "mark_processing_mode": 0,
                         "mark_quantity": {"numerator": 1, "denominator": 2**31 - 1},
                         "planned_status": 2})
    for key, length in {"short": 1, "unknown": 1, "ean8": 8, "ean13": 13, "itf14": 14, "gs10": 1,
                        "fur": 20, "egais20": 23, "egais30": 14}.items():
        yield specimen(item={"mark_code": {key: "1" * length}})
    yield specimen(
        client={"email": "a@b", "phone": phones[0], "name": "a", "inn": INN, "birthdate": day,
                "citizenship": "643", "document_code": "21", "document_data": "a", "address": "a"},
        company={"inn": INN, "sno": "osn", "email": "a@b", "payment_address": "a", "location": "a"},
        cashier="a", cashier_inn="123456789047", additional_check_props="a", device_number="1",
        additional_user_props={"name": "a", "value": "a"}, internet=True, timezone=2,
        cashless_payments=[{"sum": 1, "method": 1, "id": "a", "additional_info": "a"}],
        operating_check_props={"name": "0", "value": "a", "timestamp": f"{day} 12:00:00"})
    yield specimen(operation="sell_correction",
                   correction_info={"type": "self", "base_date": day, "base_number": "1"})


ABSENT = object()


def value_at(body, path):
    for step in path:
        if step != 0 and step not in body:
            return ABSENT
        body = body[step]
    return body


def with_value(body, path, value):
    body = json.loads(json.dumps(body, default=float))
    holder = value_at(body, path[:-1])
    if value is ABSENT:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return body


def sized(schema, sample, size):
    """Something like `sample`, of that size."""
    if "contentEncoding" in schema:
        return base64.b64encode(b"a" * ((size + 3) // 4 * 3 - 2)).decode()
    return (sample[:1] * size + sample)[len(sample):] if size else sample[:0]


def edges(schema, sample):
    """Pairs of a value that the schema just allows, and of one that it just does not."""
    step = 1 if schema.get("type") == "integer" else Decimal("0.01")
    for bound, beyond in (("minimum", -step), ("maximum", step)):
        if bound in schema:
            yield schema[bound], schema[bound] + beyond
    for bound, beyond in (("minLength", -1), ("maxLength", 1), ("maxItems", 1)):
        if schema.get(bound, 0) + beyond > 1:
            yield (sized(schema, sample, schema[bound]),
                   sized(schema, sample, schema[bound] + beyond))


def choices(schema):
    return [value for each in schema.get("oneOf", [schema]) for value in each.get("enum", [])]


class Trial:
    """Dry runs of the specimens, with one value changed."""

    def __init__(self, server):
        self.server = server
        self.specimens = list(specimens())

    def holders(self, path):
        found = [body for body in self.specimens if value_at(body, path) is not ABSENT]
        assert found, f"no specimen has {path}"
        return found

    def faults(self, body):
        reply = self.server.shop.post("/v1/receipts?dry_run=true", body)
        assert reply.status in (200, 422), reply
        return {error["pointer"]: error["detail"] for error in reply.json.get("errors", [])}

    def accepting(self, path, value):
        """A specimen that is valid with the value, or None."""
        return next((body for body in self.holders(path)
                     if not self.faults(with_value(body, path, value))), None)

    def fault_at(self, body, path, value):
        pointer = "".join(f"/{step}" for step in path)
        return self.faults(with_value(body, path, value)).get(pointer, "")


@pytest.fixture
def trial(lab):
    return Trial(lab.server(config(lab.emulator(start=False))))


PLACES = dict(places(SCHEMAS["Command"]))
del PLACES[()]


def test_the_keys_are_the_parsers(trial):
    described = {tuple(step for step in path if step != 0) for path in PLACES} | {("correction",)}
    assert described == {*table_keys("fields_of_command"),
                         *(("receipt", *path) for path in table_keys("fields_of_receipt"))}

    for body in trial.specimens:
        validator(SCHEMAS["Command"]).validate(body)
        assert trial.faults(body) == {}
    for path, schema in PLACES.items():
        body = trial.holders(path)[0]
        if "properties" in schema:
            assert trial.fault_at(body, (*path, "undescribed"), 1), path


def test_a_key_is_required_where_it_says(trial):
    # Whether these are needed depends on other keys, as the descriptions say.
    conditional = {("receipt",), ("receipt", "client"), ("receipt", "items"),
                   ("receipt", "correction_info"), ("receipt", "agent_info"),
                   ("receipt", "cashier"), ("receipt", "items", 0, "supplier_info")}
    for path in PLACES:
        if path[-1] != 0 and path not in conditional and path[-2:-1] != ("mark_code",):
            is_required = path[-1] in PLACES.get(path[:-1], SCHEMAS["Command"]).get("required", [])
            assert is_required == (trial.accepting(path, ABSENT) is None), path


def test_the_choices_are_the_parsers(trial):
    for path, schema in PLACES.items():
        values = choices(schema)
        for value in values:
            assert trial.accepting(path, value), (path, value)
        if any(isinstance(value, int) for value in values):
            body = trial.accepting(path, values[-1])
            for number in set(range(257)) - set(values):
                assert trial.fault_at(body, path, number), (path, number)
        if any(isinstance(value, str) for value in values) and path != ("operation",):
            offered = trial.fault_at(trial.holders(path)[0], path, "other").split(": ")[1]
            assert set(offered.split(", ")) <= set(map(str, values)), path


def test_the_limits_are_the_parsers(trial):
    # Another rule stops each of these short of its limit, which shows only in the refusal's words.
    unreachable = {("pool",): "the limit is 128", ("receipt", "items"): "the limit is 1000",
                   ("slot",): "the limit is 129",
                   ("receipt", "items", 0, "mark_quantity", "numerator"): "from 1 to 2147483647",
                   ("receipt", "items", 0, "mark_quantity", "denominator"): "from 1 to 2147483647"}
    for path, schema in PLACES.items():
        first = trial.holders(path)[0]
        for within, beyond in edges(schema, value_at(first, path)):
            assert validator(schema).is_valid(within), (path, within)
            body = trial.accepting(path, within)
            assert body or path in unreachable, (path, within)
            fault = trial.fault_at(body or first, path, beyond)
            assert fault, (path, beyond)
            if body is None:
                assert unreachable[path] in fault, path
                assert unreachable[path] not in trial.fault_at(first, path, within), path
        if schema.get("type") == "string" and not {"maxLength", "enum"} & set(schema):
            assert "limit is" not in trial.fault_at(first, path, "a" * 1000), path
