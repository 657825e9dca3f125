"""Writes the first inputs of each fuzzer into FOLDER/graph, FOLDER/npy and FOLDER/npz."""

import ast
import itertools
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

CASES = Path(__file__).resolve().parent.parent / "cases"


def small_programs(source: str) -> Iterator[str]:
    """Each entry with only what it uses, since a short input runs quickly and is mutated where it counts."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        yield source
        return
    for entry in statements:
        if not isinstance(entry, ast.FunctionDef) or entry.name.startswith("_"):
            continue
        kept: list[ast.stmt] = []
        used = {entry.name}
        for statement in reversed(statements):
            defines = [statement] if isinstance(statement, ast.FunctionDef) else ast.walk(statement)
            if used & {name_of(node) for node in defines}:
                kept.insert(0, statement)
                used |= {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        yield ast.unparse(ast.Module(kept, [])) + "\n"


def name_of(node: ast.AST) -> str | None:
    """The name that a node binds."""
    match node:
        case ast.FunctionDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
            return name
        case ast.alias(name=name, asname=alias):
            return alias or name.partition(".")[0]
    return None


def write_seeds(folder: Path) -> None:
    for fuzzer in ("graph", "npy", "npz"):
        (folder / fuzzer).mkdir(parents=True, exist_ok=True)
    programs = (program for path in sorted(CASES.rglob("*.ingot")) for program in small_programs(path.read_text()))
    for number, program in enumerate(programs):
        (folder / "graph" / f"{number}.ingot").write_text(program)

    forms = itertools.product(["?", "i1", ">u2", "f2", "<f4", ">c16", "g", ">G"], [(), (0, 2), (2, 3), (2, 1, 2)])
    for number, (dtype, shape) in enumerate(forms):
        array = np.ones(shape, dtype, order="F" if number % 3 else "C")
        with (folder / "npy" / f"{number}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, version=(number % 3 + 1, 0))
        path = folder / "npz" / f"{number}.npz"
        (np.savez if number % 2 else np.savez_compressed)(path, a=array, b=array.T)
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("notes.txt", "no array")


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
