"""Which number is read from a log."""

import pytest

from autosci.engine.execute.metrics.reader import LogReader
from autosci.store.records import Metric


def read(log, name, direction="minimize", take="last"):
    reader = LogReader(Metric(name=name, direction=direction, take=take))
    reader.feed(log if isinstance(log, bytes) else log.encode())
    reader.finish()
    return reader


@pytest.mark.parametrize(
    ("printed", "value"),
    [
        ("0.25", 0.25),
        (".25", 0.25),
        ("3.", 3),
        ("0.25.", 0.25),
        ("+7", 7),
        ("-0.5", -0.5),
        ("−0.5", -0.5),
        ("1.0E-03", 0.001),
        ("2.5D+02", 250),
        ("3e4", 30000),
        ("12,345,678.5", 12345678.5),
        ("0.25,0.5", 0.25),
        ("0.25.5", None),
        ("87.5 %", 87.5),
        ("14ms", 14),
        ("2.75x", 2.75),
        ("0.25 ± 0.01", 0.25),
        ("0.25+/-0.01", 0.25),
        ("0.25 (0.31)", 0.25),
        ("0.31 -> 0.25", 0.25),
        ("'0.25'", 0.25),
        ("[0.25]", 0.25),
        ("np.float32(0.25)", 0.25),
        ("tensor([0.25], grad_fn=<MeanBackward0>)", 0.25),
        ("Array(0.25, dtype=float32)", 0.25),
        ("tf.Tensor(0.25, shape=(), dtype=float32)", 0.25),
        ("<tf.Tensor: shape=(), dtype=float32, numpy=0.25>", 0.25),
        ("450/500 (90%)", 90),
        ("[0.25, 0.5]", None),
        ("1.2.3", None),
        ("2031-05-06", None),
        ("00:12:07", None),
        ("0x1f", None),
        ("3fa9c2", None),
        ("None", None),
        ("info", None),
        ("nanoGPT", None),
        ("inf-norm", None),
    ],
)
def test_numbers_are_read_as_programs_print_them(printed, value):
    reader = read(f"score: {printed}\n", "score")
    assert (reader.value, reader.alarm) == (value, None)


@pytest.mark.parametrize(
    "line",
    [
        "val_loss 0.25",
        "val_loss\t0.25",
        "  val_loss      =     0.25",
        "val_loss ........ 0.25",
        "val_loss => 0.25",
        "val_loss,0.25",
        "val_loss - 0.25",
        "Epoch 5/9 (best) val_loss=0.25",
        "best acc 0.9 | val_loss 0.25",
        "**val_loss**: 0.25",
        "('val_loss', 0.25)",
        "The val_loss is 0.25.",
        "Reached a val_loss of 0.25 in 3 minutes",
        "Training finished, final val_loss: 0.25",
        "Val Loss: 0.25",
        "val/loss=0.25",
        "valLoss: 0.25",
        "val_loss (epoch 12): 0.25",
        "val_loss at step 1200: 0.25",
        "val_loss after 12 epochs = 0.25",
        "loss (val): 0.25",
        "loss on the val set: 0.25",
        "val: acc=0.9 loss=0.25",
        "[val] epoch 3 loss 0.25",
        "train acc 0.9 loss 0.1 | val acc 0.8 loss 0.25",
        "Epoch 3/10 val_loss 0.25",
        "Epoch [3/10], Step [20/600], val_loss: 0.25",
        "2031-05-06 12:00:07,123 - trainer - INFO - val_loss: 0.25",
        "[2031-05-06 12:00:07][__main__][INFO] - val_loss=0.25",
        "I0506 12:00:07.123456 140 train.py:88] val_loss=0.25",
        "INFO:root:val_loss:0.25",
        "wandb:   val_loss 0.25",
        "Evaluating...val_loss=0.25",
        "Epoch 2:  40%|████      | 4/10 [00:02<00:03,  1.9it/s, loss=0.7, val_loss=0.25, v_num=1]",
        "|    val_loss    | 0.25     |",
        "\x1b[32mval_loss\x1b[0m: \x1b[1m0.25\x1b[0m",
        "val_loss: 0.75\b\b25",
        "val_loss: 0.75" + "\b" * 14 + "val_loss: 0.25" + "\b" * 14,
        "val_loss: 0.75\x1b[2K\x1b[1Gval_loss: 0.25",
        '{"train": {"loss": 0.1}, "val": {"loss": 0.25}, "loss": 0.2}',
        '{"message": "{\\"val_loss\\": 0.25}"}',
        "Metrics(loss=0.1, val_loss=0.25)",
    ],
)
def test_a_later_value_is_found_in_any_layout(line):
    assert read(f"val_loss: 0.5\n{line}\n", "val_loss").value == 0.25


