"""`init` and `run` with `--data`."""

import shlex
import sys

from autosci.engine.api.commands.from_data import DataProject
from autosci.engine.api.text import one_line, printable
from autosci.tui.cli import plain
from autosci.tui.cli.invocation import Invocation, warn
from autosci.tui.wording.from_data import described


def write_project(call: Invocation) -> DataProject:
    given = call.arguments
    written = call.client.init_from_data(
        given.path,
        given.data,
        search=given.search,
        show_rows=given.show_rows,
        progress=lambda step: print(f"{printable(step)}...", file=sys.stderr, flush=True),
        **given.settings,
    )
    call.say(plain.table([[name, one_line(text, 600)] for name, text in described(written)], ""))
    for warning in written.warnings:
        warn(warning)
    return written


def set_up(call: Invocation) -> None:
    written = write_project(call)
    folder = shlex.quote(call.arguments.path)
    call.answer(written, f"\nWrote {written.file}. Read TASK.md beside it. Next:\n  autosci-tui run {folder}")
