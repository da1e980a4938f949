"""A blocked write to memory in the inbox: its row, its page, and what the user can do with it."""

from autosci.store.records import Written
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Menu, Option
from autosci.tui.views.lines import BLANK, Line, heading, paragraph, spread
from autosci.tui.wording import memory_writes as write_wording

_HINTS = {"release": "into memory, with these reasons as warnings", "discard": "it never enters memory"}


def row(written: Written, width: int) -> Line:
    left: Line = [(f"{written.id}  ", "dim"), ("memory  ", "bold"), (written.title, "dim")]
    return spread(left, [("blocked", "warning bold")], width)


def details(written: Written, width: int) -> list[Line]:
    judge = written.reviewer or "the checks of form"
    lines = paragraph(f"A write to memory from {write_wording.origin(written)}, blocked by {judge}.", width, "dim")
    for reason in written.reasons:
        lines += paragraph(reason, width, "warning bold", [("! ", "warning bold")])
    lines += [BLANK, heading("What it says")]
    for line in written.excerpt.splitlines():
        lines += paragraph(line, width, lead=[("  ", "")]) or [BLANK]
    return lines


async def answer(screen: BaseScreen, written: Written) -> None:
    options = [Option(choice, _HINTS[choice]) for choice in written.choices]
    if choice := await screen.cockpit.dialog(Menu(f"Write {written.id}", options, hint=written.title)):
        settle = screen.client.memory.release if choice == "release" else screen.client.memory.discard
        if settled := await screen.ask(lambda: settle(written.id)):
            screen.cockpit.say(write_wording.outcome(settled))
