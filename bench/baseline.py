"""The textbook design, which is bench/textbook/, on the same drives and under the same load."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import harness

from .figures import Figures
from .site import RACK_SLOTS, SINGLY, Site, serving
from .sitting import Sitting

RECEIPTS = 20_000
CONNECTIONS, QUEUES = 32, 1  # the best of `tuning`


class Textbook(Site):
    def __init__(self, lab: Any, rack: Any, pid: int, client: Any) -> None:
        super().__init__(lab, rack)
        self._pid, self._client = pid, client
        self.url = f"http://{harness.HOST}:{client.connection.port}"

    @property
    def pid(self) -> int:
        return self._pid

    def done(self) -> int:
        return int(self._client.get("/").ok())


@contextmanager
def running(sitting: Sitting, connections: int = CONNECTIONS,
            queues: int = QUEUES) -> Iterator[Textbook]:
    with sitting.lab(on_postgresql=True) as lab:
        rack, database = lab.emulator(slots=RACK_SLOTS, delay_ms=0), lab.database()
        with serving(lab, "kvit-textbook", rack.url, RACK_SLOTS, database.url, connections,
                     sitting.rabbitmq.url, queues) as (pid, client):
            site = Textbook(lab, rack, pid, client)
            site.helpers += [sitting.postgresql.child.pid, sitting.rabbitmq.child.pid]
            yield site
        site.audit(database.value("SELECT count(*) FROM receipts WHERE state = 'done'"))


def textbook(sitting: Sitting, connections: int = CONNECTIONS, queues: int = QUEUES) -> Figures:
    with running(sitting, connections, queues) as site:
        site.warm_up()
        return site.work(sitting.scaled(RECEIPTS), *SINGLY)


def tuning(sitting: Sitting) -> Figures:
    figures: Figures = {}
    for connections, queues in [*((each, QUEUES) for each in (8, 16, 32, 64)),
                                *((CONNECTIONS, each) for each in (8, RACK_SLOTS))]:
        run = textbook(sitting, connections, queues)
        figures |= {f"{key} at {connections}×{queues}": run[key]
                    for key in ("receipts/s", "CPU ms in all")}
    return figures
