"""What `ingot explain` says, and that it is true."""

import json
import re

import numpy as np
import pytest

from harness.tool import EMULATED, ROOT

CASES = ROOT / "tests" / "cases"
LOWPASS = """def f(x: c64[b, n], gain: f32[n]):
    spectrum = np.fft.fft(x)
    kept = spectrum * gain
    return np.fft.ifft(kept)
"""
NORMALISE = "def f(x: f32[n]):\n    total = np.sum(x)\n    unused = x + 1\n    return x / total\n"
STENCIL = "def f(x: f32[n], steps: int):\n    for _ in range(steps):\n        x = x + np.roll(x, 1)\n    return x\n"
RECURRENCE = STENCIL.replace("np.roll(x, 1)", "np.sin(x)")
MARGINS = "def f(x: f32[n, m]):\n    y = x / np.sum(x, axis=1, keepdims=True)\n    return y, np.sum(y, axis=0)\n"
GROWING = """def f(x: f32[steps, n], y: inout[f32[n]]):
    for i in range(steps):
        y += np.sum(x[: i + 1], axis=0)
"""
FRAMES = "def f(x: f32[n], hop: int):\n    return np.arange(int(n / hop), dtype=f32)\n"


@pytest.fixture
def explain(ingot, graph_file):
    """Gives the page with each remark on one line, and single spaces."""

    def page(source, *words):
        done = ingot("explain", graph_file(source), *words)
        assert not done.stderr
        return re.sub(
            r" +", " ", re.sub(r"\n {10,}(?!(does|over|data|or|cast|why|waits|fix)  )(?=\D)", " ", done.stdout)
        )

    return page


def test_each_line_has_the_steps_that_it_went_into(explain):
    gutters = re.findall(r"^ (?:(\S+) )?\d \| ", explain(NORMALISE), re.MULTILINE)
    assert gutters == ["", "1", "", "2"]


def test_lines_of_another_file_are_shown_under_its_name(explain, graph_file):
    graph_file("def squash(x):\n    return np.tanh(x)\n", "layers.ingot")
    page = explain("from layers import squash\ndef f(x: f32[n]):\n    return squash(x) + 1\n")
    assert re.search(r"layers\.ingot\n.*def squash.*\n 1 2 \| return np\.tanh", page)
    assert "line 3; line 2 of layers.ingot" in page


@pytest.mark.parametrize(
    ("signature", "body", "options", "remarks"),
    [
        ("x: host[f32[n]], y: f32[n]", "x + y", "", ["why x is a host parameter, and step 2", "fix declare x without"]),
        ("x: f32[n]", "host(x * 2)", "", ["why out0 is a host result", "fix return it without host()", "at step 2."]),
        ("A: f32[n, n]", "A @ A", "--io host", ["fix leave out --io host", "wait for the GPU at steps 1 and 3."]),
        ("x: host[f32[n]]", "host(x * 2)", "", ["why it runs on the CPU", "does not wait"]),
        ("x: f32[n], k: i8[n]", "x * k", "", ["cast k from i8 to f32 on line 1: multiply works in f32"]),
        ("x: f32[n]", "x.astype(f16)", "", ["cast x from f32 to f16 on line 1: the line, or a function"]),
        (
            "A: f32[n, n]",
            "A.T @ A / n",
            "",
            ["scalar factor and a transpose folded in", "cast n to f32", "n is symbolic"],
        ),
        ("A: f32[n, n]", "np.exp(A @ A)", "", ["why it needs the result of step 1 (library call)"]),
        ("x: c64[b, 22]", "np.fft.fft(x)", "", ["why 22 has a prime factor above 7"]),
        ("x: f64[b, 4096, 512]", "np.fft.rfft2(x)", "", ["down columns of 4096 points", "the library is quicker"]),
        ("A: c128[32, 32], B: c128[32, 50]", "np.linalg.solve(A, B)", "", ["50 right-hand sides, the library"]),
        ("A: f32[n, n]", "np.linalg.svd(A, compute_uv=False)", "", ["waits cuSOLVER steers an SVD"]),
        ("A: f32[8, 8]", "np.linalg.eigvalsh(A)", "", ["always go to a library", "does not wait"]),
        ("x: f32[n]", "x / x.sum()", "", ["why not fused with step 1: it needs a reduction that is split"]),
        ("x: f32[n, m]", "x.sum(axis=1).max()", "", ["over n rows of m", "over one row of n", "axes do not agree"]),
        ("x: f32[n]", "np.exp(x) + 1", "-O0", ["-O0 turns fusion off"]),
        ("A: f32[n, n]", "A @ A", "--target cpu", ["For the CPU: 1 library call.", "goes to a BLAS"]),
        ("A: f32[b, 4, 4]", "np.linalg.inv(A @ A)", "--target cpu", ["For the CPU: 1 CPU kernel."]),
        ("A: f32[b, 17, 17]", "np.linalg.cholesky(A)", "--target cpu", ["from 1 x 1 to 16 x 16, of up to 2 KB"]),
        ("A: f32[15, 4, 4]", "np.linalg.cholesky(A)", "--target cpu", ["a batch of 16 or more matrices"]),
        ("A: f32[b, n, n]", "np.linalg.cholesky(A)", "--target cpu", ["fix for example, --bind n=8 would fuse"]),
    ],
)
def test_a_step_has_its_reason(explain, signature, body, options, remarks):
    page = explain(f"def f({signature}): return {body}\n", *options.split())
    assert [remark for remark in remarks if remark not in page] == [], page


