"""Figures beside their targets, as text."""

from collections.abc import Iterator
from typing import NamedTuple

from .catalog import CASES, Target
from .figures import Results, describe, medians, number


class Verdict(NamedTuple):
    case: str
    figure: str
    value: float
    ratio: str
    target: str
    is_met: bool


def _judge(results: Results, name: str, target: Target) -> Verdict:
    value = judged = medians(results[name])[target.figure]
    ratio = unit = ""
    if target.per is not None:
        base = medians(results[target.case or name])[target.per]
        judged, unit = value / base if base else float("inf"), "×"
        ratio = f"{judged:.2f}× {target.case or target.per}"
    if target.least is not None:
        return Verdict(name, target.figure, value, ratio, f"≥ {target.least:g}{unit}",
                       judged >= target.least)
    return Verdict(name, target.figure, value, ratio, f"≤ {target.most:g}{unit}",
                   target.most is not None and judged <= target.most)


def verdicts(results: Results) -> list[Verdict]:
    """Of the targets whose figures are all there."""
    return [_judge(results, name, target) for name, case in CASES.items() if results.get(name)
            for target in case.targets if results.get(target.case or name)]


def summary(results: Results) -> Iterator[str]:
    yield "Medians. CPU is for one receipt."
    yield from (describe(name, medians(results[name])) for name in CASES if results.get(name))
    rows = [(each.case, each.figure, number(each.value), each.ratio, each.target,
             "met" if each.is_met else "MISSED") for each in verdicts(results)]
    if rows:
        rows.insert(0, ("Case", "Figure", "Measured", "Ratio", "Target", ""))
        widths = [max(map(len, column)) for column in zip(*rows)]
        yield ""
        yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
