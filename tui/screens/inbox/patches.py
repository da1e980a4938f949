"""Making, trying and deciding patches in the inbox. Each decision names the digest of the patch that was on screen."""

import threading
from collections.abc import Callable
from contextlib import suppress

from textual.notifications import SeverityLevel

from autosci.engine.api import AutosciError, UsageError
from autosci.engine.api.text import counted, one_line
from autosci.store.records import Patch
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Field, Menu, Option
from autosci.tui.screens.fields import number_in
from autosci.tui.unsent.text import EditedPatch
from autosci.tui.wording import patches as patch_wording


async def answer(screen: BaseScreen, patch: Patch) -> None:
    choices = {
        Option("evidence", "open a node that it cites"): open_evidence,
        Option("approve", "apply this diff"): approve,
        Option("edit", "change it in $EDITOR, then approve"): edit,
        Option("reject", "with a reason"): reject,
        Option("try", "on stored cases, or in real runs"): try_patch,
    }
    chosen = await screen.cockpit.dialog(Menu(f"Patch {patch.id}", list(choices), hint=patch.title))
    for option, act in choices.items():
        if option.name == chosen:
            await act(screen, patch)


async def approve(screen: BaseScreen, patch: Patch) -> None:
    if await _is_confirmed(screen, patch, f"Approve {patch.id}?"):
        _tell(screen, await screen.ask(lambda: screen.client.patches.approve(patch.id, digest=patch.digest)))


async def edit(screen: BaseScreen, patch: Patch) -> None:
    edited = EditedPatch(screen.client, patch)
    if (text := screen.in_editor(edited.edit)) is None:
        return
    if await _is_confirmed(screen, patch, f"Approve {patch.id} with your edit?"):
        _tell(screen, await screen.ask(lambda: edited.approve(text)))
    else:
        screen.cockpit.say(f"Nothing was sent. {edited.whereabouts}")


async def reject(screen: BaseScreen, patch: Patch) -> None:
    fields = [Field("reason", placeholder="optional")]
    rejected = await screen.fill_in(
        f"Reject {patch.id}", fields, lambda values: screen.client.patches.reject(patch.id, values[0]), patch.title
    )
    _tell(screen, rejected)


async def open_evidence(screen: BaseScreen, patch: Patch) -> None:
    pieces = {patch_wording.place(piece): piece for piece in patch.evidence if piece.run in screen.cockpit.runs}
    if not pieces:
        screen.cockpit.say(f"{patch.id} cites no run that is still here.", "warning")
        return
    options = [Option(place, one_line(piece.text)) for place, piece in pieces.items()]
    if chosen := await screen.cockpit.dialog(Menu(f"The evidence for {patch.id}", options)):
        await screen.cockpit.open_run(pieces[chosen].run or "", pieces[chosen].node, keep_current=True)


async def _is_confirmed(screen: BaseScreen, patch: Patch, question: str) -> bool:
    """The list may have moved under the key, and a patch outlasts the run."""
    options = [Option("approve", f"a new version of {patch.target}"), Option("cancel")]
    hint = "\n".join([patch.title, *(f"! {mark}" for mark in patch.marks)])
    return await screen.cockpit.dialog(Menu(question, options, hint=hint)) == "approve"


def _tell(screen: BaseScreen, patch: Patch | None) -> None:
    if patch:
        screen.cockpit.say(patch_wording.outcome(patch))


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
