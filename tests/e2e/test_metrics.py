"""GET /metrics tells the truth, in a size and at a cost that do not grow with the receipts."""

import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster import Cluster
from duty import PATIENT, await_review, form, kvit, listed, send, start, strand
from harness import HOST, OPERATOR_TOKEN, command, config, wait_until
from ledger import tell
from receiver import alter, steer, webhook
from scrapes import HOUR_MS, VIEWER, VIEWER_TOKEN, Scrape, promtool, scrape
from ways import Outbox, with_sources

AGES = ("pending_receipt", "doubt", "review")


def test_only_operators_scrape_and_any_name_is_a_valid_label(lab):
    server = lab.server(config(node='east "1" \\ ё') | VIEWER)
    reply = server.client(VIEWER_TOKEN).get("/metrics")

    assert reply.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    assert 'kvit_node_info{node="east \\"1\\" \\\\ ё",' in reply.body.decode()
    assert promtool("check", "metrics", stdin=reply.body.decode()) == ""
    assert [client.get("/metrics").status for client in (server.anyone, server.shop)] == [401, 403]


def test_the_counts_are_those_of_what_happened(lab):
    rack, server = start(lab, delay_ms=30, **PATIENT)
    for name in ("order-1", "order-2"):
        form(server, name)
    tell(rack, "arm", {"error_with_document": 1})
    form(server, "order-3")
    send(server, "withdrawn", after="never")
    server.shop.post("/v1/receipts",
                     {"pool": "main", "external_id": "withdrawn", "operation": "cancel"}).ok()
    send(server, "follower", after="never", price=10.05)

    metrics = scrape(server)

    assert metrics("receipts_accepted_total", pool="main") == 5
    assert metrics.series("receipts_finished_total", pool="main") == [3, 0, 1]
    assert metrics.series("pending_receipts", pool="main") == [1, 0, 0]
    assert metrics("pending_roubles", state="queued") == 20.10
    assert metrics("attempts_total", device="rack1", outcome="formed") == 3
    assert metrics("doubts_total", device="rack1") == 1
    assert metrics("device_latency_seconds_count") == sum(metrics.series("attempts_total"))
    assert metrics("device_latency_seconds_sum") >= 2 * 0.029
    assert metrics("slots", pool="main", state="ready") == sum(metrics.series("slots")) == 1
    assert metrics("drive_documents_left", device="rack1") == 250000 - rack.journal()[-1]["number"]
    buckets = metrics.series("commit_latency_seconds_bucket")
    assert buckets == sorted(buckets) and buckets[-1] == metrics("commit_latency_seconds_count") > 6
    assert promtool("check", "metrics", stdin=metrics.text) == ""
    assert "token-for-tests" not in metrics.text and "@" not in metrics.text


