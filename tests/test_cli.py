"""The tool's commands, its usage errors and its exit statuses."""

import json
import os
import re
import subprocess

import numpy as np
import pytest

from harness.tool import ROOT, has_gpu

SCALED_DOT = ROOT / "examples" / "scaled_dot.ingot"
COMMANDS = ["run", "compile", "print", "explain", "profile", "check", "info"]
TWO_ENTRIES = "def f(x: f32[n]): return x + 1\ndef g(x: f32[n]): return x * 2\n"
SHRINKS = 'def f(x: inout[f32[n]]):\n    assert np.all(x > 100), "x must be large"\n    x -= 100\n'


def test_help_lists_every_command(ingot):
    assert all(command in ingot("--help").stdout for command in COMMANDS)


@pytest.mark.parametrize("command", ["", *COMMANDS[:-1]])
def test_the_examples_in_the_help_are_good_usage(ingot, tmp_path, command):
    examples = re.findall(rf"^  ingot ({command}\w* model\.ingot.*)", ingot(*command.split(), "--help").stdout, re.M)
    assert examples
    for example in examples:
        # Wrong usage would have the status 2, and come before the search for the file.
        assert "model.ingot" in ingot(*example.split(), status=1, cwd=tmp_path).stderr


def test_the_manual_has_every_option(ingot):
    manual = (ROOT / "docs" / "command-line.md").read_text(encoding="utf-8")
    options = {option for command in COMMANDS for option in re.findall(r"--[\w-]+", ingot(command, "--help").stdout)}
    assert [option for option in options if not re.search(rf"{option}\b", manual)] == []


def test_info_starts_with_the_version(ingot):
    version, gpu, *others = ingot("info").stdout.splitlines()
    assert re.fullmatch(r"ingot \d+\.\d+\.\d+", version)
    assert ingot("--version").stdout == version + "\n"
    assert re.match(r"GPU 0: .*, sm_\d+, |No GPU: \w", gpu)
    assert {"cuBLAS", "OpenBLAS", "FFTW", "LLVM"} <= {line.partition(":")[0] for line in others}


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "no command"),
        (["frobnicate"], "frobnicate"),
        (["run"], "no graph file"),
        (["run", SCALED_DOT, "a.npy"], "one graph file"),
        (["run", SCALED_DOT, "--fast"], "--fast"),
        (["run", SCALED_DOT, "--target", "tpu"], "auto|cuda|cpu"),
        (["run", SCALED_DOT, "--device", "-1"], "--device"),
        (["profile", SCALED_DOT, "--repeats", "0"], "--repeats"),
        (["compile", SCALED_DOT], "--output"),
        (["print", SCALED_DOT, "--after", "lunch"], "elaborate"),
        (["print", SCALED_DOT, "--arch", "sm_80,hopper"], "sm_80,sm_90"),
        (["print", SCALED_DOT, "--fn", "other"], "other"),
        (["check", SCALED_DOT, "--bind", "n"], "NAME=NUMBER"),
        (["check", SCALED_DOT, "--bind", "n=1", "--bind", "n=2"], "twice"),
    ],
)
def test_wrong_usage_gets_one_message(ingot, words, complaint):
    done = ingot(*words, status=2)
    assert complaint in done.stderr
    assert done.stderr.count("error:") == 1
    assert not done.stdout


def test_check_is_silent_or_points_at_the_fault(ingot, graph_file):
    done = ingot("check", SCALED_DOT)
    assert done.stdout + done.stderr == ""
    path = graph_file("def f(x: f32[n]):\n    return x + y\n")
    heading, line, caret, *_ = ingot("check", path, status=1).stderr.splitlines()
    assert heading.startswith(f"{path}:2:16: error: ")
    assert caret.index("^") == line.index("y")


def test_a_missing_file_is_named(ingot, tmp_path):
    assert "absent.ingot" in ingot("check", tmp_path / "absent.ingot", status=1).stderr


def test_run_needs_one_entry(ingot, graph_file):
    path = graph_file(TWO_ENTRIES)
    assert "--fn" in ingot("run", path, "n=1", "--random", status=2).stderr
    assert ingot("run", path, "n=0", "--random", "--fn", "g", "--target", "cpu").stdout == "[]\n"


def test_auto_says_when_it_takes_the_cpu(ingot):
    remarks = ingot("run", SCALED_DOT, "n=1", "k=1", "m=1", "--random").stderr.splitlines()
    assert ["CPU" in remark for remark in remarks] == ([] if has_gpu() else [True])


def test_a_missing_gpu_is_the_machines_fault(ingot):
    stderr = ingot("run", SCALED_DOT, "n=1", "k=1", "m=1", "--random", "--device", "99", status=3).stderr
    assert "--target cpu" in stderr


