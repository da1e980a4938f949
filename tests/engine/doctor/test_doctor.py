"""`doctor`, as a user runs it."""

import os
import shlex
import subprocess
import sys

import pytest

from support.engine import cli, cli_json
from support.model_server import ModelServer
from support.nvml import NOT_SUPPORTED, VERSION_MISMATCH, build_nvml
from support.projects import make_project

KEY = "sk-doctor-0123456789abcdefghij"


def about(checkup, area, *levels):
    found = [one for one in checkup["findings"] if one["area"] == area and one["level"] in levels]
    return " ".join(f"{one['text']} {one['advice']}" for one in found)


def test_a_sound_machine_passes_and_the_text_fits_the_terminal(client, tmp_path):
    done = cli("doctor", cwd=make_project(tmp_path), env={"COLUMNS": "80"})

    lines = done.stdout.splitlines()
    assert (done.returncode, lines[-1].startswith("Nothing would make a run fail.")) == (0, True)
    areas = [line.split()[0] for line in lines[:-2] if line[0] != " "]
    assert areas == ["project", "GPUs", "sandbox", "disk", "engine", "logout", "model", "Slurm"]
    assert [line for line in lines if len(line) > 80 and len(line[15:].split()) > 1] == []


def test_cards_their_users_and_refused_queries_are_told(client, tmp_path):
    cards = build_nvml(tmp_path / "nvml", 3, [(1, os.getpid(), 8 << 30)], {("power", 0): NOT_SUPPORTED})
    project = make_project(tmp_path / "project", settings="gpus = 3")

    checkup = cli_json("doctor", project, env={**cards, "CUDA_VISIBLE_DEVICES": "0,1,7"}, status=1)

    assert "needs 3 GPUs, but 2 can be used" in about(checkup, "GPUs", "failure")
    assert "CUDA_VISIBLE_DEVICES=0,1,7 selects 2 cards" in about(checkup, "GPUs", "warning")
    assert f"(pid {os.getpid()})" in about(checkup, "GPUs", "warning")
    assert "withholds the power of card 0" in about(checkup, "GPUs", "note")


def test_it_works_where_the_engine_cannot_start_and_only_real_failures_count(tmp_path):
    (tmp_path / "store.duckdb").write_text("my thesis\n" * 1000)
    driver = build_nvml(tmp_path / "nvml", failures={"init": VERSION_MISMATCH})

    checkup = cli_json("doctor", cwd=tmp_path, env={**driver, "AUTOSCI_HOME": str(tmp_path)}, status=1)

    assert [one["area"] for one in checkup["findings"] if one["level"] == "failure"] == ["engine"]
    assert "left as it is" in about(checkup, "engine", "failure") and "reboot" in about(checkup, "GPUs", "warning")


def test_a_wrong_project_file_is_a_finding_and_a_wrong_path_a_wrong_call(client, tmp_path):
    checkup = client.doctor(make_project(tmp_path, settings="workers = 0"))

    assert not checkup.ok and "workers" in about(checkup.model_dump(), "project", "failure")
    assert "does not exist" in cli_json("doctor", tmp_path / "nowhere", status=2)["error"]


def test_a_full_scratch_disk_is_found_by_writing_to_it(client, tmp_path):
    client.runs()
    unshare = "unshare --mount" if os.getuid() == 0 else "unshare --user --map-root-user --mount"
    mount = f"mount -t tmpfs -o size=1m none {tmp_path}"
    if subprocess.run(f"{unshare} {mount}", shell=True, capture_output=True).returncode:
        pytest.skip("a small disk needs a mount namespace")
    script = f"{mount} && {sys.executable} -P -m autosci.tui.cli doctor --scratch {tmp_path}/new"

    done = subprocess.run(f"{unshare} sh -c {shlex.quote(script)}", shell=True, capture_output=True, text=True)

    assert done.returncode == 1 and "No space left on device" in " ".join(done.stdout.split())


def test_a_model_is_asked_once_and_its_price_and_key_are_checked(client, tmp_path):
    with ModelServer(lambda _: "OK", key=KEY) as server:
        flags = ["doctor", "--model", "openai/scripted", "--api-base", server.api_base]
        unpriced = cli_json(*flags, cwd=tmp_path, env={"OPENAI_API_KEY": KEY})
        assert server.hits == 1
        refused = cli(*flags, cwd=tmp_path, env={"OPENAI_API_KEY": f"{KEY}-wrong"})

    assert "[prices]" in about(unpriced, "model", "warning")
    assert refused.returncode == 1 and "OPENAI_API_KEY" in refused.stdout and KEY not in refused.stdout


def test_slurm_is_asked_whether_it_would_take_the_job(client, slurm, tmp_path):
    wrong = make_project(tmp_path / "wrong", settings='backend = "slurm"', tables='[slurm]\npartition = "nowhere"')

    assert "accepts" in about(cli_json("doctor", "--backend", "slurm", cwd=tmp_path), "Slurm", "ok")
    assert "nowhere" in about(cli_json("doctor", wrong, status=1), "Slurm", "failure")
    assert not slurm.jobs()
