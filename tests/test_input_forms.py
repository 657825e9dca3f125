"""Graph files and arrays as editors and NumPy really save them."""

import io
import os
import re
import subprocess
import zipfile

import numpy as np
import pytest

CLEAN = '''def f(x: f32[n], rate: float = 0.25):
    """Two lines
    of text."""
    scaled = x * rate + 1.5
    for _ in range(2):
        scaled = scaled + scaled
    return scaled
'''
FORMS = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "byte-order-mark": "\ufeff" + CLEAN,
    "tabs": CLEAN.replace("    ", "\t"),
    "no-final-newline": CLEAN.rstrip(),
    "trailing-blanks": CLEAN.replace("\n", " \t\n\n"),
    "continuation": CLEAN.replace(" + 1.5", " \\\r\n + 1.5").replace("x * rate", "(x\n* rate)"),
    "non-ascii": "# Größe, 大きさ, “quoted”\n" + CLEAN.replace("scaled", "échelle").replace("rate", "λ"),
}
X = np.float32([2, 4])
PRINTED = "[ 8. 10.]\n"


@pytest.fixture
def run(ingot, tmp_path):
    folder = tmp_path / "my graphs (é)"
    folder.mkdir()
    np.save(folder / "my x.npy", X)

    def run_bytes(contents, status=0):
        (folder / "a graph.ingot").write_bytes(contents)
        return ingot("run", folder / "a graph.ingot", f"x={folder / 'my x.npy'}", "--target", "cpu", status=status)

    return run_bytes


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_file_changes_nothing(run, form):
    assert run(FORMS[form].encode()).stdout == PRINTED


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (("# é\n" + CLEAN).encode("latin-1"), "UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.encode("utf-16-be"), "UTF-16"),
        (CLEAN.replace('"""Two', "“Two").encode(), "curly quote"),
        (CLEAN.replace("x * rate", "x\u00a0* rate").encode(), "non-breaking space"),
    ],
    ids=["latin-1", "utf-16", "utf-16-be", "curly-quote", "non-breaking-space"],
)
def test_a_file_that_cannot_be_read_is_told_why(run, contents, cause):
    assert cause in run(contents, status=1).stderr


@pytest.fixture(scope="module")
def comma_locale(tmp_path_factory):
    """Variables that select a locale whose decimal mark is a comma."""
    folder = tmp_path_factory.mktemp("locales")
    (folder / "source").write_text('LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n')
    characters = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    (folder / "map").write_text(f"<code_set_name> ASCII\nCHARMAP\n{characters}END CHARMAP\n")
    variables = {"LOCPATH": str(folder), "LC_NUMERIC": "comma", "LC_ALL": ""}
    script = "localedef -c -i source -f ./map ./comma; locale decimal_point"
    done = subprocess.run(script, shell=True, cwd=folder, env=os.environ | variables, capture_output=True, check=False)
    if done.stdout != b",\n":
        pytest.skip("localedef cannot make a locale")
    return variables


def test_the_locale_changes_nothing(ingot, run, graph_file, comma_locale, monkeypatch):
    listing = ingot("print", graph_file(CLEAN)).stdout
    for name, value in comma_locale.items():
        monkeypatch.setenv(name, value)
    assert run(CLEAN.encode()).stdout == PRINTED
    assert ingot("print", graph_file(CLEAN)).stdout == listing


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def npz(member, compression=zipfile.ZIP_STORED, zip64=False):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression) as archive, archive.open("x.npy", "w", force_zip64=zip64) as file:
        file.write(member)
    return stream.getvalue()


def passing(path, contents):
    path.write_bytes(contents)
    return ["--in", path] if path.suffix == ".npz" else [f"x={path}"]


Z = (np.arange(24) * (1 + 2j)).reshape(2, 3, 4).astype(np.complex64)
ARRAY_FILES = {
    "version-2.npy": npy(Z, (2, 0)),
    "version-3.npy": npy(Z, (3, 0)),
    "fortran.npy": npy(np.asfortranarray(Z)),
    "big-endian.npy": npy(Z.astype(">c8")),
    "stored.npz": npz(npy(Z)),
    "everything.npz": npz(npy(np.asfortranarray(Z.astype(">c8")), (3, 0)), zipfile.ZIP_DEFLATED, zip64=True),
}
IDENTITY = "def f(x: c64[a, b, c]): return x\n"


@pytest.mark.parametrize("name", ARRAY_FILES)
def test_every_form_of_an_array_is_read(ingot, graph_file, tmp_path, name):
    words = passing(tmp_path / name, ARRAY_FILES[name])
    ingot("run", graph_file(IDENTITY), *words, "--target", "cpu", "-o", tmp_path / "out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), Z, strict=True)


LIAR = npy(Z).replace(b"(2, 3, 4), }" + b" " * 12, b"(2000000000000, 3, 4), }")
FAULTY_FILES = {
    "truncated.npy": (npy(Z)[:-1], "truncated"),
    "objects.npy": (npy(np.array([None])), "objects"),
    "liar.npy": (LIAR, "truncated"),
    "liar.npz": (npz(LIAR, zipfile.ZIP_DEFLATED), "truncated"),
    "truncated.npz": (npz(npy(Z))[:-30], "zip|damaged|archive"),
}


@pytest.mark.parametrize("name", FAULTY_FILES)
def test_a_faulty_array_is_named_with_its_fault(ingot, graph_file, tmp_path, name):
    contents, fault = FAULTY_FILES[name]
    stderr = ingot("run", graph_file(IDENTITY), *passing(tmp_path / name, contents), "--target", "cpu", status=1).stderr
    assert re.search(rf"{name}.*({fault})", stderr), stderr
