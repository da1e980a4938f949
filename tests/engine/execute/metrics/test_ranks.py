"""Interleaved ranks: whose values are read, and whose error is named."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.execute.crashes import describe_crash
from autosci.engine.execute.metrics.reader import LogReader
from autosci.store.records import Metric

STYLES = [
    "[rank{r}]: val_loss: {v}",
    "[default{r}]:val_loss={v}",
    "[default{r}]:[rank{r}]: val_loss {v}",
    "[Rank {r}] epoch 3 val_loss {v}",
    "[2026-01-02 10:00:00][train][INFO] - [rank: {r}] val_loss {v}",
    "val_loss {v} [rank {r}/4]",
    "rank={r} val_loss={v}",
    "val_loss={v} rank={r}",
    "Rank {r}: val_loss = {v}",
    '{{"local_rank": {r}, "val_loss": {v}}}',
    " {r}: val_loss: {v}",
]


def values(log, name="val_loss", command="srun -n 4 --label python train.py"):
    reader = LogReader(Metric(name=name, direction="minimize"), command)
    reader.feed(log.encode())
    reader.finish()
    return [value for _, value in reader.curves.get(name, [])]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(STYLES), st.permutations([0, 0, 0, 1, 1, 1, 2, 3]))
def test_only_rank_zero_is_read_in_any_order(style, ranks):
    log = "\n".join(style.format(r=rank, v=step + 0.5) for step, rank in enumerate(ranks))

    assert values(log) == [step + 0.5 for step, rank in enumerate(ranks) if rank == 0]


@pytest.mark.parametrize(
    ("log", "wanted"),
    [
        ("[rank0]: val_loss: 0.5[rank1]: val_loss: 0.9\n\n", [0.5]),
        ("[Rank 1] val_loss: 0.9[Rank 0] val_loss: 0.5\n\n", [0.5]),
        ("val_loss: 0.5[rank1]: val_loss: nan\n", [0.5]),
        ("rank=1 val_loss=0.9rank=0 val_loss=0.5\n", [0.5]),
        ("val_loss=0.5 rank=0val_loss=0.9 rank=1\n", [0.5]),
        ("val_loss: 0.5\nval_loss: 0.9\n", [0.5, 0.9]),
        ("[rank0]: ready\n[rank3]: val_loss: 0.9\n[rank2]: val_loss: 0.7\n[rank3]: val_loss: 0.8\n", [0.7]),
        ("rank=8 val_loss=0.5\nrank=8 val_loss=0.4\n", [0.5, 0.4]),
        ("lora_rank=0 val_loss=0.5\nlora_rank=8 val_loss=0.4\n", [0.5, 0.4]),
    ],
)
def test_glued_lines_lines_without_a_rank_and_ranks_that_are_settings(log, wanted):
    assert values(log) == wanted


def test_a_number_and_a_colon_is_a_rank_only_under_srun():
    assert values("0: val_loss 0.5\n1: val_loss 0.4\n", command="python train.py -l") == [0.5, 0.4]


PEER = "[rank0]: Traceback (most recent call last):\n[rank0]: RuntimeError: [pair.cc:553] Connection closed by peer\n"
REPORT = (
    "E1225 14:52:07 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: {}) local_rank: {} "
    "(pid: 5) of binary: python\ntorch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n"
)


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("[rank1]: ValueError: bad\n" + PEER + REPORT.format(1, 1), "rank 1: exit status 1: ValueError: bad"),
        ("[default1]:[rank1]: KeyError: 3\n" + PEER + REPORT.format(1, 0), "rank 1: exit status 1: KeyError: 3"),
        ("ImportError: no\nImportError: no\n" + REPORT.format(1, 0), "rank 0: exit status 1: ImportError: no"),
        (PEER + REPORT.format(-11, 1), "rank 1: killed by SIGSEGV"),
        (PEER + REPORT.format(1, 0) + "  rank : 1 (local_rank: 1)\n  exitcode : -9 (pid: 3)", "rank 1: killed by SIGK"),
        ("[rank1]: torch.OutOfMemoryError: CUDA out of memory\n" + REPORT.format(1, 1), "rank 1: out of memory"),
        ("RuntimeError: DataLoader worker is killed by signal: Bus error. It is out of shared memory", "--shm-size"),
        ("torch.distributed.DistNetworkError: port: 29500, name: EADDRINUSE", "Another program has its port"),
    ],
)
def test_the_cause_is_that_of_the_rank_that_failed_first(log, cause):
    assert cause in describe_crash(1, log)
