"""Holds the derivative of every op in ir/ops.def to finite differences of NumPy's values, and to its own adjoint.

To keep the suite short, only each op's first example is taken to second order, in f64. INGOT_THOROUGH=1 takes all.
"""

import ast
import os
import re
from itertools import batched
from pathlib import Path

import numpy as np
import pytest

from harness.reference import load
from harness.tool import CPU

OP_TABLE = Path(__file__).parents[1] / "ir" / "ops.def"
THOROUGH = bool(os.environ.get("INGOT_THOROUGH"))

# An example is an expression of these. Both parts of every element lie between 0.2 and 0.8, but 2 is added to the
# diagonal of A, and its rows are then reversed so that LU has to pivot.
SIZES = {"n": 3, "m": 4}
INPUTS = {"x": "n, m", "y": "n, m", "A": "2, n, n", "B": "2, n, m"}

HELPERS = """
import numpy as np
from numpy import fft, linalg
from scipy import special
from scipy.linalg import cho_factor, cho_solve, lu_factor, lu_solve, solve, solve_triangular
from scipy.signal import fftconvolve

def H(a): return np.conj(a).mT
def definite(a): return a @ H(a) + np.eye(a.shape[-1])
def joined(*parts): return np.concatenate([np.ravel(part) for part in parts])
def picks(): return np.array([2, 0, 2, -2])
def with_zeros(x): return x.reshape(3, 4) - np.array([[1, 0, 0, 0], [0, 1, 0, 1], [0, 0, 0, 0]]) * X_AT_THE_POINT

def written(x, index, value):
    x = x.copy()
    x[index] = value
    return x

def added_at(x, index, value):
    x = x.copy()
    np.add.at(x, index, value)
    return x

# These do not depend on the signs and phases of the vectors.
def of_qr(a):
    q, r = linalg.qr(a)
    return joined(q[..., :2] @ r[..., :2, :], np.abs(q), np.abs(r[..., 0, :]))

def of_eigh(a, triangle):
    w, v = linalg.eigh(a, UPLO=triangle)
    return joined(w, (v * np.exp(w / 4)[..., None, :]) @ H(v))

def of_svd(a):
    u, s, vh = linalg.svd(a, full_matrices=False)
    return joined(s, u @ vh, u[..., :1] @ H(u[..., :1]), H(vh[..., :1, :]) @ vh[..., :1, :])

def iterated(x, y, trips):
    for _ in range(trips):
        x = np.sin(x) * y + x[::-1] / 2
    return x

def swapped(x, y):
    a, b = x, np.ones_like(x)
    for i in range(len(x)):
        a, b = b * y, a + b / (i + 1)
    return a

def nested(x, y):
    for i in range(len(x)):
        for j in range(i + 1):
            x = np.cos(x) * y[j]
    return x

def substituted(a, b):
    x = np.zeros_like(b)
    for i in range(len(b)):
        x[i] = (b[i] - a[i, :i] @ x[:i]) / a[i, i]
    return x

def backwards(x):
    total = x[0]
    for i in range(len(x) - 1, -1, -2):
        total = total * x[i]
    return total

def guarded(x, limit):
    if x.real.sum() > limit:
        return np.sqrt(x.sum() - limit) * x
    return np.log(limit - x.sum()) * x

def alternating(x):
    total = x[0]
    for row in x:
        if row[0].real > x[:, 0].real.mean():
            continue
        total = total * row + 1
    return total

def halved(x):
    while np.abs(x).sum() > 1:
        x = np.sin(x) / 2
    return x

def stopped(x, y):
    for i in range(x.size):
        x = x * y
        if np.abs(x).sum() < 2:
            break
    return x

def weights(like):
    phases = 1.7 * np.arange(like.size) + 0.3
    return np.exp(1j * phases) if like.dtype.kind == "c" else np.cos(phases)

def loss(values):
    return np.sum(((values - weights(values)) ** 2 * weights(values)).real)
"""

UNARY = "Negative Sign Conjugate Sqrt Exp Exp2 Expm1 Log Log2 Log10 Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh"
UNARY += " Asinh Atanh Real Imag Abs"
TRIANGULAR = [
    f"solve_triangular(A[:, ::-1], B, lower={lower}, trans={trans}, unit_diagonal={unit})"
    for lower, trans, unit in [(False, 0, False), (True, 1, False), (False, 2, True), (True, 0, True)]
]