@pytest.mark.unsanitized
def test_a_lack_of_memory_is_the_machines_fault(ingot):
    assert "memory" in ingot("run", SCALED_DOT, "n=2**28", "k=2**28", "m=1", "--random", status=3).stderr


def print_to(ingot, output):
    return subprocess.run([*ingot.command, "print", SCALED_DOT], stdout=output, stderr=subprocess.PIPE, check=False)


def test_a_closed_pipe_is_no_failure(ingot):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = print_to(ingot, pipe)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_full_disk_is_reported(ingot):
    with open("/dev/full", "wb") as full:
        done = print_to(ingot, full)
    assert done.returncode == 3
    assert b"standard output" in done.stderr


def test_compile_writes_the_artifact_or_leaves_it_alone(ingot, graph_file, tmp_path):
    out = tmp_path / "deep" / "out"
    ingot("compile", graph_file(TWO_ENTRIES), "-o", out, "--arch", "sm_90")
    written = {path.name: path.read_bytes() for path in out.iterdir()}
    assert "graph.cu" in written
    ingot("compile", graph_file("def f(x: f32[n]): return y\n"), "-o", out, status=1)
    assert {path.name: path.read_bytes() for path in out.iterdir()} == written


def test_profile_counts_bytes_and_compares_with_a_copy(backend, graph_file):
    path = graph_file("def f(x: f32[n], y: f32[n]):\n    return x + y\n")
    words = ("profile", path, "n=1000", "--random", "--repeats", "3")
    report = json.loads(backend(*words, "--format", "json").stdout)
    (step,) = report["steps"]
    assert (step["bytes"], step["lines"]) == (12000, [2])
    assert step["gigabytes_per_second"] == pytest.approx(12000 / step["seconds"] / 1e9)
    ratio = step["gigabytes_per_second"] / report["copy"]["gigabytes_per_second"]
    assert step["percent_of_copy"] == pytest.approx(100 * ratio)
    assert re.search(r"^total .* us +100\.0% +12 kB ", backend(*words).stdout, re.MULTILINE)


def test_profile_counts_the_bytes_of_a_loop_unless_data_ends_it(ingot, graph_file):
    path = graph_file(
        "def f(x: f32[n], steps: int):\n"
        "    for _ in range(steps):\n        x = np.sin(x)\n"
        "    while x.max() > 2:\n        x = x / 2\n"
        "    return x\n"
    )
    words = ("profile", path, "n=1000", "steps=7", "--random", "--target", "cpu", "--repeats", "1", "--format", "json")
    report = json.loads(ingot(*words).stdout)
    counted, open_ended = (step for step in report["steps"] if step["kind"] == "loop")
    assert (counted["bytes"], counted["lines"]) == (7 * 8000, [2, 3])
    assert "bytes" not in open_ended
    assert "bytes" not in report["total"]


@pytest.mark.parametrize("command", ["run", "profile"])
def test_a_failure_on_values_is_located(backend, graph_file, tmp_path, command):
    path, out = graph_file(SHRINKS), tmp_path / "out.npz"
    np.save(tmp_path / "x.npy", np.float32([150, 50]))
    out.write_text("earlier")
    done = backend(command, path, "x=x.npy", *["-o", out] * (command == "run"), status=1, cwd=tmp_path)
    heading, line, caret = done.stderr.splitlines()
    assert re.match(rf"{re.escape(str(path))}:2:\d+: error: .*x must be large", heading)
    assert "assert np.all" in line
    assert "^" in caret
    assert (done.stdout, out.read_text()) == ("", "earlier")


def test_a_singular_matrix_is_named_by_its_batch_index(backend, graph_file):
    path = graph_file("def f(A: f32[b, 2, 2]):\n    return np.linalg.inv(A)\n")
    complaint = backend.complaint(path, "f", {"A": np.float32([np.eye(2), np.eye(2), np.ones((2, 2))])})
    assert re.search(r":2:\d+: error: .*singular.*batch index 2", complaint)


@pytest.mark.parametrize(("words", "excuse"), [(["n=9", "--random"], "random"), (["x=x.npy"], "inout")])
def test_profile_only_warns_of_values_that_the_user_did_not_give(backend, graph_file, tmp_path, words, excuse):
    np.save(tmp_path / "x.npy", np.float32([150]))
    done = backend("profile", graph_file(SHRINKS), *words, "--format", "json", cwd=tmp_path)
    assert json.loads(done.stdout)["steps"]
    assert re.search(rf":2:\d+: warning: .*x must be large(.|\n)*note: .*{excuse}", done.stderr)
