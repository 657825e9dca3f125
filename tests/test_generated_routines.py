"""Sweeps generated transforms and small matrices over their sizes, against float64 and against the libraries.

One source serves both paths: with its sizes bound it is generated, and otherwise it calls libraries. The emulator takes
a few sizes, unless INGOT_THOROUGH=1; a real GPU takes all. The CPU generates only the smaller matrices.
"""

import os
from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg

from harness.tool import CPU, EMULATED, GPU

THOROUGH = bool(os.environ.get("INGOT_THOROUGH"))
SINGLE, DOUBLE = ("f32", "c64"), ("f64", "c128")
NUMPY_TYPES = {"f32": np.float32, "f64": np.float64, "c64": np.complex64, "c128": np.complex128}
# Below this many results, an error is too much a matter of chance to be compared.
ENOUGH_SAMPLES = 2000


def sweep(names, few, more, on_cpu=()):
    """Parametrises a test by backend and by these rows."""
    rows = [(backend, row) for backend in (EMULATED, GPU) for row in few]
    rows += [(backend, row) for backend in [EMULATED] * THOROUGH + [GPU] for row in more if row not in few]
    rows += [(CPU, row) for row in on_cpu]
    params = [backend.param(*row, label="-".join(map(str, row))) for backend, row in rows]
    return pytest.mark.parametrize(f"backend, {names}", params, indirect=["backend"])


def normal(dtype, *shape):
    rng = np.random.default_rng(shape)
    values = rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if dtype[0] == "c" else 0)
    return values.astype(NUMPY_TYPES[dtype])


def wide(x):
    return x.astype(np.result_type(x, np.float64))


def generated(backend, path, values, **sizes):
    """The entry's results with these sizes bound, which must leave no library call."""
    binds = [word for name, size in sizes.items() for word in ("--bind", f"{name}={size}")]
    assert '"library"' not in backend("print", path, "--format", "json", *binds).stdout
    return list(replace(backend, options=(*backend.options, *binds)).results(path, "f", values).values())


def from_libraries(backend, path, values):
    assert '"library"' in backend("print", path, "--format", "json").stdout
    return list(backend.results(path, "f", values).values())


def error(got, want):
    assert got.shape == want.shape
    return float(np.linalg.norm(got - want) / np.linalg.norm(want))


TRANSFORMS = """
def f(z: {1}[b, n], x: {0}[b, n], h: {1}[b, n // 2 + 1]):
    return np.fft.fft(z), np.fft.ifft(z * 2), np.fft.rfft(x), np.fft.irfft(h, n=n)
"""
LENGTHS = [1, 2, 3, 4, 5, 7, 8, 12, 16, 21, 25, 32, 49, 60, 64, 100, 128, 243, 256, 343, 360, 512, 625, 1000, 1024]
LENGTHS += [1536, 2048, 2401, 3125, 4096, 6000, 6561, 8192]


