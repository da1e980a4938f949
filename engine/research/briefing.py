"""The parts of prompts that the stages share."""

from collections.abc import Iterable

from autosci.engine.llm import Section
from autosci.engine.research.work import Work


def question_section(work: Work) -> Section:
    return Section("The study's question", work.study.question, 100, fenced=True)


def wishes_sections(work: Work) -> list[Section]:
    """The human's notes and the review's concerns."""
    concerns = [
        f"{each.id} ({'major' if each.major else 'minor'}): {each.text}"
        + (f" What would answer it: {each.remedy}" if each.remedy else "")
        for each in work.concerns
    ]
    return [
        Section("The researcher's notes, which you should follow", bullets(work.visit.notes), 98),
        Section("A review's concerns, which you must answer", bullets(concerns), 97, fenced=True),
    ]


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def unanswered(work: Work, answers: dict[str, str]) -> str | None:
    missing = [each.id for each in work.concerns if not answers.get(each.id, "").strip()]
    return f'"answers" lacks {", ".join(missing)}' if missing else None
