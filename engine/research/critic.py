"""The critic, who checks each hand-off against what it was made from."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from autosci.engine.llm import ModelUnavailable, ReplyError, Section
from autosci.engine.llm.models import ask_for
from autosci.engine.research.briefing import bullets, question_section
from autosci.engine.research.work import Work
from autosci.store.records import Body, Critique, Objection, Record

B = TypeVar("B", bound=Body)


class _Found(Record):
    objections: list[Objection]


async def handed_off(
    work: Work,
    subject: str,
    kind: type[B],
    produce: Callable[[Sequence[Section]], Awaitable[B]],
    sources: Sequence[Section],
) -> B:
    """What `produce` makes, sent back once for serious objections. It gets them as sections for its prompt.

    `subject` is like "the survey", and unique within the visit.
    """
    body: B = await work.step(subject, kind, lambda: produce([]), f"writing {subject}")
    critique = await criticise(work, subject, body, sources)
    if serious := critique.standing:
        feedback = feedback_on("Your earlier version", body, serious)
        body = await work.step(f"{subject}, revised", kind, lambda: produce(feedback), f"revising {subject}")
        critique = await criticise(work, subject, body, sources, mended=serious)
    await warn_of(work, critique)
    return body


async def criticise(
    work: Work, subject: str, body: Body, sources: Sequence[Section], mended: Sequence[Objection] = ()
) -> Critique:
    """One look, which is published. By itself it suits what cannot be written again, such as measurements."""

    async def look() -> Critique:
        if not work.has("judge"):
            return Critique(subject=subject, not_run="No judge is set.")
        sections = [
            question_section(work),
            *sources,
            Section(f"The hand-off: {subject}", body.as_text(), 99, fenced=True),
            Section("It was revised for these objections", _listed(mended), 90, fenced=True),
        ]
        try:
            found = await ask_for(work, "judge", "critic", sections, _Found)
        except (ReplyError, ModelUnavailable) as error:
            return Critique(subject=subject, not_run=str(error), mended=list(mended))
        return Critique(subject=subject, objections=found.objections, mended=list(mended))

    key = f"critic on {subject}{' again' * bool(mended)}"
    critique: Critique = await work.step(key, Critique, look, f"the critic reads {subject}")
    await work.publish(critique, subject)
    return critique


def feedback_on(title: str, body: Body, objections: Sequence[Objection]) -> list[Section]:
    """For the author's second try."""
    return [
        Section(title, body.as_text(), 60, fenced=True),
        Section("A critic's objections to it, which you must mend", _listed(objections), 95, fenced=True),
    ]


async def warn_of(work: Work, critique: Critique) -> None:
    for objection in critique.standing:
        await work.warn(f"The critic objects to {critique.subject} ({objection.aspect}): {objection.text}")


def _listed(objections: Sequence[Objection]) -> str:
    return bullets(f"{objection.aspect}: {objection.text}" for objection in objections)
