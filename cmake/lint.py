"""Checks or reformats the project's sources. `./dev lint` and `./dev format` run this inside the environment."""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
UNITS = {".c", ".cpp"}
HEADERS = {".h", ".hpp"}
DEVICE_CODE = {".cu", ".cuh"}


def output(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def project_files() -> list[Path]:
    names = output("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    return sorted({ROOT / name for name in names if (ROOT / name).is_file()})


def having(suffixes: set[str], files: Iterable[Path]) -> list[Path]:
    return [file for file in files if file.suffix in suffixes]


def is_test(file: Path) -> bool:
    return file.name.startswith("test_") or file.name == "conftest.py"


def passes(command: str, files: list[Path]) -> bool:
    return not files or subprocess.run([*command.split(), *files], cwd=ROOT, check=False).returncode == 0


@cache
def digest(file: str) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest() if os.path.exists(file) else ""


class Tidy:
    """clang-tidy, which skips a file that passed before with the same settings, command and included files."""

    def __init__(self, build: Path) -> None:
        self.build = build
        self.records = ROOT / ".cache" / "clang-tidy"
        self.records.mkdir(parents=True, exist_ok=True)
        database = json.loads((build / "compile_commands.json").read_text())
        self.compile_commands = {Path(entry["file"]): entry["command"] for entry in database}
        sysroot = output(os.environ["CXX"], "-print-sysroot").strip()
        builtin_headers = output(os.environ["CXX"], "-print-file-name=include").strip()  # clang-tidy comes with none
        # Warnings are GCC's business.
        flags = ["-w", "--no-default-config", f"--sysroot={sysroot}", f"-idirafter{builtin_headers}"]
        self.command = ["clang-tidy", "--quiet", *(f"--extra-arg={flag}" for flag in flags)]
        # The environment's pins stand for the system headers.
        self.settings = [digest(str(ROOT / "environment.yml")), output("clang-tidy", "--version"), *self.command]

    def record(self, file: Path) -> Path:
        configurations = [digest(str(folder / ".clang-tidy")) for folder in file.parents]
        key = json.dumps([str(file), self.compile_commands.get(file), self.settings, configurations])
        return self.records / hashlib.sha256(key.encode()).hexdigest()

    def passed_before(self, file: Path) -> bool:
        try:
            inputs = json.loads(self.record(file).read_text())
        except (FileNotFoundError, json.JSONDecodeError):
            return False
        return all(digest(name) == known for name, known in inputs.items())

    def check(self, file: Path) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            rule = Path(folder, "inputs.d")
            command = [*self.command, "-p", str(self.build), f"--extra-arg=-Wp,-MMD,{rule}", str(file)]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                print(done.stdout or done.stderr, end="", flush=True)
                return False
            words = re.findall(r"(?:\\ |\S)+", rule.read_text().replace("\\\n", " "))
        inputs = [str(self.build / word.replace("\\ ", " ")) for word in words[1:]]
        self.record(file).write_text(json.dumps({name: digest(name) for name in inputs}))
        return True

    def passes(self, files: list[Path]) -> bool:
        stale = [file for file in files if not self.passed_before(file)]
        print(f"clang-tidy: checking {len(stale)} of {len(files)} files", flush=True)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            verdicts = list(pool.map(self.check, stale))
        return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="the default is every file that git does not ignore")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the folder of compile_commands.json")
    parser.add_argument("--format", action="store_true", help="reformat instead of checking")
    options = parser.parse_args()
    for file in options.files:
        if not file.is_file():
            parser.error(f"{file} is not a file")
    files = [file.resolve() for file in options.files] or project_files()
    native, python = having(UNITS | HEADERS | DEVICE_CODE, files), having({".py", ".pyi"}, files)

    if options.format:
        verdicts = {
            "clang-format": passes("clang-format -i", native),
            "ruff check": passes("ruff check --quiet --select I --fix", python),
            "ruff format": passes("ruff format --quiet", python),
        }
    else:
        # Unless it is named, a header is checked through the files that include it.
        tidied = having(UNITS | HEADERS if options.files else UNITS, files)
        verdicts = {
            "clang-format": passes("clang-format --dry-run --Werror", native),
            "ruff check": passes("ruff check --quiet", python),
            "ruff format": passes("ruff format --quiet --diff", python),
            "mypy": passes("python -m mypy --no-error-summary", [file for file in python if not is_test(file)]),
            "clang-tidy": Tidy(options.build.resolve()).passes(tidied),
        }
    failed = [tool for tool, passed in verdicts.items() if not passed]
    if failed:
        print(f"failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
