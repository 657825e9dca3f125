"""ingot.compile and its cache, ingot.load, and pickles."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ingot
from harness.tool import INGOT, ROOT

V = np.arange(4, dtype=np.float32)
DOUBLE = "def f(x: f32[n]): return 2 * x"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("INGOT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compilations(cache, monkeypatch):
    commands, run = [], subprocess.run
    monkeypatch.setattr(
        subprocess, "run", lambda command, **options: commands.append(command) or run(command, **options)
    )
    return commands


def result(source, **options):
    return np.asarray(ingot.compile(source, target="cpu", **options).f(V))


def start_python(code, *words):
    command = [sys.executable, "-c", f"import ingot, numpy as np, os, pickle, sys\n{code}", *map(str, words)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def finish(process):
    said, _ = process.communicate(timeout=120)
    assert process.returncode == 0, said
    return said.strip()


def test_a_hit_starts_no_process_and_options_miss(compilations):
    for _ in range(2):
        assert_array_equal(result(DOUBLE), 2 * V)
    assert len(compilations) == 1
    assert_array_equal(result(DOUBLE, bind={"n": 4}, optimize=False, fast_math=True, cpu=None), 2 * V)
    assert len(compilations) == 2
    with pytest.raises(ingot.ArgumentError):
        ingot.compile(DOUBLE, target="cpu", bind={"n": 4}, optimize=False, fast_math=True, cpu=None).f(V[1:])


def test_imports_and_loaded_arrays_count_by_content(tmp_path, compilations):
    folder = tmp_path / "a $folder #1"
    folder.mkdir()
    (folder / "main.ingot").write_text('from part import K\nW = np.load("w.npy")\ndef f(x: f32[4]): return K * x + W')
    for factor, weights, count in (2, V, 1), (3, V, 2), (3, -V, 3), (2, V, 3):
        (folder / "part.ingot").write_text(f"K = {factor}")
        np.save(folder / "w.npy", weights)
        assert_array_equal(result(folder / "main.ingot"), factor * V + weights)
        assert len(compilations) == count
    moved = folder.rename(tmp_path / "moved")
    assert_array_equal(result(str(moved / "main.ingot")), 3 * V)
    assert len(compilations) == 3


@pytest.mark.parametrize("spelling", ["current/w.npy", "current/../inner/w.npy"])
def test_a_link_that_is_repointed_misses(tmp_path, cache, spelling):
    (tmp_path / "main.ingot").write_text(f'W = np.load("{spelling}")\ndef f(x: f32[4]): return x + W')
    for factor in 2, 3:
        folder = tmp_path / str(factor) / "inner"
        folder.mkdir(parents=True)
        np.save(folder / "w.npy", factor * V)
        (tmp_path / "current").unlink(missing_ok=True)
        (tmp_path / "current").symlink_to(folder)
        assert_array_equal(result(tmp_path / "main.ingot"), V + factor * V)


@pytest.mark.parametrize("pattern", ["*.module", "*.inputs"])
def test_a_damaged_entry_is_rebuilt(cache, compilations, pattern):
    result(DOUBLE)
    (entry,) = cache.glob(pattern)
    entry.write_bytes(entry.read_bytes()[:-1])
    for _ in range(2):
        assert_array_equal(result(DOUBLE), 2 * V)
    assert len(compilations) == 2


def test_the_least_recently_used_entry_is_evicted(cache, compilations, monkeypatch):
    first, second, third = (DOUBLE.replace("2 *", f"{factor} *") for factor in (3, 5, 7))
    result(first)
    result(second)
    monkeypatch.setenv("INGOT_CACHE_LIMIT_MB", f"{1.2 * sum(e.stat().st_size for e in cache.iterdir()) / 2**20:f}")
    foreign, abandoned, fresh = (cache / name for name in ("my.module", "tmpabcdefgh.partial", "tmp12345678.partial"))
    foreign.write_bytes(bytes(2**20))
    abandoned.touch()
    for entry in cache.iterdir():
        os.utime(entry, (0, 0))
    fresh.touch()

    for source, count in (first, 2), (third, 3), (first, 3), (third, 3), (second, 4):
        result(source)
        assert len(compilations) == count
    assert [path.exists() for path in (foreign, abandoned, fresh)] == [True, False, True]


def test_a_bad_limit_is_only_a_warning(cache, monkeypatch):
    monkeypatch.setenv("INGOT_CACHE_LIMIT_MB", "1G")
    with pytest.warns(RuntimeWarning, match="INGOT_CACHE_LIMIT_MB must be a number") as caught:
        result(DOUBLE)
    assert caught[0].filename == __file__
    assert list(cache.glob("*.module"))


def test_processes_race_for_an_entry(cache):
    code = "print(ingot.compile(sys.argv[1], target='cpu').f(np.ones(1, 'f')).item())"
    assert [finish(each) for each in [start_python(code, DOUBLE) for _ in range(3)]] == ["2.0"] * 3
    assert sorted(entry.suffix for entry in cache.iterdir()) == [".inputs", ".module"]


def test_an_unusable_cache_is_only_a_warning(cache):
    cache.write_text("not a folder")
    with pytest.warns(RuntimeWarning, match="not cached"):
        assert_array_equal(result(DOUBLE), 2 * V)


def test_errors_carry_the_compilers_message(graph_file):
    with pytest.raises(ingot.CompileError, match=r"graph\.ingot:1:26: error: .*'y'"):
        result(graph_file("def f(x: f32[n]): return y"))
    with pytest.raises(ingot.CompileError, match="--io takes"):
        result(DOUBLE, io="disk")
    with pytest.raises(FileNotFoundError):
        result("missing.ingot")
    with pytest.raises(ingot.MachineError):
        ingot.compile(DOUBLE, device=99)


def test_load_sees_a_library_that_was_rebuilt(graph_file, tmp_path):
    for factor in 2, 3:
        INGOT("compile", graph_file(f"def f(x: f32[n]): return {factor} * x"), "-o", tmp_path, "--target", "cpu")
        assert_array_equal(ingot.load(tmp_path / "libgraph.so").f(V), factor * V)


def test_load_refuses_other_files(tmp_path, on_cpu):
    image = on_cpu.__reduce__()[1][0]["library"]
    for contents in b"text", image[: len(image) // 2], image.replace(b"ingot_library_module", b"other_library_module"):
        (tmp_path / "lib.so").write_bytes(contents)
        with pytest.raises(ingot.MachineError):
            ingot.load(tmp_path / "lib.so")


def stored_pickle(stored, entry):
    """Spelt out, since pickles like this one exist and must always load."""
    arguments = pickle.dumps((stored, entry), protocol=3)[2:-1]
    return b"\x80\x03cingot._pickle\nrestore\n" + arguments + b"R."


def test_the_first_pickle_format_loads(on_cpu):
    stored = {"format": 1, "library": on_cpu.__reduce__()[1][0]["library"], "device": None, "features": []}
    assert_array_equal(pickle.loads(stored_pickle(stored, "ramp"))(2), [0, 1])
    assert "ramp" in pickle.loads(stored_pickle(stored, None))
    with pytest.raises(ingot.MachineError, match="later Ingot"):
        pickle.loads(stored_pickle(stored | {"format": 1000}, None))
    with pytest.raises(ingot.MachineError, match="processor with avx9000"):
        pickle.loads(stored_pickle(stored | {"features": ["avx9000"]}, None))


def test_a_pickle_runs_after_a_fork_and_in_threads_that_outlive_the_program(tmp_path, on_cpu, cache):
    (tmp_path / "entry").write_bytes(pickle.dumps(on_cpu.scale))
    code = """
