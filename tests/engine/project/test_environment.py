import os
import shutil
import sys
import venv

import pytest

from autosci.engine.project.environment import describe_environment, differences, find_python, listed, pinned
from autosci.engine.project.shell import calls_in
from autosci.store.records import Environment
from support.engine import cli, eventually, until_status
from support.projects import make_project, scripted_agent, with_lr


def make_environment(folder, *packages, conda=False):
    venv.create(folder, symlinks=True)
    for package in packages:
        install(folder, package)
    if conda:
        (folder / "conda-meta").mkdir()
        for name in ("cuda-toolkit-12.4.1-h7b8_0", "torch-2.4.0-py311_0"):
            (folder / "conda-meta" / f"{name}.json").write_text("{}")
    return folder


def install(folder, package):
    (next(folder.glob("lib/python*/site-packages")) / f"{package}.dist-info").mkdir()


def program(file, text="#!/bin/sh\n"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o755)


def on_path(*folders):
    return {"PATH": os.pathsep.join([*(str(folder / "bin") for folder in folders), os.defpath])}


def test_a_command_is_followed_into_its_scripts():
    script = (
        '#!/bin/bash\nset -e  # python no.py\nOPT=${1:-adam}\ncd src\npython a.py \\\n  "opt=$OPT" "$@" | tee log\n'
    )
    calls = calls_in("A=1 bash -c 'bash go.sh sgd x=\"a b\"' && echo ';#'", {"go.sh": script}.get)
    assert [(call.words, call.folder) for call in calls][:3] == [
        (("set", "-e"), "."),
        (("python", "a.py", "opt=sgd", "sgd", "x=a b"), "src"),
        (("tee", "log"), "src"),
    ]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("torchrun --nproc-per-node 2 train.py", "mini/envs/lab"),
        ("OMP_NUM_THREADS=1 timeout 1h accelerate launch train.py", "with space"),
        ("deepspeed train.py", "shell"),
        ("conda run --no-capture-output -n lab python train.py -n 3", "mini/envs/lab"),
        ("conda run --name=far python train.py", "elsewhere/far"),
        ("conda run -p ./mini/envs/lab python train.py", "mini/envs/lab"),
        ("source mini/etc/profile.d/conda.sh && conda activate lab && python train.py", "mini/envs/lab"),
        (". 'with space/bin/activate'; python train.py", "with space"),
        ("bash go.sh", "mini/envs/lab"),
        ("$HOME/elsewhere/far/bin/python train.py", "elsewhere/far"),
        ("make train", "shell"),
    ],
)
def test_the_interpreter_is_found_behind_launchers_and_activations(tmp_path, command, expected):
    for name in ("shell", "mini/envs/lab", "elsewhere/far", "with space"):
        program(tmp_path / name / "bin/python")
        (tmp_path / name / "conda-meta").mkdir()
    program(tmp_path / "mini/bin/conda")
    program(tmp_path / ".conda/environments.txt", f"{tmp_path}/elsewhere/far\n")
    program(tmp_path / "go.sh", "torchrun train.py\n")
    program(tmp_path / "shell/bin/torchrun", f"#!{tmp_path}/mini/envs/lab/bin/python\n")
    program(tmp_path / "shell/bin/deepspeed", "#!/usr/bin/env python\n")
    long = f"#!/bin/sh\n'''exec' \"{tmp_path}/with space/bin/python\" \"$0\" \"$@\"\n' '''\n"
    program(tmp_path / "shell/bin/accelerate", long)
    variables = {**on_path(tmp_path / "shell", tmp_path / "mini"), "HOME": str(tmp_path)}
    assert find_python(command, tmp_path, variables).python == str(tmp_path / expected / "bin/python")


