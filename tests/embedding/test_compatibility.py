"""Today's runtime runs the binaries that each release made; stored/make.sh tells how."""

import tarfile
from pathlib import Path

import pytest

from embedding.installation import c_compiler, with_environment

ARCHIVES = sorted(Path(__file__).with_name("stored").glob("*.tar.xz"))
assert ARCHIVES

EXPECTED = """\
total: 5000
square: 4 6 0 16
solution: 2 1
spectrum: 9 0 1 0
order: 1 0
status 9 at stored.ingot:9
halved: 1 1 3 8
status 2 at stored.ingot:13
"""


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_stored_program_and_module_still_run(installation, machine, archive, tmp_path):
    with tarfile.open(archive) as stored:
        stored.extractall(tmp_path, filter="data")
    module = tmp_path / machine.target / "libstored.a"
    c_compiler()(tmp_path / "main.o", module, *installation.link_flags, "-o", tmp_path / "main")
    program = with_environment(machine.tool(tmp_path / "main"), INGOT_EMULATOR_SOURCE=tmp_path / "cuda" / "stored.cu")
    assert program().stdout == EXPECTED
