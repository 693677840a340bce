"""What the cases of one invocation share."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import brokers
import harness
import postgres

from .figures import Results

# The same for kvit and for the textbook design. Nothing that bears on durability is changed.
POSTGRESQL_SETTINGS = postgres.SETTINGS + """
shared_buffers = 1GB
max_wal_size = 8GB
"""


class Sitting(ExitStack):
    """Its servers are started when first needed, and are idle while other cases run."""

    def __init__(self, scale: float = 1, runs: int = 1, soak_minutes: float = 30) -> None:
        super().__init__()
        self.scale, self.runs, self.soak_minutes = scale, runs, soak_minutes
        self.results: Results = defaultdict(list)

    def scaled(self, full: int, least: int = 200) -> int:
        return max(round(full * self.scale), least)

    @cached_property
    def postgresql(self) -> Any:
        return self.enter_context(postgres.running(POSTGRESQL_SETTINGS))

    @cached_property
    def rabbitmq(self) -> Any:
        return self.enter_context(closing(brokers.RabbitMQ(all_cores=True))).start()

    @contextmanager
    def lab(self, on_postgresql: bool = False) -> Iterator[Any]:
        server = self.postgresql if on_postgresql else None
        with (tempfile.TemporaryDirectory(prefix="kvit-bench-") as folder,
              closing(harness.Lab(Path(folder), server)) as lab):
            yield lab
        if server is not None:
            server.sql("CHECKPOINT")  # or a later run would pay for this one's pages
