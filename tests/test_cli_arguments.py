"""How `ingot run` takes arguments and gives results."""

import numpy as np
import pytest

SCALE = "def f(x: f32[n], scale: float = 2.0):\n    return x * scale\n"


@pytest.fixture
def run(ingot, graph_file, tmp_path):
    """Runs a source text on the CPU, in a folder where x.npy holds three f32 numbers."""
    np.save(tmp_path / "x.npy", np.float32([1, 2, 3]))

    def call(source, *words, status=0):
        return ingot("run", graph_file(source), "--target", "cpu", *words, status=status, cwd=tmp_path)

    return call


def test_words_come_in_any_order(ingot, graph_file, tmp_path):
    np.save(tmp_path / "x.npy", np.float32([1, 2, 3]))
    words = ("--bind", "n=3", "scale=3", "-O0", graph_file(SCALE), "--target", "cpu", "x=x.npy")
    assert ingot("run", *words, cwd=tmp_path).stdout == "[3. 6. 9.]\n"


def test_defaults_apply_even_with_random(run):
    assert run(SCALE, "x=x.npy", "--random").stdout == "[2. 4. 6.]\n"


@pytest.mark.parametrize(
    ("annotation", "word", "value"),
    [
        ("bool", "True", True),
        ("bool", "0", False),
        ("i8", "-128", -128),
        ("i64", "2**20", 2**20),
        ("int", "1_000", 1000),
        ("u64", "2**64-1", 2**64 - 1),
        ("f64", "1e-3", 1e-3),
        ("f64", "-0.0", -0.0),
        ("f32", "-inf", -np.inf),
        ("f32", "nan", np.nan),
        ("c128", "1-2j", 1 - 2j),
        ("c64", "(1+2j)", 1 + 2j),
        ("f32[()]", "3", 3.0),
    ],
)
def test_scalars_are_spelt_as_in_python(run, tmp_path, annotation, word, value):
    run(f"def f(s: {annotation}): return s\n", f"s={word}", "-o", "out.npy")
    assert repr(np.load(tmp_path / "out.npy").item()) == repr(value)


@pytest.mark.parametrize(
    ("annotation", "word", "complaint"),
    [
        ("bool", "2", "s must be True or False"),
        ("int", "1.5", "s must be an integer"),
        ("f32", "1j", "s must be a real number"),
        ("u8", "256", "s is 256, which does not fit in u8"),
        ("u64", "-1", "s is -1, which does not fit in u64"),
        ("f32", "1e39", "s is 1e39, which does not fit in f32"),
        ("f32[n, m]", "x.npy", "s must have rank 2, but has rank 1"),
        ("i32[n]", "x.npy", "s must have elements of type i32, but has f32"),
    ],
)
def test_a_value_that_does_not_suit_is_refused_at_its_parameter(run, annotation, word, complaint):
    stderr = run(f"def f(s: {annotation}): return s\n", f"s={word}", status=1).stderr
    assert f"graph.ingot:1:7: error: {complaint}" in stderr


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        (["x=x.npy", "scael=1"], 2, "did you mean 'scale'?"),
        (["x=x.npy", "x=x.npy"], 2, "x is given twice"),
        ([], 2, "needs a value for x"),
        (["--random"], 2, "needs a value for n"),
        (["x=3"], 2, "takes an .npy file"),
        (["x=x.npy", "scale=big"], 2, "scale takes a number"),
        (["x=x.npy", "n=3", "--bind", "n=3"], 2, "--bind"),
        (["x=x.npy", "n=4"], 1, "x has 3 elements along axis 0, but n is 4"),
        (["n=-1", "--random"], 1, "negative"),
        (["x=absent.npy"], 1, "absent.npy"),
        (["--in", "x.npy"], 1, "x.npy"),
    ],
)
def test_faulty_arguments_get_one_message(run, words, status, complaint):
    stderr = run(SCALE, *words, status=status).stderr
    assert complaint in stderr
    assert stderr.count("error:") == 1


def test_elements_are_converted_with_a_note_if_they_fit(run, tmp_path):
    np.save(tmp_path / "wide.npy", np.int64([1, 300]))
    done = run("def f(x: i16[n]): return x\n", "x=wide.npy")
    assert (done.stdout, done.stderr) == ("[  1 300]\n", "ingot: note: converting x from i64 to i16\n")
    assert "x holds 300" in run("def f(x: u8[n]): return x\n", "x=wide.npy", status=1).stderr


def test_an_archive_gives_what_the_words_do_not(run, tmp_path):
    source = "def f(p: tuple[f32[n], tuple[float, int]]): return p[0] * p[1][0] + p[1][1]\n"
    np.savez(tmp_path / "in.npz", **{"p.0": np.float32([1, 2]), "p.1.0": 10.0, "p.1.1": 5, "spare": "text"})
    assert run(source, "--in", "in.npz", "p.1.1=1").stdout == "[11. 21.]\n"
    assert "p.0" in run(source, "p=1", status=2).stderr


def test_random_arguments_are_seeded_and_take_sizes_from_the_others(run, tmp_path):
    source = "def f(x: f32[n], y: f32[n, 2 * m], k: i8[m], b: bool[m]): return y, k, b\n"
    for name in ("first.npz", "second.npz"):
        run(source, "x=x.npy", "m=20000", "--random", "-o", name)
    assert (tmp_path / "first.npz").read_bytes() == (tmp_path / "second.npz").read_bytes()
    y, k, b = np.load(tmp_path / "first.npz").values()
    assert y.shape == (3, 40000)
    assert [y.mean(), y.var(), np.mean(y**4) / 3, b.mean()] == pytest.approx([0, 1, 1, 0.5], abs=0.03)
    assert set(k) == set(range(-9, 10))


def test_several_outputs_are_labelled(run, tmp_path):
    source = "def f(x: inout[f32[n]]):\n    x += 1\n    return np.sum(x)\n"
    assert run(source, "x=x.npy").stdout == "out0: 9.0\nx: [2. 3. 4.]\n"
    assert ".npz" in run(source, "x=x.npy", "-o", "out.npy", status=2).stderr
    run(source, "x=x.npy", "-o", "out.npz")
    assert list(np.load(tmp_path / "out.npz")) == ["out0", "x"]


def test_a_failed_check_is_located_and_keeps_the_old_output(run, tmp_path):
    (tmp_path / "out.npz").write_text("old")
    source = 'def f(x: f32[n]):\n    assert n > 3, "too short"\n    return x\n'
    stderr = run(source, "x=x.npy", "-o", "out.npz", status=1).stderr
    assert "graph.ingot:2:" in stderr
    assert "too short" in stderr
    assert (tmp_path / "out.npz").read_text() == "old"
