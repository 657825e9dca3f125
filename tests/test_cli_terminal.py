"""Colour and the progress line appear on a terminal, and nowhere else."""

import contextlib
import os
import pty
import re
import select
import subprocess

import pytest

from harness.tool import INGOT, ROOT, TIMEOUT_SECONDS

SCALED_DOT = ROOT / "examples" / "scaled_dot.ingot"
COLOUR = re.compile(r"\x1b\[\d+m")


@contextlib.contextmanager
def started_on_terminal(*words, stdout=None, **variables):
    """Gives the end that the user sees."""
    screen, line = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    with subprocess.Popen([*INGOT.command, *words], stdout=stdout or line, stderr=line, env=environment) as process:
        os.close(line)
        try:
            yield screen
        finally:
            process.kill()
            os.close(screen)


def read(screen, until=None):
    """Up to the end of the program, or to some words."""
    shown = b""
    with contextlib.suppress(OSError):  # as Linux tells of the end
        while not (until and until.encode() in shown) and select.select([screen], [], [], TIMEOUT_SECONDS)[0]:
            shown += os.read(screen, 1 << 16)
    return shown.decode().replace("\r\n", "\n")


def on_terminal(*words, **options):
    with started_on_terminal(*words, **options) as screen:
        return re.sub(r"ingot: [^\n]*? s\)\r\x1b\[K", "", read(screen))  # a busy machine may show progress


@pytest.fixture(params=["page", "error"])
def command_and_text(request, ingot, graph_file):
    if request.param == "page":
        return ("explain", SCALED_DOT), ingot("explain", SCALED_DOT).stdout
    path = graph_file("def f(x: f32[n]):\n    return np.exq(x)\n")
    return ("check", path), ingot("check", path, status=1).stderr


def test_colour_is_added_on_a_terminal_and_changes_no_word(command_and_text):
    words, piped = command_and_text
    shown = on_terminal(*words)
    assert COLOUR.search(shown)
    assert COLOUR.sub("", shown) == piped


@pytest.mark.parametrize("variables", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_a_terminal_can_decline_colour(command_and_text, variables):
    words, piped = command_and_text
    assert on_terminal(*words, **variables) == piped


def test_output_that_is_redirected_has_no_colour(ingot, tmp_path):
    with (tmp_path / "page").open("wb") as page:
        on_terminal("explain", SCALED_DOT, stdout=page)
    assert (tmp_path / "page").read_text() == ingot("explain", SCALED_DOT).stdout


def test_a_long_wait_shows_a_line_on_a_terminal_and_erases_it(ingot, tmp_path):
    # Reading from a pipe takes as long as the test wishes.
    shown_path, piped_path = tmp_path / "a.ingot", tmp_path / "b.ingot"
    os.mkfifo(shown_path)
    os.mkfifo(piped_path)
    with (
        subprocess.Popen([*ingot.command, "check", piped_path], stderr=subprocess.PIPE) as piped,
        piped_path.open("w") as source,
        started_on_terminal("check", shown_path) as screen,
    ):
        shown = read(screen, until="s)")
        shown_path.write_text(SCALED_DOT.read_text())
        shown += read(screen)
        source.write(SCALED_DOT.read_text())
        source.close()
        assert piped.communicate()[1] == b""
    assert re.fullmatch(r"(ingot: reading .* \(\d+ s\)\r\x1b\[K)+", shown)
