"""Where a benchmark runs: on a GPU, whose arrays are PyTorch's, or on the CPU, whose arrays are NumPy's."""

import argparse
import importlib.util
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Call = Callable[[], Any]

COPIED_FLOATS = {"cuda": 2**26, "cpu": 2**23}  # well above the caches
LONG_CALL_SECONDS = 0.1
CYCLES_TO_QUEUE_A_CALL = 60_000


def wait_for_jax(results: Any) -> None:
    """It may launch from a thread of its own, so waiting for the device is not enough."""
    if isinstance(results, tuple | list):
        for member in results:
            wait_for_jax(member)
    elif hasattr(results, "block_until_ready"):
        results.block_until_ready()


@dataclass(frozen=True)
class Machine:
    target: Literal["cuda", "cpu"]

    @property
    def is_gpu(self) -> bool:
        return self.target == "cuda"

    @property
    def arrays(self) -> Any:
        return importlib.import_module("torch") if self.is_gpu else np

    @property
    def name(self) -> str:
        return str(self.arrays.cuda.get_device_name()) if self.is_gpu else "CPU"

    def why_unavailable(self) -> str | None:
        if self.is_gpu and not importlib.util.find_spec("torch"):
            return "the target cuda needs PyTorch"
        if self.is_gpu and not self.arrays.cuda.is_available():
            return "PyTorch finds no GPU"
        return None

    def put(self, array: Any) -> Any:
        return self.arrays.asarray(array, device=self.target)

    def normal(self, shape: list[int], dtype: str) -> Any:
        """Random numbers, drawn where they are needed."""
        if self.is_gpu:
            return self.arrays.randn(shape, dtype=getattr(self.arrays, dtype), device=self.target)
        real, imaginary = np.random.default_rng(shape).standard_normal((2, *shape))
        return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)

    def release_memory(self) -> None:
        if self.is_gpu:
            self.arrays.cuda.empty_cache()

    def seconds(self, call: Call, rounds: int = 7, round_seconds: float = 0.015) -> float:
        """The median over rounds of the wall time per call, in a run of back-to-back calls."""

        def timed(count: int) -> float:
            start = time.perf_counter()
            for _ in range(count):
                results = call()
            wait_for_jax(results)
            if self.is_gpu:
                self.arrays.cuda.synchronize()
            return (time.perf_counter() - start) / count

        timed(2)
        if (estimate := timed(3)) > LONG_CALL_SECONDS:
            return estimate
        count = min(1000, max(3, int(round_seconds / estimate)))
        return statistics.median(timed(count) for _ in range(rounds))

    def busy_seconds(self, call: Call, count: int = 10, rounds: int = 3) -> float:
        """The least time per call, without the caller's: calls on a GPU queue up behind a kernel that only waits."""
        if not self.is_gpu:
            return self.seconds(call, rounds, round_seconds=0)
        cuda = self.arrays.cuda

        def timed() -> float:
            start, end = (cuda.Event(enable_timing=True) for _ in range(2))
            cuda._sleep(count * CYCLES_TO_QUEUE_A_CALL)
            start.record()
            for _ in range(count):
                call()
            end.record()
            end.synchronize()
            return float(start.elapsed_time(end)) / 1e3 / count

        timed()
        return min(timed() for _ in range(rounds))

    def copy_rate(self) -> float:
        """The bytes that a large copy reads and writes in a second."""
        source = self.put(np.random.default_rng(0).random(COPIED_FLOATS[self.target], np.float32))
        destination = self.arrays.empty_like(source)
        return float(2 * source.nbytes / self.seconds(lambda: destination.__setitem__(..., source)))


def parse_with_machine(
    parser: argparse.ArgumentParser, target_help: str | None = None
) -> tuple[argparse.Namespace, Machine]:
    """Adds `--target`, reads the command line, and refuses a machine that cannot be used."""
    parser.add_argument("--target", choices=("cuda", "cpu"), default="cuda", help=target_help)
    options = parser.parse_args()
    machine = Machine(options.target)
    if reason := machine.why_unavailable():
        parser.error(reason)
    return options, machine
