import json

from autosci.engine.sandbox.reuse import PER_JOB
from support.projects import make_project, with_lr
from support.runs import start_scripted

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
