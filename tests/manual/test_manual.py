"""The examples of the README and the manual work, and their links lead somewhere."""

import pytest

from embedding.conftest import installation  # noqa: F401
from harness.comparison import Mismatch
from harness.tool import ROOT
from manual.pages import PAGES, anchors, examples, relative_links
from manual.reader import Reader, needs_what_is_missing


@pytest.fixture
def follow(tmp_path, installation):  # noqa: F811
    def follow(page):
        reader = Reader(page, tmp_path, installation)
        for example in examples(page):
            try:
                if not needs_what_is_missing(example):
                    reader.follow(example)
            except Mismatch as mismatch:
                raise Mismatch(f"{example}: {mismatch}") from None

    return follow


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples(follow, page):
    follow(page)


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("python\ndef f(x: f32[n]): return y", "'y'"),
        ("python\nx += 1", "no whole program"),
        ("\n$ echo 1 2 3\n1 ... 4", "but the page has"),
        ("sh\nfalse\ntrue", "exit status 1"),
        ("diff\n+++ README.md\n gone", "has no line"),
        ("rust\nfn main() {}", "no way to try"),
    ],
)
def test_a_broken_example_is_noticed(follow, graph_file, block, complaint):
    page = graph_file(f"```sh fragment\nexit 2\n```\n```{block}\n```\n", "page.md")
    with pytest.raises(Mismatch, match=rf"(?s)page\.md:4: .*{complaint}"):
        follow(page)


@pytest.mark.skipif(not (ROOT / "dev").exists(), reason="needs the sources")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    def leads_somewhere(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in relative_links(page) if not leads_somewhere(link)] == []
