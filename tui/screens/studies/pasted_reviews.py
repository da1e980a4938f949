"""Real reviews for a study's paper: from files, or pasted into the user's editor."""

import asyncio
import shlex

from autosci.engine.api import UsageError
from autosci.store.records import Study
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Field, Menu, Option
from autosci.tui.unsent.editor import run_editor

_HINT = "It is split into concerns, and each is answered, with new experiments where they are needed."


async def ask(screen: BaseScreen, study: Study) -> Study | None:
    options = [Option("paste", "into $EDITOR"), Option("files", "plain text, one review in each")]
    choice = await screen.cockpit.dialog(Menu(f"A real review for {study.name}", options, hint=_HINT))
    if choice == "files":
        fields = [Field("files", placeholder="with spaces between")]
        return await screen.fill_in(
            "Reviews", fields, lambda values: screen.client.studies.review(study.id, *_names(values[0]))
        )
    return await _paste(screen, study) if choice else None


def _names(text: str) -> list[str]:
    try:
        names = shlex.split(text)
    except ValueError:
        raise UsageError("A quotation mark is not closed. Put quotes around a name that has one.") from None
    if not names:
        raise UsageError("Name at least one file.")
    return names


async def _paste(screen: BaseScreen, study: Study) -> Study | None:
    """The paste stays until the engine has taken it, and opens again next time."""
    unsent = screen.client.home.root / "unsent" / study.id / "pasted review.txt"

    def edit() -> bool:
        unsent.parent.mkdir(parents=True, exist_ok=True)
        unsent.touch()
        run_editor([unsent])
        if not unsent.read_bytes().strip():
            raise UsageError("Nothing was pasted.")
        return True

    if not screen.in_editor(edit):
        return None
    screen.cockpit.say("Sending the review…")
    if after := await screen.ask(lambda: screen.client.studies.review(study.id, unsent)):
        await asyncio.to_thread(unsent.unlink, missing_ok=True)
    return after
