import pytest

from autosci.engine.errors import UsageError
from autosci.engine.project.command import check_holds_no_key, check_runs_in_workspace, find_interpreter
from autosci.engine.secrets import Secrets
from autosci.store.records import Metric, Settings


def check(command, home):
    project = home / "project"
    check_runs_in_workspace(command.format(project=project), project, ["src/net.py", "a.yaml"], {"HOME": str(home)})


@pytest.mark.parametrize(
    "command",
    [
        "python {project}/src/net.py",
        "python '{project}/main.py'",
        "cd {project}/src&&python net.py",
        "cd ~/project; make",
        "bash $HOME/project/go.sh",
        "python main.py --config={project}/a.yaml",
        "PYTHONPATH=lib:{project} python main.py",
    ],
)
def test_a_command_that_would_run_the_checkouts_code_is_refused(tmp_path, command):
    with pytest.raises(UsageError, match="Write the path relative to the project"):
        check(command, tmp_path)


@pytest.mark.parametrize(
    "command",
    [
        "{project}/.venv/bin/python src/net.py --data {project}/data",
        "source {project}/.venv/bin/activate && python $PWD/src/net.py",
        "python /opt/tools/launch.py --note don't",
    ],
)
def test_data_and_tools_may_be_named_by_their_full_path(tmp_path, command):
    check(command, tmp_path)


def test_the_interpreter_is_the_one_that_the_command_names(tmp_path):
    for name in ("python3", "python3.12"):
        (tmp_path / name).touch(mode=0o755)
    environment = {"PATH": str(tmp_path)}
    assert find_interpreter("A=1 python3.12 a.py", tmp_path, environment) == str(tmp_path / "python3.12")
    assert find_interpreter("env/bin/python a.py", tmp_path, environment) == str(tmp_path / "env/bin/python")
    assert find_interpreter("torchrun ./python_model.py", tmp_path, environment) == str(tmp_path / "python3")


def check_keys(**given):
    settings = Settings(**{"run": "true", "edit": ["a"], **given}, metric=Metric(name="a", direction="minimize"))
    check_holds_no_key(settings, Secrets({"HF_TOKEN": "0123456789"}))


@pytest.mark.parametrize(
    "given",
    [
        {"run": "python a.py --token 0123456789"},
        {"focus": ["log in with 0123456789"]},
        {"run": f"OPENAI_API_KEY=sk-proj-{'a1' * 16} python a.py"},
        {"api_base": "http://me:hunter2@localhost/v1"},
    ],
)
def test_settings_that_hold_a_key_are_refused_without_repeating_it(given):
    with pytest.raises(UsageError, match="settings are stored") as refusal:
        check_keys(**given)
    assert not any(key in str(refusal.value) for key in ("0123456789", "a1a1", "hunter2"))


def test_a_name_that_only_begins_like_a_key_is_none():
    check_keys(run="python hf_finetune_llama_3_8b_instruct.py --task-0123456780123456780123 --token $HF_TOKEN")
