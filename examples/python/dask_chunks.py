"""Runs a compiled function over the chunks of a Dask array, in worker processes.

The function travels to the workers as a pickle, so they need the package but neither the source nor a compilation.
Each has contexts of its own, on its CPU or on the first GPU that its CUDA_VISIBLE_DEVICES shows.
"""

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import ingot

SOURCE = """
def softmax(x: f32[rows, columns]):
    e = np.exp(x - np.max(x, axis=1, keepdims=True))
    return e / np.sum(e, axis=1, keepdims=True)
"""


def on_chunk(chunk: np.ndarray, function: ingot.Entry) -> np.ndarray:
    return np.asarray(function(chunk))


def main() -> None:
    softmax = ingot.compile(SOURCE).softmax
    x = da.random.default_rng(0).standard_normal((8000, 256), dtype=np.float32, chunks=(1000, -1))
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster):
        y, e = da.compute(x.map_blocks(on_chunk, softmax, meta=np.empty((0, 0), np.float32)), da.exp(x))
    np.testing.assert_allclose(y, e / e.sum(axis=1, keepdims=True), rtol=1e-5)
    print(f"softmax of {x.npartitions} chunks on {softmax.target} agrees with NumPy")


if __name__ == "__main__":
    main()
