"""A full disk or a kill leaves the earlier output whole."""

import contextlib
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from harness.tool import TIMEOUT_SECONDS

FILL = "def f(n: int): return np.full(n, {}, dtype=i32)\n"


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def run_with_room_for(size, command):
    # Not by preexec_fn, which can deadlock once another test has started JAX's threads.
    return subprocess.run(["prlimit", f"--fsize={size}", *command], capture_output=True, text=True, check=False)


def files_open_in(folder, process):
    count = 0
    for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            count += descriptor.readlink().parent == folder
    return count


def kill_while_writing(command, folder, files):
    """Once that many are open in the folder."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with subprocess.Popen(command) as process:
        while process.poll() is None and time.monotonic() < deadline and files_open_in(folder, process) < files:
            time.sleep(0.001)
        process.kill()


def litter_in(folder):
    """A kill may leave some on a file system that has no nameless files."""
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        for path in folder.glob(".ingot-*.tmp"):
            path.unlink()
    return list(folder.glob(".*"))


@pytest.mark.parametrize("name", ["results.npz", "result.npy"])
def test_run_on_a_full_disk(ingot, graph_file, out, name):
    words = ("run", graph_file(FILL.format(1)), "--target", "cpu", "-o", out / name)
    ingot(*words, "n=3")
    earlier = contents(out)
    done = run_with_room_for(1000, [*ingot.command, *words, "n=1000"])
    assert done.returncode == 3
    assert f"can't write '{out / name}'" in done.stderr
    assert contents(out) == earlier


def test_compile_on_a_disk_that_fills_up_at_any_point(ingot, graph_file, out):
    words = ("compile", graph_file(FILL.format(1)), "--target", "cpu", "-o", out)
    ingot(*words)
    earlier = contents(out)
    graph_file(FILL.format(2))
    for room in {len(data) // 2 for data in earlier.values()}:
        done = run_with_room_for(room, [*ingot.command, *words])
        assert (done.returncode, done.stderr.count("ingot: error:")) == (3, 1)
        assert contents(out) == earlier
    done = ingot(*words, "--depfile", "/dev/full", status=3)
    assert "can't write '/dev/full'" in done.stderr
    assert contents(out) == earlier


def test_compile_killed_with_all_but_one_file_written(ingot, graph_file, out, tmp_path):
    words = ("compile", graph_file(FILL.format(1)), "--target", "cpu", "-o", out)
    ingot(*words)
    earlier = contents(out)
    graph_file(FILL.format(2))
    os.mkfifo(tmp_path / "rule")  # which nobody reads, so that the tool gets no further
    kill_while_writing([*ingot.command, *words, "--depfile", tmp_path / "rule"], out, len(earlier))
    assert litter_in(out) == []
    assert contents(out) == earlier


def test_run_killed_while_it_writes(ingot, graph_file, out):
    words = ("run", graph_file(FILL.format(1)), "--target", "cpu", "-o", out / "result.npy")
    ingot(*words, "n=3")
    kill_while_writing([*ingot.command, *words, "n=2**24"], out, 1)
    # On a busy machine, the kill may come too late.
    assert np.load(out / "result.npy").sum() in (3, 2**24)
