"""Checks what the graph files under cases/ say about themselves; harness/directives.py has the notation.

To keep the suite short, only some cases run with -O0, in the emulator and through NVRTC, and only a sample of the
entries go beyond one case on one backend. CONTRIBUTING.md says how to run more.
"""

import os
import re
from pathlib import Path

import pytest

from harness.arguments import make_arguments
from harness.comparison import compare
from harness.directives import read_entries, read_refusal
from harness.reference import expected_results
from harness.steps import count_steps
from harness.tool import BACKENDS, CPU, EMULATED, GPU, UNOPTIMISED

CASES = Path(__file__).parent / "cases"
REFUSALS = {path: read_refusal(path) for path in sorted(CASES.rglob("*.ingot"))}
ENTRIES = [entry for path, refusal in REFUSALS.items() if not refusal for entry in read_entries(path)]
THOROUGH = bool(os.environ.get("INGOT_THOROUGH"))
SAMPLE = ENTRIES if THOROUGH or os.environ.get("INGOT_EVERY_ENTRY") else ENTRIES[::8]
# Between them, these have every kind of kernel and element, and the awkward names and constants.
FOR_NVRTC = {"black_scholes", "mixed_widths", "layer_norm", "several_at_once", "along_columns", "rounded_once"}
FOR_NVRTC |= {"steps_and_signs", "special", "double", "constants_without_a_literal", "division_that_traps_in_c"}


def label(path, *details):
    words = [str(path.relative_to(CASES).with_suffix("")), *details]
    return ":".join(word.replace(" ", "")[:60] for word in words if word)


def over(names, rows):
    """Parametrises a test by rows of (id, values...)."""
    return pytest.mark.parametrize(names, [pytest.param(*values, id=name) for name, *values in rows])


def backends_for(entry, case):
    """In kernels/, each case reaches another variant of the CUDA code; traps/ is where rewrites go wrong."""
    folder, is_first = entry.path.parent.name, [case] == entry.cases[:1]
    if entry in SAMPLE:
        cpu, emulated, unoptimised = True, is_first or folder == "kernels", is_first and folder == "traps"
    else:
        cpu = is_first and folder not in {"kernels", "applications"}
        emulated, unoptimised = is_first and folder == "kernels", False
    return BACKENDS if THOROUGH else [CPU] * cpu + [GPU] + [EMULATED] * emulated + [UNOPTIMISED] * unoptimised


def over_backends(name, rows):
    """Parametrises a test by rows of (entry, case, value of `name`), each on its own backends."""
    params = [
        backend.param(entry, value, label=label(entry.path, entry.name, case))
        for entry, case, value in rows
        for backend in backends_for(entry, case)
    ]
    return pytest.mark.parametrize(("backend", "entry", name), params, indirect=["backend"])


def says(stderr, pattern, place=""):
    return any(re.search(pattern, message, re.IGNORECASE) for message in re.findall(f"{place}error: (.*)", stderr))


@over_backends("case", [(e, case, case) for e in ENTRIES for case in e.cases])
def test_results(backend, entry, case):
    arguments = make_arguments(entry, case)
    expected = expected_results(entry, arguments)
    results = backend.results(entry.path, entry.name, arguments.values)
    assert results.keys() == expected.keys()
    for name, want in expected.items():
        compare(name, results[name], want.value, want.dtype, entry.accuracy)


@over_backends("failure", [(e, f.case, f) for e in ENTRIES for f in e.failures])
def test_failure(backend, entry, failure):
    stderr = backend.complaint(entry.path, entry.name, make_arguments(entry, failure.case).values)
    assert says(stderr, failure.pattern), stderr


@over("entry", [(label(e.path, e.name), e) for e in ENTRIES if e.steps])
def test_steps(ingot, entry):
    counts = count_steps(ingot.cuda_steps(entry.path, entry.name))
    broken = [str(rule) for rule in entry.steps if not rule.holds(counts)]
    assert not broken, f"the schedule has {dict(counts)}"


@over("refusal", [(label(path), refusal) for path, refusal in REFUSALS.items() if refusal])
def test_refusal(ingot, refusal):
    stderr = ingot("check", refusal.path, status=1).stderr
    assert says(stderr, refusal.pattern, place=rf"{re.escape(refusal.path.name)}:{refusal.line}:\d+: "), stderr


@over("entry", [(label(e.path, e.name), e) for e in ENTRIES if THOROUGH or e.name in FOR_NVRTC])
def test_compiles_for_real_gpus(ingot, entry, tmp_path):
    ingot("compile", entry.path, "--fn", entry.name, "-o", tmp_path, "--arch", "sm_80")
    assert (tmp_path / f"{entry.path.stem}.h").is_file()
