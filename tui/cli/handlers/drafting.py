"""`init` and `run` with `--data`."""

import shlex
import sys

from autosci.engine.api.commands.drafting import Drafted
from autosci.engine.api.text import one_line, printable
from autosci.tui.cli import plain
from autosci.tui.cli.invocation import Invocation, warn
from autosci.tui.wording.drafted import described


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
    call.say(plain.table([[name, one_line(text, 600)] for name, text in described(drafted)], ""))
    for warning in drafted.warnings:
        warn(warning)
    return drafted


def set_up(call: Invocation) -> None:
    drafted = draft(call)
    folder = shlex.quote(call.arguments.path)
    call.answer(drafted, f"\nWrote {drafted.file}. Read TASK.md beside it. Next:\n  autosci-tui run {folder}")
