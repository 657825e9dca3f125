"""A module's shared library: loading it, and the form in which it is pickled."""

import hashlib
import re
import struct
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ingot import _native
from ingot._errors import MachineError

# The flags in /proc/cpuinfo that name instructions which a compiler may choose.
INSTRUCTION_SETS = re.compile(
    r"(s?sse|avx|amx|bmi|fma|sve|sme|asimd).*|pni|f16c|abm|adx|popcnt|movbe|gfni|xop|tbm|apx|fphp|bf16|i8mm|atomics"
)

loaded: dict[bytes, _native.Library] = {}


@cache
def processor_features() -> frozenset[str]:
    with Path("/proc/cpuinfo").open(encoding="utf-8") as lines:
        flags = next((line for line in lines if line.startswith(("flags", "Features"))), "")
    return frozenset(filter(INSTRUCTION_SETS.fullmatch, flags.split()))


def is_whole_elf(image: bytes) -> bool:
    """The loader maps a truncated file and then crashes. Linkers put the section table last."""
    header = struct.Struct("<4s36xQ10xHH")
    if len(image) < header.size:
        return False
    magic, table, entry_size, entry_count = header.unpack_from(image)
    return bool(magic == b"\x7fELF" and table + entry_size * entry_count <= len(image))


@dataclass(frozen=True)
class Library:
    image: bytes
    device: int | None = None
    features: frozenset[str] = frozenset()  # what the processor must have

    def open(self) -> _native.Library:
        if missing := self.features - processor_features():
            raise MachineError(
                f"the module was compiled for a processor with {', '.join(sorted(missing))}, which this one lacks; "
                "compile it with cpu=None"
            )
        digest = hashlib.sha256(self.image).digest()
        if digest not in loaded:
            if not is_whole_elf(self.image):
                raise MachineError("this is not a shared library, or not all of one")
            loaded[digest] = _native.Library(self.image)
        return loaded[digest]

    def stored(self) -> dict[str, Any]:
        """Every later version must read this, so a key is never dropped and never changes its meaning."""
        return {"format": 1, "library": self.image, "device": self.device, "features": sorted(self.features)}

    @staticmethod
    def restore(stored: dict[str, Any]) -> "Library":
        if stored["format"] != 1:
            raise MachineError(f"the module was pickled by a later Ingot than {_native.version}")
        return Library(stored["library"], stored["device"], frozenset(stored["features"]))
