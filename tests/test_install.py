"""The package as a user gets it: built into a wheel, and installed away from this checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("tui", "engine", "store", "themes", "sample_projects")
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", "--no-cache-dir"]


def output_of(*command, **options):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def checkout_files():
    """What is committed or about to be: a new module must not break this test until it is added."""
    listed = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    return [path for path in listed.split("\0") if (ROOT / path).is_file()]


def build_wheel(files, folder):
    """From a copy, because a build leaves files behind, and takes in those that an earlier one left."""
    for path in files:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, folder / path)
    output_of(*PIP, "wheel", "--no-deps", "--no-index", "--no-build-isolation", "--wheel-dir=dist", ".", cwd=folder)
    [wheel] = (folder / "dist").iterdir()
    return wheel


def install(wheel, folder):
    """The new environment borrows our libraries as a plain folder, so our editable install's hook never runs."""
    venv.create(folder, symlinks=True)
    output_of(*PIP, "--python", folder / "bin/python", "install", "--no-deps", "--no-index", "--no-compile", wheel)
    [site_packages] = folder.glob("lib/python*/site-packages")
    libraries = {sysconfig.get_path("purelib"), sysconfig.get_path("platlib")}
    (site_packages / "borrowed.pth").write_text("\n".join(libraries))


@pytest.fixture(scope="module")
def files():
    return checkout_files()


@pytest.fixture(scope="module")
def wheel(files, tmp_path_factory):
    return build_wheel(files, tmp_path_factory.mktemp("source"))


def test_the_wheel_holds_every_file_of_the_packages_and_nothing_else(files, wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if not name.partition("/")[0].endswith(".dist-info")}

    public = {path.replace("engine/public", "autosci") for path in files if path.startswith("engine/public/")}
    assert held == public | {f"autosci/{path}" for path in files if path.partition("/")[0] in PACKAGES}
    assert held >= {
        "autosci/engine/skills/built_in/propose.md",
        "autosci/engine/results/report/report.css",
        "autosci/store/migrations/001_runs.sql",
        "autosci/themes/dark.toml",
        "autosci/tui/app.tcss",
        "autosci/sample_projects/digits/autosci.toml",
        "autosci/sample_projects/digits/digits.csv",
    }


def test_the_installed_demo_runs_from_any_folder_and_off_the_path(wheel, tmp_path, own_client):
    installed, elsewhere = tmp_path / "an environment", tmp_path / "elsewhere"
    install(wheel, installed)
    elsewhere.mkdir()
    for name in ("engine.py", "store.py"):
        (elsewhere / name).write_text(f"raise SystemExit('the {name} of the user was imported')\n")
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    options = {"cwd": elsewhere, "env": {**environment, "PATH": os.defpath}}
    python, command = installed / "bin/python", installed / "bin/autosci-tui"

    imports = "import autosci.types; from autosci import Client"
    places = output_of(python, "-c", f"{imports}; print(*autosci.__path__, sep='\\n')", **options)
    run = json.loads(output_of(command, "demo", "--headless", "--experiments", "1", "--json", **options))

    assert [Path(place).is_relative_to(installed) for place in places.splitlines()] == [True]
    assert (run["state"], run["experiments"]) == ("finished", 1)
    assert [node["status"] for node in run["nodes"]] == ["trusted", "trusted"]
    assert own_client.node(run["id"], 1).executions[0].interpreter == str(python)
    assert sorted(file.name for file in elsewhere.iterdir()) == ["engine.py", "store.py"]


def test_the_demo_confirms_a_gain_and_apply_puts_it_into_the_copy(own_client):
    command, sample = Path(sys.executable).with_name("autosci-tui"), ROOT / "sample_projects/digits/train.py"
    original = sample.read_text()
    # With one worker, the seed fixes every proposal and every result.
    run = json.loads(output_of(command, "demo", "--headless", "--workers", "1", "--experiments", "3", "--json"))
    script = Path(run["project"]) / "train.py"

    assert run["state"] == "finished"
    assert run["nodes"][run["best"]]["confirmed"]
    assert run["best_metric"] < run["baseline_metric"]
    assert run["gain"]["evidence"] == "replicated" and run["gain"]["low"] > 0
    assert script.read_text() == original

    output_of(command, "apply", run["id"])

    assert script.read_text() == own_client.files(run["id"], run["best"]).files["train.py"] != original
    assert sample.read_text() == original
