"""Metrics from the files that a script writes anyway."""

import json
import math
import os
import shutil
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.execute.metrics.files.finding import Place
from autosci.engine.execute.metrics.files.follower import FileFollower
from autosci.engine.execute.metrics.files.formats import decoder_for
from autosci.engine.execute.metrics.files.rows import Unreadable
from autosci.engine.execute.metrics.files.staleness import note_stale_files
from autosci.engine.execute.metrics.files.survey import glob_for, metrics_in_files
from autosci.engine.judge.dataflow import formula_of, trace
from autosci.store.records import Metric

LIGHTNING = "epoch,step,train_loss,val_loss\r\n0,0,0.9,\r\n0,1,,0.5\r\n1,2,0.7,\r\n1,3,,0.25\r\n1,4,0.6,\r\n"
TRAINER_STATE = {
    "best_metric": None,
    "log_history": [{"loss": 0.9, "step": 1}, {"val_loss": 0.5, "step": 1}, {"val_loss": 0.25, "step": 2}],
    "max_steps": 2,
}


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())


class Execution:
    def __init__(self, root):
        self.root, self.base, self.workspace = root, root / "base", root / "workspace"
        self.base.mkdir()

    def start(self, glob, checkout=None, handed_over=None, name="val_loss", take="last"):
        write(self.base, checkout or {})
        shutil.copytree(self.base, self.workspace)
        write(self.workspace, handed_over or {})
        for file in (file for folder in (self.base, self.workspace) for file in folder.rglob("*")):
            os.utime(file, (1e9, 1e9))
        place = Place(self.workspace, self.base)
        note_stale_files(place, glob, self.root)
        self.follower = FileFollower(Metric(name=name, direction="minimize", file=glob, take=take), place, self.root)
        return self

    def writes(self, files):
        write(self.workspace, files)
        self.follower.look()
        return self.follower.seen

    def ends(self, files=None):
        write(self.workspace, files or {})
        return self.follower.finish()


@pytest.fixture
def execution(tmp_path):
    return Execution(tmp_path)


def curve(seen, name="val_loss"):
    return [value for _, value in seen.curves.get(name, [])]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("metrics.csv", LIGHTNING),
        ("keras.log", "epoch,loss,val_loss\n0,0.9,NA\n1,0.8,0.5\n2,0.7,NA\n3,0.6,0.25\n"),
        ("m.tsv", "\ufeffRun of today\n\nepoch\tVal Loss\n0\t0.5\nepoch\tVal Loss\n1\t0.25"),
        ("m.csv", 'epoch;note;val_loss\n0;"a;\nb";0,5\n1;;0,25\n;;\n'),
        ("m.csv", "step,split,loss\n0,val,0.5\n1,val,0.25\n1,train,0.1\n"),
        ("m.csv", "step,metric,value\n0,val_loss,0.5\n1,val_loss,0.25\n1,lr,0.1\n"),
        ("trainer_state.json", json.dumps(TRAINER_STATE, indent=2)),
        ("m.json", '[{"val": {"loss": 0.5}}, {"val": {"loss": "0.25"}}]'),
        ("m.json", '{"history": {"val_loss": [0.5, 0.25], "loss": [1, 2]}}\n'),
        ("m.json", '{"val_loss": {"0": 0.5, "1": 0.25}}'),
        ("m.json", '{"val_loss": 0.5}\n{"val_loss": 0.25}\n'),
        ("m.jsonl", '{"rank": 0, "val_loss": 0.5}\n{"val_lo\n{"val_loss": 0.25}\n{"rank": 1, "val_loss": 9}\n'),
    ],
)
def test_each_text_format_gives_its_curve_also_when_it_is_written_bit_by_bit(execution, path, content):
    execution.start(f"out/*/{path}")
    for end in range(0, len(content), 7):
        assert execution.writes({f"out/2026-01-02/{path}": content[:end]}).alarm is None

    seen = execution.ends({f"out/2026-01-02/{path}": content})

    assert (seen.value, curve(seen), seen.problem) == (0.25, [0.5, 0.25], None)


