"""Checks what a model claims against the results, and takes what is left into the lessons."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from autosci.engine.lessons import life
from autosci.engine.lessons.likeness import word_overlap
from autosci.engine.lessons.observations import FEWEST_FOR, Finding, Observation
from autosci.store.records import Lesson
from autosci.store.records.lesson import Effect

_DEVIATIONS = 2 * math.sqrt(2)
"""Two standard errors of the difference between two results."""
_LOWER_QUARTILE = 0.32 * math.sqrt(2)
"""Of the size of that difference, in standard deviations of one result."""


class Results:
    """The changes of code that a model was shown. `noise` is the metric's standard deviation, if that is known."""

    def __init__(self, changes: Sequence[Observation], noise: float | None) -> None:
        self.changes = {seen.node: seen for seen in changes}
        self._gains = {
            s.node: s.score - s.reference for s in changes if s.score is not None and s.reference is not None
        }
        self._margin = self._sure_margin = _DEVIATIONS * (noise or 0)
        if noise is None and (sizes := sorted(map(abs, self._gains.values()))):
            self._sure_margin = _DEVIATIONS * sizes[len(sizes) // 4] / _LOWER_QUARTILE  # as if those were all noise

    def supports(self, node: int, effect: Effect, surely: bool = False) -> bool:
        seen, margin = self.changes[node], self._sure_margin if surely else self._margin
        match effect:
            case "helps":
                return self._gains.get(node, 0) > margin
            case "hurts":
                return self._gains.get(node, 0) < -margin or seen.outcome == "dropped"
            case "fails":
                return seen.outcome == "failed"
            case "fixes":
                return seen.is_repair and seen.outcome != "failed"

    def checked(self, claim: Finding, cited_before: Lesson | None = None) -> Finding:
        """With only the nodes that were shown. One that does not point the way that is claimed counts against."""
        effect, old = claim.effect, cited_before or claim
        cited = self._bearing_on(effect, [*claim.evidence, *old.evidence])
        evidence = [node for node in cited if self.supports(node, effect)]
        doubts = self._bearing_on(effect, [*cited, *claim.against, *old.against])
        against = [node for node in doubts if not self.supports(node, effect)]
        sure = sum(self.supports(node, effect, surely=True) for node in evidence)
        return replace(claim, evidence=evidence, against=against, strength=sure / FEWEST_FOR / max(1, len(against)))

    def _bearing_on(self, effect: Effect, nodes: Iterable[int]) -> list[int]:
        """A crash says nothing of the metric, and only a repair says something of a fix."""
        shown = (self.changes[node] for node in sorted({*nodes} & self.changes.keys()))
        if effect == "fixes":
            return [seen.node for seen in shown if seen.is_repair]
        return [seen.node for seen in shown if effect == "fails" or seen.outcome != "failed"]


def is_for_a_model(lesson: Lesson) -> bool:
    """Statistics look after those on a knob or an error."""
    return not (lesson.region or lesson.error)


def merged(previous: Sequence[Lesson], claims: Sequence[Finding], results: Results) -> list[Lesson]:
    """One extraction by a model."""
    lessons = {lesson.id: lesson for lesson in previous}
    strengths: dict[int, float] = {}
    for claim in sorted(claims, key=lambda claim: claim.lesson is None):
        meant = _meant(claim, [*lessons.values()], taken=strengths)
        if meant and (meant.id in strengths or meant.status == "rejected" or not is_for_a_model(meant)):
            continue
        finding = results.checked(claim, meant)
        holds = len(finding.evidence) >= max(2, 2 * len(finding.against))
        if meant and holds:
            lesson = life.survived(meant.but(effect=claim.effect), finding)
        elif meant and meant.stands:
            lesson = life.citing(meant.but(effect=claim.effect), finding.evidence, finding.against)
            if life.has_turned(finding.evidence, finding.against):
                lesson = life.overturned(lesson, finding.evidence, finding.against)
            elif lesson.status == "tentative":
                lesson = life.retired(lesson, life.NOT_BORNE_OUT)
        elif holds:
            lesson = life.born(finding, "model", [*lessons.values()])
        else:
            continue
        lessons[lesson.id], strengths[lesson.id] = lesson, finding.strength
    for lesson in previous:
        if lesson.status == "tentative" and is_for_a_model(lesson) and lesson.id not in strengths:
            lessons[lesson.id] = life.retired(lesson, life.NOT_BORNE_OUT)
    return life.kept(previous, [*lessons.values()], strengths)


def _meant(claim: Finding, lessons: Sequence[Lesson], taken: Iterable[int]) -> Lesson | None:
    """The lesson that a claim restates. An id alone is not enough, or a new claim could take an old one's rank."""

    def likeness(lesson: Lesson) -> float:
        words, is_named = word_overlap(claim.text, lesson.text), claim.lesson == lesson.id
        is_open = is_for_a_model(lesson) and lesson.id not in taken  # two lessons may rest on the same nodes
        nodes = len({*claim.evidence} & {*lesson.evidence}) / len(lesson.evidence) if is_open and lesson.evidence else 0
        return (words / 0.6 + nodes / 0.8) * (4 if is_named else 1)

    alike = [lesson for lesson in lessons if lesson.effect in (None, claim.effect) and likeness(lesson) >= 1]
    return max(alike, key=likeness, default=None)
