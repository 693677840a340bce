"""Holds /openapi.json true to the server: it says nothing false, and leaves nothing out."""

import json
import re
import resource
import urllib.parse
from decimal import Decimal

import pytest
from jsonschema import Draft202012Validator, FormatChecker

from harness import OPERATOR_TOKEN, ROOT, SHOP_TOKEN, command, config, wait_until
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


def table_keys(name):
    """The native keys in one of the parser's tables, with those of the tables below it."""
    table = re.search(rf"struct field {name}\[\] = \{{(.*?)\{{0\}}", source("wire/fields.c"), re.S)
    for key, rest in re.findall(r'\{"(\w+)",(.*?)\},\n', table[1], re.S):
        if "FIELD_ATOL" not in rest:
            yield (key,)
            if below := re.search(r"\.fields = (\w+)", rest):
                yield from ((key, *path) for path in table_keys(below[1]))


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