@pytest.fixture(scope="module")
def event_file(tmp_path_factory):
    """From TensorBoard's own writer: as a simple value, and as the tensors of torch and of TensorFlow 2."""
    pytest.importorskip("tensorboard")
    import numpy as np
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.event_file_writer import EventFileWriter
    from tensorboard.util.tensor_util import make_tensor_proto

    writer = EventFileWriter(str(folder := tmp_path_factory.mktemp("events")))
    for step, value in enumerate([0.41, 0.25]):
        add = (event := Event(step=step)).summary.value.add
        add(tag="loss", simple_value=value)
        add(tag="double", tensor=make_tensor_proto(np.float64(value)))
        add(tag="count", tensor=make_tensor_proto(np.int64(-step)))
        add(tag="bytes", tensor={"dtype": 1, "tensor_content": struct.pack("<f", value)})
        add(tag="vector", tensor=make_tensor_proto(np.ones(2, np.float32)))
        writer.add_event(event)
        writer.add_event(Event(graph_def=b"x" * 70_000))
    writer.close()
    return next(folder.iterdir()).read_bytes()


def test_tensorboard_scalars_take_their_split_from_their_folder(execution, event_file):
    files = {"tb/validation/events.out.tfevents.1": event_file, "tb/train/events.out.tfevents.2": event_file}

    seen = execution.start("tb/**", name="loss").ends(files)

    assert curve(seen, "loss") == curve(seen, "train.loss") == [0.41, 0.25]
    others = {name: seen.metrics.get(f"validation.{name}") for name in ("double", "count", "bytes", "vector")}
    assert others == {"double": 0.25, "count": -1, "bytes": 0.25, "vector": None}


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.data())
def test_damage_is_never_a_crash_and_chunks_never_matter(event_file, data):
    kind, content = data.draw(
        st.sampled_from(
            [("TensorBoard", event_file[:400]), ("CSV", LIGHTNING.encode()), ("JSON Lines", b'{"a":[1]}\n{"b":2}\n')]
        )
    )
    at, cut = (data.draw(st.integers(0, len(content))) for _ in range(2))
    content = content[:at] + data.draw(st.binary(max_size=3)) + content[at + 1 :]

    def rows(*chunks):
        decoder = decoder_for(kind, "file")
        try:
            return repr([row for chunk in chunks for row in decoder.feed(chunk)] + list(decoder.finish()))
        except Unreadable as error:
            return str(error)

    assert rows(content) == rows(content[:cut], content[cut:])


@pytest.mark.parametrize("origin", ["checkout", "handed_over"])
@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("m.csv", "epoch,val_loss\n0,0.01\n", "epoch,val_loss\n0,0.01\n0,0.5\n"),
        ("m.csv", "epoch,val_loss\n0,0.01\n", "epoch,val_loss\n0,0.5\n"),
        ("m.jsonl", '{"val_loss": 0.01}\n', '{"val_loss": 0.01}\n{"val_loss": 0.5}\n'),
        ("m.json", '[{"val_loss": 0.01}]', '[{"val_loss": 0.01}, {"val_loss": 0.5}]'),
        ("m.json", '{"val_loss": 0.5}', '{"val_loss": 0.5}'),
    ],
)
def test_only_what_this_execution_wrote_counts(execution, origin, path, old, new):
    execution.start("m.*", take="best", **{origin: {path: old}})

    assert f"{path} was there before, and it did not write to it" in execution.ends().problem
    assert execution.ends({path: new}).value == 0.5


