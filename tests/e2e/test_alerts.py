"""The shipped rules and dashboard, against scrapes of the real program.

A rule waits for minutes, so promtool is told that a scrape has stood for half an hour, and what
must be old is dated back in its database.
"""

import json
import re
import subprocess
from contextlib import closing

import pytest
import yaml

from duty import PATIENT, form, send
from harness import HOST, ROOT, command, config, wait_until
from ledger import tell
from receiver import alter, webhook
from scrapes import HOUR_MS, MONITORING, VIEWER, VIEWER_TOKEN, assert_firing, promtool, scrape
from ways import Outbox, with_sources

RULES = [rule for group in yaml.safe_load((MONITORING / "alerts.yml").read_text())["groups"]
         for rule in group["rules"]]
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
QUERIES = [target["expr"].replace("$job", "kvit").replace("$__rate_interval", "1m")
           for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]

# The server's own reviews would open by the clock, and fire alerts of their own.
CALM = {"outage_ms": 24 * HOUR_MS, "stall_ms": 24 * HOUR_MS, "doubt_ms": 24 * HOUR_MS,
        "backoff_max_ms": 50, **PATIENT}

# A rack that goes dark in the middle of a command is offline only after the whole timeout.
WATCHFUL = CALM | {"timeout_ms": 2000, "audit_ms": 200}


def test_the_rules_pass_their_tests_and_each_fires_in_one():
    tests = (MONITORING / "alerts_test.yml").read_text()

    assert "SUCCESS" in promtool("test", "rules", MONITORING / "alerts_test.yml")
    assert set(re.findall(r'alertname(?:="|: )(\w+)', tests)) == {rule["alert"] for rule in RULES}


def test_each_alert_links_to_its_entry_in_the_runbook():
    runbook = (ROOT / "docs" / "reference" / "runbook.md").read_text()
    entries = dict(re.findall(r"^### (\w+)\n(.*?)(?=^#|\Z)", runbook, re.M | re.S))

    assert list(entries) == [rule["alert"] for rule in RULES]
    for rule in RULES:
        assert (rule["annotations"]["runbook_url"]
                == f"docs/reference/runbook.md#{rule['alert'].lower()}")
        assert "\n1. " in entries[rule["alert"]], "it has no steps"


def has_racks(*states):
    return lambda now: all(now("device_slots", device=f"rack{n}", state=state) == 2
                           for n, state in enumerate(states, 1))


def test_a_rack_that_stops_fires_its_alerts_until_it_is_back(lab):
    racks = [lab.emulator(), lab.emulator()]
    server = lab.server(config(*racks, **WATCHFUL))
    form(server, "before")
    assert_firing(server, has_racks("ready", "ready"))

    tell(racks[1], "dark", {"mode": "closing"})
    assert_firing(server, has_racks("ready", "offline"), 'KvitDeviceOffline, device="rack2"')

    tell(racks[0], "dark", {"mode": "closing"})
    server.restart()  # so that no slot is left to claim the receipt
    receipt = send(server, "meanwhile")
    alter(server, f"UPDATE receipts SET accepted_ms = accepted_ms - {HOUR_MS}")
    assert_firing(server, has_racks("offline", "offline"),
                  'KvitDeviceOffline, device="rack1"', 'KvitDeviceOffline, device="rack2"',
                  'KvitPoolStopped, pool="main"', 'KvitReceiptsWaiting, pool="main"')

    for rack in racks:
        tell(rack, "dark", {"mode": "off"})
    server.wait_for_state(receipt["id"])
    assert_firing(server, has_racks("ready", "ready"))


def test_a_delivery_that_stops_fires_its_alerts_until_it_is_back(lab, receiver):
    receiver.answer = lambda request: (204, {"Connection": "close"})
    server = lab.server(config(lab.emulator(slots=1), **CALM) | webhook(receiver))

    def has_delivered(count):
        return lambda now: (now("events_delivered_total", subscription="erp") >= count
                            and now("subscription_up", subscription="erp") == 1
                            and not any(now.series("undelivered_events")))

    form(server, "before")
    assert_firing(server, has_delivered(1))

    receiver.close()
    form(server, "meanwhile")
    assert_firing(server, lambda now: now("subscription_up", subscription="erp") == 0,
                  'KvitDeliveryDown, subscription="erp"')

    alter(server, f"UPDATE events SET at_ms = at_ms - {HOUR_MS}")
    assert_firing(server,
                  lambda now: not any(now.series("undelivered_events",
                                                 subscription="atol-callbacks")),
                  'KvitDeliveryDown, subscription="erp"',
                  'KvitEventsUndelivered, subscription="erp"')

    receiver.start()
    assert_firing(server, has_delivered(2))


