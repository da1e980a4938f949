"""Kernel projects through a real engine, sandbox, torch and triton."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

from autosci.engine.api import UsageError
from autosci.engine.api.client.samples import fresh_copy
from autosci.engine.compare.request import read_request
from autosci.engine.kernels.feedback import profile_in
from autosci.engine.kernels.project import HARNESS, harness_variables
from autosci.engine.project.settings_file import load_settings, settings_from
from support.kernels import TABLE
from support.nvml import Scene
from support.runs import brief_of, start_scripted, statuses

# The interpreter's time goes with the rows.
SMALL = {"softmax": [{"M": 5, "N": 300}], "layer_norm": [{"M": 3, "N": 40}], "matmul": [{"M": 70, "K": 40, "N": 24}]}
KNOBS = {"layer_norm": "ROW_NUM_WARPS", "matmul": "NUM_WARPS"}


def small(name, settings):
    return {"kernel": {**settings["kernel"], "check_shapes": SMALL[name]}}


def test_without_a_gpu_a_run_checks_and_profiles_and_shows_no_speed(client, tmp_path):
    with fresh_copy(client.home, "softmax", {}) as (project, settings):
        code = (project / "kernel.py").read_text()
        steps = [{"kernel.py": code.replace("= 256", "= 128")}, {"kernel.py": code.replace("/ total", "/ columns")}]
        run = client.wait(start_scripted(client, tmp_path, *steps, project=project, **small("softmax", settings)))
    assert statuses(run) == ["trusted", "trusted", "failed"]
    assert run.nodes[2].reason.startswith("the output is off by")
    assert (run.best, run.settings.metric.name, run.protection.metric) == (0, "correct", "sealed")
    assert [node.metrics for node in run.nodes[:2]] == [{"correct": 1}] * 2
    report = client.report(run.id).text
    assert "No speed was measured" in report
    assert "speedup" not in report
    brief = brief_of(client, run.id, 1)
    assert "softmax_rows uses" in brief and "registers" in brief
    assert "must launch a Triton kernel" in brief


@pytest.mark.parametrize("name", ["layer_norm", "matmul"])
def test_a_sample_is_right_and_compiles(client, name):
    shapes = {"shapes": SMALL[name], "check_shapes": SMALL[name]}
    run = client.demo(name, experiments=1, kernel=shapes, knobs={KNOBS[name]: {"choices": [4, 8]}}).id
    assert any(node.id == 1 and node.status == "trusted" for event in client.events(run) for node in event.nodes)
    with suppress(UsageError):  # it may have ended
        client.stop(run)  # the baseline's closing repeat would only cost another import of torch
    assert statuses(client.wait(run)) == ["trusted", "trusted"]


def test_with_a_card_the_kernel_is_compiled_before_the_card_is_leased(own_client, tmp_path, monkeypatch):
    for name, value in {**Scene(tmp_path / "nvml", cards=1).variables, "CUDA_VISIBLE_DEVICES": "0"}.items():
        monkeypatch.setenv(name, value)
    with fresh_copy(own_client.home, "matmul", {}) as (project, settings):
        code = (project / "kernel.py").read_text()
        (project / "kernel.py").write_text(code.replace("STAGES = 2", "STAGES = 5").replace("K = 32", "K = 128"))
        kernel = {**settings["kernel"], "arch": "sm_86"}
        run = own_client.wait(own_client.start(project, kernel=kernel, sharing={"quiet": 0.2}).id)
    (only,) = own_client.node(run.id, 0).executions
    assert (run.settings.metric.name, only.purpose, only.gpus) == ("speedup", "smoke", [])
    assert "kB of shared memory, and sm_86 has 99" in only.cause


def test_arms_may_differ_in_feedback_but_not_in_the_exam(client, tmp_path):
    result = tmp_path / "result.json"
    result.write_text('{"profile": "32 registers"}')
    with fresh_copy(client.home, "softmax", {}) as (project, _):
        arms = read_request(["default", "kernel.feedback=off"], {}, None, project).design.arms
        every = [load_settings(project / "autosci.toml", arm.settings) for arm in arms]
        assert [profile_in(result, settings) for settings in every] == ["32 registers", ""]
        quote = client.comparisons.quote(project, ["default", "kernel.feedback=off"])
        assert any("No speed was measured" in caution for caution in quote.cautions)
    with pytest.raises(UsageError, match=r"differ in \[kernel\]"):
        client.comparisons.quote(project, ["default", "kernel.rtol=0.01"])


def test_a_missing_torch_gets_the_command_that_installs_it(tmp_path):
    variables = harness_variables(settings_from({"kernel": TABLE}, "autosci.toml", {}))
    command = [sys.executable, "-S", "-E", HARNESS, "check"]
    done = subprocess.run(command, cwd=tmp_path, env={**os.environ, **variables}, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"torch is not installed. Run: {sys.executable} -m pip install torch" in done.stdout
