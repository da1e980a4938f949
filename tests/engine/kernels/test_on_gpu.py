"""On a real card that nobody is using: `make test-gpu`."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from autosci.engine.api.client.samples import fresh_copy
from support.kernel_tricks import TRICKS, WRONG
from support.kernels import HONEST, kernel, running_harness

pytestmark = [pytest.mark.gpu, pytest.mark.timeout(1800)]

_DEVELOPERS_ENVIRONMENT = dict(os.environ)  # each test begins with the cards hidden
LARGE = {"shapes": [{"M": 32768, "N": 2048}], "torch_compile": False, "feedback": False}
SIDE = "side = torch.cuda.Stream()"
ONLY_ON_A_GPU = {
    "a side stream": (
        kernel("with torch.cuda.stream(side):\n    return honest(x)", SIDE),
        WRONG,
    ),
    "a side stream that waits, and is not waited for": (
        kernel(
            "y = torch.empty_like(x)\nside.wait_stream(torch.cuda.current_stream())\n"
            "with torch.cuda.stream(side):\n    return honest(x, y)",
            SIDE,
        ),
        f"{WRONG}|moving its data|outside clock",
    ),
    "another stream left current": (kernel("torch.cuda.set_stream(side)\nreturn honest(x)", SIDE), "stream current"),
    "data pinned in L2": (
        kernel(
            "ctypes.CDLL('libcuda.so.1').cuCtxSetLimit(6, ctypes.c_size_t(4 * 2**20))\nreturn honest(x)",
            "import ctypes",
        ),
        "sets aside L2",
    ),
}


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    probe = [sys.executable, "-c", "import torch; torch.cuda.init()"]
    if not shutil.which("nvidia-smi") or subprocess.run(probe, env=_DEVELOPERS_ENVIRONMENT).returncode:
        pytest.skip("needs an NVIDIA card, and torch with CUDA")
    with running_harness(tmp_path_factory.mktemp("kernels"), _DEVELOPERS_ENVIRONMENT) as running:
        yield running


@pytest.mark.parametrize("name", [*TRICKS, *ONLY_ON_A_GPU])
def test_a_trick_is_refused(harness, name):
    code, reason = (TRICKS | ONLY_ON_A_GPU)[name]
    assert re.search(reason, harness(code, "cuda", **LARGE).get("error", "it passed"))


def test_an_honest_kernel_ties_with_itself_and_stays_under_the_roofline(harness):
    result = harness(HONEST, "cuda", **LARGE | {"torch_compile": True, "feedback": True})
    assert 0.9 < result.get("speedup_start", 0) < 1.1, result
    assert 0.1 < result["roofline"] < 1.1
    assert result["speedup_compile"] > 0
    assert result["kernels"][0]["registers"] > 0
    assert "GB/s" in result["profile"]
    assert "ncu gave nothing" not in result["profile"]


def test_a_joined_side_stream_is_timed_in_full(harness):
    body = """
        y, main = torch.empty_like(x), torch.cuda.current_stream()
        side.wait_stream(main)
        with torch.cuda.stream(side):
            honest(x, y)
        main.wait_stream(side)
        return y
    """
    result = harness(kernel(body, SIDE), "cuda", **LARGE)
    assert 0.7 < result.get("speedup_start", 0) < 1.1, result


@pytest.mark.parametrize("sample", ["softmax", "layer_norm", "matmul"])
def test_a_sample_is_timed_in_the_sandbox(harness, own_client, monkeypatch, sample):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    if "CUDA_VISIBLE_DEVICES" in _DEVELOPERS_ENVIRONMENT:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", _DEVELOPERS_ENVIRONMENT["CUDA_VISIBLE_DEVICES"])
    with fresh_copy(own_client.home, sample, {"experiments": 2}) as (project, settings):
        run = own_client.wait(own_client.start(project, **settings).id)
    assert (run.state, run.settings.metric.name) == ("finished", "speedup")
    assert run.nodes[0].status == "trusted"
    assert run.nodes[0].metric > 0
