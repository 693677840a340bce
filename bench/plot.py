"""Receipts a second on instant drives, as bars in SVG."""

from .catalog import CASES
from .figures import Results, medians, number

WIDTH, LEFT, BAR_MAX, TOP, ROW = 640, 110, 400, 44, 20
INK, KVIT, TEXTBOOK = "#24292f", "#2f6fb5", "#9aa3ad"


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{text}</text>'


def draw(results: Results) -> str:
    rates = {name: [run["receipts/s"] for run in results[name]] for name in CASES
             if results.get(name) and (name in ("textbook", "ceiling", "postgresql", "history")
                                       or name.startswith(("in-", "out-")))}
    if "textbook" not in rates:
        raise ValueError("a plot needs the results of `textbook`")
    base = medians(results["textbook"])["receipts/s"]
    pixels = BAR_MAX / max(rate for runs in rates.values() for rate in runs)
    height = TOP + ROW * len(rates) + 8

    parts = [f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
             _text(8, 22, "Receipts a second on 112 instant drives, and times the textbook design."
                          " Lines span the runs.")]
    for row, (name, runs) in enumerate(rates.items()):
        y, rate = TOP + ROW * row, medians(results[name])["receipts/s"]
        least, most = LEFT + pixels * min(runs), LEFT + pixels * max(runs)
        parts += [_text(LEFT - 8, y + 4, name, "end"),
                  f'<rect x="{LEFT}" y="{y - 7}" width="{pixels * rate:.0f}" height="14"'
                  f' fill="{TEXTBOOK if name == "textbook" else KVIT}"/>',
                  f'<path d="M{least:.0f} {y}H{most:.0f}" stroke="{INK}"/>',
                  _text(most + 6, y + 4, f"{number(rate)} · {rate / base:.1f}×")]
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        f' font-family="sans-serif" font-size="12" fill="{INK}">', *parts, "</svg>", ""])
