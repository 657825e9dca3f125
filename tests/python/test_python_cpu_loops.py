"""The CPU target's loops visit each point once, at sizes around the lengths of their stretches."""

import re
from pathlib import Path

import numpy as np
import pytest

import ingot
from harness.arguments import leaves
from harness.reference import load

LOOPS = Path(__file__).with_name("loops.ingot")
SHAPES = [
    (1, 1, 1),
    (2, 17, 15),
    (2, 15, 16),
    (700, 3, 2),
    (2, 1500, 3),
    (1, 3, 4097),
    (3, 67, 513),
    (1, 261, 1025),
    (1, 40000, 5),
    (1, 2, 70001),
]
LAYOUTS = {
    "dense": np.ascontiguousarray,
    "column-major": lambda x: np.ascontiguousarray(x.mT).mT,
    "strided": lambda x: np.repeat(x, 2, axis=2)[:, :, ::2],
}


@pytest.fixture(scope="module")
def loops():
    return ingot.compile(LOOPS, target="cpu")


def check(loops, name, x):
    for (_, got), (_, want) in zip(leaves(loops[name](x)), leaves(load(LOOPS)[name](x)), strict=True):
        np.testing.assert_array_equal(got, want, err_msg=f"{x.shape}")


def whole_numbers(shape):
    """Small ones, so that sums are exact in any order, and extremes tie."""
    return np.random.default_rng(0).integers(-4, 5, shape).astype(np.float32)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", re.findall(r"^def (\w+)", LOOPS.read_text(), re.MULTILINE))
def test_every_shape_and_layout_agrees_with_numpy(loops, name, layout):
    for shape in SHAPES:
        check(loops, name, LAYOUTS[layout](whole_numbers(shape)))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf, 9, -9])
def test_the_first_extreme_wins_in_any_stretch(loops, special, layout):
    x = whole_numbers((1, 5, 70001))
    for row, places in enumerate([(0, 9), (1023, 1024), (5000, 69000), (70000,)]):
        x[0, row, places] = special
    x[0, 4] = special
    check(loops, "extremes", LAYOUTS[layout](x))


def test_zeros_of_either_sign_tie(loops):
    check(loops, "extremes", np.tile(np.float32([[[-0.0, 0.0], [0.0, -0.0]]]), 600))


def test_a_product_down_columns_takes_its_factors_in_order():
    product = ingot.compile("def f(x: f32[n, m]): return x.prod(0)", target="cpu")["f"]
    x = np.float32([[0, 1e-20, 1e30], [1, 1, 1], [1e30, 1e20, 1e-25], [1e30, 1e20, 1e-25]])
    np.testing.assert_array_equal(product(x), x.prod(0))


@pytest.mark.parametrize("reduction", ["sum(0)", "sum(7)", "max()", "argmax()"])
def test_eight_padded_axes_are_not_too_much_for_the_size_algebra(reduction):
    expression = f"np.pad(x, 1).{reduction}"
    f = ingot.compile(f"def f(x: f32[a, b, c, d, e, f, g, h]): return {expression}", target="cpu")["f"]
    x = whole_numbers((2, 1, 3, 1, 2, 2, 1, 3))
    np.testing.assert_array_equal(f(x), eval(expression))


@pytest.mark.skipif(not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="the system has no huge pages")
def test_a_large_result_asks_for_huge_pages(loops):
    result = np.asarray(loops["broadcast"](np.zeros((1, 1024, 10000), np.float32)))
    middle = result.ctypes.data + result.nbytes // 2
    mappings = re.findall(r"^(\w+)-(\w+) .*?^VmFlags:(.*?)$", Path("/proc/self/smaps").read_text(), re.M | re.S)
    (flags,) = [flags for start, end, flags in mappings if int(start, 16) <= middle < int(end, 16)]
    assert "hg" in flags.split()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_member_of_a_pack_gets_its_own_solution(layout):
    source = """def f(A: f64[b, 5, 5], x: inout[f64[b, 5, 2]]):
        x[...], ok = attempt(np.linalg.solve, A, A @ x + x)
        return ok
    """
    solve = ingot.compile(source, target="cpu")["f"]
    for b in 0, 1, 15, 16, 17, 1003:
        A, x = (LAYOUTS[layout](np.random.default_rng(b).standard_normal((b, 5, m))) for m in (5, 2))
        want = np.linalg.solve(A, A @ x + x)
        A[3::7, 4], want[3::7] = A[3::7, 1], np.nan
        np.testing.assert_array_equal(solve(A, x), np.arange(b) % 7 != 3)
        np.testing.assert_allclose(x, want, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("term", ["np.tanh(x)", "np.sin(x) * x + 1", "softmax(x, axis=1)", "np.abs(x + 0.3j) ** x"])
def test_an_extreme_equals_its_own_element(term, axis):
    """Vector code and the scalar code for the rest of a line round these differently."""
    source = f"""from scipy.special import softmax
def f(x: f32[n, m]):
    t = {term}
    return t == np.min(t, axis={axis}, keepdims=True), grad(lambda x: np.sum(np.max({term}, axis={axis})))(x)
"""
    f = ingot.compile(source, target="cpu")["f"]
    for shape in (1001, 37), (100, 1000):
        is_least, gradient = map(np.asarray, f(np.random.default_rng(0).standard_normal(shape, np.float32)))
        assert is_least.any(axis).all()
        assert (np.abs(gradient).sum(axis) > 0).all()


def test_a_guarded_load_may_have_a_quotient_in_its_address():
    """With AVX-512, LLVM made a masked load of it whose address only the masked first lane would have computed."""
    source = "def f(B: f32[2, b, 4, 4]): return np.linalg.det(np.concatenate([B[..., 3:], B[..., :3]], axis=-1)[::-1])"
    B = whole_numbers((2, 16, 4, 4))
    np.testing.assert_allclose(ingot.compile(source, target="cpu")["f"](B), -np.linalg.det(B[::-1]), atol=1e-3)
