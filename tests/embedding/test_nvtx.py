"""What a profiler that attaches through NVTX sees."""

import re
from dataclasses import replace

import pytest

from embedding.installation import with_environment
from harness.tool import TOOLS

TWO_STEPS = "def f(x: f32[n, n]): return x @ x @ x\n"


@pytest.fixture
def ranges(backend, graph_file):
    tool = with_environment(backend.tool, NVTX_INJECTION64_PATH=TOOLS.parent / "lib" / "libingot_nvtx_tool.so")

    def run(command):
        said = replace(backend, tool=tool)(command, graph_file(TWO_STEPS), "n=4", "--random").stderr
        return re.findall("^Ingot: (.*)", said, re.MULTILINE)

    return run


def test_a_call_is_one_range(ranges):
    assert ranges("run") == ["graph.f"]


def test_a_profile_has_a_range_for_each_step(ranges):
    found = ranges("profile")
    first = found.index("profile graph.f")
    assert found[first + 1 : first + 5] == ["  step 0", "  step 1"] * 2
    assert not any(name.startswith("   ") for name in found)
