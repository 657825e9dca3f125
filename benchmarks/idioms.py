#!/usr/bin/env python3
"""Looks for cliffs in everyday programs: runs each `#: bench` of idioms.ingot, and checks it against NumPy.

A figure is the bandwidth in percent of a copy's, counting each argument and result once. A star marks a cliff, as in
sweep.py.
"""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import frameworks
import numpy as np
import workloads
from machine import Machine, parse_with_machine
from sweep import Outcome

import ingot
from harness.arguments import Arguments, leaves, make_arguments
from harness.comparison import Mismatch, compare
from harness.directives import Entry, read_entries
from harness.reference import Expected, expected_results

IDIOMS = {entry.name: entry for entry in read_entries(workloads.IDIOMS)}


@dataclass(frozen=True)
class Trial:
    entry: Entry
    compiled: ingot.Entry
    arguments: Arguments
    expected: dict[str, Expected]

    def __str__(self) -> str:
        return " ".join([self.entry.name, *(f"{name}={size}" for name, size in self.arguments.sizes.items())])


def prepare(machine: Machine, entry: Entry, case: str) -> Trial:
    compiled = ingot.compile(entry.path, target=machine.target, fn=entry.name)[entry.name]
    arguments = make_arguments(entry, case)
    return Trial(entry, compiled, arguments, expected_results(entry, arguments))


def measure(machine: Machine, trial: Trial, copy_rate: float) -> Outcome:
    call = frameworks.bound(trial.compiled, trial.arguments.values, machine.put)
    results = call()
    seconds = machine.seconds(partial(call, **{"out": results}), rounds=3, round_seconds=0.002)
    ingot.synchronize()
    fetched = frameworks.to_host([machine.arrays.from_dlpack(result) for _, result in leaves(results)])
    try:
        for got, (name, want) in zip(fetched, trial.expected.items(), strict=True):
            compare(name, got, want.value, want.dtype, trial.entry.accuracy)
    except Mismatch as mismatch:
        return Outcome(fault=str(mismatch))
    moved = sum(np.asarray(value).nbytes for value in [*trial.arguments.values.values(), *fetched])
    return Outcome(moved, 100 * moved / seconds / copy_rate)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    workloads.add_choices(parser, "--only", IDIOMS)
    parser.add_argument("--small", action="store_true", help="use the `#: case` sizes, to check the results only")
    options, machine = parse_with_machine(parser)

    entries = [IDIOMS[name] for name in options.only]
    cases = [(entry, case) for entry in entries for case in (entry.cases if options.small else entry.benches)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        trials = list(pool.map(lambda case: prepare(machine, *case), cases))
    copy_rate = machine.copy_rate()
    print(f"On {machine.name}, a copy runs at {copy_rate / 1e9:.0f} GB/s.")
    outcomes = [measure(machine, trial, copy_rate) for trial in trials]
    print(workloads.aligned([[str(trial), str(outcome)] for trial, outcome in zip(trials, outcomes, strict=True)]))

    faults = [f"{trial}: {outcome.fault}" for trial, outcome in zip(trials, outcomes, strict=True) if outcome.fault]
    cliffs = sum(outcome.is_cliff for outcome in outcomes)
    print(f"\nOf {len(trials)} cases, {len(faults)} are wrong and {cliffs} are cliffs.", *faults, sep="\n")
    return 1 if faults or cliffs else 0


if __name__ == "__main__":
    sys.exit(main())
