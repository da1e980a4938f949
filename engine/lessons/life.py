"""How a lesson is born, established and retired, and which ones a run keeps."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from autosci.engine.lessons.observations import FEWEST_FOR, Finding
from autosci.store.records import Lesson

MOST_STANDING = 8
MOST_RETIRED = 2
MOST_REJECTED = 30
ROUNDS = 3
"""The extractions in a row that a lesson must survive to be established."""
NOT_BORNE_OUT = "the next extraction did not bear it out"
_MOST_FOR, _MOST_AGAINST = 6, 4


def revised(lesson: Lesson, why: str, **changes: Any) -> Lesson:
    """A new version, if the changes reach beyond its evidence. The user's words and pin stand."""
    if lesson.is_users:
        changes.pop("text", None)
        changes.pop("region", None)
    if lesson.pinned:
        changes.pop("status", None)
    new = lesson.but(**changes)
    is_same = (new.text, new.status) == (lesson.text, lesson.status)
    return new if is_same else new.but(version=lesson.version + 1, why=why)


def citing(lesson: Lesson, evidence: Sequence[int], against: Sequence[int]) -> Lesson:
    """With the latest of these nodes."""
    return lesson.but(evidence=sorted(evidence)[-_MOST_FOR:], against=sorted(against)[-_MOST_AGAINST:])


def retired(lesson: Lesson, why: str) -> Lesson:
    return revised(lesson, why, status="retired", rounds=0)


def born(finding: Finding, author: Literal["statistics", "model"], lessons: Sequence[Lesson]) -> Lesson:
    lesson = Lesson(
        id=next_id(lessons),
        text=finding.text,
        status="tentative",
        why="first drawn",
        author=author,
        effect=finding.effect,
        region=finding.region,
        error=finding.error,
        rounds=1,
    )
    return citing(lesson, finding.evidence, finding.against)


def survived(lesson: Lesson, finding: Finding) -> Lesson:
    """An extraction has drawn it again."""
    rounds = min(lesson.rounds + 1, ROUNDS)
    if lesson.status == "established":
        status, why = "established", "drawn again, from more evidence"
    elif rounds == ROUNDS and finding.strength >= 1:
        status, why = "established", f"it survived {ROUNDS} extractions, and the evidence is strong"
    else:
        status, why = "tentative", "drawn again, from more evidence"
    lesson = revised(lesson, why, text=finding.text, region=finding.region, status=status, rounds=rounds)
    return citing(lesson, finding.evidence, finding.against)


def has_turned(evidence: Sequence[int], against: Sequence[int]) -> bool:
    return len(against) >= 2 and len(evidence) < 2 * len(against)


def overturned(lesson: Lesson, evidence: Sequence[int], against: Sequence[int]) -> Lesson:
    return retired(lesson, f"the evidence turned: {len(evidence)} for, {len(against)} against")


def without_discredited(lessons: list[Lesson], teaches: Callable[[int], bool]) -> list[Lesson]:
    """Strikes out the nodes that are no longer believed. A lesson that is left with too few falls."""
    checked = []
    for lesson in lessons:
        if lesson.stands:
            lost = [node for node in lesson.evidence if not teaches(node)]
            evidence = [node for node in lesson.evidence if node not in lost]
            lesson = lesson.but(evidence=evidence, against=list(filter(teaches, lesson.against)))
            if lost and len(evidence) < FEWEST_FOR and not lesson.earlier and lesson.author != "user":
                lesson = retired(lesson, f"its evidence is no longer believed: node {', '.join(map(str, lost))}")
        checked.append(lesson)
    return lessons if checked == lessons else in_order(checked, {one.id for one in lessons if one.stands})


def kept(before: Sequence[Lesson], after: Sequence[Lesson], strengths: Mapping[int, float]) -> list[Lesson]:
    """A fixed number stand: the user's first, then the established, then those that have lasted, then the strongest."""

    def claim(lesson: Lesson) -> tuple[float, ...]:
        is_established = lesson.status == "established"
        return lesson.pinned, lesson.is_users, is_established, lesson.rounds, strengths.get(lesson.id, 0)

    stood = {lesson.id for lesson in before if lesson.stands}
    known = {lesson.id: lesson for lesson in before}
    standing = sorted((lesson for lesson in after if lesson.stands), key=claim, reverse=True)
    fallen = [lesson for lesson in after if not lesson.stands]
    for lesson in standing[MOST_STANDING:]:
        if lesson.id in stood:
            fallen.append(retired(known[lesson.id], "stronger lessons took its place"))
        elif lesson.id in known:
            fallen.append(known[lesson.id])
    return in_order([*standing[:MOST_STANDING], *fallen], just_fallen=stood)


def in_order(lessons: Sequence[Lesson], just_fallen: set[int]) -> list[Lesson]:
    """Without the older retired ones, whose versions stay in the run's events. The newest stays, for `next_id`."""
    gone = sorted((lesson.id for lesson in lessons if lesson.status == "retired"), reverse=True)[MOST_RETIRED:]
    order = ["established", "tentative", "retired"]
    return sorted(
        (lesson for lesson in lessons if lesson.id not in gone or lesson.id in just_fallen or lesson.is_users),
        key=lambda lesson: (order.index(lesson.status) if lesson.status in order else len(order), lesson.id),
    )


def next_id(lessons: Sequence[Lesson]) -> int:
    return 1 + max((lesson.id for lesson in lessons), default=0)


def news_of(before: Sequence[Lesson], after: Sequence[Lesson]) -> str:
    """For the feed: the lessons that became established, or ceased to be."""
    was = {lesson.id for lesson in before if lesson.status == "established"}
    changed = (lesson for lesson in after if (lesson.status == "established") != (lesson.id in was))
    return "; ".join(f"lesson {lesson.id} {lesson.status}: {lesson.text}" for lesson in changed)
