"""A study's gate: its row in the inbox, and the dialogs that answer it."""

from collections.abc import Sequence

from autosci.engine.api.text import one_line
from autosci.store.records import Deliverable, Study
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Field, Menu, Option
from autosci.tui.views.lines import Line, spread
from autosci.tui.wording import studies as words

_MEANINGS = {
    "again": "ask for other ideas, and say what they should be like",
    "write": "write the paper",
    "more experiments": "back to Experiment, with your reason",
    "another idea": "back to Ideation, with your reason",
    "stop": "end the study here",
}


def row(study: Study, width: int) -> Line:
    left: Line = [(f"{study.name}  ", "dim"), (study.gate.title if study.gate else "", "bold")]
    return spread(left, [("the study waits", "warning bold")], width)


def details(study: Study, contents: Sequence[Deliverable], width: int) -> list[Line]:
    from autosci.tui.views import deliverables

    lead = deliverables.labelled(study.id, one_line(study.question, 300), width, "dim")
    return [*lead, *deliverables.gate(study.gate, contents, width)] if study.gate else []


async def answer(screen: BaseScreen, study: Study, contents: Sequence[Deliverable], at: str | None = None) -> None:
    """The menu opens on the choice `at`, if there is such a one."""
    gate = study.gate
    assert gate
    remarks = _MEANINGS | {
        idea.id: f"{f'{idea.novelty.total}/10  ' if idea.novelty else ''}{idea.title}"
        for idea, _ in words.funnel(contents)
    }
    options = [Option(choice, remarks.get(choice, "")) for choice in gate.choices]
    hint = f"With the gates off, it would take {gate.choices[0]}."
    if not (choice := await screen.cockpit.dialog(Menu(gate.title, options, at, hint))):
        return
    after = await screen.fill_in(
        f"Answer {choice}",
        [Field("reason", placeholder="optional: why, or what to do differently")],
        lambda values: screen.client.studies.answer(study.id, choice, values[0], gate=gate.key),
        remarks.get(choice, ""),
    )
    if after:
        screen.cockpit.say(f"{after.id} has your answer, and is {after.state}.")
