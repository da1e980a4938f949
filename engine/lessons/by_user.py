"""What the user can do to the lessons."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from autosci.engine.errors import UsageError
from autosci.engine.lessons import life
from autosci.engine.lessons.likeness import say_the_same
from autosci.engine.lessons.observations import LONGEST_TEXT
from autosci.engine.lessons.regions import is_ordered
from autosci.engine.text import one_line
from autosci.store.records import Knob, KnobValue, Lesson, Region
from autosci.store.records.lesson import Earlier, Side

_ON_A_KNOB = re.compile(r"(\S+) (over|above|>|under|below|<|=) (\S+) (makes it worse|hurts|fails)(?:[.:].*)?", re.I)
_SIDES: dict[str, Side] = {"over": "over", "above": "over", ">": "over", "=": "is"}


def added(lessons: Sequence[Lesson], text: str, evidence: Sequence[int], knobs: Sequence[Knob]) -> Lesson:
    text = _sentence(text)
    lesson = Lesson(id=life.next_id(lessons), text=text, status="established", author="user", why="added by the user")
    return life.citing(lesson.but(pinned=True, **_claim_in(text, knobs)), evidence, [])


def edited(
    lesson: Lesson, text: str, knobs: Sequence[Knob], values_at: Callable[[int], Mapping[str, KnobValue]]
) -> Lesson:
    """Words that name no values of a knob leave the values that it was about."""
    text = _sentence(text)
    claim = _claim_in(text, knobs)
    if claim and not say_the_same(lesson, lesson.but(**claim, text=text)):
        claim |= {"evidence": [], "against": [], "earlier": None}
    elif claim and lesson.region and lesson.region.holds(claim["region"].value) and claim["region"] != lesson.region:
        claim |= _evidence_within(claim["region"], lesson, values_at)
    return _changed(lesson, "edited by the user", text=text, edited=True, **claim)


def _evidence_within(
    region: Region, lesson: Lesson, values_at: Callable[[int], Mapping[str, KnobValue]]
) -> dict[str, Any]:
    """For a lesson that now covers fewer values. Those of another run's nodes are not at hand."""

    def inside(nodes: Sequence[int]) -> list[int]:
        return [n for n in nodes if (value := values_at(n).get(region.knob)) is not None and region.holds(value)]

    earlier = lesson.earlier and Earlier(run=lesson.earlier.run)
    return {"evidence": inside(lesson.evidence), "against": inside(lesson.against), "earlier": earlier}


def pinned(lesson: Lesson) -> Lesson:
    # `edited` outlasts the pin, and tells later runs that the rejection was taken back.
    edited = lesson.edited or lesson.status == "rejected"
    return _changed(lesson, "pinned by the user", pinned=True, status="established", edited=edited)


def unpinned(lesson: Lesson) -> Lesson:
    if not lesson.pinned:
        return lesson
    is_proven = lesson.rounds >= life.ROUNDS or lesson.earlier or lesson.author == "user"
    return _changed(lesson, "unpinned by the user", pinned=False, status="established" if is_proven else "tentative")


def rejected(lesson: Lesson) -> Lesson:
    return _changed(lesson, "rejected by the user", pinned=False, status="rejected", rounds=0)


def with_changed(lessons: Sequence[Lesson], changed: Lesson) -> list[Lesson]:
    """All of the lessons. Another may have to give up its place."""
    others = [lesson for lesson in lessons if lesson.id != changed.id]
    twins = (other for other in others if other.status != "retired" and say_the_same(other, changed))
    if changed.stands and (twin := next(twins, None)):
        raise UsageError(f'Lesson {twin.id} ({twin.status}) is about that already: "{twin.text}". Edit or pin it.')
    if changed.stands and sum(other.stands and other.is_users for other in others) >= life.MOST_STANDING:
        raise UsageError(f"A run holds {life.MOST_STANDING} lessons, and all are yours. Reject one first.")
    if changed.status == "rejected" and sum(other.status == "rejected" for other in others) >= life.MOST_REJECTED:
        raise UsageError(f"A run remembers {life.MOST_REJECTED} rejected lessons, and has that many already.")
    return life.kept(lessons, [*others, changed], {})


def _changed(lesson: Lesson, why: str, **changes: Any) -> Lesson:
    new = lesson.but(**changes)
    return lesson if new == lesson else new.but(version=lesson.version + 1, why=why)


def _sentence(text: str) -> str:
    line = one_line(text, len(text) + 1)
    if not 0 < len(line) <= LONGEST_TEXT:
        raise UsageError(f"A lesson needs from 1 to {LONGEST_TEXT} characters, and this one has {len(line):,}.")
    return line


def _claim_in(text: str, knobs: Sequence[Knob]) -> dict[str, Any]:
    """The fields of a lesson like `DROPOUT over 0.3 makes it worse`, by which it binds the tuner."""
    match = _ON_A_KNOB.fullmatch(text)
    named = [knob for knob in knobs if match and knob.name.lower() == match[1].lower()]
    if not (match and named):
        return {}
    knob = next((knob for knob in named if knob.name == match[1]), named[0])
    side, effect = _SIDES.get(match[2].lower(), "under"), "fails" if match[4].lower() == "fails" else "hurts"
    if side == "is":
        value = next((choice for choice in knob.choices or () if str(choice).lower() == match[3].lower()), None)
    else:
        value = _number(match[3]) if is_ordered(knob.choices or ()) else None
    if value is None:
        raise UsageError(
            f'{knob.name} is {knob.space}, so "{match[2]} {match[3]}" names none of its values. '
            'Write "over" or "under" before a number, or "=" before a choice.'
        )
    return {"effect": effect, "region": Region(knob=knob.name, side=side, value=value), "error": None}


def _number(text: str) -> int | float | None:
    if re.fullmatch(r"-?[0-9]{1,15}", text):
        return int(text)
    return float(text) if re.fullmatch(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?", text) else None
