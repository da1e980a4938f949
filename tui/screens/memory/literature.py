"""The memory screen's dialogs that find papers and read them in. Each gives whether memory may have changed."""

import asyncio
import shlex
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen
from textual.widgets import Static

from autosci.engine.api import AutosciError, UsageError
from autosci.engine.api.commands.literature import Discovery, Ingestion
from autosci.engine.api.text import one_line
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Box, Field, Option
from autosci.tui.wording import literature as words

T = TypeVar("T", Discovery, Ingestion)

_BAR, _TITLE, _MOST_NAMED = 24, 44, 3


async def add_papers(screen: BaseScreen, project: str | None) -> bool:
    fields = [Field("", "", "2010.01412 10.1038/nature14539 ~/papers")]
    hint = "arXiv ids, DOIs, addresses, files or folders. A model reads them, if the settings name one."
    sources = await screen.fill_in("Add papers", fields, lambda values: _sources(values[0]), hint)
    return await _ingest(screen, project, sources) if sources else False


def _sources(text: str) -> list[str]:
    """A path with spaces or an apostrophe needs no quotes if it stands alone."""
    try:
        sources = [text] if text and Path(text).expanduser().exists() else shlex.split(text)
    except (ValueError, OSError, RuntimeError) as error:
        raise UsageError(f"That cannot be read: {one_line(str(error), 100)}.") from None
    if not sources:
        raise UsageError("Name at least one.")
    return sources


async def discover_papers(screen: BaseScreen, project: str | None) -> bool:
    fields = [Field("", "", "sharpness-aware minimisation")]
    query = await screen.fill_in("Find papers", fields, lambda values: values[0], "The query is sent to the services.")
    search = partial(screen.client.memory.discover, query or "", project=project)
    if not query or not (discovery := await screen.cockpit.dialog(_Working("Find papers", search))):
        return False
    if not (works := [one.publication for one in discovery.found if one.publication.ids]):
        screen.cockpit.say(" ".join(["Nothing was found.", *discovery.warnings[:_MOST_NAMED]]), "warning")
        return False
    options = [Option(one_line(words.title(work), _TITLE), " · ".join(words.facts(work))) for work in works]
    hint = "\n".join(["Choose what to read into memory.", *discovery.warnings[:_MOST_NAMED]])
    if (index := await screen.pick("Found", [*options, Option("All of these")], hint)) is None:
        return False
    chosen = works if index == len(works) else [works[index]]
    return await _ingest(screen, project, [work.ids[0] for work in chosen])


async def _ingest(screen: BaseScreen, project: str | None, sources: list[str]) -> bool:
    if done := await screen.cockpit.dialog(
        _Working("Add papers", partial(screen.client.memory.ingest, sources, project=project))
    ):
        troubles = words.troubles(done)
        more = [f"And {len(troubles) - _MOST_NAMED} more warnings."] * (len(troubles) > _MOST_NAMED)
        said = " ".join([words.tally(done), *troubles[:_MOST_NAMED], *more])
        screen.cockpit.say(said, "warning" if troubles else "information")
    return True


class _Cancelled(Exception):
    pass


class _Working(ModalScreen[T | None], Generic[T]):
    """Shows the steps, and gives the result. An error stays until it is dismissed."""

    BINDINGS = [Binding("escape,ctrl+c", "dismiss", priority=True)]

    def __init__(self, title: str, work: Callable[..., T]) -> None:
        super().__init__()
        self._title = title
        self._work: Callable[..., T] = work
        self._step, self._closed_by_user = Static("starting…"), threading.Event()

    def compose(self) -> ComposeResult:
        with Box(self._title, "esc stop"):
            yield self._step

    def on_mount(self) -> None:
        self.run_worker(self._follow())

    def on_unmount(self) -> None:
        self._closed_by_user.set()

    def _hear(self, news: Any) -> None:
        if self._closed_by_user.is_set():
            raise _Cancelled  # which hangs up, and so stops the engine's work
        text = f"{one_line(news.step, 200)}…"
        if isinstance(news, Ingestion) and news.total:
            full = _BAR * news.done // news.total
            text = f"{'━' * full}{'─' * (_BAR - full)} {news.done}/{news.total}\n{text}"
        self.call_later(self._step.update, Text(text))

    async def _follow(self) -> None:
        try:
            result = await asyncio.to_thread(self._work, progress=self._hear)
        except _Cancelled:
            return
        except AutosciError as error:
            self._step.update(Text(one_line(str(error), 600)))
            return
        if self.is_active:
            self.dismiss(result)