import threading, time, warnings
warnings.simplefilter("ignore", DeprecationWarning)
scale, x = pickle.load(open(sys.argv[1], "rb")), np.ones((1000, 1000), "f")
kept = np.from_dlpack(scale(x))
if os.fork() == 0:
    sys.exit(0 if np.all(np.asarray(scale(x, 3)) == 3) else 1)
print(os.wait()[1])
def forever():
    while True:
        scale(x[:9])
for _ in range(2):
    threading.Thread(target=forever, daemon=True).start()
time.sleep(0.05)
"""
    assert finish(start_python(code, tmp_path / "entry")) == "0"
    assert not cache.exists()


def test_the_package_runs_the_tool():
    done = subprocess.run([sys.executable, "-m", "ingot", "--version"], capture_output=True, text=True, check=True)
    assert done.stdout == f"ingot {ingot.__version__}\n"


@pytest.mark.parametrize(("example", "needs"), [("fit.py", "scipy"), ("dask_chunks.py", "distributed")])
def test_examples(example, needs):
    pytest.importorskip(needs)
    path = ROOT / "examples" / "python" / example
    done = subprocess.run([sys.executable, path], capture_output=True, text=True, timeout=200, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith(f"agrees with NumPy{os.linesep}")


def test_the_classifier_benchmark_runs():
    pytest.importorskip("scipy")
    command = [sys.executable, ROOT / "benchmarks" / "classifier.py", "--target=cpu", "--sizes=1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, check=False)
    assert done.returncode == 0, done.stderr
    assert "one call: Ingot on cpu" in done.stdout
