"""The JSON object that a script writes to AUTOSCI_RESULT."""

import json
import math
import os

import pytest

from autosci.engine.execute.metrics.result_file import ResultFileError, read_result_file
from autosci.store.records import Metric

METRIC = Metric(name="val_loss", direction="minimize")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "result.json"


def read(path, document):
    path.write_text(json.dumps(document))
    return read_result_file(path, METRIC)


def test_no_file_is_no_error(path):
    assert read_result_file(path, METRIC) is None


def test_only_numbers_are_kept_and_nesting_is_flattened(path):
    document = {"val_loss": 1, "ok": True, "tag": "7", "all": [1], "none": None, "time": {"fit": {"s": 2.5}}}
    assert read(path, document) == {"val_loss": 1.0, "time.fit.s": 2.5}


@pytest.mark.parametrize(
    "document",
    [
        {"Val Loss": 0.25},
        {"val": {"loss": 0.25}, "train": {"loss": 0.1}},
        {"metrics": {"val_loss": 0.25}, "best": {"val_loss": 0.1}},
        {"metrics": {"val_loss": 0.1}, "VAL_LOSS": 0.1, "val_loss": 0.25},
    ],
)
def test_the_target_gets_the_name_that_was_asked_for(path, document):
    assert read(path, document)["val_loss"] == 0.25


def test_an_ambiguous_target_is_not_guessed(path):
    document = {"a": {"val_loss": 1}, "b": {"val_loss": 2}}
    assert read(path, document) == {"a.val_loss": 1, "b.val_loss": 2}


def test_values_that_are_not_finite_are_kept(path):
    metrics = read(path, {"val_loss": math.nan, "low": -math.inf, "huge": 10**400})
    assert math.isnan(metrics.pop("val_loss"))
    assert metrics == {"low": -math.inf, "huge": math.inf}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_is_allowed(path, encoding):
    path.write_text('{"val_loss": 0.25}\r\n', encoding=encoding)
    assert read_result_file(path, METRIC) == {"val_loss": 0.25}


def test_names_are_few_short_and_printable(path):
    metrics = read(path, {f"\x1b[2J{'x' * 200}{n}": n for n in range(99)} | {"val_loss": 0.25})
    assert len(metrics) <= 50
    assert metrics["val_loss"] == 0.25
    assert all(name.isprintable() and len(name) <= 80 for name in metrics)
    assert len(read(path, {f"m{n}": n for n in range(99)})) == 50


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "empty"),
        (b'{"val_loss": 0.', "not valid JSON.*line 1"),
        (b"{'val_loss': 1}", "not valid JSON"),
        (b'{"\xff": 1}', "not UTF-8"),
        (b"[0.25]", "a list"),
        (b"0.25", "a number"),
        (b"null", "null"),
        pytest.param(b"[" * 200_000, "nested too deeply", id="deep"),
        pytest.param(b'{"a": "' + b"x" * 2**20 + b'"}', "larger than", id="large"),
    ],
)
def test_a_file_that_is_no_json_object_names_the_cause(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(ResultFileError, match=cause):
        read_result_file(path, METRIC)


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: path.symlink_to("other.json")])
def test_only_a_regular_file_is_read(path, make):
    path.with_name("other.json").write_text('{"val_loss": 0.25}')
    make(path)
    with pytest.raises(ResultFileError, match="not a regular file"):
        read_result_file(path, METRIC)
