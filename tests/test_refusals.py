"""Wrong programs get one located message. cases/refused/ has those that need more than a line or two."""

import re
import subprocess

import pytest

HEADER = "def f(x: f32[n], A: f32[n, m], i: i32[n], z: c64[n], k: int, s: float):\n"

BODIES = {
    # What is known only at the call
    "for j in range(k): x = x[1:].astype(f64)": "must keep its type and shape",
    "if k: x = A": "'x' needs one type and shape",
    "while s > 1: x, s = z, s / 2": "must keep its type and shape",
    "[j for j in range(i[0])]": "depends on tensor data",
    "a, b = x": "known at compile time",
    "A.sum(k)": "k is known only at the call",
    "np.zeros(i[0])": "depends on tensor data",
    "assert x": r"truth of f32\[n\] is ambiguous",
    "x if k else A": "both choices need one type",
    "x if k else i": "both choices need one type",
    # Indices
    "x[x]": r"needs integers or a mask, not f32\[n\]",
    "np.ones(3)[[0, 3]]": "index 3 is out of range",
    "A[i, np.arange(m)]": "do not broadcast together",
    "x[: i[0]]": "length of this slice depends on tensor data",
    "x[i[0] : 2 * i[0]]": "length of this slice depends on tensor data",
    "x[i] = 1": "'x' is read only",
    "np.add.at(i.copy(), i, x)": "cannot add f32",
    "np.take_along_axis(A, i, 0)": "cannot index",
    "np.sort(z)": "no order",
    "np.searchsorted(A, x)": "searches a vector",
    "np.interp(x, x, A[0])": "a value for each",
    "np.unique(x)": "depends on the values; use np.sort",
    "(x > 0).nonzero()": "depends on the values",
    "x.copy()[0] = x[x > 0].sum()": "shape that depends on the values",
    "x.copy()[x > 0] = x[x < 0]": "shape that depends on the values",
    "x.copy()[x > 0] = x[x > 0][::-1]": "shape that depends on the values",
    "x.copy()[x > 0] = x[x > 0] - x[x > 0].mean()": "shape that depends on the values",
    "x.copy()[x > 0] = len(x[x > 0])": "shape that depends on the values",
    "x.copy()[x > 0] = x[i[x > 0]]": "shape that depends on the values",
    "x.copy()[x > 0] = x[x > 0] + x": "do not broadcast together",
    "x.copy()[x > 0] = x": "depends on the values",
    "A.copy()[A[0] > 0] = 1": "a mask of shape",
    "A.copy()[x > 0, i] = 1": "beside another index array",
    "x[s]": "an integer is needed here, not a float",
    "x[0, 0]": "too many indices",
    "x[..., ...]": "only one ellipsis",
    "x[::0]": "step cannot be zero",
    "np.ones(3)[3]": "index 3 is out of range",
    "(1, 2)[2]": "out of range",
    # Shapes
    "np.zeros(-1)": "cannot be negative",
    "np.zeros((1,) * 40)": "32 axes",
    "x.reshape(-1, -1)": "only one size",
    "np.ones(6).reshape(4, -1)": r"cannot reshape \(6,\)",
    "A.transpose(0, 0)": "axis 0 is given twice",
    "np.squeeze(A)": "needs an axis",
    "np.squeeze(A, 0)": "cannot squeeze axis 0",
    "np.concatenate([])": "nothing to concatenate",
    "np.concatenate([x[0], x[1]])": "np.stack joins them",
    "np.flip(A, (1, -1))": "given twice",
    "np.stack([x, A])": "cannot join",
    "np.array([[1], [1, 2]])": "do not have the shape of an array",
    "np.max(np.ones(0))": "no elements",
    "np.where(x)": "needs both choices",
    "np.split(x, 0)": "0 sections",
    "np.split(x, k)": "known only at the call",
    "np.repeat(x, [1, 2])": "2 counts",
    "np.roll(A, (1, 2, 3), (0, 1))": "one for each axis",
    "np.pad(x, 1, 'median')": "mode must be one of",
    "np.pad(x, 1, 'edge', constant_values=1)": "takes no constant_values",
    "np.pad(A, (1, 2, 3))": "a pair for each of 2 axes",
    "np.diagonal(x)": "needs two axes",
    "np.lib.stride_tricks.sliding_window_view(A, 2)": "as many sizes",
    "x.view(i32)": "can only pair floats",
    # Products
    "x @ 2": "no scalars",
    "np.cross(x, x)": "size 3",
    "np.convolve(A, x)": "two vectors",
    "np.einsum('i,i', x)": "for 2 operands",
    "np.einsum('ij', x)": r"2 subscripts for f32\[n\]",
    "np.einsum('ij,j', A, x)": r"'j' has the sizes \[m, n\]",
    "np.einsum('ii', A)": "'i' is repeated",
    "np.einsum('i->j', x)": "in no operand",
    "np.einsum('i->ii', x)": "twice",
    "np.einsum('...j->j', A)": "needs an ellipsis",
    "np.einsum('..j', A)": "part of an ellipsis",
    "np.einsum('é', x)": "letters, not 'é'",
    # Transforms and linear algebra
    "np.fft.rfft(z)": "needs real numbers",
    "np.fft.fft(x, norm='unit')": "norm must be one of",
    "np.fft.fft2(x)": "axis -2 is out of range",
    "np.fft.fftn(A, (4,), (0, 1))": "as many lengths",
    "np.fft.fft(x, 0)": "at least one point",
    "np.linalg.inv(A)": "square matrices",
    "np.linalg.det(x)": "needs a matrix",
    "np.linalg.solve(A.T @ A, x)": "needs m rows",
    "np.linalg.solve(np.ones((2, n, n)), np.ones((3, n, 1)))": "batch sizes",
    "np.linalg.svd(A.astype(f16))": "cast it to f32",
    "np.linalg.qr(A, 'raw')": "mode must be one of",
    "np.linalg.qr(A).P": "no attribute 'P'",
    "np.linalg.norm(x, 'fro')": "no norm 'fro'",
    "np.linalg.norm(A, 3)": "matrix norm",
    "import scipy.linalg; scipy.linalg.solve(A @ A.T, z, transposed=True)": "only for real",
    "import scipy.signal; scipy.signal.fftconvolve(A, x)": "one rank",
    "attempt(np.sum, x)": "factorises or solves",
    # Types and numbers
    "i + 2**31": "2147483648 does not fit in i32",
    "10**400": "128 bits",
    "2**126 - 1 + 2**126 + 1": "128 bits",
    "k * 2**62 * 4": "overflows 64 bits",
    "1 / 0": "division by zero",
    "0**-1": "division by zero",
    "(-8) ** 0.5": "make the base complex",
    "return 2**64": "does not fit in u64",
    "return 'a'": "not a string",
    "i**-1": "negative power",
    "z // 2": "not defined for complex",
    "np.argmax(z)": "no order",
    "x & 1": "not defined for floating-point",
    "-(x > 0)": "not defined for bool",
    "float(x)": r"cannot convert f32\[n\]",
    "np.finfo(i32)": "needs a float type",
    # Writes
    "y = x.copy(); y += z": r"cannot be stored in f32\[n\]",
    "y = i.copy(); y /= 2": r"cannot be stored in i32\[n\]",
    "x.copy()[:] = z": "imaginary part",
    "x.copy().imag[0] = 1": "read only",
    "x[::2][0] = 1": "'x' is read only",
    "np.lib.stride_tricks.sliding_window_view(x + 1, 2)[0] = 1": "sliding windows are read only",
    "np.broadcast_to(x + 1, (2, n))[0] = 1": "broadcast array is read only",
    "y = A.copy(); y.reshape(-1)[0] = 1; y + 1": "whether a reshape made a copy",
    "y = z.copy(); y.view(f32)[0] = 1; y + 1": "whether a reshape made a copy",
    "y = x.copy(); (y if k else -y)[0] = 1; y + 1": "which array a loop or a condition selected",
    # Names and calls
    "np.random.rand(3)": "no 'random' in numpy",
    "np.sum(x, out=x)": "no parameter 'out'",
    "np.sum()": "needs a value for 'a'",
    "np.sum('a')": "not a string",
    "x(1)": "cannot be called",
    "x.foo": "no attribute 'foo'",
    "a, b = 1, 2, 3": "cannot unpack 3 values",
    "np.load('absent.npy')": "absent.npy",
}

