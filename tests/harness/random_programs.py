"""Seeded random programs, with arguments and NumPy's results.

Every value is a whole number, small enough that no order of evaluation rounds it, so results must be equal. A program
grows a statement at a time, and keeps a statement only if NumPy accepts it and the values stay small.
"""

import contextlib
import random
import re
import textwrap
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.dtypes import DTYPES, Array
from harness.reference import PRELUDE

# A size is a constant or a name. Equal names are equal for all arguments, so they are the sizes that may meet.
Shape = tuple[int | str, ...]

EXTENTS = (0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 8, 12, 16, 33, 64, 130, 600)
SLICES = ("1:", ":-1", "::-1", "::2", "1::2", "-2::-3", ":3", "-4:", "k:", ":k", "::k", "2:-2")
SAME_LENGTH = {":-1": "1:", "::-1": ":"}
TYPES = ("f32",) * 8 + ("i32", "f64", "c64", "f16", "i64", "i8", "u8", "i16", "bool", "c128")
LARGEST_VALUE = {"e": 2**11, "f": 2**16, "F": 2**16}
MOST_ELEMENTS = 40_000
MOST_TRIPS = MOST_UNKNOWNS = 33
REJECTIONS = (ValueError, TypeError, IndexError, ArithmeticError, Warning)


@dataclass(frozen=True)
class Variable:
    text: str
    shape: Shape
    writable: bool = True


