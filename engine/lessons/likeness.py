"""Whether two lessons say the same."""

import re

from autosci.engine.lessons.observations import Finding
from autosci.store.records import Lesson

_WORD = re.compile(r"\w+")
_COMMON = {"a", "an", "and", "by", "in", "is", "it", "make", "makes", "of", "or", "the", "to", "with"}


def say_the_same(one: Lesson | Finding, other: Lesson | Finding) -> bool:
    """By what they claim, or else by nearly all of their words."""
    if (one.region or one.error) and (other.region or other.error):
        return claim_of(one) == claim_of(other)
    if one.effect and other.effect and one.effect != other.effect:
        return False
    return word_overlap(one.text, other.text) >= 0.85


def word_overlap(one: str, other: str) -> float:
    """Without the words that any lesson has."""
    first, second = ({*_WORD.findall(text.lower())} - _COMMON for text in (one, other))
    return 1.0 if one == other else len(first & second) / (len(first | second) or 1)


def claim_of(lesson: Lesson | Finding) -> tuple[object, ...]:
    """The identity of a lesson about a knob or an error."""
    return lesson.effect, lesson.error, lesson.region and lesson.region.place
