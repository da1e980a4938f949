"""Asks a model what the goal means for this data, and checks its answer in code."""

from collections.abc import Awaitable, Callable

from autosci.engine.api.commands.from_data import Split, Task
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.llm import Prompt, ReplyError, Section, parse_json_reply
from autosci.engine.llm.models import Models
from autosci.engine.llm.replying import fits, reply_to
from autosci.engine.onboard.from_data.contents import Contents
from autosci.engine.skills import load_skill
from autosci.engine.text import one_line
from autosci.store.records import Record


class _Answer(Record):
    task: Task | None = None
    impossible: str = ""


async def plan(
    models: Models, goal: str, contents: Contents, try_split: Callable[[Task], Awaitable[Split | str]]
) -> tuple[Task, Split]:
    """`try_split` makes the split, or says why the data do not allow it."""
    skill = load_skill("frame")
    sections = [
        Section("The goal", goal, 100, divisible=False),
        Section("The data folder", contents.description, 80, fenced=True),
        Section("Its own notes", contents.notes, 40, fenced=True, part="data_notes"),
    ]
    prompt = Prompt.of(skill, sections)
    for _ in range(skill.attempts):
        reply = await reply_to(models, "propose", prompt, fits(_Answer))
        try:
            answer = parse_json_reply(reply.text, _Answer)
        except ReplyError as error:
            problem = str(error)
        else:
            if answer.task is None and answer.impossible:
                why = one_line(answer.impossible, 600).rstrip(".")
                raise UsageError(
                    f"The model finds no task for this goal in the data: {why}. "
                    "Name the table and the column to predict in --goal."
                )
            task = answer.task
            result = "it has no task" if task is None else _objection(task, contents) or await try_split(task)
            if task and isinstance(result, Split):
                return task, result
            problem = str(result)
        prompt = prompt.asking_again(reply.text, skill.phrases["again"].format(problem=problem))
    raise AutosciError(
        f"The model named no usable task in {skill.attempts} replies; the last: {one_line(problem, 400)}. "
        "Name the table and the column to predict in --goal."
    )


def _objection(task: Task, contents: Contents) -> str | None:
    if task.source in contents.class_folders:
        names_columns = task.group_by or task.time_by or task.drop
        return "a folder of classes has no columns to group by, order by or drop" if names_columns else None
    if (columns := contents.tables.get(task.source)) is None:
        return f"source must be one of: {', '.join([*contents.tables, *contents.class_folders][:40])}"
    named = [task.target or "", *filter(None, [task.group_by, task.time_by]), *task.drop]
    if (unknown := next((name for name in named if name not in columns), None)) is not None:
        return f'{task.source} has no column "{unknown}"'
    if task.target in named[1:]:
        return "the target cannot also be grouped by, ordered by or dropped"
    return "give group_by or time_by, and not both" if task.group_by and task.time_by else None
