#!/usr/bin/env python3
"""Times the fits of examples/python/fit.py against the same SciPy fits on NumPy, from tiny to large."""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "examples" / "python"))
sys.path.append(str(ROOT / "python"))  # where a bundle has the package

import fit  # noqa: E402

import ingot  # noqa: E402

# Points, features and classes.
SIZES = (100, 4, 3), (1000, 16, 4), (4000, 32, 10), (20_000, 64, 10), (100_000, 64, 10), (400_000, 128, 10)
SECONDS_OF_REPEATS = 0.3
ROW = "{:<22}{:<10}{:>12}{:>12}{:>12}{:>12}{:>10}"


def timed[Result](work: Callable[[], Result]) -> tuple[float, Result]:
    """The median milliseconds of as many runs as there is time for."""
    times: list[float] = []
    while sum(times) < SECONDS_OF_REPEATS:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times), result


def compare(model: ingot.Module, size: tuple[int, int, int]) -> dict[str, float]:
    """Prints a row for each way to fit, and gives how many times faster than NumPy it is."""
    x, labels = fit.make_data(*size)
    data = model.upload(x, labels)
    on_numpy, on_ingot = fit.numpy_objective(x, labels), fit.ingot_objective(model, data)
    baselines = {method: timed(partial(fit.fit_with_scipy, on_numpy, size[1:], method)) for method in fit.METHODS}
    ways = {
        method: (partial(fit.fit_with_scipy, on_ingot, size[1:], method), baselines[method]) for method in baselines
    }
    ways["one call"] = partial(fit.fit_in_one_call, model, data, size[2]), baselines["L-BFGS-B"]

    speedups = {}
    for name, (work, (numpy_time, expected)) in ways.items():
        work()  # loads the kernels and the libraries
        ingot_time, found = timed(work)
        if not abs(found.loss - expected.loss) < 1e-2 * expected.loss:
            sys.exit(f"classifier.py: {name} reached a loss of {found.loss} at {size}, but NumPy {expected.loss}")
        speedups[name] = numpy_time / ingot_time
        iterations = f"{expected.iterations} / {found.iterations}"
        figures = f"{numpy_time:.2f}", f"{ingot_time:.2f}", iterations, f"{found.loss - expected.loss:+.0e}"
        print(ROW.format(spelt(size), name, *figures, f"{speedups[name]:.2f}"), flush=True)
    return speedups


def spelt(size: tuple[int, int, int]) -> str:
    return " x ".join(map(str, size))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--sizes", type=int, choices=range(1, len(SIZES) + 1), help="only so many, from the smallest")
    options = parser.parse_args()
    model = ingot.compile(fit.GRAPH, target=options.target)

    print(ROW.format("n x d x k", "fit", "NumPy (ms)", "Ingot (ms)", "iterations", "loss gap", "speed-up"))
    speedups = {size: compare(model, size) for size in SIZES[: options.sizes]}
    print(f"\nNumPy has {len(os.sched_getaffinity(0))} cores. Compiling and the one upload of the data are not timed.")
    for name in speedups[SIZES[0]]:
        last_loss = max((i for i, size in enumerate(speedups) if speedups[size][name] <= 1), default=-1)
        wins = list(speedups)[last_loss + 1 :]
        verdict = f"wins from {spelt(wins[0])} on" if wins else "does not win at the largest size"
        print(f"{name}: Ingot on {options.target} {verdict}")


if __name__ == "__main__":
    main()
