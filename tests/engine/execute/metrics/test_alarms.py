"""When a log gets its experiment killed, and when it must not."""

import random

import pytest

from autosci.engine.execute.metrics.reader import LogReader
from autosci.store.records import Metric


def follow(log, name="val_loss", direction="minimize", take="last"):
    """A reader in mid-run."""
    reader = LogReader(Metric(name=name, direction=direction, take=take))
    reader.feed(log.encode() + b"\n")
    return reader


def lines(name, values):
    return "".join(f"step {step} {name}: {value}\n" for step, value in enumerate(values))


@pytest.mark.parametrize("take", ["last", "best"])
@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("nan", "nan"),
        ("-nan", "nan"),
        ("-nan(ind)", "nan"),
        ("1.#QNAN0", "nan"),
        ("tensor(nan, device='cuda:0')", "nan"),
        ("Infinity", "inf"),
        ("-inf", "-inf"),
        ("1e999", "inf"),
    ],
)
def test_a_target_that_stops_being_finite_has_no_value(printed, shown, take):
    reader = follow(lines("val_loss", [0.9, 0.8, printed, 0.7]), take=take)
    assert reader.alarm == f"val_loss became {shown} at its 3rd value"
    assert reader.value is None
    assert "val_loss" not in reader.metrics
    assert reader.curves["val_loss"] == [(0, 0.9), (1, 0.8), (3, 0.7)]


@pytest.mark.parametrize(
    "name",
    ["loss", "Loss", "train_loss", "train/loss", "loss/train", "training loss", "avg loss", "train: loss"],
)
def test_nan_in_the_training_loss_is_an_alarm(name):
    assert "became nan at its 2nd value" in follow(lines(name, [2.0, "nan"])).alarm


@pytest.mark.parametrize(
    "log",
    ["loss: nan", "epoch 1 loss nan acc 0.1", "val_loss=nan", "loss=nan val_loss=nan", "loss: inf\n" * 3],
)
def test_nan_from_the_start_is_an_alarm(log):
    assert follow(log).alarm


def test_a_target_that_was_never_finite_is_explained_at_the_end():
    reader = follow("loss=0.9 val_loss=nan\nloss=0.8 val_loss=nan")
    assert reader.alarm is None
    reader.finish()
    assert (reader.value, reader.alarm) == (None, "val_loss was nan or inf from its first value on")


@pytest.mark.parametrize(
    "log",
    [
        "loss: 2.0 grad_norm: inf\nloss: 1.9 grad_norm: nan",
        "loss_scale: 65536\nloss_scale: inf\nloss scale: nan",
        lines("loss_scale", [4**n for n in range(30)]),
        "best_val_loss: inf\nbest val_loss: inf\nbest loss: inf\n" * 5,
        "Namespace(max_loss=inf, min_val_loss=inf, clip=inf)\nmax loss: inf",
        "{'config': {'loss': nan}}",
        "loss info: fine\nloss: nanoGPT style\nloss inference 3",
        "loss: 2.0\nWARNING: loss is nan, skipping this batch\nloss nan check passed",
        "loss: 2.0 aux_loss: 0.1\nloss: 1.9 aux_loss: nan",
        "val_loss: inf",
        "step 1 loss 2.0 val_loss nan\n" * 300,
        "\r  0%|  | 0/9 [00:00<?, ?it/s, loss=nan]" * 3 + "\r 11%|# | 1/9 [00:01<00:08, 1it/s, loss=2.3]",
        lines("loss", [2, 1, 0.5, 1e9, 0.5, 0.4]),
        lines("loss", [2, 1, 40, 900, 30000, 8000, 300, 5, 1]),
        lines("loss", [1e-9, 1e-12, 1e-7, 1e-5, 1e-3, 0.1, 1] + [1] * 30),
        lines("loss", [0.5, 0, -3, -500, -1e5, -1e7, -1e9, -1e11]),
        lines("loss", [0.0] + [4e9] * 30),
        lines("loss", [0.5**n for n in range(40)] * 3),
        lines("loss", [0.5, 0.4] + [9000 - 10 * n for n in range(100)]),
        "Phase 1\nloss: 0.5\nPhase 2\n" + lines("loss", [9000, 9100] * 30),
        lines("val_loss", [0.3 * 1.05**n for n in range(60)]),
        "val_loss: 0.5\n" + "\r 50%|# | 5/9 [00:01<00:08, 1it/s, val_loss=1e8]" * 50,
    ],
)
def test_harmless_logs_raise_no_alarm(log):
    reader = follow(f"{log}\nval_loss: 0.25")
    reader.finish()
    assert (reader.alarm, reader.value) == (None, 0.25)


@pytest.mark.parametrize("name", ["loss", "val_loss"])
@pytest.mark.parametrize(
    "values",
    [
        [2.3, 20, 400, 9e3, 1e5],
        [2.3 * 1.2**n for n in range(70)],
        [2.3, 1.1] + [3e8, 1e8, 2e8, 4e8] * 2,
        [2.3, 1.1] + [8000] * 20,
    ],
)
def test_a_sustained_blow_up_is_an_alarm(name, values):
    assert follow(lines(name, values)).alarm.startswith(f"{name} diverged from 2.3 to ")


@pytest.mark.parametrize(("name", "direction", "sign"), [("reward", "maximize", -1), ("time", "minimize", 1)])
def test_a_noisy_metric_may_get_much_worse_but_not_explode(name, direction, sign):
    noise = random.Random(0)
    worse = [sign * n**2 * noise.lognormvariate(0, 1) for n in range(1, 300)]
    assert follow(lines(name, worse), name, direction).alarm is None
    assert "diverged" in follow(lines(name, [sign * 100.0**n for n in range(9)]), name, direction).alarm


def test_the_loss_may_grow_with_the_reward():
    log = "".join(f"reward {n} loss {0.5 + n**2}\n" for n in range(500))
    assert follow(log, "reward", "maximize").alarm is None
