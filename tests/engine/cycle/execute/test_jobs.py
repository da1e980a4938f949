import json

from autosci.engine.sandbox.confining.reuse import PER_JOB
from support.projects import make_project, with_lr
from support.runs import outcomes, start_scripted

PRINTS = "import json, os\nprint(json.dumps({name: hash(value) for name, value in os.environ.items()}))\n"


def test_two_executions_differ_only_in_variables_that_let_a_sandbox_be_used_again(client, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "0")
    monkeypatch.setenv("WANDB_RUN_ID", "fixed")
    project = make_project(tmp_path / "project")
    steps = [with_lr(lr, PRINTS) for lr in (0.2, 0.3)]
    run = client.wait(start_scripted(client, tmp_path, *steps, project=project, sandbox={"mechanism": "none"})).id
    logs = (
        client.home.runs / run / "executions" / str(client.node(run, node).executions[0].id) / "log" for node in (1, 2)
    )
    one, other = (json.loads(log.read_text().splitlines()[0]) for log in logs)
    differing = {name for name in one | other if one.get(name) != other.get(name)}
    # Ports are chosen after the layout.
    assert {"AUTOSCI_RESULT", "WANDB_NAME"} <= {name for name in differing if "PORT" not in name} <= PER_JOB


def test_a_path_that_vanishes_while_the_sandbox_starts_fails_no_node(client, tmp_path):
    words = "bwrap: Can't bind mount /tmp/x on /tmp/x: Unable to mount source on destination: No such file or directory"
    mark = str(tmp_path / "once/mark")
    first_try = f"import os, sys\nif not os.path.exists({mark!r}):\n    open({mark!r}, 'w')\n    sys.exit({words!r})\n"
    run = client.wait(
        start_scripted(client, tmp_path, with_lr(0.2, first_try), sandbox={"write": [str(tmp_path / "once")]})
    ).id
    assert outcomes(client, run, 1) == ["interrupted", "ok"]