@sweep(
    "types, n",
    [(SINGLE, 2), (SINGLE, 30), (SINGLE, 105), (SINGLE, 512), (DOUBLE, 28)],
    [(SINGLE, n) for n in [*LENGTHS, 10000, 15625, 16384]] + [(DOUBLE, n) for n in LENGTHS[2::3]],
)
def test_lengths(backend, graph_file, types, n):
    path = graph_file(TRANSFORMS.format(*types))
    b = 3 if n > 512 else 131
    values = {"z": normal(types[1], b, n), "x": normal(types[0], b, n), "h": normal(types[1], b, n // 2 + 1)}
    z, x, h = (value.astype(np.result_type(value, np.longdouble)) for value in values.values())
    wanted = np.fft.fft(z), np.fft.ifft(z * 2), np.fft.rfft(x), np.fft.irfft(h, n=n)
    paths = generated(backend, path, values, n=n), from_libraries(backend, path, values)
    epsilon = np.finfo(values["x"].dtype).eps
    for ours, theirs, want in zip(*paths, wanted, strict=True):
        assert error(theirs, want) <= 8 * epsilon
        assert error(ours, want) <= 2.5 * epsilon
        if backend.machine == "gpu" and want.size >= ENOUGH_SAMPLES:
            assert error(ours, want) <= 1.5 * error(theirs, want)


PLANES = """
def f(z: c64[b, h, w], x: f32[b, h, w], g: f32[h, w // 2 + 1]):
    columns = np.fft.fft(z, axis=1), np.fft.rfft(x, axis=1), np.fft.irfft(z, n=h, axis=1)
    return columns, np.fft.ifft2(z), np.fft.irfft2(np.fft.rfft2(x) * g, s=(h, w))
"""


@sweep("h, w", [(6, 10), (16, 32)], [(3, 3), (8, 100), (64, 64), (128, 128), (35, 245), (512, 256), (2048, 6)])
def test_columns_and_planes(backend, graph_file, h, w):
    values = {"z": normal("c64", 3, h, w), "x": normal("f32", 3, h, w), "g": normal("f32", h, w // 2 + 1)}
    z, x, g = map(wide, values.values())
    wanted = [np.fft.fft(z, axis=1), np.fft.rfft(x, axis=1), np.fft.irfft(z, n=h, axis=1)]
    wanted += [np.fft.ifft2(z), np.fft.irfft2(np.fft.rfft2(x) * g, s=(h, w))]
    path = graph_file(PLANES)
    for results in generated(backend, path, values, h=h, w=w), from_libraries(backend, path, values):
        for got, want in zip(results, wanted, strict=True):
            assert error(got, want) < 6e-7


SOLVES = """
from scipy.linalg import cho_factor, cho_solve, lu_factor, lu_solve, solve_triangular

def f(A: {0}[b, n, n], S: {0}[b, n, n], B: {0}[b, n, m]):
    factors = lu_factor(A)
    general = np.linalg.solve(A, B), lu_solve(factors, B, trans=2), np.linalg.inv(A)
    return general, cho_solve(cho_factor(S), B), solve_triangular(S, B), np.linalg.det(A), factors
"""


def backward_error(A, X, B):
    """The median over the batch. In the type of the data, the residual's own rounding would be as large as it is."""
    wider = np.longdouble if X.real.dtype == np.float64 else np.float64
    A, X, B = (M.astype(np.result_type(M, wider)) for M in (A, X, B))
    norms = [np.linalg.norm(M, axis=(1, 2)) for M in (A @ X - B, A, X, B)]
    return np.median(norms[0] / (norms[1] * norms[2] + norms[3]))


@sweep(
    "dtype, n, m",
    [("f32", 3, 2), ("c64", 7, 1), ("f64", 9, 5)],
    [("f32", n, m) for n, m in [(1, 1), (2, 40), (4, 1), (5, 5), (8, 1), (12, 3), (16, 1), (17, 2), (24, 8), (32, 1)]]
    + [("c64", 2, 2), ("c64", 16, 4), ("c64", 32, 1), ("f64", 4, 1), ("f64", 31, 2), ("c128", 6, 6), ("c128", 20, 1)],
    [("f32", 1, 1), ("f32", 3, 2), ("f32", 16, 16), ("f64", 9, 5), ("c64", 2, 16), ("c64", 16, 4), ("c128", 11, 1)],
)
def test_solves(backend, graph_file, dtype, n, m):
    b = 1031 if backend.machine == "gpu" else 131 if n < 8 else 19
    # One draw, since equal shapes would give equal data.
    A, root, B = map(np.ascontiguousarray, np.split(normal(dtype, b, n, 3 * n + m), [n, 3 * n], axis=2))
    S = root @ root.conj().mT
    path = graph_file(SOLVES.format(dtype))
    values = {"A": A, "S": S, "B": B}
    ours, theirs = generated(backend, path, values, n=n, m=m), from_libraries(backend, path, values)

    epsilon = np.finfo(A.dtype).eps
    systems = [(A, B), (A.conj().mT, B), (A, np.broadcast_to(np.eye(n), A.shape)), (S, B), (np.triu(S), B)]
    for (matrix, sides), own, other in zip(systems, ours, theirs, strict=False):
        assert backward_error(matrix, other, sides) <= epsilon
        assert backward_error(matrix, own, sides) <= epsilon
        if backend.machine == "gpu" and own.size >= ENOUGH_SAMPLES:
            assert backward_error(matrix, own, sides) <= 1.5 * backward_error(matrix, other, sides)

    determinants = np.linalg.det(wide(A))
    for *_, determinant, lu, pivots in ours, theirs:
        assert np.median(np.abs(determinant / determinants - 1)) < 4 * n * epsilon
        for member in range(0, b, 9):
            solution = scipy.linalg.lu_solve((wide(lu[member]), pivots[member]), wide(B[member]))
            assert backward_error(A[member][None], solution[None], B[member][None]) < 4 * epsilon
    # Only a near tie can make them differ from LAPACK's. cuBLAS measures complex pivots in another way.
    assert np.mean(ours[-1] == scipy.linalg.lu_factor(A)[1]) > 0.99


PRODUCTS = """
def f(A: {0}[b, n, k], B: {0}[b, k, m], W: {0}[m, m]):
    C = A @ B
    return C, np.tanh(C.real) @ W.real, A.conj().mT @ C
"""


@sweep(
    "dtype, n, k, m",
    [("f32", 3, 5, 2), ("c64", 4, 40, 6)],
    [
        ("f32", 2, 2, 2),
        ("f32", 16, 16, 16),
        ("f32", 32, 32, 32),
        ("f32", 7, 300, 3),
        ("f32", 100, 3, 9),
        ("f64", 13, 9, 11),
        ("c64", 32, 32, 32),
        ("c128", 8, 8, 8),
    ],
    [("f32", 3, 5, 2), ("f32", 10, 10, 10), ("f64", 13, 9, 7), ("c64", 4, 40, 6)],
)
def test_products(backend, graph_file, dtype, n, k, m):
    values = {"A": normal(dtype, 67, n, k) / k, "B": normal(dtype, 67, k, m), "W": normal(dtype, m, m)}
    A, B, W = map(wide, values.values())
    wanted = A @ B, np.tanh((A @ B).real) @ W.real, A.conj().mT @ (A @ B)
    results = generated(backend, graph_file(PRODUCTS.format(dtype)), values, n=n, k=k, m=m)
    for got, want in zip(results, wanted, strict=True):
        assert error(got, want) < 5 * np.finfo(got.dtype).eps
