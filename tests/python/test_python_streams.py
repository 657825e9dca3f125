"""Streams, lifetimes and the memory cache, seen from lagging_driver.cpp. test_python_emulated.py runs these."""

import gc
import os
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from ctypes import CDLL, CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_uint64, c_void_p, cast, py_object, pythonapi
from ctypes import Structure as CStructure
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ingot

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif("INGOT_EMULATED_DRIVER" not in os.environ, reason="only for the emulator"),
]

X = np.arange(12, dtype=np.float32).reshape(3, 4)

pythonapi.PyCapsule_New.restype = py_object
pythonapi.PyCapsule_GetPointer.restype = c_void_p


def variable(name):
    return c_int.in_dll(CDLL("libcuda.so.1"), name)


def cuda(name, version, *arguments):
    address = c_void_p()
    CDLL("libcuda.so.1").cuGetProcAddress_v2(name.encode(), byref(address), version, c_uint64(0), None)
    assert CFUNCTYPE(c_int, *[c_void_p] * len(arguments))(address.value)(*arguments) == 0


class Plain:
    """A framework without a current stream, as JAX is."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, *, stream, max_version):
        self.stream = stream
        return self.array.__dlpack__(stream=stream, max_version=max_version)


Export = CFUNCTYPE(c_int, py_object, POINTER(c_void_p))
CurrentStream = CFUNCTYPE(c_int, c_int, c_int, POINTER(c_void_p))


class ExchangeApi(CStructure):
    _fields_ = (
        ("major", c_int),
        ("minor", c_int),
        ("previous", c_void_p),
        ("allocate", c_void_p),
        ("export", Export),
        ("adopt", c_void_p),
        ("borrow", c_void_p),
        ("current_stream", CurrentStream),
    )


USED, API_NAME = c_char_p(b"used_dltensor_versioned"), c_char_p(b"dlpack_exchange_api")


def framework(stream):
    """A type of array that offers only the C exchange API, and works on this stream until `stream` is set."""

    def export(wrapper, managed):
        capsule = py_object(wrapper.array.__dlpack__(stream=-1, max_version=(1, 0)))
        managed[0] = pythonapi.PyCapsule_GetPointer(capsule, b"dltensor_versioned")
        return pythonapi.PyCapsule_SetName(capsule, USED)

    def current_stream(device_type, device, answer):
        answer[0] = Exchanged.stream
        return 0

    class Exchanged:
        api = ExchangeApi(1, 3, export=Export(export), current_stream=CurrentStream(current_stream))
        __dlpack_c_exchange_api__ = pythonapi.PyCapsule_New(cast(byref(api), c_void_p), API_NAME, None)

        def __init__(self, array):
            self.array = array

    Exchanged.stream = stream
    return Exchanged


@pytest.fixture
def x(on_gpu):
    """X on the device, with the driver's context current."""
    array, context = on_gpu.scale(X, 1), c_void_p()
    cuda("cuDevicePrimaryCtxRetain", 7000, byref(context), 0)
    cuda("cuCtxPushCurrent", 4000, context)
    yield array
    cuda("cuCtxPopCurrent", 4000, byref(context))
    ingot.synchronize()


def new_stream():
    stream = c_void_p()
    cuda("cuStreamCreate", 2000, byref(stream), 1)
    return stream.value


@contextmanager
def captured(stream, graph):
    cuda("cuStreamBeginCapture", 10010, stream, 0)
    try:
        yield
    finally:
        cuda("cuStreamEndCapture", 10000, stream, byref(graph))


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("later", ["call", "collection", "synchronize"])
def test_an_argument_is_held_until_the_gpu_is_done(on_gpu, x, repeats, later):
    argument = Plain(x)
    alive = weakref.ref(argument)
    variable("is_busy").value = 1
    for _ in range(repeats):
        on_gpu.scale(argument)
    del argument
    if later == "call":
        on_gpu.scale(Plain(x))
    gc.collect()
    assert alive() is not None
    variable("is_busy").value = 0
    {"call": lambda: on_gpu.scale(x), "collection": gc.collect, "synchronize": ingot.synchronize}[later]()
    assert alive() is None


def test_repeated_calls_allocate_nothing(on_gpu, x):
    for _ in range(3):
        on_gpu.scale(X)
    before = variable("allocations").value
    for _ in range(20):
        on_gpu.scale(X)
    assert variable("allocations").value == before


def test_memory_that_another_stream_saw_is_reused_only_after_a_wait(on_gpu, x):
    stream, addresses = new_stream(), set()
    variable("is_busy").value = 1
    for _ in range(200):
        y = on_gpu.scale(x)
        assert y.address not in addresses or not variable("is_busy").value
        addresses.add(y.address)
        y.__dlpack__(stream=stream)
    assert len(addresses) < 100