@pytest.mark.own_store
def test_an_outbox_source_that_stops_fires_its_alerts_until_it_is_back(lab, database):
    outbox = Outbox(lab, database)
    server = lab.server(with_sources(outbox, racks=[lab.emulator()], source=PATIENT, **CALM))
    server.wait_for_slots(2)

    def has_formed(count):
        return lambda now: (now("receipts_finished_total", state="done") == count
                            and now("source_lag_commands") == 0)

    outbox.send([command("before")])
    assert_firing(server, has_formed(1))

    # A collector that has hung keeps the lock, and the others stand by.
    server.stop()
    with closing(database.connect()) as hung:
        hung.cursor().execute("SELECT pg_advisory_lock(%s, 'kvit_outbox'::regclass::oid::int)",
                              [int.from_bytes(b"kvit", "big")])
        hung.commit()
        database.sql("INSERT INTO kvit_outbox (command, created_at)"
                     " VALUES (%s, now() - interval '1 hour')", json.dumps(command("meanwhile")))
        server.start()
        assert_firing(server, lambda now: now("source_lag_commands") == 1,
                      'KvitSourceStuck, source="outbox"', 'KvitOutboxUncollected, source="outbox"')
        database.sql("ALTER TABLE kvit_outbox RENAME TO gone")
        assert_firing(server, lambda now: now("source_up") == 0,
                      'KvitSourceDown, source="outbox"', 'KvitOutboxUncollected, source="outbox"')

    database.sql("ALTER TABLE gone RENAME TO kvit_outbox")
    assert_firing(server, has_formed(2))


class Prometheus:
    """On the shipped configuration, with another target and shorter intervals."""

    def __init__(self, lab, target):
        settings = (MONITORING / "prometheus.yml").read_text()
        settings = settings.replace("127.0.0.1:8054", target).replace("15s", "1s")
        folder, port = lab.directory / "prometheus", lab.port()
        folder.mkdir()
        (folder / "prometheus.yml").write_text(settings)
        (folder / "alerts.yml").symlink_to(MONITORING / "alerts.yml")
        (folder / "kvit.token").write_text(VIEWER_TOKEN + "\n")
        self.client = lab.client(port)
        self.child = subprocess.Popen(
            ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
             f"--web.listen-address={HOST}:{port}", "--log.level=warn"], cwd=folder)

    def close(self):
        self.child.kill()
        self.child.wait()

    def is_ready(self):
        assert self.child.poll() is None
        try:
            return self.client.get("/-/ready").status == 200
        except ConnectionError:
            return False

    def ask(self, path, **query):
        return self.client.get(f"/api/v1/{path}", **query).ok()["data"]

    def query(self, text):
        return self.ask("query", query=text)["result"]


@pytest.mark.own_store
def test_prometheus_scrapes_all_that_the_rules_the_dashboard_and_the_manual_name(lab, database):
    rack, outbox = lab.emulator(), Outbox(lab, database)
    server = lab.server(with_sources(outbox, racks=[rack], retention="90d", **WATCHFUL) | VIEWER)
    prometheus = lab.keep(Prometheus(lab, f"{HOST}:{server.port}"))
    server.wait_for_slots(2)
    outbox.send([command("order"), "nonsense"])
    served = scrape(server, lambda now: now("receipts_finished_total", state="done") == 1
                    and now("open_reviews") == 1 and now("source_lag_commands") == 0)
    tell(rack, "dark", {"mode": "closing"})
    wait_until(prometheus.is_ready)

    wait_until(lambda: "Device rack1 has offline slots: 2." in [
        alert["annotations"]["summary"] for alert in prometheus.ask("alerts")["alerts"]])

    expressions = QUERIES + [rule["expr"] for rule in RULES]
    selectors = set(re.findall(r"\bkvit_\w+", " ".join(expressions) + json.dumps(DASHBOARD)))
    wait_until(lambda: selectors <= set(prometheus.ask("label/__name__/values")), selectors)
    for expression in expressions:
        prometheus.query(expression)
    labels = set(re.findall(r'(\w+)="', served.text)) | {"job", "instance"}
    for words in re.findall(r"by \((.*?)\)|\{\{(\w+)\}\}|\$labels\.(\w+)",
                            json.dumps([DASHBOARD, RULES])):
        assert set("".join(words).split(", ")) <= labels
    manual = (ROOT / "docs" / "reference" / "monitoring.md").read_text()
    assert (set(re.findall(r"^\| `(kvit_\w+)`", manual, re.M))
            == set(re.findall(r"^# TYPE (\w+)", served.text, re.M)))
