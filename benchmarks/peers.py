#!/usr/bin/env python3
"""Times the `#: bench` entries on one GPU: Ingot beside PyTorch, JAX and CuPy.

Every peer runs the graph file's own text, in full float32, on data that is already on the GPU, and must agree with the
others. The peers get every size as a constant; Ingot gets the signature as written. PyTorch, eager and compiled, is
also timed as a replayed CUDA graph, and Ingot with --fast-math and with --tf32, which count in no ratio. A figure is
the median over 7 rounds of the wall time per call in a run of back-to-back calls. `floor` is the time to copy the bytes
of the arguments and results once. Workloads compile side by side and are then timed one at a time.

figures.py makes a table and a chart from the JSON.
"""

import argparse
import ast
import json
import multiprocessing
import os
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import figures
import frameworks
import numpy as np
import workloads
from machine import Call, Machine, parse_with_machine

from harness.arguments import make_arguments
from harness.directives import Entry

PEERS = ("torch", "compile", "jax", "cupy", "ingot")
LIBRARIES = ("ingot", "torch", "jax", "cupy")
AGREEMENT_WITH_TF32 = 1e-2  # it keeps 10 bits of each factor
PATIENCE_SECONDS = 400  # for the slowest workload of a group to compile, and again for the group to be timed


def takes_gradient(entry: Entry) -> bool:
    return "grad(" in ast.unparse(entry.function)


def makers(
    entry: Entry, values: dict[str, Any], machine: Machine, calls: dict[str, Call]
) -> dict[str, Callable[[], Call]]:
    """How to make the call of each column that applies. A later one may use the `calls` of earlier ones."""
    on_ingot = partial(frameworks.on_ingot, entry, values, machine)
    columns: dict[str, Callable[[], Call]] = {
        "torch": partial(frameworks.on_torch, entry, values, machine, compiled=False),
        "compile": partial(frameworks.on_torch, entry, values, machine, compiled=True),
        "jax": partial(frameworks.on_jax, entry, values, machine),
    }
    if machine.is_gpu and not takes_gradient(entry):  # CuPy cannot
        columns["cupy"] = partial(frameworks.on_cupy, entry, values)
    columns |= {
        "ingot": on_ingot,
        "ingot+fast-math": partial(on_ingot, fast_math=True),
        "ingot+tf32": partial(on_ingot, tf32=True),
    }
    # PyTorch's solvers may refuse a capture and leave the stream unusable. They are not bound by launches here.
    if machine.is_gpu and "linalg" not in ast.unparse(entry.function):
        columns["torch+graph"] = lambda: frameworks.replayed(calls["torch"])
        columns["compile+graph"] = lambda: frameworks.replayed(calls["compile"])
    return columns


def require_agreement(column: str, results: list[Any], reference: list[Any]) -> None:
    for got, want in zip(results, reference, strict=True):
        error = workloads.distance(got, want)
        if not error < (AGREEMENT_WITH_TF32 if column == "ingot+tf32" else workloads.AGREEMENT):
            raise ValueError(f"differs from the first peer by {error:.2g}")


def measure(entry: Entry, options: argparse.Namespace, ready: Any, turn: Any, rows: Any) -> None:
    """Runs in a process of its own, so that a peer that breaks spoils one row."""
    os.environ |= {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    os.environ["OMP_NUM_THREADS"] = "1"
    warnings.simplefilter("ignore")
    machine = Machine(options.target)
    device = machine.name  # first, so that Ingot finds the CUDA libraries that PyTorch has loaded

    values = make_arguments(entry, (entry.cases if options.small else entry.benches)[0]).values
    row: dict[str, Any] = {"name": entry.name, "device": device, "us": {}, "first_call_s": {}, "failed": {}}
    calls: dict[str, Call] = {}
    reference: list[Any] = []
    for column, make in makers(entry, values, machine, calls).items():
        if column.split("+")[0] not in options.peers:
            continue
        try:
            start = time.perf_counter()
            call = make()
            results = frameworks.to_host(call())
            row["first_call_s"][column] = round(time.perf_counter() - start, 2)
            if column == "jax" and takes_gradient(entry):  # its complex ones are the conjugates of the others'
                results = [result.conj() for result in results]
            reference = reference or results
            require_agreement(column, results, reference)
            calls[column] = call
        except Exception as error:
            row["failed"][column] = f"{type(error).__name__}: {error}"[:160]
        machine.release_memory()

    ready.wait()
    with turn:
        row["us"] = {column: round(1e6 * machine.seconds(call), 1) for column, call in calls.items()}
        moved = sum(value.nbytes for value in [*values.values(), *reference] if isinstance(value, np.ndarray))
        row["floor_us"] = round(1e6 * moved / machine.copy_rate(), 1)
    row["versions"] = {name: str(sys.modules[name].__version__) for name in LIBRARIES if name in sys.modules}
    rows.put(row)
    ready.wait()  # a process that ends would disturb the one being timed


def measure_together(group: list[Entry], options: argparse.Namespace) -> list[figures.Row]:
    context = multiprocessing.get_context("spawn")
    ready, turn, queue = context.Barrier(len(group), timeout=PATIENCE_SECONDS), context.Lock(), context.SimpleQueue()
    workers = [context.Process(target=measure, args=(entry, options, ready, turn, queue)) for entry in group]
    for worker in workers:
        worker.start()
    rows = {}
    while any(worker.is_alive() for worker in workers) or not queue.empty():
        if any(worker.exitcode for worker in workers):
            ready.abort()
        while not queue.empty():
            row = queue.get()
            rows[row["name"]] = row
        time.sleep(0.1)
    return [rows[entry.name] for entry in group if entry.name in rows]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    workloads.add_selection(parser)
    workloads.add_choices(parser, "--peers", PEERS)
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the rows here, after each group")
    parser.add_argument("-j", type=int, choices=range(1, 33), default=10, metavar="N", help="workloads in a group")
    parser.add_argument("--small", action="store_true", help="use the `#: case` sizes, to try the script")
    options, _ = parse_with_machine(parser, "cpu is for trying the script")

    rows: list[figures.Row] = []
    for first in range(0, len(options.only), options.j):
        rows += measure_together(options.only[first : first + options.j], options)
        if options.json:
            options.json.write_text(json.dumps(rows, indent=1) + "\n")
    if rows:
        print(figures.every_column(rows))
    ingot_failed = any(column.startswith("ingot") for row in rows for column in row["failed"])
    return 1 if ingot_failed or len(rows) < len(options.only) else 0


if __name__ == "__main__":
    sys.exit(main())
