#!/usr/bin/env python3
"""Times `ingot compile` for one GPU architecture: each benchmark and application, then graphs of two lengths.

It needs no GPU. A time is the lesser of the wall time and the CPU time, so that other work on the machine adds little.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import workloads

from harness.directives import read_entries

APPLICATIONS = workloads.ROOT / "tests" / "cases" / "applications"
MOST_SECONDS, MOST_SECONDS_OF = 3.0, {"scaled_dot": 0.5}
GROWTH, MOST_SLOWDOWN, MOST_BYTES = 10, 15, 1e9  # for a graph that is GROWTH times as long as another
GIVE_UP_SECONDS = 3600  # of CPU time; NVRTC needs many minutes for the longest chains of reductions


@dataclass(frozen=True)
class Chain:
    """A long graph: one statement, many times over. `{i}` in it counts them, which keeps them apart."""

    statement: str
    operations: int
    result: str = "_chain(x, w)"

    def source(self, operations: int) -> str:
        statements = [self.statement.format(i=i + 1) for i in range(operations // self.operations)]
        body = "".join(f"    {line}\n" for line in ["y = x", *statements, "return y"])
        return f"def _chain(x, w):\n{body}\ndef f(x: f32[n, d], w: f32[d, d]):\n    return {self.result}\n"


CHAINS = {
    "arithmetic": Chain("y = y * x + {i}", 2),
    "functions": Chain("y = np.tanh(y + {i}) * np.exp(-y)", 5),
    "row_sums": Chain("y = y / (np.sum(y * y, axis=1, keepdims=True) + {i})", 4),
    "full_sums": Chain("y = y / (np.sum(y * y) + {i})", 4),
    "siblings": Chain("y = y + np.sum(np.abs(x - {i}), axis=0)", 4),
    "stencils": Chain("y = np.roll(y, 1, axis=0) + np.roll(y, -1, axis=1) - {i}", 4),
    "layers": Chain("y = np.tanh(y @ w + {i})", 3),
    "gradient": Chain("y = np.sin(y) * x + {i}", 3, result="grad(lambda x: np.sum(_chain(x, w)))(x)"),
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    bytes: int
    failure: str

    def __str__(self) -> str:
        return f"{self.seconds:8.2f} s{self.bytes / 1e6:7.0f} MB"


def compile_cost(path: Path, entry: str, arch: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as messages:
        command: list[str | Path] = [workloads.TOOLS / "ingot", "compile", path, "--fn", entry, "--arch", arch]
        start = time.perf_counter()
        tool = subprocess.Popen([*command, "-o", folder], stderr=messages, env=os.environ | {"CUDA_CACHE_DISABLE": "1"})
        resource.prlimit(tool.pid, resource.RLIMIT_CPU, (GIVE_UP_SECONDS, GIVE_UP_SECONDS))
        _, status, usage = os.wait4(tool.pid, 0)
        seconds = min(time.perf_counter() - start, usage.ru_utime + usage.ru_stime)
        tool.returncode = os.waitstatus_to_exitcode(status)
        messages.seek(0)
        failure = messages.readline().strip() or f"ended by signal {-tool.returncode}"
    return Cost(seconds, usage.ru_maxrss * 1024, failure if tool.returncode else "")


def time_entries(arch: str) -> Iterator[str]:
    """Prints the costs, and yields what breaks a bound."""
    applications = [entry for path in sorted(APPLICATIONS.glob("*.ingot")) for entry in read_entries(path)]
    for entry in workloads.ENTRIES + applications:
        name, cost = f"{entry.path.stem}:{entry.name}", compile_cost(entry.path, entry.name, arch)
        print(f"{name:<52}{cost}", flush=True)
        if cost.failure:
            yield f"{name}: {cost.failure}"
        elif cost.seconds > (bound := MOST_SECONDS_OF.get(entry.name, MOST_SECONDS)):
            yield f"{name} takes {cost.seconds:.2f} s, above {bound}"


def time_chain(name: str, operations: int, arch: str) -> Iterator[str]:
    """Prints the costs, and yields what breaks a bound."""
    costs = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.ingot")
        for length in operations, operations * GROWTH:
            path.write_text(CHAINS[name].source(length))
            costs.append(compile_cost(path, "f", arch))
    short, long = costs
    slowdown = long.seconds / short.seconds
    print(f"{name:<14}{operations:>6} operations{short}{operations * GROWTH:>9}{long}{slowdown:8.1f} times", flush=True)
    if failure := short.failure or long.failure:
        yield f"{name}: {failure}"
    elif slowdown > MOST_SLOWDOWN:
        yield f"{name} slows down {slowdown:.1f} times, above {MOST_SLOWDOWN}"
    if long.bytes > MOST_BYTES:
        yield f"{name} takes {long.bytes / 1e9:.1f} GB, above {MOST_BYTES / 1e9:g}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    workloads.add_choices(parser, "--only", ["entries", *CHAINS])
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--operations", type=int, default=1000, help=f"of a short graph; a long one has {GROWTH} times")
    options = parser.parse_args()
    broken: list[str] = []
    for name in options.only:
        broken += (
            time_entries(options.arch) if name == "entries" else time_chain(name, options.operations, options.arch)
        )
    print("\n" + ("\n".join(broken) or "Every bound holds."))
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
