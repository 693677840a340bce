"""Reading /metrics, and asking promtool what the shipped rules make of it."""

import json
import re
import subprocess

from harness import ROOT, wait_until

MONITORING = ROOT / "monitoring"
VIEWER_TOKEN = "prometheus-token-for-tests"
VIEWER = {'operator "prometheus"': {"token": VIEWER_TOKEN, "role": "read_only"}}
HOUR_MS = 3600_000


def promtool(*arguments, stdin=""):
    result = subprocess.run(["promtool", *map(str, arguments)], input=stdin, encoding="utf-8",
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.returncode == 0, result.stdout
    return result.stdout


class Scrape:
    def __init__(self, client):
        reply = client.get("/metrics")
        assert reply.status == 200, reply
        self.text = reply.body.decode()
        lines = [line.rpartition(" ") for line in self.text.splitlines() if line[0] != "#"]
        self.samples = {series: float(value) for series, _, value in lines}
        assert len(self.samples) == len(lines), "a series comes twice"

    def series(self, name, **labels):
        """The values of a metric's series that have these labels."""
        return [value for series, value in self.samples.items()
                if series.partition("{")[0] == f"kvit_{name}"
                and all(re.search(f'[{{,]{key}="{re.escape(text)}"', series)
                        for key, text in labels.items())]

    def __call__(self, name, **labels):
        """The value of the one such series, or None if there is none."""
        [value] = self.series(name, **labels) or [None]
        return value


def scrape(server, such_that=lambda metrics: True):
    """The first scrape that has the installation's series, and is as wanted."""
    last = []

    def fits():
        last[:] = [Scrape(server.operator)]
        return last[0]("store_up") == 1 and such_that(last[0])

    try:
        wait_until(fits, "such a scrape")
    except AssertionError as error:
        raise AssertionError(f"{error}; the last was\n{last and last[0].text}") from None
    return last[0]


def assert_firing(server, such_that, *alerts):
    """Had such a scrape stood for half an hour, these would fire and no others.

    Each is given as its name and labels: 'KvitPoolHeld, pool="main"'.
    """
    # A write that happened to be on its way would stand for one that hangs.
    metrics = scrape(server, lambda now: such_that(now) and now("waiting_writes") == 0)
    series = [{"series": series, "values": f"{value:f}x30"}
              for series, value in (metrics.samples | {'up{job="kvit"}': 1}).items()]
    expected = [{"labels": re.sub(r"^\w+", r'{alertname="\g<0>"', alert) + "}", "value": 1}
                for alert in alerts]
    path = server.lab.directory / "rules_test.json"
    path.write_text(json.dumps({
        "rule_files": [str(MONITORING / "alerts.yml")],
        "tests": [{"interval": "1m", "input_series": series, "promql_expr_test": [{
            "expr": 'count without (alertstate, severity) (ALERTS{alertstate="firing"})',
            "eval_time": "30m", "exp_samples": expected}]}]}))
    promtool("test", "rules", path)
