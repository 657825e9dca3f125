"""Compiled libraries on disk.

What a graph file imports is known only once it is compiled, so a look-up takes two steps. A key, which stands for the
source, the options and the tool, finds the names of the other inputs; the key and their contents find the library.
Files appear by renaming and begin with a checksum, so that racing processes need no lock and damage is just a miss.
A file's time is that of its last use, and the least recently used go when the folder outgrows its limit.
"""

import hashlib
import json
import os
import re
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path

DEFAULT_LIMIT_MB = 1024
ABANDONED_SECONDS = 3600  # after which a file that is still being written is a dead process's
OWN_FILE = re.compile(r"[0-9a-f]{64}\.(module|inputs)|tmp\w{8}\.partial")


def cache_folder() -> Path:
    if chosen := os.environ.get("INGOT_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "ingot")


def limit_bytes() -> float:
    text = os.environ.get("INGOT_CACHE_LIMIT_MB") or str(DEFAULT_LIMIT_MB)
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        return float(text) * 2**20
    warnings.warn(f"INGOT_CACHE_LIMIT_MB must be a number, but is {text!r}", RuntimeWarning, stacklevel=6)
    return DEFAULT_LIMIT_MB * 2**20


def digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum(name: str, contents: bytes) -> bytes:
    return hashlib.sha256(name.encode() + contents).digest()


def read(name: str) -> bytes:
    stored = (cache_folder() / name).read_bytes()
    size = hashlib.sha256().digest_size
    if stored[:size] != checksum(name, stored[size:]):
        raise OSError(f"{name} is damaged")
    with suppress(OSError):  # the cache may be read-only
        os.utime(cache_folder() / name)
    return stored[size:]


def write(name: str, contents: bytes) -> None:
    folder = cache_folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, suffix=".partial", delete_on_close=False) as file:
        file.write(checksum(name, contents) + contents)
        file.close()
        os.replace(file.name, folder / name)


def evict() -> None:
    """The folder may hold other people's files, and other processes may be evicting too."""
    files = []
    for path in cache_folder().iterdir():
        if OWN_FILE.fullmatch(path.name):
            with suppress(FileNotFoundError):
                files.append((path.stat(), path))
    room = limit_bytes()
    for status, path in sorted(files, key=lambda file: file[0].st_mtime_ns, reverse=True):
        if path.suffix == ".partial":
            is_kept = time.time() - status.st_mtime < ABANDONED_SECONDS
        else:
            room -= status.st_size
            is_kept = room >= 0
        if not is_kept:
            with suppress(OSError):
                path.unlink()


def library_name(key: str, folder: Path, inputs: list[str]) -> str:
    return digest(key, {name: file_digest(folder / name) for name in inputs}) + ".module"


def find(key: str, folder: Path) -> bytes | None:
    with suppress(OSError):
        return read(library_name(key, folder, json.loads(read(f"{key}.inputs"))))
    return None


def store(key: str, folder: Path, inputs: list[str], image: bytes, started_ns: int) -> None:
    """`inputs` are relative to `folder`. If one has changed since the compiler started, it may have seen either."""
    try:
        name = library_name(key, folder, inputs)
        if all((folder / each).stat().st_ctime_ns < started_ns for each in inputs):
            write(name, image)
            write(f"{key}.inputs", json.dumps(inputs).encode())
            evict()
    except OSError as error:
        warnings.warn(f"the compiled module was not cached: {error}", RuntimeWarning, stacklevel=4)