def test_a_fix_does_what_it_promises(explain, ingot, graph_file):
    assert "fix for example, --bind n=1024 would" in explain(LOWPASS)
    page = explain(LOWPASS, "n=256")
    assert "why n is symbolic" in page
    assert "fix --bind n=256 would fuse lines 2 to 4 into one kernel: 1 step in place of 3" in page
    bound = json.loads(ingot("print", graph_file(LOWPASS), "--bind", "n=256", "--format", "json").stdout)
    assert [(step["kind"], step["lines"]) for step in bound["functions"][0]["steps"]] == [("kernel", [2, 3, 4])]


def test_a_binding_that_would_not_help_is_not_advised(explain):
    page = explain(LOWPASS, "n=22")
    assert "--bind n=22 would not help: 22 has a prime factor above 7" in page
    assert " fix " not in page


def test_a_loop_waits_only_if_the_host_must_drive_it(explain):
    loop = "def f(A: f32[n, n]):\n    while A.sum() > 1:\n        A = A * {}\n    return A\n"
    assert "does not wait" in explain(loop.format("0.5"))
    assert "waits the host reads the condition before each trip" in explain(loop.format("np.linalg.svd(A)[1]"))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (RECURRENCE, "trips, all in one launch of step 3"),
        (STENCIL, "take turns at two buffers"),
        (STENCIL, "carries x in out0"),
        (MARGINS, "also takes totals across them, so that step 2 need not read them again"),
        (MARGINS, "only finishes the totals of step 1"),
        ("def f(x: f32[n, m]):\n    y = np.exp(x)\n    return y[2:] + y[1:-1] + y[:-2]\n", "in strips of"),
        (FRAMES, "is a size that the call works out for line 2"),
    ],
)
def test_the_way_that_a_step_runs_is_told(explain, source, words):
    assert words in explain(source)


def test_the_sizes_tell_whether_rows_fit_on_chip(explain):
    assert "as at these sizes" in explain(MARGINS, "n=1000", "m=1000")
    assert "as at these sizes" not in explain(MARGINS, "n=1000", "m=100000")


@pytest.mark.parametrize(
    ("source", "sizes", "moved"),
    [
        ("def f(x: f32[n], y: f64[n]): return x.astype(f64) + y\n", "n=1000", "20 kB"),
        (RECURRENCE, "n=1000 steps=10", "16 kB"),  # a copy, and one launch
        (RECURRENCE, "n=1000 steps=0", "8 kB"),
        (RECURRENCE, "n=1000 steps=10 --target cpu", "88 kB"),
        (STENCIL, "n=1000 steps=10", "88 kB"),
        (STENCIL, "n=1000 steps=11", "104 kB"),  # the last trip ends in the wrong buffer
        (FRAMES, "n=1000 hop=4", "1 kB"),
        (GROWING, "n=100 steps=10", "31.6 kB"),  # 55 rows, and 12 passes over y
        (GROWING, "n=100 steps=5000", "at least"),
        ("def f(x: f32[n]):\n    while x[0] > 1:\n        x = x / 2\n    return x\n", "n=1000", "at least 8"),
    ],
)
def test_the_bytes_of_a_call(explain, source, sizes, moved):
    assert f"a call moves {moved}" in explain(source, *sizes.split())


