"""Stored pickles call `ingot._pickle.restore`, so it keeps its name and its parameters."""

from typing import Any

from ingot import _module
from ingot._library import Library


def restore(stored: dict[str, Any], entry: str | None) -> "_module.Module | _module.Entry":
    module = _module.Module(Library.restore(stored))
    return module if entry is None else module[entry]
