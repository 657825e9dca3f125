"""The workloads in benchmarks/ do what their `#:` lines say, and its scripts work at small sizes."""

import pytest

from harness.directives import read_entries
from harness.steps import count_steps
from harness.tool import ROOT

FOLDER = ROOT / "benchmarks"
ENTRIES = [entry for path in sorted(FOLDER.glob("*.ingot")) for entry in read_entries(path)]


@pytest.mark.parametrize("entry", [pytest.param(entry, id=entry.name) for entry in ENTRIES if entry.steps])
def test_steps(ingot, entry):
    counts = count_steps(ingot.cuda_steps(entry.path, entry.name))
    assert not [str(rule) for rule in entry.steps if not rule.holds(counts)], f"the schedule has {dict(counts)}"
