"""The cause of a crash, from what the real Hydra prints."""

import subprocess
import sys

import pytest

from autosci.engine.execute.crashes import describe_crash

SCRIPT = """\
import hydra

@hydra.main(version_base=None, config_path=".", config_name="config")
def main(config):
    print("Could not find a cache, so it is built.", flush=True)
    hydra.utils.instantiate(config.model)
    raise ValueError("the script's own")

main()
"""


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("lrr=3", "Could not override 'lrr'. To append to your config use +lrr=3"),
        ("optim=nope", "In 'config': Could not find 'optim/nope'"),
        ("lr", "Error parsing override 'lr' missing EQUAL at '<EOF>'"),
        ("+model.x=1", "Error in call to target 'builtins.object': TypeError('object() takes no arguments')"),
        ("lr=2", "ValueError: the script's own"),
    ],
)
def test_hydras_first_line_is_the_cause(tmp_path, override, cause):
    (tmp_path / "train.py").write_text(SCRIPT)
    (tmp_path / "config.yaml").write_text("defaults: [_self_, optim: sgd]\nlr: 1\nmodel: {_target_: builtins.object}")
    (tmp_path / "optim").mkdir()
    (tmp_path / "optim/sgd.yaml").write_text("momentum: 0.9")
    command = [sys.executable, "train.py", override]
    done = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env={})
    assert describe_crash(done.returncode, done.stdout) == f"exit status 1: {cause}"
