"""The benchmarks run, and their checks can fail. No timing is asserted."""

import json
import subprocess
import sys
from urllib.request import urlopen
from xml.etree import ElementTree

import pytest

from harness import ROOT

sys.path.append(str(ROOT))
from bench import audit, baseline, report, soak, ways  # noqa: E402
from bench.meters import Failure  # noqa: E402
from bench.sitting import Sitting  # noqa: E402


def bench(*arguments):
    return subprocess.run([sys.executable, "-m", "bench", *map(str, arguments)], cwd=ROOT,
                          capture_output=True, encoding="utf-8")


@pytest.fixture
def sitting(postgres, rabbitmq):
    with Sitting() as sitting:
        sitting.postgresql, sitting.rabbitmq = postgres, rabbitmq
        yield sitting


def test_a_tiny_sitting_is_measured_saved_and_drawn(tmp_path):
    saved, drawn = tmp_path / "results.json", tmp_path / "plot.svg"

    run = bench("ceiling", "history", "backlog", "--scale", 0.0002, "--runs", 1, "--json", saved)

    assert run.returncode == 0, run.stdout + run.stderr
    results = json.loads(saved.read_text())["results"]
    assert set(results) == {"textbook", "ceiling", "history", "backlog"}
    assert "× textbook" in run.stdout
    [backlog] = results["backlog"]
    assert backlog["queued"] > backlog["queued without"]

    assert bench("--show", saved, "--plot", drawn).stdout == run.stdout
    labels = {each.text for each in ElementTree.parse(drawn).findall("{*}text")}
    assert labels > {"textbook", "ceiling", "history"}


def test_an_unknown_case_is_refused():
    run = bench("celing")
    assert run.returncode == 2 and "there is no case 'celing'" in run.stderr


def test_the_textbook_design_forms_a_repeated_receipt_once(sitting):
    with baseline.running(sitting, connections=4) as site:
        assert site.post(150, "--repeat", 3)["statuses"] == {"202": 150, "200": 300}
        site.drain()
        assert len(site.rack.receipts()) == 150


def test_the_audit_sees_what_a_drive_loses_or_doubles(sitting):
    """The textbook design believes its devices, so its own counts show nothing."""
    with pytest.raises(Failure, match=r"^1 lost, such as \w+; 1 doubled, such as \w+$"):
        with baseline.running(sitting, connections=4) as site:
            site.rack.api.post("/emulator/arm?slot=1", {"ready_no_receipt": 1}).ok()
            site.rack.api.post("/emulator/arm?slot=2", {"run_twice": 1}).ok()
            site.post(10)
            site.drain()


@pytest.mark.parametrize("formed, done, fault", [
    ([b"a", b"filler", b"b"], 3, "1 formed but never accepted, such as b"),
    ([b"a", b"filler", b"filler"], 2, "2 are done in the store, and 3 on the drives"),
])
def test_the_audit_accounts_for_every_document(formed, done, fault):
    with pytest.raises(Failure, match=f"^{fault}$"):
        audit.check(formed, [b"a"], done, {b"filler"})


def test_a_lost_result_is_not_hidden_by_a_repeated_one(sitting):
    with ways.receiver(sitting) as (url, _, received):
        for body in b'[{"external_id":"a"},{"external_id":"b"}]', b'{"external_id":"a"}':
            urlopen(url, body).close()

        audit.check_results(received(), [b"b", b"a", b"a"])
        with pytest.raises(Failure, match="^the 3 results received are not one for each of the 3 "):
            audit.check_results(received(), [b"a", b"b", b"c"])


def test_a_leak_misses_the_soaks_target_and_a_warm_up_or_a_sawtooth_does_not():
    samples = [{"MB": 150 + minute, "descriptors": min(1000 * minute, 4500),
                "WAL MB": 16 * (minute % 3)}
               for minute in range(30)]
    verdicts = report.verdicts({"soak": [soak.trends(samples)]})
    assert {each.figure: each.is_met for each in verdicts} == {
        "MB at the end": False, "descriptors at the end": True, "WAL MB at the end": True}
