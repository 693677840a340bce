"""A `source` section that is wrong is refused with its fault, and never with its secrets."""

import pytest

from harness import config, render_config

AMQP = {"type": "amqp", "url": "amqp://kvit:SECRET@127.0.0.1", "queue": "q", "account": "shop"}
KAFKA = {"type": "kafka", "brokers": "127.0.0.1:9092", "topic": "t", "account": "shop"}
OUTBOX = {"type": "outbox", "url": "postgresql://kvit:SECRET@127.0.0.1/shop", "account": "shop"}
LOGIN = {"user": "kvit", "password": "SECRET"}
FILE = "kvit.conf"  # any that is readable

FAULTS = [
    (AMQP | {"type": None}, "add type"),
    (AMQP | {"type": "nats"}, 'type: give "amqp"'),
    (AMQP | {"account": None}, "add account"),
    (AMQP | {"account": "duty"}, "no such account"),
    (AMQP | {"queue": None}, "add queue"),
    (AMQP | {"queue": "q" * 250}, "at most 249 bytes"),
    (AMQP | {"topic": "t"}, 'topic: it does not go with type "amqp"'),
    (AMQP | {"tls": True}, 'tls: it does not go with type "amqp"'),
    (AMQP | {"url": "http://kvit:SECRET@127.0.0.1"}, "url: write it as amqp[s]://"),
    (AMQP | {"url": "amqp://kvit:a@SECRET@127.0.0.1"}, "percent-encoded"),
    (AMQP | {"url": "amqp://kvit:1/SECRET@127.0.0.1"}, "percent-encoded"),
    (AMQP | {"ca_file": FILE}, "start the url with amqps://"),
    (AMQP | {"key_file": FILE}, "both certificate_file and key_file"),
    (AMQP | {"password": "SECRET"}, "both user and password"),
    (AMQP | {"timeout_ms": 999}, "timeout_ms"),
    (KAFKA | {"brokers": None}, "add brokers"),
    (KAFKA | {"brokers": "kvit:SECRET@127.0.0.1"}, "HOST:PORT"),
    (KAFKA | {"topic": "^orders.*"}, "a topic's name"),
    (KAFKA | {"url": "amqp://127.0.0.1"}, "url: it does not go"),
    (KAFKA | LOGIN, "add sasl"),
    (KAFKA | LOGIN | {"sasl": "GSSAPI"}, "SCRAM-SHA-512"),
    (KAFKA | {"sasl": "PLAIN"}, "needs a user"),
    (KAFKA | {"tls": "yes"}, "true or false"),
    (KAFKA | {"tls": False, "ca_file": FILE}, "remove tls = false"),
    (OUTBOX | {"url": "host=127.0.0.1 password=SECRET"}, "postgresql://"),
    (OUTBOX | {"url": "postgresql://kvit:a@SECRET@127.0.0.1/shop"}, "percent-encoded"),
    (OUTBOX | {"url": "postgresql://kvit:a/SECRET@127.0.0.1/shop"}, "percent-encoded"),
    (OUTBOX | {"url": "postgresql://kvit:SECRET%zz@127.0.0.1/shop"}, "percent-encoded"),
    (OUTBOX | {"table": 'a"; drop table b'}, "SCHEMA.NAME"),
    (OUTBOX | {"table": "a.b.c"}, "SCHEMA.NAME"),
    (OUTBOX | {"group": "g"}, "group: it does not go"),
]


def check(lab, *sources):
    (lab.directory / FILE).write_text(render_config(
        config() | {f'source "s{n}"': source for n, source in enumerate(sources)}))
    return lab.run("check")


def test_right_ones_pass_up_to_the_limit(lab):
    secure = KAFKA | LOGIN | {"sasl": "SCRAM-SHA-256", "ca_file": FILE, "group": "g"}

    assert check(lab, AMQP, secure, OUTBOX, *[KAFKA] * 253).returncode == 0
    assert "at most 256 sources" in check(lab, *[KAFKA] * 257).stderr


@pytest.mark.parametrize("source, words", FAULTS, ids=[words for _, words in FAULTS])
def test_a_wrong_one_is_refused(lab, source, words):
    result = check(lab, source)

    assert result.returncode == 1 and 'source "s0"' in result.stderr and words in result.stderr
    assert "SECRET" not in result.stderr
