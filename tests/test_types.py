"""The type of every operation on every element type, and the values of every cast and promotion."""

import re

import numpy as np
import pytest

from harness.comparison import Accuracy, compare
from harness.dtypes import DTYPES
from harness.tool import CPU, EMULATED, GPU

NAMES = {dtype: name for name, dtype in DTYPES.items()}
TYPES = [*DTYPES, "bf16"]
NUMBERS = {"True": "b", "3": "i", "n": "i", "0.5": "f", "np.sqrt(n)": "f", "1j": "c"}
SIGNATURE = ", ".join(f"{name}_: {name}[n]" for name in DTYPES)


def kind(name):
    return "f" if name == "bf16" else DTYPES[name].kind


def promoted(a, b, default_float):
    """NumPy's promotion, except that integers never widen floats and that the default float stands in for f64."""
    inexact = {name for name in (a, b) if kind(name) in "fc"}
    if len(inexact) == 1:
        return inexact.pop()
    common = NAMES[np.promote_types(*(DTYPES.get(name, "f4") for name in (a, b)))]
    return default_float if not inexact and kind(common) == "f" else common


def promoted_with_number(name, number_kind, default_float):
    ranks = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}
    if ranks[number_kind] <= ranks[kind(name)]:
        return name
    real = name if kind(name) == "f" else default_float
    return {"i": "i64", "f": real, "c": "c128" if real == "f64" else "c64"}[number_kind]


def check_types(ingot, graph_file, claims, *options):
    """Has the compiler confirm the type of each expression, in which `f32_` is a tensor of f32."""
    lines = [f"    assert ({expression}).dtype == {name}\n" for expression, name in claims.items()]
    ingot("check", graph_file(f"def f({SIGNATURE}, bf16_: bf16[n]):\n{''.join(lines)}    return n\n"), *options)


@pytest.mark.parametrize("default", ["f32", "f64"])
def test_promotion(ingot, graph_file, default):
    claims = {}
    for a in TYPES:
        for b in TYPES:
            common = promoted(a, b, default)
            forms = ("{} * {}", "np.where(bool_, {}, {})", "{} @ {}", "np.concatenate([{}, {}])")
            claims |= {form.format(f"{a}_", f"{b}_"): common for form in forms}
            claims[f"{a}_ / {b}_"] = promoted_with_number(common, "f", default)
        claims |= {f"{a}_ + {number}": promoted_with_number(a, of, default) for number, of in NUMBERS.items()}
    check_types(ingot, graph_file, claims, "--float", default)


@pytest.mark.parametrize("default", ["f32", "f64"])
def test_types_of_functions(ingot, graph_file, default):
    same_as_numpy = ["abs", "real", "imag", "conj", "square", "sum", "prod", "cumsum", "any", "count_nonzero", "isnan"]
    inexact = ["exp", "sqrt", "mean", "var", "std", "angle", "sinc"]
    claims = {}
    for name, dtype in DTYPES.items():
        sample = np.ones(1, dtype)
        floating = np.ones(1, DTYPES[promoted_with_number(name, "f", default)])
        claims |= {f"np.{f}({name}_)": NAMES[getattr(np, f)(sample).dtype] for f in same_as_numpy}
        claims |= {f"np.{f}({name}_)": NAMES[getattr(np, f)(floating).dtype] for f in inexact}
    claims |= {f"np.{call}": default for call in ("zeros(n)", "eye(n)", "linspace(0, 1, n)", "array([0.5])")}
    check_types(ingot, graph_file, claims, "--float", default)


@pytest.mark.parametrize(
    ("parameter", "default"),
    [("f32[n]", "f32"), ("i64[n]", "f32"), ("f64", "f32"), ("f64[()]", "f64"), ("tuple[int, c128[n]]", "f64")],
)
def test_the_default_float_follows_the_tensor_parameters(ingot, graph_file, parameter, default):
    ingot("check", graph_file(f"def f(x: {parameter}) -> {default}[2]: return np.zeros(2)\n"))


# Without fusion, each of the many results would be a kernel to compile.
fused = pytest.mark.parametrize("backend", [backend.param() for backend in (CPU, EMULATED, GPU)], indirect=True)


