"""Options that change what is compiled."""

import dataclasses

import numpy as np
import pytest

from harness.comparison import Accuracy, compare

LAYER = "def f(x: f32[n, k], W: f32[k, m]): return np.exp(np.sin(x) @ W / k) / np.sqrt(np.sum(x * x))\n"


@pytest.mark.parametrize(
    ("options", "bound"), [("--fast-math", 1e-5), ("--tf32", 1e-3), ("--io host", 1e-6), ("--bind k=64", 1e-6)]
)
def test_results_stay_close(backend, graph_file, options, bound):
    x, weights = np.random.default_rng(0).standard_normal((2, 64, 64), np.float32)
    backend = dataclasses.replace(backend, options=(*backend.options, *options.split()))
    got = backend.results(graph_file(LAYER), "f", {"x": x, "W": weights})["out0"]
    wide = x.astype(float)
    compare("out0", got, np.exp(np.sin(wide) @ weights / 64) / np.linalg.norm(wide), x.dtype, Accuracy(bound))


def test_split_sums_give_the_same_bits_each_time(backend, graph_file):
    path = graph_file("def f(x: f32[n, m]): return np.sum(x), np.sum(x, axis=0)\n")
    x = np.random.default_rng(0).standard_normal((20000, 12), np.float32)
    first, second = ([y.tobytes() for y in backend.results(path, "f", {"x": x}).values()] for _ in range(2))
    assert first == second


@pytest.mark.parametrize(("steps", "printed"), [(0, "1\n"), (5, "32\n")])
def test_bind_decides_a_loop(ingot, graph_file, steps, printed):
    path = graph_file("def f(x: i32, steps: int):\n    for _ in range(steps): x = x * 2\n    return x\n")
    assert ingot("run", path, "x=1", "--bind", f"steps={steps}", "--target", "cpu").stdout == printed
