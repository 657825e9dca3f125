"""The formats of `ingot print`."""

import graphlib
import json
import re

import numpy as np
import pytest

from embedding.installation import program
from harness.tool import ROOT

SCALED_DOT = ROOT / "examples" / "scaled_dot.ingot"
KERNELS = ROOT / "tests" / "cases" / "kernels"

# Each has the sizes n and m, and takes anything for its other arguments.
GRAPHS = {
    "softmax": """
def f(x: f32[n, m]):
    e = np.exp(x - np.max(x, axis=1, keepdims=True))
    return e / np.sum(e, axis=1, keepdims=True)
""",
    "mixed_types": """
from scipy.special import erf
def f(x: f32[n], k: i8[m], z: c64[n], s: float, t: f32 = 0.5):
    return erf(x) * s / n + t, np.cumsum(k), np.sum(k, dtype=i8), np.any(k > 0), np.abs(z * 1j), np.sqrt(n), k / 3
""",
    "views": """
def f(x: f32[n, m]):
    y = np.zeros((n, m))
    y[1::2, ::-1] = x[1::2] * np.arange(m)
    return y.T.reshape(-1), np.argmax(x), np.argmin(x, axis=0), x.T @ x, x[0, :2] * np.array([1.5, -2])
""",
    "updates": """
def f(p: tuple[inout[f32[n]], tuple[inout[f32[n]], float]], h: host[f32[m]]):
    a, (b, rate) = p
    old = a.copy()
    a[...] = b * rate
    b[...] = old
    return old, host(np.sum(h) + np.sum(a))
""",
    "regions": """
def f(x: f32[n], A: f32[n, m]):
    y, count = x.copy(), 0
    for i in range(n):
        if y[i] > 0:
            y[:i] += np.sort(A[i])[0]
            count += 1
        if count > 3:
            break
    for j in range(count):
        y = y - j
    while y.sum() > 1:
        y = y - 1
    return np.cumsum(y) if m > 2 else y, count
""",
    "awkward_names": """
def f(min: f32[n], host: f32[m], t0: float):
    assert n > 2, 'say "{no}" \\\\'
    max = min[:4] * t0
    return max, host[: int(0.5 * m)]
""",
}


def snapshots(ingot, path):
    return json.loads(ingot("print", path, "--after", "all", "--format", "json").stdout)["passes"]


@pytest.mark.parametrize("name", GRAPHS)
def test_the_list_before_fusion_runs_to_the_same_results(ingot, graph_file, tmp_path, name):
    def results(path):
        ingot("run", path, "n=5", "m=6", "--random", "--target", "cpu", "-o", tmp_path / "out.npz")
        return dict(np.load(tmp_path / "out.npz"))

    original = graph_file(GRAPHS[name])
    expected = results(original)
    passes = [snapshot["after"] for snapshot in snapshots(ingot, original) if "nodes" in snapshot["functions"][0]]
    assert passes[0] == "elaborate"
    for after in passes:
        listed = ingot("print", original, "--after", after).stdout
        found = results(graph_file(listed, f"after_{after}.ingot"))
        assert found.keys() == expected.keys()
        for key, value in expected.items():
            np.testing.assert_allclose(found[key], value, rtol=1e-6, strict=True, err_msg=listed)


@pytest.mark.parametrize("form", ["list", "tree", "dot", "json"])
@pytest.mark.parametrize("name", GRAPHS)
def test_every_pass_prints_the_same_each_time(ingot, graph_file, name, form):
    words = ("print", graph_file(GRAPHS[name]), "--after", "all", "--format", form)
    assert ingot(*words).stdout == ingot(*words).stdout


@pytest.mark.parametrize("name", ["trips", "totals", "strips"])
def test_fused_schedules_print_the_same_each_time(ingot, name):
    words = ("print", KERNELS / f"{name}.ingot")
    assert ingot(*words).stdout == ingot(*words).stdout


@pytest.mark.parametrize(("form", "after"), [("list", "plan-memory"), ("tree", "plan-memory"), ("tree", "place")])
def test_the_parameters_of_a_body_have_names_of_their_own(ingot, form, after):
    words = ("--fn", "implicit_steps", "--format", form, "--after", after)
    printed = ingot("print", KERNELS / "trips.ingot", *words).stdout
    (parameters,) = re.findall(r"loop_at_line_\d+\((.*: .*)\) -> None", printed)
    names = re.findall(r"(\w+): ", parameters)
    assert len(names) == len(set(names)) > 4


