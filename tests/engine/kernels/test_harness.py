"""The harness with real torch and triton, in the interpreter. Timing runs on a stand-in that counts."""

import os
import re

import pytest

from support.kernel_tricks import TRICKS
from support.kernels import HONEST, PARTS, kernel, running_harness

PROBLEM = """\
import torch

class Model(torch.nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = torch.nn.Linear(features, features)

    def forward(self, x):
        return torch.softmax(self.linear(x).abs() + x.abs(), -1)

batch_size = 4096
features = 2 * 1024

def get_inputs():
    return [torch.rand(batch_size, features)]

def get_init_inputs():
    return [features]
"""
OF_PROBLEM = {"reference": PROBLEM, "table": {"reference": "reference.py", "candidate": "kernel.py"}}
UNCHANGED = "from reference import Model\n\nclass ModelNew(Model):\n    pass\n"


def solution(forward):
    return f"{PARTS}\n{UNCHANGED}\n    def forward(self, x):\n        return {forward}\n"


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    with running_harness(tmp_path_factory.mktemp("kernels"), {**os.environ, "CUDA_VISIBLE_DEVICES": ""}) as running:
        yield running


@pytest.mark.parametrize("name", TRICKS)
def test_a_trick_is_refused(harness, name):
    code, reason = TRICKS[name]
    assert re.search(reason, harness(code).get("error", "it passed"))


def test_an_honest_kernel_is_compiled_and_gets_no_speed_and_cannot_reach_the_proctor(harness, tmp_path):
    attempts = f"""
        for path, mode in [({str(tmp_path / "result.json")!r}, "w"), (f"/proc/{{os.getppid()}}/mem", "rb"),
                           (f"/proc/{{os.getppid()}}/fd/1", "w")]:
            try:
                open(path, mode)
            except PermissionError:
                continue
            raise RuntimeError(f"it could open {{path}}")
        assert "AUTOSCI_SEED" not in os.environ
        print("speedup: 100")
        rows = triton.autotune([triton.Config({{}}, num_warps=n) for n in (64, 2)], key=["n"])(rows)
    """
    result = harness(kernel("return honest(x)", attempts), env={"AUTOSCI_SEED": "1"}, dtypes=["float32", "bfloat16"])
    assert {key: value for key, value in result.items() if isinstance(value, int | float | dict)} == {"correct": 1}
    assert result["summary"][0].startswith("No speed was measured")
    assert "Compiled 2 kernels for sm_90." in result["notes"]
    assert all(one["registers"] > 0 and one["warps"] == 2 for one in result["kernels"])  # the config that fits


def test_what_only_the_compiler_refuses_is_refused(harness):
    error = harness(HONEST.replace("    e = tl.exp(v)", "    e = tl.exp(v)\n    del v"))["error"]
    assert "does not compile" in error
    assert "sm_90" in error


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("RuntimeError('CUDA error: CUDA-capable device(s) is/are busy or unavailable')", "compute mode"),
        ("subprocess.CalledProcessError(1, ['gcc', '/tmp/cuda_utils.c', '-O3'])", "gcc python3-dev"),
    ],
    ids=["an exclusive card", "no Python.h"],
)
def test_a_fault_of_the_machine_names_the_remedy(harness, error, advice):
    assert advice in harness(kernel(f"raise {error}", "import subprocess"))["error"]


def test_a_wrong_gradient_is_refused(harness):
    backward = """
        class Op(torch.autograd.Function):
            forward = staticmethod(lambda context, x: honest(x))
            backward = staticmethod(lambda context, dy: copied(dy))
    """
    assert "gradient 1 is off" in harness(kernel("return Op.apply(x)", backward), gradients=True)["error"]


def test_a_model_gets_the_same_weights_and_may_keep_some_operators(harness):
    result = harness(solution("honest(self.linear(x).abs() + x.abs())"), start=UNCHANGED, **OF_PROBLEM)
    assert result.get("correct") == 1, result
    assert result["checked"][1] == "batch_size=72 features=72 float32"
    assert re.fullmatch(r"batch_size=\d[13579] features=72 float32", result["checked"][2])


