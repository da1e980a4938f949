import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.memory.planning import says_the_same
from autosci.engine.memory.wiki import front_matter
from autosci.engine.memory.wiki.page import parse, render
from support.engine import cli, cli_json, running_engine
from support.wikis import page, write_wiki

LINES = ["## A", "## B", "# T", "```", "~~~", "---", "", "text", "[[x]]", "<!-- autosci: links, made from graph/ -->"]
BODIES = st.lists(st.sampled_from(LINES), max_size=6).map(lambda lines: "\n".join(lines).strip())
TRICKY = st.sampled_from(
    ["no", "1e3", "2502.10510", "010", "null", "~", "2026-01-01", "a: b", "---", "x\n---\ny", "é ", ""]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TRICKY,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TRICKY, inner, max_size=3),
    max_leaves=6,
)
KEYS = st.sampled_from(
    ["title", "name", "slug", "status", "aliases", "autosci", "tags", "year", "arxiv", "other", "<<"]
)
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 10))


@given(
    kind=st.sampled_from(["papers", "methods", "ideas"]),
    title=TRICKY.filter(lambda text: text and "\n" not in text),
    summary=BODIES,
    sections=st.dictionaries(st.sampled_from(["A", "B", "Links"]), BODIES),
    extra=st.dictionaries(KEYS, VALUES, max_size=4),
    aliases=st.lists(TRICKY.filter(bool), max_size=2),
)
@settings(max_examples=250, deadline=None, derandomize=True)
def test_a_page_comes_back_as_it_was(kind, **given):
    entity = page(f"{kind}/x", **given, fields={"url": "1.0"}, state="testing" if kind == "ideas" else None)
    text = render(entity, ["- cites [[papers/y|Y]]"])
    back = parse(entity.id, "x.md", text).entity

    assert says_the_same(back, entity), (text, back)
    assert list(back.sections) == list(entity.sections)
    assert yaml.safe_load(text[4:].partition("\n---\n")[0])["slug"] == "x"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (BOMB, "expands to over"),
        (f"a: &a {'x' * 900_000}\nb: [*a, *a]", "expands to over"),
        ("a: " + "[" * 500_000, "nested over|nesting depth"),
        ("a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 40)), "nested over"),
        ("a: &a [*a]", "for itself"),
        ("a: b\nc: d: e", "not YAML.*line 3"),
        ("- a", "key: value"),
    ],
    ids=range(7),
)
def test_front_matter_beyond_the_limits_is_refused(text, problem):
    with pytest.raises(front_matter.BadPage, match=problem):
        front_matter.load(text)


THEIRS = {
    "papers/bench.md": "---\ntitle: 'Bench: Can it?'\narxiv: 2502.10510\nyear: 2025\ndate_added: 2026-05-24\n"
    "tags: &t [gpu]\ndatasets: *t\n"
    "hack: !!python/object/apply:os.getcwd []\n---\n## Key idea\nSee [[jun-zhu|Jun]] and [[nowhere]].\n",
    "papers/older.md": "\ufeff---\r\ntitle: Older\r\n---\r\n## Key idea\r\nÜber\r\n",
    "concepts/fusion.md": "---\ntitle: Fusion\nkey_papers: [[older]]\nstatus: mainstream\n---\nOne kernel.",
    "methods/rewind.md": "---\nname: Rewind\nsource_papers:\n  - bench\n---\n".encode("utf-16"),
    "people/jun-zhu.md": "---\nname: Jun Zhu\ntype: {kind: researcher}\n---\n",
    "ideas/tiles.md": "---\ntitle: Tiles\nstatus: in_progress\nsee: [[fusion]]\n---\n",
    "experiments/try.md": '---\ntitle: Try\nstatus: completed\nlinked_idea: "[[tiles]]"\n---\n',
    "graph/citations.jsonl": '{"from": "papers/bench", "to": "papers/older", "date": "2026-05-24"}\n',
    "graph/edges.jsonl": '{"from": "papers/bench", "to": "concepts/fusion", "type": "introduces_concept", '
    '"evidence": "<b>[[x]]</b>", "confidence": "high"}\n'
    '{"from": "methods/rewind", "to": "concepts/fusion", "type": "binds"}\n'
    '{broken\n{"from": "papers/bench", "to": "papers/bomb", "type": "cites"}\n',
    "papers/bomb.md": f"---\n{BOMB}---\n",
    "papers/binary.md": b"\x89PNG\xff\x00",
    "papers/open.md": "---\ntitle: Never closed\n",
    "datasets/mnist.md": "# MNIST",
}