@pytest.mark.emulated
@pytest.mark.parametrize("sizes", ["n=64 m=64", "n=2 m=10000"])
def test_the_bytes_are_those_that_a_call_counts(explain, graph_file, sizes):
    if reason := EMULATED.why_unavailable():
        pytest.skip(reason)
    table = EMULATED("profile", graph_file(MARGINS), *sizes.split(), "--random", "--repeats", "1").stdout
    counted = re.findall(r"^kernel .*% +([\d.]+ \w?B) ", table, re.MULTILINE)
    assert len(counted) == 2
    assert re.findall(r"^\d kernel .*, (.*B)$", explain(MARGINS, *sizes.split()), re.MULTILINE) == counted


def test_the_workspace_holds_the_temporaries(explain):
    assert "take 4 MB of workspace" in explain("def f(A: f32[n, n]): return np.exp(A) @ A\n", "n=1000")
    relatives = (ROOT / "benchmarks" / "relatives.ingot").read_text()
    blocked = explain(relatives, "--fn", "recurrent_gradient", "t=9", "b=2", "k=50", "h=50")
    assert re.search(r"moves [\d.]+ kB, and its temporaries take [\d.]+ kB", blocked)
    assert "take no workspace" in explain("def f(A: f32[n, n]): return np.exp(A)\n", "n=1000")


def test_sizes_are_asked_for_and_may_come_from_a_tensor(explain, tmp_path):
    assert "Add hop=N n=N to see the bytes" in explain(FRAMES)
    np.save(tmp_path / "x.npy", np.zeros(1000, np.float32))
    assert explain(FRAMES, f"x={tmp_path / 'x.npy'}", "hop=4") == explain(FRAMES, "n=1000", "hop=4")


@pytest.mark.parametrize(
    ("size", "status", "words"), [("m=3", 2, "named m"), ("n=-1", 1, "negative"), ("n=2**62", 1, "64 bits")]
)
def test_a_bad_size_is_refused(ingot, graph_file, size, status, words):
    assert words in ingot("explain", graph_file(NORMALISE), size, status=status).stderr


@pytest.mark.parametrize(
    ("other", "body", "hint"),
    [
        ("y: f64[n]", "x * y", ".astype(f32)"),
        ("y: f64[n]", "np.concatenate([x, y])", ".astype(f32)"),
        ("y: f64", "x * y", "declared as `float`"),
        ("y: f64[m]", "x + np.linspace(0, 1, n)", "--float f32"),
        ("y: int", "x * np.float64(2)", "plain Python number"),
    ],
)
def test_widening_to_double_is_warned_of(ingot, graph_file, other, body, hint):
    path = graph_file(f"def f(x: f32[n], {other}):\n    return {body}\n")
    heading, _, _, advice = ingot("explain", path).stderr.splitlines()
    assert re.search(r":2:\d+: warning: x \(f32\) is widened to double precision", heading)
    assert hint in advice


@pytest.mark.parametrize(
    "body",
    [
        "return x * 0.5 / n * s",
        "return x.astype(f64) * y",
        "return x * y.astype(f32)",
        "return np.linalg.pinv(x[:, None]), np.linalg.pinv(x[None])",
        "return [a + a for a in (x, y)]",
    ],
)
def test_what_is_meant_is_not_warned_of(ingot, graph_file, body):
    assert ingot("explain", graph_file(f"def f(x: f32[n], y: f64[n], s: float):\n    {body}\n")).stderr == ""


def test_a_transfer_is_warned_of_only_inside_a_loop(ingot, graph_file):
    loop = "def f(x: f32[n], h: host[f32[n]], steps: int):\n    for _ in range(steps):\n        x = {}\n    return x\n"
    stderr = ingot("explain", graph_file(loop.format("device(host(np.sin(host(x))))"))).stderr
    assert re.search(r":3:\d+: warning: x is copied to the host on every trip of the loop at line 2", stderr)
    assert ingot("explain", graph_file(loop.format("np.sin(x) + h"))).stderr == ""


@pytest.mark.parametrize("name", ["applications/kmeans", "applications/kabsch", "loops", "placement", "gradients"])
def test_every_step_of_a_real_program_is_there(ingot, name):
    def count(steps):
        return sum(1 + count(step.get("steps", [])) for step in steps)

    path = CASES / f"{name}.ingot"
    functions = json.loads(ingot("print", path, "--format", "json").stdout)["functions"]
    page = ingot("explain", path).stdout
    entries = re.findall(r"^ *\d+  (?!.*\|)(.*)\n((?: +\D.*\n)*)", page, re.MULTILINE)
    assert len(entries) == sum(count(function["steps"]) for function in functions)
    assert all(" why  " in remarks for heading, remarks in entries if re.match("library|upload|download", heading))
    assert ingot("explain", path).stdout == page
