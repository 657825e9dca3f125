"""Follows a page as its reader would: one example after another, in one folder, with Ingot installed."""

import os
import re
import shlex
import subprocess
import sys
import textwrap
from importlib.util import find_spec
from pathlib import Path

from embedding.installation import Installation, c_compiler, cxx_compiler, program
from harness.comparison import Mismatch
from harness.tool import ROOT, TIMEOUT_SECONDS, has_gpu
from manual.pages import Example
from manual.surroundings import FILES, PROGRAMS

# The real one would build, and run these tests again. Its other commands need only exist.
DEV = """case $1 in
  ingot | python) exec "$@" ;;
  *) ! test -f {dev} || {dev} help | grep -q "^  $1 " ;;
esac"""


def matches(shown: str, printed: str) -> bool:
    """`...` stands for anything."""
    shown, printed = (re.sub(r" +$", "", text.strip(), flags=re.MULTILINE) for text in (shown, printed))
    return bool(re.fullmatch(".*".join(map(re.escape, shown.split("..."))), printed, re.DOTALL))


def needs_what_is_missing(example: Example) -> bool:
    """PyTorch and CuPy are there to show GPU arrays."""
    names = re.findall(r"\b(jax|torch|cupy)\b", example.text) if example.kind == "python" else []
    return any(not find_spec(name) or (name != "jax" and not has_gpu()) for name in names)


class Reader:
    def __init__(self, page: Path, folder: Path, installation: Installation) -> None:
        self.page, self.folder, self.installation = page, folder, installation
        (folder / "examples").symlink_to(ROOT / "examples")
        (folder / "benchmarks").symlink_to(ROOT / "benchmarks")
        for name, text in FILES.get(page.stem, {}).items():
            (folder / name).write_text(text, encoding="utf-8")
        (folder / ".bin").mkdir()
        self.write_script("dev", DEV.format(dev=shlex.quote(str(ROOT / "dev"))))
        self.write_script(".bin/python", f'exec {shlex.quote(sys.executable)} "$@"')
        self.environment = os.environ | {
            "PATH": f"{folder / '.bin'}:{installation.prefix / 'bin'}:{os.environ['PATH']}",
            "PKG_CONFIG_PATH": str(installation.libraries / "pkgconfig"),
            "prefix": str(installation.prefix),
            "INGOT_CACHE_DIR": str(folder / ".cache"),
        }

    def write_script(self, name: str, commands: str) -> None:
        (self.folder / name).write_text(f"#!/bin/sh\n{commands}\n")
        (self.folder / name).chmod(0o755)

    def follow(self, example: Example) -> None:
        match example.kind:
            case "graph":
                self.shell(f"ingot check {self.save(example, 'example.ingot', '^def ')}")
            case "python":
                self.shell(f"python {self.save(example, 'example.py')}")
            case "c" | "cpp":
                self.compile(example)
            case "cmake":
                self.save(example, "CMakeLists.txt", "^project")
                self.installation.configure(self.folder, self.folder / "build")
            case "sh":
                self.shell(example.text)
            case "session":
                for command, shown in re.findall(
                    r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", example.text, re.MULTILINE
                ):
                    self.compare(command, shown)
            case "diff":
                self.check_context(example)
            case _:
                raise Mismatch(f"there is no way to try '{example.language}'; mark the block as a fragment")

    def save(self, example: Example, name: str, sign_of_a_whole: str = "") -> str:
        text = example.text
        if not example.file_name and not re.search(sign_of_a_whole, text, re.MULTILINE):
            if not (around := PROGRAMS.get((self.page.stem, example.kind))):
                raise Mismatch("this is no whole program; give it surroundings, or mark it as a fragment")
            statements = re.sub(r"^#include .*", "", text, flags=re.MULTILINE)
            text = around.replace("EXAMPLE", textwrap.indent(statements, "    "))
        name = example.file_name or name
        (self.folder / name).write_text(text, encoding="utf-8")
        return name

    def compile(self, example: Example) -> None:
        compiler, standard = (c_compiler(), "c99") if example.kind == "c" else (cxx_compiler(), "c++17")
        name = self.save(example, f"example.{example.kind}", r"^int main\(")
        flags = f"-std={standard}", "-fsyntax-only", "-Wall", "-pedantic", "-Werror", "-Iout"
        compiler(*flags, *self.installation.compile_flags, name, cwd=self.folder)

    def shell(self, commands: str, must_fail: bool = False) -> subprocess.CompletedProcess[str]:
        for needed in re.findall(r"\b(cc|pkg-config|dot(?= -T))\b", commands):
            program(needed)
        done = subprocess.run(
            ["bash", "-e", "-c", commands],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        if (done.returncode != 0) != must_fail:
            raise Mismatch(f"exit status {done.returncode} of\n{commands}\n{done.stdout}{done.stderr}")
        return done

    def compare(self, command: str, shown: str) -> None:
        """A page may leave out the notes on stderr, which depend on the machine."""
        done = self.shell(command, must_fail="error: " in shown)
        forms = done.stdout, done.stderr + done.stdout, done.stdout + done.stderr
        if not any(matches(shown, printed) for printed in forms):
            raise Mismatch(f"$ {command}\nprints\n{done.stderr}{done.stdout}but the page has\n{shown}")

    def check_context(self, example: Example) -> None:
        """Each `+++ FILE` has the lines that the patch keeps or removes."""
        for name, hunk in re.findall(r"^\+\+\+ (.*)\n((?:(?!\+\+\+ ).*\n)*)", example.text, re.MULTILINE):
            for line in re.findall(r"^[ -](.+)", hunk, re.MULTILINE):
                if line not in (ROOT / name).read_text(encoding="utf-8").splitlines():
                    raise Mismatch(f"{name} has no line\n{line}")