SIGNATURES = {
    "(x: f32[-1])": "not negative",
    "(x: f32[1.5])": "a size is a whole number",
    "(x: f32[1, 1, 1, 1, 1, 1, 1, 1, 1])": "8 axes",
    "(x: f32[n], n: float)": "must be an int",
    "(x: inout[f32])": "passed by value",
    "(x: f32[n] = 1)": "only a scalar parameter",
    "(x: i8 = 300)": "fits its type",
    "(*x: f32[n])": r"cannot take \*x",
    "(x: f32[n]) -> f32[q]": "nothing gives the size 'q'",
    "(x: f32[n]) -> tuple[f32[n]]": "promises a tuple",
}

DOUBLED = "t = u = (x,)\nfor _ in range(60): t, u = (t, t), (u, u)\n"
STRAINS = {
    "cycle-moved": "l = []; l.append(l); host(l)",
    "cycle-selected": "l = [x]; l.append(l); c = [x]; c.append(c); l if k else c",
    "cycle-returned": "l = []; l.append(l); return l",
    "cycle-through-a-tuple": "l = [x]; l[0] = (l, x)",
    "cycle-through-a-method": "l = [x]; l += [l.append]",
    "cycle-through-a-default": "l = [x]; l.insert(0, lambda held=l: held)",
    "cycle-of-many-lists": "first = l = []\nfor _ in range(50_000): l = [l]\nfirst.append(l)",
    "doubled-moved": DOUBLED + "host(t)",
    "doubled-compared": "t = u = (1,)\nfor _ in range(60): t, u = (t, t), (u, u)\nt == u",
    "doubled-array": "t = (1,)\nfor _ in range(30): t = (t, t)\nnp.array(t)",
    "doubled-selected": DOUBLED + "t if k else u",
    "slices-of-slices": "for _ in range(40): x = x[k:]",
    "strides-of-strides": "for _ in range(6): x = x[k::k]",
    "endless-loop": "while True: pass",
    "long-chain": "for _ in range(3000): x = np.sin(x) + x",
    "growing-stencil": "for _ in range(100): x = x[1:] + x[:-1]",
}


def program(body):
    return HEADER + "".join(f"    {line}\n" for line in [*body.splitlines(), "return x"])


def assert_refused(ingot, path, line, pattern):
    stderr = ingot("check", path, status=1).stderr
    assert re.match(rf".*graph\.ingot:{line}:\d+: error: .*{pattern}", stderr), stderr
    assert stderr.count("error:") == 1


@pytest.mark.parametrize("body", BODIES)
def test_a_wrong_statement(ingot, graph_file, body):
    assert_refused(ingot, graph_file(program(body)), 2, BODIES[body])


@pytest.mark.parametrize("signature", SIGNATURES)
def test_a_wrong_signature(ingot, graph_file, signature):
    assert_refused(ingot, graph_file(f"def f{signature}:\n    return x\n"), 1, SIGNATURES[signature])


@pytest.mark.parametrize("name", STRAINS)
def test_a_strain_is_compiled_or_refused_promptly(ingot, graph_file, name):
    command = [*ingot.command, "print", graph_file(program(STRAINS[name]))]
    done = subprocess.run(command, capture_output=True, text=True, timeout=20, check=False)
    assert done.returncode == 0 or (done.returncode == 1 and re.search(r"ingot:\d+:\d+: error: ", done.stderr))
