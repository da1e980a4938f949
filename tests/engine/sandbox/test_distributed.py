"""Real torch, in jobs that share the host's network."""

import importlib.util
import os
import socket
import sys

import pytest

from autosci.engine.execute.crashes import describe_crash
from autosci.engine.sandbox.environment import PYTHON_HOOK, keeping_hook

TRAIN = """\
import torch, torch.distributed as dist
dist.init_process_group("gloo")
total = sum(batch.sum() for batch in torch.utils.data.DataLoader(torch.ones(8), batch_size=4, num_workers=1))
dist.all_reduce(total)
print("val_loss", total.item() + dist.get_rank())
dist.barrier()
if dist.get_rank():
    raise ValueError("bad shape")
dist.barrier()
"""


@pytest.mark.parametrize(("mechanism", "user"), [("landlock", "root" if os.geteuid() == 0 else "ordinary")])
def test_torchrun_leaves_a_taken_port_alone_labels_ranks_and_its_crash_has_a_cause(machine):
    if importlib.util.find_spec("torch") is None:
        pytest.skip("torch is not installed: pip install '.[torch]'")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        torchrun = f"{sys.executable} -m torch.distributed.run --nproc_per_node 2"
        command = f"PYTHONPATH=. {torchrun} --master_port {taken.getsockname()[1]} train.py"
        ending, log = machine.run(command, files={"train.py": TRAIN}, settings={"network": True})

    assert {"val_loss 16.0", "[rank1]: val_loss 17.0"} <= set(log.splitlines()), log
    assert describe_crash(ending.status, log) == "rank 1: exit status 1: ValueError: bad shape"


@pytest.mark.parametrize(
    ("command", "wanted"),
    [
        ('A=1 PYTHONPATH="a b" python t.py', 'A=1 PYTHONPATH=HOOK:"a b" python t.py'),
        ("cd x && export PYTHONPATH=src; python t.py", "cd x && export PYTHONPATH=HOOK:src; python t.py"),
        ("PYTHONPATH= python t.py --note PYTHONPATH=x", "PYTHONPATH= python t.py --note PYTHONPATH=x"),
    ],
)
def test_a_command_that_sets_the_python_path_keeps_the_hook(command, wanted):
    assert keeping_hook(command, {"PYTHONPATH": str(PYTHON_HOOK)}) == wanted.replace("HOOK", str(PYTHON_HOOK))
