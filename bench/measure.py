#!/usr/bin/python3
"""Measures the built program on loopback. Each run also checks that no receipt was lost or doubled.

    bench/measure.py [CASE...]      all the cases by default; docs/performance.md explains them
    bench/measure.py --store URL    in a PostgreSQL database, with a new schema for each run
"""

import argparse
import json
import os
import socket
import sqlite3
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[1] / "build"
TOKEN = "token-for-the-benchmark"
RACK_SLOTS = 112
DEADLINE_S = 600

Figures = dict[str, float]

postgres_url: str | None = None


def fetch(url: str) -> Any:
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {TOKEN}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return json.load(reply)


def wait_until(is_so: Callable[[], bool]) -> None:
    deadline = time.monotonic() + DEADLINE_S
    while time.monotonic() < deadline:
        try:
            if is_so():
                return
        except OSError:
            pass
        time.sleep(0.02)
    raise TimeoutError(f"gave up after {DEADLINE_S} s")


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def running(*arguments: object) -> Iterator[int]:
    with subprocess.Popen([BUILD / "kvit", *map(str, arguments)], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as child:
        try:
            yield child.pid
        finally:
            child.terminate()


def psql(url: str, sql: str) -> str:
    return subprocess.run(["psql", "--no-psqlrc", "--no-align", "--tuples-only", "--command", sql,
                           url], check=True, capture_output=True, text=True).stdout


def schema_name() -> str:
    return f"kvit_bench_{os.getpid()}"


@contextmanager
def new_store() -> Iterator[str]:
    if postgres_url is None:
        yield "kvit.db"
        return
    schema, joint = schema_name(), "&" if "?" in postgres_url else "?"
    psql(postgres_url, f"CREATE SCHEMA {schema}")
    try:
        yield f"{postgres_url}{joint}options=-csearch_path%3D{schema}"
    finally:
        psql(postgres_url, f"DROP SCHEMA {schema} CASCADE")


@dataclass
class Site:
    """A server and its emulated drives."""

    folder: Path
    url: str
    rack_url: str
    pid: int

    def pool(self) -> Any:
        return fetch(f"{self.url}/v1/status")["pools"][0]

    def cpu_s(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")")[-1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mb(self) -> float:
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024

    def polls(self) -> int:
        return int(fetch(f"{self.rack_url}/emulator/counters")["polls"])

    def work(self, *options: object) -> Figures:
        """Posts receipts with kvit-load, and times them until the last is done."""
        start_s, cpu_s = time.monotonic(), self.cpu_s()
        load = json.loads(subprocess.run(
            [BUILD / "kvit-load", "--url", self.url, "--token", TOKEN, "--accepted",
             self.folder / "accepted", *map(str, options)], check=True, capture_output=True).stdout)
        count = load["accepted"]
        wait_until(lambda: bool(self.pool()["receipts"]["done"] >= count))
        return {"formed/s": count / (time.monotonic() - start_s), "accepted/s": load["rate"],
                "CPU ms/receipt": (self.cpu_s() - cpu_s) * 1000 / count,
                "accept p50 ms": load["p50_ms"], "accept p99 ms": load["p99_ms"],
                "peak MB": self.peak_mb()}

    def formed(self) -> Iterator[Any]:
        with (self.folder / "journal").open() as journal:
            yield from (each for each in map(json.loads, journal) if each["type"] == "receipt")

    def check(self) -> None:
        accepted = self.folder / "accepted"
        expected = sorted(accepted.read_text().split()) if accepted.exists() else []
        if sorted(each["items"][0]["name"].split()[-1] for each in self.formed()) != expected:
            raise AssertionError("the drives' journal differs from the receipts accepted")


def free_ports(count: int) -> int:
    """The first of so many in a row, below those that the kernel gives to outgoing connections."""
    for first in range(10000, 20000 - count, count):
        with ExitStack() as stack, suppress(OSError):
            for port in range(first, first + count):
                stack.enter_context(socket.create_server(("127.0.0.1", port)))
            return first
    raise OSError(f"no {count} free ports in a row")


def plan_fleet(slots: int, rack: str, shtrih: str | None) -> tuple[str, str, list[str]]:
    """The devices' sections, the pool's slots, and the emulator's options."""
    if shtrih is None:
        return (f'device "rack" {{ driver = "atol"  url = "http://{rack}" }}',
                f'"rack/1-{slots}"', ["--listen", rack])
    first = free_ports(slots)
    devices = (f'device "t{n}" {{ driver = "shtrih"  url = "tcp://127.0.0.1:{first + n}" {shtrih}}}'
               for n in range(slots))
    return ("\n".join(devices), ", ".join(f'"t{n}"' for n in range(slots)),
            ["--driver", "shtrih", "--listen", f"127.0.0.1:{first}", "--control", rack])


@contextmanager
def new_site(slots: int = RACK_SLOTS, delay_ms: int = 0, shtrih: str | None = None,
             sections: str = "") -> Iterator[Site]:
    """With `shtrih`, the registers speak that protocol, and it has each one's further settings."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kvit-bench-")))
        rack, server = free_address(), free_address()
        devices, names, options = plan_fleet(slots, rack, shtrih)
        (folder / "kvit.conf").write_text(f"""
            listen = "{server}"
            store = "{stack.enter_context(new_store())}"
            account "shop" {{ token = "{TOKEN}"  pools = {{"main"}} }}
            {devices}
            {sections}
            pool "main" {{ inn = "1234567894"  sno = "osn"  slots = {{{names}}} }}""")
        stack.enter_context(running("emulate", *options, "--slots", slots,
                                    "--delay-ms", delay_ms, "--journal", folder / "journal"))
        site = Site(folder, f"http://{server}", f"http://{rack}",
                    stack.enter_context(running("serve", "--config", folder / "kvit.conf")))
        wait_until(lambda: bool(site.pool()["slots"]["ready"] == slots))
        yield site
        site.check()


def instant(*options: object) -> Figures:
    with new_site() as site:
        return site.work(*options)


def busy_percent(site: Site) -> float:
    """Of the time from each drive's first receipt to its last."""
    spans: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for each in site.formed():
        spans[each["slot"]].append((each["start_ms"], each["end_ms"]))
    busy_ms = sum(end - start for drive in spans.values() for start, end in drive)
    return 100 * busy_ms / sum(drive[-1][1] - drive[0][0] for drive in spans.values())


def real_drives(slots: int, *options: object, shtrih: str | None = None) -> Figures:
    count = slots * 30
    with new_site(slots, 700, shtrih) as site:
        polls = site.polls()
        figures = site.work("--count", count, *options)
        return {"busy %": busy_percent(site), "polls/receipt": (site.polls() - polls) / count,
                **{key: figures[key] for key in ("formed/s", "CPU ms/receipt", "peak MB")}}


def stored_bytes(site: Site) -> int:
    if postgres_url is not None:
        return int(psql(postgres_url, "SELECT sum(pg_total_relation_size(relid))"
                        f" FROM pg_stat_user_tables WHERE schemaname = '{schema_name()}'"))
    with closing(sqlite3.connect(f"file:{site.folder / 'kvit.db'}?mode=ro", uri=True)) as store:
        return int(store.execute("SELECT page_count * page_size"
                                 " FROM pragma_page_count, pragma_page_size").fetchone()[0])


def disk(count: int = 30000) -> Figures:
    with new_site() as site:
        before = stored_bytes(site)
        site.work("--count", count, "--batch", 100, "--connections", 2)
        return {"bytes/receipt": (stored_bytes(site) - before) / count}


def idle(seconds: int = 30) -> Figures:
    with new_site() as site:
        cpu_s = site.cpu_s()
        time.sleep(seconds)
        return {"CPU %": (site.cpu_s() - cpu_s) * 100 / seconds, "peak MB": site.peak_mb()}


CASES: dict[str, Callable[[], Figures]] = {
    "ceiling": lambda: instant("--count", 60000, "--connections", 128),
    "batch": lambda: instant("--count", 60000, "--batch", 100, "--connections", 2),
    "atol": lambda: instant("--count", 60000, "--connections", 128, "--atol", "v5",
                            "--login", "shop"),
    "quiet": lambda: instant("--count", 500, "--rate", 100),
    "items-25": lambda: instant("--count", 10000, "--items", 25),
    "items-250": lambda: instant("--count", 1000, "--items", 250),
    "rack": lambda: real_drives(RACK_SLOTS, "--repeat", 3),
    "shtrih-1": lambda: real_drives(RACK_SLOTS, "--repeat", 3, shtrih="quiet_ms = 10"),
    "shtrih-2": lambda: real_drives(RACK_SLOTS, "--repeat", 3, shtrih="quiet_ms = 10  link = 2"),
    "shtrih-wary": lambda: real_drives(RACK_SLOTS, "--repeat", 3, shtrih=""),
    "fleet": lambda: real_drives(40 * RACK_SLOTS, "--batch", 100, "--connections", 2),
    "idle": idle,
    "disk": disk,
}


def show_medians(name: str, runs: list[Figures]) -> None:
    medians = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
    print(f"{name:10}", ",  ".join(f"{key} {value:,.{0 if value >= 1000 else 3}f}"
                                   for key, value in medians.items()), flush=True)


def main(cases: dict[str, Callable[[], Figures]]) -> None:
    global postgres_url
    parser = argparse.ArgumentParser(description="Measures the built program on loopback.")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases))
    parser.add_argument("--runs", type=int, default=3, help="medians are of this many (3)")
    parser.add_argument("--store", metavar="URL", help="a PostgreSQL database, instead of SQLite")
    arguments = parser.parse_args()
    postgres_url = arguments.store
    if unknown := set(arguments.cases) - set(cases):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    for name in arguments.cases or cases:
        show_medians(name, [cases[name]() for _ in range(arguments.runs)])


if __name__ == "__main__":
    main(CASES)
