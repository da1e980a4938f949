"""`profile PATH`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from autosci.engine.api.commands.datasets import Hints
from autosci.engine.api.text import one_line
from autosci.tui.cli.invocation import Invocation, warn

_QUIET_SECONDS, _BETWEEN_LINES = 2.0, 5.0


def profile(call: Invocation) -> int:
    given = call.arguments
    options = {name: getattr(given, name) for name in (*Hints.model_fields, "clean", "drop_duplicates", "show_rows")}
    with _progress() as progress:
        report = call.client.profile(given.path, progress=progress, **options, **given.settings)
    if given.json:
        call.answer(report, "")
    else:
        from rich.console import Console

        from autosci.tui.cli.data_report import rendered

        console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 120)
        with console.capture() as page:
            console.print(rendered(report, console.width, everything=given.all, is_ascii=console.options.ascii_only))
        print("\n".join(line.rstrip() for line in page.get().splitlines()))
    for warning in report.warnings:
        warn(warning)
    return 0 if report.tables else 1


@contextmanager
def _progress() -> Iterator[Callable[[str, float], None]]:
    """A bar on a terminal, and otherwise a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

        columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
        with Progress(*columns, console=Console(stderr=True, emoji=False), transient=True) as bar:
            task = bar.add_task("starting", total=1.0)
            yield lambda step, done: bar.update(task, description=one_line(step, 60), completed=done)
        return
    due = time.monotonic() + _QUIET_SECONDS

    def say(step: str, done: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            print(f"{done:4.0%} {one_line(step, 100)}", file=sys.stderr, flush=True)
            due = time.monotonic() + _BETWEEN_LINES

    yield say
