import os
from pathlib import Path

import pytest

import ingot
from harness.tool import has_gpu

FUNCTIONS = Path(__file__).with_name("functions.ingot")

# JAX would otherwise take most of the GPU in every process.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(scope="session", autouse=True)
def _session_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INGOT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def on_cpu():
    return ingot.compile(FUNCTIONS, target="cpu")


@pytest.fixture(scope="session")
def on_gpu():
    if not has_gpu():
        pytest.skip("there is no GPU")
    return ingot.compile(FUNCTIONS, target="cuda")


@pytest.fixture(params=[pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("cpu", "gpu")])
def m(request):
    """functions.ingot, for each target."""
    return request.getfixturevalue(f"on_{request.param}")
