"""Someone who types the commands of a page of the manual, in a tiny project. Any model is a scripted one."""

import json
import re
import shlex
import subprocess
from pathlib import Path

from autosci.tui.cli.main import main
from support.engine import eventually, until_status
from support.literature import ARXIV, entry, feed, pdf
from support.manual import blocks
from support.projects import make_project
from support.studies import TRAIN

FILES = {
    # Without noise, a win takes few repeats.
    "train.py": TRAIN.replace("gauss(0, 0.01)", "gauss(0, 0)") + 'open("predictions.csv", "w").write(str(floor))\n',
    "score.py": "import sys\n"
    'print("val_loss:", float(open("predictions.csv").read()) - float(open(sys.argv[1]).read()))\n',
    "val_labels.csv": "0.1\n",
    "test_labels.csv": "0.2\n",
    "notes/momentum.md": "# Momentum in small models\n\nMomentum lowers the validation loss of small models.\n",
}
_TABLES = """\
[prices]
"openai/scripted" = { input = 1.0, output = 1.0 }
[research]
discover = 0
ideas = 1
seeds = 2
[literature]
"""
PAPERS = {"2010.01412": "Flat Minima for Tiny Optimisers", "1710.09412": "Blending Few Labels"}
"""Invented papers, under the ids that the manual uses."""


def readers_project(folder, services):
    """Its literature comes from `services`."""
    services.routes[ARXIV] = _arxiv
    for id, title in PAPERS.items():
        services.routes[f"/arxiv/pdf/{id}"] = pdf([(10, f"{title} is a matter of sharpness and momentum.")] * 9)
    literature = "".join(f"{key} = {json.dumps(value)}\n" for key, value in services.table().items())
    return make_project(folder, FILES, settings='goal = "Lower the validation loss"', tables=_TABLES + literature)


def _arxiv(hit):
    return feed(*(entry(id, title) for id, title in PAPERS.items() if id in hit.query.get("id_list", id)))


class Reader:
    def __init__(self, client, model, capfd):
        self.client, self.model, self.capfd = client, model, capfd
        self.printed = ""

    def follow(self, page, adding=None, swapping=None):
        """`adding` has more flags for what a subcommand starts, such as a smaller budget. `swapping` replaces words."""
        for block in blocks(pages=[page]):
            if block.file:
                Path(block.file).write_text(block.text)
            elif block.language == "sh" and not block.not_run:
                for words in block.commands:
                    words = [(swapping or {}).get(word, word) for word in words]
                    starts = not {"report", "show", "answer"}.intersection(words[2:3])
                    self.type([*words, *((adding or {}).get(words[1], "").split() if starts else ())])

    def type(self, command):
        program, *words = [str(Path(word).expanduser()) if word.startswith("~/") else word for word in command]
        if program == "pip":  # the tests install nothing
            return
        if program == "autosci-tui":
            self._wait_to_be_asked(words)
            status = main(self._with_our_model(words))
        else:
            status = subprocess.run(re.sub("'&&'", "&&", shlex.join(command)), shell=True).returncode
        printed = self.capfd.readouterr()
        assert status == 0, f"{command}\n{printed.out}\n{printed.err}"
        self.printed += printed.out

    def _with_our_model(self, words):
        if "--model" not in words or words[(at := words.index("--model")) + 1] == "none":
            return words
        return [*words[:at], *self.model.flags, *words[at + 2 :]]

    def _wait_to_be_asked(self, words):
        match words:
            case ["approve" | "veto", run, node, *_]:
                until_status(self.client, run, int(node), "proposed")
            case ["research", "answer" | "show", study, *_]:
                eventually(lambda: self.client.studies.show(study).state != "running")
