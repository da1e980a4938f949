"""Whether two lessons say the same."""

import re

from autosci.engine.lessons.seam import Finding
from autosci.store.records import Lesson

_WORD = re.compile(r"\w+")


def say_the_same(one: Lesson | Finding, other: Lesson | Finding) -> bool:
    """By what they claim, or else by nearly all of their words."""
    if (one.region or one.error) and (other.region or other.error):
        return claim_of(one) == claim_of(other)
    if one.effect and other.effect and one.effect != other.effect:
        return False
    return overlap(*({*_WORD.findall(lesson.text.lower())} for lesson in (one, other))) >= 0.85


def claim_of(lesson: Lesson | Finding) -> tuple[object, ...]:
    """The identity of a lesson about a knob or an error."""
    return lesson.effect, lesson.error, lesson.region and lesson.region.place


def overlap(one: set[str] | set[int], other: set[str] | set[int]) -> float:
    return len(one & other) / (len({*one, *other}) or 1)
