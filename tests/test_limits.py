"""Past each limit of the manual, a program is refused at little cost."""

import os
import re
import subprocess
import sys

import pytest

MOST_SECONDS = 5
MOST_BYTES = 1 << 30
# A child of this process would inherit its peak of memory.
METER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, usage.ru_utime, usage.ru_maxrss * 1024)
"""


def entry(*lines):
    return "def f(x: f32[n], k: int):\n" + "".join(f"    {line}\n" for line in lines) + "    return x\n"


def nested(header, depth, innermost):
    return [" " * level + header for level in range(depth)] + [" " * depth + innermost]


def unrolled(statement):
    return nested("for _ in [0] * 1000:", 3, statement)


EXCESSES = {
    "bytes": (lambda: "#" * (17 << 20), "too large for a graph file"),
    "tokens": (lambda: "a = [" + "1," * 1_100_000 + "]\n", "tokens"),
    "entries": (lambda: "".join(f"def f{i}(x: f32): return x\n" for i in range(1025)), "1024 entries"),
    "parameters": (lambda: "def f(" + "".join(f"x{i}: f32," for i in range(4097)) + "): pass\n", "4096 parameters"),
    "results": (lambda: entry("return [x] * 4097"), "4096"),
    "brackets": (lambda: entry("(" * 100_000), "nested too deeply"),
    "blocks": (lambda: entry(*nested("if k:", 201, "pass")), "nested too deeply"),
    "chain": (lambda: entry("x" + " + x" * 5001), "too long"),
    "calls": (lambda: "def g(x): return g(x + 1)\n" + entry("g(x)"), "1000"),
    "branching-calls": (lambda: "def g(d): return d and g(d - 1) + g(d - 1)\n" + entry("g(60)"), "steps|nodes"),
    "regions": (lambda: entry("for i in list(range(2000)):", " if k == i: return -x"), "nested more than|steps"),
    "sequence": (lambda: entry("[0] * 10**9"), "262144"),
    "nodes": (lambda: entry(*unrolled("x = np.sin(x)")), "nodes|steps"),
    "steps": (lambda: entry(*unrolled("pass")), "steps"),
    "copied-lists": (lambda: entry("big = [0] * 200_000", *unrolled("list(big)")), "steps"),
    "copied-strings": (lambda: entry(f"big = '{'a' * 100_000}'", *unrolled("f'{big}{big}'")), "steps"),
    "slices": (lambda: entry(*unrolled("x[k:][:-k]")), "steps"),
    "writes": (lambda: entry("x = x.copy()", *unrolled("x[k] += 1")), "nodes|steps"),
    "branches": (lambda: entry(*unrolled("if x[0] > 0: x = -x")), "nodes|steps"),
    "nested-loops": (lambda: entry("s = 0", *nested("for _ in range(k):", 60, "s += x[0]")), "nodes|steps"),
}


@pytest.mark.parametrize("name", EXCESSES)
def test_an_excess_is_refused_promptly(ingot, graph_file, name):
    source, pattern = EXCESSES[name]
    command = [sys.executable, "-c", METER, *ingot.command, "check", graph_file(source())]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    status, seconds, peak_bytes = map(float, done.stdout.split())
    assert status == 1, done.stderr[:1000]
    assert re.search(f"error: .*({pattern})", done.stderr), done.stderr[:1000]
    if "ASAN_OPTIONS" not in os.environ:
        assert seconds < MOST_SECONDS
        assert peak_bytes < MOST_BYTES
