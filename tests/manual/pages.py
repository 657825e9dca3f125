"""Reads the examples, links and headings of the Markdown pages. CONTRIBUTING.md has the conventions."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness.tool import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCE = re.compile(r"^( *)```([^\n]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Example:
    page: Path
    line: int
    language: str
    text: str

    @property
    def file_name(self) -> str | None:
        """What a first line such as `# model.ingot` calls it."""
        named = re.match(r"(?:#|//) ([\w-]+\.\w+)\n", self.text)
        return named[1] if named else None

    @property
    def kind(self) -> str:
        if self.text.startswith("$ "):
            return "session"
        if self.language == "python":
            return (
                "python" if re.search(r"^import (\w+, )*(ingot|jax|torch|cupy)\b", self.text, re.MULTILINE) else "graph"
            )
        return self.language

    def __str__(self) -> str:
        return f"{self.page.name}:{self.line}"


def examples(page: Path) -> list[Example]:
    """The fenced blocks, but for fragments, and for diagrams and output, which name no language."""
    text, found = page.read_text(encoding="utf-8"), []
    for fence in FENCE.finditer(text):
        language, *marks = fence[2].split() or ["text"]
        body = re.sub(rf"^{fence[1]}", "", fence[3], flags=re.MULTILINE)
        example = Example(page, text.count("\n", 0, fence.start()) + 1, language, body)
        if example.kind != "text" and "fragment" not in marks:
            found.append(example)
    return found


def prose(page: Path) -> str:
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def relative_links(page: Path) -> list[str]:
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if not re.match(r"\w+:", target)]


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
