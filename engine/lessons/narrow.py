"""Where the established lessons keep the tuner, for one proposal."""

import random
from collections.abc import Sequence

from autosci.store.records import Knob, Lesson, Narrowing, Region

LEFT_OFF, TURNED_AROUND = 0.05, 0.05
"""The shares of proposals in which one lesson is ignored, and in which the tuner is sent to test it."""
RETESTED = 0.15
"""Of the other proposals, the share that tests a lesson which only an earlier run supports."""


def narrowed(lessons: Sequence[Lesson], knobs: Sequence[Knob], seed: int) -> dict[str, Narrowing]:
    """`knobs` give the choices of those that have some. A pinned lesson is never put to the test."""
    binding = [(lesson.region, lesson) for lesson in lessons if lesson.region and lesson.status == "established"]
    regions, probed = [region for region, _ in binding], None
    chance = random.Random(f"lessons {seed}")
    if (doubted := [region for region, lesson in binding if not lesson.pinned]) and (
        draw := chance.random()
    ) < LEFT_OFF + TURNED_AROUND:
        regions.remove(region := chance.choice(doubted))
        probed = region if draw < TURNED_AROUND else None
    elif (untested := [region for region, lesson in binding if _is_untested(lesson)]) and chance.random() < RETESTED:
        probed = chance.choice(untested)
    known = {knob.name: knob for knob in knobs}
    found = {}
    for name in dict.fromkeys(region.knob for region, _ in binding):
        if probed and probed.knob == name:
            narrowing = _narrowing(known.get(name), [probed], inside=True)
        else:
            narrowing = _narrowing(known.get(name), [region for region in regions if region.knob == name], inside=False)
        if narrowing:
            found[name] = narrowing
    return found


def _is_untested(lesson: Lesson) -> bool:
    return lesson.earlier is not None and not lesson.pinned and len(lesson.evidence) < 2


def _narrowing(knob: Knob | None, regions: Sequence[Region], inside: bool) -> Narrowing | None:
    """None where the regions would leave the knob nothing, as those of an earlier run may."""
    if knob and knob.choices:
        choices = [choice for choice in knob.choices if any(region.holds(choice) for region in regions) == inside]
        return Narrowing(choices=choices) if choices and regions else None
    lows, highs = list[float](), list[float]()
    for region in regions:
        if region.side != "is" and not isinstance(value := region.value, str):
            is_low = (region.side == "over") == inside
            step = (1 if is_low else -1) if inside and isinstance(value, int) else 0
            (lows if is_low else highs).append(value + step)
    starts = [*lows, *([knob.min] if knob and knob.min is not None else [])]
    ends = [*highs, *([knob.max] if knob and knob.max is not None else [])]
    if not (lows or highs) or (starts and ends and max(starts) > min(ends)):
        return None
    return Narrowing(min=max(lows, default=None), max=min(highs, default=None))
