"""Projects that are run by the real uv, with a package from a local folder."""

import os
import subprocess
import sys
import zipfile

import pytest

from support.projects import make_project, scripted_agent

MODEL = "LOSS = {}\n"
TRAIN = 'import tiny_lib\nfrom lab import model\nprint("val_loss:", tiny_lib.FLOOR + model.LOSS)\n'
PYPROJECT = """\
[project]
name = "lab"
version = "0.1.0"
requires-python = ">=3.11"
dependencies = ["tiny-lib"]

[build-system]
requires = ["uv_build"]
build-backend = "uv_build"
"""
INLINE = '# /// script\n# dependencies = ["tiny-lib==1.2"]\n# ///\nimport sys\nsys.path.insert(0, "src")\n'


@pytest.fixture(autouse=True)
def _local_packages(tmp_path, monkeypatch):
    (tmp_path / "wheels").mkdir()
    with zipfile.ZipFile(tmp_path / "wheels/tiny_lib-1.2-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny_lib.py", "FLOOR = 10\n")
        wheel.writestr("tiny_lib-1.2.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny-lib\nVersion: 1.2\n")
        wheel.writestr("tiny_lib-1.2.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny_lib-1.2.dist-info/RECORD", "")
    for name in [name for name in os.environ if name.startswith("UV_") or name == "VIRTUAL_ENV"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_PYTHON_INSTALL_DIR", str(tmp_path / "pythons"))
    (tmp_path / "uv.toml").write_text(f'no-index = true\nfind-links = ["{tmp_path}/wheels"]\n')
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))


def state_of(folder):
    return {
        path: (path.lstat().st_mtime_ns, path.lstat().st_size)
        for path in folder.rglob("*")
        if "site-packages" not in path.name and "__pycache__" not in path.parts
    }


@pytest.mark.parametrize(
    ("script", "first", "kind", "version"),
    [
        (TRAIN, "sync", "venv", "1.2"),
        (TRAIN, "lock", "uv", "1.2"),
        (TRAIN, None, "uv", ""),
        (INLINE + TRAIN, None, "uv", "1.2"),
        (INLINE + TRAIN, "sync", "uv", "1.2"),
    ],
    ids=["with a venv", "with a lock file", "with neither", "inline metadata", "inline metadata beside a venv"],
)
def test_a_change_of_the_projects_own_package_is_run_and_applied(client, tmp_path, script, first, kind, version):
    files = {"train.py": script, "pyproject.toml": PYPROJECT, "src/lab/__init__.py": ""}
    files["src/lab/model.py"] = MODEL.format(2)
    project = make_project(tmp_path / "lab", files, run="uv run --offline train.py", edit=["src/lab/model.py"])
    if first:
        subprocess.run(["uv", first, "--offline", "--quiet"], cwd=project, check=True)
    before = state_of(project)

    agent = scripted_agent(tmp_path / "agent", {"src/lab/model.py": MODEL.format(1)})
    report = client.wait(client.start(project, agent_command=agent, experiments=1, deterministic=True).id)

    assert (report.baseline_metric, report.best_metric) == (12, 11), (report.stop_reason, report.nodes[-1].reason)
    environment = client.snapshot(report.id).setup.environment
    assert (environment.kind, environment.version) == (kind, sys.version.split()[0])
    assert environment.packages["tiny-lib"] == version
    assert state_of(project) == before
    assert client.apply(report.id).files == ["src/lab/model.py"]
