"""A reader follows each chapter from its top, in a tiny project, and tries each Python example.

The engine is shared, so `r1` and `s1` stand for the reader's own first run and study. Any model is a scripted one.
"""

import re
from pathlib import Path

import pytest

from autosci.tui.cli.main import main
from support.engine import eventually, until_status
from support.manual import DOCS, PAGES, blocks
from support.projects import make_project
from support.studies import TRAIN, StudyModel

FILES = {
    # Without noise, a win takes few repeats.
    "train.py": TRAIN.replace("gauss(0, 0.01)", "gauss(0, 0)") + 'open("predictions.csv", "w").write(str(floor))\n',
    "score.py": "import sys\n"
    'print("val_loss:", float(open("predictions.csv").read()) - float(open(sys.argv[1]).read()))\n',
    "val_labels.csv": "0.1\n",
    "test_labels.csv": "0.2\n",
    "notes/momentum.md": "# Momentum in small models\n\nMomentum lowers the validation loss of small models.\n",
}
TABLES = """\
[prices]
"openai/scripted" = { input = 1.0, output = 1.0 }
[research]
discover = 0
ideas = 1
seeds = 2
"""
PROPOSAL = "Momentum speeds it up.\n\ntrain.py\n<<<<<<< SEARCH\nWARMUP = 0\n=======\nWARMUP = -5\n>>>>>>> REPLACE\n"


class Reader:
    def __init__(self, client, model, capfd):
        self.client, self.model, self.capfd = client, model, capfd
        self._earlier = {one.id for one in (*client.runs(), *client.studies.list().studies)}
        self.printed = ""

    def own(self, id):
        """What `r1` or `s1` is on the shared engine."""
        made = self.client.runs() if id == "r1" else self.client.studies.list().studies
        return min((one.id for one in made if one.id not in self._earlier), key=lambda id: int(id[1:]))

    def follow(self, chapter):
        for block in blocks(pages=[DOCS / chapter]):
            if block.file:
                Path(block.file).write_text(block.text)
            elif block.language == "sh" and not block.not_run:
                for words in block.commands:
                    self.type(words)

    def type(self, command):
        program, *words = [re.sub(r"\b[rs]1\b", lambda id: self.own(id[0]), word) for word in command]
        assert program == "autosci-tui"
        if "--model" in words:
            at = words.index("--model")
            words[at : at + 2] = self.model.flags
        self._wait_to_be_asked(words)
        status = main(words)
        printed = self.capfd.readouterr()
        assert status == 0, f"{command}\n{printed.out}\n{printed.err}"
        self.printed += printed.out

    def _wait_to_be_asked(self, words):
        match words:
            case ["approve" | "veto", run, node, *_]:
                until_status(self.client, run, int(node), "proposed")
            case ["research", "answer", study, *_]:
                eventually(lambda: self.client.studies.show(study).state != "running")


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = make_project(tmp_path / "project", FILES, settings='goal = "Lower the validation loss"', tables=TABLES)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def reader(client, project, capfd):
    with StudyModel(propose=lambda _: PROPOSAL) as model:
        yield Reader(client, model, capfd)


def test_your_own_project(reader, project):
    (project / "autosci.toml").unlink()

    reader.follow("project.md")

    assert "confirmed gain" in reader.printed
    assert (project / "train.py").read_text() != FILES["train.py"]


def test_steering(reader, project):
    reader.follow("steering.md")

    assert [node.status for node in reader.client.show(reader.own("r1")).nodes[1:3]] == ["vetoed", "trusted"]
    assert (project / "night.html").is_file()
    assert (project / "../node-2/train.py").read_text() != FILES["train.py"]


def test_verification(reader):
    reader.follow("verification.md")

    run = reader.client.show(reader.own("r1"))
    assert run.protection.metric == "sealed"
    assert run.holdout is not None


def test_models(reader):
    reader.follow("models.md")

    assert 0 < reader.client.show(reader.own("r1")).spend.usd < 5
    assert reader.model.texts("propose") and reader.model.texts("judge")


def test_servers(reader):
    reader.follow("servers.md")

    assert "Nothing would make a run fail" in reader.printed
    assert reader.client.show(reader.own("r1")).state == "finished"


def test_research(reader, project):
    reader.follow("research.md")

    assert reader.client.studies.show(reader.own("s1")).outcome == "accepted"
    assert list(project.parent.glob("wiki/papers/momentum*.md"))
    assert {file.parent.name for file in project.parent.glob("*/paper.pdf")} == {"report", "paper"}


# The Python API's page has tests of its own.
@pytest.mark.parametrize("block", blocks("python", pages=[p for p in PAGES if p.name != "python-api.md"]), ids=str)
def test_a_python_example_runs(block, client, project, monkeypatch):
    code = compile(block.text, str(block), "exec")
    if not block.not_run:
        monkeypatch.setenv("AUTOSCI_RESULT", str(project / "result.json"))
        exec(code, {})
