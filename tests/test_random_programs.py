"""Random programs give NumPy's results. INGOT_SEEDS=100:400 tries other programs than the usual few."""

import os

import numpy as np
import pytest

from harness.random_programs import Program

SEEDS = range(*map(int, os.environ.get("INGOT_SEEDS", "0:8").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_program(backend, graph_file, seed):
    program = Program(seed)
    print(program.source, {name: np.shape(value) or value for name, value in program.arguments.items()})
    results = backend.results(graph_file(program.source), "f", program.arguments)
    assert results.keys() == program.expected.keys()
    for name, want in program.expected.items():
        np.testing.assert_array_equal(results[name], want, err_msg=name, strict=True)
