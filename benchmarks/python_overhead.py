#!/usr/bin/env python3
"""What a repeated call from Python costs the CPU, and whether many calls and many shapes leave memory bounded.

It needs a GPU and PyTorch, and the package on the path; `--target cpu` needs neither of the first two.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import ingot

GRAPH = Path(__file__).with_name("call_overhead.ingot")
GOAL_MICROSECONDS = 8
CALLS_IN_A_ROUND = 50  # few enough that the host never waits for room in the GPU's queue


def microseconds(chain: ingot.Entry, x: Any, w: Any, out: Any) -> float:
    rounds = []
    for _ in range(200):
        ingot.synchronize()
        start = time.perf_counter()
        for _ in range(CALLS_IN_A_ROUND):
            chain(x, w, out=out)
        rounds.append((time.perf_counter() - start) / CALLS_IN_A_ROUND)
    return 1e6 * statistics.median(rounds)


def show_memory(chain: ingot.Entry, ones: Callable[[int], Any], device_bytes: Callable[[], int]) -> None:
    def show(when: str) -> None:
        ingot.synchronize()
        host_bytes = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        print(f"{when:<28}host {host_bytes / 2**20:8.1f} MiB   device {device_bytes() / 2**20:8.1f} MiB")

    x, storage = ones(1024), ones(100_000)
    show("at the start")
    for calls in 50_000, 100_000:
        for _ in range(50_000):
            chain(x, x)
        show(f"after {calls:,} calls")
    for half in range(2):
        for size in range(1 + 100 * half, 100_000, 200):
            for _ in range(4):  # often enough for a CUDA graph to be made
                chain(storage[:size], storage[:size])
        show(f"after {500 * (half + 1):,} shapes")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", choices=["cuda", "cpu"], default="cuda")
    target = parser.parse_args().target
    chain = ingot.compile(GRAPH, target=target).chain

    if target == "cuda":
        import torch

    def ones(size: int) -> Any:
        return torch.ones(size, device="cuda") if target == "cuda" else np.ones(size, np.float32)

    def device_bytes() -> int:
        free, total = torch.cuda.mem_get_info() if target == "cuda" else (0, 0)
        return int(total - free)

    x, w = ones(1024), ones(1024)
    with_out = microseconds(chain, x, w, ones(1024))
    print(f"{'a call with out=':<28}{with_out:.2f} us (the goal on a GPU is {GOAL_MICROSECONDS})")
    print(f"{'a call without':<28}{microseconds(chain, x, w, None):.2f} us")
    np.testing.assert_allclose(chain(x, w), 2**10, rtol=1e-5)
    show_memory(chain, ones, device_bytes)
    return 1 if target == "cuda" and with_out > GOAL_MICROSECONDS else 0


if __name__ == "__main__":
    sys.exit(main())
