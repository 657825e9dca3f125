"""The harness must accept what is right and, above all, reject what is wrong."""

import sys

import numpy as np
import pytest
from numpy import inf, nan

from harness.arguments import make_arguments
from harness.comparison import Accuracy, Mismatch, compare
from harness.directives import read_entries, read_refusal
from harness.reference import expected_results
from harness.steps import StepRule, count_steps
from harness.tool import Tool


def check(got, want, dtype="f4", **accuracy):
    compare("x", np.array(got, dtype), np.array(want), np.dtype(dtype), Accuracy(**accuracy))


@pytest.mark.parametrize(
    ("got", "want", "options"),
    [
        ([], [], {}),
        (0.1, 0.1, {"exact": True}),
        ([1.00001, 2], [1, 2], {}),
        ([1.01], [1], {"bound": 0.02}),
        ([1e6, 2e-3], [1e6, 1e-3], {}),
        ([nan, inf, -inf, 1], [nan, inf, -inf, 1], {}),
        ([inf], [1e300], {}),
        ([nan, -0.0], [nan, -0.0], {"exact": True}),
        ([complex(nan, 0)], [complex(inf, nan)], {"dtype": "c8"}),
        ([1e200, 1e200], [1e200, 1e200 * (1 + 1e-13)], {"dtype": "f8"}),
        ([True, False], [True, False], {"dtype": "?"}),
    ],
)
def test_right_results_are_accepted(got, want, options):
    check(got, want, **options)


@pytest.mark.parametrize(
    ("got", "want", "options", "message"),
    [
        ([1.001, 2], [1, 2], {}, "relative error"),
        ([1 + 1e-9], [1], {"dtype": "f8"}, "relative error"),
        ([1e-30], [2e-30], {}, "relative error"),
        ([1e200], [2e200], {"dtype": "f8"}, "relative error"),
        ([1e-3], [0], {}, "relative error"),
        ([1 + 1j], [1 - 1j], {"dtype": "c8"}, "relative error"),
        ([1e6, 2e-3], [1e6, 1e-3], {"each": True}, "relative error"),
        ([1.000001], [1], {"bound": 0}, "relative error"),
        ([1, nan], [1, 2], {}, r"x\[1\] is nan, expected 2"),
        ([1], [nan], {}, "expected nan"),
        ([inf], [-inf], {}, "expected -inf"),
        ([inf], [nan], {}, "expected nan"),
        (nan, 1, {}, "is nan"),
        ([0.0], [-0.0], {"exact": True}, "expected -0"),
        ([1.000001], [1], {"exact": True}, "1 of 1 elements"),
        ([2**62], [2**62 + 1], {"dtype": "i8"}, "1 of 1 elements"),
        ([[1]], [1], {}, r"float32\[1, 1\], expected float32\[1\]"),
    ],
)
def test_wrong_results_are_rejected(got, want, options, message):
    with pytest.raises(Mismatch, match=message):
        check(got, want, **options)


def test_a_result_of_another_type_is_rejected():
    with pytest.raises(Mismatch, match=r"float64\[2\], expected float32\[2\]"):
        compare("x", np.ones(2), np.ones(2), np.dtype("f4"), Accuracy())


@pytest.mark.parametrize(
    "directive", ["cse n=1", "steps kernels==1", "steps kernel<1", "dtypes f33", "tol x", "fails n=1", "case n=1\n"]
)
def test_a_mistyped_or_misplaced_directive_is_an_error(graph_file, directive):
    with pytest.raises(ValueError, match=r"graph\.ingot:1: "):
        read_entries(graph_file(f"#: {directive}\ndef f(x: f32[n]): return x\n"))


def test_a_refusal_is_read_from_a_file_that_is_not_python(graph_file):
    refusal = read_refusal(graph_file('#: refused 2 "expected"\ndef f(:\n'))
    assert (refusal.line, refusal.pattern) == (2, "expected")


def test_the_reference_is_wide_and_leaves_the_arguments_alone(graph_file):
    source = "#: case n=2, w=1, p=(3, None)\ndef f(w: inout[f32[n]], p: tuple[f32[n], i32[n]], step: float = 1e-10):\n"
    (entry,) = read_entries(graph_file(source + "    w += step\n    return p[0] * n, p[1]\n"))
    arguments = make_arguments(entry, entry.cases[0])
    expected = expected_results(entry, arguments)
    assert {name: want.dtype for name, want in expected.items()} == {"out0": "f4", "out1": "i4", "w": "f4"}
    assert expected["out0"].value.tolist() == [6, 6]
    assert expected["w"].value.tolist() == [1 + 1e-10] * 2
    assert arguments.values["w"].tolist() == [1, 1]


def test_a_case_may_name_only_what_the_signature_has(graph_file):
    (entry,) = read_entries(graph_file("#: case m=1\ndef f(x: f32[n]): return x\n"))
    with pytest.raises(ValueError, match="has no m"):
        make_arguments(entry, entry.cases[0])


def test_steps_are_counted_inside_loops():
    body = [{"kind": "kernel", "name": "k"}, {"kind": "library", "name": "cublasSgemm"}]
    counts = count_steps([{"kind": "loop", "steps": body}, {"kind": "kernel", "name": "cublas_like"}])
    assert counts == {"loop": 1, "kernel": 2, "library": 1, "cublas": 1, "launch": 3}
    assert StepRule.parse("transfer==0").holds(counts)
    assert not StepRule.parse("kernel <= 1").holds(counts)


def test_an_unexpected_exit_status_is_rejected():
    python = Tool((sys.executable, "-c"))
    assert python("raise SystemExit('no')", status=1).stderr == "no\n"
    with pytest.raises(Mismatch, match="exit status 1, expected 0"):
        python("raise SystemExit('no')")
