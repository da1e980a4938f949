"""What holds for every log."""

import json
import math
import tracemalloc
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.execute.metrics.reader import LogReader
from autosci.store.records import Metric

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
finite = st.floats(allow_nan=False, allow_infinity=False)
FRAGMENTS = [
    *"loss val_loss val train best epoch on is value nan inf tensor( 0.5 12 1e9 1,000 é 損 %|".split(),  # noqa: SIM905
    *" \t\n\r\b:=,|{}[]()'\"-./",
    *[" ", ": ", "\x1b[1m", "\x1b[G", "\x1b]", '  File "a", line 1', "a:1: UserWarning: "],
]
logs = st.lists(st.sampled_from([text.encode() for text in FRAGMENTS]) | st.binary(max_size=2), max_size=60)


def read(chunks, name="loss", take="last"):
    reader = LogReader(Metric(name=name, direction="minimize", take=take))
    for chunk in chunks:
        reader.feed(chunk)
    reader.finish()
    return reader


def findings(reader):
    return reader.value, reader.metrics, reader.names, reader.curves, reader.alarm


def in_chunks(log, size):
    return [log[start : start + size] for start in range(0, len(log), size)]


@seeded
@given(logs, st.integers(1, 9))
def test_chunk_boundaries_change_nothing(fragments, size):
    log = b"".join(fragments)
    assert findings(read(in_chunks(log, size))) == findings(read([log]))


@seeded
@given(logs, st.sampled_from(["loss", "val loss", "value"]) | st.text(min_size=1).filter(str.strip))
def test_any_log_and_name_give_findings_that_can_be_stored_and_shown(fragments, name):
    reader = read(fragments, name)
    json.dumps(findings(reader), allow_nan=False)
    assert reader.metrics.get(name.strip()) == reader.value
    assert all(label.isprintable() or label in name for label in reader.names)


@seeded
@given(
    st.lists(finite, min_size=1, max_size=8),
    st.sampled_from(["{!r}", "{:.4f}", "{:.3E}", "{:,.2f}", "{:+g}"]),
    st.sampled_from(["loss: {}", "lr=1 loss={}, val_loss=7", "step 4 | loss {} | 3 ms", "{{'loss': '{}'}}"]),
    st.sampled_from(["\n", "\r", "\r\n"]),
)
def test_printed_values_come_back(values, style, layout, ending):
    printed = [style.format(value / 2) for value in values]
    expected = [float(text.replace(",", "")) for text in printed]
    log = [ending.join(layout.format(text) for text in printed).encode()]
    assert read(log).curves["loss"] == list(enumerate(expected))
    assert read(log).value == expected[-1]
    assert read(log, take="best").value == min(expected)


@seeded
@given(st.floats(1e-6, 1e6), st.lists(st.floats(-50, 50), max_size=40), st.integers(0, 40), finite)
def test_noise_and_one_spike_of_any_size_raise_no_alarm(start, factors, position, spike):
    values = [start * factor for factor in factors]
    values.insert(position, spike)
    assert read([f"loss: {value}\n".encode() for value in [start, *values]]).alarm is None


@pytest.mark.parametrize("count", [1000, 1001, 2000, 4321])
def test_long_curves_are_thinned_evenly_and_keep_both_ends(count):
    curve = read([f"loss: {math.cos(n)}\n".encode() for n in range(count)]).curves["loss"]
    assert 500 <= len(curve) <= 1001
    assert all(value == math.cos(n) for n, value in curve)
    assert (curve[0][0], curve[-1][0]) == (0, count - 1)
    assert len({later[0] - earlier[0] for earlier, later in pairwise(curve[:-1])}) == 1


@pytest.mark.parametrize("size", [7, 4096, 10**6])
def test_an_endless_line_loses_no_value(size):
    log = "".join(f"val loss = {n}.5, loss = 0.{n}1 " for n in range(4000)).encode()
    reader = read(in_chunks(log, size))
    assert reader.curves["loss"][-1] == (3999, 0.39991)
    assert reader.curves["val loss"][-1] == (3999, 3999.5)


@pytest.mark.parametrize(
    "unit",
    ["a", "1", " ", "a ", "a.", "1,", "{", "a:{", "a(", "a=[", "\b", "ab\b", "\x1b[1", " on a", "Error"],
)
def test_a_long_repetition_is_got_through(unit):
    """A pattern that backtracked would run into the suite's time limit here."""
    assert read([unit.encode() * (100_000 // len(unit)), b" ; } loss: 0.25\nloss: 0.25"]).value == 0.25


def test_memory_does_not_grow_with_an_endless_line():
    tracemalloc.start()
    try:
        read(b"#" * 65536 for _ in range(50))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2**20
