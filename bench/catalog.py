"""Every case, in the order in which they run, and the targets that each is held to."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from . import baseline, books, drives, instant, large, outages, soak, ways
from .figures import Figures
from .site import IN_BATCHES
from .sitting import Sitting

SAME = 1.1  # how far above another a figure may be and still count as the same
FLAT = {"MB": 1.05, "descriptors": 1.002, "WAL MB": 1.05}  # most descriptors are the slots' own


@dataclass(frozen=True)
class Target:
    """With `per`, the bound is on the ratio to that figure: of `case`, or else of the same one."""

    figure: str
    least: float | None = None
    most: float | None = None
    per: str | None = None
    case: str | None = None


@dataclass(frozen=True)
class Case:
    about: str
    measure: Callable[[Sitting], Figures]
    targets: tuple[Target, ...] = ()
    needs: tuple[str, ...] = ()  # beyond the cases that its targets name
    repeats: bool = True  # or else it is run once, whatever --runs says
    is_default: bool = True
    must_meet: bool = False  # a missed target is a failure


def _times(case: str, least: float, figure: str = "receipts/s") -> Target:
    return Target(figure, least=least, per="receipts/s", case=case)


def _way(about: str, measure: Callable[[Sitting], Figures]) -> Case:
    return Case(about, measure, (_times("ceiling", 0.5),))


def _rack(about: str, measure: Callable[[Sitting], Figures], *more: Target) -> Case:
    return Case(f"112 slots at 0.7 s: {about}", measure, (Target("% of the limit", 98), *more),
                repeats=False)


HISTORY_TARGETS = (Target("receipts/s", least=0.7, per="receipts/s when empty"),
                   Target("slowest query ms", most=100), Target("s to ready", most=1))
SOAK_TARGETS = tuple(Target(f"{gauge} at the end", most=FLAT[gauge], per=f"{gauge} midway")
                     for gauge in soak.GAUGES)

CASES = {
    "textbook": Case("RabbitMQ and PostgreSQL, a transaction for each step", baseline.textbook),
    "ceiling": Case("single POSTs to 112 instant drives, on SQLite", instant.ceiling,
                    (_times("textbook", 5), Target("CPU ms", most=0.10))),
    "postgresql": Case("the same on PostgreSQL", partial(instant.ceiling, on_postgresql=True),
                       (_times("textbook", 3),)),
    "quiet": Case("the time to accept, at 100 a second", instant.quiet,
                  (Target("p50 ms", most=1),)),
    "loaded": Case("the time to accept, at 80% of the ceiling", instant.loaded,
                   (Target("p99 ms", most=25),), needs=("ceiling",)),
    "items": Case("receipts of 250 items against those of 25", instant.items,
                  (Target("ms for 250", most=10, per="ms for 25"),)),

    "in-batch": _way("batches of 100", partial(instant.ceiling, load=IN_BATCHES)),
    "in-atol": _way("ATOL Online v5", partial(instant.ceiling, load=ways.ATOL_ONLINE)),
    "in-rabbitmq": _way("a RabbitMQ queue", ways.from_rabbitmq),
    "in-kafka": _way("a topic on librdkafka's mock", ways.from_kafka),
    "in-outbox": _way("an outbox table", ways.from_outbox),
    "out-webhook": _way("a request for each result", ways.to_webhook),
    "out-batches": _way("a webhook with 100 results a request",
                        partial(ways.to_webhook, batch=100, linger_ms=20)),
    "out-callbacks": _way("ATOL Online's callbacks", ways.to_callbacks),
    "out-feed": _way("a reader of the feed", ways.to_feed),
    "out-rabbitmq": _way("a RabbitMQ exchange", ways.to_rabbitmq),
    "out-kafka": _way("a topic on librdkafka's mock", ways.to_kafka),

    "fleet": Case("4,480 slots at 0.7 s", drives.fleet,
                  (Target("% of the limit", least=95), Target("peak MB", most=200)), repeats=False),
    "rack-atol": _rack("ATOL", drives.atol_rack, Target("polls", most=6)),
    "rack-shtrih": _rack("Shtrih-M, link 1", partial(drives.shtrih_rack, quiet_ms=10)),
    "rack-shtrih-2": _rack("Shtrih-M, link 2", partial(drives.shtrih_rack, quiet_ms=10, link=2)),
    "rack-shtrih-wary": _rack("Shtrih-M, reading each marker back", drives.shtrih_rack),
    "idle": Case("112 slots and no work", instant.idle,
                 (Target("% of a core", most=1), Target("peak MB", most=25)), repeats=False),

    "history": Case("10 million receipts in the store", large.history, HISTORY_TARGETS,
                    repeats=False),
    "backlog": Case("5 million queued, with every drive down", large.backlog,
                    (Target("MB", most=SAME, per="MB without"),
                     Target("CPU ms a claim", most=SAME, per="CPU ms a claim without")),
                    repeats=False),
    "takeover": Case("three nodes and 4,480 slots: handovers and takeovers", outages.takeover,
                     tuple(Target(f"s: {what}", most=outages.LEASE_S + 2)
                           for what in ("SIGKILL", "SIGSTOP")), repeats=False),
    "site": Case("one of two sites is lost, with the primary", outages.lost_site,
                 (Target("longest pause s", most=outages.LEASE_S + 2),), repeats=False),
    "long": Case("2 million receipts on PostgreSQL, by tenths", instant.long,
                 (_times("textbook", 3, "receipts/s 10"),), repeats=False),

    "soak": Case("the fleet with faults, a webhook and retention, for --minutes", soak.soak,
                 SOAK_TARGETS, repeats=False, is_default=False, must_meet=True),
    "history-postgresql": Case("history, on PostgreSQL", partial(large.history, on_postgresql=True),
                               HISTORY_TARGETS, repeats=False, is_default=False),
    "books": Case("reports on 10 million receipts, and a reconciliation of a million", books.books,
                  (Target("slowest query ms", most=100),), repeats=False, is_default=False),
    "books-postgresql": Case("books, on PostgreSQL", partial(books.books, on_postgresql=True),
                             (Target("slowest query ms", most=100),), repeats=False,
                             is_default=False),
    "undelivered": Case("a million events for a receiver that is down", ways.undelivered,
                        (Target("peak MB", most=SAME, per="peak MB at a fifth"),), repeats=False,
                        is_default=False),
    "disk": Case("what a receipt takes in each store", instant.disk, repeats=False,
                 is_default=False),
    "tuning": Case("the textbook design by connections × queues", baseline.tuning,
                   is_default=False),
}


def with_needs(names: list[str]) -> list[str]:
    """Adds the cases that those are compared with, but not what these are compared with in turn."""
    wanted = set(names)
    for case in map(CASES.__getitem__, names):
        wanted.update(case.needs, (target.case for target in case.targets if target.case))
    return [name for name in CASES if name in wanted]
