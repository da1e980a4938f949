"""`memory discover` and `memory ingest`."""

import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from autosci.engine.api.commands.literature import Discovery, Found, Ingested, Ingestion
from autosci.engine.api.text import counted, one_line
from autosci.store.records import Spend
from autosci.tui import wording
from autosci.tui.cli.invocation import Invocation, warn
from autosci.tui.wording import literature as words

_HEADINGS = {"paper": "Papers", "repository": "Repositories", "dataset": "Data sets"}
_MOST_LISTED = 60


def discover(call: Invocation) -> int:
    given = call.arguments
    with _progress() as show:
        discovery = call.client.memory.discover(
            " ".join(given.query),
            limit=given.limit,
            expand=not given.no_expand,
            follow=given.follow,
            project=given.project,
            progress=lambda news: show(news.step, 0, 0),
            **_settings(call, sources=given.source),
        )
    call.answer(discovery, _discovered(discovery))
    for warning in discovery.warnings:
        warn(warning)
    return 0 if discovery.answered else 1


def ingest(call: Invocation) -> int:
    given = call.arguments
    with _progress() as show:
        ingestion = call.client.memory.ingest(
            given.sources,
            private=given.private,
            project=given.project,
            progress=lambda news: show(news.step, news.done, news.total),
            **_settings(call),
        )
    call.answer(ingestion, _ingested(ingestion))
    for warning in words.troubles(ingestion):
        warn(warning)
    return 1 if all(item.status == "skipped" for item in ingestion.items) else 0


def _settings(call: Invocation, **table: object) -> dict[str, Any]:
    given = {key: value for key, value in {**table, "offline": call.arguments.offline}.items() if value}
    return {**call.arguments.settings, **({"literature": given} if given else {})}


@contextmanager
def _progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal, and else a line for each step."""
    if not sys.stderr.isatty():
        last = [""]

        def print_step(step: str, done: int, total: int) -> None:
            if step != last[0]:
                last[0] = step
                print(f"{f'[{done + 1}/{total}] ' if total else ''}{one_line(step)}...", file=sys.stderr, flush=True)

        yield print_step
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
    from rich.table import Column

    count = TextColumn("{task.fields[count]}")
    step_column = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1))
    columns = BarColumn(24), count, TimeElapsedColumn(), step_column
    with Progress(*columns, console=Console(stderr=True), transient=True, expand=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None, count="")

        def draw(step: str, done: int, total: int) -> None:
            shown = f"{done}/{total}" if total else ""
            bar.update(task, description=one_line(step), completed=done, total=total or None, count=shown)

        yield draw


def _discovered(discovery: Discovery) -> str:
    if not discovery.found:
        return "Nothing was found." if discovery.answered else "No service answered."
    blocks = []
    for kind, heading in _HEADINGS.items():
        if found := [one for one in discovery.found if one.publication.kind == kind]:
            blocks.append("\n".join([heading, *(_entry(number, one) for number, one in enumerate(found, 1))]))
    last = [f"Also searched for: {'; '.join(discovery.queries[1:])}"] if discovery.queries[1:] else []
    last += _spent(discovery.spend)
    last += [
        f"To read one: autosci-tui memory ingest {shlex.quote(id)}" for id in discovery.found[0].publication.ids[:1]
    ]
    return "\n\n".join([*blocks, "\n".join(last)])


def _entry(number: int, found: Found) -> str:
    work = found.publication
    return f"{number:>3}. {words.title(work)}\n     {' · '.join([*work.ids[:1], *words.facts(work)])}"


def _ingested(ingestion: Ingestion) -> str:
    stored = [item for item in ingestion.items if item.id]
    lines = [f"{item.status:<9}  {item.id}  ({_contents(item)})" for item in stored[:_MOST_LISTED]]
    if len(stored) > _MOST_LISTED:
        lines.append(f"and {len(stored) - _MOST_LISTED:,} more, which --json lists")
    return "\n".join([*lines, words.tally(ingestion), *_spent(ingestion.spend)])


def _contents(item: Ingested) -> str:
    parts = [counted(item.characters, "character") if item.characters else "no full text"]
    parts += [counted(count, noun) for count, noun in ((item.notes, "note"), (item.links, "link")) if count]
    return ", ".join(parts)


def _spent(spend: Spend) -> Sequence[str]:
    return [f"Spent: {', '.join(wording.spend(spend))}."] if spend.tokens else []
