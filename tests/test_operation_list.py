"""The table of operations in docs/language.md names exactly what a graph file can use."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LIBRARY = ROOT / "compiler" / "library"
METHODS = "_ndarray"
# Names that exist only to be refused with a hint.
REFUSED = "numpy._refused"

pytestmark = pytest.mark.skipif(not LIBRARY.is_dir(), reason="needs the sources")


def path_of(module):
    stem = LIBRARY.joinpath(*module.split("."))
    return stem / "__init__.ingot" if stem.is_dir() else stem.with_suffix(".ingot")


def public_names(module):
    names = set()
    for statement in ast.parse(path_of(module).read_text()).body:
        match statement:
            case ast.FunctionDef(name=name):
                names.add(name)
            case ast.Assign(targets=targets):
                names |= {node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)}
            case ast.ImportFrom(module=source, names=[ast.alias(name="*")]):
                names |= public_names(source)
            case ast.ImportFrom(names=aliases) | ast.Import(names=aliases):
                names |= {alias.asname or alias.name for alias in aliases}
    return {name for name in names if not name.startswith("_")}


def defined():
    paths = [path.relative_to(LIBRARY).with_suffix("") for path in LIBRARY.rglob("*.ingot")]
    modules = {".".join(path.parts).removesuffix(".__init__") for path in paths}
    public = [module for module in modules if not re.search(r"(^|\.)_", module)]
    refused = public_names(REFUSED)
    return {f"{module}.{name}" for module in [*public, METHODS] for name in public_names(module) - refused}


def documented():
    """A row's names belong to the modules in its first cell, or else to NumPy."""
    section = (ROOT / "docs" / "language.md").read_text().split("\n## Operations\n")[1].split("\n## ")[0]
    names = set()
    for group, cell in re.findall(r"^\| (.*?) \| (.*`.*) \|$", section, re.MULTILINE):
        modules = [METHODS] if group == "Methods" else re.findall("`(.*?)`", group) or ["np"]
        words = " ".join(re.findall("`(.*?)`", cell)).split()
        names |= {f"{re.sub('^np', 'numpy', module)}.{word}" for module in modules for word in words}
    return names


def test_every_name_in_the_library_is_documented():
    assert defined() - documented() == set()


def test_every_documented_name_is_accepted(ingot, graph_file):
    uses = [name.replace(METHODS, "x") for name in sorted(documented())]
    body = "".join(f"    {use}\n" for use in uses)
    ingot("check", graph_file(f"import ingot, math, numpy, scipy\n\ndef f(x: f32[n]):\n{body}    return x\n"))
