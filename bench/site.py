"""A server with its emulated drives: loaded, timed, and audited at the end."""

import json
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import harness

from . import audit, meters
from .figures import Figures
from .meters import Failure, wait_for
from .sitting import Sitting

RACK_SLOTS = 112
DRIVE_MS = 700
WARM_UP_RECEIPTS = 2 * RACK_SLOTS
SINGLY = ("--connections", 128)
IN_BATCHES = ("--batch", 100, "--connections", 2)

Settings = dict[str, Any]


def tool(name: str, *arguments: object) -> list[str]:
    return [str(each) for each in (harness.BINARY.with_name(name), *arguments)]


@contextmanager
def serving(lab: Any, name: str, *arguments: object) -> Iterator[tuple[int, Any]]:
    """Runs a tool whose first argument is where to listen. Gives its process id and a client."""
    client = lab.client(port := lab.port())

    def is_listening() -> bool:
        if child.poll() is not None:
            raise Failure(f"{name} ended with {child.returncode}")
        try:
            return bool(client.get("/").status == 200)
        except ConnectionError:
            return False

    with subprocess.Popen(tool(name, f"{harness.HOST}:{port}", *arguments)) as child:
        try:
            wait_for(f"the start of {name}", is_listening)
            yield child.pid, client
        finally:
            child.kill()


class Load:
    """A run of kvit-load in the background."""

    def __init__(self, site: "Site", *options: object) -> None:
        self._site = site
        self._child = subprocess.Popen(
            tool("kvit-load", "--url", site.url, "--token", harness.SHOP_TOKEN,
                 "--accepted", site.new_list(), *options),
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        site.lab.keep(self)

    def is_running(self) -> bool:
        return self._child.poll() is None

    def finish(self, count: int | None = None) -> Any:
        """Returns its report. With `count`, that many must have been accepted."""
        output, complaint = self._child.communicate()
        if self._child.returncode != 0:
            raise Failure(complaint)
        report = json.loads(output)
        if count not in (None, report["accepted"]):
            raise Failure(f"not all of {count:,} receipts were accepted: {output}{complaint}")
        self._site.expected += report["accepted"]
        return report

    def close(self) -> None:
        with self._child:
            self._child.kill()


class Site(ABC):
    url: str

    def __init__(self, lab: Any, rack: Any) -> None:
        self.lab, self.rack, self.racks = lab, rack, [rack]
        self.helpers: list[int] = []  # the process ids of its database and its broker
        self.accepted: list[Path] = []  # files of external ids
        self.expected = 0  # how many those hold
        self.filler: set[bytes] = set()

    @property
    @abstractmethod
    def pid(self) -> int:
        ...

    @abstractmethod
    def done(self) -> int:
        """How many of the receipts sent to it have their results in its store."""

    def new_list(self) -> Path:
        self.accepted.append(path := self.lab.directory / f"accepted-{time.monotonic_ns()}")
        return Path(path)

    def expect(self, ids: list[str]) -> None:
        self.new_list().write_text("\n".join(ids))
        self.expected += len(ids)

    def post(self, count: int, *options: object) -> Any:
        return Load(self, "--count", count, *options).finish(count)

    def drain(self) -> None:
        wait_for("the receipts' results", self.done, self.expected)

    def warm_up(self) -> None:
        """Opens the shifts and prepares the statements."""
        self.post(WARM_UP_RECEIPTS, *SINGLY)
        self.drain()

    @contextmanager
    def timed(self, count: Callable[[], int]) -> Iterator[Figures]:
        """The figures are filled in at the end, for as many receipts as the count has grown by."""
        def read() -> tuple[float, ...]:
            return (count(), time.monotonic(), meters.cpu_ms(self.pid),
                    meters.cpu_ms(*self.helpers), meters.cpu_ms(self.rack.pid))

        figures: Figures = {}
        before = read()
        yield figures
        receipts, seconds, own_ms, helpers_ms, rack_ms = (b - a for a, b in zip(before, read()))
        receipts = max(receipts, 1)
        figures |= {"receipts/s": receipts / seconds, "CPU ms": own_ms / receipts}
        if self.helpers:
            figures["CPU ms in all"] = (own_ms + helpers_ms) / receipts
            figures["MB in all"] = meters.shared_mb(self.pid, *self.helpers)
        figures |= {"emulator's CPU ms": rack_ms / receipts, "peak MB": meters.peak_mb(self.pid)}

    def work(self, count: int, *options: object, then: Callable[[], object] = tuple) -> Figures:
        """From the first request to the last result. `then` comes after the last request."""
        with self.timed(self.done) as figures:
            report = self.post(count, *options)
            then()
            self.drain()
        return figures | {"accepted/s": report["rate"]}

    def accepted_ids(self) -> Iterator[bytes]:
        return (key for path in self.accepted for key in path.read_bytes().split())

    def audit(self, done: int) -> None:
        audit.check((key for rack in self.racks for key in audit.formed_ids(rack.journal_path)),
                    self.accepted_ids(), done, self.filler)


class Kvit(Site):
    def __init__(self, lab: Any, rack: Any, settings: Settings) -> None:
        super().__init__(lab, rack)
        self.settings, self.server = settings, lab.server(settings)
        self.url = self.server.url
        self.copied = 0  # results that were written straight into the store
        if lab.postgres is not None:
            self.helpers.append(lab.postgres.child.pid)

    @property
    def pid(self) -> int:
        return int(self.server.pid)

    def count(self, kind: str, state: str) -> int:
        return int(self.server.counts()[kind][state])

    def done(self) -> int:
        return self.count("receipts", "done") - self.copied

    def wait_for_slots(self, count: int) -> None:
        wait_for("ready slots", lambda: self.count("slots", "ready"), count)

    def value(self, sql: str) -> int:
        return int(self.server.sql(sql)[0][0])

    def close(self) -> None:
        """A stop lets open attempts end, so that the store and the drives stand still."""
        self.server.stop()
        self.audit(self.value("SELECT done FROM pools WHERE name = 'main'") - self.copied)


def settings_for(*racks: Any, **more: Any) -> Settings:
    """The tests' configuration, with kvit's own default for the devices' timeout."""
    return dict(harness.config(*racks, timeout_ms=None, **more))


@contextmanager
def kvit(sitting: Sitting, slots: int = RACK_SLOTS, delay_ms: int = 0, on_postgresql: bool = False,
         **more: Any) -> Iterator[Kvit]:
    """On ATOL registers, which by default are instant. `more` goes into the configuration."""
    with sitting.lab(on_postgresql) as lab:
        rack = lab.emulator(slots=slots, delay_ms=delay_ms)
        site = Kvit(lab, rack, settings_for(rack, **more))
        site.wait_for_slots(slots)
        yield site
        site.close()