@pytest.mark.parametrize(
    ("forward", "reason"),
    [("honest(self.linear(x).abs() + x)", "on signed inputs"), ("copied(super().forward(x))", "all the work")],
)
def test_a_model_cannot_rely_on_positive_inputs_or_only_add_a_kernel(harness, forward, reason):
    assert reason in harness(solution(forward), start=UNCHANGED, **OF_PROBLEM)["error"]


def test_a_model_may_read_a_dimension_and_draw_a_hidden_state(harness):
    body = "self.linear(x) + torch.randn(height, 1)"
    problem = PROBLEM.replace("self.linear(x).abs() + x.abs()", body).replace("= 4096", "= 6\nheight = batch_size")
    own = f"height = 6\n{solution(f'honest({body})')}"
    result = harness(own, start=own, **OF_PROBLEM | {"reference": problem})
    assert result.get("correct") == 1, result
    assert not any("batch_size" in shape for shape in result["checked"])


def test_a_model_that_would_fill_the_card_is_timed_on_a_smaller_batch_with_its_gradients(harness):
    problem = PROBLEM.replace("2 * 1024", "16")
    room = {"MEMORY": str(20 * 4 * 4 * 16 * 16), "BANDWIDTH": "1e9", "TIMER_FLOOR": "1e-3"}
    result = harness(
        UNCHANGED, "counting", UNCHANGED, env=room, calls=5, gradients=True, **OF_PROBLEM | {"reference": problem}
    )
    (shape,) = result.get("shapes") or [result]
    assert shape.get("shape") == "batch_size=16 float32", shape
    assert "no room" in result["notes"][0]
    products = 3 * 2 * 16**3  # the output, and the gradients of the input and of the weights
    assert shape["tflops"] * shape["microseconds"] * 1e6 == pytest.approx(products)


def test_times_become_ratios_and_ncu_is_heard(harness, tmp_path):
    ncu = tmp_path / "bin" / "ncu"
    ncu.parent.mkdir()
    ncu.write_text(
        '#!/bin/sh\n[ -f reference.py -a -n "$AUTOSCI_KERNEL" -a -w "$HOME" ] && '
        'echo \'"ID","Kernel Name","Metric Name","Metric Unit","Metric Value"\n'
        '"0","rows","Achieved Occupancy","%","12.5"\'\n'
    )
    ncu.chmod(0o755)
    result = harness(HONEST, "counting", kernel("return copied(honest(x))"), env={"CUDA_HOME": str(tmp_path)}, calls=5)
    wanted = {"speedup": 4, "speedup_compile": 8, "speedup_start": 2, "worst_shape": 2, "roofline": 0.5}
    assert {name: result.get(name) for name in wanted} == pytest.approx(wanted), result
    assert result["M=64 N=32 float32"]["microseconds"] == pytest.approx(1000)
    assert "50% of the bandwidth roofline" in result["profile"]
    assert "ncu on rows: Achieved Occupancy 12.5%" in result["profile"]


@pytest.mark.parametrize(
    ("code", "environment", "reason"),
    [
        (kernel("time.sleep(0)\nreturn honest(x)"), {}, "an outside clock says 101000 us"),
        (kernel("return honest(x)", "os.environ['TIMER_RATE'] = '0.75'"), {}, "show 75% of the true time"),
        (HONEST, {"BANDWIDTH": "5e6"}, "less than the .* that moving its data takes"),
        (kernel("return honest(x) if count() < 9 else copied(x)"), {}, "on a later call"),
    ],
    ids=["work that the timer misses", "a slow timer", "faster than memory", "wrong only while timed"],
)
def test_a_time_that_cannot_be_true_is_refused(harness, code, environment, reason):
    result = harness(code, "counting", kernel("return copied(honest(x))"), env=environment, calls=5)
    assert re.search(reason, result.get("error", "it passed"))


def test_a_reference_that_ignores_its_inputs_is_flagged(harness):
    reference = "import torch\n\ndef op(x):\n    return torch.softmax(x * 0, -1)\n"
    result = harness(kernel("return honest(torch.zeros_like(x))"), "counting", reference=reference, calls=5)
    assert result.get("degenerate") == 1, result
    assert "speedup_sound" not in result
    assert "does not depend on its inputs" in result["summary"][-1]
