"""Failures that depend on values: each is raised once, by the next wait."""

import gc
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ingot
from harness.tool import has_gpu

FAILURES = Path(__file__).with_name("failures.ingot")
GOOD, BAD = np.float32([0, 1, 4]), np.float32([0, -1, 1])
MATRICES = np.float32([np.eye(2), np.ones((2, 2)), 2 * np.eye(2)])


@pytest.fixture(scope="module")
def on_cpu():
    return ingot.compile(FAILURES, target="cpu")


@pytest.fixture(scope="module")
def on_gpu():
    if not has_gpu():
        pytest.skip("there is no GPU")
    return ingot.compile(FAILURES, target="cuda")


@pytest.fixture(autouse=True)
def _nothing_is_raised_again():
    yield
    ingot.synchronize()


def negative():
    return pytest.raises(ingot.AssertError, match="x must not be negative")


def test_a_call_that_waits_raises_at_once(m):
    with negative() as caught:
        m.root(BAD)
    error = caught.value
    assert all(isinstance(error, base) for base in (ingot.DataError, ingot.Error, ArithmeticError, AssertionError))
    assert (error.file, error.line, error.batch_index) == (FAILURES.name, 5, None)
    assert str(error).startswith(f"{FAILURES.name}:5:{error.column}: ")
    assert_array_equal(m.root(GOOD), [0, 1, 2])


def test_a_host_result_raises_at_once(m):
    bad = m.copy(BAD)
    with negative():
        m.root_sum(bad)


def test_a_singular_member_is_named_and_spares_the_others(m):
    out = np.zeros((3, 2), np.float32)
    with pytest.raises(np.linalg.LinAlgError, match=r"singular.*batch index 1") as caught:
        m.solve(MATRICES, np.float32([2, 4]), out=out)
    assert (caught.value.line, caught.value.batch_index) == (23, 1)
    assert_array_equal(out, [[2, 4], [np.nan, np.nan], [1, 2]])


def test_a_failure_pickles(m):
    with pytest.raises(ingot.LinAlgError, match="singular") as caught:
        m.solve(MATRICES, np.float32([2, 4]))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy), copy.line, copy.batch_index) == (ingot.LinAlgError, str(caught.value), 23, 1)


@pytest.mark.gpu
class TestAsynchronous:
    @pytest.fixture
    def good(self, on_gpu):
        return on_gpu.copy(GOOD)

    @pytest.fixture
    def bad(self, on_gpu):
        return on_gpu.copy(BAD)

    @pytest.fixture
    def worker(self):
        with ThreadPoolExecutor(1) as pool:
            yield lambda *call: pool.submit(*call).result()

    @pytest.mark.parametrize("wait", ["synchronize", "release_memory", "asarray", "pickle", "call"])
    def test_the_next_wait_raises(self, on_gpu, good, bad, wait):
        on_gpu.root(bad)
        y = on_gpu.root(good)
        gc.collect()
        waits = {"asarray": lambda: np.asarray(y), "pickle": lambda: pickle.dumps(y), "call": lambda: on_gpu.copy(GOOD)}
        with negative():
            (waits.get(wait) or getattr(ingot, wait))()
        assert_array_equal(y, [0, 1, 2])

    def test_the_first_failure_wins(self, on_gpu, bad):
        on_gpu.root(bad)
        on_gpu.share(bad)
        with negative():
            ingot.synchronize()

    def test_a_thread_that_has_ended_is_asked(self, on_gpu, bad):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(on_gpu.root, bad).result()
        with negative():
            ingot.synchronize()

    def test_each_threads_failure_is_raised(self, on_gpu, bad, worker):
        worker(on_gpu.share, bad)
        on_gpu.root(bad)
        lines = set()
        for _ in range(2):
            with pytest.raises(ingot.DataError) as caught:
                ingot.synchronize()
            lines.add(caught.value.line)
        assert lines == {5, 14}
        worker(ingot.synchronize)

    def test_a_copy_asks_the_thread_that_wrote_the_array(self, on_gpu, bad, worker):
        y = worker(on_gpu.root, bad)
        with negative():
            np.asarray(y)
        worker(np.asarray, y)

    def test_a_copy_leaves_a_later_failure_to_its_thread(self, on_gpu, good, bad, worker):
        y = worker(on_gpu.root, good)
        worker(np.asarray, y)
        worker(on_gpu.root, bad)
        assert_array_equal(y, [0, 1, 2])
        with negative():
            worker(np.asarray, y)

    def test_racing_waits_raise_a_failure_once(self, on_gpu, bad):
        def raised_by(wait, *arguments):
            try:
                wait(*arguments)
            except ingot.AssertError:
                return 1
            return 0

        def fail():
            return sum(raised_by(np.asarray, on_gpu.root(bad)) for _ in range(200))

        with ThreadPoolExecutor(1) as pool:
            failing, taken = pool.submit(fail), 0
            while not failing.done():
                taken += raised_by(ingot.synchronize)
        assert failing.result() + taken == 200

    def test_a_failure_that_nothing_waited_for_is_told_at_exit(self, on_gpu):
        program = f"""
import ingot, numpy as np
m = ingot.compile({str(FAILURES)!r}, target="cuda")
m.root(m.copy(np.float32([-1])))"""
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
        assert "x must not be negative" in done.stderr
