"""Which lessons a new run starts with."""

from collections.abc import Iterable

from autosci.engine.errors import UsageError
from autosci.engine.lessons import life
from autosci.engine.lessons.likeness import say_the_same
from autosci.engine.lessons.observations import LONGEST_TEXT
from autosci.engine.text import one_line
from autosci.store.records import Lesson, Run, Settings
from autosci.store.records.lesson import Earlier


def carried_over(runs: Iterable[Run], project: str, settings: Settings) -> list[Lesson]:
    """Those of the project's latest run on the same metric, and all that the user rejected in any of them."""
    if not (settings.lessons.enabled and settings.lessons.carry_over):
        return []
    sources = [run for run in runs if run.project == project and not run.imported and not _obstacle(run, settings)]
    sources.sort(key=lambda run: run.created_at)
    rejected: list[Lesson] = []
    for run in sources:
        rulings = [lesson for lesson in run.lessons if lesson.status == "rejected" or lesson.is_users]
        rejected = [old for old in rejected if not any(say_the_same(old, ruling) for ruling in rulings)]
        rejected += [_carried(lesson, run) for lesson in rulings if lesson.status == "rejected"]
    latest = next((run for run in reversed(sources) if run.lessons), None)
    return _numbered(_established(latest) if latest else [], rejected)


def taken_from(run: Run, settings: Settings) -> list[Lesson]:
    """Those of a run that the user names. It may be of another project, or imported."""
    if not settings.lessons.enabled:
        raise UsageError(f"Lessons are turned off, so none can be taken from {run.id}.")
    if obstacle := _obstacle(run, settings):
        raise UsageError(f"No lessons can be taken from {run.id}: {obstacle}.")
    rejected = [_carried(lesson, run) for lesson in run.lessons if lesson.status == "rejected"]
    return _numbered(_established(run), rejected)


def _obstacle(run: Run, settings: Settings) -> str | None:
    theirs, ours = run.settings.metric, settings.metric
    if run.comparison:
        return "it is a replicate of a comparison"
    if not run.settings.lessons.enabled:
        return "it ran with lessons turned off"
    if (theirs.name, theirs.direction) != (ours.name, ours.direction):
        return f"it was to {theirs.direction} {theirs.name}, and this run is to {ours.direction} {ours.name}"
    return None


def _established(run: Run) -> list[Lesson]:
    return [_carried(lesson, run) for lesson in run.lessons if lesson.status == "established"]


def _carried(lesson: Lesson, run: Run) -> Lesson:
    """Node numbers mean nothing in another run, so its evidence moves to `earlier`."""
    cited = life.citing(lesson, lesson.evidence, lesson.against)
    own = Earlier(run=run.id, evidence=cited.evidence, against=cited.against) if lesson.evidence else None
    # What a stranger wrote gets none of the standing of the user's own word.
    author = "model" if lesson.author == "user" else lesson.author
    stranger = {"pinned": False, "edited": False, "author": author, "earlier": own or Earlier(run=run.id)}
    return lesson.but(
        text=one_line(lesson.text, LONGEST_TEXT),
        evidence=[],
        against=[],
        version=1,
        why=f"carried over from {run.id}",
        earlier=own if own and len(own.evidence) >= len((lesson.earlier or own).evidence) else lesson.earlier,
    ).but(**stranger if run.imported else {})


def _numbered(established: list[Lesson], rejected: list[Lesson]) -> list[Lesson]:
    standing = [lesson for lesson in established if not any(say_the_same(lesson, other) for other in rejected)]
    lessons = [*standing[: life.MOST_STANDING], *rejected[-life.MOST_REJECTED :]]
    return [lesson.but(id=number) for number, lesson in enumerate(lessons, start=1)]
