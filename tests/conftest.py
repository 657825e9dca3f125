import pytest

from harness.tool import BACKENDS, INGOT


class FailureAnnouncer:
    """Tells of each failure as it happens, since a run that is cut short never reaches its summary."""

    def __init__(self, terminal):
        self.terminal = terminal

    def pytest_runtest_logreport(self, report):
        if report.failed:
            reason = getattr(report.longrepr, "reprcrash", None) or report.longrepr
            self.terminal.write(f"\nFAILED {report.nodeid}\n{reason}\n", flush=True, red=True)


def pytest_sessionstart(session):
    plugins = session.config.pluginmanager
    if terminal := plugins.get_plugin("terminalreporter"):
        plugins.register(FailureAnnouncer(terminal))


@pytest.fixture
def ingot():
    """`ingot("check", path, status=1)` runs the tool, checks its exit status and returns the completed process."""
    return INGOT


@pytest.fixture(params=[backend.param() for backend in BACKENDS])
def backend(request):
    """Repeats a test on every backend. `backend("run", path)` is `ingot` with the backend's tool and options."""
    if reason := request.param.why_unavailable():
        pytest.skip(reason)
    return request.param


@pytest.fixture
def graph_file(tmp_path):
    """`graph_file(source)` writes a graph file into the test's own folder and returns its path."""

    def write(source, name="graph.ingot"):
        path = tmp_path / name
        path.write_text(source, encoding="utf-8")
        return path

    return write
