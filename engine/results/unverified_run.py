"""Makes a run to browse from another tool's table of results. None of its numbers was measured here."""

from itertools import pairwise
from pathlib import Path
from typing import Literal

from autosci.engine.cycle.state.tree import Tree
from autosci.engine.results.results_tsv import Row, Table
from autosci.engine.text import one_line, storable
from autosci.store.records import (
    BASELINE,
    Event,
    Execution,
    History,
    Metric,
    Node,
    Run,
    Settings,
    Setup,
    Verdict,
    now,
)
from autosci.store.records.execution import IMPORTED

Direction = Literal["minimize", "maximize"]

SETUP = Setup(editable={}, settings_file="")


def unverified_run(table: Table, file: Path, number: str, name: str, guess: Direction | None) -> Event:
    """The one event that holds all of it. `guess` is the direction that the metric's name suggests. It blocks."""
    metric = Metric(name=table.metric, direction=guess or _direction_of_keeps(table))
    source = one_line(storable(file.name), 80)
    first = next((row for row in table.rows if _has_result(row, metric)), table.rows[0])
    nodes, executions, verdicts, kept = list[Node](), list[Execution](), list[Verdict](), BASELINE
    for node, row in enumerate([first, *(row for row in table.rows if row is not first)]):
        nodes.append(_node(node, kept, row, source))
        executions.append(_execution(node, row, metric))
        verdicts.append(_verdict(executions[-1], row, source))
        # The branch moves on with each keep, and is reset after all else.
        kept = node if row.status == "keep" and _has_result(row, metric) else kept
    run = Run(
        id=number,
        name=name,
        project=storable(str(file.parent)),
        settings=Settings(run="uv run train.py", edit=["train.py"], metric=metric, policy="chain"),
        state="finished",
        stop_reason=f"it was read from {source}, and its numbers are not verified",
        imported=True,
        unverified=True,
        best=kept,
    )
    event = Event(
        number=1,
        kind="run_imported",
        text=f"imported from {source}",
        by_human=True,
        run=run,
        nodes=nodes,
        executions=executions,
        verdicts=verdicts,
    )
    return Tree(History(event=0, run=run, setup=SETUP, nodes=[], inbox=[])).apply(event)


def _direction_of_keeps(table: Table) -> Direction:
    values = [row.value for row in table.rows if row.status == "keep" and row.value]
    return "maximize" if sum((b > a) - (b < a) for a, b in pairwise(values)) > 0 else "minimize"


def _has_result(row: Row, metric: Metric) -> bool:
    """A crash is recorded as 0, which would be the best of all where lower is better."""
    return row.status != "crash" and row.value is not None and (row.value != 0 or metric.direction == "maximize")


def _node(number: int, parent: int, row: Row, source: str) -> Node:
    return Node(
        id=number,
        parent=None if number == BASELINE else parent,
        operation="baseline" if number == BASELINE else "improve",
        hypothesis=row.description or "(no description)",
        why=f"line {row.line} of {source}" + (f", commit {row.commit}" if row.commit else ""),
    )


def _execution(node: int, row: Row, metric: Metric) -> Execution:
    execution = Execution(id=node + 1, node=node, purpose="screen", seed=0, handle=IMPORTED, started_at=now())
    if row.value is None or not _has_result(row, metric):
        cause = "it crashed" if row.status == "crash" else f"it has no {metric.name}, though its status is {row.status}"
        return execution.but(outcome="crashed" if row.status == "crash" else "no_metric", cause=cause)
    return execution.but(outcome="ok", metric=row.value, metrics={metric.name: row.value, **row.others})


def _verdict(execution: Execution, row: Row, source: str) -> Verdict:
    if execution.outcome != "ok":
        return Verdict(node=execution.node, judge="import", decision="failed", reason=execution.cause)
    fate = {"keep": "kept", "discard": "discarded"}.get(row.status, f'marked "{row.status}"')
    return Verdict(node=execution.node, judge="import", decision="unverified", reason=f"{fate} in {source}")