# For real and for complex inputs.
EXAMPLES = {op: [f"np.{op.lower()}(x - 0.1)"] for op in UNARY.split()} | {
    "Acosh": ["np.acosh(1 + x)"],
    "Cast": ["x.astype(np.complex128) * 1j"],
    "Where": ["np.where(x.real > y.real, x, y[0])", "written(x, x.real > 0.5, 2.0)"],
    "Add": ["x + y[0]"],
    "Subtract": ["x[:, 0, None] - y"],
    "Multiply": ["x * y", "x.real * y[0, 0]"],
    "Divide": ["x / y"],
    "Power": ["x**y", "(x - 1) ** 3", "2.0**x"],
    "Rint": ["np.rint(5 * x) * x"],
    "Broadcast": ["np.broadcast_to(x[:, None], (2, x.shape[0], 3, x.shape[1]))"],
    "Transpose": ["B.transpose(1, 2, 0)"],
    "Reshape": ["x.T.reshape(-1, 2)"],
    "Slice": ["x[::-2, 1::2]", "np.diagonal(A, 0, 1, 2)"],
    "Shear": [f"np.lib.stride_tricks.sliding_window_view(x, {size})[::2]" for size in ("2, 1", "(1, x.shape[1] - 1)")],
    "Roll": ["np.roll(x, (1, -2), (0, 1)) * x", "np.fft.fftshift(x)"],
    "Extend": [f"np.pad(x, ((2, 1), (9, 0)), mode='{mode}') ** 2" for mode in ("edge", "wrap", "reflect", "symmetric")],
    "Update": ["written(x, (slice(1, None), slice(None, None, -2)), y[0, :2])", "np.pad(x, 2)"],
    "Reduce": ["with_zeros(x).prod(1)", "B.sum((0, 2))", "B.prod((0, 2))", "x.std(0)", "linalg.norm(x, axis=1)"],
    "Scan": ["with_zeros(x).cumprod(1)", "x.cumsum(0)", "x.cumprod(0)"],
    "Matmul": ["A @ x", "x[0] @ y.T", "np.vdot(x, y)", "np.einsum('bij,ik->kbj', A, x)", "np.convolve(x[0], y[:, 0])"],
    "Gather": ["x[picks()]", "x[picks(), picks()]", "np.take_along_axis(x, np.argsort(y.real, axis=1), 1)"],
    "Scatter": ["added_at(x, picks(), y[0])", "written(x[0], picks(), y[0, np.arange(4)])"],
    "Transfer": ["device(host(x) * 2) * y"],
    "Fft": ["fft.fft(x, n=5, axis=0)", "fft.fftn(B, norm='ortho')"],
    "Ifft": ["fft.ifft2(x)"],
    "Rfft": ["fft.rfft2(x.real)", "fft.rfftn(B.real, axes=(2, 0, 1))", "fftconvolve(x, y)"],
    "Irfft": ["fft.irfft2(x)", "fft.irfft(x, n=7)", "fft.irfftn(B, s=(4, 5), axes=(2, 1))"],
    "Lu": ["lu_factor(A)[0]", "linalg.det(A)", "joined(*linalg.slogdet(A))", "linalg.inv(A)"],
    "LuSolve": [f"lu_solve(lu_factor(A), B, trans={trans})" for trans in range(3)]
    + [f"lu_solve((A[0, ::-1], lu_factor(A[1])[1]), x, trans={trans})" for trans in range(3)]
    + ["linalg.solve(A[0], B)"],
    "Cholesky": [
        "linalg.cholesky(definite(A) + np.triu(A, 1))",
        "cho_solve(cho_factor(definite(A[0])), x)",
        "solve(definite(A[0]), x, assume_a='pos')",
    ],
    "Substitute": TRIANGULAR,
    "Qr": ["of_qr(B)", "of_qr(x.T)"],
    "Eigh": ["of_eigh(A, 'L')", "of_eigh(A[0], 'U')", "linalg.eigvalsh(A)"],
    "Svd": ["of_svd(B)", "of_svd(x.T)", "linalg.pinv(x)", "linalg.norm(x, 2) + linalg.norm(y, 'nuc')"],
    "Part": ["linalg.svd(x, full_matrices=False)[1]"],
    "Region": [
        "iterated(x, y, len(x))",
        "iterated(x, y, len(x) - 3)",
        "swapped(x, y)",
        "nested(x, y)",
        "substituted(A[0, ::-1], x)",
        "backwards(x)",
        "guarded(x, 1) + guarded(x, 20)",
        "alternating(x)",
    ],
}
REAL_EXAMPLES = {op: [f"np.{op.lower()}(5 * x - 2) * x"] for op in ("Floor", "Ceil", "Trunc", "Cbrt")}
REAL_EXAMPLES |= {
    op: [f"np.{op.lower()}(x - 0.5, y - 0.5)"]
    for op in ("Maximum", "Minimum", "Copysign", "Nextafter", "Hypot", "Atan2", "Logaddexp")
}
REAL_EXAMPLES |= {
    "FloorDivide": ["(5 * x // y) * x"],
    "Remainder": ["(5 * x - 2) % y"],
    "Complex": ["x.copy().view(np.complex128)"],
    "Erf": ["special.erf(x)"],
    "Erfc": ["special.erfc(x)"],
    "Gammaln": ["special.gammaln(x - 2) + special.gammaln(20 * y)"],
    "Reduce": ["B.max((0, 2))", "x.min(0)", "special.logsumexp(x, axis=1)", "linalg.norm(x, 3, axis=0)"],
    "Gather": ["np.sort(x, axis=0)", "np.interp(3 * x, np.cumsum(y[0]), y[1])"],
}
FORWARD_ONLY = ["halved(x)", "stopped(x, y)"]

