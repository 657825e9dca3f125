from pathlib import Path

import pytest

from embedding.installation import Installation, Machine, program
from harness.tool import BACKENDS, TOOLS

MACHINES = {backend.machine: backend for backend in BACKENDS}


@pytest.fixture(scope="session")
def installation(tmp_path_factory):
    """The prefix that the tool was installed to, or else a fresh installation of its build, moved after installing."""
    if not (TOOLS.parent / "CMakeCache.txt").exists():
        return Installation(TOOLS.parent)
    folder = tmp_path_factory.mktemp("installation")
    program("cmake")("--install", TOOLS.parent, "--prefix", folder / "first")
    return Installation((folder / "first").rename(folder / "moved"))


@pytest.fixture(scope="session", params=[pytest.param(name, marks=getattr(pytest.mark, name)) for name in MACHINES])
def machine(request, installation):
    if reason := MACHINES[request.param].why_unavailable():
        pytest.skip(reason)
    machine = Machine(request.param, installation)
    yield machine
    machine.close()


@pytest.fixture(scope="session")
def operations(machine, tmp_path_factory):
    """operations.ingot, compiled for the machine."""
    return machine.compile(Path(__file__).with_name("operations.ingot"), tmp_path_factory.mktemp("operations"))
