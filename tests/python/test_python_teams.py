"""What only a real GPU shows of the blocks that keep a row on chip together."""

import pytest

import ingot

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("on_gpu")]

SOFTMAX = "from scipy.special import softmax\ndef f(x: f32[n, m]):\n    return softmax(x, axis={})\n"
# It takes a whole multiprocessor, counts itself in, and stays until it is released or some seconds have passed.
OBSTACLE = """
extern "C" __global__ void obstacle(volatile int* words) {
  atomicAdd((int*)words, 1);
  const long long start = clock64();
  while (words[1] == 0 && clock64() - start < 40'000'000'000) {}
  atomicAdd((int*)words, -1);
}
"""


@pytest.mark.parametrize(("shape", "axis"), [((2100, 17001), 1), ((1100, 70000), 0)])
def test_more_teams_than_one_launch_has(shape, axis):
    torch = pytest.importorskip("torch")
    f = ingot.compile(SOFTMAX.format(axis), target="cuda").f
    x = torch.randn(shape, device="cuda")
    torch.testing.assert_close(torch.from_dlpack(f(x)), x.softmax(axis), rtol=1e-5, atol=0)


def test_a_team_without_room_gives_the_same_bits():
    cupy = pytest.importorskip("cupy")
    f = ingot.compile(SOFTMAX.format(1), target="cuda").f
    x = cupy.random.default_rng(0).standard_normal((3, 500_000), dtype=cupy.float32)
    usual, crowded, again = cupy.zeros((3, *x.shape), cupy.float32)
    device = cupy.cuda.Device().attributes
    obstacles, shared_bytes = device["MultiProcessorCount"] - 2, device["MaxSharedMemoryPerBlockOptin"]
    obstacle = cupy.RawKernel(OBSTACLE, "obstacle")
    obstacle.max_dynamic_shared_size_bytes = shared_bytes
    words = cupy.zeros(2, cupy.int32)
    release = cupy.ones(1, cupy.int32)
    cupy.cuda.runtime.deviceSynchronize()
    with cupy.cuda.Stream(non_blocking=True):
        for _ in range(3):
            f(x, out=crowded)
        usual[...] = crowded
        crowded[...] = 0
        cupy.cuda.runtime.deviceSynchronize()
        with cupy.cuda.Stream(non_blocking=True):
            obstacle((obstacles,), (1,), (words,), shared_mem=shared_bytes)
        while words.get()[0] < obstacles:
            pass
        f(x, out=crowded)
        present = words.get()[0]
        words[1:].data.copy_from_device_async(release.data, release.nbytes)
        cupy.cuda.runtime.deviceSynchronize()
        f(x, out=again)
        assert present == obstacles
        assert cupy.array_equal(crowded, usual)
        assert cupy.array_equal(again, usual)