WITHOUT_EXAMPLE = {
    "it has no operands": "Parameter Constant Array SizeValue Iota Placeholder",
    "it gives no floats": "Equal NotEqual Less LessEqual Signbit BitAnd BitOr BitXor Invert ShiftLeft ShiftRight"
    " ArgReduce Argsort Search",
    "it asks for a derivative, or stops one": "Variable Frozen Jvp Vjp",
    "it is made after differentiation": "SmallMatmul Call Copy Rsqrt",
}


@pytest.mark.skipif(not OP_TABLE.is_file(), reason="needs the sources")
def test_every_op_has_an_example_or_a_reason():
    ops = set(re.findall(r"^INGOT_OP\((\w+),", OP_TABLE.read_text(), re.MULTILINE))
    excused = set(" ".join(WITHOUT_EXAMPLE.values()).split())
    assert ops - excused == EXAMPLES.keys() | REAL_EXAMPLES.keys()
    assert excused <= ops


def inputs_of(example):
    return [name for name in INPUTS if name in {getattr(node, "id", None) for node in ast.walk(ast.parse(example))}]


def draw(random, dtype):
    def uniform(sizes):
        parts = random.uniform(0.2, 0.8, (2, *eval(sizes, dict(SIZES))))
        return parts[0] + 1j * parts[1] if dtype == "c128" else parts[0]

    return {name: uniform(sizes) for name, sizes in INPUTS.items()}


