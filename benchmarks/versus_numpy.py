#!/usr/bin/env python3
"""Times the CPU target against NumPy on the same cores, at the `#: cpu` sizes.

NumPy runs the graph file's own text, or for a gradient the form in numpy_gradients.py, and must agree with Ingot. Both
allocate their results. The two take turns, and a time is the least of all rounds, which other work disturbs least.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import numpy_gradients
import workloads

import ingot
from harness.arguments import leaves, make_arguments
from harness.directives import Entry

ROW = "{:<26}{:>12}{:>12}{:>10}  {}"
ROUNDS = 3


@dataclass(frozen=True)
class Timing:
    numpy: float
    ingot: float
    note: str

    @property
    def speedup(self) -> float:
        return self.numpy / self.ingot


def least_seconds(call: Callable[[], Any], budget: float) -> float:
    times: list[float] = []
    while not times or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(entry: Entry, case: str, seconds: float) -> Timing:
    values = make_arguments(entry, case).values
    written_out = getattr(numpy_gradients, entry.name, None)
    on_numpy = partial(written_out or workloads.as_python(entry.path, entry.name, {}, {}), **values)
    on_ingot = partial(ingot.compile(entry.path, target="cpu", fn=entry.name)[entry.name], **values)

    notes = {"gradient written out"} if written_out else set()
    for (_, got), (_, want) in zip(leaves(on_ingot()), leaves(on_numpy()), strict=True):
        if not (error := workloads.distance(np.asarray(got), want)) < workloads.AGREEMENT:
            sys.exit(f"versus_numpy.py: {entry.name} differs from NumPy by {error:.2g}")
        if want.itemsize > got.dtype.itemsize:
            notes.add(f"NumPy widens to {want.dtype}")

    rounds = [[least_seconds(call, seconds / ROUNDS) for call in (on_numpy, on_ingot)] for _ in range(ROUNDS)]
    numpy_time, ingot_time = np.min(rounds, axis=0)
    return Timing(numpy_time, ingot_time, ", ".join(sorted(notes)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    workloads.add_selection(parser)
    parser.add_argument("--seconds", type=float, default=0.6, help="how long to time each side of a workload")
    parser.add_argument("--small", action="store_true", help="use the `#: case` sizes, to try the script")
    options = parser.parse_args()

    print(ROW.format("workload", "NumPy (ms)", "Ingot (ms)", "speed-up", ""), flush=True)
    speedups = {}
    for entry in (entry for entry in options.only if entry.cpu_benches):
        timing = measure(entry, (entry.cases if options.small else entry.cpu_benches)[0], options.seconds)
        speedups[entry.name] = timing.speedup
        figures = f"{1e3 * timing.numpy:.3f}", f"{1e3 * timing.ingot:.3f}", f"{timing.speedup:.2f}"
        print(ROW.format(entry.name, *figures, timing.note), flush=True)

    print(f"\nNumPy {np.__version__}, {len(os.sched_getaffinity(0))} cores")
    for group, ratios in workloads.grouped(speedups).items():
        least = min(ratios, key=ratios.__getitem__)
        mean = statistics.geometric_mean(ratios.values())
        print(f"{len(ratios)} {group}: geometric mean {mean:.2f}; the least is {least}, {ratios[least]:.2f}")


if __name__ == "__main__":
    main()