def samples(dtype):
    """Both ends of an integer type's range; floats that every integer type can hold."""
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.array([0, 1, 7, 100, limits.min, limits.max, limits.max // 3, limits.min + 1], dtype)
    return (np.array([0, 1, 0.5, 2.75, 126.9, -0.9, 1e-3, 100]) * (1 + 1j if dtype.kind == "c" else 1)).astype(dtype)


def check_values(backend, graph_file, expressions, accuracy):
    arguments = {f"{name}_": samples(dtype) for name, dtype in DTYPES.items()}
    path = graph_file(f"def f({SIGNATURE}):\n    return {', '.join(expressions)}\n")
    results = backend.results(path, "f", arguments)
    for position, (expression, reference) in enumerate(expressions.items()):
        with np.errstate(all="ignore"):
            want = eval(reference, {"np": np}, arguments)
        compare(expression, results[f"out{position}"], want, want.dtype, accuracy)


@fused
def test_every_cast(backend, graph_file):
    pairs = [(a, b) for a in DTYPES for b in DTYPES if a != b and (kind(a) != "c" or kind(b) in "cb")]
    casts = [f"{a}_.astype(np.{DTYPES[b]})" for a, b in pairs]
    check_values(backend, graph_file, {cast: cast for cast in casts}, Accuracy(exact=True))


@fused
def test_sums_of_every_pair(backend, graph_file):
    pairs = [(a, b, DTYPES[promoted(a, b, "f64")]) for a in DTYPES for b in DTYPES if a <= b]
    sums = {f"{a}_ + {b}_": f"{a}_.astype('{common}') + {b}_.astype('{common}')" for a, b, common in pairs}
    check_values(backend, graph_file, sums, Accuracy(exact=True))


@fused
def test_integers_of_every_type(backend, graph_file):
    names = [name for name in DTYPES if kind(name) in "iu"]
    forms = ["x // x[::-1]", "x % x[::-1]", "x * x", "abs(x) >> 1", "x.max()", "x.argmin()", "x.cumsum()", "x @ x"]
    expressions = [re.sub(r"\bx\b", f"{name}_", form) for name in names for form in forms]
    expressions += [f"{a}_ < {b}_[::-1]" for a in names for b in names if kind(a) < kind(b)]
    check_values(backend, graph_file, {expression: expression for expression in expressions}, Accuracy())


@pytest.mark.parametrize("name", ["i8", "u8", "i16", "u16", "i32", "u32"])
def test_quotients_beside_whole_multiples(graph_file, name):
    """The CPU divides these as floats, whose rounding must never reach the next integer."""
    limits = np.iinfo(DTYPES[name])
    random = np.random.default_rng(0)
    b = random.integers(limits.min, limits.max, 60_000, endpoint=True) >> random.integers(0, limits.bits, 60_000)
    top = random.choice([limits.min, limits.max], b.size)
    a = top - np.fmod(top, np.where(b == 0, 1, b)) + random.integers(-1, 2, b.size)
    a, b = a.astype(DTYPES[name]), b.astype(DTYPES[name])
    path = graph_file(f"def f(a: {name}[n], b: {name}[n]): return a // b, a % b")
    quotients, remainders = CPU.results(path, "f", {"a": a, "b": b}).values()
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(quotients, a // b)
        np.testing.assert_array_equal(remainders, a % b)


@pytest.mark.parametrize("real", ["f32", "f64"])
def test_casts_on_the_cpu_stop_at_the_ends_of_an_integer_type(graph_file, real):
    powers = np.exp2([7, 8, 15, 16, 31, 32, 63, 64, 100]).astype(DTYPES[real])
    sizes = np.concatenate([powers, np.nextafter(powers, 0), [0.9, np.inf, np.nan]], dtype=DTYPES[real])
    x = np.tile(np.concatenate([sizes, -sizes]), 5)
    names = [name for name in DTYPES if kind(name) in "iu"]
    path = graph_file(f"def f(x: {real}[n]): return {', '.join(f'x.astype({name})' for name in names)}")
    for got in CPU.results(path, "f", {"x": x}).values():
        limits = np.iinfo(got.dtype)
        assert got.tolist() == [int(min(max(value, limits.min), limits.max)) for value in np.nan_to_num(x).tolist()]
