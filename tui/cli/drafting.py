"""`init` and `run` with `--data`."""

import shlex
import sys

from autosci.engine.api import Drafted
from autosci.engine.api.text import one_line, printable
from autosci.tui.cli import plain
from autosci.tui.cli.subcommands import Invocation, warn


def draft(call: Invocation) -> Drafted:
    given = call.arguments
    drafted = call.client.draft(
        given.path,
        given.data,
        search=given.search,
        show_rows=given.show_rows,
        progress=lambda step: print(f"{printable(step)}...", file=sys.stderr, flush=True),
        **given.settings,
    )
    call.say(_described(drafted))
    for warning in drafted.warnings:
        warn(warning)
    return drafted


def init(call: Invocation) -> int:
    drafted = draft(call)
    folder = shlex.quote(call.arguments.path)
    call.answer(drafted, f"\nWrote {drafted.file}. Read TASK.md beside it. Next:\n  autosci-tui run {folder}")
    return 0


def _described(drafted: Drafted) -> str:
    task, split, spend = drafted.task, drafted.split, drafted.spend
    assert task and split
    how = f"by time ({task.time_by})" if task.time_by else f"by {task.group_by}" if task.group_by else "at random"
    sizes = f"{split.train:,} to train on, {split.validation:,} for validation, {split.holdout:,} held out"
    rows = [
        ["Predict", f"{split.target} of {task.source}, scored by {task.metric}"],
        ["Split", f"{how}: {sizes}" + (f"; {split.left_out:,} with no target left out" if split.left_out else "")],
        ["Dropped", ", ".join(task.drop)],
        ["Unreadable", ", ".join(drafted.withheld)],
        ["Leads", f"{drafted.leads} from the search" if drafted.leads else ""],
        ["Why", task.reason],
        ["Cost", f"{spend.tokens:,} tokens" + ("" if spend.usd is None else f", ${spend.usd:.4f}")],
    ]
    return plain.table([[name, one_line(text, 600)] for name, text in rows if text], "")
