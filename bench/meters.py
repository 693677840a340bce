"""What Linux tells of processes and of the machine, and waits that are fine enough to time by."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

STALL_S = 120
LOOK_S = 0.02


class Failure(Exception):
    """The run went wrong, so that its figures mean nothing."""


def wait_for(what: str, count: Callable[[], int], goal: int = 1, look_s: float = LOOK_S) -> None:
    """Waits for as long as the count keeps moving."""
    seen, moved_s = None, time.monotonic()
    while (now := count()) < goal:
        if now != seen:
            seen, moved_s = now, time.monotonic()
        if time.monotonic() - moved_s > STALL_S:
            raise Failure(f"{what}: stuck at {now:,} of {goal:,} for {STALL_S} s")
        time.sleep(look_s)


def family(pid: int) -> Iterator[int]:
    yield pid
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(FileNotFoundError, ProcessLookupError):
            for child in listing.read_text().split():
                yield from family(int(child))


def _read_all(pids: Iterable[int], name: str) -> Iterator[str]:
    for root in pids:
        for pid in family(root):
            with suppress(FileNotFoundError, ProcessLookupError):
                yield Path(f"/proc/{pid}/{name}").read_text()


def cpu_ms(*pids: int) -> float:
    """User and system time, with that of all their descendants, living or not."""
    ticks = sum(int(field) for stat in _read_all(pids, "stat")
                for field in stat.rsplit(")")[-1].split()[11:15])
    return 1000 * ticks / os.sysconf("SC_CLK_TCK")


def _megabytes(pids: Iterable[int], name: str, key: str) -> float:
    return sum(int(line.split()[1]) for text in _read_all(pids, name)
               for line in text.splitlines() if line.startswith(key)) / 1024


def peak_mb(pid: int) -> float:
    return _megabytes([pid], "status", "VmHWM:")


def resident_mb(pid: int) -> float:
    return _megabytes([pid], "status", "VmRSS:")


def shared_mb(*pids: int) -> float:
    """Of them and their descendants now, with each page that they share counted once."""
    return _megabytes(pids, "smaps_rollup", "Pss:")


def descriptors(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))


def flush_ms() -> float:
    times = []
    with tempfile.TemporaryFile(buffering=0) as file:
        for _ in range(21):
            start_s = time.monotonic()
            os.pwrite(file.fileno(), bytes(4096), 0)
            os.fdatasync(file.fileno())
            times.append(1000 * (time.monotonic() - start_s))
    return statistics.median(times)


def describe_machine() -> str:
    model = next((line.partition(":")[2].strip()
                  for line in Path("/proc/cpuinfo").read_text().splitlines()
                  if line.startswith("model name")), os.uname().machine)
    memory_gb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (f"{len(os.sched_getaffinity(0))} cores of {model}, {memory_gb:.0f} GB,"
            f" a 4 KB flush in {flush_ms():.2f} ms, load average {os.getloadavg()[0]:.1f}")
