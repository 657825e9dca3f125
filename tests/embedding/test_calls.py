"""Compiled modules against NumPy, for every way of laying out an argument, and what they say about wrong ones."""

import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

from embedding.binding import CPU, CUDA, INVALID_ARGUMENT, View, call_each, call_in_threads
from harness.comparison import Accuracy, compare

# Each takes a dense array of the shape that the first function gives, and views it in the shape that is wanted.
LAYOUTS = {
    "dense": (lambda s: s, lambda a, s: a),
    "transposed": (lambda s: s[::-1], lambda a, s: a.T),
    "matrices transposed": (lambda s: (*s[:-2], s[-1], s[-2]), lambda a, s: a.mT),
    "channels last": (lambda s: (s[0], *s[2:], s[1]), lambda a, s: np.moveaxis(a, -1, 1)),
    "reversed": (lambda s: s, lambda a, s: np.flip(a)),
    "first axis reversed": (lambda s: s, lambda a, s: a[::-1]),
    "padded": (lambda s: (*s[:-1], s[-1] + 4), lambda a, s: a[..., : s[-1]]),
    "padded oddly": (lambda s: (*s[:-1], s[-1] + 3), lambda a, s: a[..., 1 : s[-1] + 1]),
    "unaligned": (lambda s: (np.prod(s) + 1,), lambda a, s: a[1:].reshape(s)),
    "every other": (lambda s: (*s[:-1], 2 * s[-1]), lambda a, s: a[..., ::2]),
    "first axis repeated": (lambda s: s[1:], np.broadcast_to),
    "last axis repeated": (lambda s: (*s[:-1], 1), np.broadcast_to),
}
WRITABLE = [name for name in LAYOUTS if "repeated" not in name]
# One that suits wide accesses, one that does not, and those whose strides say nothing.
SHAPES = [(12, 64), (7, 33), (1, 5), (5, 1)]
ALONG_ONE_AXIS = [
    ("row_sums", np.float32, lambda a: a.sum(axis=1)),
    ("column_maxima", np.float64, lambda a: a.max(axis=0)),
    ("row_softmax", np.float32, lambda a: softmax(a, axis=1)),
    ("column_softmax", np.float64, lambda a: softmax(a, axis=0)),
]


