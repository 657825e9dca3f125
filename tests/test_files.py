"""Graph files that use other files."""

import numpy as np


def test_a_loaded_array_is_embedded_in_its_own_type(backend, graph_file, tmp_path):
    weights = np.asfortranarray(np.arange(6, dtype=np.int16).reshape(2, 3))
    np.save(tmp_path / "w.npy", weights)
    path = graph_file('W = np.load("w.npy")\ndef f(x: f32[3]): return W @ x, W.T\n')
    results = backend.results(path, "f", {"x": np.float32([1, 10, 100])})
    np.testing.assert_array_equal(results["out0"], np.float32([210, 543]), strict=True)
    np.testing.assert_array_equal(results["out1"], weights.T, strict=True)


def test_an_array_that_widens_the_program_gets_a_warning(ingot, graph_file, tmp_path):
    np.save(tmp_path / "w.npy", np.ones(3))
    assert "warning: " in ingot("check", graph_file('W = np.load("w.npy")\ndef f(x: f32[3]): return W * x\n')).stderr


def test_an_error_in_an_imported_helper_names_its_caller(ingot, graph_file):
    graph_file("def added(a, b):\n    return a + b\n", "helpers.ingot")
    path = graph_file("import helpers\ndef f(x: f32[n], y: f32[m]):\n    return helpers.added(x, y)\n")
    stderr = ingot("check", path, status=1).stderr
    assert stderr.index("helpers.ingot:2:") < stderr.index("graph.ingot:3:")


def test_a_cycle_of_imports_is_refused(ingot, graph_file):
    graph_file("import graph\n", "other.ingot")
    assert "imports itself" in ingot("check", graph_file("import other\n"), status=1).stderr
