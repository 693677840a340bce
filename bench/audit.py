"""Holds the drives' own record of their documents, and the results, against what was accepted."""

import hashlib
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .meters import Failure


class Document(NamedTuple):
    slot: int
    start_ms: int
    end_ms: int


# Journals run to millions of lines, which are cut up in a tenth of the time that parsing takes.
def _receipts(journal: Path) -> Iterator[bytes]:
    with journal.open("rb") as lines:
        yield from (line for line in lines if b'"type":"receipt"' in line and line.endswith(b"\n"))


def _number(line: bytes, key: bytes) -> int:
    return int(line.rpartition(b'"%s":' % key)[2].partition(b",")[0].rstrip(b"}\n"))


def documents(journal: Path) -> Iterator[Document]:
    for line in _receipts(journal):
        yield Document(*(_number(line, key) for key in (b"slot", b"start_ms", b"end_ms")))


def formed_ids(journal: Path) -> Iterator[bytes]:
    """A receipt's external id is the last word of its first item's name."""
    for line in _receipts(journal):
        head = line[:line.index(b'","price":')]
        yield head[max(head.rfind(b" "), head.rfind(b'"')) + 1:]


def check(formed: Iterable[bytes], accepted: Iterable[bytes], done: int,
          filler: Collection[bytes] = ()) -> None:
    """Each receipt accepted was formed once, and as many are `done` as were formed.

    Filler may have been copied and need not have been reached, so it is only counted.
    """
    times = dict.fromkeys(accepted, 0)
    count, strangers = 0, []
    for count, key in enumerate(formed, 1):
        if key in times:
            times[key] += 1
        elif key not in filler:
            strangers.append(key)
    found = {"lost": [key for key, each in times.items() if each == 0],
             "doubled": [key for key, each in times.items() if each > 1],
             "formed but never accepted": strangers}
    faults = [f"{len(keys):,} {what}, such as {keys[0].decode()}"
              for what, keys in found.items() if keys]
    if done != count:
        faults.append(f"{done:,} are done in the store, and {count:,} on the drives")
    if faults:
        raise Failure("; ".join(faults))


class Tally(NamedTuple):
    """Stands for millions of external ids, in any order. A loss and a repeat do not cancel out."""

    ids: int
    checksum: int


def tally(ids: Iterable[bytes]) -> Tally:
    count = checksum = 0
    for count, key in enumerate(ids, 1):
        checksum += int.from_bytes(hashlib.sha256(key).digest()[:4], sys.byteorder)
    return Tally(count, checksum)


def check_results(received: Tally, accepted: Iterable[bytes]) -> None:
    """Each result came once. Repeats are allowed only after a failure, and there has been none."""
    if received != (due := tally(accepted)):
        raise Failure(f"the {received.ids:,} results received are not one for each of the "
                      f"{due.ids:,} receipts")
