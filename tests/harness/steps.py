"""Rules about how many steps of each kind a schedule has."""

import operator
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

LIBRARIES = ("cublas", "cufft", "cusolver")
KINDS = ("kernel", "library", "transfer", "host", "loop", "branch", "launch", *LIBRARIES)
RELATIONS = {"<=": operator.le, ">=": operator.ge, "==": operator.eq}


@dataclass(frozen=True)
class StepRule:
    kind: str
    relation: str
    count: int

    @classmethod
    def parse(cls, text: str) -> Self:
        parts = re.fullmatch(r"\s*(\w+)\s*([<>=]=)\s*(\d+)\s*", text)
        if not parts or parts[1] not in KINDS:
            raise ValueError(f"'{text.strip()}' is not a rule such as kernel<=1")
        return cls(parts[1], parts[2], int(parts[3]))

    def holds(self, counts: Counter[str]) -> bool:
        return bool(RELATIONS[self.relation](counts[self.kind], self.count))

    def __str__(self) -> str:
        return f"{self.kind}{self.relation}{self.count}"


def count_steps(steps: list[dict[str, Any]]) -> Counter[str]:
    """Counts the steps of `ingot print --format json`, those inside loops and branches included."""
    counts: Counter[str] = Counter()
    for step in steps:
        counts[step["kind"]] += 1
        if step["kind"] in ("kernel", "library"):
            counts["launch"] += 1
        if step["kind"] == "library":
            counts.update(library for library in LIBRARIES if step["name"].startswith(library))
        counts += count_steps(step.get("steps", []))
    return counts
