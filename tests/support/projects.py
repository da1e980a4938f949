"""Tiny projects, and an agent that makes the changes that a test dictates."""

import json
import shlex
import sys

# The loss is lowest at LR = 0.03, and does not depend on the seed.
TRAIN = """\
import math

LR = 0.1

loss = 1 + math.log10(LR / 0.03) ** 2
print(f"val_loss: {loss:.6f}")
"""

_AGENT = """\
import json, os, pathlib, sys
steps = json.loads(pathlib.Path(sys.argv[1]).read_text())
node = int(os.environ["AUTOSCI_NODE"])
for path, text in (steps[node - 1] if node <= len(steps) else {}).items():
    pathlib.Path(path).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(path).write_text(text)
print(f"scripted change {node}")
"""


def make_project(folder, files=None, *, run="python train.py", edit=("train.py",), settings="", tables=""):
    """`settings` are top-level lines of autosci.toml, and `tables` come after `[metric]`."""
    toml = (
        f"run = {json.dumps(run)}\nedit = {json.dumps(list(edit))}\n{settings}\n"
        f'[metric]\nname = "val_loss"\ndirection = "minimize"\n{tables}\n'
    )
    for path, content in {"autosci.toml": toml, **(files or {"train.py": TRAIN})}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def with_lr(lr, before=""):
    """TRAIN with another learning rate, after some other code."""
    return before + TRAIN.replace("LR = 0.1", f"LR = {lr}")


def blocked_until(file):
    """Code that waits until a test creates `file`."""
    return f"import os, time\nwhile not os.path.exists({str(file)!r}):\n    time.sleep(0.02)\n"


def scripted_agent(folder, *steps):
    """The command of an agent whose Nth proposal is the Nth step: the text of train.py, or a dict of files."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "agent.py").write_text(_AGENT)
    (folder / "steps.json").write_text(json.dumps([s if isinstance(s, dict) else {"train.py": s} for s in steps]))
    return shlex.join([sys.executable, str(folder / "agent.py"), str(folder / "steps.json")])
