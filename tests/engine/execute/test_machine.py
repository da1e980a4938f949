"""The monitor, through the real pynvml binding. A process loads NVML once, so each scene gets its own."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from autosci.engine.execute.machine import MachineMonitor
from autosci.store.records import Gpu, GpuProcess, Machine
from support import nvml
from support.nvml import build_nvml, card_uuid

PROBE = """
import json, sys
from autosci.engine.execute.machine import MachineMonitor
monitor = MachineMonitor()
assert "pynvml" not in sys.modules
usable = [monitor.usable_gpus(environment) for environment in json.loads(sys.argv[1])]
print(json.dumps([monitor.sample().model_dump(), usable]))
"""
NO_SUCH_PID = 2**22 + 1


def probe(variables, environments=({},)):
    command = [sys.executable, "-c", PROBE, json.dumps(environments)]
    machine, usable = json.loads(subprocess.check_output(command, env=os.environ | variables))
    return Machine.model_validate(machine), usable


def test_cards_are_described_with_their_processes(tmp_path):
    jobs = [(1, os.getpid(), 2**30), (1, NO_SUCH_PID, None)]
    machine, _ = probe(build_nvml(tmp_path, processes=jobs))

    idle, busy = machine.gpus
    assert machine.gpu_problem is None
    assert (idle.utilisation, idle.memory_used, idle.processes) == (0, 0, [])
    assert busy == Gpu(
        uuid=card_uuid(1),
        index=1,
        name="Stand-in GPU 1",
        utilisation=100,
        memory_used=2**30,
        memory_total=nvml.MEMORY_TOTAL,
        temperature=41,
        power_watts=70.5,
        joules=busy.joules,
        processes=[
            GpuProcess(pid=os.getpid(), memory=2**30, user=psutil.Process().username(), utilisation=90),
            GpuProcess(pid=NO_SUCH_PID, memory=None, user=None, utilisation=90),
        ],
    )


def test_a_share_that_cannot_be_true_is_unknown(tmp_path):
    scene = nvml.Scene(tmp_path, cards=1)
    scene.put(0, os.getpid(), utilisation=30)
    scene.put(0, NO_SUCH_PID, utilisation=1_869_762_592)
    machine, _ = probe(scene.variables)

    assert [process.utilisation for process in machine.gpus[0].processes] == [30, None]


def test_a_refused_query_blanks_only_its_own_fields(tmp_path):
    blanked = {
        "name": {"name"},
        "utilisation": {"utilisation"},
        "memory": {"memory_used", "memory_total"},
        "temperature": {"temperature"},
        "power": {"power_watts"},
        "processes": {"processes"},
        "energy": {"joules"},
        "memory_v2": set(),
        "uuid": set(),
    }
    failures = {(query, card): nvml.NOT_SUPPORTED for card, query in enumerate(blanked)}
    machine, _ = probe(build_nvml(tmp_path, cards=len(blanked), failures=failures))

    assert [{field for field, value in gpu if value is None} - {"obstacle"} for gpu in machine.gpus] == [
        *blanked.values()
    ]
    assert machine.gpus[7].memory_used == nvml.MEMORY_RESERVED
    assert machine.gpus[8].uuid == "8"


def test_a_lost_card_leaves_the_others_their_indices(tmp_path):
    variables = build_nvml(tmp_path, cards=3, failures={("handle", 1): nvml.GPU_IS_LOST})
    machine, usable = probe(variables, [{}, {"CUDA_VISIBLE_DEVICES": "2"}])

    assert [gpu.index for gpu in machine.gpus] == [0, 2]
    assert usable == [[card_uuid(0), card_uuid(2)], [card_uuid(2)]]


@pytest.mark.parametrize(
    ("scene", "problem"),
    [
        ({"failures": {"init": nvml.DRIVER_NOT_LOADED}}, "not loaded"),
        ({"failures": {"init": nvml.VERSION_MISMATCH}}, "reboot"),
        ({"failures": {"count": nvml.GPU_IS_LOST}}, "GPU is lost"),
        ({"failures": {"handle": nvml.NO_PERMISSION}}, "can be opened"),
        ({"cards": 0}, "no card"),
    ],
)
def test_without_cards_the_sample_says_why(tmp_path, scene, problem):
    machine, usable = probe(build_nvml(tmp_path, **scene), [{}, {"CUDA_VISIBLE_DEVICES": "0"}])

    assert problem in machine.gpu_problem
    assert (machine.gpus, usable) == ([], [[], []])
    assert machine.memory_total > 0


def test_cuda_visible_devices_selects_cards_as_cuda_does(tmp_path):
    selections = {
        "2,3": [2, 3],
        "3, 0": [3, 0],
        "1,1,0,": [1, 0],
        "": [],
        "-1": [],
        "NoDevFiles": [],
        "0,-1,1": [0],
        "1,9,2": [1],
        card_uuid(2): [2],
        f"{card_uuid(3)[:8]},1": [3, 1],
        "GPU-ab": [],  # fits every card
        "GPU-ffff": [],
    }
    environments = [{"CUDA_VISIBLE_DEVICES": text} for text in [*selections, "MIG-5c89852c"]]
    # The monitor's own variable must not count: each run brings its caller's environment.
    variables = build_nvml(tmp_path, cards=4) | {"CUDA_VISIBLE_DEVICES": "0"}
    _, (unset, *selected, mig) = probe(variables, [{}, *environments])

    assert unset == [card_uuid(index) for index in range(4)]
    assert selected == [[card_uuid(index) for index in indices] for indices in selections.values()]
    assert mig == ["MIG-5c89852c"]


def test_this_machine_is_sampled_from_any_thread_with_or_without_a_driver():
    monitor = MachineMonitor()
    with ThreadPoolExecutor(2) as pool:
        samples = [future.result() for future in [pool.submit(monitor.sample) for _ in range(2)]]

    for machine in samples:
        assert bool(machine.gpus) != bool(machine.gpu_problem)
        assert 0 <= machine.cpu_percent <= 100
        assert machine.cpu_count >= 1
        assert 0 < machine.memory_used <= machine.memory_total


@pytest.mark.gpu
def test_a_real_card_is_described_and_can_be_selected():
    monitor = MachineMonitor()
    machine = monitor.sample()
    if not machine.gpus:
        pytest.skip(f"needs an NVIDIA card: {machine.gpu_problem}")

    gpu = machine.gpus[0]
    assert gpu.uuid.startswith("GPU-")
    assert gpu.name
    assert gpu.memory_total is None or 0 <= gpu.memory_used <= gpu.memory_total
    assert monitor.usable_gpus({"CUDA_VISIBLE_DEVICES": str(gpu.index)}) == [gpu.uuid]