def test_a_producer_without_a_stream_is_told_the_calls(on_gpu, x):
    stream, plain = new_stream(), Plain(x)
    on_gpu.scale(plain)
    assert plain.stream == 1
    out = framework(stream)(on_gpu.scale(x, 0))
    on_gpu.scale(plain, out=out)
    assert plain.stream == stream
    assert_array_equal(out.array, 2 * X)


def test_only_different_streams_wait_for_each_other(on_gpu, x):
    first, second, y = framework(new_stream()), framework(new_stream()), on_gpu.scale(x)
    on_gpu.scale(first(x), out=first(y))
    before = variable("stream_waits").value
    on_gpu.scale(first(x), out=first(y))
    assert variable("stream_waits").value == before
    on_gpu.scale(first(x), out=second(y))
    assert variable("stream_waits").value == before + 2


def test_a_captured_result_lives_as_long_as_the_graph(on_gpu, x):
    stream, graph, executable = new_stream(), c_void_p(), c_void_p()
    argument = framework(stream)(x)
    with captured(stream, graph):
        alive = weakref.ref(on_gpu.scale(argument, 9))
        with pytest.raises(ingot.ArgumentError, match="during a stream capture"):
            on_gpu.scale(X, out=argument)
    cuda("cuGraphInstantiateWithFlags", 11040, byref(executable), graph, 0)
    cuda("cuGraphDestroy", 10000, graph)
    cuda("cuGraphLaunch", 10000, executable, stream)
    assert_array_equal(alive(), 9 * X)
    cuda("cuGraphExecDestroy", 10000, executable)
    ingot.synchronize()
    assert alive() is None


def test_a_call_on_results_alone_joins_their_frameworks_capture(on_gpu, x):
    tensor, graph, executable = framework(new_stream()), c_void_p(), c_void_p()
    argument = tensor(x)
    y = on_gpu.scale(on_gpu.scale(argument, 1))
    z = on_gpu.scale(y, 0)
    ingot.synchronize()
    tensor.stream = new_stream()
    with captured(tensor.stream, graph):
        on_gpu.scale(argument, 5, out=y)
        on_gpu.scale(y, 3, out=z)
    assert not np.any(z)
    cuda("cuGraphInstantiateWithFlags", 11040, byref(executable), graph, 0)
    cuda("cuGraphLaunch", 10000, executable, tensor.stream)
    assert_array_equal(z, 15 * X)
    cuda("cuGraphExecDestroy", 10000, executable)
    cuda("cuGraphDestroy", 10000, graph)


def test_each_replay_can_fail(x):
    m = ingot.compile(Path(__file__).with_name("failures.ingot"), target="cuda")
    tensor, graph, executable = framework(new_stream()), c_void_p(), c_void_p()
    bad = tensor(m.copy(-X[0]))
    m.root.prepare(bad)
    with captured(tensor.stream, graph):
        y = m.root(bad)
    ingot.synchronize()
    cuda("cuGraphInstantiateWithFlags", 11040, byref(executable), graph, 0)
    with ThreadPoolExecutor(1) as pool:
        for wait in ingot.synchronize, y.__array__, y.__array__:
            cuda("cuGraphLaunch", 10000, executable, tensor.stream)
            assert isinstance(pool.submit(wait).exception(), ingot.AssertError)
    cuda("cuGraphExecDestroy", 10000, executable)
    cuda("cuGraphDestroy", 10000, graph)


@pytest.mark.parametrize("origin", ["result", "result of a result", "import"])
def test_an_array_follows_its_frameworks_current_stream(on_gpu, x, origin):
    tensor, plain = framework(new_stream()), Plain(on_gpu.scale(X))
    ingot.synchronize()
    y = ingot.from_dlpack(tensor(x)) if origin == "import" else on_gpu.scale(tensor(x), 1)
    if origin == "result of a result":
        y = on_gpu.scale(y, 1)
    tensor.stream = new_stream()
    on_gpu.scale(plain, out=y)
    assert plain.stream == tensor.stream
    assert_array_equal(y, 4 * X)


def test_memory_that_was_exported_and_then_moved_is_reused_only_after_a_wait(on_gpu, x):
    first, second, out = framework(new_stream()), framework(new_stream()), on_gpu.scale(X)
    ingot.release_memory()
    y = on_gpu.scale(first(x))
    address = y.address
    y.__dlpack__(stream=first.stream)
    on_gpu.scale(y, out=second(out))
    variable("is_busy").value = 1
    del y
    assert on_gpu.scale(second(out)).address != address or not variable("is_busy").value


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_an_error(on_gpu, x):
    if (child := os.fork()) == 0:
        status = 1
        try:
            gc.collect()
            on_gpu.scale(x)
        except ingot.MachineError as error:
            status = 0 if "forked" in str(error) else 2
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