@pytest.fixture
def laid_out():
    generator = np.random.default_rng(0)

    def make(layout, shape, dtype=np.float32, on_host=False):
        storage_shape, select = LAYOUTS[layout]
        real, imaginary = generator.normal(size=(2, *storage_shape(shape)))
        base = (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)
        array = select(base, shape)
        offset = (array.ctypes.data - base.ctypes.data) // base.itemsize
        return View(base.ravel(), offset, shape, tuple(stride // base.itemsize for stride in array.strides), on_host)

    return make


def blank(like, on_host=False):
    return View.dense(np.full_like(like, np.nan), on_host)


def precise(argument):
    return argument.array() * np.float64(1) if isinstance(argument, View) else argument


@pytest.fixture
def check_results(machine, operations):
    """Checks an entry's one result for each list of parameters, and that the parameters are left as they were."""

    def check(entry, reference, cases, on_host=False):
        expected = [reference(*map(precise, parameters)) for parameters in cases.values()]
        dtype = next(iter(cases.values()))[0].storage.dtype
        calls = [[*p, blank(e.astype(dtype), on_host)] for p, e in zip(cases.values(), expected, strict=True)]
        done, refusals = machine.apply(call_each, operations, entry, calls)
        assert not any(refusals)
        for case, (*parameters, result), want in zip(cases, done, expected, strict=True):
            compare(f"{entry}{case}", result.array(), want, dtype, Accuracy())
            for before, after in zip(cases[case], parameters, strict=True):
                assert not isinstance(before, View) or np.array_equal(before.storage, after.storage), case

    return check


def pairs(first=LAYOUTS):
    """Each layout on either side of a dense tensor, and on both."""
    return [(a, b) for a, b in product(first, LAYOUTS) if a == b or "dense" in (a, b)]


def test_elementwise(check_results, laid_out):
    cases = {(a, b, s): [laid_out(a, s), laid_out(b, s), 0.5] for (a, b), s in product(pairs(), SHAPES)}
    check_results("elementwise", lambda a, b, scale: a * b + scale * a, cases)


@pytest.mark.parametrize(
    ("entry", "dtype", "reference"),
    [
        *ALONG_ONE_AXIS,
        ("weighted_sums", np.float64, lambda a: a.max(axis=1) @ a),
        ("running_sums", np.float32, lambda a: a.cumsum(axis=0).cumsum(axis=1)),
    ],
)
def test_reductions(check_results, laid_out, entry, dtype, reference):
    shapes = [*SHAPES, (3, 2052), (700, 8)]
    check_results(entry, reference, {(a, s): [laid_out(a, s, dtype)] for a, s in product(LAYOUTS, shapes)})


@pytest.mark.parametrize(
    ("entry", "dtype", "shapes", "reference"),
    [
        ("row_softmax", np.float32, [(2, 33000), (70, 1100), (2050, 520)], lambda a: softmax(a, axis=1)),
        ("column_softmax", np.float64, [(1100, 20), (4200, 3)], lambda a: softmax(a, axis=0)),
        ("row_scan", np.float32, [(3, 15001), (20, 4100)], lambda a: a.cumsum(axis=1)),
        ("column_scan", np.complex64, [(8001, 3), (2100, 20)], lambda a: a.cumsum(axis=0)),
    ],
)
def test_rows_that_blocks_share(check_results, laid_out, entry, dtype, shapes, reference):
    layouts = ["dense", "transposed", "unaligned", "padded"]
    check_results(entry, reference, {(a, s): [laid_out(a, s, dtype)] for a, s in product(layouts, shapes)})


@pytest.mark.parametrize(
    ("entry", "dtype", "reference"),
    [
        *ALONG_ONE_AXIS,
        ("row_scan", np.float32, lambda a: a.cumsum(axis=1)),
        ("column_scan", np.complex64, lambda a: a.cumsum(axis=0)),
    ],
)
def test_a_short_side_of_a_transposed_matrix(check_results, laid_out, entry, dtype, reference):
    shapes = [shape for short in (3, 4, 5, 8, 9, 16, 17) for shape in ((short, 301), (301, short))]
    check_results(entry, reference, {s: [laid_out("transposed", s, dtype)] for s in shapes})


@pytest.mark.parametrize(
    ("entry", "reference"),
    [
        ("rectified_images", lambda a: np.maximum(a, 0)),
        ("pooled_images", lambda a: a.mean(axis=(2, 3))),
        ("centred_images", lambda a: a - a.mean(axis=(0, 2, 3), keepdims=True)),
        ("channel_softmax", lambda a: softmax(a, axis=1)),
    ],
)
def test_images(check_results, laid_out, entry, reference):
    shapes = [(2, 3, 9, 8), (3, 20, 5, 4), (2, 40, 1, 3), (1, 1, 4, 4)]
    cases = {(a, s): [laid_out(a, s)] for a, s in product(LAYOUTS, shapes)}
    check_results(entry, reference, cases | {"long": [laid_out("channels last", (5, 3, 41, 40))]})


def test_a_transpose(check_results, laid_out):
    cases = {(a, s): [laid_out(a, s)] for a, s in product(LAYOUTS, [*SHAPES, (70, 45)])}
    check_results("turned", lambda a: np.ascontiguousarray(a.T), cases)


def test_rows_with_totals(machine, operations, laid_out):
    shapes = [*SHAPES, (700, 11), (9001, 12), (300, 65)]
    cases = list(product(WRITABLE, shapes))
    calls = [[laid_out(a, s), blank(np.empty(s, np.float32)), blank(np.empty(s[1], np.float32))] for a, s in cases]
    done, refusals = machine.apply(call_each, operations, "centred_with_sums", calls)
    assert not any(refusals)
    for case, (given, *results) in zip(cases, done, strict=True):
        a = precise(given)
        centred = a - a.mean(axis=1, keepdims=True)
        for result, want in zip(results, [centred, np.sum(centred * a, axis=0)], strict=True):
            compare(str(case), result.array(), want, np.dtype(np.float32), Accuracy())


def test_a_filter(check_results, laid_out):
    layouts = ["dense", "reversed", "unaligned", "every other", "last axis repeated"]
    cases = {
        (a, b, n, k): [laid_out(a, (n,)), laid_out(b, (k,))]
        for a, b, (n, k) in product(layouts, layouts, [(700, 9), (70, 300), (5, 3)])
    }
    check_results("filtered", np.convolve, cases)


def test_products(check_results, laid_out):
    sizes = [(8, 16, 12), (5, 7, 3), (1, 6, 4), (4, 1, 3), (4, 6, 1)]
    cases = {
        (a, b, n, k, m): [laid_out(a, (n, k)), laid_out(b, (k, m))] for (a, b), (n, k, m) in product(pairs(), sizes)
    }
    check_results("product", np.matmul, cases)


def test_products_that_a_kernel_may_take_from_the_library(check_results, laid_out):
    sizes = [(3, 2100, 5), (18, 2100, 9), (5500, 2, 3), (1700, 13, 10), (10, 13, 1700), (17000, 3, 1)]
    cases = {
        (a, b, n, k, m): [laid_out(a, (n, k)), laid_out(b, (k, m))] for (a, b), (n, k, m) in product(pairs(), sizes)
    }
    check_results("product", np.matmul, cases)


def test_panels_that_both_run_along_their_lines(check_results, laid_out):
    """At the first size, panels that are both turned fill the shared memory to its last element."""
    layouts = ["dense", "transposed"]
    cases = {
        (a, b, k, n, m): [laid_out(a, (k, n)), laid_out(b, (k, m))]
        for a, b, (k, n, m) in product(layouts, layouts, [(36, 2100, 8), (2100, 9, 6)])
    }
    check_results("transposed_product", lambda a, b: a.T @ b, cases)


def test_batched_products_in_panels(check_results, laid_out):
    sizes = [(400, 7, 5, 6), (3, 900, 6, 7), (30, 5, 70, 6)]
    cases = {
        (a, b, batch, n, k, m): [laid_out(a, (batch, n, k), np.float64), laid_out(b, (batch, k, m), np.float64)]
        for (a, b), (batch, n, k, m) in product(pairs(), sizes)
    }
    check_results("batched_products", np.matmul, cases)


def test_batched_products_with_a_conjugate(check_results, laid_out):
    sizes = [(3, 5, 4, 6), (1, 4, 3, 2), (2, 1, 3, 4), (2, 5, 1, 1)]
    cases = {
        (a, b, batch, k, n, m): [laid_out(a, (batch, k, n), np.complex64), laid_out(b, (batch, k, m), np.complex64)]
        for (a, b), (batch, k, n, m) in product(pairs(), sizes)
    }
    check_results("adjoint_products", lambda a, b: a.conj().mT @ b, cases)


def test_host_transfers(check_results, laid_out):
    cases = {(a, b, s): [laid_out(a, s, on_host=True), laid_out(b, s)] for (a, b), s in product(pairs(), SHAPES)}
    check_results("round_trip", np.add, cases, on_host=True)


@pytest.mark.parametrize(("entry", "on_host", "scalars"), [("update", False, [-1.0]), ("update_on_host", True, [])])
def test_an_update_writes_its_own_elements_and_no_others(machine, operations, laid_out, entry, on_host, scalars):
    cases = list(product(pairs(WRITABLE), SHAPES))
    calls = [[laid_out(w, s, on_host=on_host), laid_out(g, s), *scalars] for (w, g), s in cases]
    done, refusals = machine.apply(call_each, operations, entry, calls)
    assert not any(refusals)
    for case, (w, g, *_), (updated, *_) in zip(cases, calls, done, strict=True):
        w.array()[...] += g.array()
        assert np.array_equal(updated.storage, w.storage), case


def test_every_check_names_its_parameter_and_writes_nothing(machine, operations, laid_out):
    a, b = laid_out("dense", (4, 4)), laid_out("dense", (4, 4))
    out = blank(a.array())
    elsewhere = (CUDA if machine.target == "cpu" else CPU, 0)
    wrong = {
        r"b .*type f32.*f64": [a, laid_out("dense", (4, 4), np.float64), 1.0, out],
        r"b .*rank 2.*rank 1": [a, View.dense(b.storage), 1.0, out],
        r"b has 5 .*axis 1.* m is 4 \(from a\)": [a, laid_out("dense", (4, 5)), 1.0, out],
        r"a .*negative size": [replace(a, shape=(-4, 4)), b, 1.0, out],
        r"a must be on ": [replace(a, claimed_device=elsewhere), b, 1.0, out],
        r"a must be a tensor": [1.0, b, 1.0, out],
        r"scale must be a scalar": [a, b, b, out],
        r"scale .*complex": [a, b, 1j, out],
        r"out0 must have shape \[4, 4\]": [a, b, 1.0, replace(out, shape=(3, 4))],
        r"out0 .*dense": [a, b, 1.0, replace(out, strides=(1, 4))],
        r"out0 .*overlap b": [a, out, 1.0, out],
        r"needs 4 values \(a, b, scale, out0\)": [a, b, out],
    }
    right = [a, b, 0.0, blank(a.array())]
    done, refusals = machine.apply(call_each, operations, "elementwise", [*wrong.values(), right])
    for pattern, refusal, arguments in zip(wrong, refusals, done, strict=False):
        assert refusal, pattern
        assert refusal.args[0] == INVALID_ARGUMENT, refusal
        assert re.match(f"elementwise: {pattern}", refusal.args[1])
        assert np.isnan(arguments[-1].storage).all()
    assert np.array_equal(done[-1][-1].array(), a.array() * b.array()), "the context must stay usable"


def test_an_updated_tensor_overlaps_nothing(machine, operations, laid_out):
    w = laid_out("every other", (4, 4))
    repeated = laid_out("first axis repeated", (4, 4))
    calls = [[w, replace(w, offset=1), 1.0], [w, replace(w, strides=(2, 8)), 1.0], [repeated, w, 1.0]]
    _, (interleaved, shared, with_itself) = machine.apply(call_each, operations, "update", calls)
    assert interleaved is None
    assert shared.args == (INVALID_ARGUMENT, "update: w is written to, so it must not overlap g")
    assert with_itself.args == (INVALID_ARGUMENT, "update: w is written to, so its elements must not overlap")


@pytest.mark.parametrize(
    ("entry", "shapes", "reference"),
    [("row_softmax", [(9, 300)], lambda a: softmax(a, axis=1)), ("product", [(9, 40), (40, 7)], np.matmul)],
)
def test_eight_threads_with_a_context_each(machine, operations, laid_out, entry, shapes, reference):
    def call():
        parameters = [laid_out("dense", shape) for shape in shapes]
        return [*parameters, blank(reference(*(p.array() for p in parameters)))]

    shares = [[call() for _ in range(10)] for _ in range(8)]
    for done, refusals in machine.apply(call_in_threads, operations, entry, shares):
        assert not any(refusals)
        for *parameters, result in done:
            compare(entry, result.array(), reference(*map(precise, parameters)), result.storage.dtype, Accuracy())
