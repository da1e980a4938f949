"""A reader follows each chapter from its top, and tries each Python example."""

import pytest

from support.manual import DOCS, PAGES, blocks
from support.reader import FILES


def test_your_own_project(reader, project):
    (project / "autosci.toml").unlink()

    reader.follow(DOCS / "project.md")

    assert "confirmed gain" in reader.printed
    assert (project / "train.py").read_text() != FILES["train.py"]


def test_steering(reader, project):
    reader.follow(DOCS / "steering.md")

    assert [node.status for node in reader.client.show("r1").nodes[1:3]] == ["vetoed", "trusted"]
    assert (project / "night.html").is_file()
    assert (project / "../node-2/train.py").read_text() != FILES["train.py"]


def test_verification(reader):
    reader.follow(DOCS / "verification.md")

    run = reader.client.show("r1")
    assert run.protection.metric == "sealed"
    assert run.holdout is not None


def test_models(reader):
    reader.follow(DOCS / "models.md")

    assert 0 < reader.client.show("r1").spend.usd < 5
    assert reader.model.texts("propose") and reader.model.texts("judge")


def test_servers(reader):
    reader.follow(DOCS / "servers.md")

    assert "Nothing would make a run fail" in reader.printed
    assert reader.client.show("r1").state == "finished"


def test_research(reader, project):
    reader.follow(DOCS / "research.md")

    assert reader.client.studies.show("s1").outcome == "accepted"
    assert list(project.parent.glob("wiki/papers/momentum*.md"))
    assert {file.parent.name for file in project.parent.glob("*/paper.pdf")} == {"report", "paper"}


# The Python API's page has tests of its own.
@pytest.mark.parametrize("block", blocks("python", pages=[p for p in PAGES if p.name != "python-api.md"]), ids=str)
def test_a_python_example_runs(block, client, project, monkeypatch):
    code = compile(block.text, str(block), "exec")
    if not block.not_run:
        monkeypatch.setenv("AUTOSCI_RESULT", str(project / "result.json"))
        exec(code, {})