@pytest.mark.parametrize(
    "other",
    [
        "val loss 0.9",
        "val_loss=0.9",
        "train/loss: 0.9",
        "val-loss:0.9",
        "best val_loss: 0.9",
        "Best loss: 0.9",
        "policy loss: 0.9",
        "loss scale: 0.9",
        "loss_weight=0.9",
        "loss/aux: 0.9",
        "loss (best): 0.9",
        "loss at initialisation: 0.9",
        "{'val': {'loss': 0.9}}",
    ],
)
def test_an_exact_name_wins_wherever_it_stands(other):
    for log in (f"{other}\nloss: 0.3\n{other}\n", f"loss: 0.3, {other}\n", f"{other} | loss: 0.3\n"):
        assert read(log, "loss").value == 0.3, log


@pytest.mark.parametrize(
    "noise",
    [
        "Saving to ckpt/epoch=3-val_loss=0.11.ckpt",
        "Saved val_loss=0.11.pt",
        "python train.py --val_loss 0.11 --val_loss=0.11",
        "Epoch 4: val_loss improved from inf to 0.11, saving model",
        "Epoch 4: val_loss did not improve from 0.11",
        "computing val_loss 20 times",
        "val_loss 3/10",
        "val_loss:  30%|███       | 3/10",
        "stop when val_loss < 0.11 or val_loss == 0.11",
        "best val_loss 0.11",
        "Best so far: val_loss=0.11",
        "best epoch 3, val loss 0.11",
        "NaN val_loss: 0",
        "/p/train.py:31: RuntimeWarning: overflow encountered in exp\n  val_loss = 0.11 + np.exp(z)",
        "/p/train.py:31: UserWarning: it is\nrather long (val_loss)\n  val_loss = 0.11",
        "/p/train.py:31: UserWarning: val_loss=0.11 is odd",
        'Traceback (most recent call last):\n  File "t.py", line 3, in f\n    val_loss = 0.11\n'
        "    ^^^^^^^^\nValueError: val_loss=nan",
        '[rank1]:   File "t.py", line 3, in f\n[rank1]:     log(val_loss=0.11)',
        "╭─── Traceback (most recent call last) ───╮\n│ ❱ 3 │ val_loss = 0.11 │\n╰───╯",
        "   12 |     float val_loss = 0.11;",
        "+ val_loss=0.11",
        "def evaluate(val_loss=0.11):",
    ],
)
def test_what_is_no_measurement_is_passed_over(noise):
    reader = read(f"val_loss: 0.5\n{noise}\n", "val_loss")
    assert (reader.value, reader.alarm) == (0.5, None)
    assert read(f"{noise}\nval_loss: 0.4\n  val_loss = 0.3\n", "val_loss").value == 0.3


@pytest.mark.parametrize(
    ("log", "name", "value", "source"),
    [
        ("train loss 0.1, val loss 0.2, test loss 0.3", "loss", 0.2, "val loss"),
        ("[7]\ttraining's l2: 0.1\tvalid_1's l2: 0.2", "l2", 0.2, "valid_1's l2"),
        ("val Loss: 0.4 Acc: 0.8\ntrain Loss: 0.3 Acc: 0.9", "acc", 0.8, "val Acc"),
        ("Test set: Average loss: 0.03, Accuracy: 98/100 (98%)", "accuracy", 98, "Test Accuracy"),
        (
            "Accuracy of the net on the 500 test images: 61 %",
            "accuracy",
            61,
            "Accuracy of the net on the test images",
        ),
        ("mean reward: 12.5", "reward", 12.5, "mean reward"),
        ("best val_loss: inf\nbest val_loss: 0.2", "val_loss", 0.2, "best val_loss"),
        ("policy loss 0.1 | critic loss 0.2", "loss", None, None),
        ("target accuracy: 0.99", "accuracy", None, None),
        ("{'config': {'accuracy': 0.99}}", "accuracy", None, None),
        ("val_loss: 0.2 train/loss: 0.1", "loss", None, None),
        ("validation_loss: 0.2", "val_loss", None, None),
    ],
)
def test_without_an_exact_name_only_a_clear_best_fit_is_read(log, name, value, source):
    reader = read(log, name)
    assert (reader.value, reader.source, reader.alarm) == (value, source, None)