def test_what_a_loop_only_reads_has_one_name_inside_and_outside(ingot):
    printed = ingot("print", KERNELS / "trips.ingot", "--fn", "implicit_steps").stdout
    given, taken = re.findall(r"loop_at_line_\d+\((.*?)\) (?:for|->)", printed)
    assert given.split(", ")[1:] == re.findall(r"(\w+): ", taken)[1:]
    assert "t" not in given.split(", ")  # which is a size here


@pytest.mark.parametrize("form", ["list", "tree", "dot"])
@pytest.mark.parametrize(
    ("file", "entry", "words"),
    [
        ("trips", "swing", "in one launch, every trip < max(0, steps - 2)"),
        ("totals", "normalise_in_place", "rows fit on chip"),
        ("strips", "smooth_twice", "in strips of"),
    ],
)
def test_each_format_shows_how_a_kernel_runs(ingot, form, file, entry, words):
    assert words in ingot("print", KERNELS / f"{file}.ingot", "--fn", entry, "--format", form).stdout


def test_the_list_has_the_users_names_and_lines(ingot, graph_file):
    listed = ingot("print", graph_file(GRAPHS["softmax"]), "--after", "elaborate").stdout
    assert re.search(r"^    e = np\.exp\(\w+\)  # f32\[n, m\], line 3$", listed, re.MULTILINE)


def test_the_tree_of_a_scaled_product_has_three_transfers_and_one_call(ingot):
    tree = ingot("print", SCALED_DOT, "--io", "host", "--format", "tree").stdout
    counts = {"upload": 2, "cublasSgemm": 1, "scale 1 / f32(n)": 1, "download": 1, "f64": 0}
    assert {word: tree.count(word) for word in counts} == counts


def test_the_tree_draws_each_node_once(ingot, graph_file):
    path = graph_file("def f(x: f32[n]):\n    y = np.exp(x)\n    return y * y\n")
    assert ingot("print", path, "--after", "elaborate", "--format", "tree").stdout.splitlines()[1:] == [
        "out0 = multiply [id A] #1 f32[n]",
        " |exp [id B] 'y' #0 f32[n]",
        " | |x [id C] f32[n] device",
        " |[id B]",
    ]


def test_the_tree_of_a_long_chain_stays_narrow(ingot, graph_file):
    path = graph_file("def f(x: f32[n]):\n" + "    x = np.sin(x)\n" * 500 + "    return x\n")
    tree = ingot("print", path, "--after", "elaborate", "--format", "tree").stdout
    assert tree.count("sin") == 500
    assert max(map(len, tree.splitlines())) < 120


def test_dot_keeps_a_message_inside_its_quotes(ingot, graph_file):
    dot = ingot("print", graph_file(GRAPHS["awkward_names"]), "--after", "elaborate", "--format", "dot").stdout
    bare = re.sub(r'"(?:[^"\\]|\\.)*"', "", dot)
    assert "say" in dot
    assert "say" not in bare
    assert '"' not in bare


def test_dot_groups_a_kernel_and_colours_the_places(ingot, graph_file):
    dot = graph_file(ingot("print", ROOT / "examples" / "predict.ingot", "--format", "dot").stdout, "graph.dot")
    objects = json.loads(program("dot")("-Tdot_json", dot).stdout)["objects"]
    colours = {re.match(r"\w*", one["label"])[0]: one.get("fillcolor") for one in objects}
    assert colours["x"] == colours["out0"] != colours["W"] == colours["scores"]
    assert colours["upload"] == colours["download"] not in (colours["x"], colours["W"])
    _, kernel = (" ".join(objects[node]["label"] for node in one["nodes"]) for one in objects if "nodes" in one)
    assert "argmax(scores" in kernel
    assert "cublas" not in kernel


@pytest.mark.parametrize("name", ["updates", "regions"])
def test_dot_has_no_cycle_where_a_buffer_is_overwritten(ingot, graph_file, name):
    edges = re.findall(r"(n\d+) -> (n\d+)", ingot("print", graph_file(GRAPHS[name]), "--format", "dot").stdout)
    sorter = graphlib.TopologicalSorter()
    for tail, head in edges:
        sorter.add(head, tail)
    assert len(list(sorter.static_order())) > 10


@pytest.mark.parametrize(("target", "kind"), [("cuda", "kernel"), ("cpu", "host")])
def test_json_has_the_stable_keys(ingot, graph_file, target, kind):
    printed = json.loads(ingot("print", graph_file(GRAPHS["softmax"]), "--target", target, "--format", "json").stdout)
    name = printed["functions"][0]["steps"][0]["name"]
    assert printed == {"functions": [{"name": "f", "steps": [{"kind": kind, "name": name, "lines": [3, 4]}]}]}