def test_an_old_file_that_was_moved_is_stale(execution):
    execution.start("new/m.json", checkout={"old/m.json": '{"val_loss": 0.01}'})
    (execution.workspace / "old").rename(execution.workspace / "new")

    assert execution.ends().value is None


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({"c-500/s.json": '{"val_loss": [3]}', "c-1000/s.json": '{"val_loss": [3, 2]}'}, [3, 2]),
        ({f"e/{epoch}.json": f'{{"val_loss": {20 - epoch}}}' for epoch in (8, 9, 10)}, [12, 11, 10]),
        ({"rank0/m.json": '{"val_loss": 1}', "rank1/m.json": '{"val_loss": 2}'}, [1]),
        ({"a/m.json": '{"val_loss": 1}', "a/weights.pt": b"\0\1", "a/args.json": '{"lr": 1}'}, [1]),
    ],
)
def test_several_files(execution, files, wanted):
    assert curve(execution.start("*/*").ends(files)) == wanted


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("m.json", '{"val_loss": 0.', "m.json is not valid JSON"),
        ("m.json", "", "m.json is empty"),
        ("m.json", "[" * 100_000, "nested too deeply"),
        ("m.json", '{"acc": 1}', "it wrote no val_loss to m.json. The metric names that were seen: acc"),
        ("m.json", '{"a": {"val_loss": 1}, "b": {"val_loss": 2}}', "could be any of a.val_loss, b.val_loss"),
        ("m.jsonl", '{"val_loss": 1}\n{"val_l', "line 2 is not valid JSON"),
        ("m.csv", "val_loss,acc\n0.5,1\n0.", "line 3 has 1 cells under a header of 2"),
        ("m.csv", "1,2\n3,4\n", "has no header"),
        ("m.tfevents", b"\0" * 100, "is damaged"),
        ("m.wandb", b":W&B\xe1\xbe\0" + b"\1\1\1\1\1\0\1x", "is damaged at byte 7"),
        ("m.pt", b"PK\0", "is not JSON, JSON Lines, CSV"),
    ],
    ids=range(11),
)
def test_a_bad_file_gives_its_cause(execution, path, content, cause):
    seen = execution.start("m.*").ends({path: content})

    assert seen.value is None
    assert cause in seen.problem


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "is not a regular file"),
        (os.mkdir, "is a folder"),
        (lambda path: path.symlink_to("../../secret/m.json"), "out/m.json is a link that leads out"),
        (lambda path: (path.parent.rmdir(), path.parent.symlink_to("../secret")), "out is a link that leads out"),
        (lambda path: path.symlink_to("m.json"), "it wrote no file that matches"),
        (lambda path: (path.touch(), os.truncate(path, 1 << 40)), "is over 16 MB"),
    ],
)
def test_what_is_no_ordinary_file_is_not_read(execution, make, cause):
    write(execution.root, {"secret/m.json": '{"val_loss": 1}'})
    (execution.start("out/m.json").workspace / "out").mkdir()
    make(execution.workspace / "out/m.json")

    assert cause in execution.ends().problem


def test_nan_is_an_alarm_only_after_a_value(execution):
    execution.start("m.json")

    alarms = [execution.writes({"m.json": json.dumps({"val_loss": v})}).alarm for v in (math.nan, 0.125, math.nan)]

    assert [bool(alarm) for alarm in alarms] == [False, False, True]


@pytest.mark.parametrize(
    ("path", "glob"),
    [
        ("outputs/2026-01-02/10-11-12/metrics.json", "outputs/*/*/metrics.json"),
        ("lightning_logs/version_3/metrics.csv", "lightning_logs/version_*/metrics.csv"),
        ("out/checkpoint-500/trainer_state.json", "out/checkpoint-*/trainer_state.json"),
        ("wandb/offline-run-20260102_101112-abcdefgh/run-abcdefgh.wandb", "wandb/offline-run-*/run-*.wandb"),
        ("runs/Jan02_10-11-12_gpu7/events.out.tfevents.17.gpu7.9.0", "runs/*/events.out.tfevents*"),
        ("logs/20260102-101112/validation/events.out.tfevents.1.v2", "logs/*/*/events.out.tfevents*"),
        ("exp/lr=0.001_3fa85f64/[a].csv", "exp/lr=*/[[]a].csv"),
        ("results/metrics.json", "results/metrics.json"),
    ],
)
def test_a_glob_leaves_open_what_changes(execution, path, glob):
    assert glob_for(path) == glob
    assert execution.start(glob).ends({path: "x"}).has_files


def test_the_survey_finds_what_was_written(execution):
    execution.start("x", checkout={"old.csv": LIGHTNING}).ends(
        {"logs/version_0/metrics.csv": LIGHTNING, "config.json": '{"lr": 1}', "times.json": '{"seconds": 3}'}
    )

    found = metrics_in_files(execution.workspace, execution.base)

    assert [file.glob for file in found] == ["logs/version_*/metrics.csv", "times.json"]
    assert found[0].values["val_loss"] == 0.25
    assert [file.path for file in metrics_in_files(execution.workspace, execution.base, "seconds")] == ["times.json"]


@pytest.mark.parametrize(
    "call",
    ['writer.add_scalar("val/loss", {}, step)', 'wandb.log({{"val/loss": {}}})', 'rows.writerow({{"val_loss": {}}})'],
)
def test_the_judge_sees_a_constant_that_goes_to_a_file(call):
    formula = formula_of(trace({"train.py": call.format("0.125")}, "val_loss", frozenset()))

    assert [report.number for report in formula.reports] == [0.125]