class Trial:
    """Examples at a random point, with two random directions `t` and `u`. Example i is the function `f{i}`."""

    def __init__(self, graph_file, dtype, examples):
        random = np.random.default_rng(1)
        self.point, self.t, self.u = (draw(random, dtype) for _ in range(3))
        self.point["A"] = (self.point["A"] + 2 * np.eye(SIZES["n"]))[:, ::-1].copy()
        self.graph_file, self.dtype, self.examples = graph_file, dtype, examples
        self.source = f"{HELPERS}\nX_AT_THE_POINT = np.array({self.point['x'].tolist()})\n"
        for i, example in enumerate(examples):
            self.source += f"def f{i}({', '.join(inputs_of(example))}): return np.ravel({example})\n"
        self.numpy = load(graph_file(self.source, "values.ingot"))

    def compiled(self, report):
        """For each example, the results of `report(f, point, t)`, which is the source of a function."""
        parameters = [
            f"{prefix}{name}: {self.dtype}[{sizes}]" for prefix in ("", "t") for name, sizes in INPUTS.items()
        ]
        calls = [
            f"report(f{i}, ({', '.join(names)},), (t{', t'.join(names)},))"
            for i, names in enumerate(map(inputs_of, self.examples))
        ]
        entry = f"def entry({', '.join(parameters)}): return {', '.join(calls)},\n"
        arguments = self.point | {f"t{name}": value for name, value in self.t.items()}
        results = CPU.results(self.graph_file(self.source + report + entry), "entry", arguments)
        return batched((results[f"out{i}"] for i in range(len(results))), len(results) // len(calls))

    def value(self, i, along_t=0.0, along_u=0.0):
        names = inputs_of(self.examples[i])
        return self.numpy[f"f{i}"](*(self.point[k] + along_t * self.t[k] + along_u * self.u[k] for k in names))

    def slope(self, i, h=1e-6):
        return (self.value(i, h) - self.value(i, -h)) / (2 * h)

    def curvature(self, i, h=2e-5):
        """The loss's second derivative along t and u."""
        corners = [a * b * self.numpy["loss"](self.value(i, a * h, b * h)) for a in (1, -1) for b in (1, -1)]
        return sum(corners) / (4 * h * h)

    def along(self, direction, i, gradient):
        return np.vdot(np.concatenate([direction[name].ravel() for name in inputs_of(self.examples[i])]), gradient).real


def is_close(found, wanted, tolerance):
    return np.linalg.norm(found - wanted) <= tolerance * (1 + np.linalg.norm(wanted))


def in_batches(dtype, *tables):
    """One compilation serves several examples."""
    rows = [(op, example) for table in tables for op, examples in table.items() for example in examples]
    return [
        pytest.param(dtype, [example for _, example in batch], id="-".join([dtype, *dict(batch)]))
        for batch in batched(rows, 4)
    ]


FIRST_ORDER = """
def report(f, point, t):
    values, pull_back = vjp(f, *point)
    return jvp(f, point, t)[1], joined(*pull_back(weights(values)))
"""
FORWARD_OVER_REVERSE = """
def report(f, point, t):
    return joined(*jvp(grad(lambda point: loss(f(*point))), (point,), (t,))[1])
"""
REVERSE_OVER_REVERSE = """
def report(f, point, t):
    return joined(*vjp(grad(lambda point: loss(f(*point))), point)[1](t)[0])
"""
REAL, COMPLEX = in_batches("f64", EXAMPLES, REAL_EXAMPLES), in_batches("c128", EXAMPLES)


@pytest.mark.cpu
@pytest.mark.parametrize(("dtype", "examples"), REAL + COMPLEX)
def test_tangents_and_adjoints(graph_file, dtype, examples):
    trial = Trial(graph_file, dtype, examples)
    for i, (pushed, pulled) in enumerate(trial.compiled(FIRST_ORDER)):
        assert is_close(pushed, trial.slope(i), 1e-7), f"the tangent of {examples[i]}"
        product = np.vdot(pushed, trial.numpy["weights"](pushed)).real
        assert is_close(trial.along(trial.t, i, pulled), product, 1e-12), f"the adjoint of {examples[i]}"


def check_curvatures(trial, report):
    for i, (curved,) in enumerate(trial.compiled(report)):
        assert is_close(trial.along(trial.u, i, curved), trial.curvature(i), 1e-4), trial.examples[i]


@pytest.mark.cpu
@pytest.mark.parametrize(
    ("dtype", "examples"),
    REAL + COMPLEX
    if THOROUGH
    else in_batches("f64", {op: some[:1] for op, some in (REAL_EXAMPLES | EXAMPLES).items()}),
)
def test_tangents_of_gradients(graph_file, dtype, examples):
    check_curvatures(Trial(graph_file, dtype, examples), FORWARD_OVER_REVERSE)


@pytest.mark.cpu
@pytest.mark.parametrize("example", EXAMPLES["Region"][: None if THOROUGH else 1])
def test_gradients_of_gradients_through_regions(graph_file, example):
    check_curvatures(Trial(graph_file, "f64", [example]), REVERSE_OVER_REVERSE)


@pytest.mark.cpu
@pytest.mark.parametrize("example", FORWARD_ONLY)
def test_loops_that_end_on_values_have_tangents(graph_file, example):
    trial = Trial(graph_file, "c128", [example])
    [(pushed,)] = trial.compiled("def report(f, point, t): return jvp(f, point, t)[1]\n")
    assert is_close(pushed, trial.slope(0), 1e-7)
