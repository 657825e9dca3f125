"""Calls with NumPy's arrays and Ingot's own, on both targets."""

import gc
import inspect
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.optimize
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_allclose, assert_array_equal

import ingot

X = np.arange(12, dtype=np.float32).reshape(3, 4)
V = np.arange(5, dtype=np.float32)


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


def test_arguments_go_by_position_keyword_and_default(m):
    assert_array_equal(m.scale(X), 2 * X)
    assert_array_equal(m.scale(X, 3), 3 * X)
    assert_array_equal(m.scale(shift=np.int8(1), factor=np.float32(0.5), x=X), X / 2 + 1)


def test_a_result_describes_itself(m):
    y = m.scale(X)
    on_cpu = m.scale.target == "cpu"
    assert (y.shape, y.strides, y.dtype, y.ndim, y.size) == ((3, 4), (16, 4), np.float32, 2, 12)
    assert y.device == ("cpu" if on_cpu else "cuda:0")
    assert y.__dlpack_device__() == (1 if on_cpu else 2, 0)
    assert repr(y) == f"ingot.Array(shape=(3, 4), dtype=float32, device='{y.device}')"


def test_modules_and_entries_describe_themselves(m):
    assert list(m)[:2] == ["scale", "nested"]
    assert m["scale"] is m.scale
    assert (m.__doc__, m.scale.__doc__) == ("What the tests of the Python package call.", "Scales, then shifts.")
    assert str(inspect.signature(m.scale)) == "(x, factor=2.0, *, shift=0, out=None)"


@pytest.mark.parametrize(
    "x",
    [X.T, X[::-1, ::-2], X[1:, 1:], np.broadcast_to(V, (3, 5)), X[:0], X[:, :0]],
    ids=["transposed", "reversed", "offset", "broadcast", "no rows", "no columns"],
)
def test_any_strides_are_read(m, x):
    assert_array_equal(np.asarray(m.scale(x)), 2 * x, strict=True)


def test_tuples_nest(m):
    total, (scaled, nothing, number) = m.nested((V, [V, 3.0]), V)
    assert_array_equal(total, 2 * V)
    assert_array_equal(scaled, 3 * V)
    assert (nothing, number, type(number)) == (None, 10, float)


def test_out_nests_and_takes_an_earlier_result(m):
    first = m.nested((V, (V, 3.0)), V)
    again = m.nested((V, (V, 4.0)), 2 * V, out=first)
    assert again[0] is first[0]
    assert again[1][0] is first[1][0]
    assert again[1][2] == 20
    assert_array_equal(first[1][0], 4 * V)


def test_out_may_leave_members_to_be_allocated(m):
    total = np.zeros_like(V)
    results = m.nested((V, (V, 3.0)), V, out=(total, None))
    assert results[0] is total
    assert_array_equal(total, 2 * V)
    assert_array_equal(results[1][0], 3 * V)


def test_parameters_may_be_called_out_and_self(m):
    assert_array_equal(m.shadowing(out=3 * V, self=V), 2 * V)
    into = np.zeros_like(V)
    assert m.shadowing.into(into, out=3 * V, self=V) is into
    assert_array_equal(into, 2 * V)


def test_inout_is_updated_in_place(m):
    w = np.zeros(10, np.float32)
    assert m.step(w[::-2], V) is None
    assert_array_equal(w, [0, -4, 0, -3, 0, -2, 0, -1, 0, 0])


def test_results_feed_later_calls(m):
    assert_array_equal(m.scale(m.scale(m.scale(X))), 8 * X)


def test_host_scalars_are_python_numbers(m):
    results = m.numbers(V, np.True_, 200)
    assert results == (True, 211, 10 - 20j)
    assert [type(each) for each in results] == [bool, int, complex]


def test_scipy_minimizes_a_function(m):
    assert_allclose(scipy.optimize.minimize(m.loss, np.zeros(4), jac=True).x, 3)


def test_bfloat16_reaches_numpy_and_back(m):
    x = V.astype(pytest.importorskip("ml_dtypes").bfloat16)
    assert_array_equal(np.asarray(m.twice(x)), x + x, strict=True)


