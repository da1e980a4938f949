"""One extraction by statistics: from observations and the lessons so far to the new lessons."""

from collections.abc import Sequence
from dataclasses import replace

from autosci.engine.lessons import life
from autosci.engine.lessons.effects import harmful_regions, is_in, scores_of, sides_of
from autosci.engine.lessons.failures import error_of, failed_in, failures
from autosci.engine.lessons.likeness import claim_of
from autosci.engine.lessons.observations import FEWEST_FOR, LATEST, Finding, Observation
from autosci.store.records import Lesson, Region

RISK = 0.025
"""Of a false lesson on the metric in a whole run. Those on failures get half as much again."""


def extract(observations: Sequence[Observation], previous: Sequence[Lesson]) -> list[Lesson]:
    """It leaves the lessons of a model as they are."""
    # Each new window of a long run is a new chance to be fooled, so the risk is shared out: 1/2, 1/6, 1/12, ...
    window = 1 + max((seen.node for seen in observations), default=0) // LATEST
    risk = RISK / (window * (window + 1))
    findings: dict[object, Finding] = {}
    for finding in sorted(
        [
            *harmful_regions(observations, _regions(previous, "hurts"), risk),
            *failures(observations, _regions(previous, "fails"), risk / 2),
        ],
        key=lambda finding: -finding.strength,
    ):
        findings.setdefault(claim_of(finding), finding)
    lessons, strengths = [], {}
    for lesson in previous:
        found = findings.pop(claim_of(lesson), None) if lesson.region or lesson.error else None
        if found and lesson.status != "rejected" and not (lesson.is_users and found.region != lesson.region):
            lesson, strengths[lesson.id] = life.survived(lesson, found), found.strength
        elif lesson.stands and (lesson.region or lesson.error):
            lesson = _tested(lesson, observations, found)
        lessons.append(lesson)
    for finding in findings.values():
        lessons.append(life.born(finding, "statistics", lessons))
        strengths[lessons[-1].id] = finding.strength
    return life.kept(previous, lessons, strengths)


def _regions(lessons: Sequence[Lesson], effect: str) -> list[Region]:
    return [lesson.region for lesson in lessons if lesson.region and lesson.effect == effect and lesson.stands]


def _tested(lesson: Lesson, observations: Sequence[Observation], found: Finding | None) -> Lesson:
    """A lesson that is heeded gets little new evidence. So an established one stands until the evidence turns.

    `found` is its like with another edge, where the user has fixed this one.
    """
    if (region := lesson.region) and lesson.effect == "hurts":
        evidence, against = sides_of(region, observations, scores_of(observations))
    elif region:
        evidence, against = failed_in(region, observations)
    else:
        failed = (seen for seen in observations if seen.outcome == "failed")
        evidence, against = [seen.node for seen in failed if error_of(seen.cause) == lesson.error], []
    lesson = life.citing(lesson, evidence, against)
    if life.has_turned(evidence, against):
        return life.overturned(lesson, evidence, against)
    scored = [(seen.score, seen.node, seen) for seen in observations if seen.score is not None]
    if region and len(scored) > FEWEST_FOR and is_in(region, best := max(scored)[2]) and best.node in against:
        return life.retired(lesson, f"the leading node, {best.node}, goes against it")
    if found:
        return life.survived(lesson, replace(found, evidence=evidence, against=against))
    if lesson.status == "tentative":
        return life.retired(lesson, life.NOT_BORNE_OUT)
    return lesson
