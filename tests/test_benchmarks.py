"""The workloads in benchmarks/ have the steps that they state, and its scripts work at small sizes on the CPU."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from harness.directives import read_entries
from harness.steps import count_steps
from harness.tool import ROOT

FOLDER = ROOT / "benchmarks"
ENTRIES = [entry for path in sorted(FOLDER.glob("*.ingot")) for entry in read_entries(path)]


@pytest.fixture
def script(tmp_path):
    """`script("sweep.py", "--small", status=0)` gives what the script printed."""

    def run(name, *words, status=0):
        environment = os.environ | {"INGOT_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, FOLDER / name, *words]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.mark.parametrize("entry", [pytest.param(entry, id=entry.name) for entry in ENTRIES if entry.steps])
def test_steps(ingot, entry):
    counts = count_steps(ingot.cuda_steps(entry.path, entry.name))
    assert not [str(rule) for rule in entry.steps if not rule.holds(counts)], f"the schedule has {dict(counts)}"


def test_the_cost_of_a_call_is_that_of_ten_kernels(ingot):
    assert count_steps(ingot.cuda_steps(FOLDER / "call_overhead.ingot", "chain")) == {"kernel": 10, "launch": 10}


def test_the_written_out_gradients_agree_with_ingot(script):
    names = ["layer_norm_backward", "cross_map_norm_backward", "logistic_objective", "training_step", "phase_retrieval"]
    printed = script("versus_numpy.py", "--small", "--seconds=0", f"--only={','.join(names)},heat_steps")
    assert printed.count("gradient written out") == len(names)
    assert "5 workloads: geometric mean" in printed
    assert "1 basics: geometric mean" in printed


def test_the_sweep_is_timed_against_numpy(script):
    assert "660 cases: geometric mean" in script("versus_numpy.py", "--sweep", "--small", "--seconds=0")


def test_the_sweep_checks_its_cases(script):
    words = "--only=softmax,gather", "--types=c64", "--shapes=odd,tall-16.T,one,huge"
    assert "Of 6 cases, 0 are wrong" in script("sweep.py", "--target=cpu", "--small", *words)


def test_the_idioms_are_checked(script):
    assert "Of 42 cases, 0 are wrong" in script("idioms.py", "--target=cpu", "--small")


def test_both_paths_of_each_routine_are_compared(script):
    assert "Of 32 cases, 0 are wrong" in script("paths.py", "--target=cpu", "--small", "--types=f32")


def test_peers_are_timed_where_they_agree(script, tmp_path):
    pytest.importorskip("jax")
    words = "--peers=jax,ingot", "--only=phase_retrieval", f"--json={tmp_path / 'rows.json'}"
    assert "geometric mean over 1 workloads" in script("peers.py", "--target=cpu", "--small", *words)
    (row,) = json.loads((tmp_path / "rows.json").read_text())
    assert (list(row["us"]), row["failed"]) == (["jax", "ingot", "ingot+fast-math", "ingot+tf32"], {})


def test_figures_show_losses_and_failures_and_keep_inexact_arithmetic_apart(script, tmp_path):
    common = {"device": "A <card>", "versions": {"jax": "1"}, "floor_us": 1, "failed": {}}
    rows = [
        common | {"name": "gravity", "us": {"jax": 90, "torch+graph": 80, "ingot": 10, "ingot+fast-math": 5}},
        common | {"name": "softmax", "us": {"cupy": 10, "ingot": 20, "ingot+tf32": 1}},
        common | {"name": "beamformer", "us": {"jax": 7}, "failed": {"ingot": "differs"}},
        common | {"name": "transpose", "us": {"jax": 30, "ingot": 10}},
    ]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    table = script("figures.py", tmp_path / "rows.json", "--chart", tmp_path / "chart.svg")
    assert "| `gravity` | PyTorch, replayed | 80.0 | 10.0 | 8.00 | 1.0 | 5.0 | - |" in table
    assert "| `softmax` | CuPy | 10.0 | 20.0 | 0.50 | 1.0 | - | 1.0 |" in table
    assert "over 2 of the 3 workloads is 2.00" in table
    assert "beamformer failed on ingot: differs" in table

    _, *bars = ElementTree.parse(tmp_path / "chart.svg").findall("{*}rect")
    (gain, gain_width), (loss, loss_width) = [(float(bar.get("x")), float(bar.get("width"))) for bar in bars[:2]]
    assert loss + loss_width == pytest.approx(gain, abs=0.2)
    assert gain_width == pytest.approx(3 * loss_width, abs=0.4)


def test_compile_times_are_measured(script):
    assert "Every bound holds" in script("compile_time.py", "--only=arithmetic", "--operations=10")


@pytest.mark.parametrize(("name", "option"), [("peers.py", "--peers=jax,jaks"), ("bandwidth.py", "--only=linalg,jaks")])
def test_an_unknown_name_is_refused(script, name, option):
    assert "'jaks'" in script(name, option, status=2)