def test_the_digest_follows_the_packages_and_not_their_place(tmp_path):
    one, two = (make_environment(tmp_path / name, "Scikit_Learn-1.5.0") for name in ("one", "two"))
    first, second = (describe_environment("python a.py", tmp_path, on_path(folder)) for folder in (one, two))
    assert (first.kind, first.version, first.packages) == ("venv", sys.version.split()[0], {"scikit-learn": "1.5.0"})
    assert first.digest == second.digest
    install(two, "einops-0.8.0")
    assert describe_environment("python a.py", tmp_path, on_path(two)).digest != first.digest


def test_a_conda_environment_is_found_again_from_a_shell_without_conda(tmp_path):
    lab = make_environment(tmp_path / "mini/envs/lab", "torch-2.4.0", conda=True)
    program(tmp_path / "mini/bin/conda")
    command, other = "conda run -n lab python a.py", on_path(make_environment(tmp_path / "other"))
    first = describe_environment(command, tmp_path, on_path(tmp_path / "mini"))
    assert (first.kind, first.packages) == ("conda", {"conda:cuda-toolkit": "12.4.1", "torch": "2.4.0"})

    variables, news = pinned(first, command, tmp_path, other)
    assert shutil.which("conda", path=variables["PATH"]) == str(tmp_path / "mini/bin/conda")
    assert len(news) == 1 and f"keeps the interpreter that it began with, {lab}/bin/python" in news[0]

    variables, news = pinned(first, command, tmp_path, on_path(tmp_path / "mini"))
    assert (variables["CONDA_ENVS_PATH"], news) == (str(lab.parent), [])

    shutil.rmtree(lab)
    variables, news = pinned(first, command, tmp_path, other)
    assert variables["PATH"] == other["PATH"]
    assert f"is now {tmp_path}/other/bin/python, but" in news[0] and "torch removed" in news[1]


def test_what_is_said_of_packages_is_bounded():
    packages = {f"a{number}": "1.0" for number in range(5000)} | {"torch": "2.4", "nvidia-cublas": "12"}
    text = listed(Environment(python="python", version="3.11.7", packages=packages))
    assert text.startswith("Python 3.11.7, with torch 2.4, ") and "nvidia" not in text and len(text) < 3000
    assert differences({"torch": "2.3"}, packages).startswith("torch 2.3 -> 2.4, a0 1.0 added")
    assert differences({}, packages).endswith("and 4996 more")


def test_a_run_keeps_its_python_and_warns_of_changed_packages(client, tmp_path, monkeypatch):
    first, other = make_environment(tmp_path / "first", "torch-2.4.0"), make_environment(tmp_path / "other")
    monkeypatch.setenv("PATH", on_path(first)["PATH"])
    checks = f"import sys\nassert sys.prefix == {str(first)!r}\n"
    agent = scripted_agent(tmp_path / "agent", with_lr(0.2, before=checks))
    agent = f"grep -q 'with torch 2.4.0' $AUTOSCI_BRIEF && {agent}"
    run = client.start(make_project(tmp_path / "p"), agent_command=agent, experiments=1, review=True).id
    until_status(client, run, 1, "proposed")

    install(first, "einops-0.8.0")
    assert "einops 0.8.0 added" in eventually(lambda: client.snapshot(run).run.warnings.get("environment"))

    client.stop(run)
    client.adjust(run, review=False)
    said = cli("resume", run, env=on_path(other)).stderr
    assert f"keeps the interpreter that it began with, {first}/bin/python, not this shell's {other}" in said
    assert "Packages have changed since the run began: einops 0.8.0 added" in said
    client.wait(run)
    (execution,) = client.node(run, 1).executions
    assert (execution.outcome, execution.interpreter) == ("ok", str(first / "bin/python"))
    assert client.snapshot(run).setup.environment.digest in cli("report", run).stdout

    # The packages are as they were, but some of its results come from the time between.
    shutil.rmtree(next(first.rglob("einops*")))
    again = client.wait(client.start(tmp_path / "p", experiments=0).id)
    assert (again.conditions, again.reuse) == (client.show(run).conditions, None)