@pytest.mark.parametrize(
    "name",
    [
        "Acc@1",
        "metrics/mAP50-95(B)",
        "top-1 error",
        "Top 1 error",
        "R^2",
        "chrF++",
        "time (s)",
        "final accuracy",
        "tokens per second",
        "loss/val",
        "p value",
        "result",
        "5-fold AUC",
        "損失",
        "rate of return",
        "time to first token",
    ],
)
def test_any_name_can_be_asked_for_as_it_is_printed(name):
    reader = read(f"step 3 | {name}: 0.75 | accuracy: 0.1 | Acc@5: 0.2 | error: 0.3\n", name)
    assert reader.value == reader.metrics[name] == 0.75
    assert name in reader.names


@pytest.mark.parametrize(
    "table",
    [
        "epoch  train_loss  valid_loss  time\n0  0.9  0.8  00:03\nsaved 1 file\n1  0.5  0.25  00:03\n",
        "epoch,valid_loss\n0,0.8\n1,0.25\n",
        "| Epoch | Valid Loss | Note |\n|---|---|---|\n| 0 | 0.8 | new |\n| 1 | 0.25 | |\n",
        "  step    train loss    valid loss\n------  ------------  ------------\n  1  0.5  0.25\n",
    ],
)
def test_a_table_is_read_by_its_header(table):
    assert read(table, "valid_loss").value == 0.25


def test_prose_is_no_header():
    assert read("now computing the valid_loss\n1 2 3 4\n", "valid_loss").value is None


def test_take_best_follows_the_direction():
    log = "m: 3\nm: 1\nm: 5\nm: 4\n"
    assert read(log, "m").value == 4
    assert read(log, "m", "minimize", "best").metrics == {"m": 1}
    assert read(log, "m", "maximize", "best").metrics == {"m": 5}


def test_a_line_counts_once_it_has_ended():
    reader = LogReader(Metric(name="loss", direction="minimize"))
    reader.feed(b"loss: 0.5\nloss: 0.2")
    assert reader.value == 0.5
    reader.feed(b"5")
    reader.finish()
    assert reader.value == 0.25


def test_bytes_that_are_not_text_do_no_harm():
    assert read(b"\xef\xbb\xbf\xff\xfe\x00 \xc3 loss: 0.25 \x80\n", "loss").value == 0.25


def test_the_target_is_reported_under_the_name_that_was_asked_for():
    reader = read("Epoch 1/2 lr=0.1 Val Loss: 0.5\nEpoch 2/2 lr=nan Val Loss: 0.4\n", "val_loss")
    assert reader.metrics == {"lr": 0.1, "val_loss": 0.4}
    assert reader.curves == {"lr": [(0, 0.1)], "val_loss": [(0, 0.5), (1, 0.4)]}
    assert reader.names == ["lr", "Val Loss"]


def test_a_redrawn_bar_adds_no_points():
    frames = "".join(f"\r{n}0%|#| {n}/9 [00:01, 3it/s, val_loss={0.5 if n < 6 else 0.4}]" for n in range(9))
    assert read(frames, "val_loss").curves["val_loss"] == [(0, 0.5), (1, 0.4)]


def test_a_flood_of_names_crowds_out_neither_the_target_nor_what_recurs():
    def settings(prefix):
        return "".join(f"{prefix}_{n}: {n}\n" for n in range(2000))

    reader = read(settings("early") + "f1: 0.5\n" + "lr: 0.1\n" * 3 + settings("late"), "f1")
    assert len(reader.names) == len(reader.metrics) == len(reader.curves) == 50
    assert (reader.metrics["f1"], reader.metrics["lr"]) == (0.5, 0.1)
