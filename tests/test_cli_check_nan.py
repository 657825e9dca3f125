"""--check-nan names the first line that makes a NaN or an infinity."""

import dataclasses
import re

import numpy as np
import pytest

X = np.float32([3, -1, 0, 2])

# The line with a comment is at fault.
FAULTS = {
    "fused": "y = x + 1\nz = np.log(y - 0.5)  # a NaN\nreturn np.sum(z * 2)",
    "first_of_two": "y = 1 / x  # an infinity\nz = np.sqrt(x)\nreturn z, y",
    "from_an_infinity": "y = np.where(x > 0, x, -np.inf)\nreturn y - y  # a NaN",
    "library": "y = np.exp(6 * np.outer(x, x))\nz = y @ y.T  # an infinity\nreturn z + 1",
    "narrowed": "y = x * 1e9\nreturn y.astype(f16)  # an infinity",
    "scalar": "r = np.sqrt(n - 5)  # a NaN\nreturn x * r",
    "hidden_in_an_index": "return np.argmax(np.sqrt(x))  # a NaN",
    "hidden_in_an_integer": "return np.sqrt(x).astype(i32)  # a NaN",
    "derivative": "def loss(y):\n    r = np.sqrt(y)  # an infinity\n    return r.sum()\nreturn grad(loss)(np.abs(x))",
    "earlier_trip": "for _ in range(n):\n    x = np.sqrt(x + 1)\n    x = np.log(x - 0.5)  # a NaN\nreturn x",
    "endless_loop": "while not np.max(x) < 1e-3:\n    x = np.sqrt(x - 9)  # a NaN\nreturn x",
}
SOUND = """def f(x: f32[n], bound: f32[n]):
    guarded = np.where(x > 0, np.log(x), 0)
    masked = np.where(x > 0, x, -np.inf)
    weights = np.exp(masked - np.max(masked))
    lowered = bound - 1
    if x.sum() < 0:
        guarded = np.log(x - 9)
    return guarded, weights / weights.sum(), np.minimum(x, lowered), np.argmax(masked)
"""


@pytest.fixture
def checking(backend):
    return dataclasses.replace(backend, options=(*backend.options, "--check-nan"))


def function_of(body):
    return "def f(x: f32[n]):\n" + "".join(f"    {line}\n" for line in body.splitlines())


@pytest.mark.parametrize("name", FAULTS)
def test_the_line_is_named(checking, graph_file, name):
    source = function_of(FAULTS[name])
    before, flaw = re.match(r"(.*)# ([^\n]*)", source, re.DOTALL).groups()
    heading = checking.complaint(graph_file(source), "f", {"x": X}).splitlines()[0]
    assert re.search(rf":{before.count('\n') + 1}:\d+: error: this line makes {flaw}$", heading)


def test_a_nan_in_an_argument_is_not_blamed_on_a_line(checking, graph_file):
    complaint = checking.complaint(graph_file(function_of("return x + 1")), "f", {"x": np.float32([1, np.nan])})
    assert re.search(r":1:\d+: error: the argument x holds a NaN", complaint)


def test_what_is_discarded_or_meant_is_no_fault(backend, checking, graph_file):
    path, arguments = graph_file(SOUND), {"x": X, "bound": np.full(4, np.inf, np.float32)}
    checked, plain = (one.results(path, "f", arguments) for one in (checking, backend))
    assert checked.keys() == plain.keys()
    for name, value in plain.items():
        np.testing.assert_allclose(checked[name], value, rtol=1e-6, equal_nan=False)
