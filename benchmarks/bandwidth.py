#!/usr/bin/env python3
"""Profiles each entry in this folder at its `#: bench` sizes, against a copy or a bare cublasSgemm."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import workloads

from harness.arguments import flattened, make_arguments
from harness.directives import Entry

ROW = "{:<26}{:<28}{:>6}{:>12}{:>10}{:>12}  {}"


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    try:
        return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bandwidth.py: {error}")


def profile(entry: Entry, values: dict[str, Any], options: argparse.Namespace) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        words = []
        for name, value in flattened(values).items():
            path = Path(folder, f"{name}.npy")
            np.save(path, value)
            words.append(f"{name}={path}")
        settings = ("--target", options.target, "--repeats", options.repeats, "--format", "json")
        return json.loads(
            output_of(workloads.TOOLS / "ingot", "profile", entry.path, "--fn", entry.name, *words, *settings)
        )


def verdict(report: Any, sizes: dict[str, int], repeats: int) -> str:
    if [step["name"] for step in report["steps"]] != ["cublasSgemm"]:
        return f"{report['total']['percent_of_copy']:.1f}% of the copy's bandwidth"
    baseline = workloads.TOOLS / "bare_sgemm"
    if not baseline.exists():
        return "bare_sgemm was not built"
    bare = float(output_of(baseline, sizes["n"], repeats))
    return f"{report['total']['seconds'] / bare:.3f} times a bare cublasSgemm's {bare * 1e6:.1f} us"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    workloads.add_selection(parser)
    parser.add_argument("--target", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--small", action="store_true", help="use the `#: case` sizes, to try the script")
    options = parser.parse_args()

    print(ROW.format("entry", "sizes", "steps", "time (us)", "GB/s", "copy GB/s", "result"), flush=True)
    for entry in options.only:
        for case in entry.cases if options.small else entry.benches:
            arguments = make_arguments(entry, case)
            report = profile(entry, arguments.values, options)
            total, copy = report["total"], report["copy"]
            sizes = " ".join(f"{name}={size}" for name, size in arguments.sizes.items())
            numbers = (total["seconds"] * 1e6, total["gigabytes_per_second"], copy["gigabytes_per_second"])
            result = verdict(report, arguments.sizes, options.repeats)
            cells = (entry.name, sizes, len(report["steps"]), *(f"{number:.1f}" for number in numbers), result)
            print(ROW.format(*cells), flush=True)
    print(f"\nOn {report['device']}; each time is the median of {options.repeats} calls.")


if __name__ == "__main__":
    main()
