"""`kvit schema`: each schema stands alone, and agrees with the parser or with real events."""

import json
from decimal import Decimal

from jsonschema import Draft202012Validator

from harness import command, config, wait_until
from receiver import read_feed
from test_command_schema import ABSENT, PLACES, specimens, value_at, with_value
from ways import Outbox, with_sources

# The phone, because each specimen has an e-mail too.
UNREAD = [("timestamp",), ("receipt", "client", "phone")]


def validator_of(lab, name):
    schema = json.loads(lab.run("schema", name).stdout, parse_float=Decimal)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_schema_of_commands_and_the_parser_agree(lab):
    validator = validator_of(lab, "command")
    server = lab.server(config(lab.emulator(start=False)))
    good = [*specimens(), {"pool": "main", "external_id": "a", "operation": "cancel"}]
    bad = [[], {}, command("a", undescribed=1), command("a", operation="cancel"),
           command("a", priority=10), command("a" * 129)]
    for path in PLACES:
        body = next(body for body in good if value_at(body, path) is not ABSENT)
        if path not in UNREAD:
            bad.append(with_value(body, path, [[]]))

    answers = server.shop.post("/v1/receipts/batch?dry_run=true", good + bad).ok()["items"]

    assert len(bad) > 100
    for body, answer in zip(good + bad, answers, strict=True):
        assert validator.is_valid(body) == (answer["status"] == 200) == (body in good), body


def test_the_schema_of_events_takes_real_ones(lab, database):
    validator, outbox = validator_of(lab, "event"), Outbox(lab, database)
    server = lab.server(with_sources(outbox, racks=[lab.emulator()]))
    outbox.send([command("order-1", correlation_id="trace"), command("order-2", price=-1), b"{"])
    wait_until(lambda: server.counts()["receipts"]["done"] == 1 and outbox.unsettled() == 0)

    events, _ = read_feed(server.operator)

    assert {event["type"].split(".")[1] for event in events} == {
        "receipt", "command", "slot", "review"}
    for event in events:
        validator.validate(event)
        assert not validator.is_valid(event | {"data": {}})
    assert lab.run("schema", "other").returncode == 2
