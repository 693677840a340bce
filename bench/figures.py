"""What a run gives: numbers by name. CPU times are for one receipt."""

import statistics
import textwrap

Figures = dict[str, float]
Results = dict[str, list[Figures]]  # each case's runs


def medians(runs: list[Figures]) -> Figures:
    return {key: statistics.median(run[key] for run in runs) for key in runs[0]}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def describe(name: str, figures: Figures) -> str:
    unbroken = (f"{key} {number(value)},".replace(" ", "\0") for key, value in figures.items())
    return textwrap.fill(" ".join(unbroken).rstrip(","), 100, initial_indent=f"{name:17} ",
                         subsequent_indent=" " * 18, break_on_hyphens=False).replace("\0", " ")