class Program:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.parameters = ["k: int"]
        self.arguments: dict[str, Any] = {"k": self.random.choice([1, 2, 3, -1, -2, 9])}
        self.updated: list[str] = []
        self.statements: list[str] = []
        self.variables: list[Variable] = []
        self._declare_parameters(np.random.default_rng(seed))
        self.values = self._evaluate([])
        length = self.random.randint(3, 14)
        while len(self.statements) < length:
            with contextlib.suppress(*REJECTIONS), warnings.catch_warnings(action="error"):
                self._add_statement()
        mentions = re.findall(r"\bv\d+", " ".join(self.statements))
        unused = [x.text for x in self.variables if mentions.count(x.text) == 1]
        self.results = unused + [self._pick().text for _ in range(self.random.randint(1, 3))]

    @property
    def source(self) -> str:
        return suite(f"def f({', '.join(self.parameters)})", [*self.statements, f"return {', '.join(self.results)}"])

    @property
    def expected(self) -> dict[str, Array]:
        names = {f"out{index}": name for index, name in enumerate(self.results)} | {name: name for name in self.updated}
        return {key: np.asarray(self.values[name]) for key, name in names.items()}

    def _declare_parameters(self, rng: np.random.Generator) -> None:
        extents = {name: self.random.choice(EXTENTS) for name in "abc"}
        sizes: list[int | str] = [name if self.random.random() < 0.7 else extent for name, extent in extents.items()]
        count = self.random.randint(1, 4)
        while len(self.variables) < count:
            shape = tuple(self.random.choices([*sizes, *sizes, 1], k=self.random.choice([0, 1, 1, 2, 2, 2, 2, 3, 3])))
            concrete = [extents[size] if isinstance(size, str) else size for size in shape]
            if np.prod(concrete) > MOST_ELEMENTS:
                continue
            name, dtype = f"p{len(self.variables)}", self.random.choice(TYPES)
            annotation = f"{dtype}[{', '.join(map(str, shape)) or '()'}]"
            form = self.random.choice(["{}"] * 6 + ["inout[{}]"] * 3 + ["donated[{}]", "host[{}]", "host[inout[{}]]"])
            real, imaginary = rng.integers(-4, 5, (2, *concrete))
            self.arguments[name] = np.array(real + 1j * imaginary if dtype[0] == "c" else real).astype(DTYPES[dtype])
            self.parameters.append(f"{name}: {form.format(annotation)}")
            self.variables.append(Variable(name, shape, "inout" in form or "donated" in form))
            self.updated += [name] * ("inout" in form)

    def _evaluate(self, statements: list[str]) -> dict[str, Any]:
        values = {name: np.copy(value) if name != "k" else value for name, value in self.arguments.items()}
        exec("\n".join(statements), dict(PRELUDE), values)
        return values

    def _add_statement(self) -> None:
        makers: list[Callable[[Variable], Variable]] = [self._unary, self._join, self._scan, self._reshape, self._cast]
        makers += [self._binary] * 4 + [self._view] * 3 + [self._reduction] * 3 + [self._product, self._outer] * 2
        makers += [self._gather, self._stencil, self._totals] * 2 + [self._convolution, self._solution]
        x, draw = self._pick(), self.random.random()
        if draw < 0.2:
            self._append(self._write(x))
        elif draw < 0.35:
            # A copy, since a write whose effect depends on which array a loop selected is refused.
            self._define(Variable(f"{x.text}.copy()", x.shape))
            self._append(self._compound(self.variables[-1], []))
        else:
            self._define(self.random.choice(makers)(x))

    def _append(self, statement: str) -> None:
        values = self._evaluate([*self.statements, statement])
        if not all(is_small(np.asarray(value)) for value in values.values()):
            raise ValueError("too large")
        self.statements.append(statement)
        self.values = values

    def _define(self, made: Variable) -> None:
        name = f"v{len(self.statements)}"
        self._append(f"{name} = {made.text}")
        self.variables.append(Variable(name, made.shape, made.writable and len(made.shape) > 0))

    def _pick(self) -> Variable:
        return self.random.choice(self.variables + self.variables[-2:] * 2)

    def _dtype(self, x: Variable) -> np.dtype[Any]:
        return np.result_type(eval(x.text, dict(PRELUDE), self.values))

    def _as_type_of(self, x: Variable, model: Variable) -> str:
        """Promotion has tests of its own, and is not always NumPy's."""
        source, target = self._dtype(x), self._dtype(model)
        if source == target:
            return x.text
        whole = f"({x.text}).real" if source.kind == "c" and target.kind != "c" else f"({x.text})"
        return f"{whole}{'.astype(i64)' * (source.kind in 'fc' and target.kind in 'iu')}.astype(np.{target})"

    def _fitted(self, shape: Shape) -> Variable:
        """Some variable, summed and turned so that it broadcasts to `shape`."""
        x = self._pick()
        places: dict[int, int] = {}
        for axis, size in enumerate(x.shape):
            if free := [place for place, other in enumerate(shape) if other == size and place not in places]:
                places[self.random.choice(free)] = axis
        spare = tuple(axis for axis in range(len(x.shape)) if axis not in places.values())
        text = f"{x.text}.sum({spare})" if spare else x.text
        order = [sorted(places.values()).index(places[place]) for place in sorted(places)]
        if order != sorted(order):
            text += f".transpose({order})"
        if 0 < len(places) < len(shape):
            text += f"[{', '.join(':' if place in places else 'None' for place in range(len(shape)))}]"
        return Variable(text, shape)

    def _axis(self, x: Variable) -> int:
        return self.random.randrange(len(x.shape))

    def _unary(self, x: Variable) -> Variable:
        forms = ["-{0}", "{0} * 2", "{0} + k", "{0} > 0", "{0} % 5", "{0} * {0}", "{0}.copy()", "np.zeros_like({0})"]
        forms += ["host({0} + 1)", "device({0} * 3)", "{0} + {0}.size % 3"]
        if self._dtype(x).kind == "f":
            forms += ["np.rint(4 * np.tanh({0}))", "np.floor(np.sqrt(abs({0})))", "{0} // 3"]
        if self._dtype(x).kind == "c":
            forms = ["{0}.conj()", "{0} * 1j", "{0}.real + {0}.imag", "-{0}"]
        return Variable(self.random.choice(forms).format(x.text), x.shape)

    def _cast(self, x: Variable) -> Variable:
        return Variable(f"+{self._as_type_of(x, Variable(f'{self.random.choice(TYPES)}(0)', ()))}", x.shape)

    def _binary(self, x: Variable) -> Variable:
        forms = ["{0} + {1}", "{1} - {0}", "{0} * {1}", "{0} == {1}", "np.where({1} != 0, {0}, {1})"]
        forms += ["np.maximum({0}, {1})"] * (self._dtype(x).kind != "c")
        other = self._fitted(x.shape)
        if x.shape and self.random.random() < 0.15:
            other = Variable(f"np.arange({x.text}.shape[-1]) % 7", x.shape)
        return Variable(self.random.choice(forms).format(x.text, f"({self._as_type_of(other, x)})"), x.shape)

    def _outer(self, x: Variable) -> Variable:
        y = self._pick()
        if np.size(self.values[x.text]) * np.size(self.values[y.text]) > MOST_ELEMENTS:
            raise ValueError("too large")
        spread = f"{x.text}[...{', None' * len(y.shape)}]"
        return Variable(f"{spread} {self.random.choice('+*')} {self._as_type_of(y, x)}", x.shape + y.shape)

    def _view(self, x: Variable) -> Variable:
        if self.random.random() < 0.3:
            order = self.random.sample(range(len(x.shape)), len(x.shape))
            return Variable(f"{x.text}.transpose({order})", tuple(x.shape[axis] for axis in order), x.writable)
        indices: list[str] = []
        shape: list[int | str] = []
        for size in x.shape:
            if self.random.random() < 0.1:
                indices.append("None")
                shape.append(1)
            indices.append(self.random.choice([self.random.choice(SLICES)] * 3 + [":", ":", "0", "-1"]))
            if ":" in indices[-1]:
                shape.append(sliced_size(size, indices[-1]))
        return Variable(f"{x.text}[{', '.join([*indices, '...'])}]", tuple(shape), x.writable)

    def _reshape(self, x: Variable) -> Variable:
        """Of a copy, since a write whose effect depends on whether a reshape copies is refused."""
        copy, shape = f"{x.text}.copy()", f"{x.text}.shape"
        count, merged = f"{shape}[0] * {shape}[1]", f"({x.shape[0]} * {x.shape[1]})"
        return self.random.choice(
            [
                Variable(f"{copy}.reshape({shape}[::-1])", x.shape[::-1]),
                Variable(f"{copy}.reshape(({count},) + {shape}[2:])", (merged, *x.shape[2:])),
                Variable(f"np.broadcast_to({x.text}, (3,) + {shape})", (3, *x.shape), writable=False),
            ]
        )

    def _join(self, x: Variable) -> Variable:
        axis = self._axis(x)
        other = f"np.broadcast_to({self._as_type_of(self._fitted(x.shape), x)}, {x.text}.shape)"
        before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
        if self.random.random() < 0.5:
            return Variable(f"np.stack([{x.text}, {other}], {axis})", (*before, 2, size, *after))
        doubled = 2 * size if isinstance(size, int) else f"(2 * {size})"
        return Variable(f"np.concatenate([{other}, {x.text}], {axis})", (*before, doubled, *after))

    def _scan(self, x: Variable) -> Variable:
        if self._dtype(x) == DTYPES["f16"] and np.abs(self.values[x.text]).sum(dtype=float) > LARGEST_VALUE["e"]:
            raise ValueError("NumPy would round the running total")
        return Variable(f"np.cumsum({x.text}, {self._axis(x)})", x.shape)

    def _reduction(self, x: Variable) -> Variable:
        ordered = ["max", "min", "argmax", "argmin"] * (self._dtype(x).kind != "c")
        name, keep = self.random.choice(["sum", "sum", "sum", "any", *ordered]), self.random.random() < 0.4
        axes = tuple({self._axis(x) for _ in range(1 if "arg" in name else self.random.choice([1, 1, 2, 3]))})
        shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape) if keep or axis not in axes)
        return Variable(f"np.{name}({x.text}, {axes if len(axes) > 1 else axes[0]}, keepdims={keep})", shape)

    def _product(self, x: Variable) -> Variable:
        inner, columns = x.shape[-1], self._pick()
        scale = self.random.choice(["", "", " * 2", " * k"]) * (self._dtype(x).kind != "b")
        if len(columns.shape) == 0 or self.random.random() < 0.25:
            sizes, shape, result = f"{x.text}.shape[-1:]", x.shape[-1:], x.shape[:-1]
        else:
            sizes = f"({x.text}.shape[-1], {columns.text}.shape[-1])"
            shape, result = (inner, columns.shape[-1]), (*x.shape[:-1], columns.shape[-1])
        if len(x.shape) > 1 and self.random.random() < 0.3:
            return Variable(f"{x.text} @ {x.text}.mT{scale}", (*x.shape[:-1], x.shape[-2]))
        return Variable(
            f"{x.text} @ np.broadcast_to({self._as_type_of(self._fitted(shape), x)}, {sizes}){scale}", result
        )

    def _indices(self, x: Variable, axis: int) -> Variable:
        """Positions along that axis, from either end, that depend on data."""
        y, length = self._pick(), f"{x.text}.shape[{axis}]"
        if np.size(self.values[y.text]) * np.size(self.values[x.text]) > MOST_ELEMENTS:
            raise ValueError("too large")
        return Variable(f"{self._as_type_of(y, Variable('i64(0)', ()))} % (2 * {length}) - {length}", y.shape)

    def _gather(self, x: Variable) -> Variable:
        axis = self._axis(x)
        if self._dtype(x).kind != "c" and self.random.random() < 0.3:
            order = f"np.argsort({x.text}, {axis}, kind='stable')"
            return Variable(self.random.choice([order, f"np.take_along_axis({x.text}, {order}, {axis})"]), x.shape)
        indices = self._indices(x, axis)
        forms = [f"np.take({x.text}, {indices.text}, {axis})", f"{x.text}[{':, ' * axis}{indices.text}].copy()"]
        return Variable(self.random.choice(forms), (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))

    def _digits(self, x: Variable) -> str:
        """Floats so small that a transform or a solve of them rounds to the exact result."""
        return f"({self._as_type_of(x, Variable(self.random.choice(['f32(0)', 'f64(0)']), ()))} % 3)"

    def _stencil(self, x: Variable) -> Variable:
        axis, reach = self._axis(x), self.random.randint(1, 4)
        before = self.random.randint(0, reach)
        widths = [(before, reach - before) if other == axis else (0, 0) for other in range(len(x.shape))]
        inner = self.random.choice(["{0} * {0}", "np.floor(np.exp({0}))", "{0}"]).format(self._digits(x))
        window = f"np.pad({inner}, {widths})[{':, ' * axis}{{0}} : {{0}} + {x.text}.shape[{axis}]]"
        return Variable(f"({' + '.join(map(window.format, range(reach + 1)))})", x.shape)

    def _totals(self, x: Variable) -> Variable:
        """Sums down the columns of what was worked out along the rows."""
        digits, rows = self._digits(x), tuple(range(len(x.shape) - 1))
        weighted = f"({digits} * ({digits}.sum(-1, keepdims=True) % 3))"
        return Variable(f"{weighted}.{self.random.choice(['sum', 'max'])}({rows})", (x.shape[-1],))

    def _convolution(self, x: Variable) -> Variable:
        axis, real = self._axis(x), self.random.choice(["", "r"])
        squared = f"np.fft.{real}fft({self._digits(x)}, axis={axis}) ** 2"
        return Variable(f"np.rint(np.fft.i{real}fft({squared}, {x.text}.shape[{axis}], {axis}).real)", x.shape)

    def _solution(self, x: Variable) -> Variable:
        if np.shape(self.values[x.text])[-2] > MOST_UNKNOWNS:
            raise ValueError("too large")
        b, shape = self._digits(x), f"{x.text}.shape"
        dominant = f"({b} @ {b}.mT + np.eye({shape}[-2], dtype={b}.dtype) * ({shape}[-2] * {shape}[-1] + 1))[..., ::-1]"
        return Variable(f"np.rint(np.linalg.solve({dominant}, {dominant} @ {b}))", x.shape)

    def _write(self, x: Variable) -> str:
        if not x.writable:
            raise ValueError("read only")
        operator, draw = self.random.choice(["=", "=", "+=", "*="]), self.random.random()
        if draw < 0.1:
            return f"{x.text}[{x.text}.real > 1] {operator} 2"
        if draw < 0.3:
            indices = self._indices(x, 0)
            value = self._as_type_of(self._fitted((*indices.shape, *x.shape[1:])), x)
            forms = [f"{x.text}[{indices.text}] {operator} {value}", f"np.add.at({x.text}, {indices.text}, {value})"]
            return self.random.choice(forms)
        target = self._view(x)
        value = self.random.choice([self._as_type_of(self._fitted(target.shape), x)] * 4 + ["1"])
        return f"{target.text}[...] {operator} {value}"

    def _condition(self, counters: list[str]) -> str:
        x = self._pick().text
        forms = ["k > 0", f"{x}.size % 2", f"({x}.real > 0).sum() % 2", f"({x}.real > 2).any()"]
        return self.random.choice(forms + [f"{i} % 2 == {x}.size % 2" for i in counters])

    def _compound(self, x: Variable, counters: list[str], depth: int = 0) -> str:
        """A branch or a loop that may assign `x`, inside loops with these counters."""

        def body(within: list[str]) -> list[str]:
            return [self._step(x, within, depth + 1) for _ in range(self.random.randint(1, 3))]

        kind, i = self.random.choice(["if", "for", "for", "while"]), f"i{depth}"
        if kind == "if":
            statement = suite(f"if {self._condition(counters)}", body(counters))
        elif kind == "for":
            trips = self.random.choice(["3", "17", "k", "3, k, -2", f"min({self._pick().text}.size, {MOST_TRIPS})"])
            statement = suite(f"for {i} in range({trips})", body([*counters, i]))
        else:
            # This counter lives on the device, so it bounds no slice.
            header = f"{i} = 0\nwhile {i} < 2 or {i} < 4 and {self._condition(counters)}"
            statement = suite(header, [f"{i} += 1", *body(counters)])
        return statement + (suite("else", body(counters)) if self.random.random() < 0.3 else "")

    def _step(self, x: Variable, counters: list[str], depth: int) -> str:
        draw = self.random.random()
        if draw < 0.2 and depth < 3:
            return self._compound(x, counters, depth)
        if draw < 0.35 and counters:
            return suite(f"if {self._condition(counters)}", [self.random.choice(["break", "continue"])])
        v, other = x.text, self._as_type_of(self._fitted(x.shape), x)
        forms = [f"{v} = {v} + {other}", f"{v} = {other} - {v}"]
        forms += [f"{v} = np.roll({v}, 1, -1)", self._write(x)] if x.writable else []
        if draw > 0.8:
            whole = self.random.choice([self._stencil, self._convolution, self._solution])(x)
            forms = [f"{v} = {self._as_type_of(Variable(f'({whole.text} % 5)', x.shape), x)}"]
        forms += [self._write(y) for y in [self._pick()] if y.writable]
        for i in counters if x.writable else []:
            forms += [f"{v}[{i}:] += {v}[{i}:][::-1]", f"{v}[..., {i} % {v}.shape[-1]] = {v}[..., :{i}].any(-1)"]
        statement = self.random.choice(forms)
        # The program itself may never reach it.
        self._evaluate([*self.statements, *(f"{i} = 1" for i in counters), statement])
        return statement


def suite(header: str, statements: list[str]) -> str:
    return f"{header}:\n" + "".join(textwrap.indent(statement.rstrip(), "    ") + "\n" for statement in statements)


def sliced_size(size: int | str, bounds: str) -> int | str:
    bounds = SAME_LENGTH.get(bounds, bounds)
    if bounds == ":":
        return size
    if isinstance(size, str) or "k" in bounds:
        return f"{size}[{bounds}]"
    return int(eval(f"len(range({size})[{bounds}])"))


def is_small(value: Array) -> bool:
    largest = LARGEST_VALUE.get(value.dtype.char, 2**40)
    return value.ndim <= 4 and value.size <= MOST_ELEMENTS and bool(np.all(np.abs(value.astype(complex)) < largest))