def test_the_ages_are_of_the_oldest_and_fall_to_nothing_when_it_goes(lab):
    rack, server, _, _ = strand(lab, is_formed=False)
    send(server, "younger")
    alter(server, f"UPDATE receipts SET accepted_ms = accepted_ms - {3 * HOUR_MS}"
                  " WHERE external_id = 'doubt'",
          f"UPDATE drives SET attempt_ms = attempt_ms - {2 * HOUR_MS}",
          f"UPDATE reviews SET opened_ms = opened_ms - {HOUR_MS}")
    await_review(server, "doubt", lambda review: review["overdue"])

    metrics = scrape(server)

    assert [metrics(f"oldest_{age}_age_seconds") // 3600 for age in AGES] == [3, 2, 1]
    assert 0 < metrics("pending_age_seconds", state="queued") < 3600
    assert metrics("open_reviews", kind="doubt") == metrics("overdue_reviews", kind="doubt") == 1
    tell(rack, "dark", {"mode": "off"})
    scrape(server, lambda now: [now(f"oldest_{age}_age_seconds") for age in AGES] == [0, 0, 0])


def test_a_device_shows_its_worst_drive(lab):
    rack, server = start(lab, count=3, audit_ms=50, **PATIENT)
    tell(rack, "set", {"ofd_silent_days": 2}, slot=2)
    tell(rack, "set", {"clock_skew_s": -7200, "days_left": 90}, slot=3)
    form(server, "order", slot="rack1/2")

    def is_as_listed(metrics):
        drives = server.operator.get("/v1/drives").ok()["items"]
        return ([metrics("drive_life_seconds") / 86400, metrics("drive_documents_left")]
                == [min(drive[key] for drive in drives) for key in ("days_left", "documents_left")]
                and metrics("drive_ofd_backlog_documents")
                == max(drive["ofd_backlog"] for drive in drives) > 0)

    scrape(server, lambda metrics: is_as_listed(metrics)
           and metrics("drive_ofd_backlog_age_seconds") // 86400 == 2
           and round(metrics("drive_clock_drift_seconds") / 3600) == 2)


def test_an_event_that_is_set_aside_stays_undelivered_while_later_ones_go(lab, receiver):
    receiver.answer = lambda request: 400 if request.names("refused") else 200
    server = lab.server(config(lab.emulator()) | webhook(receiver))
    for name in ("refused", "taken"):
        form(server, name)

    metrics = scrape(server, lambda now: now.series("undelivered_events", subscription="erp")
                     == [0, 0, 1] and now("events_delivered_total", subscription="erp") == 1)

    assert metrics("oldest_undelivered_event_age_seconds", subscription="erp") > 0
    assert metrics("subscription_up", subscription="erp") == 1


def test_reconciliation_is_as_old_as_the_drive_that_has_waited_longest(lab):
    _, server = start(lab, count=2, reconcile_ms=0, **PATIENT)
    first, second = (drive["fn_number"] for drive in listed(server, "drives"))
    alter(server, f"UPDATE drives SET attached_ms = attached_ms - {HOUR_MS}",
          f"UPDATE drives SET attached_ms = attached_ms - {HOUR_MS} WHERE serial = '{first}'")

    def hours(metrics):
        return metrics("oldest_reconciliation_age_seconds") // 3600

    assert hours(metrics := scrape(server)) == 2
    assert metrics("reconciliation_period_seconds") is None
    for serial, left in (first, 1), (second, 0):
        kvit(server, "drives", "reconcile", serial)
        scrape(server, lambda now: hours(now) == left)


def test_retention_lags_while_a_subscription_holds_the_log(lab, receiver):
    settings = config(lab.emulator(slots=1)) | webhook(receiver)
    server = lab.server(settings)
    steer(server, "pause").ok()
    form(server, "order")
    assert scrape(server)("retention_lag_seconds") is None

    server.configure(settings | {"retention": "1s"})
    alter(server, f"UPDATE events SET at_ms = at_ms - {2 * HOUR_MS + 1000}")

    assert scrape(server)("retention_lag_seconds") // 3600 == 2
    steer(server, "resume").ok()
    scrape(server, lambda now: now("retention_lag_seconds") == 0)


@pytest.mark.own_store
def test_an_outbox_that_cannot_be_read_ages_from_its_last_look(lab, database):
    outbox = Outbox(lab, database)
    server = lab.server(with_sources(outbox))
    outbox.send([command("order"), command("order"), "nonsense"])
    metrics = scrape(server, lambda now: now.series("source_commands_total") == [1, 1, 1]
                     and now("source_lag_commands") == 0)
    assert metrics("oldest_uncollected_outbox_row_age_seconds", source="outbox") == 0

    database.sql("ALTER TABLE kvit_outbox RENAME TO gone")

    first = scrape(server, lambda now: now("source_up") == 0)
    age = first("oldest_uncollected_outbox_row_age_seconds")
    scrape(server, lambda now: now("oldest_uncollected_outbox_row_age_seconds") > age)
    assert first("source_lag_commands") is None


@pytest.mark.own_store
def test_devices_past_the_hundredth_are_counted_together(lab):
    port = lab.port()
    devices = {f'device "till{n}"': {"driver": "atol", "url": f"http://{HOST}:{port}"}
               for n in range(130)}
    server = lab.server(config(pool={"slots": [f"till{n}/{n}" for n in range(130)]}) | devices)

    metrics = scrape(server, lambda now: now("slots", state="offline") == 130)

    assert metrics.series("device_slots", state="offline") == [1] * 100 + [30]
    assert metrics("device_slots", device="(other)", state="offline") == 30
    assert len(metrics.series("device_latency_seconds_count")) == 101
    assert len(metrics.samples) < 4000


@pytest.mark.own_store
def test_a_full_disk_shows_as_failed_commits(lab):
    server = lab.server(config())
    assert scrape(server)("commit_failures_total") == 0
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))

    assert server.shop.post("/v1/receipts", command("order")).status == 503

    assert scrape(server)("commit_failures_total") > 0
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


@pytest.mark.own_store
def test_a_store_that_is_frozen_or_gone_leaves_the_nodes_own_series(lab, own_postgres):
    server = lab.server(config(store=own_postgres.database().url, lease_ms=HOUR_MS,
                               outage_ms=400))
    clients = [server.client(OPERATOR_TOKEN) for _ in range(4)]
    scrape(server)

    own_postgres.freeze()
    with ThreadPoolExecutor(len(clients)) as pool:
        without = [*pool.map(Scrape, clients), Scrape(server.operator)]
    wait_until(lambda: Scrape(server.operator)("waiting_writes") > 0, "a write to hang")
    own_postgres.thaw()
    scrape(server, lambda now: now("waiting_writes") == 0)
    own_postgres.stop()
    without.append(Scrape(server.operator))
    own_postgres.start()

    for metrics in without:
        assert metrics("store_up") == 0 and metrics("commit_latency_seconds_count") > 0
        assert "Installation:" not in metrics.text
    wait_until(server.is_ready)
    scrape(server)


@pytest.mark.own_store
def test_every_node_tells_the_installations_series_and_only_its_own_attempts(lab, database):
    rack = lab.emulator(slots=2)
    nodes = Cluster.on(lab, database.url, rack, lease_ms=60000, **PATIENT).start("ab")
    for n, slot in enumerate((1, 1, 2)):
        form(nodes[0], f"order-{n}", slot=f"rack1/{slot}")

    def formed():
        return sorted(scrape(node)("attempts_total", outcome="formed") for node in nodes)

    wait_until(lambda: formed() == [1, 2], "each node to count its own")
    for metrics in map(scrape, nodes):
        assert metrics("receipts_finished_total", state="done") == 3
        assert metrics("nodes", state="alive") == sum(metrics.series("slots")) == 2
