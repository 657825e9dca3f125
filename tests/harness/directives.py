"""Reads the `#:` lines of a graph file. Those right above an entry say what to check:

    #: case n=20, m=5, A=spd(n)    one run: sizes, then any arguments; the others are random
    #: fails "singular" n=2        the run must exit with 1 and a message that matches this pattern
    #: tol 1e-3                    bound on norm(error) / norm(reference); the default goes by type
    #: each                        the bound holds for every element, not only in norm
    #: exact                       floats must be equal, signs of zero included
    #: native                      run the reference in the declared types, not in 64 bits
    #: dtypes f32, i64             result types, where the default float rule does not give them
    #: expect [0.0625, 1]          results to use instead of the reference (a tuple for several)
    #: steps kernel<=1, cublas==1  counts in the CUDA schedule; `launch` is kernel + library
    #: bench n=1000000             the sizes at which to time the entry; the tests pass over it
    #: cpu n=10000                 the same for the CPU target

A file with a line `#: refused LINE "pattern"` must fail `ingot check` at that line with such a message.
"""

import ast
import re
from dataclasses import dataclass, field
from pathlib import Path

from harness.comparison import Accuracy
from harness.dtypes import DTYPES
from harness.steps import StepRule


@dataclass(frozen=True)
class Failure:
    pattern: str
    case: str


@dataclass(frozen=True)
class Refusal:
    path: Path
    line: int
    pattern: str


@dataclass
class Entry:
    path: Path
    module: ast.Module
    function: ast.FunctionDef
    cases: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    benches: list[str] = field(default_factory=list)
    cpu_benches: list[str] = field(default_factory=list)
    steps: list[StepRule] = field(default_factory=list)
    accuracy: Accuracy = field(default_factory=Accuracy)
    dtypes: list[str] = field(default_factory=list)
    native: bool = False
    expect: str | None = None

    @property
    def name(self) -> str:
        return self.function.name

    def add(self, directive: str) -> None:
        match directive.split(maxsplit=1):
            case ["case"]:
                self.cases.append("")
            case ["case", case]:
                self.cases.append(case)
            case ["fails", rest] if parts := re.fullmatch(r'"(.*?)"\s*(.*)', rest):
                self.failures.append(Failure(parts[1], parts[2]))
            case ["bench", case]:
                self.benches.append(case)
            case ["cpu", case]:
                self.cpu_benches.append(case)
            case ["steps", rules]:
                self.steps += map(StepRule.parse, rules.split(","))
            case ["tol", bound]:
                self.accuracy.bound = float(bound)
            case ["each"]:
                self.accuracy.each = True
            case ["exact"]:
                self.accuracy.exact = True
            case ["native"]:
                self.native = True
            case ["dtypes", names] if set(dtypes := re.split(r"\s*,\s*", names)) <= DTYPES.keys():
                self.dtypes = dtypes
            case ["expect", expression]:
                self.expect = expression
            case _:
                raise ValueError(f"'{directive}' is not a directive")


def read_refusal(path: Path) -> Refusal | None:
    found = re.search(r'^#: refused (\d+) "(.*)"', path.read_text(encoding="utf-8", errors="replace"), re.MULTILINE)
    return Refusal(path, int(found[1]), found[2]) if found else None


def read_entries(path: Path) -> list[Entry]:
    """The functions that have directives. A mistyped or misplaced one is an error, lest a check be lost."""
    text = path.read_text(encoding="utf-8")
    lines, module = text.split("\n"), ast.parse(text, str(path))
    functions = {node.lineno - 1: node for node in module.body if isinstance(node, ast.FunctionDef)}
    entries: dict[int, Entry] = {}
    for row, line in enumerate(lines):
        if not line.startswith("#:"):
            continue
        below = next((later for later in range(row, len(lines)) if not lines[later].startswith("#")), len(lines))
        try:
            if below not in functions:
                raise ValueError("a directive belongs right above an entry")
            entries.setdefault(below, Entry(path, module, functions[below])).add(line[2:].strip())
        except ValueError as error:
            raise ValueError(f"{path}:{row + 1}: {error}") from None
    return list(entries.values())
