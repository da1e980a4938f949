"""Commands that read a lesson, and those by which the user changes one."""

from functools import partial

from autosci.engine.api import commands
from autosci.engine.api.replies import Receipt
from autosci.engine.cycle.judge.observing import knobs_at, teaches
from autosci.engine.cycle.steer.steering import find_node
from autosci.engine.errors import UsageError
from autosci.engine.lessons import by_user
from autosci.engine.service.aside import read_aside
from autosci.engine.service.engine import Engine
from autosci.store.database import Store
from autosci.store.lesson_versions import versions_of
from autosci.store.records import BASELINE, Lesson, Run
from autosci.store.records.lesson_report import Citation, LessonReport

_PAST = {"add": "added", "edit": "edited", "pin": "pinned", "unpin": "unpinned", "reject": "rejected"}


async def show(engine: Engine, command: commands.ShowLesson) -> LessonReport:
    run = engine.find(command.run)

    def read(store: Store, _: object) -> LessonReport:
        versions = versions_of(store, run.id, command.lesson)
        lessons = run.lessons
        if (moment := command.at_event) is not None:
            versions = [version for version in versions if version.event <= moment]
            lessons = [lesson for event in store.events(run.id, moment - 1, limit=1) for lesson in event.run.lessons]
        known = [*(one for one in lessons if one.id == command.lesson), *(old.lesson for old in versions[-1:])]
        if not known:
            raise _no_such(run, command.lesson)
        lesson = known[0]
        citations = _citations(store, run.id, lesson, lesson.evidence, lesson.against)
        # The ids in an imported run are those of another machine.
        if (earlier := lesson.earlier) and earlier.run in engine.runs and not run.imported:
            citations += _citations(store, earlier.run, lesson, earlier.evidence, earlier.against)
        return LessonReport(**dict(lesson), versions=versions, citations=citations)

    return await read_aside(engine, read)


def _citations(store: Store, run: str, lesson: Lesson, evidence: list[int], against: list[int]) -> list[Citation]:
    citations = []
    for number in (*evidence, *against):
        if node := store.node(run, number):
            source, knobs = store.source(run, number), store.setup(run).knobs if number == BASELINE else []
            values = {**{knob.name: knob.value for knob in knobs}, **(source.knobs if source else {})}
            value = values.get(lesson.region.knob) if lesson.region else None
            citations.append(Citation(run=run, node=node, supports=number in evidence, value=value))
    return citations


async def change(engine: Engine, command: commands.ChangeLesson) -> Receipt:
    async with engine.ledger(command.run) as ledger:
        tree, run, done = ledger.tree, ledger.tree.run, _PAST[command.verb]
        if not run.settings.lessons.enabled:
            raise UsageError(f"{run.id} runs with lessons turned off.")
        old = next((lesson for lesson in run.lessons if lesson.id == command.lesson), None)
        if command.verb == "add":
            for node in (find_node(ledger, number) for number in command.evidence):
                if not teaches(tree, node.id):
                    raise UsageError(f"Node {node.id} has no result that is believed, so it cannot be evidence.")
            lesson = by_user.added(run.lessons, command.text, sorted({*command.evidence}), tree.setup.knobs)
        elif old is None:
            raise _no_such(run, command.lesson)
        elif command.verb == "edit":
            lesson = by_user.edited(old, command.text, tree.setup.knobs, partial(knobs_at, tree))
        else:
            lesson = {"pin": by_user.pinned, "unpin": by_user.unpinned, "reject": by_user.rejected}[command.verb](old)
        if lesson != old:
            changes = {"lessons": by_user.with_changed(run.lessons, lesson)}
            await ledger.commit(
                "lessons_changed", f"lesson {lesson.id} {done}: {lesson.text}", by_human=True, run=changes
            )
        message, warnings = f"Lesson {lesson.id} {done}.", []
        if lesson.status == "established" and lesson.region:
            message += f" The tuner keeps clear of {lesson.region}."
        elif lesson.stands and not lesson.region and run.settings.proposer_name == "tuner":
            warnings.append('The tuner heeds only a lesson on one of its knobs, like "KNOB over 0.3 makes it worse".')
        return Receipt(run=ledger.tree.run, message=message, warnings=warnings, lesson=lesson.id)


def _no_such(run: Run, lesson: int | None) -> UsageError:
    return UsageError(f"{run.id} has no lesson {lesson}. `autosci-tui lessons {run.id}` lists them.")
