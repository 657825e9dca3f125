#!/usr/bin/env python3
"""Prints the JSON of peers.py as a Markdown table, and draws it as a bar chart."""

import argparse
import json
import math
import statistics
from html import escape
from pathlib import Path
from typing import Any

import workloads

Row = dict[str, Any]

PEER_TITLES = {
    "torch": "PyTorch",
    "torch+graph": "PyTorch, replayed",
    "compile": "torch.compile",
    "compile+graph": "torch.compile, replayed",
    "jax": "JAX",
    "cupy": "CuPy",
}
WIDTH, LEFT, RIGHT, TOP, PITCH = 760, 230, 60, 56, 22  # of the chart, in pixels
GAIN, LOSS, GRID, INK = "#2b6cb0", "#c05621", "#d9dde3", "#1a202c"


def best_peer(row: Row) -> str | None:
    return min((column for column in row["us"] if column in PEER_TITLES), key=row["us"].get, default=None)


def speedups(rows: list[Row]) -> dict[str, float]:
    """The best peer's time over Ingot's, for the rows that have both."""
    pairs = [(row, best_peer(row)) for row in rows if "ingot" in row["us"]]
    return {row["name"]: row["us"][peer] / row["us"]["ingot"] for row, peer in pairs if peer}


def means(rows: list[Row]) -> list[str]:
    sentences, ratios = [], speedups(rows)
    for title, group in workloads.grouped({row["name"]: row for row in rows}).items():
        if known := [ratios[name] for name in group if name in ratios]:
            count = f"{len(known)}" if len(known) == len(group) else f"{len(known)} of the {len(group)}"
            sentences.append(f"The geometric mean over {count} {title} is {statistics.geometric_mean(known):.2f}.")
    return sentences


def failures(rows: list[Row]) -> list[str]:
    return [f"{row['name']} failed on {column}: {why}" for row in rows for column, why in row["failed"].items()]


def setting(rows: list[Row]) -> str:
    versions = {name: version for row in rows for name, version in row["versions"].items()}
    return f"{rows[0]['device']}; " + ", ".join(f"{name} {version}" for name, version in versions.items())


def cell(figure: float | None, places: int = 1) -> str:
    return "-" if figure is None else f"{figure:.{places}f}"


def every_column(rows: list[Row]) -> str:
    """All that was measured, for a terminal."""
    columns, ratios = list(dict.fromkeys(column for row in rows for column in row["us"])), speedups(rows)
    table = [["microseconds per call", *columns, "floor", "best/ingot"]]
    for row in rows:
        times = [*map(row["us"].get, columns), row["floor_us"]]
        table.append([row["name"], *map(cell, times), cell(ratios.get(row["name"]), 2)])
    return "\n".join([setting(rows), workloads.aligned(table), *failures(rows), *means(rows)])


def markdown(rows: list[Row]) -> str:
    paragraphs, ratios = [f"Times are in µs. {setting(rows)}."], speedups(rows)
    for title, group in workloads.grouped({row["name"]: row for row in rows}).items():
        table = [[title, "best peer", "its time", "Ingot", "speed-up", "copy floor", "`--fast-math`", "`--tf32`"]]
        table.append(["---"] * 2 + ["---:"] * 6)
        for name, row in group.items():
            peer, us = best_peer(row) or "", row["us"]
            compared = cell(us.get(peer)), cell(us.get("ingot")), cell(ratios.get(name), 2)
            apart = row["floor_us"], us.get("ingot+fast-math"), us.get("ingot+tf32")
            table.append([f"`{name}`", PEER_TITLES.get(peer, "-"), *compared, *map(cell, apart)])
        paragraphs.append("\n".join(f"| {' | '.join(cells)} |" for cells in table))
    return "\n\n".join(filter(None, [*paragraphs, " ".join(means(rows)), *failures(rows)]))


def chart(rows: list[Row]) -> str:
    """Bars grow from 1 on a logarithmic axis, so a loss points left and is as long as the same gain."""
    ratios = speedups(rows)
    low, high = math.floor(math.log2(min(*ratios.values(), 1))), math.ceil(math.log2(max(*ratios.values(), 2)))

    def x(ratio: float) -> float:
        return round(LEFT + (WIDTH - LEFT - RIGHT) * (math.log2(ratio) - low) / (high - low), 1)

    def text(left: float, top: float, words: str, anchor: str = "start", weight: str = "normal") -> str:
        return f'<text x="{left:g}" y="{top:g}" text-anchor="{anchor}" font-weight="{weight}">{escape(words)}</text>'

    bars, y = [], TOP
    for title, group in workloads.grouped(ratios).items():
        mean = statistics.geometric_mean(group.values())
        ranked = sorted(group.items(), key=lambda pair: -pair[1])
        for name, ratio in [*ranked, (f"{title}, geometric mean", mean)]:
            start, end = sorted((x(1), x(ratio)))
            weight, colour = "normal" if name in group else "bold", GAIN if ratio >= 1 else LOSS
            bars.append(text(LEFT - 12, y + 15, name, "end", weight))
            bars.append(f'<rect x="{start}" y="{y + 3}" width="{end - start:.1f}" height="16" fill="{colour}"/>')
            bars.append(text(end + 5, y + 15, f"{ratio:.2f}", weight=weight))
            y += PITCH
        y += PITCH // 2

    axis = []
    for tick in (2.0**power for power in range(low, high + 1)):
        axis.append(f'<path d="M{x(tick)} {TOP}V{y - 6}" stroke="{INK if tick == 1 else GRID}"/>')
        axis.append(text(x(tick), y + 10, f"{tick:g}", "middle"))
    size = f'width="{WIDTH}" height="{y + 22}"'
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12" fill="{INK}">',
        f'<rect {size} fill="white"/>',
        text(16, 22, "The best peer's time over Ingot's; above 1, Ingot is faster", weight="bold"),
        text(16, 40, setting(rows)),
    ]
    return "\n".join([*elements, *axis, *bars, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    options = parser.parse_args()
    try:
        rows = json.loads(options.json.read_text())
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {options.json}: {error}")
    if not speedups(rows):
        parser.error(f"no row of {options.json} has a time for both Ingot and a peer")
    print(markdown(rows))
    if options.chart:
        options.chart.write_text(chart(rows), encoding="utf-8")


if __name__ == "__main__":
    main()
