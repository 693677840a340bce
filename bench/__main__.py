"""Measures kvit on loopback, and holds each figure against its target.

Every run also checks that no receipt was lost or doubled. The exit status is 1 if a run fails that
or another check, or a soak is not flat. A missed target alone does not change it.
"""

import argparse
import json
import sys
import time
import traceback
from pathlib import Path
from typing import Any

from . import meters, plot, report
from .catalog import CASES, with_needs
from .figures import describe
from .sitting import Sitting


def positive(text: str) -> float:
    if not 0 < (value := float(text)) < float("inf"):
        raise ValueError
    return value


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./run bench", description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help="a name, or the start of some, as in 'in-'")
    add("--list", action="store_true", help="show the cases")
    add("--runs", type=int, choices=range(1, 100), default=3, metavar="N",
        help="figures are medians of this many runs, in which the cases take turns (3)")
    add("--scale", type=positive, default=1, help="shrink the cases, as by 0.01, to try them out")
    add("--minutes", type=positive, default=30, help="the length of the soak (30)")
    add("--json", type=Path, metavar="FILE", help="write every run's figures there")
    add("--show", type=Path, metavar="FILE", help="measure nothing, and report on such a file")
    add("--plot", type=Path, metavar="FILE", help="draw the rates there, as SVG")
    options = parser.parse_args()

    chosen = [] if options.cases else [name for name, case in CASES.items() if case.is_default]
    for word in options.cases:
        if not (found := [word] if word in CASES else [n for n in CASES if n.startswith(word)]):
            parser.error(f"there is no case '{word}'; --list shows them")
        chosen += found
    options.cases = with_needs(chosen)
    return options


def measure(options: argparse.Namespace) -> dict[str, Any]:
    """The cases take turns, so that a change in the machine's speed befalls them all."""
    turns = [name for _ in range(options.runs) for name in options.cases if CASES[name].repeats]
    turns += [name for name in options.cases if not CASES[name].repeats]
    failures: dict[str, str] = {}

    with Sitting(options.scale, options.runs, options.minutes) as sitting:
        record = {"machine": meters.describe_machine(), "scale": options.scale,
                  "results": sitting.results, "failures": failures}
        for name in turns:
            if name in failures:
                continue
            start_s = time.monotonic()
            try:
                figures = CASES[name].measure(sitting)
            except Exception as error:  # the other cases are still worth their time
                traceback.print_exc()
                failures[name] = str(error) or repr(error)
                sitting.results.pop(name, None)
            else:
                sitting.results[name].append(figures)
                print(describe(name, figures | {"took s": time.monotonic() - start_s}),
                      file=sys.stderr)
            if options.json is not None:
                options.json.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n")
    return record


def main() -> int:
    options = read_options()
    if options.list:
        for name, case in CASES.items():
            print(f"{name:20}{case.about}{'' if case.is_default else ' (only by name)'}")
        return 0

    record = measure(options) if options.show is None else json.loads(options.show.read_text())
    results, failures = record["results"], record["failures"]
    print("", record["machine"], *report.summary(results), sep="\n")
    if record["scale"] != 1:
        print(f"\nAt a scale of {record['scale']:g} the figures say nothing of the targets.")
    for verdict in report.verdicts(results):
        if CASES[verdict.case].must_meet and not verdict.is_met:
            failures[verdict.case] = f"it missed its target for '{verdict.figure}'"
    for name, why in failures.items():
        print(f"FAILED {name}: {why}")
    if options.plot is not None:
        options.plot.write_text(plot.draw(results))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
