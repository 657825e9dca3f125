"""The files that `ingot compile` writes."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from embedding.binding import View, call_each
from embedding.installation import EXAMPLES, STRICT, c_compiler, cxx_compiler, program
from harness.comparison import Accuracy, compare

ROWS = EXAMPLES / "c" / "rows.ingot"


@pytest.mark.parametrize(
    "options", [("--target", "cpu"), ("--target", "cuda", "--arch", "sm_80,sm_90")], ids=["cpu", "cuda"]
)
def test_the_same_input_gives_the_same_bytes(ingot, tmp_path, options):
    first = shutil.copytree(EXAMPLES / "cpp", tmp_path / "first")
    second = shutil.copytree(EXAMPLES / "cpp", tmp_path / "some other" / "folder")
    ingot("compile", "classifier.ingot", "-o", "out", *options, cwd=first)
    ingot("compile", second / "classifier.ingot", "-o", second / "elsewhere", *options)

    names = {"classifier.h", "classifier_host.c", "libclassifier.a", "libclassifier.so"}
    names |= {"classifier.cu"} if "cuda" in options else set()
    assert {file.name for file in (first / "out").iterdir()} == names
    assert not [n for n in names if (first / "out" / n).read_bytes() != (second / "elsewhere" / n).read_bytes()]

    dynamic_section = program("readelf")("--dynamic", first / "out" / "libclassifier.so").stdout
    assert set(re.findall(r"NEEDED.*\[(.*)\]", dynamic_section)) <= {"libc.so.6", "libm.so.6", "libmvec.so.1"}
    assert "soname: [libclassifier.so]" in dynamic_section
    undefined = program("nm")("--undefined-only", "--format=just-symbols", first / "out" / "libclassifier.a").stdout
    assert not re.search(r"^(ingot_|_Z(?!GV[b-e]N)|__cxa|cu)", undefined, re.MULTILINE)  # _ZGV: libmvec


AWKWARD = r'''
"""Ends a comment */ and opens one /* with a trigraph ??/
and a backslash \\
, a %s, a "quote", a \0 and ünïcödé."""


def f(int: f32[n], context: f32[n], new: float, register: i8, NULL: bool, out0: c64, sizes: f16, bytes: u64):
    """*/ #error escaped ??/"""
    return int + context, int * new


def f_prepare(p: tuple[f32[n], f32[n]], p_0: f32[n], z: complex, z_real: float, int64_t: int, DLTensor: f32[n]):
    return p[0] + p_0


def größe(ß: f32[n], _Bool: f32[n], __LINE__: f32[n], linux: f32[n], errno: f32[n], I: f32[n], INGOT_OK: f32[n]):
    return ß


def module(this: inout[f32[n]], ingot_context: f32[n], size_t: int, restrict: int):
    this += 1


def nothing():
    return 1
'''
USES = """
#include <errno.h>
#include <math.h>
#ifndef __cplusplus
#include <complex.h>
#endif
#include "3-d.h"
#include "3-d.h"
typedef void (*function)(void);
int main(void) {
  const function functions[] = {(function)x3_x2Dd_f, (function)x3_x2Dd_f_prepare, (function)x3_x2Dd_f_prepare_2,
                                (function)x3_x2Dd_gr_xC3_xB6_xC3_x9Fe, (function)x3_x2Dd_nothing_shapes};
  return functions[1] == functions[2];
}
"""


def test_any_names_and_docstrings_give_valid_c_and_cpp(installation, graph_file, tmp_path):
    installation.ingot("compile", graph_file(AWKWARD, "3-d.ingot"), "-o", tmp_path, "--target", "cpu")
    uses = graph_file(USES, "uses.c")
    flags = (*STRICT, *installation.compile_flags)
    for standard in ("-std=c99", "-std=gnu17"):
        c_compiler()(standard, *flags, "-fsyntax-only", uses, tmp_path / "3-d_host.c")
    archive = ("-xnone", tmp_path / "lib3-d.a")
    cxx_compiler()("-std=gnu++20", *flags, "-xc++", uses, *archive, "-o", tmp_path / "from_cpp")


def build_from_source(installation, folder, target):
    library = folder / "rebuilt" / "librows.so"
    library.parent.mkdir()
    flags = ("-O2", "-shared", *installation.compile_flags, "-o", library, folder / "rows_host.c", "-lm")
    if target == "cpu":
        c_compiler()("-std=c99", "-fPIC", *STRICT, *flags)
    else:
        program("nvcc")("-arch=sm_80", "-Xcompiler=-fPIC", "-Xlinker=--no-undefined", folder / "rows.cu", *flags)
    return library


@pytest.mark.unsanitized
def test_the_source_gives_what_the_library_does(installation, machine, tmp_path):
    if machine.name == "emulated":
        # Nothing runs nvcc's code without a GPU, but it must build.
        installation.ingot("compile", ROWS, "-o", tmp_path, "--arch", "sm_80")
        assert (
            "rows_standardize" in program("nm")("--dynamic", build_from_source(installation, tmp_path, "cuda")).stdout
        )
        return
    prebuilt = machine.compile(ROWS, tmp_path)
    rebuilt = replace(prebuilt, path=build_from_source(installation, tmp_path, machine.target))
    inputs = [np.random.default_rng(0).normal(size=shape).astype(np.float32) for shape in [(5, 33), (64, 4096)]]
    calls = [[View.dense(x), 1e-6, View.dense(np.zeros_like(x))] for x in inputs]
    expected, refusals = machine.apply(call_each, prebuilt, "standardize", calls)
    found, more_refusals = machine.apply(call_each, rebuilt, "standardize", calls)
    assert not any(refusals + more_refusals)
    for (*_, got), (*_, want) in zip(found, expected, strict=True):
        # Each compiler chooses for itself which multiply-adds to contract.
        compare("standardize", got.array(), want.array(), want.storage.dtype, Accuracy(bound=1e-6))
