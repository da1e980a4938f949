"""What an action is, and what it acts on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from autosci.store.records import (
    Comparison,
    InboxItem,
    Lesson,
    Node,
    Patch,
    Run,
    SkillEntry,
    SkillReport,
    Study,
)

Scope = Literal[
    "home",
    "search",
    "run",
    "replay",
    "node",
    "compare",
    "lab",
    "comparison",
    "suite",
    "machine",
    "inbox",
    "lessons",
    "skills",
    "memory",
    "studies",
    "study",
    "deliverable",
    "graphs",
    "help",
]


@dataclass(frozen=True)
class Situation:
    """What the keys would act on."""

    run: Run | None = None
    node: Node | None = None
    item: InboxItem | None = None
    replaying: bool = False
    comparison: Comparison | None = None
    lesson: Lesson | None = None
    skill: SkillReport | None = None
    skill_entry: SkillEntry | None = None
    patch: Patch | None = None
    is_on_blocked_write: bool = False
    studies: Sequence[Study] = ()
    """One, or all of a programme."""


Obstacle = Callable[[Situation], str | None]


@dataclass(frozen=True)
class Action:
    name: str
    keys: str
    """Textual's names, separated by commas."""
    label: str
    help: str
    scopes: tuple[Scope, ...]
    obstacle: Obstacle = lambda _: None
    """Why it is unavailable, if it is."""

    @property
    def shown_keys(self) -> list[str]:
        return [_KEY_NAMES.get(key, key) for key in self.keys.split(",")]


_KEY_NAMES = {
    "question_mark": "?", "slash": "/", "colon": ":", "escape": "esc", "plus": "+", "asterisk": "*", "comma": ",",
    "full_stop": ".", "less_than_sign": "<", "greater_than_sign": ">", "left_square_bracket": "[",
    "right_square_bracket": "]", "pagedown": "pgdn", "pageup": "pgup",
}  # fmt: skip
