"""The inbox's keys that make patches and try them."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from autosci.engine.api import AutosciError, UsageError
from autosci.engine.api.text import counted, one_line
from autosci.store.records import Patch
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Field, Menu, Option
from autosci.tui.screens.fields import number_in
from autosci.tui.wording import patches as patch_wording

if TYPE_CHECKING:
    from textual.notifications import SeverityLevel


def forge(screen: BaseScreen) -> None:
    client = screen.client

    def work() -> str:
        forged = client.patches.forge()
        made = f"Forge made {', '.join(patch.id for patch in forged.patches)}." if forged.patches else "No new patch."
        passed = f" It passed over {counted(len(forged.notes), 'pattern')}: {forged.notes[0]}" if forged.notes else ""
        return one_line(made + (passed or ("" if forged.patches else " Nothing recurs yet.")))

    _meanwhile(screen, "Forge is looking at the signals.", work)


async def try_patch(screen: BaseScreen, patch: Patch) -> None:
    client = screen.client
    cost = "it costs nothing" if patch.target.name == "tune" else "up to 16 requests to a model"
    options = [Option("replay", f"stored cases; {cost}"), Option("compare", "real runs under each version")]
    chosen = await screen.cockpit.dialog(Menu(f"Try {patch.id}", options, hint=patch.title))
    if chosen == "replay":
        _meanwhile(screen, f"Trying {patch.id}.", lambda: _outcome(client.patches.try_out(patch.id)))
    elif chosen == "compare":

        def start(values: list[str]) -> Patch:
            runs, experiments = (number_in(field.label, text, int) for field, text in zip(fields, values, strict=True))
            if runs is None or experiments is None:
                raise UsageError("Give both numbers.")
            return client.patches.try_out(patch.id, compare=True, runs=runs, experiments=experiments)

        fields = [Field("runs of each version", "5"), Field("experiments in each run", "10")]
        if started := await screen.fill_in(f"Compare {patch.id}", fields, start, patch.title):
            screen.cockpit.say(_outcome(started))


def _outcome(patch: Patch) -> str:
    return f"{patch.id}: {patch_wording.trial(patch.trials[-1])}"


def _meanwhile(screen: BaseScreen, news: str, work: Callable[[], str]) -> None:
    """On a thread that nothing waits for: a model may take minutes, and the user may leave before that."""
    cockpit = screen.cockpit

    def run() -> None:
        severity: SeverityLevel = "information"
        try:
            answer = work()
        except AutosciError as error:
            answer, severity = str(error), "error"
        with suppress(RuntimeError):  # the UI has ended
            cockpit.call_from_thread(cockpit.say, answer, severity)

    cockpit.say(news)
    threading.Thread(target=run, daemon=True).start()
