"""The entries that the scripts of this folder time, and what those share. It puts `harness` and `ingot` on the path."""

import argparse
import ast
import builtins
import os
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

FOLDER = Path(__file__).resolve().parent
ROOT = FOLDER.parent
IS_BUNDLE = (ROOT / "bin").is_dir()
BUILT = ROOT if IS_BUNDLE else ROOT / "build"
TOOLS = Path(os.environ.get("INGOT_BIN") or BUILT / "bin")

sys.path.insert(0, str(ROOT / "tests"))
sys.path.append(str(BUILT / "python"))

from harness.directives import Entry, read_entries  # noqa: E402
from harness.reference import BindSizes  # noqa: E402

IDIOMS = FOLDER / "idioms.ingot"  # these have a script of their own
ENTRIES = [entry for path in sorted(FOLDER.glob("*.ingot")) if path != IDIOMS for entry in read_entries(path)]
GROUPS = ("workloads", "basics", "relatives")  # the last two are the graph files of those names
AGREEMENT = 1e-3  # the distance within which two float32 results count as the same


def selection(text: str) -> list[Entry]:
    names = set(text.split(","))
    if unknown := names - {name for entry in ENTRIES for name in (entry.name, entry.path.stem)}:
        raise argparse.ArgumentTypeError(f"no entry or graph file is called '{min(unknown)}'")
    return [entry for entry in ENTRIES if names & {entry.name, entry.path.stem}]


def add_selection(parser: argparse.ArgumentParser) -> None:
    explanation = "entries, or graph files without their ending, such as softmax,linalg"
    parser.add_argument("--only", type=selection, default=ENTRIES, metavar="NAME,...", help=explanation)


def add_choices(parser: argparse.ArgumentParser, option: str, choices: Collection[str]) -> None:
    """An option that takes some of the choices, with commas between them; by default all."""

    def chosen(text: str) -> list[str]:
        if unknown := set(text.split(",")).difference(choices):
            raise argparse.ArgumentTypeError(f"'{min(unknown)}' is not one of {', '.join(choices)}")
        return text.split(",")

    explanation = f"any of {', '.join(choices)}"
    parser.add_argument(option, type=chosen, default=list(choices), metavar="NAME,...", help=explanation)


def as_python(path: Path, name: str, names: dict[str, Any], modules: dict[str, Any]) -> Any:
    """A graph file's function in Python. It sees `names`, and gets `modules` in place of those that it imports."""

    def importer(module: str, *details: Any) -> Any:
        return modules.get(module) or __import__(module, *details)

    scope = names | {"__name__": "workload", "__builtins__": vars(builtins) | {"__import__": importer}}
    source = ast.unparse(BindSizes().visit(ast.parse(path.read_text(encoding="utf-8"))))
    exec(compile("from __future__ import annotations\n" + source, str(path), "exec"), scope)
    scope["__builtins__"] = vars(builtins)
    return scope[name]


def grouped[Figure](figures: dict[str, Figure]) -> dict[str, dict[str, Figure]]:
    """Figures by entry, parted into the groups that are averaged apart."""
    groups: dict[str, dict[str, Figure]] = {title: {} for title in GROUPS}
    files = {entry.name: entry.path.stem for entry in ENTRIES}
    for name, figure in figures.items():
        groups[files[name] if files[name] in GROUPS else "workloads"][name] = figure
    return {title: group for title, group in groups.items() if group}


def distance(got: Any, want: Any) -> float:
    """The relative error in norm; NaN if either has one."""
    return float(np.linalg.norm(np.ravel(got - want)) / np.linalg.norm(np.ravel(want)))


def aligned(table: list[list[str]]) -> str:
    """The first column is flush left, and the others flush right."""
    first, *rest = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, rest)]) for name, *cells in table)
