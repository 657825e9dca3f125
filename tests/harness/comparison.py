"""Decides whether a result agrees with its reference."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.dtypes import Array

DEFAULT_BOUNDS = {"float16": 4e-3, "float32": 2e-5, "complex64": 2e-5, "float64": 1e-11, "complex128": 1e-11}


class Mismatch(AssertionError):
    """The tool did not do what was expected."""


@dataclass
class Accuracy:
    bound: float | None = None  # on the relative error; by default it goes by type
    each: bool = False  # the bound holds for every element, not only in norm
    exact: bool = False


def compare(name: str, got: Array, want: Array, dtype: np.dtype[Any], accuracy: Accuracy) -> None:
    """Raises Mismatch unless `got` has type `dtype` and is near enough to `want`, which may be more precise."""
    if (got.shape, got.dtype) != (want.shape, dtype):
        raise Mismatch(f"{name} is {got.dtype}{list(got.shape)}, expected {dtype}{list(want.shape)}")
    with np.errstate(all="ignore"):
        rounded = want.astype(dtype)
        if dtype.kind not in "fc" or accuracy.exact:
            require_everywhere(name, identical(got, rounded), got, rounded)
            return
        # NaN and the infinities are no matter of degree, though NumPy leaves open which one a complex number gets.
        finite = np.isfinite(rounded)
        same_oddity = ~np.isfinite(got) if dtype.kind == "c" else identical(got, rounded)
        require_everywhere(name, np.where(finite, np.isfinite(got), same_oddity), got, rounded)
        error = relative_error(got[finite], want[finite], accuracy.each)
    bound = DEFAULT_BOUNDS[dtype.name] if accuracy.bound is None else accuracy.bound
    if not error <= bound:
        raise Mismatch(f"{name} has relative error {error:.2g}, above {bound:.2g}")


def identical(a: Array, b: Array) -> Array:
    """Elementwise equality, for which NaN is NaN and a real 0 is not -0."""
    same = a == b
    if a.dtype.kind == "f":
        same &= np.signbit(a) == np.signbit(b)
    return np.asarray(same | (np.isnan(a) & np.isnan(b)))


def require_everywhere(name: str, agrees: Array, got: Array, want: Array) -> None:
    if not agrees.all():
        first = tuple(int(index) for index in np.argwhere(~agrees)[0])
        count = f"{np.count_nonzero(~agrees)} of {agrees.size} elements differ"
        raise Mismatch(f"{name}{list(first)} is {got[first]}, expected {want[first]}; {count}")


def relative_error(got: Array, want: Array, each: bool) -> float:
    """Absolute where the reference is zero."""
    want = want.astype(np.complex128)
    error: Any = np.abs(got - want)
    scale: Any = np.abs(want)
    if not each:
        unit = scale.max(initial=0) or 1.0  # keeps the squares in range
        error, scale = np.linalg.norm(error / unit), np.linalg.norm(scale / unit)
    return float(np.max(error / np.where(scale > 0, np.maximum(scale, np.finfo(got.dtype).tiny), 1), initial=0))