def tree(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_an_autosci_wiki_goes_in_and_out_and_in_again(own_client, tmp_path):
    wiki = write_wiki(tmp_path / "theirs" / "wiki", files=THEIRS)
    (tmp_path / "outside.md").write_text("# Not in the wiki")
    (wiki / "papers" / "link.md").symlink_to(tmp_path / "outside.md")

    report = cli_json("memory", "import", wiki.parent)

    bad = ["papers/bomb.md", "papers/binary.md", "papers/open.md", "papers/link.md", "datasets/"]
    assert {one["file"] for one in report["skipped"]} == {*bad, "graph/edges.jsonl:3", "graph/edges.jsonl:4"}
    assert (report["pages"], report["relations"]) == (7, 8)
    paper = own_client.memory.show("papers/bench").entity
    assert paper.fields == {"arxiv": "2502.10510", "year": 2025, "tags": ["gpu"]}
    assert paper.extra == {"date_added": "2026-05-24", "datasets": ["gpu"]}
    assert own_client.memory.show("tiles").entity.state == "testing"
    assert own_client.memory.show("older").entity.sections == {"Key idea": "Über"}
    again = own_client.memory.import_wiki(wiki)
    assert (again.pages, again.relations, again.unchanged) == (0, 0, 7)

    private = page("ideas/mine", "Mine", "## Not a heading", state="failed", tier="run", project="/p", run="r1")
    hidden = [private, page("concepts/old", "Old", archived=True, weight=0.25)]
    own_client.memory.import_wiki(
        write_wiki(tmp_path / "more", *hidden, edges=[("ideas/mine", "draws_on", "papers/bench")])
    )
    out = tmp_path / "out"
    assert own_client.memory.export_wiki(out).hidden == 2
    assert "mine" not in "".join(tree(out).values()).lower()
    assert cli_json("memory", "export", out, "--all")["pages"] == 9
    files = tree(out)
    edges = [json.loads(line) for name in ("edges", "citations") for line in files[f"graph/{name}.jsonl"].splitlines()]
    assert {f"{edge['from']} {edge['type']} {edge['to']}" for edge in edges} == {
        "papers/bench cites papers/older",
        "papers/bench introduces_concept concepts/fusion",
        "papers/bench proposes_method methods/rewind",
        "papers/bench related_to people/jun-zhu",
        "papers/older uses_concept concepts/fusion",
        "concepts/fusion related_to methods/rewind",
        "concepts/fusion related_to ideas/tiles",
        "ideas/tiles tested_by experiments/try",
        "ideas/mine draws_on papers/bench",
    }
    assert "- introduces concept [[concepts/fusion|Fusion]]: \\<b\\>\\[\\[x" in files["papers/bench.md"]
    with running_engine(tmp_path / "another") as another:
        assert not another.memory.import_wiki(out).skipped
        another.memory.export_wiki(tmp_path / "copy", everything=True)
    assert {**tree(tmp_path / "copy"), ".autosci-wiki": ""} == {**files, ".autosci-wiki": ""}
    back = own_client.memory.import_wiki(out)
    assert (back.pages, back.relations, back.skipped) == (0, 0, [])

    (out / "concepts/fusion.md").write_text(edited := files["concepts/fusion.md"] + "\nMy remark.\n")
    (out / "concepts/notes.md").write_text("Mine")
    exported = own_client.memory.export_wiki(out)
    assert ([one.file for one in exported.skipped], exported.removed) == (["concepts/fusion.md"], 2)
    assert (tree(out)["concepts/fusion.md"], tree(out)["concepts/notes.md"]) == (edited, "Mine")
    assert own_client.memory.import_wiki(out).pages == 2
    assert own_client.memory.search("remark").hits[0].id == "concepts/fusion"
    stale = own_client.memory.import_wiki(tmp_path / "copy")
    assert [(one.file, "earlier version" in one.reason) for one in stale.skipped] == [("concepts/fusion.md", True)]

    before = {path: path.read_bytes() for path in wiki.rglob("*.*")}
    done = cli("memory", "export", wiki)
    assert "papers/bench.md is left alone: no export wrote it" in done.stderr
    assert {path: path.read_bytes() for path in before} == before
    assert "not a wiki" in cli_json("memory", "import", tmp_path / "config" / "..", status=2)["error"]
    assert "is a file" in cli_json("memory", "export", tmp_path / "outside.md", status=2)["error"]
