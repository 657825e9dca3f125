"""PyTorch, CuPy and JAX. Each test is skipped without its framework, and most without a GPU."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ingot

X = np.arange(12, dtype=np.float32).reshape(3, 4)
SLEEP_CYCLES = 400_000_000  # long enough for the host to run ahead


@pytest.fixture
def torch(on_gpu):
    return pytest.importorskip("torch")


@pytest.fixture
def cupy(on_gpu):
    return pytest.importorskip("cupy")


@pytest.fixture
def x(torch, on_gpu):
    """Everything that a first use loads, and waits for, is loaded by now."""
    tensor = torch.from_numpy(X).cuda()
    torch.cuda._sleep(1)
    for _ in range(3):
        on_gpu.scale(tensor.clone().add_(1).fill_(1))
    ingot.synchronize()
    return tensor


def test_pytorchs_host_tensors_go_in_and_come_back(on_cpu):
    torch = pytest.importorskip("torch")
    x, out = torch.tensor(X), torch.empty(4, 3)
    assert on_cpu.scale(torch.nn.Parameter(x).T, out=out) is out
    assert_array_equal(out, 2 * X.T)
    y = on_cpu.scale(x)
    assert torch.from_dlpack(y).data_ptr() == y.address
    with pytest.raises(ingot.ArgumentError, match="resolve_conj"):
        on_cpu.conjugate(torch.tensor([1 + 2j]).conj())


def test_jax_arrays_go_in_and_come_back(m):
    jax = pytest.importorskip("jax")
    try:
        device = jax.devices(m.scale.target)[0]
    except RuntimeError:
        pytest.skip("JAX does not support this device")
    x = jax.device_put(X, device) + 1
    y = m.scale(x)
    back = jax.numpy.from_dlpack(y)
    assert back.unsafe_buffer_pointer() == y.address
    assert_array_equal(back, 2 * (X + 1))
    assert jax.numpy.from_dlpack(ingot.from_dlpack(x)).unsafe_buffer_pointer() == x.unsafe_buffer_pointer()
    with pytest.raises(ingot.ArgumentError, match="read-only"):
        m.scale(X, out=x)


@pytest.mark.gpu
class TestTorch:
    def test_a_tensor_comes_back_as_it_went_in(self, torch, x):
        view = x.T[1:, ::2]
        back = torch.from_dlpack(ingot.from_dlpack(view))
        assert (back.data_ptr(), back.shape, back.stride()) == (view.data_ptr(), view.shape, view.stride())
        assert_array_equal(ingot.from_dlpack(view), X.T[1:, ::2])

    def test_results_are_shared(self, torch, on_gpu, x):
        y = on_gpu.scale(torch.nn.Parameter(x).T)
        shared = torch.from_dlpack(y)
        assert shared.data_ptr() == y.address
        shared += 1
        assert_array_equal(y, 2 * X.T + 1)
        assert torch.from_dlpack(on_gpu.scale(x[:0])).shape == (0, 4)

    def test_host_tensors_serve_both_targets(self, torch, m):
        out = torch.empty(3, 4).pin_memory()
        assert m.scale(torch.from_numpy(X), out=out) is out
        assert_array_equal(out, 2 * X)

    def test_the_cpu_refuses_a_device_tensor(self, on_cpu, x):
        with pytest.raises(ingot.ArgumentError, match="x must be on the host"):
            on_cpu.scale(x)

    def test_lazy_signs_are_refused(self, torch, on_gpu):
        z = torch.tensor([1 + 2j], device="cuda").conj()
        with pytest.raises(ingot.ArgumentError, match="resolve_conj"):
            on_gpu.conjugate(z)
        with pytest.raises(ingot.ArgumentError, match="resolve_neg"):
            on_gpu.scale(z.imag[None])
        assert on_gpu.conjugate(z.resolve_conj()).item() == 1 + 2j

    def test_calls_queue_on_the_current_stream(self, torch, on_gpu, x):
        stream, out = torch.cuda.Stream(), torch.empty_like(x)
        with torch.cuda.stream(stream):
            torch.cuda._sleep(SLEEP_CYCLES)
            x.add_(1)
            on_gpu.scale(x, out=out)
            assert not stream.query()
            assert_array_equal(out.cpu(), 2 * (X + 1))

    def test_a_consumer_on_another_stream_waits(self, torch, on_gpu, x):
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(SLEEP_CYCLES)
            y = on_gpu.scale(x, 7)
        assert_array_equal(torch.from_dlpack(y).cpu(), 7 * X)

    def test_a_result_is_not_reused_under_a_consumer(self, torch, on_gpu, x):
        stream, copy = torch.cuda.Stream(), torch.empty_like(x)
        y = on_gpu.scale(x, 5)
        with torch.cuda.stream(stream):
            torch.cuda._sleep(SLEEP_CYCLES)
            copy.copy_(torch.from_dlpack(y))
        del y
        on_gpu.scale(x, 0)
        stream.synchronize()
        assert_array_equal(copy.cpu(), 5 * X)

    def test_an_argument_lives_until_the_gpu_is_done(self, torch, on_gpu, x):
        argument, out = x.clone(), torch.empty_like(x)
        alive = weakref.ref(argument)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(SLEEP_CYCLES)
            on_gpu.scale(argument, out=out)
        del argument
        torch.empty_like(x).fill_(-1)
        assert alive() is not None
        torch.cuda.synchronize()
        gc.collect()
        assert alive() is None
        assert_array_equal(out.cpu(), 2 * X)

    @pytest.mark.parametrize("gives_out", [True, False])
    def test_a_call_can_be_captured(self, torch, on_gpu, x, gives_out):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            inner = on_gpu.scale(x + 1, out=torch.empty_like(x) if gives_out else None)
            y = on_gpu.scale(torch.from_dlpack(inner), 3)
            del inner
        bystanders = [on_gpu.scale(x, 0) for _ in range(3)]
        for step in 1, 2:
            torch.cuda._sleep(SLEEP_CYCLES // 10)
            x.add_(1)
            graph.replay()
            assert_array_equal(y, 6 * (X + step + 1))
        assert not np.any(bystanders)

    def test_a_call_on_results_alone_is_captured(self, torch, on_gpu, x):
        graph, y = torch.cuda.CUDAGraph(), on_gpu.scale(x)
        z = on_gpu.scale(y)
        with torch.cuda.graph(graph):
            on_gpu.scale(x, out=y)
            on_gpu.scale(y, 3, out=z)
        x.add_(1)
        graph.replay()
        assert_array_equal(z, 6 * (X + 1))

    def test_a_call_on_results_alone_follows_a_replay(self, torch, on_gpu, x):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = on_gpu.scale(x)
        for step in 1, 2:
            torch.cuda._sleep(SLEEP_CYCLES)
            x.add_(1)
            graph.replay()
            assert_array_equal(on_gpu.scale(y, 3), 6 * (X + step))

    def test_a_call_on_results_alone_follows_work_on_a_view(self, torch, on_gpu, x):
        y, z = on_gpu.scale(x), on_gpu.scale(x)
        with torch.cuda.stream(torch.cuda.Stream()):
            view = torch.from_dlpack(y)
            torch.cuda._sleep(SLEEP_CYCLES)
            view.add_(1)
            on_gpu.scale(y, 3, out=z)
        assert_array_equal(z, 3 * (2 * X + 1))

    def test_a_result_that_moved_is_not_reused_under_its_first_consumer(self, torch, on_gpu, x):
        first, second, copy, out = torch.cuda.Stream(), torch.cuda.Stream(), torch.empty_like(x), torch.empty_like(x)
        with torch.cuda.stream(first):
            y = on_gpu.scale(x, 5)
            view = torch.from_dlpack(y)
        with torch.cuda.stream(second):
            on_gpu.scale(y, out=out)
        with torch.cuda.stream(first):
            torch.cuda._sleep(SLEEP_CYCLES)
            copy.copy_(view)
        del y, view
        with torch.cuda.stream(second):
            on_gpu.scale(x, 0)
        first.synchronize()
        assert_array_equal(copy.cpu(), 5 * X)

    def test_threads_use_streams_of_their_own(self, torch, on_gpu, x):
        def work(factor):
            with torch.cuda.stream(torch.cuda.Stream()):
                results = [torch.from_dlpack(on_gpu.scale(x, factor)) for _ in range(200)]
                return bool((torch.stack(results) == factor * x).all())

        with ThreadPoolExecutor(8) as pool:
            assert all(pool.map(work, range(8)))


@pytest.mark.gpu
class TestCupy:
    def test_an_array_comes_back_as_it_went_in(self, cupy):
        view = cupy.asarray(X).T[1:, ::2]
        back = cupy.from_dlpack(ingot.from_dlpack(view))
        assert (back.data.ptr, back.shape, back.strides) == (view.data.ptr, view.shape, view.strides)

    def test_negative_strides_are_read(self, cupy, on_gpu):
        assert_array_equal(cupy.from_dlpack(on_gpu.scale(cupy.asarray(X)[::-1, ::-2])).get(), 2 * X[::-1, ::-2])

    def test_a_stream_may_be_dropped_after_a_call(self, cupy, on_gpu):
        with cupy.cuda.Stream(non_blocking=True):
            y = on_gpu.scale(cupy.asarray(X) + 1)
        gc.collect()
        assert_array_equal(on_gpu.scale(y, out=cupy.empty(X.shape, X.dtype)).get(), 4 * (X + 1))

    def test_frameworks_on_different_streams_are_ordered(self, cupy, torch, on_gpu, x):
        with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
            out = cupy.zeros(X.shape, X.dtype)
            torch.cuda._sleep(SLEEP_CYCLES)
            on_gpu.scale(x, out=out)
            assert_array_equal(out.get(), 2 * X)


@pytest.mark.gpu
def test_indices_beyond_32_bits(torch):
    m = ingot.compile("def f(x: u8[r, c]):\n    return x[:, ::-1] + 1, x.sum(0), x.argmax()\n", target="cuda")
    rows, columns = 2**16 + 1, 2**15
    x = torch.ones(rows, columns, dtype=torch.uint8, device="cuda")
    x[-1, -2] = 7
    flipped, sums, position = (torch.from_dlpack(result) for result in m.f(x))
    assert torch.equal(flipped, x.flip(1) + 1)
    assert sums.view(torch.int64)[-3:].tolist() == [rows, rows + 6, rows]
    assert position.item() == rows * columns - 2
