"""The commands that change a run. Each is answered by a receipt."""

from typing import Any, Literal

from autosci.engine.api.commands.base import Command, WithEnvironment
from autosci.engine.api.replies import Receipt


class Steer(Command[Receipt]):
    reply = Receipt
    run: str


class Pause(Steer):
    now: bool = False


class Resume(Steer, WithEnvironment):
    settings: dict[str, Any] = {}
    """As for `Adjust`."""
    holdout_again: bool = False


class TakeOver(Steer, WithEnvironment):
    """Resumes a run that was handed over."""

    paused: bool = False


class Stop(Steer):
    pass


class AddNote(Steer):
    text: str


class ChangeLesson(Steer):
    verb: Literal["add", "edit", "pin", "unpin", "reject"]
    lesson: int | None = None
    text: str = ""
    evidence: list[int] = []


class Adjust(Steer):
    settings: dict[str, Any]


class ChangeCards(Steer):
    """A card is named by its index, as in nvidia-smi, or by its UUID. With no change, the receipt lists them."""

    give_back: list[str] = []
    add: list[str] = []
    now: bool = False


class Label(Steer):
    """A field that is None stays as it is."""

    name: str | None = None
    tags: list[str] | None = None
    comment: str | None = None
    archived: bool | None = None


class Delete(Steer):
    pass


class Answer(Steer):
    item: int
    choice: str
    reason: str = ""


class Pin(Steer):
    node: int | None


class Keep(Steer):
    node: int
    keep: bool = True


class Rewrite(Steer):
    """Replaces files in a proposal that has not run."""

    node: int
    files: dict[str, str | None]
    hypothesis: str = ""


class Write(Steer):
    """A new node, by hand."""

    parent: int
    files: dict[str, str | None]
    hypothesis: str


class Approve(Steer):
    node: int


class Veto(Steer):
    node: int
    reason: str = ""


class Prune(Steer):
    node: int


class Restore(Steer):
    node: int


class Overrule(Steer):
    node: int
    trust: bool
    reason: str = ""
