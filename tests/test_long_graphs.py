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


def test_a_host_program_too_long_to_optimise_is_right(backend, graph_file):
    layers = 400
    source = f"def f(y: f64[n, d], w: f64[d, d]):\n    for _ in [0] * {layers}: y = y @ w\n    return y\n"
    rng = np.random.default_rng(0)
    y, w = rng.standard_normal((3, 5)), np.linalg.qr(rng.standard_normal((5, 5))).Q
    result = backend.results(graph_file(source), "f", {"y": y, "w": w})["out0"]
    assert result == pytest.approx(y @ np.linalg.matrix_power(w, layers), abs=1e-11)


def test_steps_that_do_the_same_share_their_kernels(ingot, graph_file, tmp_path):
    def kernel_count(trips, factor):
        source = f"def f(x: f32[n, n]):\n    for i in range({trips}): x = np.tanh(x @ x) + {factor}\n    return x\n"
        ingot("compile", graph_file(source), "--arch", "sm_90", "-o", tmp_path)
        return (tmp_path / "graph.cu").read_text().count("__global__")

    assert kernel_count(8, "2") == kernel_count(4, "2") < kernel_count(4, "(i + 2)")


def test_results_of_a_kernel_with_tiles_share_their_work(ingot, graph_file, tmp_path):
    def sine_count(results):
        source = "def f(x: c64[n, 16]):\n    y = np.sin(np.fft.fft(x).real)\n    return " + ", ".join(
            f"y + {i}" for i in results
        )
        ingot("compile", graph_file(source), "--arch", "sm_90", "-o", tmp_path)
        kernels = (tmp_path / "graph.cu").read_text().split("__global__")
        return next(kernel for kernel in kernels if "_vector(" in kernel).count("near_sine(")

    assert sine_count([1, 2, 3]) == sine_count([1]) > 0


def test_the_code_for_a_gradient_grows_with_its_chain(ingot, graph_file, tmp_path):
    def line_count(steps):
        chain = "".join(f"    y = np.sin(y) * x + {i}\n" for i in range(steps))
        source = f"def _loss(x):\n    y = x\n{chain}    return np.sum(y)\ndef f(x: f32[n, m]): return grad(_loss)(x)\n"
        ingot("compile", graph_file(source), "--arch", "sm_90", "-o", tmp_path)
        return (tmp_path / "graph.cu").read_text().count("\n")

    assert line_count(64) < 6 * line_count(16)
