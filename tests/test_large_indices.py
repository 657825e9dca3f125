"""Index arithmetic near the end of 32 bits, on a few points of a view that NumPy could not hold."""

import re

import numpy as np
import pytest

from harness.tool import EMULATED, GPU

STEP = 10007
SOURCE = f"""import numpy as np
def f(x: i32[n], y: u8[m]):
    return np.broadcast_to(x[:, None], (n, m)).reshape(-1)[::{STEP}]
"""


@pytest.mark.parametrize("backend", [EMULATED.param(), GPU.param()], indirect=True)
@pytest.mark.parametrize("m", [1023, 1024, 1025, 46341, 2**20 + 1])
def test_a_quotient_is_exact(backend, tmp_path, m):
    n = (2**31 - 2**27) // m
    path = tmp_path / "rows.ingot"
    path.write_text(SOURCE)
    (rows,) = backend.results(path, "f", {"x": np.arange(n, dtype=np.int32), "y": np.zeros(m, np.uint8)}).values()
    np.testing.assert_array_equal(rows, np.arange(0, n * m, STEP) // m)


def test_a_large_stencil_divides_an_index_once_for_all_its_loads(ingot, graph_file, tmp_path):
    """NVRTC is free to repeat a plain product in a branch around each guarded load, where the loads then queue."""
    source = "def f(x: f32[n, m]): return x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] - x[1:-1, 1:-1]"
    ingot("compile", graph_file(source), "-o", tmp_path, "--arch", "sm_90")
    kernel = r"\w+_large\(.*?\n}"
    (code,) = re.findall(f"void.{{0,40}} {kernel}", (tmp_path / "graph.cu").read_text(), re.DOTALL)
    (ptx,) = re.findall(rf"\.entry {kernel}", (tmp_path / "libgraph.so").read_text("latin-1"), re.DOTALL)
    assert len(re.findall(r"mul\.(hi|wide)\.u32", ptx)) == code.count("high_product(") > 0