def test_prepare_runs_nothing(m):
    w = np.zeros_like(V)
    m.step.prepare(w, V)
    assert not w.any()
    with pytest.raises(ingot.ArgumentError):
        m.step.prepare(w, V[1:])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.scale(), "scale: needs a value for 'x'"),
        (lambda m: m.scale(X, 1, 2), "takes 2 positional arguments, but got 3"),
        (lambda m: m.scale(X, x=X), "two values for 'x'"),
        (lambda m: m.scale(X, y=1), "no parameter 'y'"),
        (lambda m: m.scale([[1.0]]), "x cannot be used: .* list"),
        (lambda m: m.scale(X.astype(">f4")), "x cannot be used"),
        (lambda m: m.scale(np.zeros((1,) * 9, np.float32)), "x cannot be used: its rank is 9"),
        (lambda m: m.scale(X.astype(float)), "x must have elements of type f32"),
        (lambda m: m.scale(V), "x must have rank 2"),
        (lambda m: m.scale(X, "2"), "factor must be a number, but is str"),
        (lambda m: m.scale(X, 1j), "factor must be a scalar"),
        (lambda m: m.scale(X, shift=0.5), "shift must be a scalar"),
        (lambda m: m.scale(X, shift=2**70), "shift does not fit"),
        (lambda m: m.numbers(V, True, 256), "small is 256"),
        (lambda m: m.nested((V, V), V), r"p\.1 must be a tuple of 2"),
        (lambda m: m.nested((V, (V,)), V), r"p\.1 must be a tuple of 2, but has 1"),
        (lambda m: m.scale(X, out=X.T.copy()), r"must have shape \[3, 4\]"),
        (lambda m: m.scale(X, out=read_only(X.copy())), "read-only"),
        (lambda m: m.step(read_only(V.copy()), V), "w is written to, but the array is read-only"),
        (lambda m: m.step(ingot.from_dlpack(read_only(V.copy())), V), "read-only"),
        (lambda m: m.step(V.copy(), V, out=V), "out must be None"),
        (lambda m: m.step(*[V.copy()] * 2), "w is written to, so it must not overlap g"),
        (lambda m: m.step(as_strided(V.copy(), (5,), (0,)), V), "its elements must not overlap"),
        (lambda m: m.nested((V, (V, 3.0)), V, out=(o := V.copy(), (o, None, None))), "must not overlap"),
        (lambda m: m.scale(X, out=np.zeros((3, 8), np.float32)[:, ::2]), "must be dense"),
        (lambda m: m.scale(X, out=as_strided(X.copy(), (3, 4), (0, 0))), "must be dense"),
        (lambda m: m.scale(np.broadcast_to(0.0, (2**20, 2**20)), out=X.copy()), "x must have elements of type f32"),
    ],
)
def test_bad_arguments_are_named(m, call, message):
    with pytest.raises(ingot.ArgumentError, match=message) as caught:
        call(m)
    assert isinstance(caught.value, TypeError)
    assert isinstance(caught.value, ValueError)


def test_a_failed_assertion_names_its_line(m):
    with pytest.raises(ingot.CheckError, match=r"functions\.ingot:\d+:\d+: .*unlucky"):
        m.ramp(13)
    assert_array_equal(m.ramp(3), [0, 1, 2])


def test_too_large_a_result_is_a_memory_error(m):
    with pytest.raises(MemoryError):
        m.ramp(2**50)
    assert m.ramp(1).item() == 0


def test_an_exported_result_outlives_its_array(m):
    y = m.scale(X)
    alive = weakref.ref(y)
    capsule = y.__dlpack__(max_version=(1, 0))
    del y
    assert alive() is not None
    del capsule
    assert alive() is None


def test_a_result_can_be_copied_through_dlpack(m):
    y = m.scale(X)
    copy = np.from_dlpack(y, device="cpu", copy=True)
    copy += 1
    assert_array_equal(copy, 2 * X + 1)
    assert_array_equal(y, 2 * X)


def test_threads_share_an_entry(m):
    def work(factor):
        return all(np.array_equal(m.scale(X, factor), factor * X) for _ in range(20))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(8)))


def test_results_survive_a_release_of_memory(m):
    y = m.scale(X)
    ingot.release_memory()
    assert_array_equal(m.scale(y), 4 * X)


def test_modules_and_entries_pickle(m):
    module, entry = pickle.loads(pickle.dumps((m, m.scale)))
    assert_array_equal(module.scale(X), 2 * X)
    assert_array_equal(entry(X, 3), 3 * X)


def test_a_result_pickles_as_a_host_array(m):
    y = pickle.loads(pickle.dumps(m.scale(X)))
    assert y.device == "cpu"
    assert_array_equal(y, 2 * X)


@pytest.mark.parametrize("x", [X, X.T, X[::-1, 1::2], read_only(X), np.array(1.5)])
def test_an_array_comes_back_as_it_went_in(x):
    for back in np.from_dlpack(ingot.from_dlpack(x)), np.asarray(ingot.from_dlpack(x)):
        assert (back.ctypes.data, back.shape, back.strides) == (x.ctypes.data, x.shape, x.strides)
        assert back.flags.writeable == x.flags.writeable


def test_an_import_keeps_its_source_alive_and_no_longer():
    x = X.copy()
    alive, imported = weakref.ref(x), ingot.from_dlpack(x)
    del x
    gc.collect()
    assert_array_equal(imported, X)
    del imported
    assert alive() is None


def test_a_producer_from_before_dlpack_1_is_read(m):
    class Old:
        def __dlpack__(self, stream=None):
            return X.__dlpack__()

        def __dlpack_device__(self):
            return 1, 0

    assert_array_equal(m.scale(Old()), 2 * X)
