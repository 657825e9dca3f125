"""A graph with more kernels than NVRTC is given at once."""

import numpy as np
import pytest

STEPS = 16
CHAIN = "".join(f"    y = np.sin(y + {i}) / (np.sum(y * y) + 1) + y\n" for i in range(STEPS))
SOURCE = f"def f(y: f64[n]):\n{CHAIN}    return y\n"


def test_a_long_graph_has_several_images(ingot, graph_file, tmp_path):
    ingot("compile", graph_file(SOURCE), "--arch", "sm_90", "-o", tmp_path / "out")
    cubins = (tmp_path / "out" / "libgraph.so").read_bytes()[1:].count(b"\x7fELF")
    assert cubins > 1


def test_each_kernel_is_found_in_its_image(backend, graph_file):
    y = np.linspace(-1, 1, 37)
    reference = {"np": np, "f64": {0: None}, "n": 0}
    exec(SOURCE, reference)
    assert backend.results(graph_file(SOURCE), "f", {"y": y})["out0"] == pytest.approx(reference["f"](y), rel=1e-12)


def test_steps_that_do_the_same_share_their_kernels(ingot, graph_file, tmp_path):
    def kernel_count(trips, factor):
        source = f"def f(x: f32[n, n]):\n    for i in range({trips}): x = np.tanh(x @ x) + {factor}\n    return x\n"
        ingot("compile", graph_file(source), "--arch", "sm_90", "-o", tmp_path)
        return (tmp_path / "graph.cu").read_text().count("__global__")

    assert kernel_count(8, "2") == kernel_count(4, "2") < kernel_count(4, "(i + 2)")
